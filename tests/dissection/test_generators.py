import pytest
import sympy
import torch
from torch import nn

import neurosym as ns


class Painter(nn.Module):
    """Units 0 and 1 paint red. Unit 2 follows them and paints nothing. Unit 3 paints green."""

    def __init__(self):
        super().__init__()
        self.units, self.squash = nn.ReLU(), nn.Sigmoid()

    def forward(self, latents):
        fields = latents.view(-1, 14, 4, 4) - 0.8
        maps = self.units(torch.cat([fields[:, :1]] * 2 + [fields], 1))
        paint = torch.stack([maps[:, 0] + maps[:, 1], maps[:, 3], 0 * maps[:, 3]], 1)
        return self.squash(10 * paint - 0.1)


def segment(pictures):
    return {
        "red": pictures[:, 0] > 0.5,
        "green": pictures[:, 1] > 0.5,
        "blue": pictures[:, 2] > 0.5,
    }


@pytest.fixture(scope="module")
def study():
    latents = torch.randn(80, 14 * 16, generator=torch.manual_seed(0))
    return ns.dissect_generator(Painter(), latents, segment, "units", top=0.2)


def test_the_units_that_draw_are_told_from_one_that_only_follows(study):
    assert list(study.table["formula"][:4]) == [*sympy.symbols("red red red green")]
    assert sorted(study.units("red", 2)) == [0, 1]
    assert study.intervene("red", [2]).cut == 0


def test_removing_and_inserting_change_the_pictures(study):
    found = study.intervene("red", 2)
    assert found.cut == 1
    assert found.random_cut < 1 / 3
    assert found.others == {"green": 0, "blue": 0}
    assert found.inserted.low > found.random_inserted.value
    where = torch.zeros(3, 4, 4, dtype=torch.bool)
    where[:, 1, 2] = True
    drawn = study.draw(-torch.ones(3, 14 * 16), insert=[3], where=where)
    assert (segment(drawn)["green"] == where).all()


def test_bad_requests_are_named(study):
    for call, message in (
        (lambda: study.units("rde"), "Did you mean"),
        (lambda: study.units("blue"), "too rarely"),
        (lambda: study.intervene("red", [99]), "no unit"),
        (
            lambda: ns.dissect_generator(Painter(), torch.ones(8, 224), lambda p: p, "units"),
            "must return",
        ),
    ):
        with pytest.raises(ns.InputError, match=message):
            call()
