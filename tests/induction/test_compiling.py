import os
import subprocess
import sys

import pytest
from joblib import cpu_count

SCRIPT = """
import pathlib, sys, numpy as np, neurosym as ns
from neurosym.logic.induction import compiling, conjunctions, counts, selection

assert not compiling._is_compiled()
sys.path.append(pathlib.Path("src"))
compiling.compile_ahead()
table = np.random.default_rng(1).random((2000, 60)) < 0.5
facts = ns.Facts.of(table, list(map(str, range(60))), predicted=table[:, :9].sum(1) > 4)
ns.induce(facts, max_size=6)
for kernel in conjunctions.grow, conjunctions.climb, counts.grow_count, selection._patterns:
    assert kernel.stats.cache_hits and not kernel.stats.cache_misses, kernel
conjunctions.grow.overloads.clear()
assert compiling._is_compiled()
"""


@pytest.mark.skipif(cpu_count() == 1, reason="there is no other core")
def test_another_process_compiles_the_searches_once(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", SCRIPT], env=environment, check=True)
