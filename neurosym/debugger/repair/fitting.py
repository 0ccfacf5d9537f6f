"""Fit a repair, in up to three stages. Each ends with the groups' margins made level again.

1. CAV addition: take back what follows the concept's score among samples of one label.
2. Subspace erasure: damp the directions in which the concept's examples vary, since a concept
   such as a texture is more than one direction.
3. Head refit: join the head with one that is fitted on balanced groups, since the head learnt
   little of what the shortcut hid.

The last two change every class. They need a linear head and samples of all its classes.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from neurosym.core.arrays import Floats
from neurosym.debugger.cancelling import PARTS, margins
from neurosym.debugger.estimates import class_weights, mean_and_error
from neurosym.debugger.groups import balancing, best_blend, follows, slope_solver, within
from neurosym.debugger.reliance import Pair
from neurosym.debugger.repair.additions import Additions
from neurosym.debugger.repair.heads import class_directions, head_change, regress
from neurosym.debugger.scored import Scored
from neurosym.linear.recalibration import recalibrate

ADDITION, ERASURE, REFIT = "CAV addition", "subspace erasure", "head refit"
HALVED = 1e-3
"""A direction is halved where the examples' variance along it is this share of the layer's."""
_CLEARLY = 2.0
"""Standard errors by which a later candidate must beat an earlier one."""


@dataclass(frozen=True)
class Plan:
    """What a repair must cancel, and what it must leave."""

    pairs: tuple[Pair, ...]
    kept: frozenset[Pair] = frozenset()
    """Reliances that belong, or that are still open for a class of their own."""
    may_trade: bool = False
    """An answer allows overall accuracy to fall."""
    memorised: bool = False
    """The head was fitted to these samples, so they flatter it."""

    @property
    def concepts(self) -> list[int]:
        return list(dict.fromkeys(pair.concept for pair in self.pairs))


@dataclass(frozen=True, eq=False)
class _Candidate:
    """Logits `(x - centre) @ weight - readings @ slopes + biases`, for activations x."""

    stages: tuple[str, ...]
    weight: Floats
    slopes: Floats
    biases: Floats
    losses: Floats
    """Each sample's chance of a wrong class, scored as if the refit had left it out."""
    gains: bool
    """It raises overall and class-balanced accuracy, each by a standard error or more."""


class _Heads(NamedTuple):
    """The weight and logits of the model's own head and of a refitted one, after some stages."""

    stages: tuple[str, ...]
    own: tuple[Floats, Floats]
    refitted: tuple[Floats, Floats]


def fit_repair(scored: Scored, plan: Plan, groups: Floats) -> dict[str, Additions]:
    """The repair after each of its stages, of which the last is the whole.

    `groups` is (samples, the plan's concepts).
    """
    return _Fitter(scored, plan, groups).stages()


