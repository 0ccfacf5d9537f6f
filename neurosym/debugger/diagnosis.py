"""What the debugger found."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

from neurosym.core.answers import Verdict
from neurosym.core.arrays import Floats
from neurosym.core.asp import Atom
from neurosym.core.bank import ConceptBank
from neurosym.core.stats import Interval
from neurosym.debugger.causes import Error
from neurosym.debugger.failures import ConfusionRules, FailureRule
from neurosym.debugger.questions import Confound, Reliance
from neurosym.debugger.repair.model_repair import Repair
from neurosym.debugger.slices import ClassAccuracy, Confusion, Slice
from neurosym.display import findings
from neurosym.display.diagnosis import diagnosis_html, diagnosis_text


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis:
    """Where a network errs on some data, what it relies on, and the repair."""

    samples: int
    """Those whose label is a class of the model."""
    accuracy: Interval
    balanced_accuracy: Interval
    """With every class counting alike."""
    classes: tuple[ClassAccuracy, ...]
    confusion: tuple[Confusion, ...]
    confusions: tuple[ConfusionRules, ...]
    slices: tuple[Slice, ...]
    rules: tuple[FailureRule, ...]
    errors: tuple[Error, ...]
    bank: ConceptBank
    """With the thresholds that were used."""
    logits: Floats
    """Of every sample after the repair; held out where the sample helped to fit it."""
    notes: tuple[str, ...]
    intervened: bool = False
    """False where the network could not be run, so that nothing is known of its reliances."""
    training_set: bool = False
    """The data looks like that which the model was trained on."""
    reliances: tuple[Reliance, ...] = ()
    """Most suspicious first."""
    repair: Repair | None = None
    """For the shortcuts alone. None where there is none, or where it did harm."""
    unverified: Repair | None = None
    """`repair` together with the corrections that this data could not check, if there are any."""
    baseline: Repair | None = None
    """New thresholds or a refitted head, where that is the better fix."""
    confounds: tuple[Confound, ...] = ()
    atoms: tuple[Atom, ...] = ()
    """The evidence and the verdicts, as facts for `query`."""

    @property
    def shortcuts(self) -> tuple[Reliance, ...]:
        """The reliances that the data or the user has shown to be wrong."""
        return tuple(one for one in self.reliances if one.verdict == Verdict.SHORTCUT)

    @property
    def questions(self) -> tuple[Reliance, ...]:
        """The reliances that wait for an answer."""
        return tuple(one for one in self.reliances if one.verdict == Verdict.OPEN)

    @property
    def finding(self) -> str:
        """The result in a sentence or two."""
        reliances = [vars(one) for one in self.reliances] if self.intervened else None
        return findings.finding(reliances, len(self.bank), self.training_set)

    def summary(self) -> dict[str, Any]:
        """The diagnosis as JSON values."""
        reliances = [_reliance(one, self.training_set) for one in self.reliances]
        return {
            "finding": self.finding,
            "samples": self.samples,
            "accuracy": asdict(self.accuracy),
            "balanced_accuracy": asdict(self.balanced_accuracy),
            "intervened": self.intervened,
            "training_set": self.training_set,
            "reliances": reliances,
            "shortcuts": [one for one in reliances if one["verdict"] == Verdict.SHORTCUT],
            "repair": _repair(self.repair, self.training_set),
            "unverified": _repair(self.unverified, self.training_set),
            "baseline": _repair(self.baseline, self.training_set),
            "confounds": list(map(_described, self.confounds)),
            "slices": list(map(_described, self.slices)),
            "classes": list(map(asdict, self.classes)),
            "confusion": list(map(asdict, self.confusion)),
            "confusions": list(map(asdict, self.confusions)),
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


def _reliance(reliance: Reliance, training_set: bool) -> dict[str, Any]:
    values = asdict(reliance) | {"verdict": reliance.verdict.value}
    return values | {
        "sentence": str(reliance),
        "reason": findings.reason_sentence(values),
        "preview_sentence": findings.preview_sentence(values, training_set),
        "answers": reliance.answers,
    }


def _repair(repair: Repair | None, training_set: bool) -> dict[str, Any] | None:
    if repair is None:
        return None
    about = {"concepts": repair.concepts, "layer": repair.layer, "folds": repair.folds}
    about["additions"] = Counter(repair.additions.names)
    if (checked := repair.verification) is None:
        return about
    values = asdict(checked)
    about |= values.pop("outcome") | values | {"groups": list(map(_described, checked.groups))}
    about["method"] = " + ".join(stage.name for stage in checked.stages)
    return about | {"sentence": findings.repair_sentence(about, training_set)}
