"""Sentences beside their twins with the other number, and the odds of the verbs under patches."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

import torch
from torch import Tensor

from neurosym.core.errors import InputError
from neurosym.language.agreement import Agreement
from neurosym.language.engine.patching import Patch
from neurosym.language.engine.prompts import Cloze
from neurosym.language.engine.transformer import TOKENS_AT_ONCE, Site, Transformer
from neurosym.language.prompt import Prompt
from neurosym.network.memory import at_once
from neurosym.network.shifts import gradient

_EXAMPLES_AT_ONCE = 16

Unit = tuple[Site, int]


def swap_groups(network: Transformer, examples: Sequence[Agreement]) -> Iterator[Swaps]:
    """The examples after their base passes, a few at a time."""
    size = at_once(_EXAMPLES_AT_ONCE)
    for start in range(0, len(examples), size):
        yield Swaps(network, examples[start : start + size])


class _VerbOdds:
    """log y for sentences with given subjects. Two verbs of one token each share a pass."""

    def __init__(self, network: Transformer, pairs: Sequence[tuple[Prompt, Prompt]]) -> None:
        self.both = Cloze.of(network, [prompt for pair in pairs for prompt in pair])
        ids, self.count = self.both.batch["input_ids"], len(pairs)
        seen = ids * self.both.batch["attention_mask"]
        self.shared = self.both.targets.shape[1] == 1 and torch.equal(seen[::2], seen[1::2])
        self.cloze = self.both.take(slice(0, None, 2)) if self.shared else self.both
        self.patcher = self.cloze.patcher()
        self.words, self.verbs = self.both.targets.view(len(pairs), -1).unique(return_inverse=True)
        everything = torch.arange(len(pairs), device=ids.device)
        logits = self.patcher.logits
        self.base = self._odds(logits[..., self.words] if self.shared else logits, everything)

    def rows(self, examples: Tensor) -> Tensor:
        return (
            examples if self.shared else torch.stack([2 * examples, 2 * examples + 1], 1).flatten()
        )

    def _odds(self, logits: Tensor, examples: Tensor) -> Tensor:
        if self.shared:
            scores = logits[:, 0].gather(1, self.verbs[examples])
        else:
            scores = self.both.log_probability(logits, self.rows(examples)).view(-1, 2)
        return scores[:, 1] - scores[:, 0]

    def values(self, site: Site) -> Tensor:
        """(examples, channels), at the subject's last token."""
        return self.patcher.values(site)[self.cloze.subject_end]

    def change(self, examples: Tensor, patches: Mapping[Site, Patch]) -> Tensor:
        """(examples,): log(y'/y) under patches of the subject's last token."""
        rows = self.rows(examples)
        words = self.words if self.shared else None
        logits = self.patcher(rows, self.cloze.subject_end[rows], patches, words)
        return self._odds(logits, examples) - self.base[examples]


class Swaps:
    """Some examples, each as it is and with its subject swapped."""

    def __init__(self, network: Transformer, examples: Sequence[Agreement]) -> None:
        self.plain = _VerbOdds(network, [e.prompts(e.subject) for e in examples])
        self.other = _VerbOdds(network, [e.prompts(e.swapped) for e in examples])
        self.base, self.total = self.plain.base, self.other.base - self.plain.base
        self.all = torch.arange(len(examples), device=self.base.device)

    def swapped(self, site: Site) -> Tensor:
        """(rows of the plain batch, channels)."""
        values = self.other.values(site)
        if self.plain.shared == self.other.shared:
            return values
        return values[::2] if self.plain.shared else values.repeat_interleave(2, 0)

    def _patch(self, site: Site, examples: Tensor, chosen: Tensor) -> Callable[[Tensor], Tensor]:
        """Swap the channels marked in `chosen`, which is (examples, channels) or (1, channels)."""
        rows = self.plain.rows(examples)
        chosen = chosen.expand(len(examples), -1).repeat_interleave(len(rows) // len(examples), 0)
        return partial(self.swapped(site)[rows].where, chosen)

    def _marked(self, site: Site, indices: Sequence[int]) -> Tensor:
        """(indices, channels), with one mark in each row."""
        width = self.swapped(site).shape[1]
        if outside := [index for index in indices if not 0 <= index < width]:
            raise InputError(f"Layer {site.layer} has units 0 to {width - 1}, not {outside[0]}.")
        return torch.nn.functional.one_hot(self.all.new_tensor(indices), width).bool()

    def whole(self, site: Site) -> Tensor:
        """(examples,)."""
        everything = torch.ones(1, 1, dtype=torch.bool, device=self.all.device)
        return self.plain.change(self.all, {site: self._patch(site, self.all, everything)})

    def together(self, units: Sequence[Unit]) -> Tensor:
        """(examples,)."""
        patches = {
            site: self._patch(site, self.all, self._marked(site, list(by_place.values())).any(0))
            for site, by_place in _by_site(units).items()
        }
        return self.plain.change(self.all, patches)

    def one_by_one(self, units: Sequence[Unit], count: int) -> Tensor:
        """(first `count` examples, units)."""
        effects = self.base.new_zeros(count, len(units))
        size = at_once(2 * TOKENS_AT_ONCE // self.plain.cloze.subject.shape[1])
        for site, by_place in _by_site(units).items():
            work = [(e, place, index) for e in range(count) for place, index in by_place.items()]
            for examples, places, indices in (p.T for p in self.all.new_tensor(work).split(size)):
                patch = self._patch(site, examples, self._marked(site, indices.tolist()))
                effects[examples, places] = self.plain.change(examples, {site: patch})
        return effects

    @torch.enable_grad()
    def first_order(self, sites: Sequence[Site]) -> Tensor:
        """(units of all sites in turn,): the gradient times the swap's change, summed."""
        moves = [self.swapped(site) - self.plain.values(site) for site in sites]
        gains = [torch.zeros_like(move[0], requires_grad=True) for move in moves]
        patches = {
            site: partial(torch.add, gain * move)
            for site, gain, move in zip(sites, gains, moves, strict=True)
        }
        return torch.cat(gradient(self.plain.change(self.all, patches), gains))


def _by_site(units: Sequence[Unit]) -> dict[Site, dict[int, int]]:
    """For each site, the index of each of its units, by their place in the list."""
    grouped: dict[Site, dict[int, int]] = defaultdict(dict)
    for place, (site, index) in enumerate(units):
        grouped[site][place] = index
    return grouped
