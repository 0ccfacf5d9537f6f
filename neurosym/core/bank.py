"""The concept bank: named linear detectors on a network's layers, whatever method found them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

import neurosym
from neurosym.core.arrays import Array, Floats
from neurosym.core.asp import Atom
from neurosym.core.definitions import (
    Annotations,
    Definition,
    definition_from_json,
    definition_to_json,
)
from neurosym.core.errors import InputError, listing, unknown
from neurosym.core.files import PathLike, load_arrays, save_arrays
from neurosym.core.stats import Interval

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1
FACTOR = "dictionary"
"""The `source` of a factor."""
_ARRAYS = "weights", "direction", "examples", "pattern"
_CITING = "confounded", "inseparable"
"""The evidence facts that name another concept."""


class Tap(NamedTuple):
    """Where activations are read: a layer, and how its positions are pooled."""

    layer: str
    pooling: str = "mean"


@dataclass(frozen=True)
class Evidence:
    """Why to believe a concept. A verdict is None until it has been tested."""

    auc: Interval | None = None
    """Of the detector, on examples that it was not fitted on."""
    readable: bool | None = None
    used: bool | None = None
    measures: Mapping[str, Interval] = field(default_factory=dict)
    """Further figures behind the verdicts, such as effects and their random baselines."""
    notes: tuple[str, ...] = ()
    """Cautions, as sentences."""
    atoms: tuple[Atom, ...] = ()
    """Further facts about the concept. Its name is left out: it goes in as the first argument."""

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Evidence:
        return cls(
            stored["auc"] and _interval(stored["auc"]),
            stored["readable"],
            stored["used"],
            {name: _interval(value) for name, value in stored["measures"].items()},
            tuple(stored["notes"]),
            tuple(map(tuple, stored["atoms"])),
        )

    def renamed(self, names: Mapping[str, str]) -> Evidence:
        """With the other concepts that it cites under their new names."""
        cited = {str(a[1]) for a in self.atoms if a[0] in _CITING} & names.keys()
        if not cited:
            return self
        quoted = {repr(old): repr(names[old]) for old in cited}
        any_name = re.compile("|".join(map(re.escape, quoted)))
        return replace(
            self,
            notes=tuple(any_name.sub(lambda old: quoted[old[0]], note) for note in self.notes),
            atoms=tuple(
                (a[0], names.get(str(a[1]), a[1])) if a[0] in _CITING else a for a in self.atoms
            ),
        )


def _interval(stored: Mapping[str, float | None]) -> Interval:
    return Interval(**{key: np.nan if value is None else value for key, value in stored.items()})


@dataclass(frozen=True, eq=False)
class Concept:
    """A concept holds where `activations @ weights >= threshold`, unless it can be read.

    An exact concept is read from its `annotations`, or else by its `definition`. Its detector
    serves the samples that have neither, and repairs, which see activations alone.
    """

    name: str
    tap: Tap
    weights: Floats
    """(channels,): the detector."""
    threshold: float
    scale: float = 1.0
    """The rise in score that multiplies the odds of the concept by e."""
    direction: Floats | None = None
    """(channels,): the unit vector along which the concept is added, where it has one."""
    levels: tuple[float, float] | None = None
    """The typical score where the concept is absent, and where it is present."""
    examples: Floats | None = None
    """(examples, channels): a few examples' activations, which span the concept's subspace."""
    source: str = ""
    """The method that made it."""
    model: str | None = None
    """A digest of the weights below the layer, to catch a concept from another model."""
    threshold_from: str = "examples"
    """`examples`; `data` once calibrated; `labels` when set on labelled samples, and so final."""
    evidence: Evidence = field(default_factory=Evidence)
    details: Mapping[str, Any] = field(default_factory=dict)
    """Whatever else the method keeps, as JSON values."""
    is_probability: bool = False
    """The score is itself the concept's probability, as a bottleneck's unit is."""
    pattern: Floats | None = None
    """(channels,): how the layer differs where the concept is present, other things being equal."""
    definition: Definition | None = None
    """The words, or the test on a column, that the concept stands for."""
    annotations: Annotations | None = None
    """The samples of which a person has said whether they show it."""
    intervened: bool = False
    """`pattern` was measured on the data, where possible by taking the concept out of real inputs.
    It is the whole step from absent to present, even if it is 0."""

    def __repr__(self) -> str:
        return f"<Concept {self.name!r} at {self.tap.layer}, from {self.source}>"

    @property
    def layer(self) -> str:
        return self.tap.layer

    @property
    def degree_of(self) -> str | None:
        """The factor of which this is a further cut, as `much_sea` is of `sea`."""
        return self.details.get("degree_of")

    def atoms(self) -> Iterator[Atom]:
        """The concept's evidence, as facts."""
        evidence = self.evidence
        yield "layer", self.name, self.layer
        if self.definition:
            yield "exact", self.name
        if evidence.auc and np.isfinite(evidence.auc.value):
            yield "auc", self.name, round(100 * evidence.auc.value)
        for verdict, passed in ("readable", evidence.readable), ("used", evidence.used):
            if passed is not None:
                yield verdict if passed else f"un{verdict}", self.name
        yield from ((predicate, self.name, *rest) for predicate, *rest in evidence.atoms)


