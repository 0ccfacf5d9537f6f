"""Find the photos that a manifest names, by paths from some folder or by bare ids."""

import os
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from neurosym.core.columns import composed
from neurosym.core.errors import InputError, listing
from neurosym.data.images import find_photos, is_photo_name

T = TypeVar("T")
_PROBES = 64
_LEVELS_UP = 2


class PhotoIndex:
    """The photos under a folder. It is searched only for names that are not paths from it."""

    def __init__(self, folder: Path, stated: bool) -> None:
        self.folder = folder
        self._roots = [folder] if stated else [folder, *folder.parents[:_LEVELS_UP]]

    def find(self, names: Sequence[str]) -> list[Path] | None:
        """A file for each name, or None if none exists. A missing one fails when it is read."""
        for root in self._roots:
            if any(os.path.isfile(_joined(root, name)) for name in spread(names)):  # noqa: PTH113
                return [_joined(root, name) for name in names]
        found = [self._search(name) for name in names]
        if not any(found):
            return None
        return [file or self.folder / name for name, file in zip(names, found, strict=True)]

    def has_most(self, names: Sequence[str]) -> bool:
        """Whether the names seem to be those of photos here."""
        found = self.find(some := spread(names)) or []
        return 2 * sum(map(os.path.isfile, found)) > len(some)

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        photos = defaultdict(list)
        for photo in find_photos(self.folder):
            photos[composed(photo.stem)].append(photo)
        return photos

    def _search(self, name: str) -> Path | None:
        """The one photo whose path ends in `name`, which may lack its extension."""
        ending = "/" + composed(name).removeprefix("./").lstrip("/")
        stem, whole = ending.rpartition("/")[2], is_photo_name(name)
        photos = [
            photo
            for photo in self._by_stem.get(stem.rpartition(".")[0] if whole else stem, ())
            if composed((photo if whole else photo.with_suffix("")).as_posix()).endswith(ending)
        ]
        if len(photos) > 1:
            raise InputError(
                f"{name!r} could be {listing(p.relative_to(self.folder) for p in photos)}. Say "
                "which folder has the photos, with --root."
            )
        return photos[0] if photos else None


def spread(names: Sequence[T]) -> Sequence[T]:
    """A few of the names, from all over the list."""
    return names[:: max(1, len(names) // _PROBES)]


def _joined(root: Path, name: str) -> Path:
    return root / os.path.expanduser(name)  # noqa: PTH111
