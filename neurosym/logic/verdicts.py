"""Derive the verdict on each reliance, with `encodings/verdicts.lp`."""

from collections.abc import Iterable

from neurosym.core.asp import Atom
from neurosym.logic import solver


def derive_verdicts(facts: Iterable[Atom]) -> list[Atom]:
    """The `verdict/3` and `because/4` atoms that follow from evidence, answers and knowledge."""
    control = solver.grounded(["verdicts"], facts)
    with control.solve(yield_=True) as models:
        shown = sorted(next(iter(models)).symbols(shown=True))
    return [(atom.name, *map(solver.plain, atom.arguments)) for atom in shown]
