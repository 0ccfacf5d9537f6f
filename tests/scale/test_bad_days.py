"""Whole audits that are killed, run out of disk, or are given untidy input."""

import csv
import io
import json
import os
import resource
import shutil
import signal
import subprocess
import sys

import pytest
import torch

import neurosym as ns
from neurosym.core.errors import InputError
from neurosym.core.run import RunFolder

PROBES = 40
"""A bound on the samples that go to tracing the model, its fingerprint and rechecking the cache."""
GREY = 16
"""The examples of a concept that are run again without colour."""
MARKED = 10
"""The photos on which the report shows where a new concept is."""


def summary(project, out="run"):
    return RunFolder.open(project / out).summary


def test_a_killed_audit_leaves_the_earlier_run_and_resumes(project, cli):
    assert cli(*project.audit()).code == 0
    before = project.files()
    cli("cache", "--clear")
    cold = sum(project.work().values())
    (project / "die after").write_text("200")
    killed = subprocess.run([sys.executable, "-m", "neurosym", *project.audit()], check=False)
    assert killed.returncode == -signal.SIGKILL and project.files() == before
    project.work()
    assert cli(*project.audit()).code == 0
    lost = 43 + PROBES  # The batch that it died in, and what every audit does.
    assert sum(project.work().values()) <= cold - 200 + lost
    assert all(project.files()[name] == before[name] for name in ("theory.lp", "facts.lp"))


def test_two_audits_at_once_share_a_cache(project, cli):
    commands = ([sys.executable, "-m", "neurosym", *project.audit(out)] for out in "ab")
    both = [subprocess.Popen(command) for command in commands]
    assert [process.wait() for process in both] == [0, 0]
    project.work()
    assert cli(*project.audit()).code == 0
    assert sum(project.work().values()) <= PROBES
    assert len({project.files(out)["facts.lp"] for out in ("a", "b", "run")}) == 1


def test_with_a_warm_cache_a_new_concept_costs_only_its_examples(project, cli):
    cli(*project.audit())
    project.work()
    cli(*project.audit())
    assert sum(project.work().values()) <= PROBES
    project.paint("concepts/grass", "green", 25)
    assert cli(*project.audit()).code == 0
    assert 25 <= sum(project.work().values()) <= 25 + GREY + MARKED + PROBES


def test_when_no_file_can_grow_the_earlier_run_stays(project, cli):
    cli(*project.audit())
    before, limits = project.files(), resource.getrlimit(resource.RLIMIT_FSIZE)
    cli("cache", "--clear")
    project.work()
    resource.setrlimit(resource.RLIMIT_FSIZE, (4000, limits[1]))
    try:
        result = cli(*project.audit("run", "--seed", 1))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert result.code == 2 and "The run was not written" in result.err
    assert project.files() == before
    assert cli(*project.audit("run", "--seed", 1)).code == 0 and summary(project)["seed"] == 1


def test_out_is_checked_before_any_work(project, cli):
    (project / "run").mkdir()
    (project / "run" / "report.html").write_text("mine")
    result = cli(*project.audit())
    assert result.code == 2 and "report.html" in result.err and not project.work()
    assert project.files() == {"report.html": b"mine"}


def test_untidy_folders_give_the_tidy_theory_and_name_what_was_skipped(project, cli):
    tidy = json.loads(cli(*project.audit("tidy", "--json")).out)
    for folder in project / "data/warm", project / "concepts/red":
        (folder / "001.png").rename(folder / "001.PNG")
        (folder / "notes.txt").write_text("from May")
        (folder / "._000.png").write_text("resource fork")
        (folder / "broken.jpg").write_bytes(b"\xff\xd8\xff")
    (project / "data/README.md").touch()
    (project / "data/cool/huge.png").write_bytes(b"P5 20000 20000 255 ")
    (project / "data/cool/002.png").rename(project / os.fsdecode(b"data/cool/002\xe9.png"))
    result = cli(*project.audit())
    found = summary(project)
    assert list(found["skipped"]) == ["cool/huge.png", "warm/broken.jpg"]
    assert "limit" in found["skipped"]["cool/huge.png"] and "warm/broken.jpg" in result.out
    assert any("of red, 1 could not be read" in n and "broken.jpg" in n for n in found["notes"])
    assert found["samples"] == tidy["samples"] == 180
    assert [c["holds"] for c in found["concepts"]] == [c["holds"] for c in tidy["concepts"]]
    assert found["theory"]["text"].split(":-")[0] == tidy["theory"]["text"].split(":-")[0]


def test_a_concept_with_one_example_is_named(project, cli):
    project.paint("concepts/lonely", "green", 1)
    result = cli(*project.audit())
    assert result.code == 2 and "'lonely' has 1 usable example" in result.err


def test_data_of_one_class_has_no_rule_and_no_shortcut(project, cli):
    shutil.rmtree(project / "data/cool")
    assert cli(*project.audit()).code == 0
    assert not summary(project)["diagnosis"]["shortcuts"]
    theory = ns.load_theory(project / "run/theory.lp")
    assert theory.size == 0
    assert set(theory.predict(RunFolder.open(project / "run").facts())) == {"warm"}


def test_nan_weights_are_named(project):
    network = ns.load_model(project.spec)
    network.module.conv.weight.data[5] = torch.nan
    with pytest.raises(InputError, match="NaN or infinity"):
        ns.audit(network, project / "data", project / "concepts", project / "run")
    assert not (project / "run").exists()


def test_a_bank_from_another_model_is_refused(project):
    bank = ns.learn_concepts(project.spec, project / "concepts")
    unlike = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(3 * 96 * 96, 2))
    for model in project.spec.replace(":build", ":other"), unlike:
        with pytest.raises(InputError, match="learnt on another model"):
            ns.extract_facts(model, bank, project / "data")


def test_hostile_names_stay_text(project, cli):
    concept, photo = '=1+1"). injected. %<img src=x onerror=f()>', '@a\\"\n<script>f().png'
    shutil.rmtree(project / "concepts/blue")
    (project / "concepts/red").rename(project / "concepts" / concept)
    (project / "data/warm/000.png").rename(project / "data/warm" / photo)
    assert cli(*project.audit()).code == 0
    page = (project / "run/report.html").read_text()
    assert "<img src=x" not in page and "<script>f()" not in page

    import clingo

    control = clingo.Control()
    for name in "facts.lp", "theory.lp":
        control.load(str(project / "run" / name))
    control.ground()
    atoms = [atom.symbol for atom in control.symbolic_atoms]
    held = {tuple(a.string for a in atom.arguments) for atom in atoms if atom.name == "holds"}
    assert (f"warm/{photo}", concept) in held
    assert "injected" not in {atom.name for atom in atoms}
    table = RunFolder.open(project / "run").facts().to_frame().to_csv()
    assert concept in next(csv.reader(io.StringIO(table)))
