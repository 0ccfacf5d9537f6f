import json
import shutil
import subprocess
import sys

import clingo
import pytest
import torch
from safetensors.torch import load_file, save_model

import neurosym as ns
from neurosym.core.run import RunFolder
from neurosym.data.scenes import draw_scenes
from neurosym.demo.model import QUICK, TRAINING_BIAS, TrainNet, train_model


def test_the_run_folder_has_its_files_and_stock_clingo_agrees_with_the_theory(project):
    names = {"report.html", "audit.json", "facts.lp", "theory.lp", "concepts.safetensors"}
    assert names < {file.name for file in project.run.iterdir()}
    command = [sys.executable, "-m", "clingo", "facts.lp", "theory.lp", "--outf=2"]
    output = json.loads(subprocess.run(command, cwd=project.run, capture_output=True).stdout)
    (witness,) = output["Call"][0]["Witnesses"]
    derived = [tuple(a.string for a in clingo.parse_term(t).arguments) for t in witness["Value"]]
    facts = RunFolder.open(project.run).facts()
    classes = ns.load_theory(project.run / "theory.lp").predict(facts)
    assert sorted(derived) == sorted(zip(facts.samples, classes, strict=True))


def test_debug_explain_and_query_read_the_run(project, cli):
    diagnosis = json.loads(cli("debug", project.run, "--json").out)
    assert diagnosis["shortcuts"][0]["concept"] == "snow"
    error = diagnosis["errors"][0]
    assert error["sample"] in cli("debug", project.run).out
    why = json.loads(cli("explain", project.run, error["sample"], "--json").out)
    assert why["literals"] and why["predicted"] == error["predicted"]
    assert error["sample"] in cli("query", project.run, "label(S,A), predicted(S,B), A != B").out


def test_an_export_loads_into_the_users_class_and_passes_the_check(project, cli, tmp_path):
    assert cli("export", project.run, "--out", tmp_path / "fixed.safetensors").code == 0
    fixed = TrainNet(QUICK.widths).eval()
    fixed.load_state_dict(load_file(tmp_path / "fixed.safetensors"))
    fresh = draw_scenes(500, 9, shortcut="snow")
    was, now = (
        (m(fresh.tensor()).argmax(1).numpy() == fresh.targets).mean()
        for m in (project.model, fixed)
    )
    assert now > was + 0.15
    weights = "--weights", tmp_path / "fixed.safetensors"
    assert cli("check", project.run, "--data", project.root / "new", *weights).code == 0


def test_a_program_is_exported_too(project, cli, tmp_path):
    assert cli("export", project.run, "--out", tmp_path / "fixed.pt2").code == 0
    x = draw_scenes(5, 9).tensor()
    expected = ns.Repair.load(project.run / "repair.safetensors").apply(project.model)(x)
    assert torch.allclose(
        torch.export.load(tmp_path / "fixed.pt2").module()(x), expected, atol=1e-3
    )


def test_export_never_overwrites_the_original_weights(project, cli):
    result = cli("export", project.run, "--out", project.root / "weights.safetensors")
    assert result.code == 2 and "exists" in result.err


def test_check_passes_the_repair_and_fails_the_original_model(project, cli):
    new = "--data", project.root / "new", "--json"
    repaired = cli("check", project.run, *new)
    assert repaired.code == 0 and json.loads(repaired.out)["fidelity"]["value"] > 0.85
    original = cli("check", project.run, *new, "--weights", project.root / "weights.safetensors")
    assert original.code == 1 and json.loads(original.out)["shortcuts"][0]["back"]


@pytest.mark.parametrize(("bias", "code"), [(TRAINING_BIAS, 1), (0.5, 0)])
def test_check_carries_the_concepts_over_to_a_retrained_model(project, cli, tmp_path, bias, code):
    save_model(
        train_model(draw_scenes(2000, 5, bias, shortcut="snow"), 5, QUICK),
        tmp_path / "w.safetensors",
    )
    model = "--model", project.spec, "--weights", tmp_path / "w.safetensors"
    result = cli("check", project.run, "--data", project.root / "new", *model)
    assert result.code == code and "carried over" in result.out


def test_check_says_when_the_data_cannot_tell(project):
    scenes = draw_scenes(200, 9, 1.0, shortcut="snow")
    result = ns.check(project.run, (scenes.tensor(), scenes.labels), project.model)
    assert result.shortcuts[0].now is None and "cannot tell" in str(result)


def test_new_knowledge_updates_the_run_and_drops_its_repair(project, cli, tmp_path):
    run = shutil.copytree(project.run, tmp_path / "run")
    (run / "notes.txt").write_text("mine")
    (tmp_path / "kb.lp").write_text('belongs("snow","slow").')
    assert "the knowledge base says so" in cli("debug", run, "--kb", tmp_path / "kb.lp").out
    assert (run / "notes.txt").read_text() == "mine" and not (run / "repair.safetensors").exists()
    assert "no accepted repair" in cli("export", run, "--out", tmp_path / "x.pt").err


def test_files_that_are_not_a_runs_are_never_overwritten(project, cli, tmp_path):
    (tmp_path / "report.html").write_text("mine")
    result = cli(*project.audit, "--out", tmp_path)
    assert result.code == 2 and "report.html" in result.err and "Traceback" not in result.err
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_held_out_samples_move_neither_thresholds_nor_rules(project):
    scenes, other = draw_scenes(300, 7, 0.9, shortcut="snow"), draw_scenes(300, 8).tensor()
    x, shown = scenes.tensor(), draw_scenes(300, 3, shortcut=None)
    examples = {
        name: shown.tensor()[shown.concepts[name].to_numpy(copy=True)][:40]
        for name in ("snow", "tanker", "long")
    }
    first = ns.audit(project.model, (x, scenes.labels), examples, show_progress=False)
    x[first.held_out] = other[first.held_out]
    second = ns.audit(project.model, (x, scenes.labels), examples, show_progress=False)
    assert [c.threshold for c in first.bank] == pytest.approx([c.threshold for c in second.bank])
    assert first.theory.rules == second.theory.rules


def test_the_demo_finds_what_it_planted(cli, tmp_path):
    truth = json.loads(cli("demo", "--out", tmp_path / "a", "--seed", 7, "--json").out)["demo"]
    assert truth["found_shortcut"] == truth["planted_shortcut"]
    assert truth["worst_group_after"] >= truth["worst_group_before"] + 0.25
    assert truth["rule_agreement"] >= 0.95
    moved = (tmp_path / "a").rename(tmp_path / "b")
    assert cli("update", moved, "--rename", f"{truth['planted_shortcut']}=scenery").code == 0
    assert "scenery" in ns.load_run(moved).repair.concepts
    assert cli("export", moved, "--out", tmp_path / "fixed.pt").code == 0


def test_the_public_functions_survive_importing_their_modules():
    script = (
        "import neurosym.pipeline, neurosym as ns; assert callable(ns.audit) and callable(ns.debug)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
