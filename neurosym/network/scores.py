"""From whatever a model returns to its logits."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from neurosym.core.errors import InputError
from neurosym.network.layers import float_tensors

UNDONE, LOGARITHM = "undone", "logarithm"
"""How probabilities become logits: as the input of the last sigmoid or softmax, or by `log`."""
SUPPORTED = "Classifiers, multi-label models and regressors can be explained."
_SQUASHES = {"sigmoid", "sigmoid_", "softmax", "log_softmax", "special_expit"}


class LastSquash(TorchFunctionMode):
    """Keeps what went into the last sigmoid or softmax, whether a module or a function.

    Inverting it would not do: a confident probability rounds to 1, and has no gradient.
    """

    before: Tensor | None = None
    after: Tensor | None = None
    name: str = ""

    def __torch_function__(self, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        if (name := getattr(func, "__name__", "")) not in _SQUASHES or not args:
            return func(*args, **kwargs or {})
        self.name, self.before = name, args[0].clone() if name.endswith("_") else args[0]
        self.after = func(*args, **kwargs or {})
        return self.after

    def squashing(self, scores: Tensor) -> str | None:
        """How to get logits from the scores of the pass just made. None: they are logits."""
        after = self.after
        if after is not None and torch.equal(after.flatten().to(scores), scores.flatten()):
            return UNDONE
        shares = scores.ndim == 2 and scores.shape[1] > 1 and bool((scores >= 0).all())
        slack = max(1e-5, 2 * torch.finfo(scores.dtype).eps)
        return LOGARITHM if shares and bool(((scores.sum(1) - 1).abs() < slack).all()) else None


def _candidates(output: Any) -> list[Tensor]:
    first = output[0] if isinstance(output, list | tuple) and output else output
    if isinstance(first, Mapping) and "boxes" in first:
        raise InputError(f"The model is an object detector: it returns boxes. {SUPPORTED}")
    named = output.get("logits") if isinstance(output, Mapping) else getattr(output, "logits", None)
    if not (found := list(float_tensors(output if named is None else named))):
        raise InputError(f"The model returned a {type(output).__name__} with no scores in it.")
    return found


def scores_in(output: Any, at: int = 0) -> Tensor:
    """The entry called `logits`, or else one of the output's floating-point tensors."""
    return _candidates(output)[at]


def find_scores(output: Any, last: nn.Linear | None) -> int:
    """Which tensor holds the scores: the first, unless that is features and a later one is not."""
    shapes = [tuple(tensor.shape[1:]) or (1,) for tensor in _candidates(output)]
    if last is None or (last.out_features,) not in shapes:
        return 0
    features = len(shapes[0]) > 1 or shapes[0] == (last.in_features,)
    return shapes.index((last.out_features,)) if features else 0


def as_logits(
    scores: Tensor, squashing: str | None = None, seen: LastSquash | None = None
) -> Tensor:
    """Scores as (samples, classes), in float32. A single logit z becomes (0, z)."""
    if squashing == UNDONE and seen is not None and seen.before is not None:
        scores = seen.before.reshape(scores.shape)
    logits = scores.float()
    if squashing == LOGARITHM:
        logits = logits.clamp_min(torch.finfo(logits.dtype).tiny).log()
    if logits.ndim < 2 or logits.shape[2:].numel() == 1:
        logits = logits.reshape(logits.shape[0] if logits.ndim else 1, -1)
    if logits.shape[1:] == (1,):
        return torch.cat([torch.zeros_like(logits), logits], dim=1)
    return logits
