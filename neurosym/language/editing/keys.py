"""What an MLP's neurons usually look like, so that an edit can leave those inputs alone."""

from __future__ import annotations

import random
from collections.abc import Sequence

import torch
from torch import Tensor

from neurosym.core.errors import InputError
from neurosym.core.progress import step
from neurosym.language.engine.transformer import Site, Transformer
from neurosym.network.cache import Cache, key
from neurosym.network.linear_kernels import product
from neurosym.network.memory import within_memory
from neurosym.network.tokens import token_limit

MOST_TOKENS = 50_000
"""Of a larger corpus, a random choice of texts is read."""
SHRINKAGE = 0.1
"""The share of a typical neuron's mean square that is added to the diagonal."""


def key_statistics(network: Transformer, layer: int, texts: Sequence[str]) -> Tensor:
    """(neurons, neurons): their mean outer product over the corpus, made safe to invert.

    The less text there is for each neuron, the more the estimate is drawn towards a multiple of
    the identity. It is cached by the weights below the layer and by the tokens.
    """
    chosen, rows = _sample(network, texts)
    count = sum(map(len, rows))
    block = network.blocks[layer]
    above = (f"{block.down}.", *(f"{later.name}." for later in network.blocks[layer + 1 :]))
    below = (t for name, t in network.module.named_parameters() if not name.startswith(above))
    name = key("second moment", str(network.module), layer, rows, *below)
    with Cache() as cache:
        if found := cache.get([name]):
            moment = torch.tensor(found[0]).view(block.neurons, -1)
        else:
            moment = _outer_products(network, layer, chosen) / count
            cache.put({name: moment.flatten().numpy()})
    typical = moment.diagonal().median().clamp_min(1e-3 * moment.diagonal().mean())
    if not moment.isfinite().all() or not typical > 0:
        raise InputError(f"On this corpus the neurons of layer {layer} are all 0, or not finite.")
    moment.diagonal().add_((SHRINKAGE + block.neurons / count) * typical)
    return moment


def _sample(network: Transformer, texts: Sequence[str]) -> tuple[list[str], list[list[int]]]:
    """Distinct texts with about `MOST_TOKENS` in all, and their tokens."""
    shuffled = random.Random(0).sample(sorted(set(texts)), len(set(texts)))
    limit, count = token_limit(network.module, network.tokenizer), 0
    rows: list[list[int]] = []
    while len(rows) < len(shuffled) and count < MOST_TOKENS:
        some = shuffled[len(rows) : len(rows) + 256]
        for row in network.tokenizer(some, truncation=True, max_length=limit)["input_ids"]:
            if count < MOST_TOKENS:
                rows.append(row)
                count += len(row)
    return shuffled[: len(rows)], rows


@within_memory
def _outer_products(network: Transformer, layer: int, texts: Sequence[str]) -> Tensor:
    size = network.blocks[layer].neurons
    total = torch.zeros(size, size, device=network.placement()[0])
    with step("Reading the corpus", len(texts)) as advance:
        for rows, batch, _ in network.batches(texts):
            keys = network.read(batch, [Site(layer)])[0][batch["attention_mask"].bool()]
            by_neuron = keys.T.contiguous()
            total += product(by_neuron, by_neuron)
            advance(len(rows))
    return total.cpu()
