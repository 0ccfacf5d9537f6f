"""Files that earlier releases wrote still open, and mean what they meant."""

import json
import re
import shutil
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import load_file

import neurosym as ns
from neurosym.core.errors import InputError
from neurosym.core.files import load_arrays, save_arrays
from neurosym.core.run import RunFolder
from neurosym.debugger.repair.model_repair import Repair
from neurosym.language.editing.edits import apply_edits
from neurosym.language.editing.records import load_edits
from neurosym.language.findings import Findings

CONCEPTS = ("fangs", "snow", 'état "x"')
KEPT = sorted(file.parent for file in Path(__file__).parent.glob("*/expected.json"))


@pytest.fixture(params=KEPT, ids=lambda folder: folder.name)
def kept(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "kept")


@pytest.fixture
def expected(kept):
    return json.loads((kept / "expected.json").read_text())


@pytest.fixture
def model(kept):
    code = (kept / "net.py.txt").rename(kept / "net.py")
    return ns.load_model(f"{code}:build", kept / "weights.safetensors").module


@pytest.fixture
def inputs(kept):
    return load_file(kept / "inputs.safetensors")["data"]


def test_there_is_a_sample():
    assert KEPT


def test_facts(kept, model, inputs, expected):
    facts = RunFolder.open(kept / "run").facts()
    assert facts.concepts == CONCEPTS and facts.labels.tolist() == expected["labels"]
    assert np.array_equal(facts.table(), inputs[:, :3] > 0)
    assert np.array_equal(facts.confidence >= 50, facts.table())
    assert np.array_equal(facts.predicted == "wolf", model(inputs).argmax(1))
    assert ("used", "snow") in facts.atoms
    stored = (kept / "run/facts.lp").read_text(encoding="utf-8")
    assert set(stored.splitlines()) == set(facts.lines())


def test_bank(kept, model, inputs, expected):
    run = RunFolder.open(kept / "run")
    bank = run.bank()
    assert [concept.threshold for concept in bank] == expected["thresholds"]
    assert [concept.evidence.used for concept in bank][1:] == [True, False]
    for at, concept in enumerate(bank):
        assert concept.direction.argmax() == concept.pattern.argmax() == at
        assert concept.evidence.auc.value == 1 and concept.levels[0] < concept.threshold
    again = ns.extract_facts(model, bank, inputs)
    assert np.abs(again.confidence.astype(int) - run.facts().confidence).max() <= 1


def test_repair(kept, model, inputs, expected):
    repair = Repair.load(kept / "run/repair.safetensors")
    assert repair.concepts == ("snow",) and repair.verification.groups
    with torch.no_grad():
        logits = repair.apply(model)(inputs)
    assert np.allclose(logits[:4], expected["repaired"], atol=1e-5)
    assert np.mean((logits.argmax(1) == 1).numpy() == np.equal(expected["labels"], "wolf")) > 0.99


def test_theories(kept):
    facts = RunFolder.open(kept / "run").facts()
    for name, target in ("theory", facts.predicted), ("repaired_theory", facts.labels):
        assert np.mean(ns.load_theory(kept / f"run/{name}.lp").predict(facts) == target) > 0.9

    table = pd.DataFrame({"size": [7, 8, 8], "coat": [*"aab"]})
    assert ns.load_theory(kept / "table.lp").predict(table).tolist() == [3, 7, 3]
    worlds = pd.DataFrame(product([False, True], repeat=3), columns=CONCEPTS)
    classes = ["cat", "cat", "fox", "dog", "fox", "cat", "dog", "wolf"]
    assert ns.load_theory(kept / "forms.lp").predict(worlds).tolist() == classes


def test_the_commands_read_the_run(kept, model, inputs, expected, cli):
    run = kept / "run"
    assert "snow" in cli("debug", run).out
    assert cli("explain", run, "1").code == 0
    assert "fangs" in cli("query", run, 'belongs("wolf",C)').out
    assert ns.check(run, (inputs, expected["labels"]), model).passed is False
    given = "--model", f"{kept / 'net.py'}:build", "--weights", kept / "weights.safetensors"
    assert cli("export", run, *given, "--out", kept / "fixed.safetensors").code == 0


@pytest.mark.parametrize("head", ["linear", "rules"])
def test_bottleneck(kept, model, inputs, expected, head):
    loaded = ns.load_bottleneck(kept / f"bottleneck_{head}.safetensors", model)
    values = expected["bottlenecks"][head]
    assert tuple(loaded.names) == CONCEPTS and tuple(loaded.classes) == ("dog", "wolf")
    assert np.allclose(loaded.concepts(inputs[:4]), values["concepts"], atol=1e-5)
    assert np.allclose(loaded(inputs[:4]).detach(), values["logits"], atol=1e-4)


def test_training_resumes_from_a_checkpoint(kept, model, inputs, expected):
    path = kept / "checkpoint.safetensors"
    before = load_arrays(path, "checkpoint", 1)[1]["losses"]
    shows = pd.DataFrame(inputs[:, :3].numpy() > 0, columns=CONCEPTS)
    options = {"training": "joint", "schedule": ns.Schedule(epochs=3, checkpoint=path)}
    resumed = ns.fit_bottleneck(model, (inputs, expected["labels"]), shows, **options)
    assert len(resumed.losses) == 4 and list(resumed.losses[:3]) == before


def test_dissection(kept, cli):
    units = json.loads((kept / "units/units.json").read_text())["units"]
    assert [unit["formula"] for unit in units[:2]] == ["fangs", "snow"]
    assert "snow" in cli("query", kept / "units", "detects(U,C)").out


def test_edits(kept, model):
    (edit,) = load_edits(kept / "edits.safetensors")
    assert edit.atoms() == (("edited", "{} is in", "The Louvre", "Rome", 1),)
    assert (edit.before, edit.after) == (0.25, 0.75)
    change = apply_edits(model, kept / "edits.safetensors")[1].weight - model[1].weight
    assert np.allclose(change.detach(), np.outer([0.5, -1], np.arange(6)))


def test_findings(kept):
    assert Findings.open(kept / "findings", "tiny").atoms == {"tense": [["neuron", "past", 2, 17]]}


def test_a_later_version_another_kind_and_damage_are_refused(tmp_path):
    file = tmp_path / "a.safetensors"
    save_arrays(file, "bank", 99, {"x": np.zeros(9)}, {})
    with pytest.raises(InputError, match="Upgrade neurosym"):
        ns.ConceptBank.load(file)
    with pytest.raises(InputError, match="not a neurosym facts file"):
        ns.Facts.load(file)
    file.write_bytes(file.read_bytes()[:-8])
    with pytest.raises(InputError, match="cannot be read"):
        load_arrays(file, "bank", 99)


def test_every_current_version_has_a_sample():
    from neurosym.bottleneck import model, training
    from neurosym.core import bank, facts, run, theory_asp
    from neurosym.debugger.repair import model_repair as repair
    from neurosym.language import findings
    from neurosym.language.editing import records
    from neurosym.units import results

    current = {
        "bank": bank,
        "bottleneck": model,
        "checkpoint": training,
        "dissection": results,
        "edits": records,
        "facts": facts,
        "findings": findings,
        "repair": repair,
        "run": run,
        "theory": theory_asp,
    }
    files = (file for folder in KEPT for file in folder.rglob("*.*"))
    content = b"".join(file.read_bytes() for file in files).decode("latin-1")
    found = set(re.findall(r"neurosym\.(\w+)\W+version\W+(\d+)", content))
    assert {(kind, str(module.FORMAT)) for kind, module in current.items()} <= found
