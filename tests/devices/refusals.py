"""The control: code that would fail on a real GPU fails on the simulated one."""

import pytest
import torch
from torch import nn

MISTAKES = {
    "aten::add.* same device": lambda x: x + torch.ones(2),
    "aten::addmm.* same device": lambda x: nn.Linear(2, 2)(x),
    "aten::index expected": lambda x: torch.ones(2)[x[0].long()],
    "to numpy": lambda x: x.numpy(),
    "no float64": lambda x: x.double(),
    "simulated generator": lambda x: x.normal_(generator=torch.Generator()),
    "integers on CUDA": lambda x: x.long() @ x.long(),
    "missing on CUDA or on Apple": lambda x: x.mode(),
    "training mode": lambda x: nn.GRU(2, 2).to(x).eval()(x[None])[0].sum().backward(),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_refused(message, device):
    MISTAKES[message](torch.ones(2, 2))
    with pytest.raises((RuntimeError, TypeError), match=message):
        MISTAKES[message](torch.ones(2, 2, device=device))


def test_convolutions_round_as_cudnn_does(device, monkeypatch):
    x = torch.full((1, 1, 1, 1), 1 + 2**-12, device=device)
    assert torch.conv2d(x, x).item() > 1
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", True)
    assert torch.conv2d(x, x).item() == 1
