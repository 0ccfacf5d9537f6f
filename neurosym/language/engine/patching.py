"""Many patched passes over a batch of texts, computing only what a patch can change.

A base pass records the output of every block and linear layer. In a patched pass the model's own
`forward` still runs, but blocks below the patch return their record, and a linear layer multiplies
only the tokens that the patch has reached and that the answer depends on.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import torch
from torch import Tensor

from neurosym.core.errors import InputError
from neurosym.language.engine.transformer import EMBEDDING, KINDS, Change, Site, Tokens, Transformer
from neurosym.network.layers import first_tensor, map_tensors
from neurosym.network.linear_kernels import apply_linear, matrix, product

Patch = Callable[[Tensor], Tensor]
"""From the values at the patched tokens, (tokens, channels) in row order, to new ones."""

_ENTERING, _ATTENTION, _UP, _DOWN = range(4)
_NEXT_STAGE = dict(zip(KINDS, (_UP, _DOWN, _DOWN + 1, _DOWN + 2), strict=True))


class Patcher:
    """A batch after its base pass. `asked` is (texts, slots): the tokens whose logits are wanted.

    `noise` is (texts, tokens, channels), and is added to the tokens' embeddings in every pass.
    """

    def __init__(
        self, network: Transformer, batch: Tokens, asked: Tensor, noise: Tensor | None = None
    ) -> None:
        if network.structure.head is None:
            raise InputError(
                f"{type(network.module).__name__} does not predict words. Load the model with "
                "`AutoModelForMaskedLM` or `AutoModelForCausalLM`."
            )
        self.network, self.batch, self.asked, self.noise = network, batch, asked, noise
        self.records: dict[tuple[int, str], Any] = {}
        rows = torch.arange(len(asked), device=asked.device)
        where = batch["attention_mask"].bool()
        with torch.no_grad():
            self.logits = _Pass(self, rows, where, {}, recording=True).run(None)
            """(texts, slots, vocabulary)."""

    def values(self, site: Site) -> Tensor:
        """(texts, tokens, channels) at a site of a block, in the base pass."""
        name, _, before = self.network.hook(site)
        values: Any = first_tensor(self.records[site.layer, "neurons" if before else name])
        shaped: Tensor = values.reshape(*self.batch["input_ids"].shape, -1)
        return shaped

    def __call__(
        self,
        rows: Tensor,
        where: Tensor,
        patches: Mapping[Site, Patch],
        words: Tensor | None = None,
    ) -> Tensor:
        """(rows, slots, vocabulary) for texts `rows`, patched at the tokens in `where`.

        `rows` may repeat, and `where` is (rows, tokens). `words` narrows the vocabulary.
        """
        return _Pass(self, rows, where, patches, recording=False).run(words)


class _Pass:
    def __init__(
        self,
        base: Patcher,
        rows: Tensor,
        where: Tensor,
        patches: Mapping[Site, Patch],
        recording: bool,
    ) -> None:
        self.base, self.network, self.recording = base, base.network, recording
        self.rows, self.where, self.patches = rows, where.flatten(), patches
        self.batch = {name: tensor[rows] for name, tensor in base.batch.items()}
        self.asked, self.layer = base.asked[rows], -1
        self.start = min(((s.layer, _NEXT_STAGE[s.kind]) for s in patches), default=(-1, 0))
        """The layer and the stage from which on anything changes."""
        reached = where.cumsum(1) > 0 if self.network.structure.causal else where.any(1, True)
        reached = reached & self.batch["attention_mask"].bool()
        if self.network.structure.causal:
            positions = torch.arange(where.shape[1], device=where.device)
            reached = where | reached & (positions <= self.asked.amax(1, keepdim=True))
        needed = where | reached & torch.zeros_like(where).scatter_(1, self.asked, True)
        self.patched, self.reached, self.needed = (
            mask.flatten().nonzero()[:, 0] for mask in (where, reached, needed)
        )

    def run(self, words: Tensor | None) -> Tensor:
        network = self.network
        stand_ins: dict[str, Callable[..., Any]] = {}
        for block in network.blocks:
            own = network.module.get_submodule(block.name).forward
            stand_ins[block.name] = partial(self.block, block.name, own)
            stages = block.entering, [block.attention], block.up, [block.down]
            for stage, names in enumerate(stages):
                for name in names:
                    linear = apply_linear(network.linears[name])
                    stand_ins[name] = partial(self.linear, name, stage, linear)
        head = str(network.structure.head)
        stand_ins[head] = partial(self.head, network.module.get_submodule(head), words)
        changes = {site: self.change(site) for site in self.patches}
        if (noise := self.base.noise) is not None:
            changes[EMBEDDING] = lambda values: values + noise[self.rows].to(values)
        logits: Tensor = network.run(self.batch, changes, stand_ins).logits
        return logits.float()

    def active(self, stage: int) -> Tensor:
        """The tokens, counted through all rows, that a stage of this block must compute."""
        if (self.layer, stage) < self.start:
            return self.patched[:0]
        if (self.layer, stage) < (self.start[0] + 1, _ATTENTION):
            return self.patched
        last = self.layer == len(self.network.blocks) - 1 and stage != _ENTERING
        return self.needed if last else self.reached

    def change(self, site: Site) -> Change:
        def change(values: Tensor) -> Tensor:
            flat, at = values.reshape(-1, values.shape[-1]), self.patched
            if site.kind == "neurons":
                at = self.where[self.active(_DOWN)].nonzero()[:, 0]
            new = self.patches[site](flat[at]).to(flat.dtype)
            return flat.index_copy(0, at, new).view(values.shape)

        return change

    def block(self, name: str, own: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        self.layer += 1
        if self.recording:
            output = own(*args, **kwargs)
            self.base.records[self.layer, name] = map_tensors(output, Tensor.clone)
            return output
        if (self.layer, _DOWN + 1) >= self.start:
            return own(*args, **kwargs)
        texts = (len(self.base.asked),)
        record = self.base.records[self.layer, name]
        return map_tensors(record, lambda t: t[self.rows] if t.shape[:1] == texts else t)

    def linear(self, name: str, stage: int, linear: Patch, inputs: Tensor) -> Tensor:
        """Between its two linear layers, an MLP holds its active tokens alone."""
        records = self.base.records
        if self.recording:
            if stage == _DOWN:
                records[self.layer, "neurons"] = inputs
            records[self.layer, name] = (outputs := linear(inputs)).clone()
            return outputs
        tokens = self.batch["input_ids"].shape[1]
        record = records[self.layer, name]
        by_text = record.view(len(self.base.asked), tokens, -1)
        active, flat = self.active(_DOWN if stage == _UP else stage), inputs.flatten(0, -2)
        if stage != _DOWN and len(active) < len(flat):
            flat = flat.index_select(0, active)
        if stage == _UP:
            unchanged = (self.layer, stage) < self.start
            found = by_text[self.rows[active // tokens], active % tokens] if unchanged else None
            return (linear(flat) if found is None else found)[None]
        if len(active) == len(self.where):
            outputs = linear(flat)
        else:
            outputs = by_text[self.rows].flatten(0, 1).index_copy_(0, active, linear(flat))
        return outputs.view(len(self.rows), tokens, -1) if record.ndim == 3 else outputs

    def head(self, module: Any, words: Tensor | None, states: Tensor) -> Tensor:
        states = states.take_along_dim(self.asked[..., None], dim=1)
        if words is None:
            return product(states, matrix(module), module.bias)
        bias = None if module.bias is None else module.bias[words]
        return product(states, matrix(module)[words], bias)
