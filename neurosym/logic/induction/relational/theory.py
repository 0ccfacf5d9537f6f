"""A learnt set of first-order rules, with its figures."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from neurosym.core.errors import InputError
from neurosym.core.files import PathLike, write_text
from neurosym.core.stats import Interval, proportion
from neurosym.display.relational import relational_text, rule_figures
from neurosym.logic.induction.relational import reading
from neurosym.logic.induction.relational.reading import LabelledAtoms, Program
from neurosym.logic.knowledge.sandbox import LIMITS, Limits
from neurosym.logic.knowledge.sources import Source

_STAMP = "% neurosym relational theory "


@dataclass(frozen=True)
class RelationalRule:
    text: str
    """One line of ASP."""
    support: int
    """The examples that its body holds of."""
    precision: float
    """The share of those that are positive."""


@dataclass(frozen=True, repr=False)
class RelationalTheory:
    """Rules for one predicate. An atom that no rule derives is false."""

    predicate: str
    arity: int
    rules: tuple[RelationalRule, ...]
    helpers: tuple[str, ...]
    """Lines of ASP that define the rules' exceptions, and the range of their arguments."""
    size: int
    """The literals in the rules' bodies."""
    examples: int
    training_fidelity: float
    fidelity: Interval | None
    """Agreement with examples that took no part in the search. None if there were too few."""
    held_out: int
    baseline: float
    """The share of the commoner label."""
    revised: bool
    """The held-out examples changed the rules, after `fidelity` was measured."""
    notes: tuple[str, ...] = ()
    """Why there is no rule, and what was left out."""

    def __str__(self) -> str:
        return relational_text(self.summary())

    __repr__ = __str__

    def summary(self) -> dict[str, Any]:
        """Everything, as JSON values."""
        return asdict(self)

    def to_asp(self) -> str:
        """The program. With the background, stock clingo derives just what `derive` gives."""
        lines = [f"{rule.text}  % {rule_figures(asdict(rule))}" for rule in self.rules]
        signature = f"{self.predicate}/{self.arity}"
        defined = [] if self.rules else [*(f"% {n}" for n in self.notes), f"#defined {signature}."]
        text = "\n".join([*lines, *self.helpers, *defined, f"#show {signature}.", ""])
        return text + _stamp(text)

    def save(self, path: PathLike) -> None:
        """Write `to_asp` to a `.lp` file."""
        write_text(path, self.to_asp())

    def derive(self, background: Program, limits: Limits = LIMITS) -> frozenset[str]:
        """The atoms that the rules derive from a background, such as `f(t1)`."""
        texts = [*reading.load(background), Source("the theory", self.to_asp())]
        return frozenset(reading.in_child("derived", limits, texts, self.predicate, self.arity))

    def score(
        self, background: Program, examples: Program | LabelledAtoms, limits: Limits = LIMITS
    ) -> Interval:
        """The share of `pos` and `neg` examples that the rules get right."""
        given = (
            examples
            if isinstance(examples, LabelledAtoms)
            else reading.read_examples(examples, limits)
        )
        if (given.predicate, len(given.arguments[0])) != (self.predicate, self.arity):
            raise InputError(
                f"The rules are for {self.predicate}/{self.arity}, and these examples are of "
                f"{given.predicate}/{len(given.arguments[0])}."
            )
        derived = self.derive(background, limits)
        pairs = zip(given.atoms(), given.labels, strict=True)
        return proportion(
            sum((atom in derived) == label for atom, label in pairs), len(given.labels)
        )


def _stamp(text: str) -> str:
    return f"{_STAMP}{sha256(text.encode()).hexdigest()[:16]}\n"


def is_unedited(path: Path) -> bool:
    """Whether a file is a theory just as `save` wrote it."""
    text, mark, rest = path.read_bytes().decode(errors="replace").rpartition(_STAMP)
    return mark + rest == _stamp(text)
