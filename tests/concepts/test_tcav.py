from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

import neurosym as ns
from neurosym.concepts.evidence.permutation import permutation_test
from neurosym.network.fusion import quickened
from neurosym.network.tracing import trace


def test_the_p_value_is_that_of_every_way_to_choose():
    values = np.random.default_rng(0).normal(size=(9, 3)) + np.arange(9)[:, None] * [0, 0.2, 1]
    centred = values - values.mean(0)
    sums = np.abs([centred[list(rows)].sum(0) for rows in combinations(range(9), 4)])
    found = permutation_test(values, np.arange(9) < 4, 20_000)
    assert found.p_value == pytest.approx((sums >= sums[0] - 1e-9).mean(0), abs=0.01)
    assert permutation_test(np.full((9, 1), 0.1), np.arange(9) < 4).p_value == 1


@pytest.mark.parametrize("layer", ["conv2", None])
def test_random_concepts_pass_at_the_stated_level(trains, layer):
    ((tap, pool),) = ns.capture(trains.model, trains.examples[0][:120], [layer]).activations.items()
    slope = ns.gradients(trains.model, trains.data[0][:30], [1], [tap])[tap].mean((0, 1))
    rng = np.random.default_rng(1)
    nulls = np.column_stack([rng.permutation(pool @ slope) for _ in range(3000)])
    assert 0.03 < np.mean(permutation_test(nulls, np.arange(120) < 30).p_value < 0.05) <= 0.07


def test_only_the_planted_concept_is_significant(planted):
    sets = {f"null {at}": planted.draw(30, 10 + at)[0] for at in range(10)}
    sets["driver"] = planted.draw(30, 1, driver=True)[0]
    arguments = planted.draw(20, 2)[0], [0, 1], ["0", None], planted.draw(300, 3)[0]
    table = ns.tcav(planted.model, sets, *arguments)
    assert len(table) == 11 * 2 * 2
    assert table["significant"].tolist() == (table["concept"] == "driver").tolist()
    first = table.query("target == 1").iloc[0]
    assert (first.concept, first.score, first.gradient_of) == ("driver", 1, "logit")
    assert first.low < 1.5 < first.high
    assert table.equals(ns.tcav(planted.model, dict(reversed(sets.items())), *arguments))


def test_relative_cavs_and_each_class_on_its_own_inputs(trains):
    table = ns.tcav(trains.model, trains.examples, trains.data, layers="conv3")
    slow = trains.data[0][trains.scenes.targets == 1]
    alone = ns.tcav(trains.model, trains.examples, slow, "slow", "conv3")
    assert table.query("target == 'slow'")["effect"].tolist() == pytest.approx(
        alone["effect"].tolist()
    )
    assert alone["concept"][0] == "tanker"


@pytest.mark.parametrize("pooling", ["mean", "flat"])
def test_the_derivative_is_the_logits_slope_along_the_unit_cav(trains, pooling):
    photos, inputs = trains.examples[0], trains.data[0][:10]
    sets = {"a": photos[:12], "b": photos[12:24]}
    table = ns.tcav(trains.model, sets, inputs, 1, "conv2", method="difference", pooling=pooling)
    with torch.no_grad():
        a, b, maps = (trains.model.conv2(trains.model.conv1(x)) for x in (*sets.values(), inputs))
        gap = a.mean(0) - b.mean(0)
        gap = gap if pooling == "flat" else gap.mean((1, 2), keepdim=True)
    step = torch.zeros(10, 1, 1, 1, requires_grad=True)
    above = trains.model.head(
        trains.model.features(trains.model.conv3(maps + step * gap / gap.norm()))
    )
    gradients = torch.autograd.grad(above[:, 1].sum(), step)[0]
    row = table.set_index("concept").loc["a"]
    assert row.derivative == pytest.approx(gradients.mean().item(), rel=0.01, abs=1e-4)
    assert row.score == pytest.approx((gradients > 0).float().mean().item())
    assert row.effect == pytest.approx(row.derivative * gap.norm().item(), rel=0.01, abs=1e-4)


def test_bfloat16_agrees_and_the_model_is_left_alone(trains):
    model = trains.model
    before = {name: tensor.clone() for name, tensor in model.state_dict().items()}
    exact, rough = (
        ns.tcav(model, trains.examples, trains.data[0][:8], 1, precision=precision)
        for precision in ("float32", "bfloat16")
    )
    assert rough["effect"][0] == pytest.approx(exact["effect"][0], rel=0.05)
    assert before.keys() == model.state_dict().keys()
    assert all(torch.equal(before[name], now) for name, now in model.state_dict().items())
    assert all(weight.grad is None and weight.requires_grad for weight in model.parameters())


class Reusing(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.norm, self.head = nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.Linear(4, 2)
        self.norm.running_mean += 1

    def forward(self, x):
        x = self.conv(x)
        return self.head((self.norm(x) + x).mean((2, 3)))


def test_folding_spares_what_is_read_and_what_is_used_twice(trains):
    network = trace(trains.model, trains.data)
    folded = quickened(network, ["conv2.0"]).module
    assert (type(folded.conv1[1]), type(folded.conv2[1])) == (nn.Identity, nn.BatchNorm2d)
    reusing = Reusing()
    assert quickened(trace(reusing, trains.data), []).module is reusing


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": 5}, "no class '5'"),
        ({"target": "slov"}, "Did you mean 'slow'"),
        ({}, "Name a target"),
        ({"target": 1, "layers": ["conv9"]}, "no layer"),
        ({"target": 1, "precision": "half"}, "no precision"),
        ({"target": 1, "random_sets": 0}, "random sets"),
        ({"target": 1}, "`negatives` adds"),
    ],
)
def test_mistakes_are_named(trains, options, message):
    photos = trains.data[0][:4]
    with pytest.raises(ns.InputError, match=message):
        ns.tcav(trains.model, {"alone": photos}, photos, **options)


