"""Commands that carry on from a run: update, tables and diff."""

from __future__ import annotations

import json
from collections.abc import Collection
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from neurosym.cli import options
from neurosym.cli.options import emit
from neurosym.cli.outputs import check_out
from neurosym.cli.runs import ConceptNet, Corrections, OtherModel, chosen_model, finish
from neurosym.core.errors import InputError, listing

app = typer.Typer()
OtherData = Annotated[Path | None, typer.Option(help="In place of the audited data.")]
_CHANGES: dict[str, Any] = {"corrections": [], "rename": {}, "drop": [], "overrule": {}}


class TableFormat(StrEnum):
    csv = "csv"
    parquet = "parquet"


def _repeated(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=f"{text}; may be repeated.")


@app.command()
def update(
    run: options.Run,
    corrections: Corrections = None,
    rename: Annotated[list[str] | None, _repeated("OLD=NEW", "Rename a concept")] = None,
    drop: Annotated[list[str] | None, _repeated("CONCEPT", "Leave a concept out")] = None,
    concepts: Annotated[
        list[Path] | None, _repeated("PATH", "Examples of concepts to add, or a saved bank")
    ] = None,
    words: Annotated[str | None, typer.Option(help="Concepts to add, as words.")] = None,
    present: Annotated[
        list[str] | None, _repeated("CONCEPT=SAMPLE", "Overrule a detector: the sample shows it")
    ] = None,
    absent: Annotated[
        list[str] | None, _repeated("CONCEPT=SAMPLE", "Overrule a detector: the sample lacks it")
    ] = None,
    changes: Annotated[Path | None, typer.Option(help="A file that the report saved.")] = None,
    kb: options.Knowledge = None,
    conceptnet: ConceptNet = None,
    model: OtherModel = None,
    weights: options.Weights = None,
    classes: options.Classes = None,
    data: OtherData = None,
    as_json: options.Json = False,
) -> None:
    """Answer questions, and add, rename or drop concepts. Only what changed is done again."""
    import neurosym as ns
    from neurosym.core.run import RunFolder

    folder, saved = RunFolder.open(run), _saved(changes)
    names = [concept["name"] for concept in folder.summary["concepts"]]
    saved["corrections"] += corrections or ()
    saved["drop"] += drop or ()
    saved["rename"] |= dict(_pair(text, names, "--rename OLD=NEW") for text in rename or ())
    for marks, holds in (present, True), (absent, False):
        for concept, sample in (_pair(text, names, "CONCEPT=SAMPLE") for text in marks or ()):
            saved["overrule"].setdefault(concept, {})[sample] = holds
    network = chosen_model(folder, model, weights, classes)
    examples: Any = concepts or None
    ns.update_run(
        run, network, data, examples=examples, words=words, kb=kb, conceptnet=conceptnet, **saved
    )
    finish(as_json, run)


def _pair(text: str, concepts: Collection[str], form: str) -> tuple[str, str]:
    """Either side may hold a `=` of its own, so the longest concept that fits is taken."""
    if known := [name for name in concepts if text.startswith(f"{name}=")]:
        name = max(known, key=len)
        return name, text[len(name) + 1 :]
    name, sign, value = text.partition("=")
    if not sign:
        raise InputError(f"Write {text!r} as {form}.")
    return name.strip(), value.strip()


def _saved(file: Path | None) -> dict[str, Any]:
    try:
        saved = {} if file is None else json.loads(file.read_bytes())
        whole = {name: type(empty)() for name, empty in _CHANGES.items()} | saved
        if any(type(value) is not type(_CHANGES[name]) for name, value in whole.items()):
            raise TypeError
        texts = [*whole["corrections"], *whole["drop"], *whole["rename"].values()]
        marks = [mark for some in whole["overrule"].values() for mark in some.values()]
        if set(map(type, texts)) - {str} or set(map(type, marks)) - {bool}:
            raise TypeError
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise InputError(
            f"{file} is not a file of changes from the report: JSON with {listing(_CHANGES)}."
        ) from error
    return dict(whole)


@app.command()
def tables(
    run: options.Run,
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="Where to write the files.")],
    kind: Annotated[TableFormat, typer.Option("--format")] = TableFormat.csv,
    as_json: options.Json = False,
) -> None:
    """Write a run's samples, concepts, rules, slices and reliances as CSV or Parquet."""
    from neurosym.pipeline.stored import load_run
    from neurosym.pipeline.tables import write_table

    frames = {out / f"{name}.{kind}": frame for name, frame in load_run(run).tables().items()}
    for file in frames:
        check_out(file)
    for file, frame in frames.items():
        write_table(frame, file)
    rows = {str(file): len(frame) for file, frame in frames.items()}
    emit(as_json, {"rows": rows}, "\n".join(f"Wrote {f}: {n:,} rows." for f, n in rows.items()))


@app.command()
def diff(
    run: options.Run,
    model: Annotated[str | None, typer.Option(help="The other model.")] = None,
    weights: Annotated[Path | None, typer.Option(help="The other checkpoint.")] = None,
    classes: options.Classes = None,
    data: OtherData = None,
    out: Annotated[
        Path | None, typer.Option(metavar="RUN", help="Also write the other model's run.")
    ] = None,
    audited_model: Annotated[
        str | None, typer.Option(help="The run's own model, if the run does not know it.")
    ] = None,
    audited_weights: Annotated[
        Path | None, typer.Option(help="The run's own checkpoint, if that file is elsewhere now.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Compare with another checkpoint or model: rules, reliances, slices and flipped samples."""
    import neurosym as ns
    from neurosym.core.run import RunFolder

    folder, audited = RunFolder.open(run), None
    if not (model or weights):
        raise InputError("Name what to compare with: --weights, --model, or both.")
    if audited_model or audited_weights:
        audited = chosen_model(folder, audited_model, audited_weights, None)
    other = chosen_model(folder, model or audited_model, weights, classes)
    result = ns.diff(run, other, data, out, audited=audited)
    emit(as_json, result.summary(), repr(result))
