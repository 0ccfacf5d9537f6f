import copy
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.linear_model import Ridge as PeerRidge
from sklearn.metrics import roc_auc_score
from torch import nn

import neurosym as ns
from neurosym.bottleneck.detectors import denoised, fit_denoised
from neurosym.bottleneck.post_hoc import harder
from neurosym.data.samples import load_inputs
from neurosym.linear.fit import Linear


def accuracy(model, part):
    return np.mean(model.predict(part.x) == part.y)


def classifier(seed=0):
    torch.manual_seed(seed)
    return nn.Sequential(nn.Linear(16, 32), nn.BatchNorm1d(32), nn.Tanh(), nn.Linear(32, 5))


@pytest.mark.parametrize("training", ["sequential", "independent", "joint"])
@pytest.mark.parametrize("boolean", [False, True])
def test_each_training_finds_the_concepts_and_the_classes(fit, test, training, boolean):
    model = fit(training=training, boolean=boolean)
    assert np.mean((model.concepts(test.x).numpy() >= 0.5) == test.frame.to_numpy()) > 0.98
    assert accuracy(model, test) > 0.97
    assert (np.array(model.classes)[model(test.x).argmax(1)] == model.predict(test.x)).all()


def test_labels_of_nothing_are_not_readable(fit, train):
    noise = pd.DataFrame(np.random.default_rng(5).random((400, 10)) < 0.5).add_prefix("n")
    model = fit(pd.concat([train.frame, noise], axis=1))
    assert [c.name for c in model.bank if c.evidence.readable] == list(train.frame)


def test_a_classifier_is_read_in_front_of_its_head_and_left_alone(fit, test):
    backbone = classifier().train()
    before = copy.deepcopy(backbone.state_dict())
    model = fit(backbone=backbone, finetune=True, schedule=ns.Schedule(epochs=1))
    assert model.detectors.in_features == 32 and accuracy(model, test) > 0.95
    assert backbone.training and all(
        p.requires_grad and p.grad is None for p in backbone.parameters()
    )
    assert all(torch.equal(before[name], value) for name, value in backbone.state_dict().items())
    assert not model.train().encoder.backbone.training
    assert not any(part._forward_pre_hooks or part._forward_hooks for part in model.modules())
    assert fit(backbone=backbone, layer="output").detectors.in_features == 5


def test_threads_get_their_own_features(fit, test):
    model = fit(backbone=classifier())
    with ThreadPoolExecutor(4) as threads:
        parts = list(threads.map(model, test.x.split(4)))
    assert torch.allclose(torch.cat(parts), model(test.x), atol=1e-3)


def test_a_timm_model_with_its_head_taken_off():
    timm = pytest.importorskip("timm")
    backbone = timm.create_model("test_resnet", num_classes=1000)
    width, backbone.fc = backbone.fc.in_features, nn.Identity()
    x, y = torch.randn(20, 3, 32, 32), np.arange(20) % 2
    model = ns.fit_bottleneck(backbone, (x, y), pd.DataFrame({"odd": y}))
    assert model.detectors.in_features == width and model(x).shape == (20, 2)


def test_padding_does_not_reach_a_text_backbone_s_features():
    hub = pytest.importorskip("transformers")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "good", "bad", "film"]
    tokenizer = hub.BertTokenizer(vocab={word: at for at, word in enumerate(words)})
    sizes = {"hidden_size": 16, "num_attention_heads": 1, "intermediate_size": 16}
    backbone = hub.BertModel(hub.BertConfig(vocab_size=8, num_hidden_layers=1, **sizes))
    texts = [f"{word}{' film' * (at % 3)}" for at in range(12) for word in ("good", "bad")]
    labels, frame = ["yes", "no"] * 12, pd.DataFrame({"praise": [1, 0] * 12})
    model = ns.fit_bottleneck((backbone, tokenizer), (texts, labels), frame)
    assert model.predict(texts).tolist() == labels
    assert torch.allclose(model.concepts(texts[:1]), model.concepts(texts)[:1], atol=1e-4)
    assert ns.extract_facts(model, model.bank, texts).predicted.tolist() == labels


def test_missing_labels_are_not_taken_for_absence(fit, train, test):
    gaps = train.frame.astype(float).mask(np.random.default_rng(7).random((400, 6)) < 0.8)
    model = fit(gaps, training="joint")
    assert np.mean((model.concepts(test.x).numpy() >= 0.5) == test.frame.to_numpy()) > 0.97


