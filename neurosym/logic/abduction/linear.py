"""Exact reasons and changes for a linear head on concepts, in NumPy.

A class wins when it leads each rival, and each lead is a sum with one term for each concept. So a
reason, or a change, is a set of concepts whose gains cover a need in every rival's row.
"""

from __future__ import annotations

import time
from collections.abc import Hashable, Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from neurosym.core.arrays import Bools, Floats, Ints
from neurosym.core.errors import InputError
from neurosym.logic.abduction.circuit import Solution

_GRID = 2.0**-10
_ROUNDING = 1e-6


class LinearHead:
    """Logits `weights @ values + bias`; the first of the highest decides.

    `weights` is (classes, concepts). One row alone is a binary classifier's logit. A value lies
    between `low` (absent) and `high` (present), which may be given for each concept.
    """

    def __init__(
        self,
        weights: ArrayLike,
        bias: ArrayLike | None,
        concepts: Sequence[str],
        classes: Sequence[Hashable] | None = None,
        *,
        low: ArrayLike = 0.0,
        high: ArrayLike = 1.0,
    ) -> None:
        matrix = np.array(weights, float, ndmin=2)
        offsets = np.zeros(len(matrix)) if bias is None else np.array(bias, float, ndmin=1)
        if len(matrix) == len(offsets) == 1 and (classes is None or len(classes) == 2):
            matrix, offsets = np.pad(matrix, [(1, 0), (0, 0)]), np.pad(offsets, (1, 0))
        self.concepts = tuple(concepts)
        self.classes = tuple(range(len(matrix)) if classes is None else classes)
        if matrix.shape != (len(self.classes), len(concepts)) or offsets.shape != (len(matrix),):
            raise InputError(
                f"Weights of {matrix.shape} and a bias of {offsets.shape} do not fit "
                f"{len(self.classes)} classes and {len(concepts)} concepts."
            )
        self.weights, self.bias = matrix, offsets
        self.low, self.high = (
            np.broadcast_to(np.asarray(end, float), len(concepts)) for end in (low, high)
        )
        numbers = np.concatenate([matrix.ravel(), offsets, self.low, self.high])
        if not np.isfinite(numbers).all():
            raise InputError("The head's weights, bias and bounds must be finite.")
        self._on_grid = not (numbers % _GRID).any() and not ((self.low % 1) + (self.high % 1)).any()
        self._scale = np.abs(matrix) @ np.maximum(-self.low, self.high) + np.abs(offsets)

    def __repr__(self) -> str:
        return f"<LinearHead: {len(self.classes)} classes on {len(self.concepts)} concepts>"

    def holds(self, values: Floats) -> Bools:
        held: Bools = values >= (self.low + self.high) / 2
        return held

    def decide(self, values: Floats) -> int:
        return int(np.argmax(self.weights @ values + self.bias))

    def _leads(self, values: Floats, winner: int) -> tuple[Floats, Floats]:
        """(rivals, concepts) weights of the winner's lead, and (rivals,) how much it can spare.

        Small binary fractions add up exactly, so ties follow the order of classes. Otherwise a
        lead must pass the rounding error of a float32 network.
        """
        rivals = np.arange(len(self.classes)) != winner
        logits = self.weights @ values + self.bias
        earlier = np.arange(len(rivals)) < winner
        if self._on_grid and not (values % 1).any():
            margin = _GRID * earlier
        else:
            margin = _ROUNDING * (self._scale + self._scale[winner]) + 1e-30 * earlier
        return self.weights[winner] - self.weights[rivals], (logits[winner] - logits - margin)[
            rivals
        ]

    def _losses(self, values: Floats, winner: int) -> tuple[Floats, Floats]:
        """The most that setting each concept free can cost each lead, and each lead's slack."""
        leads, slack = self._leads(values, winner)
        losses = np.maximum(leads * (values - self.low), leads * (values - self.high))
        return losses, np.maximum(slack, 0)

    def reason(self, values: Floats, winner: int) -> list[int]:
        """A subset-minimal reason. With two classes it is also a smallest one."""
        losses, slack = self._losses(values, winner)
        share = (losses / (slack[:, None] + 1e-30)).max(axis=0, initial=0)
        untried, kept = np.argsort(share), np.ones(len(values), bool)
        losses = losses.T[untried]
        while len(untried):
            # Free the longest run that the slack affords; what no longer fits is needed.
            spent = np.cumsum(losses, axis=0)
            if run := int((spent <= slack).all(axis=1).sum()):
                kept[untried[:run]] = False
                slack = slack - spent[run - 1]
            fits = (losses[run:] <= slack).all(axis=1)
            untried, losses = untried[run:][fits], losses[run:][fits]
        return sorted(np.flatnonzero(kept).tolist(), key=lambda at: -share[at])

    def reasons(self, values: Floats, winner: int, seconds: float) -> Iterator[Solution]:
        """Every subset-minimal reason, smallest first."""
        losses, slack = self._losses(values, winner)
        return _covers(losses, losses.sum(axis=1) - slack, np.ones(len(values), int), seconds)

    def changes(
        self, values: Floats, target: int, costs: Ints, fixed: Iterable[int], seconds: float
    ) -> Iterator[Solution]:
        """Every subset-minimal set of concepts to set to their other end, cheapest first."""
        if self.decide(values) == target:
            return iter([Solution([])])
        leads, slack = self._leads(values, target)
        gains = leads * (np.where(self.holds(values), self.low, self.high) - values)
        gains[:, list(fixed)] = 0
        return _covers(gains, -slack, costs, seconds)


