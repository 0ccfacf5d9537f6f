"""Datasets and DataLoaders: the model gets what they yield, with the labels that they yield."""

from __future__ import annotations

import copy
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import torch
from PIL import Image
from torch.utils._pytree import tree_leaves
from torch.utils.data import DataLoader, IterableDataset, Subset, default_collate

from neurosym.core.errors import InputError, listing
from neurosym.core.progress import step
from neurosym.data.dataset_inputs import DatasetInputs
from neurosym.data.items import ItemLayout, is_identifier, label_among, parts_of, unbatched
from neurosym.data.sample_set import Origin, Samples, as_labels, named_labels
from neurosym.data.workers import TASK_SIZE, read_ahead

logger = logging.getLogger(__name__)


def is_dataset(data: Any) -> bool:
    """A DataLoader takes any object with an index, and so do we."""
    plain = Samples, str, bytes, Sequence, Mapping, np.ndarray, torch.Tensor, pd.DataFrame
    indexed = hasattr(data, "__getitem__") and not isinstance(data, (*plain, pd.Series, pd.Index))
    return indexed or isinstance(data, DataLoader)


@dataclass(frozen=True, eq=False)
class _Items:
    """From keys to items, as a DataLoader gets them."""

    dataset: Any
    collate: Callable[[Any], Any] | None = None
    by_batch: bool = False
    """Whether the Dataset itself takes a batch's keys at once."""

    def __call__(self, keys: Sequence[Any]) -> list[Any]:
        if self.by_batch:
            items = self.dataset[keys]
        elif self.collate and getattr(self.dataset, "__getitems__", None):
            items = self.dataset.__getitems__(keys)
        else:
            items = [self.dataset[key] for key in keys]
        return unbatched(self.collate(items), len(keys)) if self.collate else list(items)


def from_dataset(data: Any, inputs: Sequence[str] = (), labels: Sequence[str] = ()) -> Samples:
    """Samples from a Dataset, a DataLoader or a list. Every item is read here for its label."""
    read, batches = _plan(data)
    found = (read(batch if read.collate else batch[:1]) for batch in batches)
    if not (first := next(filter(None, found), None)):
        return Samples.of([])
    layout = ItemLayout.of(first[0], inputs, labels)
    source, noted = _source(read, batches, layout), [*layout.labels, *layout.others]
    if not (noted or read.collate):
        return Samples.of(source)
    quick = read if read.collate else _Items(_without_inputs(read.dataset, layout))

    def look(batch: Sequence[Any]) -> tuple[list[Any], set[Any]]:
        items = quick(batch)
        forms = {shapes(layout.input(item)) for item in items} if read.collate else set()
        return [layout.notes(item) for item in items], forms

    seen = []
    with step("Reading the labels", len(source)) as advance:
        for notes, forms in read_ahead(look, batches, read.dataset):
            seen.append((notes, forms))
            advance(len(notes))
    sizes = [len(notes) for notes, _ in seen]
    if read.collate and not (
        sum(sizes) == len(source)
        and len(set().union(*(forms for _, forms in seen))) == 1
        and _acts_on_each_alone(read, batches[0], layout)
    ):
        source = replace(source, keys=batches, batch_of=np.repeat(range(len(sizes)), sizes))
    table = pd.DataFrame([row for notes, _ in seen for row in notes], columns=noted)
    classes = None if read.collate else _class_names(read.dataset, layout)
    return _labelled(Samples.of(source), table, layout, first[0], classes, bool(labels))


def inputs_of(dataset: Any) -> Samples:
    """A Dataset's samples where their labels are given apart, so that it need not be read twice."""
    read, batches = _plan(dataset)
    if read.collate or not batches:
        return from_dataset(dataset)
    return Samples.of(_source(read, batches, ItemLayout.of(read(batches[0][:1])[0], (), ())))


def _source(read: _Items, batches: list[Sequence[Any]], layout: ItemLayout) -> DatasetInputs:
    source = DatasetInputs(read, layout.input, list(chain(*batches)))
    whole = _whole(read.dataset)
    if read.collate or _library(whole) != "torchvision" or not getattr(whole, "transform", None):
        return source
    photos = replace(source, read=_Items(_changed(read.dataset, partial(_with, transform=None))))
    known = isinstance(photos[0], Image.Image)
    return replace(source, untransformed=(photos, whole.transform) if known else None)


def _labelled(
    samples: Samples, table: pd.DataFrame, layout: ItemLayout, item: Any, classes: Any, stated: bool
) -> Samples:
    keys = list(layout.labels)
    if not keys and layout.others and not isinstance(item, Mapping):
        keys = [label_among(table)]
    if len(parts_of(item)) > 2 and not stated:
        logger.warning(
            "Of each item, taking %s as the input and %s as the label. load_data(data, "
            "input_column=..., label_column=...) chooses others.",
            listing(layout.inputs),
            listing(keys) or "nothing",
        )
    others = table[[key for key in table if key not in keys and not is_identifier(table[key])]]
    others = others.rename(columns=lambda key: key if isinstance(key, str) else f"item {key}")
    taken = {"input_column": layout.inputs, "label_column": tuple(keys)}
    labels = as_labels(table[keys[0]].tolist() if len(keys) == 1 else table[keys]) if keys else None
    return replace(
        samples,
        **({} if labels is None else named_labels(labels, classes)),
        label_names=tuple(map(str, keys)) if len(keys) > 1 else None,
        columns=None if others.columns.empty else others,
        origin=Origin(None, taken),
    )


