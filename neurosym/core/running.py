"""How passes over data are run. None of it is part of a result, so it is not passed around."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from neurosym.core.errors import InputError, unknown

PRECISIONS = "float32", "bfloat16", "float16"


class PassOptions(NamedTuple):
    """See `running`. None leaves the choice to the pass."""

    batch_size: int | None = None
    workers: int | None = None
    precision: str | None = None


_options = ContextVar("pass_options", default=PassOptions())  # noqa: B039


def pass_options() -> PassOptions:
    return _options.get()


@contextmanager
def running(
    batch_size: int | None = None, workers: int | None = None, precision: str | None = None
) -> Iterator[None]:
    """Set how every call inside the block reads data and runs the network.

    By default `batch_size` suits the device, and as many `workers` read ahead as pay, up to one
    for each core; with 0, all reading is done in this process. With a `precision` of "bfloat16" or
    "float16", activations and logits are computed under autocast. "float32" leaves the model as
    it is.
    """
    if batch_size is not None and batch_size < 1:
        raise InputError(f"The batch size must be 1 or more, not {batch_size}.")
    if workers is not None and workers < 0:
        raise InputError(f"The number of workers must be 0 or more, not {workers}.")
    if precision is not None and precision not in PRECISIONS:
        raise unknown("precision", precision, PRECISIONS)
    given = PassOptions(batch_size, workers, precision)._asdict()
    stated = {name: value for name, value in given.items() if value is not None}
    token = _options.set(_options.get()._replace(**stated))
    try:
        yield
    finally:
        _options.reset(token)


@contextmanager
def fewer_collections() -> Iterator[None]:
    """The libraries' objects are never garbage, yet each full collection walks through them all."""
    young, middle, old = gc.get_threshold()
    gc.set_threshold(young, middle, max(old, 200))
    try:
        yield
    finally:
        gc.set_threshold(young, middle, old)


def cores() -> int:
    """How many this process may use."""
    from joblib import cpu_count  # It knows a container's share of the cores.

    return int(cpu_count())
