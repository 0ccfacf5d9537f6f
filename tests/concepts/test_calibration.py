import numpy as np
import pytest

import neurosym as ns
from neurosym.concepts.calibration import calibrated
from neurosym.core.bank import Tap

TAP = Tap("layer")


def holds(scores, predicted=None, **fields):
    """Calibrate a detector whose examples scored 0 without the concept and 1 with it."""
    bank = ns.ConceptBank((ns.Concept("c", TAP, np.ones(1), 0.5, levels=(0.0, 1.0), **fields),))
    predicted = np.zeros(len(scores), int) if predicted is None else predicted
    bank = calibrated(bank, scores[:, None], predicted)
    assert bank.calibrated
    return bank.log_odds({TAP: scores[:, None]})[:, 0] >= 0


def levels(*means):
    group = np.repeat(np.arange(len(means)), 150)
    return np.random.default_rng(0).normal(np.array(means)[group], 0.08), group


@pytest.mark.parametrize("means", [(-0.3, 0.4), (0.6, 1.2), (0.1, 0.6, 1.05)])
def test_the_threshold_follows_a_shift_of_domain_to_the_top_group(means):
    scores, group = levels(*means)
    assert (holds(scores) == (group == group.max())).mean() > 0.98


@pytest.mark.parametrize("means", [(0.0,), (-0.4, 0.1), (-0.1, 0.2)])
def test_a_concept_that_is_absent_holds_nowhere_even_if_its_score_tracks_the_class(means):
    assert holds(*levels(*means)).mean() < 0.01


@pytest.mark.parametrize("means", [(1.0,), (0.9, 1.5)])
def test_a_concept_that_is_everywhere_holds_everywhere(means):
    assert holds(*levels(*means)).all()


def test_a_threshold_from_labels_is_final():
    scores, _ = levels(0.6, 1.2)
    assert (holds(scores, threshold_from="labels") == (scores >= 0.5)).all()
