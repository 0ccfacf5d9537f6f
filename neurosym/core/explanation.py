"""An explanation of one sample's class, and what it is a proof about."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, NamedTuple

from neurosym.display.explanation import explanation_html, scope_text, sentence_text


class Outline(NamedTuple):
    """An object of a picture."""

    name: str
    """Its category and its number, such as `tanker #2`."""
    box: tuple[float, ...]
    """Left, top, right and bottom, as shares of the picture."""


class ObjectChange(NamedTuple):
    """An object that is removed, replaced or added."""

    name: str
    """The object, or where a new one goes."""
    box: tuple[float, ...]
    becomes: str | None
    """Its category afterwards. None if it is removed."""
    is_new: bool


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
    objects: Mapping[str, tuple[Outline, ...]] = field(default_factory=dict)
    """Why: for each concept that objects decide, those objects."""
    changes: tuple[ObjectChange, ...] = ()
    """Why-not: the changes to objects that give the concepts their new values."""

    @property
    def agrees(self) -> bool | None:
        """Whether the network gives this sample the class that is explained."""
        return None if self.predicted is None else str(self.predicted) == str(self.outcome)

    def __str__(self) -> str:
        return sentence_text(vars(self))

    def __repr__(self) -> str:
        return f"<Explanation: {self}>"

    def _repr_html_(self) -> str:
        return explanation_html(self.summary())

    @property
    def scope(self) -> str:
        """What has been proven, in a sentence or two."""
        return scope_text({**vars(self), "agrees": self.agrees})

    def summary(self) -> dict[str, Any]:
        """The explanation as JSON values."""
        values = {k: v.item() if hasattr(v, "item") else v for k, v in asdict(self).items()}
        for part in "literals", "confidence":
            values[part] = {str(name): value for name, value in values[part].items()}
        values["objects"] = {c: [o._asdict() for o in some] for c, some in self.objects.items()}
        values["changes"] = [change._asdict() for change in self.changes]
        kind = "why" if self.why_not is None else "why-not"
        words = {"sentence": str(self), "scope": self.scope, "notes": list(self.notes)}
        return {"kind": kind, **values, "agrees": self.agrees, **words}
