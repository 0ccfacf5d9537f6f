"""Drawn scenes of toy trains, with exact masks, a known rule and a planted shortcut.

A train has a steam or a diesel engine and two wagons, or four if it is `long`. Half of them are
tankers, coaches or boxcars; the others are open, and carry logs, coal or nothing. Diesel engines,
boxcars and the town have no concept, so no concept is just the absence of others.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from neurosym.core.arrays import Array, Bools, Ints
from neurosym.core.errors import InputError, unknown
from neurosym.core.files import PathLike
from neurosym.data.drawing import BACKGROUNDS, BITS, CONCEPTS, paint

if TYPE_CHECKING:
    import torch

__all__ = [
    "BACKGROUNDS",
    "CLASSES",
    "CONCEPTS",
    "HIDDEN_RULE",
    "Scenes",
    "Trains",
    "draw_scenes",
    "draw_trains",
    "hidden_rule",
    "write_scenes",
]

CLASSES = ("express", "slow")
HIDDEN_RULE = """\
class(S,"slow") :- holds(S,"long_freight").
class(S,"slow") :- holds(S,"tanker").
class(S,"express") :- sample(S), not class(S,"slow").
"""
"""The default labels in ASP, over the ontology in `kb/trains.lp`."""

_CHOICES: tuple[dict[str, float], ...] = (
    {"long": 1 / 2},
    {"logs": 1 / 4, "coal": 1 / 4},
    {"tanker": 1 / 3, "coach": 1 / 3},
    {"steam": 1 / 2},
    {"red_wheels": 1 / 2},
    {"balloon": 1 / 2},
    {"sun": 1 / 2},
    dict.fromkeys(BACKGROUNDS, 1 / 4),
)
"""Independent choices, each of at most one concept, with their chances."""


def hidden_rule(concepts: pd.DataFrame) -> Bools:
    """Which trains are slow: long ones with freight, and those with a tanker. Half of all are."""
    freight = concepts["logs"] | concepts["coal"]
    return ((concepts["long"] & freight) | concepts["tanker"]).to_numpy(bool)


@dataclass(frozen=True, eq=False)
class Scenes:
    """Pictures, and everything that is true of them."""

    images: NDArray[np.uint8]
    """(N, H, W, 3)."""
    regions: NDArray[np.uint16]
    """(N, H, W): bit i is set where `CONCEPTS[i]` is seen."""
    concepts: pd.DataFrame
    """A Boolean column for each of `CONCEPTS`."""
    targets: Ints
    """(N,) positions in `CLASSES`."""
    shortcut: str | None

    def __len__(self) -> int:
        return len(self.images)

    def __repr__(self) -> str:
        return f"<Scenes: {len(self)} trains, shortcut {self.shortcut!r}>"

    @property
    def labels(self) -> Array:
        """(N,) class names."""
        return np.array(CLASSES)[self.targets]

    @property
    def groups(self) -> Array:
        """(N,) the class with or without the shortcut, such as `"slow without snow"`."""
        if self.shortcut is None:
            return self.labels
        sides = np.where(self.concepts[self.shortcut], " with ", " without ")
        return np.strings.add(np.strings.add(self.labels, sides), self.shortcut)

    @cached_property
    def masks(self) -> dict[str, Bools]:
        """{concept: (N, H, W)}. The mask of `long` is the wagons of a long train."""
        return {concept: self.regions & bit != 0 for concept, bit in BITS.items()}

    def tensor(self) -> torch.Tensor:
        """(N, 3, H, W) floats in [0, 1]."""
        import torch

        return torch.from_numpy(self.images).permute(0, 3, 1, 2).contiguous().float().div_(255)


def _choose(chances: dict[str, float], count: int, rng: np.random.Generator) -> dict[str, Bools]:
    """Pick at most one of the concepts for each scene."""
    picks = np.searchsorted(np.cumsum(list(chances.values())), rng.random(count))
    return {concept: picks == at for at, concept in enumerate(chances)}


def _natural(n: int, rng: np.random.Generator) -> pd.DataFrame:
    """Concepts at their natural frequencies."""
    columns = {name: held for choice in _CHOICES for name, held in _choose(choice, n, rng).items()}
    return pd.DataFrame(columns, columns=list(CONCEPTS))


def _plant(concepts: pd.DataFrame, shortcut: str, where: Bools, rng: np.random.Generator) -> None:
    """Make the shortcut hold just `where`, and draw the concepts that it excludes afresh."""
    choice = next(choice for choice in _CHOICES if shortcut in choice)
    rivals = {name: p / (1 - choice[shortcut]) for name, p in choice.items() if name != shortcut}
    concepts[shortcut] = where
    for name, holds in _choose(rivals, len(where), rng).items():
        concepts[name] = holds & ~where


def draw_scenes(
    n: int,
    seed: int = 0,
    bias: float = 0.5,
    *,
    shortcut: str | None = "snow",
    rule: str | Callable[[pd.DataFrame], ArrayLike] = hidden_rule,
) -> Scenes:
    """Draw `n` scenes. Sets that must be independent need different seeds.

    `rule` says which trains are slow: a concept's name, or a function of the concept table.
    The `shortcut` concept is in a share `bias` of the slow scenes and is missing from the same
    share of the others, so at 0.5 it says nothing about the class. With `shortcut=None` every
    concept keeps its natural frequency.
    """
    if n < 0 or seed < 0:
        raise InputError(f"The number of scenes and the seed cannot be negative: got {n}, {seed}.")
    if not 0 <= bias <= 1:
        raise InputError(f"The bias is a share from 0 to 1, not {bias}.")
    if shortcut is None and bias != 0.5:
        raise InputError(f"A bias of {bias} needs a shortcut concept.")
    for name in shortcut, rule:
        if isinstance(name, str) and name not in CONCEPTS:
            raise unknown("concept", name, CONCEPTS)

    def classify() -> Bools:
        slow = np.array(concepts[rule] if isinstance(rule, str) else rule(concepts))
        if slow.shape != (n,) or slow.dtype != np.bool_:
            raise InputError(f"The rule must give {n} Booleans, not {slow.dtype} of {slow.shape}.")
        return slow

    rng = np.random.default_rng(seed)
    concepts = _natural(n, rng)
    slow = classify()
    if shortcut is not None:
        _plant(concepts, shortcut, slow == (rng.random(n) < bias), rng)
        if (classify() != slow).any():
            raise InputError(
                f"{shortcut!r} cannot be the shortcut, because the rule depends on it or on a "
                "concept that it excludes. Choose another, or pass shortcut=None."
            )
    images, regions, _ = paint(concepts.to_numpy(), rng)
    return Scenes(images, regions, concepts, slow.astype(np.int64), shortcut)


class Trains(NamedTuple):
    """Pictures of trains whose wagons were drawn one by one."""

    images: torch.Tensor
    """(N, 3, H, W) floats in [0, 1]."""
    wagons: list[list[str]]
    """From left to right. The engine is on the right, so each wagon is behind the next."""
    objects: list[dict[str, Any]]
    """The `boxes` and `labels` of each picture's vehicles, as a detector gives them."""


