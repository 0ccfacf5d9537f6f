"""Concepts learnt so as to be complete: enough to recover the predictions (Yeh et al. 2020)."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from neurosym.concepts.method import Materials, Method
from neurosym.concepts.methods.whole_pictures import with_threshold
from neurosym.core.bank import Concept, ConceptBank
from neurosym.core.errors import InputError
from neurosym.core.progress import step
from neurosym.data.arguments import Data, Model
from neurosym.data.samples import load_inputs
from neurosym.network.capture import capture, resolve
from neurosym.network.tasks import check_classifier
from neurosym.network.tracing import trace

COHERENCE, DIVERSITY = 1.0, 1.0
"""How much a concept is drawn to its nearest samples, and pushed from the other concepts."""
_FLOOR = 0.1
"""A smaller score counts as none."""
_STEPS, _BATCH, _HIDDEN, _MOST_SAMPLES = 300, 256, 64, 5000


@torch.inference_mode(False)
def complete_concepts(
    model: Model, data: Data, count: int = 8, layer: str | None = None, *, seed: int = 0
) -> ConceptBank:
    """Learn `count` directions, `topic_1` and so on, for pictures or text, with no examples.

    A small decoder must give back the network's outputs from their scores alone. Each lists its
    nearest samples in `details["nearest"]`. Measure `completeness` on other data than this.
    """
    samples = load_inputs(data)
    if not 1 <= count <= len(samples) // 4:
        raise InputError(
            f"{len(samples)} samples allow 1 to {len(samples) // 4} concepts, not {count}."
        )
    network = trace(model, samples)
    check_classifier(network)
    tap = resolve(network, layer)
    rows = np.sort(np.random.default_rng(seed).permutation(len(samples))[:_MOST_SAMPLES])
    captured = capture(network, samples.take(rows), [tap], "Reading the data")
    table = captured.activations[tap]
    x = torch.tensor(table - table.mean(0))
    x /= x.square().sum(1).mean().sqrt().clamp_min(1e-12)
    logits = torch.tensor(captured.logits)
    targets = logits[:, logits.argmax(1).unique()].softmax(1)
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.default_generator.manual_seed(seed % 2**64)
        directions = _learn(x, targets, count).numpy()
    digest, concepts = network.digest(network.layer(tap.layer)), []
    for at, direction in enumerate(directions):
        scores = table @ direction
        nearest = np.argsort(-scores, kind="stable")[: max(2, len(scores) // (2 * count))]
        concept = Concept(f"topic_{at + 1}", tap, direction, 0.0, direction=direction, model=digest)
        details = {"nearest": [captured.samples.names[row] for row in nearest[:8]]}
        concept = replace(concept, source="completeness", threshold_from="data", details=details)
        concepts.append(with_threshold(concept, scores, nearest))
    return ConceptBank(tuple(concepts))


def _learn(x: Tensor, targets: Tensor, count: int) -> Tensor:
    """(count, channels), of length 1, from centred activations and (samples, classes) chances."""
    raw = normalize(x[torch.randperm(len(x))[:count]]).requires_grad_()
    decoder = torch.nn.Sequential(
        torch.nn.Linear(count, _HIDDEN), torch.nn.ReLU(), torch.nn.Linear(_HIDDEN, targets.shape[1])
    )
    rate = 0.1 / x.shape[1] ** 0.5
    optimiser = torch.optim.Adam(
        [{"params": [raw], "lr": rate}, {"params": decoder.parameters()}], 0.02
    )
    with step("Learning complete concepts", _STEPS) as advance:
        for _ in range(_STEPS):
            rows, directions = torch.randperm(len(x))[:_BATCH], normalize(raw)
            scores = x[rows] @ directions.T
            missed = cross_entropy(decoder(4 * (scores - _FLOOR).relu()), targets[rows])
            near = scores.topk(max(1, len(rows) // (2 * count)), dim=0).values.mean()
            alike = (directions @ directions.T - torch.eye(count)).relu().sum() / count
            optimiser.zero_grad()
            (missed - COHERENCE * near + DIVERSITY * alike).backward()
            optimiser.step()
            advance(1)
    return normalize(raw).detach()


def _topics(given: Materials) -> ConceptBank:
    """As many concepts as the other methods have to learn."""
    count = min(given.count or 8, len(given.samples) // 4)
    return complete_concepts(given.network, given.samples, count, given.tap.layer, seed=given.seed)


METHODS = {"complete": Method(_topics, named=False)}
