"""Choose a table's rows with conditions such as `split == 1`. Nothing in them is run as code."""

import operator
import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd

from neurosym.core.arrays import Bools
from neurosym.core.columns import Column, find_column
from neurosym.core.errors import InputError, listing

_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_CONDITION = re.compile(r"(.+?)\s*(==|!=|<=|>=|=|<|>|\snot\s+in\b|\sin(?=\s*[\[(]))\s*(.+)", re.S)
_UNQUOTED = r"""(?=(?:[^"'`]|"[^"]*"|'[^']*'|`[^`]*`)*$)"""


def conditions(where: str) -> list[tuple[str, str, str]]:
    """The column, relation and value of each part of `a == 1 and b in (x, y)`."""
    parts = [_CONDITION.fullmatch(p.strip()) for p in re.split(rf"\sand\s{_UNQUOTED}", where)]
    if not all(parts) or re.search(rf"(\sor\s|[&|]).*[=<>]{_UNQUOTED}", where):
        raise InputError(
            f"{where!r} is not a filter. Write COLUMN == VALUE, or use !=, <, <=, >, >= or "
            "`in (A, B)`, and join several with `and`."
        )
    return [(_unquoted(p[1]), " ".join(p[2].split()), p[3]) for p in parts if p]


def matching_rows(table: pd.DataFrame, filters: Iterable[str]) -> Bools:
    """The rows that pass every filter. It is an error if none does."""
    kept = np.ones(len(table), bool)
    for where in filters:
        for name, relation, value in conditions(where):
            cells = table[find_column(table, name)]
            passed = kept & _passes(Column(name, cells), relation, value)
            if not passed.any():
                raise InputError(
                    f"No row is left by `{name} {relation} {value}`. The column has "
                    f"{listing(cells[kept].dropna().unique())}."
                )
            kept = passed
    return kept


def _passes(column: Column, relation: str, value: str) -> Bools:
    if relation in _ORDER:
        try:
            bound = float(_unquoted(value))
        except ValueError:
            raise InputError(f"`{relation}` needs a number, not {value!r}.") from None
        ordered: Bools = _ORDER[relation](column.numbers(), bound)
        return ordered
    several = relation.endswith("in")
    values = re.split(rf",(?!\s*$){_UNQUOTED}", value.strip("[]() ,")) if several else [value]
    equal = np.zeros(len(column.values), bool)
    for one in map(_unquoted, values):
        equal |= _equals(column, one) if one else column.missing()
    return ~equal if relation in ("!=", "not in") else equal


def _equals(column: Column, value: str) -> Bools:
    """`Test` and `test.` are `test`. Short codes, such as `a` and `A`, may differ by case."""

    def plain(text: str) -> str:
        return unicodedata.normalize("NFKC", text).casefold().removesuffix(".")

    if column.levels is None or (len(value) < 3 and value in column.levels):
        return column.equals(value, exactly=True)
    alike = [at for at, level in enumerate(column.levels) if plain(level) == plain(value)]
    return np.isin(column.values, alike)


def _unquoted(text: str) -> str:
    text = text.strip()
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'`" else text
