"""Everything that is not a row goes to standard error, and text from logs stays text there."""

import sys

from dertrust.core.escaping import printable

_CLEAR_LINE = "\r\x1b[K"


def tell(message: str) -> None:
    show_progress("")
    print(*map(printable, message.split("\n")), sep="\n", file=sys.stderr)


def show_progress(message: str) -> None:
    """At a terminal, a line that the next message replaces."""
    if sys.stderr.isatty():
        print(_CLEAR_LINE + printable(message), end="", file=sys.stderr, flush=True)
