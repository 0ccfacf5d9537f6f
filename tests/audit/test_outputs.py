"""Multi-label models and regressors, against planted truth."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import load_file, save_file
from torch import nn

import neurosym as ns
from neurosym.core.errors import InputError

NAMES = ["effusion", "oedema", "mass"]
CONCEPTS = ["fluid", "haze", "lump", "tube"]
NET = """
from torch import nn
def build(outputs=3):
    return nn.Sequential(nn.Linear(4, 4), nn.Linear(4, outputs))
def one():
    return build(1)
"""


def network(weight, bias, *end):
    """Its first layer passes the four concepts on."""
    model = nn.Sequential(nn.Linear(4, 4), nn.Linear(4, len(bias)), *end)
    values = torch.eye(4), torch.zeros(4), torch.tensor(weight), torch.tensor(bias)
    for parameter, value in zip(model.parameters(), values, strict=True):
        parameter.data = value.float()
    return model


@pytest.fixture(scope="module")
def world():
    rng = np.random.default_rng(0)
    marks = rng.random((600, 4)) < 0.5
    x = torch.tensor(marks + 0.1 * rng.standard_normal(marks.shape), dtype=torch.float32)
    return x, marks, (x, pd.DataFrame(marks, columns=CONCEPTS))


SOUND = [[8, 0, 0, 0], [0, 8, 0, 0], [0, 0, 8, 0]], [-4, -4, -4]
LEANING = [[8, 0, 0, 0], [0, 8, 0, 0], [0, 0, 8, 9]], [-4, -4, -8.5]


def audit(model, data, examples, *args, **options):
    return ns.audit(model, data, examples, *args, show_progress=False, **options)


def test_examples_are_read_once_for_all_outputs(world):
    x, marks, (shown, labels) = world
    model, passed = network(*SOUND, nn.Sigmoid()), []
    model[0].register_forward_hook(lambda _, given, __: passed.append(len(given[0])))
    audit(model, (x[:100], marks[:100, :3]), (shown, labels))
    assert len(shown) < sum(passed) < 2 * len(shown)


def test_each_output_gets_its_own_audit_from_one_pass(world, tmp_path):
    x, marks, examples = world
    model, passed = network(*LEANING, nn.Sigmoid()), []
    bank = ns.learn_concepts(model, examples)
    model[0].register_forward_hook(lambda _, given, __: passed.append(len(given[0])))
    audits = audit(ns.load_model(model, classes=NAMES), (x, marks[:, :3]), bank, tmp_path)
    assert list(audits) == NAMES and len(x) <= sum(passed) < 2 * len(x)
    assert [audits[name].theory.concepts for name in NAMES[:2]] == [("fluid",), ("haze",)]
    shortcuts = {name: {s.concept for s in one.diagnosis.shortcuts} for name, one in audits.items()}
    assert shortcuts == {"effusion": set(), "oedema": set(), "mass": {"tube"}}
    assert set(audits.tables()["reliances"]["output"]) == set(NAMES)
    assert 'href="outputs/mass/report.html"' in (tmp_path / "report.html").read_text()

    before, after = model(x), audits["mass"].diagnosis.repair.apply(model)(x)
    assert torch.allclose(after[:, :2], before[:, :2], atol=1e-4)
    assert np.mean((after[:, 2] > 0.5).numpy() == marks[:, 2]) > 0.97


def test_independent_outputs_are_never_one_choice(world):
    x, marks, examples = world
    model = ns.load_model(network(*SOUND, nn.Sigmoid()), classes=NAMES)
    bank = ns.learn_concepts(model, examples)
    expected = [" + ".join(np.array(NAMES)[row]) or "none" for row in marks[:, :3]]
    assert ns.extract_facts(model, bank, x).predicted.tolist() == expected
    for call in ns.debug, ns.completeness, ns.counterfactuals:
        with pytest.raises(InputError, match=r"multi-label.*--output"):
            call(model, bank, (x, marks[:, :3]))


@pytest.mark.parametrize("form", ["by name", "names", "minus one for no", "minus one for unknown"])
def test_labels_of_one_output(world, form):
    x, marks, examples = world
    model = ns.load_model(network(*SOUND), classes=NAMES, output="oedema")
    table = pd.DataFrame(marks[:, :3].astype(int), columns=NAMES)
    expected = np.where(marks[:, 1], "oedema", "not oedema")
    if form == "by name":
        items = [{"x": one, **row} for one, row in zip(x, table.to_dict("records"), strict=True)]
        data = ns.load_data(items, label_column=["mass", "oedema"])
    elif form == "names":
        data = x, ["|".join(np.array(NAMES)[row]).title() or "No Finding" for row in marks[:, :3]]
    elif form == "minus one for no":
        data = x, 2 * table.to_numpy() - 1
    else:
        table.loc[:9, "oedema"], expected[:10] = -1, "-1"
        data = x, table.to_numpy()
    facts = ns.extract_facts(model, ns.learn_concepts(model, examples), data)
    assert facts.labels.tolist() == expected.tolist()
    assert facts.predicted.tolist()[10:] == expected.tolist()[10:]


def test_one_hot_labels_are_classes(world):
    x, marks, examples = world
    model = network([[-8, 0, 0, 0], [8, 0, 0, 0]], [4, -4])
    facts = ns.extract_facts(
        model, ns.learn_concepts(model, examples), (x, np.eye(2)[1 * marks[:, 0]])
    )
    assert facts.labels.tolist() == facts.predicted.tolist() == marks[:, 0].tolist()


@pytest.mark.parametrize(
    ("stated", "task"), [("multi_label_classification", "multilabel"), ("regression", "regression")]
)
def test_hugging_faces_problem_type_is_heeded(stated, task):
    import transformers as hub

    config = hub.ResNetConfig(embedding_size=4, hidden_sizes=[8], depths=[1], problem_type=stated)
    assert ns.load_model(hub.ResNetForImageClassification(config)).task == task


def test_segmenters_and_detectors_are_refused_by_name():
    class Detector(nn.Conv2d):
        def forward(self, x):
            return [{"boxes": row, "scores": row} for row in super().forward(x)]

    x, labels = torch.rand(12, 3, 8, 8), np.arange(12) % 2
    for model, kind in (nn.Conv2d(3, 2, 1), "segmenter"), (Detector(3, 2, 1), "detector"):
        with pytest.raises(InputError, match=kind):
            audit(nn.Sequential(model), (x, labels), None)


def heights(marks, seed=0):
    return 30 + marks @ [20, 5, 0, 0] + np.random.default_rng(seed).standard_normal(len(marks))


def test_a_regressors_findings_are_in_its_own_units(world):
    x, marks, examples = world
    model = ns.load_model(network([[20, 5, 0, 6]], [30]), classes=["age"], cuts=[45])
    result = audit(model, (x, heights(marks)), examples)
    found = result.regression
    error = np.abs(model.module(x)[:, 0].detach().numpy() - heights(marks))
    assert found.overall.error.value == pytest.approx(error.mean(), rel=1e-4)
    effects = {one.concept: one.effect for one in found.reliances}
    assert effects == pytest.approx({"fluid": 20, "haze": 5, "lump": 0, "tube": 6}, abs=1.5)
    (tube,) = (one for one in found.slices if one.differs_in)
    assert tube.concept == "tube" and tube.differs_in == ("error", "bias")
    assert tube.inside.bias.low < 6 < tube.inside.bias.high
    assert result.theory.concepts == ("fluid",)
    assert set(result.facts.predicted) == {"age up to 45", "age above 45"}
    assert result.diagnosis.repair is None and "moves the output by +20" in repr(result)


def test_a_sound_regressor_has_no_slice_and_several_get_an_audit_each(world):
    x, _, examples = world
    model = network([[20, 5, 0, 0], [0, 0, -3, 0]], [30, 0.5])
    truth = model(x).detach().numpy() + np.random.default_rng(1).standard_normal((len(x), 2))
    first, second = audit(model, (x, truth), examples).values()
    assert second.theory.concepts == ("lump",)
    for one in first, second:
        assert not one.diagnosis.shortcuts and not any(s.differs_in for s in one.regression.slices)


def test_the_commands_carry_on_from_one_output(world, tmp_path, cli, monkeypatch):
    _, marks, _ = world
    monkeypatch.chdir(tmp_path)
    (tmp_path / "net.py").write_text(NET)
    save_file(network(*LEANING).state_dict(), "w.safetensors")
    save_file(network([[20, 5, 0, 6]], [30]).state_dict(), "one.safetensors")
    inputs = pd.DataFrame(marks.astype(int), columns=CONCEPTS)
    inputs.assign(**dict(zip(NAMES, 1 * marks.T, strict=False))).to_csv("scans.csv", index=False)
    inputs.assign(age=heights(marks)).to_csv("ages.csv", index=False)

    labels = [part for name in NAMES for part in ("--label-column", name)]
    model = "--model", "net.py:build", "--weights", "w.safetensors"
    done = cli("audit", *model, "--data", "scans.csv", *labels, "--out", "run", "--json")
    assert done.code == 0, done.err
    assert json.loads(done.out)["outputs"]["mass"]["run"] == "outputs/mass"
    assert "outputs/effusion" in cli("query", "run", "holds(S,C)").err
    assert cli("update", "run/outputs/mass", "--correct", "mass must not depend on tube").code == 0
    assert cli("export", "run/outputs/mass", "--out", "fixed.safetensors").code == 0
    change = load_file("fixed.safetensors")["1.weight"] - torch.tensor(LEANING[0])
    assert change[:2].abs().max() < 1e-4 < change[2].abs().max()

    model = "--model", "net.py:one", "--weights", "one.safetensors", "--data", "ages.csv"
    ranges = "--label-column", "age", "--cut", 33, "--cut", 45
    assert "age up to 33" in cli("audit", *model, *ranges, "--out", "ages").out
    assert cli("explain", "ages", "0").code == 0
    updated = cli("update", "ages", "--drop", "lump", "--json")
    assert updated.code == 0, updated.err
    again = json.loads(updated.out)
    assert again["regression"]["slices"][0]["concept"].startswith("tube")
