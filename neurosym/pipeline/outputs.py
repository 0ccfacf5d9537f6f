"""Multi-label models and regressors: one pass over the data, and then an audit for each output."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from neurosym.concepts.detection import Observed, observed
from neurosym.core import run
from neurosym.core.answers import parse_answer
from neurosym.core.arrays import Floats, evenly
from neurosym.core.columns import match_name
from neurosym.core.errors import InputError, listing, unknown
from neurosym.core.files import PathLike, write_text
from neurosym.data.sample_set import Samples
from neurosym.display.outputs import outputs_html, outputs_text
from neurosym.network.capture import capture
from neurosym.network.ranges import middle_cut
from neurosym.network.tasks import (
    combinations,
    labelled,
    one_output,
    output_names,
    own_targets,
    targets,
    with_task,
)
from neurosym.network.traced import Traced
from neurosym.pipeline.result import Audit
from neurosym.report.overview import overview_page

_DRAWN = 128
"""The samples on which a regressor's median and typical error are measured."""
_LOGISTIC = 3**0.5 / np.pi
"""The scale of a logistic distribution whose standard deviation is 1."""


def as_classifier(network: Traced, samples: Samples) -> tuple[Traced, Samples]:
    """With the task settled. A regressor's single output becomes a classifier of its ranges."""
    network, samples = with_task(network, samples)
    if network.task != "regression" or network.scale or _reads_several(network):
        return network, samples
    at, column = network.output or 0, own_targets(network, samples)
    view = _views(network, samples, {at: column})[at]
    return view, labelled(samples, column, view)


def has_several(network: Traced) -> bool:
    """Whether the model has several independent outputs, however many of them are read."""
    return network.task in ("multilabel", "regression") and prod(network.scores_shape) > 1


def _reads_several(network: Traced) -> bool:
    return has_several(network) and network.output is None


def _views(network: Traced, samples: Samples, columns: Mapping[int, Floats]) -> dict[int, Traced]:
    names = output_names(network, samples)
    if network.task != "regression":
        return {at: one_output(network, at, names) for at in columns}
    rows = evenly(np.arange(len(samples)), _DRAWN)
    drawn, views = capture(network.whole(), samples.take(rows), (), "Measuring the error"), {}
    for at, column in columns.items():
        values = drawn.logits[:, at - len(names)]
        # Without a floor, a model that is all but exact would give logits without bound.
        error = max(np.std(values - column[rows[drawn.kept]]), np.std(column) / 20) or 1
        scale = float(f"{_LOGISTIC * error:.3g}")
        views[at] = one_output(network, at, names, network.cuts or [middle_cut(values)], scale)
    return views


