"""Justify a conclusion by a proof tree, from detected concepts and the ontology's axioms.

After Ribeiro and Leite (2021). Where there are several proofs of a step, the one whose leaves are
likeliest is taken.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import TYPE_CHECKING, Any

from neurosym.core.errors import InputError, unknown
from neurosym.core.theory import Rule, Theory
from neurosym.logic.abduction.explain import explain
from neurosym.logic.abduction.rows import ConceptRow, RowLike, read_row
from neurosym.logic.knowledge.base import Kb, load_knowledge

if TYPE_CHECKING:
    import networkx as nx


@dataclass(frozen=True, eq=False, repr=False)
class Proof:
    """A claim, and the claims that it rests on."""

    name: str
    value: bool
    basis: str
    """`detected`, or the rule that was applied."""
    premises: tuple[Proof, ...] = ()
    confidence: float | None = None
    """For a detected concept, the detector's probability of this value."""
    source: str = ""
    """Where the user wrote the rule."""

    @property
    def claim(self) -> str:
        return self.name if self.value else f"not {self.name}"

    def _walk(self) -> Iterator[tuple[Proof, str, bool]]:
        """Each step with its indentation. A step that was already met is not opened again."""
        stack, seen = [(self, "", "")], set()
        while stack:
            step, own, below = stack.pop()
            yield step, own, step in seen
            if step not in seen:
                seen.add(step)
                for at, premise in enumerate(reversed(step.premises)):
                    branch, trunk = ("|- ", "|  ") if at else ("`- ", "   ")
                    stack.append((premise, below + branch, below + trunk))

    @property
    def steps(self) -> tuple[Proof, ...]:
        """Every distinct step, the conclusion first."""
        return tuple(step for step, _, again in self._walk() if not again)

    @property
    def leaves(self) -> tuple[Proof, ...]:
        """The detections that the proof rests on."""
        return tuple(step for step in self.steps if step.basis == "detected")

    @cached_property
    def probability(self) -> float:
        """That every leaf is right, if detectors err independently."""
        return prod(1.0 if leaf.confidence is None else leaf.confidence for leaf in self.leaves)

    def __str__(self) -> str:
        lines = []
        for step, indent, again in self._walk():
            sure = "" if step.confidence is None else f", {step.confidence:.0%}"
            basis = "see above" if again and step.premises else step.basis + sure
            lines.append(f"{indent}{step.claim}  [{basis}]")
        return "\n".join(lines)

    __repr__ = __str__

    def summary(self) -> dict[str, Any]:
        """The proof as JSON values. Premises are positions in `steps`."""
        position = {step: at for at, step in enumerate(self.steps)}
        steps = [
            {
                **{key: getattr(step, key) for key in ("claim", "basis", "confidence", "source")},
                "premises": [position[premise] for premise in step.premises],
            }
            for step in position
        ]
        return {"claim": self.claim, "probability": self.probability, "steps": steps}

    def to_graph(self) -> nx.DiGraph:
        """Edges lead from a claim to its premises. Node 0 is the conclusion."""
        import networkx as nx

        graph = nx.DiGraph()
        graph.add_nodes_from(range(len(self.steps)))
        for at, step in enumerate(self.summary()["steps"]):
            graph.add_edges_from((at, premise) for premise in step.pop("premises"))
            graph.add_node(at, **step)
        return graph


def justify(
    row: RowLike,
    sample: str | int | None = None,
    *,
    goal: object = None,
    kb: Kb = None,
    theory: Theory | None = None,
) -> Proof:
    """Prove a class or a derived concept of one sample, or prove that it does not hold.

    With no `goal`, prove the class that the theory gives, or else that the knowledge's rules give.
    """
    knowledge = load_knowledge(kb)
    seen = read_row(row, sample, theory, theory.concepts if theory else (), knowledge)
    said = knowledge.ground(seen.values, (), seen.atoms)
    own = theory.definitions if theory else ()
    prover = _Prover(seen, (*said.definitions, *own), said.sources)
    name = None if goal is None else str(goal)
    if name in prover.rules:
        return prover.derived.get(name) or prover.prove(name)
    if theory and (name is None or name in theory.classes):
        # The theory reads what was detected, even where the knowledge implies more.
        return _Prover(seen, own, said.sources).decision(theory, name)
    if rules := [rule for rule in said.rules if name in (None, rule.head)]:
        if proofs := [proof for rule in rules if (proof := prover.apply(rule))]:
            return max((p for p in proofs if p.name == proofs[0].name), key=lambda p: p.probability)
        if name is not None:
            return prover.refute(name, rules)
    if name is None:
        raise InputError("No rule gives this sample a class. Name a goal, or give a theory.")
    if name in seen.values:
        return prover.prove(name)
    classes = [*(theory.classes if theory else ()), *(rule.head for rule in said.rules)]
    raise unknown("class or concept", name, dict.fromkeys([*classes, *prover.rules, *seen.values]))


