"""Near-duplicates: samples so alike in a layer that they count as one piece of evidence."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from neurosym.core.arrays import Bools, Floats, Ints

_NEIGHBOURS = 6
_CLOSE = 0.1
"""A copy's squared distance, as a share of that to an ordinary neighbour."""
_FEWEST_ORIGINALS = 20
_DIMENSIONS, _LEAF, _TREES = 64, 512, 3


def related(activations: Floats, labels: Ints, given: Ints | None, seed: int) -> Ints:
    """A number for each sample, shared by copies and by samples that share a `given` one."""
    count = len(activations)
    pairs = [_copies(activations, labels, np.random.default_rng(seed))]
    if given is not None:
        _, first, member = np.unique(given, return_index=True, return_inverse=True)
        pairs.append(np.stack([np.arange(count), first[member]]))
    return _components(np.hstack(pairs), count)


def _copies(activations: Floats, labels: Ints, rng: np.random.Generator) -> Ints:
    """(2, pairs) of samples that are copies of each other.

    A few copies show as neighbours that are far closer than neighbours usually are. Where most
    samples have many copies, the graph of nearest neighbours falls into small islands.
    """
    count = len(activations)
    if count < 2 * _FEWEST_ORIGINALS:
        return np.zeros((2, 0), np.int64)
    distances, nearest = _nearest(activations, rng)
    pairs = np.stack([np.arange(count).repeat(nearest.shape[1]), nearest.ravel()])
    if _in_small_island(pairs, labels).mean() > 0.5:
        return pairs
    usual = np.maximum(distances[:, -1:], np.median(distances[:, -1]))
    close = pairs[:, (distances < _CLOSE * usual).ravel()]
    return close[:, _in_small_island(close, labels)[close[0]]]


def _in_small_island(pairs: Ints, labels: Ints) -> Bools:
    """An island that is much of the data, or most of a class, is a kind of sample."""
    island = _components(pairs, len(labels))
    most = np.minimum(len(labels) / _FEWEST_ORIGINALS, np.bincount(labels)[labels] / 2)
    small: Bools = np.bincount(island)[island] <= most
    return small


def _components(pairs: Ints, count: int) -> Ints:
    graph = coo_array((np.ones(pairs.shape[1], bool), tuple(pairs)), shape=(count, count))
    return np.asarray(connected_components(graph, directed=False)[1], np.int64)


def _nearest(activations: Floats, rng: np.random.Generator) -> tuple[Floats, Ints]:
    """(samples, neighbours): squared distances, rising, and positions. Nearly exact."""
    points = np.asarray(activations, np.float32)
    if points.shape[1] > _DIMENSIONS:
        points = points @ rng.standard_normal((points.shape[1], _DIMENSIONS), np.float32)
    points = (points - points.mean(0)).astype(float)
    best = np.full((len(points), _NEIGHBOURS), np.inf)
    nearest = np.zeros(best.shape, np.int64)
    for _ in range(1 if len(points) <= _LEAF else _TREES):
        for rows in _leaves(points, np.arange(len(points)), rng):
            squares = np.square(points[rows]).sum(1)
            apart = (squares[:, None] + squares - 2 * points[rows] @ points[rows].T).round(9)
            np.fill_diagonal(apart, np.inf)
            found = np.argpartition(apart, _NEIGHBOURS)[:, :_NEIGHBOURS]
            lengths = np.take_along_axis(apart, found, 1)
            order = np.argsort(lengths)
            lengths = np.take_along_axis(lengths, order, 1)
            partners = rows[np.take_along_axis(found, order, 1)]
            better = lengths.sum(1) < best[rows].sum(1)
            best[rows[better]], nearest[rows[better]] = lengths[better], partners[better]
    return best, nearest


def _leaves(points: Floats, rows: Ints, rng: np.random.Generator) -> Iterator[Ints]:
    """Halve the rows along random directions, which seldom part two close points."""
    if len(rows) <= _LEAF:
        yield rows
        return
    order = np.argsort(points[rows] @ rng.standard_normal(points.shape[1]))
    for half in np.array_split(rows[order], 2):
        yield from _leaves(points, half, rng)
