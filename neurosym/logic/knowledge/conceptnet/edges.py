"""Read ConceptNet's edges from its assertions file, or from a conceptnet-lite database."""

import gzip
import re
import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import NamedTuple

from neurosym.core.columns import composed
from neurosym.core.errors import InputError
from neurosym.core.progress import step
from neurosym.data.encoding import ENCODING

RELATIONS = frozenset({
    "AtLocation", "CapableOf", "DefinedAs", "HasA", "HasProperty", "InstanceOf", "IsA",
    "LocatedNear", "MadeOf", "NotCapableOf", "NotHasA", "NotHasProperty", "NotIsA", "NotMadeOf",
    "PartOf", "RelatedTo", "Synonym", "UsedFor",
})  # fmt: skip
"""Those that say what a thing is, has or is found with. The rest are skipped."""

_WEIGHT = re.compile(r'"weight"+:\s*(-?\d+\.?\d*(?:e[-+]?\d+)?)', re.IGNORECASE)
_COLUMNS = (
    "An assertions file has five columns with tabs between them: URI, relation, start, end "
    "and JSON."
)
_EDGES_AT = """
    SELECT relation.name, first.text, second.text, edge.etc
    FROM label AS {near}
    CROSS JOIN concept AS near ON near.label_id = {near}.id
    CROSS JOIN edge ON edge.{here}_id = near.id
    CROSS JOIN concept AS far ON far.id = edge.{there}_id
    CROSS JOIN label AS {far} ON {far}.id = far.label_id
    CROSS JOIN relation ON relation.id = edge.relation_id
    WHERE {near}.text = :word AND +{near}.language_id = {far}.language_id
    AND +{near}.language_id = (SELECT id FROM language WHERE name = :language)
"""
_BOTH_WAYS = " UNION ALL ".join([
    _EDGES_AT.format(near="first", far="second", here="start", there="end"),
    _EDGES_AT.format(near="second", far="first", here="end", there="start"),
])  # fmt: skip


class Edge(NamedTuple):
    """An assertion between two words, whatever their senses."""

    start: str
    relation: str
    end: str
    weight: float = 1.0

    def __str__(self) -> str:
        return f"{self.start} {self.relation} {self.end}"


Lookup = Callable[[str], tuple[Edge, ...]]
"""From a word to the edges that touch it, strongest first."""


def open_edges(path: Path, language: str) -> Lookup:
    if not path.is_file():
        raise InputError(
            f"There is no file {path}. Give ConceptNet's assertions (.csv or .csv.gz), "
            "or a conceptnet-lite database."
        )
    with path.open("rb") as file:
        magic = file.read(16)
    if magic.startswith(b"SQLite format 3"):
        return _database(path, language)
    try:
        return _assertions(path, language, compressed=magic.startswith(b"\x1f\x8b"))
    except (EOFError, gzip.BadGzipFile, zlib.error, UnicodeDecodeError) as error:
        raise InputError(f"{path} is damaged, or is not UTF-8 text: {error}.") from error


def _edge(relation: str, start: str, end: str, about: str) -> Edge:
    weight = _WEIGHT.search(about)
    return Edge(composed(start), relation, composed(end), float(weight[1]) if weight else 1.0)


def _label(cell: str) -> str:
    """As ConceptNet writes it: in lower case, with underscores."""
    return cell.strip(' "').lower().replace(" ", "_")


def _merged(edges: Iterable[Edge]) -> tuple[Edge, ...]:
    """One edge for all the senses of a pair of words: the strongest."""
    best: dict[tuple[object, ...], Edge] = {}
    for edge in sorted(edges, key=lambda edge: (-edge.weight, edge)):
        if edge.weight > 0 and edge.start != edge.end:
            best.setdefault(edge[:3], edge)
    return tuple(best.values())


def _assertions(path: Path, language: str, *, compressed: bool) -> Lookup:
    node = rf'[ "]*/c/{re.escape(language)}/([^/\t]+)[^\t]*\t'
    columns = re.compile(rf'[^\t]*\t[ "]*/r/([^\t]+)\t{node}{node}(.*)', re.IGNORECASE)
    relations = {relation.lower(): relation for relation in RELATIONS}
    touching: dict[str, list[Edge]] = defaultdict(list)
    opener = gzip.open if compressed else open
    with step("Reading ConceptNet"), opener(path, "rt", encoding=ENCODING) as lines:
        for number, line in enumerate(lines, 1):
            if not (found := columns.match(line)):
                if line.count("\t") < 4 and "/r/" in line:
                    raise InputError(f"Line {number:,} of {path} lacks a column. {_COLUMNS}")
            elif relation := relations.get(_label(found[1]).replace("_", "")):
                edge = _edge(relation, _label(found[2]), _label(found[3]), found[4])
                touching[edge.start].append(edge)
                touching[edge.end].append(edge)
    if not touching:
        raise InputError(f"{path} has no usable edge in the language {language!r}. {_COLUMNS}")
    return cache(lambda word: _merged(touching.get(word, ())))


def _database(path: Path, language: str) -> Lookup:
    """The full database is many gigabytes, so words are looked up as they are needed."""
    address = f"{path.resolve().as_uri()}?mode=ro"

    def rows(statement: str, word: str = "") -> list[tuple[str, str, str, str]]:
        try:
            with closing(sqlite3.connect(address, uri=True)) as database:
                return database.execute(statement, {"word": word, "language": language}).fetchall()
        except sqlite3.Error as error:
            raise InputError(f"{path} is not a conceptnet-lite database: {error}.") from error

    def edges(word: str) -> Iterator[Edge]:
        for name, start, end, about in rows(_BOTH_WAYS, word):
            if (relation := name.title().replace("_", "")) in RELATIONS:
                yield _edge(relation, start, end, about)

    if not rows("SELECT 1 FROM language, edge WHERE name = :language LIMIT 1"):
        raise InputError(f"{path} has no edge in the language {language!r}.")
    return cache(lambda word: _merged(edges(word)))
