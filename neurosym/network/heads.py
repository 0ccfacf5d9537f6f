"""Which layer to read by default: the last through which everything reaches the logits."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import islice

import torch
from torch import Tensor, nn

from neurosym.core.errors import InputError
from neurosym.network.hooks import Edit
from neurosym.network.layers import Layer, map_tensors
from neurosym.network.model import Batch

Forward = Callable[[Batch, Sequence[tuple[Layer, Edit]]], Tensor]
WEIGHTED = (
    nn.Linear,
    nn.Conv1d,
    nn.Conv2d,
    nn.Conv3d,
    nn.ConvTranspose1d,
    nn.ConvTranspose2d,
    nn.ConvTranspose3d,
)
_MOST_TRIED = 32


def default_layer(
    module: nn.Module, layers: Iterable[Layer], forward: Forward, example: Batch
) -> Layer:
    """For a model whose logits are not simply one linear layer's output.

    A distilled model, say, averages two heads, and the input of either feeds only half of each
    logit. A layer feeds all of them if they stay the same when it is held and the input is NaN.
    """
    parts = {layer: module.get_submodule(layer.module) for layer in layers}
    entries = [c for c, part in parts.items() if c.before and _is_weighted(part)]
    if not entries:
        raise InputError("The model has no linear layer to read in front of. Name a layer.")
    below = [c for c in parts if c.order <= entries[-1].order]
    tried = list(islice(reversed(below), _MOST_TRIED))
    held: dict[Layer, Tensor] = {}

    def keep(layer: Layer) -> Edit:
        return lambda maps: held.__setitem__(layer, maps.clone())

    logits = forward(example, [(layer, keep(layer)) for layer in tried])
    if logits.ndim != 2:
        return next((c for c in reversed(entries) if isinstance(parts[c], nn.Linear)), entries[-1])
    lookups = [c for c in below if isinstance(parts[c], nn.Embedding | nn.EmbeddingBag)]
    spoilt = map_tensors(example, lambda t: _spoil(t) if t.is_floating_point() else t)

    def feeds_all(layer: Layer) -> bool:
        edits: list[tuple[Layer, Edit]] = [(c, _spoil) for c in lookups if not c.before]
        try:
            after = forward(spoilt, [*edits, (layer, lambda _: held[layer].clone())])
        except (RuntimeError, IndexError, ValueError, AssertionError):
            return True  # The model cannot be tried on NaN.
        if not logits.isfinite().all():
            return True  # The pass will say where the NaN is.
        return torch.allclose(after, logits, rtol=1e-3, atol=1e-3 * float(logits.abs().max()))

    # The logits themselves feed all of the logits, but hold no features.
    scores = {layer for layer in tried if layer.shape == logits.shape[1:]}.difference(entries)
    if found := next((c for c in tried if c not in scores and feeds_all(c)), None):
        return found
    raise InputError(
        "No layer near the end of the model feeds all of its logits, as when several networks "
        "are averaged. Name the layer to read."
    )


def _is_weighted(part: nn.Module) -> bool:
    return isinstance(part, WEIGHTED) or hasattr(part, "in_features")


def _spoil(tensor: Tensor) -> Tensor:
    return torch.full_like(tensor, torch.nan)
