"""Choose a term for some crops, and test it on others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from neurosym.core.arrays import Bools, Floats, Ints

SMALLEST_AUC = 0.8
ALPHA = 0.05
PLAUSIBLE = 0.1
"""A name is among this share of the terms that fit its crops best, whatever other crops show."""
_SHORTLIST = 20
_DISCOUNT = 0.5
"""How much it counts against a term that it also fits where the concept is absent. At 1, a term
would win by being less absurd here than elsewhere."""


@dataclass(frozen=True)
class NameTest:
    """How a term fared on a concept's crops."""

    auc: float
    """The chance that it fits a crop of the concept better than a crop without it."""
    p_value: float
    plausible: bool


def ranked_terms(own: Floats, others: Floats) -> Ints:
    """The terms from best to worst, by (crops, terms) of fit to a concept's crops and others."""
    return np.argsort(_DISCOUNT * others.mean(0) - own.mean(0), kind="stable")


def alternatives(best: int, own: Floats, others: Floats, is_thing: Bools) -> list[int]:
    """Other terms that fit a concept: the two things that most set its crops apart come first.

    The next best after "kitchen" are other rooms, which say less than "oven" and "sink" do.
    """
    ranked = [term for term in ranked_terms(own, others)[:_SHORTLIST].tolist() if term != best]
    apart = others.mean(0) - own.mean(0)
    things = sorted((term for term in ranked if is_thing[term]), key=lambda term: apart[term])
    return list(dict.fromkeys([*things[:2], *ranked]))


def try_term(term: int, own: Floats, others: Floats, rivals: Floats) -> NameTest:
    """Whether a term picks out a concept's crops, which must not have chosen it.

    `own` and `others` are its fit to those and to crops without the concept. `rivals` is every
    term's mean fit to the former.
    """
    from scipy.stats import mannwhitneyu  # Slow to import, and many audits name nothing.

    if not (len(own) and len(others)):
        return NameTest(np.nan, 1.0, False)
    test = mannwhitneyu(own, others, alternative="greater", method="asymptotic")
    plausible = bool((rivals >= rivals[term]).sum() - 1 < PLAUSIBLE * len(rivals))
    return NameTest(
        float(test.statistic) / (len(own) * len(others)),
        float(np.nan_to_num(test.pvalue, nan=1)),
        plausible,
    )


def passing(trials: Sequence[NameTest]) -> list[bool]:
    """Which names are kept. At most `ALPHA` of them are expected to be chance."""
    from scipy.stats import false_discovery_control

    adjusted = false_discovery_control([trial.p_value for trial in trials]) if trials else ()
    return [
        bool(trial.auc >= SMALLEST_AUC and trial.plausible and p_value <= ALPHA)
        for trial, p_value in zip(trials, np.atleast_1d(adjusted), strict=True)
    ]
