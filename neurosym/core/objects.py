"""The objects in pictures: what each is, where it is, and how they stand to each other."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from neurosym.core.arrays import Array, Bools, Floats, Ints, spread
from neurosym.core.asp import Atom, term

MOST_OBJECTS = 64
"""In one picture. Of more, the largest are kept."""
Box = tuple[float, float, float, float]
Found = Sequence[tuple[str, Box]]
"""One picture's objects: a category, and left, top, right and bottom as shares of the picture."""


def _sizes(boxes: Floats) -> Floats:
    return boxes[:, 2:] - boxes[:, :2]


def _gaps(a: Floats, b: Floats) -> Floats:
    """Between two boxes, across and down. Negative where they overlap."""
    return np.maximum(a[:, :2], b[:, :2]) - np.minimum(a[:, 2:], b[:, 2:])


def _before(a: Floats, b: Floats, axis: int) -> Bools:
    """Each centre lies clear of the other box."""
    (a_start, a_end), (b_start, b_end) = a[:, axis::2].T, b[:, axis::2].T
    clear: Bools = (a_start + a_end < 2 * b_start) & (2 * a_end < b_start + b_end)
    return clear


def _areas(boxes: Floats) -> Floats:
    areas: Floats = _sizes(boxes).clip(0).prod(1)
    return areas


def _larger(a: Floats, b: Floats) -> Bools:
    return _areas(a) > 1.25 * _areas(b)


def covered(a: Floats, b: Floats) -> Floats:
    """The share of each box of `a` that lies in its box of `b`."""
    return _areas(np.hstack([np.maximum(a, b)[:, :2], np.minimum(a, b)[:, 2:]])) / _areas(a)


RELATIONS: Mapping[str, Callable[[Floats, Floats], Any]] = {
    "left_of": lambda a, b: _before(a, b, 0),
    "above": lambda a, b: _before(a, b, 1),
    "inside": lambda a, b: (covered(a, b) >= 0.9) & _larger(b, a),
    "touching": lambda a, b: (_gaps(a, b) <= np.minimum(_sizes(a), _sizes(b)) / 10).all(1),
    "near": lambda a, b: (_gaps(a, b) <= (_sizes(a) + _sizes(b)) / 4).all(1),
    "larger": _larger,
}
"""Each takes two (pairs, 4) boxes, and says of which pairs it holds."""
SIGNATURES = (
    ("picture", 1),
    ("object", 2),
    ("category", 2),
    ("box", 5),
    *((r, 2) for r in RELATIONS),
)


class Arrangement(NamedTuple):
    """A concept that a rule over objects defines."""

    name: str
    rule: str
    """ASP that derives `holds(S,name)`."""
    witnesses: tuple[str, ...]
    """ASP for the objects behind it: `witness(S,name,O...)`, or else `counted(S,name,O)`."""


