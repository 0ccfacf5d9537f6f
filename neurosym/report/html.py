"""What every page shares: one offline file, escaped text and embedded pictures."""

import base64
import io
import re
from collections.abc import Iterable
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image, ImageOps

from neurosym.display.commands import command


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("neurosym.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "percent": percent,
        "shell": lambda words: command(*words),
        "split_at": split_at,
    }
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return environment


def render(template: str, **values: Any) -> str:
    """Fill a template from `templates/`. Pages extend `base.html`."""
    return _environment().get_template(template).render(**values)


def percent(share: float | None) -> str:
    """0.934 -> `93%`; a dash where there is no figure."""
    return "\N{EN DASH}" if share is None or share != share else f"{share:.0%}"


def split_at(text: str, names: Iterable[str]) -> list[str]:
    """A sentence, cut so that every second piece is one of the names."""
    longest_first = "|".join(map(re.escape, sorted(set(names), key=len, reverse=True)))
    return re.split(rf"(?<!\w)({longest_first})(?!\w)", text) if longest_first else [text]


def data_uri(picture: Image.Image, side: int = 160) -> str:
    """A picture of at most `side` pixels, to embed. One that is smaller is kept losslessly."""
    small = max(picture.size) <= side
    file = io.BytesIO()
    fitted = picture if small else ImageOps.contain(picture, (side, side))
    # Without loss, quality is only effort: the least is six times as fast, for 3% more bytes.
    options = (
        {"lossless": True, "quality": 0, "method": 0} if small else {"quality": 70, "method": 2}
    )
    fitted.save(file, "WEBP", **options)
    return f"data:image/webp;base64,{base64.b64encode(file.getvalue()).decode()}"
