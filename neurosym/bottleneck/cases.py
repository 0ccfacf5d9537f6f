"""One prediction: why it was made, what to ask about it, and how it moves when corrected."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import entr, softmax
from torch import nn

from neurosym.bottleneck.entropy import EntropyHead, minterm
from neurosym.bottleneck.layers import RuleHead
from neurosym.bottleneck.stages import Stages
from neurosym.core.arrays import Floats
from neurosym.core.errors import InputError
from neurosym.core.explanation import Explanation
from neurosym.core.theory import Rule, Theory
from neurosym.logic.abduction.consequences import Consequences
from neurosym.logic.abduction.explain import explain
from neurosym.logic.abduction.linear import LinearHead
from neurosym.logic.knowledge.base import Kb
from neurosym.network.traced import to_numpy

_TRUST, _ALIKE = 0.5, 0.05
"""The weight of a lone noisy answer, and the correlation that is assumed between two of them."""
_WEIGHED = "The answers count as evidence beside this reason, which cites the detectors' values."


class CaseContext:
    """What the cases of one model and one knowledge base share."""

    def __init__(self, model: Stages, kb: Kb) -> None:
        self.model, self.kb = model, kb
        self.position = {name: at for at, name in enumerate(model.names)}
        self.rates = None if model.boolean else model.answer_rates

    @cached_property
    def consequences(self) -> Consequences:
        return Consequences(self.model.names, self.kb, self.model.groups)

    def row(self, values: Mapping[str, bool]) -> Floats:
        """(concepts,): 1 or 0 where a value is given, and NaN elsewhere."""
        row = np.full(len(self.position), np.nan, np.float32)
        row[[self.position[name] for name in values]] = list(values.values())
        return row

    @cached_property
    def answers(self) -> Floats:
        """(2, concepts, concepts): what a no and a yes for each concept settle, as `row`s."""
        names, spread = self.model.names, self.consequences.of
        return np.array([[self.row(spread({c: v}) or {}) for c in names] for v in (False, True)])

    @cached_property
    def head(self) -> Theory | LinearHead | None:
        model, head = self.model, self.model.whole_head()
        if isinstance(head, RuleHead):
            return head.theory
        if isinstance(head, nn.Linear) and model.classes is not None:
            bias = None if head.bias is None else to_numpy(head.bias)
            return LinearHead(to_numpy(head.weight), bias, model.names, model.classes)
        return None


@dataclass(frozen=True, eq=False, repr=False)
class Case:
    """One sample's concepts and prediction, after any corrections."""

    context: CaseContext
    sample: str
    detected: Floats
    """(concepts,): the detectors' own probabilities."""
    residual: Floats
    corrections: Mapping[str, bool] = field(default_factory=dict)
    """What was given to `set` and `correct`."""
    settled: Mapping[str, bool] = field(default_factory=dict)
    """The concepts that those name or imply."""
    weighed: frozenset[str] = frozenset()
    """The settled concepts that count as evidence, while the head still reads their detectors."""

    def __repr__(self) -> str:
        return f"<Case {self.sample}: {self.prediction}, after {len(self.corrections)} corrections>"

    @cached_property
    def _known(self) -> Floats:
        return self.context.row(self.settled)

    @cached_property
    def _values(self) -> Floats:
        """(concepts,): what the head reads."""
        forced = self.context.row({c: v for c, v in self.settled.items() if c not in self.weighed})
        return np.where(np.isnan(forced), self.detected, forced)

    @cached_property
    def _evidence(self) -> Floats:
        """(outputs,): the weighed answers' log-likelihood under each class.

        One person's answers err together, so each counts for less as they add up.
        """
        if (rates := self.context.rates) is None:
            return np.zeros(1)
        at = [self.context.position[name] for name in sorted(self.weighed)]
        chances = np.where(self._known[at], rates[:, at], 1 - rates[:, at])
        return np.asarray(np.log(chances).sum(1) * _TRUST / (1 + _ALIKE * (len(at) - 1)))

    def _outputs(self, values: Floats) -> Floats:
        return self.context.model.decide(values) + self.residual + self._evidence

    @property
    def concepts(self) -> dict[str, float]:
        """The probability of each concept; 0 or 1 for those that are settled."""
        detected = dict(zip(self.context.model.names, self.detected.tolist(), strict=True))
        return detected | {name: float(value) for name, value in self.settled.items()}

    @property
    def prediction(self) -> Any:
        """The class as its original label, or the number."""
        return self.context.model.name_outputs(self._outputs(self._values[None])).item(0)

    @property
    def probabilities(self) -> dict[Hashable, float]:
        """Of each class, most likely first. Empty for regression."""
        chances = softmax(self._outputs(self._values[None])[0]).tolist()
        pairs = zip(self.context.model.classes or (), chances, strict=False)
        return dict(sorted(pairs, key=lambda pair: -pair[1]))

    def set(self, values: Mapping[str, bool]) -> Case:
        """The case in which the head reads these values, and all that follows from them.

        A concept that the knowledge base derives may be set too.
        """
        for name, value in values.items():
            if value not in (True, False):
                raise InputError(f"Set {name!r} to True or False, not {value!r}.")
        corrections = {**self.corrections, **{name: bool(v) for name, v in values.items()}}
        settled = self.context.consequences.require(corrections)
        weighed = self.weighed.intersection(settled).difference(values)
        return replace(self, corrections=corrections, settled=settled, weighed=weighed)

    def correct(self, values: Mapping[str, bool]) -> Case:
        """The case after a person's answers. It is `set`, unless the model's labels were noisy.

        Where people's labels told the class worse than the detectors do, an answer that overruled
        a detector would do harm. It then counts as evidence for the classes that tend to get it.
        """
        new = self.set(values)
        if self.context.rates is None:
            return new
        forced = self.settled.keys() - self.weighed - values.keys()
        return replace(new, weighed=frozenset(new.settled.keys() - forced))

    def _worth(self) -> Floats:
        """(concepts,): how much each answer is expected to tell about the output."""
        if (rates := self.context.rates) is not None:
            joint = np.stack([1 - rates.T, rates.T]) * softmax(self._outputs(self._values[None]))
            return _information(joint.astype(float))
        answers = self.context.answers
        worlds = np.where(np.isnan(answers) | ~np.isnan(self._known), self._values, answers)
        outputs = self._outputs(worlds.reshape(-1, len(self._values))).astype(float)
        outputs = outputs.reshape(2, len(self._values), -1)
        chances = np.stack([1 - self._values, self._values]).astype(float)
        if self.context.model.classes is None:
            return np.asarray(chances.prod(0) * (outputs[1, :, 0] - outputs[0, :, 0]) ** 2)
        return _information(chances[..., None] * softmax(outputs, axis=2))

    def _ranked(self) -> tuple[list[int], Floats]:
        worth = self._worth()
        order = np.lexsort([np.abs(self._values - 0.5), -worth.round(6)])
        return order[np.isnan(self._known[order])].tolist(), worth

    def questions(self) -> pd.DataFrame:
        """The unsettled concepts, the one most worth asking a person about first.

        `worth` is the information, in bits, that the answer and all that it implies are expected
        to give about the class; for regression, the variance that it would explain.
        """
        order, worth = self._ranked()
        names = [self.context.model.names[at] for at in order]
        return pd.DataFrame(
            {"concept": names, "probability": self._values[order], "worth": worth[order]}
        )

    def ask(self) -> str | None:
        """The first of `questions`, or None when every concept is settled."""
        return next((self.context.model.names[at] for at in self._ranked()[0]), None)

    def explain(self, **options: Any) -> Explanation:
        """Concept values that force the class, exactly. Takes the options of `ns.explain`."""
        head, model = self.context.head, self.context.model
        if head is None:
            raise InputError(
                "Exact reasons need classes, and a linear or rule head with no residual. For this "
                "model, explain a theory that mimics it: ns.induce(model.facts(data))."
            )
        read = dict(zip(model.names, self._values.tolist(), strict=True))
        row = {name: value >= 0.5 for name, value in read.items()} if model.boolean else read
        if isinstance(head, Theory):
            options.setdefault("kb", self.context.kb)
        elif self.weighed:
            head = LinearHead(head.weights, head.bias + self._evidence, head.concepts, head.classes)
        options.setdefault("fixed", self.settled)
        found = explain(head, row, self.sample, confidence=read, **options)
        notes = [_WEIGHED] if self.weighed else []
        return replace(
            found,
            about="head",
            fidelity=None,
            predicted=self.prediction,
            notes=(*found.notes, *notes),
        )

    def summary(self) -> dict[str, Any]:
        """The case as JSON values, with its reason where the head has exact ones."""
        return {
            "sample": self.sample,
            "prediction": self.prediction,
            "probabilities": self.probabilities,
            "concepts": self.concepts,
            "settled": self.settled,
            "ask": self.ask(),
            "explanation": self.context.head and self.explain().summary(),
        }

    def formula(self) -> Rule:
        """The conjunction that an entropy head reads for this sample's class."""
        model = self.context.model
        if not isinstance(head := model.whole_head(), EntropyHead) or model.classes is None:
            raise InputError('Formulas are read off an entropy head: fit with head="entropy".')
        gates = head.gate_table()[model.classes.index(self.prediction)]
        return minterm(gates, self._values >= 0.5, model.names, self.prediction)


def _information(joint: Floats) -> Floats:
    """(answers, concepts, classes) chances -> (concepts,) bits shared by answer and class."""
    nats = entr(joint.sum(0)).sum(1) + entr(joint.sum(2)).sum(0) - entr(joint).sum((0, 2))
    return np.asarray(nats.clip(0) / np.log(2))
