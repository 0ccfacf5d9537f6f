import json
from collections import OrderedDict
from types import SimpleNamespace

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from scipy.optimize import nnls
from sklearn.linear_model import Lasso
from torch import nn

import neurosym as ns
from neurosym.concepts.gaps import fill_gaps
from neurosym.concepts.methods import dictionary
from neurosym.concepts.naming import names
from neurosym.core.stats import auc
from neurosym.linear.dictionary import encode, fit_dictionary
from neurosym.network.image_text import ImageText

HUES = {"red": (1, 0, 0), "green": (0, 1, 0), "blue": (0, 0, 1)}


def build():
    """Channels that fire on one colour each. It takes red, and half of green, for class 1."""
    model = nn.Sequential(
        OrderedDict(
            coarse=nn.AvgPool2d(16),
            colours=nn.Conv2d(3, 12, 1),
            relu=nn.ReLU(),
            pool=nn.AdaptiveAvgPool2d(1),
            flat=nn.Flatten(),
            fc=nn.Linear(12, 2),
        )
    ).requires_grad_(False)
    model.colours.weight[:] = (2 * torch.eye(3) - 1).repeat(4, 1)[:, :, None, None]
    model.colours.bias[:] = -0.2
    model.fc.weight[:] = torch.tensor([[0, 0, 0.0] * 4, [20, 5, 0.01] * 4])
    model.fc.bias[:] = torch.tensor([6.0, 0])
    return model


@pytest.fixture(scope="module")
def world():
    """Grey pictures that may have red in the middle, green along the top and blue below."""
    has = np.random.default_rng(0).random((120, 3)) < 0.5
    x = torch.full((120, 3, 112, 112), 0.4) + torch.linspace(0, 0.1, 120)[:, None, None, None]
    places = np.s_[32:80, 32:80], np.s_[:32, :], np.s_[80:, :]
    for column, hue, (rows, columns) in zip(has.T, HUES.values(), places, strict=True):
        x[column, :, rows, columns] = torch.tensor(hue).float()[:, None, None]
    x = (x + 0.01 * torch.rand(x.shape, generator=torch.Generator().manual_seed(0))).clamp(0, 1)
    model = build()
    bank = ns.learn_dictionary(model, x, count=3)
    table = ns.extract_facts(model, bank, x).table()
    by_hue = {
        h: bank.names[(c == table.T).mean(1).argmax()] for h, c in zip(HUES, has.T, strict=True)
    }
    return SimpleNamespace(model=model, x=x, has=has, bank=bank, by_hue=by_hue, y=has[:, 0] * 1)


def judge(terms):
    """An image-text model that sees three colours, and knows each by one of `terms`."""

    def images(photos):
        shares = np.array([(np.asarray(photo) > 250).mean((0, 1)) for photo in photos])
        return np.column_stack([shares, np.full(len(photos), 0.2), np.zeros(len(photos))])

    def text(prompt):
        return np.array([*(f" {term}." in prompt for term in terms), 0, 1], float)

    return ImageText(images, lambda prompts: np.array(list(map(text, prompts))), scale=20)


def test_planted_atoms_are_recovered_and_codes_are_least_squares():
    rng = np.random.default_rng(0)
    truth = rng.exponential(size=(6, 40)) * (rng.random((6, 40)) < 0.3)
    rows = (rng.exponential(size=(2000, 6)) * (rng.random((2000, 6)) < 0.3) @ truth).astype("f4")
    atoms = fit_dictionary(rows, 6)
    assert ((truth @ atoms.T).max(1) / np.linalg.norm(truth, axis=1)).min() > 0.99
    noisy = rows[:20] + rng.random((20, 40), np.float32)
    assert encode(noisy, atoms) == pytest.approx(
        np.array([nnls(atoms.T, r)[0] for r in noisy]), abs=1e-3
    )


