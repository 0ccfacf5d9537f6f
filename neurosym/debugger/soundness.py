"""What `check` found. Each part is shown to hold, shown to fail, or beyond the data."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any

from neurosym.core.stats import Interval
from neurosym.debugger.estimates import Change
from neurosym.display.check import check_text


class Status(StrEnum):
    """From worst to best."""

    FAILED = "failed"
    CANNOT_TELL = "cannot tell"
    SOUND = "sound"


@dataclass(frozen=True)
class Recheck:
    """One of the audit's shortcuts, measured again."""

    concept: str
    target: str
    was: float
    """How much more often the target was predicted with the concept, at the same label."""
    now: Interval | None
    """None where the new data does not part the concept from the class."""
    status: Status

    @property
    def back(self) -> bool:
        """It is there again, or reversed."""
        return self.status == Status.FAILED


@dataclass(frozen=True)
class AccuracyCheck:
    """Class-balanced accuracy, against that of the model which the run vouches for."""

    against: str
    balanced: Change
    status: Status


@dataclass(frozen=True)
class Check:
    """The verdict on `subject`: the given model as it is, or else the run's with its repair."""

    subject: str
    shortcuts: tuple[Recheck, ...]
    new_shortcuts: tuple[tuple[str, str], ...]
    """Concepts and classes that this data proves, and that the audit did not have."""
    kept: AccuracyCheck
    accuracy: Interval
    other_accuracy: Interval | None
    """Of the model that the subject is compared with, where that could be run."""
    fidelity: Interval
    """Of the run's rules for the subject."""
    notes: tuple[str, ...]

    @property
    def status(self) -> Status:
        """The worst of the parts."""
        parts = [self.kept.status, *(shortcut.status for shortcut in self.shortcuts)]
        return Status.FAILED if self.new_shortcuts else min(parts, key=[*Status].index)

    @property
    def passed(self) -> bool:
        """Whether the model was shown to be sound."""
        return self.status == Status.SOUND

    def summary(self) -> dict[str, Any]:
        """The check as JSON values."""
        shortcuts = [{**asdict(shortcut), "back": shortcut.back} for shortcut in self.shortcuts]
        return {
            "passed": self.passed,
            "status": self.status,
            **asdict(self),
            "shortcuts": shortcuts,
        }

    def __str__(self) -> str:
        return check_text(self.summary())
