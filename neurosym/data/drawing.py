"""Pixel art for the toy trains: the sprites, and how a scene is put together from them.

A scene is painted in inks, one letter each, and coloured afterwards from a palette of its own.
Beside the ink, every pixel carries one bit for each concept that it shows, so masks are exact.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import ImageColor

from neurosym.core.arrays import Array, Bools

HEIGHT, WIDTH = 32, 96
BACKGROUNDS = ("meadow", "desert", "snow")
CONCEPTS = (
    *("long", "logs", "coal", "tanker", "coach"),
    *("steam", "red_wheels", "balloon", "sun"),
    *BACKGROUNDS,
)
BITS = {concept: 1 << at for at, concept in enumerate(CONCEPTS)}
Placed = tuple[str, tuple[int, int, int, int]]
"""A vehicle, and its left, top, right and bottom in pixels."""


@dataclass(frozen=True)
class Sprite:
    """(rows, columns) ink letters, and where they are opaque."""

    inks: NDArray[np.uint8]
    solid: Bools


def _sprites(names: str, sheet: str) -> dict[str, Sprite]:
    """Cut a sheet into the sprites that stand side by side on it. A dot is transparent."""
    sprites = {}
    columns = zip(*(line.split() for line in sheet.strip().splitlines()), strict=True)
    for name, rows in zip(names.split(), columns, strict=True):
        inks = np.array([list(row.encode()) for row in rows], np.uint8)
        sprites[name] = Sprite(inks, inks != ord("."))
    return sprites


_ENGINES = _sprites(
    "steam diesel",
    """
    ....www.............  ....................
    ...wwwww..ww........  ....................
    ....sss..wwww.w.....  ....................
    ..........ss.www....  ....................
    ..............s.....  ....................
    kkkkkkkk.....kkkk...  ....................
    .EEEEEE......kkkk...  ....................
    .EbbbbE..yy...kk....  ...kkk..kkk.........
    .EbbbbE..yy...kk....  .ssssssssssssss.....
    .EbbbbEEEyEEEyEEEk..  EEEEEEEEEEEbbEbb....
    .EEEEEEEEyEEEyEEEky.  EEkEkEkEEEEbbEbbb...
    .EEEEEEEEyEEEyEEEky.  EEkEkEkEEEEEEEEEEEE.
    .EyyyyEEEyEEEyEEEk..  EEEEEEEEEEEEEEEEEEEy
    .eeeeeeeeyeeeyeeek..  wwwwwwwwwwwwwwwwwwww
    .eeeeeeeeeeeeeeeekk.  eeeeeeeeeeeeeeeeeeee
    kkkkkkkkkkkkkkkkkkkk  kkkkkkkkkkkkkkkkkkk.
    """,
)
_WAGONS = _sprites(
    "tanker coach boxcar open",
    """
    ......kkkk.......  .................  .................  .................
    .......ss........  .ssssssssssssss..  .kkkkkkkkkkkkkk..  .................
    ..wwwwwwwwwwww...  ssssssssssssssss.  .AAAAaaaaaaAAAA..  .................
    .wwwkwwwwwwkwww..  AAAAAAAAAAAAAAAA.  .AaAAaAAAAaAAaA..  .................
    ssssksssssskssss.  AyyyAAyyyyAAyyyA.  .AaAAaaAAaaAAaA..  .................
    ooookooooookoooo.  AyyyAAyyyyAAyyyA.  .AaAAaAaaAaAAaA..  .................
    ssssksssssskssss.  AyyyAAyyyyAAyyyA.  .AaAAaAaaAaAAaA..  OOOOOOOOOOOOOOOO.
    .gggkggggggkggg..  AAAAAAAAAAAAAAAA.  .AaAAaaAAaaAAaA..  OOpOOOpOOpOOOpOO.
    ..ggkggggggkgg...  AAAAAAAAAAAAAAAA.  .AaAAaAAAAaAAaA..  OOpOOOpOOpOOOpOO.
    ...kkk....kkk....  aaaaaaaaaaaaaaaa.  .AAAAaaaaaaAAAA..  .pppppppppppppp..
    kkkkkkkkkkkkkkkkk  kkkkkkkkkkkkkkkkk  kkkkkkkkkkkkkkkkk  kkkkkkkkkkkkkkkkk
    """,
)
_LOADS = _sprites(
    "logs coal",
    """
    ...LLLLLLLLLcc..  ................
    ...lllllllllcc..  ......kkkk......
    .ccLLLLLLLLLLL..  ....kkkgkkkk....
    .cclllllllllll..  ...kgkkkkkgkk...
    .LLLLLLLLLLLLcc.  ..kkkkkgkkkkkk..
    .llllllllllllcc.  .kkkgkkkkkkgkkk.
    """,
)
_SKY = _sprites(
    "sun balloon",
    """
    ..uuu..  ..mwm..
    .uuuuu.  .mmwmm.
    uuyyyuu  mmmwmmm
    uuyyyuu  mmmwmmm
    uuyyyuu  .mmwmm.
    .uuuuu.  ..mwm..
    ..uuu..  ..k.k..
    .......  ..lll..
    """,
)
_SCENERY = _sprites(
    "meadow desert snow town",
    """
    ..ttt..  ...t...  ...w...  ..ttt..
    .ttttt.  ...t...  ..www..  .ttttt.
    ttttttt  .t.t...  ..ttt..  ttttttt
    ttttttt  .t.t.t.  .wwtww.  .ccccc.
    .ttttt.  .ttt.t.  .ttttt.  .cgcgc.
    ..tlt..  ...ttt.  wwtttww  .ccccc.
    ...l...  ...t...  ttttttt  .cclcc.
    ...l...  ...t...  ...l...  .cclcc.
    """,
)
_WHEELS = _sprites(
    "wheels",
    """
    ...RR......RR...
    ..RssR....RssR..
    ..RssR....RssR..
    ...RR......RR...
    """,
)["wheels"]

_FIXED = {
    "k": "#262830", "g": "#6f7682", "s": "#b9c0c9", "w": "#f8f9fb", "y": "#ffe066",
    "b": "#c8ecff", "o": "#f28c1c", "L": "#a9692f", "l": "#6b3f1c", "c": "#efd3a0",
    "u": "#ffc21a", "m": "#e0379a", "r": "#55504e",
}  # fmt: skip
_LAND_INKS = "12345t"
"""High sky, low sky, far hills, near hills, ground, and what stands on the hills."""
_LANDS = {
    "meadow": "#79c2f2 #bfe4fa #8fcf86 #62b457 #7cc455 #2c7a3c",
    "desert": "#f2b272 #fbdfae #d98f5c #e6b56c #f0d08a #4d8f4a",
    "snow": "#8fa6c9 #c3d0e6 #f4f7fc #d6e2f2 #eef3fa #2f6257",
    "town": "#a79bd8 #ebcbdc #9a93b5 #817f9e #a5a3ab #b2553f",
}
_PAINTS = "#c8372d #2563b8 #1f8a5b #7a45a8 #13858f #8f2f4f"
_WHEEL_COLOURS = "#33363f #f0261c"
_GRAIN = 4


def _rgb(colours: str) -> Array:
    return np.array([ImageColor.getrgb(colour) for colour in colours.split()], np.float32)


def _codes(letters: str) -> list[int]:
    return list(letters.encode())


def _which(names: tuple[str, ...], table: Bools) -> list[int]:
    """For each scene, the position of the one of `names` that holds, or `len(names)` for none."""
    columns = table[:, [CONCEPTS.index(name) for name in names]]
    return list(np.where(columns.any(axis=1), columns.argmax(axis=1), len(names)).tolist())


def _palettes(table: Bools, rng: np.random.Generator) -> Array:
    """(scenes, 128, 3): the colour of each ink letter, with random paint and light."""
    count, paints = len(table), _rgb(_PAINTS)
    lands = np.stack([_rgb(colours) for colours in _LANDS.values()])
    palettes = np.zeros((count, 128, 3), np.float32)
    palettes[:, _codes("".join(_FIXED))] = _rgb(" ".join(_FIXED.values()))
    palettes[:, _codes(_LAND_INKS)] = lands[_which(BACKGROUNDS, table)]
    palettes[:, ord("R")] = _rgb(_WHEEL_COLOURS)[table[:, CONCEPTS.index("red_wheels")].astype(int)]
    for lit, shaded in "Ee", "Aa", "Op":
        palettes[:, ord(lit)] = paints[rng.integers(len(paints), size=count)]
        palettes[:, ord(shaded)] = 0.7 * palettes[:, ord(lit)]
    palettes *= rng.uniform(0.92, 1.04, (count, 1, 1)) + rng.uniform(-0.02, 0.02, (count, 1, 3))
    return palettes.clip(0, 255 - _GRAIN).astype(np.uint8)


def _landscapes(count: int, rng: np.random.Generator) -> NDArray[np.uint8]:
    """(scenes, H, W) inks of the sky, two ranges of hills and the ground."""
    rows = np.arange(HEIGHT, dtype=np.int8)[:, None]
    inks = np.full((count, HEIGHT, WIDTH), ord("1"), np.uint8)
    inks[:, 7:] = ord("2")
    for ink, level, swell in ("3", 13, 3.0), ("4", 19, 1.5):
        pace, phase = rng.uniform(0.06, 0.16, (count, 1, 1)), rng.uniform(0, 7, (count, 1, 1))
        ridge = (level + swell * np.sin(pace * np.arange(WIDTH) + phase)).astype(np.int8)
        np.copyto(inks, ord(ink), where=rows >= ridge)
    inks[:, 24:] = ord("5")
    return inks


def _compose(
    inks: Array, regions: Array, holds: dict[str, bool], dice: list[float], train: Sequence[str]
) -> list[Placed]:
    """Paint one scene over its (H, W) landscape. `dice` are uniform numbers that place things.

    `train` names the wagons from the last to the first. If it is empty, `holds` decides them.
    """

    def roll(sides: int) -> int:
        return int(dice.pop() * sides)

    def first(*names: str) -> str:
        return next((name for name in names[:-1] if holds[name]), names[-1])

    def stamp(sprite: Sprite, bottom: int, left: int, bits: int) -> None:
        height, width = sprite.inks.shape
        box = np.s_[bottom - height : bottom, left : left + width]
        np.copyto(inks[box], sprite.inks, where=sprite.solid)
        np.copyto(regions[box], bits, where=sprite.solid)

    land = first(*BACKGROUNDS, "town")
    regions[:] = BITS.get(land, 0)
    for third in range(3):
        stamp(_SCENERY[land], 19 + roll(4), 32 * third + roll(25), BITS.get(land, 0))
    side = roll(2)
    for half, name in enumerate(_SKY):
        if holds[name]:
            stamp(_SKY[name], 8 + roll(2), 48 * (half ^ side) + roll(41), BITS[name])

    rail = 28 + roll(3)
    inks[rail], regions[rail] = ord("r"), 0
    inks[rail + 1, ::3], regions[rail + 1, ::3] = ord("l"), 0
    pair = [first("tanker", "coach", "boxcar"), first("logs", "coal", "open")]
    wagons = list(train) or pair * (2 if holds["long"] else 1)
    length, wheels = BITS["long"] * holds["long"], BITS["red_wheels"] * holds["red_wheels"]
    left, placed = roll(WIDTH - 19 - 17 * len(wagons)), []
    while wagons:
        wagon = wagons.pop(0 if train else roll(len(wagons)))
        frame = "open" if wagon in _LOADS else wagon
        stamp(_WAGONS[frame], rail - 3, left, length | BITS.get(frame, 0))
        if wagon in _LOADS:
            stamp(_LOADS[wagon], rail - 8, left, BITS[wagon])
        stamp(_WHEELS, rail, left, length | wheels)
        placed.append((wagon, (left, rail - 14, left + 17, rail)))
        left += 17
    engine = first("steam", "diesel")
    stamp(_ENGINES[engine], rail - 3, left, BITS.get(engine, 0))
    stamp(_WHEELS, rail, left + 1, wheels)
    return [*placed, ("engine", (left, rail - 19, left + 20, rail))]


def paint(
    table: Bools, rng: np.random.Generator, trains: Sequence[Sequence[str]] = ()
) -> tuple[NDArray[np.uint8], NDArray[np.uint16], list[list[Placed]]]:
    """Draw a (scenes, CONCEPTS) table: (scenes, H, W, 3) images, (scenes, H, W) `BITS`, and each
    scene's vehicles. `trains` sets their wagons, from the last to the first."""
    count, vehicles = len(table), []
    palettes, inks = _palettes(table, rng), _landscapes(count, rng)
    images = rng.integers(_GRAIN, size=(count, HEIGHT, WIDTH, 3), dtype=np.uint8)
    regions = np.empty((count, HEIGHT, WIDTH), np.uint16)
    for at, row in enumerate(table):
        holds, dice = dict(zip(CONCEPTS, row.tolist(), strict=True)), rng.random(20).tolist()
        vehicles.append(_compose(inks[at], regions[at], holds, dice, trains[at] if trains else ()))
        images[at] += palettes[at].take(inks[at], axis=0)
    return images, regions, vehicles
