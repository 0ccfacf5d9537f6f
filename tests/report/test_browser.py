"""The report as its readers use it, in Chromium."""

import base64
import copy
import io
import json
import re
import shlex
import shutil
from dataclasses import replace
from urllib.parse import quote, unquote

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import neurosym as ns
from neurosym.core.objects import Objects
from neurosym.core.theory import Rule, Score, Term, Theory
from neurosym.report.budget import Budget
from neurosym.report.page import audit_page

OPEN = "dialog[open]"
SMALL = Budget(samples=40, passes=0)


def rows_of(tiles):
    links = tiles.evaluate_all("all => all.map(a => a.hash)")
    return [int(re.search(r"(\d+)\.png", unquote(link))[1]) for link in links]


def changed(planted, **parts):
    """A small page of the planted audit, with some parts of its diagnosis in place of its own."""
    subject = planted.audit.subject()
    summary = {**subject.summary, "diagnosis": {**subject.diagnosis, **parts}}
    return audit_page(replace(subject, summary=summary), budget=SMALL).html


def is_on_screen(element):
    return element.evaluate(
        """e => { const box = e.getBoundingClientRect();
        return box.left >= 0 && box.top >= 0 && box.right <= innerWidth && box.bottom <= innerHeight
            && e.scrollWidth <= Math.max(e.clientWidth, box.width) + 1; }"""
    )


def listed(page):
    return int(page.inner_text("#shown").split()[0])


@pytest.fixture
def copied(planted, tmp_path):
    """The page of a run that a test may change, in a folder that needs quoting."""
    return shutil.copytree(planted.page.parent, tmp_path / "it's a run") / "report.html"


@pytest.fixture
def run_shown(cli):
    def run(code):
        program, *arguments = shlex.split(code.inner_text())
        result = cli(*arguments)
        assert program == "neurosym" and result.code == 0, result.err

    return run


def test_the_finding_comes_first_and_hostile_names_stay_text(planted, visit):
    page, names = visit(planted.page), planted.names
    assert planted.audit.diagnosis.shortcuts[0].concept == names.stamp
    assert page.inner_text("h1") == planted.audit.diagnosis.finding
    assert page.locator(".verdict dt").all_text_contents() == [
        "Found",
        "How sure",
        "Repair",
        "Next",
    ]
    assert all(name in page.inner_text("main") for name in vars(names).values())
    page.click("#gallery .tile")
    assert page.evaluate("window.struck") is None
    assert page.locator("svg, i:not(.bar i), img[onerror]").count() == 0
    assert page.locator("script").count() == 2


def test_pictures_load_links_lead_somewhere_and_cited_concepts_have_thumbnails(planted, visit):
    page = visit(planted.page)
    decoded = "Promise.all([...document.images].map(i => i.decode())).then(all => all.length)"
    assert page.evaluate(decoded) > 100
    lost = """[...document.links].map(a => parse(a.hash).target).filter(target => {
        const [what, name] = target.split(/\\/(.*)/s);
        return !({sample: byKey, concept: column}[what]?.has(name) ?? byId(target)); })"""
    assert page.evaluate(lost) == []
    bare = """all("a.chip").filter(chip =>
        !getComputedStyle(chip.querySelector(".thumb")).backgroundImage.includes("data:")).length"""
    assert page.locator("#rules a.chip").count() and page.evaluate(bare) == 0


def test_a_concept_shows_both_sides_of_its_threshold_and_its_pictures_enlarge(planted, visit):
    audit, stamp = planted.audit, planted.names.stamp
    page = visit(planted.page, f"#concept/{quote(stamp)}")
    at = audit.bank.names.index(stamp)
    scores = audit.bank.scores(audit.seen.captured.activations)[:, at]
    holds, order = audit.facts.column(stamp), np.argsort(scores).tolist()
    cut = int((~holds).sum())

    def strip(title):
        return page.locator(f"{OPEN} .strips > div", has_text=title).locator("a.tile")

    assert rows_of(strip("Just above")) == order[cut : cut + 6]
    assert rows_of(strip("Just below")) == order[cut - 6 : cut][::-1]
    assert holds[rows_of(strip("does not hold"))].tolist() == [False] * 6
    shown = [int(text[:-2]) for text in strip("Just above").locator(".score").all_text_contents()]
    assert shown == audit.facts.confidence[order[cut : cut + 6], at].tolist()
    own = audit.facts.labels == planted.names.yes
    assert f"{(own & ~holds).sum()} without" in page.inner_text(".by-class")
    small = strip("Just above").first.bounding_box()["width"]
    strip("Just above").first.click()
    assert page.locator(f"{OPEN} .views img").first.bounding_box()["width"] > 1.9 * small


