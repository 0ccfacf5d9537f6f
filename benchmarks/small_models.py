"""Classifiers of texts and of tables that train in seconds."""

import dbm.dumb
import hashlib
from functools import cache

import numpy as np
import torch
import transformers as hub
from language_data import KEPT
from sklearn.linear_model import LogisticRegression
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers
from torch import nn

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


class Bag(nn.Module):
    """The mean embedding of each text of a pair, under a hidden layer."""

    def __init__(self, words, classes, width=32):
        super().__init__()
        self.embedding = nn.Embedding(words, width)
        nn.init.normal_(self.embedding.weight, std=0.05)
        self.hidden = nn.Sequential(nn.Linear(2 * width, 64), nn.ReLU())
        self.head = nn.Linear(64, classes)

    def forward(self, input_ids, attention_mask, token_type_ids):
        shares = torch.stack([attention_mask * (token_type_ids == side) for side in (0, 1)], 1)
        means = (shares / shares.sum(2, keepdim=True).clamp(min=1)) @ self.embedding(input_ids)
        return self.head(self.hidden(means.flatten(1)))


@cache
def _minilm():
    return hub.AutoModel.from_pretrained(MINILM, add_pooling_layer=False).eval()


@cache
def _embedded():
    KEPT.mkdir(exist_ok=True)
    return dbm.dumb.open(KEPT / "minilm")


class Frozen(nn.Module):
    """A linear head on MiniLM's mean token. Embeddings are kept, so that seeds share the work."""

    def __init__(self, classes):
        super().__init__()
        self.head = nn.Linear(384, classes)

    def forward(self, **batch):
        return self.head(self.embed(batch))

    @torch.no_grad()
    def embed(self, batch):
        rows = zip(batch["input_ids"], batch["attention_mask"], strict=True)
        keys = [hashlib.sha1(ids[mask > 0].numpy()).hexdigest() for ids, mask in rows]
        if new := [at for at, key in enumerate(keys) if key not in _embedded()]:
            mask = batch["attention_mask"][new, :, None]
            states = _minilm()(**{name: part[new] for name, part in batch.items()})[0]
            for at, mean in zip(new, (states * mask).sum(1) / mask.sum(1), strict=True):
                _embedded()[keys[at]] = mean.numpy().tobytes()
        return torch.tensor(np.stack([np.frombuffer(_embedded()[k], np.float32) for k in keys]))


def fit(model, batch_of, targets, epochs, rate=5e-3):
    search = torch.optim.AdamW(model.parameters(), rate, fused=True)
    for _ in range(epochs):
        for rows in torch.randperm(len(targets)).split(64):
            search.zero_grad()
            nn.functional.cross_entropy(batch_of(rows), targets[rows]).backward()
            search.step()
    return model.eval()


def word_tokenizer(texts):
    inner = Tokenizer(models.WordLevel(unk_token="[UNK]"))
    inner.normalizer, inner.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.Whitespace()
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]
    trainer = trainers.WordLevelTrainer(
        min_frequency=5, special_tokens=special, show_progress=False
    )
    inner.train_from_iterator(texts, trainer)
    inner.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    return hub.PreTrainedTokenizerFast(
        tokenizer_object=inner,
        model_input_names=["input_ids", "attention_mask", "token_type_ids"],
        **{f"{token[1:-1].lower()}_token": token for token in special},
    )


def train_bag(sides, targets, seed):
    """(model, tokenizer), from one list of texts or two."""
    torch.manual_seed(seed)
    tokenizer = word_tokenizer([text for texts in sides for text in texts])
    tokens = tokenizer(*sides, padding=True, return_tensors="pt")
    model = Bag(len(tokenizer), int(max(targets)) + 1)

    def outputs(rows):
        longest = tokens["attention_mask"][rows].sum(1).max()
        return model(**{name: table[rows, :longest] for name, table in tokens.items()})

    return fit(model, outputs, torch.tensor(targets), max(3, 8000 // len(targets))), tokenizer


def train_head(sides, targets, seed):
    """As `train_bag`, on a frozen MiniLM."""
    tokenizer = hub.AutoTokenizer.from_pretrained(MINILM, model_max_length=256)
    model, features = Frozen(int(max(targets)) + 1), torch.empty(len(targets), 384)
    for rows in (
        torch.tensor([sum(map(len, row)) for row in zip(*sides, strict=True)]).argsort().split(32)
    ):
        texts = ([side[at] for at in rows] for side in sides)
        features[rows] = model.embed(
            tokenizer(*texts, padding=True, truncation=True, return_tensors="pt")
        )
    fitted = LogisticRegression(C=0.3, max_iter=300, random_state=seed).fit(features, targets)
    model.head.weight.data.zero_()[-len(fitted.coef_) :] = torch.tensor(fitted.coef_)
    model.head.bias.data.zero_()[-len(fitted.coef_) :] = torch.tensor(fitted.intercept_)
    return model.eval(), tokenizer


class Standardise(nn.Module):
    def __init__(self, inputs):
        super().__init__()
        self.register_buffer("mean", inputs.mean(0))
        self.register_buffer("spread", inputs.std(0).clamp(min=0.1))

    def forward(self, inputs):
        return (inputs - self.mean) / self.spread


def train_mlp(frame, targets, seed, epochs=4):
    torch.manual_seed(seed)
    inputs = torch.tensor(frame.to_numpy(np.float32))
    hidden = nn.Linear(inputs.shape[1], 64), nn.ReLU(), nn.Linear(64, 32), nn.ReLU()
    model = nn.Sequential(Standardise(inputs), *hidden, nn.Linear(32, int(max(targets)) + 1))
    return fit(model, lambda rows: model(inputs[rows]), torch.tensor(targets), epochs, 2e-3)
