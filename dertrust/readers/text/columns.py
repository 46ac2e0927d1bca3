"""Finds tables in text, so that the lexer can repeat a column's heading before each figure.

A small model reads `heading: figure` far more surely than it counts columns. It sees no dates and
cannot order months, so headings that are periods are shown to it as plain words.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from heapq import merge
from itertools import groupby
from typing import NamedTuple

from dertrust.parsing import dates
from dertrust.parsing.periods import Stamp, parse_period
from dertrust.parsing.units import is_unit

Span = tuple[int, int]

_LONGEST_HEADING, _LONGEST_TITLE = 60, 300
_LINE = re.compile(r"[^\r\n]*")
_RULE = re.compile(r"[\s|+:=\-─━═┼├┤│_\\]*|\s*\\[a-z]+")
FIGURE = re.compile(
    r"""[\s"'*]*(?:[-−~<>]?\s?\d[\d.,:' ]*(?:\s?[a-z%]{1,7}(?:\s?\d+\s?[a-z]{1,7})?)?"""
    r"""|nil|none|zero)[\s"'*\\]*""",
    re.IGNORECASE,
)
# Such a line starts with a timestamp or a figure, so it is no header.
_DIGIT_FIRST = re.compile(r"\[?\d\d")
_YEAR = re.compile(r"\s*20\d\d\s*")
_CELLS = {
    **{mark: re.compile(rf"(?<![^{mark}])[^{mark}]*") for mark in "|│\t;&"},
    ",": re.compile(r'(?<![^,])(?:"[^"]*"|[^,]*)'),
    "  ": re.compile(r"\S+(?: \S+)*"),
    " ": re.compile(r"\S+"),
}

# A list in JSON that holds no other list or object, and one of its items.
_ARRAY = re.compile(r"\[[^\[\]{},]*+,[^\[\]{}]*+\]")
_ITEM = re.compile(r""""[^"]*"|'[^']*'|[^\s,"']+""")
_LONGEST_KEY, _MOST_HEADERS = 40, 3

_CURRENT, _PREVIOUS = "This period", "Previous period"
_PERIOD = (
    rf"(?i)(?P<date>{dates.DAY}|{dates.WEEK}|{dates.MONTH})"
    rf"|(?P<month>{dates.MONTH_NAME}(?:[- ']{{1,2}}\d\d)?)|(?:week |wk ?|w)(?P<week>\d\d?)"
    rf"|(?P<year>{dates.YEAR})|q(?P<quarter>[1-4])"
)
_QUARTERLY = re.compile(r"(?i)quart|trimes|kwart|Q\d 20\d\d")
_CYCLES = {"month": 12, "week": 52, "quarter": 4}


class Cell(NamedTuple):
    span: Span
    headings: tuple[str, ...]


class _Row(NamedTuple):
    offset: int
    cells: list[Span]
    figures: list[bool]
    spaced: bool


def figure_cells(text: str) -> Iterator[Cell]:
    """Each table cell that holds a figure, with its column's headings, in text order."""
    end = 0
    for cell in merge(_cells_in_arrays(text), _cells_in_lines(text)):
        # Lists that stand one above the other may pass for a table's lines too.
        if cell.span[0] >= end:
            end = cell.span[1]
            yield cell


def names_a_period(name: str, text: str) -> bool:
    """Such as `Jun-25`, which looks like a DER's tag. `Q2` or `W12` may well be one."""
    kind = found.lastgroup if (found := re.fullmatch(_PERIOD, name)) else None
    return kind in ("date", "month") or (kind == "quarter" and bool(_QUARTERLY.search(text)))


def _cells_in_arrays(text: str) -> Iterator[Cell]:
    """Lists of one length side by side, as of names, units and values, are a table's rows."""
    rows, table, end = [], 0, 0
    for array in _ARRAY.finditer(text):
        table += array.start() - end > _LONGEST_KEY or "}" in text[end : array.start()]
        end = array.end()
        rows.append((table, list(_ITEM.finditer(text, array.start() + 1, end - 1))))
    for _, group in groupby(rows, key=lambda row: (row[0], len(row[1]))):
        arrays = [items for _, items in group]
        headers = [items for items in arrays if not any(FIGURE.fullmatch(i[0]) for i in items)]
        headers = headers[:_MOST_HEADERS]
        for items in arrays if headers else ():
            for item, *above in zip(items, *headers, strict=True):
                if FIGURE.fullmatch(item[0]):
                    yield Cell(item.span(), tuple(each[0][:_LONGEST_HEADING] for each in above))


def _cells_in_lines(text: str) -> Iterator[Cell]:
    lines = [(match.start(), match.group()) for match in _LINE.finditer(text) if match.group()]
    index = 0
    while index < len(lines) - 1:
        index += 1
        offset, line = lines[index - 1]
        for mark in _CELLS if not _DIGIT_FIRST.match(line) else ():
            if mark in line.strip(" ") and (mark != " " or FIGURE.match(lines[index][1])):
                header = _row(offset, line, mark)
                if len(header.cells) > 1 and not any(header.figures) and not _in_prose(line, mark):
                    cells, end = _table(text, lines, index, header, mark)
                    if cells:
                        yield from cells
                        index = end
                        break


