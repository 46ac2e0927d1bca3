"""Timestamps as exports write them become a clock reading and, if one is written, an offset."""

import re
from collections.abc import Sequence
from datetime import date

import polars as pl

from dertrust.core.periods import DAY, day_number
from dertrust.errors import RefusedError
from dertrust.parsing import dates
from dertrust.parsing.dates import AmbiguousDatesError, DateOrder
from dertrust.parsing.numbers import as_text

# Some rows are titles, units or totals. More than this share of unreadable times is a wrong format.
MAX_UNREADABLE_SHARE = 0.1
MAX_STRAY_ROWS = 3

_ZONE_SUFFIX = r"\s*(?:[A-Z]{3,5})?(?:[+-]\d\d?(?::?\d\d)?|Z)$|\s+[A-Z]{3,5}$"
_ZONE_DIRECTIVES = (
    r"\s*(?:%Z|[A-Z]{3,5})?\s*(?:%[:#]?z|%Z|(?<!%)Z|[+-]\d{2}:?\d{2})$|\s+[A-Z]{3,5}$"
)
# A weekday may lead.
_TIMESTAMP = (
    rf"^(?:[A-Za-z]{{3,9}},? )??(?<day>{dates.DAY_IN_CELL})\.?"
    rf"(?:[T_, ]+(?<time>{dates.TIME_IN_CELL}))?"
)
# The usual case, which can be split at its one space.
_PLAIN_TIMESTAMP = (
    r"^(?:[0-9]{4}|[0-9]{1,2})[-/.][0-9]{1,2}[-/.][0-9]{1,4} [0-9]{1,2}(?::[0-9]{2}){1,2}$"
)
# Replacing a match by its first group cuts an interval such as 10:00 - 10:15 down to its start.
_INTERVAL = r"(:\d\d(?: ?[AaPp][Mm])?)(?: - | ?– ?| to )\d.*"
_SPREADSHEET_DAYS_TO_1970 = 25569
_EARLIEST, _LATEST = (
    day_number(date(year, 1, 1)) * DAY
    for year in (dates.PLAUSIBLE_YEARS.start, dates.PLAUSIBLE_YEARS.stop)
)
_FEW_OFFSETS, _MOST_OFFSETS = 2, 12


def joined_stamps(parts: Sequence[pl.Series]) -> pl.Series:
    """One timestamp from a date and a time, or from year, month, day, hour and so on."""
    if len(parts) == 1:
        return parts[0]
    texts = list(map(as_text, parts))
    if len(parts) > 2 and all(text.str.contains(r"^\d+(\.0)?$").all() for text in texts):
        texts = [text.str.strip_suffix(".0").str.zfill(2) for text in texts]
        date, clock = pl.concat_str(texts[:3], separator="-"), texts[3:] or [pl.Series(["00"])]
        return pl.select(date + " " + pl.concat_str(clock, separator=":")).to_series()
    # A spreadsheet gives a lone date the time 00:00, and a lone time a date in 1899.
    day = texts[0].str.replace(r"[ T]00:00:00(\.0+)?$", "")
    rest = (text.str.replace(r"^1899-12-3\d[ T]", "") for text in texts[1:])
    return pl.select(pl.concat_str(day, *rest, separator=" ")).to_series()


def parse_times(
    cells: pl.Series, written_format: str | None, order: DateOrder | None = None
) -> tuple[pl.DataFrame, DateOrder | None]:
    """`wall` (the clock, as seconds from 1970) and `offset` for each cell, and the order of dates.

    `wall` is null where a cell holds no time, and `offset` where it names none.
    """
    if cells.dtype == pl.Datetime:
        cells = cells.dt.round("1s")
    # Rows of several DERs share their timestamps, so each is parsed once.
    cells = as_text(cells).alias("text")
    is_new = cells.ne_missing(cells.shift()) | (pl.int_range(cells.len(), eager=True) == 0)
    texts = cells.filter(is_new).to_frame()
    if not written_format and texts.height and _are_plain(texts["text"]):
        wall, order = _by_parts(texts["text"], order, are_plain=True)
        times = texts.with_columns(wall=wall, offset=pl.lit(None, pl.Int64))
        _refuse_unreadable(times.unique(maintain_order=True) if wall.has_nulls() else times, None)
    else:
        times, order = _parse_any(texts.unique(maintain_order=True), written_format, order)
        times = texts.join(times, on="text", how="left", maintain_order="left")
    is_plausible = pl.col("wall").is_between(_EARLIEST, _LATEST, closed="left")
    times = times.select(pl.when(is_plausible).then(pl.col("wall", "offset")))
    return times if is_new.all() else times[is_new.cum_sum() - 1], order


