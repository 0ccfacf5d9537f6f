"""What else may be true: concepts that nobody measured, and detectors that erred.

Both are a cheapest change. A hypothesis changes unobserved concepts until an observation follows;
a diagnosis changes detected ones until the knowledge holds.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from functools import lru_cache
from itertools import islice
from typing import Any

import numpy as np

from neurosym.core.asp import Atom
from neurosym.core.errors import InputError, LimitError, listing, unknown
from neurosym.core.facts import Facts
from neurosym.core.theory import Rule, Score, Term, Theory
from neurosym.display.words import joined, phrase
from neurosym.logic.abduction.abducer import Abducer
from neurosym.logic.abduction.circuit import Circuit, Solution
from neurosym.logic.abduction.explain import SECONDS
from neurosym.logic.abduction.rows import ConceptRow, RowLike, read_row
from neurosym.logic.knowledge.base import Kb, Knowledge, load_knowledge
from neurosym.logic.knowledge.statements import strings

_NO_CLASS = ""
_CHUNK = 1024


@dataclass(frozen=True)
class Hypothesis:
    """Unobserved concepts from which an observation would follow. None of them is spare."""

    concepts: tuple[str, ...]
    observation: str

    def __str__(self) -> str:
        if not self.concepts:
            return f"What was detected already explains {self.observation}."
        return f"Assuming {joined(list(self.concepts))} would explain {self.observation}."

    def summary(self) -> dict[str, Any]:
        return {**asdict(self), "sentence": str(self)}


@dataclass(frozen=True)
class Misreading:
    """Detectors whose error would account for a sample that contradicts the knowledge."""

    literals: dict[str, bool]
    """The values that they should have given."""
    broken: tuple[str, ...]
    """The rules that the sample breaks, with file and line."""
    confidence: Mapping[str, float]
    sample: str | None = None

    def __str__(self) -> str:
        subject = "This sample" if self.sample is None else f"Sample {self.sample}"
        return f"{subject} fits the knowledge if in truth {phrase(self.literals)}."

    def summary(self) -> dict[str, Any]:
        return {**asdict(self), "sentence": str(self)}


def hypotheses(
    row: RowLike,
    sample: str | int | None = None,
    *,
    observation: object,
    kb: Kb = None,
    theory: Theory | None = None,
    assumable: Iterable[str] | None = None,
    most: int = 10,
) -> tuple[Hypothesis, ...]:
    """Sets of unobserved concepts that would explain a concept or a class, smallest first.

    A concept is unobserved if the row has no value for it. By default, those that no rule derives
    may be assumed. A hypothesis keeps the constraints, and implies nothing that was seen absent.
    """
    goal, knowledge = str(observation), load_knowledge(kb)
    seen = read_row(row, sample, knowledge=knowledge)
    values = {name: value for name, value in seen.values.items() if name != goal}
    cited = theory.concepts if theory else ()
    possible = dict.fromkeys([*values, *cited, *strings(knowledge.statements)])
    wide = knowledge.ground(possible, (), seen.atoms)
    derived = {rule.head for rule in (*wide.definitions, *(theory.definitions if theory else ()))}
    goals = [*derived, *(rule.head for rule in wide.rules), *(theory.classes if theory else ())]
    if goal not in goals:
        raise unknown("rule that concludes", goal, sorted(set(goals) - wide.helpers))
    read = [term.concept for rule in (*wide.definitions, *wide.rules) for term in rule.terms]
    if assumable is None:
        assumable = (n for n in (*cited, *read) if n not in derived and n not in values)
    unobserved = dict.fromkeys((name for name in assumable if name != goal), False)
    if clash := unobserved.keys() & values.keys():
        raise InputError(f"These were observed, so they cannot be assumed: {listing(clash)}.")
    values |= unobserved
    said = knowledge.ground(values, [goal], seen.atoms)
    if not theory or goal not in theory.classes:
        rules = tuple(rule for rule in said.rules if rule.head == goal)
        own = theory.definitions if theory else ()
        theory = Theory(rules or (Rule(goal, (Term(goal),), 1),), (Score(_NO_CLASS),), own)
    circuit = Circuit(theory, said, values)
    world = np.array([values[name] for name in circuit.inputs], bool)
    fixed = [at for at, name in enumerate(circuit.inputs) if name not in unobserved]
    abducer, costs = Abducer(circuit), np.ones(len(world), int)
    # Rules that the detections break whatever is assumed must not veto every hypothesis.
    broken = circuit.evaluate(world[None])[0]
    waived = [
        gate
        for gate, nogood in circuit.nogoods.items()
        if broken[gate] and not nogood.classes and circuit.reads(gate) <= set(fixed)
    ]
    found = abducer.changes(world, circuit.classes.index(goal), waived, costs, fixed, SECONDS)
    return tuple(Hypothesis(tuple(sorted(some)), goal) for some in _named(circuit, found, most))


def misreadings(
    row: RowLike, sample: str | int | None = None, *, kb: Kb, label: object = None, most: int = 3
) -> tuple[Misreading, ...]:
    """Which detectors most likely erred, likeliest first. Empty if the sample fits the knowledge.

    Constraints on classes are judged by `label`, which Facts bring with them.
    """
    seen = read_row(row, sample)
    given = seen.label if label is None else label
    classes = () if given is None else (str(given),)
    abducer = _checker(load_knowledge(kb), tuple(seen.values), classes, seen.atoms)
    return _diagnose(abducer, seen, classes[0] if classes else None, most)


def blame(facts: Facts, kb: Kb) -> tuple[dict[str, int], tuple[Misreading, ...]]:
    """How often each detector is the likely culprit, and each contradictory sample's diagnosis."""
    labels = None if facts.labels is None else facts.labels.astype(str)
    classes = () if labels is None else tuple(np.unique(labels).tolist())
    abducer = _checker(load_knowledge(kb), facts.concepts, classes, facts.atoms)
    circuit = abducer.circuit
    table = facts.table()[:, [facts.concepts.index(name) for name in circuit.inputs]]
    found: list[Misreading] = []
    for start in range(0, len(facts), _CHUNK):
        broken = circuit.evaluate(table[start : start + _CHUNK])[:, list(circuit.nogoods)]
        for at in (start + np.flatnonzero(broken.any(axis=1))).tolist():
            found += _diagnose(
                abducer, read_row(facts, at), None if labels is None else labels[at], 1
            )
    counts = Counter(name for one in found for name in one.literals)
    return dict(counts.most_common()), tuple(found)


