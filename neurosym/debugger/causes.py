"""The likeliest cause of each error."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from neurosym.core.arrays import Bools, Floats, Ints, evenly
from neurosym.debugger.counterfactuals import Counterfactual
from neurosym.debugger.proposals import Proposal
from neurosym.debugger.reliance import Pair
from neurosym.debugger.scored import Scored

_NEIGHBOURS, _MOST_COMPARED = 10, 5000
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


def find_causes(
    scored: Scored, rows: Ints, shortcuts: Sequence[Pair], belonging: Sequence[Pair]
) -> list[tuple[Cause, str | None]]:
    """For each row, the first of these that fits.

    - A shortcut points from the label to the prediction.
    - A concept that belongs to the label's class is not seen.
    - The label is likely wrong: the sample is a typical member of the predicted class.
    - A concept that marks the label's class is not seen, in this sample or by this layer at all.
    """
    names, labels = scored.bank.names, np.unique(scored.targets[rows]).tolist()
    totals = scored.holds.sum(0)
    usual = {label: _usual_in(scored, label, totals) for label in labels}
    readable = np.array([concept.evidence.readable is not False for concept in scored.bank])

    def cause(row: int, typical: bool) -> tuple[Cause, str | None]:
        label, holds = int(scored.targets[row]), scored.holds[row]
        for concept, target in shortcuts:
            if target == (scored.predicted[row] if holds[concept] else label):
                return Cause.SHORTCUT, names[concept]
        for concept, target in belonging:
            if target == label and not holds[concept]:
                return Cause.UNSEEN, names[concept]
        if typical:
            return Cause.WRONG_LABEL, None
        for concept in usual[label]:
            if not (holds[concept] and readable[concept]):
                return Cause.UNSEEN, names[concept]
        return Cause.UNEXPLAINED, None

    return list(map(cause, rows.tolist(), _typical_of_prediction(scored, rows).tolist()))


def _usual_in(scored: Scored, label: int, totals: Ints) -> list[int]:
    """The concepts that most of a class has and most of the rest lacks."""
    own = scored.holds[scored.targets == label]
    elsewhere = (totals - own.sum(0)) / max(1, len(scored) - len(own))
    return np.flatnonzero((own.mean(0) >= _TYPICAL) & (elsewhere <= 1 - _TYPICAL)).tolist()


def _leads(scored: Scored) -> Floats:
    """How far each sample's highest logit is above the next."""
    leads = []
    for start in range(0, len(scored), 256):
        logits = np.array(scored.logits[start : start + 256])
        top = np.arange(len(logits)), scored.predicted[start : start + 256]
        highest, logits[top] = logits[top], -np.inf
        leads.append(highest - logits.max(1))
    return np.concatenate(leads)


def _typical_of_prediction(scored: Scored, rows: Ints) -> Bools:
    """The prediction is one that is mostly right, as sure as usual, and its neighbours' label."""
    predicted = scored.predicted
    lead, centre = _leads(scored), scored.points.mean(0)
    compared = evenly(np.arange(len(scored)), _MOST_COMPARED)
    others = scored.points[compared] - centre
    others /= np.linalg.norm(others, axis=1, keepdims=True) + 1e-12
    count, typical = min(_NEIGHBOURS, len(compared) - 1), np.zeros(len(rows), bool)
    for guess in np.unique(predicted[rows]) if count else ():
        members = scored.right & (predicted == guess)
        if members.sum() >= _RELIABLE * (predicted == guess).sum():
            sure = np.flatnonzero(
                (predicted[rows] == guess) & (lead[rows] >= np.quantile(lead[members], 0.1))
            )
            for chunk in np.array_split(sure, 1 + len(sure) // 256):
                nearness = (scored.points[rows[chunk]] - centre) @ others.T
                nearness[rows[chunk, None] == compared] = -np.inf
                nearest = compared[np.argpartition(-nearness, count - 1, axis=1)[:, :count]]
                typical[chunk] = (scored.targets[nearest] == guess).mean(1) >= _RELIABLE
    return typical
