import numpy as np
import pytest
import torch

import neurosym as ns
from neurosym.concepts.detection import observe
from neurosym.data.examples import load_examples
from neurosym.data.text import Sentence, load_sentences, load_texts
from neurosym.data.word_lists import Words, is_word_list, mentions
from neurosym.debugger.groups import estimate_groups
from neurosym.debugger.scored import Scored

CONLLU = """\
# text = Cats didn't sleep.
1	Cats	cat	NOUN	NNS	Number=Plur	4	nsubj	_	_
2-3	didn't	_	_	_	_	_	_	_	_
2	did	do	AUX	VBD	Tense=Past|VerbForm=Fin	4	aux	_	_
3	n't	not	PART	RB	_	4	advmod	_	_
4	sleep	sleep	VERB	VB	VerbForm=Inf	0	root	_	SpaceAfter=No
4.1	gap	_	_	_	_	_	_	_	_
5	.	.	PUNCT	.	_	4	punct	_	_

1-2	del	_	_	_	_	_	_	_	_
1	de	de	ADP	_	_	0	root	_	_
2	el	el	DET	_	_	1	det	_	_"""
TEXTS = ['a "good" film, I say', "NA", "007"]


@pytest.mark.parametrize("saved", [CONLLU, "\ufeff" + CONLLU.replace("\n", "\r\n") + "\r\n" * 3])
def test_conllu_gives_words_tags_and_the_main_clause(tmp_path, saved):
    (file := tmp_path / "a.CoNLLU").write_bytes(saved.encode())
    first, second = load_sentences(file)
    assert (first.text, second.text) == ("Cats didn't sleep.", "de el")
    assert first.words == ["Cats", "did", "n't", "sleep", "."]
    assert first.tags["tense"] == (None, "Past", None, None, None)
    assert first.labels == {"tense": "Past", "number": "Plur"}


def test_a_broken_conllu_line_is_named(tmp_path):
    (file := tmp_path / "a.conllu").write_text(CONLLU.replace("3\tn't\t", "3 n't "))
    with pytest.raises(ns.InputError, match=r"a\.conllu:5"):
        load_sentences(file)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "\n\n".join(TEXTS)),
        ("a.csv", 'Text;kind\n"a ""good"" film, I say";x\n;\nNA;y\n007;\n'),
        ("a.tsv", "sentence\tkind\n" + "".join(f"{text}\tx\n" for text in TEXTS)),
        ("a.jsonl", '{"text": "a \\"good\\" film, I say"}\n{"text": "NA"}\n{"text": "007"}\n'),
    ],
)
def test_every_format_gives_the_same_texts(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    assert load_texts(tmp_path / name) == TEXTS


@pytest.mark.parametrize("source", [[], ["  "], "one sentence", "long " * 200, [3], 3])
def test_what_is_no_corpus_is_refused(source):
    with pytest.raises(ns.InputError):
        load_sentences(source)


def test_a_word_is_left_out_cleanly():
    sentence = Sentence.of("It's good, not bad.")
    assert [sentence.without(at) for at in range(6)] == [
        "good, not bad.",
        "It's, not bad.",
        "It's good not bad.",
        "It's good, bad.",
        "It's good, not.",
        "It's good, not bad",
    ]


def test_word_lists_are_told_from_sentences_and_paths():
    assert is_word_list(["not", "no longer", "!"]) and is_word_list(Words(["a b c d."]))
    assert not any(map(is_word_list, (["I loved it."], ["a b c d"], ["a.jpg"], [], "not")))
    assert mentions(["not", "c++"], ["NOT so", "knot", "in c++."]) == [True, False, True]


def test_a_folder_holds_word_lists_and_sentences(tmp_path):
    (tmp_path / "negation.txt").write_text("not\nnever\n")
    (tmp_path / "README.txt").write_text("Our concepts.")
    (tmp_path / "pets.csv").write_text("text\nThe cat is not in.\nA dog is near.\n")
    (tmp_path / "places").mkdir()
    (tmp_path / "places" / "a.txt").write_text("It is in Rome.\nIt lies in Oslo.\n")
    examples = load_examples(tmp_path, context=["my own data", "this is not used"])
    texts = [text for samples in examples.sets for text in samples.texts()]
    labels = dict(zip(texts, examples.labels.tolist(), strict=True))
    assert examples.names == ("negation", "pets", "places")
    assert labels["The cat is not in."] == [1, 1, 0]
    np.testing.assert_equal(labels["my own data"], [0, np.nan, np.nan])
    assert "this is not used" not in labels


@pytest.mark.parametrize("family", ["distilbert", "gpt2", "llama"])
def test_a_text_reads_the_same_alone_and_in_a_batch(tiny, family):
    model, tokenizer = tiny(family, classes=2)
    texts = ["the film is a good film", "bad [END]", "cat " * 500, "a dull plot"]
    pad = model.config.pad_token_id, tokenizer.pad_token
    together = ns.capture((model, tokenizer), [*texts, ""])
    for text, logits in zip(texts, together.logits, strict=False):
        ids = tokenizer(text, truncation=True, max_length=128, return_tensors="pt").input_ids
        with torch.no_grad():
            np.testing.assert_allclose(logits, model(ids).logits[0], atol=1e-4)
    assert (model.config.pad_token_id, tokenizer.pad_token) == pad


def test_a_word_list_is_detected_in_new_sentences(tiny):
    model = tiny("distilbert", classes=2)
    context = [" ".join(np.random.default_rng(at).choice(_FILLERS, 6)) for at in range(260)]
    examples = load_examples({"planted": ["zorp"]}, context=context[:200])
    bank = ns.learn_concepts(model, examples, layer="distilbert.embeddings")
    fresh = context[200:230] + [f"zorp {text}" for text in context[230:]]
    holds = ns.extract_facts(model, bank, fresh).column("planted")
    assert (holds == (np.arange(60) >= 30)).mean() >= 0.95


_FILLERS = ["the", "a", "film", "plot", "is", "was", "good", "bad", "dull", "great"]


def test_a_word_list_is_read_below_the_head_and_its_groups_come_from_the_text(tiny):
    model = tiny("distilbert", classes=2)
    texts = [" ".join(np.random.default_rng(at).choice(_FILLERS, 6)) for at in range(60)]
    texts = [f"{text} Zorp" if at < 20 else text for at, text in enumerate(texts)]
    data = texts, np.arange(60) % 2
    bank = ns.learn_concepts(model, {"planted": ["zorp"]}).calibrate(model, data)
    assert bank["planted"].layer == "pre_classifier:input"
    present = estimate_groups(Scored.of(observe(model, bank, data), bank), [0])
    assert present[:, 0].tolist() == [True] * 20 + [False] * 40
