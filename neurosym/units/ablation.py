"""What zeroing each unit of a layer does to the network's own predictions."""

import torch
from torch import Tensor

from neurosym.core.errors import unknown
from neurosym.network.layers import Layer, pool
from neurosym.network.model import Batch
from neurosym.network.response import (
    LinearResponse,
    ReplayedResponse,
    Response,
    UnusedLayerError,
    linear_weight,
    log_odds,
)
from neurosym.network.shifts import NoGradientError, Shift, gradient
from neurosym.network.tasks import is_classifier
from neurosym.network.traced import Traced

HEAD, RERUN, GRADIENT, NONE = "head", "rerun", "gradient", "none"
CHOICES = ("auto", "exact", "estimate", NONE)
_CHEAP_VALUES = 4e9
"""By default, the layers above are run again for each unit up to this many activations."""


def choose_ablation(network: Traced, layer: Layer, passes: int, asked: str = "auto") -> str:
    """How to find the effects: `head` and `rerun` are exact, and `gradient` is of first order.

    `passes` is units times samples. Where there are no class scores that follow the layer, or
    only a gradient is affordable and there is none, the default is `none`.
    """
    if asked not in CHOICES:
        raise unknown("kind of ablation", asked, CHOICES)
    if asked == NONE or not is_classifier(network):
        return NONE
    later = (c for c in network.layers.values() if c.order >= layer.order and not c.before)
    cheap = passes * sum(torch.Size(c.shape).numel() for c in later) <= _CHEAP_VALUES
    try:
        if asked != "estimate" and linear_weight(network, layer) is not None:
            return HEAD
        if asked == "exact" or (asked == "auto" and cheap):
            return RERUN
        if not _with_gradient(network, network.example, layer)[2].any():
            raise NoGradientError
    except (NoGradientError, UnusedLayerError):
        if asked != "auto":
            raise
        return NONE
    return GRADIENT


def ablate(
    network: Traced, batch: Batch, layer: Layer, extra: Tensor, method: str
) -> tuple[Tensor, Tensor, Tensor]:
    """Zero each channel in turn, and then each of the (directions, channels) unit vectors `extra`.

    Returns the logits, the maps (samples, channels + directions, *positions), and the change in
    the probability of each sample's predicted class, (samples, channels + directions).
    """

    def widened(maps: Tensor) -> Tensor:
        return torch.cat([maps.float(), torch.einsum("dc,nc...->nd...", extra, maps.float())], 1)

    if method == GRADIENT:
        logits, maps, gradients = _with_gradient(network, batch, layer)
        maps = widened(maps)
        moved = -(maps * widened(gradients)).reshape(*maps.shape[:2], -1).sum(2)
        after = (log_odds(logits)[:, None] + moved).sigmoid()
        return logits, maps, after - logits.softmax(1).amax(1, keepdim=True)
    respond: Response
    if method == RERUN:
        respond = replayed = ReplayedResponse(network, batch, layer)
        maps = amounts = widened(replayed.maps)
    else:
        logits, (maps,) = network.read(batch, [layer])
        maps = widened(maps)
        if method == NONE or (weight := linear_weight(network, layer)) is None:
            return logits, maps, torch.full(maps.shape[:2], torch.nan)
        respond, amounts = (
            LinearResponse(weight, logits),
            pool(maps, "mean", network.padding_mask(batch)),
        )
    before, own = respond.logits.softmax(1).max(1)
    channels, turned = amounts.neg().tensor_split([extra.shape[1]], dim=1)
    shifts = [Shift(layer.name, channels), *[Shift(layer.name, turned, extra)] * bool(len(extra))]
    rows = torch.arange(len(own))
    parts = [part.softmax(2)[rows, :, own] for shift in shifts for part in respond.each(shift)]
    return respond.logits, maps, torch.cat(parts, dim=1) - before[:, None]


@torch.inference_mode(False)
def _with_gradient(network: Traced, batch: Batch, layer: Layer) -> tuple[Tensor, Tensor, Tensor]:
    """The logits, the maps, and the gradient of `log_odds` at the maps."""
    kept: list[Tensor] = []

    def attach(maps: Tensor) -> Tensor:
        kept.extend([maps.clone(), torch.zeros_like(maps, requires_grad=True)])
        return Shift(layer.name, kept[1])(maps)

    logits = network.forward(batch, [(layer, attach)])
    with torch.enable_grad():
        return logits.detach(), kept[0], gradient(log_odds(logits), kept[1:])[0]
