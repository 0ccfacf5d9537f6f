"""A model as a `torch.export` program, which loads with torch alone."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from inspect import Parameter, Signature
from typing import Any

import torch
from torch import Tensor, nn

from neurosym.network.layers import map_tensors
from neurosym.network.model import evaluating
from neurosym.network.traced import Traced


class _PlainOutput(nn.Module):
    """A library's own class of outputs could only be loaded again with that library."""

    def __init__(self, model: nn.Module, inputs: Sequence[str]) -> None:
        super().__init__()
        self.model = model

        def forward(*args: Any, **kwargs: Any) -> Any:
            output = model(*args, **kwargs)
            if isinstance(output, Mapping):
                return {name: part for name, part in output.items() if isinstance(part, Tensor)}
            return tuple(output) if isinstance(output, tuple) else output

        # The checks that a program makes of its inputs' sizes need each input to have a name.
        parameters = [Parameter(name, Parameter.POSITIONAL_OR_KEYWORD) for name in inputs]
        vars(forward)["__signature__"] = Signature(parameters)
        self.forward = forward


def program(module: nn.Module, like: Traced) -> torch.export.ExportedProgram:
    """For a module on the CPU that takes the inputs of `like`, at any batch size or text length."""
    args, named = like.arguments(map_tensors(like.example, Tensor.cpu))
    auto, shapes = torch.export.Dim.AUTO, torch.export.ShapesCollection()

    def free(tensor: Tensor) -> None:
        shapes[tensor] = {0: auto, 1: auto} if tensor.ndim == 2 else {0: auto}

    map_tensors((args, named), free)
    plain = _PlainOutput(module, [*(f"input_{at}" for at in range(len(args))), *named])
    with evaluating(plain):
        return torch.export.export(plain, args, named, dynamic_shapes=shapes, strict=False)
