"""Workers, bytes and autocast with a model on the accelerator."""

import numpy as np
import pytest
import torch
from torchvision import transforms

import neurosym as ns

if not torch.accelerator.is_available():
    pytest.skip("no GPU; test_simulator.py runs these on a simulated one", allow_module_level=True)


def test_photo_files_give_the_cpus_logits(files, on_gpu, device, monkeypatch):
    monkeypatch.setenv("NEUROSYM_CACHE_GB", "0")
    size = files.scenes.images.shape[1:3]
    steps = transforms.Resize(size[0] + 4), transforms.CenterCrop(size), transforms.ToTensor()
    transform = transforms.Compose(steps)
    data = ns.load_data(files.root / "data").take(range(420))
    expected = ns.capture((files.model, transform), data.take(range(0, 420, 10))).logits
    roundings = {"float32": 1e-3, "bfloat16": 0.1}
    if device.type == "simulated":  # It has no autocast.
        del roundings["bfloat16"]
    for precision, rounding in roundings.items():
        found = ns.capture((on_gpu().model, transform), data, workers=2, precision=precision).logits
        assert np.abs(found[::10] - expected).max() <= rounding * np.abs(expected).max()
