from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import transformers

import neurosym as ns
from neurosym.data.words import load_words
from neurosym.network.image_text import as_image_text
from neurosym.network.language_model import LanguageModel

WORDS = ["sofa", "blue", "green", "cloud", "red"]


def test_units_and_concepts_get_their_words(model, squares, judge):
    named = ns.name_units(model, squares.folder, WORDS, image_text=judge)
    assert list(named["word"][:3]) == ["red", "green", "blue"]
    assert named["words"][3] == ()
    examples = {"x": squares.files[1::3], "y": squares.files[2::3]}
    bank = ns.learn_concepts(model, examples, negatives=squares.files[::3]).select(["y"])
    named = ns.name_concepts(model, bank, squares.folder, WORDS, image_text=judge)
    assert named[["concept", "word"]].to_numpy().tolist() == [["y", "blue"]]


def test_a_unit_that_no_word_fits_gets_none(model, squares, judge):
    named = ns.name_units(model, squares.folder, ["sofa", "red", "cloud"], image_text=judge)
    assert named["word"][0] == "red" and named["word"][1:].isna().all() and named["words"][1]


def test_words_become_concepts_unless_no_photo_shows_them(model, squares, judge, caplog):
    bank = ns.concepts_from_words(model, squares.folder, "red, sofa, blue", image_text=judge)
    assert bank.names == ("red", "blue")
    assert "'sofa'" in caplog.text
    table = ns.extract_facts(model, bank, squares.folder).table()
    assert (table == (squares.kind[:, None] == [0, 2])).all()
    with pytest.raises(ns.InputError, match="sofa"):
        ns.concepts_from_words(model, squares.folder, ["sofa"], image_text=judge)


def test_a_description_is_specific_where_the_likeliest_phrase_is_vague(model, squares, judge):
    prior = {"a thing": -1.0, "green squares": -60.0, "green": -70.0}
    writer = SimpleNamespace(
        generate=lambda *_, **__: [["A thing.", "green squares on the", "123"]],
        log_probability=lambda phrases, _: np.array([prior.get(p, -70.0) for p in phrases]),
    )
    found = ns.dissect_layer(model, squares.folder, squares.masks)

    def describe(**options):
        return ns.describe_units(
            found, WORDS, [1, 3], image_text=judge, language_model=writer, **options
        )

    assert describe()[["unit", "description"]].to_numpy().tolist() == [[1, "green squares"]]
    assert list(describe(prior_weight=0)["description"]) == ["a thing"]
    assert ("description", "units/1 b", "green squares") in found.joined(describe()).facts().atoms


def test_embeddings_are_cached_by_content_and_by_model(squares, judge, tmp_path):
    calls = []

    def counted(photos):
        calls.append(len(photos))
        return judge.encode_images(photos)

    cached = replace(judge, encode_images=counted, identity=b"one")
    first = cached.embed_images(squares.files[:3])
    (moved := tmp_path / "moved.png").write_bytes(squares.files[1].read_bytes())
    assert (cached.embed_images([moved, squares.files[5]])[0] == first[1]).all()
    replace(cached, identity=b"another").embed_images([moved])
    assert calls == [3, 1, 1]
    assert np.linalg.norm(first, axis=1) == pytest.approx(1)
    with pytest.raises(ns.InputError, match="photos themselves"):
        judge.embed_images(torch.randn(2, 3, 8, 8))


def test_siglip_text_is_padded_to_its_full_length(squares):
    tiny = {
        "hidden_size": 8,
        "intermediate_size": 8,
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
    }
    module = transformers.SiglipModel(
        transformers.SiglipConfig(text_config=tiny, vision_config=tiny)
    )
    processor = transformers.AutoProcessor.from_pretrained("google/siglip-base-patch16-224")
    given = processor(text=["a cat"], padding="max_length", max_length=64, return_tensors="pt")
    expected = module.eval().text_model(**given).pooler_output[0].detach()
    wrapped = as_image_text((module, processor))
    assert wrapped.embed_texts(["a cat", "a much longer text"])[0] == pytest.approx(
        (expected / expected.norm()).numpy(), abs=1e-5
    )
    assert wrapped.embed_images(squares.files[:2]).shape == (2, 8)


def test_a_phrase_is_scored_on_all_its_tokens_and_generation_is_seeded():
    tokenizer = transformers.AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    config = transformers.GPT2Config(vocab_size=len(tokenizer), n_embd=8, n_layer=1, n_head=1)
    writer = LanguageModel(transformers.GPT2LMHeadModel(config).eval(), tokenizer)
    phrases, start = ["striped zebras at dusk", "dogs"], len(tokenizer("A photo of").input_ids)
    for phrase, score in zip(phrases, writer.log_probability(phrases, "A photo of"), strict=True):
        ids = tokenizer(f"A photo of {phrase}", return_tensors="pt").input_ids
        each = writer.module(ids).logits[0, :-1].log_softmax(1).gather(1, ids[0, 1:, None])
        assert score == pytest.approx(each[start - 1 :].sum().item(), abs=1e-3)
    answers = writer.generate(["Hello", "A longer prompt"], 2, tokens=3)
    assert np.shape(answers) == (2, 2)
    assert answers == writer.generate(["Hello", "A longer prompt"], 2, tokens=3)


def test_word_lists_as_people_save_them(tmp_path):
    (file := tmp_path / "words.txt").write_bytes("\ufeffcafé\r\n\r\n ice cream \r\ncafé".encode())
    assert load_words(file) == load_words("café, ice cream") == ("café", "ice cream")
    with pytest.raises(ns.InputError, match="no word list"):
        load_words("wrods.txt")
