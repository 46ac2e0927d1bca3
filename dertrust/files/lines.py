"""The rows of delimited text as they are written, and the separator that each table has."""

import re
from collections.abc import Iterator

import polars as pl

from dertrust.files.header import VALUE_START, count_quantity_labels

# Of two that fit equally well the earlier wins, since a comma may also be a decimal mark.
SEPARATORS = "\t;,|"

_QUOTED = r' *"(?:[^"]|"")*"'
# What a quote that opens no cell is rewritten as, so that no CSV parser takes it for one.
_PLAIN_QUOTE = "”"
_MOST_TITLE_LINES = 20
# With this many columns a header is a report's, whatever it calls them.
_REPORT_COLUMNS = 9


def split_rows(text: str, separator: str) -> pl.Series:
    """Each row as it is written. A line end inside quotes does not end a row."""
    lines = pl.Series([text]).str.strip_suffix("\n").str.split("\n").explode()
    if '"' not in text or (lines.str.count_matches('"', literal=True) % 2 == 0).all():
        return lines
    edge = pl.escape_regex(separator)
    rows = _joined_in_quotes(text.removesuffix("\n"), edge)
    mended = _without_stray_quotes(lines, rows, edge)
    return rows if mended is None else _joined_in_quotes(mended.str.join("\n").item(), edge)


def _joined_in_quotes(text: str, edge: str) -> pl.Series:
    cell = rf"(?:{_QUOTED})?[^{edge}\n]*"
    rows = (pl.Series([text]) + "\n").str.extract_all(rf"{cell}(?:{edge}{cell})*\n")
    return rows.explode().str.strip_suffix("\n")


def _without_stray_quotes(lines: pl.Series, rows: pl.Series, edge: str) -> pl.Series | None:
    """A ditto mark or a forgotten quote opens no cell. It shows by standing in a whole row of
    figures, with another such row in what it would enclose. None if there is no such quote."""
    line = pl.col("line")
    closed = rf'(?:{_QUOTED}[^{edge}]*|(?: *[^{edge}" ][^{edge}]*| *)){edge}'
    unclosed = rf'^((?:{closed})* *)"((?:[^"]|"")*)$'
    ditto, figure = rf'(^|{edge}) *"\s*({edge}|$)', rf'(?:^|{edge}) *"?{VALUE_START}'
    frame = lines.to_frame("line").with_row_index("place")
    has_figures = line.str.count_matches(figure)
    is_open = line.str.count_matches('"', literal=True) % 2 == 1
    # Beside a document there may be two dates, but seldom three figures.
    is_open &= has_figures >= pl.when(line.str.contains(ditto)).then(2).otherwise(3)
    opening = frame.select(is_open).to_series()
    if not opening.any():
        return None

    def width(text: pl.Expr) -> pl.Expr:
        return text.str.replace_all(rf"(^|{edge}){_QUOTED}", "$1").str.count_matches(edge)

    def following(where: pl.Expr) -> pl.Expr:
        return pl.when(where).then("place").shift(-1).backward_fill()

    # Twice, because two marks side by side share a separator.
    plain = line.str.replace_all(ditto, f"${{1}}{_PLAIN_QUOTE}$2")
    plain = plain.str.replace_all(ditto, f"${{1}}{_PLAIN_QUOTE}$2")
    plain = plain.str.replace(unclosed, f"${{1}}{_PLAIN_QUOTE}$2")
    frame = frame.with_columns(plain=pl.when(opening).then(plain).otherwise(line))
    frame = frame.with_columns(width=width(pl.col("plain")))
    widths = rows.to_frame("line").select(width(line).unique()).to_series()
    is_row = pl.col("width").is_in(widths.implode()) & (has_figures > 1)
    next_quote = following(line.str.contains('"', literal=True))
    encloses_row = (following(is_row).over("width") <= next_quote) | next_quote.is_null()
    mended = frame.select(pl.when(is_row, encloses_row).then("plain").otherwise(line)).to_series()
    return None if mended.equals(lines) else mended


def separator_changes(rows: pl.Series, separator: str) -> Iterator[tuple[int, str]]:
    """Where a table with another separator than the one before it begins, with its title."""
    others = SEPARATORS.replace(separator, "")
    lacking = rows.filter(~rows.str.contains(separator, literal=True))
    if not lacking.str.contains_any(list(others)).any():
        return
    is_wordy = ~rows.str.contains(rf'(?:^|[{SEPARATORS}]) *"?{VALUE_START}|\n')
    floor = 0
    for index in (is_wordy & ~is_wordy.shift(-1, fill_value=True)).arg_true():
        header = rows[index]
        found = max(SEPARATORS, key=header.count)
        names = header.split(found)
        is_report = len(names) >= _REPORT_COLUMNS or count_quantity_labels(names) > 1
        if separator in header or not is_report or rows[index + 1].count(found) < len(names) - 1:
            continue
        above = rows[max(floor, index - _MOST_TITLE_LINES) : index].to_list()
        yield index - _title_height(above, separator, is_top=len(above) == index), found
        separator, floor = found, index + 2


def _title_height(above: list[str], separator: str, is_top: bool) -> int:
    """The last lines `above` a header that are no rows, from the top or from an empty line on."""
    start = len(above)
    while start and above[start - 1].rstrip(f"{separator}\r ").count(separator) < 2:
        start -= 1
    if is_top and not start:
        return len(above)
    empty = (index for index in range(start, len(above)) if not re.search(r"\w", above[index]))
    return len(above) - next(empty, len(above))
