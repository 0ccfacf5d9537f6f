"""Commands that show a concept."""

from pathlib import Path
from typing import Annotated

import typer

import neurosym as ns
from neurosym.cli.commands.concepts.common import Bank, Figure, Inputs, draw, emit_table, load_bank
from neurosym.cli.options import Classes, Json, Layer, Model, Weights
from neurosym.core.errors import InputError

app = typer.Typer()

Count = Annotated[int, typer.Option(min=1, help="How many samples.")]


@app.command()
def show(
    bank: Bank,
    model: Model,
    data: Inputs,
    names: Annotated[
        list[str] | None, typer.Option("--concept", help="May be repeated.", show_default="all")
    ] = None,
    count: Count = 6,
    heat: Annotated[bool, typer.Option("--heat", help="Draw where the concept is.")] = False,
    figure: Figure = None,
    weights: Weights = None,
    classes: Classes = None,
    as_json: Json = False,
) -> None:
    """List the samples nearest to each concept, and draw them, with heat maps on request."""
    import pandas as pd

    from neurosym.concepts.detection import observe
    from neurosym.concepts.patches import as_seen
    from neurosym.data.samples import load_inputs

    if heat and figure is None:
        raise InputError("--heat needs a --figure to draw into.")
    concepts, samples = load_bank(bank), load_inputs(data)
    concepts = concepts.select(names or concepts.names)
    seen = observe(ns.load_model(model, weights, classes), concepts, samples)
    tables, rows = {}, {}
    for concept in concepts:
        tables[concept.name] = table = ns.nearest_to_concept(seen.network, concept, seen, count)
        if figure:
            from neurosym.report.concept_figures import overlays

            chosen = samples.take(table["position"].to_numpy())
            photos = [as_seen(seen.network, chosen[at]) for at in range(len(chosen))]
            maps = ns.heat_maps(seen.network, concept, chosen) if heat else None
            rows[concept.name] = photos if maps is None else overlays(photos, maps)
    draw(figure, "photo", rows)
    emit_table(as_json, pd.concat(tables, names=["concept"]).reset_index(0))


@app.command()
def similar(
    sample: Annotated[Path, typer.Argument(help="A sample's name: its path inside the data.")],
    model: Model,
    data: Inputs,
    layer: Layer = None,
    count: Count = 6,
    figure: Figure = None,
    weights: Weights = None,
    as_json: Json = False,
) -> None:
    """List the samples that a layer finds most like one of them."""
    from neurosym.concepts.patches import as_seen
    from neurosym.data.samples import load_inputs

    network, samples = ns.load_model(model, weights), load_inputs(data)
    table = ns.nearest_to_sample(network, sample.as_posix(), samples, layer, count)
    if figure:
        rows = {
            "the sample": [samples.names.index(sample.as_posix())],
            "nearest": table["position"].tolist(),
        }
        draw(
            figure,
            "photo",
            {k: [as_seen(network, samples[at]) for at in v] for k, v in rows.items()},
        )
    emit_table(as_json, table)
