"""The steps that an audit shares with an update of a run, and with a comparison."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from neurosym.concepts.calibration import settled
from neurosym.concepts.detection import Observed, check_labels, facts_of
from neurosym.concepts.evidence.assessment import assess
from neurosym.concepts.evidence.completeness import completeness
from neurosym.core import stats
from neurosym.core.answers import parse_answer
from neurosym.core.arrays import Array, Bools
from neurosym.core.bank import ConceptBank
from neurosym.core.columns import match_name
from neurosym.core.errors import InputError, unknown
from neurosym.core.objects import Objects
from neurosym.core.theory import Theory
from neurosym.data.arguments import Data, Model
from neurosym.data.examples import Examples
from neurosym.data.samples import Samples, load_labelled
from neurosym.debugger.diagnose import debug
from neurosym.debugger.regression import measure_regression
from neurosym.logic.knowledge.base import Knowledge
from neurosym.logic.knowledge.conceptnet import ConceptNet
from neurosym.network.traced import Traced
from neurosym.network.tracing import trace
from neurosym.pipeline.arrangements import with_arrangements
from neurosym.pipeline.concepts import Plan
from neurosym.pipeline.outputs import as_classifier, has_several
from neurosym.pipeline.result import Audit
from neurosym.pipeline.rules import in_degrees, mimic

FEWEST_SAMPLES = 6


def prepare(
    model: Model, data: Data, keep_together: str | None, seed: int
) -> tuple[Traced, Samples, Bools]:
    """The network, the labelled samples, and which of them are held out."""
    samples = load_labelled(data)
    network, samples = as_classifier(trace(model, samples), samples)
    check_labels(network, samples)
    # Several outputs share one split, which so cannot follow the labels of any.
    strata = np.zeros(len(samples)) if has_several(network) else np.asarray(samples.labels)
    return network, samples, hold_out(samples, strata, keep_together, seed)


def check_corrections(corrections: Sequence[str], network: Traced, samples: Samples) -> None:
    """Refuse, before the pass, a sentence that cannot be read or that names no class."""
    classes = check_labels(network, samples)
    for answer in map(parse_answer, corrections):
        spellings = answer.target, answer.target.removesuffix(".")
        if not any(match_name(classes, name) for name in spellings):
            raise unknown("class", spellings[1], classes)


def reason(
    bank: ConceptBank,
    held_out: Bools,
    plan: Plan,
    knowledge: Knowledge,
    conceptnet: ConceptNet | None,
    seen: Observed,
    settings: Mapping[str, Any],
) -> Audit:
    """All that follows the pass: evidence, arrangements of objects, rules and the diagnosis."""
    seed, held_out = settings["seed"], held_out[seen.captured.kept]
    bank = assessed(bank, seen.take(~held_out), plan.examples, seed)
    rules = partial(mimic, bank=bank, seen=seen, knowledge=knowledge, settings=settings)
    bank, objects, theory = with_arrangements(
        bank, seen, held_out, plan.objects, plan.sources.objects, rules, seed
    )
    if plan.discover and not (objects and objects.arrangements):
        bank, graded = in_degrees(bank, seen, held_out, knowledge, settings)
        theory = graded or theory
    given = plan.examples, knowledge, conceptnet, settings
    return conclude(bank, seen, held_out, *given, theory, objects)


def assessed(
    bank: ConceptBank, fitting: Observed, examples: Examples | None, seed: int
) -> ConceptBank:
    """The bank with its thresholds settled, and with its evidence."""
    network = fitting.network
    return assess(network, settled(network, bank, fitting), fitting, examples=examples, seed=seed)


def conclude(
    bank: ConceptBank,
    seen: Observed,
    held_out: Bools,
    examples: Examples | None,
    knowledge: Knowledge,
    conceptnet: ConceptNet | None,
    settings: Mapping[str, Any],
    theory: Theory | None = None,
    objects: Objects | None = None,
    intervene: bool = True,
) -> Audit:
    """From an assessed bank to facts, rules and the diagnosis. A given `theory` is kept."""
    network, seed = seen.network, settings["seed"]
    facts = replace(facts_of(seen, bank), objects=objects)
    theory = theory or mimic(facts, held_out, bank, seen, knowledge, settings)
    diagnosis = debug(
        network,
        bank,
        seen,
        kb=knowledge,
        conceptnet=conceptnet,
        corrections=settings["corrections"],
        keep_together=settings["keep_together"],
        theory=theory,
        intervene=intervene,
        seed=seed,
    )
    repaired = None
    if diagnosis.repair:
        after = replace(facts_of(seen, bank, diagnosis.logits), objects=objects)
        repaired = mimic(after, held_out, bank, seen, knowledge, settings)
    covered = completeness(network, bank, seen, seed=seed)
    regression = measure_regression(seen, bank, settings["keep_together"], seed)
    return Audit(
        bank,
        replace(facts, atoms=(*facts.atoms, *diagnosis.atoms)),
        theory,
        diagnosis,
        repaired,
        covered,
        held_out,
        seen,
        examples,
        knowledge,
        conceptnet,
        settings,
        regression=regression,
    )


def hold_out(samples: Samples, strata: Array, keep_together: str | None, seed: int) -> Bools:
    """A third of the samples, spread evenly over the strata."""
    if len(samples) < FEWEST_SAMPLES:
        raise InputError(
            f"An audit needs {FEWEST_SAMPLES} samples or more; there are {len(samples)}."
        )
    held_out: Bools = stats.folds(strata, 3, seed, samples.clusters(keep_together)) == 0
    if held_out.all():
        column = samples.cluster_column(keep_together)
        raise InputError(f"Every sample has the same {column}, so none can be held out.")
    return held_out


def located(source: object) -> str | list[str] | None:
    """Where a file or folder is, or each of several, so that later commands can find it again."""
    if isinstance(source, list):
        paths = [path for path in map(located, source) if isinstance(path, str)]
        return None if len(paths) < len(source) else paths[0] if len(paths) == 1 else paths
    if isinstance(source, str | os.PathLike):
        return str(Path(source).expanduser().absolute())
    return None
