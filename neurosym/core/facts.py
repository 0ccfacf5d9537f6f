"""Facts: which concepts hold of which samples."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neurosym.core.arrays import Array, Bools, Words, pack, unpack
from neurosym.core.asp import Atom, fact, term
from neurosym.core.errors import InputError, listing, unknown
from neurosym.core.files import PathLike, load_arrays, replacing, save_arrays
from neurosym.core.objects import Objects
from neurosym.display.facts import SHOWN_ROWS, facts_html

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1
OTHER = "other"
"""The class that pools predictions for which the data has no label."""


@dataclass(frozen=True, eq=False)
class Facts:
    """A Boolean table, samples by concepts, with confidences, predictions and labels."""

    samples: Sequence[str]
    concepts: tuple[str, ...]
    bits: Words
    """(concepts, words), as `core.arrays.pack` lays them out."""
    confidence: NDArray[np.uint8] | None = None
    """(samples, concepts): percent that the concept holds, 50 or more just where it does."""
    predicted: Array | None = None
    labels: Array | None = None
    atoms: tuple[Atom, ...] = ()
    """Facts that are not about one sample, such as evidence: `("used", "striped")`."""
    objects: Objects | None = None

    @classmethod
    def of(
        cls,
        table: ArrayLike,
        concepts: Sequence[str],
        *,
        samples: Sequence[str] | None = None,
        predicted: ArrayLike | None = None,
        labels: ArrayLike | None = None,
        atoms: Sequence[Atom] = (),
    ) -> Facts:
        """Facts from a (samples, concepts) table of Booleans, or of probabilities cut at 0.5."""
        values = np.asarray(table)
        if values.ndim != 2 or values.shape[1] != len(concepts):
            raise InputError(f"{len(concepts)} concepts do not fit a table of {values.shape}.")
        holds = values if values.dtype == np.bool_ else values >= 0.5
        confidence = None
        if values.dtype.kind == "f":
            confidence = np.empty(values.shape, np.uint8)
            for rows in (slice(at, at + 1024) for at in range(0, len(values), 1024)):
                confidence[rows] = np.rint(values[rows] * 100)
            confidence -= (confidence == 50) & ~holds
        names = tuple(map(str, range(len(values)) if samples is None else samples))
        guesses, truth = (None if c is None else np.asarray(c) for c in (predicted, labels))
        for kind, column in ("sample names", names), ("predictions", guesses), ("labels", truth):
            if column is not None and len(column) != len(values):
                raise InputError(f"There are {len(column)} {kind} for {len(values)} rows.")
        for kind, given in ("sample", names), ("concept", concepts):
            if len(set(given)) < len(given):
                twice = (name for name, count in Counter(given).items() if count > 1)
                raise InputError(f"These {kind} names are used twice: {listing(twice)}.")
        return cls(names, tuple(concepts), pack(holds), confidence, guesses, truth, tuple(atoms))

    def __len__(self) -> int:
        return len(self.samples)

    def __repr__(self) -> str:
        return f"<Facts: {len(self)} samples by {len(self.concepts)} concepts>"

    def _repr_html_(self) -> str:
        rows = [self.row(at) for at in range(min(len(self), SHOWN_ROWS))]
        return facts_html(self.samples, {"predicted": self.predicted, "label": self.labels}, rows)

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.concepts)}

    def table(self) -> Bools:
        """(samples, concepts)."""
        return unpack(self.bits, len(self))

    def column(self, concept: str) -> Bools:
        """Where one concept holds."""
        return unpack(self.bits[self._place(concept)], len(self))

    def _place(self, concept: str) -> int:
        if concept not in self._columns:
            raise unknown("concept", concept, self.concepts)
        return self._columns[concept]

    def index(self, sample: str) -> int:
        """The position of a named sample."""
        if sample not in self.samples:
            raise unknown("sample", sample, self.samples)
        return self.samples.index(sample)

    def row(self, sample: str | int) -> dict[str, bool]:
        """The concepts of one sample, given by name or by position."""
        at = self.index(sample) if isinstance(sample, str) else range(len(self))[sample]
        held = (self.bits[:, at // 64] >> np.uint64(at % 64)) & np.uint64(1)
        return dict(zip(self.concepts, held.astype(bool).tolist(), strict=True))

    def take(self, rows: ArrayLike) -> Facts:
        """Some of the samples, chosen by position or by a mask."""
        chosen = np.arange(len(self))[np.asarray(rows)]
        parts: dict[str, Any] = {
            name: column[chosen]
            for name in ("confidence", "predicted", "labels")
            if (column := getattr(self, name)) is not None
        }
        if self.objects is not None:
            parts["objects"] = self.objects.take(chosen)
        samples = tuple(self.samples[row] for row in chosen)
        return replace(self, samples=samples, bits=pack(self.table().T.take(chosen, 1).T), **parts)

    def select(self, concepts: Sequence[str]) -> Facts:
        """Some of the concepts."""
        at = [self._place(name) for name in concepts]
        confidence = None if self.confidence is None else self.confidence[:, at]
        return replace(self, concepts=tuple(concepts), bits=self.bits[at], confidence=confidence)

    def to_frame(self) -> pd.DataFrame:
        """A Boolean column for each concept, then `predicted` and `label` where known."""
        import pandas as pd

        index = pd.Index(list(self.samples), name="sample")
        frame = pd.DataFrame(self.table(), index, list(self.concepts))
        for name, column in ("predicted", self.predicted), ("label", self.labels):
            if column is not None:
                frame.insert(frame.shape[1], name, column, allow_duplicates=True)
        return frame

    def lines(self) -> Iterator[str]:
        """The facts in ASP, one a line."""
        return (line for block in self._blocks() for line in block[:-1].split("\n"))

    def _blocks(self) -> Iterator[str]:
        """Whole lines. A sample's are joined at once, from endings that are each made once."""
        concepts, named = [term(name) for name in self.concepts], lru_cache(2**16)(term)
        yield from (f"concept({concept}).\n" for concept in concepts)
        objects = () if self.objects is None else self.objects.atoms(self.samples)
        yield from (f"{fact(atom, named)}\n" for atom in chain(self.atoms, objects))
        holding = np.array([f"{concept}).\n" for concept in concepts], object)
        percents = () if self.confidence is None else range(self.confidence.max(initial=0) + 1)
        sure = np.array([f"{c},{percent}).\n" for c in concepts for percent in percents], object)
        starts = np.arange(len(concepts)) * len(percents)
        for at, held in enumerate(self.table()):
            sample = term(self.samples[at])
            block = f"sample({sample}).\n"
            for predicate, column in ("predicted", self.predicted), ("label", self.labels):
                if column is not None:
                    block += f"{predicate}({sample},{named(str(column[at]))}).\n"
            block += f"holds({sample},".join(["", *holding[held].tolist()])
            if self.confidence is not None:
                endings = sure[starts + self.confidence[at]].tolist()
                block += f"confidence({sample},".join(["", *endings])
            yield block

    def to_asp(self) -> str:
        """The text of `facts.lp`."""
        return "".join(self._blocks())

    def write_asp(self, path: PathLike) -> None:
        """Stream the facts into a `.lp` file."""
        with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
            file.writelines(self._blocks())

    def save(self, path: PathLike) -> None:
        """Write the packed table as safetensors."""
        arrays: dict[str, Array] = {"bits": self.bits}
        if self.confidence is not None:
            arrays["confidence"] = self.confidence
        about: dict[str, Any] = {
            "samples": list(self.samples),
            "concepts": self.concepts,
            "predicted": self.predicted,
            "labels": self.labels,
            "atoms": self.atoms,
        }
        if self.objects is not None:
            more, about["objects"] = self.objects.stored()
            arrays |= more
        save_arrays(path, "facts", FORMAT, arrays, about)

    @classmethod
    def load(cls, path: PathLike) -> Facts:
        """Read what `save` wrote."""
        arrays, about = load_arrays(path, "facts", FORMAT)
        predicted, labels = (
            None if about[name] is None else np.array(about[name])
            for name in ("predicted", "labels")
        )
        return cls(
            tuple(about["samples"]),
            tuple(about["concepts"]),
            arrays["bits"],
            arrays.get("confidence"),
            predicted,
            labels,
            tuple(map(tuple, about["atoms"])),
            Objects.restored(arrays, about["objects"]) if "objects" in about else None,
        )
