"""Explain a PyTorch model with logic rules over its concepts, and repair its shortcuts.

The public names are listed in `__init__.pyi` and load on first use, so reasoning about a table
never waits for torch.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