class _Fitter:
    def __init__(self, scored: Scored, plan: Plan, groups: Floats) -> None:
        self.scored, self.plan, self.groups, self.targets = scored, plan, groups, scored.targets
        self.weights = balancing(groups > 0.5, self.targets)
        self.centre = self.weights @ scored.activations[scored.site]
        self.x = (scored.activations[scored.site] - self.centre).astype(np.float32)
        own = scored.presence.scores[:, plan.concepts]
        levels = self.weights @ own
        self.trained, left_out = regress(scored, self.x, self.weights, groups)
        self.blend = best_blend(own, left_out, groups, self.targets)
        self.levels = self.blend[0] * levels + self.blend[1] * (self.centre @ self.trained)
        self.readings = self.blend[0] * (own - levels) + self.blend[1] * left_out
        self.slopes = slope_solver(self.readings, groups, self.targets)
        """(concepts, samples): times any table, its slope on each reading within a class."""

    def stages(self) -> dict[str, Additions]:
        head, plan = self.scored.head, self.plan
        if head is None:
            return {ADDITION: self._cancelling(self.slopes @ self.x)}
        shared = any(pair.concept in plan.concepts for pair in plan.kept)
        if shared or (directions := class_directions(head, self.targets)) is None:
            return {ADDITION: self._for_targets_alone(head.weight)}
        # With no answer, as much is cancelled as costs no accuracy on data like this.
        heads = list(self._heads(head.weight.T - head.weight.mean(0)[:, None]))
        for part in PARTS:
            candidates = list(self._candidates(heads, part))
            if (chosen := self._choose(candidates)).gains or plan.may_trade:
                break
        path = {c.stages: c for c in candidates if c.stages == chosen.stages[: len(c.stages)]}
        path[chosen.stages] = chosen
        return {
            stages[-1]: self._additions(path[stages], head.weight, directions)
            for stages in sorted(path, key=len)
        }

    def _heads(self, own: Floats) -> Iterator[_Heads]:
        """The most thorough first: erasure guards against looks that the data does not show."""
        erasures = (False,) if self._erasure is None else (True, False)
        truth = np.eye(own.shape[1])[self.targets]
        for erased in erasures:
            damped = self._damped if erased else np.asarray
            stages = (ADDITION, ERASURE) if erased else (ADDITION,)
            kept = damped(damped(own.T)).T
            refit, left_out = regress(self.scored, damped(self.x), self.weights, truth)
            yield _Heads(stages, (kept, self.x @ kept), (damped(refit.T).T, left_out))

    def _candidates(self, heads: Sequence[_Heads], part: float) -> Iterator[_Candidate]:
        for stages, own, refitted in heads:
            first, second = self._levelled(*own, part), self._levelled(*refitted, part)
            joint = ((a + b) / 2 for a, b in zip(first, second, strict=True))
            if not self.plan.memorised:
                yield self._finished((*stages, REFIT), *joint)
            yield self._finished((*stages, REFIT), *second)
            yield self._finished(stages, *first)

    def _choose(self, candidates: Sequence[_Candidate]) -> _Candidate:
        """The first that is not clearly worse than the best."""
        weights, clusters = class_weights(self.targets), self.scored.clusters
        eligible = [c for c in candidates if REFIT in c.stages or not self.plan.memorised]
        best = min(eligible, key=lambda candidate: weights @ candidate.losses)

        def close(candidate: _Candidate) -> bool:
            excess = candidate.losses - best.losses
            scatter = np.bincount(clusters, weights * within(excess, self.targets))
            return bool(weights @ excess <= _CLEARLY * np.linalg.norm(scatter))

        return next(filter(close, eligible))

    def _levelled(
        self, weight: Floats, logits: Floats, part: float
    ) -> tuple[Floats, Floats, Floats]:
        """The weight, its slopes, and its logits without them, in units of their own noise."""
        slopes = part * self.slopes @ logits
        level = logits - self.readings @ slopes
        noise = within(level, self.targets).std() + 1e-12
        return weight / noise, slopes / noise, level / noise

    def _finished(
        self, stages: tuple[str, ...], weight: Floats, slopes: Floats, logits: Floats
    ) -> _Candidate:
        fit = recalibrate(logits, self.targets, class_weights(self.targets))
        chances = softmax(fit(logits), axis=1)[np.arange(len(logits)), self.targets]
        # With no answer, the common classes get as much favour as keeps the overall accuracy.
        priors = np.log(np.bincount(self.targets) / len(self.targets))
        for favour in np.linspace(0, 1, 5):
            change = (
                1.0 * ((fit(logits) + favour * priors).argmax(1) == self.targets)
                - self.scored.right
            )
            overall, balanced = (
                np.subtract(*mean_and_error(change, strata, self.scored.clusters))
                for strata in (np.zeros_like(self.targets), self.targets)
            )
            if overall > 0 or self.plan.may_trade:
                break
        biases, gains = fit.biases + favour * priors, bool(min(overall, balanced) > 0)
        return _Candidate(
            stages, fit.scale * weight, fit.scale * slopes, biases, 1 - chances, gains
        )

    @cached_property
    def _erasure(self) -> tuple[Floats, Floats] | None:
        """Orthonormal (directions, channels), and the share of each that one pass takes out.

        They come from the examples of the cancelled concepts, and of those that come and go with
        them even within a class, such as the other backgrounds.
        """
        scored, targets = self.scored, self.targets
        scores, chosen = scored.presence.scores, set(self.plan.concepts)
        for present in self.groups.T:
            chosen |= set(np.flatnonzero(follows(scores, present, targets)).tolist())
        chosen -= {pair.concept for pair in self.plan.kept}
        concepts = (scored.bank.concepts[at] for at in sorted(chosen))
        sets = [c.examples for c in concepts if c.tap == scored.site and c.examples is not None]
        if not sets:
            return None
        examples = np.vstack(sets)
        _, sizes, axes = np.linalg.svd(examples - examples.mean(0), full_matrices=False)
        strength = sizes**2 / len(examples) / (HALVED * self.x.var(0).sum() + 1e-30)
        return axes, 1 - (1 + strength) ** -0.5

    def _damped(self, rows: Floats) -> Floats:
        axes, shares = self._erasure or (np.zeros((0, rows.shape[1])), np.zeros(0))
        damped: Floats = rows - (rows @ axes.T * shares.astype(rows.dtype)) @ axes
        return damped

    def _additions(self, candidate: _Candidate, weight: Floats, directions: Floats) -> Additions:
        site, additions = self.scored.site, self._cancelling(candidate.slopes @ directions)
        if ERASURE in candidate.stages and self._erasure:
            axes, shares = self._erasure
            taken = -(shares * (2 - shares))[:, None] * axes
            additions += Additions.of(site, ERASURE, site, axes.T, axes @ self.centre, taken)
        erased = ERASURE in candidate.stages
        kept = self._damped(self._damped(weight)) if erased else weight
        wanted = candidate.weight, candidate.biases
        name = REFIT if REFIT in candidate.stages else "scale and thresholds"
        return additions + head_change(self.scored, name, self.centre, kept.T, *wanted, directions)

    def _for_targets_alone(self, weight: Floats) -> Additions:
        """Level the margin of each class that is named, and move the others as little as can be."""
        outputs, concepts = np.unique(self.targets), self.plan.concepts
        slopes = np.zeros((len(concepts), len(weight)))
        for concept, target in self.plan.pairs * 2:
            rivals = np.union1d(outputs, self.scored.predicted)
            rivals = np.union1d(rivals, target) if len(rivals) > 1 else np.arange(len(weight))
            at = concepts.index(concept)
            now = self.scored.logits[:, rivals] - self.readings @ slopes[:, rivals]
            slopes[at, target] += self.slopes[at] @ margins(
                now, int(np.searchsorted(rivals, target))
            )
        # Where the head cannot move one logit alone, the labelled classes come first.
        care = np.where(
            np.isin(np.arange(len(weight)), [*outputs, *(p.target for p in self.plan.pairs)]),
            100.0,
            1.0,
        )
        centred = (weight - np.average(weight, 0, care**2)) * care[:, None]
        wanted = (slopes - np.average(slopes, 1, care**2)[:, None]) * care
        gram = centred.T @ centred
        gram[np.diag_indices_from(gram)] += 1e-12 * np.trace(gram)
        return self._cancelling(np.linalg.solve(gram, centred.T @ wanted.T).T)

    def _cancelling(self, patterns: Floats) -> Additions:
        """Take (concepts, channels) from the site for each unit of a concept's reading."""
        site, concepts = self.scored.site, self.scored.bank.concepts
        readers = {site: self.trained * self.blend[1]}
        for column, concept in enumerate(concepts[at] for at in self.plan.concepts):
            reader = readers.setdefault(
                concept.tap, np.zeros((len(concept.weights), len(patterns)))
            )
            reader[:, column] += self.blend[0, column] * concept.weights
        names = tuple(concepts[at].name for at in self.plan.concepts)
        return Additions(site, names, readers, self.levels, -patterns)
