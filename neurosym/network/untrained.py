"""Notice the weights that a model's file drew at random, and that nothing has replaced since."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

Draw = tuple[float, ...]
"""A tensor's first values, rounded so that a copy on another device or in half precision agrees."""
_RESCALING = "erfinv_", "mul_", "add_", "clamp_"
"""The steps from a uniform draw to a truncated normal one."""


class Draws(TorchFunctionMode):
    """Collects what is drawn at random within it, less what is then loaded or trained."""

    def __init__(self) -> None:
        self.drawn: set[Draw] = set()

    def __torch_function__(
        self, func: Callable[..., Any], _: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        name = getattr(func, "__name__", "")
        rescales = name in _RESCALING and not any(map(torch.is_tensor, args[1:]))
        draws = name.endswith(("uniform_", "normal_")) or (
            rescales and _start(args[0]) in self.drawn
        )
        result = func(*args, **kwargs or {})
        if draws and (start := _start(result)):
            self.drawn.add(start)
        elif name == "copy_":
            self.drawn.discard(_start(result))
        elif name == "backward":
            self.drawn.clear()
        return result


def still_random(modules: Mapping[str, nn.Module], drawn: Collection[Draw]) -> list[str]:
    """The names of the modules that have a weight of their own as it was drawn."""
    return [
        name or type(module).__name__
        for name, module in modules.items()
        if any(_start(weight) in drawn for weight in module.parameters(recurse=False))
    ]


def _start(tensor: Tensor) -> Draw:
    """Empty for a tensor with no plain values, or so few that they could agree by chance."""
    plain = type(tensor) in (Tensor, nn.Parameter) and tensor.layout == torch.strided
    if not plain or tensor.is_meta or not tensor.is_floating_point() or tensor.numel() < 4:
        return ()
    return tuple(tensor.detach().flatten()[:8].bfloat16().tolist())
