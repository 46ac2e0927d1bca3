"""What a table holds, told from its header and its first rows, and its rows read that way."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

import polars as pl

from dertrust.core.quantities import DISTRACTORS, label_key
from dertrust.core.statements import STATEMENTS
from dertrust.errors import RefusedError
from dertrust.files.columns import column_of
from dertrust.files.header import TEXT_COLUMN, holds_values, unique_names
from dertrust.files.json_tables import AROUND
from dertrust.files.table import Table
from dertrust.fleet.headers import INSPECT_HINT, looks_like_telemetry, time_columns, words_of
from dertrust.readers.parts import UNIT_NAME
from dertrust.readers.tables.identity import (
    CERTAIN_ROLES,
    NAME_ROLES,
    holds_units,
    identities,
    role_columns,
)
from dertrust.readers.tables.records import (
    QuantityColumn,
    everyday_columns,
    quantity_columns,
    table_records,
)
from dertrust.readers.tables.statements import statement_columns
from dertrust.readers.text.counters import DAY_COUNTER_KEY
from dertrust.readers.text.lookup import quantity_of_label

# The most rows that are turned into records at once.
PIECE_ROWS = 10_000

_TAG_COLUMNS = {"tag", "tagname", "metric", "parameter", "quantity", "signal", "point", "key"}
# A table with this many columns of figures is a full report. Unless most of them have known names,
# the rest are quantities in a vendor's own words, and its rows go to the reader.
_FULL_REPORT_COLUMNS = 9
_MOSTLY_KNOWN_COLUMNS = 7
_MOST_LABEL_ROWS = 100
# A DER's energy that has not fallen in so many rows is a meter's reading, and no day's output.
_LEAST_COUNTER_ROWS = 6
_TIME_OF_DAY = r"[T ](?:0?[1-9]|[12]\d):\d\d|\d:(?:0[1-9]|[1-5]\d)\b|^\d\d?:\d\d|^\d{10}"
_HEADING = re.compile(
    r"(?i):\s*$|^\s*(?:[-=*]{2}|(?:site|plant|section|group|region|type|page)\b[^:]*:|page \d)"
)


class Holds(Enum):
    QUANTITIES = auto()
    TEXT_COLUMN = auto()
    DOCUMENT_ROWS = auto()
    ONE_DOCUMENT = auto()
    TELEMETRY = auto()


class Rows(NamedTuple):
    """Rows of a table: documents if `frame` has a text column, else records. Both have `row`."""

    frame: pl.DataFrame
    bad_rows: Sequence[tuple[int, str]] = ()
    # The text of each row that is a footnote.
    remarks: Mapping[int, str] = {}


def what_it_holds(table: Table, labels: Mapping[str, str]) -> Holds:
    standard = quantity_columns(table, labels)
    named = {column.name for column in standard}
    text = text_column(table)
    # Beside named quantities, a text column with no figures in it holds remarks.
    if text is not None and (not named or text.str.contains(r"\d\D+\d").any()):
        return Holds.TEXT_COLUMN
    is_json = table.texts is not None
    nested = is_json and any(
        len(cells) > 1 and cells[0] != AROUND for cells in table.headers.values()
    )
    roles, stating = role_columns(table), statement_columns(table)
    unknown = sum(
        holds_values(cells) and label_key(cells.name) not in DISTRACTORS
        for cells in table.cells.head(20)
        if cells.name not in (*named, *stating, *roles.values())
        if AROUND not in table.headers[cells.name]
    )
    known = len(named) >= _MOSTLY_KNOWN_COLUMNS or len(named) + unknown < _FULL_REPORT_COLUMNS
    if len(named) > 1 and known and not nested:
        return Holds.QUANTITIES
    if is_json and any(
        DAY_COUNTER_KEY.search(words_of(table, name)) for name in table.cells.columns
    ):
        return Holds.DOCUMENT_ROWS
    plain = everyday_columns(table, standard)
    # The reader may find a quantity in a column that is not known here, so few may be left out.
    is_known = unknown - len(plain) <= (2 if plain and not is_json else 0)
    if (plain or stating) and is_known and not nested and _has_row_a_period(table, roles, plain):
        return Holds.QUANTITIES
    if not named and _names_quantities_in_cells(table, labels):
        return Holds.ONE_DOCUMENT
    if not table.cells.is_empty() and looks_like_telemetry(table):
        return Holds.TELEMETRY
    keys = set(map(label_key, table.cells.columns))
    if "value" in keys and keys & _TAG_COLUMNS:
        return Holds.ONE_DOCUMENT
    has_owner = "der_id" in roles and label_key(roles["der_id"]) != "name"
    if is_json or ((has_owner or named) and unknown > 2):
        return Holds.DOCUMENT_ROWS
    return Holds.QUANTITIES if named else Holds.ONE_DOCUMENT


def _has_row_a_period(table: Table, roles: Mapping[str, str], plain: list[QuantityColumn]) -> bool:
    """Whether each row is a named DER's whole day or more, and no reading or event."""
    if "der_id" not in roles or table.cells.is_empty():
        return False
    cells = _printable_cells(table)
    names = [name for name in dict.fromkeys(roles.values()) if name in cells.columns]
    ders = [name for name in names if name in (roles["der_id"], roles.get("site"))]
    times = {name for name in names if name not in ders}.union(*time_columns(table))
    if not ders or any(cells[name].str.contains(_TIME_OF_DAY).any() for name in times):
        return False
    # A few rows may have been sent twice.
    if cells.select(*{*ders, *times}).n_unique() <= 0.7 * cells.height:
        return False
    for column in (column for column in plain if column.quantity == "gaag"):
        step = pl.col("kwh").diff()
        series = cells.select(der=pl.struct(ders), kwh=table.numbers(column.name)).drop_nulls()
        found = series.group_by("der").agg(
            is_monotone=(step >= 0).all() | (step <= 0).all(),
            is_long=(step != 0).sum() >= _LEAST_COUNTER_ROWS - 1,
        )
        if found["is_monotone"].all() and found["is_long"].any():
            return False
    return True


