"""What the network leans on, found by changing each concept inside it. It needs no errors."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor

from neurosym.concepts.evidence.location import gradient_tap, locate
from neurosym.core.arrays import Floats, Ints
from neurosym.core.bank import Concept, Tap
from neurosym.core.definitions import WordTest
from neurosym.core.stats import Z95, Interval
from neurosym.debugger.groups import within
from neurosym.debugger.scored import Scored
from neurosym.network.memory import within_memory
from neurosym.network.response import linear_weight, responses
from neurosym.network.shifts import Shift

SMALLEST_EFFECT = 0.05
"""A reliance moves its class's probability by this much, at the low end of the interval."""
SMALLEST_WORD_EFFECT = 0.02
"""One word among the hundreds of a long text seldom does more, however much they do together."""
_MOST_UNDER_HEAD, MOST_THROUGH_NETWORK = 1000, 64
_SATURATED = 6.0
"""Past this usual margin a probability hides all but a flip, so the margin's own change counts."""
_LONGEST_STEP = 2.0
"""In patterns. A detector that hardly sees its pattern would otherwise ask for any length."""


class Pair(NamedTuple):
    """A concept, by its position in the bank, and an output."""

    concept: int
    target: int


@dataclass(frozen=True, eq=False)
class Effects:
    """How much likelier each class is with each concept than without: (concepts, outputs).

    The samples that are predicted as the class weigh as much as all the others together.
    """

    outputs: Ints
    values: Floats
    errors: Floats
    shares: Floats
    """How far each moves the class's margin, as a share of that margin's usual size. It is 0
    where probabilities are not saturated."""
    reach: Floats
    """The effect, times the concept's standard deviation: a rare concept hurts few samples.
    It is 0 for an effect that is too small, or that the data does not bear out."""

    def of(self, pair: Pair) -> Interval:
        at = pair.concept, int(np.searchsorted(self.outputs, pair.target))
        value, half = float(self.values[at]), Z95 * float(self.errors[at])
        return Interval(value, max(-1.0, value - half), min(1.0, value + half))

    def reach_of(self, pair: Pair) -> float:
        return float(self.reach[pair.concept, np.searchsorted(self.outputs, pair.target)])

    def share_of(self, pair: Pair) -> float:
        return float(self.shares[pair.concept, np.searchsorted(self.outputs, pair.target)])

    def reliances(self) -> list[Pair]:
        """The pairs that are large enough, by falling reach."""
        large = self.reach > 0
        pairs = np.argwhere(large)[np.argsort(-self.reach[large], kind="stable")]
        return [Pair(concept, int(self.outputs[column])) for concept, column in pairs.tolist()]


@torch.inference_mode(False)
@within_memory
def measure_effects(scored: Scored, outputs: Ints, seed: int) -> Effects:
    """Take each concept out of the samples that have it, and put it into the others."""
    values, errors, spread, shares = np.zeros((4, len(scored.bank), len(outputs)))

    def draw(linear: bool) -> Scored:
        return scored.take(
            _draw(scored, _MOST_UNDER_HEAD if linear else MOST_THROUGH_NETWORK, seed)
        )

    for concepts, drawn, signs, shift in flips(scored, draw):
        weights = _halves(drawn.predicted, outputs)
        sums = np.zeros((4, len(concepts), len(outputs)))
        for rows, respond in responses(drawn.network, drawn.samples, [shift.layer], drawn.logits):
            before, start = respond.logits.softmax(1)[:, None, outputs], 0
            margin = _margins(respond.logits, outputs)[:, None]
            for logits in respond.each(shift.take(rows)):
                few = slice(start, start := start + logits.shape[1])
                moved = (logits.softmax(2)[:, :, outputs] - before).detach().numpy()
                weighted = moved * signs[rows, few, None] * weights[rows, None]
                sums[0, few] += weighted.sum(0)
                sums[1, few] += np.square(weighted).sum(0)
                sums[2, few] += (weighted * weights[rows, None]).sum(0)
                rise = (_margins(logits, outputs) - margin) * signs[rows, few, None]
                sums[3, few] += (rise * weights[rows, None]).sum(0)
        mean, squares, crossed, rises = sums
        usual = (np.abs(_margins(torch.tensor(drawn.logits), outputs)) * weights).sum(0)
        shares[concepts] = np.where(usual > _SATURATED, rises / usual.clip(1e-12), 0)
        variance = squares - 2 * mean * crossed + mean**2 * np.square(weights).sum(0)
        values[concepts], errors[concepts] = mean, np.sqrt(variance.clip(0))
        present = (signs < 0).T @ weights
        spread[concepts] = np.sqrt((present * (1 - present)).round(6).clip(0))
    # A margin runs from minus its usual size to plus that, as a probability does from 0 to 1.
    size = np.maximum(values, shares / 2)
    confirmed = np.minimum(size, _shown(scored, outputs))
    is_word = [[isinstance(concept.definition, WordTest)] for concept in scored.bank]
    smallest = np.where(is_word, SMALLEST_WORD_EFFECT, SMALLEST_EFFECT)
    reach = np.where(np.minimum(confirmed, size - Z95 * errors) >= smallest, confirmed * spread, 0)
    reach[scored.is_degree] = 0
    return Effects(outputs, values, errors, shares, reach)


