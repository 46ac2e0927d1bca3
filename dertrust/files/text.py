"""Bytes to text. Line ends are kept, because evidence counts characters of this text."""

import codecs
import re
from collections.abc import Iterator
from typing import IO

import ftfy
from ftfy.chardata import CHARMAP_ENCODINGS, UTF8_DETECTOR_RE, possible_encoding

from dertrust.errors import RefusedError
from dertrust.files import limits

BLOCK_BYTES = 8 * limits.MEGABYTE

_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
# A field link may drop a stray control character into a log. Random bytes hold 10%.
_BINARY_SHARE = 0.03


def decode(data: bytes) -> str:
    return _decoded(data, _encoding_of(data))


def text_blocks(stream: IO[bytes]) -> Iterator[str]:
    """The stream in blocks that end between rows, so that any length fits in memory."""
    encoding = None
    while block := stream.read(BLOCK_BYTES):
        if not encoding and block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            # UTF-16 is read whole, because a byte that looks like a line end may be half a letter.
            block += stream.read(limits.MAX_JSON_BYTES)
            limits.check_size("UTF-16 text", len(block), limits.MAX_JSON_BYTES, "save it as UTF-8")
        else:
            block += _rest_of_row(stream, block)
        # ASCII reads the same in every encoding, so the first block with other bytes decides.
        if not (encoding or block.removeprefix(codecs.BOM_UTF8).isascii()):
            encoding = _encoding_of(block)
        yield _decoded(block, encoding or "utf-8")


def _encoding_of(data: bytes) -> str:
    try:
        return ftfy.guess_bytes(data)[1]
    except UnicodeDecodeError as error:
        # UTF-16 that ends in the middle of a character, as the start of a long file may.
        return error.encoding


def _decoded(data: bytes, encoding: str) -> str:
    text = data.decode(encoding, errors="replace")
    if "1252" in encoding:
        # One stray byte makes a UTF-8 file look like Windows text, in which Süd reads SÃ¼d.
        text = UTF8_DETECTOR_RE.sub(_as_utf8, text)
    return text.removeprefix("\ufeff")


def _as_utf8(run: re.Match[str]) -> str:
    """ftfy's own repair leaves a lone å or ł. Its code pages tell those from real Windows text,
    such as the end of „groß“, whose bytes happen to spell a letter that none of them has."""
    letters = run[0].encode("sloppy-windows-1252").decode(errors="replace")
    is_common = any(possible_encoding(letters, page) for page in CHARMAP_ENCODINGS)
    is_utf8 = "\ufffd" not in letters and (is_common or ftfy.badness.is_bad(run[0]))
    return letters if is_utf8 else run[0]


def check_is_text(text: str) -> None:
    start = text[:4096]
    if not text or text.isspace():
        raise RefusedError("the file is empty")
    if start.startswith("%PDF"):
        raise RefusedError("a binary PDF file; save its text or its table instead")
    if len(_CONTROL.findall(start)) > max(1, _BINARY_SHARE * len(start)):
        raise RefusedError("binary data, not text (UTF-16 needs its byte-order mark) or a table")


def with_line_feeds(text: str) -> str:
    """Spreadsheets on a Mac can still end rows with a bare carriage return. They keep line feeds
    for the lines within a quoted cell."""
    feed = text.find("\n", 0, len(text) - 1)
    first_line = text[:feed].rstrip("\r")
    is_in_cell = "\r" in first_line and first_line.count('"') % 2
    return re.sub("\r\n?", "\n", text) if feed < 0 or is_in_cell else text


def _rest_of_row(stream: IO[bytes], block: bytes) -> bytes:
    """Up to the next line end outside quotes, or failing that a nearby line end."""
    rest = bytearray()
    quotes = block.count(b'"') if b'"' in block else 0
    while line := stream.readline(limits.MAX_LINE_BYTES + 1):
        limits.check_line_length(len(line))
        rest += line
        quotes += line.count(b'"')
        if quotes % 2 == 0 or len(rest) > limits.MAX_LINE_BYTES:
            break
    return bytes(rest)
