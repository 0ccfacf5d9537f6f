"""What a model's outputs are: one choice among classes, independent findings, or quantities."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from math import prod
from typing import TypeVar

import numpy as np
import pandas as pd

from neurosym.core.arrays import Array, Floats
from neurosym.core.errors import InputError, listing, unknown
from neurosym.data.sample_set import Samples
from neurosym.network.classes import both_sides, find_outputs, name_outputs, short_name
from neurosym.network.model import Network, Task
from neurosym.network.ranges import range_names
from neurosym.network.traced import Traced

AnyNetwork = TypeVar("AnyNetwork", bound=Network)
NONE = "none"
"""What a multi-label model predicts where no output is above one half."""
_UNLABELLED = "-1"
_GENERIC = "label", "labels", "target", "class", "y", "1"


def with_task(network: Traced, samples: Samples) -> tuple[Traced, Samples]:
    """The network with its task settled, and the samples with labels in that task's terms.

    Where neither the user nor the model states the task, the labels show it. Labels become one
    class for each sample, unless several outputs are still read together.
    """
    if (labels := samples.labels) is not None:
        network.class_count()
    task = network.task or ("multiclass" if labels is None else _shown_by(labels, network))
    if task == "multilabel" and prod(network.scores_shape) == 1 and network.output is None:
        task = "multiclass"
    if task != (network.task or "multiclass"):
        network = as_task(network, task)
    if labels is None or not is_classifier(network):
        return network, samples
    if network.output is not None:
        if samples.class_order != tuple(network.classes or ()):
            samples = labelled(samples, own_targets(network, samples), network)
        return network, samples
    if labels.ndim == 2:
        if not _is_one_hot(labels):
            raise InputError(
                f"Each sample has {labels.shape[1]} labels, but the model chooses one class. If "
                "its outputs are independent, give --task multilabel."
            )
        chosen, names = labels.argmax(1), samples.label_names
        labels = chosen if names is None else np.array(names)[chosen]
        return network, replace(samples, labels=labels, class_order=names, label_names=None)
    return network, samples


def as_task(network: Traced, task: Task) -> Traced:
    """The network, read as that task. A regressor's closing sigmoid is a part of its value."""
    if task == "regression" and network.squashing:
        network = replace(network, squashing=None, head_layer=None)
    return network if task == network.task else network.stating(task=task)


def is_classifier(network: Traced) -> bool:
    """Whether the logits are one choice among classes, or among the ranges of one output."""
    if network.task == "regression":
        return network.output is not None and network.cuts is not None
    return network.gives_table and (network.task != "multilabel" or network.output is not None)


def check_classifier(network: Traced) -> None:
    """Refuse a model whose outputs would be misread as one choice among classes."""
    network.class_count()
    if not is_classifier(network):
        raise InputError(
            "The model is a regressor, and this needs classes. Cut its output into ranges with "
            "--cut, or `load_model(model, cuts=[...])`; `audit` does so itself."
            if network.task == "regression"
            else "The model is multi-label, and this reads one output. Choose it with --output, "
            "or `load_model(model, output=NAME)`; `audit` reads them all."
        )


def output_names(network: Traced, samples: Samples) -> tuple[str, ...]:
    """Of independent outputs: the model's names, or else those of the labels, or numbers."""
    count, known = prod(network.scores_shape), network.whole().classes
    if known is not None:
        if len(known) != max(count, 2):
            raise InputError(f"The model has {count} outputs, but {len(known)} names.")
        return tuple(map(short_name, known[-count:]))
    for names in samples.label_names, samples.class_order if network.output is None else None:
        if names is not None and len(names) == count:
            return names
    if count > 1:
        return tuple(f"output {at}" for at in range(count))
    columns = samples.origin.options.get("label_column", ())
    return next(((str(c),) for c in columns if str(c).casefold() not in _GENERIC), ("output",))


def one_output(
    network: AnyNetwork,
    output: str | int,
    names: Sequence[str] | None = None,
    cuts: Sequence[float] | None = None,
    scale: float | None = None,
) -> AnyNetwork:
    """A view of one output, as a classifier of whether it holds, or of its range between `cuts`."""
    if network.output is not None:
        names = names or network.output_names
    elif names is None and (names := network.classes) and names == both_sides(names[-1:]):
        names = names[-1:]
    known = names if isinstance(output, str) else None
    if (at := find_outputs([str(output)], known, len(names) if names else 10**9)[0]) < 0:
        if not names:
            raise InputError(
                "The outputs have no names. Give a number, or name them with --classes."
            )
        raise unknown("output", output, map(short_name, names))
    name = short_name(names[at]) if names else f"output {at}" if at or not cuts else "output"
    task = network.task or ("regression" if cuts else "multilabel")
    if task == "multiclass" or (cuts and task != "regression"):
        raise InputError(
            f"The model's task is {task}. One output is read alone in a multi-label model or a "
            "regressor, and only a regressor's has cuts."
        )
    view = network.stating(classes=names, task=task, output=at)
    if cuts:
        view = view.stating(cuts=(cuts := sorted(set(map(float, cuts)))), scale=scale)
    classes = range_names(name, cuts) if cuts else both_sides([name])
    return replace(view, classes=classes, output_names=names)


