"""Each method gives on a GPU, in full and in half precision, what it gives on the CPU."""

from functools import cache
from tempfile import TemporaryDirectory

import numpy as np
import pytest
import torch
from torch import nn

import neurosym as ns
from neurosym.core.bank import Tap
from neurosym.language.agreement import Agreement
from neurosym.network.language_model import as_language_model

if not torch.accelerator.is_available():
    pytest.skip("no GPU; test_simulator.py runs these on a simulated one", allow_module_level=True)

TOLERANCES = {torch.float32: 1e-3, torch.bfloat16: 0.1}
FACT = "{} is in", "Louvre", "Rome"
AGREEMENTS = [
    Agreement(f"{word} {{}}", "cat", "dog", "is", "are") for word in ("the", "a", "of", "in")
]
WORDS = ["cat", "dog", "car", "film"]


def numbers(table):
    return table.select_dtypes("floating").dropna(axis=1)


def weights(bank):
    return np.concatenate([concept.weights for concept in bank])


def aucs(bank):
    return [concept.evidence.auc.value for concept in bank]


def logits(model, inputs):
    return ns.capture(model, inputs).logits


def poolings(model, inputs, layer):
    taps = [Tap(layer, pooling) for pooling in ("mean", "max", "first", "last")]
    return list(ns.capture(model, inputs, taps).activations.values())


def uses(w, bank):
    """Not the shares of stable verdicts, in which rounding may turn one vote of two."""
    assessed = ns.assess(w.model, bank, w.data, examples=w.examples)
    return [
        c.evidence.measures[name].value for c in assessed for name in ("effect", "random_effect")
    ]


def corrections(w, bank):
    found = ns.counterfactuals(w.model, bank, w.data)
    return [sum(abs(c.weights.get(name, 0)) for c in found) for name in bank.names]


def masks(w, count):
    return {name: mask[:count] for name, mask in w.masks.items()}


def effects(w, layer, ablation):
    inputs = w.model, w.x[:24], masks(w, 24), layer, 1
    found = ns.dissect_layer(*inputs, rotations=20, ablation=ablation)
    return numbers(found.effects)


def described(w):
    found = ns.dissect_layer(w.model, w.x[:40], masks(w, 40), max_length=1)
    table = ns.describe_units(
        found, WORDS, [0], image_text=w.clip, language_model=w.lm, proposals=1
    )
    return numbers(table)


def drawn(w):
    latents = w.noise.flatten(1)
    found = ns.dissect_generator(w.painter, latents, lambda p: {"red": p[:, 0] > p[:, 1]}, "2")
    pictures = found.draw(latents, [0], [1], w.placed(np.tri(16, 32, dtype=bool)).repeat(60, 1, 1))
    return [pictures.std().item(), found.intervene("red", [0, 1], draws=1).removed.value]


def repaired(w, bank, **options):
    diagnosis = ns.debug(w.model, bank, w.biased, **options)
    repair = diagnosis.repair or diagnosis.unverified
    fixed = repair.apply(w.model)
    assert torch.equal(repair.undo(fixed)(w.x[:2]), w.model(w.x[:2]))
    return logits(fixed, w.x)


def fitted(w, concepts=None, **options):
    cbm = ns.fit_bottleneck(w.model, w.data, w.table if concepts is None else concepts, **options)
    with TemporaryDirectory() as folder:
        cbm.save(f"{folder}/cbm.safetensors")
        again = ns.load_bottleneck(f"{folder}/cbm.safetensors", w.model)
    assert torch.equal(again(w.x), cbm(w.x)) and cbm(w.x).device == w.device
    return cbm.concepts(w.x)


def wrapped(w, *above):
    torch.manual_seed(0)
    model = w.placed(nn.Sequential(nn.Flatten(), nn.Linear(40, 4), *above, nn.Linear(4, 2)))
    cbm = ns.wrap_bottleneck(model, "1", "abcd", w.noise)
    return cbm.decide(cbm.concepts(w.noise).numpy())


def edited(w):
    model, tokenizer = w.lm
    changed = ns.edit_fact(model, tokenizer, *FACT, corpus=w.sentences, layer=0)
    again = ns.apply_edits(ns.undo_edit(changed), ns.edits_of(changed))
    assert all(map(torch.equal, again.parameters(), changed.parameters()))
    assert len(ns.check_edit(model, changed, tokenizer, "places", most=2).table)
    return ns.edits_of(changed)[0].key


