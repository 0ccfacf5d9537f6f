"""Build the manual as a site: `sphinx-build -W docs site`."""

import typer
from typer.cli import get_docs_for_click

from neurosym.cli.main import build

project = html_title = "neurosym"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
default_role = "code"
myst_heading_anchors = 3
autodoc_typehints = "none"
autodoc_member_order = "bysource"
# Shapes such as "(samples, concepts):" are no references, and nor are scikit-learn's own labels.
suppress_warnings = ["misc.highlighting_failure", "ref.python", "ref.term", "ref.ref"]


def add_commands(app, page, source):
    """The page of commands gets each one's own help."""
    if page == "commands":
        group = typer.main.get_command(build())
        context = typer.Context(group, info_name="neurosym")
        text = get_docs_for_click(obj=group, ctx=context, name="neurosym")
        source[0] += "\n" + text[text.index("\n## ") :]


def setup(app):
    app.connect("source-read", add_commands)
