"""One function over every batch of some samples: in this process, or inside `on_ray` on Ray."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from torch import Tensor
from torch.utils.data import Dataset

from neurosym.core.errors import InputError
from neurosym.data.images import UnreadablePhotoError
from neurosym.data.samples import Samples
from neurosym.network import cluster
from neurosym.network.layers import map_tensors
from neurosym.network.model import Batch
from neurosym.network.traced import Traced

T = TypeVar("T")
Work = Callable[[Traced, Batch], T]
"""Depends on its arguments alone, since it may run elsewhere and twice. It returns arrays."""

_BATCHES_IN_SHARD = 64
_SHARDS_FOR_PROCESSOR = 4
_SHARDS_IN_JOB = 4096


def map_batches(
    network: Traced, samples: Samples, work: Work[T], skipped: dict[int, str]
) -> Iterator[tuple[list[int], T]]:
    """(positions, result) for each batch, in order. Unreadable photos are entered in `skipped`."""
    return ((rows, result) for _, rows, result in map_sets(network, [samples], work, [skipped]))


def map_sets(
    network: Traced, sets: Sequence[Samples], work: Work[T], skipped: Sequence[dict[int, str]]
) -> Iterator[tuple[int, list[int], T]]:
    """As `map_batches` for each set in turn, with the set's number first."""
    size, total = network.batch_size(), sum(map(len, sets))
    if total <= size or not (processors := cluster.processors()):
        for number, samples in enumerate(sets):
            for rows, batch in network.batches(samples, size, skipped[number]):
                yield number, rows, work(network, batch)
        return
    # Shards hold whole batches, so that each sample has the neighbours that it has at home.
    even = -(-total // (size * processors * _SHARDS_FOR_PROCESSOR))
    shards = _shards(sets, size * min(even, _BATCHES_IN_SHARD))
    datasets = [s.source if isinstance(s.source, Dataset) else None for s in sets]
    job = partial(_work_on_shard, network, work, size, datasets)
    gpu = network.placement()[0].type == "cuda"
    while some := list(islice(shards, _SHARDS_IN_JOB)):
        for number, rows, result in cluster.flat_map(job, some, gpu):
            if isinstance(rows, list):
                yield number, rows, result
            else:
                skipped[number][rows] = _unreadable_here_too(network, sets[number][rows], result)


def _shards(sets: Sequence[Samples], length: int) -> Iterator[tuple[int, int, Any]]:
    """(set, first position, inputs). Files go as paths, and a Dataset's inputs as its rows."""
    for number, samples in enumerate(sets):
        for start in range(0, len(samples), length):
            if isinstance(samples.source, Dataset):
                yield number, start, samples.rows[start : start + length]
            else:
                # A view would be sent with the whole tensor that it is part of.
                items = [samples[at] for at in range(start, min(start + length, len(samples)))]
                yield number, start, map_tensors(items, Tensor.clone)


def _work_on_shard(
    network: Traced, work: Work[Any], size: int, datasets: list[Any], shard: tuple[int, int, Any]
) -> Iterator[tuple[int, list[int] | int, Any]]:
    """(set, positions, result) for each batch, then (set, position, reason) for each skip."""
    number, start, inputs = shard
    source = datasets[number]
    samples = Samples.of(inputs) if source is None else Samples(source, inputs, ())
    skipped: dict[int, str] = {}
    for rows, batch in network.batches(samples, size, skipped):
        yield number, [start + row for row in rows], work(network, batch)
    yield from ((number, start + row, reason) for row, reason in skipped.items())


def _unreadable_here_too(network: Traced, item: Any, reason: str) -> str:
    try:
        network.prepare(item)
    except UnreadablePhotoError as error:
        return str(error)
    raise InputError(
        f"A Ray worker cannot read a photo that this machine can. Every node needs the photos at "
        f"the same path. {reason}"
    )