def test_denoising_recovers_what_noisy_labels_hide(species):
    train, test = species
    areas = [
        ns.fit_bottleneck(nn.Identity(), train.data, train.noisy, denoise=denoise)
        .evaluate(test.data, train.data, concepts=test.true)
        .concept_auc
        for denoise in (False, True)
    ]
    assert areas[1] > areas[0] + 0.08


def test_denoising_spares_a_faint_concept_that_varies_within_each_class():
    rng = np.random.default_rng(0)
    y, own = rng.integers(20, size=2600), rng.normal(size=(2600, 128))
    x = torch.tensor(rng.normal(size=(20, 128))[y] + own).float()
    frame = pd.DataFrame(own[:, :8] + rng.normal(0, 1.5, (2600, 8)) > 0).add_prefix("faint")
    areas = []
    for denoise in False, True:
        model = ns.fit_bottleneck(nn.Identity(), (x[:600], y[:600]), frame[:600], denoise=denoise)
        scores = model.concepts(x[600:]).numpy()
        areas.append(roc_auc_score(frame[600:], scores))
    assert areas[1] > areas[0] - 0.02 > 0.6


def test_a_noisy_concept_is_read_from_the_sample_where_it_departs_from_its_class():
    rng = np.random.default_rng(0)
    y = np.arange(2600) % 10
    atypical = rng.random((2600, 12)) < 0.15
    true = (rng.random((10, 12)) < 0.5)[y] ^ atypical
    x = 0.5 * rng.normal(size=(10, 96))[y] + 0.6 * true @ rng.normal(size=(12, 96))
    x = torch.tensor(x + rng.normal(size=x.shape)).float()
    noisy = pd.DataFrame(true ^ (rng.random(true.shape) < 0.2)).add_prefix("c")
    model = ns.fit_bottleneck(nn.Identity(), (x[:600], y[:600]), noisy[:600])
    right = (model.concepts(x[600:]).numpy() >= 0.5) == true[600:]
    assert right[atypical[600:]].mean() > 0.8


def test_a_manifest_s_patients_are_not_concepts(train):
    columns = train.frame.assign(Patient=[f"p{at % 40}" for at in range(400)])
    data = replace(load_inputs(train.data), columns=columns)
    assert ns.fit_bottleneck(nn.Identity(), data).names == tuple(train.frame)


def test_leave_one_out_is_a_refit_without_the_sample_or_its_label():
    rng = np.random.default_rng(0)
    x, classes = rng.normal(size=(40, 8)), np.arange(40) % 2
    labels = (rng.random((40, 1)) < 0.5).astype(float)
    (weight, _), held_out, by_class = fit_denoised(x, labels, classes)
    assert by_class.all()
    penalties = 2.0 ** np.arange(-7, 6) * np.square(x - x.mean(0)).sum(1).mean()
    fits = [PeerRidge(p).fit(x, denoised(labels, classes)[:, 0]) for p in penalties]
    peer = min(fits, key=lambda fit: np.abs(fit.coef_ - weight[:, 0]).max())
    assert np.allclose(peer.coef_, weight[:, 0], atol=1e-5)
    for at in range(5):
        rest = np.arange(40) != at
        again = peer.fit(x[rest], denoised(labels[rest], classes[rest])[:, 0])
        assert again.predict(x[[at]])[0] == pytest.approx(held_out[at, 0], abs=2e-3)


def test_categories_and_groups_are_exclusive(fit, train):
    frame = train.frame.assign(a=np.where(train.frame.a, "round", "square"))
    model = fit(frame.assign(g=~frame.d & frame.e), groups={"pair": ["d", "g"]})
    assert model.groups == (("a = round", "a = square"), ("d", "g"))
    table = model.facts(30 * torch.randn(2000, 16)).to_frame()
    assert not (table["a = round"] & table["a = square"]).any() and not (table.d & table.g).any()


def test_a_concept_that_never_varies_is_constant(fit, train, test):
    model = fit(train.frame.assign(never=0, always="yes"))
    assert np.allclose(model.concepts(test.x)[:, -2:], [0, 1], atol=1e-3)


