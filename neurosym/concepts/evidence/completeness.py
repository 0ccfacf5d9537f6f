"""How much of a network's behaviour a bank explains, and who adds what (Yeh et al. 2020)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache
from itertools import combinations
from math import comb

import numpy as np
import pandas as pd

from neurosym.concepts.detection import Observed, detect, narrowed_values, observe
from neurosym.core import stats
from neurosym.core.arrays import Bools, Floats
from neurosym.core.bank import ConceptBank
from neurosym.core.errors import InputError
from neurosym.core.progress import step
from neurosym.data.arguments import Model, ObservedData
from neurosym.display.concepts import completeness_text
from neurosym.linear.ridge import RidgePath
from neurosym.network.tasks import check_classifier

EXACT_SHAPLEY = 8
"""Up to this many concepts, every subset is tried."""
_MOST_SAMPLES, _HIDDEN = 4000, 64
_RIDGES = 1e-4, 1e-3, 1e-2, 0.1, 1.0


@dataclass(frozen=True)
class Completeness:
    """1 where the concepts' scores give back every prediction, 0 where they add nothing."""

    score: stats.Interval
    agreement: stats.Interval
    """The share of predictions given back, each by a decoder that was fitted without it."""
    majority: float
    """The agreement of always naming the commonest class."""
    random: float
    """The score of as many random directions."""

    def __str__(self) -> str:
        return completeness_text(asdict(self))


class _Decoder:
    """From some concepts' scores to the logits, by ridge regression beside a fixed hidden layer."""

    def __init__(self, seen: Observed, bank: ConceptBank, seed: int) -> None:
        rows = np.sort(np.random.default_rng(seed).permutation(len(seen.captured))[:_MOST_SAMPLES])
        self.captured = seen.captured.take(rows)
        outputs, predicted = np.unique(self.captured.predicted, return_inverse=True)
        names = seen.matching.name(outputs) if seen.matching else outputs
        self.classes = np.unique(names, return_inverse=True)[1]
        self.predicted = self.classes[predicted]
        self.majority = float(np.bincount(self.predicted).max() / len(rows))
        targets = self.captured.logits[:, outputs]
        self.targets, self.seed = targets - targets.mean(1, keepdims=True), seed
        self.presence = detect(bank, self.captured)

    def agrees(self, scores: Floats) -> Bools:
        """For each `captured` sample, whether the fit that leaves it out gives its prediction."""
        x = (scores - scores.mean(0)) / (scores.std(0) + 1e-12)
        mixing = np.random.default_rng(self.seed).standard_normal((x.shape[1] + 1, _HIDDEN))
        hidden = np.maximum(x @ mixing[1:] / x.shape[1] ** 0.5 + mixing[0] / 2, 0)
        x = narrowed_values(x, self.presence, self.captured)
        x = np.hstack([x, (hidden - hidden.mean(0)) * 4 / _HIDDEN**0.5])
        x, size = x.astype(np.float32), float(x.var(0).sum()) or 1.0
        guess = RidgePath(x).choose(self.targets, (ridge / size for ridge in _RIDGES)).left_out
        same: Bools = self.classes[guess.argmax(1)] == self.predicted
        return same

    def scaled(self, agreement: float) -> float:
        """From an agreement to a completeness. With one class there is nothing to explain."""
        if self.majority == 1:
            return float("nan")
        return max(0.0, (agreement - self.majority) / (1 - self.majority))


def completeness(
    model: Model, bank: ConceptBank, data: ObservedData, *, seed: int = 0
) -> Completeness:
    """How well the network's predictions on `data` can be recovered from the concepts alone.

    The score is NaN where the network gives every sample the same class.
    """
    seen = observe(model, bank, data)
    check_classifier(seen.network)
    decoder = _Decoder(seen, bank, seed)
    agrees, activations = decoder.agrees(decoder.presence.values), decoder.captured.activations
    agreement = stats.proportion(agrees.sum(), len(agrees))
    rng = np.random.default_rng(seed)

    def random_scores() -> Floats:
        counts = {tap: sum(c.tap == tap for c in bank) for tap in bank.taps}
        return np.hstack(
            [
                activations[tap] @ rng.standard_normal((activations[tap].shape[1], n), np.float32)
                for tap, n in counts.items()
            ]
        )

    random = float(np.mean([decoder.agrees(random_scores()).mean() for _ in range(3)]))
    score = stats.Interval(*map(decoder.scaled, (agreement.value, agreement.low, agreement.high)))
    return Completeness(score, agreement, decoder.majority, decoder.scaled(random))


def concept_shap(
    model: Model, bank: ConceptBank, data: ObservedData, *, orders: int = 16, seed: int = 0
) -> pd.DataFrame:
    """Each concept's Shapley value, largest first. They add up to the bank's completeness.

    Past `EXACT_SHAPLEY` concepts they are estimated from `orders` random orders and their
    reverses, and `low` and `high` bound the error of that estimate.
    """
    seen = observe(model, bank, data)
    check_classifier(seen.network)
    decoder, count = _Decoder(seen, bank, seed), len(bank)
    if decoder.majority == 1:
        raise InputError("The network gives all of this data one class: there is nothing to share.")
    scores = decoder.presence.values

    @cache
    def worth(subset: frozenset[int]) -> float:
        return decoder.scaled(decoder.agrees(scores[:, sorted(subset)]).mean()) if subset else 0.0

    def gain(before: Sequence[int], at: int) -> float:
        return worth(frozenset([*before, at])) - worth(frozenset(before))

    def exact(at: int) -> stats.Interval:
        others = [other for other in range(count) if other != at]
        subsets = (subset for size in range(count) for subset in combinations(others, size))
        value = sum(gain(s, at) / (count * comb(count - 1, len(s))) for s in subsets)
        return stats.Interval(value, value, value)

    rng = np.random.default_rng(seed)
    drawn = [rng.permutation(count).tolist() for _ in range(max(orders, 1))]

    def sampled(at: int) -> stats.Interval:
        pairs = [gain(o[: o.index(at)], at) + gain(o[o.index(at) + 1 :], at) for o in drawn]
        return stats.mean(np.array(pairs) / 2)

    rows = []
    with step("Sharing completeness among the concepts", count) as advance:
        for at, name in enumerate(bank.names):
            share = exact(at) if count <= EXACT_SHAPLEY else sampled(at)
            rows.append((name, share.value, share.low, share.high))
            advance(1)
    frame = pd.DataFrame(rows, columns=["concept", "shap", "low", "high"])
    return frame.sort_values("shap", ascending=False, kind="stable", ignore_index=True)
