"""CSV and its relatives, with any separator and whatever stands above the header."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise

import polars as pl

from dertrust.errors import RefusedError
from dertrust.files.header import (
    SAMPLE_ROWS,
    TEXT_COLUMN,
    VALUE_START,
    Header,
    TableSplitter,
    is_value,
    with_data_rows,
)
from dertrust.files.limits import MAX_LINE_BYTES, MAX_SHEET_CELLS, check_count
from dertrust.files.lines import SEPARATORS, separator_changes, split_rows
from dertrust.files.table import Table, kept_columns
from dertrust.files.text import with_line_feeds

_SAMPLE_CHARACTERS = 2**17
_MOST_HEADING_ROWS = 20
_DECLARED_SEPARATOR = re.compile(r'"?sep=([\t !#-/:-@^|~])"?[,;\t]*\r?\n', re.IGNORECASE)
_NOTES = re.compile(r"(?i)\b(notes?|comments?|remarks?|description|message|text)\b")

csv.field_size_limit(MAX_LINE_BYTES)


def delimited_tables(blocks: Iterator[str], columns: Sequence[str] | None) -> Iterator[Table]:
    """One table for each block of text, and another wherever a new header begins one."""
    first = with_line_feeds(next(blocks))
    declared = _DECLARED_SEPARATOR.match(first)
    first = first[declared.end() :] if declared else first
    top = first[: first.find("\n", _SAMPLE_CHARACTERS) + 1 or None]
    separator = declared[1] if declared else _find_separator(top)
    if not first.strip(f'{separator}" \r\n'):
        raise RefusedError("the file is empty")
    splitter = TableSplitter(columns, separator)
    held, next_row = pl.Series(dtype=pl.String), 1
    later: Iterator[str] = map(with_line_feeds, blocks)
    if len(first) > len(top) and (regular := _regular_start(first, top, separator, columns)):
        splitter, table = regular
        yield with_data_rows(table)
        next_row = table.rows[-1] + 1
    else:
        later = chain([first], later)
    for block, following in pairwise(chain(later, [None])):
        header = splitter.header if held.is_empty() else None
        cells = _regular_cells(block or "", separator, header, columns) if header else None
        if header and cells is not None:
            table = _table(cells, next_row, separator, header)
            yield replace(with_data_rows(table), part=splitter.part)
            next_row += cells.height
            continue
        lines = pl.concat([held, split_rows(block or "", separator)])
        done = 0
        for start, changed in separator_changes(lines, separator):
            splitter.has_several |= start > 0
            yield from _split(lines[done:start], next_row + done, separator, splitter, columns)
            splitter.restart(changed)
            separator, done = changed, start
        lines, next_row = lines[done:], next_row + done
        end = len(lines)
        if following is not None and (has_value := _has_value(lines, separator)).any():
            # Lines without values at the end of a block may be a header, so they go with the next.
            end = max(has_value.arg_true()[-1] + 1, end - _MOST_HEADING_ROWS)
        held = lines[end:]
        cut_off = following is None and not (block or "").endswith("\n")
        yield from _split(lines[:end], next_row, separator, splitter, columns, cut_off)
        next_row += end


def _regular_start(
    block: str, top: str, separator: str, columns: Sequence[str] | None
) -> tuple[TableSplitter, Table] | None:
    """A first block that is one header over regular rows, and a splitter that has seen its top."""
    lines, splitter = split_rows(top, separator), TableSplitter(columns, separator)
    if any(separator_changes(lines, separator)):
        return None
    tables = splitter.split(_has_value(lines, separator), partial(_cells, lines, separator))
    (header, start, _), *others = tables
    body = block.removeprefix("".join(f"{line}\n" for line in lines[:start]))
    cells = None if others else _regular_cells(body, separator, header, columns)
    return None if cells is None else (splitter, _table(cells, start + 1, separator, header))


def _split(
    lines: pl.Series,
    first_row: int,
    separator: str,
    splitter: TableSplitter,
    columns: Sequence[str] | None,
    cut_off: bool = False,
) -> Iterator[Table]:
    tables = splitter.split(_has_value(lines, separator), partial(_cells, lines, separator))
    for header, start, stop in tables:
        headers = _headers(header)
        cells = _parse(lines[start:stop], separator, list(headers), kept_columns(headers, columns))
        faults = _faults(lines[start:stop], separator, header, cut_off)
        table = _table(cells, first_row + start, separator, header)
        yield replace(with_data_rows(table, faults), part=splitter.part)


def _has_value(lines: pl.Series, separator: str) -> pl.Series:
    return lines.str.contains(rf'(?:^|{pl.escape_regex(separator)}) *"?{VALUE_START}')


def _cells(
    lines: pl.Series, separator: str, start: int, stop: int, strict: bool = False
) -> list[list[str]]:
    read = partial(csv.reader, delimiter=separator, skipinitialspace=True, strict=strict)
    # Within a line, a bare carriage return ends no row.
    cleaned = lines[start:stop].str.replace_all(r"\r([^\n])", " $1")
    try:
        return [next(read([line])) or [""] for line in cleaned]
    except csv.Error as error:
        raise RefusedError(f"a quote is misplaced or never closed ({error})") from error


def _find_separator(text: str) -> str:
    if text.partition("\n")[0].strip('"\r ').lower() == TEXT_COLUMN:
        # Whatever marks the documents below hold, they separate nothing.
        return ","
    return max(SEPARATORS, key=lambda separator: _regularity(text, separator))


def _regularity(text: str, separator: str) -> int:
    """How many rows this separator splits into the same number of cells."""
    if separator not in text:
        # A single column is taken as comma-separated.
        return 0 if separator == "," else -1
    rows = _cells(split_rows(text, separator), separator, 0, SAMPLE_ROWS)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    # The total counts too, because the right separator may leave rows ragged.
    return max(widths.values(), default=0) + widths.total()


def _headers(header: Header) -> dict[str, tuple[str, ...]]:
    """The header's columns, less those that only an overlong row has."""
    columns = enumerate(header.columns.items())
    return {name: cells for index, (name, cells) in columns if cells or index < header.width}


