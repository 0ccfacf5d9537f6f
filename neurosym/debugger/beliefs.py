"""What statistics cannot say: whether a concept belongs to a class, or must not count."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from neurosym.core.columns import match_name
from neurosym.core.errors import InputError, unknown
from neurosym.debugger.case import Case
from neurosym.logic.knowledge.base import Knowledge
from neurosym.logic.knowledge.conceptnet import load_conceptnet

_CORRECTION = re.compile(r"\s*(.+?)\s+(?:must|should) not depend on\s+(.+?)\.?\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Beliefs:
    """Pairs of (a concept's position in the bank, an output)."""

    belongs: dict[tuple[int, int], str]
    """With the reason to think so."""
    corrections: tuple[tuple[int, int], ...]


def gather_beliefs(
    case: Case, kb: Knowledge, conceptnet: Any, corrections: Iterable[str]
) -> Beliefs:
    """Read `belongs/2` and `must_not_depend/2`, ConceptNet, and corrections in words.

    A correction overrules the other two.
    """
    concepts = {name: at for at, name in enumerate(case.bank.names)}
    outputs = {name: output for output, name in case.classes.items()}

    def stated(predicate: str) -> list[tuple[str, str]]:
        found = kb.atoms(predicate, case.bank.names) if kb else ()
        return [(str(atom[0]), str(atom[1])) for atom in found if len(atom) == 2]

    belongs = {}
    if conceptnet is not None:
        graph = load_conceptnet(conceptnet)
        for name, output in outputs.items():
            for concept, at in concepts.items():
                if support := graph.support(name, concept):
                    belongs[at, output] = f"ConceptNet has {'; '.join(map(str, support.edges))}"
    for concept, name in stated("belongs"):
        meant, labelled = _match(concept, concepts), _match(name, outputs)
        if meant is not None and labelled is not None:
            belongs[meant, labelled] = "the knowledge base says so"

    written = [corrections] if isinstance(corrections, str) else corrections
    # A shared knowledge base may speak of classes that this data lacks.
    pairs = [pair for pair in stated("must_not_depend") if _match(pair[0], outputs) is not None]
    forbidden = tuple(
        (_find("concept", concept, concepts), _find("class", name, outputs))
        for name, concept in [*pairs, *map(_parse, written)]
    )
    kept = {pair: reason for pair, reason in belongs.items() if pair not in forbidden}
    return Beliefs(kept, tuple(dict.fromkeys(forbidden)))


def _parse(sentence: str) -> tuple[str, str]:
    if not (found := _CORRECTION.fullmatch(sentence)):
        raise InputError(
            f"Write the correction {sentence!r} as 'CLASS must not depend on CONCEPT'."
        )
    return found[1], found[2]


def _match(name: str, known: dict[str, int]) -> int | None:
    return next((known[str(key)] for key in match_name(known, name)), None)


def _find(kind: str, name: str, known: dict[str, int]) -> int:
    if (at := _match(name, known)) is None:
        raise unknown(kind, name, known)
    return at
