"""Samples from folders, manifests, Datasets and arrays, behind one lazy value."""

from __future__ import annotations

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, IterableDataset, Subset

from neurosym.core.arrays import Array, Ints
from neurosym.core.columns import PATH_COLUMNS, composed
from neurosym.core.errors import InputError, listing
from neurosym.data.images import find_photos, is_hidden, is_photo_name, printable
from neurosym.data.tables import find_column, read_table
from neurosym.data.text import TEXT_COLUMNS, load_texts

LABEL_COLUMNS = ("label", "class", "target")
CLUSTER_COLUMNS = ("patient", "patient_id", "subject", "subject_id", "video", "video_id")
_SPLITS = {"train", "training", "val", "valid", "validation", "dev", "test", "testing"}
NO_LABELS = (
    "The data has no labels. Give a folder with a subfolder for each class, a table with `path` "
    "and `label` columns, a Dataset of pairs, or (inputs, labels)."
)
logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Samples:
    """Inputs that are read only when asked for, with names and, where known, labels.

    An input is a `Path` to a photo, a PIL image, a text, or a tensor that is already preprocessed.
    """

    source: Any
    rows: Ints
    """Where each sample is in `source`."""
    names: tuple[str, ...]
    labels: Array | None = None
    columns: pd.DataFrame | None = None
    """A manifest's further columns."""
    class_order: tuple[str, ...] | None = None
    """The class names by index, where a Dataset states them."""

    @classmethod
    def of(cls, source: Any, names: Sequence[str] | None = None, **known: Any) -> Samples:
        rows = np.arange(len(source))
        return cls(source, rows, tuple(map(str, rows) if names is None else names), **known)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, position: int) -> Any:
        item = self.source[int(self.rows[position])]
        paired = isinstance(self.source, Dataset) and isinstance(item, tuple | list)
        return item[0] if paired else item

    def file(self, position: int) -> Path | None:
        """The photo's file, where the sample is one."""
        item = self.source[self.rows[position]] if isinstance(self.source, list) else None
        return item if isinstance(item, Path) else None

    def texts(self) -> list[str]:
        """The samples, where they are texts; else none."""
        if not len(self) or self.file(0) or not isinstance(self[0], str):
            return []
        return [self[at] for at in range(len(self))]

    def cluster_column(self, name: str | None = None) -> Any:
        """The column that no split may cut across: `name`, or one such as `patient` or `video`."""
        table = pd.DataFrame() if self.columns is None else self.columns
        return _first_column(table, CLUSTER_COLUMNS) if name is None else find_column(table, name)

    def clusters(self, name: str | None = None) -> Ints | None:
        """A number for each value of that column. A sample with an empty cell stands alone."""
        if (column := self.cluster_column(name)) is None or self.columns is None:
            return None
        codes = pd.factorize(self.columns[column])[0]
        return np.where(codes < 0, -1 - np.arange(len(codes)), codes)

    def take(self, positions: ArrayLike) -> Samples:
        """Some of the samples, chosen by position or by a mask."""
        chosen = (
            np.arange(len(self))[np.asarray(positions)] if np.size(positions) else self.rows[:0]
        )
        return replace(
            self,
            rows=self.rows[chosen],
            names=tuple(self.names[at] for at in chosen),
            labels=None if self.labels is None else self.labels[chosen],
            columns=None if self.columns is None else self.columns.iloc[chosen],
        )


def load_inputs(inputs: Any) -> Samples:
    """Samples from any form of data or of bare inputs. Labels are kept where there are any."""
    samples = _load(inputs)
    if not len(samples):
        where = f" in {inputs}" if isinstance(inputs, str | os.PathLike) else ""
        raise InputError(f"There are no samples{where}.")
    return samples


def load_labelled(data: Any) -> Samples:
    """As `load_inputs`, where labels are needed."""
    samples = load_inputs(data)
    if samples.labels is None:
        raise InputError(NO_LABELS)
    folders = set(np.unique(samples.labels).tolist()) if isinstance(data, str | os.PathLike) else ()
    nested = all(name.count("/") > 1 for name in samples.names)
    if folders and nested and {str(name).casefold() for name in folders} <= _SPLITS:
        raise InputError(
            f"{data} holds the splits {listing(sorted(folders))}, not classes. Give one of them."
        )
    return samples


def _load(data: Any) -> Samples:
    if isinstance(data, Samples):
        return data
    if isinstance(data, str | os.PathLike):
        path = Path(data).expanduser().absolute()
        if not path.exists():
            raise InputError(f"{data} does not exist.")
        if path.is_dir():
            return _from_folder(path)
        if path.suffix.lower() == ".conllu":
            return Samples.of(load_texts(path))
        text = (*PATH_COLUMNS, *TEXT_COLUMNS, *LABEL_COLUMNS)
        return _from_manifest(read_table(path, text=text), path.parent)
    if isinstance(data, pd.DataFrame):
        return _from_manifest(data, Path.cwd())
    if isinstance(data, DataLoader):
        chosen = getattr(data.sampler, "indices", None)
        return _from_dataset(data.dataset if chosen is None else Subset(data.dataset, chosen))
    if isinstance(data, Dataset):
        return _from_dataset(data)
    if isinstance(data, tuple) and len(data) == 2 and _is_labels(data[1]):
        samples, labels = _load(data[0]), _as_labels(data[1])
        if len(labels) != len(samples):
            raise InputError(f"There are {len(labels)} labels for {len(samples)} inputs.")
        return replace(samples, labels=labels)
    if isinstance(data, Tensor) or (isinstance(data, np.ndarray) and data.dtype.kind not in "OU"):
        return Samples.of(data)
    if isinstance(data, Mapping) or not hasattr(data, "__len__"):
        raise InputError(
            f"A {type(data).__name__} cannot be used as data. Give a folder, a manifest table, a "
            "Dataset, a tensor, a list of photos or texts, or (inputs, labels)."
        )
    items = list(data)
    if all(map(_is_file_name, items)):
        items = [Path(item).absolute() for item in items]
    return Samples.of(items)


