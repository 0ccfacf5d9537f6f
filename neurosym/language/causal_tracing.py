"""Causal tracing: where a fact comes back when a corrupted pass is mended (Meng et al. 2022)."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from neurosym.core.arrays import Bools, Floats
from neurosym.core.asp import Atom
from neurosym.core.errors import InputError
from neurosym.core.progress import step
from neurosym.data.arguments import TextModel
from neurosym.language.engine.prompts import Cloze
from neurosym.language.engine.transformer import TOKENS_AT_ONCE, Site, as_transformer
from neurosym.language.prompt import Prompt
from neurosym.network.memory import at_once, within_memory

NOISE = 3.0
"""In standard deviations of the token embeddings."""


@dataclass(frozen=True, eq=False)
class Trace:
    """The answer's probability in a clean pass, a corrupted one, and each mended one."""

    prompt: Prompt
    fact: str
    tokens: tuple[str, ...]
    subject: Bools
    """(tokens,): those that were corrupted."""
    clean: float
    corrupted: float
    restored: Mapping[str, Floats]
    """(layers, tokens) for each kind of site."""

    def to_frame(self) -> pd.DataFrame:
        """A row for each site and token, with its indirect `effect`: restored less corrupted."""
        return pd.DataFrame(
            {
                "kind": kind,
                "layer": layer,
                "position": at,
                "token": self.tokens[at],
                "subject": self.subject[at],
                "probability": value,
                "effect": value - self.corrupted,
            }
            for kind, table in self.restored.items()
            for (layer, at), value in np.ndenumerate(table)
        )

    def atoms(self) -> tuple[Atom, ...]:
        """`restores(Kind,Layer,Position,Fact)` wherever half of a halved answer comes back."""
        if self.corrupted > self.clean / 2:
            return ()
        return tuple(
            ("restores", kind, layer, at, self.fact)
            for kind, table in self.restored.items()
            for layer, at in np.argwhere(table > (self.clean + self.corrupted) / 2).tolist()
        )


@within_memory
@torch.no_grad()
def trace_fact(
    model: TextModel,
    prompt: Prompt | tuple[str, str, str],
    *,
    kinds: Sequence[str] = ("state", "mlp", "attention"),
    samples: int = 10,
    window: int | None = None,
    noise: float = NOISE,
    seed: int = 0,
) -> Trace:
    """Add noise to the subject's embeddings, then restore each layer at each token in turn.

    `prompt` is (template, subject, answer). A `state` is restored in one layer. Other kinds are
    restored in a `window` of layers around it: by default a fifth of the model.
    """
    network = as_transformer(model)
    prompt = prompt if isinstance(prompt, Prompt) else Prompt(*prompt)
    depth = len(network.blocks)
    window = max(1, depth // 5) | 1 if window is None else window
    if samples < 1 or window < 1:
        raise InputError("`samples` and `window` must be 1 or more.")
    sites = [network.site(layer, kind) for kind in kinds for layer in range(depth)]
    cloze = Cloze.of(network, [prompt])
    copies = cloze.take([0] * samples)
    clean, corrupted = cloze.patcher(), copies.patcher(subject_noise(copies, noise, seed))
    lost = float(copies.log_probability(corrupted.logits).exp().mean())
    subject, slots = cloze.subject[0], cloze.slots[0]
    changed = subject.cumsum(0) > 0 if network.structure.causal else torch.ones_like(subject)
    restored = {kind: np.full((depth, len(subject)), lost) for kind in kinds}
    with step("Tracing", len(sites)) as advance:
        for layer, kind in sites:
            span = 1 if kind == "state" else window
            layers = range(max(0, layer - span // 2), min(depth, layer + (span + 1) // 2))
            # Nothing reads the other tokens after the last block.
            matters = (slots if layers[0] == depth - 1 else changed).nonzero()[:, 0]
            for tokens in matters.split(max(1, at_once(TOKENS_AT_ONCE // len(subject)) // samples)):
                at = tokens.repeat_interleave(samples)
                rows = torch.arange(len(at), device=at.device) % samples
                where = torch.nn.functional.one_hot(at, len(subject)).bool()
                mended = (Site(one, kind) for one in layers)
                patches = {s: partial(_instead, clean.values(s)[0, at]) for s in mended}
                odds = copies.log_probability(corrupted(rows, where, patches), rows)
                means = odds.exp().view(-1, samples).mean(1)
                restored[kind][layer, tokens.tolist()] = means.tolist()
            advance(1)
    return Trace(
        prompt,
        prompt.statement(network.structure.causal),
        tuple(network.tokenizer.decode([one]) for one in cloze.batch["input_ids"][0].tolist()),
        subject.cpu().numpy(),
        float(cloze.log_probability(clean.logits).exp()),
        lost,
        restored,
    )


def _instead(new: Tensor, _: Tensor) -> Tensor:
    return new


@torch.no_grad()
def subject_noise(cloze: Cloze, level: float = NOISE, seed: int = 0) -> Tensor:
    """(prompts, tokens, channels): Gaussian on the subject's tokens, and 0 elsewhere."""
    network, device = cloze.network, cloze.subject.device
    words = torch.linspace(0, len(network.tokenizer) - 1, 1000, device=device).long()
    embedded = network.module.get_submodule(network.structure.embedding)(words).float()
    generator = torch.Generator().manual_seed(seed)
    drawn = torch.randn(*cloze.subject.shape, embedded.shape[1], generator=generator).to(device)
    noise: Tensor = level * embedded.std() * drawn * cloze.subject[..., None]
    return noise
