"""Conceptual counterfactuals (Abid et al. 2022): the CAV additions that correct one error.

A weight of 1 moves a concept's score from its typical absent level to its typical present one. A
concept that is there can only be removed, and one that is not can only be added, in either case
no further than any sample of the data goes.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from neurosym.concepts.detection import observe
from neurosym.core.arrays import Bools, Floats, Ints
from neurosym.core.bank import Concept, ConceptBank
from neurosym.core.progress import step
from neurosym.data.arguments import Model, ObservedData
from neurosym.debugger.reliance import placed
from neurosym.debugger.scored import Scored
from neurosym.display.findings import counterfactual_sentence
from neurosym.network.memory import within_memory
from neurosym.network.response import Response, responses
from neurosym.network.shifts import Shift
from neurosym.network.traced import to_numpy

SPARSITY = 1.0
"""The cost of a weight w is `SPARSITY * |w| + w**2 / 2`."""
_ROUNDS = 8
_MARGIN = 0.25
_SWEEPS = 3
_HIGHEST_PULL = 30.0
Logits = Callable[[Tensor], Tensor]
"""From weights (samples, concepts) to the network's logits."""


@dataclass(frozen=True)
class Counterfactual:
    """The CAV additions for one sample, and whether the network then gets it right."""

    sample: str
    weights: dict[str, float]
    """Largest first; positive adds the concept, and negative removes it."""
    corrects: bool

    def __str__(self) -> str:
        return counterfactual_sentence(vars(self))


class Interventions:
    """How each concept of the bank can be moved, and how far."""

    def __init__(self, scored: Scored) -> None:
        self.scored = scored
        self._levels = levels = np.array([_levels(concept) for concept in scored.bank]).T
        gaps = levels[1] - levels[0]
        self.vectors = [_vector(c, gap) for c, gap in zip(scored.bank, gaps, strict=True)]
        scores = scored.presence.scores
        self._extremes = np.stack(
            [np.minimum(levels[0], scores.min(0)), np.maximum(levels[1], scores.max(0))]
        )

    def limits(self, rows: Ints) -> Floats:
        """(rows, concepts): the furthest weight, negative where the concept holds."""
        return np.where(self.scored.is_degree, 0, self._towards(self._extremes, rows))

    def flips(self, rows: Ints, chosen: Bools) -> Floats:
        """(rows, concepts): the weights that take the `chosen` to their other typical level.

        Of a factor and its degrees, only the furthest move is made, since it passes the others.
        """
        weights, bank = self._towards(self._levels, rows) * chosen, self.scored.bank
        lengths = np.abs(weights) * np.ptp(self._levels, axis=0)
        factors = np.array([concept.degree_of or concept.name for concept in bank])
        for factor in set(factors[self.scored.is_degree]):
            own = factors == factor
            weights[:, own] *= lengths[:, own] == lengths[:, own].max(1, keepdims=True)
        flips: Floats = weights
        return flips

    def _towards(self, ends: Floats, rows: Ints) -> Floats:
        found, (absent, present) = self.scored.presence.take(rows), self._levels
        weights = (np.where(found.holds, ends[0], ends[1]) - found.scores) / (present - absent)
        # What is read and not detected is there or not, whatever its detector's score.
        return np.where(found.exact, np.where(found.holds, -1.0, 1.0), weights)

    def responses(self, rows: Ints) -> Iterator[tuple[Ints, Logits]]:
        """Batches of `rows`, each with the real network above the bank's layers."""
        scored, bank = self.scored, self.scored.bank
        moves = []
        for tap in bank.taps:
            at = [index for index, concept in enumerate(bank) if concept.tap == tap]
            moves.append((tap.layer, at, placed(scored, at, [self.vectors[index] for index in at])))

        def weighted(respond: Response, weights: Tensor) -> Tensor:
            return respond(*(Shift(layer, weights[:, at], vectors) for layer, at, vectors in moves))

        chosen, layers = scored.samples.take(rows), [tap.layer for tap in bank.taps]
        for positions, respond in responses(scored.network, chosen, layers, scored.logits[rows]):
            yield rows[positions], partial(weighted, respond)


def _levels(concept: Concept) -> tuple[float, float]:
    """Typical scores, kept on their own sides of the threshold."""
    low, high = concept.levels or (concept.threshold, concept.threshold)
    return min(low, concept.threshold - 2 * concept.scale), max(
        high, concept.threshold + 2 * concept.scale
    )


