import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge

from neurosym.linear.detectors import balanced, fit_ridge
from neurosym.linear.elastic_net import fit_elastic_net
from neurosym.linear.logistic import PENALTY, fit_logistic
from neurosym.linear.recalibration import recalibrate


def problems(rows, channels, noise):
    rng = np.random.default_rng(0)
    x = np.maximum(rng.normal(size=(rows, 8)) @ rng.normal(size=(8, channels)), 0) * 50
    x += rng.normal(size=x.shape) + 100
    scores = x @ rng.normal(size=(channels, 4))
    scores = (scores - scores.mean(0)) / scores.std(0) + noise * rng.normal(size=scores.shape)
    labels = (scores > [0, 0, 1, 1.3]).astype(float)
    labels[rng.random(labels.shape) < 0.2] = np.nan
    return x, labels


@pytest.mark.parametrize("shape", [(400, 20), (80, 300)])
@pytest.mark.parametrize("noise", [0, 0.7])
def test_logistic_and_ridge_are_scikit_learns(shape, noise):
    x, labels = problems(*shape, noise)
    weights, total, centred = balanced(labels), x.var(0).sum(), x - x.mean(0)
    logistic = LogisticRegression(C=1 / (PENALTY * total), solver="newton-cholesky", tol=1e-10)
    pairs = (
        (fit_logistic(x, labels, weights), logistic),
        (fit_ridge(x, labels), Ridge(0.01 * total)),
    )
    for (coefficients, intercepts), peer in pairs:
        for at, known in enumerate(np.isfinite(labels).T):
            peer.fit(centred[known], 2 * labels[known, at] - 1, weights[known, at])
            theirs = centred @ peer.coef_.ravel() + peer.intercept_
            ours = x @ coefficients[:, at] + intercepts[at]
            assert np.abs(ours - theirs).max() < 0.02 * theirs.std()


def test_constant_activations_give_a_blank_detector():
    labels = np.eye(6)[:, :2]
    coefficients, intercepts = fit_logistic(np.ones((6, 9)), labels, balanced(labels))
    assert not coefficients.any()
    assert intercepts == pytest.approx(0, abs=1e-5)


def test_the_elastic_net_is_scikit_learns():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 12))
    codes = (x[:, :3] + 0.5 * rng.normal(size=(300, 3))).argmax(1)
    weights, _ = fit_elastic_net(x, codes, 3, l1=0.02, l2=0.02)
    peer = LogisticRegression(C=1 / (300 * 0.04), l1_ratio=0.5, solver="saga", random_state=0)
    assert weights == pytest.approx(peer.fit(x, codes).coef_.T, abs=0.01)
    assert (weights[3:] == 0).mean() > 0.5


@pytest.mark.parametrize("classes", [2, 40])
def test_recalibration_undoes_a_scale_and_biases(classes):
    rng = np.random.default_rng(0)
    truth = 2 * rng.standard_normal((20_000, classes))
    targets, biases = (truth + rng.gumbel(size=truth.shape)).argmax(1), rng.standard_normal(classes)
    fit = recalibrate(5 * truth + biases, targets, np.full(len(truth), 1 / len(truth)))
    assert fit.scale == pytest.approx(0.2, rel=0.05)
    assert np.std(fit.biases + biases / 5) < 0.08
