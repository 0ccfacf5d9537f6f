"""Which statements and facts a goal needs, found by passing its constants down the rules."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from neurosym.logic.knowledge.statements import (
    Pattern,
    Signature,
    Statement,
    is_constant,
    is_variable,
)

Demand = tuple[str | None, ...]
"""The arguments of wanted atoms: a constant as ASP writes it, or None for any."""


def needed(
    roots: Iterable[Statement], statements: Sequence[Statement]
) -> tuple[list[Statement], dict[Signature, set[Demand]]]:
    """The statements that `roots` depend on, and the atoms that any of them reads."""
    deriving: dict[Signature, list[tuple[Pattern, Statement]]] = defaultdict(list)
    for statement in statements:
        for head in statement.heads:
            deriving[head.signature].append((head, statement))
    demands: dict[Signature, set[Demand]] = defaultdict(set)
    queue: list[tuple[Signature, Demand]] = []

    def want(atoms: Iterable[Pattern], bound: Mapping[str, str]) -> None:
        for atom in atoms:
            demand = tuple(a if is_constant(a) else bound.get(a) for a in atom.arguments)
            # An atom and its classical negation exclude each other, so each needs the other.
            for predicate in atom.predicate.lstrip("-"), "-" + atom.predicate.lstrip("-"):
                known = demands[predicate, len(demand)]
                if demand not in known and (None,) * len(demand) not in known:
                    known.add(demand)
                    queue.append(((predicate, len(demand)), demand))

    kept = dict.fromkeys(roots)
    for root in kept:
        want(root.body, {})
    for signature, demand in queue:
        for head, statement in deriving[signature]:
            pairs = [(a, d) for a, d in zip(head.arguments, demand, strict=True) if d is not None]
            if any(is_constant(argument) and argument != value for argument, value in pairs):
                continue
            kept[statement] = None
            if statement.kind == "rule":
                want(statement.body, {a: value for a, value in pairs if is_variable(a)})
            else:
                # Ground on part of its facts, a choice with bounds could fail for no reason.
                want(statement.body + statement.heads, {})
    place = {statement: at for at, statement in enumerate(statements)}
    in_order = sorted(kept, key=lambda statement: place.get(statement, -1))
    return in_order, {signature: some for signature, some in demands.items() if some}
