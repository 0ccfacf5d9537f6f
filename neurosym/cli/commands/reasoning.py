"""Commands that reason about a finished run. Only a new sample needs the network."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from neurosym.cli.options import Json, Knowledge, Run, Weights, emit
from neurosym.cli.outputs import check_out
from neurosym.cli.runs import OtherModel, chosen_model
from neurosym.core.errors import InputError, NeurosymError, listing
from neurosym.core.sample_names import sample_named

if TYPE_CHECKING:
    from neurosym.core.facts import Facts
    from neurosym.core.theory import Theory

app = typer.Typer()

Sample = Annotated[str, typer.Argument(metavar="SAMPLE", help="A sample's name, as in facts.lp.")]
Most = Annotated[int, typer.Option(min=1, help="The most answers to show.")]
_CONCEPTNET = "ConceptNet's assertions file, or a conceptnet-lite database."


def _open(run: Path, kb: list[Path] | None = None) -> tuple[Facts, Theory, list[Path]]:
    """A run's facts, its theory, and the knowledge that its audit was given, followed by `kb`."""
    from neurosym.core.run import THEORY, RunFolder
    from neurosym.logic.theory_file import load_theory

    folder = RunFolder.open(run)
    return folder.facts(), load_theory(folder.path / THEORY), [*folder.knowledge(), *(kb or ())]


@app.command()
def explain(
    run: Run,
    sample: Annotated[
        str | None, typer.Argument(help="A sample's name, as in facts.lp, or a row of --input.")
    ] = None,
    file: Annotated[
        Path | None,
        typer.Option("--input", help="A new sample: a photo, a .txt file, a .npy, or a table."),
    ] = None,
    text: Annotated[str | None, typer.Option(help="A new text.")] = None,
    why_not: Annotated[
        str | None, typer.Option(metavar="CLASS", help="Find the cheapest change to this class.")
    ] = None,
    smallest: Annotated[
        bool, typer.Option("--smallest", help="Find the shortest reason, or the fewest changes.")
    ] = False,
    every: Annotated[bool, typer.Option("--all", help="List them all, best first.")] = False,
    most: Most = 50,
    fixed: Annotated[
        list[str] | None, typer.Option(help="A concept that may not change; may be repeated.")
    ] = None,
    kb: Knowledge = None,
    seconds: Annotated[float, typer.Option(min=0, help="Time allowed for each search.")] = 10,
    table: Annotated[
        Path | None,
        typer.Option(
            help="Explain a row of this table: RUN is a theory.lp, and rows count from 0."
        ),
    ] = None,
    model: OtherModel = None,
    weights: Weights = None,
    as_json: Json = False,
) -> None:
    """Say why a sample gets its class, or what would give it another."""
    from neurosym.logic.abduction import explain as abduction

    row: Any
    if file and text is not None:
        raise InputError("Give --input or --text, not both.")
    new = file or text
    if sample is None and (table or not new):
        raise InputError("Name a sample, or give a new one with --input or --text.")
    if table and sample is not None:
        from neurosym.data.tables import read_table
        from neurosym.logic.theory_file import load_theory

        theory, bases = load_theory(run), kb or []
        frame = read_table(table, text=theory.text_columns)
        if not sample.isdecimal() or int(sample) >= len(frame):
            raise InputError(f"There is no row {sample!r}: {table} has {len(frame)}, from 0.")
        row = frame.iloc[[int(sample)]]
    elif run.is_file():
        raise InputError(f"{run} is a file. Give a run's folder, or a theory with --table.")
    else:
        row, theory, bases = _open(run, kb)
    if new:
        from neurosym.pipeline.stored import load_run

        stored = load_run(run)
        given = chosen_model(stored.folder, model, weights, None) if model or weights else None
        row = stored.facts_of(new, given)
        if sample is None and len(row) > 1:
            raise InputError(f"{file} has {len(row):,} samples. Name one: {listing(row.samples)}.")
        sample = sample or row.samples[0]
    if sample is not None and not table:
        sample = sample_named(row.samples, sample)
    options: dict[str, Any] = {"why_not": why_not, "fixed": fixed or (), "kb": bases}
    options |= {"confidence": not smallest, "seconds": seconds}
    found = []
    if every:
        found = list(islice(abduction.explain_all(theory, row, sample, **options), most + 1))
    found = found or [abduction.explain(theory, row, sample, smallest=smallest, **options)]
    first, complete = found[0], len(found) <= most
    lines = [*map(str, found[:most]), *([] if complete else ["There are more: raise --most."])]
    if first.confidence and not every:
        seen = {name: value == (why_not is None) for name, value in first.literals.items()}
        sure = ", ".join(
            f"{'' if seen[name] else 'not '}{name} {share:.0%}"
            for name, share in first.confidence.items()
        )
        lines.append(f"Confidence in what was detected: {sure}.")
    if first.rule:
        lines.append(f"The deciding rule: {first.rule}")
        if why_not is None and not any(name in first.rule for name in first.literals):
            lines.append("Without that rule's concepts, the reason above still forces the class.")
    result = {"explanations": [one.summary() for one in found[:most]], "complete": complete}
    said = "\n".join([*lines, first.scope, *first.notes])
    emit(as_json, result if every else first.summary(), said)


