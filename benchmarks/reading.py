"""How fast a pass reads photos, against a DataLoader with a worker on every core.

    python benchmarks/reading.py [--photos 3000] [--model timm:resnet18] [--rounds 2]

The photos are distinct JPEGs of 500 x 375. The default model costs next to nothing, so reading is
all the work, as it is on a GPU. The cache starts empty in each round, and is written.
"""

import argparse
import os
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from joblib import cpu_count
from PIL import Image
from torch import nn
from torch.utils.data import DataLoader
from torchvision import transforms
from torchvision.datasets import ImageFolder

import neurosym as ns

DATA = Path(os.environ.get("NEUROSYM_DATA", "../shared/data")).resolve()
SOURCES = 500


def write_photos(folder: Path, count: int) -> Path:
    """Copies of a photo differ in a byte past its end, so the cache takes none for another."""
    for number, source in enumerate(sorted((DATA / "imagenet-1000").glob("*.jpg"))[:SOURCES]):
        (home := folder / str(number % 10)).mkdir(parents=True, exist_ok=True)
        first = home / f"{number}.jpg"
        Image.open(source).resize((500, 375)).save(first, quality=90)
        for at in range(number + SOURCES, count, SOURCES):
            (home / f"{at}.jpg").write_bytes(first.read_bytes() + str(at).encode())
    return folder


class Free(nn.Module):
    """A linear model of 147 pixels."""

    def __init__(self) -> None:
        super().__init__()
        self.head = nn.Linear(147, 10)

    def forward(self, photos: torch.Tensor) -> torch.Tensor:
        return self.head(photos[:, :, 16::32, 16::32].flatten(1))


def plain_pass(module: nn.Module, data: ImageFolder) -> np.ndarray:
    device = next(module.parameters()).device
    size = 32 if device.type == "cpu" else 256
    loader = DataLoader(data, size, num_workers=cpu_count(), pin_memory=device.type == "cuda")
    with torch.inference_mode():
        return torch.cat([module(batch.to(device)) for batch, _ in loader]).cpu().numpy()


def timed(call):
    """The result, the wall seconds, and the processor seconds of this process and its workers."""

    def now() -> np.ndarray:
        used = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        return np.array([time.perf_counter(), sum(one.ru_utime + one.ru_stime for one in used)])

    start = now()
    return call(), now() - start


def main(scratch: Path, count: int, spec: str | None, rounds: int) -> None:
    torch.manual_seed(0)
    steps = transforms.Resize(256), transforms.CenterCrop(224), transforms.ToTensor()
    normalise = transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    module, transform = Free().eval(), transforms.Compose([*steps, normalise])
    if spec:
        module, transform = (network := ns.load_model(spec)).module, network.transform
    folder = write_photos(scratch / "photos", count)
    data = ImageFolder(folder, transform)
    passes = {
        "DataLoader": lambda: plain_pass(module, data),
        "capture, folder": lambda: ns.capture((module, transform), folder).logits,
        "capture, cached": lambda: ns.capture((module, transform), folder).logits,
        "capture, ImageFolder": lambda: ns.capture(module, data).logits,
    }
    for turn in range(rounds):
        os.environ["XDG_CACHE_HOME"] = str(scratch / f"cache-{turn}")
        print(f"Round {turn + 1}" + ", which also loads the libraries" * (not turn))
        found = {name: timed(call) for name, call in passes.items()}
        theirs, plain = found["DataLoader"]
        for name, (logits, seconds) in found.items():
            print(
                f"  {name:<21} {seconds[0]:5.1f} s, {plain[0] / seconds[0]:5.2f} times as fast; "
                f"{1e3 * seconds[1] / len(data):.2f} ms of CPU a photo; "
                f"{np.mean(logits.argmax(1) == theirs.argmax(1)):.2%} the same predictions"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--photos", type=int, default=3000)
    parser.add_argument("--model")
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), options.photos, options.model, options.rounds)
