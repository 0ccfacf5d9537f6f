"""The facts behind queries. They stay packed, and only those that a goal needs become atoms."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from neurosym.core.arrays import Array, Bools
from neurosym.core.asp import Atom, term
from neurosym.core.errors import LimitError
from neurosym.core.facts import Facts
from neurosym.core.objects import SIGNATURES
from neurosym.core.theory import Rule, Score, Theory
from neurosym.logic.knowledge.statements import (
    CLASS,
    HOLDS,
    PER_SAMPLE,
    Pattern,
    Signature,
    is_constant,
    unquote,
)
from neurosym.logic.query.relevance import Demand

MAX_FACTS = 1_500_000
DECIDED_BY = "decided_by", 2
EVIDENCE = frozenset({
    ("used", 1), ("unused", 1), ("readable", 1), ("unreadable", 1), ("auc", 2), ("layer", 2),
    ("relies", 2), ("proved", 2), ("twin", 4), ("verdict", 3), ("because", 4),
})  # fmt: skip


class Store:
    """Detected facts and a theory. `holds/2` and `class/2` are read from the `derived` facts."""

    def __init__(
        self, facts: Facts, derived: Facts, theory: Theory | None, further: Iterable[Atom]
    ) -> None:
        self.facts, self.derived, self.theory = facts, derived, theory
        self.parts: tuple[Rule | Score, ...] = (*theory.rules, *theory.scores) if theory else ()
        general: list[Atom] = [*(("concept", name) for name in facts.concepts), *facts.atoms]
        for number, part in enumerate(self.parts, 1):
            default = theory and theory.default is not None and number == len(self.parts)
            general.append(("rule", number, part.head, "otherwise" if default else str(part)))
            general += (("cites", number, cited.concept) for cited in part.terms)
        self.general: dict[Signature, list[Atom]] = defaultdict(list)
        for atom in [*general, *further]:
            self.general[str(atom[0]), len(atom) - 1].append(atom)
        self.signatures = {*self.general, *PER_SAMPLE, *EVIDENCE, DECIDED_BY}
        self.signatures.update(() if facts.objects is None else SIGNATURES)

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.facts.samples)}

    @cached_property
    def _deciding(self) -> Array | None:
        return self.theory.deciding(self.derived) if self.theory else None

    def column(self, predicate: str) -> Array | None:
        """The second argument of a predicate that has one atom a sample."""
        if predicate in ("label", "predicted"):
            values = self.facts.labels if predicate == "label" else self.facts.predicted
            return None if values is None else values.astype(str)
        if (deciding := self._deciding) is None:
            return None
        heads = np.array([part.head for part in self.parts])
        return heads[deciding] if predicate == "class" else deciding + 1

    def having(self, atoms: Iterable[Pattern]) -> Bools:
        """The samples that have a fact to match each of the atoms."""
        rows = np.ones(len(self.facts), bool)
        for atom in atoms:
            demand = tuple(a if is_constant(a) else None for a in atom.arguments)
            masks = [mask for _, mask, _ in self._tables(atom.signature, {demand})]
            rows &= np.any(masks, axis=0)
        return rows

    def atoms(self, demands: Mapping[Signature, set[Demand]], among: Bools) -> list[Atom]:
        """The facts that match a demand, and are about no sample or one `among` these."""
        tables, size = [], 0
        for signature, some in demands.items():
            for lead, mask, values in self._tables(signature, some):
                tables.append((lead, np.flatnonzero(mask & among), values))
                if (size := size + len(tables[-1][1])) > MAX_FACTS:
                    raise LimitError(
                        f"The goal needs more than the limit of {MAX_FACTS:,} facts. "
                        "Name a concept or a sample in place of a variable."
                    )
        atoms = [
            atom
            for signature, some in demands.items()
            for atom in self._general(signature)
            if any(
                all(d in (None, term(a)) for d, a in zip(one, atom[1:], strict=True))
                for one in some
            )
        ]
        names = self.facts.samples
        for (predicate, *middle), rows, values in tables:
            if values is None:
                atoms += ((predicate, names[at], *middle) for at in rows.tolist())
            else:
                pairs = zip(rows.tolist(), values[rows].tolist(), strict=True)
                atoms += ((predicate, names[at], *middle, value) for at, value in pairs)
        return atoms

    def _general(self, signature: Signature) -> Iterable[Atom]:
        objects = self.facts.objects
        if objects is None or signature not in SIGNATURES:
            return self.general.get(signature, ())
        return objects.atoms(self.facts.samples, signature[:1])

    def _tables(
        self, signature: Signature, demands: set[Demand]
    ) -> Iterator[tuple[Sequence[str], Bools, Array | None]]:
        """The predicate with any concept, the rows that are wanted, and a last argument."""
        facts, predicate = self.facts, signature[0]
        if signature == ("sample", 1):
            yield [predicate], self._rows(demands), None
        elif signature == HOLDS:
            for _, concept, rows in self._concepts(self.derived, demands):
                yield [predicate, concept], rows & self.derived.column(concept), None
        elif signature == ("confidence", 3) and facts.confidence is not None:
            for at, concept, rows in self._concepts(facts, demands):
                yield [predicate, concept], rows, facts.confidence[:, at]
        elif signature in (CLASS, DECIDED_BY, ("label", 2), ("predicted", 2)):
            values, mask = self.column(predicate), np.zeros(len(facts), bool)
            if values is not None:
                for demand in demands:
                    mask |= self._rows([demand]) & (not demand[1] or values == _value(demand[1]))
                yield [predicate], mask, values

    def _concepts(self, facts: Facts, demands: set[Demand]) -> Iterator[tuple[int, str, Bools]]:
        for at, concept in enumerate(facts.concepts):
            if some := [demand for demand in demands if demand[1] in (None, term(concept))]:
                yield at, concept, self._rows(some)

    def _rows(self, demands: Iterable[Demand]) -> Bools:
        named = [demand[0] for demand in demands]
        mask = np.full(len(self.facts), None in named)
        for name in filter(None, named):
            if (at := self.positions.get(unquote(name))) is not None:
                mask[at] = True
        return mask


def _value(constant: str) -> str | int:
    return unquote(constant) if constant.startswith('"') else int(constant)