@app.command()
def prove(
    run: Run,
    sample: Sample,
    goal: Annotated[
        str | None, typer.Argument(help="A class or a derived concept.", show_default="its class")
    ] = None,
    kb: Knowledge = None,
    as_json: Json = False,
) -> None:
    """Show a proof tree, from a sample's detected concepts to a conclusion."""
    from neurosym.logic.query.proof import justify

    facts, theory, bases = _open(run, kb)
    proof = justify(facts, sample_named(facts.samples, sample), goal=goal, theory=theory, kb=bases)
    sure = f"\nAll its leaves are right with probability {proof.probability:.0%}, if independent."
    emit(as_json, proof.summary(), str(proof) + sure * (facts.confidence is not None))


@app.command()
def hypothesize(
    run: Run,
    sample: Sample,
    observation: Annotated[str, typer.Argument(help="A concept or a class to account for.")],
    kb: Knowledge = None,
    most: Most = 10,
    as_json: Json = False,
) -> None:
    """List concepts with no detector that would explain an observation."""
    from neurosym.logic.abduction.hypotheses import hypotheses

    facts, _, bases = _open(run, kb)
    found = hypotheses(facts, sample, observation=observation, kb=bases, most=most)
    text = "\n".join(map(str, found)) or f"No unobserved concepts would explain {observation}."
    emit(as_json, {"hypotheses": [one.summary() for one in found]}, text)


@app.command()
def suspects(
    run: Run,
    sample: Annotated[str | None, typer.Argument(show_default="all samples")] = None,
    kb: Knowledge = None,
    most: Most = 5,
    as_json: Json = False,
) -> None:
    """Say which detectors most likely erred where the facts contradict the knowledge."""
    from neurosym.logic.abduction.hypotheses import blame, misreadings

    facts, _, bases = _open(run, kb)
    if not bases:
        raise InputError("This run has no knowledge to check its facts against. Give --kb.")
    if sample is None:
        counts, found = blame(facts, bases)
        lines = [f"{len(found):,} of {len(facts):,} samples contradict the knowledge."]
        lines += [f"{name}: the likely error in {count:,}" for name, count in counts.items()]
    else:
        counts, found = {}, misreadings(facts, sample, kb=bases, most=most)
        lines = [f"It breaks {source}" for source in found[0].broken] if found else ["It fits."]
    result = {"detectors": counts, "misreadings": [one.summary() for one in found]}
    emit(as_json, result, "\n".join([*lines, *map(str, found[:most])]))


