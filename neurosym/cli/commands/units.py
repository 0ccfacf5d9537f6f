"""Commands about single units: `dissect` and `name-units`."""

from pathlib import Path
from typing import Annotated

import typer

from neurosym.cli.options import Classes, Json, Layer, Model, Ray, Seed, Weights, emit

app = typer.Typer()

Photos = Annotated[Path, typer.Option("--data", help="A folder of photos, or a manifest table.")]
ImageText = Annotated[
    str | None, typer.Option(help="A Hugging Face image-text model.", show_default="SigLIP")
]
_WORDS = "A file with a word on each line, or a list with commas."
GALLERY = "gallery.html"
_SHOWN = 10


@app.command()
def dissect(
    model: Model,
    data: Photos,
    out: Annotated[Path, typer.Option(help="The folder for the gallery, facts and concepts.")],
    masks: Annotated[
        list[Path] | None,
        typer.Option(help="COCO JSON, or a folder of them or of PNGs; may be repeated."),
    ] = None,
    mask_classes: Annotated[
        Path | None, typer.Option(help="Names for the PNGs' values.", show_default="classes.txt")
    ] = None,
    columns: Annotated[
        bool, typer.Option("--columns", help="Use the manifest's yes-or-no columns, not masks.")
    ] = False,
    layer: Annotated[
        str | None, typer.Option(help="A layer's name.", show_default="the last with a map")
    ] = None,
    max_length: Annotated[int, typer.Option(help="The most concepts in a formula.")] = 3,
    top: Annotated[
        float | None,
        typer.Option(help="The share at which a unit is active.", show_default="0.005"),
    ] = None,
    keep_together: Annotated[
        str | None,
        typer.Option(
            help="A column whose rows are held out together.", show_default="patient, video"
        ),
    ] = None,
    ablation: Annotated[str, typer.Option(help="auto, exact, estimate or none.")] = "auto",
    words: Annotated[str | None, typer.Option(help=f"Also name the units. {_WORDS}")] = None,
    describe: Annotated[int, typer.Option(min=0, help="Write phrases for so many units.")] = 0,
    image_text: ImageText = None,
    pictured: Annotated[int, typer.Option(min=0, help="Show pictures for so many units.")] = 512,
    weights: Weights = None,
    classes: Classes = None,
    ray: Ray = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Find what each unit of a layer detects and whether it matters, and write a gallery."""
    from neurosym.core.errors import InputError
    from neurosym.data.samples import load_inputs
    from neurosym.data.words import load_words
    from neurosym.network.cluster import on_ray
    from neurosym.network.loading import load_model
    from neurosym.report.gallery import write_gallery
    from neurosym.units.descriptions import describe_units
    from neurosym.units.dissection import dissect_layer
    from neurosym.units.naming import match_words
    from neurosym.units.results import check_folder

    check_folder(out, GALLERY)
    samples, vocabulary = load_inputs(data), None if words is None else load_words(words)
    table = None
    if columns:
        if masks or samples.columns is None:
            raise InputError("--columns needs a manifest table as --data, and no --masks.")
        table = samples.columns.drop(columns=samples.cluster_column(keep_together) or [])
    with on_ray(ray):
        found = dissect_layer(
            load_model(model, weights, classes),
            samples,
            table if columns else masks,
            layer,
            max_length,
            top=top,
            keep_together=keep_together,
            ablation=ablation,
            mask_classes=mask_classes,
            seed=seed,
        )
    if vocabulary:
        found = found.joined(
            match_words(found.peaks, found.regions.samples, vocabulary, image_text)
        )
    if describe:
        best = found.ranked()["unit"][:describe]
        found = found.joined(
            describe_units(found, vocabulary, best, image_text=image_text, seed=seed)
        )
    found.save(out)
    write_gallery(found, out / GALLERY, pictured)
    wanted = "unit", "formula", "iou", "rotated_iou", "verdict", "used", "word", "description"
    text = (
        found.ranked()
        .filter(wanted)[:_SHOWN]
        .to_string(index=False, float_format="%.2f", na_rep="")
    )
    emit(as_json, found.summary(), f"{text}\n\n{found.headline()}.\nGallery: {out / GALLERY}")


@app.command()
def name_units(
    model: Model,
    data: Photos,
    words: Annotated[str, typer.Option(help=_WORDS)],
    layer: Layer = None,
    bank: Annotated[
        Path | None, typer.Option(help="Name the concepts in this file, and not a layer's units.")
    ] = None,
    image_text: ImageText = None,
    weights: Weights = None,
    as_json: Json = False,
) -> None:
    """Name units, CAVs or discovered clusters from a word list, with no masks."""
    from neurosym.core.bank import ConceptBank
    from neurosym.network.loading import load_model
    from neurosym.units import naming

    network = load_model(model, weights)
    if bank is None:
        table = naming.name_units(network, data, words, layer, image_text=image_text)
    else:
        loaded = ConceptBank.load(bank)
        table = naming.name_concepts(network, loaded, data, words, image_text=image_text)
    lines = (
        f"{name}\t{word if isinstance(word, str) else '-'}\t({', '.join(best)})"
        for name, word, best in zip(table.iloc[:, 0], table["word"], table["words"], strict=True)
    )
    typer.echo("Names are model-labelled. Those in brackets are untested.", err=True)
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    emit(as_json, rows, "\n".join(lines))
