"""Induce a theory: mine rules on packed bits, and let clingo choose among them."""

import lazy_loader

# Lazily, so that `relational` starts without the compiler.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
