import subprocess
import sys

import clingo
import numpy as np
import pandas as pd
import pytest

import neurosym as ns
from neurosym.core.asp import term
from neurosym.core.theory import Term
from neurosym.logic.knowledge.sources import shipped

PROGRAM = """
    isa("a","p"). isa("p","q"). isa(X,Z) :- isa(X,Y), isa(Y,Z). colour("a";"b";"c").
    holds(S,P) :- holds(S,C), isa(C,P).
    holds(S,"two") :- sample(S), #count { C : holds(S,C), colour(C) } = 2.
    holds(S,"not two") :- sample(S), #count { 1 : holds(S,"a"); 2 : holds(S,"d") } != 1.
    holds(S,"mix") :- holds(S,"d"), 2 { holds(S,"a"); holds(S,"b"); not holds(S,"c") }.
    holds(S,"w") :- sample(S), #sum { 3 : holds(S,"a"); -2 : holds(S,"b"); 1 : holds(S,"e") } > 0.
    odd(S) :- holds(S,"e"), not holds(S,"nowhere").  odd(S) :- holds(S,"b"), not holds(S,"q").
    holds(S,"even") :- sample(S), not odd(S).
    holds(S,"x") :- holds(S,"y").  holds(S,"y") :- holds(S,"z").  holds(S,"z") :- holds(S,"x").
    holds(S,"y") :- holds(S,"c").  holds(S,"e") :- holds(S,"z"), holds(S,"a").
"""


def stock(text, predicate):
    """The arguments of a predicate in the one answer set, or None if there is none."""
    control = clingo.Control(["--warn=none"])
    control.add(text)
    control.ground([("base", [])])
    with control.solve(yield_=True) as models:
        for model in models:
            atoms = (s for s in model.symbols(atoms=True) if s.name == predicate)
            return {tuple(a.string for a in symbol.arguments) for symbol in atoms}
    return None


def test_deriving_in_numpy_equals_stock_clingo(brute):
    worlds = brute.worlds(list("abcde"))
    derived = ns.Knowledge.from_text(PROGRAM).derive(worlds)
    ours = {(derived.samples[s], derived.concepts[c]) for s, c in np.argwhere(derived.table())}
    assert ours == stock(worlds.to_asp() + PROGRAM, "holds")


def test_nogoods_equal_stock_clingo(brute):
    text = PROGRAM + """
        :- holds(S,"two"), not odd(S).
        :- sample(S), 3 { holds(S,"b"); holds(S,"d"); holds(S,"q"); holds(S,"x") }.
    """  # fmt: skip
    kb, worlds = ns.Knowledge.from_text(text), brute.worlds(list("abcde"))
    column = kb.derive(worlds, helpers=True).column
    broken = np.any([n.broken(column, 32, None) for n in kb.nogoods(worlds.concepts)], axis=0)
    expected = [stock(worlds.take([at]).to_asp() + text, "holds") is None for at in range(32)]
    assert broken.tolist() == expected and 0 < broken.sum() < 32


def test_a_derived_concept_is_as_sure_as_its_best_proof():
    kb = ns.Knowledge.from_text(
        'holds(S,"p") :- holds(S,"a"), not holds(S,"b").  holds(S,"p") :- holds(S,"c").'
    )
    facts = kb.derive(ns.Facts.of([[0.9, 0.2, 0.6], [0.9, 0.5, 0.1]], list("abc")))
    assert facts.confidence[:, 3].tolist() == [80, 49] and facts.column("p").tolist() == [1, 0]


def test_the_vocabulary():
    kb = ns.Knowledge.from_text("""
        forbidden("snow").  forbidden(C) :- unused(C).  belongs("striped","zebra").
        must_not_depend("wolf",C) :- concept(C), not belongs(C,_).
        class(S,"horse") :- sample(S), not class(S,"zebra").
        class(S,"zebra") :- holds(S,"striped").
        :- class(S,K), belongs(C,K), not holds(S,C).
        :- holds(S,"snow"), not holds(S,"no detector").
        holds(S,"leak") :- label(S,"zebra").
        { holds(S,"perhaps") } :- holds(S,"snow").
    """)
    concepts = "striped", "snow"
    said = kb.ground(concepts, atoms=[("unused", "grass")])
    assert kb.forbidden == {"snow"} and said.forbidden == {"snow", "grass"}
    assert kb.atoms("belongs") == (("striped", "zebra"),)
    assert kb.atoms("must_not_depend", concepts) == (("wolf", "snow"),)
    assert list(map(str, said.rules)) == ["zebra :- striped.", "horse."]
    assert [n[:2] for n in said.nogoods] == [((Term("striped", False),), (Term("zebra"),))]
    assert not said.definitions and len(said.left_out) == 2