def _plan(data: Any) -> tuple[_Items, list[Sequence[Any]]]:
    """How items are read, and their keys in batches."""
    loader = data if isinstance(data, DataLoader) else None
    dataset: Any = data if loader is None else loader.dataset
    if isinstance(dataset, IterableDataset) or type(dataset).__name__ == "IterableDataset":
        raise InputError("The data is read more than once, so give a Dataset that has an index.")
    if loader is None:
        if not hasattr(dataset, "__len__"):
            raise InputError("The Dataset has no length. Give it a `__len__`.")
        return _Items(dataset), _in_batches(range(len(dataset)), TASK_SIZE)
    batches = _drawn(loader)
    if loader.batch_sampler is None and batches and isinstance(batches[0][0], list):
        return _Items(dataset, loader.collate_fn, by_batch=True), [keys for (keys,) in batches]
    if loader.batch_sampler is None:
        raise InputError(
            "With batch_size=None, it is not clear whether the DataLoader yields samples or "
            "batches. Give it a batch size, or give its Dataset."
        )
    if loader.collate_fn is default_collate:
        return _Items(dataset), _in_batches(list(chain(*batches)), TASK_SIZE)
    return _Items(dataset, loader.collate_fn), batches


def _drawn(loader: DataLoader[Any]) -> list[Any]:
    """The keys of the loader's batches. Results must repeat, so a shuffled order is sorted again.

    A sample that is drawn twice counts once, or it could be both fitted on and held out.
    """

    def draw(sampler: Any, seed: int) -> list[Any]:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            return [key.tolist() if hasattr(key, "tolist") else key for key in sampler]

    if loader.batch_sampler is None:
        return [[key] for key in draw(loader.sampler, 0)]
    first, second = ([draw(b, 0) for b in draw(loader.batch_sampler, seed)] for seed in (0, 1))
    if loader.batch_size is None or (first == second and not hasattr(loader.sampler, "generator")):
        home = {key: at for at, keys in reversed(list(enumerate(first))) for key in keys}
        new = ([k for k in dict.fromkeys(keys) if home[k] == at] for at, keys in enumerate(first))
        return list(filter(None, new))
    # Shuffling with `drop_last` leaves out other samples each time, so none is left out here.
    listed = getattr(loader.sampler, "indices", None)
    drawn = sorted(draw(loader.sampler, 0)) if listed is None else draw(listed, 0)
    if len(keys := list(dict.fromkeys(drawn))) < len(drawn):
        logger.warning("The sampler repeats samples. Its %d different ones are taken.", len(keys))
    return _in_batches(keys, loader.batch_size)


def _in_batches(keys: Sequence[Any], size: int) -> list[Sequence[Any]]:
    return [keys[start : start + size] for start in range(0, len(keys), size)]


def shapes(value: Any) -> tuple[Any, ...]:
    """The shapes of the arrays in an input."""
    return tuple(getattr(leaf, "shape", None) for leaf in tree_leaves(value))


def _acts_on_each_alone(read: _Items, keys: Sequence[Any], layout: ItemLayout) -> bool:
    """Whether a `collate_fn` makes the same of an item in any company, and keeps the order."""

    def same(a: Any, b: Any) -> bool:
        ours, theirs = (tree_leaves(layout.input(item)) for item in (a, b))
        return shapes(ours) == shapes(theirs) and all(map(np.array_equal, ours, theirs))

    try:
        alone = [item for key in keys for item in read([key])]
        together = [*read(keys), *read(keys[::-1])[::-1]]
        return len(together) == 2 * len(alone) and all(map(same, together, alone * 2))
    except Exception:  # It may need more than one item, and then it does not.
        return False


def _whole(dataset: Any) -> Any:
    return _whole(dataset.dataset) if type(dataset) is Subset else dataset


def _changed(dataset: Any, change: Callable[[Any], Any]) -> Any:
    """The same subset of a changed Dataset."""
    if type(dataset) is Subset:
        return Subset(_changed(dataset.dataset, change), dataset.indices)
    return change(dataset)


def _with(dataset: Any, **attributes: Any) -> Any:
    changed = copy.copy(dataset)
    vars(changed).update(attributes)
    return changed


def _library(dataset: Any) -> str:
    """Whose `__getitem__` a Dataset runs."""
    return str(getattr(type(dataset).__getitem__, "__module__", "")).partition(".")[0]


def _without_inputs(dataset: Any, layout: ItemLayout) -> Any:
    """The same labels from the library's own code, without the cost of decoding or transforming."""
    whole = _whole(dataset)
    if _library(whole) == "torchvision":
        return _changed(dataset, partial(_with, transform=None, loader=str))
    if _library(whole) == "datasets" and whole.format["type"] != "custom":
        return _changed(dataset, lambda one: one.remove_columns(list(layout.inputs)))
    return dataset


def _class_names(dataset: Any, layout: ItemLayout) -> Any:
    whole = _whole(dataset)
    if _library(whole) == "datasets" and layout.labels:
        return getattr(whole.features.get(layout.labels[0]), "names", None)
    as_stored = getattr(whole, "target_transform", True) is None
    return getattr(whole, "classes", None) if as_stored else None
