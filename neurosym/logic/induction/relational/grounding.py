"""Jobs that run a user's program. They run in the child process of `knowledge.sandbox`."""

from collections import defaultdict
from collections.abc import Sequence

import clingo

from neurosym.core.errors import InputError
from neurosym.logic.knowledge.grounding import clash, ground
from neurosym.logic.knowledge.syntax import parse


def _answer_set(sources: Sequence[Sequence[str]]) -> list[clingo.Symbol]:
    """The atoms of the one answer set."""
    try:
        control = ground((f"#program base.\n{text}" for _, text in sources), (), options=["2"])
    except InputError:
        for name, text in sources:
            parse(name, text)  # Its error has the file and the line.
        raise
    with control.solve(yield_=True) as models:
        found = [list(model.symbols(atoms=True)) for model in models]
    if not found:
        raise clash([statement for name, text in sources for statement in parse(name, text)])
    if len(found) > 1:
        unsure = min(map(str, set(found[0]) ^ set(found[1])), default="")
        raise InputError(
            f"{sources[0][0]} has several answer sets: {unsure} holds in only some. "
            "Give facts, and rules that leave no choice."
        )
    return found[0]


def _name(symbol: clingo.Symbol) -> str:
    return "-" * symbol.negative + symbol.name


def tuples(sources: Sequence[Sequence[str]]) -> list[tuple[str, int, list[str]]]:
    """Each predicate and arity, with the arguments of its atoms one after another."""
    found: dict[tuple[str, int], list[str]] = defaultdict(list)
    for symbol in _answer_set(sources):
        arguments = symbol.arguments
        found[_name(symbol), len(arguments)] += map(str, arguments)
    return [(name, arity, texts) for (name, arity), texts in found.items()]


def examples(sources: Sequence[Sequence[str]]) -> list[tuple[str, str, list[str]]]:
    """For each `pos(ATOM)` or `neg(ATOM)`: that word, and the atom's predicate and arguments."""
    found = []
    for symbol in _answer_set(sources):
        if symbol.match("pos", 1) or symbol.match("neg", 1):
            (atom,) = symbol.arguments
            if atom.type != clingo.SymbolType.Function or not (atom.name and atom.arguments):
                raise InputError(
                    f"{sources[0][0]} has {symbol}. An example is an atom with arguments, "
                    f"such as {symbol.name}(eastbound(t1))."
                )
            found.append((symbol.name, _name(atom), list(map(str, atom.arguments))))
    return found


def derived(sources: Sequence[Sequence[str]], predicate: str, arity: int) -> list[str]:
    """The atoms of one predicate in the answer set."""
    return [
        str(s) for s in _answer_set(sources) if (_name(s), len(s.arguments)) == (predicate, arity)
    ]
