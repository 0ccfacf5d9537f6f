"""The two halves of the evidence for a concept: it can be read, and the network uses it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from neurosym.concepts.activations import read_examples
from neurosym.concepts.detection import detect, observe
from neurosym.concepts.evidence import cautions
from neurosym.concepts.evidence.notes import with_cautions
from neurosym.concepts.evidence.patterns import contrasts
from neurosym.concepts.evidence.readability import readability
from neurosym.concepts.evidence.use import Contrast, UseTest, contrast_noise
from neurosym.core.arrays import Bools, Floats
from neurosym.core.bank import Concept, ConceptBank
from neurosym.core.errors import InputError, listing
from neurosym.core.progress import step
from neurosym.data.arguments import ConceptExamples, Data, Model, ObservedData
from neurosym.data.examples import Examples, load_examples
from neurosym.network.traced import Traced

_DATA_ROWS = 500


def assess(
    model: Model,
    bank: ConceptBank,
    data: ObservedData,
    *,
    examples: ConceptExamples | None = None,
    negatives: Data | None = None,
    seed: int = 0,
) -> ConceptBank:
    """The bank with each concept's evidence on `data`: verdicts, their figures, and cautions.

    A concept is used if taking it out of the samples that have it moves the predictions more
    than 95% of matched random directions do. With the `examples` that it was learnt from, it must
    also beat random choices of examples, and the verdict is checked for stability, and the
    detector for having learnt the examples' domain or colour. Thresholds are used as they stand.
    """
    seen = observe(model, bank, data)
    network, captured = seen.network, seen.captured
    concepts = {concept.name: concept for concept in bank}
    behind: dict[str, Contrast] = {}
    if examples is not None:
        loaded = load_examples(examples, negatives, captured.samples)
        taps = list(dict.fromkeys(c.tap for c in bank if c.name in loaded.names))
        if not taps:
            raise InputError(
                f"The examples are of {listing(loaded.names)}, and the bank has none of those."
            )
        tables, loaded = read_examples(network, loaded, taps)
        for tap, table in tables.items():
            own = [c for c in bank if c.tap == tap and c.name in loaded.names]
            data_rows = captured.activations[tap][:: -(-len(captured) // _DATA_ROWS)]
            behind |= _contrasts(own, loaded, table, data_rows, seed)
            concepts |= {c.name: c for c in _examined(network, own, loaded, table, data_rows)}
    presence = detect(bank, captured)
    counts = presence.holds.sum(0)
    common = np.minimum(counts, len(captured) - counts) >= 10
    together = cautions.twins(presence.holds) & np.outer(common, common)
    tests = {
        tap: UseTest(network, captured.activations[tap], captured.samples, seed)
        for tap in bank.taps
    }
    tested = []
    with step("Testing which concepts are used", len(bank)) as advance:
        for at, concept in enumerate(concepts.values()):
            found = (("inseparable", bank.names[other]) for other in np.flatnonzero(together[at]))
            concept = with_cautions(concept, ["inseparable"], found)
            scores, holds = presence.scores[:, at].copy(), presence.holds[:, at].copy()
            tested.append(tests[concept.tap](concept, scores, holds, behind.get(concept.name)))
            advance(1)
    return ConceptBank(tuple(tested))


def _contrasts(
    concepts: list[Concept], examples: Examples, table: Floats, data: Floats, seed: int
) -> dict[str, Contrast]:
    """Sets are also set against the data, since two alone would each be the other's opposite."""
    weights = contrasts(table, examples.labels, examples.labelled)
    noise = contrast_noise(table, seed)
    found = {
        c.name: Contrast(weights[examples.names.index(c.name)], table, noise) for c in concepts
    }
    if examples.labelled:
        return found
    joined = np.vstack([table, data])
    labels = np.vstack([examples.labels, np.full((len(data), len(examples.names)), np.nan)])
    weights, noise = contrasts(joined, labels, False), contrast_noise(joined, seed)
    for concept in concepts:
        at = examples.names.index(concept.name)
        if _is_counterpart(data, table, examples.labels[:, at] == 1):
            found[concept.name] = Contrast(weights[at], joined, noise)
    return found


def _is_counterpart(data: Floats, examples: Floats, present: Bools) -> bool:
    """Whether the data is of the examples' kind, and not just more of this concept's examples."""
    if present.all():
        return True
    own, rest, typical = examples[present].mean(0), examples[~present].mean(0), data.mean(0)
    gap = own - rest
    if np.linalg.norm(examples.mean(0) - typical) > np.linalg.norm(gap):
        return False
    by_chance = data.var(0).sum() * (1 / present.sum() + 1 / len(data))
    distinct = np.square(own - typical).sum() > 2 * by_chance
    return bool(distinct or (typical - rest) @ gap < 0.75 * gap @ gap)


def _examined(
    network: Traced, concepts: list[Concept], examples: Examples, table: Floats, data: Floats
) -> list[Concept]:
    """The concepts with what their examples show: readability if untested, domain and colour."""
    labels = examples.labels[:, [examples.names.index(concept.name) for concept in concepts]]
    coloured = cautions.learnt_colour(network, concepts, examples.sets, labels)
    examined = []
    for concept, column, by_colour in zip(concepts, labels.T, coloured, strict=True):
        if concept.evidence.auc is None:
            others = table[column == 0] if (column == 0).any() else data
            scores = np.concatenate([table[column == 1], others]) @ concept.weights
            read = readability(scores, np.arange(len(scores)) < (column == 1).sum())
            measures = {**concept.evidence.measures, **read.measures}
            evidence = replace(
                concept.evidence, auc=read.auc, readable=read.readable, measures=measures
            )
            concept = replace(concept, evidence=evidence)
        found = {
            "learnt_domain": cautions.learnt_domain(concept, table, column, data),
            "learnt_colour": by_colour,
        }
        examined.append(with_cautions(concept, found, ((k,) for k in found if found[k])))
    return examined
