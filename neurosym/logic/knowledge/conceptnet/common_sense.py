"""What ConceptNet says of classes, concepts and rules."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

from neurosym.core.asp import Atom
from neurosym.core.files import PathLike
from neurosym.core.theory import Rule, Score, Theory
from neurosym.logic.knowledge.conceptnet import words
from neurosym.logic.knowledge.conceptnet.edges import Edge, Lookup, open_edges

Verdict = Literal["belongs", "denied", "context", "related", "unknown"]

INHERITED_STEPS = 1
"""How far up `IsA` a class takes features from. Crowd-written chains soon lead anywhere."""
_KINDS = frozenset({"IsA", "InstanceOf"})
_NOUNS = _KINDS | {"HasA", "MadeOf", "PartOf", "AtLocation", "LocatedNear", "NotHasA"}
_FORWARD: dict[str, Verdict] = {
    **dict.fromkeys(_KINDS | {"HasA", "HasProperty", "MadeOf", "CapableOf"}, "belongs"),
    **dict.fromkeys(["NotHasA", "NotHasProperty", "NotMadeOf", "NotCapableOf"], "denied"),
    **dict.fromkeys(["AtLocation", "LocatedNear"], "context"),
    **dict.fromkeys(["RelatedTo", "UsedFor", "PartOf", "DefinedAs"], "related"),
    "NotIsA": "denied",
    "Synonym": "belongs",
}
_BACKWARD: dict[str, Verdict] = {
    **dict.fromkeys(["PartOf", "Synonym"], "belongs"),
    **dict.fromkeys(["AtLocation", "LocatedNear"], "context"),
    "RelatedTo": "related",
}
_STRENGTH = "belongs", "denied", "context", "related"


@dataclass(frozen=True)
class Support:
    """What common sense says of a concept for a class. It is true if the concept belongs."""

    name: str
    concept: str
    verdict: Verdict
    """`belongs`: the class has it or is it. `denied`: it is said not to. `context`: they are found
    in the same place. `related`: some looser link. `unknown`: no edge joins them."""
    edges: tuple[Edge, ...] = ()
    """The path from the class to the concept."""

    def __bool__(self) -> bool:
        return self.verdict == "belongs"

    def __str__(self) -> str:
        said = {
            "belongs": "belongs to",
            "denied": "is said not to belong to",
            "context": "is only found in the same place as",
            "related": "is only loosely related to",
            "unknown": "has no known link to",
        }
        path = f" ({'; '.join(map(str, self.edges))})" if self.edges else ""
        return f"{self.concept} {said[self.verdict]} {self.name}{path}"

    def summary(self) -> dict[str, Any]:
        edges = [edge._asdict() for edge in self.edges]
        return {
            "class": self.name,
            "concept": self.concept,
            "verdict": self.verdict,
            "edges": edges,
        }


class Mark(NamedTuple):
    """Whether common sense supports a rule."""

    rule: Rule | Score
    verdict: Literal["supported", "partly supported", "unsupported", "contradicted"]
    """Supported: each concept that the rule needs present belongs to its class. Contradicted: it
    needs one that is denied, or the absence of one that belongs."""
    supports: tuple[Support, ...]
    """One for each of the rule's terms."""

    def summary(self) -> dict[str, Any]:
        supports = [support.summary() for support in self.supports]
        return {"rule": str(self.rule), "verdict": self.verdict, "supports": supports}


