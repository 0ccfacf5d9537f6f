"""What is wrong with the input is said before the long pass, and what is unused stops nothing."""

import datetime
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

import neurosym as ns
from neurosym.network import batching

COUNT = 90
SHADES = np.random.default_rng(0).integers(256, size=(COUNT, 3))
NET = """
import torch
from torch import nn

def build():
    module = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(3, 2, bias=False))
    module[2].weight.data = torch.tensor([[0.0, 9, 0], [9, 0, 0]])
    return module
"""


@pytest.fixture
def table(tmp_path):
    for at, shade in enumerate(SHADES):
        Image.new("RGB", (4, 4), tuple(shade)).save(tmp_path / f"{at}.png")
    wrong = np.arange(COUNT) % 4 == 0
    labels = ((SHADES[:, 0] > SHADES[:, 1]) ^ wrong) * 1
    return pd.DataFrame({"path": [f"{at}.png" for at in range(COUNT)], "label": labels})


@pytest.fixture
def model(tmp_path):
    """It says whether a photo is more red than green, and counts the photos that it sees."""
    (tmp_path / "net.py").write_text(NET)
    module = ns.load_model(f"{tmp_path}/net.py:build").module
    module.register_forward_pre_hook(lambda _, given: module.seen.append(len(given[0])))
    module.seen = []
    return module


def audit(model, data, **options):
    concepts = torch.tensor(SHADES / 255).float()[:, :, None, None].expand(-1, -1, 4, 4)
    examples = concepts, pd.DataFrame(SHADES > 128, columns=["red", "green", "blue"])
    return ns.audit(model, data, examples, discover=False, show_progress=False, **options)


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_unused_columns_stop_nothing(model, table, tmp_path, suffix):
    rows = np.arange(COUNT)
    table = table.assign(
        age=[*map(str, rows[1:]), "unknown"],
        dose=["1,234", "2,500", "3,125"] * 30,
        huge=2**60 + rows,
        endless=np.where(rows % 3, rows, np.inf),
        empty=None,
        day=[datetime.date(2020, 1, 1 + at % 28) for at in rows],
        remarks=['a "b"\n\\ % #script', "", "é"] * 30,
        red=rows % 2,
        **{"label(1)": rows % 2, "Age": rows},
    )
    if suffix == ".csv":
        table = pd.concat([table, table[["red"]]], axis=1)
        table.to_csv(tmp_path / "list.csv", sep=";", index=False)
    else:
        more = {"boxes": [[at, 1] for at in rows], "meta": [{"a": 1}] * COUNT, "raw": b"\xff\0"}
        table.assign(**more).to_parquet(tmp_path / "list.parquet")
    result = audit(model, tmp_path / f"list{suffix}", out=tmp_path / "run")
    assert np.array_equal(np.array(result.facts.predicted, int), SHADES[:, 0] > SHADES[:, 1])


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t.assign(label=list("xyz") * 30), {}, "None of the labels"),
        (lambda t: t, {"keep_together": "ward"}, "no column 'ward'"),
        (lambda t: t, {"layer": "nowhere"}, "no layer"),
        (lambda t: t, {"precision": "int3"}, "no precision"),
    ],
)
def test_a_mistake_is_refused_before_the_pass(model, table, tmp_path, change, options, message):
    change(table).to_csv(tmp_path / "list.csv", index=False)
    with pytest.raises(ns.InputError, match=message):
        audit(model, tmp_path / "list.csv", **options)
    assert sum(model.seen) < 20


def test_later_commands_find_the_rows_that_were_audited(model, table, tmp_path, cli, monkeypatch):
    table = table.set_axis(["scan", "truth"], axis=1).assign(split=np.arange(COUNT) // 60, secret=1)
    table.assign(red=SHADES[:, 0] > 128).to_csv(file := tmp_path / "list.csv", index=False)
    run, options = tmp_path / "run", ["--label-column", "truth", "--ignore-column", "secret"]
    given = "--model", f"{tmp_path}/net.py:build", "--data", file, "--column", "red", "--out", run
    assert cli("audit", *given, *options, "--where", "split == 0", "--batch-size", 7).code == 0
    assert cli("debug", run, "--correct", "0 must not depend on red").code == 0
    assert list(ns.load_run(run).tables()["samples"].iloc[:, 0]) == table["scan"].tolist()[:60]
    assert "secret" not in (run / "facts.lp").read_text()
    for more, photos in ([], range(60)), (["--where", "split == 1"], range(60, COUNT)):
        checked = []
        monkeypatch.setattr(batching, "read_photo", partial(noting, checked))
        assert cli("check", run, "--data", file, *more).code in (0, 1, 3)
        assert set(checked) == set(photos)


def noting(read, file):
    read.append(int(file.stem))
    return file.read_bytes()


def test_missing_photos_are_counted_at_once(table, tmp_path, caplog):
    (tmp_path / "7.png").unlink()
    ns.load_data(table, root=tmp_path)
    assert "1 of the photos do not exist: '7.png'" in caplog.text


def test_the_language_commands_take_a_selection():
    table = pd.DataFrame({"review": ["a b", "c"], "stars": [1, 5], "split": ["train", "test"]})
    data = ns.load_data(table, text_column="review", label_column="stars", where="split == test")
    (sentence,) = ns.load_sentences(data)
    assert sentence.text == "c" and sentence.labels == {"label": "5", "split": "test"}
