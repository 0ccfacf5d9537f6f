"""Whatever a model takes, it gives the logits that the user's own call gives."""

import numpy as np
import pytest
import torch
import transformers as hub
from PIL import Image
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pack_sequence, pad_packed_sequence
from torchvision.transforms import Compose, Normalize, ToTensor

import neurosym as ns
from neurosym.core.bank import Tap
from neurosym.core.errors import InputError
from neurosym.network.capture import capture
from neurosym.network.gradients import gradients, intervene
from neurosym.network.tracing import trace

TEXTS = ["a b c d e f", "g", "h i j", "b a"]
SMALL = {"vocab_size": 20, "initializer_range": 0.5}
BERT = {**SMALL, "hidden_size": 12, "num_hidden_layers": 1, "intermediate_size": 8}
TEXT_MODELS = {
    "Bert": BERT,
    "Roberta": {**BERT, "type_vocab_size": 2},
    "XLNet": {**SMALL, "d_model": 16, "n_layer": 1, "n_head": 2, "d_inner": 8},
    "GPT2": {**SMALL, "n_embd": 12, "n_layer": 1, "bos_token_id": 0, "eos_token_id": 2},
    "FNet": BERT,  # It has no attention mask, so padding changes its logits.
}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def text_model(kind, **options):
    config = getattr(hub, f"{kind}Config")(**TEXT_MODELS[kind], **options)
    return getattr(hub, f"{kind}ForSequenceClassification")(config).eval()


def close(found, expected):
    return np.allclose(found, expected.detach(), atol=1e-4)


@pytest.mark.parametrize("kind", TEXT_MODELS)
@pytest.mark.parametrize("paired", [False, True])
def test_texts_and_pairs_get_the_logits_that_they_get_alone(kind, paired, tokenizer):
    model = text_model(kind)
    inputs = list(zip(TEXTS, TEXTS[::-1], strict=True)) if paired else TEXTS
    alone = [tokenizer(*(text if paired else [text]), return_tensors="pt") for text in inputs]
    expected = torch.cat([model(**one).logits for one in alone])
    network = trace((model, tokenizer), inputs)
    assert close(capture(network, inputs).logits, expected)
    assert network.batched == (kind != "FNet")


def test_roberta_reads_as_much_of_a_long_text_as_it_can(tokenizer):
    model, text = text_model("Roberta", max_position_embeddings=18), "a b c " * 20
    cut = tokenizer(text, truncation=True, max_length=16, return_tensors="pt")
    assert close(capture((model, tokenizer), [text, "a"]).logits[:1], model(**cut).logits)


class Fusion(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.fc = nn.Conv2d(3, 4, 1), nn.Linear(6, 2)

    def forward(self, image, age):
        return self.fc(torch.cat([self.conv(image).mean((2, 3)), age], 1))


class FromDict(Fusion):
    def forward(self, batch):
        return super().forward(batch["image"], batch["age"])


def test_several_inputs_by_position_by_name_and_as_one_dict(pictures):
    model, whole, ages = Fusion(), FromDict(), torch.randn(5, 2)
    named = [{"age": age, "image": image} for image, age in zip(pictures, ages, strict=True)]
    placed = [((one["image"], one["age"]), 0) for one in named]
    assert close(capture(model, named).logits, model(pictures, ages))
    assert close(capture(model, placed).logits, model(pictures, ages))
    compiled = torch.compile(whole, backend="eager")
    assert np.allclose(capture(compiled, named).logits, capture(whole, named).logits)
    assert close(capture(whole, named).logits, whole({"image": pictures, "age": ages}))


@pytest.mark.parametrize("transform", [None, Compose([ToTensor(), Normalize([0.5], [0.2])])])
@pytest.mark.parametrize("dense", [False, True])
def test_a_model_of_one_channel_gets_grey_photos(photos, transform, dense):
    class Dense(nn.Linear):
        def forward(self, x):
            return super().forward(x.view(-1, 256))

    pooling = nn.AdaptiveAvgPool2d(1), nn.Flatten()
    model = Dense(256, 2) if dense else nn.Sequential(nn.Conv2d(1, 4, 1), *pooling, nn.Linear(4, 2))
    files = sorted(photos.glob("*/*"))
    grey = torch.stack([(transform or ToTensor())(Image.open(f).convert("L")) for f in files])
    assert close(
        capture((nn.Sequential(nn.Identity(), model), transform), files, ["0"]).logits, model(grey)
    )


class Encoder(nn.Module):
    """Works out its own padding mask."""

    def __init__(self, masked_mean=True, batch_first=True):
        super().__init__()
        layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=batch_first)
        self.embed, self.fc = nn.Embedding(20, 8), nn.Linear(8, 2)
        self.encoder, self.masked_mean = nn.TransformerEncoder(layer, 2), masked_mean

    def forward(self, ids):
        states = self.encoder(self.embed(ids), src_key_padding_mask=ids == 0)
        real = (ids > 0)[..., None] if self.masked_mean else torch.ones_like(states)
        return self.fc((states * real).sum(1) / real.sum(1))


IDS = torch.tensor([[1, 2, 0, 0, 0, 0], [3, 4, 5, 6, 7, 0], [8, 0, 0, 0, 0, 0]])


