"""The terms that names are chosen from, and their vectors in an image-text model's space."""

import os
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from neurosym.core.arrays import Floats
from neurosym.core.errors import InputError
from neurosym.data.encoding import read_text
from neurosym.data.words import Words, load_words
from neurosym.network.image_text import ImageText

Vocabulary: TypeAlias = Words | Mapping[str, Sequence[str]]
"""Terms as a list or a file of one a line; or by kind, as `{kind: terms}` or a .toml file."""
Terms: TypeAlias = dict[str, str | None]
"""Each term, and its kind."""
PROMPT = "a photo of {}."
THINGS = frozenset({"animal", "clothing", "food", "object", "person", "plant", "vehicle"})
"""The kinds that are neither a setting nor a look."""
_OWN = Path(__file__).with_name("vocabulary.toml")


def load_vocabulary(more: Vocabulary | None = None) -> Terms:
    """The package's own terms and `more`, whose kinds come first."""
    own, added = _terms(_OWN), {} if more is None else _terms(more)
    return own | {term: kind or own.get(term) for term, kind in added.items()}


def _terms(given: Any) -> Terms:
    if isinstance(given, str | os.PathLike) and Path(given).suffix.lower() == ".toml":
        if not (file := Path(given).expanduser()).is_file():
            raise InputError(f"There is no vocabulary at {given}.")
        try:
            given = tomllib.loads(read_text(file))
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{file} is not TOML: {error}") from error
    if not isinstance(given, Mapping):
        return dict.fromkeys(load_words(given))
    for kind, terms in given.items():
        if not isinstance(terms, list | tuple):
            raise InputError(f'Give the terms of a kind as a list: {kind} = ["a term", "another"].')
    return {term: str(kind) for kind, terms in given.items() if terms for term in load_words(terms)}


def embed_words(image_text: ImageText, words: Sequence[str], prompt: str = PROMPT) -> Floats:
    """(words, dimensions): each word set into the prompt at `{}`, with spaces for underscores."""
    if "{}" not in prompt:
        raise InputError(f"The prompt {prompt!r} needs a {{}} where the word goes.")
    return image_text.embed_texts([prompt.replace("{}", w.replace("_", " ")) for w in words])
