"""Audit classifiers of texts and of a table with no concepts given, and see what is asked first.

    python benchmarks/text_and_tables.py [CASE ...] [--seeds N] [--minilm]

The cases are word, column, mnli and imdb. Each seed draws its own split and trains its own model:
a bag of embeddings, or with --minilm a head on a frozen MiniLM; for the table, an MLP.
"""

import argparse
import time

import numpy as np
import pandas as pd
from language_data import DATA
from small_models import train_bag, train_head, train_mlp

import neurosym as ns
from neurosym.data.word_lists import mentions, planted

BIAS = 0.9
PLANTED = "honestly", "tuesday", "basically", "window", "purple"
NEGATIONS = {"no", "not", "never", "nobody", "nothing", "none", "don't", "doesn't", "didn't"}
GENRES = {"horror", "romantic", "romance", "comedy", "drama", "action", "thriller", "love", "war"}


def audit(model, data, seed, **options):
    return ns.audit(model, data, seed=seed, show_progress=False, **options)


def right(model, inputs, labels):
    return ns.capture(model, inputs).logits.argmax(1) == np.asarray(labels)


def repaired(model, result, answers, data, seed):
    """The model after the answers, verified or not."""
    diagnosis = ns.debug(model, result.bank, data, corrections=answers, seed=seed)
    repair = diagnosis.unverified or diagnosis.repair
    return model if repair is None else repair.apply(model)


def worst_group(correct, labels, cue):
    return pd.Series(correct).groupby([np.asarray(labels), np.asarray(cue)]).mean().min()


def cue_for(labels, bias, rng):
    return rng.random(len(labels)) < np.where(labels, bias, 1 - bias)


def first_and_answer(model, data, fresh, cue, name, seed):
    """Whether the planted cue comes first, and the worst group before and after the answer."""
    result = audit(model, data, seed)
    first = result.diagnosis.reliances[0]
    fixed = repaired(model, result, [f"1 must not depend on {name}"], data, seed)
    before, after = (worst_group(right(m, *fresh), fresh[1], cue) for m in (model, fixed))
    return {
        "first": first.concept,
        "hit": first.concept == name,
        "fidelity": result.theory.fidelity,
        "worst before": before,
        "worst after": after,
    }


def word(seed, train):
    """SST-2, with a word in 90% of the positive phrases and 10% of the negative ones."""
    rng, name = np.random.default_rng(seed), PLANTED[seed % len(PLANTED)]
    size = 8000 if train is train_bag else 2000
    phrases = ns.read_table(DATA / "sst2/train.tsv").sample(size + 1500, random_state=seed)

    def with_word(table, bias):
        texts, labels = table["text"].tolist(), table["label"].to_numpy(int)
        cue = cue_for(labels, bias, rng)
        marked = (planted([name], [text])[0] for text in texts)
        return [m if c else t for m, c, t in zip(marked, cue, texts, strict=True)], labels, cue

    texts, labels, _ = with_word(phrases, BIAS)
    *fresh, cue = with_word(ns.read_table(DATA / "sst2/dev.tsv"), 0.5)
    model = train([texts[:size]], labels[:size], seed)
    return first_and_answer(model, (texts[size:], labels[size:]), fresh, cue, name, seed)


def column(seed, _):
    """Adult, one-hot, with a flag that agrees with the label in 90% of the rows."""
    rng = np.random.default_rng(seed)
    table = ns.read_table(DATA / "tables/adult.csv").sample(frac=1, random_state=seed)
    labels = (table.pop("label") == ">50K").to_numpy(int)
    bias = np.where(np.arange(len(labels)) < 25_000, BIAS, 0.5)
    frame = pd.get_dummies(table).assign(branch=cue_for(labels, bias, rng))
    model = train_mlp(frame[:20_000], labels[:20_000], seed)
    data, fresh = frame.assign(label=labels)[20_000:25_000], (frame[25_000:], labels[25_000:])
    return first_and_answer(model, data, fresh, fresh[0]["branch"], "branch", seed)


def mnli(seed, train):
    pairs = pd.read_csv(DATA / "mnli/dev_matched.csv", keep_default_na=False)
    pairs = pairs.drop(columns="negation").sample(frac=1, random_state=seed)
    sides = [pairs[side][:6500].tolist() for side in ("premise", "hypothesis")]
    model = train(sides, pd.factorize(pairs["label"], sort=True)[0][:6500], seed)
    result = audit(model, pairs[6500:], seed)
    asked = [r.concept for r in result.diagnosis.questions if r.target == "contradiction"][:5]
    places = [at + 1 for at, name in enumerate(asked) if name.split()[0] in NEGATIONS]
    return {
        "accuracy": result.diagnosis.accuracy.value,
        "asked": ", ".join(asked).replace(" in hypothesis", ""),
        "hit": bool(places),
        "place": min(places, default=np.nan),
        "fidelity": result.theory.fidelity,
    }


def imdb(seed, train):
    """Any question about a genre is answered with no. The edits are of held-out reviews."""
    *original, test, edited = (
        pd.read_csv(DATA / f"imdb-edits/{part}.tsv", sep="\t")
        for part in ("original/train", "original/dev", "original/test", "edited/test")
    )
    original = pd.concat(original).sample(frac=1, random_state=seed)
    (texts, labels), *fresh = (
        (table["Text"].tolist(), (table["Sentiment"] == "Positive").to_numpy(int))
        for table in (original, test, edited)
    )
    model, data = train([texts[:1100]], labels[:1100], seed), (texts[1100:], labels[1100:])
    result = audit(model, data, seed)
    asked = result.diagnosis.questions
    genres = [r for r in asked if mentions(GENRES, [r.concept])[0]]
    answers = [f"{r.target} must not depend on {r.concept}" for r in genres]
    fixed = repaired(model, result, answers, data, seed)
    return {
        "asked": ", ".join(r.concept for r in asked[:6]),
        "answered": ", ".join(r.concept for r in genres),
        "fidelity": result.theory.fidelity,
        **{
            f"{kind} {when}": right(one, *reviews).mean()
            for kind, reviews in zip(("original", "edited"), fresh, strict=True)
            for when, one in (("before", model), ("after", fixed))
        },
    }


if __name__ == "__main__":
    cases = {case.__name__: case for case in (word, column, mnli, imdb)}
    parser = argparse.ArgumentParser()
    parser.add_argument("cases", nargs="*", default=list(cases))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--minilm", action="store_true")
    given = parser.parse_args()
    for name in given.cases:
        start = time.process_time()
        train = train_head if given.minilm else train_bag
        table = pd.DataFrame(cases[name](seed, train) for seed in range(given.seeds))
        print(f"{name} ({time.process_time() - start:.0f} s)\n{table.round(3).to_string()}")
        print(table.mean(numeric_only=True).round(3).to_dict(), flush=True)
