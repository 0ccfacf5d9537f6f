"""The distinct cells of a column of text, as Booleans, numbers or strings."""

from collections.abc import Callable, Collection, Iterable
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from neurosym.core.columns import MISSING, TRUTH
from neurosym.core.errors import InputError

DASHES = {"-", "\N{EN DASH}", "\N{EM DASH}"}
_ERRORS = {"#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!"}
_TRUTH_WORDS = {"true", "false", "yes", "no"}
_NOTATIONS = {
    ".": r"^[-+]?(\d*|[1-9]\d{0,2}([, ]\d{3})+)(\.\d+)?([eE][-+]?\d+)?%?$",
    ",": r"^[-+]?(\d+|[1-9]\d{0,2}([. ]\d{3})+)(,\d+)?([eE][-+]?\d+)?%?$",
}
"""By decimal mark."""
Mark = Literal[".", ","]


class AmbiguousNumbersError(InputError):
    """A column such as `1,234`, which could be read in two ways."""


def strings(distinct: Any, missing: Collection[str] = MISSING) -> Any:
    gaps = pc.is_in(distinct, pa.array(missing))
    return pc.if_else(gaps, None, distinct).to_pandas().array


def typed(distinct: Any, name: str, decimal_mark: Callable[[str], Mark | None]) -> Any:
    """`decimal_mark` says which mark the file uses, given one that a column leaves in doubt."""
    if len(distinct) <= 32:
        cells = [None if cell in MISSING else cell.lower() for cell in distinct.to_pylist()]
        if set(cells) <= {"0", "1"}:
            return np.array([cell == "1" for cell in cells], np.int8)
        if set(cells) <= {None, *TRUTH} and _TRUTH_WORDS & set(cells):
            truth = [cell and TRUTH[cell] for cell in cells]
            return pd.array(truth, "boolean") if None in cells else np.array(truth)
    present = _present(distinct)
    numbers = _numbers(present, name, decimal_mark) if present.null_count < len(present) else None
    if numbers is None or _are_codes(present, numbers):
        return strings(pc.replace_substring(distinct, "\N{NO-BREAK SPACE}", " "))
    return numbers.to_numpy(zero_copy_only=False)


def shown_mark(columns: Iterable[Any]) -> Mark | None:
    """The decimal mark of the columns that can be read in only one way, if they agree."""
    found = {marks[0] for cells in columns if len(marks := _marks(_tidied(_present(cells)))) == 1}
    return found.pop() if len(found) == 1 else None


def _present(distinct: Any) -> Any:
    return pc.if_else(pc.is_in(distinct, pa.array(MISSING | DASHES | _ERRORS)), None, distinct)


def _tidied(cells: Any) -> Any:
    """With plain digits and spaces, and the minus in front: accountants write (5) or 5-."""
    if pc.any(pc.match_substring_regex(cells, r"[\x{FF10}-\x{FF19}]")).as_py():
        cells = pc.utf8_normalize(cells, "NFKC")
    cells = pc.replace_substring(cells, "\N{MINUS SIGN}", "-")
    cells = pc.replace_substring_regex(cells, r"^\((\d.*)\)$|^(\d.*)-$", r"-\1\2")
    return pc.replace_substring(pc.replace_substring_regex(cells, r"\p{Zs}", " "), " %", "%")


def _all_match(cells: Any, pattern: str) -> bool:
    """Most columns fail on their first cells."""
    parts = cells[:16], cells
    return all(pc.all(pc.match_substring_regex(p, pattern), min_count=0).as_py() for p in parts)


def _marks(cells: Any) -> list[Mark]:
    """The decimal marks under which all cells are numbers."""
    marks: list[Mark] = [".", ","]
    return [m for m in marks if _all_match(cells, _NOTATIONS[m]) and _all_match(cells, r"\d")]


def _numbers(cells: Any, name: str, decimal_mark: Callable[[str], Mark | None]) -> Any:
    """The cells as numbers, in any usual notation, or None if they are not all numbers."""
    if pc.any(pc.starts_with(pc.utf8_lower(cells[:16]), "0x")).as_py():
        return None
    for kind in pa.int64(), pa.float64():
        try:
            plain = cells.cast(kind)
        except pa.ArrowInvalid:
            continue
        if kind == pa.int64() or not _all_match(cells, _NOTATIONS[","]):
            return plain
    if not _marks(_tidied(cells[:16])) or not (marks := _marks(cells := _tidied(cells))):
        return None
    mark: Mark | None = marks[0]
    if len(marks) > 1 and len(marked := cells.filter(pc.match_substring_regex(cells, "[.,]"))):
        doubtful = "," if "," in (example := marked[0].as_py()) else "."
        if (mark := decimal_mark(doubtful)) is None:
            raise AmbiguousNumbersError(
                f"In column {name!r}, the {doubtful!r} in {example!r} could mark thousands or "
                "decimals. Save the table with commas between cells, a decimal point and no "
                "grouping."
            )
    plain = pc.replace_substring_regex(cells, "[, %]" if mark == "." else "[. %]", "")
    numbers = pc.replace_substring(plain, ",", ".").cast(pa.float64())
    return pc.if_else(pc.ends_with(cells, "%"), pc.divide(numbers, 100), numbers)


def _are_codes(cells: Any, numbers: Any) -> bool:
    """Whether numbers would lose what the text says: `007`, `250.1` beside `250.10`, 20 digits."""
    whole = pa.types.is_integer(numbers.type) and not numbers.null_count
    lossy = r"^0\d+(\.\d+)?$" if whole else r"^(0\d+(\.\d+)?|\d{17,})$"
    if pc.any(pc.match_substring_regex(cells, lossy)).as_py():
        return True
    padded = pc.match_substring_regex(cells, r"^\d+\.\d+0$")
    if not pc.any(padded).as_py():
        return False
    shorter = pc.utf8_slice_codeunits(cells.filter(padded), 0, -1)
    return bool(pc.any(pc.is_in(shorter, cells)).as_py())
