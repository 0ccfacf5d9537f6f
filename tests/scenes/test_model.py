import numpy as np
import pytest
import torch

from neurosym import InputError
from neurosym.core.stats import auc
from neurosym.data.scenes import CONCEPTS, draw_scenes
from neurosym.demo.model import (
    QUICK,
    TRAINING_BIAS,
    TRAINING_SCENES,
    Recipe,
    TrainNet,
    train_model,
)

TINY = Recipe(widths=(4, 4, 8), steps=10, pool=64)


@pytest.fixture(scope="module")
def model():
    return train_model(draw_scenes(TRAINING_SCENES, 0, TRAINING_BIAS), recipe=QUICK)


@pytest.fixture(scope="module")
def fresh():
    return draw_scenes(1200, seed=1)


def worst_group(model, scenes):
    with torch.no_grad():
        right = np.array(model.classes)[model(scenes.tensor()).argmax(1)] == scenes.labels
    return min(right[scenes.groups == group].mean() for group in set(scenes.groups))


def test_biased_scenes_teach_the_shortcut(model, fresh):
    assert worst_group(model, fresh) < 0.55


def test_unbiased_scenes_teach_the_rule(fresh):
    assert worst_group(train_model(draw_scenes(2000, 0), recipe=QUICK), fresh) > 0.9


def test_every_concept_is_readable_before_the_head(model, fresh):
    with torch.no_grad():
        features = np.c_[model.backbone()(fresh.tensor()).numpy(), np.ones(len(fresh))]
    truth = fresh.concepts.to_numpy()
    scores = features[600:] @ np.linalg.lstsq(features[:600], truth[:600].astype(float))[0]
    for at, concept in enumerate(CONCEPTS):
        assert auc(scores[:, at], truth[600:, at]).value > 0.99, concept


def test_the_model_comes_back_clean_and_reloads(model, fresh):
    assert not any(module.training for module in model.modules())
    assert all(weight.grad is None for weight in model.parameters())
    copy = TrainNet(QUICK.widths).eval()
    copy.load_state_dict(model.state_dict())
    images = fresh.tensor()[:4]
    assert torch.equal(copy(images), model.head(model.backbone()(images)))


def test_only_the_seed_decides_the_weights():
    scenes = draw_scenes(64)

    def weights(seed):
        torch.rand(1)
        state = torch.get_rng_state()
        with torch.no_grad():
            model = train_model(scenes, seed, TINY)
        assert torch.equal(state, torch.get_rng_state())
        return torch.nn.utils.parameters_to_vector(model.parameters())

    assert torch.equal(weights(1), weights(1))
    assert not torch.equal(weights(1), weights(2))


def test_one_class_is_refused():
    with pytest.raises(InputError, match="both classes"):
        train_model(draw_scenes(1), recipe=TINY)
