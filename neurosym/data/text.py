"""Text as users bring it: lines, tables and CoNLL-U, as sentences with their words and tags."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path
from typing import Any

import pandas as pd

from neurosym.core.columns import composed, match_name, spelled
from neurosym.core.errors import InputError, listing
from neurosym.core.files import PathLike
from neurosym.data.encoding import read_text
from neurosym.data.sample_set import Samples
from neurosym.data.tables import find_column, read_table
from neurosym.data.word_boundaries import WORD, Span, space_between

TEXT_COLUMNS = ("text", "sentence")
SUFFIXES = (".txt", ".text", ".conllu", ".csv", ".tsv", ".jsonl", ".ndjson", ".parquet")


@dataclass(frozen=True)
class Sentence:
    """A text, where its words are, and what is known about it."""

    text: str
    spans: tuple[Span, ...]
    tags: Mapping[str, tuple[str | None, ...]] = field(default_factory=dict)
    """A value for each word: `pos`, `relation`, and features such as `tense` and `number`."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """Values for the whole sentence: a table's other columns, or its main clause's features."""

    @classmethod
    def of(cls, text: str, labels: Mapping[str, str] | None = None) -> Sentence:
        """Split plain text into words and punctuation marks."""
        return cls(text, tuple(word.span() for word in WORD.finditer(text)), {}, labels or {})

    @property
    def words(self) -> list[str]:
        return [self.text[start:end] for start, end in self.spans]

    def without(self, first: int, count: int = 1) -> str:
        """The text less `count` words."""
        left, right = (
            self.text[: self.spans[first][0]],
            self.text[self.spans[first + count - 1][1] :],
        )
        if not left or left[-1].isspace():
            return left + right.lstrip() if right[:1].isspace() else left.rstrip() + right
        return left + right


def joined_text(pieces: Iterable[str]) -> str:
    """Words or phrases in a row, with a space between them where their script has one."""
    return reduce(lambda text, piece: text + space_between(text, piece) + piece, pieces, "")


def load_sentences(source: PathLike | pd.DataFrame | Iterable[str | Sentence]) -> list[Sentence]:
    """Sentences from a list of texts, a DataFrame, a file, or a folder of files.

    A `.txt` file has one text a line. A table has a `text` or `sentence` column.
    """
    if isinstance(source, str | os.PathLike):
        sentences = _read(Path(source).expanduser())
    elif isinstance(source, pd.DataFrame):
        sentences = _from_table(source, "The table")
    elif isinstance(source, Samples) and source.texts():
        table = pd.DataFrame() if source.columns is None else source.columns.reset_index(drop=True)
        taken = {"text": source.texts()} | (
            {} if source.labels is None else {"label": source.labels}
        )
        named = [c for c in table if str(c).strip().casefold() not in taken]
        sentences = _from_table(table[named].assign(**taken), "The table")
    elif isinstance(source, Iterable) and not isinstance(source, Mapping):
        sentences = list(map(_as_sentence, source))
    else:
        raise InputError(f"Give a list of texts or a file, not a {type(source).__name__}.")
    if not (sentences := [sentence for sentence in sentences if sentence.spans]):
        where = f" in {source}" if isinstance(source, str | os.PathLike) else ""
        raise InputError(f"There is no text{where}.")
    return sentences


def load_texts(source: Any) -> list[str]:
    """As `load_sentences`, where only the texts are needed."""
    return [sentence.text for sentence in load_sentences(source)]


def text_files(folder: Path) -> list[Path]:
    """The files directly in a folder that may hold text."""
    visible = (entry for entry in sorted(folder.iterdir()) if not entry.name.startswith("."))
    return [entry for entry in visible if entry.suffix.lower() in SUFFIXES and entry.is_file()]


def _as_sentence(item: Any) -> Sentence:
    if not isinstance(item, str | Sentence):
        raise InputError(f"A text is a string, not a {type(item).__name__}.")
    return Sentence.of(str(item)) if isinstance(item, str) else item


def _read(path: Path) -> list[Sentence]:
    if not os.path.exists(path):  # noqa: PTH110
        raise InputError(f"There is no file {str(path)[:200]!r}. Give a file, or a list of texts.")
    if path.is_dir():
        return [sentence for file in text_files(path) for sentence in _read(file)]
    if path.suffix.lower() == ".conllu":
        return list(_from_conllu(path))
    if path.suffix.lower() in ("", ".txt", ".text"):
        return [Sentence.of(line.strip()) for line in read_text(path).split("\n")]
    table = read_table(path, text=TEXT_COLUMNS)
    for column in (column for name in TEXT_COLUMNS for column in match_name(table, name)):
        table[column] = table[column].map(lambda text: composed(text).strip(), na_action="ignore")
    return _from_table(table, str(path))


def _from_table(table: pd.DataFrame, where: str) -> list[Sentence]:
    present = {str(column).strip().casefold() for column in table.columns}
    if (wanted := next((name for name in TEXT_COLUMNS if name in present), None)) is None:
        raise InputError(f"{where} needs a `text` column; it has {listing(table.columns)}.")
    table = table.dropna(subset=[column := find_column(table, wanted)])
    others = table.drop(columns=[column]).astype(object)
    names = [str(name).strip().casefold() for name in others.columns]
    return [
        Sentence.of(
            str(text), {n: spelled(v) for n, v, k in zip(names, row, known, strict=True) if k}
        )
        for text, row, known in zip(
            table[column], others.to_numpy(), others.notna().to_numpy(), strict=True
        )
    ]


def _from_conllu(path: Path) -> Iterator[Sentence]:
    rows: list[list[str]] = []
    for number, line in enumerate([*read_text(path).split("\n"), ""], 1):
        if not line.strip():
            if rows:
                yield _tagged(rows)
            rows = []
        elif not line.startswith("#"):
            cells = line.strip().split("\t")
            if len(cells) != 10 or not re.fullmatch(r"\d+([-.]\d+)?", cells[0]):
                raise InputError(
                    f"{path}:{number}: a CoNLL-U line has a word's number and nine more fields, "
                    f"with tabs between them. This is {line[:60]!r}."
                )
            rows.append(cells)


def _tagged(rows: Sequence[Sequence[str]]) -> Sentence:
    """A contraction's words are joined where they spell it: do + n't, but not de + el (del)."""
    words = {int(row[0]): row for row in rows if row[0].isdigit()}
    joined = {at for at, row in words.items() if "SpaceAfter=No" in row[9]}
    for row in rows:
        if "-" in row[0]:
            first, last = map(int, row[0].split("-"))
            if "".join(words[at][1] for at in words if first <= at <= last) == row[1]:
                joined.update(range(first, last))
            if "SpaceAfter=No" in row[9]:
                joined.add(last)
    text, spans, features = "", [], []
    for at, row in words.items():
        spans.append((len(text), len(text) + len(row[1])))
        text += row[1] + ("" if at in joined else " ")
        pairs = (feature.partition("=")[::2] for feature in row[5].split("|"))
        given = {"pos": row[3], "relation": row[7], **{k.casefold(): v for k, v in pairs}}
        features.append({name: value for name, value in given.items() if value not in ("", "_")})
    names = dict.fromkeys(name for word in features for name in word)
    tags = {name: tuple(word.get(name) for word in features) for name in names}
    heads = [row[6] for row in words.values()]
    return Sentence(text.rstrip(" "), tuple(spans), tags, _main_clause(features, heads))


def _main_clause(features: Sequence[Mapping[str, str]], heads: Sequence[str]) -> dict[str, str]:
    """The tense of the main clause's finite verb, and the number of its subject."""
    if "0" not in heads:
        return {}
    root = heads.index("0")
    below = [word for word, head in zip(features, heads, strict=True) if head == str(root + 1)]
    helpers = [word for word in below if word.get("relation", "").startswith(("aux", "cop"))]
    found = {
        "tense": [word for word in (*helpers, features[root]) if word.get("verbform") == "Fin"],
        "number": [word for word in below if word.get("relation", "").startswith("nsubj")],
    }
    return {name: words[0][name] for name, words in found.items() if words and name in words[0]}
