"""Concepts as an audit is given them: a bank, its file, or examples to learn from."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import numpy as np

from neurosym.core.bank import ConceptBank
from neurosym.data.examples import Examples, load_examples
from neurosym.data.samples import Samples
from neurosym.network.capture import capture_sets
from neurosym.network.traced import Traced

_MOST_CANDIDATES = 300


def load_concepts(network: Traced, given: Any, data: Samples) -> ConceptBank | Examples:
    """A single set of examples has no others to be learnt against, so some of `data` stands in.

    Much of the data may show the concept, so only the half that is least like it is taken.
    """
    if isinstance(given, ConceptBank):
        return given
    if isinstance(given, str | os.PathLike) and Path(given).suffix == ".safetensors":
        return ConceptBank.load(given)
    examples = load_examples(given, context=data)
    if len(examples.names) > 1 or examples.labelled:
        return examples
    drawn = data.take(np.arange(0, len(data), -(-len(data) // _MOST_CANDIDATES)))
    shown, others = capture_sets(network, [examples.sets[0], drawn], [None], "Choosing negatives")
    (positives,), (candidates,) = shown.activations.values(), others.activations.values()
    likeness = candidates @ (positives.mean(0) - candidates.mean(0))
    return load_examples(given, others.samples.take(likeness <= np.median(likeness)), data)
