"""The tutorial, run as written on Waterbirds, and the exported model beside DFR on the test split.

python benchmarks/waterbirds.py
"""

import contextlib
import re
import subprocess
import tempfile
from pathlib import Path

import bird_sets
import numpy as np
from dfr import fit_dfr, worst_group

import neurosym as ns

TUTORIAL = Path(__file__).resolve().parent.parent / "docs" / "tutorial.md"


def main():
    blocks = re.findall(r"^```(python|shell)\n(.*?)^```", TUTORIAL.read_text(), re.S | re.M)
    task, names = bird_sets.waterbirds(0, "validation"), {}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("waterbirds").symlink_to(bird_sets.DATA / "waterbirds")
        for language, block in blocks:
            if language == "python":
                exec(block, names)
            else:
                print("exit status", subprocess.run(["bash", "-ec", block]).returncode, flush=True)
        test = ns.load_data("waterbirds/metadata.csv", where="split == 2")
        labels = test.labels.astype(int)
        for weights in "birds.pt", "fixed.safetensors":
            model = ns.load_model(bird_sets.BACKBONE, weights)
            predicted = ns.capture(model, test).logits.argmax(1)
            worst = worst_group(predicted, labels, test.columns["place"].to_numpy())
            print(f"{weights}: worst group {worst:.1%}, all {(predicted == labels).mean():.1%}")
    audit, test = task.audit, task.test
    peers = (fit_dfr(audit.x, audit.y, audit.group, seed) for seed in range(5))
    scores = [worst_group(peer(test.x), test.y, test.group) for peer in peers]
    print(f"DFR: worst group {np.mean(scores):.1%} ({min(scores):.1%} to {max(scores):.1%})")


if __name__ == "__main__":
    main()
