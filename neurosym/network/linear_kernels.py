"""Linear layers with frozen weights, on the quickest kernel that torch has for them.

On a CPU torch sends float32 products to MKL, which runs at half oneDNN's speed on AMD's cores.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from neurosym.network.torch_internals import has_one_dnn_linear, one_dnn_linear


def is_linear(module: nn.Module) -> bool:
    """Whether a module is `nn.Linear`, or the transposed one that Hugging Face calls `Conv1D`."""
    kind = type(module)
    theirs = kind.__name__ == "Conv1D" and kind.__module__.startswith("transformers.")
    return theirs or isinstance(module, nn.Linear)


def matrix(module: Any) -> Tensor:
    """A linear layer's weight as (outputs, inputs): a view, outside autograd."""
    weight: Tensor = module.weight.detach()
    return weight if isinstance(module, nn.Linear) else weight.T


def apply_linear(module: Any) -> Callable[[Tensor], Tensor]:
    """A linear layer as a function of its input. A subclass may do more, and keeps its own way."""
    plain = type(module) is nn.Linear or not isinstance(module, nn.Linear)
    if plain and "forward" not in vars(module):
        return partial(product, weight=matrix(module), bias=module.bias)
    own: Callable[[Tensor], Tensor] = module.forward
    return own


def product(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`inputs @ weight.T + bias`. Gradients reach the inputs alone."""
    weight, bias = weight.detach(), None if bias is None else bias.detach()
    plain = inputs.is_cpu and inputs.dtype == weight.dtype == torch.float32 and inputs.numel()
    if plain and has_one_dnn_linear() and not torch.is_autocast_enabled("cpu"):
        result: Tensor = _OneDnn.apply(inputs, weight, bias)
        return result
    return nn.functional.linear(inputs, weight, bias)


class _OneDnn(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Any:
        context.weight = weight
        return one_dnn_linear(inputs, weight, bias)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        return product(gradients[0], context.weight.T), None, None
