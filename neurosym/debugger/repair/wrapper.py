"""A model with CAV additions that cannot be folded into its weights."""

from __future__ import annotations

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from neurosym.core.bank import Tap
from neurosym.debugger.repair.additions import Additions, shifts
from neurosym.network.hooks import editing
from neurosym.network.layers import WRAPPED, Layer, pool, shifted


class Repaired(nn.Module):
    """Runs the model that it wraps, reading concepts on the way and adding vectors at the site.

    Its layers go by the wrapped model's names, so the same concept bank still fits.
    """

    offsets: Tensor
    directions: Tensor

    def __init__(self, model: nn.Module, additions: Additions, layers: dict[str, Layer]) -> None:
        super().__init__()
        self.add_module(WRAPPED, model)
        self.training = model.training
        if hasattr(model, "classes"):
            self.classes = model.classes
        self._layers, self._site, self._taps = layers, additions.site, tuple(additions.readers)
        device = next(model.parameters()).device
        for name, array in additions.arrays().items():
            self.register_buffer(name, torch.tensor(array).float().contiguous().to(device))

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        seen: dict[Tap, Tensor] = {}

        def read(tap: Tap, maps: Tensor) -> None:
            seen[tap] = pool(maps, tap.pooling, kwargs.get("attention_mask"))

        def add(maps: Tensor) -> Tensor:
            readers = {t: self.get_buffer(f"reader{at}").float() for at, t in enumerate(self._taps)}
            return shifted(
                maps, shifts(seen, readers, self.offsets.float(), self.directions.float())
            )

        edits = [(self._layers[tap.layer], partial(read, tap)) for tap in self._taps]
        model = self.get_submodule(WRAPPED)
        with editing(model, [*edits, (self._layers[self._site.layer], add)], first=True):
            return model(*args, **kwargs)
