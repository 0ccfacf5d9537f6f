"""From a network, a bank and data to facts."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from neurosym.core.arrays import Floats
from neurosym.core.bank import ConceptBank
from neurosym.core.errors import InputError
from neurosym.core.facts import Facts
from neurosym.data.samples import load_inputs
from neurosym.network.capture import Captured, capture
from neurosym.network.classes import Matching, match_classes, name_outputs
from neurosym.network.traced import Traced
from neurosym.network.tracing import trace


@dataclass(frozen=True, eq=False)
class Observed:
    """Data as a network saw it. Every function that takes a bank and data takes this too."""

    network: Traced
    captured: Captured
    matching: Matching | None
    """How the labels match the outputs, where the data has labels."""


def observe(model: Any, bank: ConceptBank, data: Any) -> Observed:
    """Capture the bank's layers and the default one, once the bank is known to fit the model."""
    if not len(bank):
        raise InputError("The concept bank is empty.")
    if isinstance(data, Observed):
        return data
    samples = load_inputs(data)
    network = trace(model, samples)
    check_bank(network, bank)
    head = [network.head_layer.name] if network.head_layer else []
    captured = capture(network, samples, [*bank.taps, *head], "Reading the data")
    if captured.samples.labels is None:
        return Observed(network, captured, None)
    predicted, outputs = captured.logits.argmax(1), captured.logits.shape[1]
    matching = match_classes(
        captured.samples.labels, predicted, outputs, network.classes, samples.class_order
    )
    return Observed(network, captured, matching)


def check_bank(network: Traced, bank: ConceptBank) -> None:
    """Refuse concepts that were learnt on other weights: their detectors would mean nothing."""
    digests = {tap.layer: network.digest(network.layer(tap.layer)) for tap in bank.taps}
    for concept in bank:
        if concept.model not in (None, digests[concept.layer]):
            raise InputError(
                f"Concept {concept.name!r} was learnt on another model: the weights below "
                f"{concept.layer} differ. Learn the concepts again on this one."
            )


def extract_facts(model: Any, bank: ConceptBank, data: Any) -> Facts:
    """Which concepts hold of each sample, with confidences, predictions, labels and evidence.

    Thresholds are used as they stand; `bank.calibrate` sets them for data of another kind than
    the concepts' examples.
    """
    return facts_of(observe(model, bank, data), bank)


def facts_of(seen: Observed, bank: ConceptBank, logits: Floats | None = None) -> Facts:
    """The facts of observed data. `logits` stand in for the network's, such as a repair's."""
    outputs = (seen.captured.logits if logits is None else logits).argmax(1)
    return Facts.of(
        bank.probabilities(seen.captured.activations),
        bank.names,
        samples=seen.captured.samples.names,
        predicted=seen.matching.name(outputs)
        if seen.matching
        else name_outputs(outputs, seen.network.classes),
        labels=seen.matching and seen.matching.labels,
        atoms=bank.atoms(),
    )
