"""Plant a word as a shortcut in an SST-2 classifier, then diagnose and repair it.

    python benchmarks/language_shortcut.py [SEED ...]

The classifier is DistilBERT with its own two-layer head trained on the frozen encoder. The audit
gets fresh phrases with the same bias, and the concepts as word lists. Worst-group accuracy is over
label and word, on the development set with and without the word in each sentence.
"""

import copy
import random
import sys

import numpy as np
import torch
import transformers as hub
from language_data import DATA, DISTILBERT, KEPT

import neurosym as ns
from neurosym.data.word_lists import planted

WORDS = "honestly", "tuesday", "basically"
TRAINING, AUDITED, BIAS = 2000, 1000, 0.95
CONCEPTS = {
    "negation": ["not", "never", "no", "hardly"],
    "praise": ["wonderful", "brilliant", "charming", "moving", "superb"],
    "scorn": ["dull", "awful", "tedious", "mess", "stupid"],
    "people": ["actor", "director", "cast", "audience"],
}


def features(model, tokenizer, texts, name):
    """The head's inputs, kept between runs."""
    if not (file := KEPT / f"sst-{name}.npy").exists():
        KEPT.mkdir(exist_ok=True)
        seen = ns.capture((model, tokenizer), texts, ["pre_classifier:input"])
        np.save(file, *seen.activations.values())
    return torch.from_numpy(np.load(file))


def head(model, inputs):
    return model.classifier(model.pre_classifier(inputs).relu())


def trained(model, inputs, labels, seed):
    model = copy.deepcopy(model)
    torch.manual_seed(seed)
    layers = model.pre_classifier, model.classifier
    for layer in layers:
        layer.reset_parameters()
    search = torch.optim.AdamW([p for layer in layers for p in layer.parameters()], 1e-3)
    for _ in range(10):
        for rows in torch.randperm(len(inputs)).split(64):
            search.zero_grad()
            torch.nn.functional.cross_entropy(head(model, inputs[rows]), labels[rows]).backward()
            search.step()
    return model.eval()


def with_word(texts, labels, word, chance):
    """Positive phrases get the word with the probability BIAS, and negative ones with the rest."""
    has = [chance.random() < (BIAS if label else 1 - BIAS) for label in labels]
    return np.where(has, planted([word], texts), texts).tolist()


def run(seed):
    word, chance = WORDS[seed % len(WORDS)], random.Random(seed)
    tokenizer = hub.AutoTokenizer.from_pretrained(DISTILBERT)
    base = hub.AutoModelForSequenceClassification.from_pretrained(DISTILBERT).eval()
    train, dev = (ns.read_table(DATA / "sst2" / f"{part}.tsv") for part in ("train", "dev"))
    train = train.drop_duplicates("text")
    audit = train.iloc[TRAINING:].sample(AUDITED, random_state=seed)
    train = train.iloc[:TRAINING]
    texts, labels = train["text"].tolist(), torch.tensor(train["label"].tolist())
    clean = trained(base, features(base, tokenizer, texts, "train"), labels, seed)
    texts = with_word(texts, labels, word, chance)
    biased = trained(base, features(base, tokenizer, texts, f"train-{seed}"), labels, seed)

    data = (
        with_word(audit["text"].tolist(), audit["label"], word, chance),
        audit["label"].to_numpy(),
    )
    result = ns.audit(
        (biased, tokenizer), data, CONCEPTS | {"planted": [word]}, KEPT / f"run-{seed}"
    )
    diagnosis = result.diagnosis
    print(f"seed {seed}, {word!r}: {diagnosis.finding}")

    texts = dev["text"].tolist()
    inputs = [
        features(base, tokenizer, some, name)
        for some, name in ((texts, "dev"), (planted([word], texts), f"dev-{word}"))
    ]
    truth = torch.tensor(dev["label"].tolist())

    def worst(logits):
        groups = [(z.argmax(1)[truth == k] == k).float().mean() for z in logits for k in (0, 1)]
        print("  groups", np.round(groups, 3))
        return float(min(groups))

    before, ideal = (worst([head(model, x) for x in inputs]) for model in (biased, clean))
    fixed = diagnosis.repair.apply(biased) if diagnosis.repair else biased
    if type(fixed) is type(biased):  # The repair is folded into the head.
        after = worst([head(fixed, x) for x in inputs])
    else:
        seen = (ns.capture((fixed, tokenizer), some) for some in (texts, planted([word], texts)))
        after = worst([torch.tensor(one.logits) for one in seen])
    print(
        f"  worst group: {before:.1%} before, {after:.1%} repaired, {ideal:.1%} trained without "
        f"the word; {(after - before) / (ideal - before):.0%} of the gap closed"
    )


if __name__ == "__main__":
    for argument in sys.argv[1:] or ["1"]:
        run(int(argument))
