"""A run is changed in place, pays for the change alone, and loses nothing that a user wrote."""

import json
import shlex
import shutil

import pandas as pd
import pytest

import neurosym as ns
from neurosym.pipeline import rules, steps

ANSWER = "wolf must not depend on snow"


@pytest.fixture
def work(monkeypatch):
    """The concepts that get assessed, and how often rules are induced."""
    done, assess, induce = {"assessed": [], "induced": 0}, steps.assess, rules.induce

    def assessing(network, bank, *rest, **options):
        done["assessed"] += bank.names
        return assess(network, bank, *rest, **options)

    def inducing(*arguments, **options):
        done["induced"] += 1
        return induce(*arguments, **options)

    monkeypatch.setattr(steps, "assess", assessing)
    monkeypatch.setattr(rules, "induce", inducing)
    return done


def test_rules_knowledge_and_answers_follow_a_rename(project, cli, work):
    knowledge = project / "run/knowledge.lp"
    knowledge.write_text('% "snow" is mine\nholds(S,"cold") :- holds(S,"snow").\n')
    assert cli("update", "run", "--correct", "Wolf must not depend on Snow.").code == 0
    before = ns.load_run("run")
    facts, rules = before.facts.to_frame(), str(before.theory)
    assert cli("update", "run", "--rename", "snow=a = b").code == 0
    after = ns.load_run("run")
    assert after.summary()["corrections"] == ["Wolf must not depend on a = b"]
    assert after.facts.to_frame().equals(facts.rename(columns={"snow": "a = b"}))
    assert str(after.theory) == rules.replace("snow", "a = b")
    assert knowledge.read_text() == '% "snow" is mine\nholds(S,"cold") :- holds(S,"a = b").\n'
    assert after.repair.concepts == ("a = b",) and work["assessed"] == []


def test_an_answer_induces_only_the_repaired_rules_and_replaces_an_earlier_one(project, work):
    ns.update_run("run", corrections=ANSWER)
    assert work == {"assessed": [], "induced": 1}
    result = ns.update_run("run", corrections="snow belongs to wolf")
    assert result.settings["corrections"] == ["snow belongs to wolf"]
    assert ns.load_run("run").repair is None


def test_a_concept_is_dropped_with_its_answers_and_added_alone(project, cli, work):
    grass = ns.update_run("run", corrections=ANSWER).bank["grass"]
    dropped = ns.update_run("run", drop="snow")
    assert dropped.bank.names == ("fangs", "grass") and dropped.settings["corrections"] == []
    assert "snow" not in dropped.theory.concepts
    assert cli("update", "run", "--concepts", "concepts.csv").code == 0
    added = ns.load_run("run")
    assert work["assessed"] == ["snow"] and "snow" in added.theory.concepts
    assert added.bank["grass"].threshold == grass.threshold
    assert "already has" in cli("update", "run", "--concepts", "concepts.csv").err


def test_several_sources_of_concepts_are_all_added(project, cli):
    table = pd.read_csv("concepts.csv")
    for name in "grass", "snow":
        table[["path", name]].rename(columns={name: f"more {name}"}).to_csv(f"{name}.csv")
    both = "--concepts", "grass.csv", "--concepts", "snow.csv"
    assert cli("update", "run", *both).code == 0
    assert {"more grass", "more snow"} < set(ns.load_run("run").bank.names)
    assert "takes --concepts once" in cli("concepts", "learn", *both).err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--rename snwo=x", "Did you mean 'snow'"),
        ("--rename snow=grass", "used twice"),
        ("--rename snow", "OLD=NEW"),
        ("--words a --words=b", "takes --words once"),
        ("--rename snow=", "is empty"),
        ("--drop snow --drop grass --drop fangs", "empty"),
        ("--correct 'wolf is nice'", "must not depend"),
        ("--changes new.png", "not a file of changes"),
    ],
)
def test_a_mistake_changes_nothing(project, cli, arguments, message):
    before = (project / "run/audit.json").read_bytes()
    result = cli("update", "run", *shlex.split(arguments))
    assert result.code == 2 and message in result.err
    assert (project / "run/audit.json").read_bytes() == before


def test_edited_rules_and_knowledge_are_never_lost(project, original, cli):
    rules = 'class(S,"wolf") :- holds(S,"grass"). % mine\n'
    rules += 'class(S,"husky") :- sample(S), not class(S,"wolf").\n'
    knowledge = 'belongs("fangs","wolf"). % mine\n'
    (project / "run/theory.lp").write_text(rules)
    (project / "run/knowledge.lp").write_text(knowledge)
    for _ in range(2):
        assert cli("debug", "run", "--correct", ANSWER).code == 0
    assert (project / "run/theory.lp").read_text() == rules
    assert (project / "run/knowledge.lp").read_text() == knowledge
    assert not list(project.glob("run/*.old*"))

    model = ns.load_model(f"{original}/net.py:build", "fair.safetensors")
    for _ in range(2):
        ns.audit(model, original / "photos", "concepts.csv", "run", discover=False)
    kept = {file.name: file.read_text() for file in project.glob("run/*.old*")}
    assert kept == {"theory.old.lp": rules, "knowledge.old.lp": knowledge}
    assert ns.load_run("run").theory.concepts == ("fangs",)


@pytest.mark.parametrize(
    "statement",
    [
        ':- holds("wolf/1.png","fangs").',
        ':- holds(S,"fangs"), label(S,"wolf").',
        'holds("wolf/1.png","ice"). :- holds(S,"ice"), holds(S,"fangs").',
    ],
)
def test_queries_go_on_after_knowledge_about_one_sample(project, cli, statement):
    (project / "one.lp").write_text(statement)
    assert cli("debug", "run", "--kb", "one.lp").code == 0
    answers = json.loads(cli("query", "run", 'label(S,"wolf")', "--json").out)
    assert answers["count"] == 120 and "Set aside" in answers["notes"][0]


def test_a_run_that_moves_with_its_model_and_data_finds_them(original, tmp_path, cli):
    moved = original.rename(tmp_path / "elsewhere")
    try:
        shutil.copytree(moved / "run", moved / "copy")
        assert cli("update", moved / "copy", "--correct", ANSWER).code == 0
        assert ns.load_run(moved / "copy").summary()["data"] == str(moved / "photos")
    finally:
        moved.rename(original)


def test_a_detector_is_overruled_on_a_sample_from_options_and_from_a_file(project, cli):
    changes = {"overrule": {"fangs": {"wolf/1.png": False}}, "rename": {"fangs": "teeth"}}
    (project / "changes.json").write_text(json.dumps(changes))
    given = "--changes", "changes.json", "--present", "fangs=husky/0.png"
    assert cli("update", "run", *given).code == 0
    teeth = ns.update_run("run").facts.to_frame()["teeth"]
    assert teeth["husky/0.png"] and not teeth["wolf/1.png"] and teeth["wolf/3.png"]


def test_a_moved_run_of_the_first_release_asks_for_each_new_place(project, original, cli):
    text = (file := project / "run/audit.json").read_text()
    summary = json.loads(text.replace(str(original), str(project / "old")))
    del summary["home"], summary["checksum"]
    file.write_text(json.dumps(summary))
    model = "--model", f"{original}/net.py:build", "--weights", original / "biased.safetensors"
    assert "give it with --model" in cli("update", "run").err
    assert "give it with --data" in cli("update", "run", *model).err
    assert cli("update", "run", *model, "--data", original / "photos").code == 0
    assert cli("explain", "run", "--input", "new.png").code == 0