def draw_trains(
    n: int, seed: int = 0, kinds: Sequence[str] = ("tanker", "logs", "coach")
) -> Trains:
    """Draw `n` trains of four wagons, each of any of the `kinds`, for rules about their order."""
    import torch

    rng = np.random.default_rng(seed)
    wagons = rng.choice(kinds, (n, 4)).tolist()
    images, _, vehicles = paint(_natural(n, rng).to_numpy(), rng, wagons)
    objects = [{"labels": [v[0] for v in some], "boxes": [v[1] for v in some]} for some in vehicles]
    return Trains(torch.from_numpy(images).permute(0, 3, 1, 2).contiguous() / 255, wagons, objects)


def write_scenes(scenes: Scenes, folder: PathLike) -> list[Path]:
    """Write `folder/CLASS/train_N.png` into a new or empty folder. Returns the paths in order."""
    root = Path(folder)
    if root.exists() and (not root.is_dir() or any(root.iterdir())):
        raise InputError(f"{root} is in use. Scenes are written into a new or empty folder.")
    digits = len(str(len(scenes) - 1))
    paths = [root / label / f"train_{at:0{digits}}.png" for at, label in enumerate(scenes.labels)]
    for path, image in zip(paths, scenes.images, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(path, compress_level=1)
    return paths
