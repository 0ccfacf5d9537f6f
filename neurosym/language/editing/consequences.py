"""After an edit: derive what else should change and what must not, and ask the model."""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from neurosym.core.asp import Atom, fact
from neurosym.core.errors import InputError, listing
from neurosym.core.progress import step
from neurosym.data.arguments import TextModel, Tokenizer
from neurosym.display.language import edit_check_text
from neurosym.language.editing.edits import edits_of
from neurosym.language.engine.prompts import score_prompts
from neurosym.language.engine.transformer import Transformer, as_transformer
from neurosym.language.prompt import STOPS, Prompt
from neurosym.logic.knowledge.base import Kb, Knowledge, load_knowledge
from neurosym.logic.solver import encoding

MOST_KEPT = 50
"""Of the facts that must not change, those nearest to the edit are asked."""
MOST_CHANGED = 500
CHOICES = 10
"""The model chooses among this many of a relation's objects, the expected ones included."""
FOLLOWED, STALE, ASTRAY, KEPT, DAMAGED, UNKNOWN = VERDICTS = (
    "followed",
    "stale",
    "astray",
    "kept",
    "damaged",
    "unknown",
)
_COLUMNS = ("subject", "relation", "should", "expected", "before", "after", "verdict")

Question = tuple[str, str]
"""A subject and a relation."""
World = Mapping[Question, set[str]]


@dataclass(frozen=True, eq=False)
class EditCheck:
    """What the knowledge base expects after an edit, beside what the model says."""

    table: pd.DataFrame
    """A row for each question. `should` is `change` or `stay`; `before` and `after` are answers.

    A fact that should change has `followed`, is `stale`, or went `astray` to a third answer. One
    that should stay is `kept`, `damaged`, or `unknown` if the model never had it right.
    """
    not_asked: int
    """Facts with no prompt or no second object to choose, and those past the limits."""

    @property
    def contradictions(self) -> pd.DataFrame:
        return self.table[self.table["verdict"].isin([STALE, ASTRAY, DAMAGED])]

    def atoms(self) -> tuple[Atom, ...]:
        """`says(Subject,Relation,Answer)` and `contradiction(Subject,Relation,Verdict)`."""
        says = self.table[["subject", "relation", "after"]].to_numpy()
        clashes = self.contradictions[["subject", "relation", "verdict"]].to_numpy()
        return (*(("says", *row) for row in says), *(("contradiction", *row) for row in clashes))

    def summary(self) -> dict[str, Any]:
        """The count of each verdict, and the contradictions, as JSON values."""
        return {
            "verdicts": {name: int((self.table["verdict"] == name).sum()) for name in VERDICTS},
            "contradictions": self.contradictions.to_dict("records"),
            "not_asked": self.not_asked,
        }

    def __str__(self) -> str:
        return edit_check_text(self.summary())


