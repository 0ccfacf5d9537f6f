"""What the commands that write or reopen a run share."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from neurosym.cli.options import emit
from neurosym.core.errors import InputError

if TYPE_CHECKING:
    from neurosym.core.run import RunFolder
    from neurosym.network.model import Network

Out = Annotated[Path, typer.Option(metavar="RUN", help="The run folder to write.")]
Concepts = Annotated[
    Path | None,
    typer.Option(help="A folder with a subfolder of examples a concept, a table, or a saved bank."),
]
ConceptNet = Annotated[
    Path | None,
    typer.Option(help="ConceptNet's assertions: what belongs to a class is no shortcut."),
]
Corrections = Annotated[
    list[str] | None,
    typer.Option(
        "--correct",
        help="'CLASS must not depend on CONCEPT' or 'CONCEPT belongs to CLASS'; may be repeated.",
    ),
]
OtherModel = Annotated[
    str | None, typer.Option("--model", help="A model in place of the one that the run refers to.")
]


def finish(as_json: bool, out: Path, closing: str = "") -> None:
    """Print the run that a command has just written."""
    from neurosym.core.run import RunFolder
    from neurosym.display.audit import audit_text

    summary = RunFolder.open(out).summary
    emit(as_json, summary, "\n\n".join(filter(None, [closing, audit_text(summary, out)])))


def chosen_model(
    run: RunFolder, model: str | None, weights: Path | None, classes: str | None
) -> Network:
    """The model that the options name, or else the run's own."""
    from dataclasses import replace

    from neurosym.data.class_names import read_class_names
    from neurosym.debugger.audited import audited_model
    from neurosym.network.loading import load_model

    if model is not None:
        audited = run.summary["model"] or {}
        network = load_model(model, weights, classes or audited.get("classes"))
        spec = (network.reference or {})["spec"]
        if ".py:" in spec and spec == audited.get("spec") and audited["weights"] and not weights:
            raise InputError(
                f"{model} was audited with the weights {audited['weights']}, and has none here. "
                "Give --weights too, or leave out --model."
            )
        return network
    network = audited_model(run, weights)
    return replace(network, classes=read_class_names(classes)) if classes else network


def chosen_data(run: RunFolder, data: Path | None) -> Any:
    """The data that the option names, or else the run's own."""
    from neurosym.data.samples import load_as_audited

    return load_as_audited(run.summary, data)
