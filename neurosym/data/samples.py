"""Samples from folders, manifests, Datasets and arrays, behind one lazy value."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from torch import Tensor

from neurosym.core.columns import composed, find_column
from neurosym.core.errors import InputError, listing
from neurosym.core.files import PathLike
from neurosym.core.relocation import check_found
from neurosym.data.arguments import Data
from neurosym.data.datasets import from_dataset, inputs_of, is_dataset
from neurosym.data.filters import matching_rows
from neurosym.data.frames import Table
from neurosym.data.images import find_photos, is_hidden, is_photo_name, printable
from neurosym.data.items import parts_of
from neurosym.data.manifests import ManifestOptions, applicable, from_table, read_manifest
from neurosym.data.sample_set import Origin, Samples, as_labels
from neurosym.data.text import load_texts

__all__ = ["Samples"]

Columns: TypeAlias = str | int | Sequence[str | int] | None

_SPLITS = {"train", "training", "val", "valid", "validation", "dev", "test", "testing"}
_WORDS_IN_LABEL = 3
NO_LABELS = (
    "The data has no labels. Give a folder with a subfolder for each class, a table with `path` "
    "and `label` columns, a Dataset of pairs, or (inputs, labels). --label-column names another."
)
logger = logging.getLogger(__name__)


def load_data(
    data: Data,
    *,
    path_column: str | None = None,
    text_column: Columns = None,
    input_column: Columns = None,
    label_column: Columns = None,
    root: PathLike | None = None,
    where: str | Sequence[str] | None = None,
    ignore_columns: Columns = None,
) -> Samples:
    """Read data once, saying which parts to take. The result goes wherever data does.

    For a manifest, `path_column` has the photos' paths or ids, which start from the folder `root`;
    or `text_column` has the texts, with two names for a pair. `label_column` may be several, for a
    model with several outputs. `where` keeps the rows that pass a filter such as `split == 1`.
    Further columns are searched for slices of errors, unless they are in `ignore_columns`.

    For a Dataset or a DataLoader, `input_column` and `label_column` are the keys or the positions
    of those parts in an item.
    """
    selection = ManifestOptions(
        path_column,
        _several(text_column),
        _several(label_column),
        None if root is None else str(root),
        _several(where),
        _several(ignore_columns),
    )
    samples = _load(data, selection, _several(input_column))
    if not len(samples):
        place = f" in {data}" if isinstance(data, str | os.PathLike) else ""
        raise InputError(f"There are no samples{place}.")
    return samples


def load_inputs(inputs: Any) -> Samples:
    """Samples from any form of data or of bare inputs. Labels are kept where there are any."""
    return load_data(inputs)


def load_labelled(data: Any) -> Samples:
    """As `load_inputs`, where labels are needed."""
    samples = load_inputs(data)
    if samples.labels is None:
        raise InputError(NO_LABELS)
    if samples.origin.path and all(name.count("/") > 1 for name in samples.names):
        folders = np.unique(samples.labels).tolist()
        if {str(name).casefold() for name in folders} <= _SPLITS:
            raise InputError(
                f"{samples.origin.path} holds the splits {listing(folders)}, not classes. Give "
                "one of them."
            )
    return samples


def load_as_audited(summary: Mapping[str, Any], data: Any = None, **options: Any) -> Samples:
    """A run's own data, or other data read with the run's choice of columns, where it has them.

    The run's filter and root hold for its own file alone. `options` are those of `load_data`.
    """
    return _in_audited_order(_load_like(summary, data, options), summary)


def _in_audited_order(samples: Samples, summary: Mapping[str, Any]) -> Samples:
    """A model reads a table by position, so its columns are put as they were in the audit."""
    if not (names := summary.get("input_columns")) or not isinstance(samples.source, Table):
        return samples
    frame = samples.source.frame
    renamed = {find_column(frame, name): name for name in names}
    if list(map(str, frame)) == list(names):
        return samples
    columns = None if samples.columns is None else samples.columns.rename(columns=renamed)
    ordered = frame[list(renamed)].rename(columns=renamed)
    return replace(samples, source=Table(ordered), columns=columns)


def _load_like(summary: Mapping[str, Any], data: Any, options: Mapping[str, Any]) -> Samples:
    audited, kept = summary["data"], dict(summary.get("data_options") or {})
    if data is None and audited is None:
        raise InputError("The run was made from data in memory. Give it with --data.")
    if data is None:
        check_found(data := audited, "--data")
    if not isinstance(data, str | os.PathLike) or not (file := Path(data).expanduser()).is_file():
        return load_data(data, **options)
    if audited is None or file.resolve() != Path(audited).resolve():
        kept = applicable(kept, file)
    elif "root" in kept:
        kept["root"] = file.parent / kept["root"]
    return load_data(data, **(kept | {name: value for name, value in options.items() if value}))


def _several(values: Any) -> tuple[str, ...]:
    several = isinstance(values, Iterable) and not isinstance(values, str)
    return tuple(map(str, values if several else [] if values is None else [values]))


def _load(data: Any, selection: ManifestOptions, parts: tuple[str, ...]) -> Samples:
    """`parts` are the keys or positions of the inputs in a Dataset's items."""
    if is_dataset(data) or _has_items(data, bool(parts or selection.label_column)):
        _refuse(replace(selection, label_column=(), where=(), ignore_columns=()), "a manifest")
        return _narrowed(_from_items(data, parts, selection.label_column), selection)
    if parts:
        raise InputError("`input_column` is for Datasets. Give `path_column` or `text_column`.")
    if isinstance(data, pd.DataFrame):
        return from_table(data, selection)
    if isinstance(data, str | os.PathLike):
        path = Path(data).expanduser().absolute()
        if not path.exists():
            raise InputError(f"{data} does not exist.")
        if not path.is_dir() and path.suffix.lower() != ".conllu":
            return read_manifest(path, selection)
        _refuse(selection, f"a manifest, and {data} is not one")
        samples = _from_folder(path) if path.is_dir() else Samples.of(load_texts(path))
        return replace(samples, origin=Origin(path, {}))
    _refuse(selection, "a manifest")
    return _from_memory(data)


