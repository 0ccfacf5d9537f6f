"""Commands that find concepts with no examples, and name them."""

from typing import TYPE_CHECKING, Annotated

import typer

import neurosym as ns
from neurosym.cli.commands.concepts.common import (
    Bank,
    Figure,
    Inputs,
    Out,
    draw,
    emit_table,
    load_bank,
)
from neurosym.cli.options import Json, Layer, Model, Seed, Vocabulary, Weights

if TYPE_CHECKING:
    from neurosym.core.bank import ConceptBank

app = typer.Typer()


@app.command()
def dictionary(
    model: Model,
    data: Inputs,
    out: Out,
    layer: Layer = None,
    count: Annotated[int, typer.Option(min=1, help="The most factors to find.")] = 32,
    figure: Figure = None,
    weights: Weights = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Find concepts with no examples, as `audit` does. The figure shows where each is."""
    network, samples = ns.load_model(model, weights), ns.load_data(data)
    bank = ns.learn_dictionary(network, samples, layer, count=count, seed=seed)
    bank.save(out)
    if figure:
        draw(figure, "photo", {c.name: ns.patch_photos(network, c, samples) for c in bank})
    _emit(as_json, bank, f"Wrote {len(bank)} concepts to {out}.")


@app.command()
def name(
    bank: Bank,
    model: Model,
    data: Inputs,
    out: Out,
    vocabulary: Vocabulary = None,
    image_text: Annotated[
        str | None, typer.Option(help="A Hugging Face image-text model.", show_default="SigLIP")
    ] = None,
    figure: Figure = None,
    weights: Weights = None,
    as_json: Json = False,
) -> None:
    """Name discovered concepts from crops of the data that they were found in."""
    network, samples = ns.load_model(model, weights), ns.load_data(data)
    named = ns.name_discovered(
        network, load_bank(bank), samples, vocabulary=vocabulary, image_text=image_text
    )
    named.save(out)
    if figure:
        draw(figure, "photo", {c.name: ns.patch_photos(network, c, samples) for c in named})
    count = sum("name" in concept.details for concept in named)
    _emit(as_json, named, f"{count} of {len(named)} concepts have a model-labelled name.")


def _emit(as_json: bool, bank: "ConceptBank", heading: str) -> None:
    import pandas as pd

    table = pd.DataFrame(
        {
            "concept": c.name,
            "kind": c.details.get("kind"),
            "centre": c.details.get("centre"),
            "candidates": ", ".join(c.details.get("candidates", ())[:3]) or None,
        }
        for c in bank
    )
    emit_table(as_json, table if as_json else table.dropna(axis=1, how="all").fillna(""), heading)
