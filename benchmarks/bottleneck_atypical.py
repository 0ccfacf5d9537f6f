"""Whether a bottleneck's concepts are true of the sample, where it departs from its class.

Ten classes have 20 typical concepts each. In 15% of the cases a sample has the other value, which
its features show. A share of the 600 training labels is flipped; 2,000 fresh samples are scored.

    python benchmarks/bottleneck_atypical.py
"""

import numpy as np
import pandas as pd
import torch

import neurosym as ns

SEEDS, FITTED, TESTED = (10, 11, 12), 600, 2000


def accuracies(seed, noise, denoise):
    """On the atypical cases, and on all."""
    rng, y = np.random.default_rng(seed), np.arange(FITTED + TESTED) % 10
    atypical = rng.random((len(y), 20)) < 0.15
    true = (rng.random((10, 20)) < 0.5)[y] ^ atypical
    x = 0.5 * rng.normal(size=(10, 128))[y] + 0.45 * true @ rng.normal(size=(20, 128))
    x = torch.tensor(x + rng.normal(size=x.shape)).float()
    labels = pd.DataFrame(true ^ (rng.random(true.shape) < noise))[:FITTED].add_prefix("c")
    model = ns.fit_bottleneck(
        torch.nn.Identity(), (x[:FITTED], y[:FITTED]), labels, denoise=denoise
    )
    right = (model.concepts(x[FITTED:]).numpy() >= 0.5) == true[FITTED:]
    return right[atypical[FITTED:]].mean(), right.mean()


if __name__ == "__main__":
    for noise in 0.1, 0.2, 0.3:
        for denoise in True, False:
            rare, every = np.mean([accuracies(seed, noise, denoise) for seed in SEEDS], axis=0)
            print(f"{noise:.0%} flipped, denoise={denoise}: atypical {rare:.1%}, all {every:.1%}")
