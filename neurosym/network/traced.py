"""A network whose layers are known: batches go in, logits and activations come out."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from neurosym.core.arrays import Floats
from neurosym.core.errors import InputError, unknown
from neurosym.data.images import UnreadablePhotoError
from neurosym.data.samples import Samples
from neurosym.network.hooks import Edit, editing
from neurosym.network.layers import INPUT, Layer, map_tensors
from neurosym.network.model import Batch, Network, digest, evaluating
from neurosym.network.scores import UNDONE, LastSquash, as_logits, scores_in

_BATCH_VALUES = 8 * 3 * 224 * 224
"""Inputs in a batch for two CPU cores. Larger batches leave the cache, and run slower."""


@dataclass(frozen=True, eq=False)
class Head:
    """A last linear layer whose output is the logits: `activations @ weight.T + bias`."""

    layer: Layer
    weight: Floats
    """(classes, channels). A single logit z stands for the two classes (0, z)."""
    bias: Floats


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Traced(Network):
    """A network whose layers are known. Every function that takes a model takes this too."""

    layers: Mapping[str, Layer]
    example: Batch
    """The traced batch."""
    head_layer: Layer | None
    squashing: str | None
    """How logits are had from a model that returns probabilities."""
    channels_last: bool
    scores_at: int = 0
    """Which of the tensors that the model returns holds its scores."""

    def layer(self, name: str | None = None) -> Layer:
        """The named layer. By default, the input of the last linear layer."""
        if name is None:
            for kind in nn.Linear, nn.modules.conv._ConvNd:
                for layer in reversed(list(self.layers.values())):
                    if layer.before and isinstance(self.module.get_submodule(layer.module), kind):
                        return layer
            raise InputError("The model has no linear layer to read in front of. Name a layer.")
        if name in self.layers:
            return self.layers[name]
        module = name.removesuffix(INPUT)
        calls = max((c.call for c in self.layers.values() if c.module == module), default=0)
        if calls > 1:
            raise InputError(
                f"{module!r} runs {calls} times in one pass. Choose a call, from '{module}#1' to "
                f"'{module}#{calls}'."
            )
        outputs = (
            known for known, layer in self.layers.items() if layer.before == (name != module)
        )
        raise unknown("layer", name, outputs)

    def head(self) -> Head | None:
        """The linear map from the default layer to the logits, where it is one."""
        if self.head_layer is None:
            return None
        linear: Any = self.module.get_submodule(self.head_layer.module)
        weight = to_numpy(linear.weight)
        bias = np.zeros(len(weight), np.float32) if linear.bias is None else to_numpy(linear.bias)
        if len(weight) == 1:
            weight, bias = np.vstack([0 * weight, weight]), np.append(0 * bias, bias)
        return Head(self.head_layer, weight, bias)

    def digest(self, layer: Layer) -> str:
        """Identifies the weights below a layer."""
        below = (c for c in self.layers.values() if not c.before and c.order <= layer.order)
        modules = map(self.module.get_submodule, dict.fromkeys(c.module for c in below))
        return digest(weight for module in modules for weight in module.parameters(recurse=False))

    def forward(self, batch: Batch, edits: Sequence[tuple[Layer, Edit]] = ()) -> Tensor:
        """The logits, (samples, classes), with each edit applied to its layer.

        Gradients are off until an edit turns them on, so that no graph is kept below it.
        """
        return self.consume(self.spare(batch), edits)

    def spare(self, batch: Batch) -> Batch:
        """A copy that the module may overwrite, placed and laid out as it needs."""
        batch = self.place(batch)  # The module may have moved since `example` was made.
        if self.channels_last and isinstance(batch, Tensor):
            return batch.clone(memory_format=torch.channels_last)
        copy: Batch = map_tensors(batch, Tensor.clone)
        return copy

    def consume(self, batch: Batch, edits: Sequence[tuple[Layer, Edit]] = ()) -> Tensor:
        """As `forward`, on a batch that is already a `spare`."""
        with evaluating(self.module), editing(self.module, edits), torch.no_grad():
            with LastSquash() if self.squashing == UNDONE else nullcontext() as seen:
                scores = scores_in(self._call_on_any_shape(batch), self.scores_at)
            return as_logits(scores, self.squashing, seen)

    def _call_on_any_shape(self, batch: Batch) -> Any:
        """Many models take one size only, and say so in terms of some inner layer."""
        try:
            return self.call(batch)
        except (RuntimeError, AssertionError, ValueError) as error:
            tensors = isinstance(batch, Tensor) and isinstance(self.example, Tensor)
            shapes = [t.shape[1:] for t in (self.example, batch) if isinstance(t, Tensor)]
            if not tensors or shapes[0] == shapes[1] or isinstance(error, InputError):
                raise
            raise InputError(
                f"The model takes inputs of shape {tuple(shapes[0])}, but fails on one of shape "
                f"{tuple(shapes[1])}: {error}. Give the model's preprocessing with it, as "
                "(model, transform)."
            ) from error

    def read(self, batch: Batch, layers: Sequence[Layer]) -> tuple[Tensor, list[Tensor]]:
        """The logits, and a copy of each layer's maps."""
        seen: dict[Layer, Tensor] = {}

        def keep(layer: Layer) -> Edit:
            return lambda maps: seen.__setitem__(layer, maps.clone())

        logits = self.forward(batch, [(layer, keep(layer)) for layer in layers])
        return logits, [seen[layer] for layer in layers]

    def batch_size(self) -> int:
        """A size that runs near the device's best speed."""
        if not isinstance(self.example, Tensor):
            return 32
        pairs = min(4, max(1, torch.get_num_threads() // 2))
        room = _BATCH_VALUES * (pairs if self.example.is_cpu else 8)
        return max(1, min(128, room // self.example[0].numel()))

    def batches(
        self, samples: Samples, size: int | None = None, skipped: dict[int, str] | None = None
    ) -> Iterator[tuple[list[int], Batch]]:
        """Stream (positions, batch), decoding the next batch meanwhile if there are cores to spare.

        With `skipped`, an unreadable photo is entered there with the reason, and left out.
        """

        def prepare(position: int) -> Any:
            try:
                return self.prepare(samples[position])
            except UnreadablePhotoError as error:
                if skipped is None:
                    raise
                skipped[position] = str(error)
                return None

        edges = [*range(0, len(samples), size or self.batch_size()), len(samples)]
        threads = ThreadPoolExecutor(min(8, torch.get_num_threads()))
        # Threads pay only for decoding files, and on a few cores they hold up the network's own.
        # A Dataset may not be safe in them.
        spare = torch.get_num_threads() >= 4 or self.placement()[0].type != "cpu"
        start = threads.map if spare and len(samples) and samples.file(0) else map
        started = (
            zip(range(a, b), start(prepare, range(a, b)), strict=True) for a, b in pairwise(edges)
        )
        try:
            upcoming = next(started, None)
            while (current := upcoming) is not None:
                upcoming = next(started, None)
                if ready := {at: item for at, item in current if item is not None}:
                    yield list(ready), self.collate(list(ready.values()))
        finally:
            threads.shutdown(cancel_futures=True)


def to_numpy(tensor: Tensor) -> Floats:
    """A float32 copy on the CPU."""
    return tensor.detach().to("cpu", torch.float32, copy=True).numpy()


def padding_mask(batch: Batch) -> Tensor | None:
    """(samples, tokens), 0 on padding, where the batch is text."""
    return None if isinstance(batch, Tensor) else batch.get("attention_mask")
