"""Detectors and patterns for concepts that the samples themselves spell out: words and columns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from neurosym.concepts.altering import Alterations, Altered
from neurosym.concepts.detection import Observed
from neurosym.concepts.evidence.readability import readability
from neurosym.concepts.methods.annotated import contrasted
from neurosym.concepts.reading import read_definitions
from neurosym.core.arrays import Bools, Floats, evenly, unit
from neurosym.core.bank import Concept, ConceptBank, Tap
from neurosym.core.columns import ColumnTest
from neurosym.core.definitions import Definition, WordTest
from neurosym.data.samples import Samples
from neurosym.linear.detectors import platt
from neurosym.linear.ridge import RidgePath
from neurosym.network.capture import capture

MOST_CONCEPTS = 256
"""Of more than this, those that move the outputs most are kept."""
_MOST_FITTED = 5000
_ALTERED_ROWS = 256
_ALTERED_TEXTS, _SHARE_OF_PASS = (8, 64), 0.25
_AT_ONCE = 64


def defined_concepts(
    seen: Observed, definitions: Mapping[str, Definition], tap: Tap, seed: int
) -> ConceptBank:
    """An exact concept for each definition that holds of some of the samples, and not of all.

    Where the input can be changed, the pattern is what really changes in the layer. Otherwise it
    is a contrast in which the other concepts and the class are held level.
    """
    holds = read_definitions(list(definitions.values()), seen.captured.samples) == 1
    varied = holds.any(0) & ~holds.all(0)
    names, holds = np.array(list(definitions), object)[varied].tolist(), holds[:, varied]
    if not names:
        return ConceptBank(())
    tests = [definitions[name] for name in names]
    changes = _real_changes(seen, tests, holds, tap, seed)
    kept = sorted(range(len(names)), key=lambda at: -changes[at][1] if at in changes else -np.inf)
    kept = sorted(kept[:MOST_CONCEPTS])
    detected = _detectors(seen, [names[at] for at in kept], holds[:, kept], tap)
    concepts = []
    for at, concept in zip(kept, detected, strict=True):
        pattern = changes[at][0] if at in changes else _contrast(seen, tests, holds, at, tap)
        concepts.append(
            replace(
                concept,
                source="words" if isinstance(tests[at], WordTest) else "column",
                definition=tests[at],
                pattern=pattern.astype(np.float32),
                direction=unit(pattern if pattern.any() else concept.weights).astype(np.float32),
                intervened=True,
            )
        )
    return ConceptBank(tuple(concepts))


def regrounded(seen: Observed, bank: ConceptBank, seed: int) -> ConceptBank:
    """The bank with its word lists, which made-up sentences taught, learnt on the real texts."""
    made_up = [c for c in bank if isinstance(c.definition, WordTest) and not c.intervened]
    counts = np.nansum(read_definitions([c.definition for c in made_up], seen.captured.samples), 0)
    common = [c for c, count in zip(made_up, counts, strict=True) if count >= _ALTERED_TEXTS[0]]
    again: dict[str, Concept] = {}
    for tap in bank.taps:
        definitions = {c.name: c.definition for c in common if c.definition and c.tap == tap}
        again |= {c.name: c for c in defined_concepts(seen, definitions, tap, seed)}
    return ConceptBank(tuple(again.get(c.name, c) for c in bank))


def _detectors(seen: Observed, names: Sequence[str], holds: Bools, tap: Tap) -> list[Concept]:
    """Least squares, with the threshold and the AUC from scores that leave each sample out."""
    rows = evenly(np.arange(len(holds)), _MOST_FITTED)
    activations, labels = seen.captured.activations[tap][rows], holds[rows].astype(np.float32)
    # A table's columns may differ in size a millionfold, and a dead channel varies by rounding.
    sizes = activations.std(0, dtype=float) + 1e-4 * np.abs(activations.mean(0))
    sizes += 1e-9 * sizes.max() + 1e-30
    ridge = RidgePath((activations / sizes).astype(np.float32))
    chosen = ridge.choose(labels)
    weights, intercepts = ridge.solve(labels, chosen.penalty)
    scores = chosen.left_out - intercepts
    thresholds, scales = platt(scores, labels, np.ones_like(labels))
    digest = seen.network.digest(seen.network.layer(tap.layer))
    return [
        Concept(
            name,
            tap,
            (weights[:, at] / sizes).astype(np.float32),
            float(thresholds[at]),
            float(scales[at]),
            levels=_levels(scores[:, at], present),
            model=digest,
            threshold_from="labels",
            evidence=readability(scores[:, at], present),
        )
        for at, (name, present) in enumerate(zip(names, holds[rows].T, strict=True))
    ]


def _levels(scores: Floats, present: Bools) -> tuple[float, float] | None:
    if present.all() or not present.any():
        return None
    return float(scores[~present].mean()), float(scores[present].mean())


def _real_changes(
    seen: Observed, tests: Sequence[Definition], holds: Bools, tap: Tap, seed: int
) -> dict[int, tuple[Floats, float]]:
    """For each concept that can be taken out: its pattern, and how far it moves the logits."""
    before, rng = seen.captured, np.random.default_rng(seed)
    alterations = Alterations(before.samples, seed)
    possible = [at for at, test in enumerate(tests) if alterations.can_remove(test)]
    texts = np.clip(int(_SHARE_OF_PASS * len(before) / max(len(possible), 1)), *_ALTERED_TEXTS)
    changes = {}
    for start in range(0, len(possible), _AT_ONCE):
        inputs: list[Altered] = []
        chosen = {}
        for at in possible[start : start + _AT_ONCE]:
            count = texts if isinstance(tests[at], WordTest) else _ALTERED_ROWS
            rows = rng.permutation(np.flatnonzero(holds[:, at]))[:count]
            chosen[at] = rows, len(inputs) + np.arange(len(rows))
            inputs += alterations.without(tests[at], rows, np.flatnonzero(~holds[:, at]))
        after = capture(seen.network, Samples.of(inputs), [tap], "Taking concepts out of inputs")
        for at, (rows, altered) in chosen.items():
            moved = before.logits[rows] - after.logits[altered]
            change = before.activations[tap][rows] - after.activations[tap][altered]
            size = float(np.ptp(moved, axis=1).mean() * holds[:, at].std())
            changes[at] = _beyond_rounding(change, before.activations[tap][rows]).mean(0), size
    return changes


def _beyond_rounding(change: Floats, activations: Floats) -> Floats:
    """One input gives slightly different activations in another batch. That is no effect."""
    return np.where(np.abs(change) > 1e-5 * np.abs(activations).mean(0), change, 0)


def _contrast(
    seen: Observed, tests: Sequence[Definition], holds: Bools, at: int, tap: Tap
) -> Floats:
    """A column's other values are what the concept is set against, so they are not held level."""
    columns = [test.column if isinstance(test, ColumnTest) else test for test in tests]
    others = holds[:, [column != columns[at] for column in columns]]
    return contrasted(seen, tap, holds[:, at], others)
