"""The model gets what the user's own loader yields, with the labels that it yields."""

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn
from torch.nn.utils.rnn import pack_sequence, pad_sequence
from torch.utils import data as loading
from torch.utils.data import DataLoader, TensorDataset, default_collate
from torchvision import transforms
from torchvision.datasets import ImageFolder

import neurosym as ns

torch.manual_seed(0)
X, Y = torch.rand(20, 4), torch.arange(20) % 3
SEQUENCES = [torch.rand(2 + at * 7 % 5, 4) for at in range(20)]
PLAIN = nn.Sequential(nn.Linear(4, 5), nn.ReLU(), nn.Linear(5, 3))


class Items:
    """A DataLoader takes any object with these two methods."""

    def __init__(self, item, **attributes):
        vars(self).update(attributes, item=item)

    def __len__(self):
        return 20

    def __getitem__(self, at):
        return self.item(at)


class Averaging(nn.Module):
    """It has no mask, so its logits depend on how far each batch is padded."""

    def __init__(self):
        super().__init__()
        self.layers = PLAIN

    def forward(self, steps):
        return self.layers(steps.mean(1))


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.memory, self.head = nn.GRU(4, 5), nn.Linear(5, 3)

    def forward(self, packed):
        return self.head(self.memory(packed)[1][0])


def doubling(items):
    inputs, labels = default_collate(items)
    return 2 * inputs, (labels + 1) % 3


def dropping(items):
    return default_collate([item for item in items if item[1] != 2])


def longest_first(join):
    def collate(items):
        inputs, labels = zip(*sorted(items, key=lambda item: -len(item[0])), strict=True)
        return join(list(inputs)), torch.stack(labels)

    return collate


PAIRS, RAGGED = TensorDataset(X, Y), list(zip(SEQUENCES, Y, strict=True))
LOADERS = {
    "collate_fn": (PLAIN, DataLoader(PAIRS, 6, collate_fn=doubling)),
    "one that drops items": (PLAIN, DataLoader(PAIRS, 6, collate_fn=dropping)),
    "sampler list": (PLAIN, DataLoader(PAIRS, 2, sampler=[9, 3, 4])),
    "batch_sampler": (PLAIN, DataLoader(PAIRS, batch_sampler=[[7, 1], [0, 19, 5]])),
    "drop_last": (PLAIN, DataLoader(PAIRS, 8, drop_last=True)),
    "a batch at once": (PLAIN, DataLoader(PAIRS, None, sampler=[[7, 1], [0, 19, 5]])),
    "any object": (PLAIN, DataLoader(Items(PAIRS.__getitem__), 8)),
    "one at a time": (Averaging(), DataLoader(RAGGED)),
    "sorted and padded": (
        Averaging(),
        DataLoader(RAGGED, 3, collate_fn=longest_first(lambda x: pad_sequence(x, True))),
    ),
    "packed": (Recurrent(), DataLoader(RAGGED, 6, collate_fn=longest_first(pack_sequence))),
}


@pytest.mark.parametrize("name", LOADERS)
def test_logits_and_labels_are_those_of_the_users_loop(name):
    model, loader = LOADERS[name]
    logits = torch.cat([model(inputs) for inputs, _ in loader]).detach()
    labels = torch.cat([labels for _, labels in loader])
    seen = ns.capture(model, loader)
    assert np.allclose(seen.logits, logits, atol=1e-6)
    assert seen.samples.labels.tolist() == labels.tolist()
    some = ns.capture(model, seen.samples.take([2, 0]))
    assert np.allclose(some.logits, logits[[2, 0]], atol=1e-6)


def test_a_sample_that_is_drawn_twice_counts_once():
    for sampler in [3, 4, 3], loading.WeightedRandomSampler([0, 0, 0, 1, 1], 50):
        samples = ns.load_data(DataLoader(PAIRS, 2, sampler=sampler))
        assert len(samples) == 2 and torch.equal(samples[1], X[4])


def test_labels_that_are_given_apart_save_a_reading():
    asked = []
    samples = ns.load_data((Items(lambda at: asked.append(at) or PAIRS[at]), Y))
    assert asked == [0] and torch.equal(samples[3], X[3])


def test_a_number_that_is_no_class_stays_a_number():
    data = Items(lambda at: (X[at], at % 3 - 1), classes=["cat", "dog"], target_transform=None)
    assert ns.load_data(data).labels.tolist()[:3] == ["-1", "cat", "dog"]


