"""Probes for every layer of a language model, on words and on sentences, with control tasks."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from neurosym.concepts.methods.probes import ProbeTask, score_tasks
from neurosym.core.arrays import Bools, Floats
from neurosym.core.asp import Atom
from neurosym.core.errors import InputError, unknown
from neurosym.core.progress import step
from neurosym.data.arguments import TextModel, Texts
from neurosym.data.text import Sentence, load_sentences
from neurosym.language.engine.transformer import Site, Transformer, as_transformer
from neurosym.network.capture import allocate
from neurosym.network.memory import within_memory
from neurosym.units.formulas import split

LEVELS = ("word", "sentence")
WORD_TASKS = ("pos", "tense", "number")
LENGTH_BINS = 4
PENALTY = 1e-5
"""Lower than a CAV's, since a corpus has thousands of words."""
MARGIN = 0.05
"""A task is read if its accuracy is this far above both its control and the majority class."""


@dataclass(frozen=True, eq=False)
class LayerProbes:
    """What each layer shows."""

    table: pd.DataFrame = field(repr=False)
    """For each `level`, `task` and `layer`: held-out `accuracy` between `low` and `high`, the
    `majority` class's share, the `control` task's accuracy, and `selectivity`, their difference.
    `validation` is the accuracy on a quarter of the fitting data, of a probe on the rest of it.
    Layer -1 is the embeddings, and `name` is the layer's for `probe` and `learn_concepts`."""

    def best(self) -> pd.DataFrame:
        """Each task's layer with the highest `validation`, in which the test data has no part."""
        chosen = self.table.fillna({"validation": 0}).groupby(["level", "task"], sort=False)
        return self.table.loc[chosen["validation"].idxmax()]

    def atoms(self) -> tuple[Atom, ...]:
        """`encodes(Layer,Level,ProbeTask,Percent)` wherever a probe clearly beats its baselines."""
        table = self.table
        read = table[table["low"] > table[["control", "majority"]].max(axis=1) + MARGIN]
        rows = read[["layer", "level", "task", "accuracy"]].to_numpy()
        return tuple(("encodes", *row[:3], round(100 * row[3])) for row in rows)


def probe_layers(
    model: TextModel,
    sentences: Texts,
    test: Texts | None = None,
    *,
    word_tasks: Sequence[str] | None = None,
    sentence_tasks: Sequence[str] | None = None,
    layers: Iterable[int] | None = None,
    pooling: str = "mean",
    seed: int = 0,
) -> LayerProbes:
    """Fit a linear probe for each layer and task, and score it on `test` or on a quarter left out.

    Word tasks are CoNLL-U tags. Sentence tasks are `length`, the main clause's `tense` and
    `number`, and a table's columns. By default `WORD_TASKS` and all sentence tasks, where the data
    has them. A word's tokens are joined by `pooling`, and a sentence is the mean of its words.
    The control gives each distinct word, or sentence, a random label (Hewitt and Liang 2019).
    """
    network, loaded = as_transformer(model), load_sentences(sentences)
    if test is None:
        held = split(len(loaded), 1 / 4, seed)
    else:
        fitting, loaded = len(loaded), loaded + load_sentences(test)
        held = np.arange(len(loaded)) >= fitting
    chosen = range(-1, len(network.blocks)) if layers is None else layers
    sites = [network.site(layer, "state") for layer in chosen]
    lengths = np.array([len(sentence.spans) for sentence in loaded])
    tasks = {
        "word": _tasks("word", word_tasks, _word_labels(loaded), np.repeat(held, lengths)),
        "sentence": _tasks("sentence", sentence_tasks, _sentence_labels(loaded, held), held),
    }
    if not sites or not any(tasks.values()):
        raise InputError("There is nothing to probe. Give more sentences, with tags or labels.")
    values, read = _read(network, loaded, sites, pooling, bool(tasks["word"]))
    words = [word for sentence in loaded for word in sentence.words]
    types = {"word": words, "sentence": [sentence.text for sentence in loaded]}
    tests = {"word": np.repeat(held, lengths), "sentence": held}
    validating = ~held
    validating[~held] = split(int(validating.sum()), 1 / 4, seed)
    checks = {"word": np.repeat(validating, lengths), "sentence": validating}
    tables = []
    with step("Fitting probes", len(sites)) as advance:
        for at, site in enumerate(sites):
            for level in filter(tasks.get, LEVELS):
                codes = pd.factorize(np.array(types[level], object))[0]
                for task in tasks[level]:
                    rows = read[level] & (task.codes >= 0)
                    part = ProbeTask(task.name, task.codes[rows], task.concepts)
                    data = values[level][at, rows], [part], codes[rows]
                    scored = score_tasks(
                        *data, seed, tests[level][rows], PENALTY, checks[level][rows]
                    )
                    where = {"level": level, "layer": site.layer, "name": network.layer_name(site)}
                    tables.append(pd.DataFrame([where]).join(scored))
            advance(1)
    return LayerProbes(pd.concat(tables, ignore_index=True))


