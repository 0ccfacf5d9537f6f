"""Why a sample gets its class, and what would give it another."""

from __future__ import annotations

import weakref
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from neurosym.core.arrays import Floats
from neurosym.core.errors import InputError, LimitError, listing, unknown
from neurosym.core.explanation import Explanation
from neurosym.core.facts import Facts
from neurosym.core.theory import Theory
from neurosym.logic.abduction.abducer import Abducer
from neurosym.logic.abduction.circuit import NO_GAP, Circuit, Solution
from neurosym.logic.abduction.linear import LinearHead
from neurosym.logic.abduction.objects import Picture
from neurosym.logic.abduction.rows import ConceptRow, RowLike, cells, own_keys, read_row
from neurosym.logic.knowledge.base import Kb, load_knowledge

SECONDS = 10.0
_KEPT_CIRCUITS = 8
Confidence = Mapping[Any, float] | bool | None
"""The probability of each concept, or True for those that Facts bring."""


class UnreachableError(InputError):
    """No allowed change of concepts gives the class that was asked for."""


def explain(
    model: Theory | LinearHead,
    row: RowLike,
    sample: str | int | None = None,
    *,
    why_not: Hashable | None = None,
    kb: Kb = None,
    smallest: bool = False,
    fixed: Iterable[Hashable] = (),
    confidence: Confidence = None,
    seconds: float = SECONDS,
) -> Explanation:
    """Concept values that force the sample's class, or the fewest changes that give `why_not`.

    `row` is a mapping, a Series, a one-row frame, or Facts with a `sample`; for a head, also a
    vector. A reason is subset-minimal, or with `smallest` the shortest. A change keeps to `kb`
    and leaves `fixed` concepts alone. With `confidence` it is the cheapest, and overrules unsure
    detectors first: give the probability of each concept, or True for those that Facts bring.
    """
    question = _Question(model, row, sample, why_not, kb, fixed, confidence, smallest)
    if why_not is not None and (found := question.object_changes(seconds)):
        return found
    if why_not is None and not smallest:
        return question.answer(question.reason(), "subset-minimal")
    for chosen, proven in question.best_first(seconds):
        if chosen is None and why_not is not None:
            raise LimitError(f"No change that gives {why_not!r} was found in {seconds:g} seconds.")
        if chosen is None or (why_not is None and not proven):
            chosen = min(reason := question.reason(), chosen or reason, key=len)
        return question.answer(chosen, question.best if proven else "unproven")
    limited = " that the knowledge and the fixed concepts allow" if kb or fixed else ""
    raise UnreachableError(f"No change of concepts{limited} gives the class {why_not!r}.")


def explain_all(
    model: Theory | LinearHead,
    row: RowLike,
    sample: str | int | None = None,
    *,
    why_not: Hashable | None = None,
    kb: Kb = None,
    fixed: Iterable[Hashable] = (),
    confidence: Confidence = None,
    seconds: float = SECONDS,
) -> Iterator[Explanation]:
    """Every subset-minimal reason, or change, best first. Each may take up to `seconds`."""
    question = _Question(model, row, sample, why_not, kb, fixed, confidence)
    for rank, (chosen, proven) in enumerate(question.best_first(seconds)):
        if chosen is None or not proven:
            raise LimitError(f"Explanation {rank + 1} was not found within {seconds:g} seconds.")
        yield question.answer(chosen, "subset-minimal" if rank else question.best)


class _Prepared:
    """What is worked out once for a theory, and dropped with it."""

    def __init__(self, theory: Theory) -> None:
        self.concepts = theory.concepts
        self.readable = (*self.concepts, *(rule.head for rule in theory.definitions))
        self.abducers: dict[Hashable, tuple[Abducer, LinearHead | None]] = {}


_prepared: dict[int, _Prepared] = {}


def _prepare(theory: Theory) -> _Prepared:
    if id(theory) not in _prepared:
        _prepared[id(theory)] = _Prepared(theory)
        weakref.finalize(theory, _prepared.pop, id(theory), None)
    return _prepared[id(theory)]


