import json
from dataclasses import replace

import pandas as pd
import pytest
from PIL import Image
from safetensors.torch import save_file

import neurosym as ns
from neurosym.data.scenes import write_scenes

SUN = "sun $x^$ <b>"
MODEL = """
from neurosym.demo.model import QUICK, TrainNet

def build():
    return TrainNet(QUICK.widths)
"""


@pytest.fixture(scope="module")
def folder(trains, tmp_path_factory):
    root = tmp_path_factory.mktemp("concepts")
    (root / "model.py").write_text(MODEL)
    save_file(
        {k: v.contiguous() for k, v in trains.model.state_dict().items()}, root / "w.safetensors"
    )
    paths = write_scenes(trains.shown, root / "data")[:80]
    table = trains.shown.concepts[["tanker", "sun"]][:80].rename(columns={"sun": SUN})
    table.assign(path=paths, label=trains.shown.labels[:80]).to_csv(root / "all.csv", index=False)
    (root / "tankers").mkdir()
    for path, mask in zip(paths, trains.shown.masks["tanker"], strict=False):
        Image.fromarray(mask.astype("uint8") * 255).save(root / "tankers" / path.name)
    trains.bank.select(["tanker", "sun"]).rename({"sun": SUN}).save(root / "bank.safetensors")
    return root


@pytest.fixture
def concepts(cli, folder, monkeypatch):
    monkeypatch.chdir(folder)
    model = "--model", "model.py:build", "--weights", "w.safetensors"
    return lambda line, *more: cli("concepts", *line.split(), *model, *more)


@pytest.mark.parametrize(
    ("line", "key", "value"),
    [
        ("learn --concepts all.csv --out new.safetensors", "used", True),
        ("assess bank.safetensors --data all.csv --concepts all.csv", "used", True),
        ("sweep --concepts all.csv", "layer", "conv1"),
        ("tcav --concepts all.csv --data all.csv --target slow", "concept", "tanker"),
        ("tcav --concepts bank.safetensors --data all.csv --target 1", "concept", "tanker"),
        ("decompose bank.safetensors --data all.csv --target slow", "concept", "tanker"),
        ("completeness bank.safetensors --data all.csv", "concept", "tanker"),
        ("complete --data all.csv --count 1 --out new.safetensors", "concept", "topic_1"),
        ("probe --data all.csv --task tanker", "task", "tanker"),
        ("neurons --data all.csv", "neurons", 1),
        ("net2vec --data all.csv --masks tankers", "concept", "tankers"),
        (
            "discover --data all.csv --clusters 3 --patches 200 --out new.safetensors",
            "target",
            "express",
        ),
        ("show bank.safetensors --data all.csv --count 2 --heat", "concept", "tanker"),
    ],
)
def test_each_method_has_a_command_and_a_figure(concepts, tmp_path, line, key, value):
    result = concepts(line, "--json", "--figure", tmp_path / "figure.svg")
    assert result.code == 0, result.err
    assert json.loads(result.out)["rows"][0][key] == value
    assert (tmp_path / "figure.svg").stat().st_size > 2000


def test_results_for_people(concepts, folder):
    assert "Completeness" in concepts("completeness bank.safetensors --data all.csv").out
    assert SUN in concepts("assess bank.safetensors --data all.csv").out
    first = pd.read_csv(folder / "all.csv")["path"][0]
    assert len(concepts("similar --data all.csv --count 3", first).out.splitlines()) == 4


def test_assessing_moves_no_frozen_threshold(concepts, trains, tmp_path):
    tanker, sun = trains.bank.select(["tanker", "sun"])
    frozen = replace(tanker, threshold=tanker.threshold + 1, threshold_from="data")
    ns.ConceptBank((frozen, replace(sun, threshold_from="examples"))).save(
        bank := tmp_path / "mixed.safetensors"
    )
    assert concepts("assess --data all.csv", bank, "--out", bank).code == 0
    tanker, sun = ns.ConceptBank.load(bank)
    assert tanker.threshold == pytest.approx(frozen.threshold) and sun.threshold_from == "data"


def test_renaming(cli, folder, tmp_path):
    bank, out = folder / "bank.safetensors", tmp_path / "named.safetensors"
    assert cli("concepts", "rename", bank, "tanker=kind=oil", "--out", out).code == 0
    assert cli("concepts", "rename", out, "kind=oil=oil wagon").code == 0
    assert ns.ConceptBank.load(out).names == ("oil wagon", SUN)
    mistakes = {"oil=x": "no concept 'oil'", "oil wagon": "OLD=NEW", f"oil wagon={SUN}": "twice"}
    for pair, message in mistakes.items():
        assert message in cli("concepts", "rename", out, pair).err
    assert "Give --out" in cli("concepts", "rename", out, "oil wagon=a", "--only").err
    assert ns.ConceptBank.load(out).names == ("oil wagon", SUN)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("learn --concepts all.csv --out all.csv", "ends in .safetensors"),
        ("learn --concepts all.csv --out w.safetensors", "is not a bank"),
        ("probe --data all.csv --figure figure.txt", ".png"),
        ("probe --data all.csv --task tankr", "Did you mean 'tanker'"),
        ("assess missing.safetensors --data all.csv", "cannot be read"),
        ("show bank.safetensors --data all.csv --heat", "--figure"),
    ],
)
def test_a_mistake_is_one_message(concepts, line, message):
    result = concepts(line)
    assert (result.code, result.out) == (2, "")
    assert message in result.err
