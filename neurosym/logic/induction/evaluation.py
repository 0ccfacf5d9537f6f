"""Measure a theory on rows that took no part in it, and say how sure that figure is."""

from collections.abc import Collection, Hashable, Iterator
from typing import NamedTuple

import numpy as np

from neurosym.core.arrays import Bools, Ints, pack
from neurosym.core.stats import folds, proportion
from neurosym.core.theory import Theory
from neurosym.logic.induction.fitting import Fit, fit
from neurosym.logic.induction.task import LearningTask
from neurosym.logic.induction.training_set import Dataset, Together, groups_of, target_codes

FEW_ROWS = 1_000
"""Below this, fidelity is cross-validated."""
MANY_ROWS = 10_000
"""From this on, the held-out rows are never learnt from."""
_FOLDS = 5


class HeldOut(NamedTuple):
    """The user's own data to test on."""

    table: Dataset
    target: Hashable
    keep_together: Together


class Evaluation(NamedTuple):
    fit: Fit
    theory: Theory
    hits: Bools
    """Whether each tested row was right."""
    interval: tuple[float, float] | None = None
    """Of fidelity, unless it is Wilson's on the hits."""
    refitted: bool = False
    """Whether the theory differs from those that were tested."""

    @property
    def fidelity(self) -> float | None:
        return float(self.hits.mean()) if len(self.hits) else None


def evaluated(
    task: LearningTask, forms: Collection[str], held_out: HeldOut | None, seed: int
) -> Evaluation:
    """A theory for the task. Without `held_out`, some of its own rows are set aside."""
    if held_out is None:
        return _on_own_rows(task, forms, seed)
    final = fit(task, forms).selected()
    theory = final.theory()
    truth = target_codes(held_out.table, held_out.target, theory.classes)
    given = np.array([theory.classes.index(head) for head in theory.heads])
    hits = (given[theory.deciding(held_out.table)] == truth)[truth >= 0]
    groups = groups_of(held_out.table, held_out.keep_together)
    interval = None if groups is None else _interval(hits, groups[truth >= 0])
    return Evaluation(final, theory, hits, interval)


def _on_own_rows(task: LearningTask, forms: Collection[str], seed: int) -> Evaluation:
    codes, groups, rows = task.training.codes, task.training.groups, task.problem.rows
    right, tested = np.zeros((2, len(codes)), bool)
    tried: list[tuple[Fit, Theory]] = []
    for held in held_out_rows(codes, groups, seed):
        last = fit(task.changed(rows=rows & ~pack(held[:, None])[0]), forms)
        last = last.selected() if len(codes) >= MANY_ROWS else last
        tried.append((last, theory := last.theory()))
        right |= held & (last.task.predicted(theory) == codes)
        tested |= held
    hits = right[tested]
    interval = None if groups is None else _interval(hits, groups[tested])
    if len(tried) == 1 and len(codes) >= MANY_ROWS:
        return Evaluation(last, theory, hits, interval)
    final = (last.resumed(rows) if len(tried) == 1 else fit(task, forms)).selected()
    theory = final.theory()
    if all(_same_rules(theory, earlier) for _, earlier in tried):
        return Evaluation(final, theory, hits, interval)
    # The final rules may have found what the tested ones missed, or the reverse. So the interval
    # takes in their own accuracy, less what fitting may hide. Among few rows, that may be nothing.
    low, high = _interval(hits, None if groups is None else groups[tested])
    own = final.task.predicted(theory) == codes
    size, least = _independent(own, groups), max(0.0, own.mean() - final.optimism / len(codes))
    most = own.mean() if len(tried) > 1 else least
    ends = (
        min(low, proportion(least * size, size).low),
        max(high, proportion(most * size, size).high),
    )
    return Evaluation(final, theory, hits, ends, refitted=True)


def held_out_rows(codes: Ints, groups: Ints | None, seed: int) -> Iterator[Bools]:
    """Each set of rows to test on. No group is split."""
    member = np.arange(len(codes)) if groups is None else np.unique(groups, return_inverse=True)[1]
    count = int(member.max()) + 1
    if count >= FEW_ROWS:
        share = 0.15 if len(codes) < MANY_ROWS else min(0.1, 2 * MANY_ROWS / count)
        # A stream of its own, since data is often drawn from the same seed.
        yield (np.random.default_rng([seed, count]).random(count, np.float32) < share)[member]
    elif len(codes) >= 2 * _FOLDS and count > 1:
        fold = folds(codes, parts := min(_FOLDS, count), seed, groups)
        yield from (fold == at for at in range(parts))


def _interval(hits: Bools, groups: Ints | None) -> tuple[float, float]:
    size = _independent(hits, groups)
    share = proportion(size and hits.mean() * size, size)
    return share.low, share.high


def _independent(hits: Bools, groups: Ints | None) -> float:
    """How many independent rows would say as much as these: fewer, where groups err together."""
    if groups is None or not len(hits):
        return len(hits)
    _, member, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    fewest, share = len(hits) ** 2 / (sizes**2).sum(), hits.mean()
    spread = (np.bincount(member, hits - share) ** 2).sum() * len(sizes) / max(len(sizes) - 1, 1)
    size = share * (1 - share) * len(hits) ** 2 / spread if spread else fewest
    return float(np.clip(size, fewest, len(hits)))


def _same_rules(one: Theory, other: Theory) -> bool:
    same_order = one.heads == other.heads and len(set(one.heads[: len(one.rules)])) < 2
    same = one.rules == other.rules or (same_order and set(one.rules) == set(other.rules))
    return same and one.scores == other.scores
