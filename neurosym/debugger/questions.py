"""Reliances as users see them: with a verdict, and with what an answer would gain and cost."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass

import numpy as np

from neurosym.core.answers import Answer, Verdict
from neurosym.core.arrays import Bools, Floats
from neurosym.core.stats import Interval
from neurosym.debugger.cancelling import HeldOutLogits
from neurosym.debugger.estimates import class_weights
from neurosym.debugger.groups import FEWEST_AGAINST, estimate_groups, is_parted, joint_groups, pull
from neurosym.debugger.reliance import Effects, Pair
from neurosym.debugger.repair.additions import Additions
from neurosym.debugger.repair.fitting import Plan, fit_repair
from neurosym.debugger.repair.offers import kept_by
from neurosym.debugger.repair.verification import Judge, Tradeoff, cross_fit
from neurosym.debugger.scored import Scored
from neurosym.debugger.verdicts import Rulings
from neurosym.display.findings import confound_sentence, reliance_sentence

_MOST_REPAIRED, _MOST_REFINED, _MOST_PREVIEWED = 2, 4, 3000
_TIGHT = 0.7


@dataclass(frozen=True)
class Reliance:
    """The network leans on a concept for a class."""

    concept: str
    target: str
    verdict: Verdict
    ground: str | None
    """What the verdict rests on: `data`, `answer`, `knowledge` or `twin`. None while it is open."""
    source: str | None
    """The twin that settled it, or where the knowledge is from."""
    effect: Interval
    """The rise in the target's probability when the concept is put into the network's layer."""
    margin_share: float
    """Where probabilities are saturated, the rise in the target's margin as a share of its usual
    size; else 0."""
    pull: Interval | None
    """How much more often the target is predicted with the concept, among samples of one label.
    An estimate, as the groups are; None where the data never parts concept and class."""
    twins: tuple[str, ...]
    """Concepts that the data can hardly tell from this one. One answer settles them all."""
    against: int
    """The samples on which the concept, as the facts have it, points away from the label."""
    errors: int
    """How many of those the network gets wrong."""
    preview: Tradeoff | None
    """For an open question, an estimate of what an answer would do: the whole repair for the
    first two, and its CAV addition alone for the others."""
    repaired: bool

    @property
    def answers(self) -> dict[str, str]:
        """The sentence that gives each verdict, for `corrections`."""
        verdicts = Verdict.SHORTCUT, Verdict.BELONGS
        return {v.value: str(Answer(self.concept, self.target, v)) for v in verdicts}

    def __str__(self) -> str:
        return reliance_sentence(asdict(self))


@dataclass(frozen=True)
class Confound:
    """A concept that marks a class throughout the data, so that no repair can be checked."""

    concept: str
    target: str
    against: int
    """An estimate of the samples in which the two come apart."""
    collect: tuple[str, ...]
    """The kinds of example that would settle it."""

    def __str__(self) -> str:
        return confound_sentence(asdict(self))


def shortcut_groups(scored: Scored, rulings: Rulings) -> dict[int, Floats]:
    """The estimated groups of every concept that a repair may have to cancel."""
    pairs = *rulings.having(Verdict.SHORTCUT), *rulings.idle
    concepts = list(dict.fromkeys(pair.concept for pair in pairs))
    return dict(zip(concepts, joint_groups(scored, concepts).T, strict=True))


def describe_reliances(
    scored: Scored,
    effects: Effects,
    rulings: Rulings,
    groups: Mapping[int, Floats],
    repaired: Collection[str],
    memorised: bool,
    seed: int,
) -> tuple[tuple[Reliance, ...], tuple[Confound, ...]]:
    """Every reliance, and those among them that the data never parts from their class."""
    part, names = scored.draw(_MOST_PREVIEWED, seed), scored.bank.names
    asked = rulings.having(Verdict.OPEN)
    concepts = list(dict.fromkeys(pair.concept for pair in asked))
    first, rest = concepts[:_MOST_REFINED], concepts[_MOST_REFINED:]
    estimates = *estimate_groups(part, first).T, *estimate_groups(part, rest, refine=False).T
    guesses = dict(zip(concepts, estimates, strict=True))
    complete = len(np.unique(part.targets)) == part.logits.shape[1]
    plain = HeldOutLogits.plain(part, seed)
    refitted = HeldOutLogits.recalibrated(part, seed) if complete and part.head and asked else plain
    kept = kept_by(part, rulings)
    tried = _tried(part, rulings, guesses, memorised, seed)

    reliances, confounds = [], []
    for pair, ruling in rulings.of.items():
        name, target = names[pair.concept], scored.classes[pair.target]
        on, chances = (
            (part, guesses[pair.concept]) if pair in asked else (scored, groups.get(pair.concept))
        )
        present = on.holds[:, pair.concept] if chances is None else chances > 0.5
        parted, preview = is_parted(present, on.targets), None
        # A repair moves the biases only if it can refit the head, and no class keeps the concept.
        is_shared = any(one.concept == pair.concept for one in kept - {pair})
        trial = plain if is_shared else refitted
        if parted and pair in asked and pair.target in trial.outputs and len(trial.outputs) > 1:
            right = tried.get(pair)
            if right is None:
                right = trial.right_without(pair, part.presence.scores[:, pair.concept], chances)
            preview = Judge(part, [pair], present[:, None]).outcome(right)
        against = scored.holds[:, pair.concept] != (scored.targets == pair.target)
        cancelled = name in repaired or (ruling.ground == "twin" and ruling.source in repaired)
        reliances.append(
            Reliance(
                name,
                target,
                ruling.verdict,
                ruling.ground,
                ruling.source,
                effects.of(pair),
                effects.share_of(pair),
                pull(on.predicted == pair.target, present, on) if parted else None,
                tuple(names[twin.concept] for twin in ruling.twins),
                int(against.sum()),
                int((against & ~scored.right).sum()),
                preview,
                ruling.verdict == Verdict.SHORTCUT and cancelled,
            )
        )
        if ruling.verdict != Verdict.BELONGS and not cancelled:
            confounds += _confounded(on, pair, present.astype(float))
    return tuple(reliances), tuple(confounds)


def _tried(
    scored: Scored, rulings: Rulings, groups: Mapping[int, Floats], memorised: bool, seed: int
) -> dict[Pair, Bools]:
    """For the first questions, which samples are right under the repair that an answer gives."""
    tried: dict[Pair, Bools] = {}
    for pair in rulings.having(Verdict.OPEN)[:_MOST_REPAIRED] if scored.head else ():
        if twin := next((one for one in rulings.of[pair].twins if one in tried), None):
            tried[pair] = tried[twin]
        elif is_parted(groups[pair.concept] > 0.5, scored.targets):
            plan = Plan((pair,), kept_by(scored, rulings) - {pair}, True, memorised)

            def fit(part: Scored, _: Bools, plan: Plan = plan) -> dict[str, Additions]:
                table = groups[plan.concepts[0]][np.searchsorted(scored.rows, part.rows), None]
                return {"repair": [*fit_repair(part, plan, table).values()][-1]}

            logits = cross_fit(scored, fit, seed).get("repair", scored.logits)
            tried[pair] = logits.argmax(1) == scored.targets
    return tried


def _confounded(scored: Scored, pair: Pair, present: Floats) -> list[Confound]:
    own = scored.targets == pair.target
    against = int((present != own).sum())
    lead = 2 * (class_weights(own.astype(int)) * (2 * own - 1)) @ present
    if own.all() or not own.any() or lead < _TIGHT or against >= 2 * FEWEST_AGAINST:
        return []
    concept, name = scored.bank.names[pair.concept], scored.classes[pair.target]
    rest = [other for other in scored.classes.values() if other != name]
    others = rest[0] if len(rest) == 1 else "other classes"
    return [
        Confound(concept, name, against, (f"{name} without {concept}", f"{others} with {concept}"))
    ]
