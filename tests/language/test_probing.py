import numpy as np
import pytest

import neurosym as ns
from neurosym.data.text import Sentence


@pytest.fixture(scope="module")
def tagged():
    """Spelt-out words: `pos` is the first letter's, and `noise` has nothing to do with the text."""
    rng, sentences = np.random.default_rng(0), []
    for _ in range(120):
        words = [a + "".join(rng.choice(list("klmnop"), 2)) for a in rng.choice(list("xyz"), 5)]
        plain = Sentence.of(" ".join(words))
        tags = {"pos": tuple(w[0] for w in words), "noise": tuple(rng.choice(["u", "v"], 5))}
        sentences.append(Sentence(plain.text, plain.spans, tags, {"opening": words[0][0]}))
    return sentences


def test_a_planted_tag_is_read_and_its_control_and_noise_are_not(tiny, tagged):
    options = {"word_tasks": ["POS", "noise"], "sentence_tasks": [], "layers": [-1]}
    found = ns.probe_layers(tiny("bert"), tagged, pooling="first", **options)
    table = found.table.set_index("task")
    assert table.loc["pos", "accuracy"] > 0.95 and table.loc["pos", "control"] < 0.6
    assert [atom[:4] for atom in found.atoms()] == [("encodes", -1, "word", "pos")]
    last = ns.probe_layers(tiny("bert"), tagged, pooling="last", **options)
    assert last.atoms() == ()


def test_defaults_take_every_layer_and_the_tasks_that_the_data_has(tiny, tagged):
    model = tiny("gpt2")
    table = ns.probe_layers(model, tagged[:80], tagged[80:]).table
    assert set(zip(table["level"], table["task"], strict=True)) == {
        ("word", "pos"),
        ("sentence", "opening"),
    }
    assert sorted(set(table["layer"])) == [-1, 0, 1, 2]
    with pytest.raises(ns.InputError, match="no word task 'tense'"):
        ns.probe_layers(model, tagged, word_tasks=["tense"])


def test_the_best_layer_is_chosen_without_the_test_data(tiny, tagged):
    model, options = tiny("bert"), {"word_tasks": ["noise"], "sentence_tasks": []}
    runs = [ns.probe_layers(model, tagged[:60], tagged[at::4][15:], **options) for at in range(4)]
    assert len({found.best()["layer"].item() for found in runs}) == 1
    assert len({found.table["accuracy"].idxmax() for found in runs}) > 1