def _are_plain(texts: pl.Series) -> bool:
    matches = (each.str.contains(_PLAIN_TIMESTAMP) for each in (texts.head(1), texts))
    return not texts.has_nulls() and all(each.all() for each in matches)


def _parse_any(
    times: pl.DataFrame, written_format: str | None, order: DateOrder | None
) -> tuple[pl.DataFrame, DateOrder | None]:
    """Adds `wall` and `offset` to each `text`, and leaves out those with no digit."""
    times = times.with_columns(clock=_tidy(times["text"]))
    times = _split_offset(times.filter(pl.col("clock").str.contains(r"\d")))
    # A spreadsheet stores dates as such, whichever way the export wrote them.
    stored = times["clock"].head(100).str.contains(r"^\d{4}-\d\d-\d\d").any()
    # Unix time, or a mere name such as `iso`, needs no directives.
    if written_format and not re.search("%[^s]", written_format):
        written_format = None
    if written_format and not (stored and "%Y-%d" not in written_format):
        times = times.with_columns(wall=_by_format(times["clock"], written_format))
    elif times["clock"].str.contains(r"^[0-9]+(\.[0-9]+)?$").mean() == 1:
        times = times.drop("offset").hstack(from_digits(times["clock"]))
    else:
        wall, order = _by_parts(times["clock"], order, _are_plain(times["clock"]))
        times = times.with_columns(wall=wall)
    _refuse_unreadable(times, written_format)
    return times.drop("clock"), order


def _tidy(text: pl.Series) -> pl.Series:
    # Spreadsheet exports guard a timestamp as ="01.06.2024".
    text = text.str.strip_chars(" \t\"'=\u00a0")
    return text.str.replace(_INTERVAL, "$1") if text.str.contains(_INTERVAL).any() else text


def _split_offset(times: pl.DataFrame) -> pl.DataFrame:
    if not times["clock"].str.contains(_ZONE_SUFFIX).any():
        return times.with_columns(offset=pl.lit(None, pl.Int64))
    clock = pl.col("clock")
    # The year of 01-06-2024 is no offset.
    has_zone = clock.str.contains(r":\d\d|T\d{4}")
    suffix = pl.when(has_zone).then(clock.str.extract(f"({_ZONE_SUFFIX})"))
    times = times.with_columns(suffix=suffix)
    offsets = {text: dates.offset_seconds(text) for text in times["suffix"].drop_nulls().unique()}
    if len(offsets) > _FEW_OFFSETS and _are_ends_of_intervals(times, offsets):
        offsets = dict.fromkeys(offsets)
    return times.with_columns(
        clock=clock.str.strip_suffix(pl.col("suffix").fill_null("")),
        offset=pl.col("suffix").replace_strict(offsets, default=None, return_dtype=pl.Int64),
    )


def _are_ends_of_intervals(times: pl.DataFrame, offsets: dict[str, int | None]) -> bool:
    """As in 10:00-10:15: there are very many, or each goes with one time of day."""
    start = pl.col("clock").str.extract(r"(\d\d?:\d\d)")
    pairs = times.drop_nulls("suffix").select("suffix", start).unique()
    is_paired = all(each.is_unique().all() for each in pairs)
    has_dashes = pairs["suffix"].str.starts_with("-").all()
    return len(set(offsets.values())) > _MOST_OFFSETS or (is_paired and has_dashes)


