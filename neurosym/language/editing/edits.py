"""A model remembers the edits that it has had, so they can be saved and undone."""

from __future__ import annotations

import copy
import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from neurosym.core.errors import InputError
from neurosym.core.files import PathLike
from neurosym.language.editing.records import FactEdit, load_edits, without, write_edits
from neurosym.network.linear_kernels import matrix

_HISTORY = "_neurosym_edits"

Module = TypeVar("Module", bound=nn.Module)


@dataclass(frozen=True, eq=False)
class _History:
    edits: tuple[FactEdit, ...] = ()
    originals: dict[str, Tensor] = field(default_factory=dict)
    """The weights before any edit: subtracting an edit would leave rounding errors."""


def edits_of(model: nn.Module) -> tuple[FactEdit, ...]:
    """The edits that a model has had, oldest first."""
    return getattr(model, _HISTORY, _History()).edits


def digest(model: nn.Module, module: str) -> str:
    """Identifies a module's weight before any edit. Made of signs, it survives half precision."""
    history: _History = getattr(model, _HISTORY, _History())
    weight = history.originals.get(module, matrix(model.get_submodule(module)))
    return hashlib.sha256(np.packbits(weight.signbit().cpu().numpy()).tobytes()).hexdigest()[:16]


def apply_edits(model: Module, edits: PathLike | Sequence[FactEdit]) -> Module:
    """A new model with further edits, given as values or as the file that `save_edits` wrote."""
    new = load_edits(edits) if isinstance(edits, str | os.PathLike) else edits
    modules, old = dict(model.named_modules()), edits_of(model)
    for edit in new:
        if edit.module not in modules or digest(model, edit.module) != edit.model:
            raise InputError(
                f"The edit of {edit.prompt.subject!r} was made on another model: the weights of "
                f"{edit.module} differ."
            )
        if edit.value.any() and any(np.array_equal(edit.value, other.value) for other in old):
            raise InputError(f"The model already has this edit of {edit.prompt.subject!r}.")
    return _rebuilt(model, (*old, *new))


def undo_edit(model: Module, which: int = -1) -> Module:
    """A new model without one of its edits, by default the last. Nothing of that edit is left."""
    return _rebuilt(model, without(edits_of(model), which))


def _rebuilt(model: Module, edits: tuple[FactEdit, ...]) -> Module:
    history: _History = getattr(model, _HISTORY, _History())
    new, originals = copy.deepcopy(model, {id(history): history}), dict(history.originals)
    for name in {*originals, *(edit.module for edit in edits)}:
        weight = matrix(new.get_submodule(name))
        if name not in originals:
            originals[name] = weight.to("cpu", copy=True)
        expected = _summed(originals[name], history.edits, name)
        # The tolerance is for a change of precision since the last edit.
        if not torch.allclose(weight.to(expected), expected, rtol=2**-7, atol=1e-6):
            raise InputError(
                f"The weights of {name} have changed since they were edited, and that change "
                "would be lost. Load the model's state_dict into a new model, and edit that."
            )
        weight.copy_(_summed(originals[name], edits, name))
    setattr(new, _HISTORY, _History(edits, originals))
    return new


def _summed(original: Tensor, edits: Sequence[FactEdit], module: str) -> Tensor:
    """A module's weight with those of the edits that are its own."""
    total = original.to(torch.promote_types(original.dtype, torch.float32), copy=True)
    for edit in edits:
        if edit.module == module:
            total += torch.from_numpy(np.outer(edit.value, edit.key))
    return total


def save_edits(model: nn.Module, path: PathLike) -> None:
    """Write all of a model's edits as safetensors: two vectors each."""
    if not (edits := edits_of(model)):
        raise InputError("The model has no edits to save.")
    write_edits(edits, path)