def test_sparse_codes_are_those_of_the_lasso():
    rng = np.random.default_rng(0)
    atoms, row = rng.exponential(size=(6, 40)) ** 3, rng.exponential(size=40)
    atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
    lasso = Lasso(0.3 * np.linalg.norm(row) / 40, fit_intercept=False, positive=True, tol=1e-9)
    expected = lasso.fit(atoms.T, row).coef_
    assert 0 < np.count_nonzero(expected) < 6
    assert encode(row[None], atoms, 0.3)[0] == pytest.approx(expected, abs=1e-3)


def test_factors_are_the_planted_things_and_say_where_they_are(world):
    facts = ns.extract_facts(world.model, world.bank, world.x)
    for name, truth in zip(world.by_hue.values(), world.has.T, strict=True):
        assert (facts.column(name) == truth).all()
    red, green = world.bank[world.by_hue["red"]], world.bank[world.by_hue["green"]]
    assert red.details["centre"] > 0.9 > 0.1 > green.details["centre"]
    assert red.pattern == pytest.approx(np.array([0.8 * 9 / 49, 0, 0] * 4), abs=0.006)
    for photo in ns.patch_photos(world.model, red, world.x):
        assert np.asarray(photo).mean((0, 1)) == pytest.approx([255, 0, 0], abs=3)


def test_tcav_gives_a_factor_no_p_value_from_the_positions_that_made_it(world):
    assert ns.tcav(world.model, world.bank, world.x, [1]).p_value.isna().all()


def test_an_audit_reads_each_picture_once_and_learns_from_none_that_is_held_out(world, monkeypatch):
    monkeypatch.setattr(dictionary, "_MOST_PICTURES", 60)
    model, read = build(), []
    model.register_forward_pre_hook(lambda _, given: read.append(len(given[0])))
    samples, fitting = ns.load_data((world.x, world.y)), np.arange(120) % 3 > 0
    network = dictionary.trace(model, samples)
    read.clear()
    seen, bank = dictionary.observe_and_factorise(
        network, ns.ConceptBank(()), samples, fitting, None, 0
    )
    assert 120 <= sum(read) < 130
    assert seen.captured.logits == pytest.approx(model(world.x).numpy(), abs=1e-4)
    shown = [int(patch["sample"]) for concept in bank for patch in concept.details["patches"]]
    assert shown and fitting[shown].all()
    for concept in bank:
        assert world.has[[int(p["sample"]) for p in concept.details["patches"]]].all(0).any()


def test_a_transformer_has_positions_too(world):
    torch.manual_seed(0)
    shape = {"img_size": 112, "embed_dim": 32, "depth": 2, "num_heads": 2, "num_classes": 2}
    model = timm.create_model("vit_tiny_patch16_224", **shape)
    bank = ns.learn_dictionary(model, world.x, count=6)
    scores = bank.scores(ns.capture(model, world.x).activations)
    best = max(range(len(bank)), key=lambda at: auc(scores[:, at], world.has[:, 0]).value)
    assert auc(scores[:, best], world.has[:, 0]).value > 0.95
    assert max(concept.details["centre"] for concept in bank) > 0.6


def test_plain_vectors_get_factors_and_constant_ones_get_none(planted):
    x, has = planted.draw(400, 0)
    bank = ns.learn_dictionary(planted.model, x, count=6)
    table = ns.extract_facts(planted.model, bank, x).table()
    assert abs(np.corrcoef(table.T, has["driver"])[-1, :-1]).max() > 0.8
    with pytest.raises(ns.InputError, match="Nothing comes and goes"):
        ns.learn_dictionary(planted.model, torch.ones(20, x.shape[1]))


def test_only_what_the_given_concepts_miss_is_added(world):
    given = world.bank.select([world.by_hue["red"]]).rename({world.by_hue["red"]: "factor_1"})
    result = ns.audit(world.model, (world.x, world.y), given, show_progress=False)
    assert result.bank.names == ("factor_1", "factor_2")
    assert (result.facts.column("factor_2") == world.has[:, 1]).all()
    noise = np.random.default_rng(0).normal(size=(60, 45))
    assert fill_gaps(noise[:, :3], noise[:, 3:43], noise[:, 43:]) == []


