"""CSV and its relatives, with any separator and whatever stands above the header."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

import polars as pl

from dertrust.errors import RefusedError
from dertrust.files.header import SAMPLE_ROWS, TEXT_COLUMN, Header, data_rows, find_header
from dertrust.files.limits import MAX_LINE_BYTES, MAX_SHEET_CELLS, check_count
from dertrust.files.table import Table, kept_columns
from dertrust.files.text import with_line_feeds

# The likelier first, since a comma is also a decimal mark.
SEPARATORS = "\t;,|"

_SAMPLE_CHARACTERS = 2**17
_DECLARED_SEPARATOR = re.compile(r'"?sep=([\t !#-/:-@^|~])"?[,;\t]*\r?\n', re.IGNORECASE)
# Cells beyond the header's last column land here.
_OVERFLOW = "\0overflow"

csv.field_size_limit(MAX_LINE_BYTES)


def delimited_tables(blocks: Iterator[str], columns: Sequence[str] | None) -> Iterator[Table]:
    """One table for each block of text, all under the header that the first block holds."""
    first = with_line_feeds(next(blocks))
    declared = _DECLARED_SEPARATOR.match(first)
    first = first[declared.end() :] if declared else first
    top = first[: first.find("\n", _SAMPLE_CHARACTERS) + 1 or None]
    separator = declared[1] if declared else _find_separator(top)
    sample, ends = _first_rows(top, separator)
    if not any(map(any, sample)):
        raise RefusedError("the file is empty")
    header = _without_overflow(find_header(sample, columns, separator), sample)
    kept = kept_columns(header.columns, columns)
    sample_cells = pl.Series(list(chain(*sample[header.height :])), dtype=pl.String)
    next_row = header.height + 1
    for block in chain([first[ends[header.height] :]], blocks):
        cells = _parse(block, separator, header, kept)
        rows = pl.int_range(next_row, next_row + cells.height, eager=True)
        next_row += cells.height
        overflows = cells.drop_in_place(_OVERFLOW).str.contains(r"\S").fill_null(False)
        is_data = data_rows(cells, header)
        cause = f"more cells than the header's {len(header.columns)}; quote any '{separator}'"
        bad_rows = [(row, cause) for row in rows.filter(is_data & overflows)]
        sound = is_data & ~overflows
        if _ends_cut_off(block, separator, len(header.columns)) and sound[-1]:
            bad_rows.append((rows[-1], "the file ends in the middle of this row"))
            sound[len(sound) - 1] = False
        yield Table(
            cells=cells if sound.all() else cells.filter(sound),
            rows=rows.filter(sound),
            headers=header.columns,
            title=header.title,
            bad_rows=bad_rows,
            point_by_default=separator == ",",
            sample=sample_cells,
        )


def _first_rows(text: str, separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the offset at which each begins and the last ends."""
    stream = io.StringIO(text, newline="")
    rows, ends = [], [0]
    try:
        reader = csv.reader(stream, delimiter=separator, skipinitialspace=True)
        for row in islice(reader, SAMPLE_ROWS):
            rows.append(row)
            ends.append(stream.tell())
    except csv.Error as error:
        raise RefusedError(f"not a readable table: {error}") from error
    return rows, ends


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
    rows, _ = _first_rows(text, separator)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    # The total counts too, because the right separator may leave rows ragged.
    return max(widths.values(), default=0) + widths.total()


def _without_overflow(header: Header, sample: list[list[str]]) -> Header:
    """The header cut to the width of its own rows, so that one overlong row adds no column."""
    width = len(sample[header.height - 1]) if header.height else len(header.columns)
    columns = enumerate(header.columns.items())
    return replace(header, columns={n: cells for i, (n, cells) in columns if cells or i < width})


def _ends_cut_off(block: str, separator: str, width: int) -> bool:
    """A short last row with no line end, after a full one: its last figure may lack digits."""
    *_, before, last = ("", *block[-_SAMPLE_CHARACTERS:].rsplit("\n", 2))
    return '"' not in last and 0 < last.count(separator) < width - 1 <= before.count(separator)


def _parse(block: str, separator: str, header: Header, kept: list[str]) -> pl.DataFrame:
    names = [*header.columns, _OVERFLOW]
    # Short rows are padded, so little text could make very many cells.
    cells = block.count("\n") * len(kept)
    check_count("cells, mostly in empty rows", cells, max(MAX_SHEET_CELLS // 2, len(block)))
    # Polars is the faster, but it misreads a quote that is not at the edge of its cell.
    edge = re.escape(separator)
    stray_quote = rf'[^{edge}"\r\n]"[^{edge}"\r\n]'
    if '"' not in block or not pl.Series([block]).str.contains(stray_quote).item():
        try:
            return pl.read_csv(
                # A first row of full width fixes the columns.
                (separator * (len(names) - 1) + "\n" + block).encode(),
                has_header=False,
                separator=separator,
                schema=dict.fromkeys(names, pl.String),
                columns=[index for index, name in enumerate(names) if name in {*kept, _OVERFLOW}],
                truncate_ragged_lines=True,
            ).slice(1)
        except pl.exceptions.ComputeError:
            pass
    return _parse_leniently(block, separator, names).select(*kept, _OVERFLOW)


def _parse_leniently(block: str, separator: str, names: list[str]) -> pl.DataFrame:
    reader = csv.reader(
        io.StringIO(block, newline=""), delimiter=separator, skipinitialspace=True, strict=True
    )
    padding = [""] * len(names)
    try:
        rows = [(row + padding)[: len(names)] for row in reader]
    except csv.Error as error:
        raise RefusedError(
            f"a quote is misplaced or never closed ({error}), found {reader.line_num} lines "
            "below the header"
        ) from error
    frame = pl.DataFrame(rows, schema=dict.fromkeys(names, pl.String), orient="row")
    return frame.select(pl.all().replace("", None))
