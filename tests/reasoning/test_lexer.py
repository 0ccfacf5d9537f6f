import clingo
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import neurosym as ns
from neurosym.logic.lexer import code_of

PIECES = ["%*", "*%", "%", "*", "\n", " ", "a.", "b.", 'c("%*").', 'd("*%").', '"', "#!"]


def facts(program):
    control = clingo.Control(logger=lambda *_: None)
    try:
        control.add(program)
        control.ground([("base", [])])
    except RuntimeError:
        return None
    return {str(atom.symbol) for atom in control.symbolic_atoms}


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join))
def test_comments_end_where_clingo_ends_them(program):
    try:
        code = code_of(program, "p")
    except ns.InputError:
        assert facts(program) is None
    else:
        assert facts(code) == facts(program)


def test_an_include_inside_nested_comments_is_not_applied(tmp_path):
    (tmp_path / "more.lp").write_text("size(2).")
    (file := tmp_path / "kb.lp").write_text('%* a %* b *%\n#include "more.lp".\n*% size(1).')
    assert ns.load_knowledge(file).atoms("size") == ((1,),)


@pytest.mark.parametrize(
    "number", ["3000000000", "0xFFFFFFFF", "10**10", "3*1000000000", "-2000000000-2000000000"]
)
def test_numbers_past_32_bits_are_refused(number):
    with pytest.raises(ns.InputError, match="32-bit"):
        ns.Knowledge.from_text(f"size({number}).")


def test_large_numbers_may_stand_in_names_and_comments_but_not_in_goals():
    kb = ns.Knowledge.from_text('size("3000000000",2147483647,x3000000000). % 3000000000')
    assert kb.atoms("size") == (("3000000000", 2**31 - 1, "x3000000000"),)
    with pytest.raises(ns.InputError, match="32-bit"):
        ns.query(ns.Facts.of([[0.9]], ["a"]), "confidence(S,C,P), P < 3000000000")
