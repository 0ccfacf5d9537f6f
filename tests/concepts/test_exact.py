"""Concepts that are read from the samples, and not detected."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

import neurosym as ns
from neurosym.concepts.detection import detect, observe
from neurosym.core.columns import ColumnTest
from neurosym.data.samples import Samples


@pytest.fixture(scope="module")
def annotated():
    """A model, its inputs, and two annotations that its layer shows only faintly."""
    torch.manual_seed(0)
    x = torch.randn(300, 6)
    table = pd.DataFrame((x[:, :2] + torch.randn(300, 2) > 0).numpy(), columns=["a", "b"])
    model = nn.Sequential(nn.Linear(6, 8), nn.ReLU(), nn.Linear(8, 2))
    return model, x, table, ns.learn_concepts(model, (x, table))


def test_an_audit_of_the_examples_themselves_has_their_annotations_as_facts(annotated):
    model, x, table, _ = annotated
    result = ns.audit(model, (x, (x[:, 0] > 0).long()), (x, table), show_progress=False)
    assert (result.facts.to_frame()[["a", "b"]].to_numpy() == table.to_numpy()).all()


def test_annotations_follow_their_samples_and_reach_no_others(annotated, tmp_path):
    model, x, table, bank = annotated
    bank.save(tmp_path / "bank.safetensors")
    bank = ns.ConceptBank.load(tmp_path / "bank.safetensors")
    mixed = torch.cat([torch.randn(50, 6), x[100:200].flip(0)])
    captured = observe(model, bank, mixed).captured
    found = detect(bank, captured)
    assert found.exact[50:].all()
    assert not found.exact[:50].any()
    assert (found.holds[50:] == table.to_numpy()[100:200][::-1]).all()
    detected = bank.log_odds(captured.activations) >= 0
    assert (found.holds[:50] == detected[:50]).all()
    assert (found.holds != detected).any()


def test_copies_of_one_input_keep_their_own_annotations(annotated):
    model, x, table, _ = annotated
    copies = x[:10].repeat(30, 1)
    bank = ns.learn_concepts(model, (copies, table))
    assert (ns.extract_facts(model, bank, copies).table() == table.to_numpy()).all()


def test_a_column_is_read_where_the_data_has_it_and_detected_elsewhere(annotated, tmp_path):
    model, x, _, bank = annotated
    test = ColumnTest("a", "Age", ">", "40")
    ns.ConceptBank((replace(bank["a"], annotations=None, definition=test),)).save(tmp_path / "b")
    bank, ages = ns.ConceptBank.load(tmp_path / "b"), np.arange(300) % 80
    facts = ns.extract_facts(model, bank, Samples.of(x, columns=pd.DataFrame({"age": ages})))
    assert (facts.column("a") == (ages > 40)).all()
    assert ("exact", "a") in facts.atoms
    assert not detect(bank, observe(model, bank, x).captured).exact.any()


def test_an_overruled_detector_obeys_on_those_samples_and_improves_on_others():
    """Its examples showed the concept only together with another, so it took both for one."""
    generator = torch.Generator().manual_seed(0)

    def draw(count, tied):
        shown = torch.randint(2, (count, 2), generator=generator)
        x = 0.3 * torch.randn(count, 30, generator=generator)
        x[:, :2] += shown[:, [0, 0] if tied else [0, 1]] * torch.tensor([2, 3])
        return x, shown[:, 0].bool().numpy()

    model, (x, truth), (fresh, fresh_truth) = nn.Linear(30, 2), draw(400, False), draw(1000, False)
    examples, labels = draw(100, True)
    bank = ns.learn_concepts(model, (examples, pd.DataFrame({"a": labels})))
    wrong = np.flatnonzero(ns.extract_facts(model, bank, x).column("a") != truth)[:15]
    taught = ns.overrule(model, bank, x, {"a": {row: truth[row] for row in wrong}})
    before, after = (
        (ns.extract_facts(model, one, fresh).column("a") == fresh_truth).mean()
        for one in (bank, taught)
    )
    assert before < 0.65 and after > 0.75

    again = ns.overrule(model, taught, x, {"a": {"399": not truth[399]}})
    facts = ns.extract_facts(model, again, x).column("a")
    assert (facts[wrong] == truth[wrong]).all() and facts[399] != truth[399]
    with pytest.raises(ns.InputError, match="sample"):
        ns.overrule(model, bank, x, {"a": {"400": True}})
    with pytest.raises(ns.InputError, match="True or False, not 'no'"):
        ns.overrule(model, bank, x, {"a": {"1": "no"}})
