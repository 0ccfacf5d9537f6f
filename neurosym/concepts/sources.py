"""Concepts as an audit is given them: a bank, its file, or examples to learn from."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import numpy as np

from neurosym.core.bank import ConceptBank
from neurosym.data.examples import Examples, load_examples
from neurosym.data.samples import Samples

_MOST_NEGATIVES = 200


def load_concepts(given: Any, data: Samples) -> ConceptBank | Examples:
    """A single set of examples has no others to be learnt against, so some of `data` stands in."""
    if isinstance(given, ConceptBank):
        return given
    if isinstance(given, str | os.PathLike) and Path(given).suffix == ".safetensors":
        return ConceptBank.load(given)
    examples = load_examples(given, context=data)
    if len(examples.names) > 1 or examples.labelled:
        return examples
    negatives = data.take(np.arange(0, len(data), -(-len(data) // _MOST_NEGATIVES)))
    return load_examples(given, negatives, data)
