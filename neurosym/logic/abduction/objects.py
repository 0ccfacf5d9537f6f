"""Explanations in terms of objects: which ones satisfy a rule, and the fewest changes to them."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import clingo
import numpy as np

from neurosym.core import theory_asp
from neurosym.core.arrays import Bools, Floats
from neurosym.core.asp import Atom, term
from neurosym.core.explanation import ObjectChange, Outline
from neurosym.core.facts import Facts
from neurosym.core.objects import RELATIONS, Objects, covered
from neurosym.core.theory import Theory
from neurosym.logic import solver
from neurosym.logic.knowledge.propositions import Propositions

_MOST_ANCHORS = 6
"""New objects are tried around this many of the largest."""
_SIDES = {"left of": (-1, 0), "right of": (1, 0), "above": (0, -1), "below": (0, 1)}
_MIDDLE = (0.35, 0.35, 0.65, 0.65)
_CROWDED = 0.3
"""A new object may share this much of its box with another of its size."""


def _control(rules: Iterable[str], atoms: Iterable[Atom]) -> clingo.Control:
    control = clingo.Control(["--warn=none"])
    solver.add_atoms(control, atoms)
    control.add("\n".join(rules))
    control.ground([("base", [])])
    return control


def arranged(objects: Objects) -> Bools:
    """(samples, arrangements): where clingo derives each from the objects."""
    rules = [one.rule for one in objects.arrangements]
    cited = [
        name
        for name in ("picture", "object", "category", *RELATIONS)
        if any(f"{name}(" in rule for rule in rules)
    ]
    control = _control(rules, objects.atoms(list(map(str, range(len(objects.known)))), cited))
    names = [one.name for one in objects.arrangements]
    holds = np.zeros((len(objects.known), len(names)), bool)
    for atom in control.symbolic_atoms.by_signature("holds", 2):
        sample, name = atom.symbol.arguments
        holds[int(sample.string), names.index(name.string)] = True
    return holds


class Changed(NamedTuple):
    changes: tuple[ObjectChange, ...]
    flipped: dict[str, bool]
    """The theory's concepts that change with them, and their new values."""
    proven: bool


