"""Lists of words and names, as people keep them."""

import os
from collections.abc import Iterable
from pathlib import Path

from neurosym.core.errors import InputError
from neurosym.core.files import PathLike
from neurosym.data.encoding import read_text

Words = PathLike | Iterable[str]


def read_lines(file: Path) -> list[str]:
    """The lines of a text file that are not blank, less the spaces around them."""
    return [line.strip() for line in read_text(file).splitlines() if line.strip()]


def load_words(words: Words) -> tuple[str, ...]:
    """Distinct words or phrases in their order: a list, a file of one a line, or `"a, b, c"`."""
    if isinstance(words, str | os.PathLike):
        file = Path(words).expanduser()
        if os.path.isfile(file):  # noqa: PTH113 (Path.is_file fails on a long list of words)
            words = read_lines(file)
        elif isinstance(words, str) and ("," in words or not (file.suffix or "/" in words)):
            words = words.split(",")
        else:
            raise InputError(f"There is no word list at {words}.")
    distinct = tuple(dict.fromkeys(filter(None, (str(word).strip() for word in words))))
    if not distinct:
        raise InputError("The word list is empty.")
    return distinct
