"""A table whose columns are a model's inputs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from torch import Tensor

from neurosym.core.arrays import Array, Floats
from neurosym.core.errors import InputError, listing

_IF_A_MANIFEST = "If the table lists photos or texts, give --path-column or --text-column."


@dataclass(frozen=True, eq=False)
class Table:
    """The source of samples that are rows."""

    frame: pd.DataFrame

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, at: int) -> Row:
        return Row(self, at)

    @cached_property
    def numbers(self) -> Floats:
        """(rows, columns). A categorical column of texts gives its codes."""
        frame = self.frame.copy(deep=False)
        for name in frame.select_dtypes("category"):
            frame[name] = _coded(frame[name])
        if texts := [name for name, kind in frame.dtypes.items() if kind.kind not in "biuf"]:
            raise InputError(
                f"The columns {listing(texts)} are not numbers. Give the model as (model, "
                "transform), with a function from a DataFrame to the model's input, or leave them "
                f"out with --ignore-column. {_IF_A_MANIFEST}"
            )
        return frame.to_numpy(float, na_value=np.nan)

    @cached_property
    def columns(self) -> dict[str, Any]:
        """Each column's array, in which a cell is found far sooner than in the frame."""
        return {str(name): cells.array for name, cells in self.frame.items()}

    @cached_property
    def hashes(self) -> Array:
        """(rows,). A number hashes alike, whatever type it was read as."""
        numeric = {name: float for name, kind in self.frame.dtypes.items() if kind.kind in "biuf"}
        return pd.util.hash_pandas_object(self.frame.astype(numeric), index=False).to_numpy()


@dataclass(frozen=True, eq=False, slots=True)
class Row:
    """One input of a model of columns."""

    table: Table
    at: int

    def cells(self) -> dict[str, Any]:
        row = ((name, cells[self.at]) for name, cells in self.table.columns.items())
        return {name: cell.item() if isinstance(cell, np.generic) else cell for name, cell in row}


def collate_rows(
    rows: Sequence[Row], transform: Callable[[pd.DataFrame], Any] | None
) -> Tensor | dict[str, Tensor]:
    """The model's input: the columns in their order, or what `transform` makes of them."""
    parts = [(table, [row.at for row in run]) for table, run in groupby(rows, lambda r: r.table)]
    if transform is None:
        return torch.from_numpy(np.concatenate([table.numbers[at] for table, at in parts]))
    frame = pd.concat([table.frame.iloc[at] for table, at in parts], ignore_index=True)
    try:
        made = transform(frame)
        return {k: _tensor(v) for k, v in made.items()} if isinstance(made, dict) else _tensor(made)
    except Exception as error:  # The user's own function may raise anything.
        raise InputError(
            f"The model's transform fails on a DataFrame of {listing(frame.columns)}: {error!r}. "
            f"{_IF_A_MANIFEST}"
        ) from error


def _coded(cells: pd.Series[Any]) -> pd.Series[Any]:
    return cells.astype(float) if cells.cat.categories.dtype.kind in "biuf" else cells.cat.codes


def _tensor(values: Any) -> Tensor:
    if isinstance(values, pd.DataFrame):
        values = Table(values).numbers
    if sparse.issparse(values):
        values = values.toarray()
    return values.detach() if isinstance(values, Tensor) else torch.tensor(np.asarray(values))
