"""The few ways in which this package calls clingo."""

import time
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import clingo

from neurosym.core.asp import Atom


@cache
def encoding(name: str) -> str:
    """The text of `encodings/<name>.lp`."""
    return (Path(__file__).parent / "encodings" / f"{name}.lp").read_text(encoding="utf-8")


@lru_cache(maxsize=1 << 18)
def _term(value: str | int) -> clingo.Symbol:
    return clingo.String(value) if isinstance(value, str) else clingo.Number(value)


def symbol(atom: Atom) -> clingo.Symbol:
    """`("used", "striped")` -> `used("striped")`."""
    return clingo.Function(str(atom[0]), list(map(_term, atom[1:])))


def plain(value: clingo.Symbol) -> str | int:
    """A string or a number as Python's; any other term as its text."""
    kind = value.type
    if kind == clingo.SymbolType.String:
        return value.string
    return value.number if kind == clingo.SymbolType.Number else str(value)


def add_atoms(control: clingo.Control, atoms: Iterable[Atom], *, free: bool = False) -> list[int]:
    """Add facts, or with `free` atoms that may be true or false. Returns their literals."""
    with control.backend() as backend:
        literals = [backend.add_atom(symbol(atom)) for atom in atoms]
        for literal in literals:
            backend.add_rule([literal], choice=free)
    return literals


def grounded(
    encodings: Sequence[str], facts: Iterable[Atom], options: Sequence[str] = ()
) -> clingo.Control:
    """A solver that holds some of this package's encodings, ground on `facts`."""
    control = clingo.Control(["--warn=none", *options])
    add_atoms(control, facts)
    for name in encodings:
        control.add(encoding(name))
    control.ground([("base", [])])
    return control


def literal(control: clingo.Control, *atom: str | int) -> int | None:
    """The solver's number for an atom, or None if grounding showed that it never holds."""
    found = control.symbolic_atoms[symbol(atom)]
    return (found.literal or None) if found else None


def core(control: clingo.Control, assumptions: Sequence[int]) -> set[int] | None:
    """Assumptions that cannot hold together, or None if all can."""
    with control.solve(assumptions, yield_=True) as handle:
        return None if handle.model() is not None else set(handle.core())


def minimal_core(
    control: clingo.Control,
    candidates: Sequence[int],
    fixed: Sequence[int] = (),
    escapes: Sequence[frozenset[int]] = (),
) -> list[int] | None:
    """Candidates that clash with `fixed`, none of them spare. Earlier ones are preferred.

    `escapes` are sets of candidates without which there is known to be no clash. They save calls.
    """
    clash = core(control, [*fixed, *candidates])
    if clash is None:
        return None
    needed: list[int] = []
    untried = [candidate for candidate in candidates if candidate in clash]
    while untried:
        last = untried.pop()
        rest = {*needed, *untried}
        known = any(last in escape and escape.isdisjoint(rest) for escape in escapes)
        clash = None if known else core(control, [*fixed, *needed, *untried])
        if clash is None:
            needed.append(last)
        else:
            untried = [candidate for candidate in untried if candidate in clash]
    return needed


class Best(NamedTuple):
    """The outcome of an optimisation."""

    shown: Sequence[clingo.Symbol] | None
    """Copied from the best model; None if no model was found."""
    proven: bool
    """Whether the search ended: no better model exists, or with no model, none at all."""


def optimum(control: clingo.Control, assumptions: Sequence[int], deadline: float) -> Best:
    """Solve until the optimum is proven or `time.monotonic()` reaches the deadline."""
    shown = None

    def keep(model: clingo.Model) -> None:
        nonlocal shown
        shown = model.symbols(shown=True)

    with control.solve(assumptions, on_model=keep, async_=True) as handle:
        if not (ended := handle.wait(max(deadline - time.monotonic(), 1e-3))):
            handle.cancel()
    return Best(shown, ended)
