"""A concept given as a list of words, turned into sentences with and without those words.

A detector that is learnt on bare words does not carry over to sentences. One that is learnt on
pairs that differ by one word has nothing to go by but that word.
"""

from __future__ import annotations

import random
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import cycle, islice
from typing import Any

import regex

from neurosym.core.columns import composed
from neurosym.data.sample_set import Samples
from neurosym.data.text import Sentence
from neurosym.data.word_boundaries import LETTER, Span, ends_sentence, space_between

CARRIERS = 200
"""How many sentences each list's words are put into."""
MOST_WORDS = 2000
"""Of a longer list, a random choice is used."""
_SUBJECTS = "The film|Our teacher|This plan|My neighbour|The new report|It|That song|The company"
_PREDICATES = (
    "is very good|was a dull waste of time|arrived on Monday|needs more work|makes me happy|"
    "failed again|seems rather ordinary|will change next year"
)
_ENDINGS = ".|, as most people said.|, but nobody knows why.| and I have little else to add."


class Words(tuple[str, ...]):
    """Says that a concept's examples are words or phrases to look for, whatever their length."""


def is_word_list(examples: Any) -> bool:
    """Whether every entry has at most three words, and is neither a sentence nor a file's name."""
    if isinstance(examples, Words):
        return bool(examples)
    return (
        isinstance(examples, list | tuple | set | frozenset)
        and bool(examples)
        and all(
            isinstance(entry, str)
            and 0 < len(entry.split()) <= 3
            and not ends_sentence(entry)
            and not re.search(r"\.\w{2,4}$", entry)
            for entry in examples
        )
    )


def text_sides(samples: Samples) -> list[list[str]]:
    """One list for single texts, two for pairs of texts, and none for other inputs."""
    if texts := samples.texts():
        return [texts]
    first = None if samples.encoded(0) else samples[0]
    if not (isinstance(first, tuple) and all(isinstance(part, str) for part in first)):
        return []
    return [list(side) for side in zip(*map(samples.__getitem__, range(len(samples))), strict=True)]


@lru_cache(1024)
def _pattern(words: tuple[str, ...]) -> regex.Pattern[str]:
    """A word ends where letters do. Marks, and scripts with no spaces, may stand anywhere."""

    def whole(word: str) -> str:
        before = rf"(?<!{LETTER})" if regex.match(LETTER, word[0]) else ""
        after = rf"(?!{LETTER})" if regex.match(LETTER, word[-1]) else r"(?!\p{M})"
        return before + r"\s+".join(map(regex.escape, word.split())) + after

    longest_first = sorted(filter(None, (composed(w).strip() for w in words)), key=len)[::-1]
    return regex.compile("|".join(map(whole, longest_first)), regex.IGNORECASE)


def folded(texts: Iterable[str]) -> list[str]:
    """The texts in the form in which words are looked for."""
    return [composed(text).lower() for text in texts]


def mentions(words: Iterable[str], texts: Iterable[str], *, are_folded: bool = False) -> list[bool]:
    """Whether each text has one of the words, whole and in any letter case."""
    listed = tuple(folded(words))
    starts = {start for word in listed for start in word.split()[:1]}
    return [
        any(start in text for start in starts) and bool(_pattern(listed).search(text))
        for text in (texts if are_folded else folded(texts))
    ]


def spans(words: Iterable[str], text: str) -> list[Span]:
    """Where the words are in a text."""
    return [found.span() for found in _pattern(tuple(words)).finditer(text)]


def erased(words: Iterable[str], text: str) -> str:
    """The text without the words."""
    text = composed(text)
    for start, end in reversed(spans(words, text)):
        left, right = text[:start], text[end:]
        if left[-1:].isspace() or not left:
            left, right = (left, right.lstrip()) if right[:1].isspace() else (left.rstrip(), right)
        text = left + space_between(left, right) * (left[-1:] + right[:1]).isalnum() + right
    return text


def choose_carriers(context: Sequence[str], words: Iterable[str]) -> list[str]:
    """Sentences with none of the words: from `context`, filled up with plain made-up ones."""
    parts = [part.split("|") for part in (_SUBJECTS, _PREDICATES, _ENDINGS)]
    plain = [f"{a} {b}{c}" for a in parts[0] for b in parts[1] for c in parts[2]]
    pool = [text for texts in (sorted(set(context)), plain) for text in _shuffled(texts)]
    free = (text for text, has in zip(pool, mentions(words, pool), strict=True) if not has)
    return [text for text in free if text.strip()][:CARRIERS] or plain[:CARRIERS]


def planted(words: Iterable[str], carriers: Sequence[str]) -> list[str]:
    """Each carrier with one of the words, at its start, at its end or between two of its words."""
    chance, texts = random.Random(0), []
    listed = _shuffled(sorted(words))
    count = min(max(len(carriers), len(listed)), MOST_WORDS)
    for text, word in islice(zip(cycle(carriers), cycle(listed), strict=False), count):
        starts = [
            a
            for a, _ in Sentence.of(text).spans
            if not space_between(text[a - 1], text[a]) or text[a - 1].isspace()
        ]
        at = chance.choice([0, len(text), *chance.choices(starts or [0], k=3)])
        left, own, right = text[:at].rstrip(), word.strip(), text[at:]
        texts.append(left + space_between(left, own) + own + space_between(own, right) + right)
    return texts


def _shuffled(texts: Sequence[str]) -> list[str]:
    return random.Random(0).sample(texts, len(texts))
