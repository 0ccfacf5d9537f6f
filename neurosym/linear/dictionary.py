"""Rows as sums of a dictionary's atoms: non-negative factorisation, and independent components."""

import warnings

import numpy as np

from neurosym.core.arrays import Floats

_CANDIDATES, _CLUSTERING_STEPS = 3000, 4
_ENCODING_SWEEPS = 8
_MOST_STEPS = 60
_SETTLED = 2e-4
"""Fitting stops once a step lowers the loss by less than this share of the rows' sum of squares."""


def fit_dictionary(rows: Floats, count: int, seed: int = 0, sparsity: float = 0) -> Floats:
    """(atoms, channels): up to `count` non-negative unit vectors, from non-negative `rows`.

    Codes and atoms take turns, each by coordinate descent (HALS; Cichocki and Phan 2009). The
    start is a clustering, which is sparse already, and so needs few steps. For `sparsity`, see
    `encode`.
    """
    rows = np.ascontiguousarray(rows[rows.any(1)], np.float32)
    if not len(rows):
        return np.zeros((0, rows.shape[1]), np.float32)
    atoms, lengths = _clustered(rows, count, np.random.default_rng(seed)), _lengths(rows)
    likeness, prices = atoms @ rows.T, sparsity * lengths
    codes = np.where(likeness == likeness.max(0), likeness, 0)
    explained = -np.inf
    for _ in range(_MOST_STEPS):
        _sweep(codes, atoms @ atoms.T, atoms @ rows.T - prices, 2)
        gram, moments = codes @ codes.T, codes @ rows
        _sweep(atoms, gram, moments, 2)
        gain = (atoms * (2 * moments - gram @ atoms)).sum() - 2 * (codes @ prices).sum()
        sizes = _lengths(atoms)[:, None] + 1e-12
        atoms, codes = atoms / sizes, codes * sizes
        before, explained = explained, float(gain / (lengths @ lengths))
        if explained - before < _SETTLED:
            break
    return atoms[atoms.any(1) & codes.any(1)]


def encode(rows: Floats, atoms: Floats, sparsity: float = 0) -> Floats:
    """(rows, atoms): the non-negative amounts of the atoms that come nearest to each row.

    An atom is used only if it explains more than `sparsity` of the row's length, as in the lasso.
    """
    gram, moments = atoms @ atoms.T, atoms @ rows.T - sparsity * _lengths(rows)
    codes: Floats = (np.linalg.pinv(gram, 1e-4, hermitian=True) @ moments).clip(0)
    _sweep(codes, gram, moments, _ENCODING_SWEEPS)
    return codes.T


def independent_codes(rows: Floats, count: int, seed: int = 0) -> Floats:
    """(rows, up to `count`): independent components, each with its long tail on the high side."""
    from sklearn.decomposition import PCA, FastICA  # Slow to import, and seldom needed.

    principal = PCA(min(count, *rows.shape), random_state=seed % 2**32)
    scores, sizes = principal.fit_transform(rows), principal.singular_values_
    with warnings.catch_warnings(action="ignore"):  # Directions of mere noise never settle.
        fit = FastICA(whiten_solver="eigh", max_iter=_MOST_STEPS, random_state=seed % 2**32)
        codes = fit.fit_transform(scores[:, sizes > 1e-4 * sizes[0]])
    oriented: Floats = (
        codes * np.where((codes**3).sum(0) < 0, -1, 1) * np.linalg.norm(fit.mixing_, axis=0)
    )
    return oriented.astype(np.float32)


def _sweep(values: Floats, gram: Floats, moments: Floats, sweeps: int) -> None:
    """Move `values` towards the least-squares solution that is not negative, a row at a time."""
    for at in [*np.flatnonzero(gram.diagonal() > 0)] * sweeps:
        step = (moments[at] - gram[at] @ values) / gram[at, at]
        np.maximum(values[at] + step, 0, out=values[at])


def _clustered(rows: Floats, count: int, rng: np.random.Generator) -> Floats:
    """The centres of a few steps of k-means by cosine, started as in k-means++."""
    drawn = _unit(rows[rng.permutation(len(rows))[:_CANDIDATES]])
    starts, distances = [0], 1 - drawn @ drawn[0]
    while len(starts) < count and (weights := distances * (distances > 1e-5)).any():
        starts.append(rng.choice(len(drawn), p=weights / weights.sum()))
        distances = np.minimum(distances, 1 - drawn @ drawn[starts[-1]])
    atoms = drawn[starts]
    for _ in range(_CLUSTERING_STEPS):
        nearest = (rows @ atoms.T).argmax(1)
        atoms = _unit((np.unique(nearest)[:, None] == nearest).astype(np.float32) @ rows)
    return atoms


def _unit(rows: Floats) -> Floats:
    return rows / _lengths(rows)[:, None]


def _lengths(rows: Floats) -> Floats:
    lengths: Floats = np.sqrt(np.einsum("nc,nc->n", rows, rows))
    return lengths