@pytest.mark.parametrize("options", [{}, {"training": "joint"}, {"head": "sparse"}])
def test_regression(train, test, options):
    amount = [2.5 * part.frame.a - 4 * part.frame.c + 100.25 for part in (train, test)]
    model = ns.fit_bottleneck(nn.Identity(), (train.x, amount[0]), train.frame, **options)
    found = model.evaluate((test.x, amount[1]), (train.x, amount[0]))
    assert model.classes is None and found.metric == "mean absolute error"
    assert found.model.value < 0.15
    case = model.cases(test.x[:1])[0]
    gap = case.set({"c": True}).prediction - case.set({"c": False}).prediction
    assert gap == pytest.approx(-4, abs=0.3)


def test_numeric_labels_are_names_and_not_positions(train, test):
    model = ns.fit_bottleneck(nn.Identity(), (train.x, 1 + (train.y == "hit")), train.frame)
    labels = 1 + (test.y == "hit")
    assert np.mean(model.predict(test.x) == labels) > 0.97
    facts = ns.extract_facts(model, model.bank, (test.x, labels))
    assert np.mean(facts.predicted == facts.labels) > 0.97


def narrow():
    """Its features start out blind to most concepts."""
    torch.manual_seed(0)
    backbone = nn.Sequential(nn.Linear(16, 12), nn.Tanh())
    backbone[0].weight.data[2:] = 0
    return backbone


@pytest.mark.parametrize("training", ["sequential", "joint"])
def test_fine_tuning_teaches_a_backbone_what_it_could_not_see(fit, test, training):
    schedule = ns.Schedule(epochs=20, learning_rate=0.01)
    tuned = fit(backbone=narrow(), training=training, finetune=True, schedule=schedule)
    assert accuracy(tuned, test) > max(0.9, accuracy(fit(backbone=narrow()), test) + 0.08)


def test_a_resumed_run_ends_where_an_unbroken_one_does(fit, train, tmp_path):
    def run(epochs, checkpoint, **options):
        schedule = ns.Schedule(epochs=epochs, learning_rate=0.01, checkpoint=checkpoint)
        return fit(backbone=narrow(), training="joint", finetune=True, schedule=schedule, **options)

    path, whole = tmp_path / "run.safetensors", run(4, None)
    assert len(run(2, path).losses) == 3
    resumed = run(4, path)
    assert resumed.losses == whole.losses
    assert torch.equal(resumed(train.x), whole(train.x))
    stored = path.read_bytes()
    with pytest.raises(ns.InputError, match="other data, weights or settings"):
        run(4, path, seed=1)
    assert path.read_bytes() == stored


def test_joint_training_does_not_depend_on_a_device_s_random_numbers(train, monkeypatch):
    """Another device differs in its generator and in rounding. Both are imitated here."""

    def concepts(x):
        options = {"training": "joint", "schedule": ns.Schedule(2)}
        model = ns.fit_bottleneck(nn.Identity(), (x, train.y), train.frame, **options)
        return model.concepts(train.x)

    wanted, seeding = concepts(train.x), torch.manual_seed
    monkeypatch.setattr(torch, "manual_seed", lambda seed: seeding(seed + 1))
    found = concepts(train.x * (1 + 1e-6 * torch.randn(train.x.shape)))
    assert (found - wanted).norm() < 1e-4 * wanted.norm()


def test_training_stops_early_and_keeps_the_best_weights(fit, test):
    schedule = ns.Schedule(epochs=50, patience=2, learning_rate=5.0)
    model = fit(backbone=classifier(), training="joint", finetune=True, schedule=schedule)
    assert len(model.losses) == 3 and accuracy(model, test) > 0.95


def test_post_hoc_models_keep_a_bank_s_facts_across_layers(fit, train, test):
    backbone = classifier().eval()
    bank = ns.learn_concepts(backbone, (train.x, train.frame[["a", "b"]]), "0")
    bank += ns.learn_concepts(backbone, (train.x, train.frame[["c", "d"]]))
    model = fit(bank, backbone)
    assert (model.facts(test.x).table() == ns.extract_facts(backbone, bank, test.x).table()).all()
    assert accuracy(model, test) > 0.95
    with pytest.raises(ns.InputError, match="another model"):
        fit(bank, classifier(seed=1))


def practised(model, x, y):
    weight, bias = (part.detach().numpy() for part in model.detectors.parameters())
    log_odds, classes = harder(Linear(weight.T, bias), model.evidence, x.numpy(), y, seed=0)
    return model.squash(log_odds), classes


