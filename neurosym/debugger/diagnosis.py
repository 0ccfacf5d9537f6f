"""What the debugger found, for programs and for people."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

from neurosym.core.arrays import Floats
from neurosym.core.bank import ConceptBank
from neurosym.core.explanation import joined
from neurosym.core.stats import Interval
from neurosym.debugger.causes import Error
from neurosym.debugger.confounds import Confound
from neurosym.debugger.failures import FailureRule
from neurosym.debugger.repair.model_repair import Repair
from neurosym.debugger.search import Shortcut
from neurosym.display.diagnosis import diagnosis_html, diagnosis_text


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis:
    """Why a network errs on some data, and the repair."""

    shortcuts: tuple[Shortcut, ...]
    """Strongest first; empty when there is none."""
    repair: Repair | None
    """None when none is accepted."""
    unverified: Repair | None
    """`repair` together with the corrections that this data could not check, if there are any."""
    confounds: tuple[Confound, ...]
    rules: tuple[FailureRule, ...]
    errors: tuple[Error, ...]
    accuracy: Interval
    bank: ConceptBank
    """With the thresholds that were used."""
    logits: Floats
    """Of every sample after the repair; cross-fitted where the sample helped to fit it."""
    notes: tuple[str, ...]

    @property
    def finding(self) -> str:
        """The result in one sentence."""
        if self.shortcuts:
            pulls = [f"{s.concept} for {s.target}" for s in self.shortcuts]
            kind = "a shortcut" if len(pulls) == 1 else "shortcuts"
            return f"The network takes {kind}: it relies on {joined(pulls)}."
        if not self.errors:
            return "The network makes no errors on this data, so it shows no shortcut."
        return f"None of the {len(self.bank)} concepts acts as a shortcut in this data."

    def summary(self) -> dict[str, Any]:
        """The diagnosis as JSON values."""
        return {
            "finding": self.finding,
            "accuracy": asdict(self.accuracy),
            "shortcuts": list(map(_described, self.shortcuts)),
            "repair": _repair_summary(self.repair),
            "unverified": _repair_summary(self.unverified),
            "confounds": list(map(_described, self.confounds)),
            "rules": list(map(asdict, self.rules)),
            "causes": dict(Counter(str(error.cause) for error in self.errors).most_common()),
            "errors": [
                vars(e)
                | {
                    "counterfactual": _described(e.counterfactual),
                    "proposal": _described(e.proposal),
                }
                for e in self.errors
            ],
            "notes": list(self.notes),
        }

    def __repr__(self) -> str:
        return diagnosis_text(self.summary())

    def _repr_html_(self) -> str:
        return diagnosis_html(self.summary())


def _described(value: Any) -> dict[str, Any] | None:
    return None if value is None else {**asdict(value), "sentence": str(value)}


def _repair_summary(repair: Repair | None) -> dict[str, Any] | None:
    if repair is None:
        return None
    about = {"concepts": repair.concepts, "layer": repair.layer, "folds": repair.folds}
    about["additions"] = Counter(repair.additions.names)
    if (checked := repair.verification) is None:
        return about
    return about | asdict(checked) | {"groups": list(map(_described, checked.groups))}
