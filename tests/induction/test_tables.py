import gzip
import os
import subprocess
import sys

import pandas as pd
import pytest

import neurosym as ns
from neurosym.data.tables import find_column
from neurosym.data.text import load_texts
from neurosym.data.words import load_words

CLEAN = "rayé,weight,colour\ntrue,1200.5,café\nfalse,2.25,dark red\ntrue,,café\n"


def read(tmp_path, content, name="table.csv", **options):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return ns.read_table(tmp_path / name, **options)


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace("é", "e\u0301", 2),
        CLEAN.replace(",", " | "),
        CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("1200.5", '"1,200.5"').replace(",,", ",-,"),
        CLEAN.replace("true", "YES", 1).replace("true", "1").replace("false", "No"),
        "Animals, as seen\n\n" + CLEAN.replace("\n", "\n\n,,\n"),
        "Animals,,,\n" + CLEAN.replace("\n", ",\n"),
    ],
)
def test_a_table_as_people_save_it_equals_the_clean_one(tmp_path, saved):
    clean = read(tmp_path, CLEAN)
    assert clean.iloc[0].tolist() == [True, 1200.5, "café"]
    pd.testing.assert_frame_equal(read(tmp_path, saved), clean)


def test_lines_are_utf_8(tmp_path):
    (file := tmp_path / "a.txt").write_bytes("cafe\u0301\r\nrayé".encode("utf-8-sig"))
    assert load_texts(file) == list(load_words(file)) == ["café", "rayé"]
    file.write_bytes("café".encode("cp1252"))
    with pytest.raises(ns.InputError, match="Save it as UTF-8"):
        load_words(file)


def test_a_theory_reads_either_spelling_of_an_accent(tmp_path):
    frame = pd.DataFrame({"robe\u0301": ["cre\u0300me", "noir", "vert"] * 20, "y": [1, 0, 0] * 20})
    saved = read(tmp_path, frame.to_csv(index=False))
    assert ns.induce(frame, target="y").predict(saved).tolist() == frame["y"].tolist()
    assert ns.induce(saved, target="y").predict(frame).tolist() == frame["y"].tolist()


def test_a_path_keeps_the_spelling_of_its_accents(tmp_path):
    table = read(tmp_path, "Path,label\ne\u0301.png,e\u0301\n", text=["path", "label"])
    assert table.iloc[0].tolist() == ["e\u0301.png", "é"]


def test_a_terminal_without_accents_gets_them_escaped(tmp_path):
    (file := tmp_path / "t.csv").write_text("a,y\n" + "1,zèbre\n0,horse\n0,horse\n" * 20, "utf-8")
    command = [sys.executable, "-m", "neurosym", "induce", file, "--target", "y"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert rb"z\xe8bre" in printed


def test_other_formats(tmp_path):
    clean = read(tmp_path, CLEAN)
    for name, content in {
        "a.parquet": clean.to_parquet(),
        "a.jsonl": clean.to_json(orient="records", lines=True),
        "a.csv.gz": gzip.compress(CLEAN.encode()),
    }.items():
        pd.testing.assert_frame_equal(read(tmp_path, content, name), clean, check_dtype=False)
    arff = "@relation r\n@attribute 'a b' {x,'y z'}\n@attribute n real\n@data\n'y z',1\n?,?\n"
    table = read(tmp_path, arff, "a.ARFF")
    assert table.iloc[0].tolist() == ["y z", 1] and table.iloc[1].isna().all()


def test_text_columns_are_verbatim(tmp_path):
    table = read(tmp_path, "ID,n\n007,007\nNA,NA\n", text=["id", "absent"])
    assert table["ID"].tolist() == ["007", "NA"] and table["n"][0] == 7
    assert find_column(table, "id") == "ID"
    with pytest.raises(ns.InputError, match="Did you mean 'ID'"):
        find_column(table, "IDs")


def test_quotes_in_sentences_are_not_delimiters(tmp_path):
    sentences = ['" great , he said', 'it is "fine"', '"no" , never']
    content = "text\tlabel\n" + "".join(f"{sentence}\t1\n" for sentence in sentences)
    assert read(tmp_path, content, "a.tsv")["text"].tolist() == sentences


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "a.csv", "no table"),
        (CLEAN.encode("cp1252"), "a.csv", "UTF-8"),
        (CLEAN.encode("utf-16"), "a.csv", "UTF-8"),
        (CLEAN + "true,1,a,b\n", "a.csv", "this row has 4"),
        ("a,b\nfirst,1,2\nsecond,3,4\n", "a.csv", "fewer names"),
        ("a,a\n1,2\n", "a.csv", "more than one column"),
        ("a;b\n1,234;x\n", "a.csv", "thousands or decimals"),
        ("x", "a.xlsx", "Save the sheet"),
        ("x", "a.parquet", "cannot be read"),
        ("x", "a.arff", "cannot be read"),
    ],
)
def test_a_bad_table_gets_a_message_with_the_cause(tmp_path, content, name, message):
    with pytest.raises(ns.InputError, match=message):
        read(tmp_path, content, name)


@pytest.mark.parametrize(
    ("first", "last", "extra"),
    [
        (",kg,-\n", "Total,10.5,2\n", 0),
        (",-,-\n", "", 0),
        ("-,-,-\n", "", 1),
        ("", "total,3,1\n", 1),
        (",NA,\n", "", 1),
        ("e,heavy,1\n", "", 1),
    ],
)
def test_units_and_totals_are_skipped_but_data_is_not(tmp_path, first, last, extra):
    header, body = "name,mass,flag\n", "a,1,0\nb,2.5,1\nc,3,1\nd,4,0\n"
    table = read(tmp_path, header + first + body + last)
    assert len(table) == 4 + extra
    assert extra or table.equals(read(tmp_path, header + body))
