"""The private names of torch that the package relies on, each behind a check that it exists."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from neurosym.core.errors import NeurosymError


def forward_hooks(module: nn.Module, before: bool = False) -> list[Callable[..., Any]]:
    """The hooks that run after the module, or `before` it. To miss one could give wrong results."""
    hooks = getattr(module, "_forward_pre_hooks" if before else "_forward_hooks", None)
    if hooks is None:
        raise NeurosymError(f"A module's hooks cannot be read in torch {torch.__version__}.")
    return list(hooks.values())


def is_compiled(module: nn.Module) -> bool:
    """Whether the module is what `torch.compile` returns."""
    return hasattr(module, "_orig_mod")


def has_one_dnn_linear() -> bool:
    """Whether `one_dnn_linear` exists in this torch, and oneDNN is switched on."""
    backend: Any = torch.backends.mkldnn
    return bool(
        backend.is_available()
        and backend.enabled
        and hasattr(torch.ops.mkldnn, "_linear_pointwise")
    )


def one_dnn_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """`inputs @ weight.T + bias` on oneDNN's kernel, in float32 on a CPU. It has no gradient."""
    outputs: Tensor = torch.ops.mkldnn._linear_pointwise(
        inputs.contiguous(), weight, bias, "none", [], ""
    )
    return outputs
