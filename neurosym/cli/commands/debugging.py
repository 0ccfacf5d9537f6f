"""The debugger's commands: demo, debug, export and check."""

from __future__ import annotations

from functools import partial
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
_EXIT_CODES = {"sound": 0, "failed": 1, "cannot tell": 3}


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
    """Show where the model errs, what it relies on, the open questions and the repair.

    With answers, new knowledge or other data, diagnose again and update the run.
    """
    from neurosym.core.run import RunFolder
    from neurosym.display.commands import answer_command
    from neurosym.display.diagnosis import diagnosis_text

    folder = RunFolder.open(run)
    if kb or conceptnet or corrections or model or weights or classes or data:
        from neurosym.pipeline.updating import update_run

        network = chosen_model(folder, model, weights, classes)
        update_run(run, network, data, corrections=corrections or (), kb=kb, conceptnet=conceptnet)
    summary = RunFolder.open(run).summary
    text = diagnosis_text(summary["diagnosis"], errors, partial(answer_command, summary, run))
    emit(json, summary["diagnosis"], text)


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
    baseline: Annotated[
        bool, typer.Option("--baseline", help="Write the plain baseline that the run offers.")
    ] = False,
    model: OtherModel = None,
    weights: options.Weights = None,
    data: Annotated[Path | None, typer.Option(help="Example inputs, for a .pt2 program.")] = None,
    json: options.Json = False,
) -> None:
    """Write the repaired model, so that it loads without this package."""
    from neurosym.core.run import BASELINE, REPAIR, UNVERIFIED_REPAIR, RunFolder

    folder = RunFolder.open(run)
    if baseline and not folder.file(BASELINE):
        raise InputError(f"{run} offers no baseline, since none was clearly the better fix.")
    wanted = BASELINE if baseline else UNVERIFIED_REPAIR if unverified else REPAIR
    if (file := folder.file(wanted) or folder.file(REPAIR)) is None:
        hint = " Add --unverified for your corrections." * bool(folder.file(UNVERIFIED_REPAIR))
        hint += " Add --baseline for the plain fix that it offers." * bool(folder.file(BASELINE))
        raise InputError(
            f"{run} has no accepted repair. One is made only for a shortcut: "
            f"`neurosym debug {run}` shows the open questions, and how to answer them.{hint}"
        )
    check_out(out)
    from neurosym.debugger.audited import unchanged_model
    from neurosym.debugger.repair.model_repair import Repair

    repair, given = Repair.load(file), model or weights
    network = chosen_model(folder, model, weights, None) if given else unchanged_model(folder)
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
    """Show on new data that no shortcut is back, none is new, and no accuracy is lost.

    It exits with 0 where that was shown, with 1 where it fails, and with 3 where the data cannot
    tell. A model or weights given here are judged as they are, without the repair.
    """
    import neurosym as ns
    from neurosym.core.run import RunFolder

    given = chosen_model(RunFolder.open(run), model, weights, classes) if model or weights else None
    result = ns.check(run, data, given, examples=concepts)
    emit(json, result.summary(), str(result))
    raise typer.Exit(_EXIT_CODES[result.status])
