"""A backbone as a module that returns features: its pooled layers, or its own output."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from threading import RLock
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from neurosym.core.arrays import Floats, Ints
from neurosym.core.bank import Tap
from neurosym.core.errors import InputError
from neurosym.data.samples import Samples
from neurosym.network.capture import capture, resolve
from neurosym.network.hooks import editing
from neurosym.network.layers import Layer, first_tensor, pool
from neurosym.network.model import Network
from neurosym.network.traced import Traced
from neurosym.network.tracing import trace

OUTPUT = "output"
"""As a layer's name: whatever the backbone returns."""
_hooked = RLock()
"""A hook fires in every thread's pass, so passes that read by hooks take turns."""


class Encoder(nn.Module):
    """Inputs -> (samples, features): the `taps` side by side, or with none, the pooled output.

    The backbone stays in evaluation mode, so its batch statistics never move.
    """

    def __init__(self, network: Network, taps: Sequence[tuple[Layer, str]]) -> None:
        super().__init__()
        self.backbone = copy.deepcopy(network.module).eval().requires_grad_(False)
        self.features = nn.Identity()
        self.taps = tuple(taps)
        self.preprocessing = {"transform": network.transform, "tokenizer": network.tokenizer}
        self.reference = network.reference
        self._traced: dict[Any, Traced] = {}

    @classmethod
    def of(cls, network: Traced, taps: Sequence[Tap] = ()) -> Encoder:
        """On a copy of the backbone. With no taps, a classifier is read in front of its head."""
        if not taps and _classifies(network):
            taps = [resolve(network, None)]
        if [tap.layer for tap in taps] == [OUTPUT] and OUTPUT not in network.layers:
            taps = []
        return cls(network, [(network.layer(tap.layer), tap.pooling) for tap in taps])

    def train(self, mode: bool = True) -> Encoder:
        self.training = mode
        return self

    def forward(self, *args: Any, **kwargs: Any) -> Tensor:
        mask, seen = kwargs.get("attention_mask"), [torch.empty(0)] * len(self.taps)

        def keep(at: int, maps: Tensor) -> None:
            seen[at] = pool(maps, self.taps[at][1], mask)

        if self.taps:
            edits = [(layer, partial(keep, at)) for at, (layer, _) in enumerate(self.taps)]
            with _hooked, editing(self.backbone, edits):
                self.backbone(*args, **kwargs)
        else:
            seen = [pool(_as_maps(self.backbone(*args, **kwargs)), "mean", mask)]
        features: Tensor = self.features(torch.cat(seen, dim=1))
        return features

    def traced(self, samples: Samples) -> Traced:
        """The network that `read` runs, traced once for each device, precision and input size."""
        network = Network(self.backbone if self.taps else self, **self.preprocessing)
        key = network.placement(), getattr(samples[0], "shape", None)
        if key not in self._traced:
            self._traced = {key: trace(network, samples)}
        return self._traced[key]

    def read(self, samples: Samples) -> tuple[Floats, Ints]:
        """The features of the readable samples, through the cache, and those samples' positions."""
        taps = [Tap(layer.name, pooling) for layer, pooling in self.taps] or [Tap("features")]
        captured = capture(self.traced(samples), samples, taps, "Reading features")
        tables = [captured.activations[tap] for tap in taps]
        return tables[0] if len(tables) == 1 else np.hstack(tables), captured.kept

    def describe(self) -> list[dict[str, Any]]:
        """The taps as JSON values."""
        return [{"layer": asdict(layer), "pooling": pooling} for layer, pooling in self.taps]

    @classmethod
    def restore(cls, network: Network, described: Sequence[Mapping[str, Any]]) -> Encoder:
        """The inverse of `describe`."""
        layers = [Layer(**tap["layer"]) for tap in described]
        layers = [replace(c, shape=tuple(c.shape), axes=(c.axes[0], c.axes[1])) for c in layers]
        return cls(network, list(zip(layers, (tap["pooling"] for tap in described), strict=True)))


def _classifies(network: Traced) -> bool:
    """A timm model keeps its class names when its head is taken off, so count its outputs too."""
    if network.head_layer is not None:
        return True
    return bool(network.classes) and network.forward(network.example).shape[1:] == (
        len(network.classes or ()),
    )


def _as_maps(output: Any) -> Tensor:
    """A feature extractor's vectors, tokens or maps as (samples, channels, *positions)."""
    tensor = first_tensor(output[-1] if isinstance(output, list) else output)
    if tensor is None:
        raise InputError(f"The backbone returned a {type(output).__name__} with no features in it.")
    return tensor.transpose(1, 2) if tensor.ndim == 3 else tensor
