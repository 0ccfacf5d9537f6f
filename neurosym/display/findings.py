"""The debugger's findings as sentences. None words a weaker claim as a stronger one."""

from collections.abc import Sequence

from neurosym.display.figures import Summary, share_text
from neurosym.display.words import joined, phrase

WANTED = 20
"""About this many samples of each missing kind let a repair be checked."""
_MOST_NAMED = 3
_FLATTERED = (
    " The model seems to have been trained on these samples, so its own figures are too high."
)


def _pairs(reliances: Sequence[Summary]) -> str:
    pairs = [f"{one['concept']} for {one['target']}" for one in reliances[:_MOST_NAMED]]
    return joined(pairs + [f"{len(reliances) - len(pairs)} more"] * (len(reliances) > len(pairs)))


def finding(reliances: Sequence[Summary] | None, concepts: int, training_set: bool) -> str:
    """The whole diagnosis in a sentence or two. `reliances` is None where none were looked for."""
    shortcuts = [one for one in reliances or () if one["verdict"] == "shortcut"]
    questions = [one for one in reliances or () if one["verdict"] == "open"]
    if reliances is None:
        said = "This shows where the errors are. What the model relies on takes the network itself."
    elif shortcuts:
        leading = [one for one in shortcuts if one["ground"] != "twin"] or shortcuts
        kind = "a shortcut" if len(leading) == 1 else "shortcuts"
        said = f"The network takes {kind}: it relies on {_pairs(leading)}."
    elif questions:
        said = (
            f"The network relies on {_pairs(questions[:1])}. This data does not prove that "
            "wrong, so it is a question for you"
        )
        said += f", the first of {len(questions)}." if len(questions) > 1 else "."
    elif reliances:
        said = f"The network relies on {_pairs(reliances)}, as it should."
    else:
        said = f"The network was not found to rely on any of the {concepts:,} concepts."
    if training_set:
        said += (
            " The data looks like the model's own training set, which hides its errors: audit "
            "data that it has not seen."
        )
    return said


def reliance_sentence(reliance: Summary) -> str:
    """What the intervention showed."""
    points = "{value:+.0f} points ({low:+.0f} to {high:+.0f})".format(
        **{key: 100 * value for key, value in reliance["effect"].items()}
    )
    moved = f"probability by {points}"
    if reliance["margin_share"] / 2 > reliance["effect"]["value"] >= 0:
        moved = f"lead over the others by {reliance['margin_share']:.0%} of its usual size"
    return (
        f"The network relies on {reliance['concept']} for {reliance['target']}: putting it into "
        f"the layer moves that class's {moved}."
    )


def reason_sentence(reliance: Summary) -> str | None:
    """What the verdict rests on."""
    verdict = "is a shortcut" if reliance["verdict"] == "shortcut" else "belongs"
    reasons = {
        "data": "cancelling it makes the model clearly more accurate on held-out samples",
        "answer": "you said so",
        "knowledge": reliance["source"],
        "twin": f"this data cannot tell it from {reliance['source']}, which {verdict}",
    }
    return f"It {verdict}: {reasons[reliance['ground']]}." if reliance["ground"] else None


def _trade(outcome: Summary) -> str:
    """Gain and cost, always together."""

    def moved(key: str) -> str:
        return f"from {outcome[key]['before']['value']:.0%} to {share_text(outcome[key]['after'])}"

    return (
        f"the worst group ({outcome['group']}) {moved('worst_group')}, accuracy on data like this "
        f"{moved('accuracy')}, and class-balanced accuracy {moved('balanced')}"
    )


def preview_sentence(reliance: Summary, training_set: bool) -> str | None:
    """What an answer would gain and cost."""
    if reliance["preview"]:
        said = f"Cancelling it would take, by an estimate, {_trade(reliance['preview'])}."
        return said + _FLATTERED * training_set
    if reliance["verdict"] == "open":
        return "This data does not part it from the class, so it cannot show what cancelling does."
    return None