@dataclass(frozen=True, eq=False)
class Outputs:
    """The independent outputs that an audit reads side by side."""

    names: tuple[str, ...]
    targets: Mapping[int, Floats]
    """(samples,) for each output that has labels; NaN where one is not known."""
    views: Mapping[int, Traced]

    @classmethod
    def of(cls, network: Traced, samples: Samples) -> Outputs | None:
        """None where there is one thing to audit."""
        if not _reads_several(network):
            return None
        names = output_names(network, samples)
        columns = enumerate(targets(network, samples, names).T)
        varied = {at: one for at, one in columns if len(np.unique(one[~np.isnan(one)])) > 1}
        if not varied:
            raise InputError(f"The labels of {listing(names)} are the same for every sample.")
        return cls(names, varied, _views(network, samples, varied))

    def together(self, network: Traced, samples: Samples) -> tuple[Traced, Samples]:
        """For the one pass, and for finding concepts: as near to a classifier as they can be."""
        levels = [self._level(at) for at in range(len(self.names))]
        sides = [one > levels[at][0] for at, one in self.targets.items()]
        labels = combinations(np.column_stack(sides), [self.names[at] for at in self.targets])
        return replace(network, levels=levels), replace(samples, labels=labels, label_names=None)

    def apart(self, seen: Observed) -> Iterator[tuple[str, Observed]]:
        """Each output as a classifier, from the one pass."""
        cuts, scales = np.transpose(seen.network.levels or ()).astype(np.float32)
        whole = replace(seen.captured, logits=seen.captured.logits[:, 1:] * scales + cuts)
        for at, view in self.views.items():
            samples = labelled(whole.samples, self.targets[at][whole.kept], view)
            yield self._name(at), observed(view, replace(whole.viewed(view), samples=samples))

    def audits(
        self,
        seen: Observed,
        settings: dict[str, Any],
        finish: Callable[[Observed, Mapping[str, Any]], Audit],
    ) -> Audits:
        """`finish` for each output, with its own answers."""
        answers = self.answers(settings["corrections"])
        each = {
            name: finish(one, settings | {"corrections": answers[name]})
            for name, one in self.apart(seen)
        }
        return Audits(each, self.notes())

    def answers(self, corrections: Sequence[str]) -> dict[str, list[str]]:
        """Each answer goes to the output whose class it names."""
        owners = {one: at for at, view in self.views.items() for one in view.classes or ()}
        found: dict[str, list[str]] = {self._name(at): [] for at in self.views}
        for sentence in corrections:
            target = parse_answer(sentence).target.removesuffix(".")
            if not (named := match_name(owners, target)):
                raise unknown("class", target, owners)
            found[self._name(owners[str(named[0])])].append(sentence)
        return found

    def notes(self) -> list[str]:
        """Which outputs get no audit."""
        if left := [name for at, name in enumerate(self.names) if at not in self.views]:
            return [f"{listing(left)} had no labels, or one for all samples, and got no audit."]
        return []

    def _name(self, at: int) -> str:
        return self.names[at] + f" ({at})" * (self.names.count(self.names[at]) > 1)

    def _level(self, at: int) -> tuple[float, float]:
        """An output that gets no audit is scaled away."""
        view = self.views.get(at)
        return (0.0, 1e9) if view is None else ((view.cuts or [0.0])[0], view.scale or 1.0)


@dataclass(frozen=True, eq=False, repr=False)
class Audits(Mapping[str, Audit]):
    """The result of `audit` for a model with several independent outputs: an `Audit` by name."""

    outputs: Mapping[str, Audit]
    notes: Sequence[str]

    def __getitem__(self, name: str) -> Audit:
        return self.outputs[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.outputs)

    def __len__(self) -> int:
        return len(self.outputs)

    def summary(self) -> dict[str, Any]:
        """The content of `audit.json`: each output's finding, and where its own run is."""
        outputs = {}
        for name, folder in self._folders().items():
            diagnosis = self[name].diagnosis.summary()
            kept = {key: diagnosis[key] for key in ("finding", "accuracy", "balanced_accuracy")}
            outputs[name] = {"run": folder, **kept}
        return {"outputs": outputs, "notes": list(self.notes)}

    def tables(self) -> dict[str, pd.DataFrame]:
        """Every output's tables, one below another, with a column `output`."""
        each = {name: audit.tables() for name, audit in self.items()}
        return {
            kind: pd.concat({name: one[kind] for name, one in each.items()}, names=["output"])
            .reset_index("output")
            .reset_index(drop=True)
            for kind in next(iter(each.values()))
        }

    def save(self, out: PathLike) -> None:
        """Write a run folder for each output under `out`, and one report that leads to them."""
        folders = self._folders()
        for name, folder in folders.items():
            self[name].save(Path(out, folder))
        links = ((name, self[name].summary(), f"{f}/{run.REPORT}") for name, f in folders.items())
        run.write_run(
            out, self.summary(), {run.REPORT: partial(write_text, text=overview_page(links))}
        )

    def _folders(self) -> dict[str, str]:
        """Names that differ on any file system."""
        plain = [re.sub(r"\W+", "_", name.casefold()).strip("_")[:60] or "output" for name in self]
        return {
            name: f"outputs/{one}" + f"-{at}" * (plain.count(one) > 1)
            for at, (name, one) in enumerate(zip(self, plain, strict=True))
        }

    def __repr__(self) -> str:
        return outputs_text(self.summary())

    def _repr_html_(self) -> str:
        return outputs_html(self.summary())
