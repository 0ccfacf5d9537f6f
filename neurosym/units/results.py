"""A dissected layer, and its units as concepts and as facts."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import sympy

from neurosym.core import run
from neurosym.core.arrays import Array, Floats
from neurosym.core.asp import Atom
from neurosym.core.bank import Concept, ConceptBank, Evidence, Tap
from neurosym.core.errors import InputError, listing, unknown
from neurosym.core.facts import Facts
from neurosym.core.files import PathLike, to_json, write_text
from neurosym.units.formulas import CONSTANT, DETECTOR, UNTESTED
from neurosym.units.regions import TopRegions
from neurosym.units.search import formula_text

FORMAT, _KIND = 1, "dissection"
SUMMARY = "units.json"


@dataclass(frozen=True, eq=False)
class Dissection:
    """What each unit of a layer detects, and whether it matters."""

    table: pd.DataFrame
    """A row for each unit."""
    rotated: pd.DataFrame
    """The same figures for random directions in the layer."""
    effects: pd.DataFrame
    """(units, classes): the mean change in a class's probability when a unit is zeroed."""
    layer: str
    concepts: tuple[str, ...]
    regions: TopRegions
    peaks: Floats
    """(samples, units): the layer, pooled as `pooling` says."""
    pooling: str
    predicted: Array | None
    model: str
    method: Mapping[str, Any]
    """`held_out` samples, `max_length`, `exact_length`, and how `ablation` was measured."""

    def __repr__(self) -> str:
        return f"<Dissection: {self.headline()}>"

    def _repr_html_(self) -> str:
        return self.ranked().head(20).to_html(index=False, float_format="{:.3f}".format)

    def headline(self) -> str:
        """The finding, in a few words."""
        detectors = (self.table["verdict"] == DETECTOR).sum()
        return f"{detectors} of the {len(self.table)} units of {self.layer} detect a known concept"

    def ranked(self) -> pd.DataFrame:
        """The table with formulas as text: detectors first, then by held-out IoU."""
        text = self.table.assign(formula=[formula_text(f) for f in self.table["formula"]])
        order = np.lexsort([-text["iou"].fillna(-1), text["verdict"] != DETECTOR])
        return text.iloc[order]

    def joined(self, columns: pd.DataFrame) -> Dissection:
        """With further columns by `unit`, such as those of `name_units` or `describe_units`."""
        older = self.table.drop(columns=columns.columns.drop("unit"), errors="ignore")
        return replace(self, table=older.merge(columns, how="left", on="unit"))

    def bank(self, units: Iterable[int] | None = None) -> ConceptBank:
        """Units as concepts, by default all that are not constant.

        A concept holds where its unit is active anywhere in a sample. It is called `LAYER/UNIT`,
        followed by its formula where the verdict is `detector`.
        """
        rows = self.table.to_dict("records")
        if units is None:
            units = [row["unit"] for row in rows if row["verdict"] != CONSTANT]
        concepts = []
        for unit in units:
            if unit not in range(len(rows)):
                raise unknown("unit", unit, range(len(rows)))
            if rows[unit]["verdict"] == CONSTANT:
                raise InputError(f"Unit {unit} is constant, so it cannot be a concept.")
            concepts.append(self._concept(rows[unit]))
        return ConceptBank(tuple(concepts))

    def facts(self, units: Iterable[int] | None = None) -> Facts:
        """Where the units of `bank` hold among the dissected samples, with their evidence."""
        if not len(bank := self.bank(units)):
            raise InputError(
                f"There are no units to state facts of: all of {self.layer} is constant."
            )
        return Facts.of(
            bank.log_odds({bank.taps[0]: self.peaks}) >= 0,
            bank.names,
            samples=self.regions.samples.names,
            predicted=self.predicted,
            labels=self.regions.samples.labels,
            atoms=bank.atoms(),
        )

    def summary(self) -> dict[str, Any]:
        """Every figure, as JSON values. `effects` has a row for each unit over `classes`."""
        table = self.ranked().sort_index()
        return {
            "format": f"neurosym.{_KIND}",
            "version": FORMAT,
            "layer": self.layer,
            **self.method,
            "units": table.astype(object).where(table.notna(), None).to_dict("records"),
            "classes": self.effects.columns.tolist(),
            "effects": self.effects.to_numpy().round(4),
        }

    def save(self, folder: PathLike) -> None:
        """Write `units.json`, the bank, and the facts, under the names that a run folder uses."""
        check_folder(root := Path(folder))
        facts = self.facts()
        write_text(root / SUMMARY, to_json(self.summary()))
        self.bank().save(root / run.CONCEPTS)
        facts.save(root / run.FACTS)
        facts.write_asp(root / run.FACTS_ASP)

    def _concept(self, row: Mapping[Any, Any]) -> Concept:
        unit, text, detector = row["unit"], formula_text(row["formula"]), row["verdict"] == DETECTOR
        axis = np.zeros(self.peaks.shape[1], np.float32)
        axis[unit] = 1
        # Max pooling also sees a transformer's class token, so the cut is placed on the pooled
        # values, where it keeps as many samples as the unit's map is active in.
        peaks = np.sort(self.peaks[:, unit]).astype(float)
        absent, present = np.split(peaks, [len(peaks) - self.regions.active[unit]])
        cut = (absent[-1] + present[0]) / 2 if len(absent) else row["threshold"]
        evidence = Evidence(
            readable=None if row["verdict"] == UNTESTED else detector,
            used=None if pd.isna(row["used"]) else bool(row["used"]),
            atoms=tuple(_atoms(row, text)),
        )
        return Concept(
            f"{self.layer}/{unit}" + (f" {text}" if detector else ""),
            Tap(self.layer, self.pooling),
            axis,
            float(cut),
            float(peaks.std()) / 4 or 1.0,
            direction=axis,
            levels=(float(absent.mean()), float(present.mean())) if len(absent) else None,
            source="dissection",
            model=self.model,
            threshold_from="labels",
            evidence=evidence,
            details={"unit": unit, "formula": text, "iou": row["iou"]},
        )


def check_folder(folder: Path, *further: str) -> None:
    """Refuse a folder in which saving would replace files that no dissection wrote."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder.")
    names = SUMMARY, run.CONCEPTS, run.FACTS, run.FACTS_ASP, *further
    if taken := [name for name in names if (folder / name).exists()]:
        own = SUMMARY in taken and f'"neurosym.{_KIND}"'.encode() in (folder / SUMMARY).read_bytes()
        if not own or (folder / run.SUMMARY).exists():
            raise InputError(f"{folder} holds {listing(taken)} of other work. Name another folder.")


def _atoms(row: Mapping[Any, Any], text: str) -> Iterator[Atom]:
    yield "unit", row["unit"]
    yield "verdict", row["verdict"]
    if text:
        yield "formula", text
        negated = {part.args[0] for part in row["formula"].atoms(sympy.Not)}
        for symbol in sorted(row["formula"].free_symbols, key=str):
            yield "mentions", symbol.name
            if row["verdict"] == DETECTOR:
                yield "excludes" if symbol in negated else "detects", symbol.name
    for figure in "iou", "rotated_iou", "selectivity":
        if np.isfinite(row[figure]):
            yield figure, round(100 * row[figure])
    if row["drop"] >= 0.005:
        yield "hurts", str(row["hurts"]), round(100 * row["drop"])
    for column in "word", "description":
        if isinstance(row.get(column), str):
            yield column, row[column]
