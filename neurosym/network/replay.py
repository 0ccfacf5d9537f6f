"""Run the part of a network above a layer again and again, without the part below it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from neurosym.network.hooks import Edit, watching
from neurosym.network.layers import Layer, map_tensors
from neurosym.network.model import Batch
from neurosym.network.traced import Traced


class Replay:
    """One batch, with the outputs of the modules below `layer` recorded.

    In later passes those modules return their record at once. The model's own `forward` still
    runs, so skip connections and functional steps are all kept.
    """

    def __init__(self, network: Traced, batch: Batch, layer: Layer) -> None:
        self.network, batch = network, network.spare(batch)
        recorder, kept = _Recorder(), []
        shapes = recorder.note(batch)
        with watching(network.module, _finished_by(network, layer), recorder.watch), recorder:
            self.logits = network.consume(batch, [(layer, lambda maps: kept.append(maps.clone()))])
        self._batch, self._records = recorder.used(shapes), recorder.used(dict(recorder.outputs))
        self.maps: Tensor = kept[0]
        """The layer's activations, (samples, channels, *positions)."""

    def __call__(self, edits: Sequence[tuple[Layer, Edit]], rows: Tensor | None = None) -> Tensor:
        """The logits under edits at or above the layer. `rows` picks samples, and may repeat."""

        def select(tensor: Tensor) -> Tensor:
            if rows is None or tensor.shape[:1] != self.logits.shape[:1]:
                return tensor.clone() if any(tensor.stride()) else tensor
            if any(tensor.stride()):
                return tensor[rows]
            return tensor[:1].expand(len(rows), *tensor.shape[1:])

        def playback(outputs: list[Any]) -> Callable[..., Any]:
            calls = iter(outputs)
            return lambda *_, **__: map_tensors(next(calls), select)

        with ExitStack() as stack:
            for name, outputs in self._records.items():
                module = self.network.module.get_submodule(name)
                stack.enter_context(standing_in(module, playback(outputs)))
            return self.network.consume(map_tensors(self._batch, select), edits)


class _Recorder(TorchFunctionMode):
    """Copies the batch, or a watched module's output, only once it is used outside them."""

    def __init__(self) -> None:
        self.outputs: dict[str, list[Any]] = defaultdict(list)
        self._unused: dict[int, list[Tensor]] = defaultdict(list)
        self._copies: dict[int, Tensor] = {}
        self._alive: list[Tensor] = []
        self._depth = 0

    def watch(self, name: str, _: int, before: bool, value: Any) -> None:
        if not before:
            self.outputs[name].append(self.note(value))
        self._depth += 1 if before else -1

    def note(self, value: Any) -> Any:
        """The shapes of a value's tensors, whose use is looked out for from now on."""
        return map_tensors(value, self._stand_in)

    def _stand_in(self, tensor: Tensor) -> Tensor:
        """A shape that takes no memory. An in-place module returns one tensor with new values."""
        shape = tensor.new_zeros(()).expand(tensor.shape)
        self._unused[id(tensor)].append(shape)
        self._alive.append(tensor)
        return shape

    def __torch_function__(self, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        if not self._depth:
            map_tensors((args, kwargs), self._copy)
        return func(*args, **kwargs or {})

    def _copy(self, tensor: Tensor) -> None:
        if shapes := self._unused.pop(id(tensor), None):
            self._copies |= dict.fromkeys(map(id, shapes), tensor.clone())

    def used(self, shapes: Any) -> Any:
        """The values behind noted shapes. One that nothing outside used stays a mere shape."""
        return map_tensors(shapes, lambda shape: self._copies.get(id(shape), shape))


def _finished_by(network: Traced, layer: Layer) -> list[str]:
    """The outermost modules whose every call, and their parts' calls, are over by `layer`."""
    later = {c.module for c in network.layers.values() if c.order > layer.order}
    busy = {name.rsplit(".", depth)[0] for name in later for depth in range(name.count(".") + 1)}
    finished = {
        c.module
        for c in network.layers.values()
        if not c.before and c.axes[0] == 0 and c.module not in busy
    }
    return [
        name
        for name in finished
        if not any(
            name.rsplit(".", depth)[0] in finished for depth in range(1, name.count(".") + 1)
        )
    ]


@contextmanager
def standing_in(module: nn.Module, forward: Callable[..., Any]) -> Iterator[None]:
    """Run `forward` in place of the module's own, inside the block."""
    own = vars(module).get("forward")
    module.forward = forward
    try:
        yield
    finally:
        if own is None:
            del module.forward
        else:
            module.forward = own
