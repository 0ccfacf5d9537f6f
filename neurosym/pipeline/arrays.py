"""An audit with no model at hand, from the activations, logits and labels that it left."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from torch import Tensor, nn

from neurosym.concepts.detection import observed
from neurosym.concepts.gaps import missing_from
from neurosym.concepts.methods.columns import column_concepts
from neurosym.concepts.methods.factors import factorise, numbered
from neurosym.core import progress, run
from neurosym.core.arrays import Floats
from neurosym.core.bank import Tap
from neurosym.core.errors import InputError, listing
from neurosym.core.files import PathLike
from neurosym.data.class_names import read_class_names
from neurosym.data.sample_set import Samples, as_labels
from neurosym.logic.induction.learn import Size, check_size
from neurosym.logic.knowledge.base import Kb, load_knowledge
from neurosym.network.capture import Captured
from neurosym.network.model import Network
from neurosym.network.tracing import trace
from neurosym.pipeline.result import Audit
from neurosym.pipeline.rules import as_discovered, in_degrees
from neurosym.pipeline.steps import conclude, hold_out

NEEDS_THE_NETWORK = (
    "No model was given. Reliances, verdicts and repairs need the network, and names and pictures "
    "of concepts need the inputs."
)
_TAP = Tap("activations")
_ARRAYS = "activations", "logits", "labels"


class _Absent(nn.Module):
    """Has the model's shapes, and nothing else of it."""

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.activations, self.outputs = nn.Identity(), outputs

    def forward(self, inputs: Tensor) -> Tensor:
        return inputs.new_zeros(len(self.activations(inputs)), self.outputs)


def audit_arrays(
    activations: ArrayLike | Tensor,
    logits: ArrayLike | Tensor,
    labels: ArrayLike | Tensor,
    out: PathLike | None = None,
    *,
    classes: PathLike | Sequence[str] | None = None,
    concepts: pd.DataFrame | None = None,
    samples: Sequence[str] | None = None,
    kb: Kb = None,
    keep_together: str | None = None,
    max_size: Size = "short",
    seed: int = 0,
    show_progress: bool = True,
) -> Audit:
    """Concepts, rules and slices of errors. Reliances and repairs need the network: see `audit`.

    Args:
        activations: (samples, channels) of one layer. Any further axes are averaged.
        logits: (samples, classes), or one logit for each sample. Probabilities will do.
        labels: Class numbers, or names that `classes` has in the order of the outputs.
        concepts: What is known of each sample. Its columns become exact concepts.
        samples: The samples' names.
        keep_together: A column of `concepts` that no split may cut across.
    """
    check_size(max_size)
    if out is not None:
        run.check_destination(out)
    table, scores = _numbers("activations", activations), _as_logits(_numbers("logits", logits))
    table = table.reshape(*table.shape[:2], -1).mean(2) if table.ndim > 2 else table
    data = Samples.of(
        table,
        None if samples is None else list(map(str, samples)),
        labels=as_labels(labels),
        columns=concepts,
    )
    for kind, part in (
        ("logits", scores),
        ("labels", data.labels),
        ("names", data.names),
        ("rows of concepts", concepts),
    ):
        if part is not None and len(part) != len(table):
            raise InputError(f"There are {len(part)} {kind} for {len(table)} rows of activations.")
    if np.asarray(data.labels).ndim > 1:
        raise InputError("Give one label for each sample. Audit several outputs one at a time.")
    held_out, knowledge = (
        hold_out(data, np.asarray(data.labels), keep_together, seed),
        load_knowledge(kb),
    )
    names = None if classes is None else read_class_names(classes)
    network = trace(Network(_Absent(scores.shape[1]), classes=names), data)
    seen = observed(network, Captured(data, {_TAP: table}, scores, np.arange(len(data)), {}))

    with progress.shown(show_progress):
        fitting, group = seen.take(~held_out), data.cluster_column(keep_together)
        columns = [] if concepts is None else [name for name in concepts if name != group]
        bank = column_concepts(fitting, columns, _TAP, seed, knowledge.text)
        factors = factorise(fitting.captured.activations[_TAP], _TAP, seed=seed)
        bank += as_discovered(numbered(missing_from(bank, factors, fitting.captured), bank.names))
        if not len(bank):
            raise InputError("The activations do not vary, so they have no concepts.")
        settings = dict.fromkeys(("data", "examples", "conceptnet"))
        settings |= {"corrections": [], "keep_together": group, "max_size": max_size, "seed": seed}
        bank, theory = in_degrees(bank, seen, held_out, knowledge, settings)
        given = None, knowledge, None, settings, theory
        result = conclude(bank, seen, held_out, *given, intervene=False)
        notes = NEEDS_THE_NETWORK, *result.diagnosis.notes
        result = replace(result, diagnosis=replace(result.diagnosis, notes=notes))
        if out is not None:
            result.save(out)
    return result


def read_arrays(file: Path) -> dict[str, Any]:
    """The arguments of `audit_arrays` that an `.npz` file has. It may name its `samples` too."""
    try:
        with np.load(file) as stored:
            found = {name: stored[name] for name in (*_ARRAYS, "samples") if name in stored}
            names = list(stored)
    except (OSError, ValueError, TypeError, EOFError, BadZipFile) as error:
        raise InputError(
            f"{file} cannot be read as an .npz file of plain arrays: {error}"
        ) from error
    if missing := [name for name in _ARRAYS if name not in found]:
        raise InputError(f"{file} needs {listing(missing)}; it has {listing(names)}.")
    return found


def _numbers(kind: str, values: ArrayLike | Tensor) -> Floats:
    """At least (samples, 1), in single precision."""
    try:
        plain = values.detach().cpu().float() if isinstance(values, Tensor) else values
        table = np.asarray(plain, np.float32)
    except (TypeError, ValueError) as error:
        raise InputError(f"The {kind} are not an array of numbers: {error}") from error
    if not table.ndim or not table.size or not np.isfinite(table).all():
        raise InputError(f"The {kind} are empty, or have NaN or infinity.")
    return table[:, None] if table.ndim == 1 else table


def _as_logits(scores: Floats) -> Floats:
    """(samples, classes). A single score is that of the second of two classes."""
    if scores.ndim > 2:
        raise InputError(f"The logits have the shape {scores.shape}, not (samples, classes).")
    bounded = scores.min() >= 0 and scores.max() <= 1
    if scores.shape[1] == 1:
        scores = np.hstack([bounded * (1 - scores), scores])
    shares = bounded and np.allclose(scores.sum(1), 1, atol=0.02)
    return np.log(scores.clip(1e-12)) if shares else scores
