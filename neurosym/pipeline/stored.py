"""A finished run, read back. Nothing here loads the network unless it has to."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from neurosym.core import run as files
from neurosym.core.bank import ConceptBank
from neurosym.core.errors import InputError
from neurosym.core.explanation import Explanation
from neurosym.core.facts import Facts
from neurosym.core.files import PathLike
from neurosym.core.run import RunFolder
from neurosym.core.sample_names import sample_named
from neurosym.core.theory import Theory
from neurosym.display.audit import audit_html, audit_text
from neurosym.logic.abduction.explain import explain
from neurosym.logic.theory_file import load_theory

if TYPE_CHECKING:
    from neurosym.data.arguments import Model, OneInput
    from neurosym.debugger.repair.model_repair import Repair
    from neurosym.pipeline.tables import Tables


def load_run(path: PathLike) -> Run:
    """The audit that a run folder holds."""
    return Run(RunFolder.open(path))


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """The result of `load_run`. `update_run`, `diff` and `check` take it in place of its path."""

    folder: RunFolder

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def path(self) -> Path:
        return self.folder.path

    def summary(self) -> dict[str, Any]:
        """The content of `audit.json`."""
        return self.folder.summary

    @cached_property
    def bank(self) -> ConceptBank:
        return self.folder.bank()

    @cached_property
    def facts(self) -> Facts:
        return self.folder.facts()

    @cached_property
    def theory(self) -> Theory:
        """As `theory.lp` has it, with any edits."""
        return load_theory(self.path / files.THEORY)

    @cached_property
    def repair(self) -> Repair | None:
        from neurosym.debugger.repair.model_repair import Repair

        return Repair.load(file) if (file := self.folder.file(files.REPAIR)) else None

    def tables(self) -> Tables:
        """DataFrames by name: `samples`, `concepts`, `rules`, `slices` and `reliances`."""
        import pandas as pd

        from neurosym.pipeline.tables import run_tables

        outcomes = pd.read_parquet(file) if (file := self.folder.file(files.SAMPLES)) else None
        return run_tables(self.summary(), self.facts, self.theory, outcomes)

    def facts_of(self, inputs: OneInput, model: Model | None = None) -> Facts:
        """The facts of a new photo, text or row, or of a file or folder of several.

        `model` is the audited one, if that was in memory.
        """
        from neurosym.debugger.audited import unchanged_model
        from neurosym.network.loading import as_audited
        from neurosym.pipeline.new_samples import new_facts

        model = unchanged_model(self.folder) if model is None else model
        network = as_audited(model, self.summary())
        return new_facts(network, self.bank, inputs, self.summary(), self.theory)

    def explain(
        self,
        sample: str | None = None,
        *,
        input: OneInput | None = None,
        model: Model | None = None,
        why_not: Hashable | None = None,
    ) -> Explanation:
        """Why one of the audited samples gets its class, by its name; or else a new `input`."""
        facts = self.facts if input is None else self.facts_of(input, model)
        if sample is None and len(facts) > 1:
            raise InputError(f"Name one of the {len(facts):,} samples, or give a single `input`.")
        name = facts.samples[0] if sample is None else sample_named(facts.samples, sample)
        kb = self.folder.knowledge()
        return explain(self.theory, facts, name, why_not=why_not, kb=kb, confidence=True)

    def __repr__(self) -> str:
        return audit_text(self.summary(), self.path)

    def _repr_html_(self) -> str:
        return audit_html(self.summary(), self.folder.pictures().get)
