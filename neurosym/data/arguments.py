"""The forms in which public calls take a model, data and concepts.

The package's own values stand here as protocols, since this module lies below those that define
them.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import pandas as pd
from numpy.typing import ArrayLike
from PIL import Image
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from neurosym.core.arrays import Array
from neurosym.core.bank import ConceptBank
from neurosym.core.files import PathLike
from neurosym.data.text import Sentence


class LoadedModel(Protocol):
    """A `Network`, as `load_model` returns it."""

    @property
    def module(self) -> nn.Module: ...


class Indexed(Protocol):
    """Samples that have a length and are read by position, such as a Hugging Face dataset."""

    def __len__(self) -> int: ...

    def __getitem__(self, position: int, /) -> Any: ...


class LoadedExamples(Protocol):
    """Examples of concepts that have been read already."""

    @property
    def sets(self) -> Sequence[Indexed]: ...


class Observation(Protocol):
    """Data that has been through the model already."""

    @property
    def captured(self) -> object: ...


class Tokenizer(Protocol):
    """A Hugging Face tokenizer."""

    def convert_ids_to_tokens(self, ids: Any, /) -> Any: ...


class TextWriter(Protocol):
    """A language model that has been loaded to write and to score phrases."""

    def log_probability(self, phrases: Sequence[str], context: str = "") -> Array: ...


class TextEmbedder(Protocol):
    """An image-text model that has been loaded."""

    def embed_texts(self, texts: Sequence[str], /) -> Array: ...


Model: TypeAlias = nn.Module | tuple[nn.Module, Any] | str | LoadedModel
"""A module; one paired with its transform or tokenizer; a name such as `timm:resnet18`; or a
`Network`."""

Inputs: TypeAlias = (
    PathLike | pd.DataFrame | Dataset[Any] | DataLoader[Any] | Tensor | Array | Indexed
)
"""A folder, a manifest, a Dataset or its loader, a tensor, or a list of photos or texts."""

Data: TypeAlias = Inputs | tuple[Inputs, ArrayLike]
"""Inputs, with their labels where there are any."""

OneInput: TypeAlias = (
    "PathLike | Image.Image | Tensor | Array | Mapping[str, Any] | pd.Series[Any] | tuple[str, str]"
)
"""A photo or its file, a text or a pair of texts, a row, or a tensor with no batch axis."""

ObservedData: TypeAlias = Data | Observation
"""What a call that also takes a bank accepts as data."""

ConceptExamples: TypeAlias = (
    PathLike | pd.DataFrame | Mapping[str, Data] | tuple[Inputs, pd.DataFrame] | LoadedExamples
)
"""A folder of subfolders, `{name: inputs}`, a manifest with a column for each concept, or inputs
paired with such a table."""

Concepts: TypeAlias = ConceptBank | ConceptExamples
"""A bank, its file, or examples to learn one from."""

Masks: TypeAlias = PathLike | Mapping[str, Any] | Sequence[PathLike | Mapping[str, Any]]
"""COCO JSON, a folder of those or of PNGs, `{name: Booleans (N, H, W)}`, or a list of these."""

Texts: TypeAlias = PathLike | pd.DataFrame | Iterable[str | Sentence]
"""A list of texts, a table with a `text` column, a file of either kind or CoNLL-U, or a folder."""

TextModel: TypeAlias = PathLike | Model
"""A Hugging Face language model: its name or folder, or `(model, tokenizer)`."""

Writer: TypeAlias = PathLike | tuple[nn.Module, Tokenizer] | TextWriter
"""A causal language model that proposes words: its name or folder, or `(model, tokenizer)`."""

ImageTextModel: TypeAlias = PathLike | tuple[nn.Module, Any] | TextEmbedder
"""A model such as CLIP: its Hugging Face name or folder, or `(model, processor)`."""
