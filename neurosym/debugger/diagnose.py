"""The debugger: slices, then reliances, their verdicts, and a repair for the shortcuts alone."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict, replace

import numpy as np

from neurosym.concepts.calibration import settled
from neurosym.concepts.detection import Observed, facts_of, observe
from neurosym.core.answers import Verdict
from neurosym.core.arrays import Floats, evenly
from neurosym.core.bank import ConceptBank
from neurosym.core.errors import InputError
from neurosym.core.files import PathLike
from neurosym.core.progress import step
from neurosym.core.theory import Theory
from neurosym.data.arguments import Model, ObservedData
from neurosym.data.samples import NO_LABELS
from neurosym.debugger import estimates
from neurosym.debugger.answers import read_answers
from neurosym.debugger.causes import Error, find_causes
from neurosym.debugger.counterfactuals import Interventions, solve
from neurosym.debugger.diagnosis import Diagnosis
from neurosym.debugger.failures import confusion_rules, failure_rules
from neurosym.debugger.memorisation import looks_memorised
from neurosym.debugger.proposals import try_proposals
from neurosym.debugger.questions import describe_reliances, shortcut_groups
from neurosym.debugger.reliance import measure_effects
from neurosym.debugger.repair.offers import Offers, can_repair, make_offers
from neurosym.debugger.scored import Scored
from neurosym.debugger.slices import class_accuracies, confusion, find_slices
from neurosym.debugger.verdicts import Rulings, rule
from neurosym.display import findings
from neurosym.logic.induction import induce
from neurosym.logic.knowledge.base import Kb, Knowledge, load_knowledge
from neurosym.logic.knowledge.conceptnet import ConceptNet, load_conceptnet
from neurosym.network.capture import allocate
from neurosym.network.classes import name_outputs
from neurosym.network.tasks import check_classifier

MOST_SAMPLES, MOST_VALUES = 30_000, 24_000_000
"""Of more samples, or more activations and logits, a seeded draw decides the verdicts."""
MOST_EXPLAINED = 500
"""Errors that get a counterfactual and a proposal. `counterfactuals` has no such limit."""


def debug(
    model: Model,
    bank: ConceptBank,
    data: ObservedData,
    *,
    kb: Kb = None,
    conceptnet: ConceptNet | PathLike | None = None,
    corrections: Iterable[str] = (),
    keep_together: str | None = None,
    theory: Theory | None = None,
    intervene: bool = True,
    seed: int = 0,
) -> Diagnosis:
    """Find where a model errs on labelled data and what it relies on, and repair its shortcuts.

    A reliance is a shortcut only where the data proves it or you say so. The others are open
    questions, each with a preview of what an answer would gain and cost.

    Args:
        kb: Knowledge. It limits why-not proposals, and may state `belongs/2` and
            `must_not_depend/2`.
        conceptnet: An assertions file or database. A concept that belongs to a class by common
            sense is no shortcut for it.
        corrections: Answers, such as "wolf must not depend on snow" or "striped belongs to zebra".
        keep_together: The manifest's column that no split may cut across. One named `patient`,
            `subject` or `video` is used without asking, and near-duplicates stay together too.
        theory: The rules that propose changes. By default they are induced here.
        intervene: False gives the counts and rules alone, for which the network is not run.
    """
    knowledge, graph = load_knowledge(kb), load_conceptnet(conceptnet) if conceptnet else None
    seen = observe(model, bank, data)
    check_classifier(seen.network)
    if seen.matching is None:
        raise InputError(NO_LABELS)
    bank = settled(seen.network, bank, seen)
    answers = read_answers(corrections, bank, list(seen.matching.names.values()))
    whole, hidden = (
        Scored.of(seen, bank, keep_together, seed),
        seen.captured.samples.cluster_column(keep_together),
    )
    width = sum(table.shape[1] for table in (whole.logits, *whole.activations.values()))
    scored = whole.draw(min(MOST_SAMPLES, MOST_VALUES // width), seed)
    notes = [*(seen.matching.notes if seen is not data else ()), *_limits(whole, scored)]

    with step("Counting the errors"):
        predicted = seen.matching.name(whole.predicted)
        cells, drawn = confusion(whole, predicted), seen.matching.name(scored.predicted)
        diagnosis = Diagnosis(
            len(whole),
            estimates.share(whole.right, whole.clusters),
            estimates.balanced(whole.right, whole.targets, whole.clusters),
            class_accuracies(whole),
            cells,
            confusion_rules(scored, drawn, cells, hidden, seed),
            find_slices(whole, hidden, seen.matching.unmatched),
            failure_rules(scored, hidden, seed),
            (),
            bank,
            np.asarray(seen.captured.logits),
            tuple(notes),
            training_set=looks_memorised(scored),
        )
    if not intervene:
        return replace(diagnosis, errors=_errors(whole, Rulings({}, (), (), ())))

    with step("Looking for shortcuts"):
        effects = measure_effects(scored, np.array(sorted(scored.classes)), seed)
        rulings = rule(scored, effects, answers, knowledge, graph, seed)
        groups = shortcut_groups(scored, rulings)
        offers = make_offers(scored, rulings, groups, diagnosis.training_set, seed)
        repaired = offers.repair.concepts if offers.repair else ()
        reliances, confounds = describe_reliances(
            scored, effects, rulings, groups, repaired, diagnosis.training_set, seed
        )
    errors = _errors(whole, rulings)
    return replace(
        diagnosis,
        errors=errors and _with_fixes(errors, whole, seen, theory, knowledge, seed),
        logits=_repaired_logits(seen, scored, offers),
        notes=(*_offer_notes(scored, rulings, offers), *notes),
        intervened=True,
        reliances=reliances,
        repair=offers.repair,
        unverified=offers.unverified,
        baseline=offers.baseline,
        confounds=confounds,
        atoms=rulings.atoms,
    )


def _repaired_logits(seen: Observed, scored: Scored, offers: Offers) -> Floats:
    if offers.repair is None:
        return np.asarray(seen.captured.logits)
    logits = allocate(seen.captured.logits.shape)
    rest = np.setdiff1d(np.arange(len(logits)), scored.rows)
    for rows in (rest[at : at + MOST_SAMPLES] for at in range(0, len(rest), MOST_SAMPLES)):
        logits[rows] = offers.repair.additions.logits(seen.network, seen.captured.take(rows))
    logits[scored.rows] = offers.logits
    return logits


def _errors(scored: Scored, rulings: Rulings) -> tuple[Error, ...]:
    rows = np.flatnonzero(~scored.right)
    causes = find_causes(
        scored, rows, rulings.having(Verdict.SHORTCUT), rulings.having(Verdict.BELONGS)
    )
    own_names = name_outputs(scored.predicted[rows], scored.network.classes).tolist()
    return tuple(
        Error(
            scored.samples.names[row],
            scored.classes[int(scored.targets[row])],
            scored.classes.get(int(scored.predicted[row]), str(own_name)),
            *cause,
        )
        for row, own_name, cause in zip(rows.tolist(), own_names, causes, strict=True)
    )


def _with_fixes(
    errors: tuple[Error, ...],
    scored: Scored,
    seen: Observed,
    theory: Theory | None,
    kb: Knowledge,
    seed: int,
) -> tuple[Error, ...]:
    """Some of the errors get a counterfactual and a proposal."""
    chosen = evenly(np.arange(len(errors)), MOST_EXPLAINED)
    rows, fixed = np.flatnonzero(~scored.right)[chosen], list(errors)
    theory = theory or induce(facts_of(seen, scored.bank), kb=kb, seed=seed)
    moves = Interventions(scored)
    found = solve(moves, rows), try_proposals(moves, rows, theory, kb)
    for at, counterfactual, proposal in zip(chosen.tolist(), *found, strict=True):
        fixed[at] = replace(errors[at], counterfactual=counterfactual, proposal=proposal)
    return tuple(fixed)


def _limits(whole: Scored, scored: Scored) -> list[str]:
    unreadable = [c.name for c in whole.bank if c.evidence.readable is False and not c.intervened]
    independent = len(np.unique(whole.clusters))
    return findings.limit_notes(len(whole), len(scored), independent, unreadable)


def _offer_notes(scored: Scored, rulings: Rulings, offers: Offers) -> list[str]:
    idle = [
        (scored.bank.names[concept], scored.classes[target]) for concept, target in rulings.idle
    ]
    refused = asdict(offers.refused.outcome) if offers.refused and offers.refused.outcome else None
    notes = findings.repair_notes(refused, idle, offers.unverified is not None)
    for concept, _ in offers.elsewhere:
        notes.append(findings.other_layer_note(scored.bank.names[concept], scored.site.layer))
    if rulings.having(Verdict.SHORTCUT) and not can_repair(scored):
        notes.append(findings.no_repair_note(scored.network.task))
    return notes
