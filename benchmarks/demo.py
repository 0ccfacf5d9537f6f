"""The demo on several seeds, through the command line.

python benchmarks/demo.py [FIRST_SEED]
"""

import json
import subprocess
import sys
import tempfile
import time

import pandas as pd


def run(seed):
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "neurosym", "demo", "--out", out, "--seed", str(seed)]
        start = time.perf_counter()
        printed = subprocess.run([*command, "--json"], capture_output=True, check=True).stdout
        return json.loads(printed)["demo"] | {"seconds": time.perf_counter() - start}


if __name__ == "__main__":
    first = int(sys.argv[1]) if len(sys.argv) > 1 else 1
    seeds = range(first, first + 5)
    table = pd.DataFrame(map(run, seeds), seeds).drop(columns=["hidden_rule", "fresh_scenes"])
    print(table.round(3).to_string())
