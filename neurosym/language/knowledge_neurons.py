"""Knowledge neurons: the few MLP neurons that carry one fact (Dai et al. 2022)."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from neurosym.core.asp import Atom
from neurosym.core.errors import InputError
from neurosym.core.progress import step
from neurosym.data.arguments import TextModel
from neurosym.language.engine.patching import Patcher
from neurosym.language.engine.prompts import Cloze
from neurosym.language.engine.transformer import TOKENS_AT_ONCE, Site, as_transformer
from neurosym.language.prompt import Prompt
from neurosym.network.memory import at_once, within_memory
from neurosym.network.shifts import gradient

STEPS = 3
THRESHOLD = 0.2
"""In one prompt, a neuron counts if it has this share of the highest attribution."""
SHARED = 0.7
"""It must count in this share of the prompts, or in as many as leave `FEWEST` neurons."""
FEWEST, MOST = 4, 20
RANDOM_SETS = 5

Neuron = tuple[int, int]
"""A layer and an index."""


@dataclass(frozen=True)
class ScalingEffects:
    """Mean relative changes in the answer's probability: -0.3 is a fall by 30%."""

    suppressed: float
    doubled: float
    random_suppressed: float
    """The same for as many random neurons of the same layers."""
    random_doubled: float

    @property
    def verified(self) -> bool:
        """Whether the answer falls by 5%, and both changes are five times the random ones."""
        fall = max(0.05, 5 * abs(self.random_suppressed))
        return self.suppressed < -fall and self.doubled > 5 * abs(self.random_doubled)


@dataclass(frozen=True, eq=False)
class KnowledgeNeurons:
    """The neurons of a fact, and what they do to it."""

    fact: str
    neurons: pd.DataFrame
    """`neuron`, `layer`, `index`, mean `attribution`, and the `share` of prompts it counts in."""
    probability: float
    """Of the answer, as a mean over the prompts."""
    effects: ScalingEffects
    """On the prompts that chose the neurons."""
    held_out: ScalingEffects | None
    """On prompts that took no part."""
    known: bool
    """Whether the answer is the model's first choice in any of the prompts."""

    @property
    def verified(self) -> bool:
        """A few neurons move any unlikely answer greatly, so the model must also give it."""
        return self.known and (self.held_out or self.effects).verified

    def atoms(self) -> tuple[Atom, ...]:
        """`stores(Neuron,Fact)` for each neuron, once they are verified."""
        names = self.neurons["neuron"] if self.verified else ()
        return tuple(("stores", name, self.fact) for name in names)


def knowledge_neurons(
    model: TextModel,
    templates: Sequence[str],
    subject: str,
    answer: str,
    *,
    held_out: Sequence[str] = (),
    name: str | None = None,
    steps: int = STEPS,
    seed: int = 0,
) -> KnowledgeNeurons:
    """Find the neurons that the paraphrases of a fact share, then suppress and double them.

    `held_out` are further templates, which only verify. `name` is the fact's in `stores/2`.
    """
    if isinstance(templates, str) or isinstance(held_out, str) or not len(templates):
        raise InputError("Give a list of templates, each a way to state the fact.")
    network = as_transformer(model)
    prompts = [Prompt(template, subject, answer) for template in (*templates, *held_out)]
    cloze, count = Cloze.of(network, prompts), len(templates)
    patcher = cloze.patcher()
    scores = _attribute(cloze, patcher, count, range(len(network.blocks)), steps)
    neurons = _refine(scores)
    chosen = list(zip(neurons["layer"], neurons["index"], strict=True))
    rng, sizes = np.random.default_rng(seed), [block.neurons for block in network.blocks]
    drawn = [[(at, rng.integers(sizes[at])) for at, _ in chosen] for _ in range(RANDOM_SETS)]
    changes = _scaled(cloze, patcher, [chosen, *drawn])

    def effects(part: slice) -> ScalingEffects:
        means = changes[:, :, part].mean(2)
        return ScalingEffects(*means[0].tolist(), *means[1:].mean(0).tolist())

    return KnowledgeNeurons(
        name or prompts[0].statement(network.structure.causal),
        neurons,
        float(cloze.log_probability(patcher.logits).exp().mean()),
        effects(slice(count)),
        effects(slice(count, None)) if len(held_out) else None,
        bool(cloze.is_top(patcher.logits).any()),
    )


