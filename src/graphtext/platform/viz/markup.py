"""Pictures and pages, in the little HTML that kedro-viz shows unharmed.

It puts a preview into its own page, where a style sheet would restyle it. It also reads the HTML
as Markdown after sanitising it, which would make italics of `a_b_c`, and a link of `[a](b)`.
"""

import re
from base64 import b64encode
from html import escape
from html.parser import HTMLParser

KEPT = {"h1", "h2", "h3", "p", "table", "tr", "th", "td", "b", "strong", "small", "code"}
BLOCKS = {"li", "dt", "dd", "div", "summary", "caption", "figcaption"}
SKIPPED = {"head", "style", "script", "svg", "nav"}
PICTURE = re.compile(r"data:image/(png|svg\+xml);base64,[A-Za-z0-9+/=]*")
MARK = re.compile(r"[_*(]")
# A line's end, which no pair of marks spans, where it is neither seen nor trimmed.
BREAK = '<wbr title=".\n.">'


def picture(svg: bytes) -> str:
    return _image(f"data:image/svg+xml;base64,{b64encode(svg).decode()}")


def plain_page(page: str) -> str:
    """Return a page's headings, text, tables and embedded pictures."""
    reader = _Reader()
    reader.feed(page)
    reader.close()
    return f"<div>{''.join(reader.parts)}</div>"


def _image(address: str) -> str:
    return f'<img src="{address}" alt="" style="max-width:100%;background:white">'


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._skipping = 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._skipping += tag in SKIPPED
        if tag == "img" and PICTURE.fullmatch(address := dict(attrs).get("src") or ""):
            self._add(_image(address))
        elif tag in KEPT | BLOCKS:
            self._add(f"<{tag if tag in KEPT else 'div'}>")

    def handle_endtag(self, tag: str) -> None:
        self._skipping -= tag in SKIPPED
        if tag in KEPT | BLOCKS:
            self._add(f"</{tag if tag in KEPT else 'div'}>")

    def handle_data(self, data: str) -> None:
        text = escape(re.sub(r"\s+", " ", data))
        # A pair of backticks does span lines, so each becomes the accent that looks the same.
        self._add(MARK.sub(lambda mark: BREAK + mark[0], text).replace("`", "\u02cb"))

    def _add(self, part: str) -> None:
        if not self._skipping:
            self.parts.append(part)
