"""Weights as training scripts and libraries save them."""

import argparse
import io
import json
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
import transformers as hub
from PIL import Image
from safetensors.torch import save_model
from torch import nn
from torch.optim.swa_utils import AveragedModel
from torchvision import models

import neurosym as ns
from neurosym.core.errors import InputError
from neurosym.network.capture import capture
from neurosym.network.loading import as_network

PHOTO = Image.fromarray(np.random.default_rng(0).integers(256, size=(50, 70, 3), dtype=np.uint8))
TEXTS = ["a b c", "c"]


class Options(dict):
    """As Lightning keeps its hyperparameters."""


@pytest.fixture
def load(tmp_path):
    """Save a checkpoint, and load it into two linear layers."""
    code = "from torch.nn import *\ndef build(): return Sequential(Linear(3, 3), Linear(3, 2))"
    (tmp_path / "net.py").write_text(code)

    def load(stored, entry=""):
        torch.save(stored, tmp_path / "best.pth")
        return ns.load_model(f"{tmp_path}/net.py:build", f"{tmp_path}/best.pth{entry}")

    return load


def two_layers():
    return nn.Sequential(nn.Linear(3, 3), nn.Linear(3, 2))


def same(a, b):
    return all(torch.equal(x, y) for x, y in zip(a.parameters(), b.parameters(), strict=True))


def under(prefix, module):
    return {prefix + name: tensor for name, tensor in module.state_dict().items()}


def test_scores_and_options_beside_the_weights_are_passed_over(load, monkeypatch):
    monkeypatch.setattr(Options, "__module__", "argparse")
    monkeypatch.setattr(argparse, "Options", Options, raising=False)
    model = two_layers()
    beside = {
        "score": np.float64(0.9),
        "history": np.arange(3),
        "args": argparse.Namespace(lr=0.1, out=Path("runs")),
        "hyper_parameters": Options(lr=0.1),
        "optimizer": torch.optim.Adam(model.parameters()).state_dict(),
        "best": torch.tensor(0.9),
    }
    network = load({**beside, "weights": model.state_dict()})
    assert same(network.module, model) and not network.notes


def test_a_pickled_model_is_refused_by_its_classes(load):
    with pytest.raises(
        InputError, match=r"torch\.nn\.modules\.container\.Sequential.*never loaded"
    ):
        load(two_layers())


def test_lightnings_loss_is_passed_over_but_not_a_wrappers_own_layer(load):
    model = two_layers()
    state = {**under("model.", model), "criterion.weight": torch.ones(2)}
    assert same(load({"state_dict": state}).module, model)
    with pytest.raises(InputError, match=r"Not expected: 'head\.weight'"):
        load({"state_dict": {**state, "head.weight": torch.ones(2, 2)}})


def test_an_averaged_model(load):
    model = two_layers()
    assert same(load(AveragedModel(model).state_dict()).module, model)


def test_the_running_average_is_preferred_unless_an_entry_is_named(load, tmp_path):
    last, average = two_layers(), two_layers()
    stored = {"state_dict": last.state_dict(), "state_dict_ema": under("module.", average)}
    network = load(stored)
    theirs = timm.models.load_state_dict(str(tmp_path / "best.pth"))
    assert torch.equal(network.module[0].weight, theirs["0.weight"]) and same(
        network.module, average
    )
    assert "'state_dict_ema.module' was taken" in network.notes[0]
    chosen = load(stored, ":state_dict")
    assert same(chosen.module, last) and same(ns.load_model(**chosen.reference).module, last)
    assert same(load(under("model.", last) | under("ema.", average), ":model").module, last)
    with pytest.raises(InputError, match="Did you mean 'state_dict'"):
        load(stored, ":statedict")


def test_tied_tensors_are_saved_once(tmp_path):
    code = (
        "from torch.nn import *\ndef build():\n  one = Linear(3, 3)\n  return Sequential(one, one)"
    )
    (tmp_path / "net.py").write_text(code)
    model = ns.load_model(f"{tmp_path}/net.py:build").module
    save_model(model, str(tmp_path / "w.safetensors"))
    assert same(ns.load_model(f"{tmp_path}/net.py:build", tmp_path / "w.safetensors").module, model)


def logits_of(network):
    return torch.tensor(capture(network, [PHOTO]).logits)


def test_timms_own_training_checkpoint_of_a_grey_model_with_two_heads(tmp_path):
    tuned = timm.create_model("efficientformerv2_s0", num_classes=2, in_chans=1).eval()
    optimizer = torch.optim.SGD(tuned.parameters())
    saver = timm.utils.CheckpointSaver(
        tuned, optimizer, argparse.Namespace(model="efficientformerv2_s0"), checkpoint_dir=tmp_path
    )
    saver.save_checkpoint(0, metric=np.float32(0.5))
    network = ns.load_model("timm:efficientformerv2_s0", tmp_path / "model_best.pth.tar")
    grey = network.transform(PHOTO.convert("L"))[None]
    assert grey.shape[1] == 1 and torch.allclose(logits_of(network), tuned(grey), atol=1e-5)


def test_googlenet_keeps_transform_input_and_squeezenet_its_convolutional_head(tmp_path):
    googlenet = models.googlenet(transform_input=True, init_weights=False)
    googlenet.fc = nn.Linear(1024, 2)
    for name, tuned in (
        ("googlenet", googlenet),
        ("squeezenet1_1", models.squeezenet1_1(num_classes=2)),
    ):
        torch.save(tuned.eval().state_dict(), tmp_path / "w.pt")
        network = ns.load_model(f"torchvision:{name}", tmp_path / "w.pt")
        assert torch.allclose(logits_of(network), tuned(network.prepare(PHOTO)[None]), atol=1e-6)
        assert getattr(network.module, "transform_input", True) and network.classes is None


