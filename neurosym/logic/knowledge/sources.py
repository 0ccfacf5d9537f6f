"""Find knowledge bases, and join their files into one text that remembers its lines."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from neurosym.core.errors import InputError, LimitError, listing
from neurosym.core.files import PathLike
from neurosym.data.encoding import read_text
from neurosym.logic.lexer import STRING, code_of

MAX_BYTES = 20 << 20
_TOKENS = re.compile(
    rf'{STRING}|#include\s*"(?P<include>[^"\n]*)"\s*\.'
    r"|(?P<script>#script\b)"
    r"|(?P<stray>[^\t\n\r -~])"
)


class Source(NamedTuple):
    """A program's text, and what to call it in messages."""

    name: str
    text: str


def shipped() -> dict[str, Path]:
    """The bases that come with the package, by name."""
    package = Path(__file__).parents[2]
    folder = package / "kb" if (package / "kb").is_dir() else package.parent / "kb"
    return {path.stem: path for path in sorted(folder.glob("*.lp"))}


def find(name: PathLike) -> Path:
    """The user's file of that name, or else the shipped base."""
    path, bases = Path(name), shipped()
    if path.is_file():
        return path
    if path.parent == Path() and path.suffix in ("", ".lp") and path.stem in bases:
        return bases[path.stem]
    raise InputError(f"There is no knowledge base {str(name)!r}. Shipped bases: {listing(bases)}.")


def read(name: PathLike, seen: set[Path]) -> Iterator[Source]:
    """A file and those that it includes, unless they are in `seen`."""
    path = find(name)
    if path.resolve() in seen:
        return
    seen.add(path.resolve())
    if path.stat().st_size > MAX_BYTES:
        raise LimitError(f"{path} passes the limit of {MAX_BYTES >> 20} MB for a knowledge base.")
    yield from expand(Source(str(name), read_text(path)), path.parent, seen)


def expand(source: Source, folder: Path, seen: set[Path]) -> Iterator[Source]:
    """A text with its `#include` lines blanked, then the files that they named."""
    included, kept, start = [], [], 0
    for token in _TOKENS.finditer(code_of(source.text, source.name)):
        if token.lastgroup == "include":
            included.append(token["include"])
            kept += [source.text[start : token.start()], "\n" * token[0].count("\n")]
            start = token.end()
        elif token.lastgroup:
            line = source.text.count("\n", 0, token.start()) + 1
            if token.lastgroup == "script":
                raise InputError(f"{source.name}:{line}: #script is never run. Remove it.")
            raise InputError(
                f"{source.name}:{line}: syntax error at {token[0]!r}. "
                'Names go between plain double quotes: "like this".'
            )
    yield Source(source.name, "".join([*kept, source.text[start:]]))
    for name in included:
        yield from read(folder / name if (folder / name).is_file() else name, seen)
