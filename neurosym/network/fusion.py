"""A quicker copy of a network, for methods that run many inputs through it."""

from __future__ import annotations

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import replace
from itertools import chain, pairwise
from math import prod
from typing import Any

import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

from neurosym.core.errors import unknown
from neurosym.network.layers import map_tensors
from neurosym.network.traced import Traced

PRECISIONS = "float32", "bfloat16"


def quickened(network: Traced, read: Iterable[str], precision: str = "float32") -> Traced:
    """The network with batch norms folded into its convolutions, except at the layers in `read`.

    The copy shares every weight that it does not change. If it gives other logits than the
    original, say because a convolution's output is used twice, nothing is folded.
    """
    if precision not in PRECISIONS:
        raise unknown("precision", precision, PRECISIONS)
    if network.placement()[1] == torch.float32 and (pairs := _pairs(network, set(read))):
        folded = replace(network, module=_folded(network, pairs))
        before, after = network.forward(network.example), folded.forward(network.example)
        if (after - before).abs().max() <= 1e-4 * before.abs().max():
            network = folded
    if precision == "bfloat16":
        example = map_tensors(
            network.example, lambda t: t.bfloat16() if t.is_floating_point() else t
        )
        network = replace(network, module=deepcopy(network.module).bfloat16(), example=example)
    return network


def _pairs(network: Traced, read: set[str]) -> list[tuple[str, str]]:
    """Each convolution that runs once, with a plain batch norm straight after it.

    Where the weights are far larger than the output, a copy costs more than it saves.
    """
    found = []
    for out, into in pairwise(network.layers.values()):
        convolution, norm = (network.module.get_submodule(c.module) for c in (out, into))
        if (
            (type(convolution), type(norm)) == (nn.Conv2d, nn.BatchNorm2d)
            and (out.name, into.name) == (out.module, f"{into.module}:input")
            and norm.running_mean is not None
            and isinstance(convolution.weight, nn.Parameter)
            and convolution.weight.numel() < 32 * prod(out.shape)
            and not {out.name, into.name} & read
        ):
            found.append((out.module, into.module))
    return found


def _folded(network: Traced, pairs: list[tuple[str, str]]) -> nn.Module:
    shared = chain(network.module.parameters(), network.module.buffers())
    try:
        module = deepcopy(network.module, {id(tensor): tensor for tensor in shared})
    except (TypeError, RuntimeError):
        return network.module
    layout = torch.channels_last if network.channels_last else torch.contiguous_format
    for first, second in pairs:
        convolution: Any = module.get_submodule(first)
        norm: Any = module.get_submodule(second)
        weight, convolution.bias = fuse_conv_bn_weights(
            convolution.weight,
            convolution.bias,
            norm.running_mean,
            norm.running_var,
            norm.eps,
            norm.weight,
            norm.bias,
        )
        convolution.weight = nn.Parameter(weight.data.contiguous(memory_format=layout), False)
        convolution.bias.requires_grad_(False)
        module.set_submodule(second, nn.Identity())
    return module
