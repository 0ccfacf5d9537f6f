"""The manual's `python` and `shell` blocks run as written. Other blocks need the reader's files."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
import typer

from neurosym.cli.main import build

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
GROUP = typer.main.get_command(build())


def blocks(page):
    return re.findall(r"^```(python|shell)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def commands(text):
    """The arguments of each line that starts with `neurosym`, in a block or indented."""
    lines = re.findall(r"^ *neurosym (.*)", text.replace("\\\n", " "), re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def some_waterbirds(data, folder):
    """A tenth of the photos, which keeps the tutorial quick."""
    rows = pd.read_csv(data / "waterbirds" / "metadata.csv").iloc[::10]
    for name in rows.img_filename:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(data / "waterbirds" / "images" / name)
    rows.to_csv(folder / "metadata.csv", index=False)


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_a_pages_code_runs(page, tmp_path, monkeypatch, cli, request):
    if page.name == "tutorial.md":
        some_waterbirds(request.getfixturevalue("real_data"), tmp_path / "waterbirds")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, block in blocks(page):
        if language == "python":
            exec(compile(block, page, "exec"), names)
            continue
        assert len(commands(block)) == len(block.replace("\\\n", " ").splitlines())
        for words in commands(block):
            ran = cli(*words)
            # On few samples, a check rightly cannot tell.
            assert ran.code in ((0, 3) if words[0] == "check" else (0,)), (words, ran.out, ran.err)
    assert "ns" in names


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_command_and_option_exists(page):
    indented = re.findall(r"^    .*", page.read_text(), re.MULTILINE)
    fenced = re.findall(r"^```\w*\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    for words in commands("\n".join([*indented, *fenced])):
        command = GROUP
        while hasattr(command, "commands") and words[0] != "--help":
            command = command.commands[words.pop(0)]
        known = {name for one in command.params for name in (*one.opts, *one.secondary_opts)}
        assert {word for word in words if word.startswith("--")} <= {*known, "--help"}, words


def test_every_link_leads_to_a_file():
    links = [
        (page, link)
        for page in PAGES
        for link in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    ]
    assert links and [pair for pair in links if not (pair[0].parent / pair[1]).exists()] == []
