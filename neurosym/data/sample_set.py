"""The one value that every form of data becomes: inputs that are read only when asked for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from torch import Tensor

from neurosym.core.arrays import Array, Ints
from neurosym.core.errors import InputError
from neurosym.core.groups import group_codes, group_column
from neurosym.data.images import EncodedPhotos


@dataclass(frozen=True)
class Origin:
    """Where samples came from, and which of their columns and rows were taken."""

    path: Path | None
    options: Mapping[str, Any]
    """The arguments with which `load_data` finds the same samples again."""

    def summary(self) -> dict[str, Any]:
        """As a run keeps it."""
        return {"data": self.path and str(self.path), "data_options": dict(self.options)}


@dataclass(frozen=True, eq=False)
class Samples:
    """Inputs that are read only when asked for, with names and, where known, labels.

    An input is a `Path` to a photo, a PIL image, a text, a pair of texts, a tensor that is already
    preprocessed, or a dict or tuple of these for a model that takes several.
    """

    source: Any
    rows: Ints
    """Where each sample is in `source`."""
    names: tuple[str, ...]
    labels: Array | None = None
    """(samples,), or (samples, outputs) where each sample has several."""
    columns: pd.DataFrame | None = None
    """A manifest's further columns."""
    class_order: tuple[str, ...] | None = None
    """The class names by index, where a Dataset states them."""
    label_names: tuple[str, ...] | None = None
    """The columns that several labels came from."""
    values: Array | None = None
    """A regressor's targets, where the labels are the ranges that those lie in."""
    origin: Origin = Origin(None, {})
    digests: dict[str, Any] = field(default_factory=dict)
    """What `fingerprints` has read of the source. Selections of the samples share it."""

    @classmethod
    def of(cls, source: Any, names: Sequence[str] | None = None, **known: Any) -> Samples:
        rows = np.arange(len(source))
        return cls(source, rows, tuple(map(str, rows) if names is None else names), **known)

    def __repr__(self) -> str:
        return f"<{len(self)} samples{f' of {self.origin.path}' * bool(self.origin.path)}>"

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, position: int) -> Any:
        return self.source[int(self.rows[position])]

    def file(self, position: int) -> Path | None:
        """The photo's file, where the sample is one."""
        item = self.source[self.rows[position]] if isinstance(self.source, list) else None
        return item if isinstance(item, Path) else None

    def encoded(self, position: int) -> Path | bytes | None:
        """The photo before it is decoded: its file, or the bytes that a table holds."""
        if isinstance(self.source, EncodedPhotos):
            return self.source.contents[int(self.rows[position])]
        return self.file(position)

    def texts(self) -> list[str]:
        """The samples, where they are single texts; else none."""
        if not len(self) or self.encoded(0) or not isinstance(self[0], str):
            return []
        return [self[at] for at in range(len(self))]

    def cluster_column(self, name: str | None = None) -> Any:
        """The column that no split may cut across: `name`, or one such as `patient` or `video`."""
        return group_column(pd.DataFrame() if self.columns is None else self.columns, name)

    def clusters(self, name: str | None = None) -> Ints | None:
        """A number for each value of that column. A sample with an empty cell stands alone."""
        return group_codes(pd.DataFrame() if self.columns is None else self.columns, name)

    def take(self, positions: ArrayLike) -> Samples:
        """Some of the samples, chosen by position or by a mask."""
        chosen = (
            np.arange(len(self))[np.asarray(positions)] if np.size(positions) else self.rows[:0]
        )
        return replace(
            self,
            rows=self.rows[chosen],
            names=tuple(self.names[at] for at in chosen.tolist()),
            labels=None if self.labels is None else self.labels[chosen],
            values=None if self.values is None else self.values[chosen],
            columns=None if self.columns is None else self.columns.iloc[chosen],
            origin=Origin(None, {}),
        )


def as_labels(values: Any) -> Array:
    """Whole numbers as integers, and a single column as a vector."""
    try:
        labels = np.asarray(values.detach().cpu() if isinstance(values, Tensor) else values)
    except ValueError:
        raise InputError("The samples do not all have the same number of labels.") from None
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim not in (1, 2):
        raise InputError(
            f"Give a label or a row of labels for each sample, not an array of shape "
            f"{labels.shape}. Masks for segmentation are not labels."
        )
    if missing := int(pd.isna(labels).reshape(len(labels), -1).any(axis=1).sum()):
        raise InputError(f"{missing} of the {len(labels)} samples have no label.")
    if labels.dtype == object and isinstance(labels.flat[0], list | np.ndarray):
        return as_labels([list(row) for row in labels])
    if labels.dtype.kind in "buf" and (labels == labels.astype(np.int64)).all():
        return labels.astype(np.int64)
    return np.array(labels.tolist())


def named_labels(labels: Array, classes: Sequence[object] | None) -> dict[str, Any]:
    """`labels` and `class_order` of `Samples`. A number that is no class's, such as -1, stays."""
    if classes is None or labels.dtype.kind != "i" or labels.ndim != 1:
        return {"labels": labels}
    order = tuple(map(str, classes))
    values, codes = np.unique(labels, return_inverse=True)
    names = [order[value] if 0 <= value < len(order) else str(value) for value in values]
    return {"labels": np.array(names)[codes], "class_order": order}
