"""What every linear fit returns, and the folds on which penalties are chosen."""

from typing import NamedTuple

import numpy as np

from neurosym.core.arrays import Array, Bools, Floats
from neurosym.core.stats import folds


class Linear(NamedTuple):
    """`x @ coefficients + intercepts`."""

    coefficients: Floats
    """(features, outputs)."""
    intercepts: Floats
    """(outputs,)."""

    def __call__(self, x: Floats) -> Floats:
        return x @ self.coefficients + self.intercepts


def is_regression(targets: Array) -> bool:
    """Targets are numbers if they are floats, and else the positions of classes."""
    return targets.dtype.kind == "f"


def strata(targets: Array) -> Array:
    """What to spread evenly over folds: classes, or the fifths of a number."""
    if not is_regression(targets):
        return targets
    return np.argsort(np.argsort(targets)) * 5 // len(targets)


def validation_folds(targets: Array, seed: int) -> list[Bools]:
    """Three folds, or one of them where it is large enough to choose on."""
    fold = folds(strata(targets), 3, seed)
    return [fold == at for at in range(3 if len(targets) < 2000 else 1)]
