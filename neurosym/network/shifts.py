"""A shift of a layer, and the gradient with respect to it."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from neurosym.core.arrays import Floats
from neurosym.core.errors import InputError
from neurosym.network.layers import shifted


class NoGradientError(InputError):
    """The output cannot be differentiated with respect to a layer."""

    def __init__(self) -> None:
        super().__init__(
            "No gradient reaches the layer from the output. The model is quantised above it, "
            "detaches it, or reads something else, such as an LSTM's final state. Give the "
            "unquantised model, or choose a later layer."
        )


@dataclass(frozen=True, eq=False)
class Shift:
    """Adds `amounts @ vectors` to a layer."""

    layer: str
    amounts: Tensor | Floats
    """(samples, vectors), the same at every position, or (samples, vectors, *positions)."""
    vectors: Tensor | Floats | None = None
    """(vectors, channels). Without them, there is an amount for each channel."""

    def __call__(self, maps: Tensor) -> Tensor:
        """The shifted maps. If the amounts need a gradient, the pass keeps its graph from here."""
        if getattr(self.amounts, "requires_grad", False):
            torch.set_grad_enabled(True)
        added = as_tensor(self.amounts, maps)
        if self.vectors is not None:
            added = (added.movedim(1, -1) @ as_tensor(self.vectors, maps)).movedim(-1, 1)
        return shifted(maps, added) if added.ndim == 2 else maps + added.to(maps)

    def take(self, rows: Sequence[int]) -> Shift:
        """The shift of some of the samples."""
        return Shift(self.layer, self.amounts[list(rows)], self.vectors)


def as_tensor(values: Tensor | Floats, beside: Tensor) -> Tensor:
    """In float32, on the device of `beside`."""
    tensor = values if isinstance(values, Tensor) else torch.tensor(values)
    return tensor.to(beside.device, torch.float32)


def gradient(
    outputs: Tensor, amounts: Sequence[Tensor], weights: Tensor | None = None
) -> list[Tensor]:
    """The gradient of the outputs' weighted sum with respect to each of `amounts`.

    A path that torch cannot differentiate is refused, where torch would count it as zero.
    """
    if not outputs.requires_grad:
        raise NoGradientError
    weights = torch.ones_like(outputs) if weights is None else weights
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        found = torch.autograd.grad(outputs, amounts, weights, retain_graph=True, allow_unused=True)
    skipped = any("autograd kernel was not registered" in str(one.message) for one in said)
    if skipped or any(part is None for part in found):
        raise NoGradientError
    return list(found)
