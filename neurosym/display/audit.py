"""An audit in one screenful of text, and as HTML for notebooks."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from textwrap import shorten

from neurosym.display.commands import answer_command, command, export_command
from neurosym.display.diagnosis import diagnosis_html
from neurosym.display.figures import Summary, share_text
from neurosym.display.html import list_html, pictures_html, table_html, tag

_MOST_RULES, _MOST_OTHERS, _WIDEST, _MOST_PICTURED = 5, 3, 200, 24


def questions(diagnosis: Summary) -> list[Summary]:
    """The reliances that wait for the user's answer."""
    return [one for one in diagnosis.get("reliances", ()) if one["verdict"] == "open"]


def _first(lines: Sequence[str], most: int = _MOST_OTHERS) -> list[str]:
    rest = [f"and {len(lines) - most:,} more"] * (len(lines) > most)
    return [f"  {shorten(line, _WIDEST, placeholder=' ...')}" for line in (*lines[:most], *rest)]


def _rules(title: str, theory: Summary) -> list[str]:
    fidelity = theory["fidelity"]
    agreement = "" if fidelity is None else f" ({fidelity:.1%} of held-out predictions)"
    agreement += "; the highest score decides" * (theory["default"] is None)
    rules = [rule["text"] for rule in (*theory["rules"], *theory["scores"])]
    return [f"{title}{agreement}:", *_first([*rules, *theory["definitions"]], _MOST_RULES)]


def _repair(repair: Summary) -> str:
    if "sentence" in repair:
        return str(repair["sentence"])
    worst = [
        min(group[when]["value"] for group in repair["groups"]) for when in ("before", "after")
    ]
    whole = [repair[when]["value"] for when in ("before", "after")]
    return "It takes the worst group from {:.0%} to {:.0%}, and all from {:.0%} to {:.0%}.".format(
        *worst, *whole
    )


def _question(reliance: Summary) -> str:
    effect = share_text(reliance["effect"], "+.0%")
    return f"Should {reliance['target']} depend on {reliance['concept']}? {effect}"


def _finding(audit: Summary) -> Iterator[str]:
    diagnosis = audit["diagnosis"]
    yield diagnosis["finding"]
    yield from _first([shortcut["sentence"] for shortcut in diagnosis["shortcuts"]], 2)
    scored = diagnosis.get("samples", audit["samples"])
    part = f"{scored:,} of the " * (scored < audit["samples"])
    yield f"Accuracy {share_text(diagnosis['accuracy'])} on {part}{audit['samples']:,} samples."
    if diagnosis["repair"]:
        yield f"Repair: {_repair(diagnosis['repair'])}"


def _next(audit: Summary, run: Path) -> Iterator[str]:
    diagnosis = audit["diagnosis"]
    if diagnosis["repair"]:
        yield f"  {export_command(audit, run)}"
    for question in questions(diagnosis)[:1]:
        yield f"  {answer_command(audit, run, question['answers']['shortcut'])}"
        yield f"  {answer_command(audit, run, question['answers']['belongs'])}"
    yield f"  {command('debug', run)}"


def audit_text(audit: Summary, run: Path | None = None) -> str:
    """The finding, the first questions, rules and notes, and what to do next with the `run`."""
    diagnosis = audit["diagnosis"]
    blocks = [list(_finding(audit))]
    if card := audit.get("output"):
        blocks.insert(0, card["sentences"])
    if asked := questions(diagnosis):
        title = "Open questions, with how far each concept moves the class's probability:"
        blocks.append([title, *_first(list(map(_question, asked)))])
    blocks.append(_rules("Rules that mimic the network", audit["theory"]))
    if repaired := audit["repaired_theory"]:
        blocks.append(_rules("Rules that mimic the repaired network", repaired))
        blocks[-1] += [f"  {repaired['caution']}"] if repaired.get("caution") else []
    if notes := [*audit["notes"], *diagnosis["notes"]]:
        blocks.append(["Notes:", *_first(notes)])
    if run is not None:
        blocks.append(
            [f"Open {run / 'report.html'} for it all, or run one of these:", *_next(audit, run)]
        )
    return "\n\n".join("\n".join(lines) for lines in blocks)


def _sources(pictures: Summary) -> list[str]:
    examples = (view.get("uri") for view in pictures.get("views", ())[:4])
    return list(filter(None, [pictures.get("thumbnail"), *examples]))


def audit_html(audit: Summary, pictures: Callable[[str], Summary | None]) -> str:
    """The diagnosis and the rules, with pictures of the concepts that they cite."""

    def rules(title: str, theory: Summary) -> str:
        parts = (*theory["rules"], *theory["scores"])
        rows = [(rule["text"], rule["support"] or "") for rule in parts]
        remarks = tag("p", " ".join([*theory["definitions"], *theory["remarks"]]))
        return tag("h4", title) + table_html(("rule", "samples"), rows) + remarks

    relied = [reliance["concept"] for reliance in audit["diagnosis"].get("reliances", ())]
    in_rules = [name for rule in audit["theory"]["rules"] for name in rule["concepts"]]
    known = {concept["name"] for concept in audit["concepts"]}
    cited = [name for name in dict.fromkeys([*relied, *in_rules]) if name in known][:_MOST_PICTURED]
    shown = {name: _sources(pictures(name) or {}) for name in cited}
    own = rules("Rules that mimic the network", audit["theory"]) + pictures_html(shown)
    parts = [diagnosis_html(audit["diagnosis"], own)]
    if repaired := audit["repaired_theory"]:
        parts.append(rules("Rules that mimic the repaired network", repaired))
    return f"<div>{''.join(parts)}{list_html('How the data was read', audit['notes'])}</div>"
