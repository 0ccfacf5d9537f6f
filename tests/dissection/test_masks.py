import json
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from pycocotools import mask as rle
from torchvision import transforms as tf

import neurosym as ns
from neurosym.data.colours import COLOURS, name_colours
from neurosym.data.pairing import pair_by_name
from neurosym.data.views import View
from neurosym.network.cropping import box_finder
from neurosym.network.model import Network
from neurosym.units.search import formula_text


def formulas(model, inputs, masks, **options):
    found = ns.dissect(model, inputs, masks, rotations=0, colours=False, **options)[:3]
    return [
        (formula_text(f), iou) for f, iou in zip(found["formula"], found["iou_all"], strict=True)
    ]


EXACT = [("a", 1), ("b", 1), ("c", 1)]


def polygon(mask):
    rows, columns = np.nonzero(mask)
    top, left, bottom, right = map(int, (rows[0], columns[0], rows[-1] + 1, columns[-1] + 1))
    return [[left, top, right, top, right, bottom, left, bottom]]


def compressed(mask):
    return {
        "size": list(mask.shape),
        "counts": rle.encode(np.asfortranarray(mask))["counts"].decode(),
    }


def uncompressed(mask):
    edges = np.flatnonzero(np.diff(mask.ravel("F"), prepend=False, append=True))
    return {"size": list(mask.shape), "counts": np.diff(edges, prepend=0).tolist()}


def coco(squares, concepts, photos=range(60), shape=polygon):
    return {
        "images": [
            {"id": at, "file_name": f"val\\P{at:02}.JPG", "height": 32, "width": 48}
            for at in photos
        ],
        "categories": [{"id": ord(name), "name": name} for name in concepts],
        "annotations": [
            {"image_id": at, "category_id": ord(name), "segmentation": shape(mask)}
            for name in concepts
            for at in photos
            if (mask := squares.masks[name][at]).any()
        ],
    }


def write_indices(squares, folder, name="p{:02}.png", change=lambda picture: picture):
    folder.mkdir()
    values = sum(k * mask for k, mask in enumerate(squares.masks.values(), 1)).astype(np.uint8)
    for at, one in enumerate(values):
        change(Image.fromarray(one)).save(folder / name.format(at))
    return folder


@pytest.mark.parametrize("shape", [polygon, compressed, uncompressed])
def test_coco_shapes(model, squares, tmp_path, shape):
    (file := tmp_path / "a.json").write_text(
        json.dumps(coco(squares, "abc", shape=shape)), "utf-8-sig"
    )
    assert formulas(model, squares.folder, file) == EXACT


def test_photos_that_a_file_does_not_label_are_not_counted_as_absent(model, squares, tmp_path):
    stuff = coco(squares, "c", range(24))
    stuff["images"] = coco(squares, "c")["images"]
    stuff["categories"].append({"id": 183, "name": "other"})
    stuff["annotations"] += [
        {"image_id": at, "category_id": 183, "segmentation": compressed(~squares.masks["c"][at])}
        for at in range(24)
    ]
    files = {
        "things": coco(squares, "a"),
        "some": coco(squares, "b", range(30, 60)),
        "stuff": stuff,
    }
    for name, content in (files | {"captions": {"images": []}}).items():
        (tmp_path / f"{name}.json").write_text(json.dumps(content))
    assert formulas(model, squares.folder, tmp_path) == EXACT


def with_palette(picture):
    picture.putpalette([0, 0, 0, 200, 0, 0, 9, 9, 9, 0, 0, 70])
    return picture


@pytest.mark.parametrize(
    ("name", "change", "classes"),
    [
        ("p{:02}.png", lambda p: p, "ground\na\nb\nc\n"),
        ("P{:02}.PNG", with_palette, "\ufeffground\r\na \r\n\r\nb\r\nc\r\n\r\n"),
        ("p{:02}_mask.png", lambda p: p.convert("I;16"), "3: c\n1: a\n2: b\n0: ground"),
        ("p{:02}.png", lambda p: p.convert("RGB").resize((96, 64), 0), "ground\na\nb\nc"),
    ],
)
def test_index_pictures_as_people_save_them(model, squares, tmp_path, name, change, classes):
    folder = write_indices(squares, tmp_path / "masks", name, change)
    (tmp_path / "Classes.txt").write_text(classes, "utf-8", newline="")
    assert formulas(model, squares.folder, folder) == EXACT


@pytest.mark.parametrize("void", [255, 4])
def test_void_pixels_and_missing_files_take_no_part(model, squares, tmp_path, void):
    def hide(picture):
        picture.paste(void, (0, 0, 22, 32))
        return picture

    folder = write_indices(squares, tmp_path / "masks", change=hide)
    (folder / "p03.png").unlink()
    classes = ["ground", "a", "b", "c", "Unlabelled"]
    assert formulas(model, squares.folder, folder, mask_classes=classes) == EXACT


