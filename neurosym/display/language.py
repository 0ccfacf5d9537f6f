"""Findings about a language model, in words."""

from neurosym.display.figures import Summary


def edit_check_text(found: Summary) -> str:
    """A tally of the verdicts on an edit, and a line for each contradiction."""
    lines = [
        f"  {row['subject']}, {row['relation']}: says {row['after']}, but should "
        + (f"say {row['expected']}" if row["expected"] else "no longer")
        + f" ({row['verdict']})"
        for row in found["contradictions"]
    ]
    counts = found["verdicts"]
    tally = ", ".join(f"{count} {name}" for name, count in counts.items() if count)
    rest = f"; {found['not_asked']} not asked" if found["not_asked"] else ""
    head = f"Contradictions: {len(lines)} of {sum(counts.values())} facts ({tally}{rest})."
    return "\n".join([head, *lines])
