"""Relational tasks with planted rules: random worlds, labelled by stock clingo."""

import random
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import clingo

SHAPES = "circle", "triangle", "rectangle", "diamond", "hexagon"
AMOUNTS = "one_load", "two_load", "three_load"
CAR = ("long", "short"), ("two_wheels", "three_wheels"), ("roof_open", "roof_flat", "roof_arc")
PIECE = ("red", "green", "blue"), ("lhs", "rhs", "upright", "strange")
World = Callable[[random.Random, int], tuple[list[str], list[str]]]
"""Gives facts, and the atoms to label."""


class Task(NamedTuple):
    background: str
    examples: str


def trains(rng: random.Random, count: int) -> tuple[list[str], list[str]]:
    facts = []
    for t in range(count):
        facts.append(f"train(t{t}).")
        for c in range(rng.randint(2, 4)):
            car = f"t{t}_{c}"
            facts += [f"has_car(t{t},{car}).", *(f"{rng.choice(one)}({car})." for one in CAR)]
            facts += [f"position({car},{c + 1}).", f"weight({car},{rng.randint(100, 999)})."]
            for load in (f"{car}_{n}" for n in range(rng.randint(0, 3))):
                facts.append(f"has_load({car},{load}).")
                facts += [f"{rng.choice(one)}({load})." for one in (SHAPES, AMOUNTS)]
    return facts, [f"f(t{t})" for t in range(count)]


def zendo(rng: random.Random, count: int) -> tuple[list[str], list[str]]:
    facts = [f"{word}({n})." for word, ns in _BANDS.items() for n in ns]
    for s in range(count):
        pieces = [f"p{s}_{p}" for p in range(rng.randint(1, 6))]
        for at, piece in enumerate(pieces):
            facts += [f"piece({s},{piece}).", *(f"{rng.choice(one)}({piece})." for one in PIECE)]
            facts += [f"{a}({piece},{rng.randint(0, 10)})." for a in ("size", "coord1", "coord2")]
            for other in pieces[:at]:
                if rng.random() < 0.3:
                    facts += [f"contact({piece},{other}).", f"contact({other},{piece})."]
    return facts, [f"f({s})" for s in range(count)]


_BANDS = {"small": range(4), "medium": range(4, 7), "large": range(7, 11)}


