"""A user's own concept bottleneck, given the same methods as one that was fitted here."""

from __future__ import annotations

import copy
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor, nn

from neurosym.bottleneck.base import Bottleneck
from neurosym.bottleneck.labels import TASKS, Groups, checked_groups
from neurosym.bottleneck.stages import Reading
from neurosym.core.arrays import Floats
from neurosym.core.bank import Evidence, Tap
from neurosym.core.errors import InputError, listing, unknown
from neurosym.data.arguments import Data, Model
from neurosym.data.samples import Samples, load_inputs
from neurosym.network.capture import capture
from neurosym.network.layers import Layer
from neurosym.network.replay import Replay
from neurosym.network.tasks import check_classifier
from neurosym.network.traced import Traced, to_numpy
from neurosym.network.tracing import trace

_CHECKED = 32
_SURE = 0.95
"""Where a layer holds log-odds, a concept that is set gets those of this probability."""


class WrappedBottleneck(Bottleneck):
    """Runs `model` as it is. See `wrap_bottleneck`."""

    source = "wrapped"

    def __init__(self, network: Traced, layer: Layer) -> None:
        super().__init__()
        self.model, self._network, self._layer = network.module, network, layer
        self.preprocessing = {"transform": network.transform, "tokenizer": network.tokenizer}
        self.tap = Tap(f"model.{layer.name}")
        linear = (c for c in network.layers.values() if c.before and c.kind == "Linear")
        self._below = [c for c in linear if c.order < layer.order][-1:] or [layer]

    def forward(self, *inputs: Data, **named: Any) -> Any:
        return self.model(*inputs, **named)

    def read(self, samples: Samples) -> Reading:
        taps = Tap(self._below[0].name), Tap(self._layer.name)
        captured = capture(self._network, samples, taps)
        features, values = (captured.activations[tap] for tap in taps)
        nothing = np.zeros((len(values), 1), np.float32)
        # In float32 the probability of large log-odds is 1, from which they cannot be had back.
        probabilities = expit(values.astype(float).clip(-36, 36)) if self.logits else values
        return Reading(captured.samples, features, probabilities, nothing)

    def decide(self, probabilities: Floats) -> Floats:
        values = torch.tensor(probabilities >= 0.5 if self.boolean else probabilities).double()
        if self.logits:
            values = torch.where(values % 1 == 0, values.clamp(1 - _SURE, _SURE), values).logit()
        network, layer = self._network, self._layer
        if (head := self._linear()) is not None:
            outputs = head(values.to(head.weight))
            outputs = nn.functional.pad(outputs, (1, 0)) if outputs.shape[1] == 1 else outputs
        else:
            # Above a bottleneck the input no longer matters, so any one will carry the values.
            replay = Replay(network, network.example, layer)

            def above(part: Tensor) -> Tensor:
                rows = torch.zeros(len(part), dtype=torch.long)
                return replay([(layer, lambda maps: part.to(maps))], rows)

            outputs = torch.cat([above(part) for part in values.split(network.batch_size())])
        return to_numpy(outputs if self.classes else outputs[:, -1:])

    def _linear(self) -> nn.Linear | None:
        head: Any = self.model.get_submodule(self._layer.module)
        return head if self._layer == self._network.head_layer else None

    def whole_head(self) -> nn.Module | None:
        return None if self.logits else self._linear()


def wrap_bottleneck(
    model: Model,
    layer: str,
    concepts: Sequence[str],
    inputs: Data,
    *,
    classes: Sequence[Hashable] | None = None,
    groups: Groups = (),
    logits: bool | None = None,
    task: str = "classification",
) -> WrappedBottleneck:
    """Name the layer of a trained model whose units are `concepts`. The model is copied.

    Some `inputs` show whether the layer holds probabilities or log-odds, unless `logits` says, and
    whether the output really depends on that layer alone.
    """
    if task not in TASKS:
        raise unknown("task", task, TASKS)
    samples, names = load_inputs(inputs), tuple(map(str, concepts))
    network = trace(model, samples)
    check_classifier(network)
    network = replace(network, module=copy.deepcopy(network.module).eval())
    named = network.layer(layer)
    if named.shape != (len(set(names)),) or len(set(names)) < len(names):
        raise InputError(
            f"Layer {layer!r} has the shape {named.shape}, so it is not one unit for each of these "
            f"{len(set(names))} different concepts: {listing(names)}."
        )
    head = network.head_layer or named
    few = samples.take(np.arange(min(len(samples), _CHECKED)))
    seen = capture(network, few, [named.name, head.name])
    values, outputs = seen.activations[Tap(named.name)], seen.logits
    feeds_head = np.array_equal(values, seen.activations[Tap(head.name)])
    wrapped = WrappedBottleneck(network, head if feeds_head else named)
    wrapped.names, wrapped.groups = names, checked_groups(groups, names)
    wrapped.evidence = (Evidence(),) * len(names)
    wrapped.logits = bool(((values < 0) | (values > 1)).any()) if logits is None else logits
    wrapped.boolean = bool(np.isin(values, (0, 1)).all())
    wrapped.classes = tuple(classes or network.classes or range(outputs.shape[1]))
    if len(wrapped.classes) != outputs.shape[1]:
        raise InputError(f"The model has {outputs.shape[1]} classes, not {len(wrapped.classes)}.")
    again = wrapped.decide(wrapped.read(seen.samples).probabilities)
    gap = again - outputs
    if np.ptp(gap, axis=1).max() > 0.02 * max(np.abs(outputs).max(), 1e-6):
        raise InputError(
            f"Layer {layer!r} is not a bottleneck: the output also depends on the input by another "
            "path. Name the layer that everything passes through."
        )
    wrapped.classes = wrapped.classes if task == "classification" else None
    return wrapped.eval()
