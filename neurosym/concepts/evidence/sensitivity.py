"""The gradient of each class's logit at a layer, on that class's own samples."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from neurosym.core.arrays import Floats, Ints
from neurosym.core.bank import Tap
from neurosym.core.errors import InputError, unknown
from neurosym.data.samples import Samples
from neurosym.network.classes import find_outputs, name_outputs, short_name
from neurosym.network.gradients import gradients
from neurosym.network.tasks import is_classifier, with_task
from neurosym.network.traced import Traced


def class_rows(
    network: Traced, samples: Samples, targets: int | str | Sequence[int | str] | None
) -> tuple[dict[int, Any], dict[int, Ints]]:
    """By output: each target as it is shown, and its samples, or all where none has its label.

    With no targets, they are the classes that the labels name.
    """
    network, samples = with_task(network, samples)
    count = network.class_count()
    outputs, names = np.full(len(samples), -1), {}
    if samples.labels is not None and is_classifier(network):
        known = network.classes or samples.class_order
        labels, codes = np.unique(samples.labels, return_inverse=True)
        numbered = samples.labels.dtype.kind == "i"
        found = find_outputs(list(map(str, labels)), None if numbered else known, count)
        outputs = np.array(found)[codes]
    if targets is None:
        if not (labelled := np.unique(outputs[outputs >= 0])).size:
            raise InputError("Name a target class: the inputs have no labels that the model knows.")
        names = dict(zip(labelled.tolist(), name_outputs(labelled, network.classes), strict=True))
    else:
        for target in targets if np.ndim(targets) else [targets]:  # type: ignore[union-attr]
            classes = network.classes if isinstance(target, str) else None
            if (output := find_outputs([str(target)], classes, count)[0]) < 0:
                raise unknown(
                    "class", target, map(short_name, classes) if classes else range(count)
                )
            names[output] = target
    if not names:
        raise InputError("No target classes were given.")
    own = {output: np.flatnonzero(outputs == output) for output in names}
    return names, {k: rows if len(rows) else np.arange(len(samples)) for k, rows in own.items()}


def class_gradients(
    network: Traced, samples: Samples, rows: Mapping[int, Ints], taps: Sequence[Tap]
) -> dict[Tap, dict[int, Floats]]:
    """(samples, channels) for each tap and each class in `rows`, on the rows given for it.

    Classes with the same samples share one pass. At the input of a linear head every sample has
    the same gradient, so it is given once, with no pass.
    """
    head = network.head()
    found: dict[Tap, dict[int, Floats]] = {tap: {} for tap in taps}
    for tap in taps:
        if head and tap.layer == head.layer.name:
            single = not head.weight[0].any()
            weight = np.stack([-head.weight[1], head.weight[1]]) if single else head.weight
            found[tap] = {target: weight[target][None] for target in rows}
    deeper = [tap for tap in taps if not found[tap]]
    groups: dict[bytes, list[int]] = {}
    for target, own in rows.items():
        groups.setdefault(own.tobytes(), []).append(target)
    for targets in groups.values() if deeper else ():
        chosen = samples.take(rows[targets[0]])
        for tap, table in gradients(network, chosen, targets, deeper).items():
            found[tap] |= dict(zip(targets, table.swapaxes(0, 1), strict=True))
        if 0 in targets and not any(found[tap][0].any() for tap in deeper):
            # A single logit z stands for (0, z): what speaks for class 0 is what lowers z.
            for tap, table in gradients(network, chosen, [1], deeper).items():
                found[tap][0] = -table[:, 0]
    return found
