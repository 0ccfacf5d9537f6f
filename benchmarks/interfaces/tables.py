"""Inputs of the reasoning jobs."""

import sys
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from stored import stored

import neurosym as ns
from neurosym.core.theory import Score, Term
from neurosym.data.scenes import CONCEPTS

sys.path.append(str(Path(__file__).parents[1]))
from planted import planted_rules, prototypes

KB = """holds(S,"both") :- holds(S,"c0"), holds(S,"c1").
holds(S,"wet") :- holds(S,"rain").  holds(S,"wet") :- holds(S,"hose"), holds(S,"c2").
:- holds(S,"c3"), holds(S,"c4"), holds(S,"c5").
"""


class Tables:
    """2,000 rows by 112 concepts, 20 classes with scores, 5,000 edges: each times `scale`."""

    @cached_property
    def frame(self):
        work = planted_rules(2000 * self.scale, 112, seed=0)
        return work.train.add_prefix("c").assign(y=work.labels)

    @cached_property
    def facts(self):
        x, y = self.frame.drop(columns="y"), self.frame["y"]
        doubt = np.random.default_rng(0).uniform(0, 0.45, x.shape)
        return ns.Facts.of(np.abs(x - doubt), list(x), predicted=y, labels=y)

    @cached_property
    def theory(self):
        return ns.induce(self.frame, "y")

    @cached_property
    def numbers(self):
        """20 numeric columns, whose classes overlap, so that no short theory fits."""
        x, y = make_classification(2000 * self.scale, n_informative=6, flip_y=0.05, random_state=0)
        return pd.DataFrame(x).add_prefix("x").assign(y=y)

    @stored("numbers.csv")
    def number_file(self, path):
        self.numbers.to_csv(path, index=False)

    @cached_property
    def many(self):
        work = prototypes(0, 600 * self.scale, classes=20 * self.scale)
        return work.train.add_prefix("c").assign(y=work.labels)

    @cached_property
    def scored(self):
        """Each class scores the 15 concepts that it has most often."""
        scores = []
        for label, rates in self.many.groupby("y").mean().iterrows():
            terms = (Term(name, True, round(9 * rate)) for name, rate in rates.nlargest(15).items())
            scores.append(Score(str(label), tuple(terms)))
        return ns.Theory((), tuple(scores))

    @cached_property
    def head(self):
        rates = self.many.groupby("y").mean().clip(0.05, 0.95)
        return ns.LinearHead(np.log(rates / (1 - rates)), np.log(1 - rates).sum(axis=1), [*rates])

    @stored("table.csv")
    def csv(self, path):
        self.frame.astype(int).to_csv(path, index=False)

    @stored("theory.lp")
    def theory_file(self, path):
        self.theory.save(path)

    @stored("scored.lp")
    def scored_file(self, path):
        self.scored.save(path)

    @stored("facts.safetensors")
    def facts_file(self, path):
        self.facts.save(path)

    @stored("kb.lp", sized=False)
    def kb(self, path):
        path.write_text(KB)

    @stored("edges.csv")
    def edges(self, path):
        words = [*CONCEPTS, "slow", "express", *(f"w{at}" for at in range(1000 * self.scale))]
        rng = np.random.default_rng(0)
        pairs = rng.choice(words, (5000 * self.scale, 2))
        kinds = rng.choice(["HasA", "HasProperty", "AtLocation", "UsedFor", "IsA"], len(pairs))
        lines = (
            f'/a\t/r/{kind}\t/c/en/{a}\t/c/en/{b}\t{{"weight": 1.0}}\n'
            for kind, (a, b) in zip(kinds, pairs, strict=True)
        )
        path.write_text("".join(lines))
