import clingo
import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def flags():
    """A table of independent Boolean columns c0, c1, ..."""

    def make(rows, columns, seed=0, share=0.5):
        table = np.random.default_rng(seed).random((rows, columns)) < share
        return pd.DataFrame(table, columns=[f"c{at}" for at in range(columns)])

    return make


@pytest.fixture
def noisy():
    def flip(labels, share=0.05):
        return labels ^ (np.random.default_rng(99).random(len(labels)) < share)

    return flip


@pytest.fixture(scope="session")
def solved():
    """The sorted (sample, class) pairs of the one answer set of some programs."""

    def solve(*programs):
        control = clingo.Control(["--warn=none", "--models=0"])
        control.add("\n".join(programs))
        control.ground([("base", [])])
        with control.solve(yield_=True) as models:
            (atoms,) = [model.symbols(shown=True) for model in models]
        return sorted(tuple(argument.string for argument in atom.arguments) for atom in atoms)

    return solve