def _vector(concept: Concept, gap: float) -> Floats:
    """The step that raises the concept's score by `gap`.

    A step along the detector is the shortest that fools it, and the layers above may hardly notice
    that. The pattern is what the concept itself adds, so it is used where the detector sees it.
    """
    if concept.intervened and concept.pattern is not None:
        return concept.pattern
    if concept.pattern is not None and (rise := float(concept.pattern @ concept.weights)) > gap / 2:
        return concept.pattern * (gap / rise)
    if concept.direction is None or (slope := float(concept.direction @ concept.weights)) <= 0:
        return np.zeros_like(concept.weights)
    return concept.direction * (gap / slope)


def counterfactuals(model: Model, bank: ConceptBank, data: ObservedData) -> list[Counterfactual]:
    """For each misclassified sample, a sparse, bounded sum of CAVs that corrects it."""
    scored = Scored.of(observe(model, bank, data), bank)
    return solve(Interventions(scored), np.flatnonzero(~scored.right))


@torch.inference_mode(False)
@within_memory
def solve(interventions: Interventions, rows: Ints) -> list[Counterfactual]:
    """Counterfactuals for some of the samples."""
    scored, found = interventions.scored, []
    with step("Correcting each error", len(rows)) as advance:
        for batch, respond in interventions.responses(rows) if len(rows) else ():
            limits = torch.tensor(interventions.limits(batch), dtype=torch.float32)
            weights, corrects = cheapest(respond, limits, torch.tensor(scored.targets[batch]))
            for row, chosen, right in zip(batch, to_numpy(weights), corrects.tolist(), strict=True):
                order = np.argsort(-np.abs(chosen))[: np.count_nonzero(chosen)] if right else ()
                named = {scored.bank.names[at]: float(chosen[at]) for at in order}
                found.append(Counterfactual(scored.samples.names[row], named, right))
            advance(len(batch))
    return found


def cheapest(respond: Logits, limits: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """The cheapest weights found that give each target, and whether they do.

    Each round takes the lead over the strongest rival as linear in the weights, adds that to the
    constraints so far, and solves them. A few passes do the work of a hundred gradient steps.
    """
    weights, best = torch.zeros_like(limits), torch.zeros_like(limits)
    found, own = torch.zeros(len(limits), dtype=torch.bool), targets[:, None]
    cuts = _Cuts(limits)
    for turn in range(_ROUNDS + 1):
        with torch.enable_grad():
            logits = respond(weights.requires_grad_())
            lead = logits.gather(1, own)[:, 0] - logits.scatter(1, own, -torch.inf).amax(1)
        new = (lead > 0) & ~found
        best[new], found = weights.detach()[new], found | new
        if turn == _ROUNDS or found.all() or not lead.requires_grad:
            break
        (slope,) = torch.autograd.grad(lead, weights, torch.ones_like(lead))
        last = weights.detach()
        weights = cuts.add(slope, _MARGIN - lead.detach() + (slope * last).sum(1))
        if torch.allclose(weights[~found], last[~found], atol=1e-3):
            break
    return best, found


class _Cuts:
    """The cheapest weights within limits that meet constraints `slope @ weights >= needed`.

    With a price on each constraint, a weight's size is `clip(sum(price * help) - SPARSITY)`. The
    prices are set in turn, each by bisection.
    """

    def __init__(self, limits: Tensor) -> None:
        self._signs, self._room = limits.sign(), limits.abs()
        self._cuts: list[tuple[Tensor, Tensor]] = []
        self._pulls: list[Tensor] = []

    def add(self, slope: Tensor, needed: Tensor) -> Tensor:
        self._cuts.append((slope * self._signs, needed))
        self._pulls.append(torch.zeros_like(slope))
        for _ in range(min(len(self._cuts), _SWEEPS)):
            for at, (helps, goal) in enumerate(self._cuts):
                others = torch.stack(self._pulls).sum(0) - self._pulls[at]
                self._pulls[at] = self._price(others, helps, goal) * helps
        return self._sizes(torch.stack(self._pulls).sum(0)) * self._signs

    def _sizes(self, pull: Tensor) -> Tensor:
        return (pull - SPARSITY).clamp_min(0).minimum(self._room)

    def _price(self, others: Tensor, helps: Tensor, goal: Tensor) -> Tensor:
        low = torch.zeros(len(helps), 1)
        high = _HIGHEST_PULL / helps.abs().amax(1, keepdim=True).clamp_min(1e-12)
        for _ in range(14):
            middle = (low + high) / 2
            enough = ((self._sizes(others + middle * helps) * helps).sum(1) >= goal)[:, None]
            low, high = torch.where(enough, low, middle), torch.where(enough, middle, high)
        return high
