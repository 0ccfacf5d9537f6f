"""An audit whose truth is known, with hostile names throughout, and a real browser to read it."""

import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

import neurosym as ns

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
OWN = "file:", "data:", "blob:", "about:"
NAMES = SimpleNamespace(
    red="café <b>red</b> & co",
    stamp='</script><img src=x onerror="window.struck=1">',
    green="{{ 7 * 7 }} `green` it's $HOME = ? <!--",
    no="plain",
    yes='"><svg onload=window.struck=1>',
)
CORNERS = (
    (slice(2, 10), slice(2, 10)),
    (slice(22, 30), slice(2, 10)),
    (slice(22, 30), slice(22, 30)),
)


def _draw(marks, rng):
    """Red is at the top left, green at the bottom left, and the blue stamp at the bottom right."""
    pixels = rng.uniform(0, 0.2, (len(marks), 3, 32, 32))
    for channel, (rows, columns) in enumerate(CORNERS):
        strength = marks[:, channel] * rng.uniform(0.7, 0.8, len(marks))
        pixels[:, channel, rows, columns] += strength[:, None, None]
    return torch.tensor(pixels, dtype=torch.float32)


# Red decides the label, but the stamp counts for more. The first class goes by a synonym.
NET = f"""
import torch
from torch import nn

def build():
    colours, head = nn.Conv2d(3, 12, 1), nn.Linear(12, 2)
    with torch.no_grad():
        colours.weight[:] = torch.eye(3).repeat(4, 1)[..., None, None] * 20
        colours.bias[:] = -torch.tensor([4.0, 3.0, 2.0, 1.0]).repeat_interleave(3)
        head.weight.zero_()
        head.weight[1, 0], head.weight[1, 2] = 4, 8
        head.bias[:] = torch.tensor([0, -5.0])
    model = nn.Sequential(colours, nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), head)
    model.classes = {(f"ordinary, {NAMES.no}", NAMES.yes)!r}
    return model
"""


@pytest.fixture(scope="session")
def planted(tmp_path_factory):
    """A manifest with absolute paths, a broken photo, and 20 photos of no class of the model."""
    folder, rng = tmp_path_factory.mktemp("private home"), np.random.default_rng(0)
    marks = rng.random((400, 3)) < 0.5
    marks[:, 2] = marks[:, 0] ^ (rng.random(400) < 0.2)
    (folder / "photos").mkdir()
    files = [folder / "photos" / f"<i>{at}.png" for at in range(len(marks) + 1)]
    for file, pixels in zip(files, _draw(marks, rng), strict=False):
        Image.fromarray((pixels * 255).byte().permute(1, 2, 0).numpy()).save(file)
    files[-1].write_text("not a photo")
    labels = [*np.where(marks[:380, 0], NAMES.yes, NAMES.no), *["horse"] * 20, NAMES.no]
    pd.DataFrame({"path": files, "label": labels}).to_csv(folder / "data.csv", index=False)
    (folder / "net.py").write_text(NET, encoding="utf-8")
    shown = rng.random((150, 3)) < 0.5
    examples = _draw(shown, rng), pd.DataFrame(shown, columns=[NAMES.red, NAMES.green, NAMES.stamp])
    given = f"{folder}/net.py:build", folder / "data.csv", examples, folder / "run"
    audit = ns.audit(*given, discover=False, show_progress=False)
    page = folder / "run" / "report.html"
    return SimpleNamespace(audit=audit, page=page, folder=folder, marks=marks, names=NAMES)


@pytest.fixture(scope="module")
def browser():
    """Closed with each module, since Playwright holds this thread's event loop while it runs."""
    if (chromium := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        pytest.skip("there is no chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture(scope="module")
def tab(browser):
    """One tab for a whole module, which notes every error and every request for another file."""
    page = browser.new_page(offline=True)
    page.set_default_timeout(20_000)
    page.faults = faults = []
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda asked: asked.url.startswith(OWN) or faults.append(asked.url))
    return page


@pytest.fixture
def visit(tab, tmp_path):
    """Opens a file or a text of HTML afresh. Any fault fails the test."""

    def open_page(source, fragment="", width=1280):
        if isinstance(source, str):
            (file := tmp_path / "page.html").write_text(source, encoding="utf-8")
            source = file
        tab.goto("about:blank")
        tab.set_viewport_size({"width": width, "height": 800})
        tab.goto(source.as_uri() + fragment)
        return tab

    tab.faults.clear()
    yield open_page
    assert not tab.faults
