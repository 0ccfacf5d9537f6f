import json
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import save_file
from torch import nn

import neurosym as ns
from neurosym.core.errors import InputError
from neurosym.network.capture import capture
from neurosym.network.loading import as_network
from neurosym.network.tracing import trace

MODEL = """
from torch import nn
from torchvision.transforms import Compose, Resize, ToTensor
from width_of_the_model import WIDTH

def bare():
    pooling = nn.AdaptiveAvgPool2d(1), nn.Flatten()
    return nn.Sequential(nn.Conv2d(3, WIDTH, 1), *pooling, nn.Linear(WIDTH, 2))

def pair():
    return bare(), Compose([Resize((5, 7)), ToTensor()])

def broken():
    raise KeyError("no config")

def nothing():
    return None
"""
PHOTO = Image.fromarray(np.random.default_rng(0).integers(256, size=(50, 70, 3), dtype=np.uint8))


@pytest.fixture
def file(tmp_path):
    (tmp_path / "width_of_the_model.py").write_text("WIDTH = 4")
    (tmp_path / "my net.py").write_text(MODEL)
    return tmp_path / "my net.py"


def same_weights(a, b):
    return all(torch.equal(x, y) for x, y in zip(a.parameters(), b.parameters(), strict=True))


def test_a_function_may_import_its_neighbours_and_bring_a_transform(file, monkeypatch):
    monkeypatch.chdir(file.parent)
    network = ns.load_model("my net.py:pair", classes="cat,dog")
    assert network.prepare(PHOTO).shape == (3, 5, 7) and network.classes == ("cat", "dog")
    assert not network.module.training and network.reference["spec"] == f"{file}:pair"
    assert ns.load_model(f"{file}:bare").prepare(PHOTO).shape == (3, 50, 70)


@pytest.mark.parametrize("prefix", ["", "module.", "model._orig_mod."])
@pytest.mark.parametrize("name", ["w.safetensors", "w.pt", "checkpoint.pth"])
def test_weights_as_people_save_them(file, prefix, name):
    trained, path = ns.load_model(f"{file}:bare").module, file.with_name(name)
    state = {prefix + entry: tensor for entry, tensor in trained.state_dict().items()}
    save = save_file if name.endswith("safetensors") else torch.save
    save({"epoch": 3, "state_dict": state} if "checkpoint" in name else state, path)
    assert same_weights(ns.load_model(f"{file}:bare", path).module, trained)


def test_no_code_in_a_weights_file_is_run(file):
    marker = file.with_name("ran")

    class Touching:
        def __reduce__(self):
            return Path.touch, (marker,)

    torch.save({"0.weight": Touching()}, file.with_name("w.pt"))
    with pytest.raises(InputError, match="never loaded"):
        ns.load_model(f"{file}:bare", file.with_name("w.pt"))
    assert not marker.exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a plain state dict"),
        (b"version https://git-lfs", "not a plain state dict"),
        ([1, 2], "does not hold a state dict"),
        ({"other": torch.zeros(1)}, "Missing: '0.weight'.*Not expected: 'other'"),
        ({"0.weight": torch.zeros(1)}, "size mismatch for 0.weight"),
    ],
)
def test_wrong_weights_name_the_cause(file, content, message):
    path = file.with_name("w.pt")
    path.write_bytes(content) if isinstance(content, bytes) else torch.save(content, path)
    with pytest.raises(InputError, match=message):
        ns.load_model(f"{file}:bare", path)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("resnet18", "names no model"),
        ("missing.py:build", "does not exist"),
        ("{}:pairs", "Did you mean 'pair'"),
        ("{}:broken", "KeyError: 'no config'"),
        ("{}:nothing", "not a NoneType"),
        ("timm:no_such_net", "timm cannot load"),
        ("torchvision:resnet81", "Did you mean .*'resnet18'"),
    ],
)
def test_a_wrong_spec_is_one_message(file, photos, cli, spec, message):
    with pytest.raises(InputError, match=message):
        ns.load_model(spec.format(file))
    result = cli("layers", "--model", spec.format(file), "--data", photos)
    assert result.code == 2 and result.err.startswith("Error: ") and not result.out


def test_the_device_can_be_chosen(file, monkeypatch):
    monkeypatch.setenv("NEUROSYM_DEVICE", "meta")
    assert ns.load_model(f"{file}:bare").placement()[0].type == "meta"
    with pytest.raises(InputError, match="'gpu' names no device"):
        ns.load_model(f"{file}:bare", device="gpu")
    with pytest.raises(InputError, match=r"cannot move to cuda:99.*NEUROSYM_DEVICE=cpu"):
        ns.load_model(f"{file}:bare", device="cuda:99")


def test_the_layers_command(file, photos, cli):
    listed = json.loads(cli("layers", "--model", f"{file}:pair", "--data", photos, "--json").out)
    assert listed[0] == {"layer": "0", "kind": "Conv2d", "shape": [4, 5, 7], "default": False}