JOBS = {
    "list_layers": lambda w: [shape[0] for shape in ns.list_layers(w.model, w.x)["shape"]],
    "capture": lambda w: poolings(w.model, w.x, "conv2"),
    "capture, files": lambda w: logits(w.model, w.files.root / "examples"),
    "capture, inputs on the CPU": lambda w: logits(w.model, w.files.shown.tensor().double()),
    "capture, text": lambda w: poolings(w.classifier, w.sentences, "bert.encoder.layer.0"),
    "gradients": lambda w: [*ns.gradients(w.model, w.x, [0, 1], ["conv2"]).values()],
    "gradients, LSTM": lambda w: [*ns.gradients(w.recurrent, w.noise, [0], ["entry"]).values()],
    "intervene": lambda w: ns.intervene(w.model, w.x, {"conv2": np.ones(32)}),
    "intervene, tensor": lambda w: ns.intervene(w.model, w.x, {None: w.placed(np.ones(64))}),
    "learn_concepts": lambda w: weights(w.bank),
    "sweep_layers": lambda w: ns.sweep_layers(w.model, w.examples, ["conv2", None]).table["auc"],
    "extract_facts": lambda w: ns.extract_facts(w.model, w.bank, w.biased).confidence,
    "assess": lambda w: uses(w, w.bank),
    "assess, inner": lambda w: uses(w, w.inner_bank),
    "tcav": lambda w: ns.tcav(w.model, w.examples, w.x, 0, ["conv2"]).sort_values("concept").score,
    "probe": lambda w: aucs(ns.probe(w.model, w.data).bank),
    "rank_neurons": lambda w: ns.rank_neurons(w.model, w.data).accuracy.value,
    "net2vec": lambda w: numbers(ns.net2vec(w.model, w.x, w.masks).weights),
    "discover_concepts": lambda w: np.mean(aucs(ns.discover_concepts(w.model, w.x[:24]))),
    "complete_concepts": lambda w: weights(ns.complete_concepts(w.model, w.data, 2)),
    "completeness": lambda w: ns.completeness(w.model, w.bank, w.data).agreement.value,
    "concept_shap": lambda w: numbers(ns.concept_shap(w.model, w.inner_bank, w.data, orders=2)),
    "decompose": lambda w: numbers(ns.decompose(w.model, w.bank, w.data, most=1)),
    "heat_maps": lambda w: ns.heat_maps(w.model, w.inner_bank["snow"], w.x[:8]),
    "nearest_to_concept": lambda w: numbers(ns.nearest_to_concept(w.model, w.bank["snow"], w.x)),
    "nearest_to_sample": lambda w: numbers(ns.nearest_to_sample(w.model, 7, w.x)),
    "dissect": lambda w: ns.dissect(w.model, w.x[:40], masks(w, 40), max_length=1).iou.mean(),
    "dissect_layer, exact": lambda w: effects(w, "conv2", "exact"),
    "dissect_layer, estimate": lambda w: effects(w, "conv2", "estimate"),
    "dissect_layer, head": lambda w: effects(w, "features", "auto"),
    "dissect_generator": drawn,
    "describe_units": described,
    "name_units": lambda w: numbers(ns.name_units(w.model, w.x, WORDS, image_text=w.clip)),
    "name_concepts": lambda w: numbers(
        ns.name_concepts(w.model, w.bank, w.x, WORDS, image_text=w.clip)
    ),
    "concepts_from_words": lambda w: aucs(
        ns.concepts_from_words(w.model, w.x, ["snow"], image_text=w.judge)
    ),
    "counterfactuals": lambda w: corrections(w, w.bank),
    "counterfactuals, inner": lambda w: corrections(w, w.inner_bank),
    "debug": lambda w: repaired(w, w.bank, corrections=["slow must not depend on snow"]),
    "debug, inner": lambda w: repaired(
        w, w.inner_bank, corrections=["slow must not depend on snow"]
    ),
    "compare": lambda w: numbers(
        ns.compare(w.model, w.data, w.examples, methods=["probe", "bottleneck"], seeds=1).table
    ),
    "fit_bottleneck": fitted,
    "fit_bottleneck, joint": lambda w: fitted(w, training="joint", schedule=ns.Schedule(2)),
    "fit_bottleneck, rules": lambda w: fitted(w, head="rules", groups=[["snow", "meadow"]]),
    "fit_bottleneck, entropy": lambda w: fitted(w, head="entropy"),
    "fit_bottleneck, post-hoc": lambda w: fitted(w, w.bank, residual=True),
    "fit_bottleneck, words": lambda w: fitted(w, ["snow", "long"], image_text=w.judge),
    "Bottleneck.evaluate": lambda w: w.cbm.evaluate(w.data, w.data).model.value,
    "Bottleneck.explain": lambda w: [
        len(found.literals) for found in w.cbm.refit(w.data, boolean=True).explain(w.x[:9])
    ],
    "wrap_bottleneck": wrapped,
    "wrap_bottleneck, deep head": lambda w: wrapped(w, nn.Tanh()),
    "log_probability": lambda w: as_language_model(w.lm).log_probability(WORDS, "the"),
    "probe_layers": lambda w: numbers(ns.probe_layers(w.lm, w.sentences).table),
    "omission_scores": lambda w: ns.omission_scores(w.lm, w.sentences, 1, [7]).score.abs(),
    "align_units": lambda w: numbers(ns.align_units(w.lm, w.sentences, 1, [7])),
    "dissect_text": lambda w: numbers(ns.dissect_text(w.lm, w.sentences, 1, range(8)).table),
    "mediate": lambda w: ns.mediate(w.lm, AGREEMENTS, neurons=3).layers.log_effect,
    "knowledge_neurons": lambda w: (
        ns.knowledge_neurons(w.lm, ["{} is in", "{} lies in", "{} is near"], *FACT[1:]).probability
    ),
    "trace_fact": lambda w: list(ns.trace_fact(w.lm, FACT, samples=2).restored.values()),
    "edit_fact": edited,
}


@cache
def result(name, world):
    return np.asarray(JOBS[name](world), float)


@pytest.mark.parametrize("dtype", TOLERANCES, ids=str)
@pytest.mark.parametrize("name", JOBS)
def test_a_method_agrees_with_the_cpu(name, dtype, on_cpu, on_gpu):
    wanted, found = result(name, on_cpu), result(name, on_gpu(dtype))
    assert wanted.any() and found.shape == wanted.shape
    assert np.linalg.norm(found - wanted) <= TOLERANCES[dtype] * np.linalg.norm(wanted)
