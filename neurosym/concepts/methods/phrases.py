"""Discover the words, phrases and topics of texts. Each is exact, and named by its own words."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
from scipy import sparse
from scipy.special import chdtri

from neurosym.concepts.detection import Observed
from neurosym.concepts.methods.defined import defined_concepts
from neurosym.core.arrays import Floats, evenly
from neurosym.core.bank import Concept, ConceptBank, Tap
from neurosym.core.definitions import WordTest
from neurosym.core.progress import step
from neurosym.data.word_boundaries import WORD
from neurosym.data.word_lists import folded, spans, text_sides

FEWEST_TERMS, MOST_TERMS, TOPICS = 16, 40, 8
_MOST_TEXTS, _MOST_CANDIDATES = 20_000, 30_000
_FEWEST_TEXTS = 4
_LONGEST_PHRASE = 3
_AXES, _TOPIC_WORDS, _MOST_CLUSTERED = 64, (3, 10), 1500
_SENTENCES, _CONTEXT = 4, 60


def text_concepts(
    seen: Observed, tap: Tap, seed: int, columns: Sequence[str] = (), known: Iterable[str] = ()
) -> ConceptBank:
    """The terms that best account for the network's outputs, and the topics that its layer has.

    `columns` are what the two texts of a pair are called. `known` words have a concept already.
    """
    captured = seen.captured
    rows, sides = evenly(np.arange(len(captured)), _MOST_TEXTS), text_sides(captured.samples)
    with step("Looking for words, phrases and topics"):
        terms, table = _candidates([[texts[at] for at in rows] for texts in sides])
        logits = captured.logits[rows]
        found = [terms[at] for at in _selected(table, logits, terms)]
        topics = list(_topics(table, terms, captured.activations[tap][rows], logits, seed))
    listed, columns = set(folded(known)), columns or ("text 1", "text 2")
    named = {
        _name(test, columns): test for test in (*found, *topics) if listed.isdisjoint(test.words)
    }
    bank = defined_concepts(seen, named, tap, seed)
    return ConceptBank(tuple(_shown(concept, named[concept.name], sides) for concept in bank))


def _phrases(text: str) -> Iterator[str]:
    """Every word and mark, and every run of a few words that only spaces part."""
    text = text.lower()
    run: list[int] = []
    last = 0
    for start, end in (word.span() for word in WORD.finditer(text)):
        if not text[start].isalnum():
            run = []
            yield text[start:end]
            continue
        run = [*run[1 - _LONGEST_PHRASE :], start] if text[last:start] in ("", " ") else [start]
        yield from (text[first:end] for first in run)
        last = end


def _candidates(sides: Sequence[Sequence[str]]) -> tuple[list[WordTest], sparse.csc_array]:
    """The terms that are neither rare nor everywhere, and (texts, terms) of 0 and 1."""
    from sklearn.feature_extraction.text import CountVectorizer

    terms: list[WordTest] = []
    tables = [sparse.csc_array((len(sides[0]), 0), dtype=np.float32)]
    for side, texts in enumerate(sides):
        counter = CountVectorizer(analyzer=_phrases, binary=True, dtype=np.float32)
        if not any(map(str.strip, texts)):
            continue
        table = sparse.csc_array(counter.fit_transform(texts))
        counts = np.minimum(table.sum(0), len(texts) - table.sum(0))
        kept = np.argsort(-counts, kind="stable")[:_MOST_CANDIDATES]
        kept = kept[counts[kept] >= min(_FEWEST_TEXTS, len(texts) // 4)]
        which = side if len(sides) > 1 else None
        terms += [WordTest((term,), which) for term in counter.get_feature_names_out()[kept]]
        tables.append(table[:, kept])
    return terms, sparse.hstack(tables, format="csc")


def _selected(table: sparse.csc_array, logits: Floats, terms: Sequence[WordTest]) -> list[int]:
    """Forward selection: each term explains the most of what the earlier ones left of the logits.

    So a phrase is taken only where it says more than its words do. A term must also pay for being
    picked from the list, and a rare one costs more, since there are many of those to fit noise.
    """
    left = (logits - logits.mean(1, keepdims=True)).astype(float)
    left -= left.mean(0)
    counts = table.sum(0).astype(float)
    spare = counts * (1 - counts / len(left))  # Of each term's variance, what is not yet spanned.
    price = 2 * np.log(np.searchsorted(np.sort(-spare), -spare, "right"))
    price += [len(WORD.findall(term.words[0])) for term in terms]
    basis = np.zeros((len(left), 0))
    chosen: list[int] = []
    while len(chosen) < min(MOST_TERMS, len(left) // 3) and (free := spare > 0.5).any():
        explained = np.square(table.T @ left).sum(1) / spare.clip(0.5)
        gains = np.where(
            free, len(left) * explained / (np.square(left).sum() + 1e-12) - price, -np.inf
        )
        if gains.max() <= 0 and len(chosen) >= FEWEST_TERMS:
            break
        chosen.append(best := int(gains.argmax()))
        axis = table[:, [best]].toarray()[:, 0] - counts[best] / len(left)
        axis -= basis @ (basis.T @ axis)
        axis /= np.linalg.norm(axis)
        basis = np.column_stack([basis, axis])
        left -= np.outer(axis, axis @ left)
        spare -= np.square(table.T @ axis)
    return chosen


def _topics(
    table: sparse.csc_array,
    terms: Sequence[WordTest],
    activations: Floats,
    logits: Floats,
    seed: int,
) -> Iterator[WordTest]:
    """Groups of words whose texts lie in one direction in the layer, once the outputs are out.

    With the outputs in, a topic would be all the words for one class, and explain nothing.
    """
    from scipy.cluster.hierarchy import fcluster, linkage
    from sklearn.utils.extmath import randomized_svd

    outputs = np.linalg.qr(np.column_stack([np.ones(len(logits)), logits]))[0]
    rest = activations - outputs @ (outputs.T @ activations)
    axes, sizes, _ = randomized_svd(rest, min(_AXES, *rest.shape), random_state=seed)
    axes = axes[:, sizes > 1e-3 * np.linalg.norm(activations - activations.mean(0))]
    counts = table.sum(0)
    # Each is a standard normal vector for a word that has nothing to do with the layer.
    leanings = (table.T @ axes) * np.sqrt(len(axes) / counts)[:, None]
    strength = np.square(leanings).sum(1)
    words = np.array([term.words[0].isalpha() for term in terms], bool) & (counts < len(axes) / 10)
    clear = np.flatnonzero(words & (strength > chdtri(axes.shape[1], 1 / max(len(terms), 1))))
    clear = clear[np.argsort(-strength[clear])][:_MOST_CLUSTERED]
    if len(clear) < _TOPIC_WORDS[0]:
        return
    groups = fcluster(linkage(leanings[clear], "average", "cosine"), 0.4, "distance")
    keys = [(group, terms[at].side) for group, at in zip(groups, clear.tolist(), strict=True)]
    members = [
        clear[[key == one for key in keys]][: _TOPIC_WORDS[1]] for one in dict.fromkeys(keys)
    ]
    members = [group for group in members if len(group) >= _TOPIC_WORDS[0]]
    for group in sorted(members, key=lambda group: -strength[group].sum())[:TOPICS]:
        yield WordTest(tuple(chain(*(terms[at].words for at in group))), terms[group[0]].side)


def _name(test: WordTest, columns: Sequence[str]) -> str:
    words = "/".join(test.words[:3])
    return words if test.side is None else f"{words} in {columns[test.side]}"


def _shown(concept: Concept, test: WordTest, sides: Sequence[Sequence[str]]) -> Concept:
    """The concept with its kind, and with a few passages that have it."""
    passages: dict[str, None] = {}
    for text in sides[test.side or 0]:
        for start, end in spans(test.words, text)[:1]:
            before, after = text[:start], text[end:]
            before = before if start <= _CONTEXT else "…" + before[-_CONTEXT:].split(" ", 1)[-1]
            after = after if len(after) <= _CONTEXT else after[:_CONTEXT].rsplit(" ", 1)[0] + "…"
            passages[before + text[start:end] + after] = None
        if len(passages) == _SENTENCES:
            break
    phrase = len(WORD.findall(test.words[0])) > 1
    kind = "topic" if len(test.words) > 1 else "phrase" if phrase else "word"
    return replace(concept, details={"kind": kind, "sentences": list(passages)})
