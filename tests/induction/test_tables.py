import gzip
import os
import subprocess
import sys

import numpy as np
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
        CLEAN.replace("dark red", "dark\xa0red").replace("25", "\uff12\uff15"),
        CLEAN.replace(",,", ",#DIV/0!,"),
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


def test_negative_numbers_as_accountants_write_them(tmp_path):
    assert read(tmp_path, "a,b\n(1.5),2-\n3,4\n").to_numpy().tolist() == [[-1.5, -2], [3, 4]]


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
    assert table["ID"].tolist() == ["007", "NA"] and table["n"].isna().tolist() == [False, True]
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
        ("x", "a.xlsx", "cannot be read as a workbook"),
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


@pytest.mark.parametrize(
    "rows",
    [
        [f"{4 + at / 7:.1f},{at % 5},{'ab'[at % 2]}" for at in range(12)],
        [f"{'xyz'[at % 3]},{'pq'[at % 2]},{'ab'[at > 5]}" for at in range(12)],
        [f"{at + 3}  {at / 4} {at % 2}" for at in range(12)],
    ],
)
def test_a_file_with_no_header_keeps_its_first_row(tmp_path, rows):
    table = read(tmp_path, "\n".join(rows), "a.data")
    assert list(table) == ["column 1", "column 2", "column 3"] and len(table) == 12


@pytest.mark.parametrize("header", ["0,1,2", "name,2019,2020", "kind,400.5,401.7"])
def test_numbers_can_name_columns(tmp_path, header):
    first = "{at}" if header[0] == "0" else "n{at}" if "name" in header else "k"
    rows = "".join(f"{first.format(at=at)},{at / 4},{at * 3}\n" for at in range(12))
    assert list(read(tmp_path, f"{header}\n{rows}")) == header.split(",")


def test_spaces_part_cells_but_not_the_words_of_one_column(tmp_path):
    table = read(tmp_path, ' size  "coat colour"\n 1.5   red\n12     "dark red"\n')
    assert table.to_dict("list") == {"size": [1.5, 12], "coat colour": ["red", "dark red"]}
    assert list(read(tmp_path, "full name\nsea otter\nred fox\n")) == ["full name"]


def test_row_numbers_and_a_repeated_header_are_not_data(tmp_path):
    frame = pd.DataFrame({"a": [5, 6, 9], "b": ["x", "y", "z"]})
    assert read(tmp_path, frame.to_csv()).equals(frame)
    assert read(tmp_path, frame.to_csv(index=False) * 2).a.tolist() == [5, 6, 9] * 2
    sorted_by_class = pd.DataFrame({"Unnamed: 0": range(100), "y": [0] * 50 + [1] * 50})
    assert ns.induce(sorted_by_class, "y").size == 0


@pytest.mark.parametrize(("other", "value"), [("0,5", 2212), ("0.5", 2.212), ("x", None)])
def test_a_point_among_semicolons_is_read_as_the_other_columns_show(tmp_path, other, value):
    content = f"a;b\n2.212;{other}\n60;{other}\n"
    if value:
        assert read(tmp_path, content).a.tolist() == [value, 60]
    else:
        with pytest.raises(ns.InputError, match="thousands or decimals"):
            read(tmp_path, content)
        assert read(tmp_path, content, strict=False).a.tolist() == ["2.212", "60"]


@pytest.mark.parametrize("codes", [("007", "7", "12"), ("250.10", "250.1", "401")])
def test_codes_that_spell_one_number_stay_apart(tmp_path, codes):
    table = read(tmp_path, "code,y\n" + "".join(f"{c},{c == codes[0]}\n" for c in codes * 30))
    assert table.code.tolist() == list(codes * 30)
    assert ns.induce(table, "y").predict(table).tolist() == table.y.tolist()


def test_whole_numbers_past_the_precision_of_floats_are_cut_exactly():
    table = pd.DataFrame({"n": 2**60 + np.arange(200), "y": np.arange(200) > 150})
    assert list(map(str, ns.induce(table, "y").rules)) == [f"True :- n > {2**60 + 150}."]


@pytest.mark.parametrize("written", [None, "%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d %b %Y"])
def test_dates_are_cut_in_order(tmp_path, written):
    days = pd.Series(pd.date_range("2020-01-01", periods=400))
    table = pd.DataFrame({"day": days.dt.strftime(written) if written else days})
    ns.induce(table.assign(late=days > "2020-11-05"), "late").save(tmp_path / "t.lp")
    theory = ns.load_theory(tmp_path / "t.lp")
    assert list(map(str, theory.rules)) == ["True :- day > 2020-11-05."]
    fresh = pd.DataFrame({"day": ["1999-12-31", "2031-01-02 08:00"]})
    assert theory.predict(fresh).tolist() == [False, True]
    with pytest.raises(ns.InputError, match="should hold dates"):
        theory.predict({"day": 44_000})


def test_durations_are_cut_and_ambiguous_dates_are_named():
    hours = pd.to_timedelta(np.arange(100), "h")
    theory = ns.induce(pd.DataFrame({"stay": hours, "y": np.arange(100) > 72}), "y")
    assert list(map(str, theory.rules)) == ["True :- stay > 3 days."]
    with pytest.raises(ns.InputError, match="day or the month"):
        ns.induce(pd.DataFrame({"day": ["01/02/2024", "03/04/2024"] * 9, "y": [0, 1] * 9}), "y")


def test_a_workbook_is_read_like_its_text(tmp_path):
    clean = read(tmp_path, CLEAN).assign(code=["007", "7", "8"])
    with pd.ExcelWriter(file := tmp_path / "a.xlsx") as book:
        pd.DataFrame({"Notes": ["seen in May"]}).to_excel(book, sheet_name="about", index=False)
        clean.to_excel(book, sheet_name="animals", startrow=2)
        book.sheets["animals"]["A1"] = "Animals, as seen"
    pd.testing.assert_frame_equal(ns.read_table(file), clean)
    with pd.ExcelWriter(file, mode="a") as book:
        clean[:2].to_excel(book, sheet_name="more")
    with pytest.raises(ns.InputError, match="'animals', 'more'"):
        ns.read_table(file)
    assert len(ns.read_table(file, sheet="more")) == 2


def test_wekas_dialects_of_arff(tmp_path):
    table = read(
        tmp_path,
        "% About\n@RELATION r\n@attribute\tn\tinteger [0,9]\n@attribute c {lo, 'h%i'} % a remark\n"
        "@attribute d date \"dd/MM/yyyy'T'HH:mm\"\n@data\n0.7\t'h%i'\t03/02/2001T04:05 % why\n"
        "4, lo, ?, {5}\n{2 01/01/2000T00:00}\n",
        "a.arff",
    )
    assert table.n.tolist() == [0.7, 4, 0] and table.c.tolist() == ["h%i", "lo", "lo"]
    assert table.d[0] == pd.Timestamp("2001-02-03 04:05") and pd.isna(table.d[1])
    assert "weights of the rows" in str(ns.induce(table, "c"))
