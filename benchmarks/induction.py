"""Time and score the whole default `ns.induce` call beside CART, RIPPER and FOLD-RM.

python benchmarks/induction.py [--peers cart ripper fold-rm] [--limit SECONDS] [WORK ...]
"""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from induction_peers import Result, best_of, cart, fold_rm, ripper
from sklearn import datasets
from sklearn.model_selection import train_test_split

import neurosym as ns

DATA = Path(os.environ.get("NEUROSYM_DATA", "../shared/data")).resolve()
sys.path.append(str(DATA.parent))
import workloads  # noqa: E402

PLANTED_LEAVES = {"planted-2k": 56, "planted-20k": 192, "planted-200k": 768}
"""CART's sizes on the planted workloads, where a search for them would take many minutes."""


class Case(NamedTuple):
    train: pd.DataFrame
    labels: np.ndarray
    test: pd.DataFrame
    truth: np.ndarray
    rules: frozenset | None = None


def synthetic(make, seeds, *arguments, **options):
    for seed in seeds:
        work = make(*arguments, **options, seed=seed)
        train, test = (pd.DataFrame(x).rename(columns=str) for x in (work.x_train, work.x_test))
        yield Case(train, work.y_train, test, work.y_test, work.rules)


def splits(table, labels, count):
    for seed in range(1000, 1000 + count):
        a, b, y, truth = train_test_split(
            table, np.asarray(labels), test_size=0.3, random_state=seed, stratify=labels
        )
        yield Case(a, y, b, truth)


def bundled(name, count):
    return splits(*getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True), count)


def generated(classes):
    x, y = datasets.make_classification(
        4000, 20, n_informative=8, n_classes=classes, random_state=1000
    )
    return splits(pd.DataFrame(x).rename(columns=str), y, 3)


def uci(name):
    table = ns.read_table(DATA / "uci" / f"{name}.arff")
    return splits(table.iloc[:, :-1], table.iloc[:, -1], 5)


def monks(problem):
    a, b = (ns.read_table(DATA / f"uci/monks-{problem}.{part}.arff") for part in ("train", "test"))
    b.columns = a.columns
    yield Case(a.iloc[:, 1:], np.asarray(a["class"]), b.iloc[:, 1:], np.asarray(b["class"]))


def cub():
    table = ns.read_table(DATA / "cub" / "image_attributes.csv")
    train, x, y = table["split"] == "train", table.iloc[:, 6:] > 0, table["class_id"].to_numpy()
    yield Case(x[train], y[train], x[~train], y[~train])


planted = partial(synthetic, workloads.planted_dnf, noise=0.05)
WORK = {
    "planted-2k": partial(planted, range(20), 2_000, 112),
    "planted-20k": partial(planted, range(1, 4), 20_000, 500),
    "planted-200k": partial(planted, [1], 200_000, 500),
    "many-classes": partial(synthetic, workloads.many_classes, [2]),
    "relu-teacher": partial(synthetic, workloads.relu_teacher, [1, 2]),
    "cub": cub,
    **{f"monks-{problem}": partial(monks, problem) for problem in (1, 2, 3)},
    **{name: partial(uci, name) for name in ("tic-tac-toe", "mushroom", "kr-vs-kp", "vote")},
    **{name: partial(bundled, name, 10) for name in ("iris", "wine", "breast_cancer")},
    "digits": partial(bundled, "digits", 3),
    **{f"clusters-{classes}": partial(generated, classes) for classes in (2, 5)},
}


def ours(train, labels, test, repeats):
    table = train.assign(target=labels)
    theory, seconds = best_of(repeats, lambda: ns.induce(table, target="target"))
    rules = None
    if theory.default == "0" and all(rule.is_conjunction for rule in theory.rules):
        place = {name: at for at, name in enumerate(train)}
        bodies = ([(place.get(t.concept), t.value) for t in rule.terms] for rule in theory.rules)
        rules = frozenset(map(frozenset, bodies))
    return Result(theory.predict(test), theory.size, seconds, rules)


