"""Whether the network uses a concept: its removal against that of matched random directions."""

from __future__ import annotations

import zlib
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch

from neurosym.concepts.evidence.notes import with_cautions
from neurosym.concepts.evidence.odds import HeadOdds, HeadTable, Odds
from neurosym.concepts.evidence.patterns import spread
from neurosym.core import stats
from neurosym.core.arrays import Bools, Floats, Ints
from neurosym.core.asp import Atom
from neurosym.core.bank import Concept
from neurosym.data.samples import Samples
from neurosym.network.memory import within_memory
from neurosym.network.response import linear_weight, responses
from neurosym.network.tasks import is_classifier
from neurosym.network.traced import Traced

RANDOM_DIRECTIONS = 200
RESAMPLES = 20
NUDGE = 0.25
"""The size of the noise on an example and of its step along the gradient, in deviations."""
SMALLEST_REAL_EFFECT = 0.01
_FEWEST_HOLDING = 4
_MOST_UNDER_HEAD, _MOST_THROUGH_NETWORK = 256, 32


@dataclass(frozen=True, eq=False)
class Contrast:
    """The examples behind a concept's pattern, which is `weights @ activations`."""

    weights: Floats
    activations: Floats
    noise: Floats
    """(draws, channels): the patterns of random contrasts of length 1 among the same examples."""


def contrast_noise(activations: Floats, seed: int) -> Floats:
    """What `Contrast.noise` holds. One draw serves every concept of these examples."""
    draws = np.random.default_rng(seed).standard_normal((499, len(activations)), np.float32)
    noise: Floats = draws @ (activations - activations.mean(0)) / len(activations) ** 0.5
    return noise


