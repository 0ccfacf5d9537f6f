"""A concept given as a list of words, turned into sentences with and without those words.

A detector that is learnt on bare words does not carry over to sentences. One that is learnt on
pairs that differ by one word has nothing to go by but that word.
"""

from __future__ import annotations

import random
import re
from collections.abc import Iterable, Sequence
from itertools import cycle, islice
from typing import Any

from neurosym.data.text import Sentence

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
            and not re.search(r"\w\s*[.!?]\s*$|\.\w{2,4}$", entry)
            for entry in examples
        )
    )


def mentions(words: Iterable[str], texts: Iterable[str]) -> list[bool]:
    """Whether each text has one of the words, whole and in any letter case."""
    choices = "|".join(r"\s+".join(map(re.escape, word.split())) for word in words)
    edge = "[^\\W\u3040-\u30ff\u3400-\u9fff]"
    pattern = re.compile(rf"(?<!{edge})(?:{choices})(?!{edge})", re.IGNORECASE)
    return [bool(pattern.search(text)) for text in texts]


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
        starts = [a for a, _ in Sentence.of(text).spans if text[a - 1 : a].isspace()]
        at = chance.choice([0, len(text), *chance.choices(starts or [0], k=3)])
        texts.append(f"{text[:at].rstrip()} {word.strip()} {text[at:]}".strip())
    return texts


def _shuffled(texts: Sequence[str]) -> list[str]:
    return random.Random(0).sample(texts, len(texts))
