"""Score any method's bank on a trial's held-out part, and merge the best detectors."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import f1_score

from neurosym.comparison.trial import CHOOSE, FIT, TEST, ComparisonSplit, KnownConcepts
from neurosym.concepts.calibration import settled
from neurosym.concepts.detection import facts_of
from neurosym.concepts.evidence.assessment import assess
from neurosym.concepts.evidence.completeness import completeness
from neurosym.concepts.evidence.readability import readability
from neurosym.core.arrays import Floats
from neurosym.core.bank import Concept, ConceptBank
from neurosym.core.theory import Theory
from neurosym.linear.detectors import balanced, platt
from neurosym.logic.induction import induce

RECOVERED_AUC = 0.9
"""From here on a detector has found a concept, and a nameless one may take that name."""
TIE = 0.005
"""AUCs as close as this are a tie, which goes to the method that is listed first."""


@dataclass(frozen=True, eq=False)
class Entry:
    """What one method made."""

    bank: ConceptBank
    """From the whole fitting part."""
    named: bool
    """Whether its concepts' names say what they are, as `cluster_3` does not."""
    refits: tuple[ConceptBank, ...] = ()
    """From other seeds, each with its own two thirds of that part."""
    seconds: float = np.nan


@dataclass(frozen=True, eq=False)
class MethodScore:
    """A method's figures, and what they were measured on."""

    row: dict[str, Any]
    concepts: pd.DataFrame
    bank: ConceptBank
    """Calibrated, and with its evidence of use."""
    theory: Theory
    detectors: dict[str, Concept]
    """By the name of the concept that each stands for."""


def score(trial: ComparisonSplit, entry: Entry, seed: int) -> MethodScore:
    """Every figure is from the test part. The fitting part sets thresholds and teaches rules."""
    network, bank, tested = trial.seen.network, entry.bank, trial.part == TEST
    bank = settled(network, bank, trial.seen.take(trial.part == FIT))
    test = trial.seen.take(tested)
    bank = assess(network, bank, test, seed=seed)
    facts = facts_of(trial.seen, bank)
    theory = induce(facts.take(~tested), held_out=facts.take(tested), seed=seed)
    covered = completeness(network, bank, test, seed=seed)

    detectors = {c.name: c for c in bank} if entry.named else _matched(trial, bank)
    meanings = {concept.name: name for name, concept in detectors.items()}
    concepts = pd.DataFrame(_concept_row(trial, c, meanings.get(c.name)) for c in bank)
    concepts["stability"] = _stability(entry, test.captured.activations)

    def over(judged: KnownConcepts | None, column: str, missing: float) -> float:
        """A method gains nothing by leaving out the concepts that are hard for it."""
        if judged is None:
            return np.nan
        return float(missing + (concepts[column] - missing).sum() / len(judged.names))

    row = {
        "concepts": len(bank),
        "auc": over(trial.examples, "auc", 0.5),
        "effect": concepts["effect"].mean(),
        "random_effect": concepts["random_effect"].mean(),
        "used": int(concepts["used"].sum()),
        "stability": concepts["stability"].mean(),
        "completeness": covered.score.value,
        "random_completeness": covered.random,
        "fidelity": theory.fidelity,
        "size": theory.size,
        "cpu_seconds": entry.seconds,
    }
    if trial.truth:
        row["truth_auc"] = over(trial.truth, "truth_auc", 0.5)
        row["truth_f1"] = over(trial.truth, "truth_f1", 0.0)
        row["recovered"] = int((concepts["truth_auc"] >= RECOVERED_AUC).sum())
    return MethodScore(row, concepts, bank, theory, detectors)


def _concept_row(trial: ComparisonSplit, concept: Concept, name: str | None) -> dict[str, Any]:
    examples, truth, measures = trial.examples, trial.truth, concept.evidence.measures
    row = {
        "concept": concept.name,
        "stands_for": name,
        "layer": concept.layer,
        "auc": np.nan,
        "effect": measures["effect"].value,
        "random_effect": measures["random_effect"].value,
        "used": concept.evidence.used,
    }
    if truth:
        row |= {"truth_auc": np.nan, "truth_f1": np.nan}
    if name is not None and examples and name in examples.names:
        row["auc"] = examples.auc(concept, name, TEST)
    if name is not None and truth and name in truth.names:
        scores, present = truth.scored(concept, name, TEST)
        row["truth_auc"] = truth.auc(concept, name, TEST)
        row["truth_f1"] = f1_score(present, scores >= concept.threshold)
    return row