def test_timm_with_a_fine_tuned_head_and_its_own_preprocessing(tmp_path):
    import timm

    tuned = timm.create_model("test_resnet", num_classes=1)
    save_file(tuned.state_dict(), tmp_path / "w.safetensors")
    network = ns.load_model("timm:test_resnet", tmp_path / "w.safetensors", ["ill"])
    own = timm.data.create_transform(**timm.data.resolve_model_data_config(tuned))
    assert same_weights(network.module, tuned) and network.classes == ("not ill", "ill")
    assert torch.equal(network.prepare(PHOTO), own(PHOTO))
    assert torch.equal(as_network(nn.Sequential(tuned)).prepare(PHOTO), own(PHOTO))
    assert as_network(timm.create_model("test_resnet")).classes[340] == "zebra"


def test_torchvision_with_a_fine_tuned_head_and_its_own_preprocessing(tmp_path):
    from torchvision import models

    tuned = models.shufflenet_v2_x0_5(num_classes=2)
    torch.save(tuned.state_dict(), tmp_path / "w.pt")
    network = ns.load_model("torchvision:shufflenet_v2_x0_5", tmp_path / "w.pt")
    own = models.ShuffleNet_V2_X0_5_Weights.DEFAULT.transforms()
    assert same_weights(network.module, tuned) and network.classes is None
    assert torch.equal(network.prepare(PHOTO), own(PHOTO))
    assert torch.equal(as_network(tuned).prepare(PHOTO), own(PHOTO))
    assert (
        capture(models.VisionTransformer(32, 8, 1, 1, 4, 4, num_classes=2), [PHOTO]).logits.size
        == 2
    )


def test_hugging_face_with_its_own_preprocessing_and_class_names(tmp_path):
    import transformers as hub

    config = hub.ResNetConfig(
        embedding_size=4, hidden_sizes=[8], depths=[1], id2label={0: "wolf", 1: "husky"}
    )
    model = hub.ResNetForImageClassification(config).eval()
    processor = hub.ViTImageProcessor(size={"height": 20, "width": 20}, image_mean=[0.1, 0.2, 0.3])
    model.save_pretrained(tmp_path / "whole")
    model.resnet.save_pretrained(tmp_path / "headless")
    with pytest.raises(InputError, match="no preprocessing saved"):
        ns.load_model(f"hf:{tmp_path / 'whole'}")
    with pytest.raises(InputError, match="not a trained classifier"):
        ns.load_model(f"hf:{tmp_path / 'headless'}")
    processor.save_pretrained(tmp_path / "whole")
    network = ns.load_model(f"hf:{tmp_path / 'whole'}")
    processor = hub.AutoImageProcessor.from_pretrained(tmp_path / "whole")
    expected = model(**processor(PHOTO, return_tensors="pt")).logits.detach()
    assert network.classes == ("wolf", "husky")
    for given in network, (model, processor):
        assert np.allclose(capture(given, [PHOTO]).logits, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("steps", "random"),
    [
        ("pass", "'0', '3'"),
        ("model = copy.deepcopy(model).bfloat16()", "'0', '3'"),
        ("model.load_state_dict(state); model[3] = nn.Linear(4, 2)", "'3'"),
        ("model.load_state_dict(state); timm.layers.trunc_normal_(model[3].weight, 0, 0.1)", "'3'"),
        ("model.load_state_dict(state)", None),
        ("model.load_state_dict(state, assign=True)", None),
        ("model.load_state_dict(state); model[2].unused = nn.Linear(4, 2)", None),
        ("torch.manual_seed(0); model = bare(); model.load_state_dict(state | seeded)", None),
        ("model(torch.ones(1, 3, 1, 1)).sum().backward(); SGD(model.parameters()).step()", None),
    ],
)
def test_forgotten_weights_are_noticed(file, caplog, steps, random):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        torch.save(ns.load_model(f"{file}:bare").module.state_dict(), file.with_name("w.pt"))
        file.write_text(f"""{MODEL}
import copy, timm, torch
from torch.optim import SGD

def build():
    model, seeded = bare(), torch.load({str(file.with_name("w.pt"))!r})
    state = {{name: tensor + 1 for name, tensor in seeded.items()}}
    {steps}
    return model
""")
        notes = trace(f"{file}:build", [PHOTO]).notes
    if random:
        assert f"weights of {random} are random" in notes[0] and notes[0] in caplog.text
    else:
        assert not notes and not caplog.text


def test_weights_that_are_loaded_later_are_not_forgotten(file):
    network = ns.load_model(f"{file}:bare")
    assert trace(network, [PHOTO]).notes
    network.module.load_state_dict(ns.load_model(f"{file}:bare").module.state_dict())
    assert not trace(network, [PHOTO]).notes