def test_a_post_hoc_head_practises_on_errors_of_weak_detectors_only(fit, train, species):
    backbone, known = nn.Sequential(nn.Identity(), nn.Linear(60, 8)), species[0]
    model = ns.fit_bottleneck(
        backbone, known.data, ns.learn_concepts(backbone, (known.x, known.true))
    )
    values, classes = practised(model, known.x, known.y)
    truth = known.true.to_numpy()
    own, fresh = (
        np.mean((model.concepts(p.x).numpy() > 0.5) != p.true.to_numpy()) for p in species
    )
    assert own < fresh < np.mean((values > 0.5) != truth[classes]) < 0.4

    backbone = nn.Sequential(nn.Identity(), nn.Linear(16, 2))
    clean = fit(ns.learn_concepts(backbone, (train.x, train.frame)), backbone)
    values, _ = practised(clean, train.x, (train.y == "miss") * 1)
    assert values == pytest.approx(clean.concepts(train.x).numpy(), abs=1e-4)


def test_a_new_head_needs_two_classes_and_enough_samples(fit, train):
    model, one = fit(train.frame), train.y == "miss"
    with pytest.raises(ns.InputError, match="Every sample has the label 'miss'"):
        model.refit((train.x[one], train.y[one]))
    with pytest.raises(ns.InputError, match="10 samples or more, not 9"):
        model.refit((train.x[:9], train.y[:9]))


def test_a_residual_makes_up_for_a_missing_concept_and_is_shown_to(fit, train, test):
    model = fit(train.frame[["a", "b"]], residual=True)
    found = model.evaluate(test.data, train.data)
    assert found.model.value > 0.95 > 0.9 > found.without_residual.value
    assert "without its residual" in str(found)


def test_the_leakage_check_finds_leakage_only_where_it_is(cbm, train, test):
    clean = cbm.evaluate(test.data, train.data, concepts=test.frame)
    assert abs(clean.leakage) < 0.02 and clean.concept_auc > 0.99
    # The class hangs on how strongly the one concept shows, which no Boolean can carry.
    x = torch.randn(800, 2, generator=torch.Generator().manual_seed(0))
    y, vague = (
        (x[:, 0] > 0.8).numpy(),
        pd.DataFrame({"big": (x[:, 0] + x[:, 1].roll(1) > 0).numpy()}),
    )
    model = ns.fit_bottleneck(nn.Identity(), (x[:400], y[:400]), vague[:400])
    assert model.evaluate((x[400:], y[400:]), (x[:400], y[:400])).leakage > 0.1


def test_photos_go_through_the_backbone_s_own_preprocessing(photos, tmp_path):
    shutil.copytree(photos.manifest.parent, tmp_path / "copy")
    (tmp_path / "copy/photos/cherry/0.png").write_text("not a photo")
    model = ns.fit_bottleneck(photos.model, tmp_path / "copy/labels.csv")
    facts = ns.extract_facts(model, model.bank, photos.folder)
    assert (facts.predicted == facts.labels).all() and model.names == ("red", "green")
    assert model.predict(photos.folder / "lime/3.png").tolist() == ["lime"]
    with pytest.raises(ns.InputError, match=r"cannot be read.*0\.png"):
        model.concepts(tmp_path / "copy/photos")


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t.frame[:-1], {}, "399 rows of concepts for 400"),
        (lambda t: t.frame.assign(kind=t.y), {}, "the label itself"),
        (lambda t: t.frame.assign(id=range(400)), {}, "should be true or false"),
        (lambda t: t.frame.assign(file=[f"f{i}" for i in range(400)]), {}, "Leave the column out"),
        (lambda t: t.frame.assign(gone=np.nan), {}, "No sample has a label for 'gone'"),
        (lambda t: t.frame.to_numpy(), {}, "DataFrame"),
        (lambda t: None, {}, "Give `concepts`"),
        (lambda t: t.frame, {"groups": [["a", "z"]]}, "no concept 'z'"),
        (lambda t: t.frame, {"head": "rule"}, "Did you mean 'rules'"),
        (lambda t: t.frame, {"head": "rules", "residual": True}, "no residual"),
        (lambda t: t.frame, {"task": "regression"}, "finite numbers"),
        (lambda t: t.frame, {"finetune": True}, "no weights to fine-tune"),
        (lambda t: ["red"], {"training": "joint"}, "need a table"),
    ],
)
def test_mistakes_are_named(fit, train, change, options, message):
    with pytest.raises(ns.InputError, match=message):
        fit(change(train), **options)