class _Prover:
    """Applies definitions in order, keeping the likeliest proof of each concept."""

    def __init__(
        self, row: ConceptRow, definitions: Sequence[Rule], sources: Mapping[Rule, str]
    ) -> None:
        self.row, self.sources = row, sources
        sure = row.confidence(list(row.values))
        self.detected = {n: Proof(n, v, "detected", (), sure.get(n)) for n, v in row.values.items()}
        self.rules: dict[str, list[Rule]] = defaultdict(list)
        for rule in dict.fromkeys(definitions):
            self.rules[rule.head].append(rule)
        self.true = {name: proof for name, proof in self.detected.items() if proof.value}
        self.false: dict[str, Proof] = {}
        self.derived: dict[str, Proof] = {}
        for rule in definitions:
            if proof := self.apply(rule):
                for best in self.true, self.derived:
                    if rule.head not in best or proof.probability > best[rule.head].probability:
                        best[rule.head] = proof

    def prove(self, name: str) -> Proof:
        if name in self.true:
            return self.true[name]
        if name not in self.rules:
            return self.detected[name]
        if name not in self.false:
            self.false[name] = Proof(name, False, "it cannot follow from itself")
            proof = self.refute(name, self.rules[name])
            unseen = (self.detected[name],) if name in self.detected else ()
            self.false[name] = replace(proof, premises=(*unseen, *proof.premises))
        return self.false[name]

    def _count(self, rule: Rule) -> int:
        return sum(weight for name, value, weight in rule.terms if (name in self.true) == value)

    def _enough(self, rule: Rule, met: bool, weight: int) -> list[Proof]:
        """Proofs that terms of this much weight are true, or false, the surest first."""
        if weight <= 0:
            return []
        terms = [t for t in rule.terms if ((t.concept in self.true) == t.value) == met]
        proofs = []
        for term in sorted(terms, key=lambda term: -self.prove(term.concept).probability):
            if weight > 0:
                proofs.append(self.prove(term.concept))
                weight -= term.weight
        return proofs

    def apply(self, rule: Rule) -> Proof | None:
        whole = sum(term.weight for term in rule.terms)
        high = whole if rule.high is None else rule.high
        if not rule.low <= self._count(rule) <= high:
            return None
        premises = *self._enough(rule, True, rule.low), *self._enough(rule, False, whole - high)
        return Proof(rule.head, True, str(rule), premises, None, self.sources.get(rule, ""))

    def refute(self, name: str, rules: Iterable[Rule], basis: str = "no rule gives it") -> Proof:
        premises: list[Proof] = []
        for rule in rules:
            if self._count(rule) < rule.low:
                whole = sum(term.weight for term in rule.terms)
                premises += self._enough(rule, False, whole - rule.low + 1)
            else:
                premises += self._enough(rule, True, (rule.high or 0) + 1)
        return Proof(name, False, basis, tuple(dict.fromkeys(premises)))

    def decision(self, theory: Theory, asked: str | None) -> Proof:
        """The theory's class: its rule fires, and no earlier rule of another class does."""
        fired = ((at, proof) for at, rule in enumerate(theory.rules) if (proof := self.apply(rule)))
        at, proof = next(fired, (len(theory.rules), None))
        if proof is None and theory.default is None:
            reason = explain(theory, self.row.values)
            premises = tuple(self.detected[name] for name in reason.literals)
            proof = Proof(str(reason.outcome), True, "its score is the highest", premises)
        else:
            proof = proof or Proof(str(theory.default), True, "the default")
            earlier = theory.rules[:at]
            rivals = [
                self.refute(head, (r for r in earlier if r.head == head), "no earlier rule fires")
                for head in dict.fromkeys(rule.head for rule in earlier if rule.head != proof.name)
            ]
            proof = replace(proof, premises=(*proof.premises, *rivals))
        if asked is None or asked == proof.name:
            return proof
        return Proof(asked, False, "a sample has one class", (proof,))
