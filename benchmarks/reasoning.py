"""Time abduction, queries and the cold commands, and check ConceptNet against animal attributes.

python benchmarks/reasoning.py [rules] [head] [query] [cold] [conceptnet] [--seed N]
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import clingo
import numpy as np
from planted import correlated_concepts, prototypes

import neurosym as ns
from neurosym.core.files import to_json
from neurosym.core.theory import Rule, Score, Term, Theory

DATA = Path(os.environ.get("NEUROSYM_DATA", "../shared/data"))
NAMES = [f"c{at}" for at in range(112)]


def processor_seconds():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def clocked(call, *arguments, **options):
    """The result, and the milliseconds of processor time that it took, children included."""
    start = processor_seconds()
    result = call(*arguments, **options)
    return result, 1000 * (processor_seconds() - start)


def report(title, model, rows, **options):
    """Median and worst time of a warm call, over the rows."""
    first = clocked(ns.explain, model, rows[0], seconds=2, **options)[1]
    runs = [clocked(ns.explain, model, row, seconds=2, **options) for row in rows[1:]]
    times = [milliseconds for _, milliseconds in runs]
    size = np.median([len(found.literals) for found, _ in runs])
    unproven = sum(found.guarantee == "unproven" for found, _ in runs)
    print(
        f"  {title:16} median {np.median(times):7.2f} ms, worst {max(times):7.1f}, "
        f"first {first:6.1f}; {size:.0f} literals; {unproven} of {len(runs)} unproven"
    )


def one_shot_reason(theory, row):
    """The usual way: ground theory.lp afresh for each fact that might be left out."""
    program, outcome, kept = theory.to_asp(), theory.predict(row)[0], dict(row)
    for name in row:
        trial = {other: value for other, value in kept.items() if other != name}
        free = "".join(f'{{ holds(s,"{other}") }}.' for other in row if other not in trial)
        true = "".join(f'holds(s,"{other}").' for other, value in trial.items() if value)
        control = clingo.Control(["--warn=none"])
        control.add(f'{program} sample(s). {free} {true} :- class(s,"{outcome}").')
        control.ground([("base", [])])
        if control.solve().unsatisfiable:
            kept = trial
    return kept


def conjunctions(rng, table, classes, length):
    """200 ranked rules. Each is part of some row, half of it concepts that the row has."""
    rules = []
    for row in table[rng.choice(len(table), 200)]:
        chosen = rng.choice(
            len(row), length, replace=False, p=np.where(row, 1 / row.sum(), 1 / (~row).sum()) / 2
        )
        terms = tuple(Term(NAMES[at], bool(row[at])) for at in chosen)
        rules.append(Rule(str(rng.integers(1, classes)), terms, length))
    return Theory(tuple(rules), (Score("0"),))


def rules(seed):
    table = correlated_concepts(1000, 112, rng := np.random.default_rng(seed))
    rows = [dict(zip(NAMES, row.tolist(), strict=True)) for row in table[:21]]
    for classes, length in (2, 4), (10, 4), (200, 4), (2, 10):
        theory = conjunctions(rng, table, classes, length)
        print(f"200 rules of {length} literals, {classes} classes")
        report("subset-minimal", theory, rows)
        report("smallest", theory, rows, smallest=True)
        report("why-not", theory, rows, why_not="0")
        print(f"  one-shot clingo  {clocked(one_shot_reason, theory, rows[1])[1]:.0f} ms")


def head(seed):
    work = prototypes(seed)
    rates = np.array([work.train[work.labels == k].mean(axis=0) for k in range(200)])
    rates = rates.clip(0.05, 0.95)
    weights, bias = np.log(rates / (1 - rates)), np.log(1 - rates).sum(axis=1)
    for classes in 2, 20, 200:
        model = ns.LinearHead(weights[:classes], bias[:classes], NAMES)
        rows = work.test[(work.truth < classes) & (work.truth != 1)][:11].to_numpy(float)
        print(f"linear head, {classes} classes")
        report("subset-minimal", model, rows)
        report("smallest", model, rows, smallest=True)
        report("why-not", model, rows, why_not=1)


def random_run(seed, rows):
    rng = np.random.default_rng(seed)
    labels = rng.choice(["zebra", "horse", "other"], (2, rows))
    table = rng.random((rows, 200), np.float32) ** 2
    facts = ns.Facts.of(
        table, [f"c{at}" for at in range(200)], labels=labels[0], predicted=labels[1]
    )
    rule = Rule("zebra", (Term("c0"), Term("c1", False)), 2)
    return facts, Theory((rule, Rule("horse", (Term("c2"),), 1)), (Score("other"),))


def command(*arguments):
    words = [sys.executable, "-m", "neurosym", *map(str, arguments)]
    return clocked(subprocess.run, words, capture_output=True, check=True)[1]


def saved(folder, facts, theory):
    facts.save(folder / "facts.safetensors")
    theory.save(folder / "theory.lp")
    (folder / "audit.json").write_text(to_json({"format": "neurosym.run", "version": 1}))
    return folder


GOALS = (
    'holds(S,"c0"), not label(S,"zebra")',
    'class(S,"zebra"), not predicted(S,"zebra")',
    'confidence(S,"c5",P), P > 98',
    'N = #count { S : holds(S,"c0"), holds(S,"c1") }',
    'holds(S,"c0"), holds(S,"c1"), holds(S,"c2"), not holds(S,"c3"), label(S,K)',
    'holds("17",C)',
)


def query(seed):
    for rows in 10_000, 100_000:
        facts, theory = random_run(seed, rows)
        print(f"{rows} samples by 200 concepts")
        with tempfile.TemporaryDirectory() as folder:
            run = saved(Path(folder), facts, theory)
            for goal in GOALS:
                warm = clocked(ns.query, facts, goal, theory=theory)[1]
                print(
                    f"  call {warm:5.0f} ms, command {command('query', run, goal):5.0f} ms: {goal}"
                )
        if rows == 10_000:
            control = clingo.Control(["--warn=none"])
            program = f"{facts.to_asp()} answer(S) :- {GOALS[0]}."
            whole = clocked(control.add, program)[1] + clocked(control.ground, [("base", [])])[1]
            print(f"  clingo on all of facts.lp: {whole:.0f} ms")


def cold(seed):
    with tempfile.TemporaryDirectory() as folder:
        run = saved(Path(folder), *random_run(seed, 500))
        for name, *rest in (
            ("explain", 7),
            ("explain", 7, "--why-not", "zebra", "--kb", "birds"),
            ("prove", 7),
            ("query", GOALS[0]),
            ("query", GOALS[0], "--kb", "birds"),
        ):
            median = np.median([command(name, run, *rest) for _ in range(3)])
            print(f"{median:5.0f} ms: {name} RUN", *rest)


def conceptnet(_):
    """The first 25 animals chose how far features are inherited, so the others are scored."""
    net, took = clocked(ns.load_conceptnet, DATA / "conceptnet/assertions_omcs100k.csv.gz")
    animals, traits = (
        (DATA / "awa" / name).read_text().split()[1::2]
        for name in ("classes.txt", "predicates.txt")
    )
    truth = np.loadtxt(DATA / "awa/predicate-matrix-binary.txt")[25:] > 0
    said = np.array([[bool(net.support(k, trait)) for trait in traits] for k in animals[25:]])
    print(
        f"read in {took:.0f} ms; {said.sum()} pairs supported, precision {truth[said].mean():.0%}, "
        f"recall {said[truth].mean():.0%}, base rate {truth.mean():.0%}"
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (rules, head, query, cold, conceptnet)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    for name in given.parts:
        parts[name](given.seed)
