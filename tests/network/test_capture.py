import logging
import tracemalloc
from copy import deepcopy

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.data import Dataset

import neurosym as ns
from neurosym.core.bank import Tap
from neurosym.core.errors import InputError, LimitError
from neurosym.network import capture as capturing
from neurosym.network.capture import capture
from neurosym.network.gradients import gradients
from neurosym.network.layers import pool
from neurosym.network.loading import as_network
from neurosym.network.replay import Replay
from neurosym.network.tracing import trace


class Ending(nn.Module):
    """A model, and what is done with its logits and its features."""

    def __init__(self, model, end):
        super().__init__()
        self.model, self.end = model, end

    def forward(self, x):
        return self.end(self.model(x))


def only(captured):
    (table,) = captured.activations.values()
    return table


def test_an_in_place_step_does_not_change_what_was_captured(small, pictures):
    network = trace(small, pictures)
    with torch.no_grad():
        before = small.norm(small.conv1(pictures))
    _, (maps,) = network.read(pictures, [network.layer("norm")])
    assert before.min() < 0 and torch.allclose(maps, before, atol=1e-5)
    flat = only(capture(network, pictures, [Tap("norm", "flat")]))
    assert np.allclose(flat, before.flatten(1), atol=1e-5)


def test_a_model_that_changes_its_input_leaves_the_users_tensor_alone(pictures):
    model = nn.Sequential(nn.ReLU(inplace=True), nn.Flatten(), nn.Linear(3072, 2))
    before = pictures.clone()
    capture(model, pictures)
    assert torch.equal(pictures, before)


def test_a_name_selects_the_call_and_an_ambiguous_one_is_refused(small, pictures):
    found = capture(small, pictures, ["relu#1", "relu#2", None]).activations
    assert np.allclose(found[Tap("relu#2")], found[Tap("fc:input")], atol=1e-6)
    assert not np.allclose(found[Tap("relu#1")], found[Tap("relu#2")], atol=1e-3)
    with pytest.raises(InputError, match=r"runs 2 times.*'relu#1' to 'relu#2'"):
        capture(small, pictures, ["relu"])


def test_layers_are_listed_with_shapes_and_a_typo_gets_near_matches(small, pictures):
    table = ns.list_layers(small, pictures).set_index("layer")
    assert table.loc["conv2", "shape"] == (6, 32, 32)
    assert list(table.index[table["default"]]) == ["fc:input"]
    with pytest.raises(InputError, match=r"Did you mean .*'conv1'"):
        capture(small, pictures, ["cnov1"])


@pytest.mark.parametrize(
    "wrap", [lambda x: (x, None), lambda x: {"ids": x.long(), "maps": x}, lambda x: [[x]]]
)
def test_a_layer_may_return_a_tuple_or_a_dict(wrap, pictures):
    from neurosym.network.layers import first_tensor

    inner = Ending(nn.Conv2d(3, 4, 1), wrap)
    model = nn.Sequential(Ending(inner, first_tensor), nn.Flatten(), nn.Linear(4096, 2))
    with torch.no_grad():
        expected = inner.model(pictures).mean((2, 3))
    assert np.allclose(only(capture(model, pictures, ["0.model"])), expected, atol=1e-5)
    assert np.abs(gradients(model, pictures, [0], ["0.model"])[Tap("0.model")]).sum() > 0


def test_a_convolution_settles_a_layout_that_proportions_would_get_wrong(pictures):
    model = nn.Sequential(nn.Conv2d(3, 32, 1, (1, 2)), nn.ReLU(), nn.Flatten(), nn.Linear(16384, 2))
    assert trace(model, pictures).layer("1").shape == (32, 32, 16)


@pytest.mark.parametrize("pooling", ["mean", "max", "first", "last"])
@pytest.mark.parametrize("side", [slice(0, 3), slice(2, 5)])
def test_padding_never_reaches_a_pooling(pooling, side):
    maps, mask = torch.full((1, 4, 5), 99.0), torch.zeros(1, 5)
    maps[:, :, side], mask[:, side] = torch.randn(1, 4, 3), 1
    assert torch.allclose(pool(maps, pooling, mask), pool(maps[:, :, side], pooling))


