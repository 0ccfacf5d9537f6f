"""The names of a model's outputs, as users list them."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from neurosym.core.columns import match_name
from neurosym.core.errors import InputError
from neurosym.core.files import PathLike
from neurosym.data.tables import read_table
from neurosym.data.words import read_lines

_NUMBER_FIRST = re.compile(r"(?P<number>\d+)[\s,;:]+(?P<name>.+)")
_NUMBER_LAST = re.compile(r"(?P<name>.+?)[\s,;:]+(?P<number>\d+)")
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
    if path.suffix.lower() in (".csv", ".tsv", ".xlsx"):
        with suppress(InputError):  # It may be a plain list all the same.
            if names := _from_table(path):
                return names
    if not (lines := [line for line in read_lines(path) if line.strip(" \t,;")]):
        raise InputError(f"{path} lists no class names.")
    return _from_json(path) if path.suffix.lower() == ".json" else _from_lines(lines)


def _counts(numbers: Sequence[object]) -> bool:
    """Whether these number some names, from 0 or 1 and in any order."""
    return set(numbers) in ({*range(len(numbers))}, {*range(1, len(numbers) + 1)})


def _from_table(path: Path) -> tuple[str, ...]:
    """From a column of numbers and one of names; none if the table has no such columns."""
    table = read_table(path, strict=False)
    numbers = [column for column in table if _counts(table[column].tolist())]
    texts = [column for column in table if table[column].dtype.kind not in "biuf"]
    if not numbers or not texts:
        return ()
    named = [column for name in _NAME_COLUMNS for column in match_name(texts, name)]
    return tuple(map(str, table.set_index(numbers[0]).sort_index()[[*named, *texts][0]]))


def _from_json(path: Path) -> tuple[str, ...]:
    try:
        stored = json.loads(path.read_bytes())
        if isinstance(stored, dict):
            if all(isinstance(value, int) for value in stored.values()):
                stored = {str(index): name for name, index in stored.items()}
            stored = [stored[str(index)] for index in range(len(stored))]
        return tuple(" ".join(name) if isinstance(name, list) else str(name) for name in stored)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} does not list class names in output order: {error!r}") from error


def _from_lines(lines: list[str]) -> tuple[str, ...]:
    """From one line with commas, or from a line each, with its number before or after it."""
    if len(lines) == 1:
        return tuple(name.strip() for name in lines[0].split(","))
    for pattern in _NUMBER_FIRST, _NUMBER_LAST:
        found = [match for line in lines if (match := pattern.fullmatch(line))]
        names = {int(match["number"]): match["name"] for match in found}
        # `grade 0` and `grade 1` are names as they stand.
        distinct = pattern is _NUMBER_FIRST or 2 * len(set(names.values())) > len(lines) + 1
        if len(names) == len(lines) and _counts([*names]) and distinct:
            return tuple(names[number] for number in sorted(names))
    return tuple(lines)
