"""A fact as a language model is asked it."""

from __future__ import annotations

import re
from dataclasses import dataclass

from neurosym.core.errors import InputError
from neurosym.data.word_boundaries import Span, space_between

STOPS = " .\u3002\u0964"
"""Full stops: the Latin, Chinese and Indic ones."""
_SLOTS = re.compile(r"(\{\}|\[X\]|\[Y\])")


@dataclass(frozen=True)
class Prompt:
    """A template with its subject and answer.

    In the template `{}` or `[X]` is the subject. `[Y]` is the answer, which otherwise follows it.
    """

    template: str
    subject: str
    answer: str

    def __post_init__(self) -> None:
        if not all(isinstance(part, str) and part.strip() for part in vars(self).values()):
            raise InputError(f"A prompt needs a template, a subject and an answer as text: {self}.")
        slots = _SLOTS.findall(self.template)
        if slots.count("[Y]") > 1 or len(slots) - slots.count("[Y]") != 1:
            raise InputError(
                f"The template {self.template!r} needs one {{}} for the subject, and at most one "
                "[Y] for the answer."
            )

    def statement(self, causal: bool) -> str:
        """The fact's name: its text with no final stop."""
        return self.written(causal)[0].rstrip(STOPS)

    def written(self, causal: bool) -> tuple[str, Span, Span]:
        """The text, and where the subject and the answer are. A decoder's ends with the answer."""
        template = self.template
        if "[Y]" not in template:
            start = _SLOTS.sub(lambda _: self.subject, template).rstrip()
            spaced = space_between(start, start[-1])
            template = template.rstrip() + (" [Y]." if spaced else "[Y]\u3002")
        text, spans = "", {}
        for at, part in enumerate(_SLOTS.split(template)):
            if at % 2:
                answer = part == "[Y]"
                part = (self.answer if answer else self.subject).strip()
                spans[answer] = len(text), len(text) + len(part)
            text += part
        if causal and spans[True] < spans[False]:
            raise InputError(f"A decoder needs the subject before the answer: {self.template!r}.")
        return text[: spans[True][1]] if causal else text, spans[False], spans[True]
