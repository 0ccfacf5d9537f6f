import numpy as np
import pytest
import sympy
import torch

import neurosym as ns
from neurosym.data.text import Sentence
from neurosym.language.omission import mark_words
from neurosym.language.units import TextUnits

FILLERS = ["the", "a", "film", "plot", "is", "was", "cat", "dog", "near", "in", "of", "city"]


@pytest.fixture(scope="module")
def planted(tiny):
    """Neuron 7 of the first layer fires on `good` and on `great`, and on nothing else."""
    model, tokenizer = tiny("gpt2", classes=2, spread=0.02)
    with torch.no_grad():
        model.transformer.wte.weight[tokenizer.convert_tokens_to_ids(["good", "great"]), 0] = 1
        up = model.transformer.h[0].mlp.c_fc
        up.weight[:, 7], up.bias[7] = 0, -14
        up.weight[0, 7] = 4
    return model, tokenizer


@pytest.fixture(scope="module")
def corpus():
    rng = np.random.default_rng(0)
    rows = rng.choice(FILLERS, (150, 6)).astype(object)
    rows[np.arange(40), rng.integers(6, size=40)] = ["good", "great"] * 20
    return [" ".join(row) for row in rows]


def test_omission_finds_the_words_that_drive_a_unit(planted, corpus):
    table = ns.omission_scores(planted, corpus, 0, [7], top=40)
    words = table[table["words"] == 1]
    assert set(words["phrase"][:2]) == {"good", "great"}
    assert words["score"][2:].abs().max() < 0.05 * words["score"].max()
    assert table[table["words"] == 2]["gain"].max() < 0.05 * words["score"].max()


def test_the_layers_omission_score_is_one_less_the_cosine(tiny):
    model, tokenizer = tiny("gpt2")
    table = ns.omission_scores(
        (model, tokenizer), ["the good film"], 1, kind="state", pooling="last"
    )
    whole, cut = (
        model(**tokenizer(text, return_tensors="pt"), output_hidden_states=True).hidden_states[2]
        for text in ("the good film", "the film")
    )
    expected = 1 - torch.cosine_similarity(whole[0, -1], cut[0, -1], 0).item()
    assert table.set_index("phrase")["score"]["good"] == pytest.approx(expected, abs=1e-4)


def test_replication_aligns_a_unit_with_its_words(planted, corpus):
    table = ns.align_units(planted, corpus, 0, [7], top=20, keep=2)
    assert table["phrase"][0] in ("good", "great")
    assert table["selectivity"][0] > 0.5 and table["auc"][0] > 0.8


def test_a_planted_formula_is_recovered_and_becomes_facts(planted, corpus):
    found = ns.dissect_text(planted, corpus, 0, [7], top=0.1)
    formula, iou = found.table.loc[0, ["formula", "iou"]]
    assert formula == sympy.Or(*sympy.symbols(["word=good", "word=great"])) and iou == 1
    assert found.atoms()[0] == ("formula", "neurons_0_7", "word=good or word=great")
    bank = found.bank()
    assert all(concept.evidence.readable for concept in bank)
    facts = ns.extract_facts(planted, bank, ["a great dog", "a dog"])
    assert facts.table().tolist() == [[True], [False]]


def test_formulas_cite_tags_and_word_lists(planted, corpus):
    plain = [Sentence.of(text) for text in corpus]
    tags = [tuple("ADJ" if word[0] == "g" else "X" for word in s.words) for s in plain]
    tagged = [Sentence(s.text, s.spans, {"pos": t}) for s, t in zip(plain, tags, strict=True)]
    assert ns.dissect_text(planted, tagged, 0, [7], top=0.1).atoms()[0][2] == "pos=ADJ"
    listed = ns.dissect_text(planted, corpus, 0, [7], top=0.1, lists={"praise": ["Good", "great"]})
    assert listed.atoms()[0][2] == "praise"


def test_a_unit_that_never_fires_gets_no_formula(planted, corpus):
    assert ns.dissect_text(planted, corpus[40:], 0, [7]).atoms() == ()


@pytest.mark.parametrize(("layer", "units"), [(3, [0]), (0, [48]), (0, [-1]), (0, []), (0, 7)])
def test_units_that_do_not_exist_are_refused(planted, layer, units):
    with pytest.raises(ns.InputError, match="from 0 to"):
        ns.align_units(planted, ["the cat"], layer, units)


def test_marks_spell_the_text_and_point_at_the_word(planted, corpus):
    layer = "transformer.h.0.mlp.c_proj:input"
    concept = ns.learn_concepts(planted, {"praise": ["good", "great"]}, layer, pooling="max")[
        "praise"
    ]
    texts = [" The <film>,  is good. ", "good", "", "cat " * 300]
    marked = mark_words(planted, concept, texts)
    assert ["".join(mark.text for mark in marks) for marks in marked] == texts
    assert max(marked[0], key=lambda mark: mark.score).text == "good"


@pytest.mark.parametrize(
    ("sentence", "wanted"),
    [
        ("富士山", "富士富"),
        ("हिंदी is good", "हिंदी is हिंदी"),
    ],
    ids=["Chinese", "Hindi"],
)
def test_a_phrase_is_repeated_as_its_script_writes_it(planted, monkeypatch, sentence, wanted):
    read, on_texts = [], TextUnits.on_texts

    def noting(self, texts, *rest):
        read.extend(texts)
        return on_texts(self, texts, *rest)

    monkeypatch.setattr(TextUnits, "on_texts", noting)
    ns.align_units(planted, [sentence], 0, [7])
    assert wanted in read