def test_the_worst_class_and_the_confusion_matrix_lead_to_their_errors(planted, visit):
    page, samples = visit(planted.page), planted.audit.tables()["samples"]
    worst = samples.groupby("label")["correct"].mean().dropna().idxmin()
    errors = samples.index[(samples["label"] == worst) & ~samples["correct"].fillna(True)]
    assert page.inner_text("#classes tbody td").startswith(worst)
    for link in "#classes tbody a", "#matrix .miss a":
        assert page.inner_text(link) == str(len(errors))
        page.click(link)
        assert sorted(rows_of(page.locator("#gallery .tile"))) == errors.tolist()
        assert is_on_screen(page.locator("#shown"))


def test_a_confusion_is_shown_between_right_answers_of_both_classes(planted, visit):
    card, samples = visit(planted.page).locator("#confusion-0"), planted.audit.outcomes()
    strips = [samples.iloc[rows_of(one.locator(".tile"))] for one in card.locator(".strip").all()]
    (a, b), *others = (set(zip(s["label"], s["predicted"], strict=True)).pop() for s in strips)
    assert a != b and others == [(a, a), (b, b)]
    assert planted.names.stamp in card.locator(".chip").all_inner_texts()


def test_the_summary_says_what_was_scored_and_how_labels_were_matched(planted, visit):
    page = visit(planted.page)
    assert "380 of 400 samples scored" in page.inner_text(".eyebrow")
    said = page.inner_text("#scoring")
    assert "20 samples are not scored, since the model has no class horse" in said
    assert "“plain” was matched to output 0, “ordinary, plain”" in said
    assert "plain to ordinary" in repr(planted.audit)


def test_limits_give_the_counts_of_the_facts(planted, visit):
    names, frame = planted.names, planted.audit.facts.to_frame().query("label != 'horse'")
    page = visit(changed(planted, confounds=[{"concept": names.stamp, "target": names.yes}]))
    counts = pd.crosstab(frame["label"] == names.yes, frame[names.stamp]).to_numpy()
    assert page.locator("#confounds td.number").all_inner_texts() == [
        f"{counts[1, 0]} of {counts[1].sum()}",
        f"{counts[0, 1]} of {counts[0].sum()}",
    ]


def test_a_costly_repair_leads_with_its_gain_its_cost_and_any_doubt(planted, visit):
    diagnosis = copy.deepcopy(planted.audit.diagnosis.summary())
    for key, values in ("worst_group", (0, 0.62, 0.62)), ("accuracy", (0.9, 0.74, -0.16)):
        parts = zip(("before", "after", "change"), values, strict=True)
        diagnosis["repair"][key] = {k: {"value": v, "low": v, "high": v} for k, v in parts}
    diagnosis["reliances"][0] |= {"ground": "answer", "twins": [planted.names.red]}
    page = visit(changed(planted, **diagnosis))
    said = page.inner_text("#evidence")
    assert "0% → 62%" in said and "90% → 74%" in said and "-16.0" in said
    doubt = page.inner_text("#sureness")
    assert "did not prove it" in doubt and planted.names.red in doubt
    assert re.search("from 0% to 62%, and .* from 90% to 74%", page.inner_text("#cost"))
    assert all(is_on_screen(page.locator(part)) for part in ("#evidence", "#cost", "#next"))


def test_each_figure_stands_beside_its_baseline(planted, visit):
    audit = planted.audit
    tiles = visit(planted.page).locator(".figures a").all_inner_texts()
    labels = audit.outcomes().dropna()["label"]
    predicted = pd.Series(audit.facts.predicted[audit.held_out])
    baselines = [column.value_counts(normalize=True).max() for column in (labels, predicted)]
    for text, share in zip(tiles, [*baselines, audit.completeness.majority], strict=False):
        assert text.splitlines()[-1].startswith(f"{share:.0%}")
    empty = replace(audit, theory=Theory((), (Score("plain"),), fidelity=0.93))
    said = visit(audit_page(empty.subject(), budget=SMALL).html).inner_text(".figures")
    assert "No rule" in said and "93%" not in said