def test_a_padded_text_reads_as_it_does_alone():
    import transformers

    config = transformers.BertConfig(
        vocab_size=9, hidden_size=8, num_hidden_layers=1, num_attention_heads=2, intermediate_size=8
    )
    model = transformers.BertForSequenceClassification(config)
    alone = {"input_ids": [4, 5, 6], "attention_mask": [1, 1, 1]}
    padded = {"input_ids": [4, 5, 6, 0, 0], "attention_mask": [1, 1, 1, 0, 0]}
    a, b = (only(capture(model, [text], ["bert.encoder.layer.0"])) for text in (alone, padded))
    assert np.allclose(a, b, atol=1e-5)


@pytest.mark.parametrize("fails", [False, True])
def test_the_model_is_as_it_was_afterwards(small, fails):
    inputs = torch.randn(130, 3, 8, 8)
    inputs[-1] = torch.nan if fails else 0
    small.train().drop.eval()
    small.conv2.weight.requires_grad_(False)
    before = deepcopy(small.state_dict())
    network = trace(small, inputs)

    def broken(_):
        raise KeyError

    gradients(network, inputs[:3], [0], ["conv1"])
    replay = Replay(network, inputs[:3], network.layer("conv2"))
    if fails:
        with pytest.raises(InputError):
            capture(network, inputs, ["conv2"])
        with pytest.raises(KeyError):
            replay([(network.layer("conv2"), broken)])
    else:
        capture(network, inputs, ["conv2"])
    assert [part.training for part in small.modules()] == [
        p is not small.drop for p in small.modules()
    ]
    for part in small.modules():
        assert not (part._forward_hooks or part._forward_pre_hooks or "forward" in vars(part))
    assert all(weight.grad is None for weight in small.parameters())
    assert small.conv1.weight.requires_grad and not small.conv2.weight.requires_grad
    assert all(torch.equal(before[name], now) for name, now in small.state_dict().items())
    assert torch.is_grad_enabled()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_inputs_follow_the_models_precision(small, pictures, photos, dtype):
    other = deepcopy(small).to(dtype)
    for inputs in pictures, photos:
        got = only(capture(other, inputs))
        assert got.dtype == np.float32
        assert np.allclose(got, only(capture(small, inputs)), atol=0.02)


def test_inputs_follow_the_models_device(small, pictures, photos):
    network = as_network(small.to("meta"))
    for item in pictures[0], next(photos.glob("*/*")), {"x": pictures[0], "ids": [1]}:
        batch = network.collate([network.prepare(item)])
        assert all(t.is_meta for t in (batch.values() if isinstance(batch, dict) else [batch]))