@app.command()
def query(
    run: Run,
    goal: Annotated[
        str | None, typer.Argument(help="Literals with commas between.", show_default="a prompt")
    ] = None,
    kb: Knowledge = None,
    conceptnet: Annotated[Path | None, typer.Option(help=_CONCEPTNET)] = None,
    brave: Annotated[
        bool, typer.Option("--brave/--cautious", help="True in some answer set, or in all.")
    ] = False,
    lenient: Annotated[
        bool, typer.Option("--lenient", help="Set aside constraints that detections break.")
    ] = False,
    most: Annotated[int | None, typer.Option(min=0, help="The most answers to show.")] = None,
    seconds: Annotated[float, typer.Option(min=0.1, help="Time allowed for a program.")] = 20,
    megabytes: Annotated[int, typer.Option(min=64, help="Memory allowed for a program.")] = 2048,
    as_json: Json = False,
) -> None:
    """Answer a goal, such as 'holds(S,"striped"), not label(S,"zebra")'."""
    from neurosym.core.facts import Facts
    from neurosym.core.files import to_json
    from neurosym.core.run import FACTS, SUMMARY
    from neurosym.logic.knowledge.conceptnet import load_conceptnet
    from neurosym.logic.knowledge.sandbox import Limits
    from neurosym.logic.query.goals import Answers, Reasoner

    theory: Theory | None
    if (run / FACTS).is_file() and not (run / SUMMARY).exists():
        facts, theory, stored = Facts.load(run / FACTS), None, list[Path]()
    else:
        facts, theory, stored = _open(run)
    reasoner = Reasoner(
        facts,
        theory,
        [*stored, *(kb or ())],
        conceptnet=load_conceptnet(conceptnet) if conceptnet else None,
        lenient=lenient or stored,
        limits=Limits(seconds, megabytes),
    )
    told: set[str] = set()

    def ask(text: str) -> Answers:
        answers = reasoner.ask(text, brave=brave)
        for note in (note for note in answers.notes if note not in told):
            print(note, file=sys.stderr)
        told.update(answers.notes)
        return answers

    if goal is not None:
        answers = ask(goal)
        emit(as_json, answers.summary(most), answers.text(most))
        return
    failed = False
    for line in _goals():
        try:
            answers = ask(line)
            print(to_json(answers.summary(most)) if as_json else answers.text(most), flush=True)
        except NeurosymError as error:
            failed = True
            print(f"Error: {error}", file=sys.stderr)
    if failed and not sys.stdin.isatty():
        raise typer.Exit(2)


def _goals() -> Iterator[str]:
    """Goals from a person at the prompt, or from a pipe, one a line."""
    if person := sys.stdin.isatty():
        with suppress(ImportError):
            import readline  # noqa: F401  (Importing it gives `input` a history.)
        print('Ask a goal, such as holds(S,"striped"). End with quit.', file=sys.stderr)
    with suppress(EOFError):
        while (line := input("?- " if person else "").strip()).rstrip(".") not in ("quit", "exit"):
            if line and not line.startswith("%"):
                yield line


@app.command()
def commonsense(
    run: Run,
    conceptnet: Annotated[Path, typer.Option(help=_CONCEPTNET)],
    out: Annotated[
        Path | None, typer.Option(help="Write what it says of the classes as a knowledge base.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Mark each rule of a run as supported by common sense or not."""
    from neurosym.core.asp import fact
    from neurosym.core.files import write_text
    from neurosym.logic.knowledge.conceptnet import load_conceptnet

    facts, theory, _ = _open(run)
    check_out(out)
    net = load_conceptnet(conceptnet)
    marks = net.mark(theory)
    if out:
        atoms = net.atoms(theory.classes, facts.concepts)
        write_text(
            out, "% From ConceptNet (CC BY-SA 4.0).\n" + "".join(f"{fact(a)}\n" for a in atoms)
        )
    lines = [
        line
        for mark in marks
        for line in (f"{mark.verdict}: {mark.rule}", *(f"    {one}" for one in mark.supports))
    ]
    text = "\n".join(lines) or "The theory has no rule that cites a concept."
    emit(as_json, {"rules": [mark.summary() for mark in marks]}, text)
