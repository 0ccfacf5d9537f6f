"""Time every command and public function on a small input and on one ten times as large.

    python benchmarks/interfaces [PATTERN...] [--repeat N] [--profile small|large] [--keep FOLDER]

A pattern is a job's name, with shell wildcards: `debug`, `'Theory.*'`, `'neurosym language *'`.
"""

import argparse
import compileall
import cProfile
import inspect
import logging
import os
import pstats
import resource
import shlex
import subprocess
import sys
import tempfile
import time
import traceback
from contextlib import chdir, redirect_stderr, redirect_stdout, suppress
from fnmatch import fnmatchcase
from functools import cache, partial
from io import StringIO
from pathlib import Path
from string import Formatter

os.environ |= {"OMP_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "1", "HF_HUB_OFFLINE": "1"}
os.environ |= {"NEUROSYM_CACHE_GB": "0", "NEUROSYM_NAMES": "0", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}

import typer
from audits import Audits
from jobs import COMMANDS, FLOORS, FUNCTIONS, UNTIMED
from pictures import Pictures
from tables import Tables
from texts import Texts

import neurosym as ns
from neurosym.cli.main import build, main

BRIEF = 1.0
"""A call that takes fewer seconds is repeated until they are used up, at most 20 times."""


class Inputs(Tables, Pictures, Texts, Audits):
    """Each is made when a job first names it."""

    def __init__(self, folder, scale):
        self.folder, self.scale = folder, scale


def command_names(command=None, name="neurosym"):
    """Every command, and with `--help` every command and group."""
    command = command or typer.main.get_command(build())
    yield f"{name} --help"
    if not hasattr(command, "commands"):
        yield name
    for word, below in getattr(command, "commands", {}).items():
        yield from command_names(below, f"{name} {word}")


def all_jobs():
    """{name: (job, floor)}. Exits if a public function or a command has no job."""
    commands = list(command_names())
    helps = {"start": {name: "" for name in commands if name.endswith("--help")}}
    jobs = {
        name: (job, floor)
        for table in (FUNCTIONS, COMMANDS, helps)
        for floor, group in table.items()
        for name, job in group.items()
    }
    timed = {name.partition(", ")[0].partition(".")[0] for name in jobs}
    functions = [name for name in ns.__all__ if inspect.isfunction(getattr(ns, name))]
    if missing := [name for name in (*functions, *commands) if name not in timed | UNTIMED]:
        sys.exit(f"These have no job: {', '.join(missing)}.")
    return jobs


def bound(name, job, inputs, inside=False):
    """The job as a call with no arguments. Its inputs are made here, off the clock."""
    if callable(job):
        return partial(job, *(getattr(inputs, key) for key in inspect.signature(job).parameters))
    values = {key: getattr(inputs, key) for _, key, _, _ in Formatter().parse(job) if key}
    words = [word.format(**values) for word in shlex.split(job)]
    if not name.startswith("neurosym"):
        return partial(process, *words)
    words = [*name.partition(", ")[0].split()[1:], *words]
    return partial(in_process, words) if inside else partial(process, "-m", "neurosym", *words)


def process(*words):
    done = subprocess.run([sys.executable, *words], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)


def in_process(words):
    with redirect_stdout(StringIO()), redirect_stderr(StringIO()), suppress(SystemExit):
        main(words)


def processor_seconds():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def seconds(call, repeat):
    """The least processor time of a few calls, each in an empty folder."""
    times = []
    while len(times) < repeat or (sum(times) < BRIEF and len(times) < 20):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            start = processor_seconds()
            call()
            times.append(processor_seconds() - start)
    return min(times)


@cache
def floor_seconds(floor, inputs):
    return seconds(bound(floor, FLOORS[floor], inputs), 2)


def row(name, job, floor, sizes, repeat):
    if not name.endswith("--help"):  # Loads the modules and compiles the kernels.
        seconds(bound(name, job, sizes[0], inside=True), 1)
    sized = callable(job) or "{" in job
    times = {i: seconds(bound(name, job, i), repeat) for i in sizes[: 1 + sized]}
    small, large = times[sizes[0]], times.get(sizes[1])
    cells = [f"{small:.3g}", *([f"{large:.3g}", f"{large / small:.1f}"] if large else ["", ""])]
    ratios = [f"{took / floor_seconds(floor, i):.1f}" for i, took in times.items() if floor]
    return [f"`{name}`", *cells, floor, *[*ratios, "", ""][:2]]


def table(jobs, sizes, repeat):
    """A job that fails does not stop the others, but the run ends in an error."""
    print("| job | small, s | large, s | growth | floor | small / floor | large / floor |")
    print("|---|---|---|---|---|---|---|")
    failed = []
    for name, (job, floor) in jobs.items():
        try:
            print("|", " | ".join(row(name, job, floor, sizes, repeat)), "|", flush=True)
        except Exception:
            traceback.print_exc()
            failed.append(name)
    for floor in dict.fromkeys(floor for _, floor in jobs.values() if floor):
        small, large = (floor_seconds(floor, inputs) for inputs in sizes)
        print(f"| floor: {floor} | {small:.3g} | {large:.3g} | {large / small:.1f} | | | |")
    if failed:
        sys.exit(f"These failed: {', '.join(failed)}.")


def profile(jobs, inputs):
    for name, (job, _) in jobs.items():
        call, profiler = bound(name, job, inputs, inside=True), cProfile.Profile()
        seconds(call, 1)
        seconds(partial(profiler.runcall, call), 1)
        print(name)
        pstats.Stats(profiler).sort_stats("cumulative").print_stats(45)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("patterns", nargs="*", default=["*"])
    parser.add_argument("--repeat", type=int, default=1, help="the fewest timed runs of a job")
    parser.add_argument("--profile", choices=["small", "large"], help="show where the time goes")
    parser.add_argument("--keep", type=Path, help="keep the input files here, and use them again")
    given = parser.parse_args()
    chosen = {n: j for n, j in all_jobs().items() if any(fnmatchcase(n, p) for p in given.patterns)}
    if not chosen:
        sys.exit("No job has such a name. See jobs.py.")
    logging.disable(logging.WARNING)
    compileall.compile_dir(Path(ns.__file__).parent, quiet=1)  # As pip does.
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CACHE_HOME"] = scratch
        both = [Inputs((given.keep or Path(scratch)).absolute(), scale) for scale in (1, 10)]
        if given.profile:
            profile(chosen, both[given.profile == "large"])
        else:
            table(chosen, both, given.repeat)
