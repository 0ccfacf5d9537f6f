"""Our factorisation beside overcomplete's and its sparse autoencoder, on the same positions.

    python benchmarks/discovery_dictionaries.py

Each fits 32 atoms to 12,000 positions of ResNet-18's last map on Waterbirds' validation photos, and
is scored on 400 other photos. The autoencoder is also tried with 256.
"""

import time

import numpy as np
import pandas as pd
import torch
from bird_sets import DATA
from discovery import waterbird_model
from matplotlib import cm, pyplot
from torch.utils.data import DataLoader, TensorDataset

import neurosym as ns
from neurosym.concepts.methods.amounts import SPARSITY
from neurosym.core.bank import Tap
from neurosym.core.stats import auc
from neurosym.linear.dictionary import encode, fit_dictionary
from neurosym.network.layers import CELLS

cm.get_cmap = pyplot.get_cmap  # overcomplete 0.3 calls it on import, and Matplotlib has dropped it.
from overcomplete.optimization import NMF  # noqa: E402
from overcomplete.sae import TopKSAE, train_sae  # noqa: E402


def ours(rows, count):
    fitted = rows / np.sqrt(np.linalg.norm(rows, axis=1, keepdims=True))
    atoms = fit_dictionary(fitted, count, sparsity=SPARSITY)
    return lambda fresh: (codes := encode(fresh, atoms, SPARSITY), codes @ atoms)


def their_nmf(rows, count):
    fit = NMF(count)
    atoms = fit.fit(torch.tensor(rows))[1].numpy()
    return lambda fresh: (codes := fit.encode(torch.tensor(fresh)).numpy(), codes @ atoms)


def their_autoencoder(rows, count):
    coder = TopKSAE(rows.shape[1], count, top_k=8)
    loader = DataLoader(TensorDataset(torch.tensor(rows)), 256, shuffle=True)
    optimiser = torch.optim.Adam(coder.parameters(), 3e-3)
    train_sae(
        coder, loader, lambda x, made, *_: (x - made).square().mean(), optimiser, monitoring=0
    )
    return lambda fresh: [part.detach().numpy() for part in coder(torch.tensor(fresh))[1:]]


if __name__ == "__main__":
    torch.manual_seed(0)
    rng, tap = np.random.default_rng(0), Tap("global_pool.pool:input", CELLS)
    photos = pd.read_csv(DATA / "waterbirds" / "metadata.csv").query("split == 1")
    files = [DATA / "waterbirds" / "images" / name for name in photos.img_filename]
    cells = ns.capture(waterbird_model(), files, [tap]).activations[tap].reshape(len(files), 49, -1)
    scored, fitted = np.split(rng.permutation(len(files)), [400])
    rows = rng.permutation(cells[fitted].reshape(-1, 512))[:12_000]
    fresh = cells[scored].reshape(-1, 512)
    for fit, count in (
        (ours, 32),
        (their_nmf, 32),
        (their_autoencoder, 32),
        (their_autoencoder, 256),
    ):
        start = time.process_time()
        read = fit(rows, count)
        seconds, (codes, made) = time.process_time() - start, read(fresh)
        amounts = codes.reshape(len(scored), 49, -1).mean(1).T
        place, bird = (
            max(auc(one, photos[column].to_numpy()[scored] == 1).value for one in amounts)
            for column in ("place", "y")
        )
        print(
            f"{fit.__name__}, {count}: {seconds:.1f} s; explains "
            f"{1 - np.square(fresh - made).sum() / np.square(fresh).sum():.0%}; "
            f"best AUC for the place {place:.2f}, for the bird {bird:.2f}",
            flush=True,
        )
