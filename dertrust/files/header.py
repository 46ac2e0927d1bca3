"""Where the tables of a sheet or CSV file begin, their headers, and the rows that are no data."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

import polars as pl

from dertrust.core.quantities import QUANTITIES, label_key
from dertrust.files.limits import MAX_COLUMNS, check_count
from dertrust.files.table import Table
from dertrust.parsing.dates import MONTH_NAME
from dertrust.parsing.numbers import MISSING
from dertrust.parsing.units import is_unit

SAMPLE_ROWS = 200
TEXT_COLUMN = "text"

Row = Sequence[str]
# Gives the rows from one place up to another.
RowsBetween = Callable[[int, int], Sequence[Row]]


# A value is a number, date or time, perhaps with a unit or a zone.
VALUE_START = rf"(?:['(<~]?[-+−]?[.,]?|(?i:{MONTH_NAME})[a-zA-Z]*\.?[ -])\d"
_VALUE = re.compile(VALUE_START + ".{0,40}")
_LABELS = {label_key(label) for quantity in QUANTITIES.values() for label in quantity.labels}
_MOST_HEADER_ROWS = 8
_MOST_TITLE_ROWS = 20
# Polars takes ^...$ and * for patterns, not names.
_PATTERN_MARKS = "^*"
_SUMMARY = r"(?i:(grand |sub ?)?totals?|sum|summe|totale|gesamt|average|mean):?\s*$"


@dataclass(frozen=True)
class Header:
    title: tuple[str, ...]
    # Each column's unique name, with its header cells from top to bottom.
    columns: dict[str, tuple[str, ...]]
    # How many rows stand above the data.
    height: int
    # How many cells its last row has, and the first rows of data.
    width: int
    sample: Sequence[Row]


def is_value(cell: str) -> bool:
    return _VALUE.fullmatch(cell) is not None


def count_quantity_labels(names: Iterable[str]) -> int:
    """How many of `names` are standard labels, with or without a unit in brackets."""
    return sum(label_key(re.split(r"[(\[]", name)[0]) in _LABELS for name in names)


def holds_values(cells: pl.Series) -> bool:
    if cells.dtype == pl.String:
        return any(map(is_value, cells.head(20).drop_nulls()))
    return cells.dtype.is_numeric()


class TableSplitter:
    """Splits rows into tables at each new header, and carries the last one over to more rows."""

    def __init__(self, wanted: Sequence[str] | None, separator: str = ", ") -> None:
        self._wanted, self._separator = wanted, separator
        # The header and the name of the latest table.
        self.header: Header | None = None
        self.part: str | None = None
        # Whether the caller knows of other tables than those in the rows that it gives.
        self.has_several = False
        self._first_title: tuple[str, ...] = ()
        self._count = 0
        # The latest row that named columns, and whether it was the whole header.
        self._names: Row = ()
        self._is_one_row = False
        self._restarts = False

    def restart(self, separator: str) -> None:
        """The next rows begin a table with another separator."""
        self._separator, self._names, self._restarts = separator, (), True

    def split(self, has_value: pl.Series, rows: RowsBetween) -> Iterator[tuple[Header, int, int]]:
        """Each table's header, and the place of its first row of data and of its end."""
        starts = sorted(set(self._starts(has_value, rows)))
        for number, (start, stop) in enumerate(pairwise([0, *starts, len(has_value)])):
            if start == stop:
                continue
            if number or self.header is None or self._restarts:
                sample = rows(start, min(stop, start + SAMPLE_ROWS))
                header = find_header(sample, self._wanted, self._separator)
                self._begin(header, is_one_of_many=bool(starts) or self.has_several)
                self._restarts = False
                start += header.height
            assert self.header is not None
            yield self.header, start, stop

    def _begin(self, header: Header, is_one_of_many: bool) -> None:
        last = self.header
        if last is None:
            self._first_title = header.title
        else:
            # `Energy in MWh` above the first table holds for all, but `DER: 2` replaces `DER: 1`.
            own = {_first_word(line) for line in header.title}
            above = self._first_title if own else last.title
            kept = (line for line in above if _first_word(line) not in own)
            header = replace(header, title=(*header.title, *kept))
        self.header = header
        if (
            last is None
            or self._restarts
            or (header.title, [*header.columns.items()])
            != (
                last.title,
                [*last.columns.items()],
            )
        ):
            self._count += 1
            self.part = f"table {self._count}" if is_one_of_many else None

    def _starts(self, has_value: pl.Series, rows: RowsBetween) -> Iterator[int]:
        """Where a header, or the title above it, follows the rows of another table."""
        if has_value.all():
            return
        place = pl.int_range(pl.len())
        wordy = has_value.to_frame("valued").select(
            place.alias("place"), data=pl.when("valued").then(place).backward_fill()
        )
        near = (pl.col("data") - pl.col("place")).is_between(1, _MOST_HEADER_ROWS)
        floor = 0
        for index, data in wordy.filter(near).iter_rows():
            if index < floor:
                continue
            row, *below = _stripped(rows(index, data + 1))
            if sum(map(bool, row)) < 2:
                continue
            above = _stripped(rows(max(floor, index - _MOST_TITLE_ROWS), index))
            title = _title_above(above, len(row))
            if not _names_columns(row, below[-1], self._names, is_set_apart=bool(title)):
                continue
            is_one_row = not any(map(any, below[:-1]))
            is_repeat = row == self._names and is_one_row and self._is_one_row
            # What stands above the first header is its title, unless it has as many figures as a
            # row of data. Then it is a table of its own.
            most = max(map(_count_values, above), default=0)
            has_table_above = self._names or most >= max(3, _count_values(below[-1]))
            if has_table_above and (any(map(any, title)) or not is_repeat):
                yield index - len(title)
            self._names, self._is_one_row, floor = row, is_one_row, data + 1