def test_any_error_is_found_and_errors_keep_their_pictures_before_others(planted, visit, cli):
    page = visit(audit_page(planted.audit.subject(), budget=SMALL).html)
    samples = planted.audit.outcomes()
    errors = samples.index[~samples["correct"].fillna(True)].tolist()
    assert set(rows_of(page.locator("#gallery .tile"))) <= set(errors)
    pictured = page.evaluate("Object.keys(faces).map(Number)")
    assert len(set(pictured) & set(errors)) > 2 * len(pictured) * len(errors) / len(samples)
    row = next(row for row in errors if row not in pictured)
    page.fill("#search", f"photos/<i>{row}.png")
    assert page.inner_text("#found") == "Found 1 sample."
    page.click("#gallery .tile")
    said = page.inner_text(OPEN)
    assert "Labelled {label}, predicted {predicted}".format(**samples.iloc[row]) in said
    *_, name = shlex.split(page.inner_text(f"{OPEN} .command code"))
    explained = json.loads(cli("explain", planted.page.parent, name, "--json").out)
    assert explained["sample"] == samples["sample"][row]


@pytest.mark.parametrize("in_memory", [False, True])
def test_a_link_opens_the_same_photo_after_another_audit(planted, visit, in_memory):
    seen = planted.audit.seen
    data = seen.captured.samples.take(np.arange(40))
    photos, labels = [Image.open(data.file(at)).copy() for at in range(40)], data.labels

    def opened(first, link=None):
        some = (photos[first:], labels[first:]) if in_memory else data.take(np.arange(first, 40))
        audit = ns.audit(seen.network, some, bank=planted.audit.bank, discover=False)
        page = visit(audit_page(audit.subject(), budget=SMALL).html, link or "")
        if link is None:
            page.locator("#gallery .tile").last.click()
        return "#" + page.url.split("#")[1], page.get_attribute(f"{OPEN} img", "src")

    link, picture = opened(0)
    assert opened(1, link) == (link, picture)


def test_a_counterexample_is_explained_under_headings_that_fit_it(planted, visit):
    audit, names = planted.audit, planted.names
    loose = Theory((Rule(names.yes, (Term(names.red),), 1),), (Score(names.no),))
    page = visit(audit_page(replace(audit, theory=loose).subject(), budget=SMALL).html)
    assert page.inner_text("#rule-1 h3") == f"1. {names.yes} if {names.red}"
    page.locator("#rule-1 .strips > div", has_text="Counterexamples").locator(".tile").first.click()
    story = dict(
        zip(*(page.locator(f".story > {t}").all_inner_texts() for t in ("dt", "dd")), strict=True)
    )
    why = story[f"Why the rules say {names.yes}"]
    assert f"if {names.red}" in why and "The network says plain" in why and "Because" not in story
    assert story["What would make them say plain"].lower() == f"removing {names.red}."


def test_a_sample_shows_its_heat_map_and_its_proof(planted, visit):
    page, audit = visit(planted.page), planted.audit
    row = rows_of(page.locator(".evidence .tile"))[0]
    assert planted.marks[row, 2] and not planted.marks[row, 0]
    page.click(".evidence .tile")
    assert "right after the repair" in page.inner_text(OPEN)
    proof = ns.justify(audit.facts, row, theory=audit.theory)
    assert page.locator(f"{OPEN} .proof b").all_text_contents() == [s.claim for s in proof.steps]
    uri = page.get_attribute(f"{OPEN} .veil", "src")
    veil = Image.open(io.BytesIO(base64.b64decode(uri.split(",")[1]))).resize((32, 32))
    cover = np.array(veil.getchannel("A"))
    assert cover[23:29, 23:29].max() < 40 < 140 < cover[:16].mean()


@pytest.mark.parametrize("reload", [False, True])
def test_back_keeps_the_place_the_search_the_filter_and_the_focus(planted, visit, reload):
    def place():
        focus = "[document.activeElement.hash, document.activeElement.closest('section').id]"
        controls = page.input_value("#search"), page.input_value("[name=only]")
        return page.evaluate("scrollY"), page.evaluate(focus), controls, listed(page)

    def there_and_back(tile):
        tile.scroll_into_view_if_needed()
        tile.focus()
        before = place()
        page.keyboard.press("Enter")
        page.click(f"{OPEN} a.chip")
        if reload:
            page.reload()
        page.go_back()
        assert page.inner_text("#title").startswith("Sample")
        page.go_back()
        assert page.locator(OPEN).count() == 0 and place() == before and before[0] > 0
        if reload:
            page.reload()
            assert place() == before

    page = visit(planted.page)
    there_and_back(page.locator("#rule-1 .tile").nth(2))
    page.keyboard.press("/")
    page.keyboard.type("CAFE")
    page.select_option("[name=only]", "right")
    assert planted.marks[rows_of(page.locator("#gallery .tile")), 0].all()
    there_and_back(page.locator("#gallery .tile").nth(55))


