"""Edits as values, and their file. Neither needs the model, or torch."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from neurosym.core.arrays import Floats
from neurosym.core.asp import Atom
from neurosym.core.errors import InputError
from neurosym.core.files import PathLike, load_arrays, save_arrays
from neurosym.language.prompt import Prompt

FORMAT = 1


@dataclass(frozen=True, eq=False)
class FactEdit:
    """Adds `outer(value, key)` to the weight of an MLP's last linear layer."""

    prompt: Prompt
    """With the new answer."""
    layer: int
    module: str
    model: str
    """A digest of that module's weight before any edit, to catch another model."""
    before: float
    """The new answer's probability before the edit."""
    after: float
    key: Floats = field(repr=False)
    """(neurons,)."""
    value: Floats = field(repr=False)
    """(channels,)."""

    def atoms(self) -> tuple[Atom, ...]:
        """`edited(Template,Subject,Answer,Layer)`."""
        return (("edited", *asdict(self.prompt).values(), self.layer),)


def without(edits: Sequence[FactEdit], which: int) -> tuple[FactEdit, ...]:
    """The edits less the one at a position."""
    if which not in range(-len(edits), len(edits)):
        raise InputError(f"There is no such edit to undo: there are {len(edits)}.")
    return tuple(edit for edit in edits if edit is not edits[which])


def write_edits(edits: Sequence[FactEdit], path: PathLike) -> None:
    """Write edits as safetensors: two vectors each."""
    records: list[dict[str, Any]] = list(map(asdict, edits))
    arrays = {
        f"{at}.{part}": record.pop(part)
        for at, record in enumerate(records)
        for part in ("key", "value")
    }
    save_arrays(path, "edits", FORMAT, arrays, {"edits": records})


def load_edits(path: PathLike) -> tuple[FactEdit, ...]:
    """Read what `save_edits` wrote."""
    arrays, about = load_arrays(path, "edits", FORMAT)
    return tuple(
        FactEdit(
            **record | {"prompt": Prompt(**record["prompt"])},
            key=arrays[f"{at}.key"],
            value=arrays[f"{at}.value"],
        )
        for at, record in enumerate(about["edits"])
    )
