from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.optimize import minimize
from torch import nn

import neurosym as ns
from neurosym.debugger.counterfactuals import SPARSITY, cheapest


@pytest.mark.parametrize("layer", [None, "hidden"])
def test_errors_are_corrected_by_the_planted_cause_on_the_real_network(planted, layer):
    world, model, _, (x, labels), _ = planted
    bank = ns.learn_concepts(model, world.examples(), layer).calibrate(model, x)
    found = ns.counterfactuals(model, bank, (x, labels))
    fixed = [c for c in found if c.corrects]
    assert len(fixed) > 0.9 * len(found) > 20
    assert np.mean([next(iter(c.weights)) == "snow" for c in fixed]) > 0.9
    assert np.mean([len(c.weights) for c in fixed]) < 1.5

    facts = ns.extract_facts(model, bank, x)
    steps = {c.name: c.pattern * np.ptp(c.levels) / (c.pattern @ c.weights) for c in bank}
    for c in fixed:
        assert all((w < 0) == facts.row(c.sample)[name] for name, w in c.weights.items())
        shift = sum(w * steps[name] for name, w in c.weights.items())
        row = int(c.sample)
        output = ns.intervene(model, x[row : row + 1], {layer: shift}).argmax()
        assert world.classes[output] == labels[row]


def test_a_concept_moves_as_it_does_in_its_examples_whatever_its_detector_goes_by(planted):
    _, model, _, data, diagnosis = planted
    # A channel that never varies changes no detection, but takes over the detector's direction.
    wide = nn.Sequential(nn.ConstantPad1d((0, 1), 0.0), nn.Linear(41, 1))
    weight, bias = model.head.weight.detach(), model.head.bias.detach()
    wide[1].load_state_dict(
        {"weight": nn.functional.pad(weight, (0, 1)), "bias": bias + 20 * weight.sum()}
    )
    wide.classes = model.classes
    bank = ns.learn_concepts(wide, planted[0].examples()).calibrate(wide, data)

    def skewed(concept):
        weights = np.append(concept.weights[:-1], 5 * np.linalg.norm(concept.weights))
        return replace(concept, weights=weights, direction=weights / np.linalg.norm(weights))

    errors = ns.debug(wide, ns.ConceptBank(tuple(map(skewed, bank))), data).errors
    assert len(errors) == len(diagnosis.errors)
    assert np.mean([e.counterfactual.corrects for e in errors]) > 0.9
    assert np.mean([e.proposal.confirmed for e in errors if e.proposal]) > 0.8


def test_the_cost_is_near_a_general_solvers():
    rng = np.random.default_rng(0)
    effects, logits = 2 * rng.normal(size=(12, 5)), rng.normal(size=(30, 5))
    limits, targets = rng.choice([-1.0, 1.0], (30, 12)), logits.argmin(1)
    tensors = [torch.tensor(a, dtype=torch.float32) for a in (logits, effects, limits)]
    weights, corrects = cheapest(
        lambda w: tensors[0] + w @ tensors[1], tensors[2], torch.tensor(targets)
    )
    assert corrects.float().mean() > 0.9

    def cost(w):
        return (SPARSITY * np.abs(w) + w**2 / 2).sum()

    ratios = []
    for row in np.flatnonzero(corrects):

        def leads(w, row=row):
            moved = logits[row] + w @ effects
            return np.delete(moved[targets[row]] - moved - 0.25, targets[row])

        bounds = [sorted((0, limit)) for limit in limits[row]]
        best = minimize(
            cost, limits[row] / 2, bounds=bounds, constraints={"type": "ineq", "fun": leads}
        )
        ratios.append(cost(weights[row].numpy()) / best.fun)
    assert np.median(ratios) < 1.15


def test_nothing_is_found_where_no_concept_moves_the_output():
    logits = torch.tensor([[1.0, 0.0]])
    weights, corrects = cheapest(lambda w: logits + 0 * w, torch.ones(1, 2), torch.tensor([1]))
    assert not corrects.any() and not weights.any()


def test_the_network_confirms_true_proposals_and_refutes_false_ones(planted):
    _, model, bank, data, diagnosis = planted
    proposals = [e.proposal for e in diagnosis.errors if e.proposal]
    assert {tuple(p.changes) for p in proposals} == {("snow",)}
    assert np.mean([p.confirmed for p in proposals]) > 0.8

    facts = ns.extract_facts(model, diagnosis.bank, data).to_frame()
    facts["guess"] = np.where(facts["fence"], "wolf", "husky")
    false_theory = ns.induce(facts[["fence", "guess"]], target="guess")
    errors = ns.debug(model, bank, data, theory=false_theory).errors
    verdicts = [e.proposal.confirmed for e in errors if e.proposal]
    assert verdicts and np.mean(verdicts) < 0.3


def test_knowledge_limits_proposals(planted):
    _, model, bank, data, diagnosis = planted
    kb = ns.Knowledge.from_text(':- holds(S,"snow"), holds(S,"grass").')
    facts = ns.extract_facts(model, diagnosis.bank, data)
    theory = ns.induce(facts)
    errors = ns.debug(model, bank, data, kb=kb, theory=theory).errors
    on_grass = [e.proposal for e in errors if e.proposal and facts.row(e.sample)["grass"]]
    adding = [p.changes for p in on_grass if p.changes.get("snow")]
    assert adding and all(changes == {"snow": True, "grass": False} for changes in adding)
