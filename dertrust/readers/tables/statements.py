"""What a table states in place of quantities: availability, a status, a share of budget."""

import re

import polars as pl

from dertrust.core.statements import STATEMENTS
from dertrust.files.header import holds_values
from dertrust.files.table import Table
from dertrust.parsing.states import FAULT_WORDS, NO_FAULT, NOT_OVER

_PLAN = "(?:budget|expected|expectation|target|forecast|plan|p50)"
_OUTPUT = "(?:actual|output|energy|generation|production|yield|performance)?"
# Headers in lower case, with only their letters and digits and without the percent sign.
_HEADERS = {
    "availability": "(?:time|timebased|energy|technical|plant|unit|daily)?"
    "(?:availability|avail|uptime)|verfügbarkeit|disponibilit[éeàa]|disponibilidad|beschikbaarheid",
    "share": f"{_OUTPUT}of{_PLAN}|{_PLAN}(?:attainment|achieved|achievement)",
    "difference": f"{_OUTPUT}(?:vs|versus|against){_PLAN}|{_PLAN}(?:variance|deviation)"
    f"|(?:variance|deviation)(?:to|from|vs){_PLAN}",
    "status": "(?:unit|device|inverter|turbine|plant|operating|operational)?(?:status|state)"
    "|zustand|[ée]tat|statut|estado|stato",
}
_PERCENT = re.compile(r"(?:in )?%|(?:in.)?(?:percent(?:age)?|pct)")
# A column of shares with a figure above this holds percentages.
_LARGEST_FRACTION = 2
_LONGEST_STATUS = 80


def statement_columns(table: Table) -> dict[str, str]:
    """Each column that states something, with the kind of its statement."""
    # Rows that have been scored before have these, beside the metric `availability`.
    if scored := [name for name in STATEMENTS if name in table.cells.columns]:
        return {name: name for name in scored}
    found = {}
    for cells in table.cells:
        key = re.sub(r"[\W_]+", "", _PERCENT.sub("", cells.name.lower()))
        kind = next((k for k, pattern in _HEADERS.items() if re.fullmatch(pattern, key)), None)
        # A status in numbers is a maker's own code.
        if kind and (kind != "status" or (cells.dtype == pl.String and not holds_values(cells))):
            found[cells.name] = kind
    return found


def table_statements(table: Table) -> dict[str, pl.Expr]:
    """The columns of `STATEMENTS` that the table fills. Of several, the worst counts."""
    found: dict[str, list[pl.Series]] = {}
    for name, kind in statement_columns(table).items():
        target, values = _read(table, table.cells[name], kind)
        found.setdefault(target, []).append(values)
    return {name: pl.min_horizontal(map(pl.lit, each)) for name, each in found.items()}


def _read(table: Table, cells: pl.Series, kind: str) -> tuple[str, pl.Series]:
    if kind == "stated_fault":
        return kind, cells.cast(pl.String).replace("", None)
    if kind in STATEMENTS:
        return kind, table.figures(cells)[0]
    if kind == "status":
        words = cells.str.replace_all("_", " ")
        is_excused = words.str.contains(NO_FAULT) & ~words.str.contains(NOT_OVER)
        is_fault = (words.str.contains(rf"(?i)\b(?:{FAULT_WORDS})\b") & ~is_excused).fill_null(
            False
        )
        return "stated_fault", cells.str.strip_chars().str.head(_LONGEST_STATUS).set(
            ~is_fault, None
        )
    shares, is_percent = _shares(table, cells)
    if kind == "availability":
        return "stated_availability", shares
    # `vs budget` may be 97% or -3%. With no percent sign it may as well be in kWh.
    if kind == "difference" and not is_percent:
        return "stated_output", shares.clear(len(shares))
    is_difference = kind == "difference" and ((shares < 0).any() or not (shares > 0.5).any())
    return "stated_output", shares + is_difference


def _shares(table: Table, cells: pl.Series) -> tuple[pl.Series, bool]:
    """The column as fractions, and whether it has a percent sign."""
    figures, units = table.figures(cells)
    figures = figures.set((units != "%").fill_null(False), None)
    in_header = _PERCENT.search(" ".join((cells.name, *table.headers[cells.name])).lower())
    in_cells = (units == "%").any()
    # A workbook stores a cell that shows 40% as 0.4.
    is_stored = table.sheet is not None and cells.dtype.is_numeric()
    is_percent = in_cells or (in_header and not is_stored)
    scale = 100 if is_percent or (figures.abs() > _LARGEST_FRACTION).any() else 1
    return figures / scale, bool(in_header or in_cells)
