"""Lists of names and of concept values, as English."""

import re
from collections.abc import Mapping
from typing import Any


def phrase(literals: Mapping[Any, bool], present: str = "present", absent: str = "absent") -> str:
    """`a and b are present, and c is absent`. Tests on a table's columns are true or false."""
    if any(re.search(r" (?:[<>]?=|>|is) ", str(name)) for name in literals):
        made = "made " * (present != "present")
        present, absent = f"{made}true", f"{made}false"
    clauses = []
    for value, state in (True, present), (False, absent):
        if names := [str(name) for name, held in literals.items() if held == value]:
            clauses.append(f"{joined(names)} {'is' if len(names) == 1 else 'are'} {state}")
    return (", and " if len(literals) > 2 else " and ").join(clauses)


def joined(words: list[str]) -> str:
    """`a, b and c`."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
