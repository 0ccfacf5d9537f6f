"""A program as statements that say which atoms they read and derive."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import clingo
from clingo import ast
from clingo.ast import ASTType

from neurosym.core.errors import InputError

Signature = tuple[str, int]
HOLDS, CLASS = ("holds", 2), ("class", 2)
OBSERVED = frozenset({("label", 2), ("predicted", 2), ("confidence", 3)})
"""What is known of a sample besides its concepts."""
PER_SAMPLE = OBSERVED | {("sample", 1), HOLDS, CLASS}
TAG = "__rule"

_IGNORED = {
    ASTType.Comment,
    ASTType.Defined,
    ASTType.Heuristic,
    ASTType.ProjectAtom,
    ASTType.ProjectSignature,
    ASTType.ShowSignature,
    ASTType.ShowTerm,
}


class Pattern(NamedTuple):
    """An atom as written. Each argument is a constant, a variable, or `_` for any other term."""

    predicate: str
    arguments: tuple[str, ...]
    role: str = "plain"
    """`plain`, `not`, or `inner` inside an aggregate or a condition."""

    @property
    def signature(self) -> Signature:
        return self.predicate, len(self.arguments)


def is_constant(argument: str) -> bool:
    return argument[0] in '"0123456789'


def is_variable(argument: str) -> bool:
    return argument.lstrip("_")[:1].isupper()


class Statement(NamedTuple):
    """One rule, fact or directive."""

    source: str
    """File, line and text, for messages."""
    code: str
    kind: str
    """`rule` (facts too), `constraint`, `choice` (any other head), or `directive`."""
    heads: tuple[Pattern, ...] = ()
    body: tuple[Pattern, ...] = ()
    variables: tuple[str, ...] = ()
    """One entry for each occurrence."""
    has_body: bool = False

    @classmethod
    def restore(cls, stored: Sequence[Any]) -> Statement:
        """Undo the trip through JSON."""
        source, code, kind, *atoms, variables, has_body = stored
        heads, body = (tuple(Pattern(p, tuple(a), r) for p, a, r in part) for part in atoms)
        return cls(source, code, kind, heads, body, tuple(variables), has_body)

    def tagged(self, index: int) -> str:
        """The code with a switch in its body, which marks its ground rules or turns it off."""
        if self.kind == "directive":
            return self.code
        return f"{self.code[:-1]}{';' if self.has_body else ' :-'} {TAG}({index})."


def parse(name: str, text: str) -> list[Statement]:
    """Read a program and check that it is safe. An error gives the file and the line."""
    nodes: list[ast.AST] = []
    messages: list[str] = []
    lines = text.encode().split(b"\n")
    try:
        ast.parse_string(text, nodes.append, logger=lambda _, message: messages.append(message))
        statements = [s for node in nodes if (s := _statement(node, name, lines))]
        control = clingo.Control(["--warn=none"], lambda _, message: messages.append(message))
        control.add(text)
        control.ground([])
    except RecursionError:
        raise
    except RuntimeError as error:
        raise InputError(_complaint(name, lines, messages or [str(error)])) from error
    _check_quotes(statements)
    return statements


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
        return Statement(source, code, "directive")
    if kind == ASTType.Rule and (fact := _fact(code)):
        return Statement(source, code, "rule", (fact,))
    heads: list[Pattern] = []
    body: list[Pattern] = []
    variables: list[str] = []
    for variant in node.unpool():
        variables += (part.name for part in _within(variant, ASTType.Variable))
        for part in variant.body:
            simple = part.ast_type == ASTType.Literal and part.atom.ast_type == ASTType.SymbolicAtom
            body += _patterns(part, ("not" if part.sign else "plain") if simple else "inner")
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


def strings(statements: Sequence[Statement]) -> list[str]:
    """Every string that the statements mention."""
    quoted = (re.findall(r'"(?:\\.|[^"\\])*"', statement.code) for statement in statements)
    return [unquote(text) for text in dict.fromkeys(text for found in quoted for text in found)]


def unquote(constant: str) -> str:
    """The text of a string constant."""
    return re.sub(r"\\(.)", lambda pair: pair[1].replace("n", "\n"), constant[1:-1])


def reached(statements: Sequence[Statement], seeds: frozenset[Signature]) -> set[Signature]:
    """The seeds, and each predicate that depends on one."""
    found, rules = set(seeds), [statement for statement in statements if statement.body]
    while new := {
        head.signature
        for rule in rules
        if any(atom.signature in found for atom in rule.body)
        for head in rule.heads
        if head.signature not in found
    }:
        found |= new
    return found


def local(statements: Sequence[Statement]) -> list[bool]:
    """Which statements treat all samples alike and one at a time, by concepts and class alone.

    These mean the same on one symbolic sample as on all the real ones.
    """
    per_sample = reached(statements, PER_SAMPLE)

    def one_sample(statement: Statement) -> bool:
        atoms = [a for a in statement.heads + statement.body if a.signature in per_sample]
        if not atoms:
            return True
        subjects = {atom.arguments[0] if atom.arguments else "_" for atom in atoms}
        subject = subjects.pop()
        return (
            not subjects
            and is_variable(subject)
            and statement.variables.count(subject) == len(atoms)
            and any(atom.role == "plain" for atom in atoms)
        )

    verdicts, beyond = [one_sample(statement) for statement in statements], set(OBSERVED)
    while True:
        for index, statement in enumerate(statements):
            verdicts[index] &= not any(atom.signature in beyond for atom in statement.body)
        heads = (s.heads for s, kept in zip(statements, verdicts, strict=True) if not kept)
        if not (new := {atom.signature for some in heads for atom in some} - beyond - PER_SAMPLE):
            return verdicts
        beyond |= new
