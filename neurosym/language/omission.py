"""Omission scores: what a word does, seen by leaving it out (Kádár et al. 2017)."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from neurosym.core.arrays import Ints
from neurosym.core.bank import Concept, ConceptBank
from neurosym.data.arguments import Model, TextModel, Texts
from neurosym.data.samples import Samples
from neurosym.data.text import Sentence, load_sentences
from neurosym.language.units import TextUnits, chunks, strongest
from neurosym.network.capture import capture

MOST_OMISSIONS = 40
"""In marking a longer text, neighbouring words are left out together."""
MOST_WORDS = 200
"""Only the start of a longer text is marked."""


def omission_scores(
    model: TextModel,
    sentences: Texts,
    layer: int,
    units: Iterable[int] | None = None,
    *,
    kind: str = "neurons",
    pooling: str = "max",
    longest: int = 2,
    top: int = 10,
) -> pd.DataFrame:
    """The phrases of up to `longest` words whose removal moves each unit most.

    Each unit is studied on its `top` sentences, and `score` is the fall in its pooled value. With
    no `units`, every sentence is used and `score` is the paper's: 1 less the cosine between the
    whole layer with and without the phrase. Rows are means over a phrase's `count` places, largest
    first; `gain` is what a phrase adds to the best of its own words.
    """
    chosen, loaded = TextUnits.of(model, layer, kind, units), load_sentences(sentences)
    whole = chosen.on_texts([s.text for s in loaded], pooling, "Reading the sentences")
    studied: dict[str, Ints]
    if units is None:
        studied = {f"{kind}_{layer}": np.arange(len(loaded))}
    else:
        studied = {name: strongest(whole[:, at], top) for at, name in enumerate(chosen.names)}
    cuts = [
        (at, *chunk)
        for at in np.unique(np.concatenate(list(studied.values()))).tolist()
        for chunk in chunks(loaded[at], longest)
        if chunk[1] < len(loaded[at].spans)
    ]
    places = pd.DataFrame(cuts, columns=["at", "first", "words", "phrase"])
    places["sentence"] = [loaded[at].text for at, *_ in cuts]
    texts = [loaded[at].without(first, count) for at, first, count, _ in cuts]
    before, after = whole[places["at"].tolist()], chosen.on_texts(texts, pooling, "Omitting words")
    scores = before - after
    if units is None:
        lengths = np.linalg.norm(before, axis=1) * np.linalg.norm(after, axis=1)
        scores = 1 - ((before * after).sum(1) / lengths.clip(1e-30))[:, None]
    tables = [
        _by_phrase(places.assign(unit=name, score=scores[:, at])[places["at"].isin(rows)])
        for at, (name, rows) in enumerate(studied.items())
    ]
    return pd.concat(tables, ignore_index=True)


def _by_phrase(places: pd.DataFrame) -> pd.DataFrame:
    alone = places[places["words"] == 1].set_index(["at", "first"])["score"].to_dict()
    best_part = [
        max(alone[at, first + k] for k in range(words)) if words > 1 else 0.0
        for at, first, words in places[["at", "first", "words"]].to_numpy().tolist()
    ]
    places = places.assign(gain=places["score"] - best_part, phrase=places["phrase"].str.lower())
    table = (
        places.sort_values("score", ascending=False, kind="stable")
        .groupby(["unit", "phrase", "words"], as_index=False)
        .agg(
            score=("score", "mean"),
            gain=("gain", "mean"),
            count=("score", "size"),
            sentence=("sentence", "first"),
        )
    )
    return table.sort_values("score", ascending=False, key=abs, kind="stable")


class ScoredText(NamedTuple):
    """A piece of a text, and how much a concept's log-odds fall without it."""

    text: str
    score: float


def mark_words(model: Model, concept: Concept, texts: Sequence[str]) -> list[list[ScoredText]]:
    """Each text as pieces that spell it: its words with their omission scores, and the gaps at 0.

    This works for a concept at any layer of any text model, also one that has no tokens left.
    """
    sentences = [Sentence.of(text) for text in texts]
    cuts = [_cuts(sentence) for sentence in sentences]
    shorter = [s.without(*cut) for s, some in zip(sentences, cuts, strict=True) for cut in some]
    seen = capture(model, Samples.of([*texts, *shorter]), [concept.tap], "Marking words")
    odds = ConceptBank((concept,)).log_odds({concept.tap: next(iter(seen.activations.values()))})
    without, marked = iter(odds[len(texts) :, 0].tolist()), []
    for sentence, some, full in zip(sentences, cuts, odds[:, 0].tolist(), strict=False):
        pieces, done = [], 0
        for first, count in some:
            start, end = sentence.spans[first][0], sentence.spans[first + count - 1][1]
            pieces += [ScoredText(sentence.text[done:start], 0.0)]
            pieces += [ScoredText(sentence.text[start:end], full - next(without))]
            done = end
        marked.append(
            [piece for piece in (*pieces, ScoredText(sentence.text[done:], 0.0)) if piece.text]
        )
    return marked


def _cuts(sentence: Sentence) -> list[tuple[int, int]]:
    words = min(len(sentence.spans), MOST_WORDS)
    size = max(1, -(-words // MOST_OMISSIONS))
    return [(first, min(size, words - first)) for first in range(0, words, size)]
