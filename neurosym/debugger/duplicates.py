"""Near-duplicates: samples so alike in a layer that they count as one piece of evidence."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import torch
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from torch import Tensor

from neurosym.core.arrays import Bools, Floats, Ints, evenly

_NEIGHBOURS = 6
_CLOSE = 0.1
"""A copy's squared distance, as a share of that to an ordinary neighbour."""
_FEWEST_ORIGINALS = 20
_DIMENSIONS, _LEAF, _TREES = 64, 512, 3


def related(
    activations: Floats, labels: Ints, given: Ints | None, seed: int, device: torch.device
) -> Ints:
    """A number for each sample, shared by copies and by samples that share a `given` one.

    This is the one step after a pass whose algebra grows with the data, so it runs on `device`.
    """
    count = len(activations)
    pairs = [_copies(activations, labels, np.random.default_rng(seed), device)]
    if given is not None:
        _, first, member = np.unique(given, return_index=True, return_inverse=True)
        pairs.append(np.stack([np.arange(count), first[member]]))
    return _components(np.hstack(pairs), count)


def _copies(
    activations: Floats, labels: Ints, rng: np.random.Generator, device: torch.device
) -> Ints:
    """(2, pairs) of samples that are copies of each other.

    A few copies show as neighbours that are far closer than neighbours usually are. Where most
    samples have many copies, the graph of nearest neighbours falls into small islands.
    """
    count = len(activations)
    if count < 2 * _FEWEST_ORIGINALS:
        return np.zeros((2, 0), np.int64)
    distances, nearest = _nearest(activations, rng, device)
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


def _nearest(
    activations: Floats, rng: np.random.Generator, device: torch.device
) -> tuple[Floats, Ints]:
    """(samples, neighbours): squared distances, rising, and positions. Nearly exact."""
    points = np.asarray(activations, np.float32)
    if points.shape[1] > _DIMENSIONS:
        points = points @ rng.standard_normal((points.shape[1], _DIMENSIONS), np.float32)
    points = points - np.median(evenly(points, _LEAF), axis=0).astype(np.float32)
    table = torch.from_numpy(points).to(device)
    best = np.full((len(points), _NEIGHBOURS), np.inf)
    nearest = np.zeros(best.shape, np.int64)
    for _ in range(1 if len(points) <= _LEAF else _TREES):
        for rows in _leaves(points, np.arange(len(points)), rng):
            lengths, found = _within_leaf(table[torch.from_numpy(rows).to(device)])
            better = lengths.sum(1) < best[rows].sum(1)
            best[rows[better]], nearest[rows[better]] = lengths[better], rows[found[better]]
    return best, nearest


def _within_leaf(points: Tensor) -> tuple[Floats, Ints]:
    """A product finds the neighbours. Differences measure them, since they round far less."""
    points = points - points[::8].median(0).values  # A mean would follow one extreme sample.
    apart = torch.addmm(points.square().sum(1), points, points.T, alpha=-2)
    found = apart.fill_diagonal_(torch.inf).topk(_NEIGHBOURS, largest=False, sorted=False).indices
    lengths, order = (points[found] - points[:, None]).square().sum(2).sort()
    return lengths.cpu().numpy(), found.gather(1, order).cpu().numpy()


def _leaves(points: Floats, rows: Ints, rng: np.random.Generator) -> Iterator[Ints]:
    """Halve the rows along random directions, which seldom part two close points."""
    if len(rows) <= _LEAF:
        yield rows
        return
    order = np.argsort(points[rows] @ rng.standard_normal((len(points.T),)).astype(np.float32))
    for half in np.array_split(rows[order], 2):
        yield from _leaves(points, half, rng)