def test_striped_ranks_first_for_zebra(real_data):
    def first(folder, count):
        return sorted((real_data / folder).glob("*.jpg"))[:count]

    sets = {name: first(f"dtd/{name}", 12) for name in ("dotted", "striped", "zigzagged")}
    zebras, pool = first("imagenet-classes/n02391049_zebra", 2), first("imagenet-random", 30)
    table = ns.tcav("timm:resnet18.a1_in1k", sets, zebras, "zebra", negatives=pool)
    assert (table["concept"][0], table["significant"][0]) == ("striped", True)


def test_negatives_are_not_lost_beside_a_word_list():
    class Marks:
        """Each text is one token: its number of exclamation marks."""

        bos_token = eos_token = cls_token = None
        pad_token_id, model_max_length = 0, 20

        def get_vocab(self):
            return {}

        def convert_ids_to_tokens(self, ids):
            return ["!" * at for at in ids]

        def __call__(self, texts, **_):
            rows = [[1 + text.count("!")] for text in texts]
            return {"input_ids": rows, "attention_mask": [[1]] * len(rows)}

    class Excited(nn.Module):
        def __init__(self):
            super().__init__()
            self.embedding = nn.Embedding.from_pretrained(torch.arange(4.0)[:, None].repeat(1, 2))
            self.head = nn.Linear(2, 2, bias=False)
            self.head.weight.data = torch.eye(2)

        def forward(self, input_ids, attention_mask):
            return self.head(self.embedding(input_ids[:, 0]))

    calm, loud = ([f"This is sentence {n}{end}" for n in range(8)] for end in (".", "!!"))
    examples = {"loud": loud, "negation": ["not", "never"]}
    negatives = [text.replace(".", "!") for text in calm]
    table = ns.tcav((Excited(), Marks()), examples, calm, 1, negatives=negatives)
    assert table.set_index("concept").loc["loud", "effect"] == pytest.approx(1)


def test_gradients_are_taken_inside_inference_mode_too(trains):
    inputs, bank = trains.data[0][:16], trains.bank.select(["tanker"])

    def results():
        return [
            ns.tcav(trains.model, trains.examples, inputs, 1, "conv3")["effect"],
            ns.heat_maps(trains.model, bank["tanker"], inputs),
            ns.complete_concepts(trains.model, inputs, 1).concepts[0].weights,
            ns.assess(trains.model, bank, inputs)["tanker"].evidence.measures["effect"].value,
            ns.dissect(trains.model, *trains.examples, "conv3", ablation="estimate")["drop"],
        ]

    with torch.inference_mode():
        inside = results()
    for found, expected in zip(inside, results(), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-6)


def test_a_local_concept_keeps_its_sign_under_a_flattening_head():
    """The corner raises the logit and every other position lowers it, so a mean has it wrong."""
    model = torch.nn.Sequential(
        torch.nn.Conv2d(1, 1, 1), torch.nn.Flatten(), torch.nn.Linear(16, 1)
    )
    torch.nn.init.ones_(model[0].weight)
    model[2].weight.data = torch.tensor([[5.0] + [-1.0] * 15])
    plain = 0.1 * torch.randn(90, 1, 4, 4, generator=torch.Generator().manual_seed(0))
    stamped = plain[:30].clone()
    stamped[:, :, 0, 0] += 1
    table = ns.tcav(model, {"stamp": stamped}, plain[:10], 1, ["0"], negatives=plain[30:])
    assert table["effect"][0] == pytest.approx(5, abs=0.6) and table["score"][0] == 1


def test_a_mean_pooled_bank_under_a_head_that_flattens_keeps_its_sign():
    """The spot counts for class 1 in its corner. Elsewhere it never is, and would count against."""
    torch.manual_seed(0)
    spot = torch.arange(200) % 2 == 0
    x = 0.05 * torch.randn(200, 2, 4, 4)
    x[spot, 0, 0, 0] += 4
    model = nn.Sequential(nn.Conv2d(2, 2, 1), nn.Flatten(), nn.Linear(32, 2)).requires_grad_(False)
    model[0].weight[:], model[0].bias[:] = torch.eye(2)[:, :, None, None], 0
    model[2].weight[:], model[2].bias[:] = 0, torch.tensor([2.0, 0])
    model[2].weight[1, :16] = torch.tensor([1.0, *[-0.3] * 15])
    bank = ns.learn_concepts(model, (x, pd.DataFrame({"spot": spot})), "0")
    assert ns.gradients(model, x, [1], ["0"])[bank.taps[0]][:, 0, 0].mean() == pytest.approx(-3.5)
    assert ns.tcav(model, bank, x, 1)["effect"].item() == pytest.approx(4, rel=0.15)
    assert ns.decompose(model, bank, x, 1)["concept"][0] == "spot"
    assert ns.assess(model, bank, x)["spot"].evidence.measures["effect"].value > 0.6
    with pytest.raises(ns.InputError, match="no input shows where 'spot' lies"):
        ns.tcav(model, bank, x[~spot], 1)
