"""Explain a PyTorch model with logic rules over its concepts, and repair its shortcuts.

The public names are listed in `__init__.pyi` and load on first use, so reasoning about a table
never waits for torch.
"""

import sys
from types import ModuleType

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


class _Package(ModuleType):
    def __setattr__(self, name: str, value: object) -> None:
        # Importing the module `neurosym.debug` must not hide the function `neurosym.debug`.
        if not (name in __all__ and isinstance(value, ModuleType)):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Package
