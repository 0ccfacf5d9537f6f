"""Every concept method feeds the reasoner with no glue. A new one is found, and needs no line."""

import subprocess
import sys

import numpy as np
import pytest

import neurosym as ns
from neurosym.comparison.methods import METHODS
from neurosym.concepts import methods
from neurosym.concepts.detection import observe
from neurosym.concepts.method import Materials, methods_in
from neurosym.core.bank import Tap
from neurosym.data.examples import load_examples
from neurosym.data.samples import load_inputs
from neurosym.network.image_text import ImageText
from neurosym.network.tracing import trace


def materials(t):
    """All that any method needs. A stand-in for the image-text model reads the true labels."""
    names = list(t.shown.concepts)
    truth = dict(zip(map(bytes, t.shown.images), t.shown.concepts.to_numpy(float), strict=True))
    judge = ImageText(
        lambda photos: np.array([[*truth[photo.tobytes()], 9, 0] for photo in photos]),
        lambda texts: np.array(
            [[*(f" {name}." in text for name in names), 0, 1] for text in texts], float
        ),
    )
    samples = load_inputs((t.examples[0], t.shown.labels))
    network, examples = trace(t.model, samples), load_examples((samples, t.examples[1]))
    given = {"masks": t.shown.masks, "words": ["tanker"], "image_text": judge, "count": 4}
    return Materials(network, Tap(network.layer().name), samples, examples, **given)


def own_bank(t):
    model = ns.fit_bottleneck(t.model.backbone(), (t.examples[0], t.shown.labels), t.examples[1])
    return model, model.bank


MAKERS = {
    **{
        name: lambda t, method=method: method.learn(materials(t))
        for name, method in METHODS.items()
    },
    "inner layer": lambda t: ns.learn_concepts(t.model, t.examples, "conv3", pooling="max"),
    "sweep": lambda t: ns.sweep_layers(t.model, t.examples).bank,
    "all units": lambda t: ns.dissect_layer(t.model, *t.examples).bank(),
    "a bottleneck's own": own_bank,
}
"""Each gives a bank for the shared model, or a model of its own and its bank."""
WEAK = {"positives", "units", "complete"}
"""With no counter-example, a single unit or mixed directions, a detector need not be sharp."""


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


def test_a_new_file_is_all_that_a_method_takes(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(
        "from neurosym.concepts.method import Method\nMETHODS = {'mine': Method(print)}"
    )
    monkeypatch.setattr(methods, "__path__", [*methods.__path__, str(tmp_path)])
    assert {"mine", "logistic"} <= methods_in(methods.__name__).keys()


def test_verdicts_are_facts_for_stock_clingo(trains, tmp_path):
    bank = ns.assess(trains.model, trains.bank, trains.data)
    ns.extract_facts(trains.model, bank, trains.data[0][:2]).write_asp(tmp_path / "facts.lp")
    (tmp_path / "ask.lp").write_text("both(C) :- readable(C), used(C). #show both/1.")
    command = [sys.executable, "-m", "clingo", "-V0", "facts.lp", "ask.lp"]
    answer = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert answer.splitlines()[0] == 'both("tanker")'
