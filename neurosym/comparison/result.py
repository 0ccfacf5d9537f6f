"""What a comparison of concept methods found."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from neurosym.core.bank import ConceptBank
from neurosym.core.theory import Theory
from neurosym.display.comparison import comparison_html, comparison_text

MERGED = "merged"


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Every figure is from samples that took no part in fitting or choosing."""

    table: pd.DataFrame
    """A row for each method, and one for the merged bank."""
    concepts: pd.DataFrame
    """A row for each concept of each of those."""
    banks: Mapping[str, ConceptBank]
    theories: Mapping[str, Theory]
    left_out: Mapping[str, str]
    """Why each other method did not run."""
    samples: Mapping[str, int]
    """How many of the data's samples were there to `fit`, `choose` and `test`."""
    notes: tuple[str, ...]

    @property
    def bank(self) -> ConceptBank:
        """The best detector for each concept. `audit` takes it, or the file that it saves."""
        return self.banks[MERGED]

    @property
    def winners(self) -> dict[str, str]:
        """The method behind each concept of `bank`."""
        return {concept.name: concept.details["method"] for concept in self.bank}

    def summary(self) -> dict[str, Any]:
        """As JSON values."""
        return {
            "rows": self.table.to_dict("records"),
            "concepts": self.concepts.to_dict("records"),
            "winners": self.winners,
            "theories": {method: str(theory) for method, theory in self.theories.items()},
            "left_out": dict(self.left_out),
            "samples": dict(self.samples),
            "notes": list(self.notes),
        }

    def __repr__(self) -> str:
        return comparison_text(self.summary())

    def _repr_html_(self) -> str:
        return comparison_html(self.summary())