def test_a_large_set_streams_and_spills_to_disk(small, monkeypatch):
    class Endless(Dataset):
        def __len__(self):
            return 2000

        def __getitem__(self, at):
            return np.full((3, 16, 16), at / 2000, np.float32)

    monkeypatch.setattr(capturing, "SPILL_BYTES", 2**20)
    network = trace(small, Endless())
    tracemalloc.start()
    captured = capture(network, Endless(), [Tap("conv2", "flat")])
    half = captured.take(np.arange(2000) % 2 == 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert isinstance(only(captured), np.memmap) and peak < only(captured).nbytes / 3
    last = only(capture(network, [Endless()[1999]], [Tap("conv2", "flat")]))
    assert np.allclose(only(half)[-1], last[0], atol=1e-5)


def test_no_room_to_spill_is_a_message():
    with pytest.raises(LimitError, match=r"do not fit in .* TMPDIR"):
        capturing.allocate((2**30, 2**30))


def test_nan_names_the_layer_and_the_sample(small, pictures):
    pictures[3, 0, 0, 0] = torch.nan
    with pytest.raises(InputError, match="NaN or infinity in the output, for '3'"):
        capture(small, pictures)


@pytest.mark.parametrize("cores", [1, 8])
def test_a_corrupt_photo_is_skipped_counted_and_named(small, photos, caplog, monkeypatch, cores):
    monkeypatch.setattr(torch, "get_num_threads", lambda: cores)
    clean = capture(small, photos)
    (photos / "cat" / "00.png").write_bytes((photos / "cat" / "00.png").read_bytes()[:90])
    (photos / "dog" / "empty.JPG").touch()
    (photos / "dog" / "gone.jpg").symlink_to("nowhere")
    with caplog.at_level(logging.WARNING):
        captured = capture(small, photos)
    assert list(captured.skipped) == ["cat/00.png", "dog/empty.JPG", "dog/gone.jpg"]
    assert "Skipped 3" in caplog.text and "00.png" in caplog.text
    assert captured.samples.names == clean.samples.names[1:]
    assert np.allclose(captured.logits, clean.logits[1:], atol=1e-6)


ENDINGS = {
    "plain": lambda z: z,
    "squeezed": lambda z: z.squeeze(),
    "Sigmoid": nn.Sigmoid(),
    "sigmoid": lambda z: torch.sigmoid(z[:, 0]),
    "in place": lambda z: z.sigmoid_(),
}


@pytest.mark.parametrize("end", ENDINGS)
def test_a_single_logit_is_a_binary_classifier_even_when_saturated(make_small, pictures, end):
    inner = make_small(1)
    inner.fc.weight.data *= 1e4
    with torch.no_grad():
        inner.fc.bias -= inner(pictures).mean()
        z = inner(pictures)[:, 0].numpy()
    network = trace(Ending(inner, ENDINGS[end]), pictures)
    assert z.max() > 17 or z.min() < -17
    for rows in slice(None), slice(1):
        logits = capture(network, pictures[rows]).logits
        assert np.allclose(logits, np.column_stack([0 * z, z])[rows], atol=1e-2)
    (slopes,) = gradients(network, pictures, [1]).values()
    assert np.allclose(slopes[:, 0], network.head().weight[1], rtol=1e-4)


@pytest.mark.parametrize(
    "end",
    [
        nn.Softmax(1),
        nn.LogSoftmax(1),
        lambda z: z.softmax(-1),
        lambda z: {"loss": z.sum(), "logits": z},
        lambda z: (z, z.softmax(1)),
        lambda z: (z.repeat(1, 2), z),
        lambda z: z[:, :, None, None],
    ],
)
def test_the_logits_are_found_whatever_is_returned(small, pictures, end):
    network = trace(Ending(small, end), pictures)
    assert np.allclose(
        capture(network, pictures).logits, capture(small, pictures).logits, atol=1e-6
    )
    assert network.head() is not None


def test_averaged_probabilities_become_log_odds(small, pictures):
    model = Ending(small, lambda z: (z.softmax(1) + (2 * z).softmax(1)) / 2)
    assert np.allclose(np.exp(capture(model, pictures).logits), model(pictures).detach(), atol=1e-6)


@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_a_temperature_after_the_last_layer_makes_it_no_head(small, pictures, scale):
    for weight in small.fc.parameters():
        weight.data *= scale
    assert trace(Ending(small, lambda z: z / 2), pictures).head() is None


def test_a_model_that_cannot_be_read_gets_a_message(small, pictures):
    with pytest.raises(InputError, match=r"fails on inputs of shape \(1, 32, 32\)"):
        capture(small, pictures[:, :1])
    with pytest.raises(InputError, match="differ in shape"):
        capture(small, [pictures[0], pictures[0, :, :8]])
    with pytest.raises(InputError, match="no scores"):
        capture(Ending(small, lambda z: z.argmax(1)), pictures)
    with pytest.raises(InputError, match="must be a tensor"):
        capture(small, [{"image": object()}])


def test_a_compiled_model_is_read_like_any_other(small, pictures):
    compiled = torch.compile(small, backend="eager")
    compiled(pictures)
    assert np.allclose(only(capture(compiled, pictures)), only(capture(small, pictures)))
