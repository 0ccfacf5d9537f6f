"""A Dataset's inputs, read one at a time, exactly as its DataLoader would yield them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from neurosym.core.arrays import Ints


@dataclass(frozen=True, eq=False)
class DatasetInputs:
    """The source of samples that come from a Dataset."""

    read: Callable[[Sequence[Any]], list[Any]]
    """From some of the Dataset's keys to their items, through any `collate_fn`."""
    input: Callable[[Any], Any]
    """From an item to the model's input."""
    keys: Sequence[Any]
    """Each sample's key; with `batch_of`, the keys of each of the loader's batches."""
    batch_of: Ints | None = None
    """Each sample's batch, where its `collate_fn` makes a sample depend on the others there."""
    untransformed: tuple[DatasetInputs, Any] | None = None
    """The photos before the Dataset's transform, and that transform, where it is known."""
    _latest: dict[int, list[Any]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.keys if self.batch_of is None else self.batch_of)

    def __getitem__(self, row: int) -> Any:
        if self.batch_of is None:
            return self.input(self.read([self.keys[row]])[0])
        batch = int(self.batch_of[row])
        if (items := self._latest.get(batch)) is None:
            self._latest.clear()
            items = self._latest[batch] = self.read(self.keys[batch])
        return self.input(items[row - int(self.batch_of.searchsorted(batch))])