def test_unnamed_values_and_a_folder_for_one_concept(model, squares, tmp_path):
    folder = write_indices(squares, tmp_path / "masks")
    assert formulas(model, squares.folder, folder) == [(f"class {k}", 1) for k in (1, 2, 3)]
    only = write_indices(
        squares, tmp_path / "b", change=lambda p: p.point(lambda v: 255 * (v == 2))
    )
    assert formulas(model, squares.folder, only)[1] == ("b", 1)
    assert formulas(model, squares.folder, {"leaf": only})[1] == ("leaf", 1)


@pytest.mark.parametrize(
    "steps",
    [
        [tf.Resize(64), tf.CenterCrop(56)],
        [tf.Resize((40, 40))],
        [tf.Pad((0, 3, 9, 20)), tf.Resize((64, 64))],
        [tf.Resize((60, 50)), tf.RandomHorizontalFlip(1)],
    ],
)
@pytest.mark.parametrize("size", [(130, 70), (61, 300)])
def test_masks_are_cropped_as_the_photos_are(steps, size):
    mask = np.zeros(size[::-1], bool)
    mask[int(0.3 * size[1]) : int(0.52 * size[1]), int(0.2 * size[0]) : int(0.6 * size[0])] = True
    transform = tf.Compose([*steps, tf.ToTensor(), tf.Normalize(0.5, 0.2)])
    seen = transform(Image.fromarray(mask).convert("RGB"))[0].numpy() > 0
    view = View(
        "p", box_finder(Network(torch.nn.Identity(), transform))(size), seen.shape, mask.shape
    )
    ours = view.take(mask) & view.inside()
    assert (ours & seen).sum() / (ours | seen).sum() > 0.92


def test_cropped_and_exif_rotated_photos_meet_their_masks(model, squares, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    for file in squares.files:
        Image.open(file).rotate(90, expand=True).save(tmp_path / file.name, exif=exif)
    transform = tf.Compose([tf.CenterCrop(20), tf.ToTensor()])
    assert formulas((model, transform), tmp_path, squares.masks) == EXACT


def test_colours_come_from_the_pixels(model, squares):
    found = ns.dissect(model, squares.folder)
    assert [formula_text(f) for f in found["formula"]] == ["red", "green", "blue", ""]
    fruit = ns.dissect_layer(model, squares.folder, {"red": squares.masks["b"]})
    assert [formula_text(f) for f in fruit.table["formula"][:2]] == ["red colour", "red"]
    css = [name if name != "brown" else "saddlebrown" for name in COLOURS]
    pixels = np.array([[Image.new("RGB", (1, 1), name).getpixel((0, 0)) for name in css]], np.uint8)
    assert name_colours(pixels)[0].tolist() == list(range(11))


def test_equal_names_are_told_apart_by_folder_or_refused():
    photos = [Path("/d/cat/1.jpg"), Path("/d/dog/1.jpg"), Path("/d/dog/2.jpg")]
    assert pair_by_name(photos, ["dog/1.png", "cat/1.png"], Path("m")) == {0: 1, 1: 0}
    assert pair_by_name(photos, ["dog/1.png", "dog/2.png"], Path("m")) == {1: 0, 2: 1}
    with pytest.raises(ns.InputError, match="cannot be paired"):
        pair_by_name(photos, ["1.png"], Path("m"))


def test_masks_that_cannot_be_trusted_are_refused(model, squares, tmp_path):
    def refused(message, masks, inputs=squares.folder, network=model, **options):
        with pytest.raises(ns.InputError, match=message):
            ns.dissect(network, inputs, masks, **options)

    def written(content):
        (tmp_path / "a.json").write_text(json.dumps(content))
        return tmp_path / "a.json"

    plain = write_indices(squares, tmp_path / "plain")
    refused("no masks at", tmp_path / "missing")
    refused("belongs to any", write_indices(squares, tmp_path / "other", "q{}.png"))
    refused("belongs to any", squares.folder)
    refused(
        "covers its whole photo",
        write_indices(squares, tmp_path / "square", change=lambda p: p.resize((32, 32))),
    )
    refused(
        "in colour",
        write_indices(squares, tmp_path / "rgb", change=lambda p: with_palette(p).convert("RGB")),
    )
    refused("only 2 classes", plain, mask_classes=["ground", "a"])
    refused("by file name", plain, torch.rand(60, 3, 8, 8))
    refused("is random", plain, network=(model, tf.Compose([tf.RandomCrop(16), tf.ToTensor()])))
    refused("not valid COCO", written({"images": []}))
    refused(
        "damaged", written(coco(squares, "a", shape=lambda m: {"size": [32, 48], "counts": [5]}))
    )
    refused("damaged", written(coco(squares, "a", shape=lambda m: [[0, 0, 1e9, 0, 5, 5]])))
