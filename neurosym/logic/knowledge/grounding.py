"""Jobs that ground a user's program. They run in the child process of `sandbox`."""

from collections.abc import Iterable, Sequence
from typing import Any

import clingo

from neurosym.core.asp import Atom, fact
from neurosym.core.errors import InputError
from neurosym.logic import solver
from neurosym.logic.knowledge.statements import (
    ANSWER,
    CLASS,
    HOLDS,
    PER_SAMPLE,
    TAG,
    Statement,
    is_constant,
    local,
    strings,
    unquote,
)
from neurosym.logic.knowledge.syntax import parse

SAMPLE = "?"
"""The symbolic sample, of which each concept and class may or may not hold."""
_MOST_NAMED = 20


def ground(
    code: Iterable[str],
    facts: Iterable[Atom],
    free: Iterable[Atom] = (),
    *,
    options: Sequence[str] = (),
    observer: "_GroundRules | None" = None,
) -> clingo.Control:
    """Ground a user's statements on facts, and on atoms that may go either way."""
    messages: list[str] = []
    control = clingo.Control(["--warn=none", *options], lambda _, text: messages.append(text))
    if observer:
        control.register_observer(observer)
    solver.add_atoms(control, facts)
    solver.add_atoms(control, free, free=True)
    if observer:
        observer.rules.clear()
    try:
        control.add("\n".join(code))
        control.ground([("base", [])])
    except RuntimeError as error:
        raise InputError(f"clingo refused the program: {''.join(messages) or error}") from error
    return control


def clash(
    statements: Sequence[Statement],
    facts: Sequence[Atom] = (),
    *,
    given: Sequence[Atom] = (),
    free: Sequence[Atom] = (),
) -> InputError:
    """The error for a program with no answer set. It names statements and `facts` that clash."""
    switches = [(TAG, index) for index in range(len(statements))]
    code = (statement.tagged(index) for index, statement in enumerate(statements))
    control = ground(code, given, [*free, *facts, *switches], options=["--opt-mode=ignore"])
    texts = [*(statement.source for statement in statements), *map(fact, facts)]
    named = {
        literal: text
        for atom, text in zip([*switches, *facts], texts, strict=True)
        if (literal := solver.literal(control, *atom))
    }
    needed = set(solver.minimal_core(control, list(named)) or ())
    lines = [text for literal, text in named.items() if literal in needed]
    if len(lines) > _MOST_NAMED:
        lines[_MOST_NAMED:] = [f"and {len(lines) - _MOST_NAMED} more"]
    return InputError("\n    ".join(["The knowledge is inconsistent. These clash:", *lines]))


def read(sources: Sequence[Sequence[str]]) -> dict[str, Any]:
    """Parse the sources, and check that some sample could satisfy them."""
    statements = [statement for name, text in sources for statement in parse(name, text)]
    known = {atom.signature for statement in statements for atom in statement.heads}
    known |= PER_SAMPLE | {("concept", 1)}
    # A constraint on facts that only a run can give, such as evidence, is judged with the run.
    judged = [
        statement
        for statement, kept in zip(statements, local(statements), strict=True)
        if kept
        and (statement.kind != "constraint" or all(a.signature in known for a in statement.body))
    ]
    names = strings(statements)
    free: list[Atom] = [(kind, SAMPLE, name) for kind in ("holds", "class") for name in names]
    free += [("concept", name) for name in names]
    control = ground((statement.code for statement in judged), [("sample", SAMPLE)], free)
    atoms = _certain(control)
    _require_model(control, judged, [("sample", SAMPLE)], free)
    return {"statements": statements, "atoms": atoms}