def _matched(trial: ComparisonSplit, bank: ConceptBank) -> dict[str, Concept]:
    """Nameless detectors, paired one to one with the named concepts on the choosing part."""
    if not (known := trial.known):
        return {}
    areas = [[judged.auc(c, name, CHOOSE) for c in bank] for name, judged in known.items()]
    pairs = zip(*linear_sum_assignment(areas, maximize=True), strict=True)
    return {list(known)[row]: bank.concepts[column] for row, column in pairs}


def _stability(entry: Entry, activations: Mapping[Any, Floats]) -> Floats:
    """(concepts,): the mean correlation of a detector's scores with its counterparts' in refits.

    Nameless detectors are paired one to one. One that does not come back has 0.
    """
    bank = entry.bank
    if not entry.refits:
        return np.full(len(bank), np.nan)

    def standard(of: ConceptBank) -> Floats:
        scores = of.scores(activations)
        centred: Floats = (scores - scores.mean(0)) / scores.std(0).clip(1e-12)
        return centred

    total, own = np.zeros(len(bank)), standard(bank)
    for refit in filter(len, entry.refits):
        alike = own.T @ standard(refit) / len(own)
        if entry.named:
            rows, columns = np.nonzero(np.equal.outer(bank.names, refit.names))
        else:
            rows, columns = linear_sum_assignment(alike, maximize=True)
        total[rows] += alike[rows, columns]
    return total / len(entry.refits)


def merge(
    trial: ComparisonSplit,
    entries: Mapping[str, Entry],
    scored: Mapping[str, MethodScore],
    seed: int,
) -> ConceptBank:
    """The best detector for each concept, by AUC on the choosing part.

    Where no concept has a name, it is the bank that is most complete on that part.
    """
    named = (name for method, s in scored.items() if entries[method].named for name in s.detectors)
    concepts: list[Concept] = []
    for name in dict.fromkeys([*trial.known, *named]):
        rivals = [
            (method, s.detectors[name]) for method, s in scored.items() if name in s.detectors
        ]
        if judged := trial.known.get(name):
            concepts += _best(trial, judged, name, rivals, entries)
        else:  # With no labels to choose by, the order of the methods decides.
            concepts.append(_credited(*rivals[0]))
    if concepts:
        return ConceptBank(tuple(concepts))
    choosing = trial.seen.take(trial.part == CHOOSE)

    def agreement(method: str) -> float:
        found = completeness(choosing.network, scored[method].bank, choosing, seed=seed)
        return found.agreement.value

    best = max(scored, key=agreement)
    return ConceptBank(tuple(_credited(best, concept) for concept in scored[best].bank))


def _best(
    trial: ComparisonSplit,
    judged: KnownConcepts,
    name: str,
    rivals: Sequence[tuple[str, Concept]],
    entries: Mapping[str, Entry],
) -> Iterator[Concept]:
    """The winner, if any, with its threshold and readability set for the concept it now is."""
    areas = [(judged.auc(concept, name, CHOOSE), method, concept) for method, concept in rivals]
    areas = [rival for rival in areas if entries[rival[1]].named or rival[0] >= RECOVERED_AUC]
    if not areas:
        return
    top = max(area for area, *_ in areas)
    method, concept = next((m, c) for area, m, c in areas if area >= top - TIE)
    # A unit or a cluster may rank samples well, and still cut them in the wrong place.
    well_cut = concept.threshold_from == "labels" or judged is not trial.truth
    if not (well_cut and concept.source.endswith("CAV")):
        concept = _cut_afresh(concept, judged, name)
    # What a concept adds to a layer does not depend on who detects it, and a repair needs it.
    method_first, first = rivals[0]
    if concept.pattern is None and entries[method_first].named and first.tap == concept.tap:
        concept = replace(concept, pattern=first.pattern, examples=first.examples)
    read = readability(*judged.scored(concept, name, TEST))
    measures = {**concept.evidence.measures, **read.measures}
    evidence = replace(concept.evidence, auc=read.auc, readable=read.readable, measures=measures)
    yield _credited(method, replace(concept, name=name, evidence=evidence))


def _cut_afresh(concept: Concept, judged: KnownConcepts, name: str) -> Concept:
    scores, present = judged.scored(concept, name, CHOOSE)
    labels = present[:, None].astype(float)
    weights = np.ones_like(labels) if judged.labelled else balanced(labels)
    threshold, scale = platt(scores[:, None], labels, weights)
    return replace(
        concept,
        threshold=float(threshold[0]),
        scale=float(scale[0]),
        levels=(float(scores[~present].mean()), float(scores[present].mean())),
        threshold_from="labels" if judged.labelled else "examples",
    )


def _credited(method: str, concept: Concept) -> Concept:
    return replace(concept, details={**concept.details, "method": method})
