"""The `audit` command."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from neurosym.cli import options
from neurosym.cli.runs import (
    ConceptNet,
    Corrections,
    Out,
    finish,
)

app = typer.Typer()


@app.command()
def audit(
    model: options.Model,
    data: options.Data,
    out: Out,
    concepts: Annotated[
        list[Path] | None,
        typer.Option(
            help="A folder with a subfolder of examples a concept, a table, or a saved bank; may "
            "be repeated."
        ),
    ] = None,
    words: Annotated[
        str | None, typer.Option(help="Concepts as words: a list with commas, or a file.")
    ] = None,
    masks: Annotated[
        list[Path] | None,
        typer.Option(help="The data's own COCO JSON, or a folder of its masks; may be repeated."),
    ] = None,
    objects: Annotated[
        list[str] | None,
        typer.Option(
            help="For rules about arrangements: boxes in COCO JSON, `maps` for the regions of the "
            "concepts' own maps, or `none`; may be repeated.",
            show_default="those of --masks",
        ),
    ] = None,
    columns: Annotated[
        list[str] | None,
        typer.Option("--column", help="A column of the data to make concepts of; may be repeated."),
    ] = None,
    discover: Annotated[
        bool, typer.Option(help="In pictures, also find what the given concepts miss.")
    ] = True,
    names: Annotated[
        bool, typer.Option(help="Name what is found in pictures, with an image-text model.")
    ] = True,
    vocabulary: options.Vocabulary = None,
    layer: options.Layer = None,
    weights: options.Weights = None,
    classes: options.Classes = None,
    kb: options.Knowledge = None,
    conceptnet: ConceptNet = None,
    corrections: Corrections = None,
    keep_together: Annotated[
        str | None, typer.Option(help="A manifest's column that no split may cut across.")
    ] = None,
    max_size: Annotated[
        int | None,
        typer.Option(
            min=0, help="The most literals of the rules.", show_default="20, or 4 a class"
        ),
    ] = None,
    ray: options.Ray = None,
    seed: options.Seed = 0,
    json: options.Json = False,
) -> None:
    """Explain a model with rules, look for shortcuts, and write a report.

    The data is pictures, texts, or a table of the model's input columns. With no concepts given,
    they are discovered in it.
    """
    import neurosym as ns
    from neurosym.display.outputs import outputs_text
    from neurosym.logic.induction.compiling import compile_ahead

    compile_ahead()  # Before torch is imported.
    result = ns.audit(
        ns.load_model(model, weights, classes),
        data,
        list(concepts) if concepts else None,
        out,
        layer=layer,
        words=words,
        masks=masks or None,
        objects=objects[0] if objects and len(objects) == 1 else objects or None,
        columns=columns or None,
        discover=discover,
        names=names,
        vocabulary=vocabulary,
        kb=kb,
        conceptnet=conceptnet,
        corrections=corrections or (),
        keep_together=keep_together,
        max_size="short" if max_size is None else max_size,
        ray=ray,
        seed=seed,
    )
    if isinstance(result, ns.Audits):
        options.emit(json, summary := result.summary(), outputs_text(summary, out))
    else:
        finish(json, out)


@app.command()
def audit_arrays(
    arrays: Annotated[
        Path, typer.Argument(help="An .npz file with `activations`, `logits` and `labels`.")
    ],
    out: Out,
    concepts: Annotated[
        Path | None, typer.Option(help="A table with a row a sample, whose columns are concepts.")
    ] = None,
    classes: options.Classes = None,
    kb: options.Knowledge = None,
    keep_together: Annotated[
        str | None, typer.Option(help="A column of --concepts that no split may cut across.")
    ] = None,
    seed: options.Seed = 0,
    json: options.Json = False,
) -> None:
    """With no model at hand, find concepts, rules and slices of errors in its saved outputs."""
    import neurosym as ns
    from neurosym.pipeline.arrays import read_arrays

    ns.audit_arrays(
        **read_arrays(arrays),
        out=out,
        classes=classes,
        concepts=None if concepts is None else ns.read_table(concepts),
        kb=kb,
        keep_together=keep_together,
        seed=seed,
    )
    finish(json, out)
