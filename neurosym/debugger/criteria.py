"""The three tests of `check`: old shortcuts, new shortcuts, and accuracy."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from neurosym.core.answers import Answer, Verdict
from neurosym.core.arrays import Bools
from neurosym.core.errors import InputError
from neurosym.core.run import RunFolder
from neurosym.core.stats import Interval
from neurosym.debugger import estimates
from neurosym.debugger.answers import read_answers
from neurosym.debugger.groups import estimate_groups, is_parted, pull
from neurosym.debugger.reliance import measure_effects
from neurosym.debugger.scored import Scored
from neurosym.debugger.soundness import AccuracyCheck, Recheck, Status
from neurosym.debugger.verdicts import rule
from neurosym.display.figures import Summary
from neurosym.logic.knowledge.base import load_knowledge
from neurosym.logic.knowledge.conceptnet import load_conceptnet

MOST_PULL = 0.2
"""A shortcut is gone when it has under half of its old pull, and under this much."""
LOST, KEPT = 0.02, 0.05
"""Accuracy is lost when it clearly falls, by the first or more. It is kept when a fall of the
second can be ruled out."""


def recheck(scored: Scored, shortcut: Summary, outputs: Mapping[str, int], was: Summary) -> Recheck:
    concept, target = shortcut["concept"], shortcut["target"]
    # A training set hides the pull, though not the effect inside the network.
    before = (not was.get("training_set") and shortcut.get("pull")) or shortcut["effect"]
    unknown = Recheck(concept, target, before["value"], None, Status.CANNOT_TELL)
    if concept not in scored.bank:
        return unknown
    present = estimate_groups(scored, [scored.bank.names.index(concept)])[:, 0] > 0.5
    if not is_parted(present, scored.targets):
        return unknown
    now = pull(scored.predicted == outputs[target], present, scored)
    bound = float(np.clip(abs(before["value"]) / 2, MOST_PULL / 4, MOST_PULL))
    if max(now.low, -now.high) > bound:
        return replace(unknown, now=now, status=Status.FAILED)
    gone = max(now.high, -now.low) < bound
    return replace(unknown, now=now, status=Status.SOUND if gone else Status.CANNOT_TELL)


def new_shortcuts(scored: Scored, run: RunFolder) -> tuple[tuple[str, str], ...]:
    """Those that this data proves, and those that were forbidden and now clearly pull."""
    was, classes = run.summary, list(scored.classes.values())
    answers: list[Answer] = []
    for sentence in was["corrections"]:
        with suppress(InputError):  # It speaks of a class that this data lacks.
            answers += read_answers([sentence], scored.bank, classes)
    conceptnet = load_conceptnet(was["conceptnet"]) if was["conceptnet"] else None
    effects = measure_effects(scored, np.array(sorted(scored.classes)), was["seed"])
    rulings = rule(
        scored, effects, answers, load_knowledge(run.knowledge()), conceptnet, was["seed"]
    )
    known = {shortcut["concept"] for shortcut in was["diagnosis"]["shortcuts"]}
    pairs = rulings.having(Verdict.SHORTCUT, "data")
    for pair in rulings.having(Verdict.SHORTCUT, "answer", "knowledge"):
        now = pull(scored.predicted == pair.target, scored.holds[:, pair.concept], scored)
        pairs += [pair] * (max(now.low, -now.high) > MOST_PULL / 2)
    found = ((scored.bank.names[concept], scored.classes[target]) for concept, target in pairs)
    return tuple(pair for pair in found if pair[0] not in known)


def check_accuracy(
    scored: Scored, other: Bools | None, against: str, was: Summary, allowed: float
) -> AccuracyCheck:
    """Sample by sample where the `other` model could be run, and else against the run's figure."""
    if other is not None:
        change = estimates.balanced_change(other, scored.right, scored.targets, scored.clusters)
    else:
        repair: Summary = was["repair"] or {}
        if "balanced_accuracy" in was:
            stored = repair["balanced"]["after"] if repair else was["balanced_accuracy"]
            now = estimates.balanced(scored.right, scored.targets, scored.clusters)
        else:  # A run of release 0.1 has the overall accuracy alone.
            stored = repair.get("after", was["accuracy"])
            now = estimates.share(scored.right, scored.clusters)
        change, against = estimates.difference(Interval(**stored), now), "the audit"
    classes = len(np.unique(scored.targets))
    fell = change.change.high < allowed and change.change.value <= allowed - LOST
    if classes > 1 and np.ptp(scored.predicted) == 0:
        status = Status.FAILED
    elif fell:
        status = Status.CANNOT_TELL if other is None and was.get("training_set") else Status.FAILED
    elif change.change.low > allowed - KEPT and change.after.low > 1 / classes:
        status = Status.SOUND
    else:
        status = Status.CANNOT_TELL
    return AccuracyCheck(against, change, status)
