"""Commands that test concepts."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import neurosym as ns
from neurosym.cli.commands.concepts.common import (
    METHODS,
    Bank,
    Figure,
    Inputs,
    Layers,
    MaybeOut,
    Negatives,
    Targets,
    draw,
    emit_bank,
    emit_table,
    keep,
    load_bank,
)
from neurosym.cli.options import Classes, Json, Model, Seed, Weights, emit

if TYPE_CHECKING:
    from neurosym.core.bank import ConceptBank

app = typer.Typer()


@app.command()
def assess(
    bank: Bank,
    model: Model,
    data: Inputs,
    examples: Annotated[
        Path | None, typer.Option("--concepts", help="The examples, for the further checks.")
    ] = None,
    negatives: Negatives = None,
    out: MaybeOut = None,
    figure: Figure = None,
    weights: Weights = None,
    classes: Classes = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Say which concepts are readable and which the network uses on this data."""
    from neurosym.concepts.calibration import settled
    from neurosym.concepts.detection import observe

    concepts = load_bank(bank)
    seen = observe(ns.load_model(model, weights, classes), concepts, data)
    concepts = settled(seen.network, concepts, seen)
    concepts = ns.assess(
        seen.network, concepts, seen, examples=examples, negatives=negatives, seed=seed
    )
    keep(out, concepts)
    draw(figure, "evidence", concepts)
    emit_bank(as_json, concepts)


@app.command()
def tcav(
    model: Model,
    examples: Annotated[
        Path, typer.Option("--concepts", help="A folder of examples, a manifest, or a bank.")
    ],
    data: Inputs,
    targets: Targets = None,
    layers: Layers = None,
    negatives: Annotated[
        Path | None, typer.Option(help="Random photos.", show_default="relative CAVs")
    ] = None,
    random_sets: Annotated[int, typer.Option(min=1, help="Sets drawn from the negatives.")] = 10,
    method: Annotated[str, typer.Option(help=METHODS)] = "logistic",
    pooling: Annotated[
        str | None,
        typer.Option(
            help="How positions are pooled.", show_default="mean, or flat under a Flatten"
        ),
    ] = None,
    precision: Annotated[str, typer.Option(help="float32 or bfloat16.")] = "float32",
    figure: Figure = None,
    weights: Weights = None,
    classes: Classes = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Test how each class's logit responds to each concept."""
    table = ns.tcav(
        ns.load_model(model, weights, classes),
        load_bank(examples) if examples.suffix == ".safetensors" else examples,
        data,
        targets,
        layers,
        negatives,
        random_sets=random_sets,
        method=method,
        pooling=pooling,
        precision=precision,
        seed=seed,
    )
    draw(figure, "tcav", table)
    emit_table(as_json, table)


@app.command()
def decompose(
    bank: Bank,
    model: Model,
    data: Inputs,
    targets: Targets = None,
    most: Annotated[int, typer.Option(min=1, help="The most concepts for a class.")] = 7,
    figure: Figure = None,
    weights: Weights = None,
    classes: Classes = None,
    as_json: Json = False,
) -> None:
    """Write each class's weights as a non-negative sum of concepts, and a residual."""
    concepts = load_bank(bank)
    table = ns.decompose(ns.load_model(model, weights, classes), concepts, data, targets, most=most)
    draw(figure, "basis", table)
    emit_table(as_json, table)


@app.command()
def completeness(
    bank: Bank,
    model: Model,
    data: Inputs,
    figure: Figure = None,
    weights: Weights = None,
    classes: Classes = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Say how much of the predictions the concepts explain, and each one's share."""
    concepts = load_bank(bank)
    network = ns.load_model(model, weights, classes)
    report_completeness(network, concepts, data, figure, seed, as_json)


def report_completeness(
    network: Any, bank: ConceptBank, data: Any, figure: Path | None, seed: int, as_json: bool
) -> None:
    from neurosym.concepts.detection import observe

    seen = observe(network, bank, data)
    whole = ns.completeness(network, bank, seen, seed=seed)
    if whole.majority == 1:
        emit(as_json, {**asdict(whole), "rows": []}, str(whole))
        return
    shares = ns.concept_shap(network, bank, seen, seed=seed)
    draw(figure, "shap", shares)
    emit_table(as_json, shares, str(whole), **asdict(whole))
