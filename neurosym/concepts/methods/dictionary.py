"""Concepts with no examples, from the one pass that reads the data."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd
from torch import Tensor

from neurosym.concepts.detection import Observed, check_bank, observed
from neurosym.concepts.method import Materials, Method
from neurosym.concepts.methods.factors import FACTORS, Cells, factorise
from neurosym.core.arrays import Bools, Floats, Ints
from neurosym.core.bank import ConceptBank, Tap
from neurosym.core.errors import InputError
from neurosym.core.progress import step
from neurosym.data.arguments import Data, Model
from neurosym.data.samples import Samples, load_inputs
from neurosym.network.capture import Captured, allocate, capture, resolve
from neurosym.network.grids import grid_layer
from neurosym.network.layers import CELLS, CELLS_A_SIDE
from neurosym.network.traced import Traced
from neurosym.network.tracing import trace

_MOST_PICTURES, _MOST_VALUES = 1200, 40_000_000
"""Bounds on the pictures whose positions are kept."""
_FEWEST_CHANNELS = 8
"""A grid with fewer is the picture itself."""


def learn_dictionary(
    model: Model, data: Data, layer: str | None = None, *, count: int = FACTORS, seed: int = 0
) -> ConceptBank:
    """Find up to `count` recurring things in a layer, as `factor_1`, `factor_2` and so on.

    For pictures they are found among the layer's positions, and `patch_photos` shows where. For
    any other input they are found among the samples' pooled activations. Factors that are parts of
    one thing also get a further factor, for the whole.
    """
    if count < 1:
        raise InputError(f"Ask for 1 or more factors, not {count}.")
    samples = load_inputs(data)
    network, everything = trace(model, samples), np.ones(len(samples), bool)
    _, bank = observe_and_factorise(
        network, ConceptBank(()), samples, everything, layer, seed, count
    )
    if not bank:
        raise InputError(f"Nothing comes and goes among these {len(samples)} samples. Give more.")
    return bank


def observe_and_factorise(
    network: Traced,
    given: ConceptBank,
    samples: Samples,
    fitting: Bools,
    layer: str | None,
    seed: int,
    count: int = FACTORS,
) -> tuple[Observed, ConceptBank]:
    """The data as `observe` gives it, and a dictionary of the `fitting` samples, from one pass."""
    check_bank(network, given)
    tap, head = resolve(network, layer), network.head()
    taps = list(dict.fromkeys([tap, *given.taps, *([Tap(head.layer.name)] if head else [])]))
    captured, cells = _read(network, samples, fitting, taps)
    table = captured.activations[tap][fitting[captured.kept]]
    predicted = np.unique(captured.predicted)
    weights = head.weight[predicted] if head and head.layer.name == tap.layer else None
    with step("Finding concepts"):
        factors = factorise(table, tap, cells, weights, count, seed) if cells else ConceptBank(())
        factors = factors or factorise(table, tap, None, weights, count, seed)
    digest = network.digest(network.layer(tap.layer))
    return observed(network, captured), ConceptBank(
        tuple(replace(c, model=digest) for c in factors)
    )


def takes_pictures(network: Traced) -> bool:
    """Whether the network's input is (samples, channels, height, width)."""
    return isinstance(network.example, Tensor) and network.example.ndim == 4


def in_turns(samples: Samples, rng: np.random.Generator) -> Ints:
    """The samples in a random order that takes one from each label in turn."""
    order = rng.permutation(len(samples))
    if samples.labels is None:
        return order
    turn = pd.Series(order).groupby(samples.labels[order]).cumcount().to_numpy()
    return order[np.argsort(turn, kind="stable")]


def _read(
    network: Traced, samples: Samples, fitting: Bools, taps: list[Tap]
) -> tuple[Captured, Cells | None]:
    """Every sample at `taps`, and some of the fitting ones at the first tap's positions."""
    if (grid := _grid(network, taps[0])) is None:
        return capture(network, samples, taps, "Reading the data"), None
    channels = network.layer(grid.layer).shape[0]
    most = min(_MOST_PICTURES, _MOST_VALUES // (channels * CELLS_A_SIDE**2))
    # No seed moves this choice, so that an audit with another seed finds it all in the cache.
    order = in_turns(samples, np.random.default_rng(0))
    chosen, others = np.split(order, [most if len(order) > 1.1 * most else len(order)])
    chosen, others = np.sort(chosen), np.sort(others)
    first = capture(network, samples.take(chosen), [*taps, grid], "Reading the data")
    parts = [replace(first, kept=chosen[first.kept])]
    if len(others):
        second = capture(network, samples.take(others), taps, "Reading the rest of the data")
        parts.append(replace(second, kept=others[second.kept]))
    captured = _joined(samples, parts, taps)
    used = np.flatnonzero(fitting[parts[0].kept])
    values = first.activations[grid][used].reshape(len(used), CELLS_A_SIDE**2, channels)
    rows = np.searchsorted(captured.kept[fitting[captured.kept]], parts[0].kept[used])
    return captured, Cells(values, rows, [first.samples.names[at] for at in used])


def _grid(network: Traced, tap: Tap) -> Tap | None:
    """Where the positions behind a tap are read, if the inputs are pictures and it has any."""
    if not takes_pictures(network):
        return None
    try:
        layer = grid_layer(network, network.layer(tap.layer))
    except InputError:
        return None
    return Tap(layer.name, CELLS) if layer.shape[0] >= _FEWEST_CHANNELS else None


def _joined(samples: Samples, parts: list[Captured], taps: list[Tap]) -> Captured:
    kept = np.sort(np.concatenate([part.kept for part in parts]))

    def gathered(tables: list[Floats]) -> Floats:
        whole = allocate((len(kept), tables[0].shape[1]))
        for part, table in zip(parts, tables, strict=True):
            whole[np.searchsorted(kept, part.kept)] = table
        return whole

    return Captured(
        samples.take(kept),
        {tap: gathered([part.activations[tap] for part in parts]) for tap in taps},
        gathered([part.logits for part in parts]),
        kept,
        {name: reason for part in parts for name, reason in part.skipped.items()},
    )


def _factors(given: Materials) -> ConceptBank:
    return learn_dictionary(given.network, given.samples, given.tap.layer, seed=given.seed)


METHODS = {"dictionary": Method(_factors, named=False)}