def with_units_in_rows(table: Table, labels: Mapping[str, str]) -> Table:
    """A table with a column for each DER and a row for each quantity, turned on its side."""
    if table.cells.width < 3 or table.texts is not None or table.cells.height > _MOST_LABEL_ROWS:
        return table
    first, *others = table.cells
    is_keyed = label_key(first.name) in NAME_ROLES["der_id"]
    ders = [c for c in others if holds_values(c) and (is_keyed or UNIT_NAME.search(c.name))]
    if len(ders) < 2 or quantity_columns(table, labels) or first.dtype != pl.String:
        return table
    if not _names_quantities_in_cells(replace(table, cells=first.to_frame()), labels):
        return table
    units = next((cells for cells in others if holds_units(cells)), first.clear(len(first)))
    stacks = [("der_id",), *(tuple(filter(None, pair)) for pair in zip(first, units, strict=True))]
    names = unique_names([stack[0] if stack else "" for stack in stacks], stacks)
    rows = [[cells.name for cells in ders], *pl.DataFrame(ders).rows()]
    cells = pl.DataFrame(column_of(list(row)).alias(n) for n, row in zip(names, rows, strict=True))
    # A record's `row` is then the number of its column.
    numbers = pl.Series([table.cells.columns.index(each.name) + 1 for each in ders])
    return replace(table, cells=cells, rows=numbers, headers=dict(zip(names, stacks, strict=True)))


def text_column(table: Table) -> pl.Series | None:
    for cells in table.cells:
        if label_key(cells.name) == TEXT_COLUMN and cells.dtype in (pl.String, pl.Null):
            return cells.cast(pl.String)
    return None


def footnotes(table: Table) -> pl.Series:
    """The rows that are a sentence in the first column and nothing else."""
    if table.cells.width < 2 or table.cells.dtypes[0] != pl.String or table.texts is not None:
        return pl.repeat(False, len(table.rows), eager=True)
    alone = pl.sum_horizontal(pl.all().is_not_null()) == 1
    sentence = pl.first().str.contains(r"\S\s+\S+\s+\S|:")
    return table.cells.select((alone & sentence).fill_null(False)).to_series()


def table_rows(table: Table, holds: Holds, labels: Mapping[str, str]) -> Iterator[Rows]:
    """Each row of `table.cells`, as a record, a document, a bad row or a remark."""
    if holds is Holds.TELEMETRY:
        raise RefusedError(INSPECT_HINT)
    columns = quantity_columns(table, labels)
    columns += everyday_columns(table, columns)
    if holds is Holds.QUANTITIES and (is_footnote := footnotes(table)).any():
        yield _remarks(table, is_footnote)
        table = table.filter(~is_footnote)
    for start in range(0, len(table.rows), PIECE_ROWS):
        piece = table.slice(start, PIECE_ROWS)
        if holds is Holds.QUANTITIES:
            yield from _record_rows(piece, columns)
        else:
            yield _documents(piece, holds)


