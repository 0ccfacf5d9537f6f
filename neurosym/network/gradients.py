"""How the logits respond to a layer: gradients, and the real output after a shift."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from neurosym.core.arrays import Floats
from neurosym.core.bank import Tap
from neurosym.core.errors import InputError
from neurosym.data.samples import load_inputs
from neurosym.network.capture import resolve
from neurosym.network.layers import pool, shifted
from neurosym.network.model import Batch
from neurosym.network.traced import Traced, to_numpy
from neurosym.network.tracing import trace


def batch_gradients(
    network: Traced, batch: Batch, taps: Sequence[Tap], targets: Sequence[int]
) -> list[Tensor]:
    """(samples, targets, channels) for each tap, from one forward pass."""
    shifts: dict[Tap, Tensor] = {}

    def attach(tap: Tap, maps: Tensor) -> Tensor:
        shifts[tap] = torch.zeros_like(pool(maps, tap.pooling), requires_grad=True)
        torch.set_grad_enabled(True)
        return shifted(maps, shifts[tap])

    logits = network.forward(batch, [(network.layer(t.layer), partial(attach, t)) for t in taps])
    if outside := [target for target in targets if not 0 <= target < logits.shape[1]]:
        raise InputError(f"There is no class {outside[0]} among {logits.shape[1]} outputs.")
    if not logits.requires_grad:
        raise InputError("No gradient reaches the layer: the model detaches it, or never uses it.")
    inputs = [shifts[tap] for tap in taps]
    with torch.enable_grad():
        by_target = [
            torch.autograd.grad(
                logits[:, k].sum(), inputs, retain_graph=True, materialize_grads=True
            )
            for k in targets
        ]
    return [torch.stack(parts, dim=1) for parts in zip(*by_target, strict=True)]


@torch.inference_mode(False)
def gradients(
    model: Any, inputs: Any, targets: Sequence[int], layers: Iterable[Tap | str | None] = (None,)
) -> dict[Tap, Floats]:
    """(samples, targets, channels) for each layer: the gradient of each target's logit.

    It is taken with respect to a shift of the pooled activations, that is, to a vector added at
    every position. Its product with a unit CAV is the directional derivative.
    """
    samples = load_inputs(inputs)
    network = trace(model, samples)
    taps = list(dict.fromkeys(resolve(network, layer) for layer in layers))
    parts = [
        [to_numpy(part) for part in batch_gradients(network, batch, taps, targets)]
        for _, batch in network.batches(samples)
    ]
    return dict(zip(taps, map(np.concatenate, zip(*parts, strict=True)), strict=True))


def intervene(model: Any, inputs: Any, shifts: Mapping[str | None, Floats | Tensor]) -> Floats:
    """The logits after adding (samples, channels), or one (channels,) vector, to named layers."""
    samples = load_inputs(inputs)
    network = trace(model, samples)
    arrays = {name: to_numpy(s) if isinstance(s, Tensor) else s for name, s in shifts.items()}
    tables = {
        network.layer(name): np.broadcast_to(shift, (len(samples), np.shape(shift)[-1]))
        for name, shift in arrays.items()
    }
    logits = []
    for rows, batch in network.batches(samples):
        edits = [(c, partial(shifted, shift=torch.tensor(t[rows]))) for c, t in tables.items()]
        logits.append(to_numpy(network.forward(batch, edits)))
    return np.concatenate(logits)
