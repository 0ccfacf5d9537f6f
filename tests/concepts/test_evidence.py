from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

import neurosym as ns
from neurosym.concepts.detection import observe
from neurosym.core.bank import Tap


def verdicts(bank):
    return {c.name: (c.evidence.readable, c.evidence.used) for c in bank}


def kinds(concept):
    return {atom[0] for atom in concept.evidence.atoms}


@pytest.mark.parametrize("layer", [None, "0"])
@pytest.mark.parametrize("together", [0.5, 0.9])
def test_a_concept_that_is_only_correlated_is_readable_and_not_used(planted, layer, together):
    examples, data = planted.draw(400, 1, together), planted.draw(300, 2, together)[0]
    bank = ns.learn_concepts(planted.model, examples, layer)
    bank = ns.assess(planted.model, bank, data, examples=examples)
    assert verdicts(bank) == {
        "driver": (True, True),
        "bystander": (True, False),
        "third": (True, False),
    }
    evidence = bank["driver"].evidence
    assert evidence.measures["effect"].low > evidence.measures["random_effect"].high
    assert evidence.auc.low > evidence.measures["random_auc"].high
    assert evidence.notes == ()


def test_two_sets_alone_are_not_taken_for_each_others_opposite(planted):
    sets = {n: planted.draw(60, at, **{n: True})[0] for at, n in enumerate(["driver", "bystander"])}
    bank = ns.learn_concepts(planted.model, sets)
    bank = ns.assess(planted.model, bank, planted.draw(300, 2)[0], examples=sets)
    assert [bank[name].evidence.used for name in sets] == [True, False]


def test_a_faint_bystander_beside_a_bold_driver(planted):
    def draw(count, seed, **fixed):
        inputs, has = planted.draw(count, seed, **fixed)
        return inputs - torch.tensor(0.6 * np.outer(has.bystander, planted.patterns[1])).float()

    sets = {"driver": draw(150, 0, driver=True), "bystander": draw(150, 1, bystander=True)}
    bank = ns.learn_concepts(planted.model, sets)
    for data, expected in (draw(300, 2), [True, False]), (draw(300, 2, driver=True), [True]):
        assessed = ns.assess(planted.model, bank, data, examples=sets)
        assert [assessed[name].evidence.used for name in sets][: len(expected)] == expected


def test_on_drawn_scenes_only_the_label_is_used(trains):
    expected = {name: (True, name == "tanker") for name in trains.bank.names}
    assert verdicts(trains.bank) == expected
    assert verdicts(ns.assess(trains.model, trains.bank, trains.data)) == expected


def test_null_concepts_are_seldom_readable_or_used(planted):
    inputs = planted.draw(200, 1)[0]
    examples = inputs, pd.DataFrame(np.random.default_rng(0).random((200, 60)) < 0.15)
    bank = ns.learn_concepts(planted.model, examples)
    assert np.mean(list(verdicts(bank).values()), axis=0).max() <= 0.05


def test_a_unit_is_judged_by_what_it_does_and_not_by_what_it_goes_with():
    head = nn.Linear(20, 2).requires_grad_(False)
    head.weight[:], head.bias[:] = 0, torch.tensor([0, -3.0])
    head.weight[1, 0] = 6
    x = torch.rand(300, 20, generator=torch.Generator().manual_seed(0))
    x[:, 1] = x[:, 0]
    model = nn.Sequential(head)
    units = (ns.Concept(f"unit {at}", Tap("0:input"), np.eye(20)[at], 0.5) for at in (0, 1))
    bank = ns.assess(model, ns.ConceptBank(tuple(units)), x)
    assert verdicts(bank) == {"unit 0": (None, True), "unit 1": (None, False)}
    assert ("inseparable", "unit 0", "unit 1") in bank.atoms()
    assert ("inseparable", "a", "b") in bank.rename({"unit 0": "a", "unit 1": "b"}).atoms()


def test_under_a_head_observed_data_needs_no_pass_and_assessing_twice_changes_nothing(trains):
    seen, passes = observe(trains.model, trains.bank, trains.data), []
    with trains.model.register_forward_hook(lambda *_: passes.append(1)):
        once = ns.assess(trains.model, trains.bank, seen)
    assert not passes
    twice = ns.assess(trains.model, once, seen)
    assert [c.evidence for c in once] == [c.evidence for c in twice]


def test_concepts_that_the_examples_cannot_tell_apart(planted):
    inputs, has = planted.draw(200, 1, together=1)
    bank = ns.learn_concepts(planted.model, (inputs, has))
    assert ("confounded", "driver", "bystander") in bank.atoms()
    assert "cannot tell it apart from 'driver'" in bank["bystander"].evidence.notes[0]
    assert "confounded" not in kinds(bank["third"])
    ball, orange = planted.draw(120, 1, driver=True, third=False)[0].split(60)
    sets = {"ball": ball, "orange": orange, "net": planted.draw(60, 2, third=True)[0]}
    found = [
        atom for atom in ns.learn_concepts(planted.model, sets).atoms() if "confounded" in atom
    ]
    assert found == [("confounded", "ball", "orange"), ("confounded", "orange", "ball")]


