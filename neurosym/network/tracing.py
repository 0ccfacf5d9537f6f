"""One pass that learns a network's layers, their layout and its head."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from PIL import Image
from torch import Tensor, nn

from neurosym.core.errors import InputError, listing
from neurosym.data.arguments import Data, Model
from neurosym.data.images import UnreadablePhotoError
from neurosym.data.samples import Samples, load_inputs
from neurosym.network.agreement import agreeing
from neurosym.network.devices import USE_CPU
from neurosym.network.hooks import main_tensor, watching
from neurosym.network.layers import INPUT, WRAPPED, Layer, map_tensors
from neurosym.network.loading import as_network
from neurosym.network.model import Batch, Network, evaluating
from neurosym.network.padding import mask_given
from neurosym.network.scores import UNDONE, LastSquash, as_logits, find_scores, scores_in
from neurosym.network.tasks import as_task
from neurosym.network.tokens import is_text
from neurosym.network.traced import Traced
from neurosym.network.untrained import still_random

_Event = tuple[str, int, bool, torch.Size]
"""A module's name, the call's number, whether this is its input, and the tensor's shape."""
_TRACED_SAMPLES = 2
_LOOKED_AT = 8
_ALONG_SEQUENCE = nn.Conv1d, nn.BatchNorm1d, nn.AdaptiveAvgPool1d, nn.AdaptiveMaxPool1d
_FAILURES = RuntimeError, ValueError, TypeError, LookupError, AttributeError, AssertionError
logger = logging.getLogger(__name__)


def trace(model: Model, inputs: Data) -> Traced:
    """Run two inputs through a model, to learn its layers and check that we batch them rightly."""
    if isinstance(model, Traced):
        return model
    network, samples = as_network(model), load_inputs(inputs)
    if any(isinstance(part, torch.jit.ScriptModule) for part in network.module.modules()):
        raise InputError("The layers of a TorchScript model cannot be read. Give the nn.Module.")
    _check_nothing_withheld(network, samples)
    try:
        return _traced(network, samples)
    except MisfitError as error:
        if not isinstance(samples[0], Path | Image.Image | Mapping | tuple):
            raise
        try:  # A model that fails on three channels may have been trained on one.
            return _traced(replace(network, photo_mode="L"), samples)
        except _FAILURES:
            raise error from error.__cause__


class MisfitError(InputError):
    """The model fails on its inputs."""


def _check_nothing_withheld(network: Network, samples: Samples) -> None:
    """A single number in a Dataset's item is kept as a column, yet the model may take it."""
    if (taken := samples.origin.options.get("input_column")) and samples.columns is not None:
        takes = network.takes()
        if withheld := [name for name in samples.columns if name in takes and name not in taken]:
            raise InputError(
                f"The model takes {listing(withheld)}, which the items have too. To pass that on, "
                f"give load_data(data, input_column={[*taken, *withheld]})."
            )


