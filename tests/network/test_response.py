import warnings

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

import neurosym as ns
from neurosym.data.samples import load_inputs
from neurosym.network.response import LinearResponse, responses, shifted_logits
from neurosym.network.shifts import Shift, gradient
from neurosym.network.tracing import trace


def convolutional():
    torch.manual_seed(0)
    below = nn.Conv2d(3, 6, 3), nn.ReLU(), nn.ReLU()
    return nn.Sequential(*below, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(6, 4))


@pytest.mark.parametrize(("layer", "linear"), [("1", False), ("2", True), ("4", True)])
def test_the_response_equals_a_hook_by_hand(layer, linear):
    """The second ReLU changes no activation, but it does clip a shift."""
    model, x = convolutional(), torch.randn(9, 3, 6, 6)
    amounts, vectors = torch.randn(9, 2, requires_grad=True), torch.randn(2, 6)

    def by_hand(added):
        def hook(_, __, out):
            return out + added.reshape(9, 6, *[1] * (out.ndim - 2))

        with model.get_submodule(layer).register_forward_hook(hook):
            return model(x)

    network, samples, logits = trace(model, x), load_inputs(x), model(x).detach().numpy()
    ((_, respond),) = responses(network, samples, [layer], logits)
    assert isinstance(respond, LinearResponse) == linear
    shift, expected = Shift(layer, amounts, vectors), by_hand(amounts @ vectors)
    assert torch.allclose(respond(shift), expected, atol=1e-5)
    assert np.allclose(shifted_logits(network, samples, [shift], logits), expected.data, atol=1e-5)
    (own,), (true,) = gradient(respond(shift), [amounts]), gradient(expected, [amounts])
    assert torch.allclose(own, true, atol=1e-5)
    alone = torch.stack([by_hand(amounts[:, [k]] @ vectors[[k]]) for k in range(2)], dim=1)
    assert torch.allclose(torch.cat(list(respond.each(shift)), dim=1), alone, atol=1e-5)


class FinalState(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer, self.head = nn.LSTM(3, 5, batch_first=True), nn.Linear(5, 2)

    def forward(self, x):
        return self.head(self.layer(x)[1][0][-1])


class Rounded(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer, self.head = nn.Linear(3, 5), nn.Linear(5, 2)

    def forward(self, x):
        return self.head((8 * self.layer(x).mean(1)).round())


class PartlyQuantised(Rounded):
    """Torch would give the gradient of the skip connection alone."""

    def __init__(self):
        super().__init__()
        self.inner = nn.Linear(5, 5)
        with warnings.catch_warnings(action="ignore"):
            torch.ao.quantization.quantize_dynamic(self, {"inner"}, inplace=True)

    def forward(self, x):
        features = self.layer(x).mean(1)
        return self.head(features + self.inner(features))


@pytest.mark.parametrize("kind", [FinalState, Rounded, PartlyQuantised])
def test_no_gradient_is_never_read_as_no_effect(kind):
    torch.manual_seed(0)
    model, x = kind(), torch.randn(60, 4, 3)
    examples = x, pd.DataFrame({"high": x[:, :, 0].mean(1) > 0})
    with pytest.raises(ns.InputError, match="gradient"):
        ns.tcav(model, examples, x, target=1, layers="layer")
    with pytest.raises(ns.InputError, match="gradient"):
        ns.assess(model, ns.learn_concepts(model, examples, "layer"), x)
    found = ns.dissect_layer(model, *examples, "layer", rotations=3)
    if kind is FinalState:
        assert found.effects.isna().all(axis=None)
    else:
        assert found.effects.abs().max(axis=None) > 0