@dataclass(frozen=True, eq=False)
class Objects:
    """The objects of each sample. In facts, object 2 of sample `a.png` is `"a.png#2"`."""

    known: Bools
    """(samples,): whether the picture was searched for objects, even if it has none."""
    rows: Ints
    """(objects,): each one's sample, ascending. A sample's objects go from left to right."""
    categories: Array
    boxes: Floats
    """(objects, 4), as in `Found`."""
    vocabulary: tuple[str, ...] = ()
    """Every category, also those of samples that were left out."""
    arrangements: tuple[Arrangement, ...] = ()

    @classmethod
    def of(cls, pictures: Sequence[Found | None]) -> Objects:
        """From the objects of each sample, or None where they are not known."""
        listed = [(row, *one) for row, found in enumerate(pictures) for one in found or ()]
        rows = np.array([row for row, _, _ in listed], np.int64)
        categories = np.array([category for _, category, _ in listed], object)
        boxes = np.array([box for _, _, box in listed], float).reshape(-1, 4).clip(0, 1).round(4)
        order = np.lexsort((*boxes.T[::-1], rows))
        order = order[_areas(boxes)[order] > 0]
        known = np.array([found is not None for found in pictures], bool)
        vocabulary = tuple(sorted(set(categories[order])))
        return cls(known, rows[order], categories[order], boxes[order], vocabulary).largest(
            MOST_OBJECTS
        )

    def largest(self, count: int) -> Objects:
        """At most so many objects of each picture."""
        order = np.lexsort((-_areas(self.boxes), self.rows))
        kept = np.sort(order[np.arange(len(self)) - self._starts[self.rows] < count])
        return replace(
            self, rows=self.rows[kept], categories=self.categories[kept], boxes=self.boxes[kept]
        )

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        return f"<Objects: {len(self):,} in {self.known.sum():,} pictures>"

    @cached_property
    def _starts(self) -> Ints:
        return np.searchsorted(self.rows, np.arange(len(self.known) + 1))

    def take(self, rows: Ints) -> Objects:
        """Those of the samples at some positions."""
        owner, kept = spread(self._starts[rows], np.diff(self._starts)[rows])
        parts = self.known[rows], owner, self.categories[kept], self.boxes[kept]
        return Objects(*parts, self.vocabulary, self.arrangements)

    def ids(self, samples: Sequence[str]) -> list[str]:
        numbers = np.arange(len(self)) - self._starts[self.rows] + 1
        return [
            f"{samples[r]}#{n}" for r, n in zip(self.rows.tolist(), numbers.tolist(), strict=True)
        ]

    def pairs(self, relation: str) -> tuple[Ints, Ints]:
        """The objects of one picture between which a relation holds."""
        first, second = spread(self._starts[self.rows], np.diff(self._starts)[self.rows])
        holds = RELATIONS[relation](self.boxes[first], self.boxes[second]) & (first != second)
        return first[holds], second[holds]

    def arguments(self, predicate: str, samples: Sequence[str]) -> list[list[Any]]:
        """The facts of one of `SIGNATURES`, a list for each argument. Boxes are in thousandths."""
        names, ids = np.array(samples, object), np.array(self.ids(samples), object)
        columns: Sequence[Array]
        if predicate in RELATIONS:
            columns = [ids[side] for side in self.pairs(predicate)]
        else:
            columns = {
                "picture": [names[self.known]],
                "object": [names[self.rows], ids],
                "category": [ids, self.categories],
                "box": [ids, *np.rint(1000 * self.boxes).astype(int).T],
            }[predicate]
        return [column.tolist() for column in columns]

    def atoms(self, samples: Sequence[str], predicates: Sequence[str] = ()) -> Iterator[Atom]:
        """The facts of some predicates, or of all."""
        for predicate in predicates or [name for name, _ in SIGNATURES]:
            yield from (
                (predicate, *row) for row in zip(*self.arguments(predicate, samples), strict=True)
            )

    def renamed(self, names: Mapping[str, str]) -> Objects:
        """With categories and arrangements under new names."""
        arrangements = (
            Arrangement(
                names.get(name, name), renamed_rules([rule], names)[0], renamed_rules(more, names)
            )
            for name, rule, more in self.arrangements
        )
        return replace(
            self,
            categories=np.array([names.get(name, name) for name in self.categories], object),
            vocabulary=tuple(names.get(name, name) for name in self.vocabulary),
            arrangements=tuple(arrangements),
        )

    @property
    def codes(self) -> Ints:
        """(objects,): each one's category, as its place in `vocabulary`."""
        places = {name: at for at, name in enumerate(self.vocabulary)}
        return np.array([places[name] for name in self.categories], np.int64)

    def stored(self) -> tuple[dict[str, Array], dict[str, Any]]:
        """Arrays and JSON values for a file of facts."""
        parts: dict[str, Array] = {
            "known": self.known,
            "rows": self.rows,
            "codes": self.codes,
            "boxes": self.boxes,
        }
        about = {"vocabulary": self.vocabulary, "arrangements": self.arrangements}
        return {f"objects.{name}": part for name, part in parts.items()}, about

    @classmethod
    def restored(cls, arrays: Mapping[str, Array], about: Mapping[str, Any]) -> Objects:
        known, rows, codes, boxes = (
            arrays[f"objects.{n}"] for n in ("known", "rows", "codes", "boxes")
        )
        arrangements = tuple(Arrangement(n, r, tuple(w)) for n, r, w in about["arrangements"])
        names = np.array(about["vocabulary"], object)
        return cls(known, rows, names[codes], boxes, tuple(names), arrangements)


def renamed_rules(rules: Sequence[str], names: Mapping[str, str]) -> tuple[str, ...]:
    """Lines of ASP, with each string that is one of `names` replaced."""
    quoted = {term(old): term(new) for old, new in names.items()}
    return tuple(re.sub(r'"(?:\\.|[^"\\])*"', lambda s: quoted.get(s[0], s[0]), r) for r in rules)
