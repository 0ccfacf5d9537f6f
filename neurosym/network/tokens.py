"""From texts to padded batches of tokens, and from spans of characters to tokens."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from neurosym.core.errors import InputError
from neurosym.data.word_boundaries import Span
from neurosym.network.memory import at_once

Text = str | tuple[str, str]
"""A text, or a pair such as a premise and a hypothesis."""
OFFSETS = "offset_mapping"
_NO_LIMIT = 10**6


def is_text(item: object) -> bool:
    """Whether an input is a `Text`."""
    parts = item if isinstance(item, tuple) and len(item) == 2 else [item]
    return all(isinstance(part, str) for part in parts)


def _config(module: nn.Module) -> Any:
    """The configuration of a Hugging Face model, alone or inside a wrapper."""
    return next((part.config for part in module.modules() if hasattr(part, "config")), None)


def token_limit(module: nn.Module, tokenizer: Any) -> int:
    """The longest input that the model takes."""
    positions = getattr(_config(module), "max_position_embeddings", None) or _NO_LIMIT
    for name, part in module.named_modules():
        # RoBERTa and its kin count positions from after the padding's own.
        if name.endswith("position_embeddings") and getattr(part, "padding_idx", None) is not None:
            positions -= vars(part)["padding_idx"] + 1
            break
    return int(min(tokenizer.model_max_length, positions if positions > 0 else _NO_LIMIT))


def _tokenised(module: nn.Module, tokenizer: Any, texts: Sequence[Text], **options: Any) -> Any:
    filler = tokenizer.bos_token or tokenizer.eos_token or " "
    if len({isinstance(text, str) for text in texts}) > 1:
        raise InputError("Some inputs are single texts, and some are pairs.")
    filled = [t if str(t).strip() or tokenizer.cls_token else filler for t in texts]
    return tokenizer(
        filled,
        truncation=True,
        max_length=token_limit(module, tokenizer),
        return_attention_mask=True,
        **options,
    )


def encode_alone(module: nn.Module, tokenizer: Any, text: Text) -> dict[str, Tensor]:
    """A batch of one, as the tokenizer itself makes it."""
    return {name: torch.tensor(row) for name, row in _tokenised(module, tokenizer, [text]).items()}


def encode(
    module: nn.Module,
    tokenizer: Any,
    texts: Sequence[Text],
    offsets: bool = False,
    side: str = "right",
) -> dict[str, Tensor]:
    """(texts, tokens) for each of the tokenizer's outputs, cut to the model's limit.

    Padding goes on `side`, and needs no pad token. With `offsets`, the entry `OFFSETS` is
    (texts, tokens, 2): each token's characters, none for a special one.
    """
    if offsets and not getattr(tokenizer, "is_fast", False):
        raise InputError("Aligning words needs a fast tokenizer. Load it with `AutoTokenizer`.")
    encoded = _tokenised(module, tokenizer, texts, return_offsets_mapping=offsets)
    # A decoder's classifier reads the last token that is not its pad token.
    last = {row[-1] for row in encoded["input_ids"] if row}
    spare = min(set(range(len(last) + 1)) - last)
    stated = getattr(_config(module), "pad_token_id", None), tokenizer.pad_token_id
    pad = next((one for one in stated if one is not None and one >= 0), spare)
    return {
        name: pad_sequence(
            [torch.tensor(row, dtype=torch.long) for row in rows],
            batch_first=True,
            padding_value=pad if name == "input_ids" else 0,
            padding_side=side,
        )
        for name, rows in encoded.items()
    }


@contextmanager
def padding_known(module: nn.Module, batch: Mapping[str, Tensor]) -> Iterator[None]:
    """Tell a model that has no pad token which one this batch uses, for the block's length."""
    config = _config(module)
    if getattr(config, "pad_token_id", 0) is not None or {"input_ids", "attention_mask"} - {*batch}:
        yield
        return
    padding = batch["input_ids"][batch["attention_mask"] == 0]
    config.pad_token_id = int(padding[0]) if len(padding) else -1
    try:
        yield
    finally:
        config.pad_token_id = None


def covering(offsets: Tensor, spans: Sequence[Span]) -> Tensor:
    """(spans, tokens): which tokens share a character with each span, from (tokens, 2)."""
    edges = torch.tensor(spans, device=offsets.device).reshape(-1, 2)
    return torch.maximum(edges[:, :1], offsets[:, 0]) < torch.minimum(edges[:, 1:], offsets[:, 1])


def by_length(lengths: Sequence[int], room: int) -> Iterator[list[int]]:
    """Positions in groups of like length, each of at most `room` once it is padded."""
    group: list[int] = []
    for at in sorted(range(len(lengths)), key=lengths.__getitem__):
        if group and len(group) >= at_once(room // max(1, lengths[at])):
            yield group
            group = []
        group.append(at)
    if group:
        yield group
