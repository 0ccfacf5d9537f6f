"""The first time, compile the searches on another core while the caller does other work.

That takes several seconds once after installing, and numba then keeps the machine code on disk.
"""

import atexit
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from neurosym.core.running import cores
from neurosym.logic.induction import conjunctions

_EVERY_KERNEL = """
import numpy, neurosym
table = numpy.random.default_rng(0).random((1200, 12)) < 0.5
labels = table[:, :5].sum(1) + 2 * table[:, -1] > 3
neurosym.induce(neurosym.Facts.of(table[:, :-1], "abcdefghijk", predicted=labels), max_size=3)
"""
_compilers: list[subprocess.Popen[bytes]] = []


def compile_ahead() -> None:
    """Start that, if it is needed. Should it fail, kernels are compiled on first use."""
    if _compilers or _is_compiled() or getattr(sys, "frozen", False) or cores() == 1:
        return
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, filter(None, sys.path)))}
    command, nowhere = [sys.executable, "-P", "-c", _EVERY_KERNEL], subprocess.DEVNULL
    with suppress(OSError):
        compiler = subprocess.Popen(command, stdout=nowhere, stderr=nowhere, env=environment)
        _compilers.append(compiler)
        atexit.register(compiler.terminate)


def await_kernels() -> None:
    """Wait for a compiler that is at work, and do not repeat what it does."""
    for compiler in _compilers:
        compiler.wait()


def _is_compiled() -> bool:
    search: Any = conjunctions.grow
    written = Path(conjunctions.__file__).stat().st_mtime
    kept = Path(search.stats.cache_path).glob("conjunctions.grow-*.nbi")
    return bool(search.signatures) or any(file.stat().st_mtime >= written for file in kept)
