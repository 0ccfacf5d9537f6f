"""What statistics cannot say: whether a concept belongs to a class, or must not count."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from neurosym.core.answers import Answer, Verdict, parse_answer
from neurosym.core.asp import Atom
from neurosym.core.bank import ConceptBank
from neurosym.core.columns import ColumnTest, match_name
from neurosym.core.errors import unknown
from neurosym.logic.knowledge.base import Knowledge
from neurosym.logic.knowledge.conceptnet import ConceptNet

Meaning = TypeVar("Meaning")


def read_answers(
    sentences: Iterable[str], bank: ConceptBank, classes: Sequence[str]
) -> tuple[Answer, ...]:
    """Sentences as answers. A name that is not in the bank or the data is an error."""
    concepts, targets = _concepts(bank), {name: name for name in classes}
    latest = {
        (concept, _find("class", answer.target, targets)): answer.verdict
        for answer in map(parse_answer, [sentences] if isinstance(sentences, str) else sentences)
        for concept in _find("concept", answer.concept, concepts)
    }
    return tuple(Answer(*pair, verdict) for pair, verdict in latest.items())


def read_knowledge(
    kb: Knowledge,
    conceptnet: ConceptNet | None,
    bank: ConceptBank,
    classes: Sequence[str],
    evidence: Sequence[Atom],
) -> dict[Answer, str]:
    """Each answer that knowledge gives, with its source. Rules may read the `evidence`."""
    concepts, targets = _concepts(bank), {name: name for name in classes}
    known = {
        Answer(concept, name, Verdict.BELONGS): f"ConceptNet has {'; '.join(map(str, found.edges))}"
        for name in classes
        for concept in bank.names
        if conceptnet is not None and (found := conceptnet.support(name, concept))
    }

    def stated(predicate: str) -> list[tuple[str, str]]:
        found = kb.atoms(predicate, bank.names, evidence) if kb else ()
        return [(str(atom[0]), str(atom[1])) for atom in found if len(atom) == 2]

    # A shared knowledge base may speak of classes that this data lacks.
    source = "the knowledge base says so"
    for name, given in stated("belongs"):
        if (target := _match(given, targets)) is not None:
            meant = _match(name, concepts) or ()
            known |= {Answer(concept, target, Verdict.BELONGS): source for concept in meant}
    for given, name in stated("must_not_depend"):
        if (target := _match(given, targets)) is not None:
            meant = _find("concept", name, concepts)
            known |= {Answer(concept, target, Verdict.SHORTCUT): source for concept in meant}
    return known


def _concepts(bank: ConceptBank) -> dict[str, list[str]]:
    """What each name stands for. A column's stands for every concept that is read from it."""
    columns: dict[str, list[str]] = {}
    for concept in bank:
        if isinstance(concept.definition, ColumnTest):
            columns.setdefault(str(concept.definition.column), []).append(concept.name)
    return columns | {name: [name] for name in bank.names}


def _match(name: str, known: Mapping[str, Meaning]) -> Meaning | None:
    spellings = name, name.removesuffix(".")
    return next((known[str(key)] for one in spellings for key in match_name(known, one)), None)


def _find(kind: str, name: str, known: Mapping[str, Meaning]) -> Meaning:
    if (meaning := _match(name, known)) is None:
        raise unknown(kind, name.removesuffix("."), known)
    return meaning
