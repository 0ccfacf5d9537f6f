"""`neurosym language`: probe a language model, find its neurons, and edit a fact."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import neurosym as ns
from neurosym.cli.options import Json, Knowledge, Seed, emit
from neurosym.core.files import write_text

if TYPE_CHECKING:
    from neurosym.core.asp import Atom

app, language = typer.Typer(), typer.Typer(no_args_is_help=True)
app.add_typer(language, name="language", help="Probe, dissect, trace and edit a language model.")

Model = Annotated[str, typer.Option(help="hf:NAME, or a folder with a Hugging Face model.")]
Edits = Annotated[Path | None, typer.Option(help="A file of edits to apply to the model first.")]
Text = Annotated[Path, typer.Option("--data", help="Text: .txt, CSV, TSV, JSON Lines or CoNLL-U.")]
Out = Annotated[Path | None, typer.Option(help="A folder in which pages and facts gather.")]
Block = Annotated[int, typer.Option("--layer", help="A block's number, from 0.")]
Kind = Annotated[str, typer.Option(help="neurons, state, mlp or attention.")]
Units = Annotated[list[int] | None, typer.Option("--unit", help="May be repeated.")]
Longest = Annotated[int, typer.Option(min=1, help="The most words in a phrase.")]
Template = Annotated[str, typer.Argument(help="Such as '{} is in', or '[X] is in [Y].'")]
_SHOWN = 20


class _Work:
    """The model of a command, and where its finding goes."""

    def __init__(
        self, model: str, edits: Path | None, out: Path | None, as_json: bool, new: bool = False
    ) -> None:
        """With `new`, the file of edits is yet to be written."""
        from neurosym.language.engine.transformer import as_transformer
        from neurosym.language.findings import Findings

        name = model.removeprefix("hf:") + (f" with {edits.absolute()}" if edits else "")
        self.findings, self.as_json = out and Findings.open(out, name), as_json
        self.network = as_transformer(model)
        if edits and not new:
            edited = ns.apply_edits(self.network.module, edits)
            self.network = as_transformer(edited, self.network.tokenizer)

    def report(
        self,
        title: str,
        finding: str,
        tables: Mapping[str, Any],
        *,
        figures: Mapping[str, Any] | None = None,
        atoms: Iterable[Atom] = (),
        maps: Mapping[str, Any] | None = None,
    ) -> None:
        """Print the finding and the head of the first table, and write the page and the facts."""
        from neurosym.report.language import page

        first = next(iter(tables.values()))[:_SHOWN]
        lines = [finding, first.to_string(index=False, float_format="%.3g") if len(first) else ""]
        if self.findings:
            self.findings.add(title, atoms)
            file = self.findings.folder / (re.sub(r"\W+", "-", title.lower())[:60] + ".html")
            write_text(file, page(title, finding, tables, maps))
            lines.append(f"Page: {file}")
        records = {name: table.to_dict("records") for name, table in tables.items()}
        emit(self.as_json, {**(figures or {}), **records}, "\n\n".join(filter(None, lines)))


@language.command()
def probe(
    model: Model,
    data: Text,
    test: Annotated[Path | None, typer.Option(help="Text to score on.")] = None,
    word_task: Annotated[list[str] | None, typer.Option(help="A CoNLL-U tag.")] = None,
    sentence_task: Annotated[list[str] | None, typer.Option(help="A column, or length.")] = None,
    layer: Annotated[list[int] | None, typer.Option(help="-1 is the embeddings.")] = None,
    edits: Edits = None,
    out: Out = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Probe each layer for tags of words and labels of sentences, beside control tasks."""
    from neurosym.report.language import probe_maps

    sentences, work = ns.load_sentences(data), _Work(model, edits, out, as_json)
    if word_task or sentence_task:
        word_task, sentence_task = word_task or [], sentence_task or []
    tasks: dict[str, Any] = {"word_tasks": word_task, "sentence_tasks": sentence_task}
    found = ns.probe_layers(work.network, sentences, test, layers=layer, seed=seed, **tasks)
    tables = {"best": found.best().drop(columns="name"), "probes": found.table}
    finding = "Each task's best layer, chosen on the fitting text and scored on held-out text:"
    work.report("Probes", finding, tables, atoms=found.atoms(), maps=probe_maps(found))


