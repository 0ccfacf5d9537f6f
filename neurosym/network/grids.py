"""Where in a picture each position of a layer lies."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from math import prod
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from neurosym.core.errors import InputError
from neurosym.network.hooks import Edit
from neurosym.network.layers import Layer
from neurosym.network.model import Batch
from neurosym.network.shifts import Shift
from neurosym.network.traced import Traced

Size = tuple[int, int]
_MOST_EXTRA_TOKENS = 16
"""Class, distillation and register tokens, which come before the patches."""
_MOST_TRIED = 16
_BELOW: WeakKeyDictionary[Traced, dict[Layer, Layer]] = WeakKeyDictionary()


def has_grid(network: Traced, layer: Layer) -> bool:
    """Whether a layer is a convolutional map or a picture's patch tokens."""
    return prod(_size(network, layer) or ()) > 1


def as_grid(network: Traced, layer: Layer, maps: Tensor, batch: Batch | None = None) -> Tensor:
    """A layer's maps, or others with their positions, as (samples, channels, rows, columns).

    Tokens need their `batch` where its pictures are of another size than the traced ones.
    """
    if maps.ndim == 4:
        return maps
    if (size := _size(network, layer)) is None:
        raise InputError(
            f"The layer {layer.name!r} has no grid of positions. Choose a convolutional or a "
            "patch layer."
        )
    rows, columns = size
    if (traced := _picture(network.example)) and batch is not None and (now := _picture(batch)):
        rows, columns = round(rows * now[0] / traced[0]), round(columns * now[1] / traced[1])
    if maps.shape[2] - rows * columns != layer.shape[1] - prod(size):
        raise InputError(f"At {layer.name!r} the pictures must all have one size.")
    patches = maps[:, :, -rows * columns :]
    if strides := _unrolled_by(network, layer, rows):
        return _rolled(patches, (rows, columns), strides)
    return torch.unflatten(patches, 2, (rows, columns))


def grid_layer(network: Traced, layer: Layer) -> Layer:
    """The layer itself if it has a grid, and else the last whose patches reach it."""
    if has_grid(network, layer):
        return layer
    if layer not in (known := _BELOW.setdefault(network, {})):
        grids = [
            c for c in network.layers.values() if c.order < layer.order and has_grid(network, c)
        ]
        if not grids:
            raise InputError(f"No layer below {layer.name} has positions to draw a map on.")
        last, reach = _last_to_reach(network, grids[-_MOST_TRIED:], layer)
        # A class token has gathered the patches before the last block's output.
        mixing = [c for c in grids if c.before and c.kind.endswith(("Attention", "Attn"))]
        gathered = reach is not None and not as_grid(network, last, reach).any()
        known[layer] = mixing[-1] if gathered and mixing else last
    return known[layer]


@torch.inference_mode(False)
def _last_to_reach(
    network: Traced, grids: list[Layer], layer: Layer
) -> tuple[Layer, Tensor | None]:
    """With its gradient. A backbone may return maps beside the vector that the head reads."""
    nudges: dict[Layer, Tensor] = {}
    above: list[Tensor] = []

    def attach(grid: Layer, maps: Tensor) -> Tensor:
        nudges[grid] = torch.zeros_like(maps, requires_grad=True)
        return Shift(grid.name, nudges[grid])(maps)

    edits: list[tuple[Layer, Edit]] = [(grid, partial(attach, grid)) for grid in grids]
    network.forward(network.example, [*edits, (layer, lambda maps: above.append(maps.clone()))])
    if above[0].requires_grad:
        weights = torch.randn(above[0].shape, generator=torch.Generator().manual_seed(0))
        found = torch.autograd.grad(
            above, list(nudges.values()), weights.to(above[0]), allow_unused=True
        )
        for grid, gradient in reversed(list(zip(nudges, found, strict=True))):
            if gradient is not None and gradient.any():
                return grid, gradient
    return grids[-1], None


def _picture(batch: Batch) -> Size | None:
    """The height and width of the pictures in a batch."""
    tensors = [batch] if isinstance(batch, Tensor) else batch.values()
    shapes = (t.shape for t in tensors if isinstance(t, Tensor) and t.ndim == 4)
    return next(((shape[2], shape[3]) for shape in shapes), None)


def _size(network: Traced, layer: Layer) -> Size | None:
    if len(layer.shape) == 3:
        return layer.shape[1], layer.shape[2]
    if len(layer.shape) != 2 or (picture := _picture(network.example)) is None:
        return None
    tokens = layer.shape[1]
    maps = [c for c in network.layers.values() if c.order < layer.order and c.kind == "Conv2d"]
    convolved = [(c.shape[1], c.shape[2]) for c in reversed(maps) if len(c.shape) == 3]
    merged = [smaller for size in convolved for smaller in _halved(size)]
    cut = [(picture[0] // side, picture[1] // side) for side in range(1, min(picture) + 1)]
    for sizes in convolved + merged, cut:
        extra = {size: tokens - prod(size) for size in sizes if min(size) > 1}
        fitting = [s for s, n in extra.items() if 0 <= n <= min(_MOST_EXTRA_TOKENS, prod(s) - 1)]
        if fitting:
            return min(fitting, key=extra.__getitem__)
    return None


def _halved(size: Size) -> Iterator[Size]:
    """The grids that come of merging patches again and again, with odd sides padded."""
    while max(size) > 1:
        size = -(-size[0] // 2), -(-size[1] // 2)
        yield size


def _unrolled_by(network: Traced, layer: Layer, rows: int) -> list[Size]:
    """Hiera keeps together the tokens that it will pool: the strides that are still to come."""
    for name, part in network.module.named_modules():
        if type(part).__name__ == "Unroll":  # timm's
            start, strides = (name, False), vars(part)["schedule"]
        elif strides := vars(part).get("unroll_schedule"):  # Hugging Face's
            start = f"{name}.encoder".lstrip("."), True
        else:
            continue
        first = next(c for c in network.layers.values() if (c.module, c.before) == start)
        if layer.order >= first.order and (whole := _size(network, first)):
            before = [prod(s[0] for s in strides[:at]) for at in range(len(strides))]
            return [
                (s[0], s[1]) for s, n in zip(strides, before, strict=True) if n * rows >= whole[0]
            ]
    return []


def _rolled(tokens: Tensor, size: Size, strides: list[Size]) -> Tensor:
    """From the order (finest y, finest x, ..., coarsest y, coarsest x) to rows and columns."""
    coarsest = [side // prod(stride[axis] for stride in strides) for axis, side in enumerate(size)]
    split = torch.unflatten(tokens, 2, [*(n for stride in strides for n in stride), *coarsest])
    down, across = (range(split.ndim - last, 1, -2) for last in (2, 1))
    return split.permute(0, 1, *down, *across).reshape(*tokens.shape[:2], *size)
