"""Examples of concepts: a set for each concept, or samples with a column for each."""

from __future__ import annotations

import logging
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from neurosym.core.arrays import Floats, Ints
from neurosym.core.columns import TRUTH, are_truths, composed, spelled
from neurosym.core.errors import InputError, listing
from neurosym.data.images import is_hidden
from neurosym.data.samples import Samples, load_inputs, subfolders
from neurosym.data.text import load_texts, text_files
from neurosym.data.word_lists import choose_carriers, is_word_list, mentions, planted, text_sides

logger = logging.getLogger(__name__)
_ANSWERS = TRUTH | {"-1": False, "+1": True, "x": True, "\N{CHECK MARK}": True}


@dataclass(frozen=True, eq=False)
class Examples:
    """Sets of samples, and which concepts each sample shows."""

    names: tuple[str, ...]
    sets: tuple[Samples, ...]
    labels: Floats
    """(samples of all sets in turn, concepts): 1 present, 0 absent, NaN unknown."""
    labelled: bool
    """Whether absence was stated. If not, other concepts' examples stand in for it."""
    words: Mapping[str, list[str]] = field(default_factory=dict)
    """The concepts that were given as word lists."""
    unreadable: Mapping[str, list[str]] = field(default_factory=dict)
    """For each concept, the names of the examples that were left out when they were read."""


def load_examples(examples: Any, negatives: Any = None, context: Any = None) -> Examples:
    """Read a folder of subfolders, `{name: inputs}`, a manifest or `(inputs, table)`.

    Concepts given as sets come back sorted by name, so that their order never matters.
    `negatives` are inputs that show none of the concepts. For text, a concept is a list or a file
    of sentences or of words. Words are put into sentences of `context`, such as the data.
    """
    if isinstance(examples, Examples):
        return examples
    if isinstance(examples, str | os.PathLike) and Path(examples).suffix == ".safetensors":
        raise InputError(f"{examples} holds concepts that are already learnt. Give their examples.")
    examples = concept_sets(examples) or examples
    lists: dict[int, Any] = {}
    if isinstance(examples, Mapping):
        by_name = {str(name): _opened(inputs) for name, inputs in examples.items()}
        if not by_name:
            raise InputError("No concepts were given.")
        names = tuple(sorted(by_name))
        lists = {at: by_name[name] for at, name in enumerate(names) if is_word_list(by_name[name])}
        if lists:
            texts = [] if context is None else list(chain(*text_sides(load_inputs(context))))
            carriers = choose_carriers(texts, chain(*lists.values()))
            by_name |= {names[at]: planted(words, carriers) for at, words in lists.items()}
        sets = [_concept_set(name, by_name[name]) for name in names]
        labels: Floats = np.repeat(np.eye(len(names)), list(map(len, sets)), axis=0)
    else:
        paired = isinstance(examples, tuple) and len(examples) == 2
        sets = [load_inputs(examples[0] if paired else examples)]
        table = examples[1] if paired else sets[0].columns
        if not isinstance(table, pd.DataFrame):
            raise InputError(
                "Give the concepts as a folder of subfolders, {name: inputs}, a manifest with a "
                "column for each concept, or (inputs, DataFrame)."
            )
        if len(table) != len(sets[0]):
            raise InputError(f"There are {len(table)} rows of concepts for {len(sets[0])} inputs.")
        table = _without_remarks(table)
        names, labels = tuple(map(str, table.columns)), concept_labels(table)
    if negatives is not None:
        sets.append(load_inputs(_opened(negatives)))
        labels = np.vstack([labels, np.zeros((len(sets[-1]), len(names)))])
    if lists:
        sets.append(Samples.of(carriers))
        labels = _with_word_lists(labels, sets, lists)
    listed = {names[at]: sorted(words) for at, words in lists.items()}
    return Examples(names, tuple(sets), labels, not isinstance(examples, Mapping), listed)


def concept_sets(examples: Any) -> Mapping[str, Any] | None:
    """`{name: inputs}`, where the concepts are given as sets, in that form or as a folder."""
    if not isinstance(examples, str | os.PathLike) or not Path(examples).expanduser().is_dir():
        return examples if isinstance(examples, Mapping) else None
    folder = Path(examples).expanduser().absolute()
    if not (sets := subfolders(folder) or _text_concepts(folder)):
        raise InputError(f"{folder} needs, for each concept, a subfolder of photos or a text file.")
    return sets


