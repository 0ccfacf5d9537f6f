"""Samples' names without the folders of the author's machine, and back again."""

import re
from collections import Counter
from collections.abc import Sequence

from neurosym.core.errors import unknown

_ABSOLUTE = re.compile(r"/|[A-Za-z]:[/\\]|\\\\")


def short_names(names: Sequence[str]) -> list[str]:
    """An absolute path keeps its folder and file, or as much more as tells it from the others."""
    parts = {name: re.split(r"[/\\]+", name)[1:] for name in names if _ABSOLUTE.match(name)}
    for kept in range(2, max(map(len, parts.values()), default=0) + 2):
        short = ["/".join(parts[name][-kept:]) if name in parts else name for name in names]
        if max(Counter(short).values()) == 1:
            return short
    return list(names)


def sample_named(names: Sequence[str], name: str) -> str:
    """The sample that goes by this name, in full or as a report shows it."""
    if name in names:
        return name
    if name not in (short := short_names(names)):
        raise unknown("sample", name, short)
    return names[short.index(name)]
