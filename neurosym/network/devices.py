"""Where a model goes that this package loads. A module that the user gives is never moved."""

from __future__ import annotations

import os

import torch
from torch import nn

from neurosym.core.errors import InputError

DEVICE_VARIABLE = "NEUROSYM_DEVICE"
USE_CPU = f"To run on the CPU, set {DEVICE_VARIABLE}=cpu."


def chosen_device(device: str | None = None, own: torch.device | None = None) -> torch.device:
    """`device`, or else NEUROSYM_DEVICE, the model's `own` GPU, any GPU, or the CPU."""
    if named := device or os.environ.get(DEVICE_VARIABLE):
        try:
            return torch.device(named)
        except RuntimeError:
            raise InputError(
                f"{named!r} names no device. Write cpu, cuda, cuda:1 or mps."
            ) from None
    if own is not None and own.type != "cpu":
        return own
    found = torch.accelerator.is_available() and torch.accelerator.current_accelerator()
    return found or torch.device("cpu")


def move(module: nn.Module, device: torch.device) -> None:
    """Move a module in place, or say why it cannot go there."""
    try:
        module.to(device)
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise InputError(f"The model cannot move to {device}: {cause}. {USE_CPU}") from error
