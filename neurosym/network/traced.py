"""A network whose layers are known: batches go in, logits and activations come out."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from neurosym.core.arrays import Floats
from neurosym.core.errors import InputError, unknown
from neurosym.data.samples import Samples
from neurosym.network import batching
from neurosym.network.classes import both_sides
from neurosym.network.heads import default_layer
from neurosym.network.hooks import Edit, EndOfPass, editing, watching
from neurosym.network.layers import INPUT, WRAPPED, Layer, map_tensors
from neurosym.network.model import Batch, Network, digest, evaluating
from neurosym.network.padding import mask_given
from neurosym.network.ranges import range_logits
from neurosym.network.scores import SUPPORTED, UNDONE, LastSquash, as_logits, scores_in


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
    scores_shape: tuple[int, ...]
    """The shape of one sample's scores."""
    masked_at: str | None = None
    """The first of torch's own layers that is told where the padding is."""
    levels: Sequence[tuple[float, float]] | None = None
    """A cut and a scale for each independent output. With them, the logits are 0 and then each
    output's log-odds, so that what finds a classifier's concepts finds those of all the outputs."""
    batched: bool = True
    """Whether samples may share a batch. Texts may not, where the model reads their padding."""

    @property
    def gives_table(self) -> bool:
        """Whether the model gives one row of scores for a sample, and not one at each position."""
        return prod(self.scores_shape[1:]) == 1

    def class_count(self) -> int:
        """The number of logits. A model that gives them at many positions is refused."""
        if not self.gives_table:
            kinds = "a segmenter or a backbone", "a detector, a tagger or a language model"
            raise InputError(
                f"The model gives scores of shape {self.scores_shape} for each sample, as "
                f"{kinds[len(self.scores_shape) == 2]} does. {SUPPORTED}"
            )
        return len(view[1]) if (view := self._view()) else max(2, prod(self.scores_shape))

    @cached_property
    def _default_layer(self) -> Layer:
        layers, forward = self.layers.values(), self.whole().forward
        return self.head_layer or default_layer(self.module, layers, forward, self.example)

    def layer(self, name: str | nn.Module | None = None) -> Layer:
        """A layer by its name or its module. By default, the last that feeds all of the logits."""
        if name is None:
            return self._default_layer
        if not isinstance(name, str):
            return self.layer(self._name_of(name))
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

    def _name_of(self, module: nn.Module) -> str:
        for name, part in self.module.named_modules():
            if part is module:
                return str(name).replace(f"{WRAPPED}.", "")
        raise InputError(
            f"This {type(module).__name__} is no part of the model. Give a layer's name."
        )

    def head(self) -> Head | None:
        """The linear map from the default layer to the logits, where it is one."""
        if self.head_layer is None:
            return None
        linear: Any = self.module.get_submodule(self.head_layer.module)
        weight = to_numpy(linear.weight)
        bias = np.zeros(len(weight), np.float32) if linear.bias is None else to_numpy(linear.bias)
        if len(weight) == 1:
            weight, bias = np.vstack([0 * weight, weight]), np.append(0 * bias, bias)
        if view := self._view():
            weight, bias = view[0].T @ weight, bias @ view[0] + view[1]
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
            return self.viewed(as_logits(scores, self.squashing, seen))

    def whole(self) -> Traced:
        """The network with all of its outputs, as it gives them."""
        if self.output is None:
            return self if self.levels is None else replace(self, levels=None)
        names = self.output_names and both_sides(self.output_names)
        return replace(self, output=None, classes=names)

    def viewed(self, logits: Tensor) -> Tensor:
        """This network's logits, from those of the `whole`."""
        if (view := self._view()) is None:
            return logits
        return torch.addmm(logits.new_tensor(view[1]), logits, logits.new_tensor(view[0]))

    def _view(self) -> tuple[Floats, Floats] | None:
        """The linear map from the logits of the `whole`, where a single output is the second."""
        count = prod(self.scores_shape)
        if self.output is not None:
            slopes, offsets = range_logits(self.cuts or [0], self.scale or 1)
            matrix = np.outer(np.arange(max(count, 2)) == self.output + (count == 1), slopes)
        elif self.levels is not None:
            cuts, scales = np.transpose(self.levels)
            matrix = np.eye(count, count + 1, 1) / scales[:, None]
            offsets = np.append(0, -cuts / scales)
        else:
            return None
        return np.asarray(matrix, np.float32), np.asarray(offsets, np.float32)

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

    def padding_mask(self, batch: Batch) -> Tensor | None:
        """(samples, tokens), 0 on padding, where the batch has any."""
        if not isinstance(batch, Tensor) and "attention_mask" in batch:
            return batch["attention_mask"]
        if self.masked_at is None:
            return None
        masks = []

        def stop(name: str, _: int, __: bool, value: Any) -> None:
            masks.append(mask_given(self.module.get_submodule(name), *value))
            raise EndOfPass

        with suppress(EndOfPass), watching(self.module, [self.masked_at], stop):
            self.forward(batch)
        return masks[0] if masks else None

    def batch_size(self) -> int:
        """The stated size, or one that runs near the device's best speed."""
        return batching.batch_size(self, self.example, self.layers.values()) if self.batched else 1

    def batches(
        self, samples: Samples, size: int | None = None, skipped: dict[int, str] | None = None
    ) -> Iterator[tuple[list[int], Batch]]:
        """Stream (positions, batch). With `skipped`, unreadable photos are entered there."""
        return batching.batches(self, samples, size or self.batch_size(), skipped)


def to_numpy(tensor: Tensor) -> Floats:
    """A float32 copy on the CPU."""
    return tensor.detach().to("cpu", torch.float32, copy=True).numpy()
