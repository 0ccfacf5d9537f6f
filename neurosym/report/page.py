"""The audit's report."""

from __future__ import annotations

from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from neurosym.report.result import Audit


def audit_page(audit: Audit) -> str:
    """The text of `report.html`."""
    return f"<!doctype html><meta charset=utf-8><pre>{escape(repr(audit))}</pre>"