def test_enter_twice_on_next_goes_two_samples_on(planted, visit):
    page = visit(planted.page, "#samples?only=errors")
    rows, count = rows_of(page.locator("#gallery .tile")), listed(page)
    page.click("#gallery .tile")
    page.get_by_label("Next sample").focus()
    for _ in range(2):
        page.keyboard.press("Enter")
    assert page.inner_text("#position") == f"3 of {count}"
    assert page.inner_text("#title") == f"Sample photos/<i>{rows[2]}.png"
    page.keyboard.press("Escape")
    page.wait_for_selector(OPEN, state="detached")
    assert rows_of(page.locator(":focus")) == rows[:1] and listed(page) == count


def test_a_phone_reaches_every_section_and_close_and_tiles_have_captions(planted, visit):
    page = visit(planted.page, width=390)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    links = page.locator("nav a").all()
    assert len(links) == 7 and all(map(is_on_screen, links))
    assert page.evaluate("all('a.tile').every(tile => tile.querySelector('small').innerText)")
    page.click("#gallery .tile")
    page.eval_on_selector(OPEN, "sheet => sheet.scrollTo(0, 9999)")
    assert is_on_screen(page.locator("[data-close]"))
    assert page.eval_on_selector(OPEN, "sheet => sheet.scrollWidth <= sheet.clientWidth")


def test_every_command_runs_as_shown(planted, copied, visit, run_shown):
    page = visit(copied)
    page.fill("#repair .asking input", str(planted.folder / "data.csv"))
    shown = page.locator(".command code:visible")
    assert page.inner_text("main").count("neurosym ") == shown.count() >= 4
    for code in {code.inner_text(): code for code in shown.all()}.values():
        run_shown(code)
    assert (copied.parent / "repaired.safetensors").exists()


@pytest.mark.parametrize("saved", [False, True])
def test_changes_gather_into_one_command_or_file(
    planted, copied, visit, run_shown, monkeypatch, saved
):
    names, page = planted.names, visit(copied)
    page.click("#question-0 .allow")
    page.goto(f"{copied.as_uri()}#concept/{quote(names.stamp)}")
    page.fill("[data-rename]", "a 'new' name!")
    cell = page.locator(f"{OPEN} .cell").first
    (row,) = rows_of(cell.locator(".tile"))
    cell.get_by_text("Not there").click()
    page.goto(f"{copied.as_uri()}#concept/{quote(names.green)}")
    page.click("[data-drop]")
    page.click("[data-close]")
    page.reload()
    assert page.inner_text("#pending") == "4 changes."
    assert page.get_attribute("#question-0 .allow", "aria-pressed") == "true"
    if saved:
        with page.expect_download() as download:
            page.click("#save")
        monkeypatch.chdir(copied.parents[1])
        download.value.save_as(copied.parents[1] / download.value.suggested_filename)
    run_shown(page.locator("#update"))

    run = ns.load_run(copied.parent)
    assert run.bank.names == (names.red, "a 'new' name!") and not run.facts.table()[row, 1]
    assert run.summary()["corrections"] == [f"a 'new' name! belongs to {names.yes}"]
    page.reload()
    assert page.locator("#changes").is_hidden()
    assert page.locator(".reliance", has_text="new").locator(".examples img").count() >= 6


def test_a_run_from_memory_is_offered_python_that_runs(planted, visit, tmp_path):
    seen = planted.audit.seen
    model, data = seen.network.module, seen.captured.samples.take(np.arange(200))
    ns.audit(model, data, out=tmp_path / "run", bank=planted.audit.bank, discover=False)
    page = visit(tmp_path / "run/report.html")
    page.click("#question-0 .allow")
    scope = {"ns": ns, "model": model, "data": data}
    for code in page.locator("#next code, #update").all_inner_texts():
        exec(code, scope)
    assert "repaired" in scope and ns.load_run(tmp_path / "run").summary()["corrections"]


def test_the_objects_behind_a_reason_are_outlined(planted, visit):
    audit, stamp = planted.audit, planted.names.stamp
    found = [[(stamp, (0.5, 0.25, 1, 0.75))] * held for held in audit.facts.column(stamp).tolist()]
    audit = replace(audit, facts=replace(audit.facts, objects=Objects.of(found)))
    page = visit(audit_page(audit.subject(), budget=SMALL).html)
    page.click(".evidence .tile")
    box = page.locator(".outline").bounding_box()
    whole = page.locator(".picture:has(.outline)").bounding_box()
    assert page.inner_text(".outline") == f"{stamp} #1"
    assert box["x"] - whole["x"] == pytest.approx(whole["width"] / 2, abs=1)
