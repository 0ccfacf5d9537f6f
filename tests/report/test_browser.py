"""The report as a colleague uses it, in Chromium."""

import base64
import io
import re

import numpy as np
import pytest
from PIL import Image

import neurosym as ns

OPEN = "dialog[open]"


def rows_of(tiles):
    return [int(link.split("-")[1]) for link in tiles.evaluate_all("all => all.map(a => a.hash)")]


def test_the_finding_comes_first_and_hostile_names_stay_text(planted, visit):
    page, names = visit(planted.page), planted.names
    assert planted.audit.diagnosis.shortcuts[0].concept == names.stamp
    assert page.inner_text("h1") == planted.audit.diagnosis.finding
    order = page.locator("section").evaluate_all("all => all.map(section => section.id)")
    assert order == ["finding", "rules", "concepts", "errors", "repair", "limits", "samples"]
    for name in vars(names).values():
        assert name in page.inner_text("main")
    assert page.evaluate("window.struck") is None
    assert page.locator("svg, i:not(.bar i), img[onerror]").count() == 0
    assert page.locator("script").count() == 1


def test_every_picture_loads_and_every_link_leads_somewhere(planted, visit):
    page = visit(planted.page)
    assert (
        page.evaluate("Promise.all([...document.images].map(i => i.decode())).then(a => a.length)")
        > 200
    )
    lost = """[...document.links].filter(a => {
        const [id, tag] = a.hash.slice(1).split("/");
        return !document.getElementById(id) || tag && !document.querySelector(`[value=${tag}]`);
    }).map(a => a.href)"""
    assert page.evaluate(lost) == []
    assert page.evaluate("getComputedStyle(document.images[0]).imageRendering") == "pixelated"


def test_a_rule_leads_to_the_samples_that_it_decides(planted, visit):
    page, audit = visit(planted.page), planted.audit
    deciding = audit.theory.deciding(audit.facts)
    for at in range(len(audit.theory.heads)):
        assert set(deciding[rows_of(page.locator(f"#rule-{at} a.tile"))]) == {at}
        assert f"Decides {(deciding == at).sum()} samples" in page.inner_text(f"#rule-{at}")
        page.click(f"#rule-{at} >> text=browse")
        assert set(deciding[rows_of(page.locator("#gallery .tile:visible"))]) == {at}


def test_a_sample_leads_to_its_why_why_not_proof_and_heat_map(planted, visit):
    page, audit, stamp = visit(planted.page), planted.audit, planted.names.stamp
    row = rows_of(page.locator(".evidence .tile"))[0]
    assert planted.marks[row, 2] and not planted.marks[row, 0]
    page.click(".evidence .tile")
    said = page.inner_text(OPEN)
    assert ns.explain(audit.theory, audit.facts, row).literals == {stamp: True}
    assert f"because {stamp} is present" in said
    assert f"It becomes plain if {stamp} is removed" in said
    assert "right after the repair" in said
    proof = ns.justify(audit.facts, row, theory=audit.theory)
    assert page.locator(f"{OPEN} .proof b").all_inner_texts() == [s.claim for s in proof.steps]

    uri = page.get_attribute(f"{OPEN} .veil", "src")
    veil = Image.open(io.BytesIO(base64.b64decode(uri.split(",")[1]))).resize((32, 32))
    brightness = np.array(veil.convert("RGB")).mean(2)
    assert brightness[23:29, 23:29].min() > 150 > 80 > brightness[:16].mean()

    page.click(f"{OPEN} a.chip")
    assert page.locator(OPEN).count() == 0
    assert page.inner_text(":focus h3").startswith(stamp)
    page.go_back()
    assert page.get_attribute(OPEN, "id") == f"sample-{row}"


def test_a_concept_shows_its_examples_and_evidence(planted, visit):
    page, names = visit(planted.page), planted.names
    for channel, name in enumerate((names.red, names.green, names.stamp)):
        card = page.locator(".concept", has=page.locator("h3", has_text=name))
        assert planted.marks[rows_of(card.locator("a.tile")), channel].tolist() == [True] * 6
        assert card.locator("span.tile img").count() == 6
        assert "Held-out AUC" in card.inner_text() and "Removal moves" in card.inner_text()
        assert ("used" in card.locator(".tag").all_inner_texts()) == planted.audit.bank[
            name
        ].evidence.used


def test_errors_and_every_group_come_with_their_figures(planted, visit):
    page, diagnosis = visit(planted.page), planted.audit.diagnosis
    assert diagnosis.rules
    for at, rule in enumerate(diagnosis.rules):
        said = page.inner_text(f"#failure-{at}")
        assert rule.text in said and f"{rule.errors} of the {rule.size} samples" in said
        marks = planted.marks[rows_of(page.locator(f"#failure-{at} .tile"))]
        assert len(marks) and (marks[:, 0] != marks[:, 2]).all()
    table = [line.split("\t") for line in page.locator(".groups tbody tr").all_inner_texts()]
    shown = {
        name: [float(cell.split("%")[0]) / 100 for cell in cells[1:3]] for name, *cells in table
    }
    checked = diagnosis.repair.verification
    wanted = {str(g): g for g in checked.groups} | {"all the data, as biased as it is": checked}
    assert len(wanted) == 5
    assert shown == {
        k: pytest.approx([g.before.value, g.after.value], abs=0.005) for k, g in wanted.items()
    }


def test_search_and_samples_work_by_keyboard_alone(planted, visit):
    page = visit(planted.page)
    keys = page.keyboard
    keys.press("/")
    keys.type("CAFE")
    assert page.locator(".concept:visible").count() == 1
    assert planted.marks[found := rows_of(page.locator("#gallery .tile:visible")), 0].all()
    assert f"1 concept, {len(found)} samples" in page.inner_text("#found")
    keys.type(" nowhere")
    assert page.inner_text("main").strip() == "Nothing on this page matches."
    keys.press("Escape")
    assert page.locator(".concept:visible").count() == 3

    first, second, *_ = rows_of(page.locator(".evidence .tile"))
    keys.press("Tab")
    assert rows_of(page.locator(":focus")) == [first]
    keys.press("Enter")
    keys.press("ArrowRight")
    assert page.get_attribute(OPEN, "id") == f"sample-{second}"
    keys.press("Escape")
    page.wait_for_function("() => !location.hash")
    assert page.locator(OPEN).count() == 0
    assert rows_of(page.locator(":focus")) == [first]


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (360, "dark")])
def test_a_link_opens_its_sample_and_nothing_spills_sideways(planted, visit, width, scheme):
    sample = re.search(r"#sample-\d+", planted.page.read_text("utf-8"))[0]
    page = visit(
        planted.page, sample, viewport={"width": width, "height": 720}, color_scheme=scheme
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.eval_on_selector(OPEN, "sheet => sheet.scrollWidth <= sheet.clientWidth")


def test_without_scripts_the_finding_still_shows(planted, visit):
    page = visit(planted.page, java_script_enabled=False)
    assert page.inner_text("h1") == planted.audit.diagnosis.finding
    assert page.locator(".evidence img[src]").count() >= 8
