"""The concept methods side by side."""

from pathlib import Path
from typing import Annotated

import typer

from neurosym.cli import options
from neurosym.cli.commands.concepts.common import MaybeOut, Negatives, keep

app = typer.Typer()


@app.command()
def compare(
    model: options.Model,
    data: options.Data,
    concepts: Annotated[
        Path | None, typer.Option(help="A folder with a subfolder a concept, or a manifest.")
    ] = None,
    truth: Annotated[
        Path | None, typer.Option(help="The data's own concepts: `path`, and yes-or-no columns.")
    ] = None,
    negatives: Negatives = None,
    masks: Annotated[
        list[Path] | None, typer.Option(help="Of the data, as for dissect; may be repeated.")
    ] = None,
    mask_classes: Annotated[Path | None, typer.Option(help="Names for the PNGs' values.")] = None,
    words: Annotated[
        str | None, typer.Option(help="Concepts as words: a list with commas, or a file.")
    ] = None,
    methods: Annotated[
        str | None, typer.Option(help="A list with commas.", show_default="all that apply")
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, help="Fits of each method, for stability.")] = 3,
    out: MaybeOut = None,
    layer: options.Layer = None,
    keep_together: Annotated[
        str | None, typer.Option(help="A manifest's column that no split may cut across.")
    ] = None,
    weights: options.Weights = None,
    classes: options.Classes = None,
    seed: options.Seed = 0,
    json: options.Json = False,
) -> None:
    """Score every concept method that applies, and merge the best detectors into one bank."""
    import neurosym as ns

    result = ns.compare(
        ns.load_model(model, weights, classes),
        data,
        concepts,
        truth=truth,
        negatives=negatives,
        masks=masks or None,
        mask_classes=mask_classes,
        words=words,
        layer=layer,
        methods=methods.replace(",", " ").split() if methods else None,
        seeds=seeds,
        keep_together=keep_together,
        seed=seed,
    )
    keep(out, result.bank)
    saved = f"\n\nWrote {out}. Give it to `neurosym audit` as --concepts." if out else ""
    options.emit(json, result.summary(), f"{result}{saved}")
