"""Every method that yields a bank feeds the reasoner with no glue. A new one adds a line."""

import subprocess
import sys

import numpy as np
import pytest

import neurosym as ns
from neurosym.concepts.detection import observe
from neurosym.network.image_text import ImageText


def cavs(method):
    return lambda t: ns.learn_concepts(t.model, t.examples, method=method)


def bottleneck(t):
    model = ns.fit_bottleneck(t.model.backbone(), (t.examples[0], t.shown.labels), t.examples[1])
    return model, model.bank


def from_words(t):
    """With a stand-in for the image-text model, which reads the true labels."""
    names = list(t.shown.concepts)
    truth = dict(zip(map(bytes, t.shown.images), t.shown.concepts.to_numpy(float), strict=True))
    judge = ImageText(
        lambda photos: np.array([[*truth[photo.tobytes()], 9, 0] for photo in photos]),
        lambda texts: np.array(
            [[*(text == name for name in names), 0, 1] for text in texts], float
        ),
    )
    return ns.concepts_from_words(t.model, t.examples[0], ["tanker"], image_text=judge, prompt="{}")


MAKERS = {
    "logistic": cavs("logistic"),
    "ridge": cavs("ridge"),
    "difference": cavs("difference"),
    "positives": cavs("positives"),
    "inner layer": lambda t: ns.learn_concepts(t.model, t.examples, "conv3", pooling="max"),
    "sweep": lambda t: ns.sweep_layers(t.model, t.examples).bank,
    "probes": lambda t: ns.probe(t.model, *t.examples).bank,
    "elastic net": lambda t: (
        ns.rank_neurons(t.model, t.examples[0], t.examples[1][["tanker"]]).bank
    ),
    "net2vec": lambda t: ns.net2vec(t.model, t.examples[0], t.shown.masks).bank,
    "ace": lambda t: ns.discover_concepts(t.model, t.data, patches=3000),
    "complete": lambda t: ns.complete_concepts(t.model, t.data, 4),
    "dissected units": lambda t: ns.dissect_layer(t.model, *t.examples).bank(),
    "words": from_words,
    "bottleneck": bottleneck,
}
"""Each gives a bank for the shared model, or a model of its own and its bank."""
WEAK = {"positives"}
"""Detectors that learn from no counter-example need not separate anything."""


@pytest.mark.parametrize("method", MAKERS)
def test_a_bank_goes_through_to_a_theory(method, trains, tmp_path):
    made = MAKERS[method](trains)
    model, bank = made if isinstance(made, tuple) else (trains.model, made)
    seen = observe(model, bank, trains.data)
    bank = ns.assess(model, bank if bank.calibrated else bank.calibrate(model, seen), seen)
    for concept in bank:
        assert concept.source
        assert np.isfinite([concept.threshold, *concept.weights]).all()
        assert concept.scale > 0
        assert concept.direction is None or np.linalg.norm(concept.direction) == pytest.approx(1)
        assert concept.evidence.used is not None

    bank.save(tmp_path / "bank.safetensors")
    loaded = ns.ConceptBank.load(tmp_path / "bank.safetensors")
    facts = ns.extract_facts(model, loaded, seen)
    assert loaded.atoms() == bank.atoms()
    assert np.array_equal(facts.table(), ns.extract_facts(model, bank, seen).table())
    alone = ns.extract_facts(model, bank, trains.data[0][:3])
    assert np.array_equal(alone.table(), facts.table()[:3])
    assert set(ns.tcav(model, bank, trains.data[0][:8], "slow")["concept"]) == set(bank.names)

    fitting = np.arange(len(facts)) < 300
    theory, fresh = ns.induce(facts.take(fitting)), facts.take(~fitting)
    fidelity = np.mean(theory.predict(fresh.to_frame()) == fresh.predicted)
    assert fidelity >= (0.6 if method in WEAK else 0.85)
    assert ns.completeness(model, bank, seen).score.value >= (0 if method in WEAK else 0.6)


def test_verdicts_are_facts_for_stock_clingo(trains, tmp_path):
    bank = ns.assess(trains.model, trains.bank, trains.data)
    ns.extract_facts(trains.model, bank, trains.data[0][:2]).write_asp(tmp_path / "facts.lp")
    (tmp_path / "ask.lp").write_text("both(C) :- readable(C), used(C). #show both/1.")
    command = [sys.executable, "-m", "clingo", "-V0", "facts.lp", "ask.lp"]
    answer = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert answer.splitlines()[0] == 'both("tanker")'
