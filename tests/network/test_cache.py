import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps

from neurosym.core.bank import Tap
from neurosym.core.errors import InputError
from neurosym.network import batching
from neurosym.network.cache import Cache, key
from neurosym.network.cache_files import cache_file, cache_size
from neurosym.network.capture import capture
from neurosym.network.model import pixels
from neurosym.network.tracing import trace


@pytest.fixture
def decoded(monkeypatch):
    """The names of the photos that were decoded, with no hit being rechecked."""
    names, real = [], batching.open_photo
    monkeypatch.setattr(batching, "open_photo", lambda *a: names.append(a[2].name) or real(*a))
    monkeypatch.setattr("neurosym.network.capture._RECHECKED", 0)
    return names


def values(model, photos, tap=None):
    captured = capture(model, photos, [tap])
    return np.hstack([captured.logits, *captured.activations.values()])


def test_a_warm_pass_decodes_only_new_content(small, photos, decoded):
    network = trace(small, photos)
    cold = values(network, photos)
    decoded.clear()
    moved = photos.rename(photos.with_name("moved"))
    assert np.array_equal(values(network, moved), cold) and not decoded
    Image.new("RGB", (16, 16), "red").save(moved / "cat" / "00.png")
    changed = values(network, moved)
    assert decoded == ["00.png"]
    assert np.array_equal(changed[1:], cold[1:]) and not np.allclose(changed[0], cold[0])


def nudged(model):
    model.conv1.weight.data[0, 0, 0, 0] += 1e-3
    return model, None


def other_statistics(model):
    model.norm.running_var *= 2
    return model, None


def other_code(model):
    model.relu.forward = torch.tanh
    return model, None


@pytest.mark.parametrize(
    "change",
    [
        nudged,
        other_statistics,
        other_code,
        lambda model: ((model, lambda photo: pixels(ImageOps.mirror(photo))), None),
        lambda model: ((model, lambda photo: pixels(photo) - 0.01), None),
        lambda model: (model, "relu#1"),
        lambda model: (model, Tap("relu#2", "max")),
    ],
)
def test_the_key_covers_weights_code_preprocessing_and_layer(small, photos, change, monkeypatch):
    before = values(small, photos, "relu#2")
    model, tap = change(small)
    got = values(model, photos, tap or "relu#2")
    monkeypatch.setenv("NEUROSYM_CACHE_GB", "0")
    assert np.array_equal(got, values(model, photos, tap or "relu#2"))
    assert not np.array_equal(got, before)


def test_an_equal_model_shares_the_cache_though_it_prints_an_address(make_small, photos, decoded):
    first, second = make_small(), make_small()
    for model in first, second:
        model.relu.extra_repr = object().__repr__
    values(first, photos)
    network = trace(second, photos)
    decoded.clear()
    values(network, photos)
    assert not decoded


def test_the_oldest_go_at_the_limit(monkeypatch):
    monkeypatch.setenv("NEUROSYM_CACHE_GB", "0.001")
    with Cache() as cache:
        for at in range(1000):
            cache.put({key(at): np.full(1000, at)})
        assert cache.get([key(0)]) is None and cache.get([key(999)])[0][0] == 999
    assert 0.8e6 < cache_size() <= 1e6


def test_a_limit_of_zero_writes_nothing_and_a_word_is_refused(small, photos, monkeypatch):
    monkeypatch.setenv("NEUROSYM_CACHE_GB", "0")
    values(small, photos)
    assert cache_size() == 0
    monkeypatch.setenv("NEUROSYM_CACHE_GB", "lots")
    with pytest.raises(InputError, match="NEUROSYM_CACHE_GB must be a number"):
        values(small, photos)


def test_the_command_shows_and_clears_it(small, photos, cli):
    values(small, photos)
    assert json.loads(cli("cache", "--json").out)["bytes"] > 0
    assert json.loads(cli("cache", "--clear", "--json").out)["bytes"] == 0


