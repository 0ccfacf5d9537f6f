"""From samples to batches: read ahead on every core, in a size that suits the device."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from neurosym.core.running import pass_options
from neurosym.data.byte_transforms import ByteTransform, split_transform
from neurosym.data.dataset_inputs import DatasetInputs
from neurosym.data.datasets import shapes
from neurosym.data.images import UnreadablePhotoError, is_deep, open_photo, read_photo, to_rgb
from neurosym.data.samples import Samples
from neurosym.data.workers import TASK_SIZE, read_ahead
from neurosym.network.layers import Layer, float_tensors
from neurosym.network.memory import at_once
from neurosym.network.model import Batch, Network
from neurosym.network.tokens import is_text

CONTENT_BYTES = 16
_CPU_VALUES = 8 * 3 * 224 * 224
"""Inputs in a batch for two CPU cores. Larger batches leave the cache, and run slower."""
_MOST_SAMPLES = 256
_LONGEST_TEXT = 512
_ASSUMED_MEMORY = 8 * 2**30
_WORTH_SPLITTING = 400
"""The photos from which a split transform saves more time than loading its kernel takes."""


def batch_size(network: Network, example: Batch, layers: Iterable[Layer]) -> int:
    """The stated size, or one that runs near the device's best speed.

    On an accelerator, the outputs of all layers fit in half its memory, so gradients do too.
    """
    if stated := pass_options().batch_size:
        return stated
    device, dtype = network.placement()
    if device.type == "cpu":
        if not isinstance(example, Tensor):
            return 32
        pairs = min(4, max(1, torch.get_num_threads() // 2))
        return max(1, min(_MOST_SAMPLES, _CPU_VALUES * pairs // example[0].numel()))
    values = sum(prod(layer.shape) for layer in layers if not layer.before)
    values += sum(tensor[0].numel() for tensor in float_tensors(example))
    if not isinstance(example, Tensor) and "input_ids" in example:
        values *= max(1, _LONGEST_TEXT // example["input_ids"].shape[1])
    fitting = _memory(device) // (2 * dtype.itemsize * max(1, values))
    return min(_MOST_SAMPLES, 1 << max(0, fitting.bit_length() - 1))


def _memory(device: torch.device) -> int:
    """All that the device has. What is free varies, and would make runs round differently."""
    if device.type == "cuda":
        return int(torch.cuda.get_device_properties(device).total_memory)
    return int(torch.mps.recommended_max_memory()) if device.type == "mps" else _ASSUMED_MEMORY


class Read(NamedTuple):
    """One sample. It has no `input` if it is unreadable, or if its results are known already."""

    position: int
    input: Any = None
    content: bytes | None = None
    """A digest of the photo's file or of the text."""
    problem: str | None = None


