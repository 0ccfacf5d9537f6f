"""Examples of concepts: a set for each concept, or samples with a column for each."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from neurosym.core.arrays import Floats
from neurosym.core.errors import InputError, listing
from neurosym.data.samples import Samples, load_inputs, subfolders

_TRUTH = {"1": 1.0, "1.0": 1.0, "true": 1.0, "yes": 1.0, "0": 0.0, "0.0": 0.0, "false": 0, "no": 0}


@dataclass(frozen=True, eq=False)
class Examples:
    """Sets of samples, and which concepts each sample shows."""

    names: tuple[str, ...]
    sets: tuple[Samples, ...]
    marks: Floats
    """(samples of all sets in turn, concepts): 1 present, 0 absent, NaN unknown."""
    labelled: bool
    """Whether absence was stated. If not, other concepts' examples stand in for it."""


def load_examples(examples: Any, negatives: Any = None) -> Examples:
    """Read a folder of subfolders, `{name: inputs}`, a manifest or `(inputs, table)`.

    Concepts given as sets come back sorted by name, so that their order never matters.
    `negatives` are inputs that show none of the concepts.
    """
    if isinstance(examples, Examples):
        return examples
    if isinstance(examples, str | os.PathLike) and Path(examples).expanduser().is_dir():
        folder = Path(examples).expanduser().absolute()
        if not (examples := subfolders(folder)):
            raise InputError(f"{folder} needs a subfolder of photos for each concept.")
    if isinstance(examples, Mapping):
        by_name = {str(name): inputs for name, inputs in examples.items()}
        if not by_name:
            raise InputError("No concepts were given.")
        names = tuple(sorted(by_name))
        sets = [_concept_set(name, by_name[name]) for name in names]
        marks: Floats = np.repeat(np.eye(len(names)), list(map(len, sets)), axis=0)
    else:
        paired = isinstance(examples, tuple) and len(examples) == 2
        sets = [load_inputs(examples[0] if paired else examples)]
        table = examples[1] if paired else sets[0].columns
        if not isinstance(table, pd.DataFrame):
            raise InputError(
                "Give the concepts as a folder of subfolders, {name: inputs}, a manifest with a "
                "column for each concept, or (inputs, DataFrame)."
            )
        if len(table) != len(sets[0]):
            raise InputError(f"There are {len(table)} rows of concepts for {len(sets[0])} inputs.")
        names, marks = tuple(map(str, table.columns)), concept_marks(table)
    if negatives is not None:
        sets.append(load_inputs(negatives))
        marks = np.vstack([marks, np.zeros((len(sets[-1]), len(names)))])
    return Examples(names, tuple(sets), marks, labelled=not isinstance(examples, Mapping))


def _concept_set(name: str, inputs: Any) -> Samples:
    try:
        return load_inputs(inputs)
    except InputError as error:
        raise InputError(f"Concept {name!r}: {error}") from error


def concept_marks(table: pd.DataFrame) -> Floats:
    """(rows, columns) of 1, 0 and NaN, from columns of yes, no and empty cells."""
    if table.columns.empty:
        raise InputError("The table has no concept columns.")
    marks = np.empty(table.shape)
    for at, (name, column) in enumerate(table.items()):
        codes, values = pd.factorize(column)
        words = [str(value).strip().casefold() for value in values]
        if odd := [word for word in words if word not in _TRUTH]:
            raise InputError(
                f"Concept column {name!r} must be yes or no, but has {listing(odd, 3)}."
            )
        marks[:, at] = np.array([*(_TRUTH[word] for word in words), np.nan])[codes]
    return marks
