"""Causal mediation: which layers and neurons carry subject-verb agreement (Finlayson et al. 2021).

The response y is p(wrong verb) / p(right verb). The total effect is y's relative change when the
subject's number is swapped. An indirect effect is that change when the sentence stays as it is and
one site, at the subject's last token, takes the value that it has after the swap.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from scipy.stats import ttest_1samp
from torch import Tensor

from neurosym.core import stats
from neurosym.core.arrays import Floats
from neurosym.core.asp import Atom
from neurosym.core.errors import InputError
from neurosym.core.progress import step
from neurosym.core.stats import Interval
from neurosym.data.arguments import TextModel
from neurosym.language.agreement import Agreement, Agreements, load_agreement
from neurosym.language.engine.transformer import Site, Transformer, as_transformer
from neurosym.language.swaps import Unit, swap_groups
from neurosym.network.memory import within_memory

LAYER_KINDS = ("state", "mlp", "attention")
SMALLEST_SHARE = 0.005
"""A mediator carries at least this share of the total effect, on the log scale."""


@dataclass(frozen=True, eq=False)
class Mediation:
    """Effects on agreement.

    In the tables, `effect` is the mean of y'/y - 1, as in the paper. A few examples can rule that
    mean, so `log_effect` is the mean of log(y'/y), `low` and `high` are its 95% interval, and
    `share` is its part of the total.
    """

    behaviour: str
    accuracy: float
    """How often the right verb is the likelier."""
    total: float
    log_total: Interval
    layers: pd.DataFrame
    neurons: pd.DataFrame
    """Strongest first, with Holm's `p_value` and whether each `mediates`."""
    together: Interval
    """The log effect of all these neurons at once."""
    random: Interval
    """That of as many random neurons of the same layers."""

    def atoms(self) -> tuple[Atom, ...]:
        """`mediates(Neuron,Behaviour)`."""
        names = self.neurons["neuron"][self.neurons["mediates"]]
        return tuple(("mediates", name, self.behaviour) for name in names)


@within_memory
def mediate(
    model: TextModel,
    examples: Agreements | None = None,
    *,
    neurons: int | Sequence[tuple[int, int]] = 50,
    kind: str = "neurons",
    behaviour: str = "agreement",
    seed: int = 0,
) -> Mediation:
    """Total effects, and indirect effects of every layer and of some neurons.

    `examples` is a table or a list of `Agreement`; by default, made-up English sentences.
    `neurons` lists (layer, index) pairs, or says how many to choose. They are then chosen by
    gradient on half of the examples, and patched one by one on the other half.
    """
    network, loaded = as_transformer(model), load_agreement(examples, seed)
    rng, depth = np.random.default_rng(seed), len(network.blocks)
    tested = np.ones(len(loaded), bool)
    if isinstance(neurons, int):
        if neurons < 1 or len(loaded) < 2:
            raise InputError("Choosing neurons takes 2 or more examples, and `neurons` above 0.")
        tested = rng.permutation(len(loaded)) % 2 == 0
        chosen = _promising(network, [loaded[at] for at in np.flatnonzero(~tested)], kind, neurons)
    else:
        chosen = [(network.site(layer, kind), int(index)) for layer, index in neurons]
        if not chosen:
            raise InputError("No neurons were given.")
    sites = [Site(layer, one) for one in LAYER_KINDS for layer in range(depth)]
    parts: dict[str, list[Tensor]] = defaultdict(list)
    fractions = rng.random(len(chosen))
    with step("Patching", len(loaded)) as advance, torch.no_grad():
        for group in swap_groups(
            network, [loaded[at] for at in np.argsort(~tested, kind="stable")]
        ):
            parts["base"].append(group.base)
            parts["total"].append(group.total)
            parts["layers"].append(torch.stack([group.whole(site) for site in sites], dim=1))
            if count := min(len(group.base), int(tested.sum()) - sum(map(len, parts["each"]))):
                parts["each"].append(group.one_by_one(chosen, count))
                drawn = [
                    (site, int(fraction * group.swapped(site).shape[1]))
                    for (site, _), fraction in zip(chosen, fractions, strict=True)
                ]
                parts["together"].append(group.together(chosen)[:count])
                parts["random"].append(group.together(drawn)[:count])
            advance(len(group.base))
    found = {name: torch.cat(values).cpu().double().numpy() for name, values in parts.items()}
    layers = pd.DataFrame(sites).join(_summary(found["layers"], found["total"]))
    return Mediation(
        behaviour,
        float((found["base"] < 0).mean()),
        float(np.expm1(found["total"]).mean()),
        stats.mean(found["total"]),
        layers,
        _neuron_table(chosen, found["each"], found["total"]),
        stats.mean(found["together"]),
        stats.mean(found["random"]),
    )


def _summary(effects: Floats, total: Floats) -> pd.DataFrame:
    """A row for each column of (examples, sites), on the log scale."""
    table = pd.DataFrame(vars(stats.mean(column)) for column in effects.T)
    table.insert(0, "effect", np.expm1(effects).mean(0))
    table["share"] = table["value"] / total.mean()
    return table.rename(columns={"value": "log_effect"})


def _neuron_table(chosen: Sequence[Unit], effects: Floats, total: Floats) -> pd.DataFrame:
    names = [(site.unit(index), site.layer, index) for site, index in chosen]
    table = pd.DataFrame(names, columns=["neuron", "layer", "index"]).join(_summary(effects, total))
    p_values, varies = np.ones(len(chosen)), np.ptp(effects, axis=0) > 0
    if varies.any():
        p_values[varies] = ttest_1samp(effects[:, varies], 0, alternative="greater").pvalue
    table["p_value"] = stats.holm(p_values)
    # Without a total effect the model does not agree, and there is nothing to mediate.
    real = (table["p_value"] < 0.05) & (stats.mean(total).low > 0)
    table["mediates"] = real & (table["share"] >= SMALLEST_SHARE)
    return table.sort_values("log_effect", ascending=False, kind="stable", ignore_index=True)


def _promising(
    network: Transformer, examples: Sequence[Agreement], kind: str, count: int
) -> list[Unit]:
    """The units with the largest first-order effect: one backward pass for all of them."""
    sites = [network.site(layer, kind) for layer in range(len(network.blocks))]
    estimates = torch.stack([group.first_order(sites) for group in swap_groups(network, examples)])
    units = [(site, at) for site in sites for at in range(estimates.shape[1] // len(sites))]
    return [units[at] for at in estimates.sum(0).argsort(descending=True)[:count].tolist()]
