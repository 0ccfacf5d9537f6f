"""Solve a 0-1 program with HiGHS, and return by a deadline."""

import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from scipy.optimize import Bounds, milp

from neurosym.core.arrays import Array, Bools

_SHARE = 0.8
"""Of the time left, what HiGHS is told that it has."""
_INFEASIBLE = 2


def minimise(
    costs: Array, constraints: Any, deadline: float, low: Any = 0, high: Any = 1
) -> tuple[Bools | None, bool]:
    """The best solution found before `time.monotonic()` reaches the deadline, and whether the
    search ended. HiGHS looks at its clock only between stages, so it is not waited for."""
    if (left := deadline - time.monotonic()) <= 0:
        return None, False
    worker = ThreadPoolExecutor(1)
    options = {"time_limit": _SHARE * left, "mip_rel_gap": 0, "presolve": False}
    running = worker.submit(
        milp,
        costs,
        constraints=constraints,
        integrality=1,
        bounds=Bounds(low, high),
        options=options,
    )
    worker.shutdown(wait=False)
    try:
        result = running.result(min(left, 1e6))
    except TimeoutError:
        return None, False
    return None if result.x is None else result.x > 0.5, result.status in (0, _INFEASIBLE)
