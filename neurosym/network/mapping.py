"""One function over every batch of some samples: in this process, or inside `on_ray` on Ray."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, islice, pairwise
from typing import Any, NamedTuple, TypeVar

from torch import Tensor

from neurosym.core.errors import InputError
from neurosym.core.running import PassOptions, pass_options, running
from neurosym.data.dataset_inputs import DatasetInputs
from neurosym.data.images import EncodedPhotos, UnreadablePhotoError
from neurosym.data.samples import Samples
from neurosym.network import cluster
from neurosym.network.batching import Read, Reader
from neurosym.network.layers import map_tensors
from neurosym.network.memory import halved
from neurosym.network.model import Batch
from neurosym.network.traced import Traced

T = TypeVar("T")
Work = Callable[[Traced, Batch], T]
"""Depends on its arguments alone, since it may run elsewhere and twice. It returns arrays."""
Known = Container[bytes] | None

_BATCHES_IN_SHARD = 64
_SHARDS_FOR_PROCESSOR = 4
_SHARDS_IN_JOB = 4096


class Done(NamedTuple):
    """Some samples of one set. There is no `result` for those that were known already."""

    number: int
    rows: list[int]
    contents: list[bytes | None]
    result: Any


def map_batches(
    network: Traced, samples: Samples, work: Work[T], skipped: dict[int, str]
) -> Iterator[tuple[list[int], T]]:
    """(positions, result) for each batch, in order. Unreadable photos are entered in `skipped`."""
    return ((done.rows, done.result) for done in map_sets(network, [samples], work, [skipped]))


def map_sets(
    network: Traced,
    sets: Sequence[Samples],
    work: Work[Any],
    skipped: Sequence[dict[int, str]],
    known: Known = None,
) -> Iterator[Done]:
    """As `map_batches` for each set in turn. Samples whose digests are `known` are not run."""
    size, total = network.batch_size(), sum(map(len, sets))
    if total <= size or not (processors := cluster.processors()):
        for number, samples in enumerate(sets):
            yield from _run(Reader(network, samples, size, known), work, number, skipped[number])
        return
    # Shards hold whole batches, so that each sample has the neighbours that it has at home.
    even = -(-total // (size * processors * _SHARDS_FOR_PROCESSOR))
    shards = _shards(sets, size * min(even, _BATCHES_IN_SHARD))
    datasets = [s.source if isinstance(s.source, DatasetInputs) else None for s in sets]
    gpu = network.placement()[0].type == "cuda"
    options = pass_options()._replace(batch_size=size, workers=pass_options().workers if gpu else 0)
    job = partial(_work_on_shard, network, work, options, datasets, known)
    while some := list(islice(shards, _SHARDS_IN_JOB)):
        for number, results, problems in cluster.map_shards(job, some, gpu):
            yield from results
            for row, reason in problems.items():
                skipped[number][row] = _unreadable_here_too(network, sets[number], row, reason)


def _run(reader: Reader, work: Work[Any], number: int, skipped: dict[int, str]) -> Iterator[Done]:
    for group, batch in _collated(reader):
        if group[0].input is None:
            skipped.update((read.position, read.problem) for read in group if read.problem)
            known = [read for read in group if not read.problem]
            results = [(known, None)] if known else []
        else:
            results = _within_memory(reader, work, group, batch)
        for reads, result in results:
            yield Done(number, [r.position for r in reads], [r.content for r in reads], result)


def _collated(reader: Reader) -> Iterator[tuple[list[Read], Callable[[], Batch]]]:
    """While an accelerator works on one batch, the next is tokenised or stacked, and sent."""
    if reader.network.placement()[0].type == "cpu":
        yield from ((group, partial(reader.collate, group)) for group in reader.groups())
        return
    with ThreadPoolExecutor(1) as thread:
        started = (
            (group, group[0].input is not None and thread.submit(reader.collate, group).result)
            for group in reader.groups()
        )
        yield from (current for current, _ in pairwise(chain(started, [None])))  # type: ignore[misc]


def _within_memory(
    reader: Reader, work: Work[Any], group: list[Read], batch: Callable[[], Batch]
) -> list[tuple[list[Read], Any]]:
    """The result for a group. If memory runs out, it and all later ones are halved."""
    network: Any = reader.network
    try:
        if len(group) <= reader.size:
            with network.autocast():
                return [(group, work(network, batch()))]
    except (RuntimeError, MemoryError) as error:
        reader.size = halved(len(group), error)
    parts = [group[start : start + reader.size] for start in range(0, len(group), reader.size)]
    each = (_within_memory(reader, work, part, partial(reader.collate, part)) for part in parts)
    return list(chain(*each))


def _shards(sets: Sequence[Samples], length: int) -> Iterator[tuple[int, int, Any]]:
    """(set, first position, inputs). Files go as paths, and a Dataset's inputs as its rows."""
    for number, samples in enumerate(sets):
        for start in range(0, len(samples), length):
            rows = samples.rows[start : start + length]
            if isinstance(samples.source, DatasetInputs):
                yield number, start, rows
            elif isinstance(samples.source, EncodedPhotos):
                yield number, start, EncodedPhotos([samples.source.contents[at] for at in rows])
            else:
                # A view would be sent with the whole tensor that it is part of.
                items = [samples[at] for at in range(start, start + len(rows))]
                yield number, start, map_tensors(items, Tensor.clone)


def _work_on_shard(
    network: Traced,
    work: Work[Any],
    options: PassOptions,
    datasets: list[Any],
    known: Known,
    shard: tuple[int, int, Any],
) -> tuple[int, list[Done], dict[int, str]]:
    """The set's number, its results, and the reason for each sample that was skipped."""
    number, start, inputs = shard
    source, names = datasets[number], tuple(map(str, range(start, start + len(inputs))))
    samples = Samples.of(inputs, names) if source is None else Samples(source, inputs, names)
    skipped: dict[int, str] = {}
    with running(*options):
        reader = Reader(network, samples, network.batch_size(), known, many=True)
        results = [
            done._replace(rows=[start + row for row in done.rows])
            for done in _run(reader, work, number, skipped)
        ]
    return number, results, {start + row: reason for row, reason in skipped.items()}


def _unreadable_here_too(network: Traced, samples: Samples, row: int, reason: str) -> str:
    try:
        network.prepare(samples[row])
    except UnreadablePhotoError as error:
        return str(error)
    raise InputError(
        f"A Ray worker cannot read a photo that this machine can. Every node needs the photos at "
        f"the same path. {reason}"
    )
