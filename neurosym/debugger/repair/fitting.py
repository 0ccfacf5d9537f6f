"""Find the CAV additions that cancel a shortcut.

Every repair has the *cancelling* addition: the vector by which the layer moves with the concept
among samples of one class, added back in proportion to the concept's score. A concept is more
than one direction, though, so under a linear head two more kinds are tried:

- take out the *subspace* that the concepts' examples span;
- add each class's own direction, weighted by what is left of the class outside that subspace.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from neurosym.core.arrays import Bools, Floats, Ints
from neurosym.core.bank import Concept
from neurosym.debugger.case import Case
from neurosym.debugger.groups import balancing, within
from neurosym.debugger.repair.additions import Additions
from neurosym.linear.ridge import Ridge
from neurosym.network.traced import Head

SUBSPACE = "concept subspace"
REMAINDER = "class remainder"
_SUBSPACE_SHARE = 0.3
"""The most of a layer's dimensions that a repair takes out."""
_REMAINDER_PENALTY = 10.0
_NEUTRAL = 2.5
"""Standard errors within which a concept's mean is the same in every class."""
_MOST_MIXED = 8
_CLEARLY = 2.0
"""Standard errors by which a narrower repair must win."""


@dataclass(frozen=True, eq=False)
class _Fit:
    additions: Additions
    losses: Floats
    """Each sample's loss under the repair, scored as if the sample had been left out."""


class Fitter:
    """Fits repairs on one set of samples, for concepts whose groups are (samples, concepts)."""

    def __init__(self, case: Case, concepts: Sequence[int], groups: Bools) -> None:
        self.case, self.concepts = case, [case.bank.concepts[at] for at in concepts]
        self.weights = balancing(groups, case.targets)
        self.mixes = _clean_readings(case, concepts, groups, self.weights)
        self.scores = case.scores @ self.mixes
        self.levels = np.average(self.scores, 0, self.weights)
        self.centre = np.average(case.activations[case.site], 0, self.weights)
        self.x = (case.activations[case.site] - self.centre).astype(np.float32)
        # The slope between the groups is unbiased but rests on few samples; that along the
        # readings is steadier but too flat. This takes both.
        apart = within(self.scores, case.targets, self.weights)
        weighted = (apart + within(groups, case.targets, self.weights)).T * self.weights
        self.slopes = np.linalg.pinv(weighted @ apart, 1e-8) @ weighted
        """(concepts, samples): times any table, its slope on each reading within a class."""

    def best(self) -> Additions:
        """The widest repair that is not clearly worse than a narrower one."""
        head = self.case.head
        if head is None or (directions := _class_directions(head, self.case.targets)) is None:
            return self._cancelling(self.slopes @ self.x)
        fits = [self._wide(head, directions, basis) for basis in self._subspaces()]
        lowest = min(fits, key=lambda fit: self.weights @ fit.losses)

        def close(fit: _Fit) -> bool:
            excess = fit.losses - lowest.losses
            spread = self.weights * (excess - np.average(excess, 0, self.weights))
            return bool(self.weights @ excess <= _CLEARLY * np.linalg.norm(spread))

        return next(filter(close, fits)).additions

    def _subspaces(self) -> list[Floats]:
        """Orthonormal (channels, k): of all concepts' examples, of the shortcuts', and of none."""
        choices = (
            tuple(c for c in concepts if c.tap == self.case.site and c.examples is not None)
            for concepts in (self.case.bank, self.concepts)
        )
        bases = [_span(concepts) for concepts in {len(c): c for c in choices if c}.values()]
        return [*bases, np.zeros((self.x.shape[1], 0), np.float32)]

    def _cancelling(self, patterns: Floats) -> Additions:
        bank, site = self.case.bank, self.case.site
        readers = {
            tap: sum(
                np.outer(c.weights, mix)
                for c, mix in zip(bank, self.mixes, strict=True)
                if c.tap == tap
            )
            for tap in dict.fromkeys(concept.tap for concept in self.concepts)
        }
        names = tuple(concept.name for concept in self.concepts)
        return Additions(
            site, names, {t: np.asarray(r) for t, r in readers.items()}, self.levels, -patterns
        )

    def _wide(self, head: Head, directions: Floats, basis: Floats) -> _Fit:
        case = self.case
        x = self.x - self.x @ basis @ basis.T
        kept = head.weight.T - basis @ (basis.T @ head.weight.T)
        kept -= kept.mean(1, keepdims=True)
        logits = x @ kept

        # The head learnt little of what the shortcut hid, so a second opinion of equal weight,
        # fitted on balanced groups, joins it.
        ridge = Ridge(x, _REMAINDER_PENALTY, self.weights)
        remainder, opinion = ridge.fit(np.eye(len(head.weight))[case.targets])
        share = within(logits, case.targets).std() / (within(opinion, case.targets).std() + 1e-12)
        joint = logits + share * opinion
        cancelled = joint - (self.scores - self.levels) @ (self.slopes @ joint)
        heat, bias, losses = _temper(cancelled, case.targets)

        readers = (heat - 1) * kept + heat * share * remainder
        offsets = self.centre @ readers - bias + self.centre @ head.weight.T + head.bias
        patterns = self.slopes @ x + self.slopes @ (heat * joint - logits) @ directions
        site = case.site
        return _Fit(
            self._cancelling(patterns)
            + Additions.of(site, SUBSPACE, site, basis, self.centre @ basis, -basis.T)
            + Additions.of(site, REMAINDER, site, readers, offsets, directions),
            losses,
        )