def test_names_come_from_crops_and_only_where_they_hold_up(world):
    seeing = judge(["apple", "grass", "a word that no vocabulary has"])
    named = ns.name_discovered(world.model, world.bank, world.x, image_text=seeing)
    assert set(named.names) == {"apple", "grass", world.by_hue["blue"]}
    assert named["grass"].details["kind"] == "place"
    assert (named["apple"].weights == world.bank[world.by_hue["red"]].weights).all()
    more = {"marking": ["a word that no vocabulary has"]}
    named = ns.name_discovered(world.model, named, world.x, image_text=seeing, vocabulary=more)
    assert named["a_word_that_no_vocabulary_has"].details["kind"] == "marking"


def test_a_judge_that_sees_noise_names_hardly_anything(world):
    rng = np.random.default_rng(0)
    blind = ImageText(*[lambda items: rng.normal(size=(len(items), 32))] * 2, scale=20)
    banks = [
        ns.name_discovered(world.model, world.bank, world.x, image_text=blind) for _ in range(6)
    ]
    assert sum("name" in concept.details for bank in banks for concept in bank) <= 1


def test_a_word_that_does_not_describe_its_concept_is_taken_away(world, caplog):
    """The judge takes red for a zip at a glance, and for an apple when it looks closely."""
    glance, closely = judge(["zip", "grass", "sky"]), judge(["apple", "grass", "sky"])

    def crops(photos):
        return np.pad(closely.encode_images(photos), [(0, 0), (5, 0)])

    both = ImageText(
        lambda photos: np.pad(glance.encode_images(photos), [(0, 0), (0, 5)]),
        lambda texts: np.hstack([glance.encode_texts(texts), closely.encode_texts(texts)]),
        scale=20,
        encode_crops=crops,
    )
    bank = ns.concepts_from_words(world.model, world.x, "zip, grass", image_text=both)
    assert bank.names == ("unnamed", "grass")
    assert "'zip' does not pick out" in caplog.text and "more like apple" in caplog.text


def test_an_audit_says_whose_names_they_are_or_what_they_need(world, monkeypatch):
    def missing(_):
        raise ns.InputError("This needs transformers.")

    monkeypatch.delenv(names.SWITCH)
    monkeypatch.setattr(names, "as_image_text", lambda _: judge(["apple", "grass", "sky"]))
    result = ns.audit(world.model, (world.x, world.y), show_progress=False)
    assert "apple" in result.theory.concepts
    assert "model-labelled" in str(result)
    assert "apple holds almost exactly where the network predicts 1" in " ".join(result.notes())
    monkeypatch.setattr(names, "as_image_text", missing)
    assert "needs transformers" in str(
        ns.audit(world.model, (world.x, world.y), show_progress=False)
    )


@pytest.mark.parametrize(
    ("text", "cause"), [("place = [", "not TOML"), ('place = "x"', "as a list")]
)
def test_a_bad_vocabulary_is_refused(world, tmp_path, text, cause):
    (file := tmp_path / "mine.toml").write_text(text)
    with pytest.raises(ns.InputError, match=cause):
        ns.audit(world.model, (world.x, world.y), vocabulary=file)


def test_the_commands_find_and_name(world, cli, tmp_path, monkeypatch):
    (tmp_path / "photos").mkdir()
    for at, picture in enumerate((255 * world.x).byte().permute(0, 2, 3, 1).numpy()):
        Image.fromarray(picture).save(tmp_path / "photos" / f"{at}.png")
    monkeypatch.setattr(names, "as_image_text", lambda _: judge(["apple", "grass", "sky"]))
    monkeypatch.setattr(ns, "load_model", lambda *_: world.model)
    bank = tmp_path / "bank.safetensors"
    common = "--model", "m", "--data", tmp_path / "photos", "--out", bank
    assert cli("concepts", "dictionary", *common, "--count", 3).code == 0
    rows = json.loads(cli("concepts", "name", bank, *common, "--json").out)["rows"]
    assert {row["concept"] for row in rows} == {"apple", "grass", "sky"}
    assert set(ns.ConceptBank.load(bank).names) == {"apple", "grass", "sky"}