def flips(
    scored: Scored, draw: Callable[[bool], Scored]
) -> Iterator[tuple[list[int], Scored, Floats, Shift]]:
    """For each tap: its concepts, some samples, their signs, and the shift that flips each concept.

    A sign is -1 where the concept holds, and else 1. `draw` chooses the samples, given whether the
    layer feeds a linear head.
    """
    by_tap: dict[Tap, list[int]] = defaultdict(list)
    for at, concept in enumerate(scored.bank):
        by_tap[concept.tap].append(at)
    for tap, concepts in by_tap.items():
        drawn = draw(linear_weight(scored.network, scored.network.layer(tap.layer)) is not None)
        signs = np.where(drawn.holds[:, concepts], -1, 1).astype(np.float32)
        steps = placed(scored, concepts, [_step(scored, at) for at in concepts])
        yield concepts, drawn, signs, Shift(tap.layer, signs, steps)


def _margins(logits: Tensor, outputs: Ints) -> Floats:
    """(..., outputs): how far each is above the best of the other logits."""
    chosen = torch.as_tensor(outputs)
    own, rest = logits.detach()[..., chosen], logits.detach().index_fill(-1, chosen, -torch.inf)
    first, second = torch.cat([own, rest.amax(-1, keepdim=True)], -1).topk(2).values.split(1, -1)
    margins: Floats = (own - torch.where(own == first, second, first)).numpy()
    return margins


def _shown(scored: Scored, outputs: Ints) -> Floats:
    """(concepts, outputs): how much likelier each class is where the data has the concept.

    A pattern from examples also holds a little of the concepts that they were set against, so its
    effect counts only as far as the data bears it out: over all samples, or within labels.
    """
    drawn = scored.draw(8 * _MOST_UNDER_HEAD, 0)
    chances, weights = softmax(drawn.logits, axis=1)[:, outputs], _halves(drawn.predicted, outputs)
    shown = []
    for strata in np.zeros_like(drawn.targets), drawn.targets:
        sides, rises = within(drawn.holds, strata), within(chances, strata)
        shown.append(sides.T @ (weights * rises) / (np.square(sides).T @ weights).clip(1e-9))
    intervened = np.array([concept.intervened for concept in scored.bank])
    return np.where(intervened[:, None], 1, np.maximum(*shown))


def placed(scored: Scored, concepts: Sequence[int], vectors: Sequence[Floats]) -> Floats:
    """The vectors of one tap's concepts, put where each lies if the head weighs positions."""
    chosen, table = [scored.bank.concepts[at] for at in concepts], np.stack(vectors)
    if gradient_tap(scored.network, chosen[0].tap) == chosen[0].tap:
        return table
    profiles = locate(scored.network, scored.samples, chosen)
    return (table[:, :, None] * profiles[:, None]).reshape(len(table), -1)


def _draw(scored: Scored, most: int, seed: int) -> Ints:
    """Samples of every predicted class alike, and one from each cluster before any has two."""
    order = np.random.default_rng(seed).permutation(len(scored))
    if len(first := np.unique(scored.clusters[order], return_index=True)[1]) >= min(most, 30):
        order = order[np.sort(first)]
    by_class = np.argsort(scored.predicted[order], kind="stable")
    classes = scored.predicted[order][by_class]
    turn = np.arange(len(order)) - np.searchsorted(classes, classes)
    return np.sort(order[by_class[np.argsort(turn, kind="stable")[:most]]])


def _halves(predicted: Ints, outputs: Ints) -> Floats:
    """(samples, outputs): weights that give an output's own samples half, and the rest half."""
    own = predicted[:, None] == outputs
    weights = np.where(own, 1 / own.sum(0).clip(1), 1 / (~own).sum(0).clip(1))
    halves: Floats = (weights / weights.sum(0)).astype(np.float32)
    return halves


def pattern_of(concept: Concept) -> Floats:
    """The best account of what the concept adds to its layer."""
    if concept.intervened and concept.pattern is not None:
        return concept.pattern
    known = (v for v in (concept.pattern, concept.direction) if v is not None)
    return next((v for v in known if concept.weights @ v > 0), concept.weights)


def _step(scored: Scored, at: int) -> Floats:
    """From absent to present: as far along the pattern as the two lie apart in this data."""
    concept, holds = scored.bank.concepts[at], scored.holds[:, at]
    pattern, scores = pattern_of(concept), scored.presence.scores[:, at]
    own = pattern is concept.pattern
    if concept.intervened or (own and (holds.all() or not holds.any())):
        return pattern
    rise = max(float(concept.weights @ pattern), 1e-30)
    parted = holds.any() and not holds.all()
    gap = scores[holds].mean() - scores[~holds].mean() if parted else 4 * concept.scale
    return pattern * float(np.clip(gap / rise, 0, _LONGEST_STEP if own else np.inf))
