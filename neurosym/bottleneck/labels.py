"""What a bottleneck learns from: labels of concepts, and the classes or numbers to predict."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from neurosym.core.arrays import Array, Bools, Floats
from neurosym.core.columns import Column, are_truths, usual_spellings
from neurosym.core.errors import InputError, listing, unknown
from neurosym.data.samples import Samples
from neurosym.data.tables import read_table

MOST_LEVELS = 50
"""Of a column of categories. One with more is a name or an id, not a concept."""
FEWEST_SAMPLES = 10
TASKS = ("classification", "regression")

Groups = Mapping[str, Sequence[str]] | Iterable[Sequence[str]]


@dataclass(frozen=True, eq=False)
class ConceptLabels:
    names: tuple[str, ...]
    table: Floats
    """(samples, concepts): 1 present, 0 absent, NaN unknown."""
    groups: tuple[tuple[str, ...], ...]
    """One for each column of categories."""


def read_labels(table: Any, samples: Samples) -> ConceptLabels:
    """From a frame or a file whose rows match the samples by position; None means the manifest's.

    A column of categories becomes a group of exclusive concepts, such as `colour = red`.
    """
    frame = read_table(table) if isinstance(table, str | os.PathLike) else table
    if frame is None:
        frame = pd.DataFrame() if samples.columns is None else samples.columns
        frame = frame[[c for c in frame if c != samples.cluster_column()]]
        if frame.columns.empty:
            raise InputError(
                "Give `concepts`: a table of labels, a ConceptBank, or words. Without it, the data "
                "must be a manifest with a column for each concept."
            )
    if not isinstance(frame, pd.DataFrame) or frame.columns.empty:
        raise InputError("Concept labels are a DataFrame with a named column for each concept.")
    if len(frame) != len(samples):
        raise InputError(f"There are {len(frame)} rows of concepts for {len(samples)} samples.")
    names: list[str] = []
    labels, groups = [], []
    for label, cells in frame.items():
        column = Column(str(label), cells)
        if column.levels is None or are_truths(column.levels):
            _check_numbers(column)
            parts = {column.name: column.truth()}
        else:
            _check_categories(column, samples.labels)
            parts = _categories(column)
            groups.append(tuple(parts))
        names += parts
        labels += [np.where(column.missing(), np.nan, holds) for holds in parts.values()]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"These concept names are used twice: {listing(twice)}.")
    return ConceptLabels(tuple(names), np.column_stack(labels), tuple(groups))


def _check_numbers(column: Column) -> None:
    values = column.values
    if column.levels is None and len(odd := np.unique(values[(values < 0) | (values > 1)])):
        raise InputError(
            f"Column {column.name!r} should be true or false, not {listing(odd, 3)}. Leave a gap "
            "where a label is unknown, and write categories as words."
        )


def _categories(column: Column) -> dict[str, Bools]:
    """A concept for each level. `Red` among many `red` is the same one."""
    levels = column.levels or []
    usual = usual_spellings(levels, np.bincount(column.values[column.values >= 0]))
    return {
        f"{column.name} = {level}": column.equals(level, exactly=usual is None)
        for level in usual or levels
    }


def _check_categories(column: Column, labels: Array | None) -> None:
    levels = column.levels or []
    if len(levels) > MOST_LEVELS:
        raise InputError(
            f"Column {column.name!r} has {len(levels)} different values, such as "
            f"{listing(levels, 2)}. A concept is yes or no, or one of {MOST_LEVELS} categories at "
            "most. Leave the column out."
        )
    if labels is not None and (np.array(levels)[column.values] == labels.astype(str)).all():
        raise InputError(f"Column {column.name!r} is the label itself. Leave it out.")


def checked_groups(groups: Groups, names: Sequence[str]) -> tuple[tuple[str, ...], ...]:
    """Groups of exclusive concepts, each concept in one at most."""
    listed = list(groups.values() if isinstance(groups, Mapping) else groups)
    if any(isinstance(group, str) for group in listed):
        raise InputError('Each group is a list of concepts, as in groups=[["red", "blue"]].')
    found = tuple(dict.fromkeys(tuple(map(str, group)) for group in listed))
    members = Counter(name for group in found for name in group)
    if strangers := members.keys() - set(names):
        raise unknown("concept", min(strangers), names)
    if twice := [name for name, count in members.items() if count > 1]:
        raise InputError(f"A concept belongs to one group at most, unlike {listing(twice)}.")
    return found


def find_classes(samples: Samples, task: str | None) -> tuple[Hashable, ...] | None:
    """The classes in output order, or None for regression, which fractional labels imply."""
    labels = np.asarray(samples.labels)
    if task not in (None, *TASKS):
        raise unknown("task", task, TASKS)
    if task == "regression" or (task is None and labels.dtype.kind == "f"):
        if labels.dtype.kind not in "if" or not np.isfinite(labels).all():
            raise InputError(f"Regression needs finite numbers, not {listing(labels, 3)}.")
        return None
    found = np.unique(labels).tolist()
    if len(found) > max(1, len(labels) / 2):
        raise InputError(
            f"There are {len(found)} classes among {len(labels)} samples: too few samples a class. "
            'If the labels are amounts, give task="regression".'
        )
    return tuple(name for name in samples.class_order or found if name in found)


def check_enough(samples: Samples, classes: Sequence[Hashable] | None) -> None:
    """Refuse samples from which no head can be learnt."""
    if classes is not None and len(found := np.unique(np.asarray(samples.labels)).tolist()) < 2:
        raise InputError(f"Every sample has the label {found[0]!r}. Give two classes or more.")
    if len(samples) < FEWEST_SAMPLES:
        raise InputError(
            f"A bottleneck needs {FEWEST_SAMPLES} samples or more, not {len(samples)}."
        )


def encode(labels: Array | None, classes: Sequence[Hashable] | None) -> Array:
    """Each label's position among the classes, as integers; for regression, floats."""
    if classes is None:
        return np.asarray(labels, np.float32)
    texts = np.asarray(labels).astype(str)
    codes = pd.Index([str(name) for name in classes]).get_indexer(pd.Index(texts))
    if (codes < 0).any():
        raise InputError(
            f"The model has no class {listing(np.unique(texts[codes < 0]))}. Its classes are "
            f"{listing(classes)}."
        )
    return codes
