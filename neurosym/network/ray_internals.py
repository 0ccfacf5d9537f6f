"""All that relies on Ray's private names: keeping a local Ray from contacting other hosts."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from neurosym.core.errors import InputError


@contextmanager
def loopback_only() -> Iterator[None]:
    """Ray nodes that start inside the block listen on loopback and contact no other host.

    Left alone, Ray takes the address that leads to a public name server, and its dashboard process
    asks the clouds' metadata services where it runs, even with the dashboard and statistics off.
    No public option stops either. A Ray that lacks the private ones is not started.
    """
    try:
        constants = import_module("ray._private.ray_constants")
        node = import_module("ray._private.node").Node
        variable, *_ = (
            constants.ENABLE_RAY_CLUSTERS_ENV_VAR,
            constants.ENABLE_RAY_CLUSTER,
            node.start_api_server,
        )
    except (ImportError, AttributeError) as error:
        raise InputError(
            f"This version of Ray cannot be kept to this machine ({error}). Install ray 2.61, or "
            "start Ray yourself and call `ray.init` first."
        ) from error
    with (
        environment(variable, "0"),
        environment("RAY_USAGE_STATS_ENABLED", "0"),
        _replaced(constants, "ENABLE_RAY_CLUSTER", False),
        _replaced(node, "start_api_server", lambda *_, **__: None),
    ):
        yield


@contextmanager
def environment(name: str, value: str) -> Iterator[None]:
    """Set an environment variable for the block."""
    before = os.environ.get(name)
    os.environ[name] = value
    try:
        yield
    finally:
        os.environ.pop(name, None)
        os.environ.update({} if before is None else {name: before})


@contextmanager
def _replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)
