"""Does cancelling one concept make the model more accurate? The data's only proof of a shortcut.

To cancel a concept for a class is to take from that class's logit what follows the concept
among samples of one label. It is measured against the best that can be done without looking at
the concept: rescaling the logits and moving their biases. A model that weighs its features rightly
cannot gain by it, so neither a true feature nor a wrong label passes.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from statistics import NormalDist

import numpy as np

from neurosym.core.arrays import Bools, Floats, Ints, evenly
from neurosym.core.stats import Z95
from neurosym.debugger.estimates import class_weights, mean_and_error
from neurosym.debugger.groups import PENALTY, best_blend, follows, slope_solver, within
from neurosym.debugger.reliance import Pair
from neurosym.debugger.scored import Scored
from neurosym.linear.recalibration import recalibrate
from neurosym.linear.ridge import Ridge

FALSE_ALARMS = 0.025
"""The chance of any false proof, where no cancelling gains or loses anything."""
SMALLEST_GAIN = 0.01
"""In class-balanced accuracy."""
_FEWEST_IN_CLASS, _MOST_FITTED = 20, 4000
PARTS = np.array([1, 0.75, 0.5])
"""Of what follows a concept, how much is cancelled. A detector may read some of the class too."""


@dataclass(frozen=True, eq=False)
class HeldOutLogits:
    """Cross-fitted logits of the labelled classes, on which concepts can be cancelled."""

    scored: Scored
    fold: Ints
    outputs: Ints
    logits: Floats
    """(samples, outputs)."""
    movable: bool = True
    """Whether a class's bias may move too."""

    @classmethod
    def recalibrated(cls, scored: Scored, seed: int) -> HeldOutLogits:
        """Each fold's logits get the scale and biases that suit the other folds."""
        outputs, labels = np.unique(scored.targets, return_inverse=True)
        fold, plain = scored.folds(seed), scored.logits[:, outputs].astype(float)
        logits = plain.copy()
        for held in (fold == k for k in np.unique(fold)):
            if len(np.unique(labels[~held])) == len(outputs):
                fit = recalibrate(plain[~held], labels[~held], class_weights(labels[~held]))
                logits[held] = fit(plain[held])
        return cls(scored, fold, outputs, logits)

    @classmethod
    def plain(cls, scored: Scored, seed: int) -> HeldOutLogits:
        """The logits as they are, of the labelled classes and of those that are predicted."""
        outputs = np.union1d(scored.targets, scored.predicted)
        logits = scored.logits[:, outputs].astype(float)
        return cls(scored, scored.folds(seed), outputs, logits, movable=False)

    @cached_property
    def _leading(self) -> tuple[Ints, Ints]:
        """The columns of each sample's highest logit, and of its second."""
        first, rest = self.logits.argmax(1), self.logits.copy()
        rest[np.arange(len(rest)), first] = -np.inf
        return first, rest.argmax(1)

    @property
    def right(self) -> Bools:
        right: Bools = self.outputs[self._leading[0]] == self.scored.targets
        return right

    def cancelled(self, pair: Pair, values: Floats) -> HeldOutLogits:
        """With a concept's `values` cancelled."""
        logits = self.logits.copy()
        logits[:, np.searchsorted(self.outputs, pair.target)] += self._cancelling(pair, values)
        return replace(self, logits=logits)

    def right_without(self, pair: Pair, values: Floats, groups: Floats | None = None) -> Bools:
        """`right` once they are cancelled. Given the concept's `groups`, those are made level."""
        margin, others = self._rivalry(pair.target)
        margin += self._cancelling(pair, values, groups)
        wins = np.where(pair.target < others, margin >= 0, margin > 0)
        right: Bools = np.where(wins, pair.target, others) == self.scored.targets
        return right

    def _rivalry(self, target: int) -> tuple[Floats, Ints]:
        """How far a class's logit is above the best of the others, and which output that is."""
        column, (first, second) = np.searchsorted(self.outputs, target), self._leading
        rival = np.where(first == column, second, first)
        margin = self.logits[:, column] - self.logits[np.arange(len(rival)), rival]
        return margin, self.outputs[rival]

    def _cancelling(self, pair: Pair, values: Floats, groups: Floats | None = None) -> Floats:
        """(samples,): what is added to the target's logit, as the other folds choose it."""
        scored, (lead, others) = self.scored, self._rivalry(pair.target)
        table, added = np.column_stack([lead, values]), np.zeros(len(lead))
        for held in (self.fold == k for k in np.unique(self.fold)):
            rows = evenly(np.flatnonzero(~held), _MOST_FITTED)
            targets, fitting = scored.targets[rows], table[rows]
            if 0 < (own := targets == pair.target).sum() < len(targets):
                weights = class_weights(own.astype(int))
                if groups is None:
                    margin, concept = within(fitting, targets).T
                    whole = (weights * concept) @ margin / max((weights * concept) @ concept, 1e-12)
                    slopes = max(0.0, whole) * PARTS
                else:
                    solver = slope_solver(fitting[:, 1:], groups[rows, None], targets)
                    slopes = solver @ fitting[:, 0]
                if not self.movable:
                    added[held] = slopes[0] * (class_weights(targets) @ values[rows] - values[held])
                    continue
                changes = np.outer(slopes, weights @ values[rows] - values)
                worth = class_weights(targets) * (1.0 * own - (others[rows] == targets))
                tried = [_threshold(fitting[:, 0] + change[rows], worth) for change in changes]
                best = int(np.argmax([gain for gain, _ in tried]))
                added[held] = changes[best, held] - tried[best][1]
        return added


