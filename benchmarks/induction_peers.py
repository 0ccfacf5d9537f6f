"""The rule learners that `induction.py` runs beside `ns.induce`.

Each takes a training table, its labels and a test table. Only fitting is timed, in processor
time, after the table is in the form that the peer wants.
"""

import time
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.tree import DecisionTreeClassifier


class Result(NamedTuple):
    predicted: np.ndarray
    literals: int
    seconds: float
    rules: frozenset | None = None
    """The conjunctions for class 1, as sets of (column number, value), where there are such."""


def best_of(repeats, call, clock=time.process_time):
    """The last result, and the shortest time."""
    times = []
    for _ in range(repeats):
        start = clock()
        result = call()
        times.append(clock() - start)
    return result, min(times)


def _matrices(train, test):
    both = pd.get_dummies(pd.concat([train, test])).to_numpy(np.float32)
    return np.asfortranarray(both[: len(train)]), both[len(train) :]


def _paths(tree, node=0, path=()):
    """Each leaf's class and tests."""
    if tree.children_left[node] < 0:
        yield int(tree.value[node].argmax()), path
        return
    for child, value in (tree.children_left[node], False), (tree.children_right[node], True):
        yield from _paths(tree, child, (*path, (int(tree.feature[node]), value)))


def cart(train, labels, test, leaves=None, repeats=1):
    """A tree grown best first to `leaves`, or to the size that three-fold cross-validation picks.

    The search for the size is not timed. Literals are the tests on the paths to the leaves, less
    those of the class with most, which can be the default.
    """
    x, x_test = _matrices(train, test)
    if leaves is None:
        sizes = [2**step for step in range(1, 12)]
        search = GridSearchCV(
            DecisionTreeClassifier(random_state=0),
            {"max_leaf_nodes": [size for size in sizes if size < len(x) / 2]},
            cv=KFold(3, shuffle=True, random_state=0),
            refit=False,
        )
        leaves = search.fit(x, labels).best_params_["max_leaf_nodes"]
    model = DecisionTreeClassifier(max_leaf_nodes=leaves, random_state=0)
    _, seconds = best_of(repeats if len(x) < 100_000 else 1, lambda: model.fit(x, labels))
    paths = list(_paths(model.tree_))
    lengths = np.bincount([k for k, _ in paths], [len(path) for _, path in paths])
    rules = frozenset(frozenset(path) for k, path in paths if k == 1)
    return Result(model.predict(x_test), int(lengths.sum() - lengths.max()), seconds, rules)


def boosting(train, labels, test):
    """scikit-learn's gradient boosting with its defaults: how accurate a model of any size gets."""
    x, x_test = _matrices(train, test)
    model = HistGradientBoostingClassifier(random_state=0)
    _, seconds = best_of(1, lambda: model.fit(x, labels))
    return Result(model.predict(x_test), 0, seconds)


def ripper(train, labels, test):
    """wittgenstein's RIPPER, which takes two classes only."""
    import wittgenstein

    classes = np.unique(labels)
    if len(classes) != 2:
        return None
    train, test = (
        table.astype({c: object for c in table if table[c].dtype.kind not in "fi"}).fillna("?")
        for table in (train.reset_index(drop=True), test)
    )
    model = wittgenstein.RIPPER(random_state=0)
    _, seconds = best_of(1, lambda: model.fit(train, labels == classes[1], pos_class=True))
    place = {name: at for at, name in enumerate(train)}
    rules = [[(place[c.feature], c.val) for c in rule.conds] for rule in model.ruleset_.rules]
    predicted = classes[np.array(model.predict(test), int)]
    return Result(predicted, sum(map(len, rules)), seconds, frozenset(map(frozenset, rules)))


def fold_rm(train, labels, test):
    """FOLD-RM, from its authors' package."""
    import foldrm

    def rows(table):
        text = {c: object for c in table if table[c].dtype.kind not in "fi"}
        cells = table.astype(text).fillna("?")
        cells[list(text)] = cells[list(text)].map(str)
        return cells.astype(object).to_numpy().tolist()

    def literals(rule):
        _, body, exceptions, _ = rule
        return len(body) + sum(map(literals, exceptions))

    data = [[*row, str(label)] for row, label in zip(rows(train), labels, strict=True)]
    model = foldrm.Classifier()
    _, seconds = best_of(1, lambda: model.fit(data))
    values, counts = np.unique(labels, return_counts=True)
    original = {str(value): value for value in values}
    predicted = [original.get(name, values[counts.argmax()]) for name in model.predict(rows(test))]
    return Result(np.array(predicted), sum(map(literals, model.rules)), seconds)
