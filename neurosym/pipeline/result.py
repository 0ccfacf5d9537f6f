"""Everything that an audit found, as a value, as JSON and as a run folder."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property, partial
from typing import Any

import pandas as pd

from neurosym.concepts.detection import Observed
from neurosym.concepts.evidence.completeness import Completeness
from neurosym.concepts.methods.cav import UNREADABLE
from neurosym.concepts.methods.columns import input_columns
from neurosym.concepts.naming.names import naming_notes
from neurosym.concepts.restatement import restated_classes
from neurosym.core import progress, run
from neurosym.core.arrays import Bools, Ints
from neurosym.core.bank import ConceptBank
from neurosym.core.errors import InputError, listing
from neurosym.core.facts import Facts
from neurosym.core.files import PathLike, to_json, write_text
from neurosym.core.theory import Theory
from neurosym.data.examples import Examples
from neurosym.data.samples import NO_LABELS
from neurosym.debugger.audited import checksum
from neurosym.debugger.diagnosis import Diagnosis
from neurosym.debugger.regression import Regression
from neurosym.display.audit import audit_html, audit_text
from neurosym.display.outputs import regression_card
from neurosym.display.words import joined
from neurosym.logic.knowledge.base import Knowledge
from neurosym.logic.knowledge.conceptnet import ConceptNet
from neurosym.network.classes import name_outputs, short_name
from neurosym.network.loading import view_of
from neurosym.pipeline.tables import Tables, run_tables, write_table
from neurosym.report.exhibits import Exhibits
from neurosym.report.page import audit_page
from neurosym.report.subject import Subject


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """The result of `audit`."""

    bank: ConceptBank
    facts: Facts
    theory: Theory
    """Mimics the network."""
    diagnosis: Diagnosis
    repaired_theory: Theory | None
    """Mimics the repaired network."""
    completeness: Completeness
    held_out: Bools
    """The samples that took no part in the concepts, the thresholds or the rules."""
    seen: Observed
    examples: Examples | None
    knowledge: Knowledge
    conceptnet: ConceptNet | None
    settings: Mapping[str, Any]
    """What later commands need to run it again."""
    extra: Mapping[str, Any] = field(default_factory=dict)
    """Further entries of the summary."""
    regression: Regression | None = None
    """A regressor's errors and reliances, in the units of its output."""
    earlier_pictures: Mapping[str, Any] = field(default_factory=dict)
    """Of each concept, as the run that this one updates had them."""

    @cached_property
    def _checksum(self) -> str:
        return checksum(self.seen.network)

    def summary(self) -> dict[str, Any]:
        """The content of `audit.json`."""
        holds, found = self.facts.table().sum(0), self.regression and asdict(self.regression)
        names = self.seen.matching.names if self.seen.matching else {}
        return {
            "model": self.seen.network.reference,
            "checksum": self._checksum,
            "view": view_of(self.seen.network),
            **self.settings,
            "classes": {name: output for output, name in names.items()},
            "samples": len(self.facts),
            "input_columns": list(map(str, input_columns(self.seen.captured.samples))),
            "held_out": int(self.held_out.sum()),
            "skipped": dict(self.seen.captured.skipped),
            "concepts": [
                {"name": c.name, "layer": c.layer, "source": c.source, "holds": count}
                | asdict(c.evidence)
                for c, count in zip(self.bank, holds.tolist(), strict=True)
            ],
            "completeness": asdict(self.completeness) | {"sentence": str(self.completeness)},
            "theory": self._described(self.theory),
            "repaired_theory": self.repaired_theory and self._repaired(self.repaired_theory),
            "diagnosis": self.diagnosis.summary(),
            "notes": self.notes(),
            **({"regression": found, "output": regression_card(found)} if found else {}),
            **self.extra,
        }

    def notes(self) -> list[str]:
        """What the concepts' names and the rules are worth, and how the data was read."""
        notes = [*self.seen.network.notes, *naming_notes(self.bank)]
        cited = (concept for concept in self.bank if concept.name in self.theory.concepts)
        for name, target in restated_classes(cited, self.facts).items():
            notes.append(
                f"{name} holds almost exactly where the network predicts {target}. It may be that "
                "prediction under another name, so the fidelity of a rule that cites it explains "
                "nothing."
            )
        notes += self.seen.matching.notes if self.seen.matching else ()
        if matches := self._loose_matches():
            notes.append(
                f"Labels were matched to outputs of another name: {'; '.join(matches[:8])}."
            )
        if skipped := self.seen.captured.skipped:
            count = f"{len(skipped)} photo{'s' * (len(skipped) > 1)}"
            notes.append(f"{count} could not be read: {listing(skipped)}.")
        for concept in self.bank:
            if lost := concept.details.get(UNREADABLE):
                count = f"Of the examples of {concept.name}, {len(lost)}"
                notes.append(f"{count} could not be read: {listing(lost)}.")
        if column := self.settings["keep_together"]:
            notes.append(f"Samples of one {column} were kept on one side of every split.")
        if self.seen.network.transform is None and self.seen.captured.samples.file(0):
            notes.append("The model came with no transform, so it was given pixels from 0 to 1.")
        return notes

    def _loose_matches(self) -> list[str]:
        own, matching = self.seen.network.classes, self.seen.matching
        if own is None or matching is None:
            return []
        names = ((name, short_name(own[output])) for output, name in matching.names.items())
        return [
            f"{name} to {other}" for name, other in names if name.casefold() != other.casefold()
        ]

    def _described(self, theory: Theory) -> dict[str, Any]:
        marks = self.conceptnet.mark(theory) if self.conceptnet else ()
        return theory.summary() | {
            "text": str(theory),
            "common_sense": [m.summary() for m in marks],
        }

    def _repaired(self, theory: Theory) -> dict[str, Any]:
        """The rules come from biased data, where even a cancelled concept predicts its class."""
        cancelled = self.diagnosis.repair.concepts if self.diagnosis.repair else ()
        caution = None
        if cited := [name for name in cancelled if name in theory.concepts]:
            caution = (
                f"These rules still cite {joined(cited)}, which in this data can stand in for a "
                "feature that no concept detects as well. Judge the repair by its groups, or "
                "check it on unbiased data."
            )
        return self._described(theory) | {"caution": caution}

    def outcomes(self) -> pd.DataFrame:
        """How each sample fared. `correct` is missing where its label is no class of the model."""
        matching, logits = self.seen.matching, self.seen.captured.logits
        if matching is None:
            raise InputError(NO_LABELS)
        outputs = logits.argmax(1)
        own = name_outputs(outputs, self.seen.network.classes).tolist()

        def correct(given: Ints) -> pd.Series[bool]:
            return pd.Series(given == matching.targets, dtype="boolean").mask(matching.targets < 0)

        columns = {
            "sample": self.facts.samples,
            "label": matching.labels.astype(str),
            "predicted": list(map(matching.names.get, outputs.tolist(), map(str, own))),
            "correct": correct(outputs),
            "held_out": self.held_out,
        }
        if self.diagnosis.repair:
            columns["correct_after_repair"] = correct(self.diagnosis.logits.argmax(1))
        return pd.DataFrame(columns)

    def tables(self) -> Tables:
        """DataFrames by name: `samples`, `concepts`, `rules`, `slices` and `reliances`."""
        return run_tables(self.summary(), self.facts, self.theory, self.outcomes())

    def subject(self) -> Subject:
        """What the report is written from."""
        return Subject(
            self.summary(),
            self.bank,
            self.facts,
            self.theory,
            self.repaired_theory,
            self.outcomes(),
            self.seen,
            self.examples,
            self.knowledge,
            self.earlier_pictures,
        )

    def save(self, out: PathLike, more: Mapping[str, run.Writer] | None = None) -> None:
        """Write the run folder. Files in it that are not a run's are left alone."""
        diagnosis, subject = self.diagnosis, self.subject()
        values: dict[str, Any] = {
            run.CONCEPTS: self.bank,
            run.FACTS: self.facts,
            run.THEORY: self.theory,
            run.REPAIR: diagnosis.repair,
            run.UNVERIFIED_REPAIR: diagnosis.unverified,
            run.BASELINE: diagnosis.baseline,
            run.REPAIRED_THEORY: self.repaired_theory,
        }
        with progress.step("Writing the report"):
            files = {name: value.save for name, value in values.items() if value is not None}
            page = audit_page(subject, out)
            texts = {run.REPORT: page.html, run.KNOWLEDGE: self.knowledge.text}
            texts[run.PICTURES] = to_json(page.pictures)
            files |= {name: partial(write_text, text=text) for name, text in texts.items() if text}
            files[run.FACTS_ASP] = self.facts.write_asp
            files[run.SAMPLES] = partial(write_table, subject.outcomes)
            run.write_run(out, subject.summary, {**files, **(more or {})})

    def __repr__(self) -> str:
        return audit_text(self.summary())

    def _repr_html_(self) -> str:
        subject = self.subject()
        shown = Exhibits(subject).concept
        return audit_html(subject.summary, lambda name: shown(self.bank[name]))
