"""The loop from the command line: demo, audit, debug, export and check."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from neurosym.cli import options
from neurosym.cli.options import emit
from neurosym.cli.outputs import check_out
from neurosym.core.errors import InputError

if TYPE_CHECKING:
    from neurosym.core.run import RunFolder
    from neurosym.network.model import Network

app = typer.Typer()
_PANEL = "Audit and repair"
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
    typer.Option("--correct", help="'CLASS must not depend on CONCEPT'; may be repeated."),
]
OtherModel = Annotated[
    str | None, typer.Option("--model", help="A model in place of the one that the run refers to.")
]


def _finish(as_json: bool, out: Path, closing: str = "") -> None:
    from neurosym.core.run import REPORT, RunFolder
    from neurosym.display.audit import audit_text

    summary = RunFolder.open(out).summary
    emit(
        as_json,
        summary,
        "\n\n".join(filter(None, [audit_text(summary), closing, f"Open {out / REPORT}"])),
    )


def _model(run: RunFolder, model: str | None, weights: Path | None, classes: str | None) -> Network:
    from dataclasses import replace

    from neurosym.debugger.check import audited_model
    from neurosym.network.classes import read_class_names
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


def _data(run: RunFolder, data: Path | None) -> Any:
    if (found := data or run.summary["data"]) is None:
        raise InputError(f"{run.path} was made from data in memory. Give it with --data.")
    return found


@app.command(rich_help_panel=_PANEL)
def demo(out: Out = Path("run"), seed: options.Seed = 0, json: options.Json = False) -> None:
    """Plant a shortcut in a small CNN, then find and repair it. Needs no download."""
    from neurosym.demo import story

    _finish(json, out, story.truth_text(story.demo(out, seed).extra["demo"]))


@app.command(rich_help_panel=_PANEL)
def audit(
    model: options.Model,
    data: options.Data,
    out: Out,
    concepts: Concepts = None,
    words: Annotated[
        str | None, typer.Option(help="Concepts as words: a list with commas, or a file.")
    ] = None,
    layer: options.Layer = None,
    weights: options.Weights = None,
    classes: options.Classes = None,
    kb: options.Knowledge = None,
    conceptnet: ConceptNet = None,
    corrections: Corrections = None,
    keep_together: Annotated[
        str | None, typer.Option(help="A manifest's column that no split may cut across.")
    ] = None,
    ray: options.Ray = None,
    seed: options.Seed = 0,
    json: options.Json = False,
) -> None:
    """Explain a model with rules, look for shortcuts, and write a report.

    With neither --concepts nor --words, concepts are discovered in the data.
    """
    import neurosym as ns

    ns.audit(
        ns.load_model(model, weights, classes),
        data,
        concepts,
        out,
        layer=layer,
        words=words,
        kb=kb,
        conceptnet=conceptnet,
        corrections=corrections or (),
        keep_together=keep_together,
        ray=ray,
        seed=seed,
    )
    _finish(json, out)


@app.command(rich_help_panel=_PANEL)
def debug(
    run: options.Run,
    kb: options.Knowledge = None,
    conceptnet: ConceptNet = None,
    corrections: Corrections = None,
    errors: Annotated[int, typer.Option(min=0, help="How many single errors to list.")] = 5,
    model: OtherModel = None,
    weights: options.Weights = None,
    classes: options.Classes = None,
    data: Annotated[Path | None, typer.Option(help="In place of the audited data.")] = None,
    json: options.Json = False,
) -> None:
    """Show why the model errs, and its repair.

    With new knowledge, corrections or data, diagnose again and update the run.
    """
    from neurosym.core.run import RunFolder
    from neurosym.display.diagnosis import diagnosis_text

    folder = RunFolder.open(run)
    if kb or conceptnet or corrections or model or weights or classes or data:
        from neurosym.pipeline import audit_again

        network = _model(folder, model, weights, classes)
        audit_again(folder, network, _data(folder, data), kb or (), conceptnet, corrections or ())
    diagnosis = RunFolder.open(run).summary["diagnosis"]
    emit(json, diagnosis, diagnosis_text(diagnosis, errors))


@app.command(rich_help_panel=_PANEL)
def export(
    run: options.Run,
    out: Annotated[
        Path,
        typer.Option(help="A state dict (.safetensors, .pt), or a torch.export program (.pt2)."),
    ],
    unverified: Annotated[
        bool,
        typer.Option("--unverified", help="Include corrections that the data could not check."),
    ] = False,
    model: OtherModel = None,
    weights: options.Weights = None,
    data: Annotated[Path | None, typer.Option(help="Example inputs, for a .pt2 program.")] = None,
    json: options.Json = False,
) -> None:
    """Write the repaired model, so that it loads without this package."""
    from neurosym.core.run import REPAIR, UNVERIFIED_REPAIR, RunFolder

    folder = RunFolder.open(run)
    if (file := (unverified and folder.file(UNVERIFIED_REPAIR)) or folder.file(REPAIR)) is None:
        hint = " Add --unverified for your corrections." * bool(folder.file(UNVERIFIED_REPAIR))
        raise InputError(f"{run} has no accepted repair; `neurosym debug {run}` says why.{hint}")
    check_out(out)
    from neurosym.debugger.repair.model_repair import Repair

    repair, network = Repair.load(file), _model(folder, model, weights, None)
    program = out.suffix.lower() == ".pt2"
    repair.export(network, out, _data(folder, data) if program else None)
    kind = "torch.export program" if program else "state dict"
    emit(json, {"out": out, "kind": kind, "concepts": repair.concepts}, f"Wrote {out}, a {kind}.")


@app.command(rich_help_panel=_PANEL)
def check(
    run: options.Run,
    data: options.Data,
    model: OtherModel = None,
    weights: options.Weights = None,
    classes: options.Classes = None,
    concepts: Concepts = None,
    json: options.Json = False,
) -> None:
    """Test the findings and the repair on new data; exit with 1 if a shortcut is back.

    A model or weights given here are judged as they are, without the repair.
    """
    import neurosym as ns
    from neurosym.core.run import RunFolder

    given = _model(RunFolder.open(run), model, weights, classes) if model or weights else None
    result = ns.check(run, data, given, examples=concepts)
    emit(json, result.summary(), str(result))
    raise typer.Exit(0 if result.passed else 1)
