"""Delimited text: stream its cells, drop the rows that are not data, and type each column."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from neurosym.core.arrays import Ints
from neurosym.core.columns import INDEX_NAME, MISSING, PATH_COLUMNS, TRUTH, composed, match_name
from neurosym.core.errors import InputError, listing
from neurosym.data.cells import DASHES, AmbiguousNumbersError, Mark, shown_mark, strings, typed
from neurosym.data.layout import Text, TextLayout, find_layout

_BLOCK_BYTES = 1 << 23
_CODED = pa.dictionary(pa.int32(), pa.string())
_FEWEST_ROWS = 3
"""Among fewer, a row of totals or units cannot be told from data."""
_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)


class _Column(NamedTuple):
    """A column, as codes into its distinct texts."""

    name: str
    distinct: Any
    codes: Ints
    verbatim: bool

    def cell(self, row: int) -> str:
        return str(self.distinct[int(self.codes[row])].as_py())

    def among(self, rows: Ints) -> "_Column":
        if len(rows) == len(self.codes):
            return self
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        return self._replace(distinct=self.distinct.take(used), codes=codes)


_Values = Callable[[_Column, Ints], Any]
"""A column's cells in some rows, typed by those alone."""


def read_delimited(source: Text, text: Collection[str], strict: bool) -> pd.DataFrame:
    """See `read_table`. The file is streamed, and a cell with few distinct values takes a byte."""
    layout = find_layout(source)
    columns, rows = _columns(layout, text, strict)
    distinct = [column.distinct for column in columns]

    @cache
    def decimal_mark(doubtful: str) -> Mark | None:
        """Other columns may show it. Semicolons part cells where the comma is the decimal mark."""
        shown = shown_mark(distinct)
        if layout.separator == ",":
            return None if shown == "," else "."
        return shown or ("." if doubtful == "." and layout.separator != ";" else None)

    def values(column: _Column, rows: Ints) -> Any:
        name, cells, codes, verbatim = column.among(rows)
        try:
            return (strings(cells, [""]) if verbatim else typed(cells, name, decimal_mark)).take(
                codes
            )
        except AmbiguousNumbersError:
            if strict:
                raise
            return strings(cells).take(codes)

    if len(rows) > _FEWEST_ROWS and _ends_in_totals(columns, rows, values):
        rows = rows[:-1]
    if len(rows) > _FEWEST_ROWS and _starts_with_units(columns, rows, values):
        rows = rows[1:]
    indexed = len(columns) > 1 and any(layout.header) and INDEX_NAME.fullmatch(layout.header[0])
    if indexed and columns[0].name in ("column 1", layout.header[0]):
        columns = columns[values(columns[0], rows).dtype.kind == "i" :]
    frame = {}
    while columns:
        column = columns.pop(0)
        frame[column.name] = values(column, rows)
    return pd.DataFrame(frame, copy=False)


def _columns(layout: TextLayout, text: Collection[str], strict: bool) -> tuple[list[_Column], Ints]:
    """The columns, and the rows that are neither empty nor the header over again."""
    verbatim = {name for wanted in text for name in match_name(layout.header, wanted)}
    paths = {name for wanted in PATH_COLUMNS for name in match_name(layout.header, wanted)}
    chunks = _read_chunks(layout)
    columns: list[_Column] = []
    uses: Counter[str] = Counter()
    blank: Any = True
    header: Any = True
    for at, name in enumerate(layout.header):
        cells = pa.chunked_array([chunk.cast(_CODED) for chunk in chunks.pop(at)], _CODED)
        cells = cells.combine_chunks()
        distinct, codes = pc.utf8_trim_whitespace(cells.dictionary), cells.indices.to_numpy()
        distinct = distinct if name in paths else _composed(distinct)
        empty = pc.equal(distinct, "").to_numpy(zero_copy_only=False)
        blank = blank & empty[codes]
        if np.any(header):
            header = header & pc.equal(distinct, name).to_numpy(zero_copy_only=False)[codes]
        if name or not empty.all():
            uses[name := name or f"column {at + 1}"] += 1
            label = name if uses[name] == 1 else f"{name} ({uses[name]})"
            columns.append(
                _Column(label, distinct, codes.astype(_code(distinct)), name in verbatim)
            )
    if twice := [
        name for name, count in uses.items() if count > 1 and (strict or name in verbatim)
    ]:
        raise InputError(f"{layout.text.file} has more than one column named {listing(twice)}.")
    return columns, np.flatnonzero(np.logical_not(blank | (header & (len(columns) > 1))))


def _composed(cells: Any) -> Any:
    """With one spelling of each accent. Up to version 25, pyarrow's own NFC does not compose."""
    if pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
        return cells
    return pa.array([composed(cell) for cell in cells.to_pylist()])


def _ends_in_totals(columns: list[_Column], rows: Ints, values: _Values) -> bool:
    """Whether the last row is called a total, and some number in it is its column's sum."""

    def adds_up(cells: Any) -> bool:
        return _numeric(cells) and bool(np.isclose(np.nansum(cells[:-1]), cells[-1], 1e-3))

    filled = [column for column in columns if column.cell(rows[-1])]
    if not _TOTAL.fullmatch(filled[0].cell(rows[-1])):
        return False
    return any(adds_up(values(column, rows)) for column in filled[1:])


def _starts_with_units(columns: list[_Column], rows: Ints, values: _Values) -> bool:
    """Whether the first row holds only words such as `kg`, or dashes, above columns of numbers."""

    def is_unit(column: _Column) -> bool:
        cell = column.cell(rows[0])
        datum = (
            re.search(r"^\W*\d|^.?inf", cell.lower()) or cell in MISSING or cell.lower() in TRUTH
        )
        return not datum and _numeric(values(column, rows[1:]))

    filled = [column for column in columns if column.cell(rows[0])]
    return all(map(is_unit, [c for c in filled if c.cell(rows[0]) not in DASHES] or filled))


def _numeric(values: Any) -> bool:
    return values.dtype.kind in "if"


def _code(distinct: Any) -> Any:
    return np.int8 if len(distinct) < 128 else np.int32


def _read_chunks(layout: TextLayout) -> dict[int, list[Any]]:
    """Each column's cells, as dictionary arrays."""
    file, ragged = layout.text.file, []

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
            layout.text.stream(),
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
