"""Write values as ASP terms. A user's text is always a string, never code."""

from collections.abc import Callable

from neurosym.core.errors import InputError, LimitError

Atom = tuple[str | int, ...]
"""A ground fact: the predicate, then its arguments."""

MAX_INTEGER = 2**31 - 1


def term(value: str | int) -> str:
    """A string or an integer as clingo reads it."""
    if isinstance(value, str):
        if "\0" in value:
            raise InputError(f"The name {value!r} holds a NUL character, which ASP cannot store.")
        escaped = value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
        return f'"{escaped}"'
    if abs(value) > MAX_INTEGER:
        raise LimitError(f"{value} does not fit clingo's 32-bit integers.")
    return str(int(value))


def fact(atom: Atom, write: Callable[[str | int], str] = term) -> str:
    """`("used", "striped")` -> `used("striped").` `write` may be a cached `term`."""
    return f"{atom[0]}({','.join(map(write, atom[1:]))})."


def cell_term(cell: object) -> str | int:
    """A table's cell in the facts: a whole number stays a number, and anything else is text."""
    if isinstance(cell, int | float) and not isinstance(cell, bool) and abs(cell) <= MAX_INTEGER:
        return int(cell) if cell == int(cell) else str(cell)
    return str(cell)
