"""Whether a concept can be read from a layer: its detector's AUC on held-out examples."""

from neurosym.core import stats
from neurosym.core.arrays import Bools, Floats
from neurosym.core.bank import Evidence

FEWEST_EXAMPLES = 2
"""With a concept and without it, for one of each to be held out."""
READABLE_AUC = 0.7


def readability(scores: Floats, present: Bools) -> Evidence:
    """The verdict on held-out scores, beside the AUC that they reach on shuffled labels."""
    auc, pairs = stats.auc(scores, present), int(present.sum()) * int((~present).sum())
    half = min(0.5, stats.Z95 * ((len(present) + 1) / (12 * max(pairs, 1))) ** 0.5)
    chance = stats.Interval(0.5, 0.5 - half, 0.5 + half)
    readable = auc.value >= max(READABLE_AUC, chance.high) and auc.low > 0.5
    return Evidence(auc, readable, measures={"random_auc": chance})
