"""From effects, answers and proofs to a verdict on each reliance. The rules are in ASP."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from neurosym.core.answers import Answer, Verdict
from neurosym.core.asp import Atom
from neurosym.core.columns import ColumnTest
from neurosym.debugger.answers import read_knowledge
from neurosym.debugger.cancelling import HeldOutLogits, ShortcutProof, prove
from neurosym.debugger.groups import pull, within
from neurosym.debugger.reliance import SMALLEST_EFFECT, Effects, Pair
from neurosym.debugger.scored import Scored
from neurosym.logic.knowledge.base import Knowledge
from neurosym.logic.knowledge.conceptnet import ConceptNet
from neurosym.logic.verdicts import derive_verdicts

MOST_RELIANCES = 100
_REPEATED = 0.1
TWIN = 0.8
"""Concepts that correlate this much, over all samples and within classes, are one question."""
CONTEXT = frozenset({"place", "lighting", "marking", "style"})
"""Kinds of concept that are seldom part of what a class is. They are asked about first."""


@dataclass(frozen=True)
class Ruling:
    """The verdict on one reliance, and what it rests on."""

    verdict: Verdict
    ground: str | None
    """`data`, `answer`, `knowledge` or `twin`; None for an open question."""
    source: str | None
    """The twin that settled it, or where the knowledge is from."""
    twins: tuple[Pair, ...]


@dataclass(frozen=True, eq=False)
class Rulings:
    """Every reliance, most suspicious first."""

    of: Mapping[Pair, Ruling]
    proofs: Sequence[ShortcutProof]
    idle: tuple[Pair, ...]
    """Forbidden by the user, though the network is not seen to rely on them."""
    atoms: tuple[Atom, ...]
    allowed: frozenset[Pair] = frozenset()
    """Said to belong, whether or not the network is seen to rely on them."""

    def having(self, verdict: Verdict, *grounds: str) -> list[Pair]:
        return [
            pair
            for pair, ruling in self.of.items()
            if ruling.verdict == verdict and (not grounds or ruling.ground in grounds)
        ]


def rule(
    scored: Scored,
    effects: Effects,
    answers: Sequence[Answer],
    kb: Knowledge,
    conceptnet: ConceptNet | None,
    seed: int,
) -> Rulings:
    """Hear the user first, and then let the data prove what it can of the rest."""
    names, classes = scored.bank.names, scored.classes
    positions = {name: at for at, name in enumerate(names)}
    outputs = {name: output for output, name in classes.items()}

    def named(pair: Pair) -> tuple[str, str]:
        return names[pair.concept], classes[pair.target]

    def meant(answer: Answer) -> Pair:
        """Of two classes, to depend on a concept's absence for one is to use it for the other."""
        pair = Pair(positions[answer.concept], outputs[answer.target])
        if len(classes) == 2 and answer.verdict == Verdict.SHORTCUT and effects.of(pair).value < 0:
            return Pair(pair.concept, next(k for k in classes if k != pair.target))
        return pair

    pairs = _ranked(scored, effects)[:MOST_RELIANCES]
    kinds = [("kind", c.name, str(c.details["kind"])) for c in scored.bank if "kind" in c.details]
    evidence = [*scored.bank.atoms(), *kinds, *(("relies", *named(pair)) for pair in pairs)]
    known = read_knowledge(kb, conceptnet, scored.bank, list(outputs), evidence)
    said = [("answered", pair, v) for pair, v in {meant(a): a.verdict for a in answers}.items()]
    said += [("known", meant(answer), answer.verdict) for answer in known]
    allowed = {pair for how, pair, v in said if how == "answered" and v == Verdict.BELONGS}
    forbidden = dict.fromkeys(p for _, p, v in said if v == Verdict.SHORTCUT and p not in allowed)
    pairs += [p for p in forbidden if p not in pairs and _is_measurable(scored, effects, p)]

    twins = _twins(scored, pairs, [pair for _, pair, _ in said])
    facts: list[Atom] = [*kinds, *(("relies", *named(pair)) for pair in pairs)]
    facts += [("twin", *named(pair), *named(other)) for pair in pairs for other in twins[pair]]
    facts += [(how, *named(pair), verdict.value) for how, pair, verdict in said]

    def derived() -> tuple[list[Atom], dict[Pair, Ruling]]:
        atoms = derive_verdicts(facts)
        verdicts = {atom[1:3]: Verdict(str(atom[3])) for atom in atoms if atom[0] == "verdict"}
        grounds = {atom[1:3]: tuple(map(str, atom[3:])) for atom in atoms if atom[0] == "because"}
        sources = {(meant(answer), answer.verdict): source for answer, source in known.items()}
        rulings = {}
        for pair in pairs:
            verdict, (ground, twin) = verdicts[named(pair)], grounds.get(named(pair), (None, None))
            source = twin if ground == "twin" else sources.get((pair, verdict))
            rulings[pair] = Ruling(verdict, ground, source, twins[pair])
        return atoms, rulings

    (atoms, rulings), proofs = derived(), []
    labelled = set(scored.targets.tolist())
    unsettled = [p for p in pairs if rulings[p].verdict == Verdict.OPEN and p.target in labelled]
    if unsettled and (proofs := prove(HeldOutLogits.recalibrated(scored, seed), unsettled, twins)):
        facts += [("proved", *named(proof.pair)) for proof in proofs]
        atoms, rulings = derived()

    first = [*(pair for pair in forbidden if pair in rulings), *(proof.pair for proof in proofs)]
    order = sorted(
        dict.fromkeys([*first, *pairs]), key=lambda p: [*Verdict].index(rulings[p].verdict)
    )
    # The cuts of one column are one question, so only the first is asked.
    asked = {
        (_subject(scored, p), p.target): p for p in reversed(order) if _is_worth_asking(scored, p)
    }
    return Rulings(
        {p: rulings[p] for p in order if rulings[p].ground or p in asked.values()},
        proofs,
        tuple(pair for pair in forbidden if pair not in rulings),
        (*facts, *atoms),
        frozenset(pair for _, pair, v in said if v == Verdict.BELONGS and pair not in forbidden),
    )


