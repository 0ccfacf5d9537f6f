"""Networks that go by an arrangement get it back as a rule, in every part of a run."""

import json
import runpy
import shutil
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import clingo
import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from torchvision.transforms import CenterCrop, Compose, ToTensor

import neurosym as ns
from neurosym.concepts.detection import observe
from neurosym.concepts.regions import concept_regions
from neurosym.core.bank import Tap
from neurosym.data.scenes import draw_trains
from neurosym.network.model import Network

BENCH = SimpleNamespace(
    **runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "relational_pictures.py"))
)
QUIET = {"discover": False, "show_progress": False}


@pytest.fixture(scope="module")
def trains():
    return draw_trains(450, 5)


def labelled(trains, rule):
    return trains.images, np.array(list(map(BENCH.HIDDEN[rule], trains.wagons)), int)


@pytest.fixture(scope="module")
def model():
    return BENCH.trained("order", 0, steps=300)


@pytest.fixture(scope="module")
def run(model, trains, tmp_path_factory):
    folder = tmp_path_factory.mktemp("order") / "run"
    ns.audit(model, labelled(trains, "order"), out=folder, objects=trains.objects, **QUIET)
    return ns.load_run(folder)


def test_the_order_of_wagons_comes_back(run, trains):
    (name,) = run.theory.concepts
    assert run.theory.fidelity >= 0.95
    assert run.facts.column(name).tolist() == list(map(BENCH.HIDDEN["order"], trains.wagons))
    assert run.bank[name].evidence.used


def test_the_debugger_finds_the_reliance_and_the_report_outlines_the_objects(run):
    assert run.theory.concepts[0] in run.tables()["reliances"]["concept"].tolist()
    assert "tanker #" in (run.path / "report.html").read_text(encoding="utf-8")


def test_regions_are_placed_in_the_whole_photo():
    photos = []
    for at in range(24):
        pixels = np.zeros((32, 96, 3), np.uint8)
        pixels[8:16, 40:48, 0] = 255 * (at % 2)
        photos.append(Image.fromarray(pixels))
    layers = torch.nn.AvgPool2d(4), torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten()
    module = torch.nn.Sequential(*layers, torch.nn.Linear(3, 2))
    network = Network(module, Compose([CenterCrop(32), ToTensor()]))
    bank = ns.ConceptBank((ns.Concept("red", Tap("0"), np.array([1, 0, 0], np.float32), 0.01),))
    objects = concept_regions(observe(network, bank, photos), bank, np.ones(24, bool))
    assert objects.rows.tolist() == list(range(1, 24, 2))
    assert objects.boxes[0] * [96, 32, 96, 32] == pytest.approx([40, 8, 48, 16], abs=0.5)


def test_stock_clingo_derives_the_classes_from_the_objects(run):
    lines = (run.path / "facts.lp").read_text().splitlines()
    control = clingo.Control(["--warn=none"])
    control.add("\n".join(line for line in lines if not line.startswith("holds(")))
    control.load(str(run.path / "theory.lp"))
    control.ground([("base", [])])
    with control.solve(yield_=True) as models:
        found = {
            s.arguments[0].string: s.arguments[1].string for s in models.model().symbols(shown=True)
        }
    assert [found[name] for name in run.facts.samples] == list(
        map(str, run.theory.predict(run.facts))
    )


def test_an_edited_arrangement_is_refused(run, tmp_path):
    text = (run.path / "theory.lp").read_text()
    (tmp_path / "theory.lp").write_text(text.replace('"logs")', '"coach")', 1))
    with pytest.raises(ns.InputError, match="line 1"):
        ns.load_theory(tmp_path / "theory.lp")


def test_a_query_joins_over_objects(run, trains):
    goal = 'object(S,A), category(A,"coach"), left_of(A,B), touching(A,B), category(B,"engine")'
    found = {int(answer["S"]) for answer in ns.query(run.facts, goal)}
    assert found == {at for at, wagons in enumerate(trains.wagons) if wagons[-1] == "coach"}
    with pytest.raises(ns.InputError, match="Did you mean 'coach'"):
        ns.query(run.facts, 'category(A,"coch")')


def test_why_names_the_objects(run, trains):
    at = next(
        at
        for at, wagons in enumerate(trains.wagons)
        if wagons == ["logs", "tanker", "logs", "coach"]
    )
    why = run.explain(str(at))
    assert str(why).endswith("The objects are tanker #2 and logs #3.")
    ((tanker, _),) = json.loads(json.dumps(why.summary()))["objects"].values()
    assert np.multiply(tanker["box"], (96, 32) * 2).round().tolist() == list(
        trains.objects[at]["boxes"][1]
    )


def test_why_not_changes_as_few_objects_as_brute_force(run, trains):
    holds = BENCH.HIDDEN["order"]
    for at, wagons in enumerate(trains.wagons[:40]):
        found = run.explain(str(at), why_not=int(not holds(wagons)))
        row = [*wagons, "engine"]
        others = (o for o in product([*BENCH.KINDS, "engine"], repeat=5) if holds(o) != holds(row))
        fewest = min(sum(a != b for a, b in zip(other, row, strict=True)) for other in others)
        assert 1 <= len(found.changes) <= fewest
        if not any(change.is_new for change in found.changes):
            for change in found.changes:
                row[int(change.name[-1]) - 1] = change.becomes
            assert (holds(row) != holds(wagons), len(found.changes)) == (True, fewest)


def test_why_not_keeps_to_knowledge(run, trains):
    at = next(at for at, wagons in enumerate(trains.wagons) if "tanker" not in wagons)
    kb = ns.Knowledge.from_text(':- holds(S,"tanker"), holds(S,"coach").')
    free, bound = (ns.explain(run.theory, run.facts, at, why_not=1, kb=k) for k in (None, kb))
    coaches = {f"coach #{n}" for n, wagon in enumerate(trains.wagons[at], 1) if wagon == "coach"}
    assert len(free.changes) == 1
    assert coaches
    assert coaches <= {change.name for change in bound.changes}


def test_an_update_keeps_the_objects(run, model, trains, tmp_path):
    shutil.copytree(run.path, tmp_path / "run")
    (name,) = run.theory.concepts
    names = {name: "behind", "logs": "timber"}
    ns.update_run(
        tmp_path / "run", model, labelled(trains, "order"), rename=names, show_progress=False
    )
    after = ns.load_run(tmp_path / "run")
    assert after.theory.arrangements == (after.facts.objects.arrangements[0].rule,)
    assert after.theory.arrangements[0].startswith('holds(S,"behind")')
    assert len(ns.query(after.facts, 'category(A,"timber")')) == sum(
        w.count("logs") for w in trains.wagons
    )


def test_objects_of_other_pictures_give_no_arrangement(model, trains):
    strangers = draw_trains(len(trains.wagons), 6).objects
    result = ns.audit(model, labelled(trains, "order"), objects=strangers, **QUIET)
    assert not result.facts.objects.arrangements
    assert not result.theory.arrangements


def test_the_concepts_own_maps_are_enough(model, trains):
    shown = draw_trains(400, 7)
    present = pd.DataFrame([{kind: kind in one for kind in BENCH.KINDS} for one in shown.wagons])
    result = ns.audit(
        model, labelled(trains, "order"), (shown.images, present), layer="conv2", **QUIET
    )
    assert result.theory.arrangements
    assert result.theory.fidelity >= 0.9
