"""A file as the text that the reader sees. Evidence counts characters of this text."""

import re
from html.parser import HTMLParser

from dertrust.files.finding import InputFile, library_errors
from dertrust.files.json_objects import check_nesting
from dertrust.files.json_tables import is_json
from dertrust.files.limits import MAX_DOCUMENT_BYTES, MAX_LINE_BYTES, check_line_length, check_size
from dertrust.files.text import check_is_text, decode

_BLOCKS = {"p", "div", "li", "br", "dt", "pre", "blockquote", "h1", "h2", "h3", "h4", "h5", "h6"}
_HIDDEN = {"script", "style", "title"}


def document_text(file: InputFile, text: str | None = None) -> str:
    """`text` is the whole file's, if that has been read already."""
    if text is None:
        data = file.read(MAX_DOCUMENT_BYTES + 1)
        check_size("as one document, its size", len(data), MAX_DOCUMENT_BYTES)
        text = decode(data)
    check_is_text(text)
    if is_json(text):
        check_nesting(text)
        return text
    if len(text) > MAX_LINE_BYTES:
        check_line_length(max(map(len, text.splitlines())))
    return html_text(text) if file.suffix in (".html", ".htm") else text


def html_text(html: str) -> str:
    """A line for each paragraph or table row, with bars between the cells."""
    page = _Page()
    # The parser asserts that a `<![` begins a section that it knows.
    with library_errors("damaged HTML", AssertionError, ValueError):
        page.feed(html)
        page.close()
    lines = (line.strip().removeprefix("|").strip() for line in "".join(page.parts).splitlines())
    return "\n".join(filter(None, lines))


class _Page(HTMLParser):
    """Builds no tree, so that neither unclosed tags nor depth can slow it."""

    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._open: set[str] = set()

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._open.add(tag)
        self.parts.append(" | " if tag in ("td", "th") else _break_at(tag))

    def handle_endtag(self, tag: str) -> None:
        self._open.discard(tag)
        if tag in ("td", "th"):
            # Mail programs wrap each cell's text in a paragraph, which must not end the row.
            while self.parts and not self.parts[-1].strip():
                self.parts.pop()
        else:
            self.parts.append(_break_at(tag))

    def handle_data(self, data: str) -> None:
        if self._open & _HIDDEN:
            return
        if data.strip():
            self._join_cell_start()
        self.parts.append(data if "pre" in self._open else re.sub(r"\s+", " ", data))

    def _join_cell_start(self) -> None:
        start = len(self.parts)
        while start and not self.parts[start - 1].strip():
            start -= 1
        if start and self.parts[start - 1] == " | " and not self._open.isdisjoint(("td", "th")):
            del self.parts[start:]


def _break_at(tag: str) -> str:
    return "\n" if tag in _BLOCKS or tag in ("tr", "table") else ""
