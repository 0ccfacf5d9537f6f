"""Which repair is handed over: fitted, judged on held-out samples, and set beside baselines."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from math import prod

import numpy as np

from neurosym.core.answers import Verdict
from neurosym.core.arrays import Bools, Floats
from neurosym.debugger.cancelling import SMALLEST_GAIN
from neurosym.debugger.groups import is_parted, joint_groups
from neurosym.debugger.reliance import Pair
from neurosym.debugger.repair.additions import Additions
from neurosym.debugger.repair.fitting import ADDITION, ERASURE, REFIT, Plan, fit_repair
from neurosym.debugger.repair.heads import class_directions, fit_baselines
from neurosym.debugger.repair.model_repair import Repair
from neurosym.debugger.repair.unchecked import levelling
from neurosym.debugger.repair.verification import (
    MOST_FITTED,
    Judge,
    Tradeoff,
    Verification,
    cross_fit,
)
from neurosym.debugger.scored import Scored
from neurosym.debugger.verdicts import Rulings


@dataclass(frozen=True, eq=False)
class Offers:
    """Each is None where there is none."""

    repair: Repair | None = None
    logits: Floats | None = None
    """Held out, under the repair."""
    refused: Verification | None = None
    """Of a repair that did harm."""
    unverified: Repair | None = None
    elsewhere: tuple[Pair, ...] = ()
    """Corrections that could not be compiled, since their concepts are of another layer."""
    baseline: Repair | None = None


def make_offers(
    scored: Scored, rulings: Rulings, groups: Mapping[int, Floats], memorised: bool, seed: int
) -> Offers:
    """`groups` has the estimate for each concept that is a shortcut, or that the user forbids."""
    if not can_repair(scored):
        return Offers()
    forbidden = rulings.having(Verdict.SHORTCUT, "answer", "knowledge")
    # A twin's own cancelling adds nothing, unless the concept that was named is idle.
    named = {scored.bank.names[p.concept] for p in (*forbidden, *(x.pair for x in rulings.proofs))}
    twins = rulings.having(Verdict.SHORTCUT, "twin")
    forbidden += [pair for pair in twins if rulings.of[pair].source not in named]

    def parted(pairs: Sequence[Pair]) -> list[Pair]:
        if not np.ptp(scored.targets):  # One class cannot show what a repair does to the others.
            return []
        return [pair for pair in pairs if is_parted(groups[pair.concept] > 0.5, scored.targets)]

    asked, proved = parted(forbidden), [proof.pair for proof in rulings.proofs]
    plan = Plan((*asked, *proved), kept_by(scored, rulings), bool(asked), memorised)
    present = np.array([groups[p.concept] > 0.5 for p in plan.pairs], bool).reshape(-1, len(scored))
    judge = Judge(scored, plan.pairs, present.T)
    refittable = scored.head and class_directions(scored.head, scored.targets) is not None
    baselines = cross_fit(scored, lambda part, _: fit_baselines(part), seed) if refittable else {}

    def refitted(part: Scored, rows: Bools) -> dict[str, Additions]:
        chosen = (proof.winner(scored, rows) for proof in rulings.proofs)
        own = replace(plan, pairs=tuple(dict.fromkeys([*asked, *chosen])))
        stages = fit_repair(part, own, joint_groups(part, own.concepts))
        last = stages[ADDITION]
        return {name: (last := stages.get(name, last)) for name in (ADDITION, ERASURE, REFIT)}

    offers = Offers()
    if plan.pairs and (held_out := cross_fit(scored, refitted, seed)):
        stages = _fitted(scored, plan, groups, seed)
        *earlier, last = stages
        shown = {name: held_out[name] for name in earlier} | {last: held_out[REFIT]}
        checked = judge.verification(shown, baselines)
        if checked.outcome and _is_acceptable(checked.outcome, plan):
            offers = Offers(_repair(scored, plan.pairs, stages[last], checked), held_out[REFIT])
        else:
            offers = Offers(refused=checked)

    done = plan.pairs if offers.repair else ()
    if pending := [pair for pair in (*forbidden, *rulings.idle) if pair not in done]:
        wider = replace(plan, pairs=(*done, *parted(pending)), may_trade=True)
        parts = [*_fitted(scored, wider, groups, seed).values()][-1:] if wider.pairs else []
        # With no samples to go by, a concept's own vector is added, which takes its own layer.
        rest = [p for p in pending if p not in wider.pairs]
        there = [p for p in rest if scored.bank.concepts[p.concept].tap == scored.site]
        if concepts := dict.fromkeys(p.concept for p in there):
            parts.append(levelling(scored, list(concepts)))
        offers = replace(offers, elsewhere=tuple(p for p in rest if p not in there))
        if len(compiled := (*wider.pairs, *there)) > len(done):
            unverified = _repair(scored, compiled, reduce(Additions.then, parts), None)
            offers = replace(offers, unverified=unverified)
    baseline = _better_baseline(judge, baselines, offers.repair, plan.may_trade, seed)
    return replace(offers, baseline=baseline)


def kept_by(scored: Scored, rulings: Rulings) -> frozenset[Pair]:
    """The reliances that a repair must leave. Of two classes, only those that belong."""
    undecided = rulings.having(Verdict.OPEN) if len(scored.classes) > 2 else []
    return rulings.allowed | {*rulings.having(Verdict.BELONGS), *undecided}


def can_repair(scored: Scored) -> bool:
    """One of several outputs is repaired only where the others can be left as they are."""
    if scored.network.output is None:
        return True
    return scored.network.task != "regression" and _own_direction(scored) is not None


def _own_direction(scored: Scored) -> Floats | None:
    """(channels,): raises the one output that is read by 1 and no other, if the head allows it."""
    view = scored.network
    if view.output is None or scored.head is None or (head := view.whole().head()) is None:
        return None
    weight = head.weight[-prod(view.scores_shape) :].astype(float)
    wanted = np.eye(len(weight))[view.output]
    direction: Floats = np.linalg.lstsq(weight, wanted, 1e-6)[0]
    return direction if np.allclose(weight @ direction, wanted, atol=1e-4) else None


def _fitted(
    scored: Scored, plan: Plan, groups: Mapping[int, Floats], seed: int
) -> dict[str, Additions]:
    part = scored.draw(MOST_FITTED, seed)
    table = np.column_stack([groups[at] for at in plan.concepts])
    return fit_repair(part, plan, table[np.searchsorted(scored.rows, part.rows)])


def _repair(
    scored: Scored, pairs: Sequence[Pair], additions: Additions, checked: Verification | None
) -> Repair:
    names = tuple(dict.fromkeys(scored.bank.names[pair.concept] for pair in pairs))
    if scored.head and (alone := _own_direction(scored)) is not None:
        effects = additions.directions @ scored.head.weight[1]
        additions = replace(additions, directions=np.outer(effects, alone))
    return Repair.of(scored.network, additions, names, checked)


def _is_acceptable(outcome: Tradeoff, plan: Plan) -> bool:
    """With no answer, a repair may cost nothing. With one, it must not harm the worst group.

    On its own training set, the original model's figures show nothing that a repair could beat.
    """
    if plan.may_trade:
        return plan.memorised or outcome.worst_group.change.high >= 0
    return outcome.balanced.change.value > 0 and outcome.accuracy.change.value >= 0


def _better_baseline(
    judge: Judge, baselines: Mapping[str, Floats], repair: Repair | None, may_trade: bool, seed: int
) -> Repair | None:
    """One that clearly raises class-balanced accuracy, and is no worse than the repair."""
    scored, best, found = judge.scored, 0.0, None
    rival = repair.verification.outcome if repair and repair.verification else None
    for name, logits in baselines.items():
        outcome = judge.outcome(logits.argmax(1) == scored.targets)
        gain = outcome.balanced.change
        beats = rival is None or (
            gain.value > rival.balanced.change.value
            and outcome.worst_group.after.value > rival.worst_group.after.value
        )
        free = may_trade or outcome.accuracy.change.value >= 0
        if beats and free and gain.low >= SMALLEST_GAIN and gain.value > best:
            best, found = gain.value, name
    additions = found and fit_baselines(scored.draw(MOST_FITTED, seed)).get(found)
    if not (found and additions):
        return None
    return _repair(scored, (), additions, judge.verification({found: baselines[found]}, {}))
