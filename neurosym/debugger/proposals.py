"""The reasoner proposes a change, a CAV addition makes it, and the network has the last word."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np
import torch

from neurosym.core.arrays import Ints
from neurosym.core.errors import NeurosymError
from neurosym.core.theory import Theory
from neurosym.debugger.counterfactuals import Interventions
from neurosym.display.findings import proposal_sentence
from neurosym.logic.abduction.explain import explain
from neurosym.logic.knowledge.base import Knowledge
from neurosym.network.memory import within_memory


@dataclass(frozen=True)
class Proposal:
    """The theory's why-not for one error, tried on the network."""

    changes: dict[str, bool]
    confirmed: bool

    def __str__(self) -> str:
        return proposal_sentence(vars(self))


@within_memory
def try_proposals(
    interventions: Interventions, rows: Ints, theory: Theory, kb: Knowledge
) -> list[Proposal | None]:
    """A proposal for each row; None where the theory is right already, or knows no way there."""
    scored, names = interventions.scored, interventions.scored.bank.names

    @cache
    def propose(holds: bytes, target: int) -> dict[str, bool]:
        if scored.classes[target] not in theory.classes:
            return {}
        try:
            row = dict(zip(names, map(bool, holds), strict=True))
            return explain(
                theory, row, why_not=scored.classes[target], kb=kb or None, seconds=1
            ).literals
        except NeurosymError:
            return {}

    changes = {r: propose(scored.holds[r].tobytes(), int(scored.targets[r])) for r in rows.tolist()}
    tried: dict[int, Proposal] = {}
    proposed = np.array([row for row, change in changes.items() if change], int)
    for batch, respond in interventions.responses(proposed) if len(proposed) else ():
        chosen = np.array([[name in changes[row] for name in names] for row in batch])
        outputs = respond(
            torch.tensor(interventions.flips(batch, chosen), dtype=torch.float32)
        ).argmax(1)
        for row, output in zip(batch.tolist(), outputs.tolist(), strict=True):
            tried[row] = Proposal(changes[row], bool(output == scored.targets[row]))
    return [tried.get(row) for row in rows.tolist()]
