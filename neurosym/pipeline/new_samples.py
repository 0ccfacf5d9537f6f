"""The facts of samples that an audit never saw, in that audit's terms."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image
from torch import Tensor

from neurosym.concepts.detection import facts_of, observe
from neurosym.core.bank import ConceptBank
from neurosym.core.columns import find_column
from neurosym.core.errors import InputError
from neurosym.core.facts import OTHER, Facts
from neurosym.core.theory import Theory
from neurosym.data.arguments import Model, OneInput
from neurosym.data.encoding import read_text
from neurosym.data.frames import Table
from neurosym.data.images import is_photo_name
from neurosym.data.samples import Samples, load_as_audited, load_inputs
from neurosym.display.figures import Summary
from neurosym.network.classes import name_outputs
from neurosym.network.loading import as_network


def new_facts(
    model: Model, bank: ConceptBank, inputs: OneInput, summary: Summary, theory: Theory
) -> Facts:
    """`inputs` is one sample, or a file or folder of any number. Labels are not read."""
    network = as_network(model)
    samples = _samples(inputs, summary, is_text=network.tokenizer is not None)
    if (columns := summary.get("input_columns")) and samples.columns is not None:
        cells = samples.columns[[find_column(samples.columns, name) for name in columns]]
        samples = Samples.of(Table(cells.set_axis(columns, axis=1)), samples.names, columns=cells)
    seen = observe(network, bank, replace(samples, labels=None))
    outputs = seen.captured.predicted
    known = {output: name for name, output in summary["classes"].items()}
    facts = facts_of(seen, bank)
    own_names, said = name_outputs(outputs, seen.network.classes), theory.predict(facts)
    # Where the rules too give a class that the data had no label for, they agree.
    predicted = [
        known.get(output, OTHER if outcome == OTHER else str(name))
        for output, name, outcome in zip(outputs.tolist(), own_names, said.tolist(), strict=True)
    ]
    return replace(facts, predicted=np.array(predicted))


def _samples(inputs: Any, summary: Summary, is_text: bool) -> Samples:
    if isinstance(inputs, str) and is_text and not os.path.isfile(inputs):  # noqa: PTH113
        return Samples.of([inputs], ["input"])
    if isinstance(inputs, str | os.PathLike):
        return _from_file(Path(inputs).expanduser(), summary)
    if isinstance(inputs, pd.Series | Mapping):
        inputs = pd.DataFrame([dict(inputs)])
    if isinstance(inputs, Tensor | np.ndarray | Image.Image | tuple):
        return Samples.of([inputs], ["input"])
    return load_inputs(inputs)


def _from_file(file: Path, summary: Summary) -> Samples:
    if not file.exists():
        raise InputError(f"{file} does not exist.")
    if file.is_file() and is_photo_name(file.name):
        return Samples.of([file.absolute()], [file.name])
    if file.suffix.lower() == ".txt":
        if not (text := read_text(file).strip()):
            raise InputError(f"{file} is empty.")
        return Samples.of([text], [file.name])
    if file.suffix.lower() == ".npy":
        return Samples.of([np.load(file, allow_pickle=False)], [file.name])
    return load_as_audited(summary, file)
