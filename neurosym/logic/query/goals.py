"""Answer goals over facts, a theory, evidence and the user's knowledge."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from neurosym.core.asp import fact
from neurosym.core.errors import InputError, unknown
from neurosym.core.facts import Facts
from neurosym.core.theory import Theory
from neurosym.logic.knowledge import grounding, sandbox, sources, syntax
from neurosym.logic.knowledge.base import Kb, closed, load_knowledge
from neurosym.logic.knowledge.propositions import Propositions
from neurosym.logic.knowledge.sandbox import LIMITS, Limits
from neurosym.logic.knowledge.statements import (
    CLASS,
    HOLDS,
    PER_SAMPLE,
    Pattern,
    Signature,
    Statement,
    strings,
    unquote,
)
from neurosym.logic.query.relevance import needed
from neurosym.logic.query.store import DECIDED_BY, EVIDENCE, Store

if TYPE_CHECKING:
    import pandas as pd

    from neurosym.logic.knowledge.conceptnet import ConceptNet

_COMMON_SENSE = {(name, 2) for name in ("word", "isa", "belongs", "denied", "context", "related")}
_COMMON_SENSE |= {("edge", 3), ("common_sense", 3)}


@dataclass(frozen=True, repr=False)
class Answers:
    """The values of a goal's variables. It is false when the goal has no answer."""

    goal: str
    variables: tuple[str, ...]
    rows: tuple[tuple[str | int, ...], ...]
    brave: bool = False
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[dict[str, str | int]]:
        return (dict(zip(self.variables, row, strict=True)) for row in self.rows)

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        return self.text(20)

    def text(self, most: int | None = None) -> str:
        """`yes` or `no`, or a line for each of the first `most` answers and then their number."""
        if not self.variables:
            return "yes" if self.rows else "no"
        lines = [
            ", ".join(f"{name} = {value}" for name, value in zip(self.variables, row, strict=True))
            for row in self.rows[:most]
        ]
        cut = f", of which {len(lines):,} shown" if len(lines) < len(self) else ""
        return "\n".join([*lines, f"{len(self):,} answer{'s' * (len(self) != 1)}{cut}."])

    def to_frame(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(list(self.rows), columns=list(self.variables))

    def summary(self, most: int | None = None) -> dict[str, Any]:
        """The answers as JSON values."""
        return {
            "goal": self.goal,
            "mode": "brave" if self.brave else "cautious",
            "variables": list(self.variables),
            "count": len(self),
            "answers": list(self)[:most],
            "notes": list(self.notes),
        }


class Reasoner:
    """Holds facts, a theory and knowledge, to answer one goal after another.

    Detected facts that break a constraint are an error, which names both. The constraints of a
    `lenient` base, or with `lenient=True` all of them, are set aside with a note.
    """

    def __init__(
        self,
        facts: Facts,
        theory: Theory | None = None,
        kb: Kb = None,
        *,
        conceptnet: ConceptNet | None = None,
        lenient: bool | Kb = False,
        limits: Limits = LIMITS,
    ) -> None:
        knowledge, self.limits = load_knowledge(kb, limits), limits
        columns = (
            np.unique(c.astype(str)) for c in (facts.labels, facts.predicted) if c is not None
        )
        seen = [name for column in columns for name in column.tolist()]
        self.classes = tuple(dict.fromkeys([*(theory.classes if theory else ()), *seen]))
        sense = conceptnet.atoms(self.classes, facts.concepts, theory) if conceptnet else ()
        detected = facts
        facts = closed(facts, theory.definitions, frozenset()) if theory else facts
        said = knowledge.ground(facts.concepts, self.classes, (*facts.atoms, *sense))
        statements, beyond = knowledge.statements, set(said.left_out)
        self.mentioned = set(strings(statements))

        # Where every concept follows from the sample's own, NumPy derives them and runs the theory.
        # Otherwise clingo must do both, since concepts may differ between answer sets.
        self.settled = not any(s.source in beyond and _derives(s, HOLDS) for s in statements)
        definitions = (*said.definitions, *(theory.definitions if theory else ()))
        self.store = Store(detected, closed(facts, definitions, said.helpers), theory, sense)
        self.concepts = self.store.derived.concepts
        broken = self._broken(closed(facts, said.definitions, frozenset()), said)
        excused = statements if lenient is True else load_knowledge(lenient or None).statements
        codes = {statement.code for statement in excused}
        dropped = {s.source for s in statements if s.code in codes and s.source in broken}
        self.notes = tuple(f"Set aside: {broken[source]}" for source in broken if source in dropped)
        own_classes = any(_derives(statement, CLASS) for statement in statements)
        if self.settled:
            checked = {
                s.source
                for s in statements
                if s.kind == "constraint" and s.source not in beyond
                if not (own_classes and any(atom.signature == CLASS for atom in s.body))
            }
            if clash := [broken[source] for source in broken if source in checked - dropped]:
                raise InputError(
                    f"The facts and the knowledge are inconsistent: {clash[0]}\n"
                    "`suspects` shows which detectors erred; `--lenient` answers all the same."
                )
            dropped |= checked
        self.statements = [
            s
            for s in statements
            if not (s.kind == "constraint" and s.source in dropped)
            and not (self.settled and _derives(s, HOLDS))
        ]
        if not self.settled:
            self.store = Store(detected, detected, theory, sense)
            if theory:
                rules = sandbox.run(syntax.parse, limits, "the theory", theory.to_asp())
                self.statements += map(Statement.restore, rules)
        self._excused = [s for s in self.statements if s.kind == "constraint" and s.code in codes]
        self.defined = {head.signature for s in self.statements for head in s.heads}
        self.known = self.defined | self.store.signatures | (_COMMON_SENSE if conceptnet else set())

    def _broken(self, facts: Facts, said: Propositions) -> dict[str, str]:
        """For each constraint that some sample breaks, how many do and the facts of the first."""
        on_class = any(nogood.classes for nogood in said.nogoods)
        classes = self.store.column("class") if on_class else None
        rows: dict[str, Any] = {}
        example: dict[str, str] = {}
        for nogood in said.nogoods:
            if (broken := nogood.broken(facts.column, len(facts), classes)).any():
                rows[nogood.source] = rows.get(nogood.source, False) | broken
                sample = facts.samples[int(broken.argmax())]
                literals = [("holds", term) for term in nogood.terms]
                literals += [("class", term) for term in nogood.classes]
                texts = ("not " * (not t.value) + fact((p, sample, t.concept)) for p, t in literals)
                example.setdefault(nogood.source, " ".join(texts))
        return {
            source: f"{broken.sum():,} of {len(facts):,} samples break\n    {source}\n"
            f"    such as {example[source]}"
            for source, broken in rows.items()
        }

    def ask(self, goal: str, *, brave: bool = False) -> Answers:
        """What holds in every answer set, or with `brave` in at least one."""
        text = goal.strip().removeprefix("?-").removeprefix(":-").removesuffix(".").strip()
        if "#include" in text.partition('"')[0] or not text:
            raise InputError('A goal is a list of literals, such as: holds(S,"striped")')
        vetted, *_ = sources.expand(sources.Source("goal", text), Path(), set())
        stored, variables, certain = sandbox.run(syntax.parse_goal, self.limits, vetted.text)
        rule = Statement.restore(stored)
        self._check_names(rule)
        try:
            rows = self._solve(rule, len(variables), certain, brave)
        except InputError as error:
            # A constraint on one sample, or on labels, is seen to be broken only when it is solved.
            if not (broken := [s for s in self._excused if s.source in str(error)]):
                raise
            self._excused = [s for s in self._excused if s not in broken]
            self.statements = [s for s in self.statements if s not in broken]
            self.notes += tuple(f"Set aside, as the facts break it: {s.source}" for s in broken)
            return self.ask(goal, brave=brave)
        return Answers(text, tuple(variables), rows, brave, self.notes)

    def _solve(
        self, rule: Statement, arity: int, certain: Iterable[Any], brave: bool
    ) -> tuple[tuple[str | int, ...], ...]:
        binding = [s for s in self.statements if s.kind in ("constraint", "directive")]
        program, demands = needed([rule, *binding], self.statements)
        # What the user defines is theirs, and an unsettled class comes from the theory's rules.
        theirs = self.defined & {("rule", 3), ("cites", 2), DECIDED_BY}
        theirs |= set() if self.settled else {CLASS}
        required = (Pattern(predicate, tuple(arguments)) for predicate, arguments, _ in certain)
        among = self.store.having(self._filters(rule, required, program))
        facts = self.store.atoms({s: d for s, d in demands.items() if s not in theirs}, among)
        mode = "brave" if brave else "cautious"
        found = sandbox.run(grounding.answers, self.limits, program, facts, arity, mode)
        rows = sorted(map(tuple, found), key=lambda row: [(isinstance(v, str), v) for v in row])
        return tuple(rows)

    def _filters(
        self, goal: Statement, required: Iterable[Pattern], program: Iterable[Statement]
    ) -> list[Pattern]:
        """Where a goal is about one sample at a time, atoms without which none is an answer."""
        stored = PER_SAMPLE | {DECIDED_BY}
        others = (a for s in program if s is not goal for a in s.heads + s.body)
        subjects = {atom.arguments[0] for atom in goal.body if atom.signature in stored}
        if len(subjects) > 1 or "_" in subjects or any(a.signature in stored for a in others):
            return []
        return [atom for atom in required if atom.signature in stored]

    def _check_names(self, goal: Statement) -> None:
        """A misspelt name would silently give no answers, or under `not` all of them."""
        for atom in goal.body:
            if atom.signature not in self.known:
                known = sorted(f"{name}/{arity}" for name, arity in self.known)
                raise unknown("predicate", "{}/{}".format(*atom.signature), known)
            if atom.signature in PER_SAMPLE:
                on_concept = atom.predicate in ("holds", "confidence")
                second = ("concept", self.concepts) if on_concept else ("class", self.classes)
                for at, argument in enumerate(atom.arguments[:2]):
                    if argument.startswith('"'):
                        kind, names = second if at else ("sample", self.store.positions)
                        self._check_name(kind, unquote(argument), names)
            elif atom.signature == ("category", 2) and atom.arguments[1].startswith('"'):
                if (objects := self.store.facts.objects) is not None:
                    self._check_name("category", unquote(atom.arguments[1]), objects.vocabulary)
            elif atom.signature in EVIDENCE and atom.arguments[0].startswith('"'):
                judged = (str(one[1]) for one in self.store.facts.atoms if len(one) > 1)
                concepts = dict.fromkeys([*self.concepts, *judged])
                self._check_name("concept", unquote(atom.arguments[0]), concepts)

    def _check_name(self, kind: str, name: str, names: Collection[str]) -> None:
        if name not in names and name not in self.mentioned:
            raise unknown(kind, name, names)


def _derives(statement: Statement, signature: Signature) -> bool:
    return any(head.signature == signature for head in statement.heads)


def query(
    facts: Facts,
    goal: str,
    *,
    theory: Theory | None = None,
    kb: Kb = None,
    brave: bool = False,
    conceptnet: ConceptNet | None = None,
    lenient: bool = False,
    limits: Limits = LIMITS,
) -> Answers:
    """Answer one goal, such as `holds(S,"striped"), not label(S,"zebra")`."""
    reasoner = Reasoner(facts, theory, kb, conceptnet=conceptnet, lenient=lenient, limits=limits)
    return reasoner.ask(goal, brave=brave)
