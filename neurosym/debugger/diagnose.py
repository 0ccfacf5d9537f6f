"""The debugger: name the cause of the errors, repair it, and prove the repair."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from neurosym.concepts.calibration import settled
from neurosym.concepts.detection import Observed, facts_of, observe
from neurosym.core import stats
from neurosym.core.arrays import evenly
from neurosym.core.bank import ConceptBank
from neurosym.core.progress import step
from neurosym.core.theory import Theory
from neurosym.debugger.beliefs import gather_beliefs
from neurosym.debugger.case import Case
from neurosym.debugger.causes import Error, find_causes
from neurosym.debugger.confounds import compile_corrections, find_confounds
from neurosym.debugger.counterfactuals import Levers, solve
from neurosym.debugger.diagnosis import Diagnosis
from neurosym.debugger.failures import failure_rules
from neurosym.debugger.groups import presence
from neurosym.debugger.proposals import try_proposals
from neurosym.debugger.repair.model_repair import Repair
from neurosym.debugger.repair.verification import CrossFit
from neurosym.debugger.search import Search
from neurosym.logic.induction import induce
from neurosym.logic.knowledge.base import Kb, Knowledge, load_knowledge
from neurosym.network.classes import name_outputs

MOST_SAMPLES, MOST_VALUES = 30_000, 24_000_000
"""Of more samples, or more activations and logits, a seeded draw is diagnosed."""
MOST_EXPLAINED = 500
"""Errors that get a counterfactual and a proposal. `counterfactuals` has no such limit."""


def debug(
    model: Any,
    bank: ConceptBank,
    data: Any,
    *,
    kb: Kb = None,
    conceptnet: Any = None,
    corrections: Iterable[str] = (),
    keep_together: str | None = None,
    theory: Theory | None = None,
    seed: int = 0,
) -> Diagnosis:
    """Find the shortcuts behind a model's errors on labelled data, and a repair for them.

    Args:
        kb: Knowledge. It limits why-not proposals, and may state `belongs/2` and
            `must_not_depend/2`.
        conceptnet: An assertions file or database. A concept that belongs to a class by common
            sense is no shortcut for it.
        corrections: Sentences such as "wolf must not depend on snow".
        keep_together: The manifest's column that no split may cut across. One named `patient`,
            `subject` or `video` is used without asking.
        theory: The rules that propose changes. By default they are induced here.
    """
    knowledge = load_knowledge(kb)
    seen = observe(model, bank, data)
    bank = settled(seen.network, bank, seen)
    whole = case = Case.of(seen, bank, seen.captured.samples.clusters(keep_together))
    notes = list(seen.matching.notes if seen.matching and seen is not data else ())
    width = sum(table.shape[1] for table in (whole.logits, *whole.activations.values()))
    if len(whole) > (most := min(MOST_SAMPLES, MOST_VALUES // width)):
        case = whole.take(np.sort(np.random.default_rng(seed).permutation(len(whole))[:most]))
        notes.append(f"A draw of {len(case):,} of the {len(whole):,} samples was diagnosed.")

    with step("Looking for shortcuts"):
        present, beliefs = presence(case), gather_beliefs(case, knowledge, conceptnet, corrections)
        search = Search(case, present, beliefs, CrossFit(case, present, seed), case.logits)
        search.run()
        repair, unverified = _repairs(search)
        rules = failure_rules(case, seed, case.samples.cluster_column(keep_together))
    logits = np.array(seen.captured.logits)
    if repair is not None:
        if len(rest := np.setdiff1d(np.arange(len(logits)), case.rows)):
            logits[rest] = case.repaired(repair.additions, seen.captured.take(rest))
        logits[case.rows] = search.logits
    if unverified is not None:
        notes.append(
            "This data cannot verify every correction. They are compiled all the same, as "
            "`diagnosis.unverified`, which `neurosym export --unverified` writes out."
        )
    right = case.logits.argmax(1) == case.targets
    return Diagnosis(
        search.shortcuts(),
        repair,
        unverified,
        find_confounds(search),
        rules,
        () if right.all() else _errors(search, seen, theory, knowledge, seed),
        stats.proportion(right.sum(), len(right)),
        bank,
        logits,
        (*search.notes, *_blind_spots(bank), *notes),
    )


def _repairs(search: Search) -> tuple[Repair | None, Repair | None]:
    """The accepted repair, and the one that also has the corrections which were not accepted."""
    case, plan = search.case, search.plan
    names = tuple(case.bank.names[at] for at in plan.concepts)
    repair = None
    if plan.leaders:
        verification = search.folds.verification(plan, search.logits)
        repair = Repair.of(case.network, plan.fit(case, search.present), names, verification)
    pending = [s for s in search.corrections() if s.concept not in plan.concepts]
    if not pending:
        return repair, None
    names += tuple(case.bank.names[suspect.concept] for suspect in pending)
    return repair, Repair.of(case.network, compile_corrections(search, pending), names, None)


def _errors(
    search: Search, seen: Observed, theory: Theory | None, kb: Knowledge, seed: int
) -> tuple[Error, ...]:
    case, predicted = search.case, search.case.logits.argmax(1)
    rows = np.flatnonzero(predicted != case.targets)
    explained = evenly(rows, MOST_EXPLAINED)
    theory = theory or induce(facts_of(seen, case.bank), kb=kb, seed=seed)
    levers = Levers(case)
    fixes = zip(solve(levers, explained), try_proposals(levers, explained, theory, kb), strict=True)
    tried = dict(zip(explained.tolist(), fixes, strict=True))
    own_names = name_outputs(predicted[rows], case.network.classes).tolist()
    return tuple(
        Error(
            case.samples.names[row],
            case.classes[int(case.targets[row])],
            case.classes.get(int(predicted[row]), str(own_name)),
            *cause,
            *tried.get(row, (None, None)),
        )
        for row, own_name, cause in zip(
            rows.tolist(), own_names, find_causes(search, rows), strict=True
        )
    )


def _blind_spots(bank: ConceptBank) -> list[str]:
    return [
        f"{concept.name} cannot be read at {concept.layer}, so the network may not see it at all."
        for concept in bank
        if concept.evidence.readable is False
    ]
