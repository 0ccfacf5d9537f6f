"""What there is to look at: pictures with heat maps, texts with their words marked, or rows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import Any, Literal

import numpy as np
from PIL import Image
from torch import Tensor

from neurosym.concepts.localisation import concept_maps
from neurosym.concepts.patches import as_seen, patch_photos
from neurosym.core.arrays import Floats
from neurosym.core.bank import Concept
from neurosym.core.columns import ColumnTest
from neurosym.core.definitions import WordTest
from neurosym.core.errors import NeurosymError
from neurosym.data.frames import Row
from neurosym.data.images import open_photo, to_rgb
from neurosym.data.word_lists import spans, text_sides
from neurosym.language.omission import MOST_OMISSIONS, mark_words
from neurosym.network.batching import Reader
from neurosym.network.cache import Cache, key
from neurosym.report import pictures
from neurosym.report.budget import STRIP, spread
from neurosym.report.subject import Subject, View

Spot = tuple[int, str]
"""A row, and a concept to point out in it."""
_SIDE, _EXAMPLE_SIDE, _MOST_CELLS = 200, 96, 60
_FEWEST_TEXT_PASSES = 300
_BETWEEN_TEXTS = "\n"


class Exhibits:
    """An audit's samples and concept examples. Whatever cannot be shown is left out."""

    def __init__(self, subject: Subject) -> None:
        self.subject, self.network = subject, subject.seen.network
        self.samples = subject.seen.captured.samples
        example = self.network.example
        self.kind: Literal["picture", "text", "row", "other"] = "other"
        if isinstance(self.samples[0], Row):
            self.kind = "row"
        elif isinstance(example, Tensor) and example.ndim == 4 and example.shape[1] in (1, 3):
            self.kind = "picture"
        elif text_sides(self.samples.take([0])):
            self.kind = "text"
        self.sample = cache(lambda row: self._shown(self.samples, row, _SIDE))
        self._reader = cache(lambda samples: Reader(self.network, samples, 1, many=True))
        self.problems: dict[str, None] = {}
        self._values: dict[Spot, Floats] = {}

    def _photo(self, samples: Any, at: int) -> Image.Image | None:
        with suppress(NeurosymError, OSError):
            if self.kind != "picture" or (seen := self._reader(samples).read(at).input) is None:
                return None
            if isinstance(seen, np.ndarray):
                return Image.merge("RGB", list(map(Image.fromarray, seen)))
            return as_seen(self.network, seen)
        return None

    def _shown(self, samples: Any, at: int, side: int) -> View:
        if self.kind == "text":
            item = samples[at]
            return {"text": item if isinstance(item, str) else _BETWEEN_TEXTS.join(item)}
        if self.kind == "row":
            cells = list(samples[at].cells().items())[:_MOST_CELLS]
            return {"cells": [(k, f"{v:g}" if isinstance(v, float) else str(v)) for k, v in cells]}
        return pictures.picture(photo, side) if (photo := self._photo(samples, at)) else {}

    def whole(self, row: int) -> View:
        """The picture before any crop, which is what the boxes of objects refer to."""
        if not self.sample(row).get("uri") or isinstance(
            item := self.samples[row], Tensor | np.ndarray
        ):
            return self.sample(row)
        photo = open_photo(item) if isinstance(item, Path) else item
        return pictures.picture(to_rgb(photo), _SIDE) if isinstance(photo, Image.Image) else {}

    def concept(self, concept: Concept) -> View:
        """What defines a concept: its typical patches or some examples, and a thumbnail."""
        title, views, thumbnail = "Learnt from examples such as", [], None
        given, earlier = self.subject.examples, self.subject.earlier_pictures.get(concept.name, {})
        if self.kind == "picture" and concept.details.get("patches"):
            with suppress(NeurosymError, OSError):
                patches = patch_photos(self.network, concept, self.subject.seen, STRIP)
                title, thumbnail = "Its typical patches", pictures.thumbnail(patches[0])
                views = [pictures.picture(patch, _EXAMPLE_SIDE) for patch in patches]
        elif given is not None and concept.name in given.names:
            starts = np.cumsum([0, *map(len, given.sets)])
            rows = spread(given.labels[:, given.names.index(concept.name)] == 1)
            parts = np.searchsorted(starts, rows, "right") - 1
            sources = [(given.sets[p], r - starts[p]) for r, p in zip(rows, parts, strict=True)]
            views = list(filter(None, (self._shown(*one, _EXAMPLE_SIDE) for one in sources)))
        else:
            title, views = earlier.get("title", title), earlier.get("views", [])
        thumbnail = (
            thumbnail or self._strongest(concept) or next((v.get("uri") for v in views), None)
        )
        return {"title": title, "views": views, "thumbnail": thumbnail}

    def _strongest(self, concept: Concept) -> str | None:
        """A thumbnail of where the concept is at its strongest in the data."""
        if self.kind != "picture":
            return None
        holds = self.subject.facts.column(concept.name)
        for row in self.subject.strongest(concept.name, holds)[:1]:
            if photo := self._photo(self.samples, row):
                self.spots([(row, concept.name)], 1)
                return pictures.thumbnail(photo, self._values.get((row, concept.name)))
        return None

    def spots(self, wishes: Iterable[Spot], passes: int) -> dict[Spot, View]:
        """A heat map or marked words for the first wishes, as far as `passes` go."""
        bank = self.subject.bank
        if self.kind not in ("picture", "text"):
            return {
                (row, name): pictures.column_first(cells, test.column)
                for row, name in wishes
                if isinstance(test := bank[name].definition, ColumnTest)
                if (cells := self.sample(row).get("cells"))
            }
        wanted = [spot for spot in dict.fromkeys(wishes) if self.sample(spot[0])]
        found = {
            (row, name): pictures.underlined(text, spans(test.words, text))
            for row, name in wanted
            if isinstance(test := bank[name].definition, WordTest)
            if (text := self.sample(row).get("text"))
        }
        wanted = [spot for spot in wanted if spot not in found]
        costs = [1] * len(wanted)
        if self.kind == "text":
            wanted = [spot for spot in wanted if isinstance(self.samples[spot[0]], str)]
            costs = [1 + min(len(self.samples[row].split()), MOST_OMISSIONS) for row, _ in wanted]
            passes = max(passes, _FEWEST_TEXT_PASSES)
        rows = defaultdict(list)
        for (row, name), spent in zip(wanted, accumulate(costs), strict=True):
            if spent <= passes and (row, name) not in self._values:
                rows[name].append(row)
        with Cache() as kept:
            for name, some in rows.items():
                measured = self._measured(bank[name], some, kept)
                self._values |= {(row, name): values for row, values in measured.items()}
        for spot in filter(self._values.__contains__, wanted):
            text, values = self.sample(spot[0]).get("text"), self._values[spot]
            found[spot] = pictures.veil(values) if text is None else pictures.marked(text, values)
        return found

    def _measured(self, concept: Concept, rows: list[int], kept: Cache) -> Mapping[int, Floats]:
        """Kept by the sample and by what the network made of it, which stands for the weights."""
        captured = self.subject.seen.captured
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
        maps = concept_maps(self.network, concept, self.samples.take(rows))
        size = pictures.GRID, pictures.GRID
        small = (Image.fromarray(heat).resize(size, Image.Resampling.BOX) for heat in maps)
        return [np.array(grid).ravel() for grid in small]
