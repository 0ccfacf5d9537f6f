"""Relational induction: public tasks, planted rules, random labels, and ten times the examples.

python benchmarks/relational.py [public | planted | random | scale] [SEED]
"""

import os
import random
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import relational_tasks as tasks

import neurosym as ns

DATA = Path(os.environ.get("NEUROSYM_DATA", "../shared/data")) / "relational"
PUBLIC = "trains1", "trains3", "zendo1", "zendo2", "alzheimer_toxic"


def timed(background: str | Path, examples: str | Path) -> tuple[ns.RelationalTheory, float]:
    start = time.process_time()
    return ns.induce_relational(background, examples), time.process_time() - start


def whole_process(folder: Path) -> float:
    """The processor time of the command."""
    files = "--background", folder / "background.lp", "--examples", folder / "examples.lp"
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with tempfile.TemporaryDirectory() as scratch:
        command = (
            sys.executable,
            "-m",
            "neurosym",
            "induce",
            *files,
            "--out",
            f"{scratch}/theory.lp",
        )
        subprocess.run(command, check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])


def flipped(examples: str, seed: int) -> str:
    """With 5% of the labels wrong."""
    lines = examples.splitlines()
    for at in random.Random(seed).sample(range(len(lines)), len(lines) // 20):
        lines[at] = ("neg" if lines[at].startswith("pos") else "pos") + lines[at][3:]
    return "\n".join(lines)


def shuffled(examples: str, seed: int) -> str:
    signs, atoms = map(list, zip(*re.findall(r"(pos|neg)(.*)", examples), strict=True))
    random.Random(seed).shuffle(signs)
    return "\n".join(map(str.__add__, signs, atoms))


def public(seed: int) -> None:
    ns.induce_relational("p(a).", "pos(f(a)). neg(f(b)).")
    for name in PUBLIC:
        folder = DATA / name
        background, examples = folder / "background.lp", folder / "examples.lp"
        test = max(folder.glob("*background.lp")), folder / "test_examples.lp"
        theory, seconds = timed(background, examples)
        print(
            f"{name}: {theory.score(*test).value:.1%}, {theory.size} literals, "
            f"warm {seconds:.2f} s, cold {whole_process(folder):.2f} s",
            flush=True,
        )
        if name != "alzheimer_toxic":
            noisy = (
                timed(background, flipped(examples.read_text(), seed + n))[0] for n in range(3)
            )
            print("    with 5% wrong:", *(f"{one.score(*test).value:.1%}" for one in noisy))


def planted(seed: int) -> None:
    named = [(name, *task) for name, task in tasks.PLANTED.items()]
    for name, world, rules in *named, *tasks.random_rules(seed):
        test, line = tasks.make(world, rules, 500, seed + 1000), f"{name:18}"
        for noise in 0, 0.05:
            task = tasks.make(world, rules, 400, seed, noise)
            if "neg" in task.examples:
                theory, seconds = timed(*task)
                line += f"  {tasks.agreement(theory.to_asp(), test):6.1%} in {seconds:4.1f} s"
        print(line, flush=True)


def random_labels(seed: int) -> None:
    for name in PUBLIC:
        examples = (DATA / name / "examples.lp").read_text()
        runs = [
            timed(DATA / name / "background.lp", shuffled(examples, seed + n)) for n in range(4)
        ]
        seconds = sum(seconds for _, seconds in runs) / len(runs)
        print(
            f"{name}: rules in {sum(bool(t.rules) for t, _ in runs)} of 4, {seconds:.1f} s",
            flush=True,
        )


def scale(seed: int) -> None:
    _, world, rules = list(tasks.random_rules(seed))[1]
    for count in 1000, 10_000:
        task = tasks.make(world, rules, count, seed, 0.05)
        theory, seconds = timed(*task)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
        print(
            f"{count:,} examples, {task.background.count('.'):,} facts: {seconds:.1f} s, {peak} MB"
        )
        print(theory, flush=True)


if __name__ == "__main__":
    parts = {"public": public, "planted": planted, "random": random_labels, "scale": scale}
    for part in sys.argv[1:2] or parts:
        parts[part](int(sys.argv[2]) if sys.argv[2:] else 0)
