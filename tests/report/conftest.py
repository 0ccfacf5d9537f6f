"""An audit whose truth is known, with hostile names throughout, and a real browser to read it."""

import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from torch import nn

import neurosym as ns
from neurosym.network.model import Network

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
NAMES = SimpleNamespace(
    red="café <b>red</b> & co",
    stamp='</script><img src=x onerror="window.struck=1">',
    green="{{ 7 * 7 }} `green` <!--",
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


def _model():
    """Red decides the label, but the stamp counts for more."""
    colours, head = nn.Conv2d(3, 12, 1), nn.Linear(12, 2)
    with torch.no_grad():
        colours.weight[:] = torch.eye(3).repeat(4, 1)[..., None, None] * 20
        colours.bias[:] = -torch.tensor([4.0, 3.0, 2.0, 1.0]).repeat_interleave(3)
        head.weight.zero_()
        head.weight[1, 0], head.weight[1, 2] = 4, 8
        head.bias[:] = torch.tensor([0, -5.0])
    layers = colours, nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), head
    return Network(nn.Sequential(*layers).eval(), classes=(NAMES.no, NAMES.yes))


@pytest.fixture(scope="session")
def planted(tmp_path_factory):
    """A manifest with absolute paths and a broken photo, audited into a run folder."""
    folder, rng = tmp_path_factory.mktemp("private home"), np.random.default_rng(0)
    marks = rng.random((400, 3)) < 0.5
    marks[:, 2] = marks[:, 0] ^ (rng.random(400) < 0.2)
    (folder / "photos").mkdir()
    files = [folder / "photos" / f"<i>{at}.png" for at in range(len(marks) + 1)]
    for file, pixels in zip(files, _draw(marks, rng), strict=False):
        Image.fromarray((pixels * 255).byte().permute(1, 2, 0).numpy()).save(file)
    files[-1].write_text("not a photo")
    labels = [*np.where(marks[:, 0], NAMES.yes, NAMES.no), NAMES.no]
    data = pd.DataFrame({"path": list(map(str, files)), "label": labels})
    shown = rng.random((150, 3)) < 0.5
    examples = _draw(shown, rng), pd.DataFrame(shown, columns=[NAMES.red, NAMES.green, NAMES.stamp])
    audit = ns.audit(_model(), data, examples, folder / "run", show_progress=False)
    page = folder / "run" / "report.html"
    return SimpleNamespace(audit=audit, page=page, folder=folder, marks=marks, names=NAMES)


@pytest.fixture(scope="module")
def browser():
    """Closed with each module, since Playwright holds this thread's event loop while it runs."""
    if (chromium := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        pytest.skip("there is no chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a file or a text of HTML. Any error or request for another file fails the test."""
    pages, faults = [], []

    def open_page(source, fragment="", **options):
        if isinstance(source, str):
            file = tmp_path / f"{len(pages)}.html"
            file.write_text(source, encoding="utf-8")
            source = file
        page, own = browser.new_page(offline=True, **options), (source.as_uri(), "data:")
        page.on("pageerror", faults.append)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on(
            "request", lambda request: request.url.startswith(own) or faults.append(request.url)
        )
        page.goto(source.as_uri() + fragment)
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not faults
