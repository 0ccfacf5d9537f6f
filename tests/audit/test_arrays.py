"""Audits with no model at hand."""

import json

import numpy as np
import pandas as pd
import pytest
import torch

import neurosym as ns


@pytest.fixture(scope="module")
def saved():
    """Three things show in the layer. The first decides, and the labels flip with the second."""
    rng = np.random.default_rng(0)
    shown = rng.random((600, 3)) < [0.5, 0.15, 0.4]
    activations = np.repeat(shown, 4, 1) + 0.1 * rng.random((600, 12))
    logits = np.outer(activations[:, 0] - 0.5, [-3, 3])
    return activations, logits, (shown[:, 0] ^ shown[:, 1]).astype(int), shown


def audit(*arrays, **options):
    return ns.audit_arrays(*arrays, show_progress=False, **options)


def test_concepts_rules_and_slices_but_no_reliances(saved):
    *arrays, shown = saved
    result = audit(*arrays, classes=["cat", "dog"])
    found = result.facts.table()[:, :, None] == shown[:, None]
    assert (found.mean(0).max(0) == 1).all()
    assert result.theory.fidelity == 1 and set(result.facts.predicted) == {"cat", "dog"}
    assert (result.facts.column(result.diagnosis.slices[0].concept) == shown[:, 1]).all()
    assert not result.diagnosis.reliances and result.diagnosis.repair is None
    assert "need the network" in repr(result)
    assert "no shortcut" not in result.diagnosis.finding.lower()


def test_known_columns_are_exact_and_probabilities_do_for_logits(saved):
    activations, logits, labels, shown = saved
    known = pd.DataFrame({"blurred": shown[:, 1], "patient": np.arange(600) // 2})
    maps = torch.tensor(activations)[:, :, None, None].expand(-1, -1, 2, 2)
    result = audit(maps, torch.tensor(logits).softmax(1)[:, 1], labels, concepts=known)
    assert result.diagnosis.slices[0].concept == "blurred"
    assert (result.facts.predicted == logits.argmax(1)).all()
    assert result.summary()["keep_together"] == "patient"


@pytest.mark.parametrize(
    ("at", "change", "message"),
    [
        (1, lambda a: a[1:], "599 logits for 600"),
        (2, lambda a: a[1:], "599 labels for 600"),
        (0, lambda a: a * np.nan, "NaN"),
        (0, lambda a: a * 0, "do not vary"),
    ],
)
def test_arrays_that_do_not_fit_are_refused(saved, at, change, message):
    arrays = [change(array) if k == at else array for k, array in enumerate(saved[:3])]
    with pytest.raises(ns.InputError, match=message):
        audit(*arrays)


def test_from_the_command_line(saved, cli, tmp_path):
    activations, logits, labels, _ = saved
    file, run = tmp_path / "saved.npz", tmp_path / "run"
    np.savez(file, activations=activations, logits=logits)
    assert "needs 'labels'" in cli("audit-arrays", file, "--out", run).err
    np.savez(file, activations=activations, logits=logits, labels=labels)
    done = cli("audit-arrays", file, "--classes", "cat,dog", "--out", run, "--json")
    assert done.code == 0, done.err
    assert json.loads(done.out)["theory"]["fidelity"]
    assert "need the network" in (run / "report.html").read_text()
    assert cli("explain", run, "7").code == 0
    assert cli("debug", run, "--correct", "dog must not depend on factor_1").code == 2
