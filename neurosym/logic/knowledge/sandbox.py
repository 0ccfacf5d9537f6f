"""Run a job on a user's program in a child process, under limits of time and memory.

clingo's grounder cannot be interrupted, so the only way to stop it is to end its process. The
child is a fresh interpreter that imports clingo and the job's module, and nothing of the caller's.
"""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from neurosym.core.errors import InputError, LimitError

_OUT_OF_TIME, _OUT_OF_MEMORY = 70, 71
_GRACE_SECONDS = 10


class Limits(NamedTuple):
    """What a user's program may take to be read, ground and solved."""

    seconds: float = 20
    megabytes: int = 2048


LIMITS = Limits()


def run(job: Callable[..., Any], limits: Limits, *arguments: object) -> Any:
    """Call a module-level function in a child. Arguments and result travel as JSON."""
    home = str(Path(__file__).parents[3])
    paths = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), home]))
    try:
        child = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=json.dumps([job.__module__, job.__name__, limits, arguments]).encode(),
            capture_output=True,
            timeout=limits.seconds + _GRACE_SECONDS,
            env={**os.environ, "PYTHONPATH": paths},
        )
        status = child.returncode
    except subprocess.TimeoutExpired:
        status = _OUT_OF_TIME
    passed = {
        _OUT_OF_TIME: f"{limits.seconds:g} seconds",
        _OUT_OF_MEMORY: f"{limits.megabytes} MB of memory",
    }
    if status in passed:
        raise LimitError(
            f"The program was stopped at the limit of {passed[status]}. "
            "Look for a rule that grounds without end, like `n(X+1) :- n(X).`, or raise the limit."
        )
    if status:
        cause = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise LimitError(f"clingo could not handle the program: {cause or f'status {status}'}.")
    reply = json.loads(child.stdout)
    if "error" in reply:
        raise InputError(reply["error"])
    return reply["result"]


def _watch(limits: Limits) -> None:
    """End this process at a limit, even if the parent has gone."""
    deadline = time.monotonic() + limits.seconds
    time.sleep(0.1)  # Most jobs are done by now, and never pay for the import.
    import psutil

    process = psutil.Process()
    while time.monotonic() < deadline:
        if process.memory_info().rss > limits.megabytes << 20:
            os._exit(_OUT_OF_MEMORY)
        time.sleep(0.05)
    os._exit(_OUT_OF_TIME)


def _serve() -> None:
    module, name, limits, arguments = json.load(sys.stdin.buffer)
    threading.Thread(target=_watch, args=[Limits(*limits)], daemon=True).start()
    try:
        reply = {"result": getattr(import_module(module), name)(*arguments)}
    except InputError as error:
        reply = {"error": str(error)}
    except RecursionError:
        reply = {"error": "The program nests its terms more than 200 deep."}
    except MemoryError:
        os._exit(_OUT_OF_MEMORY)
    print(json.dumps(reply), flush=True)
    os._exit(0)  # Freeing a large ground program would take as long as building it.


if __name__ == "__main__":
    _serve()
