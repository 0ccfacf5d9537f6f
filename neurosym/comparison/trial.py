"""Equal terms for concept methods: one split of the data and examples, which all of them share."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import pairwise_distances_argmin_min

from neurosym.concepts.detection import Observed, observe
from neurosym.concepts.method import Materials
from neurosym.core import stats
from neurosym.core.arrays import Array, Bools, Floats, Ints
from neurosym.core.bank import Concept, ConceptBank, Tap
from neurosym.core.columns import PATH_COLUMNS
from neurosym.core.errors import InputError, listing
from neurosym.core.groups import group_column
from neurosym.data.examples import Examples, concept_labels
from neurosym.data.manifests import LABEL_COLUMNS
from neurosym.data.pairing import pair_by_name
from neurosym.data.samples import Samples
from neurosym.data.tables import read_table
from neurosym.data.text import TEXT_COLUMNS
from neurosym.network.capture import Captured, capture
from neurosym.network.traced import Traced

FIT, CHOOSE, TEST = range(3)
"""Half of the samples fit the detectors, a quarter choose among them, and a quarter score them."""
FEWEST_SAMPLES = 40
_TITLE = "Reading concept examples"
_FEWEST = {FIT: 5, CHOOSE: 2, TEST: 2}
"""Of the samples with a concept, and of those without it."""


@dataclass(frozen=True, eq=False)
class KnownConcepts:
    """Samples with known concepts, as the network saw them."""

    names: tuple[str, ...]
    labels: Floats
    """(samples, concepts): 1 present, 0 absent, NaN unknown."""
    part: Ints
    captured: Captured
    labelled: bool = True
    """As in `Examples`."""

    def scored(self, concept: Concept, name: str, part: int) -> tuple[Floats, Bools]:
        """A detector's scores on one part, and where the concept `name` is really present."""
        column = self.labels[:, self.names.index(name)]
        rows = (self.part == part) & np.isfinite(column)
        return (self.captured.activations[concept.tap] @ concept.weights)[rows], column[rows] == 1

    def auc(self, concept: Concept, name: str, part: int) -> float:
        return stats.auc(*self.scored(concept, name, part)).value


@dataclass(frozen=True, eq=False)
class ComparisonSplit:
    """The data, the concepts' examples and the truth, each cut into the three parts."""

    seen: Observed
    tap: Tap
    part: Ints
    examples: KnownConcepts | None
    truth: KnownConcepts | None
    """Of the data's own samples."""
    notes: tuple[str, ...]

    @property
    def known(self) -> dict[str, KnownConcepts]:
        """Where each named concept is judged: on the data if the truth has it, else on examples."""
        return {name: m for m in (self.examples, self.truth) if m for name in m.names}

    def fitting(self, masks: Any, seed: int, whole: bool, **given: Any) -> Materials:
        """The fitting part; unless `whole`, a random two thirds of it. `given` is passed on."""

        def drawn(part: Ints, strata: Array) -> Ints:
            rows = np.flatnonzero(part == FIT)
            return rows if whole else rows[stats.folds(strata[rows], 3, seed) != 2]

        data, examples = self.seen.captured, None
        if shown := self.examples:
            rows = drawn(shown.part, _patterns(shown.labels))
            inputs = shown.captured.samples.take(rows)
            if inputs.labels is None:
                inputs = replace(inputs, labels=shown.captured.predicted[rows])
            examples = Examples(shown.names, (inputs,), shown.labels[rows], shown.labelled)
        rows = drawn(self.part, data.logits.argmax(1))
        masks = _some_masks(masks, data.kept[rows])
        shared = self.seen.network, self.tap, data.samples.take(rows), examples, masks
        return Materials(*shared, count=len(self.known), seed=seed, **given)

    def reading(self, taps: Iterable[Tap]) -> ComparisonSplit:
        """With the activations of further taps, for the methods that need a layer with a map."""
        network, taps = self.seen.network, list(dict.fromkeys([self.tap, *taps]))
        if taps == [self.tap]:
            return self
        seen = _observed(network, self.seen.captured.samples, taps)

        def again(judged: KnownConcepts) -> KnownConcepts:
            if judged.captured is self.seen.captured:
                return replace(judged, captured=seen.captured)
            return replace(judged, captured=capture(network, judged.captured.samples, taps, _TITLE))

        examples, truth = (judged and again(judged) for judged in (self.examples, self.truth))
        return replace(self, seen=seen, examples=examples, truth=truth)


