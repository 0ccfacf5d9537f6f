"""What goes on the page, for every kind of input and at any size."""

import re
from dataclasses import replace
from html import unescape

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

import neurosym as ns
from neurosym.core.theory import Rule, Score, Term, Theory
from neurosym.logic.knowledge.base import Knowledge
from neurosym.network.model import Network
from neurosym.report import exhibits, page
from neurosym.report.budget import Budget
from neurosym.report.overview import overview_page

SMALL = Budget(samples=12, passes=4)


def audit_page(audit, *budget):
    return page.audit_page(audit.subject(), "run", *budget).html


def words(html):
    return " ".join(unescape(re.sub(r"<[^>]*>", "", html)).split())


@pytest.fixture(scope="module")
def tabular():
    """Sixty concepts, of which the first two decide. The model makes no errors."""
    inputs = (torch.rand(300, 60, generator=torch.Generator().manual_seed(0)) < 0.5).float()
    model = nn.Sequential(nn.Identity(), nn.Linear(60, 2))
    with torch.no_grad():
        model[1].weight.zero_()
        model[1].weight[1, :2], model[1].bias[:] = 4, torch.tensor([0, -6])
    table = pd.DataFrame(inputs.bool().numpy()).add_prefix("c")
    return ns.audit(model, (inputs, model(inputs).argmax(1)), (inputs, table), discover=False)


def test_repaired_rules_that_still_cite_the_shortcut_come_with_a_caution(planted):
    audit, names = planted.audit, planted.names
    assert audit.diagnosis.repair.concepts == (names.stamp,)
    assert "still cite" not in repr(audit) + planted.page.read_text("utf-8")
    unchanged = replace(audit, repaired_theory=audit.theory)
    for text in repr(unchanged), words(audit_page(unchanged)):
        assert f"still cite {names.stamp}" in text


def test_no_folder_of_the_author_is_named(planted):
    text = planted.page.read_text("utf-8")
    assert "private home" not in text and str(planted.folder.parent) not in text
    assert "1 photo could not be read: 'photos/<i>400.png'" in words(text)


@pytest.mark.parametrize(
    ("spec", "shown"),
    [
        ("hf:google/vit-base-patch16-224", "hf:google/vit-base-patch16-224"),
        ("/home/someone/net.py:build", "net.py:build"),
        ("hf:/home/someone/tuned/", "tuned"),
        (r"C:\Users\someone\net.py:build", "net.py:build"),
    ],
)
def test_a_model_is_named_without_its_folder(tabular, spec, shown):
    network = replace(tabular.seen.network, reference={"spec": spec})
    text = audit_page(replace(tabular, seen=replace(tabular.seen, network=network)), SMALL)
    assert f"Audit of <b>{shown}</b>" in text and "someone" not in text


def test_plain_tensors_need_no_pictures_and_the_page_says_what_it_left_out(tabular, visit):
    shown = visit(audit_page(tabular, replace(SMALL, listed=100, concepts=48)))
    assert shown.locator("img").count() == 0
    left_out = shown.inner_text("#left-out")
    assert "100 of the 300 samples" in left_out and "48 of the 60 concepts" in left_out
    assert shown.locator("[data-find=concept]").count() == 60


def test_a_row_of_a_table_is_shown_by_its_cells(visit):
    model = nn.Linear(2, 2)
    model.weight.data, model.bias.data = torch.tensor([[0.0, 0], [1, 0]]), torch.tensor([50.5, 0])
    table = pd.DataFrame({"age": range(100), "<b>size": [0.5, 1.5] * 50})
    audit = ns.audit(model, table.assign(label=(table["age"] > 45) * 1), show_progress=False)
    shown = visit(audit_page(audit))
    assert shown.inner_text("#question-0 mark").startswith("age ")
    shown.click("#gallery .tile")
    age, size = shown.locator(".cells dd").all_inner_texts()
    assert shown.locator(".cells dt").all_inner_texts() == ["age", "<b>size"]
    assert 45 < int(age) <= 50 and float(size) == table["<b>size"][int(age)]


def test_arrays_are_offered_no_change_that_needs_the_network(tabular, visit):
    (activations,), logits = (
        tabular.seen.captured.activations.values(),
        tabular.seen.captured.logits,
    )
    audit = ns.audit_arrays(activations[:, :6], logits, tabular.facts.labels, show_progress=False)
    shown = visit(audit_page(audit, SMALL))
    assert "takes the network itself" in shown.inner_text("#reliances")
    shown.click(".concept")
    assert shown.locator("dialog .tile").count() and not shown.locator("[aria-pressed]").count()


def test_several_outputs_have_a_page_that_leads_to_each(planted, tabular):
    audits = [("<a>", tabular.summary(), "a/report.html"), ("b", planted.audit.summary(), "b")]
    text = words(overview_page(audits))
    assert "1 of the 2 outputs takes" in text and text.index("b shortcut") < text.index("<a>")