def _traced(network: Network, samples: Samples) -> Traced:
    inputs = _two_inputs(network, samples)
    example = network.collate(inputs[:1] * _TRACED_SAMPLES)
    modules = dict(network.module.named_modules())
    events: list[_Event] = []
    linears: list[tuple[int, nn.Linear, Tensor]] = []
    masked: list[str] = []

    def note(name: str, call: int, before: bool, value: Any) -> None:
        if before and not masked and mask_given(modules[name], *value) is not None:
            masked.append(name)
        if (tensor := main_tensor(value)) is not None:
            if isinstance(module := modules[name], nn.Linear) and not before:
                entry = next(at for at in reversed(range(len(events))) if events[at][0] == name)
                linears.append((entry, module, tensor.clone() if tensor.ndim == 2 else tensor[:0]))
            events.append((name, call, before, tensor.shape))

    with evaluating(network.module), torch.no_grad():
        try:
            with watching(network.module, modules, note), LastSquash() as seen:
                output = network.call(map_tensors(example, Tensor.clone))
        except _FAILURES as error:
            raise _misfit(network, example, str(error)) from error
    scores_at = find_scores(output, linears[-1][1] if linears else None)
    scores = scores_in(output, scores_at)
    if scores.shape[:1] != (_TRACED_SAMPLES,):
        raise _misfit(network, example, f"two of them give scores of shape {tuple(scores.shape)}")
    squashing = seen.squashing(scores)
    logits = as_logits(scores, squashing, seen)
    layers = _layers(events, _sample_axes(network, inputs[0], events), modules, example)
    heads = [at for at, _, given in linears if len(given) and _same_odds(as_logits(given), logits)]
    independent = squashing == UNDONE and "softmax" not in seen.name and scores[0].numel() > 1
    traced = Traced(
        **vars(_noting_random(network, {name: modules[name] for name, *_ in events})),
        layers=layers,
        example=example,
        head_layer=next((c for c in layers.values() if c.order in heads[-1:]), None),
        squashing=squashing,
        channels_last=False,
        scores_at=scores_at,
        masked_at=masked[0] if masked else None,
        scores_shape=tuple(scores.shape[1:]),
    )
    if network.output is not None and network.output >= scores[0].numel():
        raise InputError(f"There is no output {network.output} among {scores[0].numel()}.")
    if task := network.task or ("multilabel" if independent else None):
        traced = as_task(traced, task)
    return agreeing(traced, inputs, scores.float())


def _noting_random(network: Network, ran: Mapping[str, nn.Module]) -> Network:
    """Judged only now, since weights may be loaded after the model is built, or never be used."""
    if not (network.drawn and (names := still_random(ran, network.drawn))):
        return network
    note = (
        f"The model is UNTRAINED: the weights of {listing(names, 3)} are random, as its file drew "
        "them, so no finding is about your trained model. Give its checkpoint with --weights."
    )
    logger.warning("%s", note)
    return replace(network, notes=(note, *network.notes), drawn=frozenset())


def _misfit(network: Network, example: Batch, cause: str) -> MisfitError:
    shape = map_tensors(example, lambda tensor: tuple(tensor.shape[1:]))
    moved = network.reference and network.placement()[0].type != "cpu"
    return MisfitError(
        f"The model fails on inputs of shape {shape}: {cause}. If it needs preprocessing, give "
        f"(model, transform).{f' {USE_CPU}' if moved else ''}"
    )


def _same_odds(a: Tensor, b: Tensor) -> bool:
    """Whether two tables of logits differ by no more than a constant in each row."""
    if a.shape != b.shape:
        return False
    a, b = (logits - logits.mean(-1, keepdim=True) for logits in (a, b))
    return bool((a - b).abs().max() <= 1e-3 * b.abs().max())


def _two_inputs(network: Network, samples: Samples) -> list[Any]:
    """Prepared inputs that can share a batch. Of texts, a long and a short one."""
    found = []
    for position in range(len(samples)):
        try:
            found.append(network.prepare(samples[position]))
        except UnreadablePhotoError as error:
            reason = error
        if found and len(found) >= (_LOOKED_AT if is_text(found[0]) else 2):
            break
    if not found:
        raise InputError(f"None of the {len(samples)} inputs can be read. The last: {reason}")
    if is_text(found[0]):
        found.sort(key=lambda text: len(str(text)), reverse=True)
    first, last = (map_tensors(item, lambda t: t.shape) for item in (found[0], found[-1]))
    return [found[0], found[-1] if is_text(found[0]) or first == last else found[0]]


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
        if (tensor := main_tensor(value)) is not None:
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
        if isinstance(module, _ALONG_SEQUENCE) and len(shape) == 3:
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


def list_layers(model: Model, inputs: Data) -> pd.DataFrame:
    """The model's layers in the order in which they run, with their shapes."""
    traced = trace(model, inputs)
    try:
        default = traced.layer()
    except InputError:
        default = None
    return pd.DataFrame(
        {"layer": c.name, "kind": c.kind, "shape": c.shape, "default": c == default}
        for c in traced.layers.values()
        if not c.before or c == default
    )
