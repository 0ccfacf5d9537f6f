"""Stored work: written whole or not at all, versioned, and never a pickle."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from neurosym.core.arrays import Array
from neurosym.core.errors import InputError

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{uuid4().hex[:8]}.{target.name}")
    try:
        yield scratch
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 text, whole or not at all."""
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def to_json(value: object, indent: int | None = None) -> str:
    """Strict JSON: NumPy values become plain ones, paths become text, and NaN becomes null."""
    dumps = partial(json.dumps, ensure_ascii=False)
    text = dumps(value, default=lambda v: v.tolist() if hasattr(v, "tolist") else str(v))
    if indent is None and "NaN" not in text and "Infinity" not in text:
        return text
    return dumps(json.loads(text, parse_constant=lambda _: None), indent=indent)


def check_format(path: PathLike, header: Mapping[str, Any], kind: str, version: int) -> None:
    """Refuse a file of another kind, or one that a later release wrote."""
    if header.get("format") != f"neurosym.{kind}":
        raise InputError(f"{path} is not a neurosym {kind} file.")
    if header["version"] > version:
        raise InputError(
            f"{path} has {kind} format {header['version']}, and this release reads up to "
            f"{version}. Upgrade neurosym."
        )


def save_arrays(
    path: PathLike, kind: str, version: int, arrays: Mapping[str, Array], about: Mapping[str, Any]
) -> None:
    """Write a safetensors file whose metadata holds the format and `about`, as JSON."""
    header = to_json({"format": f"neurosym.{kind}", "version": version, **about})
    tensors = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    with replacing(path) as scratch:
        scratch.write_bytes(save(tensors, {"neurosym": header}))


def load_arrays(path: PathLike, kind: str, version: int) -> tuple[dict[str, Array], dict[str, Any]]:
    """Read what `save_arrays` wrote."""
    try:
        with safe_open(path, "numpy") as file:
            check_format(path, header := _header(file), kind, version)
            return file.get_tensors(), header
    except (SafetensorError, OSError) as error:
        raise InputError(f"{path} cannot be read as a {kind} file: {error}") from error


def kind_of(path: PathLike) -> str | None:
    """The kind that `save_arrays` gave a file, or None for any other file."""
    try:
        with safe_open(path, "numpy") as file:
            return str(_header(file).get("format", "")).removeprefix("neurosym.") or None
    except SafetensorError:
        return None


def _header(file: Any) -> dict[str, Any]:
    return dict(json.loads((file.metadata() or {}).get("neurosym", "{}")))