def _by_format(clock: pl.Series, written_format: str) -> pl.Series:
    form = re.sub(_ZONE_DIRECTIVES, "", written_format).replace(".%f", "%.f")
    if re.search("%[HI]", form) and "%M" not in form:
        clock, form = clock + " 00", form + " %M"
    # The last interval of a day may end at 24:00, and spreadsheets write midnight as a bare date.
    next_day = clock.str.contains(r"[ T]24:00").cast(pl.Int64) * DAY
    clock = clock.str.replace(r"([ T])24:00", "${1}00:00")
    date_only = re.split(r"[ T]*%[HI]", form)[0] or form
    try:
        parsed = clock.str.to_datetime(form, strict=False)
        if parsed.has_nulls():
            parsed = parsed.fill_null(clock.str.to_datetime(date_only, strict=False))
    except pl.exceptions.PolarsError as error:
        raise RefusedError(f"time.format '{written_format}' cannot be used: {error}") from error
    return parsed.dt.epoch("s") + next_day


def from_digits(clock: pl.Series) -> pl.DataFrame:
    """`wall` and `offset` of 20240601 with its time, a spreadsheet's day number, or Unix time."""
    number, offset = pl.lit(clock).cast(pl.Float64), None
    digits = clock.str.split(".").list.first().str.len_chars().max()
    # Unix time that spells 2026060110 would be in 2034.
    is_compact = digits == 10 and clock.str.contains(f"^{dates.COMPACT_DAY}[0-2][0-9]$").all()
    if digits in (10, 13) and not is_compact:
        wall, offset = number / (1 if digits == 10 else 1000), 0
    elif digits == 5:
        wall = ((number - _SPREADSHEET_DAYS_TO_1970) * DAY).round()
    else:
        padded = clock.str.pad_end(14, "0").str.to_datetime("%Y%m%d%H%M%S", strict=False)
        wall = pl.when(digits in (8, 10, 12, 14)).then(padded.dt.epoch("s"))
    return pl.select(wall=wall.cast(pl.Int64), offset=pl.lit(offset, pl.Int64))


def _by_parts(
    clock: pl.Series, order: DateOrder | None, are_plain: bool
) -> tuple[pl.Series, DateOrder | None]:
    for form in ("%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S"):
        if clock.head(1).str.contains(r"^\d{4}").all():
            iso = clock.str.to_datetime(form, strict=False)
            if not iso.has_nulls():
                return iso.dt.epoch("s"), order

    # However long an export is, it has few different days and times of day.
    days, times = clock.str.splitn(" ", 2).struct.unnest() if are_plain else _days_and_times(clock)
    written, times = days.drop_nulls().unique(maintain_order=True), times.fill_null("0")
    try:
        order = dates.date_order(written, order)
    except AmbiguousDatesError as error:
        example = clock.filter(days == error.example)[0]
        formats = (f'"{_format_like(example, each)}"' for each in ("%d %m", "%m %d"))
        raise AmbiguousDatesError(example, f"set time.format to {' or '.join(formats)}") from error
    midnights = {
        text: day_number(day) * DAY for text in written if (day := dates.parse_day(text, order))
    }
    seconds = {text: dates.seconds_of_day(text) for text in times.unique()}
    midnight = days.replace_strict(midnights, default=None, return_dtype=pl.Int64)
    return midnight + times.replace_strict(seconds, default=None, return_dtype=pl.Int64), order


def _days_and_times(clock: pl.Series) -> pl.DataFrame:
    whole_seconds = clock.str.replace(r"(:\d\d:\d\d)[.,]\d+", "$1")
    return whole_seconds.str.extract_groups(f"{_TIMESTAMP}$").struct.unnest()


def _format_like(example: str, day_and_month: str) -> str:
    """The strftime format of a timestamp such as `1/2/2022 0:15`."""
    numbers = re.findall(r"\d+", example)
    year = "%Y" if len(numbers[2]) == 4 else "%y"
    clock, half = re.subn(r"(?i)[AP]M$", "%p", example)
    directives = iter([*day_and_month.split(), year, "%I" if half else "%H", "%M", "%S", "%f"])
    return re.sub(r"\d+", lambda number: next(directives, number[0]), clock)


def _refuse_unreadable(times: pl.DataFrame, written_format: str | None) -> None:
    unreadable = times.filter(pl.col("wall").is_null())["text"]
    allowed = min(max(MAX_STRAY_ROWS, MAX_UNREADABLE_SHARE * times.height), times.height - 1)
    if unreadable.len() > max(allowed, 0):
        remedy = f"does not fit time.format '{written_format}'"
        cause = remedy if written_format else "is not understood; set time.format"
        raise RefusedError(f"the time {unreadable[0][:60]!r} {cause}")
