"""The log-odds of the network's own predictions, as a concept is taken out of a layer."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from math import log
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from neurosym.core.arrays import Array, Floats, Ints
from neurosym.core.bank import Concept
from neurosym.network.response import ReplayedResponse, Response, log_odds
from neurosym.network.shifts import NoGradientError, Shift, as_tensor, gradient
from neurosym.network.traced import Head, to_numpy


class _Part(NamedTuple):
    rows: list[int]
    respond: Response
    shares: Tensor | None


class Odds:
    """Of each sample's predicted class. `absent` is the concept's typical score where it is not."""

    def __init__(
        self, batches: Sequence[tuple[list[int], Response]], concept: Concept, absent: float
    ) -> None:
        self._layer = concept.layer
        self._parts = [_Part(rows, one, _shares(one, concept, absent)) for rows, one in batches]
        odds, gradients = [], []
        for part in self._parts:
            nothing = torch.zeros(len(part.rows), len(concept.weights), requires_grad=True)
            shifted = self._shifted(part, nothing)
            gradients += gradient(shifted, [nothing])
            odds.append(shifted.detach())
        self.before = to_numpy(torch.cat(odds))
        """(samples,)."""
        self.gradients = to_numpy(torch.cat(gradients))
        """(samples, channels)."""
        if not self.gradients.any():
            raise NoGradientError

    def after(self, amounts: Floats, vector: Floats) -> Floats:
        """(samples,): the real log-odds once `amounts[i] * vector` is taken from sample i."""
        taken = torch.tensor(-np.asarray(amounts)[:, None], dtype=torch.float32)
        parts = [self._shifted(part, taken[part.rows], vector[None]) for part in self._parts]
        return to_numpy(torch.cat(parts))

    @torch.enable_grad()
    def _shifted(self, part: _Part, amounts: Tensor, vectors: Floats | None = None) -> Tensor:
        if part.shares is not None:
            amounts = torch.einsum("nk,n...->nk...", amounts, part.shares)
        logits = part.respond(Shift(self._layer, amounts, vectors))
        return log_odds(logits.flatten(1), part.respond.logits.flatten(1).argmax(1))


class HeadOdds:
    """As `Odds`, in closed form under a linear head, for some rows of a table of activations."""

    def __init__(self, table: HeadTable, rows: Ints) -> None:
        self._weight = table.weight
        self._own, self.before, self._rivals, self.gradients = table.at(rows)
        if not self.gradients.any():
            raise NoGradientError

    def after(self, amounts: Floats, vector: Floats) -> Floats:
        """(samples,): the real log-odds once `amounts[i] * vector` is taken from sample i."""
        effect = self._weight @ torch.tensor(vector, dtype=torch.float32)
        taken = torch.tensor(amounts, dtype=torch.float32)
        moved = partial(torch.addr, torch.from_numpy(self._rivals), taken, effect)
        # The shares add up to 1, so a modest shift cannot overflow. Powers of 2 are the quickest.
        if taken.abs().max() * effect.abs().max() < 60:
            rivals = moved(beta=1 / log(2), alpha=-1 / log(2)).exp2_().sum(1).log()
        else:
            rivals = moved(alpha=-1).logsumexp(1)
        odds: Floats = self.before - to_numpy(taken * effect[self._own] + rivals)
        return odds


class HeadTable:
    """What `HeadOdds` needs of each sample. It is worked out once, for all concepts."""

    def __init__(self, head: Head, activations: Floats) -> None:
        self.weight, self._bias = torch.tensor(head.weight), torch.tensor(head.bias)
        self._activations = activations
        self._known: dict[int, tuple[Array, ...]] = {}

    def at(self, rows: Ints) -> list[Array]:
        """The predicted class, its log-odds, the others' log-shares, and the odds' gradient."""
        if new := [row for row in rows.tolist() if row not in self._known]:
            activations = torch.tensor(self._activations[new], dtype=torch.float32)
            logits = torch.addmm(self._bias, activations, self.weight.T)
            own = logits.argmax(1)
            rivals = logits.scatter(1, own[:, None], -torch.inf).log_softmax(1)
            parts = own, log_odds(logits), rivals, self.weight[own] - rivals.exp() @ self.weight
            each = zip(*(part.numpy() for part in parts), strict=True)
            self._known.update(zip(new, each, strict=True))
        found = (self._known[row] for row in rows.tolist())
        return [np.array(part) for part in zip(*found, strict=True)]


def _shares(response: Response, concept: Concept, absent: float) -> Tensor | None:
    """(samples, *positions), with a mean of 1: how much of the concept each position has.

    The rest of a picture or a text has none of it to lose. Under a linear head only the mean
    counts, so no shares are needed.
    """
    if not isinstance(response, ReplayedResponse) or concept.tap.pooling != "mean":
        return None
    if (maps := response.maps).ndim == 2:
        return None
    excess = (as_tensor(concept.weights, maps) @ maps.flatten(2).float() - absent).relu() + 1e-12
    mask = response.padding_mask
    real = mask if mask is not None and mask.shape == excess.shape else torch.ones_like(excess)
    excess = excess * real
    shares = excess / excess.sum(1, keepdim=True) * real.sum(1, keepdim=True)
    return shares.reshape(len(maps), *maps.shape[2:]).cpu()
