"""What the methods for single text units share: which units, and their values on sentences."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from neurosym.core.arrays import Floats, Ints
from neurosym.core.errors import InputError
from neurosym.core.progress import step
from neurosym.data.arguments import TextModel
from neurosym.data.text import Sentence
from neurosym.language.engine.transformer import Site, Transformer, as_transformer
from neurosym.network.capture import allocate
from neurosym.network.layers import pool
from neurosym.network.memory import within_memory


@dataclass(frozen=True, eq=False)
class TextUnits:
    """Some channels of one site."""

    network: Transformer
    site: Site
    indices: Ints
    width: int
    """How many channels the site has."""

    @classmethod
    def of(cls, model: TextModel, layer: int, kind: str, units: Iterable[int] | None) -> TextUnits:
        """None stands for every unit."""
        network = as_transformer(model)
        site = network.site(layer, kind)
        width = network.read(network.encode(["a"])[0], [site])[0].shape[2]
        listed = range(width) if units is None else units if isinstance(units, Iterable) else ()
        indices = np.array(list(dict.fromkeys(listed)))
        if indices.dtype.kind not in "iu" or indices.min() < 0 or indices.max() >= width:
            raise InputError(
                f"Give units of layer {layer} as a list of numbers from 0 to {width - 1}."
            )
        return cls(network, site, indices, width)

    @property
    def names(self) -> list[str]:
        return [self.site.unit(index) for index in self.indices]

    @within_memory
    def on_words(self, sentences: Sequence[Sentence], title: str) -> Floats:
        """(words of all sentences in turn, units): the highest among a word's tokens."""
        starts = np.cumsum([0, *(len(sentence.spans) for sentence in sentences)])
        table = allocate((int(starts[-1]), len(self.indices)))
        with step(title, len(sentences)) as advance:
            for at, values in self.network.words(sentences, [self.site], "max"):
                table[starts[at] : starts[at + 1]] = values[0].numpy()[:, self.indices]
                advance(1)
        return table

    @within_memory
    def on_texts(self, texts: Sequence[str], pooling: str, title: str) -> Floats:
        """(texts, units), pooled over the tokens that stand for text. With none, a row is 0."""
        distinct, back = np.unique(np.array(texts, object), return_inverse=True)
        table = allocate((len(distinct), len(self.indices)))
        with step(title, len(distinct)) as advance:
            for rows, batch, offsets in self.network.batches(distinct.tolist()):
                with self.network.autocast():
                    maps = self.network.read(batch, [self.site])[0].mT
                real = offsets[..., 1] > offsets[..., 0]
                pooled = pool(maps, pooling, real).where(real.any(1, keepdim=True), 0)
                table[rows] = pooled.cpu().numpy()[:, self.indices]
                advance(len(rows))
        return table[back]


def strongest(values: Floats, count: int) -> Ints:
    """The positions of the highest values, highest first."""
    if count < 1:
        raise InputError(f"Ask for 1 or more sentences and phrases, not {count}.")
    return np.argsort(-values, kind="stable")[:count]


def chunks(sentence: Sentence, longest: int) -> list[tuple[int, int, str]]:
    """(first word, words, text) for each run of up to `longest` words."""
    if longest < 1:
        raise InputError(f"A phrase has 1 or more words, not {longest}.")
    spans = sentence.spans
    return [
        (first, count, sentence.text[spans[first][0] : spans[first + count - 1][1]])
        for count in range(1, longest + 1)
        for first in range(len(spans) - count + 1)
    ]
