"""From a layer's positions to concepts: the factors of a non-negative dictionary.

A factor is found where it is, among the positions, as in CRAFT (Fel et al. 2023). Its detector
reads the pooled activations, so that a factor is a concept like any other.
"""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from neurosym.concepts.evidence.readability import readability
from neurosym.concepts.methods.amounts import Amounts, find_amounts
from neurosym.concepts.patches import whereabouts
from neurosym.core.arrays import Floats, Ints, evenly, unit
from neurosym.core.bank import FACTOR, Concept, ConceptBank, Tap
from neurosym.linear.detectors import otsu
from neurosym.linear.ridge import Ridge, RidgePath

FACTORS = 32
_MOST_VECTORS = 4000
_FEWEST_HOLDING = 3
_EXAMPLES = 48
_LEAST_EMPHASIS = 0.15
"""Of the mean. What the head ignores may still mark a slice of errors."""


@dataclass(frozen=True, eq=False)
class Cells:
    """A layer at each position of some of the samples."""

    values: Floats
    """(samples, positions, channels). Positions go row by row over a square grid."""
    rows: Ints
    """Where those samples are among all."""
    names: Sequence[str]


def factorise(
    activations: Floats,
    tap: Tap,
    cells: Cells | None = None,
    head: Floats | None = None,
    count: int = FACTORS,
    seed: int = 0,
) -> ConceptBank:
    """Concepts `factor_1`, `factor_2`... that read (samples, channels) activations.

    They are up to `count` factors, and the wholes that several of those are parts of. Without
    `cells`, each sample's own vector is its one position. `head` is (classes, channels):
    the weights of a linear head on these activations, whose channels then count for more. The bank
    is empty if nothing varies.
    """
    rows = evenly(np.arange(len(activations)), _MOST_VECTORS) if cells is None else cells.rows
    table = np.asarray(activations[rows])
    if not np.ptp(table, axis=0).any():
        return ConceptBank(())
    values = table[:, None] if cells is None else cells.values
    count = min(count, values.shape[2], max(2, len(rows) // 4))
    pooled = bool((values.mean(1) - table).var(0).sum() < 0.1 * table.var(0).sum())
    found = find_amounts(values, _emphasis(head if pooled else None, values), count, seed)
    if not found.means.size:
        return ConceptBank(())
    members, slopes = _members(found, table)
    weights, held_out = (t @ members for t in _detectors(table, found, pooled and bool(cells)))
    amounts, scores = found.means @ members, activations @ weights
    thresholds, present = otsu(scores), amounts >= otsu(amounts)
    concepts = []
    for at in np.argsort(-amounts.var(0), kind="stable"):
        concept = _concept(tap, weights[:, at], scores[:, at], float(thresholds[at]))
        evidence = readability(held_out[:, at], present[:, at])
        holds = scores[rows, at] >= thresholds[at]
        if concept is None or not evidence.readable or holds.all() or not holds.any():
            continue
        rise = amounts[holds, at].mean() - amounts[~holds, at].mean()
        concept = replace(concept, evidence=evidence, pattern=slopes[at] * rise)
        if cells is not None:
            order = np.argsort(-amounts[:, at], kind="stable")
            order = order[holds[order]]
            codes = found.codes[order] @ members[:, at]
            details = whereabouts(codes, [cells.names[row] for row in order], found.subject[order])
            examples = _examples(codes, values, order) if pooled else None
            concept = replace(concept, details=details, examples=examples)
        concepts.append(concept)
    return numbered(concepts)


def numbered(factors: Iterable[Concept], taken: Collection[str] = ()) -> ConceptBank:
    """The factors as `factor_1`, `factor_2` and so on, passing over names that are `taken`."""
    free = (name for at in itertools.count(1) if (name := f"factor_{at}") not in taken)
    return ConceptBank(tuple(replace(factor, name=next(free)) for factor in factors))


def _emphasis(head: Floats | None, values: Floats) -> Floats:
    """(channels,): how much a head that reads the mean of these positions weighs each.

    The head's own output must take no part, or one factor would be the prediction itself.
    """
    if head is None or head.shape[1] != values.shape[2] or not head.std(0).any():
        return np.ones(values.shape[2], np.float32)
    spread: Floats = head.std(0).clip(_LEAST_EMPHASIS * head.std(0).mean())
    return spread


def _members(found: Amounts, table: Floats) -> tuple[Floats, Floats]:
    """(factors, concepts): 1 for those that make up each; and (concepts, channels) of slopes.

    A slope is the change in the layer that goes with one amount, the others held level.
    """

    def slopes(amounts: Floats) -> Floats:
        units = amounts.std(0) + 1e-12
        ridge = Ridge(amounts / units, penalty=0.01 / len(units))
        solved: Floats = ridge.solve(table) / units[:, None]
        return solved

    wholes = found.wholes().astype(np.float32)
    joined = wholes.sum(0) > 1
    members = np.hstack([np.eye(len(wholes), dtype=np.float32), wholes[:, joined]])
    return members, np.vstack([slopes(found.means), slopes(found.means @ wholes)[joined]])


def _detectors(table: Floats, found: Amounts, from_positions: bool) -> tuple[Floats, Floats]:
    """(channels, factors), and (samples, factors) scores that no sample's amount took part in.

    Where the activations are the mean of the positions, a detector is fitted to those. They are
    many more, and they show a bird apart from the water that every picture shows it with.
    """
    if from_positions and found.basis is not None:
        coordinates, held_out = table @ found.basis, np.empty_like(found.means)
        for half, other in (np.s_[::2], np.s_[1::2]), (np.s_[1::2], np.s_[::2]):
            held_out[half] = coordinates[half] @ found.readings_from(other)
        return found.basis @ found.readings, held_out
    path = RidgePath(table)
    penalty, held_out = path.choose(found.means)
    return path.solve(found.means, penalty)[0].astype(np.float32), held_out


def _examples(codes: Floats, values: Floats, order: Ints) -> Floats:
    """(examples, channels): for the first pictures, the mean of the positions that show it most."""
    codes = codes[:_EXAMPLES]
    shares = (codes - codes.max(1, keepdims=True) / 2).clip(0)
    shares /= shares.sum(1, keepdims=True) + 1e-30
    examples: Floats = np.einsum("np,npc->nc", shares, values[order[:_EXAMPLES]])
    return examples


def _concept(tap: Tap, weights: Floats, scores: Floats, threshold: float) -> Concept | None:
    holds = scores >= threshold
    if min(holds.sum(), (~holds).sum()) < _FEWEST_HOLDING:
        return None
    absent, present = float(scores[~holds].mean()), float(scores[holds].mean())
    within = float((scores - np.where(holds, present, absent)).var()) + 1e-4 * float(scores.var())
    return Concept(
        "",
        tap,
        weights,
        threshold,
        within / (present - absent),
        direction=unit(weights),
        levels=(absent, present),
        source=FACTOR,
        threshold_from="data",
    )
