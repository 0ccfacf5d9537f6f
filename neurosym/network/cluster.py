"""The connection to Ray, and one job on Ray Data. Ray does all the scheduling and retrying."""

from __future__ import annotations

import io
import logging
import pickle
import socket
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

import torch

from neurosym.core.errors import InputError, NeurosymError
from neurosym.network.devices import USE_CPU
from neurosym.network.extras import extra
from neurosym.network.ray_internals import environment, loopback_only

LOCAL = "local"
_LOOPBACK = "localhost", "127.0.0.1", "::1"
_SECONDS_TO_ANSWER = 10
_active: ContextVar[bool] = ContextVar("on_ray", default=False)


@contextmanager
def on_ray(address: str | None = LOCAL) -> Iterator[None]:
    """Send capture, fact extraction and dissection inside the block through Ray Data.

    `address` is `HOST:PORT` or `auto` for a running cluster, `local` to start Ray on this machine
    for the block, or None to change nothing. If Ray is already connected, that connection is used.
    """
    with ExitStack() as stack:
        if address is not None:
            if not extra("ray", "ray").is_initialized():
                stack.enter_context(_connected(address))
            stack.callback(_active.reset, _active.set(True))
        yield


def processors() -> int:
    """The cluster's CPUs inside `on_ray`, and 0 outside it."""
    return max(1, int(extra("ray").cluster_resources().get("CPU", 0))) if _active.get() else 0


@contextmanager
def _connected(address: str) -> Iterator[None]:
    ray = extra("ray")
    # Ray would ask a metadata service about any TPU that it finds.
    starting = {"include_dashboard": False, "resources": {"TPU": 0}} if address == LOCAL else {}
    with ExitStack() as stack:
        stack.enter_context(environment("RAY_USAGE_STATS_ENABLED", "0"))
        if address == LOCAL or (address != "auto" and _reached(address) in _LOOPBACK):
            stack.enter_context(loopback_only())
        stack.callback(ray.shutdown)
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **starting)
        except Exception as error:  # A start that times out is a bare Exception.
            raise InputError(f"Ray cannot be started or reached at {address!r}: {error}") from error
        yield


def _reached(address: str) -> str:
    """The host of an address that answers. Ray itself would go on trying for minutes."""
    try:
        parts = urlsplit(f"//{address}")
        if "/" in address or not (parts.hostname and parts.port):
            raise ValueError(address)
        socket.create_connection((parts.hostname, parts.port), _SECONDS_TO_ANSWER).close()
    except ValueError:
        raise InputError(
            f"{address!r} is no Ray address. Write local, auto, or the head node's HOST:PORT, and "
            "run on a node of the cluster: Ray Data does not work through ray://."
        ) from None
    except OSError as error:
        raise InputError(f"No Ray cluster answers at {address}: {error}.") from error
    return parts.hostname


def map_shards(
    job: Callable[[Any], Any], shards: Iterable[Any], gpu: bool = False
) -> Iterator[Any]:
    """What `job` returns for each shard, in order. A worker unpacks the job once, and keeps it."""
    ray, data = extra("ray"), extra("ray.data", "ray")
    if gpu and not ray.cluster_resources().get("GPU"):
        raise InputError(f"The model is on a GPU, and the Ray cluster has none. {USE_CPU}")
    context = data.DataContext.get_current().copy()
    context.enable_progress_bars = context.print_on_execution_start = False
    context.execution_options.preserve_order = True
    # In a list, a reference reaches the workers as a reference.
    shared = [ray.put((sys.path, _packed(job)))]
    rows = [{"shard": _packed(shard)} for shard in shards]
    logger = logging.getLogger("ray.data")
    with ExitStack() as stack:
        stack.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.ERROR)
        with data.DataContext.current(context):
            dataset = data.from_items(rows, override_num_blocks=len(rows)).flat_map(
                _run, fn_args=[shared], **{"num_gpus": 1, "max_calls": 0} if gpu else {}
            )
        for batch in dataset.iter_batches(batch_size=None, batch_format="pyarrow"):
            for packed in batch["result"]:
                if isinstance(result := pickle.loads(packed.as_buffer()), NeurosymError):
                    raise result
                yield result


def _run(row: dict[str, bytes], shared: list[Any]) -> Iterator[dict[str, bytes]]:
    try:
        yield {"result": pickle.dumps(_job(shared[0])(_unpacked(row["shard"])))}
    except NeurosymError as error:
        yield {"result": pickle.dumps(error)}


@lru_cache(maxsize=1)
def _job(reference: Any) -> Any:
    folders, packed = extra("ray").get(reference)
    sys.path += [folder for folder in folders if folder not in sys.path]
    return _unpacked(packed)


def _packed(value: Any) -> bytes:
    buffer = io.BytesIO()
    try:
        torch.save(value, buffer, pickle_module=extra("ray.cloudpickle"))
    except (pickle.PicklingError, TypeError, RuntimeError) as error:
        raise InputError(f"The model or the data cannot be sent to Ray: {error}") from error
    return buffer.getvalue()


def _unpacked(packed: bytes) -> Any:
    """The inverse of `_packed`. Ray shows a worker one CUDA GPU, and hands out no other kind."""

    def placed(storage: Any, home: str) -> Any:
        return storage.cuda(0) if home.startswith("cuda") and torch.cuda.is_available() else storage

    try:
        return torch.load(io.BytesIO(packed), placed, weights_only=False)
    except (ImportError, AttributeError) as error:
        raise InputError(f"A Ray worker lacks code that this machine has: {error}") from None