def _text_concepts(folder: Path) -> dict[str, list[str]]:
    """The texts of each file, and of each subfolder that has such files."""
    inside = (entry for entry in folder.iterdir() if entry.is_dir() and not is_hidden(entry))
    found = [(composed(entry.name), entry) for entry in inside if text_files(entry)]
    found += [(composed(f.stem), f) for f in text_files(folder) if f.stem.lower() != "readme"]
    if twice := [name for name, count in Counter(name for name, _ in found).items() if count > 1]:
        raise InputError(f"{folder} has more than one entry for {listing(twice)}.")
    return {name: load_texts(entry) for name, entry in found}


def _opened(inputs: Any) -> Any:
    """The lines of a plain text file; anything else as it is."""
    plain = isinstance(inputs, str | os.PathLike) and Path(inputs).suffix.lower() == ".txt"
    return load_texts(inputs) if plain else inputs


def _with_word_lists(labels: Floats, sets: Sequence[Samples], lists: Mapping[int, Any]) -> Floats:
    """Add rows for the carriers, which are the last set, and mark listed words wherever they are.

    Made-up sentences stand in as other concepts' negatives only where these have no others.
    """
    texts = [text for samples in sets for text in samples.texts()]
    labels = np.vstack([labels, np.zeros((len(sets[-1]), labels.shape[1]))])
    if len(texts) != len(labels):
        raise InputError("Some concepts are word lists and some are not text. Give one kind.")
    made_up = np.repeat(np.isin(range(len(sets)), [*lists, len(sets) - 1]), list(map(len, sets)))
    for at in range(labels.shape[1]):
        if at in lists:
            labels[:, at] = mentions(lists[at], texts)
        elif (labels[~made_up, at] == 0).any():
            labels[made_up, at] = np.nan
    return labels


def _concept_set(name: str, inputs: Any) -> Samples:
    try:
        return load_inputs(inputs)
    except InputError as error:
        raise InputError(f"Concept {name!r}: {error}") from error


def _answers(column: pd.Series[Any]) -> tuple[Ints, list[str]]:
    """Each cell's position among the column's words, or -1 for an empty one."""
    codes, cells = pd.factorize(column)
    texts = [spelled(cell).lower().removesuffix(".0") or None for cell in cells]
    places, words = pd.factorize(np.array([*texts, None], object))
    return places[codes], list(words)


def _without_remarks(table: pd.DataFrame) -> pd.DataFrame:
    """Beside columns of yes and no, one that is mostly other text is not a concept."""

    def is_remarks(column: pd.Series[Any]) -> bool:
        codes, words = _answers(column)
        other = np.array([word not in _ANSWERS for word in words], bool)[codes[codes >= 0]]
        return not words or (column.dtype.kind not in "iuf" and other.mean() > 0.5)

    remarks = [name for name, column in table.items() if is_remarks(column)]
    if not 0 < len(remarks) < table.shape[1]:
        return table
    logger.warning("Not taken as concepts, since they are not yes or no: %s.", listing(remarks))
    return table.drop(columns=remarks)


def concept_labels(table: pd.DataFrame) -> Floats:
    """(rows, columns) of 1, 0 and NaN, from columns of yes and no, 1 and 0, or 1 and -1.

    An empty cell is unknown. It is no in a column that only ever says yes, unless another column
    of the table has yes, no and empty cells.
    """
    if table.columns.empty:
        raise InputError("The table has no concept columns.")
    labels = np.empty(table.shape)
    for at, (name, column) in enumerate(table.items()):
        codes, words = _answers(column)
        if {"-1", "0"} <= set(words) <= _ANSWERS.keys():
            raise InputError(
                f"Concept column {name!r} has both 0 and -1. Empty the cells that mean unknown."
            )
        ticks = set(words) <= {"x", "\N{CHECK MARK}"} and len(words) < 2
        if not (ticks or are_truths(set(words) - {"-1", "+1"})):
            odd = [word for word in words if word not in TRUTH] or words
            raise InputError(
                f"Concept column {name!r} must be yes or no, but has {listing(odd, 3)}."
            )
        labels[:, at] = np.array([*(_ANSWERS[word] for word in words), np.nan])[codes]
    empty, says_no = np.isnan(labels), (labels == 0).any(axis=0)
    if not (empty & says_no).any():
        labels[empty & ~empty.all(axis=0)] = 0
    return labels