def _threshold(margin: Floats, worth: Floats) -> tuple[float, float]:
    """What predicting a class from some margin up is `worth` in all, and that margin.

    It stays at 0 unless another is better by enough to matter.
    """
    order, plain = np.argsort(-margin), float(worth[margin > 0].sum())
    totals = np.where(np.diff(margin[order]) < 0, np.cumsum(worth[order])[:-1], -np.inf)
    best = int(totals.argmax())
    if totals[best] <= plain + SMALLEST_GAIN:
        return plain, 0.0
    return float(totals[best]) - SMALLEST_GAIN, float(margin[order][best : best + 2].mean())


def margins(logits: Floats, column: int) -> Floats:
    """How far one logit is above the best of the others."""
    margin: Floats = logits[:, column] - np.delete(logits, column, axis=1).max(1)
    return margin


@dataclass(frozen=True, eq=False)
class ShortcutProof:
    """A pair whose cancelling helps, among the rivals that it was chosen from."""

    pair: Pair
    rivals: tuple[Pair, ...]
    gains: Floats
    """(samples, rivals): 1 where cancelling mends an error, and -1 where it makes one."""

    def winner(self, scored: Scored, rows: Bools) -> Pair:
        """The rival that some of the samples would have chosen."""
        targets, clusters = scored.targets[rows], scored.clusters[rows]
        scores = [_z(gain, targets, clusters) for gain in self.gains[rows].T]
        return self.rivals[int(np.argmax(scores))]


def prove(
    trial: HeldOutLogits, pairs: Sequence[Pair], twins: Mapping[Pair, Sequence[Pair]]
) -> list[ShortcutProof]:
    """The pairs that the data proves to be shortcuts: each helps beyond those before it.

    Of those that pass and rise together, such as sea and sky, the first in `pairs` is taken. It
    settles its twins.
    """
    scored, rivals = trial.scored, list(pairs)
    values = dict(zip(pairs, _readings(scored, [pair.concept for pair in pairs]).T, strict=True))
    proofs: list[ShortcutProof] = []
    while rivals and len(trial.outputs) > 1:
        bar = NormalDist().inv_cdf(1 - FALSE_ALARMS / len(pairs))
        after = np.column_stack(
            [trial.right_without(pair, values[pair]) for pair in rivals]
        ).astype(np.float32)
        gains = after - trial.right[:, None]
        scores = np.array([_z(gain, scored.targets, scored.clusters) for gain in gains.T])
        # Neither the model's own biases nor a threshold alone may do as well.
        own = trial.outputs[scored.logits[:, trial.outputs].argmax(1)] == scored.targets
        passing = scores >= bar
        for at in np.flatnonzero(passing):
            plain = own, trial.right_without(rivals[at], np.zeros(len(scored)))
            passing[at] = all(
                _z(after[:, at] - one, scored.targets, scored.clusters) >= Z95 for one in plain
            )
        if not passing.any():
            break
        best = rivals[int(np.where(passing, scores, 0).argmax())]
        table = np.column_stack([values[pair] for pair in rivals])
        rising = follows(table, scored.holds[:, best.concept], scored.targets) > 0
        alike = {
            best,
            *twins[best],
            *(p for p in compress(rivals, rising) if p.target == best.target),
        }
        best = next(pair for pair in compress(rivals, passing) if pair in alike)
        proofs.append(ShortcutProof(best, tuple(rivals), gains))
        trial = trial.cancelled(best, values[best])
        rivals = [pair for pair in rivals if pair != best and pair not in twins[best]]
    return proofs


def _readings(scored: Scored, concepts: list[int]) -> Floats:
    """The best measure of each concept: itself where it is read, and else a steadier score."""
    own, holds = scored.values[:, concepts], scored.holds[:, concepts].astype(np.float32)
    if (exact := scored.presence.exact[:, concepts].all(0)).all():
        return own
    trained = Ridge(scored.points, penalty=PENALTY / len(scored)).fit(holds)[1]
    blend = best_blend(own, trained, holds, scored.targets)
    return np.where(exact, own, blend[0] * own + blend[1] * trained)


def _z(gain: Floats, targets: Ints, clusters: Ints) -> float:
    """The class-balanced gain in standard errors, or 0 where it is too small to matter."""
    # A class of a handful would bring more noise than all the others have evidence.
    large = np.bincount(targets) >= _FEWEST_IN_CLASS
    rows = large[targets] if large.sum() > 1 else slice(None)
    value, error = mean_and_error(gain[rows], targets[rows], clusters[rows])
    return value / error if value >= SMALLEST_GAIN else 0.0
