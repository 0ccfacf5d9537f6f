"""Audits of texts and of pairs of texts, with and without concepts."""

import numpy as np
import pandas as pd
import pytest
import torch
import transformers as hub
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
from torch import nn

import neurosym as ns
from neurosym.data.word_lists import erased, mentions

FILLERS = [f"{a}{b}" for a in ("ba", "ke", "mo", "tu") for b in ("l", "n", "r", "s", "x")]
SEA = ["wave", "boat", "sail", "fish"]
VOCABULARY = ["[UNK]", "[CLS]", "[SEP]", *FILLERS, *SEA, "great", "नहीं", "echo", "cold", "feet"]


class Reader(nn.Module):
    """Says 1 for `great`, and 0 for `नहीं` in the last text or for `cold feet` in that order."""

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.embedding, self.head = nn.Embedding(len(VOCABULARY), 12), nn.Linear(15, 2)
        self.embedding.weight.data[[VOCABULARY.index(word) for word in SEA]] = 4 * torch.randn(12)
        self.head.weight.data.zero_()[1, :3] = torch.tensor([3.0, -4, -4])
        self.head.bias.data = torch.tensor([1.0, 0])

    def forward(self, input_ids, attention_mask, token_type_ids):
        great, no, cold, feet = (
            input_ids == VOCABULARY.index(word) for word in ("great", "नहीं", "cold", "feet")
        )
        last = token_type_ids == token_type_ids.amax(1, keepdim=True)
        cues = torch.stack([c.any(1) for c in (great, no & last, cold[:, :-1] & feet[:, 1:])], 1)
        mask = attention_mask[..., None]
        mean = (self.embedding(input_ids) * mask).sum(1) / mask.sum(1)
        return self.head(torch.cat([cues, mean], 1))


@pytest.fixture(scope="module")
def model():
    inner = Tokenizer(models.WordLevel({w: at for at, w in enumerate(VOCABULARY)}, "[UNK]"))
    inner.normalizer, inner.pre_tokenizer = (
        normalizers.Lowercase(),
        pre_tokenizers.WhitespaceSplit(),
    )
    inner.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    names = ["input_ids", "attention_mask", "token_type_ids"]
    return Reader(), hub.PreTrainedTokenizerFast(tokenizer_object=inner, model_input_names=names)


def written(count, seed):
    """`echo` goes with `great`, and the model pays it no heed."""
    rng, texts = np.random.default_rng(seed), []
    for _ in range(count):
        words = [*rng.choice(FILLERS, 5), *rng.choice(SEA, 2 * (rng.random() < 0.15))]
        words += [w for w in ("नहीं", "cold", "feet", "cold feet") if rng.random() < 0.2]
        if rng.random() < 0.6:
            words += ["Great", "echo"][: 1 + (rng.random() < 0.9)]
        texts.append(" ".join(rng.permutation(words)))
    return texts, mentions(["great"], texts)


def effect(model, concept):
    return float(model[0].head.weight[1].detach().numpy() @ concept.pattern)


def test_words_phrases_and_topics_are_found_and_read_exactly(model):
    texts, labels = written(600, 0)
    result = ns.audit(model, (texts, labels), show_progress=False)
    bank = result.bank
    assert set(bank.names[:3]) == {"great", "नहीं", "cold feet"}
    assert [effect(model, bank[name]) for name in ("great", "नहीं")] == pytest.approx([3, -4], 0.15)
    assert result.facts.column("नहीं").tolist() == ["नहीं" in text for text in texts]
    assert result.theory.fidelity == 1
    assert bank["cold feet"].details["kind"] == "phrase"
    assert all("cold feet" in sentence for sentence in bank["cold feet"].details["sentences"])
    topics = [set(c.definition.words) for c in bank if c.details["kind"] == "topic"]
    assert set(SEA) in topics


def test_a_given_word_is_read_exactly_and_one_that_only_keeps_company_has_no_effect(model):
    texts, labels = written(300, 1)
    lists = {"praise": ["great"], "company": ["echo"], "absent": ["zebra"]}
    result = ns.audit(model, (texts, labels), lists, show_progress=False)
    assert result.facts.column("company").tolist() == ["echo" in text for text in texts]
    assert not result.facts.column("absent").any()
    assert effect(model, result.bank["praise"]) == pytest.approx(3, 0.15)
    assert abs(effect(model, result.bank["company"])) < 0.3


def test_a_word_of_a_pair_goes_with_its_text_and_a_manifests_category_is_a_concept(model):
    (first, _), (second, labels) = written(400, 2), written(400, 3)
    frame = pd.DataFrame({"premise": first, "hypothesis": second, "label": labels})
    frame = frame.assign(site=[*"AB"] * 200, split=[0, 1, 1, 1] * 100, copy=labels)
    frame["length"] = ["unknown", *map(str, range(399))]
    result = ns.audit(model, frame, show_progress=False)
    assert effect(model, result.bank["नहीं in hypothesis"]) == pytest.approx(-4, 0.15)
    assert result.facts.column("नहीं in hypothesis").tolist() == ["नहीं" in text for text in second]
    assert [c.name for c in result.bank if c.source == "column"] == ["site = A", "site = B"]
    assert not result.bank["site = A"].evidence.used


@pytest.mark.parametrize(
    ("word", "text", "rest"),
    [
        ("not", "Not a knot, not at all", "a knot, at all"),
        ("no  way", "There is no\nway.", "There is."),
        ("!", "Wow!Good!", "Wow Good"),
        ("不好", "电影不好看", "电影看"),
        ("कम", "कमी कम है", "कमी है"),
        ("café", "Cafe\u0301 noir", "noir"),
    ],
)
def test_words_are_found_and_erased_whole_in_any_script(word, text, rest):
    assert erased([word], text) == rest
    assert mentions([word], [text, rest]) == [True, False]
