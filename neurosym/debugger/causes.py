"""The likeliest cause of each error."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from neurosym.core.arrays import Bools, Ints
from neurosym.debugger.counterfactuals import Counterfactual
from neurosym.debugger.proposals import Proposal
from neurosym.debugger.search import Search

_NEIGHBOURS = 10
_TYPICAL = 0.7
_RELIABLE = 0.8


class Cause(StrEnum):
    SHORTCUT = "shortcut"
    WRONG_LABEL = "likely wrong label"
    UNSEEN = "concept not seen"
    UNEXPLAINED = "unexplained"


@dataclass(frozen=True)
class Error:
    """One misclassified sample."""

    sample: str
    label: str
    predicted: str
    cause: Cause
    concept: str | None = None
    """The shortcut, or the concept that was not seen."""
    counterfactual: Counterfactual | None = None
    proposal: Proposal | None = None


def find_causes(search: Search, rows: Ints) -> list[tuple[Cause, str | None]]:
    """For each row, the first of these that fits.

    - A shortcut points from the label to the prediction.
    - The label is likely wrong: the sample is a typical member of the predicted class.
    - A concept that marks the label's class is not seen, in this sample or by this layer at all.
    """
    case, predicted = search.case, search.case.logits.argmax(1)
    marks = {label: _marks(search, label) for label in np.unique(case.targets[rows]).tolist()}

    def cause(row: int, typical: bool) -> tuple[Cause, str | None]:
        label = int(case.targets[row])
        for suspect in search.found:
            at = suspect.concept
            for shown in search.present[row, at], case.holds[row, at]:
                if suspect.target == (predicted[row] if shown else label):
                    return Cause.SHORTCUT, case.bank.names[at]
        if typical:
            return Cause.WRONG_LABEL, None
        if len(missing := np.flatnonzero(marks[label] & ~(case.holds[row] & readable))):
            return Cause.UNSEEN, case.bank.names[missing[0]]
        return Cause.UNEXPLAINED, None

    readable = np.array([concept.evidence.readable is not False for concept in case.bank])
    return list(map(cause, rows.tolist(), _typical_of_prediction(search, rows).tolist()))


def _marks(search: Search, label: int) -> Bools:
    """The concepts that most of a class has and most of the rest lacks, or that belong to it."""
    case = search.case
    own = case.targets == label
    elsewhere = search.present[~own].sum(0) / max(1, (~own).sum())
    marks: Bools = (search.present[own].mean(0) >= _TYPICAL) & (elsewhere <= 1 - _TYPICAL)
    marks[[at for at, output in search.beliefs.belongs if output == label]] = True
    return marks


def _typical_of_prediction(search: Search, rows: Ints) -> Bools:
    """The prediction is one that is mostly right, as sure as usual, and its neighbours' label."""
    case, predicted = search.case, search.case.logits.argmax(1)
    second, first = np.partition(case.logits, -2, axis=1)[:, -2:].T
    lead = first - second
    points = case.activations[case.site] - case.activations[case.site].mean(0)
    points /= np.linalg.norm(points, axis=1, keepdims=True) + 1e-12
    count, typical = min(_NEIGHBOURS, len(case) - 1), np.zeros(len(rows), bool)
    for guess in np.unique(predicted[rows]) if count else ():
        members = (case.targets == guess) & (predicted == guess)
        if members.sum() >= _RELIABLE * (predicted == guess).sum():
            sure = np.flatnonzero(
                (predicted[rows] == guess) & (lead[rows] >= np.quantile(lead[members], 0.1))
            )
            for chunk in np.array_split(sure, 1 + len(sure) // 256):
                nearness = points[rows[chunk]] @ points.T
                nearness[np.arange(len(chunk)), rows[chunk]] = -np.inf
                nearest = np.argpartition(-nearness, count - 1, axis=1)[:, :count]
                typical[chunk] = (case.targets[nearest] == guess).mean(1) >= _RELIABLE
    return typical
