import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

import neurosym as ns
from neurosym.comparison.methods import METHODS
from neurosym.comparison.trial import CHOOSE, FIT, TEST, prepare
from neurosym.concepts.method import Method
from neurosym.core.bank import Concept, ConceptBank, Tap
from neurosym.data.examples import load_examples
from neurosym.data.samples import load_inputs
from neurosym.network.image_text import ImageText
from neurosym.network.tracing import trace


def run(squares, *arguments, **options):
    options = {"seeds": 1, "methods": "logistic", "show_progress": False} | options
    return ns.compare(squares.model, *arguments, **options)


def fixed(**units):
    """A method that gives each name the detector with those weights, and a useless threshold."""

    def method(given):
        weights = {name: np.float32(w(given) if callable(w) else w) for name, w in units.items()}
        return ConceptBank(tuple(Concept(n, given.tap, w, 99.0) for n, w in weights.items()))

    return Method(method, named=not any(name.startswith("cluster") for name in units))


RED, GREEN, BLUE = np.eye(6)[:3]


@pytest.fixture(scope="module")
def everything(squares):
    drawn = squares.draw(160, 0)
    return run(squares, drawn.data, truth=drawn.truth, masks=drawn.masks, methods=None, seeds=2)


def test_every_method_runs_or_says_why_not(everything):
    assert everything.left_out == dict.fromkeys(["words", "label-free"], "It needs words.")
    ran = [name for name in METHODS if name not in everything.left_out]
    assert everything.table["method"].tolist() == [*ran, "merged"]
    assert everything.table[:-1].notna().all(axis=None)
    assert everything.samples == {"fit": 80, "choose": 40, "test": 40}
    assert "Left out words: It needs words." in str(everything)


@pytest.mark.parametrize(
    "method", ["logistic", "ridge", "probe", "elastic-net", "bottleneck", "net2vec", "merged"]
)
def test_good_methods_find_the_planted_truth(everything, method):
    row = everything.table.set_index("method").loc[method]
    assert min(row[["auc", "truth_f1", "completeness", "fidelity"]]) > 0.95
    assert (row["recovered"], row["size"]) == (3, 1)
    concepts = everything.concepts[everything.concepts["method"] == method]
    assert concepts["concept"][concepts["effect"] > 0.3].tolist() == ["red"]


def test_nameless_concepts_and_units_are_paired_with_the_truth(everything):
    found = everything.concepts.dropna(subset="stands_for").set_index(["method", "stands_for"])
    for method in "ace", "complete", "units":
        assert found.loc[(method, "red"), "truth_auc"] > 0.9
    assert everything.banks["units"]["green"].details["unit"] == 1


def test_nothing_is_found_in_labels_that_are_noise(squares):
    drawn = squares.draw(400, 1)
    result = run(squares, drawn.data, truth=squares.draw(400, 2).truth)
    assert result.table["truth_auc"].between(0.38, 0.62).all()
    assert not result.table["recovered"].any()
    assert not any(concept.evidence.readable for concept in result.bank)


def test_the_merged_bank_takes_each_concept_from_its_best_method(squares, monkeypatch):
    monkeypatch.setitem(METHODS, "one", fixed(red=RED, green=BLUE))
    monkeypatch.setitem(METHODS, "two", fixed(red=GREEN, green=GREEN))
    monkeypatch.setitem(METHODS, "ace", fixed(cluster_1=BLUE))
    drawn, fresh = squares.draw(200, 3), squares.draw(50, 4)
    result = run(squares, drawn.data, truth=drawn.truth, methods=["one", "two", "ace"])
    assert result.winners == {"red": "one", "green": "two", "blue": "ace"}
    facts = ns.extract_facts(squares.model, result.bank, fresh.images)
    assert np.array_equal(facts.table(), fresh.truth)
    # Two concepts that a method lacks count as chance.
    assert result.table.set_index("method")["truth_auc"]["ace"] == pytest.approx(2 / 3)


def test_a_winner_with_no_pattern_borrows_one(squares, monkeypatch):
    def blind(given):
        return ConceptBank((replace(fixed(green=RED).learn(given)["green"], pattern=GREEN),))

    monkeypatch.setitem(METHODS, "logistic", Method(blind))
    monkeypatch.setitem(METHODS, "one", fixed(green=GREEN))
    drawn = squares.draw(200, 3)
    result = run(squares, drawn.data, truth=drawn.truth, methods=["logistic", "one"])
    assert result.winners["green"] == "one"
    assert np.array_equal(result.bank["green"].pattern, GREEN)


