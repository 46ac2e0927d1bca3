"""The period of each row of a table, from its period, month, date, or start and end columns."""

from collections.abc import Mapping
from datetime import time

import polars as pl

from dertrust.core.records import RECORD_SCHEMA
from dertrust.errors import RefusedError
from dertrust.parsing.dates import MONTH, WEEK
from dertrust.parsing.timestamps import AmbiguousDatesError, parse_times
from dertrust.readers.text.periods import PERIOD_COLUMNS, period_of

_MONTH_OR_WEEK = f"(?i)^(?:{MONTH}|{WEEK})$"
_RANGE = r"^(.{6,}?)(?:\s+(?:to|until|through|-)\s+|\s*(?:–|—|\.\.)\s*)(.{6,})$"
_ISO_RANGE = r"^(\d{4}-[^/]+)/(\d{4}-[^/]+)$"


def row_periods(columns: Mapping[str, pl.Series]) -> pl.DataFrame | None:
    """period_start, period_end and period_hours, from columns keyed by their role.

    They are null where a cell is no date. A timestamp gives its day, but states no period.
    """
    unknown: tuple[str, ...]
    if "start" in columns:
        first, last = _as_text(columns["start"]), _as_text(columns.get("end", columns["start"]))
        unknown = () if "end" in columns else ("period_end", "period_hours")
    elif role := next((r for r in ("period", "date", "month", "timestamp") if r in columns), None):
        cells = _as_text(columns[role])
        if role == "month":
            cells = _as_months(cells, columns.get("year"))
        elif role != "period":
            cells = cells.str.replace(r"[T ]\d\d?:\d\d.*", "")
        first, last = (_range_part(cells, part) for part in (1, 2))
        unknown = ("period_hours",) if role == "timestamp" else ()
    else:
        return None
    # Both ends together show whether the dates are day-first.
    ends = _in_iso(pl.concat([first, last]))
    first, last = ends.head(len(first)), ends.tail(len(last))
    ranges = first.zip_with(first == last, first + " to " + last)
    periods = pl.DataFrame(
        [(text, *span) for text in ranges.drop_nulls().unique() if (span := period_of(text))],
        schema={"text": pl.String} | {name: RECORD_SCHEMA[name] for name in PERIOD_COLUMNS},
        orient="row",
    )
    periods = ranges.to_frame().join(periods, on="text", how="left", maintain_order="left")
    return periods.drop("text").with_columns(
        pl.lit(None, RECORD_SCHEMA[name]).alias(name) for name in unknown
    )


def _as_text(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.Datetime and (cells.dt.time() == time()).all():
        cells = cells.dt.date()
    return cells.cast(pl.String).str.strip_chars().str.replace(r"^(\d+)\.0$", "$1").alias("text")


def _as_months(cells: pl.Series, years: pl.Series | None) -> pl.Series:
    """Months written in two columns, as 06/2026, or as the date that a spreadsheet makes of one."""
    month = pl.col("text")
    if years is not None:
        year = pl.lit(_as_text(years))
        month = (
            pl.when(month.str.contains(r"^\d\d?$"))
            .then(year + "-" + month.str.zfill(2))
            .when(month.str.contains(r"^\p{L}+$"))
            .then(month + " " + year)
            .otherwise(month)
        )
    month = (
        month.str.replace(r"^(\d{4})[-/.]?(\d\d)(-\d\d.*)?$", "$1-$2")
        .str.replace(r"^(\d)[-/.](\d{4})$", "${2}-0$1")
        .str.replace(r"^(?:0?1[-/.])?(\d\d)[-/.](\d{4})$", "$2-$1")
    )
    return cells.to_frame().select(text=month).to_series()


def _range_part(cells: pl.Series, part: int) -> pl.Series:
    ends = (pl.first().str.extract(pattern, part) for pattern in (_ISO_RANGE, _RANGE))
    return cells.to_frame().select(pl.coalesce(*ends, pl.first())).to_series()


def _in_iso(cells: pl.Series) -> pl.Series:
    """Dates and times in ISO form, whichever way they were written. Months and weeks stay."""
    dates = cells.filter(~cells.str.contains(_MONTH_OR_WEEK)).unique(maintain_order=True)
    try:
        seconds = parse_times(dates, None)[0]["wall"] if len(dates) else None
    except AmbiguousDatesError as error:
        cause = str(error).partition(";")[0]
        raise RefusedError(f"{cause}; write them as YYYY-MM-DD") from error
    except RefusedError:
        # A period such as "Q2" is unknown, and the figures still count.
        seconds = None
    if seconds is None:
        return cells
    iso = pl.from_epoch(seconds).dt.strftime("%Y-%m-%dT%H:%M:%S")
    return cells.replace(dates, iso.zip_with(dates.str.contains(":"), iso.str.head(10)))
