"""An audit as plain text, and as HTML for notebooks."""

from neurosym.display.diagnosis import diagnosis_html, diagnosis_text
from neurosym.display.figures import Summary
from neurosym.display.html import list_html, tag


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


def audit_html(audit: Summary, rules: str, repaired_rules: str | None) -> str:
    """The diagnosis, with the HTML of the rules before and after the repair."""
    parts = [diagnosis_html(audit["diagnosis"], tag("h4", "Rules that mimic the network") + rules)]
    if repaired_rules:
        parts += [tag("h4", "Rules that mimic the repaired network"), repaired_rules]
    return f"<div>{''.join(parts)}{list_html('How the data was read', audit['notes'])}</div>"