def attribute_neurons(
    model: TextModel,
    prompts: Sequence[Prompt],
    layers: Sequence[int] | None = None,
    steps: int = STEPS,
) -> list[Tensor]:
    """(prompts, neurons) for each layer: integrated gradients of the answer's probability.

    One layer at a time, the neurons at the answer's place rise from 0 to their value. The
    integral is Gauss-Legendre's, with `steps` points.
    """
    network = as_transformer(model)
    cloze = Cloze.of(network, prompts)
    chosen = range(len(network.blocks)) if layers is None else layers
    return _attribute(cloze, cloze.patcher(), len(cloze), chosen, steps)


@within_memory
def _attribute(
    cloze: Cloze, patcher: Patcher, count: int, layers: Sequence[int], steps: int
) -> list[Tensor]:
    """For the first `count` prompts."""
    if steps < 1:
        raise InputError(f"The integral takes 1 or more steps, not {steps}.")
    device, slots = cloze.asked.device, cloze.slots
    points, weights = (
        torch.tensor(values, dtype=torch.float32, device=device)
        for values in np.polynomial.legendre.leggauss(steps)
    )
    size = at_once(min(TOKENS_AT_ONCE // slots.shape[1], count * steps))
    found = []
    with step("Attributing to neurons", len(layers)) as advance, torch.enable_grad():
        for site in map(cloze.network.site, layers):
            neurons = cloze.network.blocks[site.layer].neurons
            total = torch.zeros(count, neurons, device=device)
            for work in torch.arange(count * steps, device=device).split(size):
                rows, at = work // steps, work % steps
                # A gain's gradient is the neuron's value times the neuron's gradient.
                gain = ((points[at, None] + 1) / 2).repeat(1, neurons).requires_grad_()
                patch = partial(torch.mul, gain[slots[rows].nonzero()[:, 0]])
                logits = patcher(rows, slots[rows], {site: patch})
                probability = cloze.log_probability(logits, rows).exp()
                total.index_add_(0, rows, *gradient(probability @ weights[at] / 2, [gain]))
            found.append(total.cpu())
            advance(1)
    return found


def _refine(by_layer: Sequence[Tensor]) -> pd.DataFrame:
    """Keep the neurons that count in most prompts: the others carry one prompt's wording."""
    scores = torch.cat(list(by_layer), dim=1).numpy()
    starts = np.cumsum([0, *(part.shape[1] for part in by_layer)])
    share = (scores > THRESHOLD * scores.max(1, keepdims=True).clip(0)).mean(0)
    attribution = scores.mean(0)
    ranked = np.lexsort((-attribution, -share))[:MOST]
    needed = max(min(SHARED, share[ranked[:FEWEST]].min()), 1e-9)
    kept = ranked[share[ranked] >= needed]
    kept = kept[: max(FEWEST, (share[kept] >= SHARED).sum())]
    layers = np.searchsorted(starts, kept, side="right") - 1
    indices = kept - starts[layers]
    return pd.DataFrame(
        {
            "neuron": [Site(at).unit(index) for at, index in zip(layers, indices, strict=True)],
            "layer": layers,
            "index": indices,
            "attribution": attribution[kept],
            "share": share[kept],
        }
    )


@torch.no_grad()
def _scaled(cloze: Cloze, patcher: Patcher, sets: Sequence[Sequence[Neuron]]) -> Tensor:
    """(sets, 2, prompts): the relative change with each set of neurons at 0, and doubled."""
    device, changes = cloze.asked.device, torch.zeros(len(sets), 2, len(cloze))
    rows = torch.arange(len(cloze), device=device).repeat(2)
    where, before = cloze.slots[rows], cloze.log_probability(patcher.logits)
    gain = 2.0 * (where.nonzero()[:, :1] >= len(cloze))

    def scale(indices: list[int], values: Tensor) -> Tensor:
        chosen = torch.zeros(values.shape[1], dtype=torch.bool, device=device)
        chosen[indices] = True
        return torch.where(chosen, values * gain, values)

    for at, neurons in enumerate(sets):
        indices = defaultdict(list)
        for layer, index in neurons:
            indices[Site(layer)].append(int(index))
        if indices:
            logits = patcher(rows, where, {s: partial(scale, i) for s, i in indices.items()})
            changes[at] = (cloze.log_probability(logits, rows).view(2, -1) - before).expm1().cpu()
    return changes
