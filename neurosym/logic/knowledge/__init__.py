"""What users know: knowledge bases in ASP, and ConceptNet."""

import lazy_loader

# Lazily, so that the child process of `sandbox` loads no more than its job needs.
__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submod_attrs={"base": ["Knowledge"]})