def _covers(gains: Floats, needs: Floats, costs: Ints, seconds: float) -> Iterator[Solution]:
    """Subset-minimal sets of columns whose gains meet each row's need, cheapest first."""
    useful = np.flatnonzero((gains > 0).any(axis=0))
    gains, costs = gains[:, useful], costs[useful]
    binding = np.minimum(gains, 0).sum(axis=1) < needs
    gains, needs = gains[binding], needs[binding]
    while not (np.maximum(gains, 0).sum(axis=1) < needs - 1e-9 * np.abs(needs)).any():
        chosen, proven = _cover(gains, needs, costs, time.monotonic() + seconds)
        if chosen is not None or not proven:
            yield Solution(None if chosen is None else useful[chosen].tolist(), proven)
        if not chosen or not proven:
            return
        not_all = -1.0 * np.isin(np.arange(len(useful)), chosen)
        gains, needs = np.vstack([gains, not_all]), np.append(needs, 1 - len(chosen))


def _cover(gains: Floats, needs: Floats, costs: Ints, deadline: float) -> Solution:
    """The cheapest cover. Sorting settles most cases, and an integer program the rest."""
    if (needs <= 0).all():
        return Solution([])
    order = np.argsort(-gains, axis=1, kind="stable")
    sums = np.cumsum(np.maximum(np.take_along_axis(gains, order, axis=1), 0), axis=1)
    counts = (sums < needs[:, None]).sum(axis=1) + 1
    hardest = int(np.argmax(np.where(needs > 0, counts, 0)))
    greedy = order[hardest, : counts[hardest]]
    least = np.sort(costs)[: len(greedy)].sum()
    if costs[greedy].sum() == least and (gains[:, greedy].sum(axis=1) >= needs).all():
        return Solution(greedy.tolist())

    from scipy.optimize import LinearConstraint  # Slow to import.

    from neurosym.logic.abduction.highs import minimise

    scale = np.abs(gains).max(axis=1) + 1e-30
    rows = [LinearConstraint(gains / scale[:, None], lb=needs / scale)]
    while True:
        taken, proven = minimise(costs, rows, deadline)
        if taken is None:
            return Solution(None if proven else _greedy(gains, needs, costs), proven)
        if (gains @ taken >= needs - 1e-12 * scale).all():
            return Solution(np.flatnonzero(taken).tolist(), proven)
        # The solver's tolerance let a near miss through: rule out that one set.
        rows.append(LinearConstraint(np.where(taken, 1, -1), ub=taken.sum() - 1))


def _greedy(gains: Floats, needs: Floats, costs: Ints) -> list[int] | None:
    """Some cover: each step takes the column that lowers the squared shortfall most cheaply."""
    taken: list[int] = []
    while (needs > 0).any():
        shortfalls = (np.maximum(needs[:, None] - gains, 0) ** 2).sum(axis=0)
        progress = ((np.maximum(needs, 0) ** 2).sum() - shortfalls) / costs
        progress[taken] = 0
        if progress[best := int(progress.argmax())] <= 0:
            return None
        taken.append(best)
        needs = needs - gains[:, best]
    return taken
