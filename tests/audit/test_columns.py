"""Audits of a model of a table's columns, and of a manifest's columns."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

import neurosym as ns
from neurosym.concepts.altering import one_hot_groups

WEIGHTS = {"age": 0.1, "sex_Female": 0, "sex_Male": 2, "echo": 0, "noise": 0}
MODEL = f"""
import torch

def build():
    model = torch.nn.Linear(5, 2)
    model.weight.data = torch.tensor([[0.0] * 5, {list(WEIGHTS.values())}])
    model.bias.data = torch.tensor([0, -5.5])
    return model
"""


def people(count, seed):
    """`echo` nearly always equals the label, and the model gives it no weight."""
    rng = np.random.default_rng(seed)
    age, male = rng.integers(18, 72, count), rng.random(count) < 0.5
    label = 0.1 * age + 2 * male - 5.5 + rng.logistic(size=count) > 0
    columns = age, ~male, male, label ^ (rng.random(count) < 0.05), rng.normal(size=count)
    return pd.DataFrame(dict(zip(WEIGHTS, columns, strict=True))).assign(label=label * 1)


def build():
    scope = {}
    exec(MODEL, scope)
    return scope["build"]()


def audit(*arguments, **options):
    return ns.audit(*arguments, show_progress=False, **options)


@pytest.fixture(scope="module")
def audited():
    return audit(build(), people(900, 0))


def test_facts_are_the_columns_themselves_here_and_in_new_rows(audited):
    fresh = people(200, 1)
    elsewhere = ns.extract_facts(build(), audited.bank, fresh)
    cuts = [name for name in audited.bank.names if name.startswith("age > ")]
    for frame, facts in (people(900, 0), audited.facts), (fresh, elsewhere):
        table = facts.to_frame()
        for name in "sex_Female", "sex_Male", "echo":
            assert table[name].tolist() == frame[name].tolist()
        for name in cuts:
            assert table[name].tolist() == frame.eval(name).tolist()
    # The model's own boundaries are at 35 for men and 55 for women.
    ages = np.array([float(name.split()[-1]) for name in cuts])
    assert np.abs(ages - 35).min() <= 1 and np.abs(ages - 55).min() <= 1


def test_a_pattern_is_what_changing_the_column_does(audited):
    assert audited.bank["sex_Male"].pattern.tolist() == [0, -1, 1, 0, 0]
    assert audited.bank["echo"].pattern.tolist() == [0, 0, 0, 1, 0]
    assert audited.bank["sex_Male"].evidence.used
    assert not audited.bank["echo"].evidence.used


def test_the_columns_with_weight_are_asked_about_once_and_an_answer_covers_every_cut(audited):
    asked = [one for one in audited.diagnosis.questions if one.target == "1"]
    assert [one.concept.split()[0] for one in asked] == ["age", "sex_Male"]
    assert not audited.diagnosis.shortcuts
    answered = ns.debug(
        build(), audited.bank, people(900, 0), corrections=[asked[0].answers["shortcut"]]
    )
    cuts = {name for name in audited.bank.names if name.startswith("age")}
    assert {one.concept for one in answered.shortcuts} == cuts


def test_a_column_that_no_layer_reads_has_no_pattern():
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(5, 16), nn.Tanh(), nn.Linear(16, 2))
    model[0].weight.data[:, 3] = 0
    model[0].weight.data[:, 0] /= 50
    echo = audit(model, people(300, 0)).bank["echo"]
    assert not echo.pattern.any() and not echo.evidence.used


def test_only_flags_that_start_alike_and_exclude_each_other_are_one_category():
    frame = pd.get_dummies(pd.DataFrame({"job_type": [*"aabc"], "job_site": [*"xyxy"]}))
    groups = one_hot_groups(frame.assign(has_car=[1, 1, 0, 0], has_dog=[1, 0, 1, 0]))
    assert groups["job_type_b"] == ["job_type_a", "job_type_b", "job_type_c"]
    assert groups["job_site_x"] == ["job_site_x", "job_site_y"]
    assert "has_car" not in groups


def test_categories_go_through_the_models_own_transform():
    coded = people(300, 0)
    frame = coded.drop(columns=["sex_Female", "sex_Male"])
    frame["sex"] = np.where(coded["sex_Male"], "Male", "Female")

    def encode(rows):
        flags = {f"sex_{sex}": rows["sex"] == sex for sex in ("Female", "Male")}
        return rows.assign(**flags)[list(WEIGHTS)]

    result = audit((build(), encode), frame)
    assert result.facts.column("sex = Male").tolist() == coded["sex_Male"].tolist()
    assert result.bank["sex = Male"].pattern.tolist() == [0, -1, 1, 0, 0]
    with pytest.raises(ns.InputError, match=r"'sex' are not numbers.*\(model, transform\)"):
        audit(build(), frame)
    with pytest.raises(ns.InputError, match=r"transform fails.*KeyError"):
        audit((build(), encode), frame.drop(columns="sex"))


def test_from_the_command_line_with_a_column_of_patients(cli, tmp_path):
    (tmp_path / "model.py").write_text(MODEL)
    people(300, 0).assign(patient_id=np.arange(300) // 3).to_csv(tmp_path / "t.csv", index=False)
    model, data, run = f"{tmp_path}/model.py:build", tmp_path / "t.csv", tmp_path / "run"
    done = cli("audit", "--model", model, "--data", data, "--out", run, "--json")
    assert done.code == 0, done.err
    summary = json.loads(done.out)
    assert summary["keep_together"] == "patient_id"
    assert "sex_Male" in [concept["name"] for concept in summary["concepts"]]
    assert "sex_Male" in (run / "report.html").read_text()
    people(1, 5).drop(columns="label").to_csv(tmp_path / "new.csv", index=False)
    assert cli("explain", run, "--input", tmp_path / "new.csv").code == 0
    assert cli("update", run, "--correct", "1 must not depend on sex_Male").code == 0
    assert cli("export", run, "--unverified", "--out", tmp_path / "fixed.pt").code == 0
    weight = torch.load(tmp_path / "fixed.pt")["weight"].diff(dim=0)[0]
    assert abs(weight[2] - weight[1]) < 10 * weight[0]  # Sex counted for 20 years of age.