def families(rng: random.Random, count: int) -> tuple[list[str], list[str]]:
    facts, pairs = [], []
    for family in range(count // 25):
        people = [f"p{family}_{n}" for n in range(10)]
        for at, person in enumerate(people):
            facts += [f"{rng.choice(['male', 'female'])}({person})."]
            facts += [f"age({person},{90 - 8 * at + rng.randint(0, 9)})."]
            facts += [f"friend({person},{other})." for other in rng.sample(people, 2)]
            if at > 1:
                facts += [f"parent({p},{person})." for p in rng.sample(people[:at][-4:], 2)]
        pairs += rng.sample([f"f({a},{b})" for a in people for b in people], 25)
    return facts, pairs


def molecules(rng: random.Random, count: int) -> tuple[list[str], list[str]]:
    facts = []
    for m in range(count):
        for a in range(rng.randint(8, 20)):
            facts.append(f"atom(m{m},a{m}_{a},{rng.choice('cccchhno')},{rng.randint(-50, 50)}).")
            if a:
                ends, kind = (f"a{m}_{a}", f"a{m}_{rng.randrange(a)}"), rng.choice([1, 1, 2])
                facts += [f"bond(m{m},{x},{y},{kind})." for x, y in (ends, ends[::-1])]
    return facts, [f"f(m{m})" for m in range(count)]


def shelves(rng: random.Random, count: int) -> tuple[list[str], list[str]]:
    """Things are numbered anew in each scene, and their properties are strings."""
    facts = []
    for s in range(count):
        for o in range(1, rng.randint(3, 6)):
            facts += [f"object({s},{o}).", f'colour({s},{o},"{rng.choice(PIECE[0])}").']
            facts += [f'shape({s},{o},"{rng.choice(SHAPES)}").']
            facts += [f"on({s},{o},{o - 1})."] * (o > 1 and rng.random() < 0.7)
    return facts, [f"f({s})" for s in range(count)]


PLANTED: dict[str, tuple[World, str]] = {
    "no such car": (trains, "f(T) :- train(T), 0 { long(C) : has_car(T,C), roof_open(C) } 0."),
    "every car": (
        trains,
        "ok(C) :- has_load(C,L), not circle(L). f(T) :- train(T), ok(C) : has_car(T,C).",
    ),
    "car without": (
        trains,
        "t(C) :- has_load(C,L), triangle(L). f(T) :- has_car(T,C), long(C), roof_arc(C), not t(C).",
    ),
    "one and no other": (
        trains,
        "x(T) :- has_car(T,C), short(C), roof_flat(C). "
        "f(T) :- has_car(T,C), long(C), three_wheels(C), not x(T).",
    ),
    "at least two": (trains, "f(T) :- train(T), 2 { long(C) : has_car(T,C), two_wheels(C) }."),
    "exactly one": (trains, "f(T) :- train(T), 1 { circle(L) : has_car(T,C), has_load(C,L) } 1."),
    "threshold": (trains, "f(T) :- has_car(T,C), short(C), weight(C,W), W > 737."),
    "next car": (
        trains,
        "f(T) :- has_car(T,C), has_car(T,D), position(C,P), position(D,P+1), roof_arc(C), long(D).",
    ),
    "more than": (
        zendo,
        "f(S) :- piece(S,_), N = { red(P) : piece(S,P) }, { blue(P) : piece(S,P) } < N.",
    ),
    "larger": (
        zendo,
        "f(S) :- piece(S,P), piece(S,Q), red(P), blue(Q), size(P,M), size(Q,N), M>N.",
    ),
    "same size": (zendo, "f(S) :- piece(S,P), piece(S,Q), P != Q, size(P,N), size(Q,N)."),
    "none touch": (
        zendo,
        "x(S) :- piece(S,P), red(P), contact(P,Q), blue(Q). f(S) :- piece(S,_), not x(S).",
    ),
    "chain of three": (
        zendo,
        "f(S) :- piece(S,P), red(P), contact(P,Q), green(Q), contact(Q,R), blue(R).",
    ),
    "grandmother": (families, "f(A,B) :- parent(A,C), parent(C,B), female(A)."),
    "older sibling": (families, "f(A,B) :- parent(C,A), parent(C,B), age(A,M), age(B,N), M > N."),
    "uncle": (families, "f(A,B) :- parent(G,A), parent(G,P), A != P, parent(P,B), male(A)."),
    "double bond": (molecules, "f(M) :- atom(M,A,o,_), bond(M,A,B,2), atom(M,B,c,_)."),
    "charged": (molecules, "f(M) :- atom(M,A,n,Q), Q > 10, bond(M,A,B,_), atom(M,B,h,_)."),
    "stacked": (shelves, 'f(S) :- on(S,A,B), colour(S,A,"red"), shape(S,B,"circle").'),
    "twins": (shelves, "f(S) :- shape(S,A,X), shape(S,B,X), colour(S,A,C), colour(S,B,C), A != B."),
}


def _train_rule(rng: random.Random) -> str:
    body = []
    for car in "BC"[: rng.randint(1, 2)]:
        body += [f"has_car(A,{car})", *(f"{rng.choice(o)}({car})" for o in rng.sample(CAR, 2))]
        if rng.random() < 0.5:
            body[-1:] = [f"has_load({car},L{car})", f"{rng.choice(SHAPES + AMOUNTS)}(L{car})"]
    return f"f(A) :- {', '.join(body)}."


def _zendo_rule(rng: random.Random) -> str:
    def feature(piece: str) -> str:
        if rng.random() < 0.25:
            return f"size({piece},S{piece}), {rng.choice(list(_BANDS))}(S{piece})"
        return f"{rng.choice(rng.choice(PIECE))}({piece})"

    link = rng.choice(
        [
            "contact(B,C)",
            f"contact(B,C), {feature('C')}",
            "piece(A,C), coord1(B,X), coord1(C,X)",
            f"piece(A,C), piece(A,D), {feature('D')}",
        ]
    )
    return f"f(A) :- piece(A,B), {feature('B')}, {link}, {feature('C')}."


def random_rules(seed: int) -> Iterator[tuple[str, World, str]]:
    """Theories of one to four random rules, in the manner of the public trains and Zendo tasks."""
    rng = random.Random(seed)
    for world, rule in (trains, _train_rule), (zendo, _zendo_rule):
        for count in range(1, 5):
            yield f"{world.__name__} {count}", world, " ".join(rule(rng) for _ in range(count))


def answer_set(program: str) -> set[str]:
    """The atoms of `f` that stock clingo derives."""
    control = clingo.Control(["--warn=none"])
    control.add(program)
    control.ground([("base", [])])
    with control.solve(yield_=True) as models:
        return {str(a) for a in next(iter(models)).symbols(shown=True) if a.name == "f"}


def agreement(theory: str, task: Task) -> float:
    """The share of a task's examples that stock clingo gets right with a theory."""
    derived = answer_set(f"{task.background}\n{theory}")
    examples = re.findall(r"(pos|neg)\((.*)\)\.", task.examples)
    return sum((atom in derived) == (sign == "pos") for sign, atom in examples) / len(examples)


def make(world: World, rules: str, count: int, seed: int, noise: float = 0.0) -> Task:
    """`count` examples, of which a share `noise` has the wrong label."""
    rng = random.Random(seed)
    facts, atoms = world(rng, count)
    background = "\n".join(facts)
    true = answer_set(f"{background}\n{rules}\n#show f/1. #show f/2.")
    signs = ("pos" if (atom in true) != (rng.random() < noise) else "neg" for atom in atoms)
    return Task(background, "\n".join(f"{s}({a})." for s, a in zip(signs, atoms, strict=True)))