def _stripped(rows: Sequence[Row]) -> list[Row]:
    return [[cell.strip() for cell in row] for row in rows]


def _count_values(row: Row) -> int:
    return sum(map(is_value, row))


def _first_word(line: str) -> str:
    return "".join(re.findall(r"\w+", line.lower())[:1])


def _names_columns(row: Row, data: Row, earlier: Row, is_set_apart: bool) -> bool:
    """Whether a row of words is a header, and not a unit's row that says `offline` throughout."""
    shared = len(set(map(label_key, row)) & set(map(label_key, earlier)) - {""})
    valued = [index for index, cell in enumerate(data[: len(row)]) if is_value(cell)]
    labels = len(_labels(row, valued))
    fewest = 1 if shared else 2 if is_set_apart or not earlier else 3
    return shared > 1 or (labels >= fewest and 2 * labels > _count_values(data))


def _title_above(above: Sequence[Row], width: int) -> Sequence[Row]:
    """The last of the rows `above` a header, as far as they are its title or are empty."""
    start = len(above)
    while start and _may_be_title(above[start - 1], width):
        start -= 1
    empty = (index for index in range(start, len(above)) if not any(above[index]))
    return above[next(empty, start) :]


def _may_be_title(row: Row, width: int) -> bool:
    filled = [cell for cell in row if cell]
    if not filled or (not row[0] and not _count_values(row)):
        return True
    is_brief = len(filled) <= (2 if width > 3 else 1) and not is_value(filled[0])
    return is_brief or row[0].endswith(":") or row[0].startswith("# ")


def find_header(
    sample: Sequence[Row], wanted: Sequence[str] | None = None, separator: str = ", "
) -> Header:
    """The header is the row with the most `wanted` names, else the one that best names the
    columns which hold values further down."""
    width = max(map(len, sample))
    check_count("columns", width, MAX_COLUMNS)
    rows = [[cell.strip() for cell in row] + [""] * (width - len(row)) for row in sample]
    if [cell.lower() for cell in sample[0]] == [TEXT_COLUMN]:
        return Header((), {rows[0][0]: (rows[0][0],)}, 1, 1, ())
    valued = _value_columns(rows)
    powers = [_naming_power(row, valued, wanted or ()) for row in rows]
    main = powers.index(max(powers))
    if valued and not any(powers[main][:2]):
        return Header((), {f"column_{index + 1}": () for index in range(width)}, 0, width, sample)
    rows[main][0] = re.sub(r"^#\s*(?=\S)", "", rows[main][0])
    top, bottom = main, main + 1
    while top > 0 and _groups_columns(rows[top - 1]):
        top -= 1
    while bottom < len(rows) and _continues_header(rows[bottom], valued):
        bottom += 1
    # A merged cell above several columns is saved only in the first of them.
    above = [list(accumulate(row, _or_left)) for row in rows[top:main]]
    stacks = [tuple(filter(None, cells)) for cells in zip(*above, *rows[main:bottom], strict=True)]
    title = (separator.join(row).strip(separator + " ") for row in rows[:main])
    names = unique_names(rows[main], stacks)
    columns = dict(zip(names, stacks, strict=True))
    width = len(sample[bottom - 1])
    return Header(tuple(filter(None, title)), columns, bottom, width, sample[bottom:])


