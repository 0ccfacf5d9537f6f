"""Tables, new samples and other checkpoints, from a stored run."""

import csv
import json
import shlex
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import pandas as pd
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file, save_file
from torch import nn

import neurosym as ns
from neurosym.core.stats import Interval
from neurosym.debugger.estimates import Change
from neurosym.debugger.repair.verification import Tradeoff
from neurosym.pipeline.tables import run_tables, write_table

NAMES = ["samples", "concepts", "rules", "slices", "reliances"]
BY_AGE = """
import torch

def build():
    net = torch.nn.Linear(2, 2)
    net.weight.data, net.bias.data = torch.tensor([[0., 0], [1, 0]]), torch.tensor([50.5, 0])
    return net
"""


def test_tables_agree_with_the_run(project):
    run = ns.load_run("run")
    tables = run.tables()
    samples = tables["samples"].set_index("sample")
    assert list(tables) == NAMES and samples["held_out"].sum() == 80
    assert samples["correct"].mean() == run.summary()["diagnosis"]["accuracy"]["value"]
    assert samples[list(run.bank.names)].equals(run.facts.to_frame()[list(run.bank.names)])
    assert tables["concepts"].set_index("concept")["holds"]["fangs"] == 120
    first = tables["reliances"].iloc[0]
    assert (first["concept"], first["verdict"]) == ("snow", "shortcut")
    assert first["effect_low"] <= first["effect"] <= first["effect_high"]


def test_a_table_with_no_rows_has_the_columns_of_a_full_one(project):
    run = ns.load_run("run")
    summary = run.summary()
    change = Change(*[Interval(0, 0, 0)] * 3)
    summary["diagnosis"]["reliances"][0]["preview"] = asdict(Tradeoff(change, change, change, "a"))
    diagnosis = summary["diagnosis"] | {"reliances": [], "slices": []}
    parts = summary | {"diagnosis": diagnosis, "concepts": []}, run.facts, run.theory
    full, empty = run.tables(), run_tables(*parts, None)
    assert full["reliances"].iloc[0].drop(["source", "preview_sentence"]).notna().all()
    for name in "reliances", "slices", "concepts":
        further = [column for column in full[name] if column not in empty[name]]
        assert len(full[name]) and empty[name].empty and (name == "concepts" or not further)
        assert list(full[name]) == [*empty[name], *further]
    assert empty["reliances"]["concept"].str.contains("snow").empty


