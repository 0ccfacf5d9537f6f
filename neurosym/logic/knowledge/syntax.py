"""Read programs and goals with clingo's parser. This runs in the child process of `sandbox`."""

import operator
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import clingo
from clingo import ast
from clingo.ast import ASTType

from neurosym.core.asp import MAX_INTEGER
from neurosym.core.errors import InputError
from neurosym.logic.knowledge.statements import ANSWER, PER_SAMPLE, Pattern, Statement, is_variable

_ARITHMETIC: dict[int, Callable[[float, float], float]] = {
    ast.BinaryOperator.Plus: operator.add,
    ast.BinaryOperator.Minus: operator.sub,
    ast.BinaryOperator.Multiplication: operator.mul,
    ast.BinaryOperator.Power: lambda base, power: base ** min(max(power, 0), 32),
}
_IGNORED = {
    ASTType.Comment,
    ASTType.Defined,
    ASTType.Heuristic,
    ASTType.ProjectAtom,
    ASTType.ProjectSignature,
    ASTType.ShowSignature,
    ASTType.ShowTerm,
}


def parse(name: str, text: str) -> list[Statement]:
    """Read a program and check that it is safe. An error gives the file and the line."""
    lines = text.encode().split(b"\n")
    statements = [s for node in _nodes(name, text) if (s := _statement(node, name, lines))]
    with _complaining(name, text) as log:
        control = clingo.Control(["--warn=none"], log)
        control.add(text)
        control.ground([])
    _check_quotes(statements)
    return statements


def parse_goal(goal: str) -> tuple[Statement, list[str], list[Pattern]]:
    """A rule whose head collects the goal's variables, their names, and atoms that must hold."""
    try:
        nodes = [n for n in _nodes("goal", f":- {goal}.") if n.ast_type not in _IGNORED][1:]
        if len(nodes) != 1 or not nodes[0].body:
            raise InputError("A goal is one list of literals, with commas between them.")
        shown: list[str] = []
        for part in nodes[0].body:
            if part.ast_type == ASTType.Literal:
                guarded = part.atom.ast_type in (ASTType.Aggregate, ASTType.BodyAggregate)
                outside = [part.atom.left_guard, part.atom.right_guard] if guarded else [part]
                shown += (v.name for o in outside if o for v in _within(o, ASTType.Variable))
        shown = list(dict.fromkeys(shown))
        # `not holds(S,"a")` alone would be unsafe; it plainly asks about samples.
        variants = [{a for part in v.body for a in _body_patterns(part)} for v in nodes[0].unpool()]
        atoms = set.union(*variants)
        subjects = {a.arguments[0] for a in atoms if a.signature in PER_SAMPLE}
        subjects -= {argument for a in atoms if a.role == "plain" for argument in a.arguments}
        guards = "".join(f"sample({v}), " for v in shown if v in subjects and is_variable(v))
        shown = [name for name in shown if not name.startswith("_")]
        head = f"{ANSWER}({','.join(shown)})" if shown else ANSWER
        [rule] = parse("goal", f"{head} :- {guards}{goal}.")
    except InputError as error:
        raise InputError(re.sub(rf"(?:{ANSWER}\S* )?:- ", "", str(error))) from error
    return rule, shown, [atom for atom in set.intersection(*variants) if atom.role == "plain"]


def _nodes(name: str, text: str) -> list[ast.AST]:
    nodes: list[ast.AST] = []
    with _complaining(name, text) as log:
        ast.parse_string(text, nodes.append, logger=log)
    return nodes


@contextmanager
def _complaining(name: str, text: str) -> Iterator[Callable[[object, str], None]]:
    messages: list[str] = []
    try:
        yield lambda _, message: messages.append(message)
    except RuntimeError as error:
        lines = text.encode().split(b"\n")
        raise InputError(_complaint(name, lines, messages or [str(error)])) from error


def _complaint(name: str, lines: Sequence[bytes], messages: Sequence[str]) -> str:
    place = re.match(r"<\w+>:(\d+):\S+ (?:error: )?(.*?)(?: in:)?$", messages[0], re.MULTILINE)
    if not place:
        return f"{name}: {messages[0].strip()}"
    line = min(int(place[1]), len(lines))
    while line > 1 and not lines[line - 1].strip():
        line -= 1
    cause = place[2].replace("unexpected EOF", "unexpected end (is a full stop missing?)")
    if unsafe := re.findall(r"note: '(\w+)' is unsafe", messages[0]):
        cause += f": {', '.join(unsafe)} must also stand in a literal without `not`"
    return f"{name}:{line}: {cause}\n    {lines[line - 1].decode().strip()[:200]}"


def _check_quotes(statements: Sequence[Statement]) -> None:
    """`holds(S,striped)` would silently match nothing."""
    named = {s.code.split()[1] for s in statements if s.code.startswith("#const")}
    for statement in statements:
        for atom in statement.heads + statement.body:
            if atom.signature in PER_SAMPLE:
                for word in atom.arguments[:2]:
                    if (word[0].islower() or word.isdigit()) and word not in named:
                        raise InputError(
                            f'{statement.source}\n    Names are strings: write "{word}" in quotes.'
                        )


