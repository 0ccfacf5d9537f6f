"""Progress of long steps, shown on stderr while `shown` is active and silent otherwise."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TextColumn

_bars: ContextVar[Progress | None] = ContextVar("bars", default=None)
_LOG_SECONDS = 15


@contextmanager
def shown(enabled: bool = True) -> Iterator[None]:
    """Show the steps that run inside the block."""
    if not enabled or _bars.get() is not None:
        yield
        return
    _, *columns = Progress.get_default_columns()
    bars = Progress(
        TextColumn("{task.description}", markup=False),
        *columns,
        MofNCompleteColumn(),
        console=Console(stderr=True, markup=False, highlight=False),
        transient=True,
        redirect_stdout=False,
    )
    token = _bars.set(bars)
    try:
        yield
    finally:
        _bars.reset(token)


@contextmanager
def hidden() -> Iterator[None]:
    """Keep quiet about the steps inside the block, as a step made of very many does."""
    token = _bars.set(None)
    try:
        yield
    finally:
        _bars.reset(token)


@contextmanager
def step(title: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Announce a step, and yield a function that takes the units of work just done."""
    bars = _bars.get()
    if bars is None:
        yield lambda _: None
        return
    live, done, logged = bars.console.is_interactive, 0, time.monotonic()
    task = bars.add_task(title, total=total)

    def advance(units: int) -> None:
        nonlocal done, logged
        done += units
        bars.advance(task, units)
        if not live and total and time.monotonic() - logged > _LOG_SECONDS:
            bars.console.print(f"{title}: {done}/{total}")
            logged = time.monotonic()

    if live:
        bars.start()
    else:
        bars.console.print(title)
    try:
        yield advance
    finally:
        bars.remove_task(task)
        if live and not bars.tasks:
            bars.stop()
