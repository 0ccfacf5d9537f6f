"""How a delimited file is laid out: its separator, its quotes, and which row names the columns."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from neurosym.core.columns import MISSING, composed
from neurosym.core.errors import InputError
from neurosym.data.encoding import ENCODING

_SEPARATORS = "\t;,|"
_SAMPLE_LINES = 200
_NUMBER = re.compile(r"[-+]?[\d.,]*\d\.?([eE][-+]?\d+)?")
_YEAR = re.compile(r"(19|20)\d\d")


class Text(NamedTuple):
    """A file of delimited text, or the same in memory."""

    file: Path
    content: bytes | None = None

    @classmethod
    def of_rows(cls, file: Path, rows: Any) -> "Text":
        """Rows of cells, as comma-separated text."""
        text = io.StringIO()
        csv.writer(text).writerows(rows)
        return cls(file, text.getvalue().encode())

    def stream(self) -> Any:
        return pa.input_stream(self.file if self.content is None else pa.py_buffer(self.content))

    def lines(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(self.stream(), encoding=ENCODING, newline="")


class TextLayout(NamedTuple):
    text: Text
    separator: str
    quoted: bool
    header: list[str]
    """Empty names where the file gives none."""
    skipped: int
    """The lines above the first row of data."""


def find_layout(text: Text) -> TextLayout:
    """The separator that gives most rows one width, and the header below any title."""
    with text.lines() as lines:
        sample = list(islice(lines, _SAMPLE_LINES))
    splits = {}
    for separator in _SEPARATORS if text.content is None else ",":
        tabbed = separator == "\t" and any("\t" in line for line in sample)
        quoted = not tabbed or _quoted(text)
        if rows := _split(sample, separator, quoted):
            width, count = Counter(len(row) for *_, row in reversed(rows)).most_common(1)[0]
            splits[width > 1, count, -_SEPARATORS.index(separator)] = separator, quoted, rows, width
    if not splits:
        raise InputError(f"{text.file} holds no table.")
    separator, quoted, rows, width = splits[max(splits)]
    if width == 1 and text.content is None and _parted_by_spaces(sample):
        with text.lines() as lines:
            cells = csv.reader(map(str.strip, lines), delimiter=" ", skipinitialspace=True)
            return find_layout(Text.of_rows(text.file, cells))
    used = {at for *_, row in rows for at, cell in enumerate(row[:width]) if cell.strip()}
    short = False
    for place, (above, through, row) in enumerate(rows):
        named = {at for at, cell in enumerate(row) if cell.strip()}
        if len(row) > max(used) and (len(named) > len(used) / 2 or named == used - {0}):
            if short and any(_NUMBER.fullmatch(cell.strip()) for cell in row):
                raise InputError(
                    f"The header of {text.file} has fewer names than its rows have cells."
                )
            if _is_data(row, [r for *_, r in rows[place:] if len(r) == len(row) and r != row]):
                return TextLayout(text, separator, quoted, [""] * width, above)
            header = [" ".join(composed(cell).split()) for cell in row]
            return TextLayout(text, separator, quoted, [*header, *[""] * width][:width], through)
        short = len(used) / 2 < len(named) == len(row)
    raise InputError(f"{text.file} has no header row that names its columns.")


def _split(lines: Sequence[str], separator: str, quoted: bool) -> list[tuple[int, int, list[str]]]:
    """The rows that hold anything, each with the count of lines before it and up to its end."""
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, quoting=quoting)
    try:
        rows = [(0, []), *((reader.line_num, row) for row in reader)]
    except csv.Error:
        return []
    return [(a, b, row) for (a, _), (b, row) in pairwise(rows) if any(map(str.strip, row))]


def _parted_by_spaces(lines: Sequence[str]) -> bool:
    """Whether nearly all lines have as many words, which are not just a column of full names."""
    rows = [row for *_, row in _split([line.strip() for line in lines], " ", True)]
    if not rows:
        return False
    width, count = Counter(map(len, rows)).most_common(1)[0]
    columns = zip(*[row for row in rows if len(row) == width][1:], strict=True)
    numbers = any(all(_NUMBER.fullmatch(c) or c in MISSING for c in cells) for cells in columns)
    return (
        width > 1
        and (count == len(rows) or count > 0.9 * len(rows) > 20)
        and (numbers or (width > 2 and count > 10))
    )


def _is_data(first: Sequence[str], rest: Sequence[Sequence[str]]) -> bool:
    """Whether a first row is like the rest: numbers above numbers, and categories that recur."""
    numbers, recurring = [], []
    for top, *below in zip(
        *([cell.strip() for cell in row] for row in (first, *rest)), strict=True
    ):
        cells = [cell for cell in below if cell not in MISSING]
        if top in MISSING or not cells:
            continue
        if all(map(_NUMBER.fullmatch, cells)):
            if not _NUMBER.fullmatch(top):
                return False
            if not _YEAR.fullmatch(top) or any(map(_YEAR.fullmatch, cells)):
                numbers.append(top)
        elif 2 * len(set(cells)) <= len(cells):
            recurring.append(top in cells)
    if recurring:
        return 2 * sum(recurring) + bool(numbers and any(recurring)) > len(recurring)
    counted = numbers in ([str(n) for n in range(s, s + len(numbers))] for s in (0, 1))
    return bool(numbers) and not (counted and len(numbers) > 1)


def _quoted(text: Text) -> bool:
    """Whether the quotes in a tab-separated file delimit cells, or belong to its sentences."""
    with text.lines() as lines:
        if not any('"' in line for line in lines):
            return True
    with text.lines() as lines:
        try:
            rows = csv.reader(lines, delimiter="\t", strict=True)
            return not any("\t" in cell and "\n" in cell for row in rows for cell in row)
        except csv.Error:
            return False
