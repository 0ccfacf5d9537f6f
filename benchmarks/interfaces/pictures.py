"""Inputs of the jobs on an image model, which is tiny so that the package's own work shows."""

from functools import cached_property

import numpy as np
import torch
from PIL import Image
from safetensors.torch import save_model
from stored import stored
from torch import nn

import neurosym as ns
from neurosym.data.scenes import CONCEPTS, draw_scenes, write_scenes
from neurosym.demo.model import TRAINING_BIAS, TRAINING_SCENES, train_model
from neurosym.network.image_text import ImageText

NET = """from torchvision.transforms import ToTensor
from neurosym.demo.model import TrainNet
def build():
    return TrainNet(), ToTensor()
"""


class Pictures:
    """The demo's CNN, 500 of its scenes and 200 more as examples, each times `scale`."""

    @stored("weights.safetensors", sized=False)
    def weights(self, path):
        save_model(train_model(draw_scenes(TRAINING_SCENES, 0, TRAINING_BIAS)), str(path))

    @stored("net.py", sized=False)
    def net(self, path):
        path.write_text(NET)

    @cached_property
    def model(self):
        return ns.load_model(f"{self.net}:build", self.weights).module

    @cached_property
    def scenes(self):
        return draw_scenes(500 * self.scale, 1, 0.8)

    @cached_property
    def shown(self):
        return draw_scenes(200 * self.scale, 2, shortcut=None)

    @cached_property
    def x(self):
        return self.scenes.tensor()

    @cached_property
    def data(self):
        return self.x, self.scenes.labels

    @cached_property
    def masks(self):
        return self.scenes.masks

    @cached_property
    def examples(self):
        return self.shown.tensor(), self.shown.concepts

    @cached_property
    def bank(self):
        return ns.learn_concepts(self.model, self.examples).calibrate(self.model, self.data)

    @cached_property
    def repair(self):
        return ns.Repair.load(self.run / "repair.safetensors")

    @cached_property
    def dissection(self):
        return ns.dissect_layer(self.model, self.x, self.masks)

    @cached_property
    def cbm(self):
        backbone = self.model.backbone()
        return ns.fit_bottleneck(backbone, self.data, self.scenes.concepts, boolean=True)

    @cached_property
    def entropy_cbm(self):
        return self.cbm.refit(self.data, "entropy")

    @cached_property
    def painter(self):
        torch.manual_seed(0)
        layers = nn.Linear(8, 256), nn.Unflatten(1, (16, 4, 4)), nn.ConvTranspose2d(16, 32, 2, 2)
        return nn.Sequential(*layers, nn.ReLU(), nn.ConvTranspose2d(32, 3, 4, 4), nn.Sigmoid())

    @cached_property
    def latents(self):
        return torch.randn(len(self.x), 8, generator=torch.Generator().manual_seed(0))

    @cached_property
    def judge(self):
        """An image-text model that sees the scenes' concepts through the CNN's detectors."""
        backbone, bank = self.model.backbone(), self.bank

        def images(photos):
            pixels = np.stack([np.asarray(photo.resize((96, 32))) for photo in photos])
            features = backbone(torch.from_numpy(pixels).permute(0, 3, 1, 2) / 255).numpy()
            return np.pad(bank.probabilities({bank.taps[0]: features}), ((0, 0), (0, 1))) + 1e-3

        def texts(phrases):
            noise = [np.random.default_rng([*p.encode()]).random(len(bank) + 1) for p in phrases]
            return np.array(
                [[*(n in p for n in bank.names), 1] for p in phrases]
            ) + 0.02 * np.array(noise)

        return ImageText(images, texts)

    @stored("photos")
    def photos(self, path):
        write_scenes(self.scenes, path)

    @cached_property
    def files(self):
        return sorted(self.photos.glob("*/*.png"), key=lambda file: file.name)

    @cached_property
    def sample(self):
        return self.files[0].relative_to(self.photos)

    @stored("manifest.csv")
    def manifest(self, path):
        self.scenes.concepts.assign(path=self.files, label=self.scenes.labels).to_csv(
            path, index=False
        )

    @stored("examples.csv")
    def example_file(self, path):
        files = write_scenes(self.shown, path.with_suffix(""))
        self.shown.concepts.assign(path=files).to_csv(path, index=False)

    @stored("masks")
    def mask_files(self, path):
        path.mkdir()
        (path / "classes.txt").write_text("\n".join(["nothing", *CONCEPTS]))
        for file, regions in zip(self.files, self.scenes.regions, strict=True):
            Image.fromarray(np.frexp(regions & -regions)[1].astype(np.uint8)).save(path / file.name)

    @stored("run")
    def run(self, path):
        model = ns.load_model(f"{self.net}:build", self.weights)
        ns.audit(model, self.photos, self.example_file, path, kb="trains", show_progress=False)

    @stored("bottleneck.safetensors")
    def cbm_file(self, path):
        model = ns.load_model(f"{self.net}:build", self.weights)
        ns.fit_bottleneck(model, self.manifest, boolean=True).save(path)
