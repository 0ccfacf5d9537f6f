"""Further cuts of a factor's amount, for rules: `no_trace_of_sea` and `much_sea` beside `sea`.

A network weighs how much there is of a thing, and one threshold loses most of that.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations

from neurosym.core.arrays import Floats, Ints
from neurosym.core.bank import Concept, ConceptBank, Evidence, Tap
from neurosym.core.theory import Clash
from neurosym.linear.detectors import otsu

SOURCE = "degree"
_PREFIXES = {-1: "no_trace_of_", 1: "much_"}
_FEWEST = 10
"""Samples on each side of a cut."""
_MOST_SAMPLES = 4000


def degrees(factors: ConceptBank, activations: Mapping[Tap, Floats], rows: Ints) -> ConceptBank:
    """For each factor, the cuts that best part the `rows` without it, and those with it."""
    drawn = rows[:: -(-len(rows) // _MOST_SAMPLES)]
    scores = factors.scores({tap: activations[tap][drawn] for tap in factors.taps})
    each = zip(factors, scores.T, strict=True)
    return ConceptBank(tuple(degree for factor, own in each for degree in _degrees(factor, own)))


def clashes(bank: ConceptBank) -> Iterator[Clash]:
    """The values that a factor and its degrees never have together."""
    found = [concept for concept in bank if concept.degree_of]
    for degree in found:
        if str(degree.degree_of) in bank:
            yield (degree.name, True), (str(degree.degree_of), side_of(degree) < 0)
    for one, other in combinations(found, 2):
        if one.degree_of == other.degree_of:
            yield (one.name, True), (other.name, True)


def side_of(degree: Concept) -> int:
    """1 for a degree that implies its factor, and -1 for one that rules it out."""
    return int(degree.details["side"])


def following(degree: Concept, old: Concept, new: Concept) -> Concept:
    """The degree once its factor has a `new` detector, as far from the threshold as it was."""
    shift = side_of(degree) * (new.threshold - old.threshold)
    return replace(
        degree,
        weights=side_of(degree) * new.weights,
        threshold=degree.threshold + shift,
        levels=degree.levels and (degree.levels[0] + shift, degree.levels[1] + shift),
        threshold_from=new.threshold_from,
    )


def _degrees(factor: Concept, scores: Floats) -> Iterator[Concept]:
    """Each has the factor's detector, and so its verdicts."""
    evidence = Evidence(None, factor.evidence.readable, factor.evidence.used)
    shared = {k: factor.details[k] for k in ("discovered", "kind") if k in factor.details}
    for side, prefix in _PREFIXES.items():
        beyond = side * scores[side * scores > side * factor.threshold]
        if len(beyond) < 2 * _FEWEST:
            continue
        holds = beyond >= (cut := float(otsu(beyond[:, None])[0]))
        if min(holds.sum(), (~holds).sum()) >= _FEWEST:
            yield replace(
                factor,
                name=prefix + factor.name,
                weights=side * factor.weights,
                threshold=cut,
                direction=None if factor.direction is None else side * factor.direction,
                levels=(float(beyond[~holds].mean()), float(beyond[holds].mean())),
                scale=float(beyond.std()) / 4,
                examples=None,
                source=SOURCE,
                evidence=evidence,
                details=shared | {"degree_of": factor.name, "side": side},
                pattern=None if factor.pattern is None else side * factor.pattern,
            )
