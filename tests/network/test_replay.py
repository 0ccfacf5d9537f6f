import pytest
import torch
from torch import nn

from neurosym.network.replay import Replay
from neurosym.network.tracing import trace


class Net(nn.Module):
    """Its input may also reach the head past the layer, and be overwritten on the way."""

    def __init__(self, skip):
        super().__init__()
        self.skip, self.given = skip, []
        self.conv, self.head = nn.Conv2d(3, 3, 1), nn.Linear(3, 2)

    def forward(self, x):
        self.given.append(x)
        maps = self.conv(x)
        return self.head((maps + x.mul_(2) if self.skip else maps).mean((2, 3)))


@pytest.mark.parametrize("rows", [None, torch.tensor([3, 0, 3])])
@pytest.mark.parametrize("skip", [False, True])
def test_the_batch_is_copied_only_if_the_part_above_reads_it(skip, rows):
    model, x = Net(skip), torch.randn(5, 3, 4, 4)
    network, original = trace(model, x), x.clone()
    edits = [(network.layer("conv"), torch.relu)]
    expected = network.forward(x if rows is None else x[rows], edits)
    replay = Replay(network, x, network.layer("conv"))
    for _ in range(2):
        assert torch.allclose(replay(edits, rows), expected, atol=1e-6)
    assert any(model.given[-1].stride()) == skip
    assert torch.equal(x, original)
