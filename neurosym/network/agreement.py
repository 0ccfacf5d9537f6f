"""Check that a model gives a sample the same scores in our batches as on its own."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from neurosym.core.errors import InputError
from neurosym.network.layers import map_tensors
from neurosym.network.model import Batch, evaluating
from neurosym.network.scores import scores_in
from neurosym.network.tokens import encode_alone, is_text
from neurosym.network.traced import Traced

_ROUNDING = 1e-3
_DIFFERENT = 0.05
"""A share of the scores' size that half precision and quantisation stay below."""


def agreeing(network: Traced, inputs: Sequence[Any], traced_scores: Tensor) -> Traced:
    """The network with the quickest way of batching that leaves its scores as they are.

    `inputs` are two prepared samples, of which the first gave `traced_scores` with every layer
    hooked. The second is run as the user would: alone, with no hook, through the tokenizer's own
    call.
    """
    if not network.gives_table:
        return network
    expected = torch.stack([traced_scores[0], _alone(network, inputs[1]).view_as(traced_scores[0])])
    half = torch.finfo(network.placement()[1]).eps > 1e-4
    for way in _ways(network):
        try:
            scores = _scores(way, way.spare(way.collate(inputs)))
        except RuntimeError:
            if not way.channels_last:  # A model that calls `view` may reject that layout.
                raise
            continue
        gap = float((scores - expected).abs().max())
        if not gap > (_DIFFERENT if half else _ROUNDING) * expected.abs().max():
            return way
    if is_text(inputs[0]):
        # The model reads its padding, so each text is run at its own length.
        network = replace(network, batched=False)
        scores = torch.cat([_scores(network, network.collate([text])) for text in inputs])
        gap = float((scores.view_as(expected) - expected).abs().max())
    if gap > _DIFFERENT * max(1.0, float(expected.abs().max())):
        raise InputError(f"One sample gets scores that differ by {gap:.2g}: {_cause(network)}")
    return network


def _ways(network: Traced) -> list[Traced]:
    if network.tokenizer is not None:
        # On the right no position moves. XLNet reads its last token, and needs the left.
        return [replace(network, padding_side=side) for side in ("right", "left")]
    convolutions = sum(isinstance(module, nn.Conv2d) for module in network.module.modules())
    if getattr(network.example, "ndim", 0) == 4 and convolutions > 1:
        return [replace(network, channels_last=True), network]
    return [network]


def _scores(network: Traced, batch: Batch) -> Tensor:
    with evaluating(network.module), torch.no_grad():
        output = network.call(map_tensors(batch, Tensor.clone))
    scores = scores_in(output, network.scores_at).float()
    return scores if scores.ndim else scores[None]


def _alone(network: Traced, item: Any) -> Tensor:
    if is_text(item):
        return _scores(
            network, network.place(encode_alone(network.module, network.tokenizer, item))
        )
    try:
        return _scores(network, network.collate([item]))
    except (RuntimeError, IndexError, ValueError):  # A bare `squeeze` drops a batch of one.
        return _scores(network, network.collate([item, item]))[0]


def _cause(network: Traced) -> str:
    if not torch.equal(*(_scores(network, network.example) for _ in range(2))):
        return (
            "the model is random in evaluation mode. Look for dropout that is always on, such as "
            "`F.dropout` without `training=self.training`."
        )
    if any(getattr(part, "use_nested_tensor", False) for part in network.module.modules()):
        return (
            "they may depend on what `nn.TransformerEncoder` leaves in its padding, which is zero "
            "only on its fast path. Mask the padding when you pool, or pass "
            "`enable_nested_tensor=False`."
        )
    return (
        "they depend on the other samples in its batch. Look for a layer without "
        "`batch_first=True`, a batch norm without running statistics, or padding that is read."
    )
