"""A Hugging Face encoder or decoder whose blocks are known: texts go in, activations come out."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn

from neurosym.core.errors import InputError, unknown
from neurosym.data.text import Sentence
from neurosym.language.engine.blocks import Block, Structure, find_structure
from neurosym.network.devices import chosen_device, move
from neurosym.network.extras import extra
from neurosym.network.hooks import EndOfPass, watching
from neurosym.network.layers import INPUT, first_tensor, map_tensors
from neurosym.network.linear_kernels import apply_linear
from neurosym.network.loading import as_network
from neurosym.network.model import Network, evaluating
from neurosym.network.replay import standing_in
from neurosym.network.tokens import OFFSETS, by_length, covering, encode, padding_known

KINDS = ("attention", "neurons", "mlp", "state")
"""The places in a block, in the order in which it reaches them."""
WORD_POOLINGS = ("mean", "max", "first", "last")
TOKENS_AT_ONCE = 1024

Tokens = dict[str, Tensor]
Change = Callable[[Tensor], Tensor | None]


class Site(NamedTuple):
    """A place in block `layer`: one of `KINDS`. Layer -1 has the `embedding` and a `state`.

    `attention` and `mlp` are what those parts write, `neurons` is the MLP's hidden layer after its
    activation function, and `state` is what the block passes on.
    """

    layer: int
    kind: str = "neurons"

    def unit(self, index: int) -> str:
        """A channel's name in tables and facts: `neurons_9_1840`."""
        return f"{self.kind}_{self.layer}_{index}"


EMBEDDING = Site(-1, "embedding")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Transformer(Network):
    """A language model with its tokenizer and its structure."""

    structure: Structure

    @property
    def blocks(self) -> tuple[Block, ...]:
        return self.structure.blocks

    def site(self, layer: int, kind: str = "neurons") -> Site:
        """A site that this model has."""
        if kind not in KINDS:
            raise unknown("kind of site", kind, KINDS)
        if layer not in range(-1 if kind == "state" else 0, len(self.blocks)):
            raise InputError(f"The layers go from 0 to {len(self.blocks) - 1}, not to {layer!r}.")
        return Site(int(layer), kind)

    def hook(self, site: Site) -> tuple[str, int, bool]:
        """The module at a site, which call of it, and whether the site is its input."""
        if site.layer < 0:
            before = site != EMBEDDING
            return self.blocks[0].name if before else self.structure.embedding, 1, before
        block = self.blocks[site.layer]
        name = {"attention": block.attention, "state": block.name}.get(site.kind, block.down)
        return name, self.blocks[: site.layer + 1].count(block), site.kind == "neurons"

    def layer_name(self, site: Site) -> str:
        """The site's name for `capture` and for a concept bank."""
        name, call, before = self.hook(site)
        return name + (f"#{call}" if self.structure.shared else "") + (INPUT if before else "")

    def encode(self, texts: Sequence[str]) -> tuple[Tokens, Tensor]:
        """A batch on the model's device, and its tokens' offsets, (texts, tokens, 2)."""
        device, _ = self.placement()
        batch = encode(self.module, self.tokenizer, texts, offsets=True)
        batch = {name: tensor.to(device) for name, tensor in batch.items()}
        return batch, batch.pop(OFFSETS)

    @cached_property
    def linears(self) -> dict[str, nn.Module]:
        """The linear layers of the blocks."""
        names = (n for b in self.blocks for n in (*b.entering, b.attention, *b.up, b.down))
        return {name: self.module.get_submodule(name) for name in names}

    def run(
        self,
        batch: Tokens,
        changes: Mapping[Site, Change],
        stand_ins: Mapping[str, Callable[..., Any]],
    ) -> Any:
        """One pass, with each site's values shown to its change and some modules replaced."""
        hooks = {(*self.hook(s)[::2], max(s.layer, 0)): change for s, change in changes.items()}
        # Where blocks share modules, a block that a stand-in skips still counts.
        blocks, layer = {block.name for block in self.blocks}, -1

        def watch(name: str, _: int, before: bool, value: Any) -> Any:
            nonlocal layer
            layer += before and name in blocks
            if (change := hooks.get((name, before, max(layer, 0)))) is None:
                return None
            old: Any = first_tensor(value)
            new = change(old)
            return None if new is None else map_tensors(value, lambda t: new if t is old else t)

        with ExitStack() as stack:
            stack.enter_context(evaluating(self.module))
            stack.enter_context(watching(self.module, [*blocks, *(h[0] for h in hooks)], watch))
            for name, forward in stand_ins.items():
                stack.enter_context(standing_in(self.module.get_submodule(name), forward))
            return _call(self.module, batch)

    def read(self, batch: Tokens, sites: Sequence[Site]) -> list[Tensor]:
        """(texts, tokens, channels) in float32 for each site. No layer above them runs."""
        seen: dict[Site, Tensor] = {}

        def keep(site: Site) -> Change:
            def change(values: Tensor) -> None:
                seen[site] = values.reshape(*batch["input_ids"].shape, -1).float().clone()
                if len(seen) == len(set(sites)):
                    raise EndOfPass

            return change

        quick = {name: apply_linear(module) for name, module in self.linears.items()}
        with torch.no_grad(), suppress(EndOfPass):
            self.run(batch, {site: keep(site) for site in sites}, quick)
        return [seen[site] for site in sites]

    def batches(self, texts: Sequence[str]) -> Iterator[tuple[list[int], Tokens, Tensor]]:
        """Stream (positions, batch, offsets), shortest texts first."""
        lengths = self.tokenizer(list(texts), verbose=False)["input_ids"] if texts else []
        for rows in by_length(list(map(len, lengths)), TOKENS_AT_ONCE):
            yield rows, *self.encode([texts[row] for row in rows])

    def words(
        self, sentences: Sequence[Sentence], sites: Sequence[Site], pooling: str = "mean"
    ) -> Iterator[tuple[int, Tensor]]:
        """Stream (position, (sites, words, channels)), pooling the tokens of each word.

        A word that has no token, as past the model's limit of length, is NaN.
        """
        if pooling not in WORD_POOLINGS:
            raise unknown("pooling", pooling, WORD_POOLINGS)
        for rows, batch, offsets in self.batches([sentence.text for sentence in sentences]):
            with self.autocast():
                values = torch.stack(self.read(batch, sites), dim=1)
            for at, row in enumerate(rows):
                owns = covering(offsets[at], sentences[row].spans)
                yield row, _pool_words(values[at], owns, pooling).cpu()


