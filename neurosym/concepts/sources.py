"""Concepts as an audit is given them: a bank, its file, or examples to learn from."""

from __future__ import annotations

import os
from collections import ChainMap, Counter
from pathlib import Path
from typing import Any

import numpy as np

from neurosym.concepts.methods.cav import learn_untested
from neurosym.core.bank import ConceptBank
from neurosym.core.errors import InputError, listing
from neurosym.data.arguments import Concepts
from neurosym.data.examples import Examples, concept_sets, load_examples
from neurosym.data.samples import Samples
from neurosym.network.capture import capture_sets
from neurosym.network.traced import Traced

_MOST_CANDIDATES = 300


def load_concepts(
    network: Traced,
    given: Concepts | list[Concepts],
    data: Samples,
    layer: str | None = None,
    seed: int = 0,
) -> ConceptBank | Examples:
    """The concepts of one source, or of a list of them.

    Sets of examples are pooled, to be learnt against each other. Sources of other kinds cannot be,
    so each is learnt by itself, at `layer`.
    """
    sources = given if isinstance(given, list) else [given]
    sets = [concept_sets(source) for source in sources]
    names = Counter(name for named in sets for name in named or ())
    if twice := [name for name, count in names.items() if count > 1]:
        raise InputError(f"These concepts are given twice: {listing(twice)}.")
    sources = [source for source, named in zip(sources, sets, strict=True) if not named]
    sources += [dict(ChainMap(*(dict(named) for named in sets if named)))] * bool(names)
    loaded = [_load(network, source, data) for source in sources]
    if len(loaded) == 1:
        return loaded[0]
    return sum((learnt(network, one, layer, seed) for one in loaded), ConceptBank(()))


def learnt(
    network: Traced, given: ConceptBank | Examples | None, layer: str | None, seed: int
) -> ConceptBank:
    """A bank that is still to be assessed. By default it lies where a repair can fold it in."""
    if isinstance(given, Examples):
        return learn_untested(network, given, network.layer(layer).name, seed=seed)[0]
    return given or ConceptBank(())


def _load(network: Traced, given: Any, data: Samples) -> ConceptBank | Examples:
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
