"""Weka's ARFF, dense or sparse."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from neurosym.core.errors import InputError, listing
from neurosym.data.encoding import read_text

_TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|%.*|[{}]|[^\s,{}%]+""")
"""As Weka's own reader has them: spaces, tabs and commas all part tokens."""
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_NUMERIC = ("numeric", "real", "integer")


class _Attribute(NamedTuple):
    name: str
    kind: str
    """`nominal`, `string`, `date`, or one of `_NUMERIC`."""
    values: list[str]
    """The categories, or a date's pattern."""

    @property
    def zero(self) -> str:
        """What a sparse row leaves out."""
        return self.values[0] if self.kind == "nominal" else "0" * (self.kind in _NUMERIC)


def read_arff(file: Path) -> pd.DataFrame:
    """Nominal attributes become categories. Rows' weights are noted in `attrs["notes"]`."""
    attributes: list[_Attribute] = []
    rows, weighted, in_data = [], False, False
    for number, tokens in _lines(file):
        try:
            if in_data:
                if tokens[-1] == "}" and len(tokens) > 3 and tokens[-3] == "{":
                    weighted, tokens = weighted or float(tokens[-2]) != 1, tokens[:-3]
                rows.append(_row(tokens, attributes))
            elif (keyword := tokens[0].lower()) == "@attribute":
                attributes.append(_attribute(tokens[1:]))
            elif keyword not in ("@relation", "@data"):
                raise ValueError("expected @relation, @attribute or @data")
            else:
                in_data = keyword == "@data"
        except (ValueError, IndexError) as error:
            raise InputError(f"{file}, line {number}, cannot be read as ARFF: {error}.") from error
    if not (in_data and attributes) or len({a.name for a in attributes}) < len(attributes):
        raise InputError(
            f"{file} cannot be read as ARFF: it needs distinct attributes, then @data."
        )
    cells = pd.DataFrame(rows, columns=range(len(attributes)), dtype=object)
    frame = pd.DataFrame({a.name: _column(a, cells[at]) for at, a in enumerate(attributes)})
    if weighted:
        frame.attrs["notes"] = (f"The weights of the rows in {file.name} are not used.",)
    return frame


def _lines(file: Path) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(read_text(file).split("\n"), 1):
        if tokens := [token for token in _TOKEN.findall(line) if token[0] != "%"]:
            yield number, tokens


def _text(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])


def _attribute(tokens: list[str]) -> _Attribute:
    name, kind, *rest = tokens
    if kind == "{":
        return _Attribute(_text(name), "nominal", [_text(t) for t in rest[: rest.index("}")]])
    if (kind := re.split(r"[\[(]", kind.lower())[0]) not in (*_NUMERIC, "string", "date"):
        raise ValueError(f"attributes of the kind {kind!r} are not read")
    return _Attribute(_text(name), kind, [_text(token) for token in rest])


def _row(tokens: list[str], attributes: list[_Attribute]) -> list[str | None]:
    if tokens[0] == "{":
        pairs, tokens = tokens[1:-1], [attribute.zero for attribute in attributes]
        for place, token in zip(pairs[::2], pairs[1::2], strict=True):
            tokens[int(place)] = token
    if len(tokens) != len(attributes):
        raise ValueError(f"the row has {len(tokens)} values for {len(attributes)} attributes")
    return [None if token == "?" else _text(token) for token in tokens]


def _column(attribute: _Attribute, cells: "pd.Series[Any]") -> "pd.Series[Any]":
    try:
        if attribute.kind == "nominal":
            if odd := set(cells.dropna()) - set(attribute.values):
                raise ValueError(f"{listing(sorted(odd))} is not among its declared values")
            return cells.astype("str").where(cells.notna()).astype("category")
        if attribute.kind == "date":
            return pd.to_datetime(cells, format=_date_format(*attribute.values[:1]))
        return cells if attribute.kind == "string" else cells.astype(float)
    except ValueError as error:
        raise InputError(f"The attribute {attribute.name!r} cannot be read: {error}.") from error


def _date_format(pattern: str | None = None) -> str:
    """Java's SimpleDateFormat, as strptime writes it."""
    if pattern is None:
        return "ISO8601"
    fields = {"yy": "y", "y": "Y", "MMMM": "B", "MMM": "b", "M": "m", "d": "d", "H": "H", "h": "I"}
    fields |= {"m": "M", "s": "S", "S": "f", "a": "p", "Z": "z", "X": "z", "z": "Z", "E": "a"}

    def converted(part: re.Match[str]) -> str:
        if part[1] is not None:
            return part[1]
        if not (field := fields.get(part[0]) or fields.get(part[2])):
            raise ValueError(f"{part[0]!r} in a date's pattern is not read")
        return f"%{field}"

    return re.sub(r"'([^']*)'|([A-Za-z])\2*", converted, pattern)
