"""One contract over the families of timm, torchvision and Hugging Face, with random weights."""

from functools import cache, partial

import numpy as np
import pytest
import timm
import torch
import transformers as hub
from safetensors.torch import save_file
from torch import nn
from torchvision import models

import neurosym as ns
from neurosym.core.bank import Concept, Tap
from neurosym.network.capture import capture
from neurosym.network.grids import as_grid, has_grid
from neurosym.network.tracing import trace

SQUARE, OBLONG = (128, 128), (128, 256)


def from_timm(name, sized=False, **options):
    def build(size):
        return timm.create_model(
            name, num_classes=3, **options, **{"img_size": size} if sized else {}
        )

    return build


def from_hub(kind, head="ForImageClassification", sized=False, **options):
    def build(size):
        sizes = {"image_size": list(size)} if sized else {}
        config = getattr(hub, f"{kind}Config")(num_labels=3, **options, **sizes)
        return getattr(hub, kind + head)(config)

    return build


def from_torchvision(kind, *args, **options):
    return lambda _: kind(*args, num_classes=3, **options)


SWIN = {"embed_dim": 16, "depths": (1, 1), "num_heads": (2, 2), "window_size": 4}
VIT = {"patch_size": 16, "embed_dim": 16, "depth": 2, "num_heads": 2}
HUB_VIT = {"patch_size": 16, "hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
FOUR = {"depths": (1, 1, 1, 1)}
ZOO = {
    "timm resnet": from_timm("test_resnet", zero_init_last=False),
    "timm efficientnet": from_timm("test_efficientnet"),
    "timm convnext": from_timm("convnext_atto", **FOUR, dims=(16, 16, 16, 24)),
    "timm vit": from_timm("test_vit", True, **VIT),
    "timm vit with registers": from_timm("test_vit", True, **VIT, reg_tokens=4),
    "timm deit": from_timm("deit_tiny_distilled_patch16_224", True, **VIT),
    "timm cait": from_timm("cait_xxs24_224", True, **VIT, init_values=1.0),
    "timm pit": from_timm(
        "pit_ti_distilled_224", True, base_dims=[8, 8], depth=[1, 1], heads=[2, 2]
    ),
    "timm eva": from_timm("eva02_tiny_patch14_224", True, **VIT),
    "timm mixer": lambda size: timm.models.mlp_mixer._create_mixer(
        "mixer_s32_224", num_classes=3, img_size=size, patch_size=16, embed_dim=16, num_blocks=1
    ),
    "timm swin": from_timm("swin_tiny_patch4_window7_224", True, **SWIN),
    "timm hiera": from_timm("hiera_tiny_224", True, embed_dim=8, stages=(1, 1, 1, 1)),
    "timm levit": from_timm("levit_128s", True, embed_dim=(32, 32), depth=(1, 1), num_heads=(2, 2)),
    "timm efficientformer": from_timm("efficientformerv2_s0", True, **FOUR, num_vit=0),
    "timm repvit": from_timm("repvit_m0_9", depth=(1, 1, 1, 1), embed_dim=(16, 16, 16, 24)),
    "torchvision shufflenet": from_torchvision(models.ShuffleNetV2, [1, 1, 1], [8, 16, 16, 24, 32]),
    "torchvision mobilenet": from_torchvision(
        models.MobileNetV2, inverted_residual_setting=[[1, 8, 1, 2], [4, 16, 2, 2]]
    ),
    "torchvision squeezenet": from_torchvision(models.SqueezeNet, "1_1"),
    "torchvision swin": from_torchvision(
        models.SwinTransformer, [4, 4], 16, [1, 1], [2, 2], [4, 4]
    ),
    "torchvision vit": from_torchvision(models.VisionTransformer, 128, 16, 2, 2, 16, 32),
    "hf resnet": from_hub("ResNet", embedding_size=8, hidden_sizes=[16, 24], depths=[1, 1]),
    "hf convnext": from_hub("ConvNext", num_stages=2, hidden_sizes=[16, 24], depths=[1, 1]),
    "hf vit": from_hub("ViT", sized=True, **HUB_VIT, intermediate_size=32),
    "hf deit": from_hub(
        "DeiT", "ForImageClassificationWithTeacher", True, **HUB_VIT, intermediate_size=32
    ),
    "hf dinov2": from_hub("Dinov2", sized=True, **HUB_VIT),
    "hf swin": from_hub("Swin", sized=True, **SWIN),
    "hf hiera": from_hub("Hiera", sized=True, embed_dim=8, depths=[1, 1, 1, 1]),
}
SQUARE_ONLY = {"torchvision vit", "hf dinov2"}
CASES = [(n, s) for n in ZOO for s in (SQUARE, OBLONG) if s == SQUARE or n not in SQUARE_ONLY]


@cache
def built(name, size):
    torch.manual_seed(0)
    model = ZOO[name](size)
    for part in model.modules():
        if isinstance(part, nn.Linear) and part.out_features == 3:
            nn.init.normal_(part.weight, std=0.3)
        if isinstance(part, nn.modules.batchnorm._BatchNorm):
            part.momentum = 1.0
    with torch.no_grad():
        model(spotted(size, range(6))[0])  # Gives the batch norms statistics.
    return model.eval()


def spotted(size, seeds, strength=4.0):
    """A grey picture with faint noise and one bright square of 32 pixels, and its centre."""
    pictures, centres = [], []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        y, x = (32 * rng.integers(side // 32) for side in size)
        picture = torch.tensor(0.5 + 0.01 * rng.standard_normal((3, *size), np.float32))
        picture[:, y : y + 32, x : x + 32] += strength * torch.tensor([1, -1, 0.5])[:, None, None]
        pictures.append(picture)
        centres.append((y + 16, x + 16))
    return torch.stack(pictures), np.array(centres)


def own_logits(model, pictures):
    with torch.no_grad():
        output = model(pictures)
    return getattr(output, "logits", output)


@pytest.mark.parametrize(("name", "size"), CASES, ids=str)
def test_logits_default_layer_and_heat_map(name, size):
    model, (pictures, centres) = built(name, size), spotted(size, range(6))
    network, expected = trace(model, pictures), own_logits(model, pictures)
    same = partial(torch.allclose, atol=1e-3 * float(expected.std(0).max()) + 1e-6)
    assert same(torch.tensor(capture(network, pictures).logits), expected)

    # With the samples swapped at the default layer, nothing of their own reaches the logits.
    layer = network.layer()
    assert same(network.forward(pictures, [(layer, lambda maps: maps.flip(0))]), expected.flip(0))

    plain = spotted(size, range(6), strength=0)[0]
    ends = "Block", "Layer", "Stage", "Residual", "Fire", "Bottleneck"
    blocks = [c for c in network.layers.values() if c.kind.endswith(ends) and not c.before]
    blocks = [c for c in blocks if has_grid(network, c)]
    for tap in Tap(blocks[len(blocks) // 2].name), Tap(layer.name):
        spot, none = (capture(network, x, [tap]).activations[tap] for x in (pictures, plain))
        heat = ns.heat_maps(network, Concept("spot", tap, (spot - none).mean(0), 0.0), pictures)
        peaks = np.transpose(np.unravel_index(heat.reshape(6, -1).argmax(1), size))
        assert np.abs(peaks - centres).max() <= 32, tap


@pytest.mark.parametrize("name", ["timm hiera", "hf hiera", "timm levit", "hf swin", "timm deit"])
def test_every_token_layer_has_its_true_grid(name):
    model, (pictures, centres) = built(name, OBLONG), spotted(OBLONG, range(4))
    network = trace(model, pictures)
    ends = "Block", "Layer", "Embeddings", "Embed"
    layers = [c for c in network.layers.values() if len(c.shape) == 2 and c.kind.endswith(ends)]
    spot, none = (network.read(x, layers)[1] for x in (pictures, spotted(OBLONG, range(4), 0)[0]))
    assert layers
    for layer, a, b in zip(layers, spot, none, strict=True):
        change = as_grid(network, layer, a - b).norm(dim=1)
        cell = OBLONG[0] // change.shape[1]
        assert change.shape[2] == 2 * change.shape[1]
        peaks = np.transpose(
            np.unravel_index(change.flatten(1).argmax(1).numpy(), change.shape[1:])
        )
        assert np.abs((peaks + 0.5) * cell - centres).max() <= 16 + cell / 2, layer.name


@pytest.mark.parametrize("name", ZOO)
def test_a_checkpoint_saved_the_librarys_way_loads(name, tmp_path, monkeypatch):
    model, library = built(name, SQUARE), name.split()[0]
    if library == "hf":
        model.save_pretrained(tmp_path)
        hub.ViTImageProcessor().save_pretrained(tmp_path)
        loaded = [(f"hf:{tmp_path}", None), (f"hf:{tmp_path}", tmp_path / "model.safetensors")]
    else:
        state = {key: tensor.contiguous() for key, tensor in model.state_dict().items()}
        save_file(state, tmp_path / "w.safetensors")
        torch.save({"epoch": 1, "state_dict": state}, tmp_path / "w.pth")
        # The published sizes take seconds each, so the library's builder is given the small one.
        builder = (timm, "create_model") if library == "timm" else (models, "get_model")
        fresh = ZOO[name](SQUARE)
        monkeypatch.setattr(*builder, lambda *_, **__: fresh)
        loaded = [(f"{library}:resnet18", tmp_path / file) for file in ("w.safetensors", "w.pth")]
    pictures = spotted(SQUARE, range(2))[0]
    for spec, weights in loaded:
        found = ns.load_model(spec, weights).module
        assert torch.allclose(own_logits(found, pictures), own_logits(model, pictures), atol=1e-6)