def limited(peer, seconds, *tables):
    """A slow peer's result, unless it passes a limit of processor time."""

    def stop(*_):
        raise TimeoutError

    signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        return peer(*tables)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def compare(name, peers, limit):
    cases = list(WORK[name]())
    is_planted = name.startswith("planted")
    repeats = 3 if is_planted else 1
    learners = {
        "neurosym": partial(ours, repeats=repeats),
        "cart": partial(cart, leaves=PLANTED_LEAVES.get(name), repeats=repeats),
        "ripper": partial(limited, ripper, limit),
        "fold-rm": partial(limited, fold_rm, limit),
    }
    own = None
    for learner in "neurosym", *peers:
        try:
            results = [learners[learner](*case[:3]) for case in cases]
        except TimeoutError:
            print(f"| {name} | {learner} | | | over {limit} s | | |", flush=True)
            continue
        if results[0] is None:
            continue
        pairs = list(zip(results, cases, strict=True))
        accuracy = np.mean([np.mean(result.predicted == case.truth) for result, case in pairs])
        exact = sum(result.rules == case.rules for result, case in pairs)
        seconds = np.mean([result.seconds for result in results])
        own = own or seconds
        cells = (
            f"{accuracy:.1%}",
            f"{np.mean([result.literals for result in results]):,.0f}",
            f"{1000 * seconds:,.1f} ms",
            f"{seconds / own:.2f}x",
            f"{exact} of {len(cases)}" if is_planted and learner != "fold-rm" else "",
        )
        print(f"| {name} | {learner} | {' | '.join(cells)} |", flush=True)


def command(*arguments, **environment):
    """Seconds and peak megabytes of a command in a new process."""

    def run():
        # A child's own high-water mark starts afresh, unlike the figure that wait4 gives.
        report = "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
        code = f"import atexit, neurosym.cli.main as m; atexit.register(lambda: {report}); m.main()"
        line = [sys.executable, "-c", code, *map(str, arguments)]
        done = subprocess.run(line, env=os.environ | environment, capture_output=True, check=True)
        return int(done.stdout.split()[-1]) / 1024

    megabytes, seconds = best_of(1, run, time.perf_counter)
    return f"{seconds:.2f} s | {megabytes:,.0f} MB"


def cold(rows, concepts, first=False):
    work = workloads.planted_dnf(rows, concepts, noise=0.05, seed=1)
    with tempfile.TemporaryDirectory() as folder:
        table, theory = Path(folder, "table.csv"), Path(folder, "theory.lp")
        text = np.full((rows, 2 * concepts + 2), ord(","), np.uint8)
        text[:, :-2:2], text[:, -2], text[:, -1] = work.x_train, work.y_train, ord("\n")
        text[:, ::2] += ord("0")
        with table.open("wb") as file:
            file.write(",".join([*(f"c{at}" for at in range(concepts)), "y\n"]).encode())
            text.tofile(file)
        induce = "induce", table, "--target", "y", "--out", theory
        size = f"{rows:,} x {concepts}"
        if first:
            print(f"| induce, compiling | {size} | {command(*induce, NUMBA_CACHE_DIR=folder)} |")
        print(f"| induce | {size} | {command(*induce)} |")
        print(f"| predict | {size} | {command('predict', theory, table)} |", flush=True)


COLD = {
    "cold-2k": partial(cold, 2_000, 112, first=True),
    "cold-20k": partial(cold, 20_000, 500),
    "cold-200k": partial(cold, 200_000, 500),
    "cold-1m": partial(cold, 1_000_000, 500),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", nargs="*", help=f"any of {', '.join(WORK | COLD)}; default: all")
    parser.add_argument("--peers", nargs="*", default=["cart", "ripper", "fold-rm"])
    parser.add_argument("--limit", type=int, default=30, help="seconds for a fit of a slow peer")
    options = parser.parse_args()
    ours(*next(WORK["monks-2"]())[:3], repeats=1)
    print("| work | learner | accuracy | literals | fit | against ours | exact |")
    print("|---" * 7 + "|")
    for name in options.work or WORK | COLD:
        if name in COLD:
            COLD[name]()
        else:
            compare(name, options.peers, options.limit)


if __name__ == "__main__":
    main()
