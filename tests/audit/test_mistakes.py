"""Slips in setting up a model, which must not pass for findings."""

import numpy as np
import pytest
import torch
from torch import nn

import neurosym as ns
from neurosym.core.errors import InputError
from neurosym.network.classes import match_classes

NAMES = ("cat", "dog", "fox")
TRUTH = np.arange(90) % 3


def notes(predicted, classes=NAMES):
    return " ".join(match_classes(np.array(NAMES)[TRUTH], predicted, 3, classes).notes)


def test_class_names_in_the_wrong_order_are_doubted():
    assert "'cat', 'dog', 'fox'. Check the order" in notes(TRUTH, ("fox", "cat", "dog"))


def test_a_model_that_gives_one_class_is_doubted():
    assert "--weights" in notes(np.ones(90, int))


def test_right_and_merely_poor_models_are_not_doubted():
    assert notes(TRUTH) == notes(np.random.default_rng(0).integers(3, size=90)) == ""


def test_examples_of_a_size_that_the_model_cannot_take():
    model = nn.Sequential(nn.Flatten(), nn.Linear(48, 5), nn.ReLU(), nn.Linear(5, 3))
    data = torch.rand(30, 3, 4, 4), TRUTH[:30]
    examples = {name: torch.rand(10, 3, 6, 6) for name in ("snow", "grass")}
    with pytest.raises(InputError, match=r"\(3, 4, 4\).*\(3, 6, 6\).*transform"):
        ns.audit(model, data, examples)


def test_check_refuses_the_audited_file_without_its_weights(cli, tmp_path):
    file, weights, run = tmp_path / "net.py", tmp_path / "net.pt", tmp_path / "run"
    file.write_text("from torch import nn\nbuild = lambda: nn.Sequential(nn.Linear(8, 3))\n")
    torch.manual_seed(0)
    model, inputs = nn.Sequential(nn.Linear(8, 3)), torch.randn(30, 8)
    torch.save(model.state_dict(), weights)
    examples = {"snow": torch.randn(10, 8) + 2, "grass": torch.randn(10, 8) - 2}
    data = inputs, model(inputs).argmax(1)
    ns.audit(ns.load_model(f"{file}:build", weights), data, examples, run)
    result = cli("check", run, "--data", tmp_path, "--model", f"{file}:build")
    assert result.code == 2
    assert "--weights" in result.err
    assert not ns.check(run, data).shortcuts
