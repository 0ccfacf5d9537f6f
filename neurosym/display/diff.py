"""What changed between two models, as plain text and as HTML for notebooks."""

from collections import Counter

from neurosym.display.figures import Summary, share_text
from neurosym.display.html import list_html, tag

_MOST = 6


def _moved(row: Summary, field: str, spec: str) -> str:
    values = (row[f"{field}_{when}"] for when in ("before", "after"))
    return " -> ".join("none" if value is None else f"{value:{spec}}" for value in values)


def _reliance(row: Summary) -> str:
    same = row["verdict_before"] == row["verdict_after"]
    verdict = row["verdict_after"] if same else _moved(row, "verdict", "")
    effect = _moved(row, "effect", "+.0%")
    return f"{row['concept']} for {row['target']}: effect {effect}; verdict {verdict}"


def _slice(row: Summary) -> str:
    where = row["concept"] or f"{row['column']} = {row['value']}"
    return f"{row['label'] or 'any class'} with {where}: error rate {_moved(row, 'rate', '.0%')}"


def _flip(row: Summary) -> str:
    return f"{row['sample']} ({row['label']}): {_moved(row, 'predicted', '')}"


def _headline(diff: Summary) -> str:
    gain = {name: 100 * (value or 0) for name, value in diff["gain"].items()}
    return (
        f"Accuracy goes from {diff['before']['value']:.1%} to {diff['after']['value']:.1%}: "
        f"{gain['value']:+.1f} points ({gain['low']:+.1f} to {gain['high']:+.1f})."
    )


def _sections(diff: Summary) -> dict[str, list[str]]:
    flips = Counter(row["change"] for row in diff["flipped"])
    flipped = (
        f"{flips.total():,} of {diff['samples']:,} samples flipped: {flips['fixed']:,} fixed, "
        f"{flips['broken']:,} broken"
    )
    rules = f"Rules (the old ones give the new class on {share_text(diff['old_rules_fit'])})"
    sections = {}
    for title, rows, words in (
        ("Reliances", diff["reliances"], _reliance),
        ("Slices", diff["slices"], _slice),
        (rules, diff["rules"], lambda row: row["text"]),
        (flipped, diff["flipped"], _flip),
    ):
        lines = [f"{row['change']:8} {words(row)}" for row in rows[:_MOST]]
        rest = [f"and {len(rows) - _MOST:,} more"] * (len(rows) > _MOST)
        sections[title] = lines + rest or ["no change"]
    return sections


def diff_text(diff: Summary) -> str:
    """The first changes of each kind."""
    blocks = ["\n  ".join([title, *lines]) for title, lines in _sections(diff).items()]
    return "\n\n".join(filter(None, [_headline(diff), *blocks, "\n".join(diff["notes"])]))


def diff_html(diff: Summary) -> str:
    lists = "".join(list_html(*section) for section in _sections(diff).items())
    return f"<div>{tag('h3', _headline(diff))}{lists}{list_html('Notes', diff['notes'])}</div>"
