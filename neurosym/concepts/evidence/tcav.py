"""Testing with concept activation vectors (Kim et al. 2018), with a test that holds its level."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch

from neurosym.concepts.detection import check_bank
from neurosym.concepts.evidence.location import gradient_tap, locate
from neurosym.concepts.evidence.permutation import permutation_test, shuffles_for
from neurosym.concepts.evidence.readability import FEWEST_EXAMPLES
from neurosym.concepts.evidence.sensitivity import class_gradients, class_rows
from neurosym.core import stats
from neurosym.core.arrays import Bools, Floats, unit
from neurosym.core.bank import FACTOR, ConceptBank, Tap
from neurosym.core.errors import InputError, listing
from neurosym.data.arguments import ConceptExamples, Data, Model
from neurosym.data.examples import Examples, load_examples
from neurosym.data.samples import Samples, load_inputs
from neurosym.linear.detectors import fitter
from neurosym.network.capture import capture_sets
from neurosym.network.fusion import quickened
from neurosym.network.layers import as_layers
from neurosym.network.traced import Traced
from neurosym.network.tracing import trace


@dataclass(frozen=True, eq=False)
class _Tested:
    """One concept at one layer, in whatever coordinates the CAVs were fitted in."""

    name: str
    layer: str
    cavs: Floats
    """(CAVs, channels), each of length 1."""
    activations: Floats
    """(samples, channels): its examples, and all that they are set against."""
    member: Bools
    gradients: dict[int, Floats]


def tcav(
    model: Model,
    examples: ConceptExamples | ConceptBank,
    inputs: Data,
    target: int | str | Sequence[int | str] | None = None,
    layers: str | Sequence[str | None] | None = None,
    negatives: Data | None = None,
    *,
    random_sets: int = 10,
    method: str = "logistic",
    pooling: str | None = None,
    precision: str = "float32",
    alpha: float = 0.05,
    seed: int = 0,
) -> pd.DataFrame:
    """How each target's logit responds to each concept at each layer, largest effect first.

    Each concept gets a CAV against each of `random_sets` sets drawn from `negatives`. Without
    those it gets one relative CAV, against the other concepts. `examples` may also be a bank,
    whose directions are then scored at their own layers. Where `inputs` have labels, a target is
    tested on those of its own class.

    `score` is the share of inputs whose logit rises along the CAV, and `derivative` the mean
    slope. `effect` is the first-order change in the logit from the counter-examples' mean to the
    concept's, between `low` and `high`. `p_value` is from a permutation test of that effect, and
    `significant` is after Holm's correction over the whole table.
    """
    fitter(method)
    if random_sets < 1 or not 0 < alpha < 1:
        raise InputError("TCAV needs 1 or more random sets, and an alpha between 0 and 1.")
    samples = load_inputs(inputs)
    network = trace(model, samples)
    if isinstance(examples, ConceptBank):
        check_bank(network, examples)
        taps = list(dict.fromkeys(gradient_tap(network, tap) for tap in examples.taps))
    else:
        examples = load_examples(examples, negatives, samples)
        named = as_layers(layers) or [None]
        chosen = (Tap(network.layer(name).name, pooling or "mean") for name in named)
        taps = list(dict.fromkeys(tap if pooling else gradient_tap(network, tap) for tap in chosen))
    names, rows = class_rows(network, samples, target)
    if precision != "float32":
        network = quickened(network, [tap.layer for tap in taps], precision)
    gradients = class_gradients(network, samples, rows, taps)
    if isinstance(examples, ConceptBank):
        tested = list(_from_bank(network, examples, samples, negatives, gradients))
    else:
        pooled = 0 if negatives is None else random_sets
        tested = list(_from_examples(network, examples, gradients, pooled, method, seed))
    shuffles = shuffles_for(len(tested) * len(rows), alpha)
    frame = pd.DataFrame(row for one in tested for row in _rows(one, names, shuffles, seed))
    frame["significant"] = stats.holm(frame["p_value"].fillna(1.0).to_numpy()) < alpha
    frame["gradient_of"] = "logit"
    places = {c: pd.factorize(frame[c])[0] for c in ("layer", "target")}
    order = np.lexsort([-frame["effect"].to_numpy(), places["layer"], places["target"]])
    return frame.iloc[order].reset_index(drop=True)


def _rows(
    one: _Tested, names: dict[int, Any], shuffles: int, seed: int
) -> Iterator[dict[str, Any]]:
    means = np.stack([table.mean(0) for table in one.gradients.values()], axis=1)
    test = permutation_test(one.activations @ means, one.member, shuffles, seed)
    testable = min(one.member.sum(), (~one.member).sum()) >= FEWEST_EXAMPLES
    for at, (target, table) in enumerate(one.gradients.items()):
        derivatives, effect = table @ one.cavs.T, test.value[at]
        error, p_value = (test.error[at], test.p_value[at]) if testable else (np.nan, np.nan)
        yield {
            "concept": one.name,
            "layer": one.layer,
            "target": names[target],
            "score": float((derivatives > 0).mean()),
            "derivative": float(derivatives.mean()),
            "effect": effect,
            "low": effect - error,
            "high": effect + error,
            "p_value": p_value,
        }


def _from_examples(
    network: Traced,
    examples: Examples,
    gradients: dict[Tap, dict[int, Floats]],
    random_sets: int,
    method: str,
    seed: int,
) -> Iterator[_Tested]:
    """With no random sets, each concept is set against all the examples that lack it."""
    parts = capture_sets(network, examples.sets, gradients, "Reading concept examples")
    starts = np.cumsum([0, *map(len, examples.sets)])
    labels = np.vstack([examples.labels[a + p.kept] for a, p in zip(starts, parts, strict=False)])
    against = labels == 0
    if random_sets:
        # The negatives are the last set, or the last before the word lists' plain sentences.
        against[: -sum(map(len, parts[-2 if examples.words else -1 :]))] = False
    problems = []
    for name, present, others in zip(examples.names, labels.T == 1, against.T, strict=True):
        if min(present.sum(), others.sum()) < FEWEST_EXAMPLES:
            raise InputError(
                f"Concept {name!r} has {present.sum()} examples and {others.sum()} to set them "
                f"against, and needs {FEWEST_EXAMPLES} of each. `negatives` adds to the second."
            )
        for rows in _random_sets(np.flatnonzero(others), random_sets, present.sum(), seed):
            problems.append(np.where(present, 1.0, np.nan))
            problems[-1][rows] = 0
    for tap, by_target in gradients.items():
        table, inside = _in_span([part.activations[tap] for part in parts], by_target)
        fitted = fitter(method)(table, np.column_stack(problems))[0]
        cavs = np.split(np.stack([unit(cav) for cav in fitted.T]), len(examples.names))
        for at, name in enumerate(examples.names):
            used = (labels[:, at] == 1) | against[:, at]
            yield _Tested(name, tap.layer, cavs[at], table[used], labels[used, at] == 1, inside)


def _random_sets(pool: Any, count: int, examples: int, seed: int) -> list[Any]:
    """Sets that share out the pool, or, if those would be small, overlapping draws from it."""
    rng = np.random.default_rng(seed)
    if count <= 1:
        return [pool]
    if len(pool) // count >= examples:
        return np.array_split(rng.permutation(pool), count)
    size = max(FEWEST_EXAMPLES, min(examples, len(pool) // 2))
    return [rng.permutation(pool)[:size] for _ in range(count)]


def _in_span(parts: list[Floats], gradients: dict[int, Floats]) -> tuple[Floats, dict[int, Floats]]:
    """Wide activations and gradients in an orthonormal basis of the examples, where CAVs lie.

    It comes from the Gram matrix, so the activations are never copied.
    """
    if sum(map(len, parts)) * 4 > parts[0].shape[1]:
        return np.concatenate(parts), gradients
    blocks = [torch.from_numpy(part) for part in parts]

    def products(rows: torch.Tensor) -> torch.Tensor:
        return torch.cat([rows @ block.T for block in blocks], dim=1).double()

    sizes, axes = torch.linalg.eigh(torch.cat([products(block) for block in blocks]))
    real = sizes > 1e-7 * sizes[-1]
    roots, axes = sizes[real].sqrt(), axes[:, real]
    inside = {
        k: (products(torch.from_numpy(g)) @ axes / roots).numpy() for k, g in gradients.items()
    }
    return (axes * roots).numpy(), inside


def _from_bank(
    network: Traced,
    bank: ConceptBank,
    samples: Samples,
    negatives: Data | None,
    gradients: dict[Tap, dict[int, Floats]],
) -> Iterator[_Tested]:
    """A concept that kept no examples has an effect along its pattern, and no p-value."""
    pool = None if negatives is None else capture_sets(network, [negatives], bank.taps)[0]
    located = _located(network, bank, samples, gradients)
    # A factor's examples were picked by the very activations that would be tested.
    shown = {c.name: c.examples for c in bank if c.source != FACTOR}
    for concept in bank:
        tap = concept.tap
        by_target = located.get(concept.name) or gradients[tap]
        direction = unit(concept.weights if concept.direction is None else concept.direction)
        peers = (shown.get(c.name) for c in bank if c is not concept and c.tap == tap)
        others = [pool.activations[tap]] if pool else [rows for rows in peers if rows is not None]
        own = shown.get(concept.name)
        if own is None or not others:
            own = (direction if concept.pattern is None else concept.pattern)[None]
            others = [np.zeros_like(own)]
        table = np.concatenate([own, *others])
        member = np.arange(len(table)) < len(own)
        yield _Tested(concept.name, tap.layer, direction[None], table, member, by_target)


def _located(
    network: Traced, bank: ConceptBank, samples: Samples, gradients: dict[Tap, dict[int, Floats]]
) -> dict[str, dict[int, Floats]]:
    """For each concept whose place matters, the gradients at the positions where it lies."""
    found = {}
    for tap in (tap for tap in bank.taps if gradient_tap(network, tap) != tap):
        own, flat = [c for c in bank if c.tap == tap], gradients[gradient_tap(network, tap)]
        profiles = dict(zip((c.name for c in own), locate(network, samples, own), strict=True))
        if unseen := [name for name, profile in profiles.items() if not profile.any()]:
            raise InputError(
                f"This model weighs each position of {tap.layer} on its own, and no input shows "
                f"where {listing(unseen)} lies. Add such inputs, or give examples for the bank."
            )
        for name, profile in profiles.items():
            found[name] = {
                k: g.reshape(len(g), -1, len(profile)) @ profile for k, g in flat.items()
            }
    return found
