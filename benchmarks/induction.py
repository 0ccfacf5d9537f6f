"""Time and score the whole default `ns.induce` call beside other learners.

python benchmarks/induction.py [--peers cart boosting ripper fold-rm] [--limit SECONDS] [WORK ...]

The planted workloads and scikit-learn's tables need no files. Other work is skipped without them.
"""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from induction_peers import Result, best_of, boosting, cart, fold_rm, ripper
from planted import Split, linear_classes, planted_rules, prototypes, small_network
from sklearn import datasets
from sklearn.model_selection import train_test_split

import neurosym as ns
from neurosym.logic.induction import shaping
from neurosym.logic.induction.selection import Selection, select

DATA = Path(os.environ.get("NEUROSYM_DATA", "../shared/data")).resolve()

FIXED_LEAVES = {"planted-200k": 768}
"""CART's size, where a search for it would take many minutes."""


def seeded(make, count, *arguments, **options):
    return (make(*arguments, **options, seed=seed) for seed in range(1000, 1000 + count))


def splits(table, labels, count):
    for seed in range(1000, 1000 + count):
        a, b, y, truth = train_test_split(
            table, np.asarray(labels), test_size=0.3, random_state=seed, stratify=labels
        )
        yield Split(a, y, b, truth)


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


def public(name, target, count):
    table = ns.read_table(DATA / "tables" / f"{name}.csv").drop(columns="id", errors="ignore")
    return splits(table.drop(columns=target), table[target], count)


def monks(problem):
    a, b = (ns.read_table(DATA / f"uci/monks-{problem}.{part}.arff") for part in ("train", "test"))
    b.columns = a.columns
    yield Split(a.iloc[:, 1:], np.asarray(a["class"]), b.iloc[:, 1:], np.asarray(b["class"]))


def cub():
    table = ns.read_table(DATA / "cub" / "image_attributes.csv")
    train, x, y = table["split"] == "train", table.iloc[:, 6:] > 0, table["class_id"].to_numpy()
    yield Split(x[train], y[train], x[~train], y[~train])


WORK = {
    "planted-2k": partial(seeded, planted_rules, 10, 2_000, 112),
    "planted-20k": partial(seeded, planted_rules, 2, 20_000, 500),
    "planted-200k": partial(seeded, planted_rules, 1, 200_000, 500),
    "prototypes": partial(seeded, prototypes, 1),
    "small-network": partial(seeded, small_network, 1),
    "linear-2k": partial(seeded, linear_classes, 1, rows=2_000),
    "linear-20k": partial(seeded, linear_classes, 1, rows=20_000),
    "adult": partial(public, "adult", "label", 2),
    "credit": partial(public, "credit", "label", 20),
    "heloc": partial(public, "heloc", "RiskPerformance", 3),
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
    try:
        cases = list(WORK[name]())
    except ns.InputError as error:
        print(f"Skipped {name}: {error}", file=sys.stderr)
        return
    is_planted = name.startswith("planted")
    repeats = 3 if is_planted else 1
    learners = {
        "neurosym": partial(ours, repeats=repeats),
        "cart": partial(cart, leaves=FIXED_LEAVES.get(name), repeats=repeats),
        "boosting": boosting,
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
            f"{exact} of {len(cases)}"
            if is_planted and learner not in ("fold-rm", "boosting")
            else "",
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
    work = planted_rules(rows, concepts, seed=1000)
    with tempfile.TemporaryDirectory() as folder:
        table, theory = Path(folder, "table.csv"), Path(folder, "theory.lp")
        text = np.full((rows, 2 * concepts + 2), ord(","), np.uint8)
        text[:, :-2:2], text[:, -2], text[:, -1] = work.train, work.labels, ord("\n")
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


def selection():
    """Lists of rules with clingo's selection and without it, at three limits on size."""
    for name in "kr-vs-kp", "tic-tac-toe", "clusters-2", "digits":
        cases, cells = list(WORK[name]())[:2], []
        for size, chooser in product(
            (10, 30, None), (lambda _, draft, __: Selection(draft), select)
        ):
            shaping.select = chooser
            theories = [
                ns.induce(
                    a.assign(y=y), "y", forms="dnf", max_size=size, held_out=b.assign(y=truth)
                )
                for a, y, b, truth, _ in cases
            ]
            fidelity, literals = np.mean([(t.fidelity, t.size) for t in theories], axis=0)
            cells.append(f"{fidelity:.1%}, {literals:.0f}")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def coverage(draws=200):
    """How often the stated interval holds the true fidelity, at 100 rows under 10% noise."""
    found = []
    for seed in range(1000, 1000 + draws):
        rng = np.random.default_rng(seed)
        x = rng.random((5100, 20)) < 0.5
        y = x[:, :6].reshape(-1, 2 + seed % 2, 3 - seed % 2).all(axis=2).any(axis=1)
        table = pd.DataFrame(x).assign(y=y ^ (rng.random(len(y)) < 0.1))
        theory, fresh = ns.induce(table[:100], "y"), table[100:]
        stated, true = theory.fidelity_interval, np.mean(theory.predict(fresh) == fresh.y)
        found.append((stated.low <= true <= stated.high, stated.high - stated.low))
    print(
        "Covered in {:.1%} of draws, with a mean width of {:.0%}.".format(*np.mean(found, axis=0))
    )


STUDIES = {
    "selection": selection,
    "coverage": coverage,
    "cold-2k": partial(cold, 2_000, 112, first=True),
    "cold-20k": partial(cold, 20_000, 500),
    "cold-200k": partial(cold, 200_000, 500),
    "cold-1m": partial(cold, 1_000_000, 500),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", nargs="*", help=f"any of {', '.join(WORK | STUDIES)}; default: all")
    parser.add_argument("--peers", nargs="*", default=["cart", "boosting", "ripper", "fold-rm"])
    parser.add_argument("--limit", type=int, default=30, help="seconds for a fit of a slow peer")
    options = parser.parse_args()
    ours(*next(WORK["wine"]())[:3], repeats=1)  # Loads the compiled search.
    print("| work | learner | accuracy | literals | fit | against ours | exact |")
    print("|---" * 7 + "|")
    for name in options.work or WORK | STUDIES:
        if name in STUDIES:
            STUDIES[name]()
        else:
            compare(name, options.peers, options.limit)


if __name__ == "__main__":
    main()
