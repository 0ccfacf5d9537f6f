"""Read a table: delimited text as people and spreadsheets save it, Parquet, ARFF, JSON Lines."""

import json
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from neurosym.core.columns import find_column, match_name
from neurosym.core.errors import InputError, NeurosymError
from neurosym.core.files import PathLike
from neurosym.data.delimited import read_delimited
from neurosym.data.encoding import ENCODING, not_text

__all__ = ["find_column", "read_table"]

_WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods", ".numbers"}


def read_table(path: PathLike, *, text: Collection[str] = ()) -> pd.DataFrame:
    """The table in a file, with numbers as numbers and TRUE or yes as Booleans.

    Columns named in `text`, in any letter case, keep their cells as strings ("007", "NA"), less
    the spaces around them; only an empty cell is missing there. Names that match no column are
    ignored.
    """
    file = Path(path)
    if not file.exists():
        raise InputError(f"There is no table at {file}.")
    kinds = {suffix.lower() for suffix in file.suffixes[-2:]}
    if kinds & _WORKBOOKS:
        raise InputError(f"{file} is a workbook. Save the sheet as CSV UTF-8.")
    try:
        if kinds & {".parquet", ".pq"}:
            frame = pd.read_parquet(file)
        elif kinds & {".jsonl", ".ndjson"}:
            with file.open(encoding=ENCODING) as lines:
                frame = pd.DataFrame([json.loads(line) for line in lines if line.strip()])
        elif ".arff" in kinds:
            frame = _read_arff(file)
        else:
            return read_delimited(file, text)
    except NeurosymError:
        raise
    except UnicodeDecodeError as error:
        raise not_text(file, error) from error
    except (ValueError, OSError) as error:
        raise InputError(f"{file} cannot be read as a table: {error}") from error
    for label in {label for name in text for label in match_name(frame.columns, name)}:
        frame[label] = frame[label].map(str, na_action="ignore").astype(object)
    return frame


def _read_arff(file: Path) -> pd.DataFrame:
    import arff

    try:
        with file.open(encoding=ENCODING) as lines:
            content = arff.load(line.strip() for line in lines)
    except arff.ArffException as error:
        raise InputError(f"{file} cannot be read as ARFF: {error}") from error
    frame = pd.DataFrame(content["data"], columns=[name for name, _ in content["attributes"]])
    kinds = {name: kind for name, kind in content["attributes"] if kind != "STRING"}
    return frame.astype({n: "category" if isinstance(k, list) else float for n, k in kinds.items()})
