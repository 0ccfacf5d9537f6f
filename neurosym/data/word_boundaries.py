"""Where words and sentences end, in any script."""

import regex

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=Complex_Context}\u30fc]"
"""The letters of scripts that put no space between words, such as Chinese, Japanese and Thai."""
LETTER = rf"(?:(?!{_UNSPACED})\w)"
"""A pattern for `regex`: what carries a word on. That includes marks, such as Hindi's vowels."""
WORD = regex.compile(rf"(?V1)[\w--{_UNSPACED}]+(?:['\u2019-][\w--{_UNSPACED}]+)*|(?=\S)\X")
"""A word, a punctuation mark, or one character of a script with no spaces."""
_SENTENCE_END = regex.compile(r"\w\s*\p{Sentence_Terminal}+[\p{Pe}\p{Pf}\"']*\s*$")
_NEEDS_NO_SPACE = regex.compile(rf"{_UNSPACED}|[\u3000-\u303f\uff00-\uff65]")

Span = tuple[int, int]
"""Where a piece of text starts and ends, in characters."""


def ends_sentence(text: str) -> bool:
    """Whether a text ends in a full stop, or a question or exclamation mark, of any script."""
    return bool(_SENTENCE_END.search(text))


def space_between(left: str, right: str) -> str:
    """What goes between two pieces of text: a space, or nothing in a script that uses none."""
    edges = left[-1:], right[:1]
    return " " if all(edges) and not any(map(_NEEDS_NO_SPACE.match, edges)) else ""
