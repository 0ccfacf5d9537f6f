"""Manifests as they are published: a row for each sample, with its photo or text and its label."""

from __future__ import annotations

import json
import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from neurosym.core.columns import PATH_COLUMNS, find_column, match_name
from neurosym.core.errors import InputError, listing
from neurosym.core.groups import group_column
from neurosym.data.filters import matching_rows
from neurosym.data.frames import Table
from neurosym.data.images import EncodedPhotos, is_photo_name
from neurosym.data.photo_index import PhotoIndex, spread
from neurosym.data.sample_set import Origin, Samples, as_labels, named_labels
from neurosym.data.tables import read_table
from neurosym.data.text import TEXT_COLUMNS

LABEL_COLUMNS = ("label", "class", "target")
_OTHER_LABELS = ("labels", "targets", "gold_label", "class_name", "y")
_ID_COLUMNS = ("image_id", "image_name", "img_id", "img", "photo_id", "id")
_TEXT_PAIRS = (
    ("text", "text_pair"),
    ("premise", "hypothesis"),
    ("sentence1", "sentence2"),
    ("question1", "question2"),
    ("question", "sentence"),
    ("text_a", "text_b"),
)
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ManifestOptions:
    """Which columns and rows of a manifest are taken. See `load_data`."""

    path_column: str | None = None
    text_column: tuple[str, ...] = ()
    label_column: tuple[str, ...] = ()
    root: str | None = None
    where: tuple[str, ...] = ()
    ignore_columns: tuple[str, ...] = ()

    def stated(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value}


def read_manifest(file: Path, selection: ManifestOptions) -> Samples:
    """The samples that a table's file lists."""
    # Ids and labels keep their spelling: 007 is not 7.
    text = [*PATH_COLUMNS, *_ID_COLUMNS, *TEXT_COLUMNS, *sum(_TEXT_PAIRS, ())]
    text += [*selection.text_column, *filter(None, [selection.path_column])]
    if len(selection.label_column) < 2:
        text += selection.label_column or (*LABEL_COLUMNS, *_OTHER_LABELS)
    if file.suffix.lower() not in (".parquet", ".pq"):
        return from_table(read_table(file, text=text, strict=False), selection, file)
    samples = from_table(read_table(file), selection, file)
    (label, *_) = samples.origin.options.get("label_column", [None])
    if samples.labels is None or not (classes := _class_names(file, label)):
        return samples
    return replace(samples, **named_labels(samples.labels, classes))


def from_table(
    table: pd.DataFrame, selection: ManifestOptions, file: Path | None = None
) -> Samples:
    """The samples that a table lists. Paths start from its file's folder, or the current one."""
    if table.empty:
        raise InputError(f"There are no samples in {file or 'the table'}.")
    ignored = [find_column(table, name) for name in selection.ignore_columns]
    if selection.where:
        table = table[matching_rows(table, selection.where)]
    table = table.drop(columns=ignored)
    home = file.parent if file else Path.cwd()
    root = Path(selection.root or home).expanduser().absolute()
    if not root.is_dir():
        raise InputError(f"The root {selection.root} is not a folder.")

    texts = [find_column(table, name) for name in selection.text_column]
    if len(texts) > 2 or (texts and selection.path_column):
        raise InputError("Give one path column, one text column, or two for a pair of texts.")
    labels = [find_column(table, name) for name in selection.label_column] or label_columns(table)
    path = None
    if not texts and not selection.path_column and _first(table, PATH_COLUMNS) is None:
        texts = text_columns(table)
    if texts:
        cells = [_cells(table, column) for column in texts]
        samples = Samples.of(list(zip(*cells, strict=True)) if len(cells) == 2 else cells[0])
    else:
        photos = _photos(table, selection, PhotoIndex(root, bool(selection.root)), file)
        path, samples = photos or (None, _rows(table.drop(columns=labels)))
    taken = replace(
        selection,
        path_column=None if path is None else str(path),
        text_column=tuple(map(str, texts)),
        label_column=tuple(map(str, labels)),
        root=selection.root
        and str(os.path.relpath(root, home) if root.drive == home.drive else root),
    )
    _say_what_was_guessed(selection, taken, file)
    return replace(
        samples,
        labels=_labels(table, labels) if labels else None,
        label_names=taken.label_column if len(labels) > 1 else None,
        columns=table.drop(columns=[*texts, *([] if path is None else [path]), *labels]),
        origin=Origin(file, taken.stated()),
    )


def applicable(options: Mapping[str, Any], file: Path) -> dict[str, Any]:
    """Of another manifest's options, those that name columns which this file has too."""
    if not options:
        return {}
    table, found = read_table(file, strict=False), {}
    for option in "path_column", "text_column", "label_column":
        names = options.get(option, [])
        if all(match_name(table, name) for name in ([names] if isinstance(names, str) else names)):
            found[option] = names or None
    ignored = [name for name in options.get("ignore_columns", ()) if match_name(table, name)]
    return found | {"ignore_columns": ignored}


def _first(names: Any, wanted: Sequence[str]) -> Any:
    """The first of `wanted` among a table's columns or an item's keys, as it is spelt there."""
    found = next(filter(None, (match_name(names, name) for name in wanted)), [None])
    if len(found) > 1:
        raise InputError(f"The columns {listing(found)} have one name. Rename one.")
    return found[0]


def text_columns(names: Any) -> list[Any]:
    """The column or the pair of columns that by its name has the texts."""
    for wanted in (*_TEXT_PAIRS, *zip(TEXT_COLUMNS)):
        if None not in (found := [_first(names, [name]) for name in wanted]):
            return found
    return []


