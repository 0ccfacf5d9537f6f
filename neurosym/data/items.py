"""What the parts of a Dataset's item are: the model's inputs, the label, and further columns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Number
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image
from torch import Tensor
from torch.nn.utils.rnn import PackedSequence, pack_sequence, unpack_sequence

from neurosym.core.columns import PATH_COLUMNS, match_name
from neurosym.core.errors import InputError, listing, unknown
from neurosym.data.images import is_photo_name
from neurosym.data.manifests import label_columns, text_columns

Key = str | int
_READY = "input_ids", "pixel_values", "input_values", "input_features"
"""Keys under which Hugging Face's preprocessors leave a model's input."""


def parts_of(item: Any) -> Mapping[Key, Any]:
    """An item's parts, by key or by position. A list of numbers is one part."""
    if isinstance(item, Mapping):
        return item
    several = isinstance(item, tuple | list) and not isinstance(item, PackedSequence)
    if several and not all(isinstance(part, Number) for part in item):
        return dict(enumerate(item))
    return {0: item}


@dataclass(frozen=True)
class ItemLayout:
    """Where an item has its inputs, and which of its other parts may be its label."""

    inputs: tuple[Key, ...]
    labels: tuple[Key, ...]
    """Empty where the values of all items have to show which of `others` it is."""
    others: tuple[Key, ...]
    """Single numbers and texts."""

    @classmethod
    def of(cls, item: Any, inputs: Sequence[str], labels: Sequence[str]) -> ItemLayout:
        """From one item, and the keys or positions that the user stated."""
        parts = parts_of(item)
        taken, label = (tuple(_key(parts, name) for name in names) for names in (inputs, labels))
        rest = {key: part for key, part in parts.items() if key not in (*taken, *label)}
        if isinstance(item, Mapping):
            label = label or tuple(label_columns(rest) or match_name(rest, "y"))
            taken = taken or _named_inputs({k: v for k, v in rest.items() if k not in label})
        else:
            taken = taken or _leading_inputs(rest, keep_last=not label)
            rest = {key: part for key, part in rest.items() if key not in taken}
            if not label and (len(rest) == 1 == len(taken) or not any(map(_single, rest.values()))):
                label = tuple(rest)[:1]
        if not taken:
            raise InputError(
                f"Which of {listing(parts)} is the model's input? Say so with "
                "load_data(data, input_column=...)."
            )
        others = (key for key in rest if key not in (*taken, *label) and _single(rest[key]))
        return cls(taken, label, tuple(others))

    def input(self, item: Any) -> Any:
        """One input as it is, a pair of texts, or several by name or by position."""
        parts = parts_of(item)
        found = [parts[key] for key in self.inputs]
        if len(found) == 1 and self.inputs[0] != "input_ids":
            return found[0]
        if isinstance(item, Mapping) and not all(isinstance(part, str) for part in found):
            return dict(zip(self.inputs, found, strict=True))
        return tuple(found)

    def notes(self, item: Any) -> list[Any]:
        """The labels and then the other parts, as plain values."""
        parts = parts_of(item)
        return [_plain(parts[key]) for key in (*self.labels, *self.others)]


def label_among(table: pd.DataFrame) -> Any:
    """The one column that is no sample's own number or name."""
    if len(found := [key for key in table if not is_identifier(table[key])]) != 1:
        raise InputError(
            f"The label could be at position {' or '.join(map(str, found or table))} of each item, "
            "counting from 0. Say which, with load_data(data, label_column=POSITION)."
        )
    return found[0]


def is_identifier(cells: pd.Series[Any]) -> bool:
    return cells.dtype.kind != "f" and cells.is_unique


def _key(parts: Mapping[Key, Any], name: str) -> Any:
    if found := match_name(parts, name):
        return found[0]
    if name == "-1":
        return list(parts)[-1]
    raise unknown("part of an item", name, parts)


def _single(part: Any) -> bool:
    if isinstance(part, Tensor | np.ndarray):
        return part.shape in ((), (1,))
    return part is None or isinstance(part, Number | np.generic | str | Path)


def _plain(part: Any) -> Any:
    if isinstance(part, Tensor | np.ndarray | np.generic):
        part = part.item() if _single(part) else part.tolist() if part.ndim == 1 else part
    if isinstance(part, Tensor | np.ndarray | Image.Image | Mapping):
        raise InputError(
            f"The label is a {type(part).__name__}, such as a mask or boxes, and not a class or a "
            "row of numbers. If it is a second input, give load_data(data, input_column=[0, 1])."
        )
    return part


def _leading_inputs(parts: Mapping[Key, Any], keep_last: bool) -> tuple[Key, ...]:
    """The first part, and those after it that are arrays, or the second text of a pair."""
    keys = list(parts)
    count = 1
    for key in keys[1 : len(keys) - keep_last]:
        pair = count == 1 and all(_is_text(parts[one]) for one in keys[:2])
        if _single(parts[key]) and not pair:
            break
        count += 1
    return tuple(keys[:count])


def _is_text(part: Any) -> bool:
    return isinstance(part, str) and not is_photo_name(part)


def _named_inputs(parts: Mapping[Key, Any]) -> tuple[Key, ...]:
    arrays = [key for key, part in parts.items() if not _single(part) and _numeric(part)]
    photos = [key for key, part in parts.items() if isinstance(part, Image.Image)]
    if any(key in arrays for key in _READY):
        return tuple(arrays)
    tensors = [key for key in arrays if not isinstance(parts[key], list)]
    if photos or tensors:
        return tuple(key for key in parts if key in (*photos, *tensors))
    paths = [key for name in PATH_COLUMNS for key in match_name(parts, name)]
    return tuple(text_columns(parts) or paths[:1] or arrays)  # type: ignore[arg-type]


def _numeric(part: Any) -> bool:
    if isinstance(part, list):
        return bool(part) and (isinstance(part[0], Number) or _numeric(part[0]))
    return isinstance(part, Tensor | np.ndarray | PackedSequence)


def unbatched(batch: Any, asked: int) -> list[Any]:
    """What a `collate_fn` made of `asked` items, as one item for each sample that it kept."""
    if batch is None:
        return []
    return _split(batch, next(_sizes(batch), asked), top=True)


def _sizes(value: Any) -> Any:
    if isinstance(value, PackedSequence):
        yield int(value.batch_sizes[0])
    elif isinstance(value, Tensor | np.ndarray):
        yield from value.shape[:1]
    elif isinstance(value, Mapping | tuple | list):
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from _sizes(part)


def _split(value: Any, count: int, top: bool = False) -> list[Any]:
    if isinstance(value, PackedSequence):
        return [pack_sequence([one]) for one in unpack_sequence(value)]
    if isinstance(value, Mapping):
        columns = {key: _split(part, count) for key, part in value.items() if part is not None}
        return [{key: cells[at] for key, cells in columns.items()} for at in range(count)]
    nested = isinstance(value, tuple | list) and not all(map(_is_cell, value))
    if nested and (top or all(next(_sizes(part), count) == count for part in value)):
        return list(zip(*(_split(part, count) for part in value), strict=True))
    if _is_cell(value):
        return [value] * count
    if not isinstance(value, Tensor | np.ndarray | tuple | list) or len(value) != count:
        raise InputError(
            f"The DataLoader's collate_fn yields a {type(value).__name__} that does not have one "
            "row for each sample. Its tensors must have the samples on their first axis."
        )
    return list(value)


def _is_cell(value: Any) -> bool:
    return isinstance(value, Image.Image) or (_single(value) and not getattr(value, "ndim", 0))
