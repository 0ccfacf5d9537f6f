"""A Logic Explained Network (Ciravegna et al. 2023) as a head, and its formulas.

Its gates follow the entropy layer of Barbiero et al. (2022).
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, leaky_relu

from neurosym.bottleneck.linear_heads import original_labels
from neurosym.core.arrays import Bools, Floats, Ints
from neurosym.core.facts import Facts
from neurosym.core.theory import Provenance, Rule, Score, Term, Theory
from neurosym.network.traced import to_numpy

OPEN = 0.05
"""A concept whose gate is below this, the widest being 1, is left out of formulas."""
_HIDDEN, _STEPS, _BATCH, _RATE = 16, 500, 256, 0.02
_ENTROPY, _LASSO, _DECAY = 0.02, 0.25, 0.3
_SEEDS, _LONGEST = 16, 12


class EntropyHead(nn.Module):
    """A small network for each class, which sees each concept through a gate from 0 to 1.

    A concept's share is the length of its weights, and its gate is that share over the largest.
    Training keeps the entropy of the shares low, so that each class comes to read few concepts.
    The paper's softmax of lengths shuts the gates of concepts that matter as soon as others lead.
    """

    def __init__(self, concepts: int, classes: int, generator: torch.Generator | None = None):
        super().__init__()

        def drawn(*shape: int, fan_in: int) -> nn.Parameter:
            return nn.Parameter((2 * torch.rand(shape, generator=generator) - 1) / fan_in**0.5)

        self.weight = drawn(classes, _HIDDEN, concepts, fan_in=concepts)
        self.bias = drawn(classes, _HIDDEN, fan_in=concepts)
        self.out_weight = drawn(classes, _HIDDEN, fan_in=_HIDDEN)
        self.out_bias = nn.Parameter(torch.zeros(classes))

    def log_shares(self) -> Tensor:
        """(classes, concepts)."""
        return ((self.weight.square().sum(1) + 1e-12).log() / 2).log_softmax(1)

    def gates(self) -> Tensor:
        """(classes, concepts), with 1 for each class's most relevant concept."""
        shares = self.log_shares()
        return (shares - shares.amax(1, keepdim=True)).exp()

    def gate_table(self) -> Floats:
        return to_numpy(self.gates())

    def gated(self) -> Tensor:
        """(classes, hidden, concepts): the first layer's weights, times the gates."""
        return self.weight * self.gates()[:, None]

    def forward(self, values: Tensor) -> Tensor:
        sums = (2 * values - 1) @ self.gated().flatten(0, 1).T
        hidden = leaky_relu(sums.unflatten(1, self.bias.shape) + self.bias)
        return (hidden * self.out_weight).sum(2) + self.out_bias


@torch.enable_grad()
def fit_entropy(values: Floats, targets: Ints, classes: int, seed: int = 0) -> EntropyHead:
    """From (samples, concepts) of 0 and 1, and each sample's position among the classes."""
    generator = torch.Generator().manual_seed(seed)
    x, y = torch.tensor(values, dtype=torch.float32), torch.tensor(targets)
    head = EntropyHead(x.shape[1], classes, generator)
    optimiser = torch.optim.AdamW(head.parameters(), _RATE, weight_decay=_DECAY, fused=True)
    for step, rows in enumerate(torch.randint(len(x), (_STEPS, _BATCH), generator=generator)):
        optimiser.param_groups[0]["lr"] = _RATE * min(1, 2 - 2 * step / _STEPS)
        shares = head.log_shares()
        entropy = -(shares.exp() * shares).sum(1).mean()
        # Entropy alone lets a wide network learn its samples by heart before the gates narrow.
        size = head.gated().norm(dim=1).sum() / (len(x) * classes) ** 0.5
        (cross_entropy(head(x[rows]), y[rows]) + _ENTROPY * entropy + _LASSO * size).backward()
        optimiser.step()
        optimiser.zero_grad()
    return head


def minterm(gates: Floats, holds: Bools, names: Sequence[str], label: Hashable) -> Rule:
    """One sample's formula: the values of the concepts whose gates are at least half open."""
    widest = np.argsort(-gates, kind="stable")[: np.count_nonzero(gates >= 0.5)]
    return Rule(str(label), tuple(Term(names[at], bool(holds[at])) for at in widest), len(widest))


