"""The command, and the files that users bring to it."""

import json
import subprocess
import sys

import pytest

import neurosym as ns
from neurosym.cli.main import main
from neurosym.logic.induction.relational.reading import read_background, read_examples

NAME = 'a "b", c\\ (%) :- é'
QUOTED = '"' + NAME.replace("\\", "\\\\").replace('"', '\\"') + '"'
BACKGROUND = "".join(
    f"has(t{n}, c{n}). has(t{n},d{n}). % a comment\n"
    f"kind(c{n},{QUOTED if n % 2 else 'plain'}). kind(d{n},plain). tilt(c{n},{n % 7 - 3}).\n"
    for n in range(60)
)
EXAMPLES = "".join(f"{'pos' if n % 2 else 'neg'}(f(t{n})).\n" for n in range(60))


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "facts.lp").write_text(BACKGROUND, encoding="utf-8-sig", newline="\r\n")
    (tmp_path / "examples.lp").write_text(EXAMPLES)
    return ["induce", "--background", "facts.lp", "--examples", "examples.lp", "--out", "theory.lp"]


def test_stock_clingo_derives_the_positives_from_the_written_theory(
    command, tasks, tmp_path, capsys
):
    for _ in "first", "over its own result":
        with pytest.raises(SystemExit, match="0"):
            main([*command, "--json"])
        summary = json.loads(capsys.readouterr().out)
    assert summary["rules"][0]["support"] == 30
    assert summary["fidelity"]["value"] == 1
    written = (tmp_path / "theory.lp").read_text(encoding="utf-8")
    assert QUOTED in written
    assert tasks.answer_set(BACKGROUND + written) == {f"f(t{n})" for n in range(1, 60, 2)}


def test_an_edited_theory_is_not_written_over(command, tmp_path, capsys):
    edited = "f(t0).\n" + ns.induce_relational("facts.lp", "examples.lp").to_asp()
    (tmp_path / "theory.lp").write_text(edited, encoding="utf-8")
    with pytest.raises(SystemExit, match="2"):
        main(command)
    assert (tmp_path / "theory.lp").read_text(encoding="utf-8") == edited


def test_the_command_loads_no_large_library(command):
    script = f"from neurosym.cli.main import build; build()({command}, standalone_mode=False)"
    script += "\nimport sys; print(*sys.modules)"
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    loaded = set(ran.stdout.decode(errors="replace").splitlines()[-1].split())
    assert "neurosym.logic.induction.relational.learn" in loaded
    assert not loaded & {"torch", "pandas", "scipy", "numba", "clingo"}


def test_flat_facts_are_read_as_clingo_reads_them():
    def rows(text):
        facts = read_background(text, ns.Limits())
        return {(s, *t[at : at + s[1]]) for s, t in facts.items() for at in range(0, len(t), s[1])}

    assert rows(BACKGROUND) == rows(BACKGROUND + "#const unused=1.\n")
    as_program = read_examples(EXAMPLES + "%* a block *%\n", ns.Limits())
    assert read_examples(EXAMPLES, ns.Limits()) == as_program


def test_rules_of_the_background_can_be_cited():
    extra = "marked(T) :- has(T,C), not kind(C,plain).\n"
    assert ns.induce_relational([BACKGROUND, extra], EXAMPLES).rules[0].text == "f(A) :- marked(A)."


def test_given_held_out_examples_take_no_part():
    flipped = "pos(f(t0)). neg(f(t1)). pos(f(t3)). pos(f(t5))."
    theory = ns.induce_relational(BACKGROUND, EXAMPLES, held_out=flipped)
    assert (theory.fidelity.value, theory.held_out, theory.training_fidelity) == (0.5, 4, 1)


@pytest.mark.parametrize(
    ("background", "examples", "message"),
    [
        ("p(a).\nq(b,1.5).\n", EXAMPLES, ":2: syntax error"),
        ("#script (python)\nprint(1)\n#end.\n", EXAMPLES, "never run"),
        ("{ p(a) }.\n", EXAMPLES, r"p\(a\) holds in only some"),
        ("p(a).\n:- p(a).\n", EXAMPLES, "inconsistent"),
        ("p(a,3000000000).\n", EXAMPLES, "32-bit"),
        ("f(t1).\n", EXAMPLES, "already has atoms of f/1"),
        ("n(0). n(X+1) :- n(X).\n", EXAMPLES, "limit of 1 seconds"),
        ("lost.lp", EXAMPLES, "no file 'lost.lp'"),
        (BACKGROUND, "pos(f(t1)).", "no neg"),
        (BACKGROUND, "f(t1).", "has no example"),
        (BACKGROUND, "pos(t1). neg(t2).", "an atom with arguments"),
        (BACKGROUND, "pos(f(t1)). neg(g(t2)).", "one predicate at a time"),
    ],
    ids=range(12),
)
def test_a_mistake_is_named(background, examples, message):
    limits = ns.Limits(seconds=1 if "n(0)" in background else 20)
    with pytest.raises(ns.NeurosymError, match=message):
        ns.induce_relational(background, examples, limits=limits)


@pytest.mark.parametrize("background", [BACKGROUND, "% nothing\n"], ids=["other", "empty"])
def test_examples_that_the_facts_do_not_mention_are_pointed_out(background):
    theory = ns.induce_relational(background, EXAMPLES.replace("(t", "(train"))
    assert "spelt the same way: train0" in str(theory)
