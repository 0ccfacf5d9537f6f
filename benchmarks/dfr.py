"""Deep feature reweighting (Kirichenko et al. 2023), as its authors run it. It needs the groups."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

STRENGTHS = (1.0, 0.7, 0.3, 0.1, 0.07, 0.03, 0.01)
RETRAININGS = 20


def worst_group(predicted, labels, groups):
    """The lowest accuracy among the pairs of a label and a group."""
    cells = np.unique(np.column_stack([labels, groups]), axis=0, return_inverse=True)[1]
    return (np.bincount(cells, predicted == labels) / np.bincount(cells)).min()


def fit_dfr(features, labels, groups, seed=0):
    """A function from features to labels 0 and 1.

    Features are standardised, and L1 logistic heads are fitted to group-balanced draws. Their
    strength is tuned for the worst group on half of the data, and the heads of 20 draws from all
    of it are averaged.
    """
    rng, scaler = np.random.default_rng(seed), StandardScaler().fit(features)
    x = scaler.transform(features)
    cells = np.unique(np.column_stack([labels, groups]), axis=0, return_inverse=True)[1]

    def head(rows, strength):
        members = [rows[cells[rows] == cell] for cell in np.unique(cells[rows])]
        size = min(map(len, members))
        draw = np.concatenate([rng.choice(some, size, replace=False) for some in members])
        fit = LogisticRegression(l1_ratio=1, C=strength, solver="liblinear", random_state=seed)
        return np.append(fit.fit(x[draw], labels[draw]).coef_[0], fit.intercept_)

    def predict(weights, table):
        return (table @ weights[:-1] + weights[-1] > 0).astype(int)

    order = rng.permutation(len(x))
    fitting, tuning = order[::2], order[1::2]
    strength = max(
        STRENGTHS,
        key=lambda c: worst_group(
            predict(head(fitting, c), x[tuning]), labels[tuning], groups[tuning]
        ),
    )
    weights = np.mean([head(order, strength) for _ in range(RETRAININGS)], axis=0)
    return lambda fresh: predict(weights, scaler.transform(fresh))
