"""Concept alignment by replicated text: the phrases that drive a unit alone (Na et al. 2019)."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import cycle, islice

import numpy as np
import pandas as pd

from neurosym.core import stats
from neurosym.data.arguments import TextModel, Texts
from neurosym.data.text import Sentence, joined_text, load_sentences
from neurosym.data.word_lists import mentions
from neurosym.language.units import TextUnits, chunks, strongest


def align_units(
    model: TextModel,
    sentences: Texts,
    layer: int,
    units: Iterable[int],
    *,
    kind: str = "neurons",
    longest: int = 2,
    top: int = 10,
    keep: int = 3,
) -> pd.DataFrame:
    """The `keep` phrases with which each unit aligns best.

    Candidates are the runs of up to `longest` words in the unit's `top` sentences. Each is repeated
    to the corpus's mean length, and `alignment` is the unit's mean value on that text. The other
    sentences are the check: `count` of them have the phrase, `selectivity` is how much higher the
    unit is on those as a share of its range, and `auc` is how well it tells them from the rest.
    """
    chosen, loaded = TextUnits.of(model, layer, kind, units), load_sentences(sentences)
    texts = [sentence.text for sentence in loaded]
    values = chosen.on_texts(texts, "mean", "Reading the sentences")
    best = [strongest(column, top) for column in values.T]
    candidates = [
        sorted({phrase for at in rows for *_, phrase in chunks(loaded[at], longest)})
        for rows in best
    ]
    length = max(2, round(np.mean([len(sentence.spans) for sentence in loaded])))
    phrases = sorted({phrase for some in candidates for phrase in some})
    repeated = [joined_text(islice(cycle(_pieces(phrase)), length)) for phrase in phrases]
    alignment = dict(zip(phrases, chosen.on_texts(repeated, "mean", "Replicating"), strict=True))

    rows = []
    for at, (name, some) in enumerate(zip(chosen.names, candidates, strict=True)):
        degrees = np.array([alignment[phrase][at] for phrase in some])
        others = np.delete(values[:, at], best[at])
        for phrase in (some[one] for one in strongest(degrees, keep)):
            has = np.delete(np.array(mentions([phrase], texts)), best[at])
            testable = has.any() and not has.all() and np.ptp(others) > 0
            rise = (
                (others[has].mean() - others[~has].mean()) / np.ptp(others) if testable else np.nan
            )
            auc = stats.auc(others, has).value
            rows.append((name, phrase, alignment[phrase][at], rise, auc, int(has.sum())))
    return pd.DataFrame(
        rows, columns=["unit", "phrase", "alignment", "selectivity", "auc", "count"]
    )


def _pieces(phrase: str) -> list[str]:
    """A phrase cut at its spaces, or into its words in a script that has none."""
    words = Sentence.of(phrase).words
    return words if joined_text(words) == phrase else phrase.split()
