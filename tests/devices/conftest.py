"""Small models and their inputs, on any device and in any precision."""

import copy
import string
from functools import cache, cached_property
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from safetensors.torch import save_model
from torch import nn

import neurosym as ns
from neurosym.data.scenes import draw_scenes, write_scenes
from neurosym.demo.model import QUICK, TRAINING_BIAS, train_model
from neurosym.network.image_text import ImageText

NET = """
from neurosym.demo.model import QUICK, TrainNet

def build():
    return TrainNet(QUICK.widths)
"""
WORDS = "the a is are in of near has not film cat dog car good bad Paris Rome Oslo Louvre lies"


@pytest.fixture(scope="session")
def device():
    return torch.empty(0, device=torch.accelerator.current_accelerator()).device


@pytest.fixture(autouse=True)
def exact_convolutions(monkeypatch):
    """By default cuDNN rounds its factors to 10 bits."""
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)


def _save_text_models(root):
    import transformers as hub
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers

    letters = string.ascii_letters + string.digits + string.punctuation
    tokens = dict.fromkeys(["[UNK]", "[END]", *WORDS.split(), *letters])
    tokens = {token: at for at, token in enumerate([*tokens, *(f"##{c}" for c in letters)])}
    inner = Tokenizer(models.WordPiece(tokens, unk_token="[UNK]"))
    inner.pre_tokenizer, inner.decoder = pre_tokenizers.BertPreTokenizer(), decoders.WordPiece()
    special = {"unk_token": "[UNK]", "eos_token": "[END]", "pad_token": "[END]"}
    tokenizer = hub.PreTrainedTokenizerFast(tokenizer_object=inner, **special)
    text = {"vocab_size": len(tokens), "bos_token_id": 1, "eos_token_id": 1}
    sizes = {"hidden_size": 32, "num_attention_heads": 2, "num_hidden_layers": 2}
    torch.manual_seed(0)
    config = hub.GPT2Config(**text, **sizes, initializer_range=0.2)
    hub.GPT2LMHeadModel(config).save_pretrained(root / "decoder")
    tokenizer.save_pretrained(root / "decoder")
    sizes["intermediate_size"] = 32
    config = hub.BertConfig(**text, **sizes, initializer_range=0.2)
    hub.BertForSequenceClassification(config).save_pretrained(root / "classifier")
    tokenizer.save_pretrained(root / "classifier")
    vision = {**sizes, "image_size": 32, "patch_size": 16}
    config = hub.CLIPConfig(text_config=text | sizes, vision_config=vision)
    hub.CLIPModel(config).save_pretrained(root / "clip")
    pixels = hub.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size=32)
    hub.CLIPProcessor(pixels, tokenizer).save_pretrained(root / "clip")


@pytest.fixture(scope="session")
def files(device, tmp_path_factory):
    """A CNN that leans on snow, scenes for it, and language and image-text models."""
    root = tmp_path_factory.mktemp("devices")
    model = train_model(draw_scenes(2000, 0, TRAINING_BIAS, shortcut="snow"), 0, QUICK)
    (root / "net.py").write_text(NET)
    save_model(model, root / "weights.safetensors")
    scenes, shown = draw_scenes(700, 1, 0.9, shortcut="snow"), draw_scenes(200, 3, shortcut=None)
    write_scenes(scenes, root / "data")
    paths = write_scenes(shown, root / "examples")
    shown.concepts.assign(path=paths).to_csv(root / "concepts.csv", index=False)
    _save_text_models(root)
    spec = f"{root / 'net.py'}:build"
    return SimpleNamespace(root=root, model=model, scenes=scenes, shown=shown, spec=spec)


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.entry, self.head = nn.Linear(8, 8), nn.Linear(8, 2)
        self.memory = nn.LSTM(8, 8, 2, batch_first=True, dropout=0.5)

    def forward(self, steps):
        return self.head(self.memory(self.entry(steps))[0][:, -1])


class World:
    """The models on a device, and with them every tensor that a user might keep there."""

    def __init__(self, files, device, dtype):
        self.files, self.device, self.dtype = files, device, dtype
        self.model = self.placed(files.model)
        few = files.shown
        self.x, self.table = self.placed(few.tensor()), few.concepts
        self.data, self.examples = (self.x, self.placed(few.targets)), (self.x, few.concepts)
        self.masks = {name: self.placed(mask) for name, mask in few.masks.items()}
        self.biased = self.placed(files.scenes.tensor()), files.scenes.labels
        rng = np.random.default_rng(0)
        words = WORDS.split()
        self.sentences = [" ".join(rng.choice(words, rng.integers(4, 9))) for _ in range(60)]
        self.noise = self.placed(rng.normal(size=(60, 5, 8)))
        torch.manual_seed(0)
        self.recurrent = self.placed(Recurrent())
        drawing = nn.Unflatten(1, (5, 2, 4)), nn.ConvTranspose2d(5, 8, 2, 2), nn.ReLU()
        self.painter = self.placed(nn.Sequential(*drawing, nn.ConvTranspose2d(8, 3, 4, 4)))

    def placed(self, value):
        if isinstance(value, nn.Module):
            return copy.deepcopy(value).to(self.device, self.dtype)
        tensor = torch.as_tensor(value)
        return tensor.to(self.device, self.dtype if tensor.is_floating_point() else None)

    def _pair(self, name, kind, reader="AutoTokenizer"):
        import transformers as hub

        parts = (getattr(hub, c).from_pretrained(self.files.root / name) for c in (kind, reader))
        return self.placed(next(parts)), next(parts)

    @cached_property
    def lm(self):
        return self._pair("decoder", "AutoModelForCausalLM")

    @cached_property
    def classifier(self):
        return self._pair("classifier", "AutoModelForSequenceClassification")

    @cached_property
    def clip(self):
        return self._pair("clip", "AutoModel", "AutoProcessor")

    @cached_property
    def judge(self):
        """An image-text model that knows the scenes' concepts, and answers on the device."""
        shown = np.c_[self.table, np.ones(len(self.table))]
        known = self.files.shown.images.reshape(len(shown), -1).astype(np.int16)

        def images(photos):
            rows = [np.abs(known[:, ::7] - np.ravel(p)[::7]).sum(1).argmin() for p in photos]
            return self.placed(shown[rows])

        def texts(phrases):
            named = np.array([[*(name in p for name in self.table), 1] for p in phrases])
            noise = [np.random.default_rng([*p.encode()]).random(named.shape[1]) for p in phrases]
            return self.placed(named + 0.02 * np.array(noise))

        return ImageText(images, texts)

    @cached_property
    def bank(self):
        return ns.learn_concepts(self.model, self.examples).calibrate(self.model, self.biased)

    @cached_property
    def inner_bank(self):
        """Below the head, so that the layers above it have to run."""
        bank = ns.learn_concepts(self.model, (self.x, self.table[["snow", "long"]]), "conv2")
        return bank.calibrate(self.model, self.data)

    @cached_property
    def cbm(self):
        return ns.fit_bottleneck(self.model, self.data, self.table)


@pytest.fixture(scope="session")
def on_cpu(files):
    return World(files, torch.device("cpu"), torch.float32)


@pytest.fixture(scope="session")
def on_gpu(files, device):
    """Gives the world of a precision."""
    return cache(lambda dtype=torch.float32: World(files, device, dtype))
