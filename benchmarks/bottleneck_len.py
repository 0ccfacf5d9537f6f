"""Formulas of Logic Explained Networks against torch-explain's, on planted rules.

Both extractors read the same trained torch-explain network. Fidelity is agreement with that network
on 10,000 fresh rows; torch-explain is credited with the better of its two classes' formulas. The
last row of each seed trains and reads our own entropy head. Times are CPU seconds on one thread.

    python benchmarks/bottleneck_len.py [--seeds 10 11 12] [--cap 8]
"""

import argparse
import signal
import time

import numpy as np
import torch
import torch_explain as te
from planted import planted_rules
from torch import nn
from torch_explain.logic.nn import entropy
from torch_explain.logic.utils import get_predictions

from neurosym.bottleneck.entropy import fit_entropy, read_formulas
from neurosym.core.facts import Facts


def train_peer(x, one_hot, seed):
    """The network of torch-explain's README, with the best of seven settings on seed 0."""
    torch.manual_seed(seed)
    first = te.nn.EntropyLinear(x.shape[1], 10, n_classes=2, temperature=0.3)
    model = nn.Sequential(first, nn.LeakyReLU(), nn.Linear(10, 4), nn.LeakyReLU(), nn.Linear(4, 1))
    optimiser = torch.optim.AdamW(model.parameters(), lr=0.01)
    for _ in range(400):
        optimiser.zero_grad()
        loss = nn.functional.binary_cross_entropy_with_logits(model(x).squeeze(-1), one_hot)
        (loss + 0.01 * te.nn.functional.entropy_logic_loss(model)).backward()
        optimiser.step()
    return model


def capped(work, seconds):
    """(result, CPU seconds), with no result if the cap was reached."""

    def stop(*_):
        raise TimeoutError

    signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    start = time.process_time()
    try:
        return work(), time.process_time() - start
    except TimeoutError:
        return None, seconds
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def report(title, seconds, fidelity, literals):
    print(f"  {title:<38}{seconds:7.3f} s  fidelity {fidelity:.1%}  {literals} literals")


def ours(title, gates, work, predict, cap):
    names = [f"c{at}" for at in range(work.train.shape[1])]

    def extract():
        facts = Facts.of(work.train, names, predicted=predict(work.train))
        return read_formulas(gates, facts, (0, 1))

    theory, seconds = capped(extract, cap)
    agrees = theory.predict(Facts.of(work.test, names)) == predict(work.test)
    report(title, seconds, agrees.mean(), theory.size)


def run(seed, cap):
    work = planted_rules(2000, 112, seed)
    work = work._replace(train=work.train.to_numpy(), test=work.test.to_numpy())
    x, test = (torch.tensor(table).float() for table in (work.train, work.test))
    one_hot, rows = torch.eye(2)[work.labels], torch.arange(len(x))
    peer, peer_seconds = capped(lambda: train_peer(x, one_hot, seed), 600)
    own, own_seconds = capped(lambda: fit_entropy(work.train, work.labels, 2, seed), 600)

    def predictor(model):
        return lambda table: model(torch.tensor(table).float()).flatten(1).argmax(1).numpy()

    print(f"seed {seed}")
    for title, model, seconds in ("torch-explain", peer, peer_seconds), ("ours", own, own_seconds):
        accuracy = np.mean(predictor(model)(work.test) == work.truth)
        print(f"  {'training, ' + title:<38}{seconds:7.3f} s  accuracy {accuracy:.1%}")

    def each_class(**options):
        return [
            entropy.explain_class(peer, x, one_hot, rows, rows, k, **options)[0] for k in (0, 1)
        ]

    calls = {
        "explain_classes": lambda: [
            found["explanation"] for found in entropy.explain_classes(peer, x, one_hot)[0].values()
        ],
        "explain_class": each_class,
        "explain_class, 8 by 8": lambda: each_class(max_minterm_complexity=8, topk_explanations=8),
    }
    for title, call in calls.items():
        formulas, seconds = capped(call, cap)
        if formulas is None:
            print(f"  {'torch-explain ' + title:<38}over {seconds:.0f} s")
            continue
        predicted = predictor(peer)(work.test)
        figures = [
            (np.mean(np.asarray(get_predictions(f, test)) == (predicted == k)), f.count("feature"))
            for k, f in enumerate(formulas)
        ]
        report(f"torch-explain {title}", seconds, *max(figures))
    ours("ours, same network", peer[0].alpha_norm.detach().numpy(), work, predictor(peer), cap)
    ours("ours, own network", own.gate_table(), work, predictor(own), cap)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[10, 11, 12])
    parser.add_argument("--cap", type=float, default=8, help="CPU seconds for each extraction")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    for seed in arguments.seeds:
        run(seed, arguments.cap)