class _Question:
    """One sample put to a theory or a head. Plain sums go to NumPy, and the rest to clingo."""

    def __init__(
        self,
        model: Theory | LinearHead,
        row: Any,
        sample: str | int | None,
        why_not: Hashable | None,
        kb: Kb,
        fixed: Iterable[Hashable],
        confidence: Confidence,
        smallest: bool = False,
    ) -> None:
        self.head: LinearHead | None
        self.row: ConceptRow
        self.picture: Picture | None = None
        if isinstance(model, LinearHead):
            self._on_head(model, row, sample, kb)
        elif isinstance(model, Theory):
            self._on_theory(model, row, sample, kb)
        else:
            raise InputError(f"Expected a Theory or a LinearHead, not {type(model).__name__}.")
        if confidence is not None and not isinstance(confidence, bool):
            self.row = self.row._replace(probability={**self.row.probability, **cells(confidence)})
        self.target = None if why_not is None else class_position(why_not, self.labels)
        held = {fixed} if isinstance(fixed, str) else set(map(str, fixed))
        if strangers := held - self.row.values.keys():
            raise unknown("concept", min(strangers), self.row.values)
        self.held = held
        self.fixed = [at for at, name in enumerate(self.concepts) if name in held]
        weighed = confidence is not None and confidence is not False and self.row.probability
        self.best = "cheapest" if why_not is not None and weighed and not smallest else "smallest"

    def _on_head(self, head: LinearHead, row: Any, sample: str | int | None, kb: Kb) -> None:
        if kb:
            raise InputError("Knowledge applies to a theory. Export the head as one to use `kb`.")
        self.head, self.concepts, self.labels = head, head.concepts, head.classes
        self.row, self.values = _head_row(head, row, sample)
        self.outcome = head.decide(self.values)
        soft = ((self.values != head.low) & (self.values != head.high)).any()
        notes = ("Concepts that are kept stay at their measured values.",) if soft else ()
        self.template = Explanation({}, None, about="head", notes=notes)

    def _on_theory(self, theory: Theory, row: Any, sample: str | int | None, kb: Kb) -> None:
        prepared, knowledge = _prepare(theory), load_knowledge(kb)
        self.row = read_row(row, sample, theory, prepared.concepts, knowledge)
        relevant = self.row.values if knowledge else prepared.readable
        observed = tuple(name for name in relevant if name in self.row.values)
        said = knowledge.ground(observed, theory.classes if knowledge else (), self.row.atoms)
        if isinstance(row, Facts) and row.objects is not None:
            self.picture = Picture.of(row, sample, theory, said)
        key = (knowledge, observed, self.row.atoms if knowledge else ())
        if key not in prepared.abducers:
            if len(prepared.abducers) >= _KEPT_CIRCUITS:
                prepared.abducers.clear()
            tested = replace(theory, tests=(*theory.tests, *self.row.tests))
            made = Circuit(tested, said, self.row.values)
            prepared.abducers[key] = Abducer(made), _as_head(made)
        self.abducer, self.head = prepared.abducers[key]
        circuit = self.abducer.circuit
        self.concepts = circuit.inputs
        labels = {name: name for name in circuit.classes} | dict(theory.labels or {})
        self.labels = tuple(labels.values())
        self.world = np.array([self.row.values[name] for name in self.concepts], bool)
        self.values = self.world.astype(float)
        nodes = circuit.evaluate(self.world[None])
        deciding = int(circuit.deciding(nodes)[0])
        self.outcome = int(circuit.heads[deciding])
        broken = {gate: nogood for gate, nogood in circuit.nogoods.items() if nodes[0, gate]}
        self.waived = [gate for gate, nogood in broken.items() if not nogood.classes]
        notes = [
            f"The sample itself breaks this rule, which was set aside: {nogood.source}"
            for nogood in broken.values()
            if not nogood.classes and nogood.source != NO_GAP
        ]
        notes += [f"Only a query can apply this rule: {source}" for source in said.left_out]
        rule = str(theory.rules[deciding]) if deciding < len(theory.rules) else None
        self.template = Explanation(
            {}, None, rule=rule, fidelity=theory.fidelity, notes=tuple(dict.fromkeys(notes))
        )

    def reason(self) -> list[int]:
        if self.head:
            return self.head.reason(self.values, self.outcome)
        doubt = -1.0 * self.row.costs(self.concepts)
        return self.abducer.reason(self.world, self.outcome, self.waived, doubt)

    def best_first(self, seconds: float) -> Iterator[Solution]:
        if self.target is None:
            if self.head:
                return self.head.reasons(self.values, self.outcome, seconds)
            return self.abducer.reasons(self.world, self.outcome, self.waived, seconds)
        if self.target >= len(self.head.classes if self.head else self.abducer.circuit.classes):
            return iter(())  # A class of the data that no rule gives.
        costs = self.row.costs(self.concepts)
        if self.best == "smallest" and self.row.probability:
            costs = costs + costs.sum()  # Confidence only breaks ties.
        if self.head:
            return self.head.changes(self.values, self.target, costs, self.fixed, seconds)
        return self.abducer.changes(
            self.world, self.target, self.waived, costs, self.fixed, seconds
        )

    def object_changes(self, seconds: float) -> Explanation | None:
        """The fewest changes to objects, if the theory cites an arrangement and some would do."""
        if self.picture is None or self.target is None or self.target == self.outcome:
            return None
        found = self.picture.fewest_changes(str(self.labels[self.target]), self.held, seconds)
        if found is None:
            return None
        answer = self.answer([], "smallest" if found.proven else "unproven")
        return replace(answer, literals=found.flipped, changes=found.changes)

    def answer(self, chosen: Sequence[int], guarantee: Any) -> Explanation:
        names, changing = [self.concepts[at] for at in chosen], self.target is not None
        key = {name: self.row.keys.get(name, name) for name in names}
        return replace(
            self.template,
            literals={key[name]: self.row.values[name] != changing for name in names},
            outcome=self.labels[self.outcome],
            why_not=None if self.target is None else self.labels[self.target],
            guarantee=guarantee,
            objects=self.picture.witnesses(names) if self.picture and not changing else {},
            sample=self.row.name,
            predicted=self.row.predicted,
            confidence={key[name]: sure for name, sure in self.row.confidence(names).items()},
        )


