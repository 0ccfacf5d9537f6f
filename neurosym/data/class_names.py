"""The names of a model's outputs, as users list them."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from neurosym.core.columns import MISSING, match_name
from neurosym.core.errors import InputError
from neurosym.core.files import PathLike
from neurosym.data.tables import read_table
from neurosym.data.words import DELIMITED, has_header, no_column, read_list, tidy

_NUMBER_FIRST = re.compile(r"(?P<number>\d+)[\s,;:]+(?P<name>.+)")
_NUMBER_LAST = re.compile(r"(?P<name>.+?)[\s,;:]+(?P<number>\d+)")
_NUMBER_CELL = re.compile(r"^\d+ *[,;\t](?!\d)|(?<!\d)[,;\t] *\d+$")
_DAMAGED_ZERO = re.compile(r"\b0\b|^#.+[!?]$|^inf$")
_NAME_COLUMNS = "name", "class_name", "display_name", "class", "label"


def read_class_names(classes: PathLike | Sequence[str]) -> tuple[str, ...]:
    """Names in output order, from a list, a text with commas, JSON, a table or a name a line."""
    if not isinstance(classes, str) and isinstance(classes, Sequence):
        return tuple(map(str, classes))
    path = Path(classes)
    if not os.path.isfile(path):  # noqa: PTH113 (a long list is too long for a file's name)
        if "," in str(classes):
            return tuple(name.strip() for name in str(classes).split(","))
        raise InputError(f"The classes {str(classes)!r} are neither a file nor a list with commas.")
    if not (names := tuple(map(tidy, _from_file(path)))):
        raise InputError(f"{path} lists no class names.")
    if "" in names:
        raise InputError(f"{path} has no name for output {names.index('')}.")
    return names


def _from_file(path: Path) -> Sequence[object]:
    suffix = path.suffix.lower()
    if suffix == ".json":
        return _from_json(path)
    if suffix == ".xlsx" or has_header(path, (*_NAME_COLUMNS, "id", "index")):
        if not (names := _from_table(path)):
            raise no_column(path, _NAME_COLUMNS)
        return names
    if suffix in DELIMITED:
        with suppress(InputError):  # It may be a plain list all the same.
            if names := _from_table(path):
                return names
    return _from_lines(path)


def _counts(numbers: Sequence[object]) -> bool:
    """Whether these number some names, from 0 or 1 and in any order."""
    return set(numbers) in ({*range(len(numbers))}, {*range(1, len(numbers) + 1)})


def _from_table(path: Path) -> list[str]:
    """From a column of names, which has a header that says so or a column of numbers beside it."""
    table = read_table(path, strict=False)
    numeric = [column for column in table if table[column].dtype.kind in "iuf"]
    numbers = [column for column in numeric if _counts(table[column].tolist())]
    texts = [column for column in table if column not in numeric]
    if named := [column for name in _NAME_COLUMNS for column in match_name(texts, name)]:
        if numeric and not numbers:
            raise InputError(f"Column {numeric[0]!r} of {path} does not count from 0 or 1.")
        names = read_table(path, text=[str(named[0])], strict=False)[named[0]]  # `NA` is a name.
    elif numbers and (texts := [column for column in texts if table[column].dtype.kind != "b"]):
        above = str(numbers[0])
        if table[above].min() == 1 and (above in MISSING or _DAMAGED_ZERO.search(above)):
            return []  # That is no header, but the row of the first class.
        names = table[texts[0]]
    else:
        return []
    return list((names.iloc[table[numbers[0]].argsort()] if numbers else names).fillna(""))


def _from_json(path: Path) -> list[object]:
    try:
        stored = json.loads(path.read_bytes())
        if isinstance(stored, dict):
            if all(isinstance(value, int) for value in stored.values()):
                stored = {str(index): name for name, index in stored.items()}
            stored = [stored[str(index)] for index in range(len(stored))]
        return [" ".join(name) if isinstance(name, list) else name for name in stored]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} does not list class names in output order: {error!r}") from error


def _from_lines(path: Path) -> tuple[str, ...]:
    """From a line each, with its number before or after it, or with none."""
    lines = read_list(path)
    for pattern in _NUMBER_FIRST, _NUMBER_LAST:
        found = [match for line in lines if (match := pattern.fullmatch(line))]
        names = {int(match["number"]): match["name"] for match in found}
        # `grade 0` and `grade 1`, or `1 star` to `5 stars`, are names as they stand.
        distinct = 2 * len(set(names.values())) > len(lines) + 1
        in_cells = sum(bool(_NUMBER_CELL.search(match[0])) for match in found)
        if len(names) == len(lines) and _counts([*names]) and (distinct or in_cells == len(lines)):
            return tuple(names[number] for number in sorted(names))
        in_range = sum(number <= len(lines) for number in names) * distinct
        if 2 * max(in_cells, in_range) > len(lines):
            raise InputError(
                f"{path} numbers its classes, but {_misnumbered(lines, pattern)}. Mend that, or if "
                "the numbers are part of the names, give them as a JSON list."
            )
    return tuple(lines)


def _misnumbered(lines: list[str], pattern: re.Pattern[str]) -> str:
    if broken := [line for line in lines if not pattern.fullmatch(line)]:
        return f"the row {broken[0]!r} is not a number and a name"
    return "does not count from 0 or 1 with each number once"
