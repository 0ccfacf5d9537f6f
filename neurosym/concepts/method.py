"""What every concept method has in common: it learns a bank from what the user has."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from pkgutil import iter_modules
from typing import NamedTuple

import pandas as pd

from neurosym.core.bank import ConceptBank, Tap
from neurosym.core.errors import InputError
from neurosym.core.files import PathLike
from neurosym.data.arguments import ImageTextModel, Masks
from neurosym.data.examples import Examples
from neurosym.data.samples import Samples
from neurosym.network.grids import has_grid
from neurosym.network.traced import Traced


@dataclass(frozen=True, eq=False)
class Materials:
    """All that a method may learn from. Each `need_...` refuses where that was not given."""

    network: Traced
    tap: Tap
    samples: Samples
    examples: Examples | None = None
    """In one set. If they had no class labels, they have the network's predictions."""
    masks: Masks | None = None
    mask_classes: PathLike | Sequence[str] | None = None
    words: Sequence[str] | None = None
    image_text: ImageTextModel | None = None
    count: int = 0
    """The number of concepts that have names."""
    seed: int = 0

    def need_examples(self) -> Examples:
        if self.examples is None:
            raise InputError("It needs concept examples, or the truth.")
        return self.examples

    def need_table(self) -> tuple[Samples, pd.DataFrame]:
        """The examples as inputs, and a column for each concept."""
        examples = self.need_examples()
        return examples.sets[0], pd.DataFrame(examples.labels, columns=list(examples.names))

    def need_words(self) -> Sequence[str]:
        if self.words is None:
            raise InputError("It needs words.")
        return self.words

    def need_masks(self) -> Masks:
        if self.masks is None:
            raise InputError("It needs masks.")
        return self.masks

    @property
    def map_layer(self) -> str | None:
        """The layer if it has a map, and else None, for the method's own default."""
        layer = self.network.layer(self.tap.layer)
        return layer.name if has_grid(self.network, layer) else None

    def as_learnt(self, bank: ConceptBank) -> ConceptBank:
        """Sets of examples are not of the data's kind, so thresholds from them stay open."""
        if self.need_examples().labelled:
            return bank
        return ConceptBank(tuple(replace(concept, threshold_from="examples") for concept in bank))


class Method(NamedTuple):
    """One way to get a bank."""

    learn: Callable[[Materials], ConceptBank]
    """Where it does not apply, it raises an `InputError` that says why."""
    named: bool = True
    """Whether its concepts' names say what they are, as `cluster_3` does not."""


def methods_in(package: str) -> dict[str, Method]:
    """The `METHODS` of every module of a package, by name."""
    names = (module.name for module in iter_modules(import_module(package).__path__))
    tables = (getattr(import_module(f"{package}.{name}"), "METHODS", {}) for name in names)
    return {name: method for table in tables for name, method in table.items()}
