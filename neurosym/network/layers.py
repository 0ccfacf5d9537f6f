"""The places in a network where activations can be read or changed, and their names."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from neurosym.core.errors import unknown

INPUT = ":input"
WRAPPED = "wrapped_model"
"""A submodule of this name adds nothing to the names of the layers inside it."""
POOLINGS = ("mean", "max", "first", "last", "flat")
CELLS, CELLS_A_SIDE = "cells", 7
"""A pooling for pictures that keeps a coarse grid, as (rows, columns, channels) flattened."""


@dataclass(frozen=True)
class Layer:
    """The output or the input of one call of a module.

    Its name is the module's, then `#2` for the second of several calls, then `:input` for the
    input. Whatever the module's own layout, activations are handed out as maps of the shape
    (samples, channels, *positions).
    """

    name: str
    module: str
    call: int
    before: bool
    kind: str
    shape: tuple[int, ...]
    """(channels, *positions), for the input that was traced."""
    axes: tuple[int, int]
    """Where the module keeps samples and channels."""
    order: int
    """Earlier layers have lower numbers."""

    def maps(self, raw: Tensor) -> Tensor:
        """From the module's layout to (samples, channels, *positions), as a view."""
        return raw.movedim(self.axes, (0, 1))

    def raw(self, maps: Tensor) -> Tensor:
        """The inverse of `maps`."""
        return maps.movedim((0, 1), self.axes)


def as_layers(layers: str | nn.Module | Iterable[str | nn.Module | None] | None) -> list[Any]:
    """One layer or several, as a list. A `Sequential` is one."""
    return [layers] if isinstance(layers, str | nn.Module) else list(layers or ())


def float_tensors(value: Any) -> Iterator[Tensor]:
    """The floating-point tensors in tuples, lists and dicts."""
    if isinstance(value, Tensor) and value.is_floating_point():
        yield value
    elif isinstance(value, Mapping | tuple | list):
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from float_tensors(part)


def first_tensor(value: Any) -> Tensor | None:
    """The tensor that a module's tuple or dict is mainly about: its first floating-point one."""
    return next(float_tensors(value), None)


def map_tensors(value: Any, change: Callable[[Tensor], Any]) -> Any:
    """The same tuples, lists and dicts, with every tensor changed."""
    if isinstance(value, Tensor):
        return change(value)
    if isinstance(value, Mapping):
        changed = {key: map_tensors(part, change) for key, part in value.items()}
        return changed if type(value) is dict else type(value)(**changed)
    if isinstance(value, tuple | list):
        parts = [map_tensors(part, change) for part in value]
        return getattr(value, "_make", type(value))(parts)
    return value


def pool(maps: Tensor, pooling: str = "mean", mask: Tensor | None = None) -> Tensor:
    """(samples, channels, *positions) -> (samples, channels), in float32.

    `mask` is (samples, tokens), 0 on padding, which then takes no part. `flat` keeps every
    position as a channel of its own.
    """
    if pooling == CELLS:
        cells = torch.nn.functional.adaptive_avg_pool2d(maps.float(), CELLS_A_SIDE)
        return cells.movedim(1, -1).flatten(1)
    if pooling not in POOLINGS:
        raise unknown("pooling", pooling, POOLINGS)
    maps = maps.float()
    if maps.ndim == 2 or pooling == "flat":
        return maps.flatten(1).clone()
    maps = maps.flatten(2)
    if mask is None or mask.shape[1] != maps.shape[2]:
        if pooling in ("first", "last"):
            return maps[:, :, 0 if pooling == "first" else -1].clone()
        return maps.mean(2) if pooling == "mean" else maps.amax(2)
    real = mask.bool()[:, None]
    if pooling == "mean":
        return maps.masked_fill(~real, 0).sum(2) / real.sum(2)
    if pooling == "max":
        return maps.masked_fill(~real, -torch.inf).amax(2)
    at = real[:, 0].int().argmax(1) if pooling == "first" else real[:, 0].cumsum(1).argmax(1)
    return maps[torch.arange(len(maps)), :, at]


def shifted(maps: Tensor, shift: Tensor) -> Tensor:
    """Add (samples, channels) at every position, which moves each pooling of `maps` by `shift`."""
    flat = shift.shape[1] != maps.shape[1]
    shape = (len(shift), *maps.shape[1:]) if flat else (*shift.shape, *[1] * (maps.ndim - 2))
    return maps + shift.reshape(shape).to(maps)