@pytest.mark.parametrize("name", ["Wild Horse", 'say "hi". x', "back\\slash\nn", "斑马 é", "%* a"])
def test_names_survive(name):
    kb = ns.Knowledge.from_text(f"holds(S,{term(name + '!')}) :- holds(S,{term(name)}).")
    facts = ns.Facts.of([[True]], [name], samples=[name])
    assert ns.query(facts, f"holds(S,{term(name + '!')})", kb=kb).rows == ((name,),)


def test_files_as_people_save_them_and_includes(tmp_path):
    (tmp_path / "part.lp").write_text('#include "main.lp".\nbelongs("é","zebra").')
    main = tmp_path / "main.lp"
    main.write_bytes(b'\xef\xbb\xbf% #include "no".\r\n#include "part.lp".\r\nforbidden("x").\r\n')
    kb = ns.load_knowledge([main, main])
    (tmp_path / "part.lp").unlink()
    again = ns.Knowledge.from_text(kb.text)
    assert again.atoms("belongs") == (("é", "zebra"),) and again.forbidden == {"x"}
    assert ns.load_knowledge(kb) is kb and not ns.load_knowledge(None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a.\n\nb :- a,, c.", r"my.lp:3: syntax error"),
        ("a.\nb :- a\n\n", "my.lp:2: .*full stop"),
        ("a.\np(X) :- not q(X).", "my.lp:2: unsafe.*X"),
        ("a.\np(“x”).", "my.lp:2: syntax error at '“'"),
        (":- holds(S,striped).", 'write "striped" in quotes'),
        ("a.\n#script (python)\nopen('ran', 'w')\n#end.", "my.lp:2: #script is never run"),
        ('#include "gone.lp".', "no knowledge base 'gone.lp'"),
        ("a.\nspare.\nb :- a.\n:- b.", r"clash:\s+\S+:1: a.\s+\S+:3: b :- a.\s+\S+:4: :- b.$"),
        ('holds(S,"a") :- sample(S).\n:- holds(S,"a").', r"(?s)clash:.*my.lp:1.*my.lp:2"),
    ],
)
def test_a_bad_base_names_its_file_and_line(tmp_path, text, message):
    (tmp_path / "my.lp").write_text(text)
    with pytest.raises(ns.InputError, match=message):
        ns.load_knowledge(tmp_path / "my.lp")


@pytest.mark.parametrize(
    ("limits", "message"), [(ns.Limits(0.5), "0.5 seconds"), (ns.Limits(60, 64), "64 MB")]
)
def test_endless_grounding_is_stopped(limits, message):
    with pytest.raises(ns.LimitError, match=f"limit of {message}"):
        ns.Knowledge.from_text("n(0). n(X+1) :- n(X).", limits=limits)


def test_the_child_runs_nothing_of_the_callers(tmp_path):
    (tmp_path / "work").mkdir()
    (tmp_path / "work/clingo.py").write_text("raise SystemExit('shadowed')")
    (tmp_path / "main.py").write_text(
        "import sys, neurosym as ns\n"
        "print(ns.Knowledge.from_text('p(1).').atoms('p'), 'torch' in sys.modules)"
    )
    ran = subprocess.run([sys.executable, "../main.py"], cwd=tmp_path / "work", capture_output=True)
    assert ran.stdout.decode().split() == ["((1,),)", "False"]


def test_shipped_bases_load_by_name():
    assert {"birds", "commonsense", "trains"} <= shipped().keys()
    assert all(map(ns.load_knowledge, shipped()))
    with pytest.raises(ns.InputError, match="Shipped bases: 'birds'"):
        ns.load_knowledge("bird")


def test_the_bird_base_fits_real_attributes(real_data):
    frame = pd.read_csv(real_data / "cub/image_attributes.csv")
    table = frame.filter(like="::").astype(bool)
    facts = ns.Facts.of(table, list(table), labels=frame.class_name)
    sparrow_like = ns.load_knowledge("birds").derive(facts).column("sparrow_like")
    sparrows = frame.class_name.str.contains("Sparrow")
    assert sparrows[sparrow_like].mean() > 4 * sparrows.mean()
    assert len(ns.blame(facts, "birds")[1]) < 0.02 * len(facts)
