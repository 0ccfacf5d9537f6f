"""Where the padding is, for models that work it out in their own `forward`."""

from __future__ import annotations

import inspect
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence, pad_packed_sequence

_ATTENDING = nn.TransformerEncoder, nn.TransformerEncoderLayer, nn.MultiheadAttention


def mask_given(module: nn.Module, args: Any, kwargs: Any) -> Tensor | None:
    """(samples, steps), 0 on padding, if this call of one of torch's own layers is told of it."""
    if isinstance(module, nn.RNNBase) and (packed := packed_in((args, kwargs))) is not None:
        steps = packed._replace(data=packed.data.new_ones(len(packed.data)))
        return pad_packed_sequence(steps, batch_first=True)[0]
    if not isinstance(module, _ATTENDING):
        return None
    given = inspect.signature(module.forward).bind(*args, **kwargs).arguments
    mask = given.get("src_key_padding_mask", given.get("key_padding_mask"))
    return None if mask is None else torch.eq(mask, 0)


def packed_in(value: Any) -> PackedSequence | None:
    """The packed sequence that a module's arguments or outputs start with, if they do."""
    while isinstance(value, tuple) and value and not isinstance(value, PackedSequence):
        value = value[0]
    return value if isinstance(value, PackedSequence) else None


def repacked(padded: Tensor, like: PackedSequence) -> Tensor:
    """The `data` of a packed sequence with these (samples, steps, channels)."""
    ordered = padded if like.sorted_indices is None else padded[like.sorted_indices]
    lengths = (like.batch_sizes[:, None] > torch.arange(len(padded))).sum(0)
    return pack_padded_sequence(ordered, lengths, batch_first=True).data
