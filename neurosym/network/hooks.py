"""The only forward hooks of the package. They live in `with` blocks and always come off."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from torch import Tensor, nn
from torch.nn.utils.rnn import pad_packed_sequence

from neurosym.network.layers import Layer, first_tensor, map_tensors
from neurosym.network.padding import packed_in, repacked

Edit = Callable[[Tensor], Tensor | None]
"""Takes maps (samples, channels, *positions), and returns their replacement or None."""
Watcher = Callable[[str, int, bool, Any], Any]
"""Takes a module's name, the call's number, whether this is the input, and the value."""


class EndOfPass(Exception):
    """A watcher raises it once nothing more is wanted of a pass."""


@contextmanager
def watching(
    model: nn.Module, names: Iterable[str], watcher: Watcher, first: bool = False
) -> Iterator[None]:
    """Show `watcher` the inputs and outputs of the named modules; what it returns replaces them.

    Calls are counted from 1, afresh in each pass of `model`. `first` puts the watcher ahead of
    those that are already on.
    """
    calls: Counter[str] = Counter()

    def before(name: str, _: nn.Module, args: Any, kwargs: Any) -> Any:
        calls[name] += 1
        return watcher(name, calls[name], True, (args, kwargs))

    def after(name: str, _: nn.Module, __: Any, output: Any) -> Any:
        return watcher(name, calls[name], False, output)

    with ExitStack() as hooks:
        hooks.enter_context(model.register_forward_pre_hook(lambda *_: calls.clear()))
        for part in model.modules() if (names := list(names)) else ():
            if vars(part).get("use_nested_tensor"):  # Inner layers would be shown ragged tensors.
                hooks.callback(setattr, part, "use_nested_tensor", True)
                vars(part)["use_nested_tensor"] = False
        for name in dict.fromkeys(names):
            module = model.get_submodule(name)
            entering = partial(before, name)
            hooks.enter_context(
                module.register_forward_pre_hook(entering, with_kwargs=True, prepend=first)
            )
            hooks.enter_context(module.register_forward_hook(partial(after, name), prepend=first))
        yield


@contextmanager
def editing(
    model: nn.Module, edits: Iterable[tuple[Layer, Edit]], first: bool = False
) -> Iterator[None]:
    """Apply each edit to its layer, in the order given, in every pass inside the block."""
    edits = list(edits)

    def apply(name: str, call: int, before: bool, value: Any) -> Any:
        for layer, edit in edits:
            if (layer.module, layer.call, layer.before) == (name, call, before):
                value = _edited(value, layer, edit)
        return value

    with watching(model, (layer.module for layer, _ in edits), apply, first):
        yield


def main_tensor(value: Any) -> Tensor | None:
    """What a layer holds: its first floating-point tensor, or its packed sequence with padding."""
    packed = packed_in(value)
    return first_tensor(value if packed is None else pad_packed_sequence(packed, True)[0])


def _edited(value: Any, layer: Layer, edit: Edit) -> Any:
    shown = main_tensor(value)
    if shown is None or (maps := edit(layer.maps(shown))) is None:
        return value
    old, new = first_tensor(value), layer.raw(maps)
    if (packed := packed_in(value)) is not None:
        new = repacked(new, packed)
    elif shown.is_contiguous():
        new = new.contiguous()
    return map_tensors(value, lambda tensor: new if tensor is old else tensor)
