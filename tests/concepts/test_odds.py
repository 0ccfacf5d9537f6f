import numpy as np
import pytest

from neurosym.concepts.evidence.odds import HeadOdds, HeadTable, Odds
from neurosym.core.bank import Concept, Tap
from neurosym.network.response import LinearResponse
from neurosym.network.traced import Head


@pytest.mark.parametrize("classes", [2, 30])
@pytest.mark.parametrize("size", [0.5, 3])
def test_the_closed_form_under_a_head_agrees_with_autograd(classes, size):
    shapes = (20, 6), (classes, 6), classes, 6, 3
    rng = np.random.default_rng(0)
    activations, weight, bias, vector, amounts = (
        size * rng.standard_normal(s, "f") for s in shapes
    )
    table, concept = (
        HeadTable(Head(None, weight, bias), activations),
        Concept("c", Tap("x"), vector, 0),
    )
    for rows in np.array([[1, 4, 7], [4, 5, 19]]):
        response = LinearResponse(weight, activations[rows] @ weight.T + bias)
        ours, theirs = HeadOdds(table, rows), Odds([([0, 1, 2], response)], concept, 0)
        assert np.allclose(ours.before, theirs.before, atol=1e-3)
        assert np.allclose(ours.gradients, theirs.gradients, atol=1e-3)
        assert np.allclose(ours.after(amounts, vector), theirs.after(amounts, vector), atol=1e-3)