def test_an_unreachable_class_is_said_to_be(tabular):
    never = Knowledge.from_text(':- holds(S,"c0"), holds(S,"c1").')
    assert "No change of concepts that the knowledge" in audit_page(
        replace(tabular, knowledge=never), SMALL
    )


def test_a_theory_of_scores_or_of_one_class_renders(tabular):
    scores = Score("1", (Term("c0", weight=2), Term("c1", weight=2)), -3), Score("0")
    assert "The highest score decides" in audit_page(
        replace(tabular, theory=Theory((), scores)), SMALL
    )
    assert "in every case" in audit_page(replace(tabular, theory=Theory((), scores[1:])), SMALL)


def test_many_rules_are_cut_and_counted(tabular):
    rules = tuple(
        Rule("1", (Term(f"c{at % 60}"), Term(f"c{at // 60}", False)), 2) for at in range(200)
    )
    text = audit_page(replace(tabular, theory=Theory(rules, (Score("0"),))), SMALL)
    assert text.count('data-find="rule"') == 60 and "60 of the 201 rules" in text


def test_the_budget_is_bounded_and_a_page_that_is_too_large_shrinks(planted, monkeypatch):
    assert Budget.of(10**4, 0) != Budget.of(10**3, 0)
    assert Budget.of(10**8, 10**6) == Budget.of(10**4, 100)
    most = planted.page.stat().st_size * 2 // 3
    monkeypatch.setattr(page, "MOST_BYTES", most)
    text = audit_page(planted.audit)
    assert len(text.encode()) <= most and "of the 400 samples" in text


def test_a_warm_cache_needs_no_pass_and_gives_the_same_page(planted, monkeypatch):
    monkeypatch.setattr(exhibits, "concept_maps", lambda *_: pytest.fail("drawn again"))
    assert audit_page(planted.audit) == planted.page.read_text("utf-8")


def test_a_network_without_gradients_still_gets_its_page(planted, monkeypatch):
    monkeypatch.setenv("NEUROSYM_CACHE_GB", "0")
    module = planted.audit.seen.network.module
    with module[-2].register_forward_hook(lambda _, __, output: output.detach()):
        text = audit_page(planted.audit, SMALL)
    assert "heat maps could not be drawn" in text and '"veil":' not in text


def test_a_photo_that_has_gone_is_left_out(planted):
    shown = re.search(r'data-row="(\d+)"', planted.page.read_text("utf-8"))[1]
    file = planted.audit.seen.captured.samples.file(int(shown))
    moved = file.rename(file.with_suffix(".moved"))
    try:
        assert "1 picture could no longer be read" in words(audit_page(planted.audit, SMALL))
    finally:
        moved.rename(file)


def test_discovered_concepts_show_their_patches(planted):
    seen = planted.audit.seen
    audit = ns.audit(seen.network, seen.captured.samples.take(np.arange(45)), show_progress=False)
    patched = [concept for concept in audit.bank if concept.details.get("patches")]
    pictures = page.audit_page(audit.subject(), budget=SMALL).pictures
    assert patched and all(pictures[c.name]["title"] == "Its typical patches" for c in patched)


class Words(nn.Module):
    """A bag of words for which `great` is all that counts."""

    VOCABULARY = ("[UNK]", "great", "dull", "zorp", "the", "film", "plot", "was", "very", "so")

    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding.from_pretrained(torch.eye(len(self.VOCABULARY)))
        self.head = nn.Linear(len(self.VOCABULARY), 2)
        with torch.no_grad():
            self.head.weight.zero_()
            self.head.weight[1, 1], self.head.bias[:] = 4, torch.tensor([0, -2])

    def forward(self, input_ids, attention_mask, **_):
        return self.head((self.embed(input_ids) * attention_mask[..., None]).sum(1))


def test_texts_are_shown_with_the_words_that_carry_a_concept(visit):
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import PreTrainedTokenizerFast

    inner = Tokenizer(models.WordLevel({w: at for at, w in enumerate(Words.VOCABULARY)}, "[UNK]"))
    inner.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=inner, unk_token="[UNK]")
    rng, filler = np.random.default_rng(0), [*Words.VOCABULARY[3:], "<script>alert(1)</script>"]
    texts = [
        " ".join(rng.permutation([*rng.choice(filler, 5), word])) for word in ["great", "dull"] * 90
    ]
    examples = {"praise": texts[120::2], "blame": texts[121::2]}
    model = Network(Words().eval(), classes=("bad", "good"), tokenizer=tokenizer)
    audit = ns.audit(model, (texts[:120], ["good", "bad"] * 60), examples, discover=False)
    shown = visit(audit_page(audit))
    for name, word in ("praise", "great"), ("blame", "dull"):
        shown.locator(".concept", has_text=name).click()
        marked = shown.locator("dialog mark.m4").all_inner_texts()
        assert set(marked) & set(Words.VOCABULARY) == {word}
        shown.click("[data-close]")
    assert set(shown.locator("#gallery .words").all_inner_texts()) <= set(texts[:120])
    assert shown.locator("script").count() == 2
