"""A diagnosis as plain text, and as HTML for notebooks. A stored one may lack the newer parts."""

from collections.abc import Callable, Iterator, Sequence

from neurosym.display.figures import Summary, share_text
from neurosym.display.findings import failure_rule_sentence
from neurosym.display.html import list_html, table_html, tag

_MOST_QUESTIONS, _MOST_LINES = 3, 5
_MEASURES = {"worst_group": "worst group", "balanced": "class-balanced", "accuracy": "accuracy"}


def _having(diagnosis: Summary, verdict: str) -> list[Summary]:
    return [one for one in diagnosis.get("reliances", ()) if one["verdict"] == verdict]


def _settled(diagnosis: Summary) -> list[str]:
    reliances = [*diagnosis["shortcuts"], *_having(diagnosis, "belongs")]
    return [f"{one['sentence']} {one.get('reason', '')}".strip() for one in reliances]


def _accuracy(diagnosis: Summary) -> str:
    causes = ", ".join(f"{count} {cause}" for cause, count in diagnosis["causes"].items())
    said = f"Accuracy {share_text(diagnosis['accuracy'])}."
    for worst in diagnosis.get("classes", ())[:1]:
        said += f" The worst class is {worst['name']}, at {share_text(worst['accuracy'])}."
    return f"{said} Errors: {causes or 'none'}."


def _slices(diagnosis: Summary) -> list[str]:
    return [one["sentence"] for one in diagnosis.get("slices", ()) if one["significant"]]


def _cautions(diagnosis: Summary) -> list[str]:
    confounds = [confound["sentence"] for confound in diagnosis["confounds"]]
    return [*confounds[:_MOST_QUESTIONS], *diagnosis["notes"]]


def _group_rows(repair: Summary) -> list[Sequence[str]]:
    whole = {**repair, "sentence": "all the data, as biased as it is", "size": ""}
    return [
        (
            group["sentence"],
            str(group["size"]),
            *(share_text(group[k]) for k in ("before", "after")),
        )
        for group in (*sorted(repair["groups"], key=lambda g: g["before"]["value"]), whole)
    ]


def _stage_rows(repair: Summary) -> list[Sequence[str]]:
    if "stages" not in repair:
        return []
    original = {"name": "the original model"} | {key: repair[key]["before"] for key in _MEASURES}
    rows = [
        original,
        *({**stage, "name": f"+ {stage['name']}"} for stage in repair["stages"]),
        *({**stage, "name": f"or {stage['name']}"} for stage in repair["baselines"]),
    ]
    return [(row["name"], *(f"{row[key]['value']:.0%}" for key in _MEASURES)) for row in rows]


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, *rows) if rows else ():
        yield "  " + "  ".join(map(str.ljust, row, widths)).rstrip()


def _question_lines(diagnosis: Summary, command: Callable[[str], str]) -> Iterator[str]:
    questions = _having(diagnosis, "open")
    for number, question in enumerate(questions[:_MOST_QUESTIONS], 1):
        yield f"Question {number} of {len(questions)}. {question['sentence']} Should it?"
        yield f"  {question['preview_sentence']}"
        yield f"  No:  {command(question['answers']['shortcut'])}"
        yield f"  Yes: {command(question['answers']['belongs'])}"
    if rest := [f"{q['concept']} for {q['target']}" for q in questions[_MOST_QUESTIONS:]]:
        yield f"Also open: {', '.join(rest[:12])}{', ...' if len(rest) > 12 else '.'}"


def _repair_lines(title: str, repair: Summary) -> Iterator[str]:
    yield f"{title} at {repair['layer']}. {repair.get('sentence', '')}".strip()
    yield from _table(("group", "samples", "before", "after"), _group_rows(repair)[-9:])
    yield from _table(("stage", *_MEASURES.values()), _stage_rows(repair))


def _failure_lines(diagnosis: Summary) -> Iterator[str]:
    yield _accuracy(diagnosis)
    yield from (f"  {sentence}" for sentence in _slices(diagnosis)[:_MOST_QUESTIONS])
    yield from (f"  {failure_rule_sentence(rule)}" for rule in diagnosis["rules"][:_MOST_LINES])
    for pair in diagnosis.get("confusions", ()):
        yield f"  {pair['count']:,} of {pair['label']} are taken for {pair['predicted']}."
        yield from (f"    {failure_rule_sentence(rule)}" for rule in pair["rules"][:2])


def _error_lines(error: Summary) -> Iterator[str]:
    cause = error["cause"] + (f" ({error['concept']})" if error["concept"] else "")
    yield f"{error['sample']} is {error['label']}, predicted {error['predicted']}: {cause}."
    yield from (f"  {error[k]['sentence']}" for k in ("counterfactual", "proposal") if error[k])


def diagnosis_text(
    diagnosis: Summary,
    errors: int = 0,
    command: Callable[[str], str] = lambda sentence: f"corrections=[{sentence!r}]",
) -> str:
    """The finding, the repair, the questions, where the errors are, some `errors`, and cautions.

    `command` turns an answer into what the user must type to give it.
    """
    titles = {"repair": "Repair", "baseline": "A plain baseline is the better fix,"}
    blocks = [
        [diagnosis["finding"], *(f"  {line}" for line in _settled(diagnosis)[:_MOST_LINES])],
        *(_repair_lines(title, diagnosis[k]) for k, title in titles.items() if diagnosis.get(k)),
        _question_lines(diagnosis, command),
        _failure_lines(diagnosis),
        (line for error in diagnosis["errors"][:errors] for line in _error_lines(error)),
        (f"Note: {note}" for note in _cautions(diagnosis)),
    ]
    return "\n\n".join(filter(None, map("\n".join, blocks)))


def diagnosis_html(diagnosis: Summary, rules: str = "") -> str:
    """The finding and the questions, then any HTML of `rules`, the errors and the repair."""
    questions = [
        (one["sentence"], one["preview_sentence"], " / ".join(one["answers"].values()))
        for one in _having(diagnosis, "open")
    ]
    failures = [
        (rule["text"], rule["size"], rule["errors"], share_text(rule["rate"]))
        for rule in diagnosis["rules"]
    ]
    parts = [
        tag("h3", diagnosis["finding"]),
        *(tag("p", sentence) for sentence in _settled(diagnosis)),
        table_html(("open question", "preview", "answers"), questions),
        rules,
        tag("h4", "Errors"),
        *(tag("p", text) for text in (_accuracy(diagnosis), *_slices(diagnosis)[:_MOST_LINES])),
        table_html(("fails where", "samples", "errors", "held-out error rate"), failures),
    ]
    for key, title in ("repair", "The repair"), ("baseline", "A plain baseline, the better fix"):
        if repair := diagnosis.get(key):
            parts += [
                tag("h4", title),
                tag("p", repair.get("sentence", "")),
                table_html(("group", "samples", "before", "after"), _group_rows(repair)),
                table_html(("stage", *_MEASURES.values()), _stage_rows(repair)),
            ]
    return f"<div>{''.join(parts)}{list_html('Cautions', _cautions(diagnosis))}</div>"
