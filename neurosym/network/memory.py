"""When memory runs out, batches are halved."""

from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from typing import ParamSpec, TypeVar

import torch

from neurosym.core.errors import LimitError
from neurosym.core.running import pass_options, running

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_latest = ContextVar("latest_batch", default=0)


def halved(size: int, error: BaseException) -> int:
    """The size to try after a batch has failed. An error that is not for memory is raised again."""
    said = "out of memory" in str(error) or "can't allocate memory" in str(error)
    if not size or not (said or isinstance(error, MemoryError | torch.OutOfMemoryError)):
        raise error
    if size == 1:
        raise LimitError(
            "Even one sample does not fit in memory. Try smaller inputs, the model in half "
            "precision, or NEUROSYM_DEVICE=cpu."
        ) from error
    return size // 2


def at_once(size: int) -> int:
    """`size`, or the stated batch size if that is less. `within_memory` halves it if need be."""
    _latest.set(size := max(1, min(size, pass_options().batch_size or size)))
    return size


def within_memory(step: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Start a step again, in batches of half the size, whenever memory runs out.

    It is for steps that keep a batch's graph or replay it, and must leave their arguments as
    they were. A plain pass goes on from where it is: see `mapping`.
    """

    @wraps(step)
    def run(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        size = None
        while True:
            token = _latest.set(0)
            try:
                with running(size):
                    return step(*arguments, **options)
            except (RuntimeError, MemoryError) as error:
                # A step that does not follow the stated size must still come to an end.
                size = halved(min(_latest.get(), size or _latest.get()), error)
            finally:
                _latest.reset(token)

    return run
