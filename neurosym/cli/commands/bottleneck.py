"""`neurosym bottleneck`: fit, evaluate, question and export concept bottleneck models."""

from pathlib import Path
from typing import Annotated, Any

import typer

from neurosym.cli import options
from neurosym.cli.options import emit
from neurosym.cli.outputs import check_out
from neurosym.core.errors import InputError

app = typer.Typer()
group = typer.Typer(no_args_is_help=True, help="Models that decide from named concepts alone.")
app.add_typer(group, name="bottleneck")

Saved = Annotated[Path, typer.Argument(metavar="FILE", help="What `bottleneck fit` wrote.")]
Backbone = Annotated[
    str | None, typer.Option("--model", help="The backbone, if it was a file.py:function.")
]
ConceptNet = Annotated[Path | None, typer.Option(help="Take concepts from this ConceptNet file.")]
Words = Annotated[
    str | None, typer.Option(help="Concepts as words: a file, or a list with commas.")
]
Writer = Annotated[str | None, typer.Option(help="Ask this Hugging Face model for concepts.")]
ImageText = Annotated[
    str | None, typer.Option(help="The model that finds words in photos.", show_default="SigLIP")
]
Unrelated = Annotated[str | None, typer.Option(help="Words for one more leakage control.")]


@group.command()
def fit(
    model: options.Model,
    data: options.Data,
    out: Annotated[Path, typer.Option(help="The safetensors file to write.")],
    labels: Annotated[
        Path | None,
        typer.Option(
            help="A table of concept labels, a row for each sample in order.",
            show_default="the manifest's further columns",
        ),
    ] = None,
    bank: Annotated[Path | None, typer.Option(help="Build on this saved concept bank.")] = None,
    words: Words = None,
    conceptnet: ConceptNet = None,
    language_model: Writer = None,
    test: Annotated[Path | None, typer.Option(help="Data to evaluate on.")] = None,
    training: Annotated[str, typer.Option(help="sequential, independent or joint.")] = "sequential",
    head: Annotated[str | None, typer.Option(help="linear, sparse, entropy or rules.")] = None,
    boolean: Annotated[bool, typer.Option(help="Show the head only 0 or 1.")] = False,
    residual: Annotated[bool, typer.Option(help="Add a path around the concepts.")] = False,
    per_class: Annotated[int, typer.Option(help="The most concepts a class, where sparse.")] = 15,
    exclusive: Annotated[
        list[str] | None, typer.Option(help="Concepts that exclude one another: a,b,c. Repeatable.")
    ] = None,
    denoise: Annotated[bool, typer.Option(help="Let noisy labels borrow from their class.")] = True,
    finetune: Annotated[bool, typer.Option(help="Train the backbone too.")] = False,
    epochs: Annotated[int | None, typer.Option(help="The most epochs.", show_default="30")] = None,
    checkpoint: Annotated[Path | None, typer.Option(help="Save here, and resume from it.")] = None,
    task: Annotated[str | None, typer.Option(help="classification or regression.")] = None,
    kb: options.Knowledge = None,
    image_text: ImageText = None,
    weights: options.Weights = None,
    layer: options.Layer = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Fit a bottleneck from concept labels, from a concept bank, or from words."""
    import neurosym as ns
    from neurosym.data.samples import load_labelled

    worded = bool(words or conceptnet or language_model)
    if bool(labels) + bool(bank) + worded > 1:
        raise InputError("Give one source of concepts: --labels, --bank, or words to look for.")
    check_out(out, "bottleneck", [checkpoint])
    samples, tested = load_labelled(data), test and load_labelled(test)
    concepts: Any = ns.ConceptBank.load(bank) if bank else labels
    if worded:
        classes = sorted({str(label) for label in samples.labels})  # type: ignore[union-attr]
        concepts = ns.propose_concepts(
            classes, conceptnet=conceptnet, words=words, language_model=language_model, seed=seed
        )
    timing: dict[str, Any] = {"epochs": epochs, "checkpoint": checkpoint}
    timing = {name: value for name, value in timing.items() if value is not None}
    fitted = ns.fit_bottleneck(
        ns.load_model(model, weights),
        samples,
        concepts,
        training=training,
        head=head,
        boolean=boolean,
        residual=residual,
        per_class=per_class,
        kb=kb or None,
        groups=[[name.strip() for name in names.split(",")] for names in exclusive or ()],
        denoise=denoise,
        finetune=finetune,
        schedule=ns.Schedule(**timing) if timing else None,
        layer=layer,
        task=task,
        image_text=image_text,
        seed=seed,
    )
    fitted.save(out)
    result = {"out": out, "concepts": fitted.names, "classes": fitted.classes, "evaluation": None}
    text = f"Wrote {out}: a {fitted.source} bottleneck of {len(fitted.names)} concepts."
    if tested:
        evaluation = _evaluated(fitted, tested, samples, seed=seed)
        result["evaluation"], text = evaluation.summary(), f"{text}\n{evaluation}"
    emit(as_json, result, text)


def _evaluated(model: Any, test: Any, train: Any, **more: Any) -> Any:
    """A test manifest's columns that are the model's concepts give the concept AUC."""
    columns = [c for c in getattr(test.columns, "columns", ()) if str(c) in model.names]
    return model.evaluate(test, train, concepts=test.columns[columns] if columns else None, **more)


@group.command()
def evaluate(
    file: Saved,
    data: options.Data,
    train: Annotated[Path, typer.Option(help="The training data, for the leakage controls.")],
    unrelated: Unrelated = None,
    image_text: ImageText = None,
    backbone: Backbone = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Accuracy on held-out data, beside the leakage controls."""
    import neurosym as ns
    from neurosym.data.samples import load_labelled
    from neurosym.data.words import load_words

    model, words = ns.load_bottleneck(file, backbone), load_words(unrelated) if unrelated else None
    found = _evaluated(
        model, load_labelled(data), train, unrelated=words, image_text=image_text, seed=seed
    )
    emit(as_json, found.summary(), str(found))


@group.command()
def predict(
    file: Saved,
    inputs: Annotated[Path, typer.Argument(help="A photo, a folder or a manifest.")],
    yes: Annotated[list[str] | None, typer.Option(help="A concept that does hold.")] = None,
    no: Annotated[list[str] | None, typer.Option(help="A concept that does not hold.")] = None,
    kb: options.Knowledge = None,
    backbone: Backbone = None,
    as_json: options.Json = False,
) -> None:
    """Each prediction with its reason, after any corrections, and what to ask about next."""
    import neurosym as ns

    if both := set(yes or ()) & set(no or ()):
        raise InputError(f"{min(both)!r} is given with both --yes and --no.")
    answers = dict.fromkeys(yes or (), True) | dict.fromkeys(no or (), False)
    cases = ns.load_bottleneck(file, backbone).cases(inputs, kb)
    results = [(case.correct(answers) if answers else case).summary() for case in cases]
    lines = [
        (r["explanation"]["sentence"] if r["explanation"] else f"{r['sample']}: {r['prediction']}")
        + (f" Ask next about: {r['ask']}" if r["ask"] else "")
        for r in results
    ]
    emit(as_json, results, "\n".join(lines))


@group.command()
def export(
    file: Saved,
    out: Annotated[Path, typer.Option(help="The ASP program to write.")],
    backbone: Backbone = None,
    as_json: options.Json = False,
) -> None:
    """Write the head as an ASP program that gives the same class on every input."""
    import neurosym as ns

    check_out(out, "theory")
    theory = ns.load_bottleneck(file, backbone).to_theory()
    theory.save(out)
    emit(as_json, theory.summary(), str(theory))


@group.command()
def concepts(
    classes: Annotated[str, typer.Argument(help="Class names: a file, or a list with commas.")],
    words: Words = None,
    conceptnet: ConceptNet = None,
    language_model: Writer = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Propose concepts for class names. With no source given, a small language model is asked."""
    import neurosym as ns
    from neurosym.data.words import load_words

    found = ns.propose_concepts(
        load_words(classes),
        conceptnet=conceptnet,
        words=words,
        language_model=language_model,
        seed=seed,
    )
    emit(as_json, {"concepts": found.by_class, "dropped": found.dropped}, str(found))