def _subject(scored: Scored, pair: Pair) -> int | str:
    """The column, for a concept that is a cut of one; else the concept."""
    test = scored.bank.concepts[pair.concept].definition
    if isinstance(test, ColumnTest) and test.relation in (">", "<="):
        return test.column
    return pair.concept


def _ranked(scored: Scored, effects: Effects) -> list[Pair]:
    """By falling suspicion. A second `sea` for one class waits behind other things.

    So does a concept that is named like its class, such as `zebra` for zebras.
    """
    suspicion = {pair: _suspicion(scored, effects, pair) for pair in effects.reliances()}
    repeats: Counter[tuple[str, int]] = Counter()
    for pair in sorted(suspicion, key=lambda pair: -suspicion[pair]):
        if "name" in (details := scored.bank.concepts[pair.concept].details):
            term = details["candidates"][0], pair.target
            words = re.findall(r"[^\W_]+", scored.classes[pair.target].casefold())
            suspicion[pair] *= _REPEATED ** (repeats[term] + (set(term[0].split()) <= set(words)))
            repeats[term] += 1
    return sorted(suspicion, key=lambda pair: -suspicion[pair])


def _suspicion(scored: Scored, effects: Effects, pair: Pair) -> float:
    """How much a reliance could hurt, times what speaks for the concept being mere context."""
    concept, holds = scored.bank.concepts[pair.concept], scored.holds[:, pair.concept]
    suspicion = effects.reach_of(pair) * (4 if concept.details.get("kind") in CONTEXT else 1)
    if (centre := concept.details.get("centre")) is not None:
        suspicion *= ((1.05 - centre) / 0.8) ** 2
    # A detector also rises where its rivals' concepts are missing, but less than on its examples.
    if concept.levels and not scored.presence.exact[:, pair.concept].all():
        low, high = concept.levels
        level = (scored.presence.scores[holds, pair.concept].mean() - low) / max(high - low, 1e-12)
        suspicion *= float(np.clip(level, 0.1, 1))
    return float(suspicion)


def _is_measurable(scored: Scored, effects: Effects, pair: Pair) -> bool:
    """Whether it moves the class either way: inside the network, or from sample to sample."""
    across = pull(scored.predicted == pair.target, scored.holds[:, pair.concept], scored)
    return effects.reach_of(pair) > 0 or max(across.low, -across.high) >= SMALLEST_EFFECT


def _is_worth_asking(scored: Scored, pair: Pair) -> bool:
    """Not where the concept's evidence shows that a random direction does as much."""
    concept = scored.bank.concepts[pair.concept]
    measures = concept.evidence.measures
    if concept.evidence.used is not False or not {"effect", "random_effect"} <= measures.keys():
        return True
    return concept.intervened or measures["effect"].value > measures["random_effect"].value


def _twins(
    scored: Scored, pairs: Sequence[Pair], others: Sequence[Pair]
) -> dict[Pair, tuple[Pair, ...]]:
    """Concepts that rise together for one class or, of two classes, opposites for the other."""
    every = list(dict.fromkeys([*pairs, *others]))
    values, likeness = scored.values[:, [pair.concept for pair in every]], []
    for strata in np.zeros_like(scored.targets), scored.targets:
        apart = within(values, strata)
        apart /= np.linalg.norm(apart, axis=0) + 1e-12
        likeness.append(apart[:, : len(pairs)].T @ apart)
    targets = np.array([pair.target for pair in every])
    sign = np.where(targets[: len(pairs), None] == targets, 1, -(len(scored.classes) == 2))
    subjects = np.array([_subject(scored, pair) for pair in every], object)
    alike = np.minimum(*(sign * one for one in likeness)) >= TWIN
    alike |= (subjects[: len(pairs), None] == subjects) & (sign == 1)
    return {
        pair: tuple(every[at] for at in np.flatnonzero(row) if every[at].concept != pair.concept)
        for pair, row in zip(pairs, alike, strict=True)
    }
