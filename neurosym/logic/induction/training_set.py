"""The examples to learn from: concepts and a class for each row, from Facts, a table or a file."""

from __future__ import annotations

import os
from collections.abc import Collection, Hashable, Mapping, Sequence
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
from neurosym.core.groups import group_codes, group_column
from neurosym.logic.induction.features import Features, table_features
from neurosym.logic.induction.repeats import copied_rows

Dataset = Facts | pd.DataFrame
Data = Dataset | PathLike
Together = str | Mapping[str, Hashable] | None
"""A table's column, or for Facts the group of each sample by its name."""
_FEWEST_GROUPS = 10
"""With fewer values, a column that is merely named like a group is a category."""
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
    groups: Ints | None = None
    """(rows,): a number that the rows of one patient, or the copies of one row, share."""
    copies: float = 1.0
    """How often the average row is there."""


def opened(data: Data, target: Hashable) -> Dataset:
    """The data, read from its file if it is one."""
    if isinstance(data, str | os.PathLike):
        from neurosym.data.tables import read_table

        return read_table(data, text=[] if target is None else [str(target)])
    if not isinstance(data, Dataset):
        raise InputError(f"Expected Facts, a DataFrame or a path, not {type(data).__name__}.")
    return data


def target_of(data: Dataset, target: Hashable) -> Array | pd.Series[Any]:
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


def target_codes(data: Dataset, target: Hashable, classes: Sequence[str]) -> Ints:
    """Each row's position in `classes`: past their end for another class, and -1 for none."""
    codes, _, names = classes_of(target_of(data, target))
    number = {name: k for k, name in enumerate(classes)}
    return np.array([*(number.get(name, len(classes)) for name in names), -1])[codes]


def _group_column(table: pd.DataFrame, keep_together: Together) -> Hashable:
    label: Hashable = group_column(table, keep_together)
    guessed = keep_together is None and label is not None
    return None if guessed and table[label].nunique() < _FEWEST_GROUPS else label


def groups_of(data: Dataset, keep_together: Together) -> Ints | None:
    """A number for each row's group, where rows have groups."""
    if isinstance(keep_together, Mapping):
        names = data.samples if isinstance(data, Facts) else map(str, data.index)
        return group_codes(pd.DataFrame({"group": map(keep_together.get, names)}), "group")
    if isinstance(data, pd.DataFrame):
        if keep_together is not None and not match_name(data.columns, keep_together):
            return None
        label = _group_column(data, keep_together)
        return None if label is None else group_codes(data, label)
    if keep_together is not None:
        raise InputError("Facts have no columns. Give `keep_together` as {sample: group}.")
    return None


def training_set(
    data: Data,
    target: Hashable,
    forbid: Collection[str] = (),
    knowledge: str = "",
    keep_together: Together = None,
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
    notes = [f"Rows left out, with no class: {gaps}."] if gaps else []
    groups = groups_of(table, keep_together)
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
        owner = None if isinstance(keep_together, Mapping) else _group_column(table, keep_together)
        if owner in outcomes:
            groups = None
        elif owner is not None:
            unread.add(owner)
            notes.append(
                f"Rows with one {str(owner)!r} were tested together, and no rule cites it."
            )
        outcomes |= unread
        positions = [at for at, label in enumerate(table.columns.tolist()) if label not in outcomes]
        features = table_features(table, positions, knowledge)
    copies = 1.0
    if (copied := copied_rows(features, codes)) is not None:
        copies = len(copied) / len(np.unique(copied))
        if groups is None:
            groups = copied
            notes.append(f"Copies of a row were tested together; there are {copies:.2g} a row.")
    features = replace(features, notes=(*features.notes, *notes))
    return TrainingSet(
        features, codes, tuple(labels), tuple(names), tuple(map(str, unread)), groups, copies
    )