def _table(cells: pl.DataFrame, first_row: int, separator: str, header: Header) -> Table:
    return Table(
        cells=cells,
        rows=pl.int_range(first_row, first_row + cells.height, eager=True),
        headers=_headers(header),
        title=header.title,
        point_by_default=separator == ",",
        sample=pl.Series(list(chain(*header.sample)), dtype=pl.String),
    )


def _regular_cells(
    block: str, separator: str, header: Header, wanted: Sequence[str] | None
) -> pl.DataFrame | None:
    """The cells of a block in which each row is of full width and has a value, as in nearly all
    of a long export. It then holds no header and no bad row, so its lines need no examining."""
    headers, data = _headers(header), block.encode()
    marks = f'{separator}"\n'.encode()
    outline = data.translate(None, delete=bytes(set(range(256)) - set(marks))).replace(b'""', b"")
    full_row = f"{separator * (len(headers) - 1)}\n".encode()
    height = len(outline) // len(full_row)
    if outline != full_row * height or not block.endswith("\n"):
        return None
    cells = _read_csv(full_row + data, height, separator, [*headers], kept_columns(headers, wanted))
    return cells if any(_are_values(each[:1]) and _are_values(each) for each in cells) else None


def _are_values(cells: pl.Series) -> bool:
    return cells.str.contains(f"^{VALUE_START}").fill_null(False).all()