def on_one_sample(
    stored: Sequence[Sequence[Any]],
    concepts: Sequence[str],
    classes: Sequence[str],
    evidence: Sequence[Sequence[str | int]],
) -> dict[str, Any]:
    """The ground rules of local statements on the symbolic sample, with the names of atoms."""
    statements = list(map(Statement.restore, stored))
    given = [("sample", SAMPLE), *(("concept", name) for name in concepts), *map(tuple, evidence)]
    free: list[Atom] = [("holds", SAMPLE, name) for name in concepts]
    free += [("class", SAMPLE, name) for name in dict.fromkeys([*classes, *strings(statements)])]
    marked = [
        index
        for index, statement in enumerate(statements)
        if statement.kind == "constraint" or {a.signature for a in statement.heads} & {HOLDS, CLASS}
    ]
    code = [statement.code for statement in statements]
    for index in marked:
        code[index] = statements[index].tagged(index)
    recorder = _GroundRules()
    control = ground(code, given, [*free, *((TAG, i) for i in marked)], observer=recorder)
    names = {atom.literal: _atom(atom.symbol) for atom in control.symbolic_atoms}
    idle = {index for index in marked if _asks_unknown(statements[index], control)}
    atoms = _certain(control)
    switches = [solver.literal(control, TAG, index) for index in marked if index not in idle]
    active = [statement for index, statement in enumerate(statements) if index not in idle]
    _require_model(control, active, given, free, list(filter(None, switches)))
    return {"rules": recorder.rules, "names": [*names.items()], "idle": [*idle], "atoms": atoms}


def answers(
    stored: Sequence[Sequence[Any]], facts: Sequence[Atom], arity: int, mode: str
) -> list[list[str | int]]:
    """The goal's answers in some (`brave`) or all (`cautious`) of the best answer sets."""
    statements = list(map(Statement.restore, stored))
    code = [*(statement.code for statement in statements), f"#show {ANSWER}/{arity}."]
    control = ground(code, facts, options=[f"--enum-mode={mode}", "--opt-mode=optN", "0"])
    shown = None
    with control.solve(yield_=True) as models:
        for model in models:
            shown = model.symbols(shown=True)
    if shown is None:
        raise clash(statements, facts)
    return [list(map(solver.plain, symbol.arguments)) for symbol in shown]


def _asks_unknown(statement: Statement, control: clingo.Control) -> bool:
    """Whether a constraint demands a concept that is neither detected nor derived."""
    return statement.kind == "constraint" and any(
        (atom.signature, atom.role) == (HOLDS, "not")
        and is_constant(atom.arguments[1])
        and not solver.literal(control, "holds", SAMPLE, unquote(atom.arguments[1]))
        for atom in statement.body
    )


def _require_model(
    control: clingo.Control,
    statements: Sequence[Statement],
    given: Sequence[Atom],
    free: Sequence[Atom],
    assumptions: Sequence[int] = (),
) -> None:
    if solver.core(control, assumptions) is not None:
        raise clash(statements, given=given, free=free)


def _atom(symbol: clingo.Symbol) -> Atom:
    return "-" * symbol.negative + symbol.name, *map(solver.plain, symbol.arguments)


def _certain(control: clingo.Control) -> list[Atom]:
    atoms = (_atom(atom.symbol) for atom in control.symbolic_atoms if atom.is_fact)
    return [atom for atom in atoms if atom[1:2] != (SAMPLE,)]


class _GroundRules(clingo.Observer):
    """Copies ground rules as (is a choice, heads, lower bound, weighted body)."""

    def __init__(self) -> None:
        self.rules: list[tuple[bool, Sequence[int], int, Sequence[tuple[int, int]]]] = []

    def rule(self, choice: bool, head: Sequence[int], body: Sequence[int]) -> None:
        self.rules.append((choice, head, len(body), [(literal, 1) for literal in body]))

    def weight_rule(
        self, choice: bool, head: Sequence[int], lower_bound: int, body: Sequence[tuple[int, int]]
    ) -> None:
        self.rules.append((choice, head, lower_bound, body))

    def external(self, atom: int, value: clingo.TruthValue) -> None:
        if value in (clingo.TruthValue.True_, clingo.TruthValue.Free):
            self.rule(value == clingo.TruthValue.Free, [atom], [])
