"""Where rules over concepts fall short, try rules over objects, and keep them if they pay."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from neurosym.concepts.detection import Observed, facts_of
from neurosym.concepts.evidence.assessment import assess
from neurosym.concepts.evidence.readability import FEWEST_EXAMPLES
from neurosym.concepts.gaps import missing_from
from neurosym.concepts.methods.annotated import annotated_concepts
from neurosym.concepts.methods.dictionary import takes_pictures
from neurosym.concepts.regions import concept_regions
from neurosym.core import progress, stats
from neurosym.core.arrays import Bools, evenly
from neurosym.core.bank import FACTOR, ConceptBank
from neurosym.core.errors import InputError
from neurosym.core.facts import Facts
from neurosym.core.objects import Arrangement, Objects
from neurosym.core.theory import Theory
from neurosym.data.masks import Masks
from neurosym.data.objects import Boxes, load_boxes, masked_objects
from neurosym.data.samples import Samples
from neurosym.logic.abduction.objects import arranged
from neurosym.logic.induction.relational.arrangements import find_arrangements
from neurosym.network.grids import grid_layer
from neurosym.network.traced import Traced

ObjectSource: TypeAlias = Boxes | Literal["maps", "none"] | None
Mimic: TypeAlias = Callable[[Facts, Bools], Theory]
"""Induces rules for the predictions, from facts and which of them are held out."""
SOURCE = "arrangement"
GOOD_ENOUGH = 0.95
"""Flat rules that agree with the network on this share of their own samples are left alone."""
LEAST_GAIN = 0.02
"""The fidelity that arrangements must add. The search has already ruled out chance."""
CHEAP_PASS = 5e8
"""Parameters times samples, up to which concept maps are tried without being asked for. The
search takes tens of seconds a class, so that is also for a few classes only."""
_FEWEST_SEARCHED, _MOST_SEARCHED, _MOST_CLASSES = 40, 1200, 4


def given_objects(
    source: ObjectSource, masks: Masks | None, network: Traced, samples: Samples
) -> Objects | None:
    """The objects that the user has, which are read before the network's pass."""
    if source is None:
        return None if masks is None else masked_objects(masks, samples)
    if _is(source, "none"):
        return None
    if not takes_pictures(network):
        raise InputError("Objects are for pictures, and these inputs are not.")
    return None if _is(source, "maps") else load_boxes(source, samples)


def _is(source: ObjectSource, word: str) -> bool:
    return isinstance(source, str) and source == word


def with_arrangements(
    bank: ConceptBank,
    seen: Observed,
    held_out: Bools,
    given: Objects | None,
    source: ObjectSource,
    mimic: Mimic,
    seed: int,
) -> tuple[ConceptBank, Objects | None, Theory | None]:
    """The bank with each arrangement that pays, the objects, and any theory to keep.

    A factor of the last layer can restate the prediction. So where objects were asked for, they
    are set against the user's own concepts, and a factor stays only for what they still miss.
    """
    is_asked = given is not None or _is(source, "maps")
    if not (is_asked or (source is None and _has_cheap_maps(seen, bank))):
        return bank, None, None
    found = bank.select(c.name for c in bank if c.source == FACTOR and is_asked)
    own = bank.select(name for name in bank.names if name not in found) or bank
    flat = mimic(facts := facts_of(seen, own), held_out)
    kept = flat if len(own) == len(bank) else None
    agrees = _agrees(flat, facts)
    falls_short = agrees[~held_out].mean() < GOOD_ENOUGH and (~held_out).sum() >= _FEWEST_SEARCHED
    if not (is_asked or falls_short):
        return bank, None, kept
    objects = (
        concept_regions(seen, own, ~held_out) if given is None else given.take(seen.captured.kept)
    )
    if falls_short:
        fitting = np.flatnonzero(~held_out & objects.known)
        paying = _paying(facts.take(fitting), objects.take(fitting), flat, mimic, seed)
        objects = replace(objects, arrangements=paying)
    if not objects.arrangements:
        return bank, objects if is_asked else None, kept
    own += _concepts(seen, objects, held_out, seed)
    rest = found.select(name for name in found.names if name not in own)
    return own + missing_from(own, rest, seen.take(~held_out).captured), objects, None


def _has_cheap_maps(seen: Observed, bank: ConceptBank) -> bool:
    network = seen.network
    weights = sum(parameter.numel() for parameter in network.module.parameters())
    many = len(np.unique(seen.captured.predicted)) > _MOST_CLASSES
    if many or not takes_pictures(network) or weights * len(seen.captured) > CHEAP_PASS:
        return False
    try:
        return all(len(grid_layer(network, network.layer(t.layer)).shape) == 3 for t in bank.taps)
    except InputError:
        return False


def _agrees(theory: Theory, facts: Facts) -> Bools:
    same: Bools = theory.predict(facts).astype(str) == np.asarray(facts.predicted).astype(str)
    return same


def _paying(
    facts: Facts, objects: Objects, flat: Theory, mimic: Mimic, seed: int
) -> tuple[Arrangement, ...]:
    """Arrangements from three quarters of the samples, if rules with them do better on the rest."""
    predicted = np.asarray(facts.predicted).astype(str)
    apart = stats.folds(predicted, 4, seed) == 0
    rows = evenly(np.flatnonzero(~apart), _MOST_SEARCHED)
    if len(rows) < _FEWEST_SEARCHED / 2 or not len(objects) or len(set(predicted[rows])) < 2:
        return ()
    # The classes that flat rules miss most often come first.
    missed = Counter(predicted[~_agrees(flat, facts)].tolist())
    classes = sorted(set(predicted[rows].tolist()), key=lambda name: (-missed[name], name))
    with progress.step("Looking for arrangements of objects"):
        found = find_arrangements(
            objects.take(rows),
            [facts.column(name)[rows] for name in flat.concepts if name not in objects.vocabulary],
            [predicted[rows] == name for name in classes[:_MOST_CLASSES]],
            both_sides=len(classes) == 2,
        )
    found = [one for one in found if one.name not in facts.concepts]
    if not found:
        return ()
    holds = arranged(replace(objects, arrangements=tuple(found)))
    richer = Facts.of(
        np.hstack([facts.table(), holds]),
        [*facts.concepts, *(one.name for one in found)],
        predicted=facts.predicted,
        atoms=facts.atoms,
    )
    with progress.hidden():
        without, theory = mimic(facts, apart), mimic(richer, apart)
    before, after = _agrees(without, facts)[apart], _agrees(theory, richer)[apart]
    if after.sum() - before.sum() < max(LEAST_GAIN * apart.sum(), 2):
        return ()
    learnable = np.minimum(holds.sum(0), (~holds).sum(0)) >= FEWEST_EXAMPLES
    return tuple(
        one for one, ok in zip(found, learnable, strict=True) if ok and one.name in theory.concepts
    )


def _concepts(seen: Observed, objects: Objects, held_out: Bools, seed: int) -> ConceptBank:
    """Exact concepts at the layer nearest the output, with their evidence."""
    marks = np.where(objects.known[:, None], arranged(objects), np.nan)
    table = pd.DataFrame(marks, columns=[one.name for one in objects.arrangements])
    tap = max(seen.captured.activations, key=lambda tap: seen.network.layer(tap.layer).order)
    learnt = annotated_concepts(seen, table, ~held_out, tap, seed)
    learnt = ConceptBank(tuple(replace(concept, source=SOURCE) for concept in learnt))
    return assess(seen.network, learnt, seen.take(~held_out), seed=seed)
