"""Formulas over words and tags for the units of a language model (Mu and Andreas 2020)."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import sympy
from scipy import sparse

from neurosym.concepts.evidence.readability import readability
from neurosym.core.arrays import Bools
from neurosym.core.asp import Atom
from neurosym.core.bank import Concept, ConceptBank, Tap
from neurosym.core.errors import InputError
from neurosym.data.arguments import TextModel, Texts
from neurosym.data.text import Sentence, load_sentences
from neurosym.language.units import TextUnits
from neurosym.network.capture import capture
from neurosym.network.model import Network
from neurosym.network.tracing import trace
from neurosym.units.formulas import DETECTOR, HOLDOUT, ROTATIONS, find_formulas, split
from neurosym.units.search import formula_text

FEWEST_USES = 3
MOST_CONCEPTS = 2000
TOP = 0.01
"""The share of words on which a unit counts as active."""
_CHECKED_SENTENCES = 200


@dataclass(frozen=True, eq=False)
class TextFormulas:
    """What each unit responds to."""

    table: pd.DataFrame
    """`name`, `unit`, `formula` (sympy), held-out `iou` and `verdict`, as `dissect` gives them."""
    units: TextUnits = field(repr=False)
    held_out: tuple[Sentence, ...] = field(repr=False)
    lists: Mapping[str, frozenset[str]] = field(repr=False)

    def atoms(self) -> tuple[Atom, ...]:
        """`formula(Unit,Text)` and `iou(Unit,Percent)` for each unit that is a `detector`."""
        found = self.table[self.table["verdict"] == DETECTOR]
        return tuple(
            atom
            for name, formula, iou in found[["name", "formula", "iou"]].to_numpy()
            for atom in (("formula", name, formula_text(formula)), ("iou", name, round(100 * iou)))
        )

    def bank(self) -> ConceptBank:
        """A concept for each detector, which holds of a text where the unit is active on a token.

        Its AUC says how well that agrees with the formula holding of some word, on held-out texts.
        """
        sentences = self.held_out[:_CHECKED_SENTENCES]
        found = self.table[self.table["verdict"] == DETECTOR]
        if found.empty:
            return ConceptBank(())
        network, texts = self.units.network, [sentence.text for sentence in sentences]
        traced = trace(Network(network.module, tokenizer=network.tokenizer), texts)
        layer = traced.layer(network.layer_name(self.units.site))
        tap, digest = Tap(layer.name, "max"), traced.digest(layer)
        values = capture(traced, texts, [tap]).activations[tap]
        described = [_describe(sentence, self.lists) for sentence in sentences]
        concepts = []
        for row in found.to_dict("records"):
            test = _predicate(row["formula"])
            truth = np.array([any(map(test, words)) for words in described])
            column, axis = values[:, row["unit"]], np.zeros(values.shape[1], np.float32)
            axis[row["unit"]] = 1
            active = column.astype(float) >= row["threshold"]
            cut = row["threshold"]
            if active.any() and not active.all():
                cut = (column[active].min() + column[~active].max()) / 2
            concepts.append(
                Concept(
                    f"{row['name']} {formula_text(row['formula'])}",
                    tap,
                    axis,
                    float(cut),
                    float(column.std()) / 4 or 1.0,
                    direction=axis,
                    source="dissection",
                    model=digest,
                    threshold_from="labels",
                    evidence=readability(column, truth),
                )
            )
        return ConceptBank(tuple(concepts))


def dissect_text(
    model: TextModel,
    sentences: Texts,
    layer: int,
    units: Iterable[int] | None = None,
    *,
    kind: str = "neurons",
    lists: Mapping[str, Iterable[str]] | None = None,
    max_length: int = 3,
    top: float = TOP,
    seed: int = 0,
) -> TextFormulas:
    """A formula for each unit, chosen on some sentences and scored on the rest.

    It may cite a word (`word=not`), a CoNLL-U tag (`pos=NOUN`, `tense=Past`), one of the word
    `lists`, `first`, `capital`, and the same of a neighbour (`previous:pos=DET`, `next:word=of`).
    """
    chosen, loaded = TextUnits.of(model, layer, kind, units), load_sentences(sentences)
    folded = {name: frozenset(map(str.casefold, words)) for name, words in (lists or {}).items()}
    held = split(len(loaded), HOLDOUT, seed)
    lengths = [len(sentence.spans) for sentence in loaded]
    held_words = np.repeat(held, lengths)
    # The baseline rotates the units that are read, and a handful would rotate into one another.
    others = np.random.default_rng(seed).permutation(chosen.width)
    extra = np.setdiff1d(others[: max(0, ROTATIONS - len(chosen.indices))], chosen.indices)
    wider = replace(chosen, indices=np.concatenate([chosen.indices, extra]))
    values = wider.on_words(loaded, "Reading the sentences")
    read = ~np.isnan(values[:, 0])
    described = [word for sentence in loaded for word in _describe(sentence, folded)]
    table, names = _table(described, ~held_words)
    found = find_formulas(
        values if read.all() else values[read],
        table[read],
        names,
        max_length=max_length,
        top=top,
        holdout=held_words[read],
        groups=np.repeat(range(len(loaded)), lengths)[read],
        seed=seed,
    ).head(len(chosen.indices))
    found["unit"] = chosen.indices
    found.insert(0, "name", chosen.names)
    kept = tuple(sentence for sentence, out in zip(loaded, held, strict=True) if out)
    return TextFormulas(found, chosen, kept, folded)


def _describe(sentence: Sentence, lists: Mapping[str, frozenset[str]]) -> list[set[str]]:
    """The concepts that hold of each word."""
    own = [
        {f"word={word.casefold()}"}
        | {f"{tag}={values[at]}" for tag, values in sentence.tags.items() if values[at]}
        | {name for name, words in lists.items() if word.casefold() in words}
        | ({"capital"} if word[:1].isupper() else set())
        for at, word in enumerate(sentence.words)
    ]
    return [
        here
        | ({f"previous:{name}" for name in own[at - 1]} if at else {"first"})
        | {f"next:{name}" for after in own[at + 1 : at + 2] for name in after}
        for at, here in enumerate(own)
    ]


def _table(described: Sequence[set[str]], fitting: Bools) -> tuple[Any, list[str]]:
    """Sparse (words, concepts), for the concepts that are commonest among the fitting words."""
    places = defaultdict(list)
    for at, concepts in enumerate(described):
        for name in concepts:
            places[name].append(at)
    uses = {name: int(fitting[rows].sum()) for name, rows in places.items()}
    common = sorted(uses, key=lambda name: (-uses[name], name))[:MOST_CONCEPTS]
    # Of two concepts that fit equally well, the search keeps the earlier: the word's own.
    names = sorted((n for n in common if uses[n] >= FEWEST_USES), key=lambda n: ":" in n[:9])
    if not names:
        raise InputError(f"No word or tag occurs {FEWEST_USES} times. Give more sentences.")
    rows = np.concatenate([places[name] for name in names])
    starts = np.cumsum([0, *(len(places[name]) for name in names)])
    shape = len(described), len(names)
    return sparse.csc_array((np.ones(len(rows), bool), rows, starts), shape).tocsr(), names


def _predicate(formula: Any) -> Callable[[set[str]], bool]:
    symbols = sorted(formula.free_symbols, key=str)
    holds = sympy.lambdify(symbols, formula, "math", dummify=True)
    return lambda concepts: bool(holds(*(symbol.name in concepts for symbol in symbols)))
