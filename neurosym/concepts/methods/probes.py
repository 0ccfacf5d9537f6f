"""Linear probes, beside control tasks that show what a probe can learn by heart."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from neurosym.concepts.method import Materials, Method
from neurosym.concepts.methods.cav import fit_concepts
from neurosym.core import stats
from neurosym.core.arrays import Array, Bools, Floats, Ints
from neurosym.core.bank import ConceptBank, Tap
from neurosym.core.errors import InputError, listing, unknown
from neurosym.data.arguments import Data, Model
from neurosym.data.examples import concept_labels
from neurosym.data.samples import load_inputs
from neurosym.linear.detectors import FOLDS
from neurosym.linear.logistic import PENALTY, fit_logistic
from neurosym.network.capture import capture, resolve
from neurosym.network.tracing import trace

MOST_CLASSES = 1000

Tasks = pd.DataFrame | dict[str, ArrayLike] | str | Sequence[str]
"""A table with a column of labels for each task, or names of a manifest's columns."""
Types: TypeAlias = "str | Sequence[Hashable] | Array | pd.Series[Any]"
"""A manifest's column, or a value for each sample."""


@dataclass(frozen=True, eq=False)
class ProbeTask:
    """One column of labels."""

    name: str
    codes: Ints
    """(samples,): the class of each, or -1 where it has none."""
    concepts: tuple[str, ...]
    """One name for a yes-or-no column, and else `name=value` for each class."""

    @classmethod
    def of(cls, name: str, column: pd.Series[Any]) -> ProbeTask:
        try:
            codes = np.nan_to_num(concept_labels(column.to_frame())[:, 0], nan=-1).astype(int)
            concepts: tuple[str, ...] = (name,)
        except InputError:
            codes, values = pd.factorize(column, sort=True)
            concepts = tuple(f"{name}={value}" for value in values)
        counts = np.bincount(codes[codes >= 0])
        if (counts >= FOLDS).sum() < 2 or len(counts) > MOST_CLASSES:
            raise InputError(
                f"{name!r} cannot be probed: it has {np.count_nonzero(counts)} different values. A "
                f"task has 2 to {MOST_CLASSES} classes, two of them with {FOLDS} or more samples."
            )
        return cls(name, codes, concepts)

    def labels(self, codes: Ints | None = None) -> Floats:
        """(samples, concepts) of 1, 0 and NaN."""
        codes = self.codes if codes is None else codes
        classes = np.arange(len(self.concepts)) if len(self.concepts) > 1 else [1]
        return np.where(codes[:, None] < 0, np.nan, codes[:, None] == classes)

    def decide(self, scores: Floats) -> Ints:
        """Classes, from (samples, concepts) log-odds."""
        return scores.argmax(1) if len(self.concepts) > 1 else (scores[:, 0] > 0).astype(int)


@dataclass(frozen=True, eq=False)
class Probing:
    """Activations, and the tasks to read from them."""

    activations: Floats
    tasks: tuple[ProbeTask, ...]
    types: Ints
    """Samples of one type, such as one word, share their label in a control task."""
    tap: Tap
    model: str | None


@dataclass(frozen=True, eq=False)
class Probes:
    """What can be read from one layer."""

    table: pd.DataFrame
    """For each `task`: held-out `accuracy` between `low` and `high`, the `majority` class's share,
    the `control` task's accuracy, and `selectivity`, which is accuracy less control."""
    bank: ConceptBank


def read_tasks(
    model: Model,
    data: Data,
    tasks: Tasks | None,
    layer: str | None,
    pooling: str,
    types: Types | None = None,
) -> Probing:
    """Capture the layer, and line the labels up with the samples that could be read."""
    samples = load_inputs(data)
    own = pd.DataFrame(index=range(len(samples)))
    if samples.columns is not None:
        own = samples.columns.reset_index(drop=True)
    if samples.labels is not None:
        own = own.assign(label=samples.labels)
    if isinstance(types, str):
        types, own = _columns(own, [types])[types], own.drop(columns=types)
    if tasks is None:
        table = own[["label"]] if "label" in own else own
    elif isinstance(tasks, pd.DataFrame | dict):
        table = pd.DataFrame(tasks)
    else:
        table = _columns(own, [tasks] if isinstance(tasks, str) else list(tasks))
    if table.columns.empty:
        raise InputError("There is nothing to probe for. Give labelled data, or a table of tasks.")
    if types is None:
        types = samples.texts() or np.arange(len(samples))
    for kind, given in ("rows of labels", table), ("types", types):
        if len(given) != len(samples):
            raise InputError(f"There are {len(given)} {kind} for {len(samples)} inputs.")
    network = trace(model, samples)
    tap = resolve(network, Tap(network.layer(layer).name, pooling))
    captured = capture(network, samples, [tap], "Reading the data")
    return Probing(
        captured.activations[tap],
        tuple(
            ProbeTask.of(str(name), column.iloc[captured.kept]) for name, column in table.items()
        ),
        pd.factorize(pd.Series(list(types)), use_na_sentinel=False)[0][captured.kept],
        tap,
        network.digest(network.layer(tap.layer)),
    )


