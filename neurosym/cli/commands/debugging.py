"""The debugger's commands: demo, debug, export and check."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from neurosym.cli import options
from neurosym.cli.options import emit
from neurosym.cli.outputs import check_out
from neurosym.cli.runs import (
    ConceptNet,
    Concepts,
    Corrections,
    OtherModel,
    Out,
    chosen_data,
    chosen_model,
    finish,
)
from neurosym.core.errors import InputError

app = typer.Typer()


@app.command()
def demo(out: Out = Path("run"), seed: options.Seed = 0, json: options.Json = False) -> None:
    """Plant a shortcut in a small CNN, then find and repair it. Needs no download."""
    from neurosym.demo import story

    finish(json, out, story.truth_text(story.demo(out, seed).extra["demo"]))


@app.command()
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
        from neurosym.pipeline.updating import update_run

        network = chosen_model(folder, model, weights, classes)
        update_run(run, network, data, corrections=corrections or (), kb=kb, conceptnet=conceptnet)
    diagnosis = RunFolder.open(run).summary["diagnosis"]
    emit(json, diagnosis, diagnosis_text(diagnosis, errors))


@app.command()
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

    repair, network = Repair.load(file), chosen_model(folder, model, weights, None)
    program = out.suffix.lower() == ".pt2"
    repair.export(network, out, chosen_data(folder, data) if program else None)
    kind = "torch.export program" if program else "state dict"
    emit(json, {"out": out, "kind": kind, "concepts": repair.concepts}, f"Wrote {out}, a {kind}.")


@app.command()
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

    given = chosen_model(RunFolder.open(run), model, weights, classes) if model or weights else None
    result = ns.check(run, data, given, examples=concepts)
    emit(json, result.summary(), str(result))
    raise typer.Exit(0 if result.passed else 1)
