"""Delimited text: find the separator and header, then type each column by its distinct cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from neurosym.core.arrays import Ints
from neurosym.core.columns import MISSING, PATH_COLUMNS, TRUTH, composed, match_name
from neurosym.core.errors import InputError, listing
from neurosym.data.encoding import ENCODING

_SEPARATORS = "\t;,|"
_SAMPLE_LINES = 200
_BLOCK_BYTES = 1 << 23
_TRUTH_WORDS = {"true", "false", "yes", "no"}
_DASHES = {"-", "\N{EN DASH}", "\N{EM DASH}"}
_CODED = pa.dictionary(pa.int32(), pa.string())
_FEWEST_ROWS = 3
"""Among fewer, a row of totals or units cannot be told from data."""
_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)
_COMMA_DECIMAL = r"^[-+]?(\d+|[1-9]\d{0,2}([. ]\d{3})+)(,\d+)?([eE][-+]?\d+)?%?$"
_POINT_DECIMAL = r"^[-+]?(\d*|[1-9]\d{0,2}([, ]\d{3})+)(\.\d+)?%?$"


class _Layout(NamedTuple):
    separator: str
    quoted: bool
    header: list[str]
    skipped: int
    """Lines up to and including the header."""


class _Cells(NamedTuple):
    """A column, as codes into its distinct texts."""

    name: str
    distinct: Any
    codes: Ints
    verbatim: bool

    def cell(self, row: int) -> str:
        return str(self.distinct[int(self.codes[row])].as_py())

    def values(self, rows: Ints, layout: _Layout) -> Any:
        """The cells of these rows, typed by them alone."""
        distinct, codes = self.distinct, self.codes
        if len(rows) < len(codes):
            used, codes = np.unique(codes[rows], return_inverse=True)
            distinct = distinct.take(used)
        typed = _strings(distinct, [""]) if self.verbatim else _typed(distinct, self.name, layout)
        return typed.take(codes)


def read_delimited(file: Path, text: Collection[str]) -> pd.DataFrame:
    """See `read_table`. The file is streamed, and a cell with few distinct values takes a byte."""
    layout = _layout(file)
    verbatim = {name for wanted in text for name in match_name(layout.header, wanted)}
    paths = {name for wanted in PATH_COLUMNS for name in match_name(layout.header, wanted)}
    chunks = _read_chunks(file, layout)
    columns: list[_Cells] = []
    blank: Any = True
    for at, name in enumerate(layout.header):
        cells = pa.chunked_array([chunk.cast(_CODED) for chunk in chunks.pop(at)], _CODED)
        cells = cells.combine_chunks()
        distinct, codes = pc.utf8_trim_whitespace(cells.dictionary), cells.indices.to_numpy()
        distinct = distinct if name in paths else _composed(distinct)
        empty = pc.equal(distinct, "").to_numpy(zero_copy_only=False)
        blank = blank & empty[codes]
        if name or not empty.all():
            name = name or f"column {at + 1}"
            columns.append(_Cells(name, distinct, codes.astype(_code(distinct)), name in verbatim))
    if twice := [name for name, count in Counter(c.name for c in columns).items() if count > 1]:
        raise InputError(f"{file} has more than one column named {listing(twice)}.")
    rows = np.flatnonzero(np.logical_not(blank))
    if len(rows) > _FEWEST_ROWS and _ends_in_totals(columns, rows, layout):
        rows = rows[:-1]
    if len(rows) > _FEWEST_ROWS and _starts_with_units(columns, rows, layout):
        rows = rows[1:]
    typed = {}
    while columns:
        column = columns.pop(0)
        typed[column.name] = column.values(rows, layout)
    return pd.DataFrame(typed, copy=False)


def _composed(cells: Any) -> Any:
    """With one spelling of each accent. Up to version 25, pyarrow's own NFC does not compose."""
    if pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
        return cells
    return pa.array([composed(cell) for cell in cells.to_pylist()])


