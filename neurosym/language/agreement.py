"""Examples of subject-verb agreement: a sentence, and the same one with the other number."""

from __future__ import annotations

import os
import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields

import pandas as pd

from neurosym.core.errors import InputError, unknown
from neurosym.core.files import PathLike
from neurosym.data.tables import find_column, read_table
from neurosym.language.prompt import Prompt

STRUCTURES = {
    "simple": "The {} [Y]",
    "adverb": "The {} ADVERB [Y]",
    "preposition": "The {} PREPOSITION the NOUN [Y]",
    "relative": "The {} that the NOUN liked [Y]",
}
_NOUNS = (
    "author boy doctor driver farmer friend girl guard judge lawyer officer pilot singer teacher"
)
_VERBS = "is/are was/were has/have likes/like knows/know wants/want needs/need sees/see"
_WORDS = {"ADVERB": "probably really often certainly", "PREPOSITION": "near behind beside with"}


@dataclass(frozen=True)
class Agreement:
    """`right` agrees with `subject`, and `wrong` with `swapped`, the subject's other number."""

    template: str
    subject: str
    swapped: str
    right: str
    wrong: str

    def prompts(self, subject: str) -> tuple[Prompt, Prompt]:
        """The sentence with the right verb, and with the wrong one."""
        return Prompt(self.template, subject, self.right), Prompt(
            self.template, subject, self.wrong
        )


Agreements = PathLike | pd.DataFrame | Iterable[Agreement | Sequence[str]]
"""A table with a column for each field of `Agreement`, or a list of them."""


def agreement_examples(
    count: int = 64, structure: str = "preposition", seed: int = 0
) -> list[Agreement]:
    """Made-up English examples. A second noun always has the other number, to mislead the verb."""
    if structure not in STRUCTURES:
        raise unknown("structure", structure, STRUCTURES)
    chance, examples = random.Random(seed), []
    for at in range(count):
        noun, other = chance.sample(_NOUNS.split(), 2)
        order = slice(None, None, 1 if at % 2 else -1)
        subject, swapped = [noun, f"{noun}s"][order]
        right, wrong = chance.choice(_VERBS.split()).split("/")[order]
        template = STRUCTURES[structure].replace("NOUN", (f"{other}s", other)[order][0])
        for slot, words in _WORDS.items():
            template = template.replace(slot, chance.choice(words.split()))
        examples.append(Agreement(f"{template} it.", subject, swapped, right, wrong))
    return examples


def load_agreement(examples: Agreements | None, seed: int = 0) -> list[Agreement]:
    """From a list, or a table with a column for each field. None gives the made-up ones."""
    names = [field.name for field in fields(Agreement)]
    if examples is None:
        return agreement_examples(seed=seed)
    if isinstance(examples, str | os.PathLike):
        examples = read_table(examples, text=names)
    if isinstance(examples, pd.DataFrame):
        examples = examples[[find_column(examples, name) for name in names]].to_numpy().tolist()
    try:
        loaded = [one if isinstance(one, Agreement) else Agreement(*one) for one in examples]
    except TypeError as error:
        raise InputError(f"An example of agreement has five parts: {', '.join(names)}.") from error
    if not loaded:
        raise InputError("There are no examples of agreement.")
    return loaded
