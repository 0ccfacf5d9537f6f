"""The neurons that carry a task: an elastic net, checked by ablation (Durrani et al. 2020)."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from neurosym.concepts.evidence.readability import readability
from neurosym.concepts.method import Materials, Method
from neurosym.concepts.methods.probes import Probing, Tasks, held_out, read_tasks, task_bank
from neurosym.core import stats
from neurosym.core.arrays import Bools, Floats, Ints, unit
from neurosym.core.bank import ConceptBank, Evidence
from neurosym.core.errors import InputError
from neurosym.data.arguments import Data, Model
from neurosym.linear.detectors import fitter
from neurosym.linear.elastic_net import fit_elastic_net

SHARES = 0.01, 0.02, 0.05, 0.1, 0.2, 0.5
_RANDOM_DRAWS = 10


@dataclass(frozen=True, eq=False)
class NeuronRanking:
    """The neurons of one layer, by what they tell about one task."""

    neurons: pd.DataFrame
    """`neuron`, its `weight` as a share of all, and the `concept` it weighs most on; best first."""
    ablation: pd.DataFrame
    """The probe's held-out accuracy with all but so many `neurons` set to their mean: the `top`
    ones, the `bottom` ones or `random` ones; and `without_top`, with just the top ones so set."""
    accuracy: stats.Interval
    """With every neuron."""
    bank: ConceptBank
    """Detectors on the fewest top neurons that come within a point of that."""


def rank_neurons(
    model: Model,
    data: Data,
    task: Tasks | None = None,
    layer: str | None = None,
    *,
    l1: float = 2e-3,
    l2: float = 1e-2,
    pooling: str = "mean",
    seed: int = 0,
) -> NeuronRanking:
    """Rank a layer's neurons for one task, given as for `probe`.

    The penalties are beside a mean cross-entropy, on standardised activations.
    """
    if l1 < 0 or l2 < 0:
        raise InputError(f"The penalties cannot be negative: got {l1} and {l2}.")
    probing = read_tasks(model, data, task, layer, pooling)
    if len(probing.tasks) != 1:
        raise InputError(f"Neurons are ranked for one task, and there are {len(probing.tasks)}.")
    codes, names = probing.tasks[0].codes, probing.tasks[0].concepts
    test = held_out(probing.tasks[0], seed)
    train = ~test & (codes >= 0)
    x = probing.activations
    x = (x - x[train].mean(0)) / (x[train].std(0) + 1e-6 * x[train].std() + 1e-30)
    weights, bias = fit_elastic_net(x[train], codes[train], max(2, len(names)), l1, l2)
    mass = np.abs(weights).sum(1)
    order = np.argsort(-mass, kind="stable")
    x, truth, rng = x[test], codes[test], np.random.default_rng(seed)

    def accuracy(kept: Ints) -> float:
        return float(((x[:, kept] @ weights[kept] + bias).argmax(1) == truth).mean())

    ablation = pd.DataFrame(
        {
            "neurons": count,
            "top": accuracy(order[:count]),
            "random": np.mean(
                [accuracy(rng.permutation(order)[:count]) for _ in range(_RANDOM_DRAWS)]
            ),
            "bottom": accuracy(order[-count:]),
            "without_top": accuracy(order[count:]),
        }
        for count in sorted({max(1, round(share * len(order))) for share in SHARES})
    )
    whole = stats.proportion(round(accuracy(order) * len(truth)), len(truth))
    enough = ablation["neurons"][ablation["top"] >= whole.value - 0.01].tolist()
    kept = order[: min(enough, default=len(order))]
    neurons = pd.DataFrame(
        {
            "neuron": order,
            "weight": mass[order] / max(mass.sum(), 1e-30),
            "concept": np.array(names)[np.abs(weights[order, -len(names) :]).argmax(1)],
        }
    )

    def widened(vector: Floats) -> Floats:
        full = np.zeros(len(order), np.float32)
        full[kept] = vector
        return full

    read, concepts = _held_out_evidence(probing, kept, train, test), []
    for c in task_bank(probing, probing.activations[:, kept], "elastic net", seed):
        full = widened(c.weights)
        evidence = replace(read[c.name], notes=c.evidence.notes, atoms=c.evidence.atoms)
        concepts.append(
            replace(c, weights=full, direction=unit(full), pattern=None, evidence=evidence)
        )
    return NeuronRanking(neurons, ablation, whole, ConceptBank(tuple(concepts)))


def _held_out_evidence(
    probing: Probing, neurons: Ints, train: Bools, test: Bools
) -> dict[str, Evidence]:
    """Readability on the samples that did not rank the neurons.

    On the others, even under cross-validation, the best few of many neurons read any labels.
    """
    x, task = probing.activations[:, neurons], probing.tasks[0]
    labels = task.labels()
    scores = x[test] @ fitter("logistic")(x[train], labels[train])[0]
    return dict(zip(task.concepts, map(readability, scores.T, labels[test].T == 1), strict=True))


def _top_neurons(given: Materials) -> ConceptBank:
    inputs, table = given.need_table()
    rank = partial(rank_neurons, given.network, inputs, layer=given.tap.layer, seed=given.seed)
    return given.as_learnt(sum((rank(table[[name]]).bank for name in table), ConceptBank(())))


METHODS = {"elastic-net": Method(_top_neurons)}
