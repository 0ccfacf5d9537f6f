"""Read ahead on every core, once the first few tasks show that it pays.

Workers are forked, so they need nothing pickled and no `__main__` guard. Arrays come back through
memory that is mapped once and reused, which unlike a DataLoader's does not depend on /dev/shm.
"""

from __future__ import annotations

import gc
import io
import mmap
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from itertools import accumulate, pairwise
from types import FunctionType
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from neurosym.core.running import cores, pass_options

Task = Sequence[Any]
"""The positions or keys of some samples."""
Result = TypeVar("Result")

TASK_SIZE = 8
"""The samples in a task."""
_SHORTEST_TASK = 0.002
"""Seconds. A shorter task takes less time than handing it over."""
_WORK_FOR_WORKER = 0.15
"""Seconds of work for which one more process is worth starting."""
_MOST_WORKERS = 32
"""One process cannot take in what more would read."""
_AHEAD_FOR_WORKER = 64
_FEWEST_AHEAD = 256
_SLOT_BYTES = 32 * 2**20
_FORKS = sys.platform == "linux"
_inherited: dict[str, Any] = {}


def read_ahead(
    job: Callable[[Task], Result], tasks: Sequence[Task], dataset: Any = None, overlap: bool = True
) -> Iterator[Result]:
    """`map(job, tasks)`. `dataset` is any object of the user's that `job` reads from.

    Without `overlap`, reading pauses while results are used, for a caller that needs every core.
    A task that fails in a worker is run again here, and so are all that follow it.
    """
    stated, done, workers = pass_options().workers, 0, 0
    while done < len(tasks) and not workers:
        start = time.perf_counter()
        result = job(tasks[done])
        seconds, done = time.perf_counter() - start, done + 1
        yield result
        if stated is not None:
            workers = min(stated, len(tasks) - done)
        elif done > 1 and seconds > _SHORTEST_TASK:  # The first task also loads libraries.
            workers = _paying(seconds * (len(tasks) - done))
    if workers and (dataset is None or (_FORKS and (stated or _holds_no_handle(dataset)))):
        for result in _on_workers(job, tasks[done:], workers, overlap):
            done += 1
            yield result
    yield from map(job, tasks[done:])


def _paying(seconds: float) -> int:
    workers = min(_MOST_WORKERS, cores(), int(seconds / _WORK_FOR_WORKER))
    return workers if workers > 1 else 0


def _on_workers(
    job: Callable[[Task], Result], tasks: Sequence[Task], workers: int, overlap: bool
) -> Iterator[Result]:
    """The results in order, up to the first task that fails."""
    samples = max(_FEWEST_AHEAD, workers * _AHEAD_FOR_WORKER)
    ahead = max(2 * workers, samples // max(1, len(tasks[0])))
    pending: deque[Future[Any]] = deque()
    start = _processes if _FORKS else _threads
    with suppress(Exception), start(job, workers, ahead) as (submit, receive):
        for at in range(len(tasks)):
            if overlap or not pending:
                for number in range(at + len(pending), min(at + ahead, len(tasks))):
                    pending.append(submit(tasks[number], number % ahead))
                wait(() if overlap else pending)
            yield receive(pending.popleft().result(), at % ahead)


@contextmanager
def _threads(job: Callable[[Any], Any], workers: int, slots: int) -> Iterator[tuple[Any, Any]]:
    pool = ThreadPoolExecutor(workers)
    try:
        yield lambda task, _: pool.submit(job, task), lambda result, _: result
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def _processes(job: Callable[[Any], Any], workers: int, slots: int) -> Iterator[tuple[Any, Any]]:
    shared = [memoryview(mmap.mmap(-1, _SLOT_BYTES)) for _ in range(slots)]

    def receive(sent: tuple[bytes, list[int]], slot: int) -> Any:
        buffers = (bytearray(shared[slot][a:b]) for a, b in pairwise(sent[1]))
        return pickle.loads(sent[0], buffers=buffers)

    context = multiprocessing.get_context("fork")
    pool = ProcessPoolExecutor(workers, context, _start_worker, (job, shared, os.getpid()))
    try:
        yield lambda task, slot: pool.submit(_work, task, slot), receive
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(job: Callable[[Any], Any], shared: list[memoryview], parent: int) -> None:
    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    _inherited.update(job=job, shared=shared)
    gc.freeze()
    torch.set_num_threads(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stderr = sys.__stderr__  # A progress bar's lock may have been held at the fork.
    threading.Thread(target=end_with_parent, daemon=True).start()


def _work(task: Any, slot: int) -> tuple[bytes, list[int]]:
    """The pickled result, and where in the slot its arrays lie. What does not fit is pickled."""
    room, sizes, stream = _inherited["shared"][slot], [0], io.BytesIO()

    def keep(buffer: pickle.PickleBuffer) -> bool:
        start, raw = sum(sizes), buffer.raw()
        if fits := start + len(raw) <= len(room):
            room[start : start + len(raw)] = raw
            sizes.append(len(raw))
        return not fits

    _TensorsAsArrays(stream, 5, buffer_callback=keep).dump(_inherited["job"](task))
    return stream.getvalue(), list(accumulate(sizes))


class _TensorsAsArrays(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, Tensor):
            return NotImplemented
        if value.dtype == torch.bfloat16:
            return Tensor.bfloat16, (value.float(),)
        return torch.from_numpy, (value.contiguous().numpy(),)


def _holds_no_handle(dataset: Any) -> bool:
    """Forked readers of one open file or connection would get each other's bytes.

    Such handles are what cannot be pickled, once code and arrays are set aside.
    """

    class Inspector(pickle.Pickler):
        def reducer_override(self, value: Any) -> Any:
            harmless = isinstance(value, type | FunctionType | Tensor | np.ndarray | pd.DataFrame)
            return (int, ()) if harmless and value is not int else NotImplemented

    try:
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            Inspector(nowhere, 5).dump(dataset)
    except Exception:
        return False
    return True
