"""How much of each factor is at each position of a layer, and which are parts of one thing."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from neurosym.concepts.patches import CENTRAL, centre_share
from neurosym.core.arrays import Bools, Floats, unit_columns
from neurosym.linear.dictionary import encode, fit_dictionary, independent_codes
from neurosym.linear.ridge import RidgePath

SPARSITY = 0.1
"""Without it, half of the factors take part at every position, and each means several things."""
_FITTED_POSITIONS, _ENCODED_AT_ONCE = 12_000, 6000
_PENALTIES = np.array([2.5, 0.6, 0.15, 0.03, 3e-3, 3e-5])
"""Of the mean variance of a coordinate."""
_SLACK = 0.1
"""Of a correlation."""
_ALIKE, _SAME_PLACE = 0.25, 0.2


@dataclass(frozen=True, eq=False)
class Amounts:
    """A layer's positions, in the terms of a dictionary."""

    codes: Floats
    """(samples, positions, factors)."""
    coordinates: Floats | None = None
    """(samples, positions, factors): the positions themselves, within the span of the atoms."""
    basis: Floats | None = None
    """(channels, factors): gives those coordinates, where they are linear in the layer."""

    @cached_property
    def means(self) -> Floats:
        """(samples, factors)."""
        means: Floats = self.codes.mean(1)
        return means

    @cached_property
    def centres(self) -> Floats:
        """(factors,): the share of each that is in the central quarter of the pictures."""
        return centre_share(self.codes.sum(0).T)

    @cached_property
    def subject(self) -> Floats:
        """(samples, positions): the amount of all the central factors."""
        subject: Floats = self.codes[:, :, self.centres > CENTRAL].sum(2)
        return subject

    @cached_property
    def readings(self) -> Floats:
        """As `readings_from` all the samples."""
        return self.readings_from(slice(None))

    def readings_from(self, samples: slice) -> Floats:
        """(coordinates, factors): the linear estimate of each code, from some of the samples.

        A penalty makes a reading follow what resembles its factor too, which steadies it. Each
        takes the strongest under which it still follows the factor's own amount in whole samples.
        """
        assert self.coordinates is not None
        positions, means = self.coordinates[samples], self.means[samples]
        path = RidgePath(positions.reshape(-1, positions.shape[2]))
        codes = self.codes[samples].reshape(-1, means.shape[1])
        tried = np.stack([path.solve(codes, p).coefficients for p in _PENALTIES / codes.shape[1]])
        fits = (unit_columns(positions.mean(1) @ tried) * unit_columns(means)).sum(1)
        chosen = (fits >= fits[-1] - _SLACK).argmax(0)
        readings: Floats = tried[chosen, :, np.arange(len(chosen))].T
        return readings

    def wholes(self) -> Bools:
        """(factors, wholes): the parts of each. A factor that stands alone is its own whole.

        Sea, shore and ripples look alike to the layer, occur in the same pictures, and lie as far
        from the centre. A bird and the water that it always swims in do only the second.
        """
        count = self.codes.shape[2]
        if self.coordinates is None or self.codes.shape[1] == 1 or count < 2:
            return np.eye(count, dtype=bool)
        from scipy.cluster.hierarchy import fcluster, linkage  # Slow to import.

        looks = self.coordinates.reshape(-1, count) @ self.readings
        alike = np.sqrt(_agreement(looks) * _agreement(self.means))
        alike *= np.abs(self.centres[:, None] - self.centres) < _SAME_PLACE
        tree = linkage((1 - alike[np.triu_indices(count, 1)]).clip(0), "average")
        labels = fcluster(tree, 1 - _ALIKE, "distance")
        parts: Bools = labels[:, None] == np.unique(labels)
        return parts


def find_amounts(values: Floats, emphasis: Floats, count: int, seed: int) -> Amounts:
    """Fit up to `count` factors to (samples, positions, channels), weighing each channel.

    A layer with large negative values, such as a transformer's, is split into what lies above
    each channel's mean and what lies below. Positions are fitted at the root of their length, or a
    faint background would get no factor beside a vivid object. A signed vector of a whole sample
    holds many things at once, which that split cannot part, so it gets independent components.
    """
    flat = values.reshape(-1, values.shape[2])
    drawn = flat[np.sort(np.random.default_rng(seed).permutation(len(flat))[:_FITTED_POSITIONS])]
    signed = np.square(drawn.clip(max=0)).sum() > 0.1 * np.square(drawn).sum()
    if signed and values.shape[1] == 1:
        return Amounts(independent_codes(flat * emphasis, count, seed)[:, None])
    centre, spread = drawn.mean(0), drawn.std(0) + 1e-12

    def positive(rows: Floats) -> Floats:
        rows = emphasis * ((rows - centre) / spread if signed else rows)
        return (np.hstack([rows, -rows]) if signed else rows).clip(0)

    fitted, sparsity = positive(drawn), SPARSITY * (values.shape[1] > 1)
    fitted /= np.sqrt(np.linalg.norm(fitted, axis=1))[:, None] + 1e-12
    atoms = fit_dictionary(fitted, count, seed, sparsity)
    axes = np.linalg.svd(atoms, full_matrices=False)[2].T
    parts = map(positive, np.array_split(flat, -(-len(flat) // _ENCODED_AT_ONCE)))
    both = np.concatenate([np.stack([encode(p, atoms, sparsity), p @ axes], 1) for p in parts])
    codes, coordinates = (both[:, at].reshape(*values.shape[:2], len(atoms)) for at in (0, 1))
    return Amounts(codes, coordinates, None if signed else emphasis[:, None] * axes)


def _agreement(columns: Floats) -> Floats:
    """(columns, columns): their correlations, or 0 for those that are negative."""
    scaled = unit_columns(columns)
    agreement: Floats = (scaled.T @ scaled).clip(0)
    return agreement