@pytest.mark.parametrize("damage", ["values", "header", "cut"])
def test_a_damaged_cache_changes_no_result_and_mends(small, photos, decoded, damage):
    network = trace(small, photos)
    cold, file = values(network, photos), cache_file()
    if damage == "values":
        with closing(sqlite3.connect(file)) as database, database:
            database.execute("UPDATE vectors SET value = zeroblob(length(value))")
    else:
        file.write_bytes(b"?" * 5000 if damage == "header" else file.read_bytes()[:5000])
    for _ in range(3):
        decoded.clear()
        assert np.array_equal(values(network, photos), cold)
    assert not decoded


def test_work_goes_on_where_no_cache_can_be_made(small, photos, caplog):
    cache_file().parent.touch()
    assert len(values(small, photos)) == 12
    assert "without the cache" in caplog.text


def test_many_connections_share_a_new_cache(caplog):
    def write(number):
        with Cache() as cache:
            for at in range(30):
                cache.put({key(number, at): np.full(300, number), key(at): np.full(300, at)})

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(write, range(6)))
    with Cache() as cache:
        found = cache.get([key(number, at) for number in range(6) for at in range(30)])
    assert [vector[0] for vector in found] == [n for n in range(6) for _ in range(30)]
    assert not caplog.text


def on_one_photo(change):
    """A transform that treats noise, and all but one of the photos, as `pixels` does."""
    return lambda photo: (
        change(pixels(photo)) if photo.getpixel((0, 0)) == (1, 2, 3) else pixels(photo)
    )


def test_a_change_of_code_that_touches_one_photo_is_seen(small, photos):
    Image.new("RGB", (16, 16), (1, 2, 3)).save(photos / "cat" / "01.png")
    before = values((small, on_one_photo(lambda x: x + 1)), photos)
    after = values((small, on_one_photo(lambda x: x + 2)), photos)
    assert np.flatnonzero((before != after).any(1)).tolist() == [1]


@pytest.mark.parametrize("step", [ImageOps.autocontrast, lambda photo: photo.crop(photo.getbbox())])
def test_a_step_that_leaves_noise_alone_is_not_answered_from_the_cache(small, photos, step):
    dull = ImageOps.expand(Image.linear_gradient("L").resize((8, 8)).point(lambda v: v // 2), 4)
    dull.save(photos / "cat" / "01.png")
    before = values((small, lambda photo: pixels(photo.resize((16, 16)))), photos)
    after = values((small, lambda photo: pixels(step(photo).resize((16, 16)))), photos)
    assert not np.allclose(before[1], after[1])


def test_a_change_that_no_key_shows_is_found_by_rechecking(small, photos, caplog):
    hidden = {"gain": 1}
    model = small, lambda photo: pixels(photo) * (hidden["gain"] if photo.width == 16 else 1)
    before = values(model, photos)
    assert np.array_equal(values(model, photos), before) and not caplog.text
    hidden["gain"] = 2
    expected = values(
        small, 2 * torch.stack([pixels(Image.open(f)) for f in sorted(photos.glob("*/*"))])
    )
    assert np.allclose(values(model, photos), expected, atol=1e-5) and "renewed" in caplog.text


def test_texts_and_pairs_are_cached_by_content(tokenizer, monkeypatch):
    hub = pytest.importorskip("transformers")
    monkeypatch.setattr("neurosym.network.cache_entries._FEWEST_TEXTS", 1)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    config = hub.BertConfig(
        vocab_size=len(tokenizer), num_hidden_layers=1, initializer_range=0.5, **sizes
    )
    words = [word for word in tokenizer.get_vocab() if word.isalpha()]
    texts = [" ".join([word] * count) for word in words[:4] for count in range(1, 11)]
    network, run = trace((hub.BertForSequenceClassification(config), tokenizer), texts), []
    cold = values(network, texts)
    network.module.classifier.register_forward_pre_hook(lambda _, given: run.append(len(given[0])))
    assert np.array_equal(values(network, texts[::-1]), cold[::-1]) and sum(run) < 10
    pairs = values(network, [(text, texts[0]) for text in texts])
    assert not np.allclose(pairs, cold, atol=1e-6)
