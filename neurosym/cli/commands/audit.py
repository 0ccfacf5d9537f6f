"""The `audit` command."""

from __future__ import annotations

from typing import Annotated

import typer

from neurosym.cli import options
from neurosym.cli.runs import (
    ConceptNet,
    Concepts,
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
    finish(json, out)
