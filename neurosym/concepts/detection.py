"""From a network, a bank and data to facts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from neurosym.concepts.reading import read_concepts
from neurosym.core.arrays import Array, Bools, Floats, Ints
from neurosym.core.asp import Atom, cell_term
from neurosym.core.bank import ConceptBank, Tap
from neurosym.core.columns import ColumnTest
from neurosym.core.errors import InputError
from neurosym.core.facts import Facts
from neurosym.core.running import running
from neurosym.data.arguments import Model, ObservedData
from neurosym.data.frames import Table
from neurosym.data.samples import Samples, load_inputs
from neurosym.network import cluster
from neurosym.network.capture import Captured, capture
from neurosym.network.classes import Matching, match_classes, name_outputs
from neurosym.network.reducing import predict_and_reduce
from neurosym.network.tasks import is_classifier, predictions, with_task
from neurosym.network.traced import Traced
from neurosym.network.tracing import trace


@dataclass(frozen=True, eq=False)
class Observed:
    """Data as a network saw it. Every function that takes a bank and data takes this too."""

    network: Traced
    captured: Captured
    matching: Matching | None
    """How the labels match the outputs, where the data has labels."""

    def take(self, rows: Bools) -> Observed:
        """Some of the samples."""
        matching = self.matching and replace(
            self.matching, targets=self.matching.targets[rows], labels=self.matching.labels[rows]
        )
        return Observed(self.network, self.captured.take(rows), matching)


@dataclass(frozen=True, eq=False)
class Presence:
    """Where each concept of a bank is. Every table is (samples, concepts)."""

    scores: Floats
    """The detectors' scores, which are linear in the activations: all that a repair can read."""
    holds: Bools
    exact: Bools
    """Where it was read from the text, a column or an annotation, and not detected."""

    @property
    def values(self) -> Floats:
        """The best measure of each concept: 0 or 1 if it was read throughout, else its score."""
        read = self.exact.all(0)
        return np.where(read, self.holds, self.scores) if read.any() else self.scores

    def take(self, rows: Bools | Ints) -> Presence:
        """Some of the samples."""
        return Presence(self.scores[rows], self.holds[rows], self.exact[rows])


def detect(bank: ConceptBank, captured: Captured) -> Presence:
    """The one place that decides where concepts are: each is read if it can be, else detected."""
    scores = bank.scores(captured.activations)
    holds = bank.log_odds_of(scores) >= 0
    return Presence(scores, holds, _read_over(holds, bank, captured.samples))


def narrowed_values(values: Floats, presence: Presence, captured: Captured) -> Floats:
    """Columns like `presence.values`, in no more than their rank. Products of rows stay the same.

    Scores are linear in the activations, so thousands of concepts span only the layers' channels.
    """
    channels = sum(table.shape[1] for table in captured.activations.values())
    rank = channels + int(presence.exact.all(0).sum())
    if values.shape[1] <= 1.5 * rank or len(values) <= rank:
        return values
    blends = np.random.default_rng(0).standard_normal((len(values), rank + 8))
    turned: Floats = values @ np.linalg.qr(values.T @ blends)[0]
    return turned


def _read_over(detected: Array, bank: ConceptBank, samples: Samples) -> Bools:
    """Put 0 or 1 into `detected` wherever a concept can be read, and say where that is."""
    marks = read_concepts(bank, samples)
    exact = np.isfinite(marks)
    np.copyto(detected, marks == 1, where=exact)
    return exact


class AnotherModelError(InputError):
    """A concept was learnt on other weights."""


def observe(model: Any, bank: ConceptBank, data: Any) -> Observed:
    """Capture the bank's layers and the default one, once the bank is known to fit the model."""
    if not len(bank):
        raise InputError("The concept bank is empty.")
    if isinstance(data, Observed):
        return data
    samples = load_inputs(data)
    return observe_at(trace(model, samples), bank, samples)


def observe_at(
    network: Traced, bank: ConceptBank, samples: Samples, more: Sequence[Tap] = ()
) -> Observed:
    """As `observe`, with further layers, and for a bank that may still be empty."""
    check_bank(network, bank)
    check_labels(network, samples)
    network, samples = with_task(network, samples)
    head = [network.head_layer.name] if network.head_layer else []
    taps: list[Tap | str] = [*bank.taps, *more, *head]
    return observed(network, capture(network, samples, taps, "Reading the data"))


