"""How the columns of a raw table become Boolean concepts."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, overload

import numpy as np

from neurosym.core.arrays import Array, Bools, Floats, Ints, pack
from neurosym.core.dates import Scale, microseconds, read_times
from neurosym.core.errors import InputError, listing, unknown
from neurosym.core.facts import Facts

if TYPE_CHECKING:
    import pandas as pd

TRUTH = {
    **dict.fromkeys(("1", "true", "t", "yes", "y"), True),
    **dict.fromkeys(("0", "false", "f", "no", "n"), False),
}
MISSING = frozenset(("", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>"))
PATH_COLUMNS = ("path", "file", "filename", "file_name", "filepath", "image", "image_path")
INDEX_NAME = re.compile(r"(Unnamed: 0(\.\d+)?)?")
"""What pandas and R leave above their row numbers."""
Relation = Literal["=", "==", ">", "<=", "true", "false", "missing"]


class ColumnTest(NamedTuple):
    """`concept` holds where `column` stands in `relation` to `value`.

    "=" ignores letter case and "==" does not. A missing value passes only the test `missing`. A
    concept that has no test is the Boolean column of its own name.
    """

    concept: str
    column: str
    relation: Relation
    value: str = ""

    def passes(self, column: Column) -> Bools:
        if self.relation == "missing":
            return column.missing()
        if self.relation == "true":
            return column.truth()
        if self.relation == "false":
            return ~column.truth() & ~column.missing()
        if self.relation in ("=", "=="):
            return column.equals(self.value, exactly=self.relation == "==")
        bound, scale = self.bound
        numbers = column.numbers(scale)
        passed: Bools = numbers > bound if self.relation == ">" else numbers <= bound
        return passed

    @property
    def bound(self) -> tuple[Any, Scale]:
        """Where a cut lies. Whole numbers stay exact, and times are in microseconds."""
        if not np.isnan(float(number := _number(self.value))):
            return number, "number"
        if not (times := read_times([self.value], self.column)):
            raise InputError(f"{self.value!r} is not a number, a date or a duration")
        return times[0][0], times[1]


def quoted_tests(column: str, program: str) -> Iterator[ColumnTest]:
    """The tests on a column that a program names, such as "age > 65"."""
    pattern = rf'"({re.escape(column)} (?:(>|<=) (-?\d+\.?\d*|\d+-\d\d-\d\d)|(=) ([^"]+)))"'
    for found in re.finditer(pattern, program):
        yield ColumnTest._make([found[1], column, found[2] or found[4], found[3] or found[5]])


def are_truths(texts: Iterable[str]) -> bool:
    """Whether all spell true or false. Letters from both pairs, as in "n" and "f", are codes."""
    spellings = {text.lower() for text in texts}
    return spellings <= TRUTH.keys() and not (spellings & {"t", "f"} and spellings & {"y", "n"})


def usual_spellings(texts: Sequence[str], counts: Ints) -> list[str] | None:
    """Each text in its commonest letter case, or None where case seems to carry meaning.

    It does when it tells apart short codes, or spellings that are both common.
    """
    usual: dict[str, int] = {}
    for at in np.argsort(-counts, kind="stable").tolist():
        first = usual.setdefault(texts[at].casefold(), at)
        if texts[first] != texts[at] and (len(texts[at]) < 3 or 4 * counts[at] > counts[first]):
            return None
    return [texts[usual[text.casefold()]] for text in texts]


def composed(text: str) -> str:
    """With each accented letter as one character. Names from macOS often have it as two."""
    return unicodedata.normalize("NFC", text)


def spelled(value: object) -> str:
    """A cell as text, in which 3, 3.0 and " 3" are the same."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value).strip()


def _spaced(cell: object) -> str:
    return spelled(cell).replace("\N{NO-BREAK SPACE}", " ")


def _number(text: str) -> Any:
    """The number that a text spells, or NaN."""
    if re.fullmatch(r"-?\d{16,19}", text):
        return int(text)
    with suppress(ValueError):
        return np.float64(text)
    return float(TRUTH.get(text.lower(), np.nan))


