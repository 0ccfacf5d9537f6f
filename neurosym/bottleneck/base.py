"""What every concept bottleneck can do, whether it was fitted here or brought by its user."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from PIL import Image
from torch import Tensor, nn

from neurosym.bottleneck.cases import Case, CaseContext
from neurosym.bottleneck.entropy import EntropyHead, read_formulas
from neurosym.bottleneck.layers import RuleHead
from neurosym.bottleneck.leakage import Evaluation, evaluate
from neurosym.bottleneck.linear_heads import head_theory
from neurosym.bottleneck.stages import Reading, Stages
from neurosym.core.arrays import Array
from neurosym.core.bank import Concept, ConceptBank
from neurosym.core.errors import InputError, listing
from neurosym.core.explanation import Explanation
from neurosym.core.facts import Facts
from neurosym.core.files import PathLike
from neurosym.core.theory import Theory
from neurosym.data.arguments import Data, ImageTextModel
from neurosym.data.samples import Samples, load_inputs
from neurosym.data.words import Words
from neurosym.logic.knowledge.base import Kb


class Bottleneck(Stages):
    """Inputs -> named concepts -> (samples, classes) logits, or (samples, 1) numbers."""

    @property
    def bank(self) -> ConceptBank:
        """The units of the concept layer, for `extract_facts` and `debug` on this model."""
        units = np.eye(len(self.names), dtype=np.float32)
        return ConceptBank(
            tuple(
                Concept(
                    name,
                    self.tap,
                    unit,
                    threshold=0.0 if self.logits else 0.5,
                    scale=1.0 if self.logits else 0.25,
                    direction=unit,
                    levels=(-3.0, 3.0) if self.logits else (0.0, 1.0),
                    source=f"{self.source} bottleneck",
                    threshold_from="labels",
                    evidence=evidence,
                    is_probability=not self.logits,
                )
                for name, unit, evidence in zip(self.names, units, self.evidence, strict=True)
            )
        )

    def _read_all(self, inputs: Any) -> Reading:
        """Results that go by position have no place for an unreadable photo."""
        if isinstance(inputs, str | os.PathLike) and _is_photo(Path(inputs)):
            samples = Samples.of([Path(inputs).absolute()], [Path(inputs).name])
        else:
            samples = load_inputs([inputs] if isinstance(inputs, Image.Image) else inputs)
        reading = self.read(samples)
        if len(reading.samples) < len(samples):
            lost = sorted(set(samples.names) - set(reading.samples.names))
            files = (samples.file(samples.names.index(name)) for name in lost)
            raise InputError(f"These photos cannot be read: {listing(files)}.")
        return reading

    def concepts(self, inputs: Data) -> Tensor:
        """(samples, concepts): the probability of each of `names`, on the CPU."""
        return torch.from_numpy(self._read_all(inputs).probabilities)

    def predict(self, inputs: Data) -> Array:
        """Each sample's class as its original label, or its number."""
        reading = self._read_all(inputs)
        return self.name_outputs(self.decide(reading.probabilities) + reading.residual)

    def facts(self, data: Data) -> Facts:
        """Which concepts hold of each sample, with confidences, predictions and labels."""
        reading = self.read(load_inputs(data))
        return Facts.of(
            reading.probabilities,
            self.names,
            samples=reading.samples.names,
            predicted=self.name_outputs(self.decide(reading.probabilities) + reading.residual),
            labels=reading.samples.labels,
            atoms=self.bank.atoms(),
        )

    def cases(self, inputs: Data, kb: Kb = None) -> list[Case]:
        """A prediction for each sample that can be explained, corrected and asked about."""
        reading, context = self._read_all(inputs), CaseContext(self, kb)
        rows = zip(reading.samples.names, reading.probabilities, reading.residual, strict=True)
        return [Case(context, *row) for row in rows]

    def explain(self, inputs: Data, **options: Any) -> list[Explanation]:
        """For each sample, an exact reason for its class. Takes the options of `ns.explain`."""
        return [case.explain(**options) for case in self.cases(inputs)]

    def evaluate(
        self,
        test: Data,
        train: Data,
        *,
        concepts: pd.DataFrame | PathLike | None = None,
        unrelated: Words | None = None,
        image_text: ImageTextModel | None = None,
        seed: int = 0,
    ) -> Evaluation:
        """Accuracy on `test`, beside that of the leakage controls, which are fitted on `train`.

        `concepts` are the test samples' concept labels. `unrelated` are words for one more control.
        """
        return evaluate(self, test, train, concepts, unrelated, image_text, seed)

    def to_theory(self) -> Theory:
        """The head as rules or scores that give the model's own class on every input."""
        head = self.whole_head()
        if isinstance(head, RuleHead):
            return head.theory
        if self.classes is None:
            raise InputError("A theory gives classes, and this model predicts a number.")
        if isinstance(head, nn.Linear) and self.boolean:
            return head_theory(head, self.names, self.classes)
        raise InputError(
            "Only a linear head on Boolean concepts, with no residual, is exactly a program. Make "
            'one with refit(data, head="sparse", boolean=True), or mimic this model with '
            "ns.induce(model.facts(data))."
        )

    def to_asp(self) -> str:
        """`to_theory` as the text of an ASP program."""
        return self.to_theory().to_asp()

    def formulas(self, data: Data, held_out: Data | None = None) -> Theory:
        """The DNF of each class, read off an entropy head on `data`; fidelity is on `held_out`."""
        if not isinstance(head := self.whole_head(), EntropyHead) or self.classes is None:
            raise InputError('Formulas are read off an entropy head: fit with head="entropy".')
        tested = None if held_out is None else self.facts(held_out)
        return read_formulas(head.gate_table(), self.facts(data), self.classes, tested)


def _is_photo(path: Path) -> bool:
    return path.suffix.lower() in Image.registered_extensions() and not path.is_dir()
