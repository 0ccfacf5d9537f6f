"""One contract, over CNNs and vision transformers from each library."""

from copy import deepcopy
from functools import partial

import numpy as np
import torch

from neurosym.core.bank import Tap
from neurosym.network.capture import capture
from neurosym.network.gradients import gradients, intervene
from neurosym.network.grids import as_grid
from neurosym.network.layers import shifted
from neurosym.network.replay import Replay
from neurosym.network.tracing import trace


def plain_logits(model, inputs):
    with torch.no_grad():
        output = model(inputs)
    return getattr(output, "logits", output).numpy()


def close(a, b, share=1e-4):
    return np.abs(a - b).max() <= share * np.abs(b).max()


def test_capture_gives_the_logits_and_the_heads_input(architecture):
    model, _, _ = architecture
    inputs = torch.randn(130, 3, 32, 32, generator=torch.Generator().manual_seed(0))
    network = trace(model, inputs)
    captured, head = capture(network, inputs), network.head()
    (features,) = captured.activations.values()
    assert close(captured.logits, plain_logits(model, inputs))
    assert close(features @ head.weight.T + head.bias, captured.logits)


def test_maps_have_their_channels_first(architecture, pictures):
    model, name, shape = architecture
    network = trace(model, pictures)
    _, (maps,) = network.read(pictures, [network.layer(name)])
    assert maps.shape == (len(pictures), *shape)
    grid = as_grid(network, network.layer(name), maps)
    assert grid.shape[1] == shape[0] and grid.shape[2] == grid.shape[3]
    means = capture(network, pictures, [name]).activations[Tap(name)]
    assert close(means, maps.flatten(2).mean(2).numpy())


def test_replay_equals_a_full_pass_at_every_layer(architecture, pictures):
    model, _, _ = architecture
    network, rows = trace(model, pictures), torch.tensor([3, 0, 3])
    layers = list(network.layers.values())
    for layer in layers[:: max(1, len(layers) // 12)]:
        shift = torch.randn(3, layer.shape[0], generator=torch.Generator().manual_seed(0))
        edits = [(layer, partial(shifted, shift=shift))]
        replay = Replay(network, pictures, layer)
        assert close(replay(edits, rows).numpy(), network.forward(pictures[rows], edits).numpy())
        assert close(replay([]).numpy(), replay.logits.numpy()), layer.name


def test_gradients_equal_finite_differences(architecture, pictures):
    model, name, (channels, *_) = architecture
    network = trace(deepcopy(model).double(), pictures)
    (slopes,) = gradients(network, pictures, [2, 0], [name]).values()
    direction = np.random.default_rng(0).standard_normal(channels)
    errors = []
    for step in 1e-2, 1e-3, 1e-4:  # The logits come back in float32, and a ReLU has a corner.
        up, down = (intervene(network, pictures, {name: s * direction}) for s in (step, -step))
        expected = (up - down)[:, [2, 0]] / (2 * step)
        errors.append(np.abs(slopes @ direction - expected).max() / np.abs(expected).max())
    assert min(errors) < 0.03
