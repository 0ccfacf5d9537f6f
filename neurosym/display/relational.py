"""Relational theories, in words."""

from neurosym.display.figures import Summary, share_text


def rule_figures(rule: Summary) -> str:
    return f"support {rule['support']:,}, precision {rule['precision']:.1%}"


def relational_text(theory: Summary) -> str:
    """The rules with their figures, then how far to trust them."""
    if not theory["rules"]:
        return "\n".join(
            [f"No rule for {theory['predicate']}/{theory['arity']}.", *theory["notes"]]
        )
    lines = [f"{rule['text']}  % {rule_figures(rule)}" for rule in theory["rules"]]
    lines += [*theory["helpers"], ""]
    lines.append(
        f"The rules agree with {theory['training_fidelity']:.1%} of the {theory['examples']:,} "
        f"examples; the commoner label alone, with {theory['baseline']:.1%}."
    )
    if theory["fidelity"]:
        revised = ", measured before they were used to revise the rules" * theory["revised"]
        lines.append(
            f"Held-out fidelity: {share_text(theory['fidelity'], '.1%')} on "
            f"{theory['held_out']:,} examples{revised}."
        )
    return "\n".join([*lines, *theory["notes"]])
