from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest

from neurosym.core.facts import Facts
from neurosym.core.run import FACTS, THEORY, write_run
from neurosym.core.theory import Rule, Score, Term, Theory


def all_worlds(names):
    table = np.array(list(product([False, True], repeat=len(names))))
    return Facts.of(table, names)


def random_theory(rng, names):
    """Ranked rules, count ranges, definitions and scores, in any mixture."""

    def terms(pool, most, weighted):
        return tuple(
            Term(str(name), bool(rng.random() < 0.6), int(rng.integers(1, 4)) if weighted else 1)
            for name in rng.choice(pool, rng.integers(1, most + 1))
        )

    def rule(head, pool):
        form = rng.choice(["all", "all", "at least", "range"])
        body = terms(pool, 4, form != "all" and rng.random() < 0.5)
        whole = sum(term.weight for term in body)
        low = whole if form == "all" else int(rng.integers(1, whole + 1))
        return Rule(head, body, low, low + int(rng.integers(2)) if form == "range" else None)

    pool, definitions = list(names), []
    for head in rng.choice(["d0", "d1", names[0]], rng.choice([0, 0, 1, 3])).tolist():
        definitions.append(rule(head, pool))
        pool.append(head)
    rules = tuple(rule(str(rng.choice(list("xyz"))), pool) for _ in range(rng.choice([0, 2, 5])))
    scores = (Score("x"),)
    if not rules or rng.random() < 0.3:
        scores = tuple(Score(k, terms(pool, 5, True), int(rng.integers(-2, 3))) for k in "xyz")
    return Theory(rules, scores, tuple(definitions))


def minimal(sets):
    sets = set(map(frozenset, sets))
    return {one for one in sets if not any(other < one for other in sets)}


@pytest.fixture(scope="session")
def brute():
    """Tools for checking against every world."""
    return SimpleNamespace(worlds=all_worlds, theory=random_theory, minimal=minimal)


@pytest.fixture(scope="session")
def zoo():
    """Five photos, and a theory that disagrees with the network on the last."""
    facts = Facts.of(
        np.array(
            [
                [0.97, 0.10, 0.90, 0.20],
                [0.05, 0.20, 0.95, 0.10],
                [0.80, 0.60, 0.70, 0.90],
                [0.10, 0.90, 0.20, 0.85],
                [0.55, 0.05, 0.30, 0.10],
            ]
        ),
        ["striped", "dotted", "hooves", "snow"],
        samples=["img_1", "img_2", "img_3", "img_4", "img_5"],
        predicted=["zebra", "horse", "horse", "other", "other"],
        labels=["zebra", "horse", "zebra", "wolf", "tiger"],
        atoms=[("used", "striped"), ("unused", "snow"), ("auc", "striped", 98)],
    )
    rules = (
        Rule("zebra", (Term("striped"), Term("dotted", False)), 2),
        Rule("horse", (Term("hooves"),), 1),
    )
    return SimpleNamespace(facts=facts, theory=Theory(rules, (Score("other"),), fidelity=0.9))


@pytest.fixture
def run(tmp_path, zoo):
    """A run folder that holds the zoo."""
    write_run(tmp_path / "run", {}, {FACTS: zoo.facts.save, THEORY: zoo.theory.save})
    return tmp_path / "run"