def _ends_in_totals(columns: list[_Cells], rows: Ints, layout: _Layout) -> bool:
    """Whether the last row is called a total, and some number in it is its column's sum."""

    def adds_up(values: Any) -> bool:
        return _numeric(values) and bool(np.isclose(np.nansum(values[:-1]), values[-1], 1e-3))

    filled = [column for column in columns if column.cell(rows[-1])]
    if not _TOTAL.fullmatch(filled[0].cell(rows[-1])):
        return False
    return any(adds_up(column.values(rows, layout)) for column in filled[1:])


def _starts_with_units(columns: list[_Cells], rows: Ints, layout: _Layout) -> bool:
    """Whether the first row holds only words such as `kg`, or dashes, above columns of numbers."""

    def is_unit(column: _Cells) -> bool:
        cell = column.cell(rows[0])
        datum = (
            re.search(r"^\W*\d|^.?inf", cell.lower()) or cell in MISSING or cell.lower() in TRUTH
        )
        return not datum and _numeric(column.values(rows[1:], layout))

    filled = [column for column in columns if column.cell(rows[0])]
    return all(map(is_unit, [c for c in filled if c.cell(rows[0]) not in _DASHES] or filled))


def _numeric(values: Any) -> bool:
    return values.dtype.kind in "if"


def _code(distinct: Any) -> Any:
    return np.int8 if len(distinct) < 128 else np.int32


def _lines(file: Path) -> io.TextIOWrapper:
    return io.TextIOWrapper(pa.input_stream(file), encoding=ENCODING, newline="")


def _layout(file: Path) -> _Layout:
    with _lines(file) as lines:
        sample = list(islice(lines, _SAMPLE_LINES))
    splits = {}
    for separator in _SEPARATORS:
        tabbed = separator == "\t" and any("\t" in line for line in sample)
        quoted = not tabbed or _quoted(file)
        reader = csv.reader(
            sample,
            delimiter=separator,
            skipinitialspace=True,
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        )
        try:
            rows = [(reader.line_num, row) for row in reader if any(map(str.strip, row))]
        except csv.Error:
            continue
        if rows:
            widths = Counter(len(row) for _, row in reversed(rows))
            width, count = widths.most_common(1)[0]
            splits[width > 1, count, -_SEPARATORS.index(separator)] = separator, quoted, rows, width
    if not splits:
        raise InputError(f"{file} holds no table.")
    separator, quoted, rows, width = splits[max(splits)]
    used = {at for _, row in rows for at, cell in enumerate(row[:width]) if cell.strip()}
    short = False
    for line, row in rows:
        named = {at for at, cell in enumerate(row) if cell.strip()}
        if len(row) > max(used) and (len(named) > len(used) / 2 or named == used - {0}):
            if short and any(re.fullmatch(r"\s*-?[\d.]+\s*", cell) for cell in row):
                raise InputError(f"The header of {file} has fewer names than its rows have cells.")
            header = [" ".join(composed(cell).split()) for cell in row]
            return _Layout(separator, quoted, [*header, *[""] * width][:width], line)
        short = len(used) / 2 < len(named) == len(row)
    raise InputError(f"{file} has no header row that names its columns.")


def _quoted(file: Path) -> bool:
    """Whether the quotes in a tab-separated file delimit cells, or belong to its sentences."""
    with _lines(file) as lines:
        if not any('"' in line for line in lines):
            return True
    with _lines(file) as lines:
        try:
            rows = csv.reader(lines, delimiter="\t", strict=True)
            return not any("\t" in cell and "\n" in cell for row in rows for cell in row)
        except csv.Error:
            return False


