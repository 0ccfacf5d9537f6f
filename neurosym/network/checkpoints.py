"""Weights as training scripts save them: among other things, and under a wrapper's names."""

from __future__ import annotations

import json
import re
from collections import Counter, OrderedDict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from neurosym.core.errors import InputError, listing, unknown

State = Mapping[str, Tensor]
_AVERAGED = re.compile(r"(?<![a-z])(ema|swa)(?![a-z])", re.IGNORECASE)
_OF_TRAINING = re.compile(r"(^|\.)n_averaged$|^[^.]*(loss|criterion|metric)", re.IGNORECASE)
_SAVED_BY_HUGGING_FACE = "model.safetensors", "model.safetensors.index.json", "pytorch_model.bin"


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """The dicts of tensors in a file."""

    path: Path
    states: Mapping[str, State]
    """By where each lies, such as `state_dict.`; the file's own top level is the empty text."""
    entry: str | None
    """The copy of the model that the user chose."""

    def state_for(self, module: nn.Module) -> tuple[State, tuple[str, ...]]:
        """The module's weights under its own names, and a note if there was a choice."""
        copies = self._copies({_uncompiled(name) for name in module.state_dict()})
        names = {f"{place}{prefix}".rstrip("."): (place, prefix) for place, prefix in copies}
        allowed = [n for n in names if self.entry is None or f"{n}.".startswith(f"{self.entry}.")]
        if not allowed:
            raise unknown(f"copy of the model in {self.path.name} called", self.entry, names)
        # As timm does, prefer the running average of the weights.
        chosen = min(allowed, key=lambda name: (not _AVERAGED.search(name), len(name)))
        place, prefix = names.pop(chosen)
        others = tuple(other for where, other in names.values() if where == place)
        state = {}
        for name, tensor in self.states[place].items():
            under = max((p for p in (prefix, *others) if name.startswith(p)), key=len, default=None)
            # What else a wrapper holds may be a part of the model, so it stays, to be refused.
            if under in (prefix, None):
                state[name.removeprefix(prefix)] = tensor
        own = module.state_dict()
        state = {
            name: t for name, t in state.items() if name in own or not _OF_TRAINING.search(name)
        }
        if self.entry is not None or not names:
            return state, ()
        other = next((name for name in names if name), "NAME")
        return state, (
            f"{self.path.name} holds several copies of the weights, and {chosen!r} was taken. "
            f"For another, write --weights {self.path.name}:{other}.",
        )

    def _copies(self, names: Collection[str]) -> list[tuple[str, str]]:
        """Each (place, prefix) under which the most of `names` are found."""
        found = Counter(
            (place, name[:at])
            for place, state in self.states.items()
            for name in state
            for at in (0, *(dot.end() for dot in re.finditer(r"\.", name)))
            if name[at:] in names
        )
        most = max(found.values(), default=0)
        largest = max(self.states, key=lambda place: len(self.states[place]))
        return [copy for copy, count in found.items() if count == most] or [(largest, "")]


def read_checkpoint(path: Path, entry: str | None = None) -> Checkpoint:
    """From safetensors, `torch.save` or a `save_pretrained` folder. No code in it is run."""
    if path.is_dir():
        path = next(filter(Path.is_file, map(path.joinpath, _SAVED_BY_HUGGING_FACE)), path)
    if not path.is_file():
        raise InputError(f"The weights file {path} does not exist.")
    foreign: list[str] = []
    try:
        if path.suffix.lower() == ".safetensors":
            stored: Any = load_file(path)
        elif path.name.endswith(".safetensors.index.json"):
            shards = sorted(set(json.loads(path.read_bytes())["weight_map"].values()))
            stored = {k: t for shard in shards for k, t in load_file(path.parent / shard).items()}
        else:
            with suppress(ValueError):  # The format of torch before 1.6 cannot be listed.
                foreign = sorted(torch.serialization.get_unsafe_globals_in_checkpoint(path))
            with torch.serialization.safe_globals([(_stand_in(name), name) for name in foreign]):
                stored = torch.load(path, map_location="cpu", weights_only=True)
    except (PermissionError, MemoryError):
        raise
    except Exception as error:  # A damaged pickle raises almost anything.
        raise _not_weights(path, "is not a plain state dict", foreign) from error
    if not (states := dict(_states(stored))):
        raise _not_weights(path, "does not hold a state dict of tensors", foreign)
    return Checkpoint(path, states, entry)


def _stand_in(name: str) -> type:
    """Takes the place of a class or function that a pickle names, such as that of its options."""

    class Ignored:
        def __new__(cls, *_: Any) -> Any:
            # Only a real dict may be filled, and only a class of our own takes NumPy's state.
            return object.__new__(cls) if name.startswith("numpy") else OrderedDict()

        def __setstate__(self, _: Any) -> None:
            pass

    return Ignored


def _not_weights(path: Path, problem: str, foreign: Sequence[str]) -> InputError:
    named = f" It holds pickled objects: {listing(foreign, 3)}." if foreign else ""
    return InputError(
        f"{path} {problem}.{named} Save `model.state_dict()`: a pickled model could run code, so "
        "it is never loaded."
    )


def _states(stored: Any, place: str = "") -> Iterator[tuple[str, State]]:
    if isinstance(stored, Mapping) and place.count(".") < 3:
        named = {_uncompiled(key): value for key, value in stored.items() if isinstance(key, str)}
        if tensors := {key: value for key, value in named.items() if isinstance(value, Tensor)}:
            yield place, tensors
        for key, value in named.items():
            yield from _states(value, f"{place}{key}.")


def _uncompiled(name: str) -> str:
    return name.replace("_orig_mod.", "")


def load_state(module: nn.Module, state: State, path: Path) -> None:
    """Load every weight or refuse. Of tensors that are tied together, one is enough."""
    own = module.state_dict(keep_vars=True)
    names = {_uncompiled(name): name for name in own}
    state = {names.get(name, name): tensor for name, tensor in state.items()}
    try:
        missing, unexpected = module.load_state_dict(state, strict=False)
    except RuntimeError as error:
        raise InputError(
            f"{path} does not fit the model: {' '.join(str(error).split())}"
        ) from error
    loaded = {id(own[name]) for name in state if name in own}
    check_fit(path, [name for name in missing if id(own[name]) not in loaded], unexpected)


def check_fit(path: Path, missing: Collection[str], unexpected: Collection[str]) -> None:
    """Refuse weights that leave a part of the model untrained, or that have more parts."""
    if missing or unexpected:
        raise InputError(
            f"{path} does not fit the model. Missing: {listing(missing, 3) or 'nothing'}. "
            f"Not expected: {listing(unexpected, 3) or 'nothing'}."
        )
