"""Carry concepts over to another checkpoint or model, with no examples of them.

Both networks read the same samples, and linear maps between their layers take each detector and
each direction across. Labels take no part.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from neurosym.concepts.detection import AnotherModelError, Observed, check_bank, detect
from neurosym.concepts.evidence.readability import readability
from neurosym.core.arrays import Floats, unit
from neurosym.core.bank import Concept, ConceptBank, Tap
from neurosym.core.errors import InputError
from neurosym.core.progress import step
from neurosym.linear.ridge import RidgePath
from neurosym.network.capture import capture, resolve
from neurosym.network.traced import Traced

FEWEST_SAMPLES, _MOST_SAMPLES = 30, 4000


def fits(network: Traced, bank: ConceptBank) -> bool:
    """Whether the network has the very weights that the concepts were learnt on."""
    try:
        check_bank(network, bank)
    except AnotherModelError:
        return False
    return True


def carry_over(network: Traced, bank: ConceptBank, seen: Observed) -> ConceptBank:
    """The bank for `network`, from data as the bank's own model has `seen` it.

    Names and thresholds keep their meaning. A concept's `auc` now says how well the new detector
    agrees with the old one on samples that it was not fitted on, and `readable` is False where the
    new layer does not hold the concept. A bank that fits the network is returned as it is.
    """
    if fits(network, bank):
        return bank
    if len(seen.captured) < FEWEST_SAMPLES:
        raise InputError(
            f"This model's layers differ from the audited one's. Carrying the concepts over takes "
            f"{FEWEST_SAMPLES} samples or more, and there are {len(seen.captured)}."
        )
    taps = {tap: _counterpart(network, seen.network, tap) for tap in bank.taps}
    now = capture(network, seen.captured.samples, taps.values(), "Reading the data again")
    rows = np.random.default_rng(0).permutation(len(now))[:_MOST_SAMPLES]
    before, now = seen.captured.take(now.kept[rows]), now.take(rows)
    holds = dict(zip(bank.names, detect(bank, before).holds.T, strict=True))
    carried = {}
    with step("Carrying the concepts over"):
        for tap, new_tap in taps.items():
            old, new = before.activations[tap], now.activations[new_tap]
            model = network.digest(network.layer(new_tap.layer))
            for concept, scores in _mapped([c for c in bank if c.tap == tap], old, new):
                evidence = readability(scores, holds[concept.name])
                carried[concept.name] = replace(
                    concept, tap=new_tap, model=model, evidence=evidence
                )
    return ConceptBank(tuple(carried[name] for name in bank.names))


def _counterpart(network: Traced, earlier: Traced, tap: Tap) -> Tap:
    """The same layer in the same architecture, and else the default one."""
    same = tap.layer in network.layers and list(network.layers) == list(earlier.layers)
    return tap if same else resolve(network, None)


def _mapped(concepts: list[Concept], old: Floats, new: Floats) -> list[tuple[Concept, Floats]]:
    """Each concept in the new layer's terms, with the leave-one-out scores of its detector."""
    weights = np.stack([concept.weights for concept in concepts], axis=1)
    start = _unchanged(new, old, weights)
    path, rest = RidgePath(new), old @ weights - new @ start
    chosen = path.choose(rest)
    change, offsets = path.solve(rest, chosen.penalty)
    scores = new @ start + chosen.left_out

    start_map = _unchanged(old, new, np.eye(new.shape[1], dtype=new.dtype))
    change_map, shift = RidgePath(old).solve(new - old @ start_map)
    across = start_map + change_map

    def moved(concept: Concept, detector: Floats, offset: float) -> Concept:
        pattern, direction, examples = concept.pattern, concept.direction, concept.examples
        return replace(
            concept,
            weights=detector.astype(np.float32),
            threshold=concept.threshold - offset,
            levels=concept.levels and (concept.levels[0] - offset, concept.levels[1] - offset),
            direction=None if direction is None else unit(direction @ across),
            pattern=None if pattern is None else pattern @ across,
            examples=None if examples is None else examples @ across + shift,
            is_probability=False,
        )

    moves = map(moved, concepts, (start + change).T, offsets.tolist())
    return list(zip(moves, scores.T, strict=True))


def _unchanged(source: Floats, target: Floats, vectors: Floats) -> Floats:
    """Where a fit starts from: the same vectors, as far as the channels have kept their meaning.

    Between two checkpoints of one network a few samples are then enough, since only the difference
    is learnt. Between unrelated networks the start is zero, or nearly so.
    """
    if source.shape != target.shape:
        return np.zeros((source.shape[1], vectors.shape[1]), np.float32)
    centred = source - source.mean(0)
    slope = float((centred * target).sum() / max(np.square(centred).sum(), 1e-30))
    return vectors * slope
