"""An explanation of one sample's class, in words and for notebooks."""

from collections.abc import Mapping, Sequence

from neurosym.display.figures import Summary
from neurosym.display.html import table_html, tag
from neurosym.display.words import joined, phrase


def sentence_text(explanation: Summary) -> str:
    """Why the sample gets its class, or what would give it another."""
    sample, literals, outcome = (explanation[key] for key in ("sample", "literals", "outcome"))
    subject = "This sample" if sample is None else f"Sample {sample}"
    start = f"{subject} is classed as {outcome}"
    if explanation["why_not"] is None:
        cause = f"because {phrase(literals)}" if literals else "whatever its concepts"
        return f"{start} {cause}.{objects_text(explanation['objects'])}"
    if not literals:
        return f"{subject} is already classed as {outcome}."
    change = changes_text(explanation["changes"]) or phrase(literals, "added", "removed")
    return f"{start}; it becomes {explanation['why_not']} if {change}."


def objects_text(objects: Mapping[str, Sequence[Sequence[object]]]) -> str:
    """A further sentence that names the objects behind a reason, if there are any."""
    names = dict.fromkeys(str(name) for some in objects.values() for name, _ in some)
    return f" The object{' is' if len(names) == 1 else 's are'} {joined(list(names))}." * bool(
        names
    )


def changes_text(changes: Sequence[Sequence[object]]) -> str:
    """`coach #1 is replaced by tanker and logs #3 is removed`."""
    return joined(
        [
            f"{becomes} is added {name}"
            if is_new
            else f"{name} is {f'replaced by {becomes}' if becomes else 'removed'}"
            for name, _, becomes, is_new in changes
        ]
    )


def scope_text(explanation: Summary) -> str:
    """What has been proven, in a sentence or two."""
    if explanation["about"] == "head":
        said = "This is exact for the network's own head."
    else:
        share = explanation["fidelity"]
        fidelity = "" if share is None else f" (held-out fidelity {share:.1%})"
        verdict = {
            None: "",
            True: ", which agrees with the network on this sample",
            False: f", not the network, which classes this sample as {explanation['predicted']}",
        }
        said = f"This is a proof about the theory{fidelity}{verdict[explanation['agrees']]}."
    if explanation["guarantee"] == "unproven":
        said += " Time ran out, so a shorter or cheaper one may exist."
    return said


def explanation_html(explanation: Summary) -> str:
    """The sentence, each concept with its detector's confidence, and what has been proven."""
    why = explanation["why_not"] is None
    states = ("absent", "present") if why else ("remove", "add")
    sure = {name: (f"{share:.0%}",) for name, share in explanation["confidence"].items()}
    header = "concept", "value" if why else "change"
    rows = [(c, states[held], *sure.get(c, ())) for c, held in explanation["literals"].items()]
    rule = [f"It is decided by: {explanation['rule']}"] if explanation["rule"] else []
    said = "".join(tag("p", text) for text in (*rule, explanation["scope"], *explanation["notes"]))
    table = table_html((*header, "detector's confidence") if sure else header, rows)
    return f"<div>{tag('h4', explanation['sentence'])}{table}{said}</div>"
