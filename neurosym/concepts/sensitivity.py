"""The gradient of each class's logit at a layer, on that class's own samples."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from neurosym.core.arrays import Floats, Ints
from neurosym.core.bank import Tap
from neurosym.data.samples import Samples
from neurosym.network.gradients import gradients
from neurosym.network.traced import Traced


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
