"""The audited photos' own annotations and masks, and several sources of concepts at once."""

import json

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

import neurosym as ns

COLOURS = "red", "green", "blue"
MODEL = """
import torch
from torch import nn

def build():
    head = nn.Linear(3, 2)
    head.weight.data = torch.tensor([[0.0, 0, 0], [40, 8, 0]])
    head.bias.data = torch.tensor([6.0, 0])
    return nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), head)
"""


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """Red decides the class, and green counts too. Blue goes with red, and counts for nothing."""
    root, rng = tmp_path_factory.mktemp("annotated"), np.random.default_rng(0)
    shown = rng.random((150, 3)) < 0.5
    shown[:, 2] = shown[:, 0] ^ (rng.random(150) < 0.15)
    notes, images = [], []
    for name in "data/0", "data/1", "masks":
        (root / name).mkdir(parents=True)
    for at, row in enumerate(shown):
        pixels, mask = (
            rng.integers(9, size=(16, 16, 3), dtype=np.uint8),
            np.zeros((16, 16), np.uint8),
        )
        for colour in np.flatnonzero(row).tolist():
            pixels[4 * colour : 4 * colour + 4, :, colour] = 255
            mask[4 * colour : 4 * colour + 4] = colour + 1
            outline = np.array([[0, 0], [16, 0], [16, 4], [0, 4]]) + np.array([0, 4 * colour])
            notes.append(
                {"image_id": at, "category_id": colour, "segmentation": [outline.ravel().tolist()]}
            )
        Image.fromarray(pixels).save(root / f"data/{row[0]:d}/{at}.png")
        Image.fromarray(mask).save(root / f"masks/{at}.png")
        images.append({"id": at, "file_name": f"{at}.png", "width": 16, "height": 16})
    categories = [{"id": at, "name": name} for at, name in enumerate([*COLOURS, "nowhere"])]
    coco = {"images": images[:130], "annotations": notes, "categories": categories}
    (root / "coco.json").write_text(json.dumps(coco))
    (root / "classes.txt").write_text("\n".join(["void", *COLOURS]))
    (root / "model.py").write_text(MODEL)
    return root, shown


def truth(facts, shown):
    return shown[[int(name[2:-4]) for name in facts.samples]]


@pytest.mark.parametrize(("masks", "annotated"), [("coco.json", 130), ("masks", 150)])
def test_annotations_are_facts_and_other_photos_are_detected(photos, masks, annotated):
    root, shown = photos
    model = ns.load_model(f"{root}/model.py:build")
    result = ns.audit(model, root / "data", masks=root / masks, discover=False, show_progress=False)
    assert result.bank.names == COLOURS
    assert (result.facts.table() == truth(result.facts, shown)).all()
    assert len(result.bank["red"].annotations) == annotated
    assert result.bank["green"].pattern == pytest.approx([0, 0.25, 0], abs=0.02)
    assert not result.bank["blue"].pattern.any()


def test_a_second_source_of_concepts_adds_to_the_first(photos, cli, tmp_path):
    root, shown = photos
    files = [root / f"data/{row[0]:d}/{at}.png" for at, row in enumerate(shown)]
    for at, colour in enumerate(COLOURS[:2]):
        (folder := tmp_path / str(at) / colour).mkdir(parents=True)
        for file in np.array(files)[shown[:, at]][:20]:
            (folder / file.name).write_bytes(file.read_bytes())
    rows = (f"{file},{row[2]:d}\n" for file, row in zip(files, shown, strict=True))
    (tmp_path / "blue.csv").write_text("path,blue\n" + "".join(rows))
    command = ["audit", "--model", f"{root}/model.py:build", "--data", root / "data"]
    command += ["--out", tmp_path / "run", "--no-discover", "--json"]
    for source in "0", "1", "blue.csv":
        command += ["--concepts", tmp_path / source]
    done = cli(*command)
    assert done.code == 0, done.err
    assert {concept["name"] for concept in json.loads(done.out)["concepts"]} == set(COLOURS)
    assert "given twice: 'red'" in cli(*command, "--concepts", tmp_path / "0").err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"masks": "nowhere.json"}, "no masks at"),
        ({"columns": "camera"}, "column"),
        ({"layer": "top"}, "layer"),
        ({"corrections": ["dogs like snow"]}, "must not depend on"),
        ({"corrections": ["7 must not depend on snow"]}, "class"),
        ({"labels": "cats"}, "None of the labels"),
    ],
)
def test_input_is_checked_before_the_pass(options, message):
    model, read = nn.Linear(4, 2), []
    model.register_forward_hook(lambda _, inputs, __: read.append(len(inputs[0])))
    labels = [*options.get("labels", "0101")] * 250
    options = {name: value for name, value in options.items() if name != "labels"}
    with pytest.raises(ns.InputError, match=message):
        ns.audit(model, (torch.randn(1000, 4), labels), show_progress=False, **options)
    assert sum(read) < 100