@language.command()
def omit(
    model: Model,
    data: Text,
    layer: Block,
    unit: Units = None,
    kind: Kind = "neurons",
    longest: Longest = 2,
    edits: Edits = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """List the phrases whose removal moves some units, or the whole layer, most."""
    sentences, work = ns.load_sentences(data), _Work(model, edits, out, as_json)
    table = ns.omission_scores(work.network, sentences, layer, unit, kind=kind, longest=longest)
    best = table.groupby("unit").head(max(3, _SHOWN // len(unit or [0]))).drop(columns="sentence")
    finding = "How far each unit falls without a phrase:" if unit else "How far the layer turns:"
    work.report(f"Omission in {kind} {layer}", finding, {"best": best, "phrases": table})


@language.command()
def align(
    model: Model,
    data: Text,
    layer: Block,
    unit: Annotated[list[int], typer.Option(help="May be repeated.")],
    kind: Kind = "neurons",
    longest: Longest = 2,
    edits: Edits = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Find the phrases that drive a unit when they are repeated on their own."""
    sentences, work = ns.load_sentences(data), _Work(model, edits, out, as_json)
    table = ns.align_units(work.network, sentences, layer, unit, kind=kind, longest=longest)
    work.report(f"Alignment in {kind} {layer}", "Each unit's best phrases:", {"phrases": table})


@language.command()
def dissect(
    model: Model,
    data: Text,
    layer: Block,
    unit: Units = None,
    kind: Kind = "neurons",
    edits: Edits = None,
    out: Out = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Find a formula over words and tags for each unit of a layer."""
    from neurosym.units.search import formula_text

    sentences, work = ns.load_sentences(data), _Work(model, edits, out, as_json)
    found = ns.dissect_text(work.network, sentences, layer, unit, kind=kind, seed=seed)
    table = found.table.assign(formula=[formula_text(f) for f in found.table["formula"]])
    table = table.sort_values("iou", ascending=False)
    table = table[["name", "formula", "iou", "rotated_iou", "verdict"]]
    finding = f"{(table['verdict'] == 'detector').sum()} of {len(table)} units are detectors."
    work.report(f"Formulas in {kind} {layer}", finding, {"units": table}, atoms=found.atoms())


@language.command()
def neurons(
    subject: str,
    answer: str,
    model: Model,
    template: Annotated[list[str], typer.Option(help="A way to state the fact; give several.")],
    held_out: Annotated[list[str] | None, typer.Option(help="One that only verifies.")] = None,
    edits: Edits = None,
    out: Out = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Find the neurons that store a fact, and verify them by suppressing and doubling."""
    work = _Work(model, edits, out, as_json)
    found = ns.knowledge_neurons(
        work.network, template, subject, answer, held_out=held_out or (), seed=seed
    )
    effects = found.held_out or found.effects
    finding = (
        f"{'Verified' if found.verified else 'Not verified'}: the answer's probability moves by "
        f"{effects.suppressed:+.0%} without these neurons and by {effects.doubled:+.0%} with them "
        f"doubled. Random neurons: {effects.random_suppressed:+.1%}, {effects.random_doubled:+.1%}."
    )
    if not found.known:
        finding += f" The model never says this: its probability is {found.probability:.2g}."
    figures = {"verified": found.verified, "probability": found.probability, **asdict(effects)}
    tables = {"neurons": found.neurons}
    work.report(f"Neurons of {found.fact}", finding, tables, figures=figures, atoms=found.atoms())


@language.command()
def mediate(
    model: Model,
    data: Annotated[
        Path | None, typer.Option(help="A table: template, subject, swapped, right, wrong.")
    ] = None,
    neurons: Annotated[int, typer.Option(min=1, help="How many to patch one by one.")] = 50,
    edits: Edits = None,
    out: Out = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Measure which layers and neurons carry subject-verb agreement."""
    from neurosym.report.language import mediation_maps

    work = _Work(model, edits, out, as_json)
    found = ns.mediate(work.network, data, neurons=neurons, seed=seed)
    finding = (
        f"The right verb wins in {found.accuracy:.0%} of the examples. Swapping the subject's "
        f"number moves the log-odds by {found.log_total:.2f}; these neurons together move them by "
        f"{found.together:.2f}, and random ones by {found.random:.2f}."
    )
    figures: dict[str, Any] = {"accuracy": found.accuracy, "total": found.total}
    figures |= {name: asdict(getattr(found, name)) for name in ("log_total", "together", "random")}
    tables, maps = {"neurons": found.neurons, "layers": found.layers}, mediation_maps(found)
    work.report("Agreement", finding, tables, figures=figures, atoms=found.atoms(), maps=maps)


@language.command()
def trace(
    template: Template,
    subject: str,
    answer: str,
    model: Model,
    samples: Annotated[int, typer.Option(min=1, help="Draws of the noise.")] = 10,
    edits: Edits = None,
    out: Out = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Map the layers and tokens at which a corrupted fact can be restored."""
    from neurosym.report.language import trace_maps

    work = _Work(model, edits, out, as_json)
    found = ns.trace_fact(work.network, (template, subject, answer), samples=samples, seed=seed)
    table = found.to_frame().sort_values("effect", ascending=False)
    best = table.drop_duplicates(["kind", "position"])[:10]
    finding = (
        f"The probability of {answer!r} is {found.clean:.3g}, and {found.corrupted:.3g} with noise "
        "on the subject, whose tokens the page marks with a star."
    )
    figures = {"clean": found.clean, "corrupted": found.corrupted}
    shown: dict[str, Any] = {"figures": figures, "atoms": found.atoms(), "maps": trace_maps(found)}
    work.report(f"Trace of {found.fact}", finding, {"best": best, "sites": table}, **shown)


@language.command()
def edit(
    template: Template,
    subject: str,
    answer: str,
    model: Model,
    corpus: Annotated[Path, typer.Option(help="Ordinary text, on which to stay the same.")],
    edits: Annotated[Path, typer.Option(help="The file of edits: this one is added to it.")],
    layer: Annotated[int | None, typer.Option(help="The block to edit.")] = None,
    kb: Knowledge = None,
    out: Annotated[Path | None, typer.Option(help="A folder in which facts gather.")] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Teach the model a new answer. With --kb, list the contradictions that this leaves."""
    from neurosym.logic.knowledge.base import load_knowledge

    sentences, knowledge = ns.load_sentences(corpus), load_knowledge(kb)
    work = _Work(model, edits, out, as_json, new=not edits.exists())
    old, tokenizer = work.network.module, work.network.tokenizer
    new = ns.edit_fact(
        old, tokenizer, template, subject, answer, corpus=sentences, layer=layer, seed=seed
    )
    found = ns.check_edit(old, new, tokenizer, knowledge) if knowledge else None
    ns.save_edits(new, edits)
    made = ns.edits_of(new)[-1]
    if work.findings:
        atoms = (*made.atoms(), *(found.atoms() if found else ()))
        work.findings.add(f"Edit of {subject} in {template}", atoms)
    result = {"layer": made.layer, "before": made.before, "after": made.after, "edits": edits}
    text = (
        f"The probability of {answer!r} goes from {made.before:.3g} to {made.after:.3g}, by an "
        f"edit of layer {made.layer}. It is number {len(ns.edits_of(new))} in {edits}."
    )
    checked = {"consequences": found.table.to_dict("records")} if found else {}
    emit(as_json, result | checked, f"{text}\n\n{found}" if found else text)


@language.command()
def undo(
    edits: Annotated[Path, typer.Argument(help="The file of edits.")],
    number: Annotated[int | None, typer.Option(min=1, show_default="the last")] = None,
    as_json: Json = False,
) -> None:
    """Take one edit out of a file of edits."""
    from neurosym.language.editing.records import load_edits, without, write_edits

    stored = load_edits(edits)
    write_edits(left := without(stored, -1 if number is None else number - 1), edits)
    prompts = [asdict(one.prompt) for one in left]
    lines = [f"{at}: {' | '.join(prompt.values())}" for at, prompt in enumerate(prompts, 1)]
    emit(as_json, prompts, "\n".join([f"Edits left: {len(left)}.", *lines]))