def _is_file_name(item: Any) -> bool:
    """One missing photo does not turn a list of paths into a list of texts."""
    if not isinstance(item, str):
        return isinstance(item, Path)
    return (is_photo_name(item) and os.sep in item) or os.path.isfile(item)  # noqa: PTH113


def _is_labels(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str)


def _as_labels(values: Any) -> Array:
    labels = np.asarray(values.detach().cpu() if isinstance(values, Tensor) else values)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise InputError(f"Give one label a sample, not an array of shape {labels.shape}.")
    if missing := int(pd.isna(labels).sum()):
        raise InputError(f"{missing} of the {len(labels)} samples have no label.")
    if labels.dtype.kind in "bf" and (labels == labels.astype(np.int64)).all():
        return labels.astype(np.int64)
    return np.array(labels.tolist())


def subfolders(folder: Path) -> dict[str, list[Path]]:
    """The photos of each subfolder that has any. What this leaves out is named in a warning."""
    entries = [entry for entry in sorted(folder.iterdir()) if not is_hidden(entry)]
    inside: dict[str, list[Path]] = {}
    for entry in filter(Path.is_dir, entries):
        inside.setdefault(composed(printable(entry.name)), []).extend(find_photos(entry))
    if found := {name: photos for name, photos in inside.items() if photos}:
        if empty := sorted(inside.keys() - found.keys()):
            logger.warning("In %s, these folders have no photos: %s.", folder, listing(empty))
        if loose := [e.name for e in entries if is_photo_name(e.name) and not e.is_dir()]:
            logger.warning(
                "In %s, photos in no subfolder are left out: %s.", folder, listing(loose)
            )
    return found


def _from_folder(folder: Path) -> Samples:
    classes = subfolders(folder)
    photos = [photo for group in classes.values() for photo in group] or find_photos(folder)
    labels = np.repeat(list(classes), list(map(len, classes.values()))) if classes else None
    names = [printable("/".join(photo.parts[len(folder.parts) :])) for photo in photos]
    return Samples.of(photos, names, labels=labels)


def _first_column(table: pd.DataFrame, wanted: Sequence[str]) -> Any:
    present = {str(column).strip().casefold() for column in table.columns}
    return next((find_column(table, name) for name in wanted if name in present), None)


def _from_manifest(table: pd.DataFrame, root: Path) -> Samples:
    path, text, label = (
        _first_column(table, c) for c in (PATH_COLUMNS, TEXT_COLUMNS, LABEL_COLUMNS)
    )
    source = text if path is None else path
    if source is None:
        raise InputError(
            f"A manifest needs a `path` or a `text` column; this one has {listing(table.columns)}."
        )
    if missing := int(table[source].isna().sum()):
        raise InputError(f"{missing} rows of the manifest have no {source}.")
    cells = [str(cell) for cell in table[source]]
    known: dict[str, Any] = {
        "labels": None if label is None else _as_labels(table[label]),
        "columns": table.drop(columns=[source] if label is None else [source, label]),
    }
    if path is None:
        return Samples.of(cells, **known)
    names = [cell.strip().replace("\\", "/") for cell in cells]
    if len(set(names)) < len(names):
        twice = pd.Index(names)[pd.Index(names).duplicated()]
        raise InputError(f"The manifest lists these photos twice: {listing(twice)}.")
    files = [root / os.path.expanduser(name) for name in names]  # noqa: PTH111
    if files and not any(file.is_file() for file in files):
        raise InputError(f"None of the manifest's photos exists; the first would be {files[0]}.")
    return Samples.of(files, names, **known)


def _from_dataset(dataset: Any) -> Samples:
    if isinstance(dataset, IterableDataset):
        raise InputError("The data is read more than once, so give a Dataset that has an index.")
    if not hasattr(dataset, "__len__"):
        raise InputError("The Dataset has no length. Give it a `__len__`.")
    if not len(dataset) or not isinstance(first := dataset[0], tuple | list) or len(first) < 2:
        return Samples.of(dataset)
    # A subset's labels and class names are those of the whole, so no input need be read for them.
    whole: Any = dataset
    rows = np.arange(len(dataset))
    while type(whole) is Subset:
        rows = np.asarray(whole.indices)[rows]
        whole = whole.dataset
    as_stored = getattr(whole, "target_transform", True) is None
    if as_stored and len(getattr(whole, "targets", ())) == len(whole):
        labels = _as_labels(whole.targets)[rows]
    else:
        labels = _as_labels([np.asarray(dataset[at][1]) for at in range(len(dataset))])
    order = getattr(whole, "classes", None) if as_stored else None
    if order is None or labels.dtype.kind != "i":
        return Samples.of(dataset, labels=labels)
    names = tuple(map(str, order))
    return Samples.of(dataset, labels=np.array(names)[labels], class_order=names)
