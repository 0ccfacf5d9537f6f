"""The gradients of the logits at a layer, and the real output after a shift."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from neurosym.core.arrays import Floats
from neurosym.core.bank import Tap
from neurosym.core.errors import InputError
from neurosym.data.arguments import Data, Model
from neurosym.data.samples import Samples, load_inputs
from neurosym.network.capture import resolve
from neurosym.network.layers import pool
from neurosym.network.memory import within_memory
from neurosym.network.model import Batch
from neurosym.network.response import shifted_logits
from neurosym.network.shifts import NoGradientError, Shift, gradient
from neurosym.network.traced import Traced, to_numpy
from neurosym.network.tracing import trace


def _batch_gradients(
    network: Traced, batch: Batch, taps: Sequence[Tap], targets: Sequence[int]
) -> list[Tensor]:
    """(samples, targets, channels) for each tap, from one forward pass."""
    amounts: dict[Tap, Tensor] = {}

    def attach(tap: Tap, maps: Tensor) -> Tensor:
        amounts[tap] = torch.zeros_like(pool(maps, tap.pooling), requires_grad=True)
        return Shift(tap.layer, amounts[tap])(maps)

    logits = network.forward(batch, [(network.layer(t.layer), partial(attach, t)) for t in taps])
    if outside := [target for target in targets if not 0 <= target < logits.shape[1]]:
        raise InputError(f"There is no class {outside[0]} among {logits.shape[1]} outputs.")
    with torch.enable_grad():
        by_target = [gradient(logits[:, k], [amounts[tap] for tap in taps]) for k in targets]
    return [torch.stack(parts, dim=1) for parts in zip(*by_target, strict=True)]


@within_memory
def _tables(
    network: Traced, samples: Samples, taps: Sequence[Tap], targets: Sequence[int]
) -> list[Floats]:
    parts = [
        [to_numpy(part) for part in _batch_gradients(network, batch, taps, targets)]
        for _, batch in network.batches(samples)
    ]
    return list(map(np.concatenate, zip(*parts, strict=True)))


@torch.inference_mode(False)
def gradients(
    model: Model,
    inputs: Data,
    targets: Sequence[int],
    layers: Iterable[Tap | str | None] = (None,),
) -> dict[Tap, Floats]:
    """(samples, targets, channels) for each layer: the gradient of each target's logit.

    It is taken with respect to a shift of the pooled activations, that is, to a vector added at
    every position. Its product with a unit CAV is the directional derivative.
    """
    samples = load_inputs(inputs)
    network = trace(model, samples)
    taps = list(dict.fromkeys(resolve(network, layer) for layer in layers))
    tables = _tables(network, samples, taps, targets)
    # Rounding has a gradient of 0 everywhere. So has class 0 where a single logit z means (0, z).
    if any(targets) and not all(table.any() for table in tables):
        raise NoGradientError
    return dict(zip(taps, tables, strict=True))


def intervene(model: Model, inputs: Data, shifts: Mapping[str | None, Floats | Tensor]) -> Floats:
    """The logits after adding (samples, channels), or one (channels,) vector, to named layers."""
    samples = load_inputs(inputs)
    network = trace(model, samples)
    arrays = {name: to_numpy(s) if isinstance(s, Tensor) else s for name, s in shifts.items()}
    added = [
        Shift(network.layer(name).name, np.broadcast_to(shift, (len(samples), np.shape(shift)[-1])))
        for name, shift in arrays.items()
    ]
    return shifted_logits(network, samples, added)
