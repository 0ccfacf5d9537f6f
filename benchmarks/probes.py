"""200 logistic probes at once, against a scikit-learn loop.

Both minimise the same loss: balanced classes, and the same L2 penalty. The activations are
rectified mixtures of a few factors, as a network's are, and each label is a noisy linear cut.
AUC is on 2,000 further rows. With `--peer N` the loop fits the first N probes, its time is scaled
up to 200, and the AUCs are compared on those N.

    python benchmarks/probes.py --rows 5000 --channels 512
    python benchmarks/probes.py --rows 20000 --channels 2048 --peer 20 --repeats 1
"""

import argparse
import time

import numpy as np
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from neurosym.core.stats import auc
from neurosym.linear.detectors import balanced
from neurosym.linear.logistic import PENALTY, fit_logistic

PROBES, HELD_OUT = 200, 2000


def workload(rows, channels, seed):
    rng = np.random.default_rng(seed)

    def normal(*shape):
        return rng.standard_normal(shape, np.float32)

    strengths = np.arange(1, 257, dtype=np.float32) ** -0.5
    x = normal(rows, 256) * (strengths / np.linalg.norm(strengths)) @ normal(256, channels)
    x = np.maximum(x + 0.5 * normal(rows, channels), 0)
    scores = x @ normal(channels, PROBES)
    scores = (scores - scores.mean(0)) / scores.std(0) + 0.5 * normal(rows, PROBES)
    return x, scores > rng.uniform(0, 1.4, PROBES)


def fastest(work, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    defaults = {"rows": 5000, "channels": 512, "peer": PROBES, "repeats": 3, "seed": 100}
    for name, default in defaults.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    x, y = workload(options.rows + HELD_OUT, options.channels, options.seed)
    x, x_test, y, y_test = x[HELD_OUT:], x[:HELD_OUT], y[HELD_OUT:], y[:HELD_OUT]

    def together():
        marks = y.astype(np.float32)
        return fit_logistic(x, marks, balanced(marks))[0]

    our_seconds, ours = fastest(together, options.repeats)

    centred = x - x.mean(0)  # Outside its clock: it takes fewer steps on centred columns.
    strength = 1 / (PENALTY * len(x) * x.var(0).sum())
    peer = LogisticRegression(C=strength, class_weight="balanced", max_iter=1000)

    def loop(count, threads):
        with threadpool_limits(threads):
            return [peer.fit(centred, labels).coef_[0].copy() for labels in y.T[:count]]

    # Threads can slow it down, so it gets whichever number suits it.
    best = min(1, None, key=lambda threads: fastest(lambda: loop(3, threads), 2)[0])
    their_seconds, theirs = fastest(lambda: loop(options.peer, best), options.repeats)
    their_seconds *= PROBES / options.peer

    mine, other = (
        np.array([auc(x_test @ w, truth).value for w, truth in zip(fits, y_test.T, strict=False)])
        for fits in (ours.T[: options.peer], theirs)
    )
    print(
        f"{options.rows} x {options.channels}: {our_seconds:.2f} s against {their_seconds:.1f} s, "
        f"{their_seconds / our_seconds:.1f}x. Mean AUC {mine.mean():.4f} against "
        f"{other.mean():.4f}; the largest gap is {np.abs(mine - other).max():.5f}."
    )


if __name__ == "__main__":
    main()
