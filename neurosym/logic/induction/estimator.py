"""`induce` as a scikit-learn classifier."""

from collections.abc import Collection
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from neurosym.core.arrays import Array
from neurosym.logic.induction import induce
from neurosym.logic.induction.fitting import FORMS
from neurosym.logic.knowledge.base import Kb


class RuleClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier whose model, `theory_`, is a `Theory`. The options are those of `induce`.

    A DataFrame may hold text, categories and gaps. The columns of an array are `x0`, `x1`, ...
    """

    def __init__(
        self,
        *,
        kb: Kb = None,
        forbid: Collection[str] = (),
        forms: Collection[str] = FORMS,
        max_size: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.kb = kb
        self.forbid = forbid
        self.forms = forms
        self.max_size = max_size
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        labels = validate_data(self, y=y)
        frame = self._frame(X, reset=True)
        check_consistent_length(frame, labels)
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        target = "class"
        while target in frame.columns:
            target += "_"
        self.theory_ = induce(
            frame.assign(**{target: labels}),
            target,
            kb=self.kb,
            forbid=self.forbid,
            forms=self.forms,
            max_size=self.max_size,
            seed=int(check_random_state(self.random_state).randint(2**31 - 1)),
        )
        return self

    def predict(self, X: Any) -> Array:
        check_is_fitted(self)
        return self.theory_.predict(self._frame(X, reset=False))

    def _frame(self, table: Any, reset: bool) -> pd.DataFrame:
        raw = isinstance(table, pd.DataFrame)
        checked = validate_data(
            self, table, reset=reset, skip_check_array=raw, ensure_all_finite="allow-nan"
        )
        names = getattr(self, "feature_names_in_", [f"x{at}" for at in range(checked.shape[1])])
        return pd.DataFrame(checked, copy=False).set_axis(names, axis=1)
