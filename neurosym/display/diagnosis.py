"""A diagnosis as plain text, and as HTML for notebooks."""

from collections.abc import Iterator

from neurosym.display.figures import Summary, share_text
from neurosym.display.html import list_html, table_html, tag


def _repair_lines(repair: Summary) -> Iterator[str]:
    yield f"Repair at {repair['layer']}, accepted on samples that did not fit it:"
    rows = [(f"{g['sentence']} ({g['size']})", g["before"], g["after"]) for g in repair["groups"]]
    rows.append(("all the data, as biased as it is", repair["before"], repair["after"]))
    width = max(len(name) for name, *_ in rows)
    for name, before, after in rows:
        yield f"  {name:{width}}  {before['value']:4.0%} -> {share_text(after)}"
    gain, probability = (share_text(repair[key], "+.0%") for key in ("gain", "probability_gain"))
    yield f"  The worse side gains {gain} in accuracy, {probability} in probability."


def _error_lines(error: Summary) -> Iterator[str]:
    cause = error["cause"] + (f" ({error['concept']})" if error["concept"] else "")
    yield f"{error['sample']} is {error['label']}, predicted {error['predicted']}: {cause}."
    yield from (f"  {error[k]['sentence']}" for k in ("counterfactual", "proposal") if error[k])


def diagnosis_text(diagnosis: Summary, errors: int = 0) -> str:
    """The finding, the shortcuts, failure rules, the repair, some `errors`, and cautions."""
    lines = [diagnosis["finding"], *(f"  {s['sentence']}" for s in diagnosis["shortcuts"])]
    causes = ", ".join(f"{count} {cause}" for cause, count in diagnosis["causes"].items())
    lines += ["", f"Accuracy {share_text(diagnosis['accuracy'])}. Errors: {causes or 'none'}."]
    lines += [
        f"  {r['text']}  % {r['errors']} of {r['size']}; held out {share_text(r['rate'])}"
        for r in diagnosis["rules"]
    ]
    if diagnosis["repair"]:
        lines += ["", *_repair_lines(diagnosis["repair"])]
    if listed := diagnosis["errors"][:errors]:
        lines += ["", *(line for error in listed for line in _error_lines(error))]
    notes = [*(confound["sentence"] for confound in diagnosis["confounds"]), *diagnosis["notes"]]
    return "\n".join([*lines, *[""] * bool(notes), *(f"Note: {note}" for note in notes)])


def diagnosis_html(diagnosis: Summary, rules: str = "") -> str:
    """The finding, then any HTML of `rules`, the errors, the repair and cautions."""
    causes = ", ".join(f"{count} {cause}" for cause, count in diagnosis["causes"].items())
    failures = [
        (rule["text"], rule["size"], rule["errors"], share_text(rule["rate"]))
        for rule in diagnosis["rules"]
    ]
    parts = [
        tag("h3", diagnosis["finding"]),
        *(tag("p", shortcut["sentence"]) for shortcut in diagnosis["shortcuts"]),
        rules,
        tag("h4", "Errors"),
        tag("p", f"Accuracy {share_text(diagnosis['accuracy'])}. Errors: {causes or 'none'}."),
        table_html(("fails where", "samples", "errors", "held-out error rate"), failures),
    ]
    if repair := diagnosis["repair"]:
        whole = {**repair, "sentence": "all the data, as biased as it is", "size": ""}
        groups = [
            (group["sentence"], group["size"], *(share_text(group[k]) for k in ("before", "after")))
            for group in (whole, *sorted(repair["groups"], key=lambda g: g["before"]["value"]))
        ]
        parts.append(tag("h4", "Accuracy under the repair, on samples that did not fit it"))
        parts.append(table_html(("group", "samples", "before", "after"), groups))
    cautions = [*(confound["sentence"] for confound in diagnosis["confounds"]), *diagnosis["notes"]]
    return f"<div>{''.join(parts)}{list_html('Cautions', cautions)}</div>"
