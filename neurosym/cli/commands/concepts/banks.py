"""Commands that make a concept bank."""

from pathlib import Path
from typing import Annotated

import typer

import neurosym as ns
from neurosym.cli.commands.concepts.common import (
    METHODS,
    Bank,
    Examples,
    Figure,
    Inputs,
    Layers,
    MaybeOut,
    Negatives,
    Out,
    Pooling,
    as_text,
    draw,
    emit_bank,
    emit_table,
    keep,
    load_bank,
)
from neurosym.cli.commands.concepts.scores import report_completeness
from neurosym.cli.options import Classes, Data, Json, Layer, Model, Seed, Weights, emit
from neurosym.core.errors import InputError

app = typer.Typer()


@app.command()
def learn(
    model: Model,
    examples: Examples,
    out: Out,
    layer: Layer = None,
    negatives: Negatives = None,
    method: Annotated[
        str | None, typer.Option(help=METHODS, show_default="logistic, or ridge for small sets")
    ] = None,
    pooling: Pooling = "mean",
    figure: Figure = None,
    weights: Weights = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Learn a CAV for each concept, from examples."""
    network = ns.load_model(model, weights)
    bank = ns.learn_concepts(
        network, examples, layer, negatives=negatives, pooling=pooling, method=method, seed=seed
    )
    bank.save(out)
    draw(figure, "evidence", bank)
    emit_bank(as_json, bank)


@app.command()
def sweep(
    model: Model,
    examples: Examples,
    layers: Layers = None,
    negatives: Negatives = None,
    pooling: Pooling = "mean",
    out: MaybeOut = None,
    figure: Figure = None,
    weights: Weights = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Learn the concepts at several layers, and recommend one."""
    network = ns.load_model(model, weights)
    found = ns.sweep_layers(
        network, examples, layers, negatives=negatives, pooling=pooling, seed=seed
    )
    keep(out, found.bank)
    draw(figure, "sweep", found)
    emit_table(as_json, found.table, f"Recommended layer: {found.layer}", layer=found.layer)


@app.command()
def discover(
    model: Model,
    data: Inputs,
    out: Out,
    layer: Layer = None,
    clusters: Annotated[int | None, typer.Option(min=2, show_default="25 to 50")] = None,
    patches: Annotated[
        int | None, typer.Option(min=20, help="How many to cut.", show_default="600 to 8,000")
    ] = None,
    figure: Figure = None,
    weights: Weights = None,
    classes: Classes = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Find concepts with no examples (ACE). The figure shows each cluster's patches."""
    from neurosym.concepts.methods.ace import rank_clusters
    from neurosym.concepts.patches import patch_photos
    from neurosym.data.samples import load_inputs

    network, samples = ns.load_model(model, weights, classes), load_inputs(data)
    bank = ns.discover_concepts(
        network, samples, layer, clusters=clusters, patches=patches, seed=seed
    )
    bank.save(out)
    if figure:
        draw(figure, "photo", {c.name: patch_photos(network, c, samples) for c in bank})
    table = rank_clusters(bank)
    heading = f"Found {len(bank)} concepts."
    emit_table(as_json, table if as_json else table.groupby("target").head(5), heading)


@app.command()
def rename(
    bank: Bank,
    names: Annotated[list[str], typer.Argument(metavar="OLD=NEW...")],
    out: MaybeOut = None,
    only: Annotated[bool, typer.Option("--only", help="Drop the other concepts.")] = False,
    as_json: Json = False,
) -> None:
    """Name concepts, in place or into --out. Give the bank to `audit` as --concepts."""

    if out is None and (bank.is_dir() or only):
        raise InputError(
            "Give --out: a run's concepts stay as they are, and none is dropped in place."
        )
    concepts, pairs = load_bank(bank), {}
    for text in names:
        # A name may hold `=` itself, as a probe's does.
        known = (name for name in concepts.names if text.startswith(f"{name}="))
        old = max(known, key=len, default=text.partition("=")[0])
        if not (new := text[len(old) + 1 :].strip()):
            raise InputError(f"Write each renaming as OLD=NEW, not {text!r}.")
        pairs[old] = new
    concepts = (concepts.select(pairs) if only else concepts).rename(pairs)
    concepts.save(out or bank)
    emit(as_json, {"concepts": concepts.names}, f"Wrote {len(concepts)} concepts to {out or bank}.")


@app.command()
def complete(
    model: Model,
    data: Inputs,
    out: Out,
    count: Annotated[int, typer.Option(min=1, help="How many concepts to learn.")] = 8,
    layer: Layer = None,
    figure: Figure = None,
    weights: Weights = None,
    classes: Classes = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Learn concepts that are enough to recover the predictions, with no examples."""
    import numpy as np

    from neurosym.data.samples import load_inputs

    network, samples = ns.load_model(model, weights, classes), load_inputs(data)
    held_out = np.random.default_rng(seed).permutation(len(samples)) % 3 == 0
    bank = ns.complete_concepts(network, samples.take(~held_out), count, layer, seed=seed)
    bank.save(out)
    report_completeness(network, bank, samples.take(held_out), figure, seed, as_json)


@app.command()
def probe(
    model: Model,
    data: Data,
    tasks: Annotated[
        list[str] | None,
        typer.Option("--task", help="A manifest's column; may be repeated.", show_default="label"),
    ] = None,
    types: Annotated[
        str | None, typer.Option(help="A column whose equal values share a control label.")
    ] = None,
    layer: Layer = None,
    pooling: Pooling = "mean",
    out: MaybeOut = None,
    figure: Figure = None,
    weights: Weights = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Fit linear probes, with control tasks and selectivity."""
    network = ns.load_model(model, weights)
    found = ns.probe(network, data, tasks, layer, types=types, pooling=pooling, seed=seed)
    keep(out, found.bank)
    draw(figure, "probe", found.table)
    emit_table(as_json, found.table)


@app.command()
def neurons(
    model: Model,
    data: Data,
    task: Annotated[
        str | None, typer.Option(help="A manifest's column.", show_default="label")
    ] = None,
    layer: Layer = None,
    pooling: Pooling = "mean",
    out: MaybeOut = None,
    figure: Figure = None,
    weights: Weights = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Rank the neurons that carry a task with an elastic net, and check by ablation."""
    network = ns.load_model(model, weights)
    found = ns.rank_neurons(network, data, task, layer, pooling=pooling, seed=seed)
    keep(out, found.bank)
    draw(figure, "ablation", found)
    heading = f"{as_text(found.neurons.head(10))}\n\nAccuracy with all: {found.accuracy:.3f}"
    ranked = found.neurons.to_dict("records")
    emit_table(as_json, found.ablation, heading, neurons=ranked, accuracy=vars(found.accuracy))


@app.command()
def net2vec(
    model: Model,
    data: Inputs,
    masks: Annotated[
        list[Path], typer.Option(help="COCO JSON, or a folder of them or of PNGs; may be repeated.")
    ],
    mask_classes: Annotated[Path | None, typer.Option(help="Names for the PNGs' values.")] = None,
    layer: Annotated[str | None, typer.Option(show_default="the last with a map")] = None,
    out: MaybeOut = None,
    figure: Figure = None,
    weights: Weights = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Combine filters to segment and to classify each concept, beside the best single filter."""
    network = ns.load_model(model, weights)
    found = ns.net2vec(network, data, masks, layer, mask_classes=mask_classes, seed=seed)
    keep(out, found.bank)
    draw(figure, "net2vec", found.table)
    emit_table(as_json, found.table)
