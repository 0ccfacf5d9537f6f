import json
import subprocess
import sys

import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

import neurosym as ns


@pytest.fixture
def table(flags, tmp_path):
    table, rng = flags(300, 3), np.random.default_rng(1)
    table["code"], table["mass"] = rng.choice(["007", "7", "é"], 300), rng.random(300).round(3)
    table["Kind"] = np.select(
        [table.c0 & (table.mass > 0.4), table.code == "007"], ["01", "NA"], "x"
    )
    table.to_csv(tmp_path / "table.csv", index=False)
    return table


def test_induce_predict_and_stock_clingo_agree(cli, table, tmp_path):
    csv, theory, facts = (tmp_path / name for name in ("table.csv", "theory.lp", "facts.lp"))
    assert cli("induce", csv, "--target", "kind", "--out", theory).code == 0
    assert cli("predict", theory, csv, "--facts", facts).out.split() == table.Kind.tolist()
    line = [sys.executable, "-m", "clingo", facts, theory, "--outf=2"]
    answer = json.loads(subprocess.run(line, capture_output=True).stdout)
    expected = {f'class("{at}","{kind}")' for at, kind in enumerate(table.Kind)}
    assert set(answer["Call"][0]["Witnesses"][0]["Value"]) == expected
    part = table[table.code != "é"]
    part.to_csv(csv, index=False)
    assert json.loads(cli("predict", theory, csv, "--json").out) == part.Kind.tolist()


def test_a_spreadsheets_file_gives_the_same_theory(cli, table, tmp_path):
    clean = json.loads(cli("induce", tmp_path / "table.csv", "--target", "Kind", "--json").out)
    text = (
        table.to_csv(sep=";", decimal=",", index=False).replace("True", "yes").replace("False", "0")
    )
    (tmp_path / "saved.csv").write_text(f"\ufeffMy animals;;\n\n{text};;;;;\n", encoding="utf-8")
    assert (
        json.loads(cli("induce", tmp_path / "saved.csv", "--target", "kind", "--json").out) == clean
    )


def test_mistakes_are_one_message_and_lose_nothing(cli, table, tmp_path):
    csv = tmp_path / "table.csv"
    before = csv.read_bytes()
    for arguments, cause in [
        (("induce", csv, "--target", "Kind", "--out", csv), "another file"),
        (("induce", csv, "--target", "Kinds"), "Did you mean"),
        (("induce", tmp_path), "not a run folder"),
        (("predict", csv, csv), "line 1"),
        (("implications", csv, "--confidence", "2"), "confidence"),
    ]:
        result = cli(*arguments)
        assert result.code == 2 and cause in result.err
    assert csv.read_bytes() == before


def test_the_estimator_meets_scikit_learns_contract(table):
    check_estimator(ns.RuleClassifier(), on_skip=None)
    x = table.drop(columns="Kind")
    assert ns.RuleClassifier().fit(x, table.Kind).score(x, table.Kind) == 1