def _diagnose(
    abducer: Abducer, seen: ConceptRow, label: str | None, most: int
) -> tuple[Misreading, ...]:
    circuit = abducer.circuit
    world = np.array([seen.values[concept] for concept in circuit.inputs], bool)
    nodes = circuit.evaluate(world[None])[0]
    binding = {gate: n.source for gate, n in circuit.nogoods.items() if n.applies_to(label)}
    if not (broken := tuple(dict.fromkeys(s for gate, s in binding.items() if nodes[gate]))):
        return ()
    waived = list(circuit.nogoods.keys() - binding.keys())
    found = abducer.changes(world, None, waived, seen.costs(circuit.inputs), (), SECONDS)
    diagnoses = tuple(
        Misreading({n: not seen.values[n] for n in some}, broken, seen.confidence(some), seen.name)
        for some in _named(circuit, found, most)
    )
    if not diagnoses:
        raise InputError("\n    ".join([f"No sample of {label} can keep these rules:", *broken]))
    return diagnoses


@lru_cache(maxsize=8)
def _checker(
    knowledge: Knowledge,
    concepts: tuple[str, ...],
    classes: tuple[str, ...],
    atoms: tuple[Atom, ...],
) -> Abducer:
    said = knowledge.ground(concepts, classes, atoms)
    return Abducer(Circuit(Theory((), (Score(_NO_CLASS),)), said, set(concepts)))


def _named(circuit: Circuit, found: Iterator[Solution], most: int) -> Iterator[list[str]]:
    for chosen, proven in islice(found, most):
        if chosen is None or not proven:
            raise LimitError(f"The search did not end within {SECONDS:g} seconds.")
        yield [circuit.inputs[at] for at in chosen]