def read_formulas(
    gates: Floats, facts: Facts, classes: Sequence[Hashable], held_out: Facts | None = None
) -> Theory:
    """A DNF for each class over its open gates, (classes, concepts), from the head's predictions.

    Rules are listed by precision, which settles the samples that two classes' formulas claim.
    Of two classes, the one with the worse formula is given by the other's negation.
    """
    table, predicted = facts.table(), np.asarray(facts.predicted).astype(str)
    formulas, anywhere = [], gates.max(0) >= OPEN
    for label, gate in zip(map(str, classes), gates, strict=True):
        # A class also wins where its rivals lose, so their concepts may be what decides it.
        given = predicted == label
        tried = [_formula(label, table, given, anywhere, facts.concepts)]
        if len(classes) > 2:
            tried.insert(0, _formula(label, table, given, gate >= OPEN, facts.concepts))
        formulas.append(min(tried, key=lambda formula: formula.cost))
    if len(classes) == 2:
        formulas = [min(formulas, key=lambda formula: formula.cost)]
    rules = [rule for formula in formulas for rule in formula.rules]
    claimed = np.any([formula.fired for formula in formulas], axis=0)
    rules.sort(key=lambda rule: (-(rule.precision or 0), -(rule.support or 0)))
    names, counts = np.unique(
        predicted if claimed.all() else predicted[~claimed], return_counts=True
    )
    search = Provenance("dnf", len(facts), tested=len(held_out or ()))
    default = Score(str(names[counts.argmax()]))
    theory = Theory(tuple(rules), (default,), labels=original_labels(classes), search=search)
    if held_out is None:
        return theory
    return replace(theory, fidelity=float(np.mean(theory.predict(held_out) == held_out.predicted)))


class _Formula(NamedTuple):
    rules: list[Rule]
    fired: Bools
    cost: int
    """Its errors plus its literals."""


def _formula(label: str, table: Bools, given: Bools, read: Bools, names: Sequence[str]) -> _Formula:
    columns, rules, fired = np.flatnonzero(read), [], np.zeros(len(table), bool)
    for literals, covered in _cover(table[:, columns], given):
        terms = tuple(Term(names[columns[at]], value) for at, value in literals.items())
        precision = float(given[covered].mean())
        rules.append(Rule(label, terms, len(terms), None, int(covered.sum()), precision))
        fired |= covered
    return _Formula(rules, fired, int((fired != given).sum()) + sum(rule.low for rule in rules))


def _cover(table: Bools, given: Bools) -> list[tuple[dict[int, bool], Bools]]:
    """Shortened minterms of the rows that are `given` the class, each with the rows it covers."""
    found: list[tuple[dict[int, bool], Bools]] = []
    x = table.astype(np.float32)
    wanted, barred = given.copy(), ~given
    while len(left := np.flatnonzero(wanted)):
        seeds = table[left[:: -(-len(left) // _SEEDS)]]
        rows = wanted | barred
        literals = _shortest(x[rows], wanted[rows], seeds)
        covered = (table[:, list(literals)] == list(literals.values())).all(1)
        gain = np.count_nonzero(covered & wanted) - np.count_nonzero(covered & barred)
        # A further rule must earn its length, or it only describes the rows at hand.
        if gain < (max(2, len(literals) / 2) if found else 1):
            break
        found.append((literals, covered))
        wanted &= ~covered
        barred &= ~covered
    return found


def _shortest(x: Floats, wanted: Bools, seeds: Bools) -> dict[int, bool]:
    """The part of one seed's minterm that best parts the wanted rows from the others.

    All seeds grow at once, each by its most informative literal. The best then drops spare ones.
    """
    sides = x[wanted], x[~wanted]
    covers = [np.ones((len(seeds), len(side)), np.float32) for side in sides]
    each, chosen = np.arange(len(seeds)), []
    best, best_seed, best_length = -np.inf, 0, 0
    for length in range(1, min(_LONGEST, x.shape[1]) + 1):
        totals = [cover.sum(1, keepdims=True) for cover in covers]
        present = [cover @ side for cover, side in zip(covers, sides, strict=True)]
        hits, misses = (np.where(seeds, p, t - p) for p, t in zip(present, totals, strict=True))
        gain = hits * np.log(hits / (hits + misses) * (totals[0] + totals[1]) / totals[0])
        chosen.append(at := gain.argmax(1))
        for cover, side in zip(covers, sides, strict=True):
            cover *= seeds[each, at, None] == side[:, at].T
        worth = (hits - 2 * misses)[each, at] - length / 2
        if worth.max() > best:
            best, best_seed, best_length = worth.max(), int(worth.argmax()), length
        if hits[each, at].max() - length / 2 <= best:
            break
    columns = list(dict.fromkeys(int(at[best_seed]) for at in chosen[:best_length]))
    points = np.where(wanted, 1, -2)
    while len(columns) > 1:
        fails = x[:, columns] != seeds[best_seed, columns]
        freed = points @ (fails & (fails.sum(1, keepdims=True) == 1))
        if freed.max() < 0:
            break
        columns.pop(int(freed.argmax()))
    return {column: bool(seeds[best_seed, column]) for column in columns}
