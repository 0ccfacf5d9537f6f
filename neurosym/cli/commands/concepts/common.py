"""The options and the output that the concept commands share."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from neurosym.cli.options import emit
from neurosym.cli.outputs import check_out
from neurosym.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from neurosym.core.bank import ConceptBank


def _figure_path(path: Path | None) -> Path | None:
    if path is not None:
        from neurosym.report.concept_figures import check_figure_path

        check_figure_path(path)
    return path


def _bank_path(path: Path | None) -> Path | None:
    if path is not None and path.suffix != ".safetensors":
        raise InputError(f"A bank's name ends in .safetensors; {path} does not.")
    check_out(path, "bank")
    return path


_OUT = typer.Option(help="Write the concepts to this .safetensors file.", callback=_bank_path)
_FIGURE = typer.Option(help="Draw the result into a .png, .svg or .pdf.", callback=_figure_path)
Out = Annotated[Path, _OUT]
MaybeOut = Annotated[Path | None, _OUT]
Figure = Annotated[Path | None, _FIGURE]
Bank = Annotated[Path, typer.Argument(metavar="BANK", help="A concept bank, or a run folder.")]
Examples = Annotated[
    Path, typer.Option("--concepts", help="A folder with a subfolder a concept, or a manifest.")
]
Negatives = Annotated[Path | None, typer.Option(help="Inputs that show none of the concepts.")]
Inputs = Annotated[Path, typer.Option("--data", help="A folder of photos, or a manifest table.")]
Layers = Annotated[list[str] | None, typer.Option("--layer", help="A layer; may be repeated.")]
Targets = Annotated[
    list[str] | None,
    typer.Option("--target", help="A class; may be repeated.", show_default="the data's classes"),
]
Pooling = Annotated[str, typer.Option(help="mean, max, first, last or flat.")]
METHODS = "logistic, ridge, difference or positives."


def load_bank(path: Path) -> ConceptBank:
    from neurosym.core.bank import ConceptBank
    from neurosym.core.run import RunFolder

    return RunFolder.open(path).bank() if path.is_dir() else ConceptBank.load(path)


def as_text(table: pd.DataFrame) -> str:
    return table.to_string(index=False, float_format=lambda value: f"{value:.3g}", na_rep="")


def emit_table(as_json: bool, table: pd.DataFrame, heading: str = "", **more: Any) -> None:
    """Print a table. In JSON its rows are under `rows`, beside `more`."""
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    emit(as_json, {**more, "rows": rows}, "\n\n".join(filter(None, [heading, as_text(table)])))


def emit_bank(as_json: bool, bank: ConceptBank) -> None:
    """Print each concept's verdicts, and then the cautions."""
    table = bank.to_frame()[["concept", "layer", "auc", "readable", "used"]]
    effects = [c.evidence.measures for c in bank]
    if all("effect" in measures for measures in effects):
        table = table.assign(
            effect=[f"{measures['effect']:.3f}" for measures in effects],
            random=[measures["random_effect"].high for measures in effects],
        )
    notes = [f"{c.name}: {note}" for c in bank for note in c.evidence.notes]
    rows = [{"concept": c.name, "layer": c.layer, **asdict(c.evidence)} for c in bank]
    emit(as_json, {"rows": rows}, "\n".join([as_text(table), *([""] if notes else []), *notes]))


def draw(path: Path | None, kind: str, result: Any) -> None:
    """Save `concept_figures.{kind}_figure(result)`, if a figure was asked for."""
    if path is not None:
        from neurosym.report import concept_figures

        concept_figures.save_figure(getattr(concept_figures, f"{kind}_figure")(result), path)


def keep(path: Path | None, bank: ConceptBank) -> None:
    if path is not None:
        bank.save(path)
