"""Plain HTML for notebooks: no scripts and no colours, so any theme suits it."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape

_MOST_LINES = 40


def tag(name: str, text: object) -> str:
    return f'<{name} style="text-align:left">{escape(str(text))}</{name}>'


def table_html(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = ["".join(tag("td", cell) for cell in row) for row in rows]
    if not lines:
        return ""
    head = "".join(tag("th", name) for name in header)
    body = "".join(f"<tr>{line}</tr>" for line in lines[:_MOST_LINES])
    rest = tag("p", f"And {len(lines) - _MOST_LINES:,} more.") if len(lines) > _MOST_LINES else ""
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{rest}"


def list_html(title: str, sentences: Sequence[str]) -> str:
    items = "".join(tag("li", sentence) for sentence in sentences[:_MOST_LINES])
    return f"{tag('h4', title)}<ul>{items}</ul>" if items else ""


def pictures_html(pictures: Mapping[str, Sequence[str]]) -> str:
    """A row of small pictures, given as data URIs, for each concept that has some."""

    def row(name: str, sources: Sequence[str]) -> str:
        images = (f'<img src="{escape(source)}" alt="" style="height:56px">' for source in sources)
        return f'<tr>{tag("td", name)}<td style="text-align:left">{" ".join(images)}</td></tr>'

    rows = [row(name, sources) for name, sources in pictures.items() if sources][:_MOST_LINES]
    return f"<table><tbody>{''.join(rows)}</tbody></table>" if rows else ""
