"""Tables whose class follows a known theory. Each function gives a training and a test table."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

TEST_ROWS = 10_000


class Split(NamedTuple):
    train: pd.DataFrame
    labels: np.ndarray
    test: pd.DataFrame
    truth: np.ndarray
    rules: frozenset | None = None
    """The planted conjunctions, as sets of (column number, value)."""


def _split(table, labels, truth, rows, rules=None):
    frame = pd.DataFrame(table).rename(columns=str)
    return Split(frame[:rows], labels[:rows], frame[rows:], truth[rows:], rules)


def correlated_concepts(rows, concepts, rng):
    """Concepts that hold in 15% to 60% of rows, in families of eight with a common cause."""
    table = np.empty((rows, concepts), bool, order="F")
    for at in range(concepts):
        if at % 8 == 0:
            cause = rng.standard_normal(rows, np.float32)
        pull, share = rng.uniform(0.5, 0.9), rng.uniform(0.15, 0.6)
        own = rng.standard_normal(rows, np.float32)
        table[:, at] = pull * cause + (1 - pull**2) ** 0.5 * own < ndtri(share)
    return table


def planted_rules(rows, concepts, seed, noise=0.05):
    """Five conjunctions of three or four literals. The training labels alone are noisy.

    Theories are drawn until each rule is the only one to fire in 2% of the rows, and each of its
    literals rules out 1% of the rows: a part that hardly matters could not be recovered.
    """
    rng = np.random.default_rng(seed)
    table = correlated_concepts(rows + TEST_ROWS, concepts, rng)

    def fires(rule, among):
        return np.all([among[:, column] == value for column, value in rule], axis=0)

    def matters(rule, rules, among=table[-TEST_ROWS:]):
        left = ~np.any([fires(other, among) for other in rules if other != rule], axis=0)
        own = (fires(rule, among) & left).mean()
        return own >= 0.02 and all(
            (fires(rule - {x}, among) & left).mean() >= own + 0.01 for x in rule
        )

    while True:
        columns = iter(rng.permutation(concepts).tolist())
        rules = frozenset(
            frozenset((next(columns), bool(rng.random() < 0.75)) for _ in range(size))
            for size in rng.integers(3, 5, 5)
        )
        if all(matters(rule, rules) for rule in rules):
            break
    truth = np.any([fires(rule, table) for rule in rules], axis=0).astype(int)
    return _split(table, truth ^ (rng.random(len(truth)) < noise), truth, rows, rules)


def prototypes(seed, rows=6000, concepts=112, classes=200):
    """Each class has its own concepts, mostly shared within a genus of five, under 5% noise."""
    rng = np.random.default_rng(seed)
    typical = (rng.random((classes // 5, concepts)) < 0.2).repeat(5, axis=0)
    redrawn = rng.random(typical.shape) < 0.4
    typical[redrawn] = rng.random(redrawn.sum()) < 0.2
    labels = rng.integers(classes, size=rows + TEST_ROWS)
    table = typical[labels] ^ (rng.random((len(labels), concepts)) < 0.05)
    return _split(table, labels, labels, rows)


def small_network(seed, rows=20_000, concepts=112):
    """A random ReLU network on 20 of the concepts decides, so that no short theory is exact."""
    rng = np.random.default_rng(seed)
    table = correlated_concepts(rows + TEST_ROWS, concepts, rng)
    read = table[:, rng.permutation(concepts)[:20]]
    logits = (read @ rng.standard_normal((20, 16))).clip(0) @ rng.standard_normal(16)
    labels = (logits > np.median(logits)).astype(int)
    return _split(table, labels, labels, rows)


def linear_classes(seed, rows, classes=10):
    """The highest of some weighted sums of 10 numeric columns decides. Ten more are idle."""
    rng = np.random.default_rng(seed)
    weights = rng.standard_normal((10, classes))
    table = rng.standard_normal((rows + TEST_ROWS, 20))
    labels = (table[:, :10] @ weights).argmax(axis=1)
    return _split(table, labels, labels, rows)