def _faults(lines: pl.Series, separator: str, header: Header, cut_off: bool) -> pl.Series | None:
    """For each row whose cells may not stand under their headers, the cause."""
    headers, sample = list(_headers(header).values()), header.sample
    edge, width = pl.escape_regex(separator), len(headers)
    if (lines.str.count_matches(separator, literal=True) == width - 1).all():
        is_quoted = lines.str.contains(rf'(?:^|{edge}) *"[^"]*{edge}')
        if not is_quoted.any():
            return None
    # With each quoted cell cut short, every separator that is left ends a cell.
    quoted = rf'(^|{edge}) *"([^"{edge}]*)(?:[^"]|"")*"'
    line = pl.first().str.replace_all(quoted, "$1$2")
    cells = pl.col("cells")
    figures = [i for i in range(width) if _may_hold_figures(headers[i], i, sample)]
    named = max((i + 1 for i in range(width) if headers[i] or i in figures), default=0)
    has_value = cells.list.eval(pl.element().str.contains(rf"^\s*{VALUE_START}")).list.any()
    is_short = cells.list.len().is_between(2, named - 1) & has_value
    # A short row is sound if its last column of figures is filled: it then lacks only notes.
    last = cells.list.get(figures[-1], null_on_oob=True) if figures else pl.lit("0")
    in_place = last.str.contains(rf"^\s*{VALUE_START}").fill_null(False)
    is_last = pl.int_range(pl.len()) == pl.len() - 1
    faults = (
        pl.when(cells.list.slice(width).list.join("").str.contains(r"\S"))
        .then(pl.lit(f"more cells than the header's {width}; quote any '{separator}'"))
        .when(is_short, is_last, cut_off, ~is_short.shift(fill_value=False))
        .then(pl.lit("the file ends in the middle of this row"))
        .when(is_short, ~in_place)
        .then(pl.lit(f"fewer cells than the header's {named}, so its figures may have shifted"))
    )
    return lines.to_frame().select(cells=line.str.split(separator)).select(faults).to_series()


def _may_hold_figures(header: tuple[str, ...], index: int, sample: Sequence[Sequence[str]]) -> bool:
    """False for a column of words, and for an empty one that has no name or is named for notes."""
    if _NOTES.search(" ".join(header)):
        return False
    cells = [row[index].strip() for row in sample if index < len(row)]
    return any(map(is_value, cells)) if any(cells) else bool(header)


def _parse(lines: pl.Series, separator: str, names: list[str], kept: list[str]) -> pl.DataFrame:
    full_row = pl.Series([separator * (len(names) - 1)])
    data = pl.concat([full_row, lines, pl.Series([""])]).str.join("\n").cast(pl.Binary).item()
    # Short rows are padded, so little text could make very many cells.
    most = max(MAX_SHEET_CELLS // 2, len(data))
    check_count("cells, mostly in empty rows", len(lines) * len(kept), most)
    cells = _read_csv(data, len(lines), separator, names, kept)
    if cells.width:
        return cells
    padding, schema = [""] * len(names), dict.fromkeys(names, pl.String)
    rows = [(row + padding)[: len(names)] for row in _cells(lines, separator, 0, len(lines), True)]
    return pl.DataFrame(rows, schema=schema, orient="row").select(pl.col(kept).replace("", None))


def _read_csv(
    data: bytes, height: int, separator: str, names: list[str], kept: list[str]
) -> pl.DataFrame:
    """The `height` rows that follow an empty one of full width, which fixes the columns.

    Polars is fast, but misreads a quote that is not at the edge of its cell. The frame then has
    no columns.
    """
    edge = pl.escape_regex(separator)
    stray_quote = rf'[^{edge}"\r\n]"[^{edge}"\r\n]'
    if b'"' in data and pl.Series([data]).cast(pl.String).str.contains(stray_quote).item():
        return pl.DataFrame()
    try:
        cells = pl.read_csv(
            data,
            has_header=False,
            separator=separator,
            schema=dict.fromkeys(names, pl.String),
            columns=[index for index, name in enumerate(names) if name in kept],
            truncate_ragged_lines=True,
        )
    except pl.exceptions.ComputeError:
        return pl.DataFrame()
    return cells.slice(1) if cells.height == height + 1 else pl.DataFrame()
