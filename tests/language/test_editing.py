import copy

import numpy as np
import pytest
import torch

import neurosym as ns
from neurosym.language.editing.keys import key_statistics
from neurosym.language.engine.prompts import score_prompts
from neurosym.language.engine.transformer import as_transformer
from neurosym.language.prompt import Prompt
from neurosym.logic.knowledge.base import Knowledge

KB = """
prompt("city", "The {} is in").  prompt("country", "The {} lies in the country").
given(("Louvre"; "Tate"), "city", "Paris").  given("Forum", "city", "Rome").
given("Munch", "city", "Oslo").
in("Paris", "France").  in("Rome", "Italy").  in("Oslo", "Norway").
fact(S, "country", C) :- fact(S, "city", X), in(X, C).
"""
EDIT = "The {} is in", "Louvre", "Rome"


def answer(model, tokenizer, text):
    logits = model(**tokenizer(text, return_tensors="pt")).logits
    return tokenizer.decode(logits[0, -1].argmax())


def same_weights(a, b):
    return all(map(torch.equal, a.state_dict().values(), b.state_dict().values()))


@pytest.fixture(scope="module")
def edited(taught):
    model, tokenizer, corpus = taught
    return ns.edit_fact(model, tokenizer, *EDIT, corpus=corpus)


def test_an_edit_is_rank_one_and_changes_its_fact_alone(taught):
    model, tokenizer, corpus = taught
    original = copy.deepcopy(model)
    edited = ns.edit_fact(model, tokenizer, *EDIT, corpus=corpus)
    assert type(edited) is type(model) and same_weights(model, original)
    assert all(weight.grad is None for weight in model.parameters()) and not ns.edits_of(model)
    cities = [answer(edited, tokenizer, f"The {s} is in") for s in ("Louvre", "Tate", "Munch")]
    assert cities == ["Rome", "Paris", "Oslo"]
    changes = [new - old for new, old in zip(edited.parameters(), model.parameters(), strict=True)]
    (change,) = (one for one in changes if one.any())
    assert torch.linalg.matrix_rank(change, rtol=1e-4) == 1


@pytest.mark.parametrize("family", ["llama", "bert"])
def test_an_answer_of_several_tokens_becomes_likelier_in_other_families(tiny, taught, family):
    model, tokenizer = tiny(family)
    prompt = Prompt("The {} is in", "Louvre", "New York")
    edited = ns.edit_fact(model, tokenizer, *vars(prompt).values(), corpus=taught[2])
    old, new = (score_prompts(as_transformer(m, tokenizer), [prompt])[0] for m in (model, edited))
    (edit,) = ns.edits_of(edited)
    assert new > old + 1
    assert (edit.before, edit.after) == pytest.approx(
        (float(old.exp()), float(new.exp())), rel=0.02
    )


def test_edits_are_saved_applied_and_undone_exactly(taught, edited, tiny, tmp_path):
    model, tokenizer, corpus = taught
    twice = ns.edit_fact(edited, tokenizer, "The {} is in", "Munch", "Paris", corpus=corpus)
    ns.save_edits(twice, file := tmp_path / "edits.safetensors")
    assert same_weights(ns.apply_edits(model, file), twice)
    assert same_weights(ns.undo_edit(twice), edited)
    assert same_weights(ns.undo_edit(ns.undo_edit(twice, 0)), model)
    with pytest.raises(ns.InputError, match="already has"):
        ns.apply_edits(edited, file)
    with pytest.raises(ns.InputError, match="another model"):
        ns.apply_edits(tiny("gpt2", seed=1)[0], file)
    with pytest.raises(ns.InputError, match="no such edit"):
        ns.undo_edit(model)


def test_training_after_an_edit_is_not_thrown_away(edited):
    assert ns.undo_edit(copy.deepcopy(edited).bfloat16()).dtype == torch.bfloat16
    trained = copy.deepcopy(edited)
    trained.get_submodule(ns.edits_of(edited)[0].module).weight.data += 1e-3
    with pytest.raises(ns.InputError, match="have changed since they were edited"):
        ns.undo_edit(trained)