def _pool_words(values: Tensor, owns: Tensor, pooling: str) -> Tensor:
    """(sites, tokens, channels) and (words, tokens) -> (sites, words, channels)."""
    if pooling in ("first", "last"):
        owns = owns & (owns.cumsum(1) == (1 if pooling == "first" else owns.sum(1, keepdim=True)))
    word, token = owns.nonzero().T
    pooled = values.new_full((len(values), len(owns), values.shape[2]), torch.nan)
    chosen, how = values[:, token], "amax" if pooling == "max" else "mean"
    return pooled.scatter_reduce_(
        1, word[:, None].expand_as(chosen), chosen, how, include_self=False
    )


def _call(module: nn.Module, batch: Tokens) -> Any:
    takes = inspect.signature(module.forward).parameters
    options = {"use_cache": False} if "use_cache" in takes else {}
    given = {name: t for name, t in batch.items() if name != "token_type_ids" or name in takes}
    return module(**given, **options)


_structures: WeakKeyDictionary[nn.Module, Structure] = WeakKeyDictionary()


def as_transformer(model: Any, tokenizer: Any = None) -> Transformer:
    """From a Hugging Face name or folder, (model, tokenizer), or a model from the hub alone."""
    if isinstance(model, Transformer):
        return model
    if isinstance(model, str | os.PathLike):
        model = load_transformer(str(model).removeprefix("hf:"))
    network = as_network(model if tokenizer is None else (model, tokenizer))
    module = network.module
    if network.tokenizer is None or not hasattr(module, "get_input_embeddings"):
        raise InputError("Give a Hugging Face language model and its tokenizer.")
    if module not in _structures:
        device, _ = network.placement()
        size = len(network.tokenizer)
        ids = torch.tensor([[size // 2] * 3, [size // 2, size // 3, size // 3]], device=device)
        batch = {"input_ids": ids, "attention_mask": torch.ones_like(ids)}
        with evaluating(module), torch.no_grad(), padding_known(module, batch):
            _structures[module] = find_structure(module, lambda: _call(module, batch))
    return Transformer(module, tokenizer=network.tokenizer, structure=_structures[module])


def load_transformer(name: str) -> tuple[nn.Module, Any]:
    """A model with the head that it was saved with, in float32, and its tokenizer."""
    hub = extra("transformers")
    try:
        config = hub.AutoConfig.from_pretrained(name, trust_remote_code=False)
        saved_as = (config.architectures or ["AutoModel"])[0]
        kind = getattr(hub, saved_as, hub.AutoModel)
        module = kind.from_pretrained(name, dtype=torch.float32, trust_remote_code=False)
        tokenizer = hub.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Hugging Face cannot load {name!r}: {error}") from error
    move(module, chosen_device())
    return module, tokenizer