def prepare(
    network: Traced,
    samples: Samples,
    tap: Tap,
    examples: Examples | None,
    truth: pd.DataFrame | None,
    keep_together: str | None,
    seed: int,
) -> ComparisonSplit:
    """Read and split everything. With no examples, the truth stands in for them."""
    true_labels = None if truth is None else concept_labels(truth)
    seen = _observed(network, samples, [tap])
    data = seen.captured
    if len(data) < FEWEST_SAMPLES:
        raise InputError(
            f"A comparison needs {FEWEST_SAMPLES} samples or more; there are {len(data)}."
        )
    strata = data.logits.argmax(1) if data.samples.labels is None else data.samples.labels
    part = _parts(strata, seed, data.samples.clusters(keep_together))
    if len(set(part)) < len(_FEWEST):
        column = data.samples.cluster_column(keep_together)
        raise InputError(f"There are too few values of {column} to hold some of them out.")
    notes: list[str] = []
    known = shown = None
    if truth is not None and true_labels is not None:
        names = tuple(map(str, truth.columns))
        known = _usable(KnownConcepts(names, true_labels[data.kept], part, data), "truth", notes)
    if examples is not None:
        captured = capture(network, _joined(examples), [tap], _TITLE)
        labels = examples.labels[captured.kept]
        own = _parts(_patterns(labels), seed)
        # An example that is also in the data must not be learnt from there and scored on here.
        twin, same = _twins(captured.activations[tap], data.activations[tap])
        own = np.where(same, part[twin], own)
        judged = KnownConcepts(examples.names, labels, own, captured, examples.labelled)
        shown = _usable(judged, "examples", notes)
    return ComparisonSplit(seen, tap, part, shown or known, known, tuple(notes))


def read_truth(truth: Any, samples: Samples, by_position: bool) -> pd.DataFrame:
    """A yes-or-no column for each concept, and a row for each sample.

    Rows are paired with photos by a path column. Photos that it does not list are unknown.
    """
    where = Path(truth) if isinstance(truth, str | os.PathLike) else None
    table = truth if where is None else read_table(where, text=PATH_COLUMNS)
    if not isinstance(table, pd.DataFrame):
        raise InputError("The truth is a table, with a yes-or-no column for each concept.")
    plain = {str(column).strip().casefold(): column for column in table.columns}
    other = (
        *PATH_COLUMNS,
        *TEXT_COLUMNS,
        *LABEL_COLUMNS,
        str(group_column(table)).strip().casefold(),
    )
    concepts = table.drop(columns=[plain[name] for name in other if name in plain])
    concepts = concepts.reset_index(drop=True)
    path = next((plain[name] for name in PATH_COLUMNS if name in plain), None)
    if path is not None and samples.file(0):
        files, names = list(map(samples.file, range(len(samples)))), list(map(str, table[path]))
        if not (pairs := pair_by_name(files, names, where or Path("the truth"))):
            raise InputError(
                f"The truth lists {listing(names, 2)}, and none of the data's photos, such as "
                f"{listing(samples.names, 2)}."
            )
        return concepts.reindex([pairs.get(at, -1) for at in range(len(samples))])
    if not by_position:
        raise InputError("The data is a folder, so the truth needs a `path` column.")
    if len(table) != len(samples):
        raise InputError(f"There are {len(table)} rows of truth for {len(samples)} samples.")
    return concepts


def _observed(network: Traced, samples: Samples, taps: Iterable[Tap]) -> Observed:
    blanks = (Concept(str(tap), tap, np.zeros(0), 0.0) for tap in taps)
    return observe(network, ConceptBank(tuple(blanks)), samples)


def _parts(strata: Array, seed: int, groups: Ints | None = None) -> Ints:
    return np.array([FIT, TEST, FIT, CHOOSE])[stats.folds(strata, 4, seed, groups)]


def _patterns(labels: Floats) -> Ints:
    """Samples with the same concepts share a number. The rarest concept is spread most evenly."""
    present = labels == 1
    return np.unique(present[:, np.argsort(present.sum(0))], axis=0, return_inverse=True)[1]


def _joined(examples: Examples) -> Samples:
    if len(examples.sets) == 1:
        return examples.sets[0]
    items = [part[at] for part in examples.sets for at in range(len(part))]
    return Samples.of(items, [name for part in examples.sets for name in part.names])


def _twins(examples: Floats, data: Floats) -> tuple[Ints, Bools]:
    """Each example's nearest sample, and whether the layer sees the two as one input."""
    nearest, distance = pairwise_distances_argmin_min(examples, data)
    return nearest, distance <= 0.01 * np.sqrt(data.var(0).sum())


def _usable(judged: KnownConcepts, kind: str, notes: list[str]) -> KnownConcepts:
    """Without the concepts that are too rare, or too common, to be in every part."""
    enough = np.all(
        [
            (judged.labels[judged.part == part] == label).sum(0) >= fewest
            for part, fewest in _FEWEST.items()
            for label in (0, 1)
        ],
        axis=0,
    )
    if not enough.all():
        problem = (
            f"In the {kind}, too few samples show, or lack, "
            f"{listing(np.array(judged.names)[~enough])}: a comparison needs about 12 of each."
        )
        if not enough.any():
            raise InputError(
                problem + " Give `negatives` for a single concept." * (not judged.labelled)
            )
        notes.append(f"{problem} The other concepts are compared.")
    names = tuple(np.array(judged.names)[enough].tolist())
    return replace(judged, names=names, labels=judged.labels[:, enough])


def _some_masks(masks: Any, rows: Ints) -> Any:
    """The masks of some samples. Files need no cutting, since they are paired by name."""

    def some(each: Any) -> Any:
        if isinstance(each, str | os.PathLike):
            return each
        return each[rows] if hasattr(each, "shape") else [each[at] for at in rows]

    if isinstance(masks, Mapping):
        return {name: some(each) for name, each in masks.items()}
    return [_some_masks(part, rows) for part in masks] if isinstance(masks, list | tuple) else masks