def _word_labels(sentences: Sequence[Sentence]) -> pd.DataFrame:
    names = dict.fromkeys(name for sentence in sentences for name in sentence.tags)
    return pd.DataFrame(
        {n: [tag for s in sentences for tag in s.tags.get(n, [None] * len(s.spans))] for n in names}
    )


def _sentence_labels(sentences: Sequence[Sentence], held: Bools) -> pd.DataFrame:
    lengths = np.array([len(sentence.spans) for sentence in sentences])
    edges = np.quantile(lengths[~held], np.arange(1, LENGTH_BINS) / LENGTH_BINS)
    bins = [f"bin {at}" for at in np.searchsorted(edges, lengths)]
    return pd.DataFrame([{"length": b, **s.labels} for b, s in zip(bins, sentences, strict=True)])


def _tasks(
    level: str, asked: Sequence[str] | None, labels: pd.DataFrame, held: Bools
) -> list[ProbeTask]:
    """A task that was asked for must be possible. Of the defaults, the others are passed over."""
    names = WORD_TASKS if level == "word" else labels.columns
    found = []
    for name in names if asked is None else [asked] if isinstance(asked, str) else asked:
        try:
            if name.casefold() not in labels:
                raise unknown(f"{level} task", name, labels.columns)
            task = ProbeTask.of(name.casefold(), labels[name.casefold()])
            if (task.codes[held] < 0).all() or (task.codes[~held] < 0).all():
                raise InputError(f"{name!r} needs labels among both the fitting and the test data.")
            found.append(task)
        except InputError:
            if asked is not None:
                raise
    return found


@within_memory
def _read(
    network: Transformer,
    sentences: Sequence[Sentence],
    sites: Sequence[Site],
    pooling: str,
    keep_words: bool,
) -> tuple[dict[str, Floats], dict[str, Bools]]:
    """For each level, (sites, samples, channels), and which samples the model could read."""
    starts = np.cumsum([0, *(len(sentence.spans) for sentence in sentences)])
    sizes = {"word": int(starts[-1]) * keep_words, "sentence": len(sentences)}
    values: dict[str, Floats] = {}
    read = {level: np.zeros(size, bool) for level, size in sizes.items()}
    with step("Reading the sentences", len(sentences)) as advance:
        for at, words in network.words(sentences, sites, pooling):
            if not values:
                values = {k: allocate((len(sites), n, words.shape[2])) for k, n in sizes.items()}
            seen = ~words[0, :, 0].isnan().numpy()
            values["sentence"][:, at], read["sentence"][at] = words.nanmean(1).numpy(), seen.any()
            if keep_words:
                own = slice(starts[at], starts[at + 1])
                values["word"][:, own], read["word"][own] = words.numpy(), seen
            advance(1)
    return values, read
