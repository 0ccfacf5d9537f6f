"""Every sample that the page can find and open, in columns for its script."""

from __future__ import annotations

import base64
from collections.abc import Sequence

import numpy as np
import pandas as pd
from markupsafe import Markup
from torch import Tensor

from neurosym.core.sample_names import short_names
from neurosym.data.fingerprints import fingerprints
from neurosym.data.frames import Table
from neurosym.report.subject import Subject, View


def index(subject: Subject, rows: Sequence[int], concepts: Sequence[str]) -> View:
    """`confidence` has a byte for each sample and concept: the percent that the concept holds."""
    facts, at = subject.facts, np.asarray(rows)
    short = short_names(facts.samples)
    names = [short[row] for row in rows]
    classes, codes = np.unique([subject.label[at], subject.predicted[at]], return_inverse=True)
    label, predicted = codes.reshape(2, -1).tolist()
    cause = {error["sample"]: error["cause"] for error in subject.diagnosis["errors"]}
    causes, cause_names = pd.factorize(np.array([cause.get(facts.samples[r], "") for r in rows]))
    percent = facts.table() * 100 if facts.confidence is None else facts.confidence
    percent = percent[at][:, [facts.concepts.index(name) for name in concepts]]
    repaired = subject.outcomes.get("correct_after_repair")
    flags = {
        "right": subject.right,
        "wrong": subject.wrong,
        "heldOut": subject.held_out,
        "agrees": subject.agrees,
        **({} if repaired is None else {"repaired": repaired.to_numpy(bool, na_value=False)}),
    }
    return {
        "rows": list(rows),
        "names": names,
        "keys": _keys(subject, rows, names),
        "classes": classes.tolist(),
        "label": label,
        "predicted": predicted,
        "causes": cause_names.tolist(),
        "cause": causes.tolist(),
        "rule": subject.deciding[at].tolist(),
        "flags": {
            name: Markup("".join(map(str, values[at] * 1))) for name, values in flags.items()
        },
        "concepts": list(concepts),
        "confidence": Markup(base64.b64encode(percent.astype(np.uint8).tobytes()).decode()),
    }


def _keys(subject: Subject, rows: Sequence[int], names: list[str]) -> list[str] | None:
    """What links go by, where names are only positions, which shift when the data changes."""
    samples = subject.seen.captured.samples
    in_memory = isinstance(samples.source, list | Tensor | np.ndarray | Table)
    if not in_memory or not all(map(str.isdecimal, names)):
        return None
    return [f"{key:016x}"[-10:] for key in fingerprints(samples)[list(rows)].tolist()]
