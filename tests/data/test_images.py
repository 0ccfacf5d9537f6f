import os
import struct

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

import neurosym as ns
from neurosym.core.errors import LimitError
from neurosym.data import images
from neurosym.data.images import UnreadablePhotoError, find_photos, open_photo

GREY = np.kron(np.array([[0, 60, 120], [180, 220, 255]], np.uint8), np.ones((8, 8), np.uint8))
PHOTO = Image.fromarray(GREY)


@pytest.mark.parametrize(
    ("name", "image"),
    [
        ("grey.png", PHOTO),
        ("palette.gif", PHOTO.convert("P")),
        ("cmyk.jpg", PHOTO.convert("CMYK")),
        ("opaque.png", PHOTO.convert("RGBA")),
        ("grey_alpha.png", PHOTO.convert("LA")),
        ("deep.png", Image.fromarray(GREY.astype(np.uint16) * 257)),
        ("deep.tif", Image.fromarray(GREY.astype(">u2") * np.uint16(257))),
        ("float.tiff", Image.fromarray(GREY / np.float32(255))),
        ("photo.WEBP", PHOTO.convert("RGB")),
        ("photo.bmp", PHOTO.convert("RGB")),
    ],
)
def test_every_ordinary_photo_opens_as_the_same_rgb(tmp_path, name, image):
    image.save(tmp_path / name, quality=100) if "tif" not in name else image.save(tmp_path / name)
    (found,) = find_photos(tmp_path)
    assert np.abs(np.asarray(open_photo(found), int) - GREY[:, :, None]).max() <= 3


def test_transparency_is_white(tmp_path):
    Image.new("RGBA", (2, 2), (9, 9, 9, 0)).save(tmp_path / "a.png")
    assert open_photo(tmp_path / "a.png").getpixel((0, 0)) == (255, 255, 255)


def test_exif_turns_it_upright(tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    PHOTO.rotate(90, expand=True).save(tmp_path / "a.jpg", exif=exif, quality=100)
    assert np.abs(np.asarray(open_photo(tmp_path / "a.jpg"), int)[:, :, 0] - GREY).max() <= 3


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "GIF"])
@pytest.mark.filterwarnings("ignore")
def test_damage_anywhere_gives_a_photo_or_a_message(tmp_path, kind):
    file, rng, refused = tmp_path / "a.jpg", np.random.default_rng(0), 0
    PHOTO.save(file, kind)
    whole = np.fromfile(file, np.uint8)
    for turn in range(40):
        damaged = whole[: rng.integers(len(whole))] if turn % 2 else whole.copy()
        damaged[rng.random(len(damaged)) < 0.01] = 7
        damaged.tofile(file)
        try:
            assert open_photo(file).mode == "RGB"
        except UnreadablePhotoError as error:
            refused += "a.jpg" in str(error)
    assert refused >= 10


def test_postscript_under_a_photos_name_is_not_opened(tmp_path):
    PHOTO.save(tmp_path / "a.jpg", "EPS")
    with pytest.raises(UnreadablePhotoError, match="unknown format"):
        open_photo(tmp_path / "a.jpg")


@pytest.mark.parametrize("size", [(11_000, 11_000), (2, 30_000)])
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_an_oversized_photo_is_refused_at_the_stated_limit(tmp_path, size):
    (tmp_path / "a.ppm").write_bytes(b"P5 %d %d 255 " % size)
    with pytest.raises(LimitError, match=f"a.ppm is too large.*{images.MAX_PIXELS:,} pixels"):
        open_photo(tmp_path / "a.ppm")


def test_stray_files_are_passed_over_and_photos_are_not(tmp_path):
    photos = ["a.JPG", "b.Jpeg", "deep/c.png", "phone.HEIC"]
    strays = ["notes.txt", "Thumbs.db", ".DS_Store", "._a.JPG", "folder.ico", "README", "jpg"]
    for name in *photos, *strays, ".ipynb_checkpoints/d.png", "__MACOSX/e.png":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "deep" / "loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe.jpg")
    assert find_photos(tmp_path) == [tmp_path / name for name in photos]


@pytest.mark.parametrize("kind", [np.int32, np.uint16])
@pytest.mark.parametrize("gain", [1, 16, 257])
def test_a_scan_of_8_12_or_16_bits_keeps_its_greys(tmp_path, kind, gain):
    Image.fromarray(GREY.astype(kind) * gain).save(tmp_path / "scan.tif")
    assert np.array_equal(open_photo(tmp_path / "scan.tif", "L"), GREY)


def test_a_users_transform_gets_a_scan_as_it_is_stored(tmp_path):
    Image.fromarray(GREY.astype(np.uint16) * 16 + 7).save(tmp_path / "scan.png")

    def transform(photo):
        return torch.from_numpy(np.array(photo, np.float32))[None] / 4095

    model = nn.Sequential(nn.Conv2d(1, 2, 3), nn.Flatten(), nn.Linear(2 * 14 * 22, 2))
    expected = model(transform(Image.open(tmp_path / "scan.png"))[None]).detach()
    assert np.allclose(ns.capture((model, transform), tmp_path).logits, expected, atol=1e-6)


def test_a_mistyped_exif_tag_does_not_stop_the_turn(tmp_path):
    # Two tags: the orientation, and a resolution that is given as text.
    tags = struct.pack("<HHIHH", 274, 3, 1, 6, 0) + struct.pack("<HHI4s", 282, 2, 4, b"72x")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + tags + bytes(4)
    PHOTO.rotate(90, expand=True).save(tmp_path / "a.jpg", exif=exif, quality=100, dpi=(72, 72))
    assert np.abs(np.asarray(open_photo(tmp_path / "a.jpg", "L"), int) - GREY).max() <= 3