@dataclass(frozen=True, eq=False)
class ConceptBank:
    """Concepts by name. Iterating gives `Concept`s; `+` joins two banks."""

    concepts: tuple[Concept, ...]

    def __post_init__(self) -> None:
        if twice := [name for name, count in Counter(self.names).items() if count > 1]:
            raise InputError(f"These concept names are used twice: {listing(twice)}.")

    def __len__(self) -> int:
        return len(self.concepts)

    def __iter__(self) -> Iterator[Concept]:
        return iter(self.concepts)

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name in self._by_name

    def __getitem__(self, name: str) -> Concept:
        if name not in self:
            raise unknown("concept", name, self.names)
        return self._by_name[name]

    def __add__(self, other: ConceptBank) -> ConceptBank:
        return ConceptBank(self.concepts + other.concepts)

    def __repr__(self) -> str:
        return f"<ConceptBank: {listing(self.names)}>"

    @cached_property
    def _by_name(self) -> dict[str, Concept]:
        return dict(zip(self.names, self.concepts, strict=True))

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(concept.name for concept in self.concepts)

    @cached_property
    def taps(self) -> tuple[Tap, ...]:
        return tuple(dict.fromkeys(concept.tap for concept in self.concepts))

    @property
    def calibrated(self) -> bool:
        return all(concept.threshold_from != "examples" for concept in self.concepts)

    def select(self, names: Iterable[str]) -> ConceptBank:
        """A bank of the named concepts."""
        return ConceptBank(tuple(self[name] for name in names))

    def rename(self, names: Mapping[str, str]) -> ConceptBank:
        """A bank in which each key of `names` goes by its value, in evidence too."""
        names = self.with_degrees(names)
        renamed = {old: replace(self[old], name=new) for old, new in names.items()}
        for c in (c for c in self if c.degree_of in names):
            details = {**c.details, "degree_of": names[str(c.degree_of)]}
            renamed[c.name] = replace(renamed.get(c.name, c), details=details)
        return ConceptBank(
            tuple(replace(renamed.get(c.name, c), evidence=c.evidence.renamed(names)) for c in self)
        )

    def with_degrees(self, names: Mapping[str, str]) -> dict[str, str]:
        """New names by old, and those that follow for degrees that are named after a factor."""
        return {
            c.name: c.name.removesuffix(factor) + names[factor]
            for c in self
            if (factor := c.degree_of) and factor in names and c.name.endswith(factor)
        } | dict(names)

    def scores(self, activations: Mapping[Tap, Floats]) -> Floats:
        """(samples, concepts): the detectors' raw scores, from (samples, channels) for each tap."""
        scores = np.empty((len(activations[self.taps[0]]), len(self)))
        for tap in self.taps:
            at = [index for index, concept in enumerate(self.concepts) if concept.tap == tap]
            weights = np.stack([self.concepts[index].weights for index in at], axis=1)
            if len(weights) != activations[tap].shape[1]:
                raise InputError(
                    f"The bank expects {len(weights)} channels at {tap.layer}, and this model has "
                    f"{activations[tap].shape[1]}. Learn the concepts on this model."
                )
            scores[:, at if len(at) < len(self) else slice(None)] = activations[tap] @ weights
        return scores

    def log_odds(self, activations: Mapping[Tap, Floats]) -> Floats:
        """(samples, concepts): 0 or more just where the detector finds the concept."""
        return self.log_odds_of(self.scores(activations))

    def log_odds_of(self, scores: Floats) -> Floats:
        """As `log_odds`, from the detectors' scores."""
        thresholds, scales = np.array([(c.threshold, c.scale) for c in self.concepts]).T
        odds: Floats = scores - thresholds
        odds /= scales
        if at := [index for index, c in enumerate(self.concepts) if c.is_probability]:
            p, cut = (values.clip(1e-7, 1 - 1e-7) for values in (scores[:, at], thresholds[at]))
            odds[:, at] = np.log(p / (1 - p) * (1 - cut) / cut)
        return odds

    def probabilities(self, activations: Mapping[Tap, Floats]) -> Floats:
        """(samples, concepts): 0.5 or more just where the detector finds the concept."""
        chances = self.log_odds(activations)
        np.tanh(np.divide(chances, 2, out=chances), out=chances)
        chances += 1
        chances /= 2
        return chances

    def calibrate(self, model: neurosym.Model, data: neurosym.Data) -> ConceptBank:
        """A bank whose thresholds are set on `data`, and frozen from then on."""
        return neurosym.calibrate(model, self, data)  # The package loads it on first use.

    def atoms(self) -> tuple[Atom, ...]:
        """Every concept's evidence, as facts."""
        return tuple(atom for concept in self.concepts for atom in concept.atoms())

    def to_frame(self) -> pd.DataFrame:
        """A row for each concept, with its origin and evidence."""
        import pandas as pd

        return pd.DataFrame(
            {
                "concept": c.name,
                "layer": c.layer,
                "source": c.source,
                "threshold_from": c.threshold_from,
                "auc": c.evidence.auc.value if c.evidence.auc else np.nan,
                "readable": c.evidence.readable,
                "used": c.evidence.used,
                "notes": " ".join(c.evidence.notes),
            }
            for c in self.concepts
        )

    def _repr_html_(self) -> str:
        return self.to_frame().to_html(index=False)

    def save(self, path: PathLike) -> None:
        """Write the bank as safetensors."""
        arrays: dict[str, Array] = {}
        records = []
        stored_at: dict[bytes, int] = {}  # Concepts of one table annotate the same samples.
        for index, concept in enumerate(self.concepts):
            record = {**vars(concept), "evidence": asdict(concept.evidence)}
            for part in _ARRAYS:
                if (array := record.pop(part)) is not None:
                    arrays[f"{index}.{part}"] = array
            if concept.definition:
                record["definition"] = definition_to_json(concept.definition)
            if (stated := concept.annotations) is not None:
                at = record["annotations"] = stored_at.setdefault(stated.samples.tobytes(), index)
                arrays |= {f"{at}.annotated": stated.samples, f"{index}.present": stated.present}
            records.append(record)
        save_arrays(path, "bank", FORMAT, arrays, {"concepts": records})

    @classmethod
    def load(cls, path: PathLike) -> ConceptBank:
        """Read what `save` wrote."""
        arrays, about = load_arrays(path, "bank", FORMAT)
        for index, record in enumerate(about["concepts"]):
            record.update(
                {part: arrays.get(f"{index}.{part}") for part in _ARRAYS},
                tap=Tap(*record["tap"]),
                levels=record["levels"] and tuple(record["levels"]),
                evidence=Evidence.from_json(record["evidence"]),
            )
            if words := record["details"].pop("listed_words", None):  # As 0.1 kept a word list.
                record["definition"] = {"words": words}
            if definition := record.get("definition"):
                record["definition"] = definition_from_json(definition)
            if (at := record.get("annotations")) is not None:
                stated = arrays[f"{at}.annotated"], arrays[f"{index}.present"]
                record["annotations"] = Annotations(*stated)
        return cls(tuple(Concept(**record) for record in about["concepts"]))
