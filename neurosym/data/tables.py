"""Read a table: delimited text as people save it, workbooks, Parquet, ARFF and JSON Lines."""

import json
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from neurosym.core.columns import find_column, match_name, spelled
from neurosym.core.errors import InputError, NeurosymError, listing, unknown
from neurosym.core.files import PathLike
from neurosym.data.arff import read_arff
from neurosym.data.delimited import read_delimited
from neurosym.data.encoding import ENCODING, not_text
from neurosym.data.layout import Text

__all__ = ["find_column", "read_table"]

_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}


def read_table(
    path: PathLike, *, text: Collection[str] = (), sheet: str | None = None, strict: bool = True
) -> pd.DataFrame:
    """The table in a file, with numbers as numbers and TRUE or yes as Booleans.

    Args:
        path: Delimited text, a workbook, Parquet, ARFF or JSON Lines.
        text: Columns, in any letter case, whose cells stay strings ("12", "NA"), less the spaces
            around them; only an empty cell is missing there. Unknown names are ignored.
        sheet: Which sheet of a workbook, where several hold a table.
        strict: If false, ambiguous numbers stay text and a repeated name gets a number.
    """
    file = Path(path)
    if not file.exists():
        raise InputError(f"There is no table at {file}.")
    kinds = {suffix.lower() for suffix in file.suffixes[-2:]}
    if ".numbers" in kinds:
        raise InputError(f"{file} is a Numbers document. Export it to Excel or CSV.")
    try:
        if kinds & {".parquet", ".pq"}:
            frame = pd.read_parquet(file)
        elif kinds & {".jsonl", ".ndjson"}:
            with file.open(encoding=ENCODING) as lines:
                frame = pd.DataFrame([json.loads(line) for line in lines if line.strip()])
        elif ".arff" in kinds:
            frame = read_arff(file)
        else:
            source = _sheet(file, sheet) if file.suffix.lower() in _WORKBOOKS else Text(file)
            return read_delimited(source, text, strict)
    except NeurosymError:
        raise
    except UnicodeDecodeError as error:
        raise not_text(file, error) from error
    except (ValueError, OSError) as error:
        raise InputError(f"{file} cannot be read as a table: {error}") from error
    for label in {label for name in text for label in match_name(frame.columns, name)}:
        frame[label] = frame[label].map(str, na_action="ignore").astype(object)
    return frame


def _sheet(file: Path, name: str | None) -> Text:
    """A workbook's table as text, so that titles, units and totals are treated as in any file."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_path(file)
        if name is not None and name not in book.sheet_names:
            raise unknown("sheet", name, book.sheet_names)
        shown = SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible
        names = (
            [name]
            if name
            else [s.name for s in book.sheets_metadata if (s.typ, s.visible) == shown]
        )
        sheets = [book.get_sheet_by_name(each, load_merged_cells=False) for each in names]
    except CalamineError as error:
        raise InputError(f"{file} cannot be read as a workbook: {error}") from error
    filled = [sheet for sheet in sheets if sheet.height > 1]
    tables = [sheet for sheet in filled if sheet.width > 1] or filled
    if len(tables) > 1:
        raise InputError(
            f"{file} has tables on the sheets {listing(sheet.name for sheet in tables)}. Save the "
            "one that you mean as a file of its own, or choose it with read_table(sheet=...)."
        )
    return Text.of_rows(file, (map(spelled, row) for sheet in tables for row in sheet.to_python()))
