"""How much of an audit the report shows, so that it is small and cheap at any data size."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice, zip_longest
from typing import TypeVar

import numpy as np

from neurosym.core.arrays import Bools, Ints

MOST_BYTES = 19_000_000
STRIP = 6
"""Samples in a row under a rule or a concept."""
T = TypeVar("T")


@dataclass(frozen=True)
class Budget:
    """The most of each thing that a page shows."""

    samples: int
    """With their picture or text."""
    passes: int
    """Through the network, for heat maps or for marking words."""
    listed: int = 20_000
    """Samples that can be searched for and opened."""
    reliances: int = 40
    rules: int = 60
    concepts: int = 60
    rows: int = 4000
    """Of any plain table or list."""
    characters: int = 1000
    """Of any one name, sentence or text."""

    @classmethod
    def of(cls, samples: int, concepts: int) -> Budget:
        """Passes grow with what the audit itself read, whatever a pass of this network costs."""
        return cls(min(200 + 10 * concepts, 700), min(max(samples // 15, 30), 200))

    def shrunk(self) -> Budget:
        """About a third as much of everything."""
        less = {name: max(1, most // 3) for name, most in vars(self).items()}
        return Budget(**less | {"characters": max(100, less["characters"])})


def spread(rows: Bools, count: int = STRIP) -> list[int]:
    """Some of the marked rows, from all over the data and the same each time.

    All draws share one order, so that strips reuse each other's pictures where they can.
    """
    order = _shuffled(len(rows))
    return list(map(int, order[rows[order]][:count]))


@lru_cache(4)
def _shuffled(count: int) -> Ints:
    return np.random.default_rng(0).permutation(count)


def in_turn(lists: Iterable[Iterable[T]]) -> Iterator[T]:
    """The first of each list, then the second of each, and so on."""
    return (item for item in chain.from_iterable(zip_longest(*lists)) if item is not None)


def first_distinct(most: int, *wishes: Iterable[T]) -> Sequence[T]:
    """The first `most` distinct items of the wishes, in their order."""
    return list(islice(dict.fromkeys(chain(*wishes)), most))
