"""Take a vector out of a layer, and see what becomes of the network's own predictions."""

from __future__ import annotations

from functools import partial
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from neurosym.core.arrays import Floats
from neurosym.core.bank import Concept
from neurosym.core.errors import InputError
from neurosym.data.samples import Samples
from neurosym.network.ablation import log_odds
from neurosym.network.layers import shifted
from neurosym.network.model import Batch
from neurosym.network.replay import Replay
from neurosym.network.traced import Head, Traced, padding_mask, to_numpy


class Response(Protocol):
    """How the log-odds of each sample's predicted class respond to a shift of one layer."""

    odds: Floats
    """(samples,): with no shift."""
    slopes: Floats
    """(samples, channels): their gradient."""

    def after(self, amounts: Floats, vector: Floats) -> Floats:
        """(samples,): the real log-odds once `amounts[i] * vector` is taken from sample i."""


class UnderHead:
    """The response at the input of a linear head, which needs no pass of the network."""

    def __init__(self, head: Head, activations: Floats) -> None:
        self._weight = torch.from_numpy(head.weight)
        inputs = torch.tensor(activations, dtype=torch.float32, requires_grad=True)
        with torch.enable_grad():
            logits = inputs @ self._weight.T + torch.from_numpy(head.bias)
            self._logits, self._predicted = logits.detach(), logits.argmax(1)
            odds = log_odds(logits, self._predicted)
            self.slopes = to_numpy(torch.autograd.grad(odds.sum(), inputs)[0])
        self.odds = to_numpy(odds)

    def after(self, amounts: Floats, vector: Floats) -> Floats:
        change = torch.tensor(amounts).float()[:, None] * (
            self._weight @ torch.tensor(vector).float()
        )
        return to_numpy(log_odds(self._logits - change, self._predicted))


class ThroughNetwork:
    """The response at any layer, from running the part of the network above it.

    Under mean pooling the vector is taken from the positions where the concept is, since the rest
    of a picture or a text has none of it to lose.
    """

    def __init__(self, network: Traced, samples: Samples, concept: Concept, absent: float) -> None:
        self._layer = network.layer(concept.layer)
        self._parts = []
        odds: list[Tensor] = []
        slopes: list[Tensor] = []
        for rows, batch in network.batches(samples):
            replay = Replay(network, batch, self._layer)
            shares = _shares(replay.maps, batch, concept, absent)
            self._parts.append((rows, replay, shares))
            shift = replay.logits.new_zeros(len(rows), len(concept.weights), requires_grad=True)
            odds.append(self._run(replay, shares, shift))
            if not odds[-1].requires_grad:
                raise InputError(f"No gradient reaches {concept.layer}: the model detaches it.")
            slopes += torch.autograd.grad(odds[-1], shift, torch.ones_like(odds[-1]))
        self.odds, self.slopes = to_numpy(torch.cat(odds)), to_numpy(torch.cat(slopes))

    def _run(self, replay: Replay, shares: Tensor | None, shift: Tensor) -> Tensor:
        logits = replay([(self._layer, partial(_shift, shift, shares))])
        with torch.enable_grad():
            return log_odds(logits.flatten(1), replay.logits.flatten(1).argmax(1))

    def after(self, amounts: Floats, vector: Floats) -> Floats:
        shifts = torch.tensor(-np.outer(amounts, vector), dtype=torch.float32)
        parts = [self._run(replay, shares, shifts[rows]) for rows, replay, shares in self._parts]
        return to_numpy(torch.cat(parts))


def _shift(shift: Tensor, shares: Tensor | None, maps: Tensor) -> Tensor:
    torch.set_grad_enabled(shift.requires_grad)
    if shares is None:
        return shifted(maps, shift)
    return maps + shifted(torch.zeros_like(maps), shift) * shares


def _shares(maps: Tensor, batch: Batch, concept: Concept, absent: float) -> Tensor | None:
    """(samples, 1, *positions), with a mean of 1: how much of the concept each position has."""
    if concept.tap.pooling != "mean" or maps.ndim == 2:
        return None
    weights = torch.tensor(concept.weights, dtype=torch.float32, device=maps.device)
    excess = (weights @ maps.flatten(2).float() - absent).relu() + 1e-12
    mask = padding_mask(batch)
    real = mask if mask is not None and mask.shape == excess.shape else torch.ones_like(excess)
    excess = excess * real
    shares = excess / excess.sum(1, keepdim=True) * real.sum(1, keepdim=True)
    return shares.reshape(len(maps), 1, *maps.shape[2:]).to(maps)
