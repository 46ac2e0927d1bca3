"""Bytes to text. Line ends are kept, because evidence counts characters of this text."""

import codecs
import logging
import re
from collections.abc import Iterator
from typing import IO

from bs4.dammit import UnicodeDammit

from dertrust.errors import RefusedError
from dertrust.files.limits import (
    MAX_JSON_BYTES,
    MAX_LINE_BYTES,
    MEGABYTE,
    check_line_length,
    check_size,
)

BLOCK_BYTES = 8 * MEGABYTE

_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
# A field link may drop a stray control character into a log. Random bytes hold 10%.
_BINARY_SHARE = 0.03

# It takes an empty file for one that it could not decode.
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)


def decode(data: bytes, declared: str | None = None) -> str:
    """The text by its byte-order mark or `declared` name, else as UTF-8, else Western European."""
    encodings = [declared or "utf-8", "utf-8", "cp1252", "latin-1"]
    return UnicodeDammit(data, user_encodings=encodings).unicode_markup or ""


def check_is_text(text: str) -> None:
    start = text[:4096]
    if not text or text.isspace():
        raise RefusedError("the file is empty")
    if start.startswith("%PDF"):
        raise RefusedError("a binary PDF file; save its text or its table instead")
    if len(_CONTROL.findall(start)) > max(1, _BINARY_SHARE * len(start)):
        raise RefusedError("binary data, not text (UTF-16 needs its byte-order mark) or a table")


def with_line_feeds(text: str) -> str:
    """Spreadsheets on a Mac can still end lines with a bare carriage return."""
    return text if text.find("\n", 0, len(text) - 1) >= 0 else re.sub("\r\n?", "\n", text)


def text_blocks(stream: IO[bytes]) -> Iterator[str]:
    """The stream in blocks that end between rows, so that any length fits in memory."""
    while block := stream.read(BLOCK_BYTES):
        if block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            # Its line ends cannot be found among the bytes.
            block += stream.read(MAX_JSON_BYTES)
            check_size("UTF-16 text", len(block), MAX_JSON_BYTES, "save it as UTF-8")
        else:
            block += _rest_of_row(stream, block)
        yield decode(block)


def _rest_of_row(stream: IO[bytes], block: bytes) -> bytes:
    """Up to the next line end outside quotes, or failing that a nearby line end."""
    rest = bytearray()
    quotes = block.count(b'"') if b'"' in block else 0
    while line := stream.readline(MAX_LINE_BYTES + 1):
        check_line_length(len(line))
        rest += line
        quotes += line.count(b'"')
        if quotes % 2 == 0 or len(rest) > MAX_LINE_BYTES:
            break
    return bytes(rest)
