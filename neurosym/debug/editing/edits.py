"""Edits as values: a model remembers those it has had, so they can be saved and undone."""

from __future__ import annotations

import copy
import hashlib
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from neurosym.core.arrays import Floats
from neurosym.core.asp import Atom
from neurosym.core.errors import InputError
from neurosym.core.files import PathLike, load_arrays, save_arrays
from neurosym.network.products import matrix
from neurosym.network.prompts import Prompt

FORMAT = 1
_HISTORY = "_neurosym_edits"

Model = TypeVar("Model", bound=nn.Module)


@dataclass(frozen=True, eq=False)
class FactEdit:
    """Adds `outer(value, key)` to the weight of an MLP's last linear layer."""

    prompt: Prompt
    """With the new answer."""
    layer: int
    module: str
    model: str
    """A digest of that module's weight before any edit, to catch another model."""
    before: float
    """The new answer's probability before the edit."""
    after: float
    key: Floats = field(repr=False)
    """(neurons,)."""
    value: Floats = field(repr=False)
    """(channels,)."""

    def atoms(self) -> tuple[Atom, ...]:
        """`edited(Template,Subject,Answer,Layer)`."""
        return (("edited", *asdict(self.prompt).values(), self.layer),)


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


def apply_edits(model: Model, edits: PathLike | Sequence[FactEdit]) -> Model:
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


def undo_edit(model: Model, which: int = -1) -> Model:
    """A new model without one of its edits, by default the last. Nothing of that edit is left."""
    return _rebuilt(model, without(edits_of(model), which))


def without(edits: Sequence[FactEdit], which: int) -> tuple[FactEdit, ...]:
    """The edits less the one at a position."""
    if which not in range(-len(edits), len(edits)):
        raise InputError(f"There is no such edit to undo: there are {len(edits)}.")
    return tuple(edit for edit in edits if edit is not edits[which])


def _rebuilt(model: Model, edits: tuple[FactEdit, ...]) -> Model:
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


def write_edits(edits: Sequence[FactEdit], path: PathLike) -> None:
    """As `save_edits`, for a list of them."""
    records: list[dict[str, Any]] = list(map(asdict, edits))
    arrays = {
        f"{at}.{part}": record.pop(part)
        for at, record in enumerate(records)
        for part in ("key", "value")
    }
    save_arrays(path, "edits", FORMAT, arrays, {"edits": records})


def load_edits(path: PathLike) -> tuple[FactEdit, ...]:
    """Read what `save_edits` wrote."""
    arrays, about = load_arrays(path, "edits", FORMAT)
    return tuple(
        FactEdit(
            **record | {"prompt": Prompt(**record["prompt"])},
            key=arrays[f"{at}.key"],
            value=arrays[f"{at}.value"],
        )
        for at, record in enumerate(about["edits"])
    )
