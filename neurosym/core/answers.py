"""A user's answer to the question whether a class may depend on a concept."""

from __future__ import annotations

import re
from enum import StrEnum
from typing import NamedTuple

from neurosym.core.errors import InputError

_FORBIDS = re.compile(r"(.+?)\s+(?:must|should) not depend on\s+(.+)", re.IGNORECASE | re.DOTALL)
_ALLOWS = re.compile(r"(.+)\s+belongs? to\s+(.+)", re.IGNORECASE | re.DOTALL)


class Verdict(StrEnum):
    """Whether a network is wrong to lean on a concept."""

    SHORTCUT = "shortcut"
    OPEN = "open"
    BELONGS = "belongs"


class Answer(NamedTuple):
    """As text, it is the sentence that `parse_answer` reads."""

    concept: str
    target: str
    verdict: Verdict

    def __str__(self) -> str:
        if self.verdict == Verdict.SHORTCUT:
            return f"{self.target} must not depend on {self.concept}"
        return f"{self.concept} belongs to {self.target}"


def parse_answer(sentence: str) -> Answer:
    """Read "wolf must not depend on snow" or "striped belongs to zebra"."""
    if found := _FORBIDS.fullmatch(sentence.strip()):
        return Answer(found[2], found[1], Verdict.SHORTCUT)
    if found := _ALLOWS.fullmatch(sentence.strip()):
        return Answer(found[1], found[2], Verdict.BELONGS)
    raise InputError(
        f"Write the answer {sentence!r} as 'CLASS must not depend on CONCEPT' or as "
        "'CONCEPT belongs to CLASS'."
    )
