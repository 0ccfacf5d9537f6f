import json
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from sklearn.linear_model import LogisticRegression

import neurosym as ns
from neurosym.core.run import RunFolder

RESNET = "timm:resnet18.a1_in1k"


def test_resnet_ties_zebra_to_striped(real_data, cli, tmp_path):
    data = "--data", real_data / "imagenet-classes", "--concepts", real_data / "dtd"
    summary = json.loads(cli("audit", "--model", RESNET, *data, "--out", tmp_path, "--json").out)
    assert "zebra :- striped." in [rule["text"] for rule in summary["theory"]["rules"]]
    assert summary["theory"]["fidelity"] >= 0.9
    notes = " ".join(summary["notes"])
    assert "wild_horse" in notes and "'other'" in notes
    assert summary["diagnosis"]["repair"] is None
    assert not any("horse" in error["sample"] for error in summary["diagnosis"]["errors"])

    rates = RunFolder.open(tmp_path).facts().to_frame().groupby("label").mean(numeric_only=True)
    assert rates["striped"]["zebra"] > 0.9 and rates["striped"].drop("zebra").max() < 0.1
    assert rates["dotted"].max() < 0.1


def test_the_readmes_python_example(real_data, tmp_path, monkeypatch):
    readme = (Path(__file__).parents[2] / "README.md").read_text()
    (tmp_path / "photos").symlink_to(real_data / "imagenet-classes")
    (tmp_path / "textures").symlink_to(real_data / "dtd")
    monkeypatch.chdir(tmp_path)
    names = {"model": ns.load_model(RESNET)}
    exec(readme.split("```py\n")[1].split("```")[0], names)
    assert "zebra :- striped." in str(names["theory"])


def features(*folders):
    network = ns.load_model(RESNET)
    return [next(iter(ns.capture(network, f).activations.values())) for f in folders]


def head_on(x, y, classes):
    fit, head = LogisticRegression().fit(x, y), torch.nn.Linear(x.shape[1], 1)
    head.load_state_dict({"weight": torch.tensor(fit.coef_), "bias": torch.tensor(fit.intercept_)})
    model = torch.nn.Sequential(head)
    model.classes = classes
    return model


@pytest.fixture(scope="module")
def textures(real_data):
    folders = sorted((real_data / "dtd").iterdir())
    return dict(zip((folder.name for folder in folders), features(*folders), strict=True))


def test_zebra_against_horse_gets_no_repair_for_stripes(real_data, textures):
    folders = ("n02381460_wild_horse", "n02391049_zebra")
    x = np.vstack(features(*(real_data / "imagenet-classes" / name for name in folders)))
    y, classes = np.repeat([0, 1], 150), ("horse", "zebra")
    model = head_on(x[::3], y[::3], classes)
    rest = np.arange(300) % 3 > 0
    bank, data = ns.learn_concepts(model, textures), (x[rest], np.array(classes)[y[rest]])
    graph = real_data / "conceptnet" / "assertions_omcs100k.csv.gz"
    diagnosis = ns.debug(model, bank, data, conceptnet=graph)
    assert (diagnosis.repair, diagnosis.shortcuts, diagnosis.confounds) == (None, (), ())
    assert [confound.concept for confound in ns.debug(model, bank, data).confounds] == ["striped"]


def test_huskies_and_wolves_cannot_be_repaired_from_their_own_photos(real_data):

    folders = [real_data / "husky-wolf" / name for name in ("husky", "wolf")]
    x, y = np.vstack(features(*folders)), np.repeat([0, 1], 40)
    model = head_on(x[::2], y[::2], ("husky", "wolf"))

    def ground(folder):
        photos = map(Image.open, sorted(folder.glob("*.jpg"))[::2])
        return [p.crop((0, p.height * 2 // 3, p.width // 2, p.height)) for p in photos]

    examples = dict(zip(("bare_ground", "snow"), features(*map(ground, folders)), strict=True))
    data = x[1::2], np.array(model.classes)[y[1::2]]
    diagnosis = ns.debug(model, ns.learn_concepts(model, examples), data)
    assert diagnosis.repair is None
    (confound,) = (c for c in diagnosis.confounds if c.concept == "snow")
    assert confound.collect == ("wolf without snow", "husky with snow")
