"""The small modules between a bottleneck's detectors and its output."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from neurosym.core.facts import Facts
from neurosym.core.theory import Theory

RULE_LOGIT = 10.0


class Probabilities(nn.Module):
    """(samples, concepts) log-odds -> probabilities. Those of a group sum to less than 1."""

    group: Tensor

    def __init__(self, names: Sequence[str], groups: Sequence[Sequence[str]]) -> None:
        super().__init__()
        first = {name: names.index(group[0]) for group in groups for name in group}
        self.grouped = bool(first)
        group = torch.tensor([first.get(name, at) for at, name in enumerate(names)])
        self.register_buffer("group", group, persistent=False)

    def forward(self, log_odds: Tensor) -> Tensor:
        alone = log_odds.sigmoid()
        if not self.grouped:
            return alone
        sums = torch.zeros_like(alone).index_add(1, self.group, alone)[:, self.group]
        # The margin keeps two certain rivals from both reaching one half.
        return alone / (sums + 4 * torch.finfo(alone.dtype).eps).clamp_min(1)


class Step(nn.Module):
    """Probabilities -> exactly 0 or 1. Gradients pass as if nothing were rounded."""

    def forward(self, probabilities: Tensor) -> Tensor:
        return (probabilities >= 0.5).to(probabilities) + (probabilities - probabilities.detach())


class RuleHead(nn.Module):
    """A theory in a head's place: the class that it derives gets `RULE_LOGIT`, and the others 0."""

    def __init__(self, theory: Theory, names: Sequence[str], classes: Sequence[str]) -> None:
        super().__init__()
        self.theory, self.names, self.outputs = theory, tuple(names), len(classes)
        heads = [rule.head for rule in theory.rules] + [score.head for score in theory.scores]
        self.heads = [classes.index(head) for head in heads]

    def extra_repr(self) -> str:
        return str(self.theory)

    def forward(self, values: Tensor) -> Tensor:
        facts = Facts.of((values >= 0.5).cpu().numpy(), self.names)
        outputs = torch.tensor(self.heads)[torch.from_numpy(self.theory.deciding(facts))]
        logits = RULE_LOGIT * nn.functional.one_hot(outputs, self.outputs).to(values)
        # Rules are flat, so their gradient is zero; it must still exist for callers that ask.
        return logits + 0 * values[:, :1]