@pytest.mark.filterwarnings("ignore:.*nested tensor")
def test_inner_layers_of_torchs_encoder_leave_out_the_padding():
    model, tap = Encoder().eval(), Tap("encoder.layers.0")
    found = capture(model, IDS, [tap])
    alone = [model.encoder.layers[0](model.embed(row[row > 0][None])).mean(1) for row in IDS]
    assert close(found.logits, model(IDS)) and close(found.activations[tap], torch.cat(alone))
    assert model.encoder.use_nested_tensor
    careless = Encoder(masked_mean=False)
    careless.fc.weight.data *= 10
    with pytest.raises(InputError, match="Mask the padding"):
        trace(careless, IDS)


class Packing(nn.Module):
    def __init__(self):
        super().__init__()
        self.rnn, self.fc = nn.GRU(3, 7, batch_first=True), nn.Linear(7, 2)

    def forward(self, x, lengths=None):
        if lengths is not None:
            x = pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)
        states, lengths = pad_packed_sequence(self.rnn(x)[0], batch_first=True)
        return self.fc(states.sum(1) / lengths[:, None])


def test_a_layer_of_packed_sequences_can_be_read_and_shifted():
    model, x, lengths = Packing(), torch.randn(4, 6, 3), torch.tensor([2, 6, 1, 4])
    items = [{"x": row, "lengths": length} for row, length in zip(x, lengths, strict=True)]
    with pytest.raises(InputError, match=r"input_column=\['x', 'lengths'\]"):
        capture(model, items * 2)
    data = ns.load_data(items, input_column=["x", "lengths"])
    found = capture(model, data, ["rnn", None])
    assert close(found.logits, model(x, lengths))
    assert np.allclose(*found.activations.values(), atol=1e-6)
    shift = torch.randn(4, 7)
    assert close(
        intervene(model, data, {"rnn": shift}), model(x, lengths) + shift @ model.fc.weight.T
    )
    assert close(gradients(model, data, [1], ["rnn"])[Tap("rnn")][:, 0], model.fc.weight[1])


def test_a_loader_may_yield_packed_sequences():
    def collate(items):
        series, labels = zip(*items, strict=True)
        return pack_sequence(series, enforce_sorted=False), torch.tensor(labels)

    model, items = Packing(), [(torch.randn(n, 3), n % 2) for n in (2, 6, 1, 4, 3)]
    loader = torch.utils.data.DataLoader(items, 2, collate_fn=collate)
    assert close(capture(model, loader).logits, model(collate(items)[0]))


class Noisy(nn.Linear):
    def forward(self, x):
        return super().forward(nn.functional.dropout(x))


@pytest.mark.parametrize(
    ("first", "cause"),
    [
        (lambda: Noisy(8, 8), "random in evaluation mode"),
        (lambda: nn.TransformerEncoderLayer(8, 2), "batch_first"),
    ],
)
def test_a_model_whose_logits_are_not_the_samples_own_is_stopped_with_the_cause(first, cause):
    model = nn.Sequential(first(), nn.Flatten(), nn.Linear(24, 2))
    model[2].weight.data *= 10
    with pytest.raises(InputError, match=cause):
        ns.list_layers(model, 3 * torch.randn(4, 3, 8))


class Auxiliary(nn.Module):
    def __init__(self, averaged=False):
        super().__init__()
        self.low, self.high = nn.Linear(4, 5), nn.Linear(5, 6)
        self.fc, self.aux, self.averaged = nn.Linear(6, 3), nn.Linear(5, 3), averaged

    def forward(self, x):
        low = self.low(x)
        main, aux = self.fc(self.high(low)), self.aux(low)
        return (main + aux) / 2 if self.averaged else (main, aux)


def test_the_default_layer_feeds_all_of_the_logits():
    class Ensemble(nn.ModuleList):
        def forward(self, x):
            return sum(part(x) for part in self)

    x = torch.randn(3, 4)
    assert trace(Auxiliary(), x).layer().name == "fc:input"
    assert trace(Auxiliary(averaged=True), x).layer().name == "low"
    with pytest.raises(InputError, match="several networks are averaged"):
        trace(Ensemble([nn.Linear(4, 3), nn.Linear(4, 3)]), x).layer()


def test_a_layer_may_be_given_as_its_module(small, pictures):
    examples = {"a": pictures.repeat(3, 1, 1, 1) + 1, "b": pictures.repeat(3, 1, 1, 1)}
    assert {c.layer for c in ns.learn_concepts(small, examples, small.conv2)} == {"conv2"}
    assert set(ns.tcav(small, examples, pictures, 0, layers=small.conv2)["layer"]) == {"conv2"}
    with pytest.raises(InputError, match="no part of the model"):
        capture(small, pictures, [nn.ReLU()])


def test_a_users_own_conv1d_is_no_linear_layer():
    class Conv1D(nn.Conv1d):
        pass

    model, x = nn.Sequential(Conv1D(3, 4, 3), nn.Flatten(), nn.Linear(24, 2)), torch.randn(3, 3, 8)
    assert close(capture(model, x).logits, model(x))
