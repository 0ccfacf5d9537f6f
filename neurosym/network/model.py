"""A model together with its own preprocessing and class names."""

from __future__ import annotations

import hashlib
import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pack_sequence

from neurosym.core.errors import InputError
from neurosym.core.running import pass_options
from neurosym.data.frames import Row, collate_rows
from neurosym.data.images import is_deep, open_photo, to_mode
from neurosym.network.layers import WRAPPED, map_tensors
from neurosym.network.tokens import encode, is_text, padding_known
from neurosym.network.torch_internals import is_compiled
from neurosym.network.untrained import Draw

Batch = Tensor | dict[str, Tensor]
"""Several inputs go by the names of `forward`'s arguments, or by position as "0", "1"."""
Task = Literal["multiclass", "multilabel", "regression"]
_TOKENIZERS_EXTRAS = "attention_mask", "token_type_ids"
Transform = Callable[[Any], Any]


@dataclass(frozen=True, eq=False)
class Network:
    """A module, how its inputs are prepared, and what its outputs are called."""

    module: nn.Module
    transform: Transform | None = None
    """From a photo to a tensor. Without one, a photo is its pixels, from 0 to 1."""
    classes: Sequence[str] | None = None
    tokenizer: Any = None
    reference: Mapping[str, Any] | None = None
    """The arguments with which `load_model` builds it again."""
    task: Task | None = None
    """What the outputs are, where the user or the model states it."""
    output: int | None = None
    """The one of several independent outputs that is read. `classes` are then its ranges."""
    output_names: Sequence[str] | None = None
    """Those of all the outputs, where one is read."""
    cuts: Sequence[float] | None = None
    """Where a regressor's output passes from one range to the next."""
    scale: float | None = None
    """How far past a cut the odds of the next range are e: the size of a typical error."""
    notes: tuple[str, ...] = ()
    """What was guessed in loading it."""
    photo_mode: str = "RGB"
    """Pillow's name for the channels that photos are given: "RGB", or "L" for grey."""
    padding_side: str = "right"
    drawn: frozenset[Draw] = frozenset()
    """The random weights that its file began with, where no checkpoint was given."""

    def __repr__(self) -> str:
        return f"<Network {(self.reference or {}).get('spec', type(self.module).__name__)}>"

    def stating(self, **known: Any) -> Self:
        """With other values of fields that `load_model` takes, and will be given again."""
        return replace(self, **known, reference=self.reference and {**self.reference, **known})

    def autocast(self) -> AbstractContextManager[object]:
        """The context for the precision that `running` has set."""
        if (precision := pass_options().precision or "float32") == "float32":
            return nullcontext()
        return torch.autocast(self.placement()[0].type, getattr(torch, precision))

    def placement(self) -> tuple[torch.device, torch.dtype]:
        """The device and the floating-point type of the weights."""
        tensors = chain(self.module.parameters(), self.module.buffers())
        first = next((t for t in tensors if t.is_floating_point()), torch.empty(0))
        return first.device, first.dtype

    def prepare(self, item: Any) -> Any:
        """One input, ready for `collate`."""
        if isinstance(item, Row | PackedSequence) or (self.tokenizer is not None and is_text(item)):
            return item
        if isinstance(item, Mapping) or (
            isinstance(item, tuple) and not all(isinstance(part, int | float) for part in item)
        ):
            return {name: self.prepare(part) for name, part in _by_name(item).items()}
        if isinstance(item, str | Path):
            item = open_photo(Path(item), None)
        if isinstance(item, Image.Image):
            item = self._transformed(item)
            if isinstance(item, Mapping | tuple):
                return self.prepare(item)
        try:
            return item.detach() if isinstance(item, Tensor) else torch.tensor(item)
        except (TypeError, ValueError, RuntimeError) as error:
            raise InputError(
                f"An input, after any transform, must be a tensor, or a tuple or dict of tensors. "
                f"This {type(item).__name__} is not: {error}"
            ) from error

    def _transformed(self, photo: Image.Image) -> Any:
        """A user's transform gets a deep scan as it is stored, if it can make an input of that."""
        transform, stored = self.transform or pixels, None
        if is_deep(photo) and self.transform and not hasattr(transform, "processor"):
            with suppress(Exception):
                stored = found if (found := transform(photo)).is_floating_point() else None
        with nullcontext() if stored is None else suppress(Exception):
            usual = transform(to_mode(photo, self.photo_mode))
            return usual if stored is None or stored.shape != usual.shape else stored
        return stored

    def place(self, batch: Any) -> Batch:
        """A batch, also as a DataLoader yields it, on the model's device and in its precision."""
        device, dtype = self.placement()

        def placed(part: Any) -> Any:
            if isinstance(part, PackedSequence):  # Its own `to` keeps the sizes on the CPU.
                return part.to(placed(part.data))
            return map_tensors(
                part, lambda t: t.to(device, dtype if t.is_floating_point() else None)
            )

        if isinstance(batch, Tensor):
            tensor: Tensor = placed(batch)
            return tensor
        if self.tokenizer is not None and isinstance(batch, Sequence) and isinstance(batch[0], str):
            return self.collate(batch)
        return {name: placed(part) for name, part in _by_name(batch).items()}

    def collate(self, prepared: Sequence[Any]) -> Batch:
        """A new batch, placed as the model needs it."""
        return self.place(self._joined(prepared))

    def _joined(self, prepared: Sequence[Any]) -> Batch:
        first = prepared[0]
        if isinstance(first, Row):
            return collate_rows(prepared, self.transform)
        if isinstance(first, PackedSequence):
            return pack_sequence([one.data for one in prepared], enforce_sorted=False)  # type: ignore[return-value]
        if is_text(first):
            return encode(self.module, self.tokenizer, prepared, side=self.padding_side)
        if not isinstance(first, dict):
            return _stack(prepared)
        batch: dict[str, Tensor] = {}
        for name in first:  # A text among other inputs adds the tokenizer's own entries.
            part = self._joined([item[name] for item in prepared])
            batch |= part if isinstance(part, Mapping) else {name: part}
        return batch

    def takes(self) -> Mapping[str, inspect.Parameter]:
        """The parameters of the model's own `forward`, under a repair or `torch.compile` too."""
        module = self.module
        while inner := [m for name, m in module.named_children() if name in (WRAPPED, "_orig_mod")]:
            (module,) = inner
        return inspect.signature(module.forward).parameters

    def arguments(self, batch: Batch) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """A batch as the module's `forward` takes it: by position, by name, or whole."""
        if isinstance(batch, Tensor):
            return (batch,), {}
        takes = self.takes()
        open_ended = any(p.kind in (p.VAR_KEYWORD, p.VAR_POSITIONAL) for p in takes.values())
        args = tuple(part for name, part in batch.items() if name.isdigit())
        named = {name: part for name, part in batch.items() if not name.isdigit()}
        if open_ended:
            return args, named
        used = {n: part for n, part in named.items() if n in takes or n not in _TOKENIZERS_EXTRAS}
        if len(takes) == 1 and len(args) > 1:
            return (args,), {}
        if len(takes) == 1 and used.keys() - takes.keys():
            return (named,), {}
        return args, used

    def call(self, batch: Batch) -> Any:
        """The module's raw output."""
        args, named = self.arguments(batch)
        # Compiled code would not notice hooks coming and going.
        compiled = is_compiled(self.module)
        with (
            torch.compiler.set_stance("force_eager") if compiled else nullcontext(),
            nullcontext() if self.placement()[0].type == "cpu" else _recurring(self.module),
            padding_known(self.module, named) if named else nullcontext(),
        ):
            return self.module(*args, **named)


def _by_name(inputs: Any) -> Mapping[str, Any]:
    if isinstance(inputs, Mapping):
        return inputs
    parts = [inputs] if isinstance(inputs, PackedSequence) else inputs
    return {str(at): part for at, part in enumerate(parts)}


def digest(weights: Iterable[Tensor]) -> str:
    """Identifies weights by their signs, which a change of device or precision leaves alone."""
    signs = hashlib.sha256()
    for weight in weights:
        signs.update(np.packbits(weight.detach().signbit().cpu().numpy()).data)
    return signs.hexdigest()[:16]


def pixels(photo: Image.Image) -> Tensor:
    """(channels, height, width), from 0 to 1."""
    return torch.from_numpy(np.atleast_3d(np.array(photo))).permute(2, 0, 1) / 255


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
