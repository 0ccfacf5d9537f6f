import io
import json
import re
import subprocess
import sys

import pytest

EDGES = "HasA zebra stripe", "AtLocation zebra snow", "IsA zebra equine", "IsA equine animal"


@pytest.fixture
def conceptnet(tmp_path):
    rows = ("/a/x\t/r/{}\t/c/en/{}\t/c/en/{}\t{{}}\n".format(*edge.split()) for edge in EDGES)
    (tmp_path / "edges.csv").write_text("".join(rows))
    return tmp_path / "edges.csv"


def test_explain(cli, run):
    assert (
        "zebra because striped is present and dotted is absent" in cli("explain", run, "img_1").out
    )
    change = json.loads(cli("explain", run, "img_3", "--why-not", "zebra", "--json").out)
    assert change["literals"] == {"dotted": False} and change["guarantee"] == "cheapest"
    fewest = cli("explain", run, "img_3", "--why-not", "zebra", "--smallest", "--json")
    assert json.loads(fewest.out)["guarantee"] == "smallest"
    every = json.loads(cli("explain", run, "img_1", "--why-not", "horse", "--all", "--json").out)
    assert [one["literals"] for one in every["explanations"]] == [
        {"dotted": True},
        {"striped": False},
    ]
    assert (
        "There are more" in cli("explain", run, "img_1", "--why-not=horse", "--all", "--most=1").out
    )


def test_a_confidence_says_whether_the_concept_was_seen_or_not(cli, run):
    assert re.search(r"detected: striped \d+%, not dotted \d+%", cli("explain", run, "img_1").out)
    assert "detected: dotted " in cli("explain", run, "img_3", "--why-not", "zebra").out


def test_explain_a_row_of_a_table(cli, run, tmp_path):
    (tmp_path / "t.csv").write_text("striped,dotted,hooves,kind\nyes,no,no,a\nno,no,yes,b\n")
    result = cli("explain", run / "theory.lp", 1, "--table", tmp_path / "t.csv")
    assert result.out.startswith("Sample 1 is classed as horse because hooves is present and")


def test_knowledge_binds_columns_that_the_theory_does_not_read(cli, run, tmp_path):
    (tmp_path / "t.csv").write_text("striped,dotted,hooves,wet,mass\nno,no,no,yes,500\n")
    (tmp_path / "k.lp").write_text(':- holds(S,"striped"), holds(S,("wet";"mass > 480")).')
    arguments = run / "theory.lp", 0, "--table", tmp_path / "t.csv", "--why-not", "zebra", "--json"
    change = json.loads(cli("explain", *arguments, "--kb", tmp_path / "k.lp").out)
    assert change["literals"] == {"striped": True, "wet": False, "mass > 480": False}
    assert "no row '1'" in cli("explain", run / "theory.lp", 1, *arguments[2:]).err
    assert "--table" in cli("explain", run / "theory.lp", 0).err


def test_induce_keeps_to_the_runs_knowledge(cli, run):
    (run / "knowledge.lp").write_text('class(S,"other") :- holds(S,"snow").')
    assert cli("induce", run).out.startswith("other :- snow.")
    assert "is a folder" in cli("induce", run, "--out", run).err


def test_out_replaces_only_an_earlier_result_of_its_kind(cli, run, tmp_path):
    assert "part of a run" in cli("induce", run, "--out", run / "theory.lp").err
    out = tmp_path / "mine.lp"
    assert [cli("induce", run, "--out", out).code for _ in range(2)] == [0, 0]
    edited = out.read_text().replace('"other"', '"quagga"')
    for mine in edited, 'belongs("zebra","striped").':
        out.write_text(mine)
        for command in (
            ("induce", run, "--out"),
            ("induce", run, "--facts"),
            ("implications", run, "--out"),
        ):
            assert "exists" in cli(*command, out).err and out.read_text() == mine
    out.write_text("weights")
    given = "--model", "net.py:build", "--data", tmp_path, "--out", out
    assert "not a bottleneck" in cli("bottleneck", "fit", *given).err


