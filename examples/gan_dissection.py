"""Train a small GAN on the drawn scenes, find the units that draw each concept, and remove them.

    python examples/gan_dissection.py [--seed N] [--out gan.png]

It needs no download, and takes about a minute and a half on one core.
"""

import argparse

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, softplus
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from torchvision.utils import save_image

import neurosym as ns
from neurosym import Segmenter
from neurosym.data.scenes import Scenes, draw_scenes

LATENT, BATCH, UNITS = 32, 16, 8
CONCEPTS = ("meadow", "desert", "snow", "sun", "balloon", "red_wheels")
LAYER = "middle"


def doubling(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.ConvTranspose2d(inputs, outputs, 4, 2, 1), nn.BatchNorm2d(outputs), nn.ReLU()
    )


class Generator(nn.Module):
    """(N, LATENT) -> (N, 3, 32, 96), from 0 to 1."""

    def __init__(self) -> None:
        super().__init__()
        self.start = nn.Sequential(
            nn.Linear(LATENT, 48 * 4 * 12), nn.Unflatten(1, (48, 4, 12)), nn.ReLU()
        )
        self.middle = doubling(48, 96)
        self.end = nn.Sequential(doubling(96, 24), nn.ConvTranspose2d(24, 3, 4, 2, 1), nn.Sigmoid())

    def forward(self, latents: Tensor) -> Tensor:
        return self.end(self.middle(self.start(latents)))


def train_gan(pictures: Tensor, steps: int) -> nn.Module:
    """A DCGAN with the non-saturating loss. The result is a running mean of the generator."""
    layers: list[nn.Module] = []
    for inputs, outputs in (3, 16), (16, 32), (32, 48):
        layers += [nn.Conv2d(inputs, outputs, 4, 2, 1), nn.LeakyReLU(0.2)]
    critic = nn.Sequential(*layers, nn.Flatten(), nn.Linear(48 * 4 * 12, 1))
    generator = Generator()
    for module in generator, critic:
        module.to(memory_format=torch.channels_last)
    smooth = AveragedModel(generator, multi_avg_fn=get_ema_multi_avg_fn(0.99), use_buffers=True)
    drawing, judging = (
        torch.optim.Adam(m.parameters(), 1e-3, (0.0, 0.99), fused=True) for m in (generator, critic)
    )
    for step in range(steps):
        fake = 2 * generator(torch.randn(BATCH, LATENT)) - 1
        real = 2 * pictures[torch.randint(len(pictures), (BATCH,))] - 1
        real_scores = critic(real.requires_grad_(step % 4 == 0))
        loss = softplus(-real_scores).mean() + softplus(critic(fake.detach())).mean()
        if real.requires_grad:  # The R1 penalty keeps the generator from dropping modes.
            (slope,) = torch.autograd.grad(real_scores.sum(), real, create_graph=True)
            loss = loss + slope.square().sum() / BATCH
        judging.zero_grad()
        loss.backward()
        judging.step()
        drawing.zero_grad()
        softplus(-critic(fake)).mean().backward(inputs=list(generator.parameters()))
        drawing.step()
        smooth.update_parameters(generator)
    return smooth.module.eval()


def train_segmenter(scenes: Scenes, steps: int) -> Segmenter:
    """A small convolutional network, trained on the scenes' exact masks under noise."""
    network = nn.Sequential(
        *(nn.Conv2d(3, 16, 3, padding=1), nn.BatchNorm2d(16), nn.ReLU()),
        *(nn.Conv2d(16, 16, 3, padding=2, dilation=2), nn.BatchNorm2d(16), nn.ReLU()),
        nn.Conv2d(16, len(CONCEPTS), 1),
    ).to(memory_format=torch.channels_last)
    pictures = scenes.tensor()
    masks = torch.stack([torch.from_numpy(scenes.masks[name]) for name in CONCEPTS], dim=1)
    optimiser = torch.optim.Adam(network.parameters(), 2e-2)
    for _ in range(steps):
        rows = torch.randint(len(pictures), (8,))
        scores = network(pictures[rows] + 0.05 * torch.randn_like(pictures[rows]))
        optimiser.zero_grad()
        binary_cross_entropy_with_logits(scores, masks[rows].float()).backward()
        optimiser.step()
    network.eval()
    return lambda drawn: dict(zip(CONCEPTS, (network(drawn) > 0).unbind(1), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--out", default="gan.png")
    options = parser.parse_args()
    torch.manual_seed(options.seed)
    scenes = draw_scenes(2000, options.seed, shortcut=None)
    generator, segmenter = train_gan(scenes.tensor(), options.steps), train_segmenter(scenes, 600)
    report(generator, segmenter, options.out)


def report(generator: nn.Module, segmenter: Segmenter, out: str) -> None:
    latents = torch.randn(300, LATENT)
    study = ns.dissect_generator(generator, latents, segmenter, LAYER)
    print(f"concept      area  cut by its {UNITS} units  by random  inserted  random inserted")
    rows = []
    for concept in CONCEPTS:
        areas = torch.from_numpy(study.masks[concept].sum(axis=(1, 2)))
        if (areas > 0).sum() < 20:
            print(f"{concept:<11} is hardly ever drawn")
            continue
        found = study.intervene(concept, UNITS, draws=5)
        print(
            f"{concept:<11}{found.area.value:6.2%}{found.cut:19.0%}{found.random_cut:11.0%}"
            f"{found.inserted.value:10.2%}{found.random_inserted.value:17.2%}"
        )
        clearest = latents[areas.topk(3).indices]
        rows += [study.draw(clearest), study.draw(clearest, remove=found.units)]
    save_image(torch.cat(rows), out, nrow=6)
    print(f"{out} has a row for each concept: three pictures, then the same without its units.")


if __name__ == "__main__":
    main()
