"""The bottleneck that `fit_bottleneck` makes: a backbone, linear detectors and a head."""

from __future__ import annotations

import copy
from collections.abc import Hashable, Sequence
from dataclasses import asdict
from typing import Any

import torch
from torch import Tensor, nn

from neurosym.bottleneck.base import Bottleneck
from neurosym.bottleneck.concept_sets import ConceptSet
from neurosym.bottleneck.heads import HeadOptions, fit_head, fit_residual, rule_head
from neurosym.bottleneck.labels import check_enough, encode
from neurosym.bottleneck.layers import Probabilities, RuleHead, Step
from neurosym.bottleneck.linear_heads import PER_CLASS
from neurosym.bottleneck.post_hoc import harder
from neurosym.bottleneck.stages import Reading
from neurosym.core.arrays import Array, Floats
from neurosym.core.bank import Evidence, Tap
from neurosym.core.files import PathLike, save_arrays
from neurosym.core.progress import step
from neurosym.core.theory import Theory
from neurosym.data.arguments import Data
from neurosym.data.samples import Samples, load_labelled
from neurosym.linear.fit import Linear
from neurosym.logic.knowledge.base import Kb
from neurosym.network.encoder import Encoder
from neurosym.network.layers import INPUT
from neurosym.network.traced import to_numpy

FORMAT = 1


class ConceptBottleneck(Bottleneck):
    """`encoder` -> `detectors` -> `probabilities` -> `step` -> `head`, plus any `residual`.

    It owns a copy of its backbone, and carries that backbone's preprocessing.
    """

    tap = Tap(f"head{INPUT}")
    head: nn.Module
    concept_set: ConceptSet | None = None
    """Of a label-free model: each class's concepts, and why the others were dropped."""
    losses: tuple[float, ...] = ()
    """Where it was trained by gradient descent: the validation loss at the start and each epoch."""

    def __init__(
        self,
        encoder: Encoder,
        detectors: nn.Linear,
        names: Sequence[str],
        classes: Sequence[Hashable] | None,
        groups: Sequence[Sequence[str]],
        evidence: Sequence[Evidence],
        source: str,
    ) -> None:
        super().__init__()
        self.names, self.evidence, self.source = tuple(names), tuple(evidence), source
        self.classes = None if classes is None else tuple(classes)
        self.groups = tuple(map(tuple, groups))
        self.encoder, self.detectors = encoder, detectors
        self.probabilities = Probabilities(self.names, self.groups)
        self.step: nn.Module = nn.Identity()
        self.residual: nn.Linear | None = None
        self.set_head(nn.Identity(), boolean=False)

    def set_head(self, head: nn.Module, boolean: bool, residual: nn.Linear | None = None) -> None:
        """Put a head in place, on the backbone's device."""
        self.boolean, self.step = boolean, Step() if boolean else nn.Identity()
        # The head comes last among the modules, where `load_model` and `trace` look for it.
        if hasattr(self, "head"):
            del self.head
        self.residual = residual
        self.head = head
        self.to(next(self.encoder.parameters(), self.detectors.weight).device).eval()

    def fit_head(
        self, probabilities: Floats, features: Floats, targets: Array, options: HeadOptions
    ) -> None:
        """Put a new head in place, fitted to (samples, concepts) and positions of classes."""
        values, wanted = probabilities, targets
        if self.source == "post-hoc" and self.classes and options.kind in ("linear", "sparse"):
            detectors = Linear(to_numpy(self.detectors.weight).T, to_numpy(self.detectors.bias))
            log_odds, wanted = harder(detectors, self.evidence, features, targets, options.seed)
            values = self.squash(log_odds)
        with step("Fitting the head"):
            head = fit_head(values, wanted, self.names, self.classes or (), options)
            self.set_head(head, options.boolean)
            if options.residual:
                residual = fit_residual(self.decide(probabilities), features, targets, options.seed)
                self.set_head(head, options.boolean, residual)

    def forward(self, *inputs: Data, **named: Any) -> Tensor:
        features = self.encoder(*inputs, **named).to(self.detectors.weight)
        past = 0 if self.residual is None else self.residual(features)
        outputs: Tensor = self.head(self.step(self.probabilities(self.detectors(features))))
        return outputs + past

    def _placed(self, table: Floats) -> Tensor:
        return torch.as_tensor(table).to(self.detectors.weight)

    @torch.no_grad()
    def squash(self, log_odds: Floats) -> Floats:
        """(samples, concepts) log-odds -> probabilities."""
        return to_numpy(self.probabilities(self._placed(log_odds)))

    @torch.no_grad()
    def read(self, samples: Samples) -> Reading:
        features, kept = self.encoder.read(samples)
        placed = self._placed(features)
        past = placed.new_zeros(len(placed), 1) if self.residual is None else self.residual(placed)
        probabilities = to_numpy(self.probabilities(self.detectors(placed)))
        return Reading(samples.take(kept), features, probabilities, to_numpy(past))

    @torch.no_grad()
    def decide(self, probabilities: Floats) -> Floats:
        return to_numpy(self.head(self.step(self._placed(probabilities))))

    def whole_head(self) -> nn.Module | None:
        return self.head if self.residual is None else None

    def refit(
        self,
        data: Data,
        head: str = "linear",
        *,
        boolean: bool = False,
        residual: bool = False,
        per_class: int = PER_CLASS,
        kb: Kb = None,
        seed: int = 0,
    ) -> ConceptBottleneck:
        """A new model with the same concepts, and a head fitted to the labels of `data`."""
        options = HeadOptions(head, boolean, residual, per_class, kb, seed).checked(self.classes)
        reading = self.read(load_labelled(data))
        targets = encode(reading.samples.labels, self.classes)
        check_enough(reading.samples, self.classes)
        model = copy.deepcopy(self)
        model.fit_head(reading.probabilities, reading.features, targets, options)
        return model

    def with_theory(self, theory: Theory) -> ConceptBottleneck:
        """A new model whose head is `theory`, so that its rules are the model."""
        head = rule_head(theory, self.names, self.classes)
        model = copy.deepcopy(self)
        model.set_head(head, boolean=True)
        return model

    def save(self, path: PathLike) -> None:
        """Write every weight, the backbone's too, as safetensors. See `load_bottleneck`."""
        arrays = {
            name: (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).cpu().numpy()
            for name, tensor in self.state_dict().items()
        }
        if self.answer_rates is not None:
            arrays["answer_rates"] = self.answer_rates
        about = {
            "backbone": (self.encoder.reference or {}).get("spec"),
            "prepared": any(part is not None for part in self.encoder.preprocessing.values()),
            "taps": self.encoder.describe(),
            "names": self.names,
            "classes": self.classes,
            "groups": self.groups,
            "evidence": [asdict(evidence) for evidence in self.evidence],
            "source": self.source,
            "boolean": self.boolean,
            "theory": self.head.theory.to_asp() if isinstance(self.head, RuleHead) else None,
            "concept_set": self.concept_set and asdict(self.concept_set),
            "losses": self.losses,
        }
        save_arrays(path, "bottleneck", FORMAT, arrays, about)