def _statement(node: ast.AST, name: str, lines: Sequence[bytes]) -> Statement | None:
    kind = node.ast_type
    if kind in _IGNORED or (kind == ASTType.Program and node.name == "base"):
        return None
    begin, end = node.location
    written = list(lines[begin.line - 1 : end.line]) or [b""]
    written[-1] = written[-1][: end.column - 1]
    written[0] = written[0][begin.column - 1 :]
    text = " ".join(part.decode(errors="replace").strip() for part in written)
    source, code = f"{name}:{begin.line}: {text}", str(node)
    if kind in (ASTType.Script, ASTType.Program, ASTType.TheoryDefinition):
        raise InputError(f"{source}\n    Scripts, program parts and theory atoms are not run.")
    if kind == ASTType.Definition:
        _constant(node.value, source)
        return Statement(source, code, "directive")
    if kind == ASTType.Rule and (fact := _fact(code)):
        return Statement(source, code, "rule", (fact,))
    if re.search(r"[*+-]", code):
        for term in _within(node, ASTType.BinaryOperation):
            _constant(term, source)
    heads: list[Pattern] = []
    body: list[Pattern] = []
    variables: list[str] = []
    for variant in node.unpool():
        variables += (part.name for part in _within(variant, ASTType.Variable))
        body += (atom for part in variant.body for atom in _body_patterns(part))
        if kind == ASTType.Rule:
            derived, conditions = _head(variant.head)
            heads += derived
            body += conditions
        elif kind == ASTType.External:
            heads += _patterns(variant.atom, "plain")
    role = "directive"
    if kind == ASTType.Rule:
        simple = node.head.ast_type == ASTType.Literal
        role = ("rule" if heads else "constraint") if simple else "choice"
    parts = tuple(heads), tuple(body), tuple(variables)
    return Statement(source, code, role, *parts, len(node.body) > 0)


def _constant(term: ast.AST, source: str) -> float | None:
    """The value of arithmetic on plain numbers. It is an error if clingo's would wrap round."""
    if term.ast_type == ASTType.SymbolicTerm:
        return term.symbol.number if term.symbol.type == clingo.SymbolType.Number else None
    if term.ast_type == ASTType.UnaryOperation and term.operator_type == ast.UnaryOperator.Minus:
        return (value := _constant(term.argument, source)) and -value
    if term.ast_type != ASTType.BinaryOperation:
        return None
    left, right = _constant(term.left, source), _constant(term.right, source)
    if left is None or right is None or term.operator_type not in _ARITHMETIC:
        return None
    if abs(result := _ARITHMETIC[term.operator_type](left, right)) > MAX_INTEGER:
        raise InputError(f"{source}\n    {term} is too large for clingo's 32-bit integers.")
    return result


def _fact(code: str) -> Pattern | None:
    """Most lines of a large base are flat facts, which need no walk through the tree."""
    flat = re.fullmatch(r'([a-z]\w*)\(((?:(?:"(?:\\.|[^"\\])*"|\d+),?)+)\)\.', code)
    if not flat:
        return None
    return Pattern(flat[1], tuple(re.findall(r'"(?:\\.|[^"\\])*"|\d+', flat[2])))


def _head(head: ast.AST) -> tuple[list[Pattern], list[Pattern]]:
    """The atoms that a head derives, and those that it only reads."""
    read = Counter(_patterns(head, "inner"))
    parts = [part.literal for part in _within(head, ASTType.ConditionalLiteral)] or [head]
    derived = [
        atom
        for part in parts
        if part.ast_type == ASTType.Literal and not part.sign
        for atom in _patterns(part, "inner")
    ]
    return [atom._replace(role="plain") for atom in derived], [
        *(read - Counter(derived)).elements()
    ]


def _within(node: ast.AST, kind: ASTType) -> Iterator[ast.AST]:
    if node.ast_type == kind:
        yield node
        return
    for key in node.child_keys:
        child = getattr(node, key)
        for part in [child] if isinstance(child, ast.AST) else child or ():
            yield from _within(part, kind)


def _patterns(node: ast.AST, role: str) -> Iterator[Pattern]:
    for atom in _within(node, ASTType.SymbolicAtom):
        term, sign = atom.symbol, ""
        if term.ast_type == ASTType.UnaryOperation:
            term, sign = term.argument, "-"
        if term.ast_type != ASTType.Function:
            yield Pattern(sign + str(term), (), role)
            continue
        flat = ASTType.Variable, ASTType.SymbolicTerm
        arguments = (str(part) if part.ast_type in flat else "_" for part in term.arguments)
        yield Pattern(sign + term.name, tuple(arguments), role)


def _body_patterns(part: ast.AST) -> Iterator[Pattern]:
    simple = part.ast_type == ASTType.Literal and part.atom.ast_type == ASTType.SymbolicAtom
    return _patterns(part, ("not" if part.sign else "plain") if simple else "inner")