def test_help_groups_the_commands(cli):
    text = cli("--help").out
    titles = [line.strip("╭─╮ ") for line in text.splitlines() if line.startswith("╭")]
    assert titles[-1] == "Single methods"
    assert [title.split()[0] for title in titles[1:4]] == ["Explain", "Induce", "Debug"]
    assert "predict" in text.split("Induce rules")[1].split("╰")[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["explain", "img1"], "Did you mean"),
        (["explain", "img_1", "--why-not", "unicorn"], "no class 'unicorn'"),
        (["explain", "img_2", "--why-not", "zebra", "--fixed", "striped", "--all"], "No change"),
        (["query", "sample(S)", "--kb", "nowhere.lp"], "no knowledge base"),
        (["query", 'used("stripd")'], "Did you mean 'striped'"),
        (["prove", "img_1", "wings"], "no class or concept"),
        (["suspects"], "Give --kb"),
    ],
)
def test_a_mistake_is_one_message(cli, run, arguments, message):
    result = cli(arguments[0], run, *arguments[1:])
    assert (result.code, result.out) == (2, "") and message in result.err


def test_query(cli, run):
    goal = 'holds(S,"striped"), not label(S,"zebra")'
    assert cli("query", run, goal).out == "S = img_5\n1 answer.\n"
    assert json.loads(cli("query", run, goal, "--kb", "trains", "--json").out)["count"] == 1


def test_query_a_folder_that_holds_only_facts(cli, zoo, tmp_path):
    zoo.facts.save(tmp_path / "facts.safetensors")
    assert cli("query", tmp_path, "used(C)").out == "C = striped\n1 answer.\n"


def test_the_prompt_goes_on_after_a_mistake(cli, run, monkeypatch):
    goals = 'class("img_1",K).\n\n% a comment\nnonsense(\nused("snow")\nquit\nsample(S)\n'
    monkeypatch.setattr(sys, "stdin", io.StringIO(goals))
    result = cli("query", run)
    assert (result.code, result.out) == (2, "K = zebra\n1 answer.\nno\n")
    assert "syntax error" in result.err


def test_the_runs_own_knowledge_is_used(cli, run):
    (run / "knowledge.lp").write_text(
        'holds(S,"patterned") :- holds(S,("striped";"dotted")).\n'
        'holds(S,"snow") :- holds(S,"winter").\n'
        ':- holds(S,"striped"), holds(S,"dotted").'
    )
    result = cli("query", run, 'N = #count { S : holds(S,"patterned") }')
    assert result.out.startswith("N = 4") and "1 of 5 samples break" in result.err
    assert "dotted: the likely error in 1" in cli("suspects", run).out
    assert "in truth dotted is absent" in cli("suspects", run, "img_3").out
    assert "striped  [detected, 97%]" in cli("prove", run, "img_1", "patterned").out
    assert cli("hypothesize", run, "img_4", "snow").out == "Assuming winter would explain snow.\n"


def test_common_sense(cli, run, conceptnet, tmp_path):
    out = tmp_path / "sense.lp"
    marked = cli("commonsense", run, "--conceptnet", conceptnet, "--out", out).out
    assert "supported: zebra :- striped" in marked and "unsupported: horse :- hooves." in marked
    for source in ["--conceptnet", conceptnet], ["--kb", out]:
        goal = 'kind_of(S,"animal"), scenery(C,"zebra"), holds(S,C)'
        assert cli("query", run, goal, "--kb", "commonsense", *source).out.startswith(
            "S = img_3, C"
        )
    assert cli("commonsense", run, "--conceptnet", conceptnet, "--out", out).code == 2


def test_reasoning_imports_nothing_slow(run):
    script = (
        "import sys\nfrom neurosym.cli.main import build\n"
        "for words in ['explain', 'img_1'], ['query', 'class(S,K)']:\n"
        "    build()([words[0], sys.argv[1], words[1]], standalone_mode=False)\n"
        "print({'torch', 'pandas', 'scipy', 'numba', 'sklearn', 'sympy'} & sys.modules.keys())"
    )
    ran = subprocess.run([sys.executable, "-c", script, run], capture_output=True, text=True)
    assert ran.stdout.endswith("5 answers.\nset()\n")