def _read_chunks(file: Path, layout: _Layout) -> dict[int, list[Any]]:
    """Each column's cells, as dictionary arrays."""
    ragged = []

    def on_ragged(row: Any) -> str:
        if row.text.strip(f' "{layout.separator}\t'):
            ragged.append(row)
            return "error"
        return "skip"

    names = [str(at) for at in range(len(layout.header))]
    chunks: dict[int, list[Any]] = {at: [] for at in range(len(names))}
    small = pa.dictionary(pa.int8(), pa.string())
    try:
        for batch in pyarrow.csv.open_csv(
            file,
            pyarrow.csv.ReadOptions(
                skip_rows=layout.skipped, column_names=names, block_size=_BLOCK_BYTES
            ),
            pyarrow.csv.ParseOptions(
                delimiter=layout.separator,
                quote_char='"' if layout.quoted else False,
                newlines_in_values=layout.quoted,
                invalid_row_handler=on_ragged,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, _CODED)),
        ):
            for at, cells in enumerate(batch.columns):
                chunks[at].append(cells.cast(small) if len(cells.dictionary) < 128 else cells)
    except pa.ArrowInvalid as error:
        if ragged:
            raise InputError(
                f"{file} has {len(names)} columns, but this row has {ragged[0].actual_columns}: "
                f"{ragged[0].text[:80]!r}."
            ) from error
        if re.search("Empty CSV|Could not skip", str(error)):
            raise InputError(f"{file} has a header and no rows.") from error
        raise
    return chunks


def _strings(distinct: Any, missing: Collection[str]) -> Any:
    gaps = pc.is_in(distinct, pa.array(missing))
    return pc.if_else(gaps, None, distinct).to_pandas().array


def _typed(distinct: Any, name: str, layout: _Layout) -> Any:
    """The distinct cells of a column as Booleans, numbers or strings."""
    if len(distinct) <= 32:
        cells = [None if cell in MISSING else cell.lower() for cell in distinct.to_pylist()]
        if set(cells) <= {"0", "1"}:
            return np.array([cell == "1" for cell in cells], np.int8)
        if set(cells) <= {None, *TRUTH} and _TRUTH_WORDS & set(cells):
            truth = [cell and TRUTH[cell] for cell in cells]
            return pd.array(truth, "boolean") if None in cells else np.array(truth)
    present = pc.if_else(pc.is_in(distinct, pa.array(MISSING | _DASHES)), None, distinct)
    numbers = _numbers(present, name, layout) if present.null_count < len(present) else None
    return _strings(distinct, MISSING) if numbers is None else numbers


def _numbers(cells: Any, name: str, layout: _Layout) -> Any:
    """The cells as numbers, in any usual notation, or None if they are not all numbers."""

    def all_match(pattern: str) -> bool:
        return bool(pc.all(pc.match_substring_regex(cells, pattern)).as_py())

    for kind in pa.int64(), pa.float64():
        try:
            return cells.cast(kind).to_numpy(zero_copy_only=False)
        except pa.ArrowInvalid:
            continue
    cells = pc.replace_substring(cells, "\N{MINUS SIGN}", "-")
    cells = pc.replace_substring_regex(cells, r"\p{Zs}", " ")
    cells = pc.replace_substring(cells, " %", "%")
    comma, point = all_match(_COMMA_DECIMAL), all_match(_POINT_DECIMAL)
    if not (comma or point) or not all_match(r"\d"):
        return None
    marked = cells.filter(pc.match_substring(cells, ","))
    if comma and point and len(marked) and layout.separator != ",":
        raise InputError(
            f"In column {name!r}, the comma in {marked[0].as_py()!r} could mark thousands or "
            "decimals. Save the numbers with a decimal point and no grouping."
        )
    plain = pc.replace_substring_regex(cells, "[, %]" if point else "[. %]", "")
    numbers = pc.replace_substring(plain, ",", ".").cast(pa.float64())
    numbers = pc.if_else(pc.ends_with(cells, "%"), pc.divide(numbers, 100), numbers)
    return numbers.to_numpy(zero_copy_only=False)