class Reader:
    """Reads each sample once. With `known` digests, those samples are hashed and not decoded.

    `many` says that the samples are a part of a long pass.
    """

    def __init__(
        self,
        network: Network,
        samples: Samples,
        size: int,
        known: Container[bytes] | None = None,
        many: bool = False,
    ) -> None:
        self.network, self.samples, self.known = network, samples, known
        self.size = size
        """The most samples in a group. It may be lowered while groups are being read."""
        self._dataset = samples.source if isinstance(samples.source, DatasetInputs) else None
        batch_of = self._dataset and self._dataset.batch_of
        self._batch_of = batch_of[samples.rows] if isinstance(batch_of, np.ndarray) else None
        self._many = many or len(samples) >= _WORTH_SPLITTING
        self._agrees: bool | None = None

    def groups(self) -> Iterator[list[Read]]:
        """In order, the samples of each batch. Those with no input come in groups of their own."""
        group: list[Read] = []
        kind = None
        for reads in self._read():
            if idle := [read for read in reads if read.input is None]:
                yield idle
            for read in reads:
                if read.input is None:
                    continue
                if kind != (kind := self._kind(read)) and group:
                    yield group
                    group = []
                group.append(read)
                if len(group) >= self.size:
                    yield group
                    group = []
        if group:
            yield group

    def collate(self, group: Sequence[Read]) -> Batch:
        """The batch of a group, on the device."""
        inputs = [read.input for read in group]
        if not isinstance(inputs[0], np.ndarray) or (split := self._split) is None:
            return self.network.collate(inputs)
        if len({pixels.shape for pixels in inputs}) > 1:
            return self.network.collate([split.finish(torch.from_numpy(one)) for one in inputs])
        pixels = torch.from_numpy(np.stack(inputs)).to(self.network.placement()[0])
        return self.network.place(split.finish(pixels))

    def _kind(self, read: Read) -> Any:
        """Samples of two kinds never share a batch."""
        batch = None if self._batch_of is None else self._batch_of[read.position]
        return type(read.input), batch, self._dataset and shapes(read.input)

    def _read(self) -> Iterator[list[Read]]:
        count = len(self.samples)
        tasks: list[Sequence[int]] = [
            range(start, min(start + TASK_SIZE, count)) for start in range(0, count, TASK_SIZE)
        ]
        if (batch_of := self._batch_of) is not None:
            tasks = [list(run) for _, run in groupby(range(count), batch_of.__getitem__)]
        if not (self._dataset or (count and self._is_photo(0))):
            return map(self._task, tasks)
        # A network on the CPU uses every core itself, and its threads wait for the slowest.
        overlap = self.network.placement()[0].type != "cpu" or torch.get_num_threads() == 1
        return read_ahead(self._task, tasks, self._dataset, overlap)

    def _is_photo(self, position: int) -> bool:
        return bool(self.samples.encoded(position)) or isinstance(
            self.samples[position], Image.Image
        )

    def _task(self, positions: Sequence[int]) -> list[Read]:
        return [self.read(position) for position in positions]

    def read(self, position: int) -> Read:
        """A photo's input is (3, height, width) of bytes, if the transform can be split."""
        try:
            if self._dataset and self._dataset.untransformed and self._split:
                photo = self._dataset.untransformed[0][int(self.samples.rows[position])]
                return Read(position, self._prepared(photo, lambda: self.samples[position]))
            encoded = self.samples.encoded(position)
            item = self.samples[position] if encoded is None else read_photo(encoded)
            content = self._content(item)
            if content is not None and content in (self.known or ()):
                return Read(position, None, content)
            if isinstance(item, bytes):
                name = encoded if isinstance(encoded, Path) else self.samples.names[position]
                item = open_photo(item, None, name)
            if isinstance(item, Image.Image) and self._split and not is_deep(item):
                return Read(position, self._prepared(to_rgb(item), lambda: item), content)
            return Read(position, self.network.prepare(item), content)
        except UnreadablePhotoError as error:
            return Read(position, problem=str(error))

    def _content(self, item: Any) -> bytes | None:
        if self.known is None or self._dataset:
            return None
        if self.network.tokenizer is not None and is_text(item):
            item = ascii(item).encode()
        return hashlib.sha256(item).digest()[:CONTENT_BYTES] if isinstance(item, bytes) else None

    @cached_property
    def _split(self) -> ByteTransform | None:
        if not self._many:
            return None
        if self._dataset and self._dataset.untransformed:
            return split_transform(self._dataset.untransformed[1])
        return split_transform(self.network.transform) if self.network.photo_mode == "RGB" else None

    def _prepared(self, photo: Image.Image, item: Callable[[], Any]) -> Any:
        """A photo's bytes, if the split transform is right about the first; else the usual way."""
        if self._split and photo.mode == "RGB":
            if self._agrees is None:
                self._agrees = self._split.agrees_on(photo)
            if self._agrees:
                return self._split.to_bytes(photo)
        return self.network.prepare(item())


def batches(
    network: Network, samples: Samples, size: int, skipped: dict[int, str] | None
) -> Iterator[tuple[list[int], Batch]]:
    """Stream (positions, batch). With `skipped`, unreadable photos are entered there."""
    reader = Reader(network, samples, size)
    at_once(min(size, len(samples)))
    for group in reader.groups():
        if group[0].input is not None:
            yield [read.position for read in group], reader.collate(group)
        elif skipped is None:
            raise UnreadablePhotoError(group[0].problem)
        else:
            skipped.update((read.position, str(read.problem)) for read in group)