def test_the_winner_is_not_chosen_on_the_samples_that_score_it(squares, monkeypatch):
    """The labels follow green where methods are chosen, and red everywhere else."""
    drawn = squares.draw(200, 5)
    samples = load_inputs(drawn.data)
    network = trace(squares.model, samples)
    part = prepare(network, samples, Tap(network.layer().name), None, None, None, 0).part
    truth = pd.DataFrame({"it": drawn.truth["green"].where(part == CHOOSE, drawn.truth["red"])})
    monkeypatch.setitem(METHODS, "one", fixed(it=RED))
    monkeypatch.setitem(METHODS, "two", fixed(it=GREEN))
    result = run(squares, drawn.data, truth=truth, methods=["one", "two"])
    areas = result.table.set_index("method")["truth_auc"]
    assert result.winners == {"it": "two"}
    assert areas["merged"] == areas["two"] < 0.8 < areas["one"]


def test_examples_that_are_in_the_data_stay_in_their_part(squares):
    drawn = squares.draw(120, 6)
    order = np.random.default_rng(0).permutation(120)
    examples = load_examples((drawn.images[order], drawn.truth.iloc[order]))
    samples = load_inputs(drawn.data)
    network = trace(squares.model, samples)
    trial = prepare(network, samples, Tap(network.layer().name), examples, None, None, 0)
    assert np.array_equal(trial.examples.part, trial.part[order])
    taught = trial.fitting(None, 1, whole=False).examples.sets[0].rows
    assert set(trial.part[order[taught]]) == {FIT}


