"""The period of each row of a table, from its period, month, date, or start and end columns."""

from collections.abc import Mapping

import polars as pl

from dertrust.parsing.dates import AmbiguousDatesError, DateOrder, date_order
from dertrust.parsing.numbers import as_text, is_missing
from dertrust.parsing.periods import find_stamps, parse_period, period_frame
from dertrust.parsing.timestamps import from_digits

_NUMERIC_DAY = r"[0-9]{1,4}[-/.] ?[0-9]{1,2}[-/.] ?[0-9]{2,4}"
_MIDNIGHT = r" 00:00:00(?:\.0+)?(?:[-+][\d:]+)?$"


def row_periods(
    columns: Mapping[str, pl.Series], is_sheet: bool, order: DateOrder | None = None
) -> pl.DataFrame | None:
    """PERIOD_SCHEMA from columns keyed by their role, and `notes` where a cell gives no period.

    A timestamp gives its day, but states no period. A start with no end gives only the start.
    """
    role, used = _period_columns(columns)
    if not role:
        return None
    cells = pl.DataFrame(dict(zip(("first", "last"), map(_date_texts, used), strict=False)))
    first, last = pl.col("first"), pl.col("last")
    if len(used) == 1:
        cells = cells.with_columns(last=pl.lit(None, pl.String))
    if role == "month":
        cells = cells.with_columns(first=_as_month(first, columns.get("year")))
    elif role in ("date", "timestamp"):
        cells = cells.with_columns(first.str.replace(r"[T ]\d\d?:\d\d.*|T\d{4}.*", ""))
    elif is_sheet or used[-1].dtype != pl.String:
        cells = _stored_dates_without_midnight(cells)

    unique = cells.unique(maintain_order=True)
    periods = unique.hstack(_periods(unique, order))
    written = pl.concat_str(first, last, separator=" to ", ignore_nulls=True).str.head(80)
    unread = pl.col("period_start").is_null() & (written != "")
    has_end = last.is_not_null() | (role != "start")
    periods = periods.with_columns(
        period_end=pl.when(has_end).then("period_end"),
        period_hours=pl.when(has_end & (role != "timestamp")).then("period_hours"),
        notes=pl.when(unread).then("The table's '" + written + "' is no usable date or period."),
    )
    ends = cells.columns
    return cells.join(periods, ends, "left", nulls_equal=True, maintain_order="left").drop(ends)


def shown_order(columns: Mapping[str, pl.Series]) -> DateOrder | None:
    """The order of day and month in the period's columns. Raises if one is needed and not shown."""
    texts = (cells.unique() for cells in _period_columns(columns)[1] if cells.dtype == pl.String)
    found = (cells.str.extract_all(_NUMERIC_DAY).explode().drop_nulls().unique() for cells in texts)
    return date_order(day for days in found for day in days)


def _period_columns(columns: Mapping[str, pl.Series]) -> tuple[str, list[pl.Series]]:
    role = next((r for r in ("start", "period", "date", "month", "timestamp") if r in columns), "")
    roles = (role, "end") if role == "start" else (role,)
    return role, [columns[each] for each in roles if each in columns]


def _periods(cells: pl.DataFrame, order: DateOrder | None) -> pl.DataFrame:
    ranges = []
    for first, last in cells.iter_rows():
        opening, closing = find_stamps(first or ""), find_stamps(last or "")
        both = [opening[0], closing[-1]] if opening and closing else []
        ranges.append(both if last else opening)
    try:
        order = order or date_order(stamp.date for stamps in ranges for stamp in stamps)
    except AmbiguousDatesError as error:
        raise AmbiguousDatesError(error.example, "write them as YYYY-MM-DD") from error
    return period_frame(parse_period(stamps, order) for stamps in ranges)


def _date_texts(cells: pl.Series) -> pl.Series:
    """Null where a cell is blank. A spreadsheet's day number or Unix time becomes its date."""
    texts = as_text(cells).str.strip_chars().str.replace(r"^(\d+)\.0$", "$1")
    counted = texts.filter(texts.str.contains(r"^(?:[0-9]{5}(?:\.[0-9]+)?|[0-9]{10,14})$")).unique()
    if counted.len():
        moments = pl.from_epoch(from_digits(counted)["wall"]).cast(pl.String)
        if counted.str.contains(r"^\d{5}$").all():
            moments = moments.str.replace(_MIDNIGHT, "")
        texts = texts.replace(counted, moments.fill_null(counted))
    return texts.set(is_missing(texts), None)


def _stored_dates_without_midnight(cells: pl.DataFrame) -> pl.DataFrame:
    """A spreadsheet stores a date as its midnight, so that is a time only beside other times."""
    days = cells.select(pl.all().str.replace(_MIDNIGHT, ""))
    return cells if any(column.str.contains(r"\d:\d").any() for column in days) else days


def _as_month(month: pl.Expr, years: pl.Series | None) -> pl.Expr:
    """Months written in two columns, as 06/2026, or as the date that a spreadsheet makes of one."""
    if years is not None:
        year = pl.lit(_date_texts(years))
        month = (
            pl.when(month.str.contains(r"^\d\d?$"))
            .then(year + "-" + month.str.zfill(2))
            .when(month.str.contains(r"^\p{L}+$"))
            .then(month + " " + year)
            .otherwise(month)
        ).fill_null(month)
    return (
        month.str.replace(r"^(\d{4})[-/.]?(\d\d)(-\d\d.*)?$", "$1-$2")
        .str.replace(r"^(\d)[-/.](\d{4})$", "${2}-0$1")
        .str.replace(r"^(?:0?1[-/.])?(\d\d)[-/.](\d{4})$", "$2-$1")
    )
