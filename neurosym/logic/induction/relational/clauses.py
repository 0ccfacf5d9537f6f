"""First-order rules, and how they are written in ASP."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from string import ascii_uppercase
from typing import NamedTuple


class Variable(NamedTuple):
    """The `nth` variable of one thing in a rule. Thing 0 is the example itself."""

    thing: int
    nth: int


Term = Variable | str
"""A constant is its ASP text."""
ANY = "_"


@dataclass(frozen=True)
class Atom:
    predicate: str
    terms: tuple[Term, ...]
    negated: bool = False


@dataclass(frozen=True)
class BuiltIn:
    """A comparison: `left operator right + offset`."""

    left: Term
    operator: str
    right: Term
    offset: int = 0


@dataclass(frozen=True)
class Count:
    """`#count { counted : body } operator bound`. The body holds no `Count` or `Unless`."""

    counted: tuple[Term, ...]
    body: tuple[Literal, ...]
    operator: str
    bound: Term


@dataclass(frozen=True)
class Unless:
    """Holds of an example that no assignment of the body's other variables fits."""

    body: tuple[Literal, ...]


Literal = Atom | BuiltIn | Count | Unless
Body = tuple[Literal, ...]


def mapped(body: Iterable[Literal], new: Callable[[Term], Term]) -> Body:
    """The body with each term replaced, and no literal twice. `Unless` has its own variables."""

    def one(literal: Literal) -> Literal:
        match literal:
            case Atom(_, terms):
                return replace(literal, terms=tuple(map(new, terms)))
            case BuiltIn(left, _, right):
                return replace(literal, left=new(left), right=new(right))
            case Count(counted, inner, operator, bound):
                return Count(tuple(map(new, counted)), mapped(inner, new), operator, new(bound))
        return literal

    return tuple(dict.fromkeys(map(one, body)))


def moved(body: Iterable[Literal], thing: Callable[[int], int]) -> Body:
    """The same body about other things."""
    return mapped(body, lambda t: t if isinstance(t, str) else Variable(thing(t.thing), t.nth))


def variables(body: Iterable[Literal], inner: bool = True) -> Iterator[Variable]:
    """Each occurrence of a variable; with `inner`, those inside counts too."""
    for literal in body:
        terms: Sequence[Term] = ()
        match literal:
            case Atom():
                terms = literal.terms
            case BuiltIn():
                terms = literal.left, literal.right
            case Count():
                inside = (*literal.counted, *variables(literal.body)) if inner else ()
                terms = *inside, literal.bound
        yield from (term for term in terms if isinstance(term, Variable))


def size(body: Iterable[Literal]) -> int:
    """The number of literals, with those inside counts and exceptions."""
    return sum(1 + (size(part.body) if isinstance(part, Count | Unless) else 0) for part in body)


def simplified(body: Body, kept: frozenset[Variable]) -> Body:
    """Write `colour(B,C), C = red` as `colour(B,red)`, and a count of none as `not`."""
    for literal in body:
        if isinstance(literal, BuiltIn) and (literal.operator, literal.offset) == ("=", 0):
            for old, new in (literal.left, literal.right), (literal.right, literal.left):
                if isinstance(old, Variable) and old not in kept:
                    rest = [other for other in body if other is not literal]
                    return simplified(_substituted(rest, old, new), kept)
    outer = kept | set(variables(body, inner=False))
    return tuple(_simple_count(part, outer) if isinstance(part, Count) else part for part in body)


def _substituted(body: Iterable[Literal], old: Term, new: Term) -> Body:
    return mapped(body, lambda term: new if term == old else term)


def _simple_count(count: Count, outer: frozenset[Variable]) -> Literal:
    if (count.operator, count.bound) == ("=", "0"):
        body = simplified(count.body, outer)
        local = [variable for variable in variables(body) if variable not in outer]
        if len(body) == 1 and isinstance(body[0], Atom) and len(set(local)) == len(local):
            terms = tuple(ANY if term in local else term for term in body[0].terms)
            return Atom(body[0].predicate, terms, negated=True)
    counted = frozenset(term for term in count.counted if isinstance(term, Variable))
    return replace(count, body=simplified(count.body, outer | counted))


class Writer:
    """Writes rules for one head, and gathers the helper rules that they need."""

    def __init__(self, head: Atom, domains: Sequence[Sequence[Atom]], prefix: str) -> None:
        """`domains` has, for each variable of the head, atoms that between them give its values.

        Helper predicates begin with `prefix`.
        """
        self.head, self._domains, self._prefix = head, domains, prefix
        self._exceptions: dict[Body, Atom] = {}
        self.helpers: list[str] = []

    def closed(self, body: Body) -> Body:
        """A simple body that is safe, and names its exceptions by helper predicates."""
        body = simplified(body, frozenset(variables([self.head])))
        bound = set(variables(part for part in body if isinstance(part, Atom) and not part.negated))
        guards = [self._guard(at) for at, term in enumerate(self.head.terms) if term not in bound]
        return *guards, *(self._exception(p.body) if isinstance(p, Unless) else p for p in body)

    def rule(self, body: Body, head: Atom | None = None) -> str:
        return rule_text(head or self.head, self.closed(body))

    def _guard(self, at: int) -> Atom:
        atoms, variable = self._domains[at], self.head.terms[at]
        if len(atoms) == 1 and variable in atoms[0].terms:
            return atoms[0]
        guard = Atom(f"{self._prefix}_argument{at + 1}", (variable,))
        for atom in atoms:
            fact = f"{guard.predicate}({atom.terms[0]})."
            line = rule_text(guard, (atom,)) if variable in atom.terms else fact
            if line not in self.helpers:
                self.helpers.append(line)
        return guard

    def _exception(self, body: Body) -> Atom:
        if body not in self._exceptions:
            name = f"{self._prefix}_exception{len(self._exceptions) + 1}"
            self._exceptions[body] = Atom(name, self.head.terms)
            self.helpers.append(self.rule(body, self._exceptions[body]))
        return replace(self._exceptions[body], negated=True)


def rule_text(head: Atom, body: Body, first: str = "A") -> str:
    """One line of ASP. Variables are lettered in order, and one that stands once is `_`."""
    uses = Counter(variables([head, *body]))
    named = [variable for variable, count in uses.items() if count > 1]
    letters = first + ascii_uppercase.replace(first, "")
    names: dict[Term, str] = {
        variable: letters[at % 26] + str(at // 26 or "") for at, variable in enumerate(named)
    }

    def name(term: Term) -> str:
        return term if isinstance(term, str) else names.get(term, ANY)

    def text(literal: Literal) -> str:
        if isinstance(literal, BuiltIn):
            offset = f"{literal.offset:+}" if literal.offset else ""
            return f"{name(literal.left)} {literal.operator} {name(literal.right)}{offset}"
        if isinstance(literal, Count):
            counted, inner = ",".join(map(name, literal.counted)), map(text, literal.body)
            bound = f"{literal.operator} {name(literal.bound)}"
            return f"#count {{ {counted} : {', '.join(inner)} }} {bound}"
        assert isinstance(literal, Atom), "exceptions are named before a rule is written"
        return (
            f"{'not ' * literal.negated}{literal.predicate}({','.join(map(name, literal.terms))})"
        )

    return f"{text(head)} :- {', '.join(map(text, body))}."
