"""A Markdown table, a line at a time, so that each figure shows as soon as it is known."""


def header(*columns: str) -> str:
    return f"\n{row(*columns)}\n{'|---' * len(columns)}|"


def row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def duration(seconds: float) -> str:
    if seconds < 0.1:
        return f"{seconds * 1000:.1f} ms"
    return f"{seconds:.{2 if seconds < 10 else 1}f} s"


def times(ratio: float) -> str:
    return f"{ratio:,.{2 if ratio < 10 else 1}f}×"