def test_cached_statistics_belong_to_their_weights_and_corpus(tiny):
    one, other = (as_transformer(tiny("gpt2", seed=seed)) for seed in (0, 1))
    texts = ["the cat is good", "a dog"]
    first = key_statistics(one, 1, texts)
    assert torch.equal(first, key_statistics(one, 1, texts))
    assert not torch.allclose(first, key_statistics(other, 1, texts))
    assert not torch.allclose(first, key_statistics(one, 1, texts[:1]))


def test_contradictions_are_those_of_the_models_own_answers(taught, edited):
    model, tokenizer, _ = taught
    found = ns.check_edit(model, edited, tokenizer, Knowledge.from_text(KB))
    table = found.table.set_index(["subject", "relation"])
    changed = table[table["should"] == "change"]["expected"].to_dict()
    assert changed == {("Louvre", "city"): "Rome", ("Louvre", "country"): "Italy"}
    assert table.loc["Louvre", "city"]["verdict"] == "followed"
    assert table.loc["Tate", "city"]["verdict"] == "kept" and len(table) == 8
    endings = {"city": "is in", "country": "lies in the country"}
    for row in found.table.itertuples():
        among = sorted(set(table.xs(row.relation, level=1)["expected"]))
        batch = tokenizer(f"The {row.subject} {endings[row.relation]}", return_tensors="pt")
        says = among[edited(**batch).logits[0, -1, tokenizer.convert_tokens_to_ids(among)].argmax()]
        assert row.after == says
        assert (row.Index in found.contradictions.index) == (says != row.expected)


def test_a_stale_fact_and_a_damaged_one_are_listed(taught, edited):
    model, tokenizer, _ = taught
    rule = 'fact("Tate", "city", X) :- fact("Louvre", "city", X).'
    tied = KB.replace('("Louvre"; "Tate")', '"Louvre"') + rule
    found = ns.check_edit(model, edited, tokenizer, Knowledge.from_text(tied))
    assert ("contradiction", "Tate", "city", "stale") in found.atoms()
    assert "Tate, city: says Paris, but should say Rome" in str(found)
    apart = """prompt("origin", "a . The {} is in").
    given("Louvre", "origin", "Paris").  given("Forum", "origin", "Rome")."""
    found = ns.check_edit(model, edited, tokenizer, Knowledge.from_text(KB + apart))
    assert ("contradiction", "Louvre", "origin", "damaged") in found.atoms()


@pytest.mark.parametrize(
    ("kb", "cause"),
    [
        (KB.replace("The {} is in", "The {} was in"), "has no prompt"),
        (KB + 'fact("Louvre", "city", "Paris").', "still has 'Paris'"),
        (KB + ':- fact("Louvre", "country", "Italy").', "inconsistent"),
    ],
)
def test_a_base_that_cannot_take_the_edit_says_why(taught, edited, kb, cause):
    with pytest.raises(ns.InputError, match=cause):
        ns.check_edit(taught[0], edited, taught[1], Knowledge.from_text(kb))


def test_half_precision_is_followed(taught):
    model, tokenizer, corpus = taught
    half = copy.deepcopy(model).bfloat16()
    edited = ns.edit_fact(half, tokenizer, *EDIT, corpus=np.array(corpus))
    assert (
        edited.dtype == torch.bfloat16 and answer(edited, tokenizer, "The Louvre is in") == "Rome"
    )
    assert same_weights(ns.undo_edit(edited), half)


def test_an_edit_that_cannot_raise_its_answer_is_refused(taught):
    """With its last norm at zero, this model gives the same answer whatever its blocks write."""
    model, tokenizer, corpus = copy.deepcopy(taught[0]), *taught[1:]
    model.transformer.ln_f.weight.data.zero_()
    model.transformer.ln_f.bias.data[:] = 0
    with pytest.raises(ns.InputError, match="No edit was made"):
        ns.edit_fact(model, tokenizer, *EDIT, corpus=corpus)
