from functools import cache

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn


class Small(nn.Module):
    """Has an in-place ReLU that runs twice, and a skip connection."""

    def __init__(self, outputs=3):
        super().__init__()
        self.conv1, self.norm = nn.Conv2d(3, 6, 3, padding=1), nn.BatchNorm2d(6)
        self.conv2, self.relu = nn.Conv2d(6, 6, 3, padding=1), nn.ReLU(inplace=True)
        self.drop, self.fc = nn.Dropout(0.5), nn.Linear(6, outputs)
        self.norm.running_mean.normal_(std=0.2)

    def forward(self, x):
        x = self.relu(self.norm(self.conv1(x)))
        y = self.conv2(x)
        y += x
        return self.fc(self.drop(self.relu(y).mean((2, 3))))


def _timm(name, **options):
    import timm

    return timm.create_model(name, num_classes=3, **options)


def _hf(kind, **options):
    import transformers

    config = getattr(transformers, f"{kind}Config")(num_labels=3, **options)
    return getattr(transformers, f"{kind}ForImageClassification")(config)


def _torchvision(kind):
    from torchvision import models

    if kind == "resnet":
        return models.shufflenetv2.ShuffleNetV2([1, 2, 1], [8, 12, 16, 20, 24], num_classes=3)
    if kind == "swin":
        return models.SwinTransformer([4, 4], 12, [1, 1], [2, 2], [4, 4], num_classes=3)
    model = models.VisionTransformer(32, 8, 2, 2, 12, 24, num_classes=3)
    nn.init.normal_(model.heads.head.weight)
    return model


SWIN = {"embed_dim": 12, "depths": (1, 1), "num_heads": (2, 2), "window_size": 4}
ARCHITECTURES = {
    # How to build it; a middle layer; that layer's (channels, *positions) on 32 x 32 pixels.
    "small": (Small, "relu#1", (6, 32, 32)),
    "timm resnet": (lambda: _timm("test_resnet", zero_init_last=False), "layer2", (48, 4, 4)),
    "timm convnext": (
        lambda: _timm("convnext_atto", depths=(1, 1, 1, 1), dims=(10, 12, 14, 16)),
        "stages.1",
        (12, 4, 4),
    ),
    "timm vit": (
        lambda: _timm("test_vit", img_size=32, patch_size=8, embed_dim=12, depth=2),
        "blocks.0",
        (12, 17),
    ),
    "timm swin": (
        lambda: _timm("swin_tiny_patch4_window7_224", img_size=32, **SWIN),
        "layers.0",
        (12, 8, 8),
    ),
    "torchvision cnn": (lambda: _torchvision("resnet"), "stage3", (16, 2, 2)),
    "torchvision vit": (lambda: _torchvision("vit"), "encoder.layers.encoder_layer_0", (12, 17)),
    "torchvision swin": (lambda: _torchvision("swin"), "features.1", (12, 8, 8)),
    "hf resnet": (
        lambda: _hf("ResNet", embedding_size=8, hidden_sizes=[12, 16], depths=[1, 1]),
        "resnet.encoder.stages.0",
        (12, 8, 8),
    ),
    "hf vit": (
        lambda: _hf(
            "ViT",
            image_size=32,
            patch_size=8,
            hidden_size=12,
            num_hidden_layers=2,
            num_attention_heads=2,
            intermediate_size=24,
        ),
        "vit.embeddings",
        (12, 17),
    ),
    "hf swin": (lambda: _hf("Swin", image_size=32, **SWIN), "swin.embeddings", (12, 64)),
}


@cache
def _built(name):
    build, layer, shape = ARCHITECTURES[name]
    torch.manual_seed(0)
    model = build()
    for part in model.modules():
        if isinstance(part, nn.BatchNorm2d):
            part.momentum = 1.0
    model(torch.randn(16, 3, 32, 32))  # Gives the batch norms statistics.
    return model.eval(), layer, shape


@pytest.fixture(params=ARCHITECTURES)
def architecture(request):
    """A model, a layer in its middle, and that layer's shape."""
    return _built(request.param)


@pytest.fixture
def make_small():
    def make(outputs=3, seed=0):
        torch.manual_seed(seed)
        return Small(outputs).eval()

    return make


@pytest.fixture
def small(make_small):
    return make_small()


@pytest.fixture
def pictures():
    return torch.randn(5, 3, 32, 32, generator=torch.Generator().manual_seed(1))


@pytest.fixture
def photos(tmp_path):
    """A folder of two classes with six noisy photos each."""
    rng = np.random.default_rng(0)
    for at in range(12):
        file = tmp_path / "photos" / ("cat", "dog")[at % 2] / f"{at:02}.png"
        file.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(40 + 18 * at, size=(16, 16, 3), dtype=np.uint8)).save(file)
    return tmp_path / "photos"


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda _: tmp_path / "cache")
    monkeypatch.delenv("NEUROSYM_CACHE_GB", raising=False)


@pytest.fixture
def tokenizer():
    """Reads the letters a to j, in single texts and in pairs, and states no length."""
    from tokenizers import Tokenizer, models, pre_tokenizers, processors
    from transformers import PreTrainedTokenizerFast

    words = ["<s>", "<pad>", "</s>", "<unk>", *"abcdefghij"]
    raw = Tokenizer(models.WordLevel({word: at for at, word in enumerate(words)}, "<unk>"))
    raw.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    raw.post_processor = processors.TemplateProcessing(
        "<s> $A </s>", "<s> $A </s> $B:1 </s>:1", [("<s>", 0), ("</s>", 2)]
    )
    inputs = ["input_ids", "token_type_ids", "attention_mask"]
    return PreTrainedTokenizerFast(
        tokenizer_object=raw, pad_token="<pad>", model_input_names=inputs
    )
