"""Objects from every source, and their relations."""

import json

import numpy as np
import pytest
import torch
from PIL import Image

import neurosym as ns
from neurosym.core.objects import RELATIONS, Objects
from neurosym.data.objects import load_boxes, masked_objects
from neurosym.data.samples import load_inputs
from neurosym.logic.abduction.objects import arranged
from neurosym.logic.induction.relational.arrangements import find_arrangements

CUP = 'a "cup", 100%'
BOXES = [(CUP, (10, 10, 30, 20)), ("table", (0, 20, 100, 50))]


@pytest.fixture
def photos(tmp_path):
    for name in "ab":
        Image.new("RGB", (100, 50)).save(tmp_path / f"{name}.png")
    return load_inputs([tmp_path / "a.png", tmp_path / "b.png"])


def coco(tmp_path, name, **more):
    notes = [
        {"image_id": 7, "category_id": at, "bbox": [x, y, right - x, bottom - y]}
        for at, (_, (x, y, right, bottom)) in enumerate(BOXES)
    ]
    notes.append({"image_id": 7, "category_id": 0, "bbox": [50, 0, 9, 9], "score": 0.1})
    content = {
        "images": [{"id": 7, "file_name": "a.png", "width": 100, "height": 50}],
        "categories": [{"id": at, "name": name} for at, (name, _) in enumerate(BOXES)],
        "annotations": notes,
    }
    (tmp_path / name).write_text(json.dumps(notes if more.get("results") else content | more))
    return tmp_path / name


def test_every_source_gives_the_same_facts(photos, tmp_path):
    masks = {name: [np.zeros((50, 100), bool), None] for name, _ in BOXES}
    for name, (x, y, right, bottom) in BOXES:
        masks[name][0][y:bottom, x:right] = True
    masks[CUP][0][0, 99] = True
    detected = {
        "boxes": torch.tensor([*(box for _, box in BOXES), (0, 0, 5, 5)]),
        "labels": [CUP, "table", CUP],
        "scores": torch.tensor([0.9, 0.6, 0.2]),
    }
    results = [
        coco(tmp_path, "results.json", results=True),
        coco(tmp_path, "ids.json", annotations=[]),
    ]
    first, *others = (
        set(objects.atoms(["a", "b"]))
        for objects in [
            load_boxes(coco(tmp_path, "coco.json"), photos),
            load_boxes(results, photos),
            load_boxes([detected, None], photos),
            masked_objects(tmp_path / "coco.json", photos),
            masked_objects(masks, photos),
        ]
    )
    assert all(other == first for other in others)
    assert first >= {
        ("category", "a#2", CUP),
        ("box", "a#2", 100, 200, 300, 400),
        ("above", "a#2", "a#1"),
    }
    assert ("picture", "b") not in first


@pytest.mark.parametrize(
    ("boxes", "message"),
    [
        ([None], "objects for 1 pictures, and 2 samples"),
        ([{"boxes": [[0, 0, 9, 9]]}, None], "objects of 0 are not"),
        ([{"boxes": [[0.1, 0.1, 0.5, 0.5]], "labels": ["x"]}, None], "in pixels"),
        ([{"boxes": [[40, 10, 20, 20]], "labels": ["x"]}, None], "left, top, right, bottom"),
        ("lost.json", "no file 'lost.json'"),
    ],
)
def test_a_mistake_is_named(photos, boxes, message):
    with pytest.raises(ns.InputError, match=message):
        load_boxes(boxes, photos)


@pytest.mark.parametrize(
    ("box", "expected"),
    [
        ((0.2, 0.4, 0.4, 0.6), {"left_of", "touching", "near"}),
        ((0.12, 0.4, 0.32, 0.6), {"left_of", "near"}),
        ((0.0, 0.0, 0.2, 0.2), {"left_of", "above"}),
        ((0.45, 0.45, 0.5, 0.5), {"inside", "touching", "near"}),
        ((0.3, 0.3, 0.9, 0.9), {"larger", "touching", "near"}),
    ],
)
def test_relations_to_a_box_in_the_middle(box, expected):
    pair = np.array([box]), np.array([(0.4, 0.4, 0.6, 0.6)])
    assert {name for name, holds in RELATIONS.items() if holds(*pair)[0]} == expected


def rows_of_things(count, seed):
    rng = np.random.default_rng(seed)
    rows = [rng.choice([CUP, "fork", "pan"], rng.integers(6)).tolist() for _ in range(count)]
    boxes = [(at / 6, 0.4, (at + 1) / 6, 0.6) for at in range(6)]
    return rows, Objects.of([list(zip(row, boxes, strict=False)) for row in rows])


@pytest.mark.parametrize(
    ("rule", "name"),
    [
        (lambda row: row.count(CUP) >= 2, f"at least 2 {CUP}"),
        (lambda row: row.count("pan") > row.count("fork"), "more pan than fork"),
        (
            lambda row: any(map(str.__eq__, row, row[1:])),
            "object near and of the same category as object",
        ),
        (lambda row: ("fork", "pan") not in zip(row, row[1:]), "fork left of and near pan"),  # noqa: B905, RUF007
    ],
)
def test_an_arrangement_holds_where_the_planted_rule_does(rule, name):
    (rows, objects), (new_rows, new) = rows_of_things(300, 0), rows_of_things(200, 1)
    target = np.array(list(map(rule, rows)))
    (found,) = find_arrangements(objects, [], [target], both_sides=False)
    holds = arranged(Objects(new.known, new.rows, new.categories, new.boxes, (), (found,)))[:, 0]
    assert len(set(holds == list(map(rule, new_rows)))) == 1
    assert found.name == name


def test_objects_follow_their_samples_into_a_subset_and_a_file(tmp_path):
    rows, objects = rows_of_things(20, 2)
    facts = ns.Facts(tuple(map(str, range(20))), (), np.zeros((0, 1), np.uint64), objects=objects)
    facts.take([7, 3]).save(tmp_path / "facts.safetensors")
    loaded = ns.Facts.load(tmp_path / "facts.safetensors")
    assert loaded.objects.categories.tolist() == rows[7] + rows[3]
    assert loaded.to_asp() == facts.take([7, 3]).to_asp()