@pytest.mark.parametrize("shift", [0, 2])
def test_a_detector_that_learnt_the_domain(planted, shift):
    sets = {"third": planted.draw(60, 1, third=True)[0] + shift}
    negatives, data = planted.draw(60, 2, third=False)[0], planted.draw(200, 3)[0]
    bank = ns.learn_concepts(planted.model, sets, negatives=negatives)
    bank = ns.assess(planted.model, bank, data, examples=sets, negatives=negatives)
    assert ("learnt_domain" in kinds(bank["third"])) == bool(shift)


def test_a_detector_that_learnt_colour(trains):
    bank = ns.assess(trains.model, trains.bank, trains.data, examples=trains.examples)
    assert [c.name for c in bank if "learnt_colour" in kinds(c)] == ["meadow"]


def test_a_verdict_on_the_edge_is_called_unstable(planted):
    """The bystander is given more and more weight, so that its verdict must turn somewhere."""
    examples, data, found = planted.draw(400, 1), planted.draw(300, 2)[0], []
    for weight in np.linspace(0, 0.8, 9):
        model = nn.Sequential(nn.Linear(48, 2)).requires_grad_(False)
        mixed = planted.patterns[0] + weight * planted.patterns[1]
        model[0].weight[:] = torch.tensor(np.outer([-1, 1], mixed) / 12)
        model[0].bias[:] = torch.tensor([1.5, -1.5]) * (1 + weight)
        concept = ns.assess(model, ns.learn_concepts(model, examples), data, examples=examples)[
            "bystander"
        ]
        found.append((concept.evidence.used, "unstable" in kinds(concept)))
    assert (found[0], found[-1]) == ((False, False), (True, False))
    assert any(unstable for _, unstable in found)


def test_a_concept_that_the_data_lacks_says_so(planted):
    bank = ns.learn_concepts(planted.model, planted.draw(200, 1))
    bank = ns.assess(planted.model, bank, planted.draw(100, 2, third=False)[0])
    assert [c.name for c in bank if "rare" in kinds(c)] == ["third"]


def test_examples_of_other_concepts_are_refused(planted):
    inputs, has = planted.draw(50, 1)
    bank = ns.learn_concepts(planted.model, (inputs, has))
    with pytest.raises(ns.InputError, match="the bank has none of those"):
        ns.assess(planted.model, bank, inputs, examples=(inputs, has.add_prefix("x")))
    other = ns.ConceptBank(tuple(replace(c, model="another") for c in bank))
    with pytest.raises(ns.InputError, match="another model"):
        ns.assess(planted.model, other, inputs)


class Words:
    vocabulary = ("[pad]", "good", "film", *(f"w{at}" for at in range(20)))
    bos_token = eos_token = cls_token = None
    pad_token_id, model_max_length = 0, 20

    def convert_ids_to_tokens(self, ids):
        return [self.vocabulary[at] for at in ids]

    def __call__(self, texts, **_):
        rows = [[self.vocabulary.index(word) for word in text.split()] for text in texts]
        return {"input_ids": rows, "attention_mask": [[1] * len(row) for row in rows]}


class Sentiment(nn.Module):
    """Positive just where "good" is. Padding's embedding is huge, so that a leak would show."""

    def __init__(self):
        super().__init__()
        table = torch.eye(len(Words.vocabulary))
        table[0] = 100
        self.embedding, self.head = nn.Embedding.from_pretrained(table), nn.Linear(len(table), 1)
        self.head.weight.data, self.head.bias.data = 40 * table[1:2], torch.tensor([-2.0])

    def forward(self, input_ids, attention_mask):
        mask = attention_mask[..., None]
        return self.head((self.embedding(input_ids) * mask).sum(1) / mask.sum(1))


@pytest.mark.parametrize("layer", [None, "embedding"])
def test_text(layer):
    rng = np.random.default_rng(0)
    has = pd.DataFrame(rng.random((200, 2)) < 0.5, columns=["good", "film"])
    fillers = (rng.choice(Words.vocabulary[3:], rng.integers(4, 8)) for _ in range(200))
    texts = [
        " ".join([*f, *has.columns[row]]) for f, row in zip(fillers, has.to_numpy(), strict=True)
    ]
    model = Sentiment(), Words()
    bank = ns.assess(
        model, ns.learn_concepts(model, (texts, has), layer), texts, examples=(texts, has)
    )
    assert verdicts(bank) == {"good": (True, True), "film": (True, False)}
    against = ns.tcav(model, (texts, has), texts[:8], 0, layer).set_index("concept")
    assert against.loc["good", "effect"] < -3
    assert against.loc["good", "significant"]