@pytest.mark.parametrize("name", ["efficientnet_b4", "efficientnet_v2_s", "resnet18", "swin_v2_t"])
def test_a_bare_torchvision_module_gets_its_own_architectures_preprocessing(name):
    with torch.device("meta"):
        network = as_network(nn.Sequential(models.get_model(name, num_classes=2)))
    own = models.get_model_weights(name).DEFAULT.transforms()
    assert repr(network.transform) == repr(own) and str(own.crop_size[0]) in network.notes[0]


def bart(**options):
    sizes = {"encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 8, "decoder_ffn_dim": 8}
    config = hub.BartConfig(vocab_size=20, d_model=16, **sizes, **options)
    return hub.BartForSequenceClassification(config).eval()


def bert(kind=hub.BertForSequenceClassification, **options):
    config = hub.BertConfig(
        vocab_size=20, hidden_size=12, num_hidden_layers=1, intermediate_size=8, **options
    )
    return kind(config).eval()


@pytest.fixture
def base(tmp_path, tokenizer):
    """A folder with a BERT that has no head."""
    bert(hub.BertModel).save_pretrained(tmp_path / "base")
    tokenizer.save_pretrained(tmp_path / "base")
    return tmp_path / "base"


def agree(network, model, tokenizer, tolerance=1e-5):
    expected = model(**tokenizer(TEXTS, padding=True, return_tensors="pt")).logits.detach().float()
    return np.allclose(capture(network, TEXTS).logits, expected, atol=tolerance)


def test_tied_tensors_in_a_hugging_face_file(tmp_path, tokenizer):
    bart().save_pretrained(tmp_path / "base")
    tokenizer.save_pretrained(tmp_path / "base")
    tuned = bart(id2label={0: "no", 1: "yes"})
    tuned.save_pretrained(tmp_path / "tuned", max_shard_size="20KB")
    network = ns.load_model(f"hf:{tmp_path / 'base'}", tmp_path / "tuned")
    assert same(network.module, tuned) and network.classes == ("no", "yes")


def test_renamed_keys_load_into_a_model_from_a_file(tmp_path):
    (tmp_path / "net.py").write_text(
        "from transformers import *\n"
        "def build(): return ViTForImageClassification(ViTConfig(hidden_size=12, "
        "num_hidden_layers=1, intermediate_size=8))\n".replace(
            "*", "ViTConfig, ViTForImageClassification"
        )
    )
    tuned = ns.load_model(f"{tmp_path}/net.py:build").module
    tuned.save_pretrained(tmp_path / "tuned")
    assert same(ns.load_model(f"{tmp_path}/net.py:build", tmp_path / "tuned").module, tuned)


def test_bfloat16_weights_with_another_head(tmp_path, base, tokenizer):
    tuned = bert(num_labels=3).bfloat16()
    torch.save(tuned.state_dict(), tmp_path / "w.pt")
    network = ns.load_model(f"hf:{base}", tmp_path / "w.pt")
    assert {w.dtype for w in network.module.parameters()} == {torch.bfloat16}
    assert agree(network, tuned, tokenizer, 1e-3)


def test_a_peft_adapter(tmp_path, base, tokenizer):
    import peft

    start = hub.AutoModelForSequenceClassification.from_pretrained(base, num_labels=3)
    lora = peft.LoraConfig(task_type="SEQ_CLS", init_lora_weights=False, lora_alpha=800)
    tuned = peft.get_peft_model(start, lora).eval()
    tuned.save_pretrained(tmp_path / "adapter")
    assert agree(ns.load_model(f"hf:{tmp_path / 'adapter'}"), tuned, tokenizer)
    assert agree(ns.load_model(f"hf:{base}", tmp_path / "adapter"), tuned, tokenizer)
    assert agree(tuned, tuned, tokenizer)
    with tuned.disable_adapter():
        assert not agree(ns.load_model(f"hf:{tmp_path / 'adapter'}"), tuned, tokenizer)


@pytest.mark.parametrize(
    ("file", "auto", "kind"),
    [
        ("tokenizer_config.json", {"AutoTokenizer": ["own.Own", "own.Own"]}, "tokenizer_class"),
        ("preprocessor_config.json", {"AutoImageProcessor": "own.Own"}, "image_processor_type"),
    ],
)
def test_a_folders_own_code_is_never_run_nor_asked_about(tmp_path, monkeypatch, file, auto, kind):
    class Unknown(hub.PreTrainedConfig):
        model_type = "unknown"

    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (tmp_path / file).write_text(json.dumps({"auto_map": auto, kind: "Own"}))
    monkeypatch.setattr("sys.stdin", answers := io.StringIO("y\n" * 9))
    model = nn.Linear(2, 2)
    model.config, model.name_or_path = Unknown(), str(tmp_path)
    model.main_input_name = "input_ids" if "token" in file else "pixel_values"
    with pytest.raises(InputError, match="no preprocessing saved"):
        as_network(model)
    assert not (tmp_path / "ran").exists() and answers.tell() == 0


def test_a_segmenter_or_a_detector_is_refused_by_name(tmp_path):
    hub.SegformerConfig(architectures=["SegformerForSemanticSegmentation"]).save_pretrained(
        tmp_path
    )
    for spec, kind in [
        (f"hf:{tmp_path}", "segmenter"),
        ("torchvision:fcn_resnet50", "segmenter"),
        ("torchvision:ssd300_vgg16", "detector"),
    ]:
        with pytest.raises(InputError, match=f"is a {kind}"):
            ns.load_model(spec)
