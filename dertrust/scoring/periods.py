"""The period of each row of a table, from its period, month, date, or start and end columns."""

import re
from collections.abc import Mapping
from datetime import datetime, time

import polars as pl

from dertrust.errors import RefusedError
from dertrust.reader.dates import MONTH, WEEK, parse_days
from dertrust.telemetry.timestamps import AmbiguousDatesError, parse_times

_MONTH_OR_WEEK = re.compile(f"{MONTH}|{WEEK}", re.IGNORECASE)
_RANGE = r"^(.{6,}?)(?:\s+(?:to|until|through|-)\s+|\s*(?:–|—|\.\.)\s*)(.{6,})$"
_ISO_RANGE = r"^(\d{4}-[^/]+)/(\d{4}-[^/]+)$"
_ISO = "%Y-%m-%dT%H:%M:%S"


def row_periods(columns: Mapping[str, pl.Series]) -> pl.DataFrame | None:
    """period_start, period_end and period_hours, from columns keyed by their role.

    They are null where a cell is no date. A timestamp gives its day, but states no period.
    """
    if "start" in columns:
        first, last = _as_text(columns["start"]), _as_text(columns.get("end", columns["start"]))
        stated = "end" in columns
    elif role := next((r for r in ("period", "date", "month", "timestamp") if r in columns), None):
        cells = _as_text(columns[role])
        if role == "month":
            cells = _as_months(cells, columns.get("year"))
        elif role != "period":
            cells = cells.str.replace(r"[T ]\d\d?:\d\d.*", "")
        first, last = (_range_part(cells, part) for part in (1, 2))
        stated = role != "timestamp"
    else:
        return None
    # Both ends together show whether the dates are day-first.
    bounds = _bounds(pl.concat([first, last]))
    start, (end, after) = bounds["from"].head(len(first)), bounds.tail(len(last))
    periods = pl.DataFrame({"start": start, "end": end, "after": after}).select(
        "start", end=pl.when(_ends_at_last_cell()).then("end").otherwise("after")
    )
    if "start" in columns and not stated:
        periods = periods.with_columns(end=pl.lit(None, pl.Datetime))
    hours = (pl.col("end") - pl.col("start")).dt.total_seconds() / 3600
    return periods.select(
        period_start=pl.col("start").dt.strftime(_ISO),
        period_end=pl.when(hours > 0).then(pl.col("end").dt.strftime(_ISO)),
        period_hours=pl.when((hours > 0) & stated).then(hours),
    )


def _ends_at_last_cell() -> pl.Expr:
    """An end date counts in its period, unless it is a whole day, week or month from the start."""
    start, end = pl.col("start"), pl.col("end")
    is_day = (pl.col("after") - end).dt.total_days() == 1
    whole = (end - start).dt.total_days().is_in([1, 7]) | (start.dt.day() == end.dt.day())
    return is_day & whole & (end > start)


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


def _bounds(cells: pl.Series) -> pl.DataFrame:
    """`from` and `until` for each cell: a month, week or day lasts, and a time of day does not."""
    written = cells.drop_nulls().unique(maintain_order=True)
    spans = {text: parse_days(text) for text in written if _MONTH_OR_WEEK.fullmatch(text)}
    lasting = pl.DataFrame(
        [
            (text, *(datetime.combine(d, time()) for d in span))
            for text, span in spans.items()
            if span
        ],
        schema={"text": pl.String, "from": pl.Datetime, "until": pl.Datetime},
        orient="row",
    )
    known = pl.concat([lasting, _dates_and_times(written.filter(~written.is_in(list(spans))))])
    return cells.to_frame().join(known, on="text", how="left", maintain_order="left").drop("text")


def _dates_and_times(written: pl.Series) -> pl.DataFrame:
    seconds = pl.repeat(None, len(written), dtype=pl.Int64, eager=True)
    try:
        if len(written):
            seconds = parse_times(written, None)[0]["wall"]
    except AmbiguousDatesError as error:
        cause = str(error).partition(";")[0]
        raise RefusedError(f"{cause}; write them as YYYY-MM-DD") from error
    except RefusedError:
        # Periods such as "Q2" are unknown, and the figures still count.
        pass
    moment, text = pl.col("from"), pl.col("text")
    return pl.DataFrame({"text": written, "from": pl.from_epoch(seconds).cast(pl.Datetime)}).select(
        "text",
        "from",
        until=pl.when(text.str.contains("23:59"))
        .then(moment.dt.truncate("1d").dt.offset_by("1d"))
        .when(text.str.contains(":"))
        .then(moment)
        .otherwise(moment.dt.offset_by("1d")),
    )
