"""Results as a notebook shows them."""

import numpy as np

import neurosym as ns
from neurosym.core.facts import Facts


def test_results_are_tables_in_which_names_stay_text(planted, visit):
    audit, stamp = planted.audit, planted.names.stamp
    row = int(np.argmax(planted.marks[:, 2]))
    why, why_not = (ns.explain(audit.theory, audit.facts, row, why_not=k) for k in (None, "plain"))
    expected = {
        "audit": (audit, [str(audit.theory.rules[0]), str(audit.repaired_theory.rules[0])]),
        "diagnosis": (audit.diagnosis, map(str, audit.diagnosis.repair.verification.groups)),
        "facts": (audit.facts, ["400 samples by 3 concepts"]),
        "why": (why, [str(why), why.scope, f"{stamp}\tpresent"]),
        "why-not": (why_not, [f"{stamp}\tremove"]),
    }
    parts = (f"<div id={name}>{value._repr_html_()}</div>" for name, (value, _) in expected.items())
    page = visit(f"<meta charset=utf-8>{''.join(parts)}")
    assert page.locator("svg, script, b, i, img:not([src^='data:'])").count() == 0
    assert page.locator("#audit tr", has_text=stamp).locator("img").count() == 5
    assert (
        ns.load_run(planted.page.parent)._repr_html_().count("<img") == page.locator("img").count()
    )
    for name, (_, wanted) in expected.items():
        assert page.locator(f"#{name} table").count()
        assert all(text in page.inner_text(f"#{name}") for text in (stamp, *wanted))


def test_large_facts_show_a_corner():
    facts = Facts.of(np.eye(5000, 200, dtype=bool), [f"c{at}" for at in range(200)])
    html = facts._repr_html_()
    assert html.count("<tr>") == 11 and html.count("\N{BLACK CIRCLE}") == 10
    assert "5,000 samples by 200 concepts" in html and "c30" not in html
