"""An audit's rules: short, with one for every class, and in the user's own concepts if possible."""

from dataclasses import replace
from functools import partial

import numpy as np

from neurosym.concepts.degrees import clashes, degrees
from neurosym.concepts.detection import Observed, facts_of
from neurosym.core import progress
from neurosym.core.arrays import Bools
from neurosym.core.bank import FACTOR, ConceptBank
from neurosym.core.facts import OTHER, Facts
from neurosym.core.theory import Theory
from neurosym.display.figures import Summary
from neurosym.logic.induction.learn import induce
from neurosym.logic.knowledge.base import Knowledge


def as_discovered(bank: ConceptBank) -> ConceptBank:
    """Marked as concepts that the user did not ask for."""
    return ConceptBank(tuple(replace(c, details={**c.details, "discovered": True}) for c in bank))


def in_degrees(
    bank: ConceptBank, seen: Observed, held_out: Bools, knowledge: Knowledge, settings: Summary
) -> tuple[ConceptBank, Theory | None]:
    """Rules that may say how much there is of a factor, and the bank with the cuts they cite."""
    if not (factors := bank.select(c.name for c in bank if c.source == FACTOR)):
        return bank, None
    cuts = degrees(factors, seen.captured.activations, np.flatnonzero(~held_out))
    richer = bank + cuts.select(name for name in cuts.names if name not in bank)
    theory = mimic(facts_of(seen, richer), held_out, richer, seen, knowledge, settings)
    return richer.select(n for n in richer.names if n in bank or n in theory.concepts), theory


def mimic(
    facts: Facts,
    held_out: Bools,
    bank: ConceptBank,
    seen: Observed,
    knowledge: Knowledge,
    settings: Summary,
) -> Theory:
    """Rules for the predictions, with their fidelity on the held-out samples."""
    discovered = {concept.name for concept in bank if concept.details.get("discovered")}
    samples = seen.captured.samples
    groups = samples.clusters(settings["keep_together"])
    # Predictions that the data has no label for are of no interest, and need no rule.
    has_other = OTHER in set(np.asarray(facts.predicted)[~held_out].tolist())
    induced = partial(
        induce,
        facts.take(~held_out),
        kb=knowledge,
        prefer=[name for name in facts.concepts if name not in discovered],
        every_class=True,
        default=OTHER if has_other else None,
        max_size=settings["max_size"],
        held_out=facts.take(held_out),
        keep_together=None if groups is None else dict(zip(samples.names, groups, strict=True)),
        seed=settings["seed"],
    )
    with progress.step("Inducing rules"):
        theory, cuts = induced(), {concept.name for concept in bank if concept.degree_of}
        # Degrees suit scores. In a list they give `sea :- not no_trace_of_sea.`
        if any(term.concept in cuts for rule in theory.rules for term in rule.terms):
            theory = induced(forbid=cuts)
    cited = bank.select(name for name in theory.concepts if name in bank)
    return replace(theory, clashes=tuple(clashes(cited))).defined_from(facts.objects)
