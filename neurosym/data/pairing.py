"""Pair photos with the files or records that describe them, by name and never by order."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from neurosym.core.columns import composed
from neurosym.core.errors import InputError, listing

Parts = tuple[str, ...]
"""A stem, then the folders above it from the nearest."""


def pair_by_name(
    photos: Sequence[Path | None], names: Sequence[str], where: Path
) -> dict[int, int]:
    """For each photo that has one, its position in `names`. Letter case and extension are ignored.

    Folders tell equal stems apart. An ending that one side has throughout, as in `7_mask.png`, is
    ignored when no name matches with it.
    """
    if None in photos:
        raise InputError(
            f"The masks in {where} are matched with photos by file name, so give the inputs as "
            "files. For tensors, give masks as {name: array}."
        )
    ours, theirs = [_parts(str(photo)) for photo in photos], [_parts(name) for name in names]
    for left in ours, _without_ending(ours):
        for right in theirs, _without_ending(theirs):
            if pairs := _pair(left, right, names, where):
                return pairs
    return {}


def _parts(path: str) -> Parts:
    plain = PurePosixPath(composed(path).replace("\\", "/").casefold())
    return plain.stem, *reversed(plain.parent.parts)


def _without_ending(paths: list[Parts]) -> list[Parts]:
    shared = os.path.commonprefix([stem[::-1] for stem, *_ in paths])[::-1]  # noqa: RUF071
    ending = re.search(r"[-_. ]\D.*", shared)
    return [(stem.removesuffix(ending[0] if ending else ""), *rest) for stem, *rest in paths]


def _pair(
    ours: list[Parts], theirs: list[Parts], names: Sequence[str], where: Path
) -> dict[int, int]:
    """Match on ever more folders, until one photo faces one name or a side runs out."""
    pairs: dict[int, int] = {}
    undecided, depth = [(list(range(len(ours))), list(range(len(theirs))))], 1
    while undecided:
        deeper = []
        for photos, entries in undecided:
            groups: dict[Parts, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
            for side, (members, paths) in enumerate([(photos, ours), (entries, theirs)]):
                for at in members:
                    groups[paths[at][:depth]][side].append(at)
            met = [(a, b) for a, b in groups.values() if a and b]
            if depth > 1 and (not met or depth > max(len(theirs[at]) for at in entries)):
                raise InputError(
                    f"In {where}, {listing((names[at] for at in entries), 3)} cannot be paired "
                    f"with the {len(photos)} photos of that name. Keep masks in subfolders that "
                    "are named as the photos' are."
                )
            for a, b in met:
                if len(b) == 1 and len({ours[at] for at in a}) == 1:
                    pairs |= dict.fromkeys(a, b[0])
                else:
                    deeper.append((a, b))
        undecided, depth = deeper, depth + 1
    return pairs
