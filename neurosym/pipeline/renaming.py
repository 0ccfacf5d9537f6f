"""What has to follow when a run's concept is renamed or dropped: rules, knowledge and answers."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

from neurosym.concepts.evidence.notes import with_cautions
from neurosym.core.answers import Answer, parse_answer
from neurosym.core.asp import term
from neurosym.core.bank import Concept, ConceptBank
from neurosym.core.columns import match_name
from neurosym.core.errors import InputError, listing, unknown
from neurosym.core.objects import renamed_rules
from neurosym.core.theory import Theory
from neurosym.logic.knowledge.base import Knowledge

_STRING_OR_COMMENT = re.compile(r'%\*.*?\*%|%[^\n]*|"(?:\\.|[^"\\\n])*"', re.DOTALL)


def concept_named(names: Collection[str], name: str) -> str:
    """The concept that a user means, whatever the letter case."""
    if len(found := match_name(names, name)) != 1:
        raise unknown("concept", name, names)
    return str(found[0])


def without(bank: ConceptBank, dropped: Collection[str]) -> ConceptBank:
    """The bank less some concepts, and less the cautions that cite them."""

    def cleared(concept: Concept) -> Concept:
        citing = "confounded", "inseparable"
        kept = (a for a in concept.evidence.atoms if a[0] in citing and a[1] not in dropped)
        return with_cautions(concept, citing, kept) if dropped else concept

    return ConceptBank(tuple(cleared(c) for c in bank if c.name not in dropped))


def renamed_theory(theory: Theory, names: Mapping[str, str]) -> Theory:
    """The same rules and figures. Classes keep their names."""

    def terms(part: Any) -> Any:
        renamed = (t._replace(concept=names.get(t.concept, t.concept)) for t in part.terms)
        return replace(part, terms=tuple(renamed))

    derived = (replace(terms(r), head=names.get(r.head, r.head)) for r in theory.definitions)
    return replace(
        theory,
        rules=tuple(map(terms, theory.rules)),
        scores=tuple(map(terms, theory.scores)),
        definitions=tuple(derived),
        arrangements=renamed_rules(theory.arrangements, names),
        observed=tuple(names.get(name, name) for name in theory.observed),
        clashes=tuple(tuple((names.get(c, c), v) for c, v in one) for one in theory.clashes),
    )


def renamed_knowledge(
    knowledge: Knowledge, names: Mapping[str, str], classes: Collection[str]
) -> Knowledge:
    """The same text, with each string that names a concept changed."""
    quoted = {term(old): term(new) for old, new in names.items()}
    if not (cited := quoted.keys() & set(_STRING_OR_COMMENT.findall(knowledge.text))):
        return knowledge
    if both := [name for name in classes if term(name) in cited]:
        raise InputError(
            f"{listing(both)} is both a concept and a class, and the knowledge may mean "
            "either. Take it out of knowledge.lp, rename the concept, and put it back."
        )
    text = _STRING_OR_COMMENT.sub(lambda found: quoted.get(found[0], found[0]), knowledge.text)
    return Knowledge.from_text(text, knowledge.sources[0].name, knowledge.limits)


def followed(answers: Iterable[str], names: Mapping[str, str | None]) -> list[Answer]:
    """Answers about concepts under their new names. Those whose name is now None are left out."""
    kept = []
    for answer in map(parse_answer, answers):
        found = match_name(names, answer.concept) or match_name(names, answer.concept.rstrip("."))
        old = next(iter(found), None)
        if (name := answer.concept if old is None else names[str(old)]) is not None:
            kept.append(answer._replace(concept=name))
    return kept


def latest(answers: Iterable[Answer]) -> list[str]:
    """Of several answers to one question, the last counts."""
    by_question = {tuple(name.casefold().rstrip(".") for name in a[:2]): a for a in answers}
    return list(map(str, by_question.values()))