def test_a_run_of_the_first_release_gives_its_tables_without_torch():
    run = Path(__file__).parents[1] / "formats/0.1/run"
    code = f"""
import sys, neurosym as ns
run = ns.load_run({str(run)!r})
tables = run.tables()
assert tables["samples"]["correct"].mean() == 0.8125 and len(tables["slices"])
assert tables["reliances"][["concept", "verdict"]].values.tolist() == [["snow", "shortcut"]]
assert "snow" in repr(run) and "snow" in run._repr_html_() and "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_the_command_writes_every_table_and_overwrites_nothing(project, cli, kind):
    command = "tables", "run", "--out", "out", "--format", kind
    assert cli(*command).code == 0
    read = pd.read_csv if kind == "csv" else pd.read_parquet
    for name, frame in ns.load_run("run").tables().items():
        stored = read(f"out/{name}.{kind}")
        assert list(stored) == list(frame) and len(stored) == len(frame)
    assert "exists" in cli(*command).err


def test_text_is_no_formula_in_a_spreadsheet(tmp_path):
    texts = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "-1", 'é, "a"\nb']
    write_table(pd.DataFrame({"=name": texts, "number": -1.5}), tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=name", "number"] and {row[1] for row in rows} == {"-1.5"}
    assert [row[0] for row in rows] == [*(f"'{text}" for text in texts[:6]), *texts[6:]]


def test_a_new_photo_is_explained(project, cli):
    said = json.loads(cli("explain", "run", "--input", "new.png", "--json").out)
    assert (said["outcome"], said["predicted"], said["sample"]) == ("wolf", "wolf", "new.png")
    assert said["literals"] == {"snow": True}
    with Image.open("new.png") as photo:
        assert ns.load_run("run").explain(input=photo, why_not="husky").literals == {"snow": False}
    assert "Name one" in cli("explain", "run", "--input", "examples").err
    assert "--input" in cli("explain", "run").err
    assert "does not exist" in cli("explain", "run", "--input", "missing.png").err


def test_a_new_row_is_explained_whatever_the_order_of_its_columns(tmp_path, cli):
    (tmp_path / "net.py").write_text(BY_AGE)
    table = pd.DataFrame({"age": range(100), "shoes": [0, 1] * 50})
    table.assign(label=(table["age"] > 50) * 1).to_csv(tmp_path / "rows.csv", index=False)
    ns.audit(f"{tmp_path}/net.py:build", tmp_path / "rows.csv", out=tmp_path / "run")
    (tmp_path / "one.csv").write_text("shoes,age\n1,80\n")
    said = cli("explain", tmp_path / "run", "--input", tmp_path / "one.csv", "--json").out
    assert json.loads(said)["agrees"] and str(json.loads(said)["outcome"]) == "1"
    run = ns.load_run(tmp_path / "run")
    young = run.explain(input={"shoes": 99, "age": 3})
    assert young.agrees and str(young.outcome) == "0"
    with pytest.raises(ns.InputError, match="age"):
        run.explain(input={"shoes": 1})


def test_diff_finds_the_reliance_that_went_and_the_samples_that_flipped(project, cli):
    found = json.loads(cli("diff", "run", "--weights", "fair.safetensors", "--json").out)
    samples = ns.load_run("run").tables()["samples"]
    errors = set(samples["sample"][~samples["correct"]])
    assert {row["sample"] for row in found["flipped"]} == errors
    assert {row["change"] for row in found["flipped"]} == {"fixed"} and found["after"]["value"] == 1
    assert ("snow", "gone") in {(row["concept"], row["change"]) for row in found["reliances"]}
    assert {row["change"] for row in found["rules"] if "snow" in row["text"]} == {"gone"}
    text = cli("diff", "run", "--weights", "fair.safetensors", "--out", "next").out
    assert "carried over" in text and ns.load_run("next").theory.concepts == ("fangs",)


def test_diff_with_the_same_checkpoint_finds_nothing(project, original, cli):
    same = cli("diff", "run", "--weights", original / "biased.safetensors")
    assert same.out.count("no change") == 4
    assert "--weights" in cli("diff", "run").err


def test_diff_takes_another_architecture(project):
    other = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), head := nn.Linear(3, 2))
    head.weight.data = torch.tensor([[0.0, 0, 0], [100, 0, 0]])
    head.bias.data, other.classes = torch.tensor([12.2, 0]), ("husky", "wolf")
    found = ns.diff(ns.load_run("run"), other, show_progress=False)
    assert found.after.value == 1
    assert found.rules.query("change == 'new'")["text"].str.contains("fangs").any()


def test_the_terminal_shows_a_screenful_whose_commands_run(project, cli):
    lines = cli("update", "run").out.splitlines()
    commands = [line.split(maxsplit=1)[1] for line in lines if line.startswith("  neurosym ")]
    assert len(lines) <= 30 and "snow" in lines[0] and commands[0].startswith("export")
    assert all(cli(*shlex.split(command)).code == 0 for command in commands)


def test_diff_refuses_an_audited_checkpoint_that_was_overwritten(project, original, cli):
    summary = json.loads((file := project / "run/audit.json").read_text())
    summary["model"]["weights"] = str(project / "fair.safetensors")
    file.write_text(json.dumps(summary))
    command = "diff", "run", "--weights", "fair.safetensors"
    assert "--audited-weights" in cli(*command).err
    assert "fixed" in cli(*command, "--audited-weights", original / "biased.safetensors").out


def test_a_checkpoint_is_seen_to_be_overwritten_though_no_sign_flips(project, original, cli):
    state = load_file(original / "biased.safetensors")
    save_file(state, best := project / "best.safetensors")
    assert cli("update", "run", "--weights", best).code == 0
    save_file(state | {"4.bias": 1.001 * state["4.bias"]}, best)
    assert "--audited-weights" in cli("diff", "run", "--weights", best).err
    assert "have changed" in cli("export", "run", "--out", "fixed.pt").err
    assert "have changed" in cli("explain", "run", "--input", "new.png").err
    checked = cli("check", "run", "--weights", best, "--data", original / "photos", "--json")
    assert json.loads(checked.out)["kept"]["against"] == "the audit"
