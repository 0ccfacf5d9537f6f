"""Gradient descent for joint training and fine-tuning, with early stopping and checkpoints."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from neurosym.bottleneck.detectors import Detectors
from neurosym.bottleneck.model import ConceptBottleneck
from neurosym.core.arrays import Array, Floats, Ints
from neurosym.core.errors import InputError
from neurosym.core.files import PathLike, load_arrays, save_arrays
from neurosym.core.progress import step
from neurosym.data.samples import Samples
from neurosym.linear.fit import is_regression
from neurosym.network.cache import key
from neurosym.network.model import Network

FORMAT = 1
_RELATIVE_RATE = 0.02
"""Adam's step for the detectors and the head, as a share of their weights' typical size."""
_DROPOUT = 0.1


@dataclass(frozen=True)
class Schedule:
    """How long and how hard to train."""

    epochs: int = 30
    patience: int = 5
    """Stop after this many epochs without a lower validation loss."""
    validation: float = 0.15
    """The share of the samples that is held out to stop on."""
    batch_size: int = 32
    learning_rate: float = 1e-4
    """Of a backbone that is fine-tuned."""
    concept_weight: float = 0.3
    """Of each concept's loss, beside the task's loss, in joint training."""
    checkpoint: PathLike | None = None
    """A file that is written after each epoch. The same call resumes from it."""

    def __post_init__(self) -> None:
        for name in "epochs", "patience", "batch_size", "learning_rate", "concept_weight":
            if not getattr(self, name) > 0:
                raise InputError(f"`{name}` must be above 0, not {getattr(self, name)}.")
        if not 0 < self.validation <= 0.5:
            raise InputError(f"`validation` is a share up to 0.5, not {self.validation}.")


class TrainingData(NamedTuple):
    """Samples with all that is known of them."""

    samples: Samples
    features: Floats
    labels: Floats
    targets: Array

    def take(self, rows: Ints) -> TrainingData:
        return TrainingData(self.samples.take(rows), *(part[rows] for part in self[1:]))


class Trainer:
    """Trains a model in place, from the closed-form fit that it starts with.

    With `joint` the task's loss counts too; with `finetune` the backbone moves too.
    """

    def __init__(
        self,
        model: ConceptBottleneck,
        start: Detectors,
        data: TrainingData,
        schedule: Schedule,
        joint: bool,
        finetune: bool,
        seed: int,
    ) -> None:
        self.model, self.schedule, self.seed = model, schedule, seed
        self.joint, self.finetune = joint, finetune
        self.data = data._replace(labels=data.labels if start.taught is None else start.taught)
        self.shift = self._placed(0.0 if start.shift is None else start.shift)
        self.variance = float(data.targets.var()) or 1.0
        # Steps on uncentred features would all move the thresholds, so train a centred copy.
        self.centre = self._placed(data.features.mean(0))
        self.detectors = copy.deepcopy(model.detectors)
        self.detectors.bias.data += self.detectors.weight.data @ self.centre
        self.parts = nn.ModuleDict({"detectors": self.detectors})
        if joint:
            self.parts["head"] = model.head
        groups = [
            {
                "params": [weight],
                "lr": _RELATIVE_RATE * (float(weight.data.square().mean()) ** 0.5 or 1),
            }
            for weight in self.parts.parameters()
        ]
        if finetune:
            self.parts["backbone"] = model.encoder.backbone.requires_grad_(True)
            if not (weights := list(model.encoder.parameters())):
                raise InputError("The backbone has no weights to fine-tune.")
            if any(weight.dtype.itemsize < 4 for weight in weights):
                raise InputError("Small steps vanish in half precision. Fine-tune in float32.")
            groups.append({"params": weights, "lr": schedule.learning_rate})
        self.optimiser = torch.optim.Adam(groups, fused=True)

    def _placed(self, values: Floats | float) -> Tensor:
        return torch.as_tensor(values).to(self.model.detectors.weight)

    def _batches(self, data: TrainingData, order: Ints) -> Iterator[tuple[Ints, Tensor]]:
        """Rows with their features."""
        size = self.schedule.batch_size
        if not self.finetune:
            for rows in np.split(order, range(size, len(order), size)):
                yield rows, self._placed(data.features[rows])
            return
        encoder = self.model.encoder
        for at, batch in encoder.traced(data.samples).batches(data.samples.take(order), size):
            yield order[at], Network(encoder).call(batch)

    def _loss(
        self, data: TrainingData, rows: Ints, features: Tensor, kept: Floats | float
    ) -> Tensor:
        log_odds = self.detectors((features - self.centre) * self._placed(kept))
        labels = self._placed(data.labels[rows])
        loss = binary_cross_entropy_with_logits(
            log_odds + self.shift, labels.nan_to_num(), labels.isfinite().float(), reduction="sum"
        ) / len(rows)
        if not self.joint:
            return loss
        outputs = self.model.head(self.model.step(self.model.probabilities(log_odds)))
        targets = torch.as_tensor(data.targets[rows], device=outputs.device)
        if is_regression(data.targets):
            task = (outputs[:, 0] - targets).square().mean() / self.variance
        else:
            task = cross_entropy(outputs, targets)
        total: Tensor = task + self.schedule.concept_weight * loss
        return total

    @torch.enable_grad()
    def epoch(self, number: int) -> None:
        """One pass. Its order and noise depend on the seed and its number alone."""
        rng = np.random.default_rng([self.seed, number])
        for rows, features in self._batches(self.data, rng.permutation(len(self.data.labels))):
            # Dropout is drawn here, since each kind of device has random numbers of its own.
            kept = (rng.random(tuple(features.shape), np.float32) >= _DROPOUT) / (1 - _DROPOUT)
            self._loss(self.data, rows, features, kept).backward()
            self.optimiser.step()
            self.optimiser.zero_grad()

    @torch.no_grad()
    def _validate(self, held: TrainingData) -> float:
        batches = self._batches(held, np.arange(len(held.labels)))
        total = sum(float(self._loss(held, rows, x, 1.0)) * len(rows) for rows, x in batches)
        return total / len(held.labels)

    def until_best(self, held: TrainingData) -> list[float]:
        """Stop early, and keep the best weights. Returns the losses on `held`, from epoch 0."""
        path, schedule = self.schedule.checkpoint, self.schedule
        identity = self._identity(held)
        if path is not None and Path(path).exists():
            losses, best = self._resume(path, identity)
        else:
            losses, best = [self._validate(held)], copy.deepcopy(self.parts.state_dict())
        with step("Training", schedule.epochs) as advance:
            advance(len(losses) - 1)
            while len(losses) <= min(schedule.epochs, int(np.argmin(losses)) + schedule.patience):
                self.epoch(len(losses))
                losses.append(float(np.nan_to_num(self._validate(held), nan=1e30, posinf=1e30)))
                if losses[-1] < min(losses[:-1]):
                    best = copy.deepcopy(self.parts.state_dict())
                if path is not None:
                    self._save(path, identity, losses, best)
                advance(1)
        self.parts.load_state_dict(best)
        return losses

    def finish(self) -> None:
        """Hand the trained detectors to the model, and freeze its backbone again."""
        self.detectors.bias.data -= self.detectors.weight.data @ self.centre
        self.model.detectors = self.detectors
        self.model.encoder.requires_grad_(False)

    def _identity(self, held: TrainingData) -> str:
        """Of everything that a run depends on, except when it stops."""
        schedule, model = self.schedule, self.model
        return key(
            (model.names, model.classes, model.groups, model.boolean, model.encoder.taps),
            (self.joint, self.finetune, self.seed, self.data.samples.names),
            (schedule.batch_size, schedule.learning_rate, schedule.concept_weight),
            *(part.tobytes() for part in (self.data.targets, held.targets, held.labels)),
            *model.encoder.state_dict().values(),
        ).hex()

    def _save(
        self, path: PathLike, identity: str, losses: list[float], best: dict[str, Tensor]
    ) -> None:
        states = {"last": self.parts.state_dict(), "best": best}
        states |= {str(at): moments for at, moments in self.optimiser.state_dict()["state"].items()}
        arrays = {
            f"{part}/{name}": tensor.cpu().numpy()
            for part, state in states.items()
            for name, tensor in state.items()
        }
        save_arrays(path, "checkpoint", FORMAT, arrays, {"identity": identity, "losses": losses})

    def _resume(self, path: PathLike, identity: str) -> tuple[list[float], dict[str, Tensor]]:
        arrays, about = load_arrays(path, "checkpoint", FORMAT)
        if about["identity"] != identity:
            raise InputError(
                f"{path} is the checkpoint of a run with other data, weights or settings. Delete "
                "it, or name another file."
            )
        states: dict[str, dict[str, Tensor]] = {}
        for entry, array in arrays.items():
            part, _, name = entry.partition("/")
            tensor = torch.tensor(array)
            states.setdefault(part, {})[name] = tensor.squeeze() if name == "step" else tensor
        self.parts.load_state_dict(states.pop("last"))
        best = states.pop("best")
        moments = {int(at): state for at, state in states.items()}
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})
        return about["losses"], best
