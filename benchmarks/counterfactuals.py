"""Conceptual counterfactuals beside a plain per-sample loop of Abid et al.'s optimisation.

    python benchmarks/counterfactuals.py

ResNet-18, six textures, and the photos of four classes that it gets wrong. Both sides start from
the same activations, directions and limits, and run only the layers above the concepts.
"""

import os
import time
from pathlib import Path

import numpy as np
import torch
from torch import nn

import neurosym as ns
from neurosym.concepts.detection import observe
from neurosym.debugger.counterfactuals import Interventions, solve
from neurosym.debugger.scored import Scored

DATA = Path(os.environ.get("NEUROSYM_DATA", "../shared/data"))
STEPS = 100


def loop(tail, maps, vectors, limits, targets):
    """Projected gradient descent on cross-entropy with an elastic net, one error at a time."""
    found = []
    for x, limit, target in zip(maps, limits, targets, strict=True):
        weights = torch.zeros(len(vectors), requires_grad=True)
        optimiser = torch.optim.Adam([weights], 0.05)
        for _ in range(STEPS):
            optimiser.zero_grad()
            logits = tail(x[None] + (weights @ vectors).view(1, -1, *[1] * (x.ndim - 1)))
            penalty = 0.1 * weights.abs().sum() + 0.05 * weights.square().sum()
            (nn.functional.cross_entropy(logits, target[None]) + penalty).backward()
            optimiser.step()
            weights.data.clamp_(limit.clamp_max(0), limit.clamp_min(0))
        found.append((bool(logits.argmax() == target), int((weights.abs() > 0.02).sum())))
    return found


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


def main():
    network = ns.load_model("timm:resnet18.a1_in1k")
    model = network.module.requires_grad_(False)
    top = nn.Sequential(model.layer4, model.global_pool, model.fc)
    for layer, tail, most in ("fc:input", model.fc, None), ("layer3", top, 8):
        bank = ns.learn_concepts(network, DATA / "dtd", layer)
        seen = observe(network, bank, DATA / "imagenet-classes")
        scored = Scored.of(seen, bank.calibrate(network, seen))
        rows = np.flatnonzero(scored.logits.argmax(1) != scored.targets)[:most]
        interventions = Interventions(scored)
        batches = (batch for _, batch in scored.network.batches(scored.samples.take(rows)))
        maps = torch.cat(
            [scored.network.read(b, [scored.network.layer(layer)])[1][0] for b in batches]
        )
        given = [
            torch.tensor(np.array(a), dtype=torch.float32)
            for a in (interventions.vectors, interventions.limits(rows))
        ]

        solve(interventions, rows[:2])
        ours, fast = timed(
            lambda interventions=interventions, rows=rows: solve(interventions, rows)
        )
        arguments = tail, maps, *given, torch.tensor(scored.targets[rows])
        theirs, slow = timed(lambda arguments=arguments: loop(*arguments))
        results = {"ours": [(c.corrects, len(c.weights)) for c in ours], "loop": theirs}
        print(f"{layer}, {len(rows)} errors: {fast:.3f} s against {slow:.2f} s, {slow / fast:.0f}x")
        for name, found in results.items():
            sizes = [size for corrects, size in found if corrects]
            print(
                f"  {name}: corrects {len(sizes)}, with {np.mean(sizes or [0]):.1f} concepts each"
            )


if __name__ == "__main__":
    main()