def with_data_rows(table: Table, faults: pl.Series | None = None) -> Table:
    """The table less its empty rows, repeated headers, comments and totals, and less the rows
    for which `faults` gives a cause. Those are its bad rows."""
    cells = table.cells
    # One cheap test of the first column clears nearly every row.
    names = "".join(f"|{pl.escape_regex(cell)}" for cell in table.headers[cells.columns[0]])
    first = cells.to_series().cast(pl.String)
    starts = first.str.contains(rf"^\s*(#|```|[\s-]*${names}|{_SUMMARY})")
    suspects = starts.fill_null(True).arg_true()
    keep = pl.repeat(True, cells.height, eager=True)
    if len(suspects):
        is_data, is_remark = _kinds_of_row(cells[suspects], table)
        keep = keep.scatter(suspects, is_data)
        remarks = pl.zeros(cells.height, pl.Boolean, eager=True).scatter(suspects, is_remark)
        table = replace(table, remarks=table.filter(remarks).row_texts())
    if faults is not None:
        is_bad = keep & faults.is_not_null()
        bad_rows = zip(table.rows.filter(is_bad), faults.filter(is_bad), strict=True)
        table, keep = replace(table, bad_rows=list(bad_rows)), keep & ~is_bad
    return table if keep.all() else table.filter(keep)


def _kinds_of_row(cells: pl.DataFrame, table: Table) -> pl.DataFrame:
    """Whether each row is data, and whether it is a comment or a total."""
    blank = pl.all_horizontal(
        pl.col(name).is_null() | pl.col(name).str.contains(r"^[\s-]*$")
        if dtype == pl.String
        else pl.col(name).is_null()
        for name, dtype in cells.schema.items()
    )
    repeated = pl.all_horizontal(
        pl.col(name).cast(pl.String).is_in(table.headers[name]) for name in cells.columns[:2]
    ).fill_null(False)
    # A document in a cell may well begin with a Markdown heading.
    holds_documents = cells.columns[0].lower() == TEXT_COLUMN
    remark = pl.first().cast(pl.String).str.contains(rf"^\s*(#(\s|#|$)|```|{_SUMMARY})")
    remark = remark.fill_null(False) & ~repeated & pl.lit(not holds_documents)
    return cells.select(is_data=~(blank | repeated | remark), is_remark=remark)


def _or_left(left: str, cell: str) -> str:
    return cell or left


def _value_columns(rows: Sequence[Row]) -> list[int]:
    filled = [row for row in rows if any(row)]
    full = [row for row in filled if sum(map(bool, row)) > 1] or filled
    # Title and header rows are at the top, and in a short file they may be most of it.
    body = full[-max(1, min(20, len(full) // 2)) :]
    return [
        index
        for index, cells in enumerate(zip(*body, strict=True))
        if 2 * sum(map(is_value, cells)) >= max(1, sum(c.lower() not in MISSING for c in cells))
    ]


def _labels(row: Row, valued: Sequence[int]) -> set[str]:
    cells = {row[index] for index in valued}
    return {cell for cell in cells if cell.lower() not in MISSING and not is_value(cell)}


def _naming_power(row: Row, valued: Sequence[int], wanted: Sequence[str]) -> tuple[int, int, int]:
    cells = {cell.lower() for cell in row} if wanted else set()
    named = sum(name.strip().lower() in cells for name in wanted)
    # One name alone may as well be a word in a title, or a cell of another header row.
    return named if named > 1 else 0, len(_labels(row, valued)), len(set(row) - {""})


def _groups_columns(row: Row) -> bool:
    """Whether a row just above the header belongs to it, and is no title."""
    filled = sum(map(bool, row))
    is_title = row[0].startswith("#") or row[0].endswith(":")
    return filled > 0 and not is_title and (not row[0] or filled > 2)


def _continues_header(row: Row, valued: Sequence[int]) -> bool:
    if not _labels(row, valued) or any(is_value(row[index]) for index in valued):
        return False
    has_unit = any(map(is_unit, row))
    # A row of data would name its DER, in the first column or in another column of text.
    blank = [cell.strip("[]()").lower() in MISSING for cell in row]
    return has_unit or blank[0] or all(blank[i] for i in range(len(row)) if i not in valued)


def unique_names(main: Row, stacks: Sequence[tuple[str, ...]]) -> list[str]:
    """Each column's name from its `main` header cell, else from all its cells or its place."""
    repeats, stack_repeats = Counter(main), Counter(stacks)
    names: dict[str, None] = {}
    for index, (cell, stack) in enumerate(zip(main, stacks, strict=True)):
        told_apart_by_stack = repeats[cell] > 1 and stack_repeats[stack] == 1
        name = " ".join(stack) if told_apart_by_stack or not cell else cell
        base = name = " ".join(name.split()).lstrip(_PATTERN_MARKS) or f"column_{index + 1}"
        copy = 1
        while name in names:
            copy += 1
            name = f"{base}_{copy}"
        names[name] = None
    return list(names)