class ConceptNet:
    """One language of ConceptNet. Methods take names as users write them."""

    def __init__(self, lookup: Lookup) -> None:
        self._edges = lookup
        self._claims = lru_cache(maxsize=4096)(self._gather)

    def word(self, name: object) -> str | None:
        """ConceptNet's word for a class: its whole name if that is described, or else its end."""
        names = [words.tokens(part) for part in str(name).split(",")]
        tails = sorted(((at, t[at:]) for t in names for at in range(len(t))), key=lambda p: p[0])
        spellings = [
            "_".join([*tail[:-1], last]) for _, tail in tails for last in words.singulars(tail[-1])
        ]
        known = [spelling for spelling in dict.fromkeys(spellings) if self._edges(spelling)]
        described = (w for w in known if any(verdict == "belongs" for verdict, _ in self._said(w)))
        return next(described, known[0] if known else None)

    def _said(self, word: str) -> Iterator[tuple[Verdict, Edge]]:
        for edge in self._edges(word):
            if verdict := (_FORWARD if edge.start == word else _BACKWARD).get(edge.relation):
                yield verdict, edge

    def neighbours(self, name: object) -> tuple[Edge, ...]:
        """The edges that touch a class's word, strongest first."""
        word = self.word(name)
        return self._edges(word) if word else ()

    def ancestors(self, name: object, steps: int | None = None) -> dict[str, tuple[Edge, ...]]:
        """All that a class is, by `IsA` closed transitively, each with a shortest path."""
        word = self.word(name)
        paths: dict[str, tuple[Edge, ...]] = {word: ()} if word else {}
        for reached in (queue := list(paths)):
            if steps is None or len(paths[reached]) < steps:
                for edge in self._edges(reached):
                    if edge.relation in _KINDS and edge.start == reached and edge.end not in paths:
                        paths[edge.end] = (*paths[reached], edge)
                        queue.append(edge.end)
        return {ancestor: path for ancestor, path in paths.items() if path}

    def _gather(self, name: str) -> dict[words.Stems, tuple[Any, Verdict, tuple[Edge, ...]]]:
        """For all that is said of a class: its rank, verdict and path. The nearest edge wins."""
        found: dict[words.Stems, tuple[Any, Verdict, tuple[Edge, ...]]] = {}
        word = self.word(name)
        lineage = {word: (), **self.ancestors(name, INHERITED_STEPS)} if word else {}
        for ancestor, path in lineage.items():
            for verdict, edge in self._said(ancestor):
                if path and verdict == "related":
                    continue
                rank = verdict == "related", len(path), _STRENGTH.index(verdict)
                other = edge.end if edge.start == ancestor else edge.start
                for claim in words.claims(other, heads=edge.relation in _NOUNS):
                    if claim not in found or rank < found[claim][0]:
                        found[claim] = rank, verdict, (*path, edge)
        return found | {words.stems(name): ((), "belongs", ())}

    def support(self, name: object, concept: str) -> Support:
        """Whether a concept belongs to a class, and by which edges. Location is not belonging."""
        said = self._claims(str(name))
        hits = [said[reading] for reading in words.readings(concept) if reading in said]
        if not hits:
            return Support(str(name), concept, "unknown")
        return Support(str(name), concept, *min(hits)[1:])

    def mark(self, theory: Theory) -> tuple[Mark, ...]:
        """Judge each rule and score of a theory that cites a concept."""
        parts: tuple[Rule | Score, ...] = (*theory.rules, *theory.scores)
        return tuple(self._mark(part) for part in parts if part.terms)

    def _mark(self, rule: Rule | Score) -> Mark:
        supports = tuple(self.support(rule.head, term.concept) for term in rule.terms)
        # Under "at most", a true term counts against the rule.
        wanted = not (isinstance(rule, Rule) and rule.low <= 0 and rule.high is not None)
        pairs = [(t.value == wanted, s) for t, s in zip(rule.terms, supports, strict=True)]
        needed = [bool(support) for present, support in pairs if present]
        if any(s.verdict == ("denied" if present else "belongs") for present, s in pairs):
            return Mark(rule, "contradicted", supports)
        if not any(needed):
            return Mark(rule, "unsupported", supports)
        return Mark(rule, "supported" if all(needed) else "partly supported", supports)

    def atoms(
        self, classes: Iterable[object], concepts: Iterable[str] = (), theory: Theory | None = None
    ) -> tuple[Atom, ...]:
        """Facts for queries and knowledge bases: see the vocabulary in the manual."""
        facts: list[Atom] = []
        concepts = tuple(concepts)
        for name in map(str, classes):
            if word := self.word(name):
                facts.append(("word", name, word))
                facts += (("edge", *edge[:3]) for edge in self._edges(word))
                facts += (("isa", name, ancestor) for ancestor in self.ancestors(name))
            supports = (self.support(name, concept) for concept in concepts)
            facts += ((s.verdict, s.concept, name) for s in supports if s.verdict != "unknown")
        for mark in self.mark(theory) if theory else ():
            facts.append(("common_sense", mark.rule.head, str(mark.rule), mark.verdict))
        return tuple(dict.fromkeys(facts))


def load_conceptnet(path: PathLike | ConceptNet, language: str = "en") -> ConceptNet:
    """Open an assertions file, plain or gzipped, or a conceptnet-lite database, read-only."""
    return path if isinstance(path, ConceptNet) else ConceptNet(open_edges(Path(path), language))
