"""`induce`, `predict` and `implications`: rules from a table or a run."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from neurosym.cli.options import Json, Knowledge, Seed, emit
from neurosym.cli.outputs import check_out
from neurosym.core.errors import InputError
from neurosym.core.progress import step

if TYPE_CHECKING:
    import pandas as pd

    from neurosym.core.facts import Facts

app = typer.Typer()

_TABLE = typer.Argument(
    metavar="TABLE", help="A CSV, Excel, Parquet, ARFF or JSON Lines file, or a run folder."
)
Table = Annotated[Path, _TABLE]
FactsFile = Annotated[
    Path | None, typer.Option("--facts", help="Also write the table as ASP facts, for clingo.")
]


def _open(path: Path, text: Collection[str] = ()) -> Facts | pd.DataFrame:
    if path.is_dir():
        from neurosym.core.run import RunFolder

        return RunFolder.open(path).facts()
    from neurosym.data.tables import read_table

    return read_table(path, text=text)


@app.command()
def induce(
    table: Annotated[Path | None, _TABLE] = None,
    target: Annotated[
        str | None, typer.Option(help="The column to predict.", show_default="a run's predictions")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Where to write the theory, as ASP.")] = None,
    kb: Knowledge = None,
    forbid: Annotated[
        list[str] | None, typer.Option(help="A concept or column not to cite; may be repeated.")
    ] = None,
    prefer: Annotated[
        list[str] | None, typer.Option(help="A concept or column to cite first; may be repeated.")
    ] = None,
    form: Annotated[
        list[str] | None,
        typer.Option(
            help="dnf, exceptions, counts or weights; may be repeated.", show_default="all"
        ),
    ] = None,
    default: Annotated[str | None, typer.Option(help="The class that needs no rule.")] = None,
    every_class: Annotated[
        bool, typer.Option("--every-class", help="Give the default class a rule too.")
    ] = False,
    max_size: Annotated[int | None, typer.Option(min=0, help="The most literals.")] = None,
    held_out: Annotated[
        Path | None, typer.Option(help="A table, or examples, to measure fidelity on.")
    ] = None,
    keep_together: Annotated[
        str | None, typer.Option(help="A column whose rows are tested together, like a patient's.")
    ] = None,
    curve: Annotated[bool, typer.Option("--curve", help="Show fidelity against size.")] = False,
    facts: FactsFile = None,
    background: Annotated[
        list[Path] | None, typer.Option(help="In place of a table: ASP facts; may be repeated.")
    ] = None,
    examples: Annotated[
        Path | None, typer.Option(help="With --background: a file of pos(ATOM). and neg(ATOM).")
    ] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Learn the rules that predict a column of a table, or first-order rules from examples."""
    if table is None or background or examples:
        if table or not (background and examples):
            raise InputError("Give either a TABLE, or both --background and --examples.")
        shaping = [forbid, prefer, form, default, every_class, max_size is not None]
        if any([target, kb, *shaping, keep_together, curve, facts]):
            raise InputError("With --background, the options are --out, --held-out and --seed.")
        _induce_relational(background, examples, held_out, out, seed, as_json)
        return
    from neurosym.core.run import RunFolder
    from neurosym.logic.induction import fitting, learn

    if table.is_dir():
        kb = [*RunFolder.open(table).knowledge(), *(kb or ())]
    check_out(out, "theory", [table, held_out, facts, *(kb or ())])
    check_out(facts)
    text = [] if target is None else [target]
    data = _open(table, text)
    with step("Inducing rules"):
        theory = learn.induce(
            data,
            target,
            kb=kb,
            forbid=forbid or (),
            prefer=prefer or (),
            forms=form or fitting.FORMS,
            default=default,
            every_class=every_class,
            max_size=max_size,
            held_out=held_out and _open(held_out, text),
            keep_together=keep_together,
            curve=curve,
            seed=seed,
        )
    if out:
        theory.save(out)
    if facts:
        theory.facts(data).write_asp(facts)
    emit(as_json, theory.summary(), str(theory))


def _induce_relational(
    background: list[Path],
    examples: Path,
    held_out: Path | None,
    out: Path | None,
    seed: int,
    as_json: bool,
) -> None:
    from neurosym.logic.induction.relational.learn import induce_relational

    check_out(out, "theory", [*background, examples, held_out])
    with step("Inducing rules"):
        theory = induce_relational(background, examples, held_out=held_out, seed=seed)
    if out:
        theory.save(out)
    emit(as_json, theory.summary(), str(theory))


@app.command()
def predict(
    theory: Annotated[Path, typer.Argument(metavar="THEORY", help="A theory.lp.")],
    table: Table,
    facts: FactsFile = None,
    as_json: Json = False,
) -> None:
    """Print the class that a theory gives to each row, one a line."""
    from neurosym.logic.theory_file import load_theory

    check_out(facts)
    loaded = load_theory(theory)
    concepts = loaded.facts(_open(table, loaded.text_columns))
    if not len(concepts):
        raise InputError(f"{table} has no rows.")
    if facts:
        concepts.write_asp(facts)
    classes = loaded.predict(concepts).tolist()
    emit(as_json, classes, "\n".join(map(str, classes)))


@app.command()
def implications(
    table: Table,
    out: Annotated[Path | None, typer.Option(help="Where to write them, as knowledge.")] = None,
    confidence: Annotated[
        float, typer.Option(help="The share of a premise's rows in which a pair must hold.")
    ] = 1.0,
    derive: Annotated[
        bool, typer.Option("--derive", help="Write implications as rules, not as constraints.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Find concepts that imply or exclude each other."""
    from neurosym.logic.induction.implications import mine_implications

    check_out(out)
    found = mine_implications(_open(table), confidence=confidence)
    if out:
        found.save(out, derive)
    emit(as_json, [one._asdict() for one in found], str(found))
