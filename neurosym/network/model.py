"""A model together with its own preprocessing and class names."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from neurosym.core.errors import InputError
from neurosym.data.images import open_photo, to_rgb
from neurosym.network.layers import map_tensors
from neurosym.network.tokens import encode, padding_known

Batch = Tensor | dict[str, Tensor]
Transform = Callable[[Image.Image], Tensor]


@dataclass(frozen=True, eq=False)
class Network:
    """A module, how its inputs are prepared, and what its outputs are called."""

    module: nn.Module
    transform: Transform | None = None
    """From an RGB photo to a tensor. Without one, a photo is its pixels, from 0 to 1."""
    classes: Sequence[str] | None = None
    tokenizer: Any = None
    reference: Mapping[str, Any] | None = None
    """The arguments with which `load_model` builds it again."""

    def __repr__(self) -> str:
        return f"<Network {(self.reference or {}).get('spec', type(self.module).__name__)}>"

    def placement(self) -> tuple[torch.device, torch.dtype]:
        """The device and the floating-point type of the weights."""
        tensors = chain(self.module.parameters(), self.module.buffers())
        first = next((t for t in tensors if t.is_floating_point()), torch.empty(0))
        return first.device, first.dtype

    def prepare(self, item: Any) -> Any:
        """One input, ready for `collate`."""
        if isinstance(item, str):
            if self.tokenizer is not None:
                return item
            item = Path(item)
        if isinstance(item, Path):
            item = open_photo(item)
        if isinstance(item, Image.Image):
            item = (self.transform or pixels)(to_rgb(item))
        try:
            if isinstance(item, Mapping):
                return {name: torch.as_tensor(value) for name, value in item.items()}
            return item.detach() if isinstance(item, Tensor) else torch.tensor(item)
        except (TypeError, ValueError, RuntimeError) as error:
            raise InputError(
                f"An input, after any transform, must be a tensor or a dict of tensors. This "
                f"{type(item).__name__} is not: {error}"
            ) from error

    def place(self, batch: Batch) -> Batch:
        """A batch on the model's device, in its precision."""
        device, dtype = self.placement()
        placed: Batch = map_tensors(
            batch, lambda tensor: tensor.to(device, dtype if tensor.is_floating_point() else None)
        )
        return placed

    def collate(self, prepared: Sequence[Any]) -> Batch:
        """A new batch, placed as the model needs it."""
        first = prepared[0]
        if isinstance(first, str):
            return self.place(dict(encode(self.module, self.tokenizer, prepared)))
        if isinstance(first, dict):
            return self.place({name: _stack([item[name] for item in prepared]) for name in first})
        return self.place(_stack(prepared))

    def call(self, batch: Batch) -> Any:
        """The module's raw output."""
        # Compiled code would not notice hooks coming and going.
        compiled = hasattr(self.module, "_orig_mod")
        with (
            torch.compiler.set_stance("force_eager") if compiled else nullcontext(),
            nullcontext() if self.placement()[0].type == "cpu" else _recurring(self.module),
        ):
            if isinstance(batch, Tensor):
                return self.module(batch)
            with padding_known(self.module, batch):
                return self.module(**batch)


def digest(weights: Iterable[Tensor]) -> str:
    """Identifies weights by their signs, which a change of device or precision leaves alone."""
    signs = hashlib.sha256()
    for weight in weights:
        signs.update(np.packbits(weight.detach().signbit().cpu().numpy()).data)
    return signs.hexdigest()[:16]


def pixels(photo: Image.Image) -> Tensor:
    """(3, height, width), from 0 to 1."""
    return torch.from_numpy(np.array(photo)).permute(2, 0, 1) / 255


def _stack(tensors: Sequence[Tensor]) -> Tensor:
    if len(shapes := {tuple(tensor.shape) for tensor in tensors}) > 1:
        a, b, *_ = sorted(shapes)
        raise InputError(
            f"The inputs differ in shape, such as {a} and {b}. Give the model's preprocessing with "
            "it, as (model, transform)."
        )
    return torch.stack(list(tensors))


@contextmanager
def _recurring(module: nn.Module) -> Iterator[None]:
    """cuDNN's RNNs give gradients only in training mode, which without dropout is the same."""
    parts = (part for part in module.modules() if isinstance(part, nn.RNNBase))
    dropouts = {part: part.dropout for part in parts if not part.training}
    try:
        for part in dropouts:
            part.training, part.dropout = True, 0.0
        yield
    finally:
        for part, dropout in dropouts.items():
            part.training, part.dropout = False, dropout


@contextmanager
def evaluating(module: nn.Module) -> Iterator[None]:
    """Switch to evaluation mode, and put each submodule's own mode back afterwards."""
    training = [part for part in module.modules() if part.training]
    try:
        for part in training:
            part.training = False
        yield
    finally:
        for part in training:
            part.training = True
