import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from torchvision import transforms as v1
from torchvision.models import ResNet50_Weights
from torchvision.transforms import v2

from neurosym.data.byte_transforms import split_transform
from neurosym.data.resampling import resize_and_crop
from neurosym.network.loading import as_network

SIDES = st.tuples(st.integers(2, 90), st.integers(2, 90))
NORMALISE = [0.4, 0.5, 0.6], [0.2, 0.3, 0.25]


def noise(width, height):
    rng = np.random.default_rng(width)
    return Image.fromarray(rng.integers(256, size=(height, width, 3), dtype=np.uint8))


@given(SIDES, SIDES, st.booleans(), st.integers(0, 100))
def test_resampling_gives_pillows_bytes(old, new, cubic, place):
    box = place % new[0], place % new[1] // 2, new[0], new[1] - place % 2
    kind = Image.BICUBIC if cubic else Image.BILINEAR
    theirs = noise(*old).resize((new[0], old[1]), kind).resize(new, kind).crop(box)
    ours = resize_and_crop(noise(*old), new, box, cubic)
    assert np.array_equal(ours.transpose(1, 2, 0), theirs)


def from_timm():
    return pytest.importorskip("timm.data").create_transform(48, interpolation="bicubic")


def from_hugging_face():
    processor = pytest.importorskip("transformers").ConvNextImageProcessor(
        size={"shortest_edge": 32}
    )
    return as_network((torch.nn.Identity(), processor)).transform


def compose(*steps):
    return lambda: v1.Compose([*steps, v1.ToTensor(), v1.Normalize(*NORMALISE)])


@pytest.mark.parametrize(
    "make",
    [
        compose(v1.Resize(40), v1.CenterCrop(33)),
        compose(v1.Resize((30, 50))),
        compose(v1.Resize(20), v1.CenterCrop(33)),
        compose(v1.Resize((30, 30), v1.InterpolationMode.LANCZOS)),
        compose(v1.RandomAutocontrast(1), v1.Resize((30, 30))),
        lambda: v2.Compose([v2.Resize(40), v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]),
        ResNet50_Weights.DEFAULT.transforms,
        from_timm,
        from_hugging_face,
    ],
)
def test_the_halves_give_the_transforms_pixels(make):
    transform = make()
    split = split_transform(transform)
    for photo in map(noise, (50, 33, 201, 3), (75, 33, 64, 400)):
        pixels = split.to_bytes(photo)
        assert pixels.dtype == np.uint8
        assert torch.allclose(split.finish(torch.tensor(pixels)), transform(photo), atol=1e-5)


class Squaring(v1.Normalize):
    def forward(self, tensor):
        return tensor**2


@pytest.mark.parametrize(
    "transform",
    [
        None,
        v1.functional.to_tensor,
        v1.Compose([v1.ToTensor(), v1.Resize(9)]),
        v1.Compose([v1.ToTensor(), Squaring(0, 1)]),
        v1.Compose([v1.RandomCrop(9), v1.ToTensor()]),
        v1.Compose([v1.Grayscale(), v1.ToTensor()]),
        v1.PILToTensor(),
    ],
)
def test_any_other_transform_is_left_whole(transform):
    assert split_transform(transform) is None
