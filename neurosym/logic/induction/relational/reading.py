"""Read background facts and examples.

A file of nothing but flat facts is data, and is read here. Any other is a program, which clingo
runs in a child process under limits.
"""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from neurosym.core.asp import MAX_INTEGER
from neurosym.core.errors import InputError, LimitError, listing
from neurosym.core.files import PathLike
from neurosym.logic.induction.relational.database import Tuples
from neurosym.logic.knowledge import sandbox, sources
from neurosym.logic.knowledge.sandbox import Limits
from neurosym.logic.knowledge.sources import Source

Program = PathLike | Sequence[PathLike]
"""ASP: a file, a text that ends in a full stop or has several lines, or a list of those."""

_NAME = r"(?!not\b)[a-z]\w*+"
_CONSTANT = rf'(?:{_NAME}|0|-?[1-9]\d*+|"(?:\\[n"\\]|[^"\\\n])*+")'
_ATOM = rf"({_NAME})\( *({_CONSTANT}(?: *, *{_CONSTANT})*+) *\)"
_OTHER = r"|%(?!\*)[^\n]*|(\S)"
_FACTS = re.compile(rf"{_ATOM}\.(?!\.){_OTHER}", re.ASCII)
_EXAMPLES = re.compile(rf"(pos|neg)\({_ATOM}\)\.(?!\.){_OTHER}", re.ASCII)
_CONSTANTS = re.compile(_CONSTANT, re.ASCII)


class LabelledAtoms(NamedTuple):
    """Atoms of one predicate, and whether each should be derived."""

    predicate: str
    arguments: Sequence[Sequence[str]]
    labels: Sequence[bool]

    def atoms(self) -> list[str]:
        return [f"{self.predicate}({','.join(arguments)})" for arguments in self.arguments]


def load(program: Program) -> list[Source]:
    """The texts of a program, with the files that it includes. Scripts are refused."""
    found: list[Source] = []
    seen: set[Path] = set()
    for part in [program] if isinstance(program, str | os.PathLike) else program:
        if isinstance(part, str) and ("\n" in part or part.rstrip().endswith(").")):
            found += sources.expand(Source("<text>", part), Path(), seen)
        elif Path(part).is_file():
            found += sources.read(part, seen)
        else:
            raise InputError(f"There is no file {str(part)!r}.")
    return found


def in_child(job: str, limits: Limits, *arguments: object) -> Any:
    """Run a job of `grounding`, which is imported only now, since it loads clingo."""
    from neurosym.logic.induction.relational import grounding

    return sandbox.run(getattr(grounding, job), limits, *arguments)


def _flat(pattern: re.Pattern[str], texts: Sequence[Source]) -> list[tuple[str, ...]] | None:
    """The groups of each fact, or None if the texts hold anything else."""
    found = [groups for source in texts for groups in pattern.findall(source.text)]
    return None if any(groups[-1] for groups in found) else [g for g in found if g[0]]


def _split(arguments: str) -> list[str]:
    return (
        _CONSTANTS.findall(arguments) if '"' in arguments else arguments.replace(" ", "").split(",")
    )


def _check_integers(texts: Sequence[Source]) -> None:
    """clingo would wrap a larger number around without a word."""
    for name, text in texts:
        if re.search(r"\d{10}", text):
            for number in re.findall(r'%[^\n]*|"(?:\\.|[^"\\\n])*"|\b(\d{10,})', text):
                if number and float(number) > MAX_INTEGER:
                    raise LimitError(
                        f"{name} has the number {number[:30]}, which does not fit clingo's 32-bit "
                        "integers. Scale it down, or put it in quotes if it is a name."
                    )


def read_background(program: Program, limits: Limits) -> Tuples:
    """Every atom that follows from the program."""
    _check_integers(texts := load(program))
    if (facts := _flat(_FACTS, texts)) is None:
        return {(name, n): terms for name, n, terms in in_child("tuples", limits, texts) if n}
    found: dict[tuple[str, int], list[str]] = defaultdict(list)
    for name, arguments, _ in facts:
        terms = _split(arguments)
        found[name, len(terms)] += terms
    return found


def read_examples(program: Program, limits: Limits) -> LabelledAtoms:
    """The atoms inside `pos` and `neg`, in an order that does not depend on the file's."""
    _check_integers(texts := load(program))
    flat = _flat(_EXAMPLES, texts)
    found = (
        in_child("examples", limits, texts)
        if flat is None
        else [(sign, name, _split(arguments)) for sign, name, arguments, _ in flat]
    )
    signatures = sorted({f"{name}/{len(arguments)}" for _, name, arguments in found})
    if len(signatures) != 1:
        raise InputError(
            f"{texts[0].name} has examples of {listing(signatures)}. Learn one predicate at a time."
            if found
            else f"{texts[0].name} has no example. Write them as pos(f(t1)). and neg(f(t2))."
        )
    ordered = sorted({(tuple(arguments), sign == "pos") for sign, _, arguments in found})
    return LabelledAtoms(found[0][1], *zip(*ordered, strict=True))
