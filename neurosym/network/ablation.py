"""What removing each of many directions from a layer does to the network's own predictions."""

from functools import partial

import torch
from torch import Tensor

from neurosym.core.errors import unknown
from neurosym.network.layers import Layer, pool
from neurosym.network.model import Batch
from neurosym.network.replay import Replay
from neurosym.network.traced import Traced

HEAD, RERUN, GRADIENT, NONE = "head", "rerun", "gradient", "none"
CHOICES = ("auto", "exact", "estimate", NONE)
_CHEAP_VALUES = 4e9
"""By default, the layers above are run again for each direction up to this many activations."""


def choose_ablation(network: Traced, layer: Layer, passes: int, asked: str = "auto") -> str:
    """How to find the effects: `head` and `rerun` are exact, and `gradient` is of first order.

    `passes` is directions times samples. A model that gives no class scores gets `none`.
    """
    if asked not in CHOICES:
        raise unknown("kind of ablation", asked, CHOICES)
    head = network.head_layer
    logits, (maps, *above) = network.read(network.example, [layer, *([head] if head else [])])
    if asked == NONE or logits.ndim != 2:
        return NONE
    if asked == "estimate":
        return GRADIENT
    means = pool(maps)
    alike = above and above[0].shape == means.shape and means.any()
    rounding = max(1e-4, torch.finfo(maps.dtype).eps)
    if alike and torch.allclose(pool(above[0]), means, rounding, 1e-6):
        return HEAD
    later = (c for c in network.layers.values() if c.order >= layer.order and not c.before)
    values = sum(torch.Size(c.shape).numel() for c in later)
    return RERUN if asked == "exact" or passes * values <= _CHEAP_VALUES else GRADIENT


def project(maps: Tensor, directions: Tensor) -> Tensor:
    """(samples, directions, *positions): each direction's own map."""
    return torch.einsum("dc,nc...->nd...", directions, maps.float())


def ablate(
    network: Traced, batch: Batch, layer: Layer, extra: Tensor, method: str
) -> tuple[Tensor, Tensor, Tensor]:
    """Zero each channel in turn, and then each of the (directions, channels) unit vectors `extra`.

    Returns the logits, the maps (samples, channels + directions, *positions), and the change in
    the probability of each sample's predicted class, (samples, channels + directions).
    """

    def widened(maps: Tensor) -> Tensor:
        return torch.cat([maps.float(), project(maps, extra)], dim=1)

    if method == GRADIENT:
        logits, maps, slopes = _slopes(network, batch, layer)
        maps = widened(maps)
        moved = -(maps * widened(slopes)).reshape(*maps.shape[:2], -1).sum(2)
        after = (log_odds(logits)[:, None] + moved).sigmoid()
    elif method == RERUN:
        replay = Replay(network, batch, layer)
        logits, maps = replay.logits, widened(replay.maps)
        directions = torch.cat([torch.eye(extra.shape[1], device=extra.device), extra])
        edits = (partial(_removed, d, maps[:, at, None]) for at, d in enumerate(directions))
        own = logits.argmax(1, keepdim=True)
        after = torch.cat([replay([(layer, e)]).softmax(1).gather(1, own) for e in edits], dim=1)
    else:
        logits, (maps,) = network.read(batch, [layer])
        maps = widened(maps)
        if (head := network.head()) is None or method == NONE:
            return logits, maps, torch.full(maps.shape[:2], torch.nan)
        votes = widened(torch.as_tensor(head.weight, device=maps.device)).T.contiguous()
        after = torch.stack(
            [_through_head(*row, votes) for row in zip(logits, pool(maps), strict=True)]
        )
    return logits, maps, after - logits.softmax(1).amax(1, keepdim=True)


def _through_head(logits: Tensor, means: Tensor, votes: Tensor) -> Tensor:
    """(directions,): one sample's top probability without each direction's (classes,) votes."""
    return (
        torch.addcmul(logits, means[:, None], votes, value=-1)
        .softmax(1)[:, logits.argmax()]
        .clone()
    )


def _removed(direction: Tensor, amount: Tensor, maps: Tensor) -> Tensor:
    return maps.addcmul(direction.reshape(-1, *[1] * (maps.ndim - 2)), amount, value=-1).to(maps)


def log_odds(logits: Tensor, classes: Tensor | None = None) -> Tensor:
    """(samples,): of each sample's class, by default the predicted one, against all others."""
    own = (logits.argmax(1) if classes is None else classes)[:, None]
    return logits.gather(1, own)[:, 0] - logits.scatter(1, own, -torch.inf).logsumexp(1)


@torch.inference_mode(False)
def _slopes(network: Traced, batch: Batch, layer: Layer) -> tuple[Tensor, Tensor, Tensor]:
    """The logits, the maps, and the gradient of `log_odds` at the maps."""
    kept: list[Tensor] = []

    def attach(maps: Tensor) -> Tensor:
        kept.append(maps.clone().requires_grad_())
        torch.set_grad_enabled(True)
        return kept[0].clone()

    logits = network.forward(batch, [(layer, attach)])
    slopes = torch.full_like(kept[0], torch.nan)
    if logits.requires_grad:
        with torch.enable_grad():
            (slopes,) = torch.autograd.grad(log_odds(logits).sum(), kept, materialize_grads=True)
    return logits.detach(), kept[0].detach(), slopes