def test_a_patient_stays_in_one_part(squares):
    patients = pd.DataFrame({"patient": np.arange(120) // 6})
    samples = replace(load_inputs(squares.draw(120, 7).data), columns=patients)
    network = trace(squares.model, samples)
    part = prepare(network, samples, Tap(network.layer().name), None, None, None, 0).part
    assert set(part) == {FIT, CHOOSE, TEST}
    assert (np.ptp(part.reshape(-1, 6), axis=1) == 0).all()


def test_stability_tells_a_steady_method_from_a_fickle_one(squares, monkeypatch):
    monkeypatch.setitem(METHODS, "one", fixed(red=RED, green=lambda at: np.eye(6)[at.seed]))
    drawn = squares.draw(400, 8)
    result = run(squares, drawn.data, truth=drawn.truth, methods="one", seeds=3)
    assert result.concepts["stability"][:2].tolist() == pytest.approx([1, 0], abs=0.2)


def test_sets_of_examples_with_a_rare_one(squares):
    alone = dict.fromkeys(["red", "green", "blue"], False)
    sets = {name: squares.draw(24, 9, **alone | {name: True}).images for name in alone}
    sets["blue"] = sets["blue"][:3]
    result = run(squares, squares.draw(80, 10).data, sets, methods=["probe", "bottleneck", "units"])
    assert set(result.bank.names) == {"red", "green"}
    assert "'blue'" in result.notes[0]
    assert "not sets" in result.left_out["bottleneck"]
    assert result.banks["probe"]["red"].threshold_from == "data"
    assert "truth_auc" not in result.table


def test_with_no_names_the_most_complete_bank_is_kept(squares, monkeypatch):
    monkeypatch.setitem(METHODS, "ace", fixed(cluster_1=GREEN))
    result = run(squares, squares.draw(80, 11).images, methods=["ridge", "ace", "complete"])
    assert set(result.winners.values()) == {"complete"}
    assert "examples" in result.left_out["ridge"]
    assert result.table["auc"].isna().all()


def test_a_network_that_says_one_class_has_no_completeness(squares):
    drawn = squares.draw(80, 12, red=False)
    row = run(squares, drawn.images, truth=drawn.truth[["green"]]).table.iloc[0]
    assert np.isnan(row["completeness"])
    assert (row["auc"], row["size"]) == (1, 0)


def photos(drawn):
    return [Image.fromarray(x) for x in (drawn.images * 255).permute(0, 2, 3, 1).byte().numpy()]


def test_words_are_scored_against_the_truth(squares):
    """With a stand-in for the image-text model, which looks at the brightest pixels."""
    drawn = squares.draw(120, 13)
    judge = ImageText(
        lambda given: np.array([[*(np.array(p).max((0, 1)) > 128), 9, 0] for p in given], float),
        lambda texts: np.array([[*(n in t for n in drawn.truth), 0, 1] for t in texts], float),
    )
    result = ns.compare(
        (squares.model, squares.transform),
        (photos(drawn), drawn.data[1]),
        truth=drawn.truth[["red"]],
        words=["red", "green"],
        image_text=judge,
        methods=["words", "label-free"],
        seeds=1,
    )
    assert not result.left_out
    assert (result.table["truth_auc"] > 0.95).all()
    assert result.winners == {"red": "words", "green": "words"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": "logistik"}, "Did you mean 'logistic'"),
        ({"seeds": 0}, "1 seed or more"),
        ({}, "No method applies"),
        ({"masks": "nowhere"}, "no masks at"),
        ({"truth": pd.DataFrame({"red": [True]})}, "1 rows of truth for 60"),
        ({"truth": pd.DataFrame({"red": [True] * 60})}, "too few samples show, or lack, 'red'"),
        ({"examples": {"red": torch.rand(30, 3, 24, 24)}}, "negatives"),
    ],
)
def test_mistakes_are_named(squares, options, message):
    with pytest.raises(ns.InputError, match=message):
        run(squares, squares.draw(60, 14).data, **options)


def test_the_command_writes_a_bank_that_audit_takes(squares, cli, tmp_path):
    drawn, data, bank = squares.draw(90, 15), tmp_path / "data", tmp_path / "bank.safetensors"
    paths = [f"{label}/{at}.png" for at, label in enumerate(drawn.data[1])]
    for path, photo in zip(paths, photos(drawn), strict=True):
        (data / path).parent.mkdir(parents=True, exist_ok=True)
        photo.save(data / path)
    (data / paths[0]).write_bytes(b"no photo")
    truth = drawn.truth.rename(columns={"blue": "<b>"})
    truth.assign(Path=paths)[:5:-1].to_csv(tmp_path / "truth.csv", index=False, sep=";")
    truth.to_csv(tmp_path / "unnamed.csv", index=False)
    given = "--model", squares.spec, "--data", data, "--classes", "plain,warm"

    refused = cli("compare", *given, "--truth", tmp_path / "unnamed.csv")
    assert (refused.code, "`path` column" in refused.err) == (2, True)
    options = "--truth", tmp_path / "truth.csv", "--methods", "ridge,difference", "--out", bank
    done = cli("compare", *given, *options, "--json")
    summary = json.loads(done.out)
    assert [row["truth_f1"] for row in summary["rows"]] == [1, 1, 1]
    assert summary["winners"] == dict.fromkeys(truth, "ridge")
    assert summary["rows"][-1]["stability"] is None

    audited = cli("audit", *given, "--concepts", bank, "--out", tmp_path / "run")
    assert audited.code == 0
    assert '"red"' in (tmp_path / "run" / "theory.lp").read_text()


def test_folders_from_macos_meet_the_names_in_a_table(squares, tmp_path):
    drawn, paths = squares.draw(90, 17), []
    for at, (photo, red) in enumerate(zip(photos(drawn), drawn.truth["red"], strict=True)):
        paths.append(f"{'warm' if red else 'plain'}/é{at}.png")
        for path in f"data/{paths[-1]}", f"concepts/{'rougé' if red else 'sans'}/{at}.png":
            (file := tmp_path / path.replace("é", "e\u0301")).parent.mkdir(0o777, True, True)
            photo.save(file)
    truth = pd.DataFrame({"path": paths, "rougé": drawn.truth["red"]})
    given = squares.spec, tmp_path / "data"
    result = ns.compare(*given, tmp_path / "concepts", truth=truth, methods="ridge", seeds=1)
    assert result.bank.names == ("rougé", "sans")
    assert result.table["truth_auc"].tolist() == [1, 1]
    result.bank.save(file := tmp_path / "bank.safetensors")
    with pytest.raises(ns.InputError, match="already learnt"):
        ns.compare(*given, file)


def test_audit_takes_a_bank_from_several_layers(squares, everything):
    bank = everything.banks["net2vec"].select(["red"]) + everything.bank.select(["green", "blue"])
    assert len(bank.taps) == 2
    result = ns.audit(squares.model, squares.draw(90, 16).data, bank, show_progress=False)
    assert result.theory.fidelity == 1


def test_names_stay_text_in_a_notebook(everything):
    assert "<script>" not in replace(everything, notes=("<script>",))._repr_html_()
