"""What an exact concept is read from: words of a text, a column, or a person's annotations."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neurosym.core.arrays import Bools, Floats, Ints
from neurosym.core.columns import ColumnTest

Fingerprints = NDArray[np.uint64]


class WordTest(NamedTuple):
    """Holds where a text has one of these words or phrases, whole and in any letter case."""

    words: tuple[str, ...]
    side: int | None = None
    """Of a pair of texts, the one to look in: 0 or 1. None looks in both."""


Definition = WordTest | ColumnTest


def definition_to_json(definition: Definition) -> dict[str, Any]:
    return definition._asdict()


def definition_from_json(stored: Mapping[str, Any]) -> Definition:
    if "words" in stored:
        return WordTest(tuple(stored["words"]), stored.get("side"))
    return ColumnTest(**stored)


@dataclass(frozen=True, eq=False)
class Annotations:
    """Whether a concept is present in particular samples.

    Samples go by their content, so an annotation follows its sample into any order or subset, and
    never lands on another sample of the same name.
    """

    samples: Fingerprints
    """(annotated,), in ascending order."""
    present: Bools

    @classmethod
    def of(cls, samples: Fingerprints, labels: Floats) -> Annotations:
        """From 1, 0 or NaN for each sample. Of two labels for one sample, the first holds."""
        known = np.isfinite(labels)
        distinct, first = np.unique(samples[known], return_index=True)
        return cls(distinct, labels[known][first] == 1)

    def __len__(self) -> int:
        return len(self.samples)

    def among(self, samples: Fingerprints) -> tuple[Ints, Ints]:
        """Which of the samples are annotated, and where in `present`."""
        rows = np.flatnonzero(np.isin(samples, self.samples))
        return rows, np.searchsorted(self.samples, samples[rows])

    def over(self, earlier: Annotations | None) -> Annotations:
        """These, and the earlier ones for other samples."""
        if earlier is None:
            return self
        labels = np.concatenate([self.present, earlier.present]).astype(float)
        return Annotations.of(np.concatenate([self.samples, earlier.samples]), labels)