class Column:
    """One column: either numbers with NaN for gaps, or codes into `levels` with -1 for gaps.

    Dates and durations are numbers too: microseconds.
    """

    def __init__(self, name: str, cells: pd.Series[Any]) -> None:
        import pandas as pd

        self.name = name
        self.categorical = isinstance(cells.dtype, pd.CategoricalDtype)
        self.levels: list[str] | None = None
        self.values: Array
        self._scale: Scale = "number"
        if cells.dtype.kind in "Mm":
            self.values = microseconds(cells)
            self._scale = "date" if cells.dtype.kind == "M" else "duration"
            return
        if cells.dtype.kind in "biuf" and not self.categorical:
            plain = isinstance(cells.dtype, np.dtype)
            self.values = cells.to_numpy() if plain else cells.to_numpy(float, na_value=np.nan)
            return
        try:
            codes, distinct = pd.factorize(cells)
        except TypeError as error:
            raise InputError(f"Column {name!r} holds lists or other nested values.") from error
        texts = list(map(_spaced, distinct))
        self.levels = sorted(set(texts) - MISSING)
        position = {text: at for at, text in enumerate(self.levels)}
        self.values = np.array([*(position.get(text, -1) for text in texts), -1])[codes]

    def missing(self) -> Bools:
        gaps: Bools = np.isnan(self.values) if self.levels is None else self.values < 0
        return gaps

    def equals(self, value: str, exactly: bool) -> Bools:
        if self.levels is not None:
            fold = str if exactly else str.casefold
            wanted, *levels = (fold(composed(_spaced(text))) for text in (value, *self.levels))
            matches: Bools = np.array([*(level == wanted for level in levels), False])
            return matches[self.values]
        times = self._scale != "number" and read_times([value], self.name)
        same: Bools = self.values == (times[0][0] if times else _number(value))
        return same

    @cached_property
    def ordered(self) -> tuple[Floats, Scale] | None:
        """The cells as numbers and what they measure, unless some cell is a word."""
        if self.levels is None:
            return self.values, self._scale
        try:
            found: tuple[Any, Scale] | None = list(map(float, self.levels)), "number"
        except ValueError:
            found = read_times(self.levels, self.name)
        return found and (np.append(found[0], np.nan)[self.values], found[1])

    def numbers(self, scale: Scale = "number") -> Floats:
        if self.ordered and (self.ordered[1] == scale or self.missing().all()):
            return self.ordered[0]
        words = [level for level in self.levels or () if np.isnan(float(_number(level)))]
        found = f"{self.ordered[1]}s" if self.ordered else listing(words, 3)
        raise InputError(f"Column {self.name!r} should hold {scale}s, but has {found}.")

    def truth(self) -> Bools:
        """Where a Boolean column is true. Numbers, such as probabilities, are cut at 0.5."""
        if self.levels is None:
            return self.values if self.values.dtype == np.bool_ else self.values >= 0.5
        if odd := [level for level in self.levels if level.lower() not in TRUTH]:
            raise InputError(f"Column {self.name!r} should be true or false, not {listing(odd)}.")
        truths: Bools = np.array([*(TRUTH[level.lower()] for level in self.levels), False])
        return truths[self.values]


def _folded(name: object) -> str:
    return "_".join(composed(str(name)).casefold().replace("_", " ").split())


def match_name(names: Iterable[Hashable], name: object) -> list[Hashable]:
    """The names that equal `name` as text or, failing that, up to case, spacing and composition."""
    names = list(names)
    exact = [known for known in names if str(known) == str(name)]
    return exact or [known for known in names if _folded(known) == _folded(name)]


def find_column(frame: pd.DataFrame, name: object) -> Any:
    """The frame's own label for the column `name`, whatever its letter case."""
    found = match_name(frame.columns.tolist(), name)
    if not found:
        raise unknown("column", name, frame.columns)
    if len(found) > 1:
        raise InputError(f"The column name {str(name)!r} matches {listing(found)}. Rename one.")
    return found[0]


