"""Every concept method, in the order that settles a tie."""

from neurosym.bottleneck.methods import METHODS as FROM_BOTTLENECKS
from neurosym.concepts.method import Method, methods_in
from neurosym.units.methods import METHODS as FROM_UNITS

_FOUND = methods_in("neurosym.concepts.methods") | FROM_BOTTLENECKS | FROM_UNITS
_FIRST = "logistic", "ridge", "difference", "positives", "probe"
_ORDER = *_FIRST, *sorted(_FOUND, key=lambda name: not _FOUND[name].named)
METHODS: dict[str, Method] = {name: _FOUND[name] for name in _ORDER}
"""CAVs come first, and methods whose concepts have no names last."""
