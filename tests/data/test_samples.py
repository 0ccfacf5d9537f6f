import os

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from torch.utils.data import DataLoader, Subset, SubsetRandomSampler, TensorDataset

from neurosym.core.errors import InputError
from neurosym.data.samples import load_inputs, load_labelled

NAMES = ("cat/007.png", "cat/é b.png", "dog/1.png")
LABELS = ["cat", "cat", "dog"]


def write(root, names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (4, 4)).save(root / name)
    return root


@pytest.fixture
def root(tmp_path):
    return write(tmp_path / "data", NAMES)


def test_a_folder_of_classes(root):
    samples = load_labelled(root)
    assert samples.names == NAMES and samples.labels.tolist() == LABELS
    part = samples.take([2, 0])
    assert part.names == (NAMES[2], NAMES[0]) and part.file(0) == root / NAMES[2]
    assert len(samples.take([])) == 0


def test_what_a_folder_leaves_out_is_named(root, caplog):
    (write(root, ["loose.png"]) / "fox").mkdir()
    assert load_labelled(root).names == NAMES
    assert "no photos: 'fox'" in caplog.text and "left out: 'loose.png'" in caplog.text


def test_a_folder_of_splits_is_not_taken_for_classes(tmp_path):
    write(tmp_path, ["train/cat/1.png", "train/dog/1.png", "val/cat/1.png"])
    with pytest.raises(InputError, match="splits 'train', 'val', not classes"):
        load_labelled(tmp_path)


def test_a_name_that_is_not_utf8_can_be_written(tmp_path):
    samples = load_labelled(write(tmp_path, [os.fsdecode(b"caf\xe9/\xe9.png")]))
    assert samples.names == (r"caf\xe9/\xe9.png",) and samples.file(0).is_file()
    assert samples.labels.tolist() == [r"caf\xe9"]


@pytest.mark.parametrize(
    "text",
    [
        "path,label,patient\ncat/007.png,cat,1\ncat/é b.png,cat,1\ndog/1.png,dog,2\n",
        "\ufeffFile;Class;Patient\r\ncat\\007.png;cat;1\r\n;;\r\ncat\\é b.png;cat;1\r\n"
        "dog\\1.png;dog;2\r\n",
        "Photos of May\n\npatient\t LABEL \tpath\n1\tcat \t cat/007.png\n1\tcat\tcat/é b.png\n"
        "2\tdog\tdog/1.png",
    ],
)
def test_a_manifest_as_spreadsheets_save_it(root, text):
    (root / "list.csv").write_bytes(text.encode())
    samples = load_labelled(root / "list.csv")
    assert samples.names == NAMES and samples.labels.tolist() == LABELS
    assert samples.clusters().tolist() == [0, 0, 1]
    assert all(samples.file(at).is_file() for at in range(3))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("label\ncat", "no column of photos, of texts or of a model's inputs"),
        ("path,kind\ncat/007.png,cat", "has no labels"),
        ("path,label\ncat/007.png,cat\n,dog", "1 rows of the manifest have no path"),
        ("path,label\ncat/007.png,cat\ndog/1.png,", "1 of the 2 samples have no label"),
        ("path,label\ndog/1.png,cat\ndog/1.png,dog", "twice: 'dog/1.png'"),
        ("path,label\n~draft.png,cat", "None of the manifest's photos exists"),
    ],
)
def test_a_wrong_manifest_names_the_cause(root, text, message):
    (root / "list.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        load_labelled(root / "list.csv")


def test_a_subset_keeps_its_class_names_without_reading_every_photo(root):
    from torchvision.datasets import ImageFolder

    read = []
    whole = ImageFolder(root, read.append)
    loader = DataLoader(whole, sampler=SubsetRandomSampler([2, 0]))
    for data in Subset(whole, [2, 0]), Subset(Subset(whole, [0, 2]), [1, 0]), loader:
        read.clear()
        samples = load_labelled(data)
        assert samples.labels.tolist() == ["dog", "cat"] and samples.class_order == ("cat", "dog")
        assert len(read) == 1


@pytest.mark.parametrize(
    "pack",
    [
        lambda x, y: (x, y),
        lambda x, y: (x.numpy(), y.tolist()),
        lambda x, y: (list(x), pd.Series(y.numpy(), index=[5, 1, 3])),
        lambda x, y: (x, y.float()[:, None]),
        lambda x, y: (x, y.bool()),
        TensorDataset,
        lambda x, y: DataLoader(TensorDataset(x, y), shuffle=True),
    ],
)
def test_data_in_memory(pack):
    inputs = torch.rand(3, 2)
    samples = load_labelled(pack(inputs, torch.tensor([1, 0, 1])))
    assert samples.labels.tolist() == [1, 0, 1] and samples.labels.dtype.kind == "i"
    assert np.array_equal(samples[2], inputs[2])


def test_one_missing_file_does_not_turn_paths_into_texts(root):
    samples = load_inputs([str(root / NAMES[0]), str(root / "gone.png")])
    assert samples.file(1) == root / "gone.png"
    assert load_inputs(["a good film", "see poster.png"]).texts() == [
        "a good film",
        "see poster.png",
    ]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("no such folder", "does not exist"),
        ([], "no samples"),
        ({"a": 1}, "dict cannot be used"),
        (iter([]), "cannot be used"),
        (torch.zeros(3, 2), "has no labels"),
        ((torch.zeros(3, 2), [0, 1]), "2 labels for 3 inputs"),
        ((torch.zeros(3, 2), torch.ones(3, 4, 4)), "Masks for segmentation"),
    ],
)
def test_wrong_data_names_the_cause(data, message):
    with pytest.raises(InputError, match=message):
        load_labelled(data)