def table_as_text(table: Table) -> str:
    header = "\t".join(" ".join(cells) for cells in table.headers.values()).rstrip()
    body = _printable_cells(table).write_csv(separator="\t", include_header=False)
    return "\n".join((*table.title, header, body))


def _remarks(table: Table, is_footnote: pl.Series) -> Rows:
    """A sentence right between rows of figures takes the place of one, so it is refused. One that
    follows an empty row or has the form `Section: North` is a heading."""
    data, texts = table.rows.filter(~is_footnote), table.filter(is_footnote).row_texts()
    first, last = (data[0], data[-1]) if len(data) else (0, 0)
    follows_row = set(table.rows.filter(is_footnote & (table.rows.diff() == 1)))
    bad = {
        row: f"a remark in place of figures: '{text.strip()[:80]}'"
        for row, text in texts.items()
        if first < row < last and row in follows_row and not _HEADING.search(text)
    }
    return Rows(pl.DataFrame(), [*bad.items()], {r: t for r, t in texts.items() if r not in bad})


def _record_rows(table: Table, columns: list[QuantityColumn]) -> Iterator[Rows]:
    records = table_records(table, columns).with_columns(row=table.rows)
    found = pl.selectors.by_name("evidence", "abstained", *STATEMENTS, require_all=False)
    empty = records.select(pl.all_horizontal(found.is_null())).to_series()
    if table.texts is not None:
        # JSON rows need not all have the same keys.
        yield _documents(table.filter(empty), Holds.DOCUMENT_ROWS)
        yield Rows(records.filter(~empty))
    else:
        nameless = empty & records["der_id"].is_null()
        cause = "it names no DER and holds no quantity"
        yield Rows(pl.DataFrame(), [(row, cause) for row in table.rows.filter(nameless)])
        yield _with_names(records.filter(~nameless))


def _with_names(rows: pl.DataFrame) -> Rows:
    """A blank under a name may stand for that name or for another unit, so its row is refused."""
    blank = rows["der_id"].is_null() & rows["der_id"].forward_fill().is_not_null()
    cause = "it names no DER, though a row above does; write the name in every row"
    return Rows(rows.filter(~blank), [(row, cause) for row in rows["row"].filter(blank)])


def _documents(table: Table, holds: Holds) -> Rows:
    if holds is Holds.TEXT_COLUMN:
        known, text = identities(table, CERTAIN_ROLES), text_column(table)
        if text is not None and table.texts is not None:
            text = text.zip_with(text.is_not_null(), table.texts)
        known = known.with_columns(stands_alone=True)
    elif table.texts is not None:
        # The reader finds a name in the text, but would take a site's for the DER's.
        has_site = "site" in role_columns(table)
        roles = NAME_ROLES if has_site else {"der_id": CERTAIN_ROLES["der_id"]}
        known, text = identities(table, roles), table.texts
    else:
        lines = (
            pl.lit(f"{' '.join(table.headers[name]) or name}: ") + pl.lit(cells)
            for name, cells in _printable_cells(table).to_dict().items()
        )
        joined = pl.concat_str(*map(pl.lit, table.title), *lines, separator="\n", ignore_nulls=True)
        known, text = identities(table), pl.select(joined).to_series()
    rows = known.with_columns(text=text, row=table.rows).with_columns(pl.col("text").fill_null(""))
    is_text = holds is Holds.TEXT_COLUMN or table.texts is not None
    return Rows(rows) if is_text else _with_names(rows)


def _printable_cells(table: Table) -> pl.DataFrame:
    return pl.DataFrame([cells for cells in table.cells if not cells.dtype.is_nested()]).cast(
        pl.String
    )


def _names_quantities_in_cells(table: Table, labels: Mapping[str, str]) -> bool:
    """As a tag dump or a report does, with a row for each figure."""
    top = table.cells.head(30).select(pl.col(pl.String))
    words = {cell for cells in top for cell in cells.drop_nulls() if len(cell) < 80}
    return sum(quantity_of_label(word, labels) is not None for word in words) > 1
