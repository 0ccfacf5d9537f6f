import json

import numpy as np
import pytest
import torch
from torch import nn

import neurosym as ns

NAMES = list("abcdef")


@pytest.mark.parametrize("options", [{"residual": True}, {"head": "rules"}, {"head": "entropy"}])
def test_a_saved_model_loads_onto_fresh_weights(fit, test, tmp_path, options):
    def backbone():
        return nn.Sequential(nn.Linear(16, 24), nn.BatchNorm1d(24), nn.Tanh(), nn.Linear(24, 3))

    model, path = fit(backbone=backbone(), groups=[["d", "e"]], **options), tmp_path / "m"
    model.save(path)
    loaded = ns.load_bottleneck(path, backbone())
    assert torch.equal(loaded(test.x), model(test.x))
    assert (loaded.predict(test.x) == model.predict(test.x)).all()
    assert (loaded.groups, loaded.evidence) == (model.groups, model.evidence)
    with pytest.raises(ns.InputError, match="another backbone"):
        ns.load_bottleneck(path, nn.Linear(16, 3))
    with pytest.raises(ns.InputError, match="not the backbone's code"):
        ns.load_bottleneck(path)


def test_a_hub_s_backbone_is_rebuilt_from_the_file_alone(photos, tmp_path):
    timm = pytest.importorskip("timm")
    torch.save(timm.create_model("test_resnet", num_classes=3).state_dict(), tmp_path / "w.pt")
    model = ns.fit_bottleneck(ns.load_model("timm:test_resnet", tmp_path / "w.pt"), photos.manifest)
    model.save(tmp_path / "m")
    (tmp_path / "w.pt").unlink()
    photo = photos.folder / "lime/0.png"
    assert torch.allclose(ns.load_bottleneck(tmp_path / "m").concepts(photo), model.concepts(photo))


class Own(nn.Module):
    """A user's bottleneck, with the weights of a fitted one."""

    def __init__(self, cbm, deep=False, skip=0.0):
        super().__init__()
        self.detect, self.squash, self.skip = cbm.detectors, nn.Sigmoid(), skip
        self.top = nn.Sequential(cbm.head, nn.Tanh()) if deep else cbm.head

    def forward(self, x):
        return self.top(self.squash(self.detect(x))) + self.skip * x[:, :2]


@pytest.mark.parametrize(
    ("layer", "deep"), [("squash", False), ("squash", True), ("detect", False)]
)
def test_a_wrapped_model_has_concepts_facts_and_corrections(cbm, train, test, layer, deep):
    model = ns.wrap_bottleneck(Own(cbm, deep), layer, NAMES, test.x, classes=cbm.classes)
    assert np.allclose(model.concepts(test.x), cbm.concepts(test.x), atol=1e-5)
    facts = ns.extract_facts(model, model.bank, test.data)
    assert (facts.table() == cbm.facts(test.x).table()).all()
    assert (facts.predicted == model.predict(test.x)).all()
    case = model.cases(test.x[test.y == "miss"][:1])[0]
    assert (case.prediction, case.correct({"c": True}).prediction) == ("miss", "hit")
    assert case.ask() in "abc" and model.evaluate(test.data, train.data).boolean.value > 0.97


def test_a_layer_that_is_no_bottleneck_is_refused(cbm, test):
    with pytest.raises(ns.InputError, match="another path"):
        ns.wrap_bottleneck(Own(cbm, skip=3.0), "squash", NAMES, test.x)
    with pytest.raises(ns.InputError, match="one unit for each"):
        ns.wrap_bottleneck(Own(cbm), "squash", NAMES[:4], test.x)


def test_the_commands_go_from_a_manifest_to_a_program(cli, photos, tmp_path):
    file, backbone = tmp_path / "m.safetensors", ("--model", photos.model)
    data, head = ("--data", photos.manifest), ("--head", "sparse", "--boolean")
    fitted = cli("bottleneck", "fit", *backbone, *data, *head, "--out", file, "--test", data[1])
    assert fitted.code == 0 and "random directions" in fitted.out and "AUC: 1.000" in fitted.out

    scored = cli("bottleneck", "evaluate", file, *backbone, *data, "--train", data[1], "--json")
    assert json.loads(scored.out)["model"]["value"] == 1

    lime = ("bottleneck", "predict", file, photos.folder / "lime/0.png", *backbone)
    assert "classed as lime because" in cli(*lime).out
    [corrected] = json.loads(cli(*lime, "--yes", "red", "--json").out)
    assert (corrected["prediction"], corrected["ask"]) == ("lemon", "green")

    assert cli("bottleneck", "export", file, *backbone, "--out", tmp_path / "head.lp").code == 0
    assert ns.load_theory(tmp_path / "head.lp").predict({"red": 1, "green": 0}) == ["cherry"]

    refused = cli("bottleneck", "export", file, "--out", tmp_path / "other.lp")
    assert refused.code == 2 and "backbone's code" in refused.err and not refused.out


def test_the_concepts_command(cli):
    found = cli("bottleneck", "concepts", "cat,dog", "--words", "fur,Dogs,furs", "--json")
    assert json.loads(found.out)["concepts"] == {"cat": ["fur"], "dog": ["fur"]}
