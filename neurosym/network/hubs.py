"""Models by name from timm and torchvision, built by those libraries' own loaders."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import torch
from torch import nn

from neurosym.core.errors import InputError, unknown
from neurosym.network.checkpoints import Checkpoint, State, load_state
from neurosym.network.extras import extra
from neurosym.network.model import Network
from neurosym.network.preprocessing import described


def from_timm(name: str, checkpoint: Checkpoint | None) -> Network:
    """With a checkpoint, it has as many outputs and input channels as those weights."""
    create = extra("timm").create_model
    try:
        module = create(name, pretrained=checkpoint is None)
    except (RuntimeError, OSError) as error:
        raise InputError(f"timm cannot load {name!r}: {error}") from error
    if checkpoint is None:
        return described(module)
    state, notes = checkpoint.state_for(module)
    own, sizes = module.state_dict(), {}
    for option, role, axis in ("num_classes", "classifier", 0), ("in_chans", "first_conv", 1):
        layers = module.pretrained_cfg.get(role) or ""
        weight = f"{layers if isinstance(layers, str) else layers[0]}.weight"
        if weight in state and (weight not in own or state[weight].shape != own[weight].shape):
            sizes[option] = state[weight].shape[axis]
    module = create(name, **sizes) if sizes else module
    load_state(module, state, checkpoint.path)
    return replace(described(module), notes=notes)


def from_torchvision(name: str, checkpoint: Checkpoint | None) -> Network:
    """With a checkpoint, it is the network that fine-tuning the named version starts from."""
    from torchvision import models

    name, _, version = name.partition(".")
    if name not in (known := models.list_models(models)):
        for kind, family in ("a segmenter", models.segmentation), ("a detector", models.detection):
            if name in models.list_models(family):
                raise InputError(f"{name} is {kind}, and not a classifier.")
        raise unknown("torchvision classifier", name, known)
    versions = models.get_model_weights(name).__members__
    if (chosen := versions.get(version.upper() or "DEFAULT")) is None:
        raise unknown(f"version of {name}", version, versions)
    if checkpoint is None:
        try:
            return described(models.get_model(name, weights=chosen), chosen.transforms())
        except OSError as error:
            raise InputError(
                f"torchvision cannot fetch {name}: {error}. Give --weights."
            ) from error
    options = _options_with_weights(name, chosen)
    module = models.get_model(name, **options)
    state, notes = checkpoint.state_for(module)
    if "transform_input" in options:
        notes += (f"{name} was built with `transform_input`, as torchvision's pretrained one is.",)
        for part in "AuxLogits", "aux1", "aux2":  # They take part in training only.
            if hasattr(module, part):
                setattr(module, part, None)
                state = {key: t for key, t in state.items() if not key.startswith(f"{part}.")}
        module.aux_logits = False
    _resize_head(module, state)
    load_state(module, state, checkpoint.path)
    return replace(described(module, chosen.transforms()), notes=notes)


def _options_with_weights(name: str, version: Any) -> dict[str, Any]:
    """What torchvision's builders set only when they fetch the weights themselves."""
    if name in ("inception_v3", "googlenet"):
        return {"transform_input": True, "init_weights": False}
    return {"image_size": version.meta["min_size"][0]} if name.startswith("vit_") else {}


def _resize_head(module: nn.Module, state: State) -> None:
    """Give the last layer, linear or convolutional, as many outputs as the weights have."""
    kinds = nn.Linear, nn.Conv2d
    *_, (name, head) = (pair for pair in module.named_modules() if isinstance(pair[1], kinds))
    count = len(state.get(f"{name}.weight", head.weight))
    for key, old in list(head.named_parameters()):
        setattr(head, key, nn.Parameter(torch.empty(count, *old.shape[1:])))
    setattr(head, "out_features" if isinstance(head, nn.Linear) else "out_channels", count)
