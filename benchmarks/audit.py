"""What an audit costs: against a plain pass, at ten times the photos, and on Ray.

    python benchmarks/audit.py cold [--photos 2000]
    python benchmarks/audit.py stream [--photos 2000]
    python benchmarks/audit.py rates [--photos 600]

The model is timm's ResNet-18. The data are distinct random crops of the ImageNet class photos, and
the concepts are the textures. `cold` and `stream` time whole processes, imports included.
"""

import argparse
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

DATA = Path(os.environ.get("NEUROSYM_DATA", "../shared/data")).resolve()
MODEL = "resnet18.a1_in1k"
SMALL_SIDE = 64


def small_model():
    """The same network on small photos: its tables are as large, and the pass hides less."""
    import timm

    model = timm.create_model(MODEL, pretrained=True)
    config = timm.data.resolve_model_data_config(model) | {"input_size": (3, *[SMALL_SIDE] * 2)}
    return model, timm.data.create_transform(**config)


def write_crops(folder: Path, count: int, side: int) -> Path:
    """`count` photos in class folders, no two of them the same."""
    sources, rng = sorted((DATA / "imagenet-classes").glob("*/*.jpg")), random.Random(0)
    rng.shuffle(sources)
    for number, source in enumerate(sources[:count]):
        (folder / source.parent.name).mkdir(parents=True, exist_ok=True)
        photo = Image.open(source)
        photo.draft("RGB", (side, side))
        for at in range(number, count, len(sources)):
            width = rng.uniform(0.7, 1) * min(photo.size)
            left, top = (rng.uniform(0, length - width) for length in photo.size)
            crop = photo.resize((side, side), box=(left, top, left + width, top + width))
            crop.save(folder / source.parent.name / f"{at}.jpg", quality=90)
    return folder


def plain_pass(folders: list[str]) -> None:
    """What one would write to get a model's predictions on some folders."""
    import timm
    import torch
    from torchvision.datasets import ImageFolder

    model = timm.create_model(MODEL, pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    photos = torch.utils.data.ConcatDataset([ImageFolder(f, transform) for f in folders])
    with torch.inference_mode():
        torch.cat([model(batch) for batch, _ in torch.utils.data.DataLoader(photos, 32)])


def measure(title: str, cache: Path, *arguments: object) -> tuple[float, float, float]:
    """The wall and processor seconds of a Python process, and its peak memory in MB."""
    home = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "huggingface"
    variables = {"HF_HOME": str(home), **os.environ, "XDG_CACHE_HOME": str(cache)}
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as log:
        command = [sys.executable, *map(str, arguments)]
        process = subprocess.Popen(command, env=variables, stdout=log, stderr=log)
        _, process.returncode, used = os.wait4(process.pid, 0)
        if process.returncode:
            log.seek(0)
            sys.exit(log.read())
    found = time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024
    print("{:<32} {:7.1f} s wall {:7.1f} s CPU {:6.0f} MB".format(title, *found), flush=True)
    return found


def audit(model: str, data: Path, concepts: Path) -> list[object]:
    folders = "--data", data, "--concepts", concepts, "--out", data.with_name(f"run-{data.name}")
    return ["-m", "neurosym", "audit", "--model", model, *folders]


def report(title: str, a: tuple[float, ...], b: tuple[float, ...]) -> None:
    ratios = (x / y for x, y in zip(a, b, strict=True))
    print("{:<32} {:7.2f} x wall {:7.2f} x CPU {:6.2f} x".format(title, *ratios))


def cold(scratch: Path, photos: int) -> None:
    data, cache = write_crops(scratch / "data", photos, 256), scratch / "cache"
    concepts = shutil.copytree(DATA / "dtd", scratch / "concepts")
    command = audit(f"timm:{MODEL}", data, concepts)
    plain = measure("plain pass", cache, __file__, "plain", data, concepts)
    report("cold audit / plain pass", measure("cold audit", cache, *command), plain)
    measure("warm audit", cache, *command)
    shutil.copytree(DATA / "husky-wolf/wolf", concepts / "wolf")
    measure("with a new concept of 40 photos", cache, *command)


def stream(scratch: Path, photos: int) -> None:
    found = []
    for count in photos, 10 * photos:
        data = write_crops(scratch / str(count), count, SMALL_SIDE + 4)
        command = audit(f"{__file__}:small_model", data, DATA / "dtd")
        found.append(measure(f"cold audit of {count:,}", scratch / f"cache-{count}", *command))
    report("10 x / 1 x", found[1], found[0])
    sizes = {file.name: file.stat().st_size for file in (scratch / f"run-{count}").iterdir()}
    sizes["cache"] = sum(f.stat().st_size for f in (scratch / f"cache-{count}").rglob("*.sqlite"))
    print("bytes a photo:", {name: round(size / count) for name, size in sizes.items()})


def rates(scratch: Path, photos: int) -> None:
    import neurosym as ns
    from neurosym.network.tracing import trace

    network, data = ns.load_model(f"timm:{MODEL}"), write_crops(scratch / "data", photos, 256)
    os.environ["XDG_CACHE_HOME"] = str(scratch / "cache")

    def clocks() -> np.ndarray:
        below = psutil.Process().children(recursive=True)
        workers = (p.cpu_times() for p in below if "".join(p.cmdline()).startswith("ray::"))
        busy = sum(spent.user + spent.system for spent in workers)
        return np.array([time.perf_counter(), time.process_time(), busy])

    def spent(call, samples) -> np.ndarray:
        start = clocks()
        call(samples)
        return clocks() - start

    def rate(title: str, call, samples, few=()) -> None:
        """What a call on a `few` others takes is the cost of any call, and is left out."""
        fixed = spent(call, few) if len(few) else 0
        wall, own, workers = 1e3 * (spent(call, samples) - fixed) / (len(samples) - len(few))
        shares = f", {workers:.2f} ms in workers: {workers / own:.0f} times" * bool(workers)
        print(f"{title:<32} {1e3 / wall:7.0f} photos/s, {own:.3f} ms of own CPU{shares}")

    rate("one process", whole := partial(ns.capture, network, workers=0), ns.load_data(data))
    rate("from the cache", whole, ns.load_data(data))
    # With many small photos, the caller's cost for each stands out from its cost for the call.
    many = ns.load_data(write_crops(scratch / "many", 20 * photos, SMALL_SIDE + 4))
    small = trace(small_model(), many)
    bank = ns.learn_concepts(small, DATA / "dtd")
    order = np.random.default_rng(0).permutation(len(many))
    first, few, rest = map(many.take, np.split(order, [400, 800]))
    start = time.perf_counter()
    with ns.on_ray("local"):
        ns.capture(small, first)
        print(f"Ray and its workers start in {time.perf_counter() - start:.0f} s")
        rate("Ray: activations, small photos", partial(ns.capture, small), rest, few)
        rate("Ray: facts, small photos", partial(ns.extract_facts, small, bank), rest, few)


if __name__ == "__main__":
    if sys.argv[1:2] == ["plain"]:
        sys.exit(plain_pass(sys.argv[2:]))
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["cold", "stream", "rates"])
    parser.add_argument("--photos", type=int)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        default = 600 if options.what == "rates" else 2000
        globals()[options.what](Path(folder), options.photos or default)
