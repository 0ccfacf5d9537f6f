"""Findings about a bank of concepts, in words."""

from neurosym.display.figures import Summary, share_text


def completeness_text(found: Summary) -> str:
    """How much of the network's behaviour the concepts give back."""
    if found["majority"] == 1:
        return "The network gives all of this data one class, so completeness is undefined."
    return (
        f"Completeness {share_text(found['score'])}: the concepts give back "
        f"{found['agreement']['value']:.0%} of the predictions, against {found['majority']:.0%} "
        f"with none. As many random directions score {found['random']:.0%}."
    )