def _columns(table: pd.DataFrame, names: list[Any]) -> pd.DataFrame:
    for name in names:
        if not isinstance(name, str):
            raise InputError(f"Tasks are column names or a table, not {listing(names, 3)}.")
        if name not in table:
            raise unknown("column", name, table.columns)
    return table[names]


def probe(
    model: Model,
    data: Data,
    tasks: Tasks | None = None,
    layer: str | None = None,
    *,
    types: Types | None = None,
    pooling: str = "mean",
    seed: int = 0,
) -> Probes:
    """Fit a logistic probe for each task: by default the data's labels.

    `tasks` is a table with a column for each, or names of the manifest's columns. A control task
    gives every one of the `types` (a column's name, or a value for each sample) a random label,
    with the real labels' frequencies. By default each distinct input is a type of its own.
    """
    probing = read_tasks(model, data, tasks, layer, pooling, types)
    table = score_tasks(probing.activations, probing.tasks, probing.types, seed)
    table.insert(1, "layer", probing.tap.layer)
    return Probes(table, task_bank(probing, probing.activations, "probe", seed))


def score_tasks(
    x: Floats,
    tasks: Sequence[ProbeTask],
    types: Ints,
    seed: int = 0,
    held: Bools | None = None,
    penalty: float = PENALTY,
    validating: Bools | None = None,
) -> pd.DataFrame:
    """A row for each task on (samples, channels). `held` chooses the samples to score on.

    With `validating`, some of the others, one more probe leaves those out too. Its accuracy on them
    is `validation`, which can choose among layers without a look at the held samples.
    """
    rng, runs = np.random.default_rng(seed), []
    for task in tasks:
        known = task.codes >= 0
        control = np.where(known, rng.choice(task.codes[known], types.max() + 1)[types], -1)
        test = held_out(task, seed) if held is None else held & known
        runs += [(task, codes, test, test) for codes in (task.codes, control)]
        if validating is not None:
            runs.append((task, task.codes, test | validating, validating & known))
    labels = np.hstack([task.labels(np.where(left, -1, codes)) for task, codes, left, _ in runs])
    fitting = np.isfinite(labels)
    fitted = fit_logistic(x, labels, fitting / fitting.sum(0).clip(1), penalty)
    edges = np.cumsum([len(task.concepts) for task, *_ in runs])[:-1]
    accuracies = [
        stats.proportion((task.decide(scores[rows]) == codes[rows]).sum(), rows.sum())
        for (task, codes, _, rows), scores in zip(runs, np.split(fitted(x), edges, 1), strict=True)
    ]
    each = len(runs) // len(tasks)
    table = pd.DataFrame(
        {
            "task": task.name,
            "classes": max(2, len(task.concepts)),
            "accuracy": real.value,
            "low": real.low,
            "high": real.high,
            "majority": np.bincount(codes[test]).max() / test.sum(),
            "control": control.value,
            "selectivity": real.value - control.value,
        }
        for (task, codes, test, _), real, control in zip(
            runs[::each], accuracies[::each], accuracies[1::each], strict=True
        )
    )
    if validating is not None:
        table["validation"] = [accuracy.value for accuracy in accuracies[2::each]]
    return table


def held_out(task: ProbeTask, seed: int) -> Array:
    """(samples,): a quarter of each class, which takes no part in fitting."""
    test: Array = (stats.folds(task.codes, 4, seed) == 1) & (task.codes >= 0)
    return test


def task_bank(probing: Probing, activations: Floats, source: str, seed: int) -> ConceptBank:
    """A concept for each class that has enough samples."""
    labels = np.hstack([task.labels() for task in probing.tasks])
    enough = (labels == 1).sum(0) >= FOLDS
    names = np.array([name for task in probing.tasks for name in task.concepts])[enough].tolist()
    bank = fit_concepts(
        activations, labels[:, enough], names, probing.tap, True, probing.model, seed
    )
    return ConceptBank(tuple(replace(concept, source=source) for concept in bank))


def _probes(given: Materials) -> ConceptBank:
    found = probe(given.network, *given.need_table(), given.tap.layer, seed=given.seed)
    return given.as_learnt(found.bank)


METHODS = {"probe": Method(_probes)}
