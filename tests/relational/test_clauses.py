"""Whatever rule a search can come upon, clingo derives from its text what the search counted."""

import numpy as np
import pytest

import neurosym as ns
from neurosym.core.objects import Objects
from neurosym.logic.abduction.objects import arranged
from neurosym.logic.induction.relational import arrangements, patterns
from neurosym.logic.induction.relational.database import Database
from neurosym.logic.induction.relational.learn import writer_for
from neurosym.logic.induction.relational.nodes import Node
from neurosym.logic.induction.relational.reading import read_background, read_examples
from neurosym.logic.induction.relational.search import Goal, Space


def random_rules(space, count, rng):
    """Bodies of a few random tests in random joins, and the examples that each covers."""
    labels = rng.random(len(space.root)) < 0.5
    goal = Goal(labels, ~labels, lambda p, n: 20.0 * (p - n))
    space.add(patterns.counts(space, goal))
    joins = level = [space.start]
    for _ in range(3):
        level = list(space.below(level, 100))
        joins = joins + level
    while count:
        join = joins[rng.integers(len(joins))]
        on_example = space.example_tests
        table = join.offering([on_example[at] for at in rng.integers(len(on_example), size=20)])
        chosen = rng.choice(len(table.tests), rng.integers(1, 4), replace=False).tolist()
        if (covers := join.examples(table.state(chosen))).any():
            count -= 1
            yield join.body([table.tests[at] for at in chosen]), covers


@pytest.mark.parametrize("world", ["trains", "zendo", "families", "molecules", "shelves"])
def test_clingo_derives_what_the_search_counted(tasks, world):
    task = tasks.make(getattr(tasks, world), "", 50, seed=1)
    examples = read_examples(task.examples, ns.Limits())
    database = Database(read_background(task.background, ns.Limits()), examples.arguments)
    atoms = examples.atoms()
    for body, covers in random_rules(Space(Node(database)), 40, np.random.default_rng(0)):
        writer = writer_for(database, "f")
        rule = writer.rule(body)
        derived = tasks.answer_set("\n".join([task.background, rule, *writer.helpers]))
        assert [atom in derived for atom in atoms] == covers.tolist(), rule


def test_any_rule_over_objects_splits_into_named_arrangements_that_clingo_runs():
    rng = np.random.default_rng(0)
    pictures = [
        [
            (str(rng.choice(["cup", "pan"])), np.sort(rng.random((2, 2)), 0).ravel())
            for _ in range(rng.integers(5))
        ]
        for _ in range(60)
    ]
    objects = Objects.of(pictures)
    found = {}
    for body, _ in random_rules(arrangements.space_of(objects, []), 150, rng):
        found |= {one.name: one for one in arrangements.parts_of(body)}
    holds = arranged(
        Objects(
            objects.known,
            objects.rows,
            objects.categories,
            objects.boxes,
            (),
            tuple(found.values()),
        )
    )
    assert len(found) > 50
    assert holds.any(0).mean() > 0.9
    assert not any(mark in name for name in found for mark in '_"(')
