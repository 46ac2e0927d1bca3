"""What a table holds, told from its header and its first rows."""

from collections.abc import Mapping
from enum import Enum, auto

import polars as pl

from dertrust.core.quantities import DISTRACTORS, label_key
from dertrust.files.header import TEXT_COLUMN, is_value
from dertrust.files.json_tables import AROUND
from dertrust.files.table import Table
from dertrust.fleet.headers import looks_like_telemetry
from dertrust.readers.tables.identity import role_columns
from dertrust.readers.tables.records import quantity_columns
from dertrust.readers.text.lookup import quantity_of_label

_TAG_COLUMNS = {"tag", "tagname", "metric", "parameter", "quantity", "signal", "point", "key"}
# With this many columns of figures, and few of them known, the rest are in a vendor's own words.
_FULL_REPORT_COLUMNS = 9
_MOSTLY_KNOWN_COLUMNS = 7


class Holds(Enum):
    QUANTITIES = auto()
    TEXT_COLUMN = auto()
    DOCUMENT_ROWS = auto()
    ONE_DOCUMENT = auto()
    TELEMETRY = auto()


def what_it_holds(table: Table, labels: Mapping[str, str]) -> Holds:
    named = {column.name for column in quantity_columns(table, labels)}
    text = text_column(table)
    # Beside named quantities, a text column with no figures in it holds remarks.
    if text is not None and (not named or text.str.contains(r"\d\D+\d").any()):
        return Holds.TEXT_COLUMN
    is_json = table.texts is not None
    nested = is_json and any(
        len(cells) > 1 and cells[0] != AROUND for cells in table.headers.values()
    )
    roles = role_columns(table)
    unknown = sum(
        _holds_figures(cells) and label_key(cells.name) not in DISTRACTORS
        for cells in table.cells.head(20)
        if cells.name not in named and cells.name not in roles.values()
    )
    known = len(named) >= _MOSTLY_KNOWN_COLUMNS or len(named) + unknown < _FULL_REPORT_COLUMNS
    if len(named) > 1 and known and not nested:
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


def text_column(table: Table) -> pl.Series | None:
    for cells in table.cells:
        if label_key(cells.name) == TEXT_COLUMN and cells.dtype in (pl.String, pl.Null):
            return cells.cast(pl.String)
    return None


def _holds_figures(cells: pl.Series) -> bool:
    return cells.dtype.is_numeric() or (
        cells.dtype == pl.String and any(map(is_value, cells.drop_nulls()))
    )


def _names_quantities_in_cells(table: Table, labels: Mapping[str, str]) -> bool:
    """As a tag dump or a report does, with a row for each figure."""
    top = table.cells.head(30).select(pl.col(pl.String))
    words = {cell for cells in top for cell in cells.drop_nulls() if len(cell) < 80}
    return sum(quantity_of_label(word, labels) is not None for word in words) > 1