def _has_items(data: Any, stated: bool) -> bool:
    """Whether this is a list whose items have several parts, and not just pairs of texts."""
    if not isinstance(data, list) or not data or not isinstance(data[0], tuple | list | Mapping):
        return False
    texts = all(isinstance(item, tuple) and list(map(type, item)) == [str, str] for item in data)
    if stated or not texts or _is_file_name(data[0][0]):
        return isinstance(data[0], Mapping) or len(parts_of(data[0])) > 1
    seconds = {second for _, second in data}
    few = 1 < len(seconds) <= len(data) / 2
    if labels := few and all(len(text.split()) <= _WORDS_IN_LABEL for text in seconds):
        logger.warning(
            "Taking %s as labels. For pairs of texts, give load_data(data, input_column=[0, 1]).",
            listing(sorted(seconds), 3),
        )
    return labels


def _from_items(data: Any, inputs: Sequence[str], labels: Sequence[str]) -> Samples:
    samples = from_dataset(data, inputs, labels)
    if not isinstance(data, list):
        return samples
    return replace(samples, source=_listed(samples[at] for at in range(len(samples))))


def _narrowed(samples: Samples, selection: ManifestOptions) -> Samples:
    """A Dataset's further parts are columns too."""
    table = pd.DataFrame() if samples.columns is None else samples.columns
    if selection.ignore_columns:
        ignored = [find_column(table, name) for name in selection.ignore_columns]
        samples = replace(samples, columns=table.drop(columns=ignored))
    return samples.take(matching_rows(table, selection.where)) if selection.where else samples


def _refuse(selection: ManifestOptions, needed: str) -> None:
    if stated := selection.stated():
        raise InputError(f"{listing(stated)} can only be given with {needed}.")


def _from_memory(data: Any) -> Samples:
    if isinstance(data, Samples):
        return data
    if isinstance(data, tuple) and len(data) == 2 and _is_labels(data[1]):
        samples, labels = _bare(data[0]), as_labels(data[1])
        if len(labels) != len(samples):
            raise InputError(f"There are {len(labels)} labels for {len(samples)} inputs.")
        return replace(samples, labels=labels, class_order=None, origin=Origin(None, {}))
    if isinstance(data, Tensor) or (isinstance(data, np.ndarray) and data.dtype.kind not in "OU"):
        return Samples.of(data)
    if isinstance(data, Mapping) and data and all(map(is_dataset, data.values())):
        raise InputError(f"The data has the splits {listing(data)}. Give one of them.")
    if isinstance(data, Mapping) or not hasattr(data, "__len__"):
        raise InputError(
            f"A {type(data).__name__} cannot be used as data. Give a folder, a manifest table, a "
            "Dataset, a tensor, a list of photos or texts, or (inputs, labels)."
        )
    return Samples.of(_listed(data))


def _bare(inputs: Any) -> Samples:
    """Inputs whose labels are given apart. All of a list's item is then input."""
    if is_dataset(inputs):
        return inputs_of(inputs)
    return (
        _from_memory(inputs) if isinstance(inputs, list) else _load(inputs, ManifestOptions(), ())
    )


def _listed(inputs: Iterable[Any]) -> list[Any]:
    items = list(inputs)
    return [Path(item).absolute() for item in items] if all(map(_is_file_name, items)) else items


def _is_file_name(item: Any) -> bool:
    """One missing photo does not turn a list of paths into a list of texts."""
    if not isinstance(item, str):
        return isinstance(item, Path)
    return (is_photo_name(item) and os.sep in item) or os.path.isfile(item)  # noqa: PTH113


def _is_labels(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str)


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
