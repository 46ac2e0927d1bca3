"""Everything that is not a row goes to standard error, and text from logs stays text there."""

import sys

# Control characters move the cursor or retitle the window, and the others reorder what follows.
_UNSAFE = (*range(0x20), *range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A))
ESCAPES = {chr(code): chr(code).encode("unicode_escape").decode() for code in _UNSAFE}

_TRANSLATION = str.maketrans(ESCAPES)
_CLEAR_LINE = "\r\x1b[K"


def printable(text: str) -> str:
    """`text` on one line, with whatever a terminal would act on written as an escape."""
    return text.translate(_TRANSLATION)


def tell(message: str) -> None:
    show_progress("")
    print(*map(printable, message.split("\n")), sep="\n", file=sys.stderr)


def show_progress(message: str) -> None:
    """At a terminal, a line that the next message replaces."""
    if sys.stderr.isatty():
        print(_CLEAR_LINE + printable(message), end="", file=sys.stderr, flush=True)
