"""What there is to look at: pictures with heat maps, or texts with their words marked."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from markupsafe import Markup
from PIL import Image
from torch import Tensor

from neurosym.concepts.localisation import heat_maps
from neurosym.concepts.patches import as_seen, patch_photos
from neurosym.core.arrays import Floats
from neurosym.core.bank import Concept
from neurosym.core.errors import NeurosymError
from neurosym.language.omission import MOST_OMISSIONS, mark_words
from neurosym.network.cache import Cache, key
from neurosym.report.budget import STRIP, spread
from neurosym.report.html import data_uri
from neurosym.report.sections import View
from neurosym.report.subject import Subject

Spot = tuple[int, str]
"""A row, and a concept to point out in it."""
_SIDE, _EXAMPLE_SIDE, _DRAWN_SIDE, _GRID = 192, 112, 96, 24
_VEIL = {
    0.0: (14, 12, 44, 215),
    0.3: (60, 20, 90, 180),
    0.65: (255, 130, 30, 100),
    1.0: (255, 225, 90, 70),
}
_FEWEST_TEXT_PASSES = 300


class Exhibits:
    """An audit's samples and concept examples. Whatever cannot be shown is left out."""

    def __init__(self, audit: Subject) -> None:
        self.audit, self.network = audit, audit.seen.network
        self.samples = audit.seen.captured.samples
        example = self.network.example
        self.kind = "other"
        if isinstance(example, Tensor) and example.ndim == 4 and example.shape[1] in (1, 3):
            self.kind = "picture"
        elif self.network.tokenizer is not None and isinstance(self.samples[0], str):
            self.kind = "text"
        self.sample = cache(lambda row: self._shown(self.samples, row, _SIDE))
        self.problems: dict[str, None] = {}

    def _shown(self, samples: Any, at: int, side: int) -> View:
        if self.kind == "text":
            return {"text": samples[at]}
        if self.kind == "picture":
            with suppress(NeurosymError, OSError):
                return _picture(as_seen(self.network, samples[at]), side)
        return {}

    def examples(self, concept: Concept) -> list[View]:
        """What a concept was learnt from: a few of its examples, or its typical patches."""
        given = self.audit.examples
        if self.kind == "picture" and concept.details.get("patches"):
            with suppress(NeurosymError, OSError):
                patches = patch_photos(self.network, concept, self.audit.seen, STRIP)
                return [_picture(patch, _EXAMPLE_SIDE) for patch in patches]
        if given is None or concept.name not in given.names:
            return []
        starts = np.cumsum([0, *map(len, given.sets)])
        rows = spread(given.marks[:, given.names.index(concept.name)] == 1)
        parts = np.searchsorted(starts, rows, "right") - 1
        shown = (
            self._shown(given.sets[part], row - starts[part], _EXAMPLE_SIDE)
            for row, part in zip(rows, parts, strict=True)
        )
        return list(filter(None, shown))

    def spots(self, wishes: Iterable[Spot], passes: int) -> dict[Spot, View]:
        """A heat map or marked words for the first wishes, as far as `passes` go."""
        wanted = [spot for spot in dict.fromkeys(wishes) if self.sample(spot[0])]
        costs = [1] * len(wanted)
        if self.kind == "text":
            costs = [1 + min(len(self.samples[row].split()), MOST_OMISSIONS) for row, _ in wanted]
            passes = max(passes, _FEWEST_TEXT_PASSES)
        rows = defaultdict(list)
        for (row, name), spent in zip(wanted, accumulate(costs), strict=True):
            if spent <= passes:
                rows[name].append(row)
        found = {}
        with Cache() as kept:
            for name, some in rows.items():
                for row, values in self._measured(self.audit.bank[name], some, kept).items():
                    text = self.sample(row).get("text")
                    found[row, name] = _overlay(values) if text is None else _marked(text, values)
        return {spot: found[spot] for spot in wanted if spot in found}

    def _measured(self, concept: Concept, rows: list[int], kept: Cache) -> Mapping[int, Floats]:
        """Kept by the sample and by what the network made of it, which stands for the weights."""
        captured = self.audit.seen.captured
        detector = concept.tap, concept.weights.tobytes(), concept.scale
        tables = captured.activations[concept.tap], captured.logits
        keys = {
            row: key("spot", *detector, self.sample(row), *(t[row].tobytes() for t in tables))
            for row in rows
        }
        values = {row: stored[0] for row in rows if (stored := kept.get([keys[row]]))}
        if missing := [row for row in rows if row not in values]:
            try:
                values |= zip(missing, self._measure(concept, missing), strict=True)
            except (NeurosymError, RuntimeError) as error:
                # A model need not be differentiable to be audited.
                self.problems[str(error).partition("\n")[0]] = None
            else:
                kept.put({keys[row]: values[row] for row in missing})
        return values

    def _measure(self, concept: Concept, rows: Sequence[int]) -> list[Floats]:
        """For a picture a flat square grid; for a text each piece's length and score in turn."""
        if self.kind == "text":
            texts = mark_words(self.network, concept, [self.samples[row] for row in rows])
            pieces = ([(len(text), score) for text, score in marks] for marks in texts)
            return [np.array(some, np.float32).ravel() for some in pieces]
        maps = heat_maps(self.network, concept, self.samples.take(rows))
        small = (
            Image.fromarray(heat).resize((_GRID, _GRID), Image.Resampling.BOX) for heat in maps
        )
        return [np.array(grid).ravel() for grid in small]


def _picture(photo: Image.Image, side: int) -> View:
    """A small drawing is kept pixel for pixel; anything else is compressed as a photo."""
    drawn, longest = max(photo.size) <= _DRAWN_SIDE, max(photo.size)
    side = longest if drawn else min(side, longest - 1)
    size = [max(1, round(length * side / longest)) for length in photo.size]
    return {"uri": Markup(data_uri(photo, side)), "size": size, "drawn": drawn}


def _overlay(grid: Floats) -> View:
    """A veil for the picture, bright where the concept is found and dark where it is not."""
    grid = np.nan_to_num(grid).reshape(_GRID, _GRID)
    low, high = np.percentile(grid, [15, 92])
    heat = (grid - low) / max(high - low, 1e-9)
    colours = np.array(list(_VEIL.values())).T
    veil = np.stack([np.interp(heat, list(_VEIL), channel) for channel in colours], -1)
    return {"veil": Markup(data_uri(Image.fromarray(veil.astype(np.uint8))))}


def _marked(text: str, values: Floats) -> View:
    """Pieces of the text, each with its strength from 0 to 4."""
    lengths, scores = np.nan_to_num(values).reshape(-1, 2).T
    strengths = np.rint(4 * scores.clip(0) / scores.max(initial=0.5)).astype(int).tolist()
    edges = pairwise([0, *np.cumsum(lengths.astype(int))])
    return {"marks": [(text[a:b], s) for (a, b), s in zip(edges, strengths, strict=True)]}
