"""Read `theory.lp` back. The rules themselves are parsed, so edits by hand count."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any, get_args

from neurosym.core import theory_asp
from neurosym.core.columns import ColumnTest, Relation
from neurosym.core.errors import InputError, listing
from neurosym.core.files import PathLike, check_format
from neurosym.core.theory import CurvePoint, Provenance, Rule, Score, Term, Theory
from neurosym.logic.lexer import STRING, code_of

_TOKEN = re.compile(rf"\s+|{STRING}|\w+|.", re.DOTALL)
_LITERAL = rf"(not )?holds\(S,({STRING})\)"
_ELEMENT = rf"(\d+),(\d+):{_LITERAL}"
_SUM = rf"#sum\{{(?P<sum>(?:{_ELEMENT};?)*)\}}"
_BOUNDED = rf"(?P<low>-?\d+)<={_SUM}(?:<=(?P<high>-?\d+))?"
_CONDITION = re.compile(
    rf"(?:(?P<literal>{_LITERAL})|not class\(S,(?P<guard>{STRING})\)|sample\(S\)|{_BOUNDED})[,;.]"
)
_RULE = re.compile(rf"(class|holds|fires)\(S,(?:(\d+),)?({STRING})\):-")
_SCORE = re.compile(
    rf"score\(S,(?P<rank>\d+),(?P<head>{STRING}),P(?P<bias>[-+]\d+)?\):-sample\(S\),P={_SUM}\."
)
_TEST = re.compile(rf"column_test\({','.join([f'({STRING})'] * 4)}\)\.")


def load_theory(path: PathLike) -> Theory:
    """The theory in a file that `Theory.save` wrote. Figures are dropped if its rules changed."""
    try:
        source = Path(path).read_bytes().decode("utf-8-sig")  # A name may hold a carriage return.
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"{path} cannot be read as a theory: {error}") from error
    header = re.search(rf"^{theory_asp.HEADER}(\{{.*)", source, re.MULTILINE)
    try:
        about: dict[str, Any] = json.loads(header[1]) if header else {}
    except ValueError as error:
        raise InputError(f"The `% neurosym` line of {path} is damaged: {error}") from error
    if header:
        check_format(path, about, "theory", theory_asp.FORMAT)
    # An arrangement's concept is read from the facts, so its definition counts only unchanged.
    arrangements = tuple(rule for rule in about.get("arrangements", ()) if rule in source)
    code = code_of(source, path)
    for rule in arrangements:
        code = code.replace(rule, "")
    theory = replace(
        _parse(code, path),
        arrangements=arrangements,
        labels=about.get("labels"),
        observed=tuple(about.get("observed", ())),
        clashes=tuple(tuple(map(tuple, clash)) for clash in about.get("clashes", ())),
    )
    if about.get("digest") != theory.digest:
        return theory
    figures = iter([{"support": n, "precision": share} for n, share in about["figures"]])
    search: dict[str, Any] = about["search"] or {}
    search = {key: tuple(v) if isinstance(v, list) else v for key, v in search.items()}
    return replace(
        theory,
        rules=tuple(replace(rule, **next(figures)) for rule in theory.rules),
        scores=tuple(replace(score, **next(figures)) for score in theory.scores),
        fidelity=about["fidelity"],
        search=Provenance(**search) if search else None,
        curve=tuple(CurvePoint(*point) for point in about["curve"]),
    )


def _statements(source: str) -> Iterator[tuple[int, str]]:
    """Each statement with its line, without spaces, and its sample variable as S."""
    line, start = 1, 1
    tokens: list[str] = []
    for token in _TOKEN.findall(source):
        if not token.isspace():
            start = start if tokens else line
            tokens.append("not " if token == "not" else token)
        line += token.count("\n")
        if token == ".":
            variable = tokens[2] if len(tokens) > 2 and tokens[2][0].isupper() else None
            variable = None if "S" in tokens else variable
            yield start, "".join("S" if token == variable else token for token in tokens)
            tokens = []
    if tokens:
        yield start, "".join(tokens)


def _text(string: str) -> str:
    return re.sub(r"\\(.)", lambda escape: "\n" if escape[1] == "n" else escape[1], string[1:-1])


def _terms(elements: str) -> tuple[Term, ...]:
    found = re.findall(_ELEMENT, elements)
    if len({(weight, number) for weight, number, *_ in found}) < len(found):
        raise ValueError("two elements of the sum have the same number, so clingo counts only one")
    return tuple(Term(_text(name), not no, int(weight)) for weight, _, no, name in found)


def _rule(head: str, conditions: str) -> tuple[Rule, set[str]]:
    """A rule, and the classes that it yields to."""
    found = list(_CONDITION.finditer(conditions))
    literals = [m for m in found if m["literal"]]
    sums = [m for m in found if m["low"]]
    if "".join(m[0] for m in found) != conditions or len(sums) + bool(literals) > 1:
        raise ValueError("a body is a list of holds(S,...) literals, or one bounded #sum of them")
    if not conditions.endswith("."):
        raise ValueError("the rule has no full stop")
    guards = {_text(m["guard"]) for m in found if m["guard"]}
    if sums:
        high = sums[0]["high"] and int(sums[0]["high"])
        return Rule(head, _terms(sums[0]["sum"]), int(sums[0]["low"]), high), guards  # type: ignore[arg-type]
    terms = tuple(Term(_text(m[3]), not m[2]) for m in literals)
    return Rule(head, terms, len(terms)), guards


def _parse(source: str, path: PathLike) -> Theory:
    fixed = (theory_asp.FIRST_DECIDES, *theory_asp.HIGHEST_FIRES)
    known = {statement for _, statement in _statements("\n".join(fixed))}
    tests, definitions = [], []
    direct: list[tuple[Rule, set[str], int]] = []
    numbered: list[tuple[int, Rule | Score]] = []
    for line, statement in _statements(source):
        try:
            if found := _RULE.match(statement):
                rule, guards = _rule(_text(found[3]), statement[found.end() :])
                if (found[1] == "fires") != bool(found[2]) or (guards and found[1] != "class"):
                    raise ValueError(
                        "only fires/3 has a number, and only class/2 yields to a class"
                    )
                if found[1] == "class":
                    direct.append((rule, guards, line))
                elif found[1] == "holds":
                    definitions.append(rule)
                else:
                    numbered.append((int(found[2]), rule))
            elif found := _SCORE.fullmatch(statement):
                score = Score(_text(found["head"]), _terms(found["sum"]), int(found["bias"] or 0))
                numbered.append((int(found["rank"]), score))
            elif found := _TEST.fullmatch(statement):
                tests.append(ColumnTest._make(map(_text, found.groups())))
                if tests[-1].relation not in get_args(Relation):
                    raise ValueError(f"a column test is one of {listing(get_args(Relation))}")
                if tests[-1].relation in (">", "<="):
                    _ = tests[-1].bound
            elif statement not in known and not statement.startswith(("#show", "#defined")):
                raise ValueError(f"{statement[:60]!r} is not a rule of a theory")
        except ValueError as error:
            raise InputError(f"{path}, line {line}: {error}.") from error
    if direct and numbered:
        raise InputError(f"{path}, line {direct[0][2]}: write this rule as fires(S,N,CLASS) too.")
    parts = _by_guards(direct, path) if direct else _by_number(numbered, path)
    rules = [part for part in parts if isinstance(part, Rule)]
    scores = [part for part in parts if isinstance(part, Score)]
    if not scores:
        if not rules or rules[-1].terms:
            raise InputError(f"{path} has no last rule that gives a class when no other fires.")
        scores = [Score(rules.pop().head)]
    return Theory(tuple(rules), tuple(scores), _in_order(definitions), tests=tuple(tests))


def _by_guards(direct: list[tuple[Rule, set[str], int]], path: PathLike) -> list[Rule | Score]:
    """Rules in the order that their `not class` conditions give, which must leave no tie."""
    heads = {rule.head for rule, _, _ in direct}
    direct = sorted(direct, key=lambda entry: (len(entry[1] & heads), not entry[0].terms))
    order = list(dict.fromkeys(rule.head for rule, _, _ in direct))
    for rule, guards, line in direct:
        if guards & heads != set(earlier := order[: order.index(rule.head)]):
            raise InputError(
                f"{path}, line {line}: a sample could get two classes. This rule needs "
                f"`not class(S,...)` for just these classes: {listing(earlier) or 'none'}."
            )
    return [rule for rule, _, _ in direct]


def _by_number(numbered: list[tuple[int, Rule | Score]], path: PathLike) -> list[Rule | Score]:
    if len({(number, part.head) for number, part in numbered}) > len({n for n, _ in numbered}):
        raise InputError(f"{path} gives one number to rules of different classes.")
    parts = [part for _, part in sorted(numbered, key=lambda entry: entry[0])]
    if (kinds := [isinstance(part, Score) for part in parts]) != sorted(kinds):
        raise InputError(f"In {path}, every score needs a higher number than every rule.")
    return parts


def _in_order(definitions: list[Rule]) -> tuple[Rule, ...]:
    """Each definition after those that it reads. Recursive ones stay as they are written."""
    reads: dict[str, list[str]] = {}
    for rule in definitions:
        reads.setdefault(rule.head, []).extend(term.concept for term in rule.terms)
    last = {rule.head: at for at, rule in enumerate(definitions)}
    if all(last.get(t.concept, -1) < at for at, r in enumerate(definitions) for t in r.terms):
        return tuple(definitions)
    try:
        rank = {head: at for at, head in enumerate(TopologicalSorter(reads).static_order())}
    except CycleError:
        return tuple(definitions)
    return tuple(sorted(definitions, key=lambda rule: rank[rule.head]))
