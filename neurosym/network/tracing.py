"""One pass that learns a network's layers, their layout and its head."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from neurosym.core.errors import InputError
from neurosym.data.images import UnreadablePhotoError
from neurosym.data.samples import Samples, load_inputs
from neurosym.network.devices import USE_CPU
from neurosym.network.hooks import watching
from neurosym.network.layers import INPUT, WRAPPED, Layer, first_tensor, map_tensors
from neurosym.network.loading import as_network
from neurosym.network.model import Batch, Network, evaluating
from neurosym.network.scores import LastSquash, as_logits, find_scores, scores_in
from neurosym.network.traced import Traced

_Event = tuple[str, int, bool, torch.Size]
"""A module's name, the call's number, whether this is its input, and the tensor's shape."""
_TRACED_SAMPLES = 2
_ALONG_SEQUENCE = nn.Conv1d, nn.BatchNorm1d, nn.AdaptiveAvgPool1d, nn.AdaptiveMaxPool1d


def trace(model: Any, inputs: Any) -> Traced:
    """Run the first readable input through a model, to learn its layers."""
    if isinstance(model, Traced):
        return model
    network = as_network(model)
    first = _first_readable(network, load_inputs(inputs))
    example = network.collate([first] * _TRACED_SAMPLES)
    modules = dict(network.module.named_modules())
    events: list[_Event] = []
    last_linear: list[tuple[int, nn.Linear, Tensor]] = []

    def note(name: str, call: int, before: bool, value: Any) -> None:
        if (tensor := first_tensor(value)) is not None:
            if isinstance(module := modules[name], nn.Linear) and not before:
                entry = next(at for at in reversed(range(len(events))) if events[at][0] == name)
                last_linear[:] = [(entry, module, tensor.clone())]
            events.append((name, call, before, tensor.shape))

    if any(isinstance(module, torch.jit.ScriptModule) for module in modules.values()):
        raise InputError("The layers of a TorchScript model cannot be read. Give the nn.Module.")
    with evaluating(network.module), torch.no_grad():
        try:
            with watching(network.module, modules, note), LastSquash() as seen:
                output = network.call(map_tensors(example, Tensor.clone))
        except (RuntimeError, ValueError, TypeError, IndexError, AssertionError) as error:
            shape = map_tensors(example, lambda tensor: tuple(tensor.shape[1:]))
            moved = network.reference and network.placement()[0].type != "cpu"
            raise InputError(
                f"The model fails on inputs of shape {shape}: {error}. If it needs preprocessing, "
                f"give (model, transform).{f' {USE_CPU}' if moved else ''}"
            ) from error
    order, linear, last_output = last_linear[0] if last_linear else (None, None, None)
    scores_at = find_scores(output, linear)
    scores = scores_in(output, scores_at)
    squashing = seen.squashing(scores)
    logits = as_logits(scores, squashing, seen)
    layers = _layers(events, _sample_axes(network, first, events), modules, example)
    head = None
    if last_output is not None and _same_odds(as_logits(last_output), logits):
        head = next((c for c in layers.values() if c.order == order and len(c.shape) == 1), None)
    traced = Traced(
        **vars(network),
        layers=layers,
        example=example,
        head_layer=head,
        squashing=squashing,
        channels_last=False,
        scores_at=scores_at,
    )
    return _in_quickest_layout(traced, logits)


def _same_odds(a: Tensor, b: Tensor) -> bool:
    """Whether two tables of logits differ by no more than a constant in each row."""
    if a.shape != b.shape:
        return False
    a, b = (logits - logits.mean(-1, keepdim=True) for logits in (a, b))
    return bool((a - b).abs().max() <= 1e-3 * b.abs().max())


def _first_readable(network: Network, samples: Samples) -> Any:
    for position in range(len(samples)):
        try:
            return network.prepare(samples[position])
        except UnreadablePhotoError as error:
            reason = error
    raise InputError(f"None of the {len(samples)} inputs can be read. The last: {reason}")


def _in_quickest_layout(network: Traced, logits: Tensor) -> Traced:
    """Convolutions run faster with channels last, but a model that calls `view` may reject it."""
    convolutions = sum(isinstance(module, nn.Conv2d) for module in network.module.modules())
    if getattr(network.example, "ndim", 0) != 4 or convolutions < 2:
        return network
    turned = replace(network, channels_last=True)
    try:
        return turned if _same_odds(turned.forward(network.example), logits) else network
    except RuntimeError:
        return network


def _sample_axes(network: Network, first: Any, events: list[_Event]) -> list[int | None]:
    """Where each event has its samples. In a Swin block's windows, no axis is just the samples.

    Heads or positions may be as many as the samples by chance, so unless the samples come first
    throughout, a pass with one more shows which axis grows.
    """
    shapes = [shape for *_, shape in events]
    if all(shape[:1] == (_TRACED_SAMPLES,) for shape in shapes):
        return [0] * len(events)
    larger = {}

    def note(name: str, call: int, before: bool, value: Any) -> None:
        if (tensor := first_tensor(value)) is not None:
            larger[name, call, before] = tensor.shape

    names = (name for name, *_ in events)
    with evaluating(network.module), torch.no_grad(), watching(network.module, names, note):
        network.call(network.collate([first] * (_TRACED_SAMPLES + 1)))
    growth = _TRACED_SAMPLES, _TRACED_SAMPLES + 1
    pairs = (list(zip(e[3][:2], larger.get(e[:3], ()), strict=False)) for e in events)
    return [sizes.index(growth) if growth in sizes else None for sizes in pairs]


def _layers(
    events: list[_Event], axes: list[int | None], modules: dict[str, nn.Module], example: Batch
) -> dict[str, Layer]:
    calls = Counter({name: call for name, call, *_ in events})
    photo = example.shape[2:] if isinstance(example, Tensor) and example.ndim == 4 else (1, 1)
    layers, along_sequence = {}, False
    stated: dict[torch.Size, bool] = {}
    for order, (name, call, before, shape) in enumerate(events):
        module = modules[name]
        if isinstance(module, nn.Conv2d | nn.BatchNorm2d | nn.Linear):
            stated[shape] = not isinstance(module, nn.Linear)
        if isinstance(module, _ALONG_SEQUENCE):
            along_sequence = True
        elif isinstance(module, nn.Linear | nn.LayerNorm | nn.Embedding | nn.RNNBase):
            along_sequence = False
        samples, channels = axes[order], len(shape) - 1
        if samples is None or len(shape) < 2 or not (name or len(modules) == 1):
            continue
        if len(shape) > 2 and samples == 0:
            # Where a convolution or a linear layer has had maps of this shape, that settles it.
            known = stated.get(shape) if len(shape) == 4 else None
            first = _channels_first(shape, photo, along_sequence) if known is None else known
            channels = 1 if first else channels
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
    return not (last < 0.1 and last < first - 0.1) or shape[2] * shape[3] == 1


def list_layers(model: Any, inputs: Any) -> pd.DataFrame:
    """The model's layers in the order in which they run, with their shapes."""
    traced = trace(model, inputs)
    default = traced.layer()
    return pd.DataFrame(
        {"layer": c.name, "kind": c.kind, "shape": c.shape, "default": c == default}
        for c in traced.layers.values()
        if not c.before or c == default
    )