def test_items_overrule_stale_targets(tmp_path):
    for name in "a/0.png", "a/1.png", "b/2.png":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.new("RGB", (4, 4)).save(tmp_path / name)
    data = ImageFolder(tmp_path, transforms.ToTensor())
    data.samples[1] = data.samples[1][0], 1
    assert ns.load_data(data).labels.tolist() == ["a", "b", "b"]
    own = Items(PAIRS.__getitem__, targets=[0] * 20, target_transform=None)
    assert ns.load_data(own).labels.tolist() == Y.tolist()


@pytest.mark.parametrize(
    "data",
    [
        Items(lambda at: (X[at], at, Y[at])),
        Items(lambda at: (X[at], Y[at], f"{at}.png")),
        Items(lambda at: (X[at], int(Y[at]), torch.ones(3))),
        Items(lambda at: {"id": at, "image": X[at], "label": Y[at]}),
        Items(lambda at: {"x": X[at], "y": Y[at]}),
        list(zip(X, Y, strict=True)),
        [{"features": x.tolist(), "target": int(y)} for x, y in zip(X, Y, strict=True)],
    ],
)
def test_the_label_is_found_among_an_items_parts(data):
    seen = ns.capture(PLAIN, data)
    assert seen.samples.labels.tolist() == Y.tolist()
    assert np.allclose(seen.logits, PLAIN(X).detach(), atol=1e-6)


def test_two_parts_that_could_be_the_label_are_not_guessed_between():
    data = Items(lambda at: (X[at], at % 2, Y[at]))
    with pytest.raises(ns.InputError, match="position 1 or 2"):
        ns.load_data(data)
    samples = ns.load_data(data, label_column=2, where="item 1 == 1")
    assert samples.labels.tolist() == Y[1::2].tolist() and torch.equal(samples[0], X[1])


def test_several_inputs_and_further_columns(caplog):
    class Two(Averaging):
        def forward(self, left, right):
            return self.layers(left - 2 * right)

    named = Items(lambda at: {"right": X[at], "left": -X[at], "label": Y[at], "Patient": at // 2})
    for data in TensorDataset(-X, X, Y), named:
        seen = ns.capture(Two(), data)
        assert np.allclose(seen.logits, PLAIN(-3 * X).detach(), atol=1e-6)
    assert seen.samples.clusters().tolist() == (np.arange(20) // 2).tolist()
    assert "taking '0', '1' as the input and '2' as the label" in caplog.text


def test_pairs_of_texts_are_told_from_texts_with_labels():
    labelled = ns.load_data([("a", "good"), ("b", "bad"), ("c", "good"), ("d", "bad")])
    assert labelled.texts() == list("abcd") and labelled.labels[1] == "bad"
    assert ns.load_data([("a", "b"), ("c", "d")])[1] == ("c", "d")
    claims = [(text, f"It is about {topic}.") for text in "abc" for topic in ("art", "war")]
    assert ns.load_data(claims)[1] == claims[1]
    assert ns.load_data([("a", "b"), ("c", "d")], label_column=1).texts() == ["a", "c"]
    assert ns.load_data([("a", "b"), ("c", "d")] * 2, input_column=[0, 1])[1] == ("c", "d")
    triples = ns.load_data([("a", "b", 0), ("c", "d", 1), ("e", "f", 1)])
    assert triples[1] == ("c", "d") and triples.labels.tolist() == [0, 1, 1]


def test_a_hugging_face_dataset():
    datasets = pytest.importorskip("datasets")
    features = {"img": datasets.Image(), "label": datasets.ClassLabel(names=["dog", "cat"])}
    photos = [Image.new("RGB", (2, 2), (shade, 0, 0)) for shade in (10, 20, 30)]
    data = datasets.Dataset.from_dict(
        {"img": photos, "label": [1, 0, -1]}, datasets.Features(features)
    )
    samples = ns.load_data(data)
    assert samples.labels.tolist() == ["cat", "dog", "-1"] and samples[1].getpixel((0, 0))[0] == 20
    ready = data.with_transform(lambda rows: {**rows, "pixel_values": X[: len(rows["img"])]})
    assert torch.equal(ns.load_data(ready)[0], X[0])
    with pytest.raises(ns.InputError, match="splits 'train', 'test'"):
        ns.load_data(datasets.DatasetDict(train=data, test=data))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (DataLoader(RAGGED, 8, collate_fn=longest_first(pad_sequence)), "first axis"),
        (DataLoader(PAIRS, None), "batch_size=None"),
        (TensorDataset(X, torch.ones(20, 4, 4)), "such as a mask"),
        (Items(lambda at: {"a": 1, "label": 0}), "Which of 'a', 'label' is the model's input"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(data, message):
    with pytest.raises(ns.InputError, match=message):
        ns.load_data(data)