def label_columns(names: Any) -> list[Any]:
    """The column that by its name has the labels, if any. Beside `x`, `y` may be a place."""
    others = [name for name in _OTHER_LABELS if name != "y" or not match_name(names, "x")]
    found = _first(names, (*LABEL_COLUMNS, *others))
    return [] if found is None else [found]


def _labels(table: pd.DataFrame, columns: list[Any]) -> Any:
    if len(columns) == 1:
        if missing := int(table[columns[0]].isna().sum()):
            raise InputError(
                f"{missing} of the {len(table)} samples have no label. To leave them out, add "
                f"--where \"{columns[0]} != ''\"."
            )
        return as_labels(table[columns[0]])
    try:
        return as_labels(table[columns].to_numpy(float, na_value=float("nan")))
    except (TypeError, ValueError) as error:
        raise InputError(f"Several label columns must all hold numbers. {error}") from error


def _cells(table: pd.DataFrame, column: Any) -> list[str]:
    if missing := int(table[column].isna().sum()):
        raise InputError(f"{missing} rows of the manifest have no {column}.")
    return [str(cell) for cell in table[column].tolist()]


def _photos(
    table: pd.DataFrame, selection: ManifestOptions, index: PhotoIndex, file: Path | None
) -> tuple[Any, Samples] | None:
    """The column that has the photos, and them. Failing a known name, its cells show which."""
    stated = selection.path_column
    named = find_column(table, stated) if stated else _first(table, PATH_COLUMNS)
    if named is not None:
        if (samples := _photos_in(table, named, index)) is None:
            raise InputError(
                f"None of the manifest's photos exists; the first would be "
                f"{index.folder / str(table[named].iloc[0])}. Say where they are with --root."
            )
        return named, samples
    full = [column for column in table if table[column].notna().all()]
    files = [column for column in full if _looks_like_photos(table[column])]
    ids = [column for name in _ID_COLUMNS for column in match_name(full, name)]
    if ids and match_name(ids, "id") == ids and not (selection.root or file):
        ids = []  # The current folder is not searched for any DataFrame that has an `id`.
    for columns in files, ids[:1]:
        found = {column: _photos_in(table, column, index, guessed=True) for column in columns}
        if len(existing := [(c, samples) for c, samples in found.items() if samples]) == 1:
            return existing[0]
        if existing:
            raise InputError(
                f"The columns {listing(dict(existing))} all name photos. Choose with --path-column."
            )
    if files:
        return _photos(table, replace(selection, path_column=str(files[0])), index, file)
    return None


def _rows(table: pd.DataFrame) -> Samples:
    """A table with no photos and no texts holds the model's inputs, and perhaps whose they are."""
    group = group_column(table)
    inputs = table if group is None else table.drop(columns=[group])
    if inputs.columns.empty:
        raise InputError("The table has no column of photos, of texts or of a model's inputs.")
    named = table.index.inferred_type == "string" and table.index.is_unique
    return Samples.of(Table(inputs), table.index.tolist() if named else None)


def _looks_like_photos(cells: pd.Series[Any]) -> bool:
    return all(
        "bytes" in cell if isinstance(cell, dict) else is_photo_name(str(cell).strip())
        for cell in spread(cells.tolist())
    )


def _photos_in(
    table: pd.DataFrame, column: Any, index: PhotoIndex, guessed: bool = False
) -> Samples | None:
    cells = table[column]
    if isinstance(cells.iloc[0], dict | bytes):
        # Hugging Face's Parquet files hold each photo as {"bytes": ..., "path": ...}.
        stored = [cell if isinstance(cell, dict) else {"bytes": cell} for cell in cells]
        names: list[Any] = [cell.get("path") for cell in stored]
        if any(cell.get("bytes") for cell in stored):
            photos = EncodedPhotos([cell.get("bytes") or b"" for cell in stored])
            return Samples.of(photos, names if all(names) and not _twice(names) else None)
        table = pd.DataFrame({column: names})
    paths = [cell.strip().replace("\\", "/") for cell in _cells(table, column)]
    if guessed and not index.has_most(paths):
        return None
    if twice := _twice(paths):
        raise InputError(f"The manifest lists these photos twice: {listing(twice)}.")
    files = index.find(paths)
    if files and not all(map(os.path.isfile, spread(files))):
        missing = [name for name, file in zip(paths, files, strict=True) if not file.is_file()]
        logger.warning("%d of the photos do not exist: %s.", len(missing), listing(missing, 3))
    return None if files is None else Samples.of(files, paths)


def _twice(names: Sequence[Any]) -> list[Any]:
    index = pd.Index(names)
    return list(index[index.duplicated()])


def _class_names(file: Path, column: str) -> list[str] | None:
    """The names behind a column's numbers, where Hugging Face's `datasets` wrote the file."""
    import pyarrow.parquet

    stored = (pyarrow.parquet.read_schema(file).metadata or {}).get(b"huggingface", "{}")
    feature = json.loads(stored).get("info", {}).get("features", {}).get(column)
    return feature.get("names") if isinstance(feature, dict) else None


def _say_what_was_guessed(
    given: ManifestOptions, taken: ManifestOptions, file: Path | None
) -> None:
    plain = {*PATH_COLUMNS, *TEXT_COLUMNS, *LABEL_COLUMNS}
    guesses = [
        f"{kind} from {listing(columns)} (--{option}-column)"
        for kind, option, stated, columns in [
            ("photos", "path", given.path_column, [*filter(None, [taken.path_column])]),
            ("texts", "text", given.text_column, taken.text_column),
            ("labels", "label", given.label_column, taken.label_column),
        ]
        if not stated and not plain.issuperset(name.casefold() for name in columns)
    ]
    if guesses:
        logger.warning("Taking %s in %s.", " and ".join(guesses), file or "the table")
