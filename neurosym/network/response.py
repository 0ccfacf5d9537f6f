"""What the output does when a layer is shifted.

Under a linear head the answer is a matrix product. Anywhere else, the part of the network above
the layer runs again. Both are exact, and both can be differentiated in a shift's amounts.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from neurosym.core.arrays import Floats
from neurosym.core.errors import InputError
from neurosym.data.samples import Samples
from neurosym.network.layers import Layer, pool
from neurosym.network.memory import within_memory
from neurosym.network.model import Batch
from neurosym.network.replay import Replay
from neurosym.network.shifts import Shift, as_tensor
from neurosym.network.traced import Traced, to_numpy

_LOGITS_AT_ONCE = 2**19
_WEIGHTS: WeakKeyDictionary[Traced, dict[Layer, Floats | None]] = WeakKeyDictionary()


class UnusedLayerError(InputError):
    """Shifting a layer does nothing to the output."""


class Response(Protocol):
    """The logits of some samples, on the CPU, as a function of shifts."""

    logits: Tensor
    """(samples, classes): with no shift."""

    def __call__(self, *shifts: Shift) -> Tensor:
        """(samples, classes): with all the shifts at once."""

    def each(self, shift: Shift) -> Iterator[Tensor]:
        """With each of the shift's vectors alone, a few at a time: (samples, few, classes)."""


class LinearResponse:
    """The response of a layer whose mean feeds a linear head of (classes, channels) `weight`."""

    def __init__(self, weight: Floats, logits: Tensor | Floats) -> None:
        self._weight = torch.tensor(weight)
        self.logits = as_tensor(logits, self._weight)

    @torch.enable_grad()
    def __call__(self, *shifts: Shift) -> Tensor:
        return sum((torch.mm(*self._factors(shift)) for shift in shifts), self.logits)

    def each(self, shift: Shift) -> Iterator[Tensor]:
        amounts, effects = self._factors(shift)
        few = max(1, _LOGITS_AT_ONCE // self.logits.numel())
        for amount, effect in zip(amounts.split(few, 1), effects.split(few), strict=True):
            yield torch.addcmul(self.logits[:, None], amount[:, :, None], effect)

    def _factors(self, shift: Shift) -> tuple[Tensor, Tensor]:
        """(samples, vectors) and (vectors, classes)."""
        amounts, weight = pool(as_tensor(shift.amounts, self._weight)), self._weight.T
        if shift.vectors is None:
            return self._per_channel(amounts), weight
        return amounts, self._per_channel(as_tensor(shift.vectors, weight)) @ weight

    def _per_channel(self, rows: Tensor) -> Tensor:
        """A flat vector has a part for each position."""
        return rows.reshape(len(rows), self._weight.shape[1], -1).mean(2)


class ReplayedResponse:
    """The response of one batch, at `layer` or above it."""

    def __init__(self, network: Traced, batch: Batch, layer: Layer) -> None:
        self.padding_mask, self._replay = network.padding_mask(batch), Replay(network, batch, layer)
        self.logits = self._replay.logits.cpu()
        self.maps = self._replay.maps
        """The layer's activations, (samples, channels, *positions)."""

    @torch.enable_grad()
    def __call__(self, *shifts: Shift) -> Tensor:
        layer = self._replay.network.layer
        return self._replay([(layer(shift.layer), shift) for shift in shifts]).cpu()

    def each(self, shift: Shift) -> Iterator[Tensor]:
        count = shift.amounts.shape[1]
        vectors = torch.eye(count) if shift.vectors is None else shift.vectors
        for at in range(count):
            one = slice(at, at + 1)
            yield self(Shift(shift.layer, shift.amounts[:, one], vectors[one]))[:, None]


def responses(
    network: Traced, samples: Samples, layers: Iterable[str], logits: Floats | None = None
) -> Iterator[tuple[list[int], Response]]:
    """Batches of the samples' positions, each with its response to shifts of the named layers.

    With the samples' `logits`, a linear head needs no pass of the network.
    """
    chosen = [network.layer(name) for name in layers]
    if (weight := _shared_weight(network, chosen)) is not None and logits is not None:
        size = max(1, 8 * _LOGITS_AT_ONCE // logits.shape[1])
        for start in range(0, len(logits), size):
            rows = list(range(start, min(start + size, len(logits))))
            yield rows, LinearResponse(weight, logits[rows])
        return
    lowest = min(chosen, key=lambda layer: layer.order)
    for rows, batch in network.batches(samples):
        yield rows, ReplayedResponse(network, batch, lowest)


@within_memory
def shifted_logits(
    network: Traced, samples: Samples, shifts: Sequence[Shift], logits: Floats | None = None
) -> Floats:
    """(samples, classes) under one set of shifts, for which a plain pass beats a replay."""
    layers = [network.layer(shift.layer) for shift in shifts]
    if (weight := _shared_weight(network, layers)) is not None and logits is not None:
        return to_numpy(LinearResponse(weight, logits)(*shifts))
    parts = []
    for rows, batch in network.batches(samples):
        edits = [(layer, shift.take(rows)) for layer, shift in zip(layers, shifts, strict=True)]
        parts.append(to_numpy(network.forward(batch, edits)))
    return np.concatenate(parts)


def linear_weight(network: Traced, layer: Layer) -> Floats | None:
    """The head's (classes, channels) weight, if the logits follow the layer's mean by just that.

    A layer on which the output does not depend is refused.
    """
    if layer not in (known := _WEIGHTS.setdefault(network, {})):
        known[layer] = _tried_weight(network, layer)
    return known[layer]


def _shared_weight(network: Traced, layers: Sequence[Layer]) -> Floats | None:
    weights = [linear_weight(network, layer) for layer in layers]
    return weights[0] if weights and all(weight is not None for weight in weights) else None


def _tried_weight(network: Traced, layer: Layer) -> Floats | None:
    """One large random shift shows whether anything but a mean stands before the head."""
    head = network.head()
    if head is not None and head.layer == layer:
        return head.weight
    before, (maps,) = network.read(network.example, [layer])
    draws = torch.Generator().manual_seed(0)
    level = torch.randn(*maps.shape[:2], *[1] * (maps.ndim - 2), generator=draws)
    noise = (level + torch.randn(maps.shape, generator=draws)) * (float(maps.abs().max()) or 1.0)
    shift = Shift(layer.name, noise)
    change = (network.forward(network.example, [(layer, shift)]) - before).cpu()
    if not change.any():
        raise UnusedLayerError(
            f"The output does not depend on {layer.name}, so neither a shift nor a gradient passes "
            "through it. A model that reads an LSTM's final state does this. Choose a later layer."
        )
    if head is None or head.weight.shape != (*change.shape[1:], maps.shape[1]):
        return None
    expected = LinearResponse(head.weight, torch.zeros_like(change))(shift)
    gap = change - expected
    rounding = max(1e-4, 4 * torch.finfo(maps.dtype).eps)
    size = float(expected.abs().max() + before.abs().max())
    return head.weight if (gap.amax(1) - gap.amin(1)).max() <= rounding * size else None


def log_odds(logits: Tensor, classes: Tensor | None = None) -> Tensor:
    """(samples,): of each sample's class, by default the predicted one, against all others."""
    own = (logits.argmax(1) if classes is None else classes)[:, None]
    return logits.gather(1, own)[:, 0] - logits.scatter(1, own, -torch.inf).logsumexp(1)