def check_edit(
    model: TextModel, edited: TextModel, tokenizer: Tokenizer, kb: Kb, *, most: int = MOST_KEPT
) -> EditCheck:
    """Compare an edited model with the one before, on what a knowledge base says.

    The base states `given(Subject,Relation,Object)`, derives `fact/3` by its rules, and has
    `prompt(Relation,Template)` for each relation to ask, among them each edit's own template.
    """
    old, new = as_transformer(model, tokenizer), as_transformer(edited, tokenizer)
    known = [edit.prompt for edit in edits_of(old.module)]
    made = [edit.prompt for edit in edits_of(new.module)]
    if made == known:
        raise InputError("The second model has no edit that the first lacks. Give (old, edited).")
    base = load_knowledge(kb)
    templates: dict[str, list[str]] = defaultdict(list)
    for relation, template in sorted(row for row in base.atoms("prompt") if len(row) == 2):
        templates[str(relation)].append(str(template))
    before, after = _world(base, templates, known), _world(base, templates, made)
    objects: dict[str, set[str]] = defaultdict(set)
    for (_, relation), some in (*before.items(), *after.items()):
        objects[relation] |= some

    everything = sorted({*before, *after})
    askable = [q for q in everything if q[1] in templates and len(objects[q[1]]) > 1]
    changed = [q for q in askable if before[q] != after[q]]
    involved = {name for q in changed for name in (q[0], *before[q], *after[q])}
    kept = [q for q in askable if before[q] == after[q]]
    kept.sort(key=lambda q: (q[0] not in involved, not after[q] & involved))
    asked = changed[:MOST_CHANGED] + kept[:most]
    choices = {q: _choices(before[q] | after[q], objects[q[1]], involved) for q in asked}
    with step("Asking the model"):
        answers = [_ask(network, choices, templates) for network in (old, new)]
    rows = [
        (
            *q,
            "stay" if before[q] == after[q] else "change",
            " or ".join(sorted(after[q])),
            said,
            says,
            _verdict(before[q], after[q], said, says),
        )
        for q, said, says in zip(asked, *answers, strict=True)
    ]
    return EditCheck(pd.DataFrame(rows, columns=list(_COLUMNS)), len(everything) - len(asked))


def _world(
    base: Knowledge, templates: Mapping[str, Sequence[str]], edits: Sequence[Prompt]
) -> World:
    """The objects of each subject and relation, once the edits have replaced what was given."""
    relations = {_plain(one): name for name, some in templates.items() for one in some}
    latest = {}
    for edit in edits:
        if _plain(edit.template) not in relations:
            raise InputError(
                f"The knowledge base has no prompt {edit.template!r}, so the edit's relation is "
                f"unknown. Add `{fact(('prompt', 'RELATION', edit.template))}`"
            )
        latest[edit.subject.strip(), relations[_plain(edit.template)]] = edit.answer.strip()
    stated = "\n".join(fact(("edit", *question, answer)) for question, answer in latest.items())
    program = Knowledge.from_text(f"{encoding('edit')}\n{stated}", "<edit>")
    world: dict[Question, set[str]] = defaultdict(set)
    for row in load_knowledge([base, program]).atoms("fact"):
        if len(row) == 3:
            world[str(row[0]), str(row[1])].add(str(row[2]))
    for question, answer in latest.items():
        if others := sorted(world[question] - {answer}):
            raise InputError(
                f"The edit makes the {question[1]} of {question[0]} {answer!r}, but the knowledge "
                f"base still has {listing(others)}. State that fact with given/3, or edit the one "
                "that it follows from."
            )
    return world


def _plain(template: str) -> str:
    return template.replace("[X]", "{}").rstrip(STOPS).removesuffix("[Y]").strip()


def _choices(own: set[str], objects: set[str], involved: set[str]) -> list[str]:
    rest = random.Random(0).sample(sorted(objects - own), len(objects - own))
    rest.sort(key=lambda name: name not in involved)
    return [*sorted(own), *rest[: max(1, CHOICES - len(own))]]


def _ask(
    network: Transformer,
    choices: Mapping[Question, Sequence[str]],
    templates: Mapping[str, Sequence[str]],
) -> list[str]:
    """For each question, the likeliest choice over the relation's prompts."""
    prompts = [
        Prompt(template, subject, answer)
        for (subject, relation), some in choices.items()
        for answer in some
        for template in templates[relation]
    ]
    sizes = [len(some) * len(templates[relation]) for (_, relation), some in choices.items()]
    scores = score_prompts(network, prompts)[0].split(sizes) if prompts else []
    return [
        some[int(part.view(len(some), -1).sum(1).argmax())]
        for some, part in zip(choices.values(), scores, strict=True)
    ]


def _verdict(before: set[str], after: set[str], said: str, says: str) -> str:
    if before == after:
        return KEPT if says in after else DAMAGED if said in after else UNKNOWN
    if says in before - after:
        return STALE
    return FOLLOWED if says in after or not after else ASTRAY
