"""The cache's entries for one network and some of its layers, by the content of each sample."""

from __future__ import annotations

from collections.abc import Sequence

from neurosym.core.arrays import Floats
from neurosym.core.bank import Tap
from neurosym.data.samples import Samples
from neurosym.network.cache import Cache, fingerprint, key
from neurosym.network.tokens import is_text
from neurosym.network.traced import Traced

_FEWEST_TEXTS = 256
"""Fewer are run in less time than hashing the weights takes."""


class Entries:
    """A key is the network, then the layer, then the content, so each is a range of keys."""

    def __init__(
        self, cache: Cache, network: Traced, taps: Sequence[Tap], sets: Sequence[Samples]
    ) -> None:
        texts = sum(len(s) for s in sets if isinstance(s.source, list) and is_text(s[0]))
        worth = texts >= _FEWEST_TEXTS if network.tokenizer else any(s.encoded(0) for s in sets)
        self._cache = cache
        self._network = fingerprint(network)[:12] if cache.is_open and worth else b""
        self._prefixes = [self._network + key(part)[:8] for part in ("logits", *map(tuple, taps))]

    def known(self) -> set[bytes] | None:
        """The contents that have an entry for every layer, or None if nothing is cached."""
        return (
            set.intersection(*map(self._cache.endings, self._prefixes)) if self._network else None
        )

    def get(self, content: bytes) -> list[Floats] | None:
        """The logits and each layer's activations."""
        return self._cache.get([prefix + content for prefix in self._prefixes])

    def put(self, contents: Sequence[bytes | None], parts: Sequence[Floats]) -> None:
        """Store a batch's logits and activations."""
        self._cache.put(
            {
                prefix + content: part[row]
                for row, content in enumerate(contents)
                for prefix, part in zip(self._prefixes, parts, strict=True)
                if content
            }
        )

    def forget(self) -> None:
        """Drop all of the network's entries, at every layer."""
        self._cache.forget(self._network)
