"""Which layer to learn concepts at."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from neurosym.concepts.activations import read_examples
from neurosym.concepts.methods.cav import fit_concepts
from neurosym.core.bank import ConceptBank, Tap
from neurosym.data.arguments import ConceptExamples, Data, Model
from neurosym.data.examples import load_examples
from neurosym.network.layers import as_layers
from neurosym.network.traced import Traced
from neurosym.network.tracing import trace

MOST_LAYERS = 8
CLOSE = 0.01
"""Layers whose mean AUC is this near the best count as equally good."""


@dataclass(frozen=True, eq=False)
class Sweep:
    """The concepts as learnt at each of several layers."""

    table: pd.DataFrame
    """`layer`, `concept`, and held-out `auc` between `low` and `high`."""
    banks: dict[str, ConceptBank]
    layer: str
    """The last of the best layers: what is read there is nearest to the decision."""

    @property
    def bank(self) -> ConceptBank:
        """The concepts at the recommended layer."""
        return self.banks[self.layer]


def sweep_layers(
    model: Model,
    examples: ConceptExamples,
    layers: Sequence[str] | None = None,
    *,
    negatives: Data | None = None,
    pooling: str = "mean",
    seed: int = 0,
) -> Sweep:
    """Learn the concepts at each layer, from one pass. By default, the network's main stages."""
    loaded = load_examples(examples, negatives)
    network = trace(model, loaded.sets[0])
    chosen = sorted(
        {network.layer(name) for name in as_layers(layers) or _stages(network)},
        key=lambda c: c.order,
    )
    tables, loaded = read_examples(network, loaded, [Tap(c.name, pooling) for c in chosen])
    banks = {
        tap.layer: fit_concepts(
            table, loaded.labels, loaded.names, tap, loaded.labelled, network.digest(layer), seed
        )
        for layer, (tap, table) in zip(chosen, tables.items(), strict=True)
    }
    table = pd.DataFrame(
        [
            (layer, concept.name, auc.value, auc.low, auc.high)
            for layer, bank in banks.items()
            for concept in bank
            if (auc := concept.evidence.auc)
        ],
        columns=["layer", "concept", "auc", "low", "high"],
    )
    means = table.groupby("layer", sort=False)["auc"].mean()
    return Sweep(table, banks, str(means.index[means >= means.max() - CLOSE][-1]))


def _stages(network: Traced) -> list[str]:
    """The outputs of the outermost blocks that are numerous enough, then the default layer."""
    default = network.layer()
    blocks = [
        layer
        for layer in network.layers.values()
        if not layer.before and layer.order < default.order and _has_weights(network, layer.module)
    ]
    nested = [c for c in blocks if list(network.module.get_submodule(c.module).children())]
    candidates = nested if len(nested) >= 3 else blocks
    outer = candidates
    for depth in range(max((c.module.count(".") for c in candidates), default=0), -1, -1):
        level = [c for c in candidates if c.module.count(".") == depth]
        outer = level if len(level) >= 3 else outer
    picks = np.linspace(0, len(outer) - 1, min(len(outer), MOST_LAYERS - 1)).round().astype(int)
    return [*(outer[at].name for at in picks), default.name]


def _has_weights(network: Traced, name: str) -> bool:
    return any(True for _ in network.module.get_submodule(name).parameters())
