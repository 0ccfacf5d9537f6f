"""One pass that learns a network's layers, their layout and its head."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from neurosym.core.errors import InputError
from neurosym.data.images import UnreadablePhotoError
from neurosym.data.samples import Samples, load_inputs
from neurosym.network.hooks import watching
from neurosym.network.layers import INPUT, WRAPPED, Layer, first_tensor, map_tensors
from neurosym.network.loading import as_network
from neurosym.network.model import Batch, Network, evaluating
from neurosym.network.traced import Traced, as_logits

_TRACED_SAMPLES = 2


def trace(model: Any, inputs: Any) -> Traced:
    """Run the first readable input through a model, to learn its layers."""
    if isinstance(model, Traced):
        return model
    network = as_network(model)
    example = network.collate([_first_readable(network, load_inputs(inputs))] * _TRACED_SAMPLES)
    modules = dict(network.module.named_modules())
    events: list[tuple[str, int, bool, torch.Size]] = []
    last_linear: list[tuple[int, Tensor]] = []

    def note(name: str, call: int, before: bool, value: Any) -> None:
        if (tensor := first_tensor(value)) is not None:
            if isinstance(modules[name], nn.Linear) and not before:
                last_linear[:] = [(len(events) - 1, tensor.clone())]
            events.append((name, call, before, tensor.shape))

    if any(isinstance(module, torch.jit.ScriptModule) for module in modules.values()):
        raise InputError("The layers of a TorchScript model cannot be read. Give the nn.Module.")
    with evaluating(network.module), torch.no_grad():
        try:
            with watching(network.module, modules, note):
                output = network.call(map_tensors(example, Tensor.clone))
        except (RuntimeError, ValueError, TypeError, AssertionError) as error:
            shape = map_tensors(example, lambda tensor: tuple(tensor.shape[1:]))
            raise InputError(
                f"The model fails on inputs of shape {shape}: {error}. If it needs preprocessing, "
                "give (model, transform)."
            ) from error
        leaves = [modules[name] for name, *_ in events if not list(modules[name].children())]
        ending = type(leaves[-1]) if leaves else None
        squashing = ending if ending in (nn.Sigmoid, nn.Softmax) else None
        squashing = squashing if _is_probability(first_tensor(output)) else None
        logits = as_logits(output, squashing)
        channels_last = _takes_channels_last(network, example, logits, squashing)
    layers = _layers(events, modules, example)
    head = None
    if last_linear and _same_odds(as_logits(last_linear[0][1], None), logits):
        head = next((c for c in layers.values() if c.order == last_linear[0][0]), None)
    return Traced(
        **vars(network),
        layers=layers,
        example=example,
        head_layer=head if head and len(head.shape) == 1 else None,
        squashing=squashing,
        channels_last=channels_last,
    )


def _is_probability(output: Tensor | None) -> bool:
    return output is not None and bool(((output >= 0) & (output <= 1)).all())


def _same_odds(a: Tensor, b: Tensor) -> bool:
    return a.shape == b.shape and torch.allclose(a.softmax(-1), b.softmax(-1), 1e-2, 1e-6)


def _first_readable(network: Network, samples: Samples) -> Any:
    for position in range(len(samples)):
        try:
            return network.prepare(samples[position])
        except UnreadablePhotoError as error:
            reason = error
    raise InputError(f"None of the {len(samples)} inputs can be read. The last: {reason}")


def _takes_channels_last(
    network: Network, example: Batch, logits: Tensor, squashing: type[nn.Module] | None
) -> bool:
    """Convolutions run faster in this layout, but a model that calls `view` may reject it."""
    convolutions = sum(isinstance(module, nn.Conv2d) for module in network.module.modules())
    if not isinstance(example, Tensor) or example.ndim != 4 or convolutions < 2:
        return False
    try:
        output = network.call(example.clone(memory_format=torch.channels_last))
    except RuntimeError:
        return False
    return _same_odds(as_logits(output, squashing), logits)


def _layers(
    events: list[tuple[str, int, bool, torch.Size]], modules: dict[str, nn.Module], example: Batch
) -> dict[str, Layer]:
    calls = Counter({name: call for name, call, *_ in events})
    photo = example.shape[2:] if isinstance(example, Tensor) and example.ndim == 4 else (1, 1)
    layers, along_sequence = {}, False
    for order, (name, call, before, shape) in enumerate(events):
        module = modules[name]
        if isinstance(module, nn.Conv1d | nn.BatchNorm1d):
            along_sequence = True
        elif isinstance(module, nn.Linear | nn.LayerNorm | nn.Embedding | nn.RNNBase):
            along_sequence = False
        if len(shape) < 2 or _TRACED_SAMPLES not in shape[:2] or not (name or len(modules) == 1):
            continue
        samples, channels = shape.index(_TRACED_SAMPLES), len(shape) - 1
        if len(shape) > 2 and samples == 0 and _channels_first(shape, photo, along_sequence):
            channels = 1
        if samples == channels:
            continue
        positions = (size for axis, size in enumerate(shape) if axis not in (samples, channels))
        full = name.replace(f"{WRAPPED}.", "") + (f"#{call}" if calls[name] > 1 else "")
        full += INPUT if before else ""
        kind, size = type(module).__name__, (shape[channels], *positions)
        layers[full] = Layer(full, name, call, before, kind, size, (samples, channels), order)
    return layers


def _channels_first(shape: torch.Size, photo: Sequence[int], along_sequence: bool) -> bool:
    """Of four axes, the positions are the two that keep the photo's proportions."""
    if len(shape) != 4:
        return along_sequence or len(shape) > 4
    first, last = (abs(np.log(h / w * photo[1] / photo[0])) for h, w in (shape[2:], shape[1:3]))
    return not (last < 0.1 and last < first - 0.1) or shape[2:].numel() == 1


def list_layers(model: Any, inputs: Any) -> pd.DataFrame:
    """The model's layers in the order in which they run, with their shapes."""
    traced = trace(model, inputs)
    default = traced.layer()
    return pd.DataFrame(
        {"layer": c.name, "kind": c.kind, "shape": c.shape, "default": c == default}
        for c in traced.layers.values()
        if not c.before or c == default
    )
