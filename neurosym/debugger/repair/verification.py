"""Judge a repair against the original model, on samples that neither fitted nor chose it.

Each of five folds is scored by a repair for which the other four chose the concepts, estimated
the groups, picked the stages and fitted them. The repair that is handed over uses all five.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from neurosym.core.arrays import Bools, Floats
from neurosym.core.stats import Interval
from neurosym.debugger import estimates
from neurosym.debugger.estimates import Change
from neurosym.debugger.reliance import Pair
from neurosym.debugger.repair.additions import Additions
from neurosym.debugger.scored import FOLDS, Scored
from neurosym.display.findings import group_name

MOST_FITTED = 8000
"""Of more samples, a seeded draw fits a repair."""


@dataclass(frozen=True)
class Group:
    """The accuracy of one class, with or without a concept."""

    label: str
    concept: str
    present: bool
    size: int
    before: Interval
    after: Interval

    def __str__(self) -> str:
        return group_name(asdict(self))


@dataclass(frozen=True)
class Tradeoff:
    """What a change to the model gains and what it costs."""

    accuracy: Change
    """On all the data, which is as biased as it came."""
    balanced: Change
    """With every class counting alike."""
    worst_group: Change
    """Of the groups, or of the classes where no concept is in question."""
    group: str
    """The one that was worst before."""


@dataclass(frozen=True)
class Stage:
    """The held-out accuracies after one stage of a repair, or under a baseline."""

    name: str
    accuracy: Interval
    balanced: Interval
    worst_group: Interval


@dataclass(frozen=True)
class Verification:
    """A repair's effect on held-out samples."""

    gain: Interval
    """In the worst group's accuracy."""
    groups: tuple[Group, ...]
    before: Interval
    """Accuracy on all the data, which is as biased as it came."""
    after: Interval
    outcome: Tradeoff | None = None
    """None in a repair of release 0.1, which has `probability_gain` in its place."""
    stages: tuple[Stage, ...] = ()
    baselines: tuple[Stage, ...] = ()
    estimated: bool = True
    """The groups are estimates, and not counts of the facts."""
    probability_gain: Interval | None = None

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Verification:
        parts = _restored(stored)
        for name, kind in ("groups", Group), ("stages", Stage), ("baselines", Stage):
            parts[name] = tuple(kind(**_restored(one)) for one in stored.get(name, ()))
        return cls(**parts)


def _restored(stored: Mapping[str, Any]) -> dict[str, Any]:
    def one(value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        kind = Interval if "low" in value else Change if "change" in value else Tradeoff
        return kind(**_restored(value))

    return {name: one(value) for name, value in stored.items()}


class Judge:
    """Scores changes to the model by the groups of some pairs; `present` has a column for each."""

    def __init__(self, scored: Scored, pairs: Sequence[Pair], present: Bools) -> None:
        self.scored, labels = scored, np.unique(scored.targets).tolist()
        self.estimated = bool((present != scored.holds[:, [p.concept for p in pairs]]).any())
        self._cells: dict[tuple[str, str, bool], Bools] = {}
        for (concept, target), column in zip(pairs, present.T, strict=True):
            own, rest = scored.targets == target, [label for label in labels if label != target]
            others = scored.classes[rest[0]] if len(rest) == 1 else "other classes"
            for label, rows in (scored.classes[target], own), (others, ~own):
                for shown in True, False:
                    self._cells[label, scored.bank.names[concept], shown] = rows & (column == shown)
        if not pairs:
            self._cells = {(scored.classes[k], "", True): scored.targets == k for k in labels}

    def groups(self, right: Bools) -> tuple[Group, ...]:
        was, clusters = self.scored.right, self.scored.clusters
        return tuple(
            Group(
                *name,
                int(rows.sum()),
                estimates.share(was[rows], clusters[rows]),
                estimates.share(right[rows], clusters[rows]),
            )
            for name, rows in self._cells.items()
            if rows.any()
        )

    def outcome(self, right: Bools) -> Tradeoff:
        """From whether each sample is right after the change."""
        scored, groups = self.scored, self.groups(right)
        before = estimates.lowest([group.before for group in groups])
        return Tradeoff(
            _widened(estimates.accuracy_change(scored.right, right, scored.clusters)),
            _widened(
                estimates.balanced_change(scored.right, right, scored.targets, scored.clusters)
            ),
            estimates.difference(before, estimates.lowest([group.after for group in groups])),
            str(min(groups, key=lambda group: group.before.value)),
        )

    def verification(
        self, stages: Mapping[str, Floats], baselines: Mapping[str, Floats]
    ) -> Verification:
        """From held-out logits by name. The last of `stages` is the whole repair."""

        def stage(name: str, logits: Floats) -> Stage:
            found = self.outcome(logits.argmax(1) == self.scored.targets)
            return Stage(name, found.accuracy.after, found.balanced.after, found.worst_group.after)

        right = [*stages.values()][-1].argmax(1) == self.scored.targets
        outcome = self.outcome(right)
        return Verification(
            outcome.worst_group.change,
            self.groups(right),
            outcome.accuracy.before,
            outcome.accuracy.after,
            outcome,
            tuple(stage(*item) for item in stages.items()),
            tuple(stage(*item) for item in baselines.items()),
            self.estimated,
        )


def _widened(change: Change) -> Change:
    """Folds share most of their fitting samples, and so their luck (Nadeau and Bengio 2003)."""
    factor = (1 + FOLDS / (FOLDS - 1)) ** 0.5

    def wider(one: Interval, least: float) -> Interval:
        low, high = (one.value + factor * (end - one.value) for end in (one.low, one.high))
        return Interval(one.value, max(least, low), min(1.0, high))

    return Change(change.before, wider(change.after, 0), wider(change.change, -1))


def cross_fit(
    scored: Scored, fit: Callable[[Scored, Bools], Mapping[str, Additions]], seed: int
) -> dict[str, Floats]:
    """Held-out logits under whatever `fit` makes of the other folds, which it gets with their rows.

    A sample for which nothing of some name was fitted keeps the model's own logits.
    """
    logits: dict[str, Floats] = defaultdict(lambda: np.array(scored.logits))
    fold = scored.folds(seed)
    for held in (fold == k for k in np.unique(fold)):
        if not held.all():
            unseen = scored.captured.take(held)
            for name, additions in fit(scored.take(~held).draw(MOST_FITTED, seed), ~held).items():
                logits[name][held] = additions.logits(scored.network, unseen)
    return dict(logits)