def _clean_readings(case: Case, concepts: Sequence[int], groups: Bools, weights: Floats) -> Floats:
    """(bank's concepts, `concepts`): the mix of scores that best reads each group, from 0 to 1.

    A detector also responds to other concepts, which would leak into the repair. Those that say
    nothing about the class are mixed in to cancel that.
    """
    apart = within(case.scores, case.targets, weights)
    cells = np.unique(np.column_stack([case.targets, groups]), axis=0, return_inverse=True)[1]
    noise = within(case.scores, cells)
    spread = noise.std(0) + 1e-12
    between = case.scores - apart - np.average(case.scores, 0, weights)
    errors = np.sqrt(np.bincount(case.targets, weights**2))[case.targets, None] * spread
    neutral = np.abs(between / errors).max(0) < _NEUTRAL

    mixes, root = np.zeros((len(case.bank), len(concepts))), np.sqrt(weights)
    for column, at in enumerate(concepts):
        likeness = np.abs(noise[:, at] @ noise) / spread
        beside = [
            i
            for i in np.argsort(-likeness)
            if neutral[i] and i != at and case.bank.concepts[i].tap == case.bank.concepts[at].tap
        ]
        chosen = [at, *beside[:_MOST_MIXED]]
        group = within(groups[:, column], case.targets, weights)
        scaled = apart[:, chosen] / spread[chosen] * root[:, None]
        mixes[chosen, column] = np.linalg.lstsq(scaled, group * root, 1e-2)[0] / spread[chosen]
    return mixes


def _class_directions(head: Head, targets: Ints) -> Floats | None:
    """(classes, channels): each raises one logit alone.

    None unless the data covers every class, as the wider repairs would harm the others unseen.
    """
    if len(np.unique(targets)) < len(head.weight):
        return None
    centred = (head.weight - head.weight.mean(0)).astype(float)
    if np.linalg.matrix_rank(centred, rtol=1e-5) < len(centred) - 1:
        return None
    return np.linalg.pinv(centred, 1e-5).T


@lru_cache(maxsize=2)
def _span(concepts: tuple[Concept, ...]) -> Floats:
    examples = np.vstack([c.examples for c in concepts if c.examples is not None])
    _, sizes, axes = np.linalg.svd(examples - examples.mean(0), full_matrices=False)
    rank = min(int((sizes > 1e-4 * sizes[0]).sum()), int(_SUBSPACE_SHARE * examples.shape[1]))
    return axes[:rank].T


def _temper(logits: Floats, targets: Ints) -> tuple[float, Floats, Floats]:
    """The factor and biases that make logits honest odds between classes, and the losses."""
    unit = float(logits.std()) + 1e-12
    logits, truth = logits / unit, np.eye(logits.shape[1])[targets]
    weights = (truth / truth.sum(0)).sum(1, keepdims=True) / logits.shape[1]
    # Softened targets keep the factor finite when the classes separate.
    soft = truth + (1 / logits.shape[1] - truth) / len(targets)

    def loss(fit: Floats) -> tuple[float, Floats]:
        logs = log_softmax(fit[0] * logits + fit[1:], axis=1)
        slope = weights * (np.exp(logs) - soft)
        return -(weights * soft * logs).sum(), np.append((slope * logits).sum(), slope.sum(0))

    start = np.append(1.0, np.zeros(logits.shape[1]))
    bounds = [(0.05, None), *[(None, None)] * logits.shape[1]]
    fit = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    chances = np.exp(log_softmax(fit[0] * logits + fit[1:], axis=1))
    return float(fit[0] / unit), fit[1:], 1 - chances[np.arange(len(targets)), targets]