def _in_prose(line: str, mark: str) -> bool:
    return mark == "," and bool(re.search(r",$|\d,\d|(?:[^ ,]+ ){7}", line))


def _row(offset: int, line: str, mark: str) -> _Row:
    found = list(_CELLS[mark].finditer(line))
    figures = [bool(FIGURE.fullmatch(cell.group())) for cell in found]
    if all(_YEAR.fullmatch(cell.group()) for cell, f in zip(found, figures, strict=True) if f):
        figures = [False] * len(found) if sum(figures) > 1 else figures
    return _Row(offset, [cell.span() for cell in found], figures, ", " in line)


def _table(
    text: str, lines: list[tuple[int, str]], start: int, header: _Row, mark: str
) -> tuple[list[Cell], int]:
    """The figures under `header`, and the index of the first line after them."""
    cells: list[Cell] = []
    headers = [header]
    names = tuple(_heading(text, header, cell) for cell in header.cells)
    renamed = _period_headings(names, text[max(header.offset - _LONGEST_TITLE, 0) : header.offset])
    for index in range(start, len(lines)):
        offset, line = lines[index]
        if cells and text.count("\n", lines[index - 1][0], offset) > 1:
            return cells, index
        if _RULE.fullmatch(line):
            continue
        row = _row(offset, line, mark)
        if index <= start + 1 and _holds_units(line, row):
            headers.append(row)
        elif _fits(row, header, mark) and (cells or any(row.figures)):
            if mark == "  " and not any(row.figures) and not re.search(r"\d|n/a", line):
                return cells, index
            cells += [
                Cell(
                    (offset + left, offset + right),
                    tuple(renamed.get(h, h) for h in _headings(text, row, column, headers, mark)),
                )
                for column, (left, right) in enumerate(row.cells)
                if row.figures[column]
            ]
        else:
            return cells, index
    return cells, len(lines)


def _holds_units(line: str, row: _Row) -> bool:
    return not any(row.figures) and sum(is_unit(line[a:b]) for a, b in row.cells) > 1


def _fits(row: _Row, header: _Row, mark: str) -> bool:
    if mark == "  ":
        return len(row.cells) > 1
    # Prose has spaces and commas too, so those need a row that is mostly figures.
    loose = mark == " " or (mark == "," and header.spaced)
    fewest_figures = max(3, len(row.cells) - 3) if loose else int(mark == ",")
    return len(row.cells) == len(header.cells) and sum(row.figures) >= fewest_figures


def _headings(text: str, row: _Row, column: int, headers: list[_Row], mark: str) -> Iterator[str]:
    for header in headers:
        # A header may leave the corner above the row labels empty.
        missing = len(row.cells) - len(header.cells)
        if mark != "  " or missing == 0 or (missing == 1 and not any(row.figures[:1])):
            yield _heading(text, header, header.cells[max(column - missing, 0)])
        else:
            before = [cell for cell in header.cells if cell[0] < row.cells[column][1]]
            yield _heading(text, header, before[-1]) if before else ""


def _heading(text: str, header: _Row, cell: Span) -> str:
    return text[header.offset + cell[0] : header.offset + cell[1]].strip()[:_LONGEST_HEADING]


@lru_cache(maxsize=256)
def _period_headings(headings: tuple[str, ...], title: str) -> dict[str, str]:
    """_CURRENT or _PREVIOUS for each heading that is a period, if at least two are."""
    found = {h: m for h in headings if (m := re.fullmatch(_PERIOD, re.sub(r" ?\(.*\)$", "", h)))}
    if len(found) < 2:
        return {}
    named = [heading for heading, match in found.items() if re.search(rf"\b{match[0]}\b", title)]
    current = None
    if not any("total" in heading.lower() for heading in headings):
        current = named[0] if len(named) == 1 else _later_of_two(found)
    return {heading: _CURRENT if heading == current else _PREVIOUS for heading in found}


def _later_of_two(found: dict[str, re.Match[str]]) -> str | None:
    places = [_place(match) for match in found.values()]
    kinds = {match.lastgroup or "" for match in found.values()}
    if len(places) != 2 or len(kinds) != 1 or places[0] is None or places[1] is None:
        return None
    ahead = places[1] - places[0]
    if cycle := _CYCLES.get(kinds.pop()):
        # January follows December.
        ahead = (ahead + cycle // 2) % cycle - cycle // 2
    return list(found)[ahead > 0]


def _place(match: re.Match[str]) -> int | None:
    if number := match["week"] or match["year"] or match["quarter"]:
        return int(number)
    if match["month"]:
        return dates.month_number(match["month"])
    period = parse_period([Stamp(match["date"])])
    return period.start.toordinal() if period else None
