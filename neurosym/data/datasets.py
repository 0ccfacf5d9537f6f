"""Datasets and DataLoaders."""

from typing import Any

import numpy as np
from torch.utils.data import DataLoader, Dataset, IterableDataset, Subset

from neurosym.core.errors import InputError
from neurosym.data.sample_set import Samples, as_labels, named_labels


class _Inputs(Dataset[Any]):
    def __init__(self, dataset: Any) -> None:
        self.dataset = dataset

    def __len__(self) -> int:
        return len(self.dataset)

    def __getitem__(self, row: int) -> Any:
        item = self.dataset[row]
        return item[0] if isinstance(item, tuple | list) else item


def is_dataset(data: Any) -> bool:
    return isinstance(data, Dataset | DataLoader)


def from_dataset(dataset: Any, inputs: tuple[str, ...], labels_in: tuple[str, ...]) -> Samples:
    if isinstance(dataset, DataLoader):
        chosen = getattr(dataset.sampler, "indices", None)
        dataset = dataset.dataset if chosen is None else Subset(dataset.dataset, chosen)
    if isinstance(dataset, IterableDataset):
        raise InputError("The data is read more than once, so give a Dataset that has an index.")
    if not hasattr(dataset, "__len__"):
        raise InputError("The Dataset has no length. Give it a `__len__`.")
    if not len(dataset) or not isinstance(first := dataset[0], tuple | list) or len(first) < 2:
        return Samples.of(_Inputs(dataset))
    # A subset's labels and class names are those of the whole, so no input need be read for them.
    whole: Any = dataset
    rows = np.arange(len(dataset))
    while type(whole) is Subset:
        rows = np.asarray(whole.indices)[rows]
        whole = whole.dataset
    as_stored = getattr(whole, "target_transform", True) is None
    if as_stored and len(getattr(whole, "targets", ())) == len(whole):
        labels = as_labels(whole.targets)[rows]
    else:
        labels = as_labels([np.asarray(dataset[at][1]) for at in range(len(dataset))])
    order = getattr(whole, "classes", None) if as_stored else None
    return Samples.of(_Inputs(dataset), **named_labels(labels, order))
