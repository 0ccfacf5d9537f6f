"""An explanation of one sample's class, and what it is a proof about."""

from __future__ import annotations

import re
from collections.abc import Hashable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from neurosym.core.notebook import explanation_html


def phrase(literals: Mapping[Any, bool], present: str = "present", absent: str = "absent") -> str:
    """`a and b are present, and c is absent`. Tests on a table's columns are true or false."""
    if any(re.search(r" (?:[<>]?=|>|is) ", str(name)) for name in literals):
        made = "made " * (present != "present")
        present, absent = f"{made}true", f"{made}false"
    clauses = []
    for value, state in (True, present), (False, absent):
        if names := [str(name) for name, held in literals.items() if held == value]:
            clauses.append(f"{joined(names)} {'is' if len(names) == 1 else 'are'} {state}")
    return (", and " if len(literals) > 2 else " and ").join(clauses)


def joined(words: list[str]) -> str:
    """`a, b and c`."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


@dataclass(frozen=True, repr=False)
class Explanation:
    """Why a sample gets its class, or what would give it another."""

    literals: dict[Any, bool]
    """Why: values that force the class. Why-not: concepts to change, with their new values."""
    outcome: Hashable
    """The class that the sample gets, as its original label."""
    why_not: Hashable | None = None
    about: Literal["theory", "head"] = "theory"
    """What it proves something about: a theory that mimics the network, or the network's head."""
    guarantee: Literal["subset-minimal", "smallest", "cheapest", "unproven"] = "subset-minimal"
    """`unproven`: valid, but time ran out before it was shown to be the smallest or cheapest."""
    sample: str | None = None
    rule: str | None = None
    """The theory's rule that decides this sample."""
    fidelity: float | None = None
    """The theory's agreement with the network on held-out samples."""
    predicted: Hashable | None = None
    """The network's own class for the sample, where it is known."""
    confidence: Mapping[Any, float] = field(default_factory=dict)
    """For each concept in `literals`, the detector's probability of the value that it saw."""
    notes: tuple[str, ...] = ()

    @property
    def agrees(self) -> bool | None:
        """Whether the network gives this sample the class that is explained."""
        return None if self.predicted is None else str(self.predicted) == str(self.outcome)

    def __str__(self) -> str:
        subject = "This sample" if self.sample is None else f"Sample {self.sample}"
        start = f"{subject} is classed as {self.outcome}"
        if self.why_not is None:
            cause = f"because {phrase(self.literals)}" if self.literals else "whatever its concepts"
            return f"{start} {cause}."
        if not self.literals:
            return f"{subject} is already classed as {self.outcome}."
        change = phrase(self.literals, "added", "removed")
        return f"{start}; it becomes {self.why_not} if {change}."

    def __repr__(self) -> str:
        return f"<Explanation: {self}>"

    def _repr_html_(self) -> str:
        return explanation_html(self)

    @property
    def scope(self) -> str:
        """What has been proven, in a sentence or two."""
        if self.about == "head":
            said = "This is exact for the network's own head."
        else:
            fidelity = "" if self.fidelity is None else f" (held-out fidelity {self.fidelity:.1%})"
            verdict = {
                None: "",
                True: ", which agrees with the network on this sample",
                False: f", not the network, which classes this sample as {self.predicted}",
            }
            said = f"This is a proof about the theory{fidelity}{verdict[self.agrees]}."
        if self.guarantee == "unproven":
            said += " Time ran out, so a shorter or cheaper one may exist."
        return said

    def summary(self) -> dict[str, Any]:
        """The explanation as JSON values."""
        values = {k: v.item() if hasattr(v, "item") else v for k, v in asdict(self).items()}
        for part in "literals", "confidence":
            values[part] = {str(name): value for name, value in values[part].items()}
        kind = "why" if self.why_not is None else "why-not"
        words = {"sentence": str(self), "scope": self.scope, "notes": list(self.notes)}
        return {"kind": kind, **values, "agrees": self.agrees, **words}
