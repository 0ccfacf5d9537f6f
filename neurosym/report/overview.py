"""One page for a model with several outputs, which leads to the audit of each."""

from collections.abc import Iterable

from neurosym.display.figures import Summary
from neurosym.report.html import render


def overview_page(audits: Iterable[tuple[str, Summary, str]]) -> str:
    """From each output's name, its audit's summary, and the relative address of its own page."""
    outputs = [
        {"name": name, "address": address, **summary["diagnosis"]}
        for name, summary, address in audits
    ]
    outputs.sort(key=lambda one: (not one["shortcuts"], one["balanced_accuracy"]["value"]))
    return render("overview.html", outputs=outputs)
