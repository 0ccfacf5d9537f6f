"""Superpixels of a picture, each to be shown to the network on its own."""

from collections.abc import Iterator, Sequence

from scipy.ndimage import find_objects
from skimage.segmentation import slic
from torch import Tensor
from torch.nn.functional import interpolate

from neurosym.concepts.patches import Patch

_SEGMENTED_SIDE = 112


def superpixels(picture: Tensor, resolutions: Sequence[int]) -> Iterator[list[Patch]]:
    """For each resolution, about that many regions of a (channels, height, width) picture."""
    shrink = min(1.0, _SEGMENTED_SIDE / max(picture.shape[1:]))
    small = interpolate(picture[None].float(), scale_factor=shrink, mode="area")[0]
    pixels = small.expand(3, -1, -1).permute(1, 2, 0).numpy()
    height, width = pixels.shape[:2]
    for segments in resolutions:
        regions = slic(pixels, segments, compactness=20, sigma=1, max_num_iter=5)
        yield [
            Patch(
                (x.start / width, y.start / height, x.stop / width, y.stop / height),
                regions[y, x] == at + 1,
            )
            for at, (y, x) in enumerate(find_objects(regions))
        ]
