from pathlib import Path

import clingo
import numpy as np
import pytest
from PIL import Image

from neurosym import Facts, InputError
from neurosym.data.scenes import BACKGROUNDS, CONCEPTS, HIDDEN_RULE, draw_scenes, write_scenes

ONTOLOGY = (Path(__file__).parents[2] / "kb" / "trains.lp").read_text()


@pytest.fixture(scope="module")
def scenes():
    return draw_scenes(2000, seed=1)


def answers(program):
    """The atoms of every answer set. Any message from clingo fails the test."""
    messages = []
    control = clingo.Control(["0"], logger=lambda _, message: messages.append(message))
    control.add(program)
    control.ground()
    assert not messages
    with control.solve(yield_=True) as models:
        return [list(model.symbols(atoms=True)) for model in models]


def test_the_seed_fixes_the_scenes():
    first, again, other = (draw_scenes(20, seed) for seed in (3, 3, 4))
    assert np.array_equal(first.images, again.images)
    assert first.concepts.equals(again.concepts)
    assert not np.array_equal(first.images, other.images)


@pytest.mark.parametrize("n", [0, 1, 5])
def test_the_tensor_is_the_images(n):
    scenes = draw_scenes(n)
    tensor = scenes.tensor()
    assert tensor.shape == (n, 3, 32, 96)
    assert np.allclose(tensor.permute(0, 2, 3, 1).numpy() * 255, scenes.images)
    assert len(scenes.labels) == len(scenes.groups) == n


@pytest.mark.parametrize("concept", CONCEPTS)
def test_a_concept_has_a_mask_just_where_it_holds(scenes, concept):
    area, holds = scenes.masks[concept].sum(axis=(1, 2)), scenes.concepts[concept].to_numpy()
    assert holds.mean() > 0.1
    assert area[holds].min() >= 25
    assert not area[~holds].any()


def test_masks_lie_on_their_pixels(scenes):
    red, green, blue = np.moveaxis(scenes.images.astype(int), 3, 0)
    masks = scenes.masks
    assert (red - blue)[masks["sun"]].min() > 100
    assert green[masks["coal"]].max() < 135
    magenta = (red > 195) & (green < 70) & (blue > 130)
    assert magenta.any() and masks["balloon"][magenta].all()
    land = np.any([masks[name] for name in BACKGROUNDS], axis=0)
    assert not any((masks[name] & land).any() for name in CONCEPTS if name not in BACKGROUNDS)


def test_no_concept_follows_linearly_from_the_others(scenes):
    table = np.c_[scenes.concepts.to_numpy(float), np.ones(len(scenes))]
    assert np.linalg.matrix_rank(table) == len(CONCEPTS) + 1


@pytest.mark.parametrize("shortcut", ["snow", "meadow", "balloon"])
@pytest.mark.parametrize("bias", [0.5, 0.9, 1.0])
def test_the_shortcut_goes_with_its_class(shortcut, bias):
    scenes = draw_scenes(1500, seed=2, bias=bias, shortcut=shortcut)
    slow, present = scenes.labels == "slow", scenes.concepts[shortcut].to_numpy()
    assert slow.mean() == pytest.approx(0.5, abs=0.05)
    assert present[slow].mean() == pytest.approx(bias, abs=0.06)
    assert present[~slow].mean() == pytest.approx(1 - bias, abs=0.06)
    assert np.array_equal(scenes.groups == f"slow without {shortcut}", slow & ~present)
    assert scenes.concepts[list(BACKGROUNDS)].sum(axis=1).max() == 1


def test_another_rule_gives_the_labels():
    named = draw_scenes(100, rule="snow", shortcut=None)
    assert np.array_equal(named.targets, named.concepts["snow"])
    assert np.array_equal(named.groups, named.labels)
    coded = draw_scenes(100, bias=0.9, rule=lambda has: has["sun"] & ~has["steam"])
    assert np.array_equal(coded.targets, coded.concepts.eval("sun and not steam"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shortcut": "snwo"}, "Did you mean 'snow'"),
        ({"rule": "tank"}, "Did you mean 'tanker'"),
        ({"shortcut": "tanker"}, "the rule depends on it"),
        ({"shortcut": "coach"}, "a concept that it excludes"),
        ({"bias": 95}, "from 0 to 1"),
        ({"bias": 0.9, "shortcut": None}, "needs a shortcut"),
        ({"seed": -1}, "cannot be negative"),
        ({"rule": lambda has: has.sum(axis=1)}, "100 Booleans"),
    ],
)
def test_a_mistake_is_named(options, message):
    with pytest.raises(InputError, match=message):
        draw_scenes(100, **options)


def test_class_folders_hold_the_exact_pictures(tmp_path):
    scenes = draw_scenes(12)
    paths = write_scenes(scenes, tmp_path)
    assert [path.parent.name for path in paths] == list(scenes.labels)
    assert np.array_equal([np.asarray(Image.open(path)) for path in paths], scenes.images)
    with pytest.raises(InputError, match="new or empty"):
        write_scenes(draw_scenes(12, seed=1), tmp_path)
    assert sorted(tmp_path.rglob("*.png")) == sorted(paths)


def test_the_ontology_and_the_rule_give_the_labels(scenes):
    facts = Facts.of(scenes.concepts, CONCEPTS).to_asp()
    (atoms,) = answers(facts + ONTOLOGY + HIDDEN_RULE)
    classes = [
        (int(atom.arguments[0].string), atom.arguments[1].string)
        for atom in atoms
        if atom.name == "class"
    ]
    assert sorted(classes) == list(enumerate(scenes.labels))
    assert "class(" not in ONTOLOGY


def test_a_clash_is_impossible():
    assert answers(Facts.of([[True, True]], ["desert", "snow"]).to_asp() + ONTOLOGY) == []
    assert answers(Facts.of([[True, False]], ["desert", "snow"]).to_asp() + ONTOLOGY) != []