class RowNumbers(Sequence[str]):
    """The sample names "0", "1", ..., made on demand."""

    def __init__(self, rows: int) -> None:
        self._rows = range(rows)

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, at: int) -> str: ...
    @overload
    def __getitem__(self, at: slice) -> list[str]: ...
    def __getitem__(self, at: int | slice) -> str | list[str]:
        return list(map(str, self._rows[at])) if isinstance(at, slice) else str(self._rows[at])


def as_frame(table: pd.DataFrame | pd.Series[Any] | Mapping[Any, Any]) -> pd.DataFrame:
    """A table as it is, or one row as a table."""
    import pandas as pd

    if isinstance(table, pd.DataFrame):
        return table
    if isinstance(table, pd.Series | Mapping):
        return pd.DataFrame([dict(table.items())])
    raise InputError(f"Expected Facts, a DataFrame or one row, not {type(table).__name__}.")


def table_facts(frame: pd.DataFrame, concepts: Sequence[str], tests: Iterable[ColumnTest]) -> Facts:
    """The named concepts in each row of a raw table."""
    by_concept = {test.concept: test for test in tests}
    labels = (
        {str(label): label for label in frame.columns.tolist()} if frame.columns.is_unique else {}
    )
    columns: dict[str, Column] = {}
    bits = np.zeros((len(concepts), -(-len(frame) // 64)), np.uint64)
    for at, concept in enumerate(concepts):
        test = by_concept.get(concept)
        name = test.column if test else concept
        if test and name not in labels and concept in labels:
            test, name = None, concept
        if name not in columns:
            label = labels[name] if name in labels else find_column(frame, name)
            columns = {name: Column(name, frame[label])}
        bits[at] = pack((test.passes(columns[name]) if test else columns[name].truth())[:, None])
    named = frame.index.inferred_type == "string" and frame.index.is_unique
    return Facts(tuple(frame.index) if named else RowNumbers(len(frame)), tuple(concepts), bits)


def impossible(tests: Iterable[ColumnTest], gaps: bool = True) -> list[dict[str, bool]]:
    """Concept values that no cell can give, such as `x > 5` without `x > 2`.

    Without `gaps`, a cell is missing only in the columns that are tested for it.
    """
    import pandas as pd

    by_column: dict[str, list[ColumnTest]] = {}
    for test in tests:
        by_column.setdefault(test.column, []).append(test)
    nogoods = []
    for name, group in by_column.items():
        cells: list[Any] = [test.value for test in group if test.relation[0] == "="] + ["\0"]
        flag = all(test.relation in ("false", "missing") for test in group)
        if any(test.relation in (">", "<=") for test in group):
            group = _ranked(group)
            cells = list(np.arange(-1, 2 * len(group)) / 2)
        elif flag:
            cells = [True, False]
        missing = [test.concept for test in group if test.relation == "missing"]
        column = Column(name, pd.Series([*cells, None if gaps or missing else cells[0]]))
        passed: dict[str, Ints] = {test.concept: test.passes(column) * 1 for test in group}
        if flag:
            passed[name] = column.truth() * 1
        for a, b in combinations(passed, 2):
            unseen = {0, 1, 2, 3} - set((2 * passed[a] + passed[b]).tolist())
            nogoods += [{a: pair >= 2, b: pair % 2 == 1} for pair in sorted(unseen)]
            if (passed[a] | passed[b])[:-1].all():  # Only a gap fails both.
                nogoods += [
                    {a: False, b: False, gap: False} for gap in missing if gap not in (a, b)
                ]
    return nogoods


def _ranked(tests: Sequence[ColumnTest]) -> list[ColumnTest]:
    """Each bound as its rank among the others, since only their order matters."""
    bounds = {test: test.bound[0] for test in tests if test.relation in (">", "<=")}
    bounds |= {
        t: n for t in tests if t not in bounds and not np.isnan(float(n := _number(t.value)))
    }
    rank = {bound: str(at) for at, bound in enumerate(sorted(set(bounds.values())))}
    return [t._replace(value=rank[bounds[t]]) if t in bounds else t for t in tests]