class UseTest:
    """Tests the concepts of one tap on one set of samples. Under a head, `samples` go unread."""

    def __init__(
        self, network: Traced, activations: Floats, samples: Samples | None, seed: int
    ) -> None:
        self.network, self.samples = network, samples
        self.head, self.seed = network.head(), seed
        self.table = self.head and HeadTable(self.head, activations)
        self.deviations = spread(activations[:: -(-len(activations) // 5000)]).clip(1e-12)
        shape = RANDOM_DIRECTIONS, activations.shape[1]
        rng = np.random.default_rng(seed)
        self.draws, self.order = rng.standard_normal(shape), rng.permutation(len(activations))
        """Every concept takes its samples in one order, so that they share the work on them."""

    @torch.inference_mode(False)
    @within_memory
    def __call__(
        self, concept: Concept, scores: Floats, holds: Bools, contrast: Contrast | None = None
    ) -> Concept:
        """The concept, with its verdict on use in the samples where it `holds`, and cautions."""
        if not is_classifier(self.network):  # Use is judged for one output at a time.
            return concept
        rng = np.random.default_rng([self.seed, zlib.crc32(concept.name.encode())])
        cautions: list[Atom] = []
        if holds.sum() < _FEWEST_HOLDING:
            cautions.append(("rare",))
            holds = scores >= np.quantile(scores, 0.9)
        if holds.all():
            absent = concept.levels[0] if concept.levels else concept.threshold - concept.scale
        else:
            absent = float(scores[~holds].mean())
        rows, odds = self._odds(concept, self.order[holds[self.order]], absent)
        if concept.intervened and concept.pattern is not None:
            vector, amounts, contrast = concept.pattern, np.ones(len(rows)), None
        else:
            vector = _vector(concept, contrast)
            amounts = (scores[rows] - absent) / max(float(concept.weights @ vector), 1e-30)
        estimate = partial(_first_order, odds, amounts)

        def real(direction: Floats) -> Floats:
            return _moved(odds.before, odds.after(amounts, direction))

        # The gradient ranks all the random directions, and those that set the bar are really run.
        randoms = self._matched(vector)
        estimates = estimate(randoms)
        ranked = randoms[np.argsort(estimates)]
        low, typical, *bars = (
            float(real(ranked[int(share * len(ranked))]).mean())
            for share in (0.025, 0.5, 0.93, 0.94, 0.95)
        )
        effect, bar = stats.mean(real(vector)), max(typical, *bars)
        # A change that was measured on the data needs no random direction to vouch for it.
        used = effect.value > (SMALLEST_REAL_EFFECT if concept.intervened else bar)
        measures = {
            "effect": replace(effect, low=max(effect.low, 0.0), high=min(effect.high, 1.0)),
            "random_effect": stats.Interval(typical, min(low, typical), bar),
        }
        if contrast is not None:
            own = estimate(vector[None])[0]
            shuffled = _first_order(
                odds, amounts * np.linalg.norm(contrast.weights), contrast.noise
            )
            chance = np.quantile(shuffled, 0.99)
            if used and own <= chance:
                used = False
                cautions.append(("few_examples",))
            limit = max(chance, np.quantile(estimates, 0.95))
            for change, variants in self._variants(contrast, odds, rng).items():
                agree = (estimate(variants) > limit) == (own > limit)
                measures[f"stable_under_{change}"] = stats.proportion(agree.sum(), len(agree))
                if agree.mean() < 0.8:
                    cautions.append(("unstable", change))
        kept = {k: v for k, v in concept.evidence.measures.items() if "stable_under_" not in k}
        evidence = replace(concept.evidence, used=bool(used), measures=kept | measures)
        kinds = "rare", "few_examples", "unstable"
        return with_cautions(replace(concept, evidence=evidence), kinds, cautions)

    def _odds(self, concept: Concept, rows: Ints, absent: float) -> tuple[Ints, Odds | HeadOdds]:
        """As many of the rows as are affordable, and their response."""
        layer, head = self.network.layer(concept.layer), self.head
        means = head and (head.layer == layer or concept.tap.pooling == "mean")
        if self.table and means and linear_weight(self.network, layer) is not None:
            rows = np.sort(rows[:_MOST_UNDER_HEAD])
            return rows, HeadOdds(self.table, rows)
        if self.samples is None:
            raise ValueError("Away from a linear head, the samples themselves are needed.")
        rows = np.sort(rows[:_MOST_THROUGH_NETWORK])
        batches = list(responses(self.network, self.samples.take(rows), [concept.layer]))
        return rows, Odds(batches, concept, absent)

    def _matched(self, vector: Floats) -> Floats:
        """Directions at right angles to `vector` and as long, with channels in their deviations."""
        standard = vector / self.deviations
        length = max(float(np.linalg.norm(standard)), 1e-30)
        draws: Floats = self.draws - np.outer(self.draws @ standard / length**2, standard)
        draws *= length / np.sqrt(np.vecdot(draws, draws))[:, None].clip(1e-6)
        draws *= self.deviations
        return draws

    def _variants(
        self, contrast: Contrast, odds: Odds | HeadOdds, rng: np.random.Generator
    ) -> dict[str, Floats]:
        """The patterns that slightly different examples would have given."""
        weights, activations = contrast.weights, contrast.activations
        pattern = weights @ activations
        resampled = weights * rng.exponential(size=(RESAMPLES, len(weights)))
        for side in weights > 0, weights < 0:
            if side.any():
                resampled[:, side] *= weights[side].sum() / resampled[:, side].sum(1, keepdims=True)
        noise = self.draws[:RESAMPLES] * self.deviations * np.linalg.norm(weights)
        uphill = np.sign(odds.gradients @ pattern) @ odds.gradients * self.deviations
        step = uphill / max(float(np.linalg.norm(uphill)), 1e-30) * self.deviations
        return {
            "resampling": resampled.astype(np.float32) @ activations,
            "noise": pattern + NUDGE * noise,
            "gradient_step": pattern + NUDGE * np.stack([step, -step]),
        }


def _vector(concept: Concept, contrast: Contrast | None) -> Floats:
    """The best account of what the concept adds to the layer, among those its detector sees."""
    fresh = None if contrast is None else contrast.weights @ contrast.activations
    known = (v for v in (fresh, concept.pattern, concept.direction) if v is not None)
    return next((v for v in known if concept.weights @ v > 0), concept.weights)


def _moved(before: Floats, after: Floats) -> Floats:
    """The change in probability, taken from the small side so that confidence hides nothing."""
    later, earlier = (
        torch.tensor(o, dtype=torch.float64).neg_().sigmoid_() for o in (after, before)
    )
    change: Floats = later.sub_(earlier).abs_().numpy()
    return change


def _first_order(odds: Odds | HeadOdds, amounts: Floats, vectors: Floats) -> Floats:
    """(vectors,): the mean effect of taking out each, were the log-odds linear."""
    after = odds.before - amounts * (np.asarray(vectors, np.float32) @ odds.gradients.T)
    effects: Floats = _moved(odds.before, after).mean(1)
    return effects