@dataclass(frozen=True, eq=False)
class Picture:
    """One sample whose objects are known, put to a theory and to knowledge."""

    facts: Facts
    objects: Objects
    theory: Theory
    said: Propositions

    @classmethod
    def of(
        cls, facts: Facts, sample: str | int | None, theory: Theory, said: Propositions
    ) -> Picture | None:
        one = facts.take([facts.index(sample) if isinstance(sample, str) else sample or 0])
        if one.objects is None or not one.objects.known[0]:
            return None
        return cls(one, one.objects, theory, said)

    def _outline(self, at: int) -> Outline:
        name = f"{self.objects.categories[at]} #{at + 1}"
        return Outline(name, tuple(self.objects.boxes[at].tolist()))

    def witnesses(self, concepts: Collection[str]) -> dict[str, tuple[Outline, ...]]:
        """The objects behind each concept: one set that satisfies it, or all that it counts."""
        objects = self.objects
        rules = [
            rule for one in objects.arrangements if one.name in concepts for rule in one.witnesses
        ]
        places = {name: at for at, name in enumerate(objects.ids([""]))}
        found = {name: np.flatnonzero(objects.categories == name).tolist() for name in concepts}
        control = _control(rules, objects.atoms([""]) if rules else ())
        symbols = [atom.symbol for atom in control.symbolic_atoms]
        for symbol in sorted(s for s in symbols if s.name in ("witness", "counted")):
            _, name, *ids = (argument.string for argument in symbol.arguments)
            if symbol.name == "counted" or not found[name]:
                found[name] += (places[one] for one in ids)
        return {
            c: tuple(map(self._outline, sorted(set(some)))) for c, some in found.items() if some
        }

    def fewest_changes(self, wanted: str, fixed: Collection[str], seconds: float) -> Changed | None:
        """Objects to remove, replace or add. None if the theory cites no arrangement, or if no
        such change gives the class."""
        held, theory = self.facts.row(0), self.theory
        defined = {one.name: one.rule for one in self.objects.arrangements if one.name in held}
        if defined.keys().isdisjoint(theory.concepts):
            return None
        empty = list(self._empty_places())
        boxes = np.vstack([self.objects.boxes, *(box for _, box in empty)])
        atoms = [("wanted", wanted), *self._concepts(defined), *self._places(boxes)]
        rules = [*defined.values(), replace(theory, arrangements=()).to_asp(), *self._knowledge()]
        rules += (f':- {"not " * held[name]}holds("",{term(name)}).' for name in fixed)
        control = _control([*rules, solver.encoding("objects")], atoms)
        best = solver.optimum(control, [], time.monotonic() + seconds)
        if best.shown is None:
            return None
        shown = defaultdict(list)
        for symbol in best.shown:
            shown[symbol.name].append(tuple(map(solver.plain, symbol.arguments)))
        now = {place: str(name) for place, name in shown["category"]}
        places = [*map(self._outline, range(len(self.objects))), *empty]
        changes = (
            ObjectChange(*places[at], now.get(at), is_new=at >= len(self.objects))
            for at in sorted(int(at) for (at,) in shown["changed"])
        )
        holding = {name for _, name in shown["holds"]}
        flipped = {c: c in holding for c in theory.concepts if held[c] != (c in holding)}
        return Changed(tuple(changes), flipped, best.proven)

    def _concepts(self, defined: Mapping[str, str]) -> Iterator[Atom]:
        """Which concepts stay as they are, and which categories are worth trying."""
        held, here, known = (
            self.facts.row(0),
            self.objects.categories.tolist(),
            self.objects.vocabulary,
        )
        # A detector may disagree with the objects. Its concept then stays as it was detected.
        follows = [name for name in known if held.get(name) == (name in here)]
        rules = "".join(defined.values())
        offered = [c for c in known if c in here or c in self.theory.concepts or term(c) in rules]
        yield from (("sample", ""), ("picture", ""))
        yield from (("holds", "", c) for c in held if held[c] and c not in (*follows, *defined))
        yield from (("follows", name) for name in follows)
        yield from (
            ("offered", name) for name in [*offered, *sorted(set(known) - set(offered))[:1]]
        )

    def _empty_places(self) -> Iterator[Outline]:
        """Boxes beside and within the largest objects, and one in the middle."""
        yield Outline("in the middle", _MIDDLE)
        sizes = self.objects.boxes[:, 2:] - self.objects.boxes[:, :2]
        for at in np.argsort(-sizes.prod(1), kind="stable")[:_MOST_ANCHORS].tolist():
            (name, box), size = self._outline(at), sizes[at]
            yield Outline(f"inside {name}", tuple((box + np.hstack([size, -size]) / 4).tolist()))
            for side, step in _SIDES.items():
                moved = (box + np.tile(size * step, 2)).clip(0, 1)
                if (moved[2:] - moved[:2]).prod() >= size.prod() / 2:
                    yield Outline(f"{side} {name}", tuple(moved.tolist()))

    def _places(self, boxes: Floats) -> Iterator[Atom]:
        """The objects' own boxes come first."""
        yield from (("place", at) for at in range(len(boxes)))
        yield from (("was", at, name) for at, name in enumerate(self.objects.categories))
        a, b = np.nonzero(~np.eye(len(boxes), dtype=bool))
        pairs = np.stack([a, b], 1)
        for relation, holds in RELATIONS.items():
            yield from (("stands", relation, *p) for p in pairs[holds(boxes[a], boxes[b])].tolist())
        shared = np.minimum(covered(boxes[a], boxes[b]), covered(boxes[b], boxes[a]))
        yield from (
            ("crowds", *p) for p in pairs[(a >= len(self.objects)) & (shared > _CROWDED)].tolist()
        )

    def _knowledge(self) -> Iterator[str]:
        """Its definitions, and the constraints that the sample itself keeps."""
        definitions = self.said.definitions
        yield from (f"holds(S,{term(r.head)}) :- {theory_asp.body(r)}." for r in definitions)
        column = replace(self.theory, definitions=definitions).reader(self.facts)
        for nogood in self.said.nogoods:
            if not nogood.broken(column, 1, None).any():
                parts = ["sample(S)", *map(theory_asp.literal, nogood.terms)]
                parts += (
                    f"{'not ' * (not t.value)}class(S,{term(t.concept)})" for t in nogood.classes
                )
                yield f":- {', '.join(parts)}."
