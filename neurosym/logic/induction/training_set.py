"""The examples to learn from: concepts and a class for each row, from Facts, a table or a file."""

from __future__ import annotations

import os
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from neurosym.core.arrays import Array, Ints
from neurosym.core.columns import (
    TRUTH,
    are_truths,
    find_column,
    match_name,
    spelled,
    usual_spellings,
)
from neurosym.core.errors import InputError, LimitError, listing
from neurosym.core.facts import Facts
from neurosym.core.files import PathLike
from neurosym.logic.induction.features import Features, table_features

Data = Facts | pd.DataFrame | PathLike
MOST_CLASSES = 5000


@dataclass(frozen=True)
class TrainingSet:
    features: Features
    codes: Ints
    """(rows,): each row's class."""
    labels: tuple[Hashable, ...]
    names: tuple[str, ...]
    """The labels as text."""
    unread: tuple[str, ...]
    """Forbidden columns that were not even turned into concepts."""


def opened(data: Data, target: Hashable) -> Facts | pd.DataFrame:
    """The data, read from its file if it is one."""
    if isinstance(data, str | os.PathLike):
        from neurosym.data.tables import read_table

        return read_table(data, text=[] if target is None else [str(target)])
    if not isinstance(data, Facts | pd.DataFrame):
        raise InputError(f"Expected Facts, a DataFrame or a path, not {type(data).__name__}.")
    return data


def target_of(data: Facts | pd.DataFrame, target: Hashable) -> Array | pd.Series[Any]:
    """The column to predict."""
    if isinstance(data, pd.DataFrame):
        if target is None and "predicted" not in data.columns:
            raise InputError(f"Name the target, one of these columns: {listing(data.columns)}.")
        column: pd.Series[Any] = data[find_column(data, "predicted" if target is None else target)]
        return column
    known = {"predicted": data.predicted, "label": data.labels}
    if target is None:
        target = "predicted" if data.predicted is not None else "label"
    if target not in known:
        return data.column(str(target))
    if (values := known[str(target)]) is None:
        raise InputError(f"These facts have no {target} classes to learn from.")
    return values


def classes_of(target: Array | pd.Series[Any]) -> tuple[Ints, list[Hashable], list[str]]:
    """Codes, labels and names. In a table, spellings of one class, such as TRUE and yes, merge."""
    seen, distinct = pd.factorize(target)
    found = distinct.tolist()
    counts = np.bincount(seen + 1, minlength=len(found) + 1)[1:]
    keys = texts = [str(label) for label in found]
    if isinstance(target, pd.Series):
        keys = texts = [spelled(label) for label in found]
        if are_truths(filter(None, texts)) and len(set(texts) - {""}) > 2:
            keys = [text and str(TRUTH[text.lower()]) for text in texts]
        keys = usual_spellings(keys, counts) or keys
    commonest = {keys[at]: at for at in np.argsort(counts, kind="stable") if keys[at]}
    ordered = sorted(commonest, key=lambda key: (len(key) * key.isdigit(), key))
    number = {key: k for k, key in enumerate(ordered)}
    codes = np.array([*(number.get(key, -1) for key in keys), -1], np.int32)[seen]
    return codes, [found[commonest[k]] for k in ordered], [texts[commonest[k]] for k in ordered]


def target_codes(data: Facts | pd.DataFrame, target: Hashable, classes: Sequence[str]) -> Ints:
    """Each row's position in `classes`: past their end for another class, and -1 for none."""
    codes, _, names = classes_of(target_of(data, target))
    number = {name: k for k, name in enumerate(classes)}
    return np.array([*(number.get(name, len(classes)) for name in names), -1])[codes]


def training_set(
    data: Data, target: Hashable, forbid: Collection[str] = (), knowledge: str = ""
) -> TrainingSet:
    """A table also gets the tests that the text of the knowledge names, such as "age > 65"."""
    table = opened(data, target)
    codes, labels, names = classes_of(target_of(table, target))
    if not labels:
        raise InputError("There is no row with a class to learn from.")
    if len(labels) > max(20, len(codes) / 2):
        raise InputError(
            f"The target has {len(labels)} values in {len(codes)} rows, so it is a measurement or "
            "a name, not a class. Choose another column, or put its values into bins."
        )
    if len(labels) > MOST_CLASSES:
        raise LimitError(f"The target has {len(labels)} classes; the limit is {MOST_CLASSES}.")
    if gaps := int((codes < 0).sum()):
        kept = np.flatnonzero(codes >= 0)
        table, codes = table.take(kept), codes[kept]
    unread: set[Hashable] = set()
    if isinstance(table, Facts):
        keep = [at for at, name in enumerate(table.concepts) if name != target]
        if len(keep) < len(table.concepts) and target not in ("predicted", "label"):
            concepts = tuple(table.concepts[at] for at in keep)
            table = replace(table, concepts=concepts, bits=table.bits[keep], confidence=None)
        features = Features(replace(table, bits=np.ascontiguousarray(table.bits), confidence=None))
    else:
        outcomes = {find_column(table, "predicted" if target is None else target)}
        if target is None:
            outcomes |= set(match_name(table.columns, "label"))
        unread = set() if knowledge else {c for name in forbid for c in match_name(table, name)}
        outcomes |= unread
        positions = [at for at, label in enumerate(table.columns.tolist()) if label not in outcomes]
        features = table_features(table, positions, knowledge)
    if gaps:
        features = replace(
            features, notes=(*features.notes, f"Rows left out, with no class: {gaps}.")
        )
    return TrainingSet(features, codes, tuple(labels), tuple(names), tuple(map(str, unread)))