def targets(network: Traced, samples: Samples, names: Sequence[str]) -> Floats:
    """(samples, outputs): the label for each of the independent outputs `names`, or NaN."""
    assert samples.labels is not None
    labels = samples.labels
    if labels.ndim == 1 and network.task != "regression":
        return _named_in(labels, names)
    table, given = _checked(network, labels.reshape(len(labels), -1)), samples.label_names or ()
    outputs = [-1 if name.isdigit() else find_outputs([name], names, 0)[0] for name in given]
    if max(outputs, default=-1) >= 0 and (min(outputs) >= 0 or len(given) != len(names)):
        matched = np.full((len(table), len(names) + 1), np.nan)  # The last takes what fits none.
        matched[:, outputs] = table
        return matched[:, :-1]
    if table.shape[1] != len(names) or any(at not in (-1, k) for k, at in enumerate(outputs)):
        raise InputError(
            f"The model's outputs are {listing(names)}, but the labels are "
            f"{listing(given) or f'{table.shape[1]} for each sample'}. Name the outputs in order, "
            "as the label columns are named, with --classes."
        )
    return table


def predictions(network: Traced, logits: Floats, samples: Samples) -> Array:
    """(samples,): the predicted class, or all that a multi-label model finds, as one name."""
    if network.task == "multilabel" and network.output is None:
        return combinations(logits > 0, output_names(network, samples))
    check_classifier(network)
    return name_outputs(logits.argmax(1), network.classes)


def combinations(present: Array, names: Sequence[str]) -> Array:
    """(samples,): the outputs that are `present` in each row, as one name such as `a + b`."""
    rows, back = np.unique(present, axis=0, return_inverse=True)
    return np.array([" + ".join(np.array(names)[row]) or NONE for row in rows])[back.ravel()]


def labelled(samples: Samples, column: Floats, view: Network) -> Samples:
    """The samples, labelled by one output's targets in the terms of its view."""
    classes = tuple(view.classes or ())
    at = np.where(np.isnan(column), -1, np.searchsorted(view.cuts or [0.5], column))
    labels, values = np.array([*classes, _UNLABELLED])[at], column if view.cuts else None
    return replace(samples, labels=labels, class_order=classes, label_names=None, values=values)


def own_targets(view: Traced, samples: Samples) -> Floats:
    """(samples,): the targets of the one output that is read."""
    if samples.values is not None:
        return samples.values
    labels = np.asarray(samples.labels)
    if labels.ndim == 1 and (view.task == "regression" or np.isin(labels, (-1, 0, 1)).all()):
        return _checked(view, labels)  # One column of numbers is this output's own.
    return targets(view, samples, output_names(view, samples))[:, view.output]


def _checked(network: Traced, labels: Array) -> Floats:
    table = _numbers(labels)
    if network.task == "regression":
        if (wrong := ~np.isfinite(table)).any():
            raise InputError(f"A regressor's labels are numbers, not {listing(labels[wrong], 3)}.")
        return table
    if not np.isin(table, (-1, 0, 1)).all():
        raise InputError("The labels of a multi-label model are 0 or 1, and -1 where unknown.")
    # Beside 0, -1 means unknown, as in CheXpert. Beside 1 alone it means no, as in CelebA.
    return np.where(table < 0, np.nan if (table == 0).any() else 0, table)


def _named_in(labels: Array, names: Sequence[str]) -> Floats:
    """From labels that name the outputs which hold, such as `Effusion|Mass` or `No Finding`."""
    values, codes = np.unique(labels, return_inverse=True)
    table = np.zeros((len(values), len(names) + 1))
    for row, value in zip(table, map(str, values), strict=True):
        row[find_outputs(re.split(r"\s*[|;,+]\s*", value), names, len(names))] = 1
        row[:] = np.nan if value == _UNLABELLED else row
    if not (table[:, :-1] == 1).any():
        raise InputError(
            f"None of the labels {listing(values)} names one of the model's independent outputs, "
            f"{listing(names)}. Name those in order with --classes."
        )
    return table[codes, :-1]


def _numbers(labels: Array) -> Floats:
    flat = pd.to_numeric(pd.Series(labels.ravel()), errors="coerce")
    return flat.to_numpy(float).reshape(labels.shape)


def _is_one_hot(labels: Array) -> bool:
    table = _numbers(labels)
    return bool((table >= 0).all() and np.allclose(table.sum(1), 1, atol=1e-3))


def _shown_by(labels: Array, network: Traced) -> Task:
    if labels.ndim == 2:
        if _is_one_hot(labels) or network.squashing:
            return "multiclass"
        return "multilabel" if np.isin(_numbers(labels), (-1, 0, 1)).all() else "regression"
    if prod(network.scores_shape) > 1:
        return "multiclass"
    values = _numbers(np.unique(labels))
    measured = not np.isnan(values).any() and len(set(values) - {-1, -100}) > 2
    return "regression" if measured else "multiclass"
