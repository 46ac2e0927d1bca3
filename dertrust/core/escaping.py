"""Text from logs stays text at a terminal, in a task's log and in a notification."""

# Control characters move the cursor or retitle the window, and the others reorder what follows.
_UNSAFE = (*range(0x20), *range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A))
ESCAPES = {chr(code): chr(code).encode("unicode_escape").decode() for code in _UNSAFE}
_TRANSLATION = str.maketrans(ESCAPES)


def printable(text: str) -> str:
    """`text` on one line, with whatever a terminal would act on written as an escape."""
    return text.translate(_TRANSLATION)