def class_position(wanted: Hashable, labels: Sequence[Hashable]) -> int:
    """A class by its original label, or by that label's text."""
    for spelling in (lambda label: label), str, (lambda label: str(label).casefold()):
        found = [at for at, label in enumerate(labels) if spelling(label) == spelling(wanted)]
        if len(found) == 1:
            return found[0]
    raise unknown("class", wanted, labels)


def _as_head(circuit: Circuit) -> LinearHead | None:
    """Scores alone, or one sum against a default, as a linear head."""
    if len(circuit.classes) != len(circuit.heads):
        return None
    if not circuit.gates:
        return LinearHead(circuit.points, circuit.biases, circuit.inputs, circuit.classes)
    gate, alone = circuit.gates[0], len(circuit.gates) == len(circuit.rules) == 1
    if not (
        alone and len(circuit.biases) == 1 and 1 < gate.low < gate.high == sum(gate.terms.values())
    ):
        return None
    weights, offset = gate.linear()
    points = np.zeros((2, len(circuit.inputs)))
    points[0, list(weights)] = list(weights.values())
    return LinearHead(points, [offset, gate.low], circuit.inputs, circuit.classes)


def _head_row(head: LinearHead, row: Any, sample: str | int | None) -> tuple[ConceptRow, Floats]:
    """The sample, and the values that the head reads."""
    if isinstance(row, Facts):
        found = read_row(row, sample, needed=head.concepts)
        return found, np.where([found.values[name] for name in head.concepts], head.high, head.low)
    keys = {}
    if hasattr(row, "items"):
        given, keys = cells(row), own_keys(row)
        if missing := [name for name in head.concepts if name not in given]:
            raise InputError(f"The sample lacks these concepts: {listing(missing)}.")
        row = [given[name] for name in head.concepts]
    try:
        values = np.asarray(row, float).reshape(len(head.concepts))
    except (TypeError, ValueError) as error:
        raise InputError(f"The head reads {len(head.concepts)} numbers: {error}.") from error
    if not ((values >= head.low) & (values <= head.high)).all():
        raise InputError("Concept values must lie between the head's `low` and `high`.")
    held = dict(zip(head.concepts, head.holds(values).tolist(), strict=True))
    return ConceptRow(held, name=None if sample is None else str(sample), keys=keys), values
