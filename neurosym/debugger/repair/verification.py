"""Judge a repair by cross-fitting: each sample is scored by a repair that never saw it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from neurosym.core import stats
from neurosym.core.arrays import Bools, Floats, Ints
from neurosym.core.stats import Interval
from neurosym.debugger.case import Case
from neurosym.debugger.groups import presence
from neurosym.debugger.repair.additions import Additions
from neurosym.debugger.repair.fitting import Fitter
from neurosym.debugger.suspects import Effects, Suspect

FOLDS = 5
_DRAWS = 1000


@dataclass(frozen=True)
class Plan:
    """What to cancel: the suspects that define the groups."""

    leaders: tuple[Suspect, ...] = ()

    @property
    def concepts(self) -> list[int]:
        return [leader.concept for leader in self.leaders]

    def fit(self, case: Case, present: Bools) -> Additions:
        return Fitter(case, self.concepts, present[:, self.concepts]).best()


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
        return f"{self.label} {'with' if self.present else 'without'} {self.concept}"


@dataclass(frozen=True)
class Verification:
    """A repair's effect on samples that took no part in fitting it."""

    gain: Interval
    """In the accuracy of the worse side: samples that go with the shortcuts, or against them."""
    probability_gain: Interval
    """The same in the probability of the right class, which twenty samples measure far better."""
    groups: tuple[Group, ...]
    before: Interval
    """Accuracy on all the data, which is as biased as it came."""
    after: Interval


class CrossFit:
    """Folds of a case. Groups, suspects and additions are all found again inside each."""

    def __init__(self, case: Case, present: Bools, seed: int) -> None:
        self.case, self.present, self.seed = case, present, seed
        wrong = case.logits.argmax(1) != case.targets
        self.fold = stats.folds(2 * case.targets + wrong, FOLDS, seed, case.clusters)
        self._present: dict[int, Bools] = {}

    def logits(self, plan: Plan, previous: Floats, new: Sequence[Suspect]) -> Floats:
        """Held-out logits under `plan`, whose `new` leaders were suspected from `previous`.

        In each fold, a new leader counts only if the training part suspects it too.
        """
        logits = previous.copy()
        for fold in np.unique(self.fold):
            held = self.fold == fold
            train = self.case.take(~held)
            if any(leader.target not in train.targets for leader in plan.leaders):
                continue
            if fold not in self._present:
                self._present[fold] = presence(train)
            effects = Effects(self._present[fold], train.targets, previous[~held].argmax(1))
            leaders = tuple(
                s for s in plan.leaders if s not in new or effects.of(s.concept, s.target).bound > 0
            )
            if leaders:
                additions = Plan(leaders).fit(train, self._present[fold])
                logits[held] = self.case.repaired(additions, self.case.captured.take(held))
        return logits

    def gains(
        self, leaders: Sequence[Suspect], before: Floats, after: Floats
    ) -> tuple[Interval, Interval]:
        """The rise on the worse side, in accuracy and in the probability of the right class.

        The intervals come from a bootstrap over clusters.
        """
        case, own = self.case, (np.arange(len(self.case)), self.case.targets)
        against = [s.against(self.present[:, s.concept], case.targets) for s in leaders]
        sides = np.column_stack([np.any(against, 0), ~np.any(against, 0)])
        right = [logits.argmax(1) == case.targets for logits in (before, after)]
        chance = [softmax(logits, axis=1)[own] for logits in (before, after)]
        tallies = np.hstack([sides, *(outcome[:, None] * sides for outcome in (*right, *chance))])
        sums = _by_cluster(tallies, case.clusters)
        rng = np.random.default_rng(self.seed)
        totals = [
            sums.sum(0),
            *(
                np.bincount(rng.integers(len(sums), size=len(sums)), minlength=len(sums)) @ sums
                for _ in range(_DRAWS)
            ),
        ]
        sizes, *outcomes = np.split(np.array(totals), 5, axis=1)
        worst = [np.where(sizes > 0, hits / sizes.clip(1), 1).min(1) for hits in outcomes]
        return _interval(worst[1] - worst[0]), _interval(worst[3] - worst[2])

    def verification(self, plan: Plan, after: Floats) -> Verification:
        case = self.case
        was, now = (logits.argmax(1) == case.targets for logits in (case.logits, after))

        def accuracies(rows: Bools) -> tuple[Interval, Interval]:
            return stats.proportion(was[rows].sum(), rows.sum()), stats.proportion(
                now[rows].sum(), rows.sum()
            )

        groups = [
            Group(
                case.classes[label],
                case.bank.names[s.concept],
                shown,
                int(rows.sum()),
                *accuracies(rows),
            )
            for s in plan.leaders
            for label in np.unique(case.targets).tolist()
            for shown in (True, False)
            if (rows := (case.targets == label) & (self.present[:, s.concept] == shown)).any()
        ]
        gains = self.gains(plan.leaders, case.logits, after)
        return Verification(*gains, tuple(groups), *accuracies(np.ones(len(case), bool)))


def _interval(draws: Floats) -> Interval:
    """From the observed value, followed by its bootstrap draws."""
    return Interval(float(draws[0]), *np.percentile(draws[1:], [2.5, 97.5]).tolist())


def _by_cluster(rows: Floats, clusters: Ints | None) -> Floats:
    if clusters is None:
        return rows
    codes = np.unique(clusters, return_inverse=True)[1]
    sums = np.zeros((codes.max() + 1, rows.shape[1]))
    np.add.at(sums, codes, rows)
    return sums
