import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import neurosym as ns

MODEL = f"{Path(__file__).with_name('conftest.py')}:colour_net"
HOSTILE = '<script>"x\\</script>'


@pytest.fixture
def stand_in(monkeypatch, judge):
    monkeypatch.setattr("neurosym.network.image_text.load_image_text", lambda _: judge)


def test_one_command_writes_the_gallery_facts_and_bank(cli, squares, tmp_path, stand_in):
    (masks := tmp_path / "masks").mkdir()
    for file, mask in zip(squares.files, squares.masks["a"], strict=True):
        Image.fromarray(mask.astype(np.uint8)).save(masks / file.name)
    (masks / "classes.txt").write_text(f"ground\n{HOSTILE}")
    command = "dissect", "--model", MODEL, "--data", squares.folder, "--out", tmp_path / "out"
    done = cli(*command, "--masks", masks, "--words", "red,green,blue", "--json")
    first = json.loads(done.out)["units"][0]
    assert (first["formula"], first["word"], first["hurts"]) == (HOSTILE, "red", "apple")
    page = (tmp_path / "out/gallery.html").read_text("utf-8")
    assert page.count("<article") == 4
    assert page.count("data:image/webp") == 12
    assert HOSTILE not in page
    assert len(ns.ConceptBank.load(tmp_path / "out/concepts.safetensors")) == 3
    assert "units/1 green" in cli("query", tmp_path / "out", 'word(U,"green")').out
    assert "3 of the 4 units" in cli(*command).out


def test_the_files_of_other_work_are_never_replaced(cli, squares, tmp_path):
    (tmp_path / "facts.lp").write_text("mine.")
    done = cli("dissect", "--model", MODEL, "--data", squares.folder, "--out", tmp_path)
    assert (done.code, (tmp_path / "facts.lp").read_text()) == (2, "mine.")
    assert "other work" in done.err


def test_a_manifest_gives_concept_labels(cli, squares, tmp_path):
    pd.DataFrame({"path": squares.files, "leafy": squares.kind == 1}).to_csv(
        tmp_path / "m.csv", index=False
    )
    done = cli(
        "dissect",
        "--model",
        MODEL,
        "--data",
        tmp_path / "m.csv",
        "--columns",
        "--out",
        tmp_path / "o",
        "--json",
    )
    assert json.loads(done.out)["units"][1]["formula"] == "leafy"


def test_name_units(cli, squares, stand_in):
    done = cli(
        "name-units", "--model", MODEL, "--data", squares.folder, "--words", "blue,red,green"
    )
    assert done.out.startswith("0\tred\t(red, ")


def test_a_region_is_bright_where_the_unit_fires(model, squares):
    top = ns.dissect_layer(model, squares.folder, squares.masks).regions
    at = top.best[2, 0]
    shown, photo = np.asarray(top.picture(2, 0, 48)), np.asarray(Image.open(squares.files[at]))
    assert ((shown == photo).all(2) == squares.masks["c"][at]).all()