def observed(network: Traced, captured: Captured) -> Observed:
    """What a pass captured, with its labels matched to the network's outputs."""
    if captured.samples.labels is None or not is_classifier(network):
        return Observed(network, captured, None)
    predicted, outputs = captured.predicted, captured.logits.shape[1]
    matching = match_classes(
        captured.samples.labels, predicted, outputs, network.classes, captured.samples.class_order
    )
    return Observed(network, captured, matching)


def check_bank(network: Traced, bank: ConceptBank) -> None:
    """Refuse concepts that were learnt on other weights: their detectors would mean nothing."""
    try:
        digests = {tap.layer: network.digest(network.layer(tap.layer)) for tap in bank.taps}
    except InputError as error:
        raise AnotherModelError(f"The concepts were learnt on another model. {error}") from error
    for concept in bank:
        if concept.model not in (None, digests[concept.layer]):
            raise AnotherModelError(
                f"Concept {concept.name!r} was learnt on another model: the weights below "
                f"{concept.layer} differ. Learn the concepts again on this one."
            )


def check_labels(network: Traced, samples: Samples) -> list[str]:
    """The labels' classes. Refuses, before any pass, labels that match none of the outputs."""
    network, samples = with_task(network, samples)
    if samples.labels is None or not is_classifier(network):
        return []
    values, count = np.unique(samples.labels), network.class_count()
    unseen = np.zeros(len(values), int)
    return [
        *match_classes(values, unseen, count, network.classes, samples.class_order).names.values()
    ]


def extract_facts(
    model: Model,
    bank: ConceptBank,
    data: ObservedData,
    *,
    batch_size: int | None = None,
    workers: int | None = None,
    precision: str | None = None,
) -> Facts:
    """Which concepts hold of each sample, with confidences, predictions, labels and evidence.

    Thresholds are used as they stand; `bank.calibrate` sets them for data of another kind than
    the concepts' examples. See `running` for the other options.
    """
    with running(batch_size, workers, precision):
        if len(bank) and cluster.processors() and not isinstance(data, Observed):
            data = load_inputs(data)
            model, data = with_task(trace(model, data), data)
            if is_classifier(model):
                return _facts_from_workers(model, bank, data)
        return facts_of(observe(model, bank, data), bank)


def facts_of(seen: Observed, bank: ConceptBank, logits: Floats | None = None) -> Facts:
    """The facts of observed data. `logits` stand in for the network's, such as a repair's."""
    captured = seen.captured if logits is None else replace(seen.captured, logits=logits)
    predicted = (
        seen.matching.name(captured.predicted)
        if seen.matching
        else predictions(seen.network, captured.logits, captured.samples)
    )
    detected = bank.probabilities(captured.activations)
    return _facts(bank, captured.samples, detected, predicted, seen.matching)


def _facts_from_workers(network: Traced, bank: ConceptBank, samples: Samples) -> Facts:
    """Ray's workers run the detectors too, so no activation travels, and none is cached."""
    check_bank(network, bank)
    check_labels(network, samples)
    kept, outputs, detected = predict_and_reduce(network, samples, bank.taps, bank.probabilities)
    samples, count = samples.take(kept), network.class_count()
    if samples.labels is None:
        return _facts(bank, samples, detected, name_outputs(outputs, network.classes), None)
    matching = match_classes(samples.labels, outputs, count, network.classes, samples.class_order)
    return _facts(bank, samples, detected, matching.name(outputs), matching)


def _facts(
    bank: ConceptBank,
    samples: Samples,
    detected: Floats,
    predicted: Array,
    matching: Matching | None,
) -> Facts:
    exact = _read_over(detected, bank, samples)
    return Facts.of(
        detected >= 0.5 if exact.all() else detected,
        bank.names,
        samples=samples.names,
        predicted=predicted,
        labels=matching.labels if matching else None,
        atoms=(*bank.atoms(), *_column_atoms(samples, bank)),
    )


def _column_atoms(samples: Samples, bank: ConceptBank) -> Iterator[Atom]:
    """A manifest's further columns: `column("img_17","camera","B")`. Whole numbers stay numbers."""
    flags = {c.name for c in bank if isinstance(c.definition, ColumnTest)}
    for name, cells in () if samples.columns is None else samples.columns.items():
        if name in flags and isinstance(samples.source, Table):
            continue  # A one-hot table has hundreds, and `holds` says the same.
        for sample, cell, known in zip(samples.names, cells.tolist(), cells.notna(), strict=True):
            if known:
                yield "column", sample, str(name), cell_term(cell)
