"""A diagnosis and an audit as plain text, from the JSON values that a run folder keeps."""

from collections.abc import Iterator, Mapping
from math import isnan
from typing import Any

from neurosym.core.stats import Interval

Summary = Mapping[str, Any]


def share_text(stored: Summary, spec: str = ".0%") -> str:
    """A stored interval, such as `94% (93% to 95%)`."""
    unknown = stored["value"] is None or isnan(stored["value"])
    return "not measured" if unknown else format(Interval(**stored), spec)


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


def audit_text(audit: Summary) -> str:
    """The rules, then the diagnosis."""
    parts = [f"Rules that mimic the network:\n{audit['theory']['text']}"]
    parts.append(diagnosis_text(audit["diagnosis"]))
    if repaired := audit["repaired_theory"]:
        parts.append(f"Rules that mimic the repaired network:\n{repaired['text']}")
        if repaired.get("caution"):
            parts.append(f"Note: {repaired['caution']}")
    if audit["notes"]:
        parts.append("\n".join(f"Note: {note}" for note in audit["notes"]))
    return "\n\n".join(parts)