def repair_sentence(repair: Summary, training_set: bool) -> str:
    """What a repair gains and costs."""
    said = f"On held-out samples it takes {_trade(repair)}."
    if repair["estimated"]:
        said += " The groups are estimates."
    return said + _FLATTERED * training_set


def repair_notes(
    refused: Summary | None, idle: Sequence[tuple[str, str]], unverified: bool
) -> list[str]:
    """Why a repair or a correction is not among those handed over."""
    notes = [f"The network is not seen to rely on {concept} for {name}." for concept, name in idle]
    if refused:
        notes.append(f"The repair was refused: on held-out samples it takes {_trade(refused)}.")
    if unverified:
        notes.append(
            "This data cannot verify every correction. They are compiled all the same, as an "
            "unverified repair, which is exported only if you ask for it."
        )
    return notes


def no_repair_note(task: str | None) -> str:
    """Why one output of a model gets no repair."""
    if task == "regression":
        return "A regressor gets no repair: one fitted to its ranges would not keep its units."
    return "There is no repair: without a linear head, it would change the other outputs too."


def other_layer_note(concept: str, layer: str) -> str:
    return (
        f"The data never parts {concept} from its class, so the correction needs a CAV for it at "
        f"{layer}. Learn the concept at that layer."
    )


def limit_notes(samples: int, drawn: int, independent: int, unreadable: Sequence[str]) -> list[str]:
    """What the data or the concepts keep the debugger from seeing."""
    notes = []
    if unreadable:
        named = joined([*unreadable[:5], *[f"{len(unreadable) - 5} more"] * (len(unreadable) > 5)])
        notes.append(
            f"{named} cannot be read from the layer, so the network may not see that at all."
        )
    if independent < 0.8 * samples:
        notes.append(
            f"The {samples:,} samples fall into {independent:,} sets of near-duplicates or related "
            "samples. Each set stays on one side of every split, and intervals allow for it."
        )
    if drawn < samples:
        notes.append(
            f"Verdicts and the repair rest on a draw of {drawn:,} of the {samples:,} samples."
        )
    return notes


def group_name(group: Summary) -> str:
    """Such as `wolf without snow`."""
    side = f" {'with' if group['present'] else 'without'} {group['concept']}"
    return str(group["label"] + side * bool(group["concept"]))


def confound_sentence(confound: Summary) -> str:
    concept, target, against = confound["concept"], confound["target"], confound["against"]
    few = f"about {against} sample{'s' * (against > 1)}" if against else "hardly any sample"
    return (
        f"By an estimate that allows for the detector's errors, {target} and {concept} come apart "
        f"in {few}, so no repair can be verified. Unless {concept} belongs to {target}, collect "
        f"about {WANTED} examples each of {' and '.join(confound['collect'])}."
    )


def slice_sentence(found: Summary) -> str:
    """Counts, and no more than counts."""
    what = found["concept"] or f"{found['column']} {found['value']}"
    among = f"Among {found['label']}, the" if found["label"] else "The"
    return (
        f"{among} network errs on {found['errors']:,} of {found['size']:,} samples with {what}, or "
        f"{share_text(found['rate'])}, and on {found['other_errors']:,} of {found['other_size']:,} "
        f"without, or {share_text(found['other_rate'])}."
    ) + " That may be chance." * (not found["significant"])


def failure_rule_sentence(rule: Summary) -> str:
    counts = f"{rule['errors']:,} of {rule['size']:,}"
    return f"{rule['text']}  % {counts}; held out {share_text(rule['rate'])}"


def counterfactual_sentence(counterfactual: Summary) -> str:
    if not counterfactual["corrects"]:
        return "No plausible change of these concepts corrects it."
    weights = counterfactual["weights"].items()
    changes = (f"{'add' if w > 0 else 'remove'} {name} ({w:+.2f})" for name, w in weights)
    return f"Corrected if we {', '.join(changes)}."


def proposal_sentence(proposal: Summary) -> str:
    verdict = "confirms" if proposal["confirmed"] else "refutes"
    change = phrase(proposal["changes"], "added", "removed")
    return f"The rules say it is corrected if {change}; the network {verdict} that."
