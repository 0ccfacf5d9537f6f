"""Lists of words and names, as people keep them."""

import csv
import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path

from neurosym.core.columns import composed, match_name
from neurosym.core.errors import InputError, listing
from neurosym.core.files import PathLike
from neurosym.data.encoding import read_text

Words = PathLike | Iterable[str]
DELIMITED = ".csv", ".tsv"
_WORD_COLUMNS = "word", "words", "term", "terms", "concept", "concepts", "name"
_HEADER_WITHIN = 5
"""Lines from the top, which leaves room for a title."""


def tidy(name: object) -> str:
    """A name with its accents composed and single plain spaces. Empty for None."""
    return "" if name is None else " ".join(composed(str(name)).split())


def read_lines(file: Path) -> list[str]:
    """The lines of a text file that are not blank, less the spaces around them."""
    lines = [line.strip() for line in read_text(file).splitlines() if line.strip()]
    if lines and lines[0].startswith("```"):
        raise InputError(f"{file} starts with a Markdown fence. Delete the lines with ```.")
    return lines


def has_header(file: Path, names: Collection[str]) -> bool:
    """Whether a CSV or TSV file has one of these column names near its top."""
    top = read_lines(file)[:_HEADER_WITHIN] if file.suffix.lower() in DELIMITED else []
    cells = [cell.strip('" ') for line in top for cell in re.split(r"[,;\t]", line)]
    return any(match_name(cells, name) for name in names)


def no_column(file: Path, names: Collection[str]) -> InputError:
    return InputError(
        f"{file} needs a column of names, headed by one of {listing(names, len(names))}, with no "
        "title above it. Save a list that has no header as .txt."
    )


def read_list(file: Path) -> list[str]:
    """The entries of a list with no header: one a line, or all on one line with commas."""
    lines = [line for line in read_lines(file) if line.strip(" \t,;")]
    if len(lines) == 1:
        return [cell.strip() for cell in _cells(lines[0])]
    if file.suffix.lower() in DELIMITED:
        return [cells[0] if len(cells := _cells(line)) == 1 else line for line in lines]
    return lines


def _cells(line: str) -> list[str]:
    return next(csv.reader([line.rstrip(",;")], skipinitialspace=True))


def _read_words(file: Path) -> list[str]:
    if not has_header(file, _WORD_COLUMNS):
        return read_list(file)
    from neurosym.data.tables import read_table  # A plain list does not wait for pandas.

    table = read_table(file, text=_WORD_COLUMNS, strict=False)
    if not (named := [column for name in _WORD_COLUMNS for column in match_name(table, name)]):
        raise no_column(file, _WORD_COLUMNS)
    return list(table[named[0]].dropna())


def load_words(words: Words) -> tuple[str, ...]:
    """Distinct words or phrases in their order: a list, a text or CSV file, or `"a, b, c"`."""
    if isinstance(words, str | os.PathLike):
        file = Path(words).expanduser()
        if os.path.isfile(file):  # noqa: PTH113 (Path.is_file fails on a long list of words)
            words = _read_words(file)
        elif isinstance(words, str) and ("," in words or not (file.suffix or "/" in words)):
            words = words.split(",")
        else:
            raise InputError(f"There is no word list at {words}.")
    distinct = tuple(dict.fromkeys(filter(None, (str(word).strip() for word in words))))
    if not distinct:
        raise InputError("The word list is empty.")
    return distinct
