"""Describe a transform or a module by its code and settings, alike in every process."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from enum import Enum
from functools import partial
from math import prod
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from torch import Tensor, nn

from neurosym.network.torch_internals import forward_hooks

_PLAIN = bool, int, float, str, bytes, Enum, type(None)
_DEEPEST = 12
_LONGEST = 64


def describe(value: Any) -> list[Any]:
    """Values that differ when the user's own code in `value`, or a setting of it, does.

    A library is named by its version. Lists and dicts that code refers to are often logs, and are
    left out.
    """
    return list(_described(value, {}, 0))


def _described(value: Any, met: dict[int, Any], depth: int) -> Iterator[Any]:
    if isinstance(value, _PLAIN):
        yield value
    elif id(value) not in met and depth < _DEEPEST:
        met[id(value)] = value  # Kept alive, so that its id stays its own.
        for part in _parts(value):
            if isinstance(part, Tensor | np.ndarray):
                yield from [part.tolist()] if prod(part.shape) <= _LONGEST else []
            else:
                yield from _described(part, met, depth + 1)


def _parts(value: Any) -> list[Any]:
    if isinstance(value, tuple | list):
        return list(value[:_LONGEST])
    if isinstance(value, dict):
        return [
            part for item in list(value.items())[:_LONGEST] for part in item if type(item[0]) is str
        ]
    if isinstance(value, CodeType):
        return [value.co_code, *value.co_consts, *value.co_names]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, type | FunctionType):
        return [value.__qualname__, *(_library(value) or _own_code(value))]
    if isinstance(value, nn.Module):  # Its tensors are in its state, and its mode is set by us.
        settings = {k: v for k, v in vars(value).items() if k[0] != "_" and k != "training"}
        return [type(value), settings, *forward_hooks(value), *value.children()]
    if isinstance(value, ModuleType) or not callable(value):
        return []
    return [type(value), getattr(value, "__name__", None), getattr(value, "__dict__", None)]


def _library(code: Any) -> list[Any]:
    """The version of the installed package that some code is from, and what it closes over."""
    if not _is_installed(name := str(code.__module__)):
        return []
    package = sys.modules.get(name.partition(".")[0])
    return [str(getattr(package, "__version__", "")), *_closure(code)]


def _is_installed(module: str) -> bool:
    name = module.partition(".")[0]
    file = str(getattr(sys.modules.get(name), "__file__", ""))
    return "-packages" in file or name == "neurosym" or name in sys.stdlib_module_names


def _own_code(code: Any) -> list[Any]:
    if isinstance(code, type):
        own = (getattr(part, "__func__", part) for part in vars(code).values())
        return [*(part for part in own if isinstance(part, FunctionType)), *code.__bases__]
    names = _names(code.__code__)
    used = [code.__globals__.get(name) for name in names]
    modules = [
        part for part in used if isinstance(part, ModuleType) and not _is_installed(part.__name__)
    ]
    used += [vars(module).get(name) for module in modules for name in names]
    fixed = [part for part in (*used, *_closure(code)) if not isinstance(part, list | dict)]
    return [code.__code__, code.__defaults__, code.__kwdefaults__, *fixed]


def _names(code: CodeType) -> list[str]:
    inner = (_names(part) for part in code.co_consts if isinstance(part, CodeType))
    return [*code.co_names, *(name for names in inner for name in names)]


def _closure(code: Any) -> list[Any]:
    cells = getattr(code, "__closure__", None) or ()
    return [cell.cell_contents for cell in cells if "empty>" not in repr(cell)]
