"""One file's cells become rows of site, DER, time and readings in kW, kWh, m/s and W/m²."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from dertrust.core.quantities import label_key
from dertrust.errors import RefusedError
from dertrust.files.finding import InputFile
from dertrust.files.tables import Table, read_table
from dertrust.fleet.layout import DER_PLACEHOLDER, Counter, Events, Name, RowFilter, Signal
from dertrust.fleet.signals import PERCENT, SIGNAL_UNITS
from dertrust.fleet.source import EVERY_DER, Source
from dertrust.parsing.dates import DateOrder
from dertrust.parsing.timestamps import joined_stamps, parse_times
from dertrust.parsing.units import find_unit, split_label, unit_factors, unit_in_header
from dertrust.readers.telemetry.load.channels import Channel
from dertrust.readers.telemetry.load.durations import seconds_of

# What loggers write for "no reading": the limits of their registers, and rows of nines.
SENTINELS = (
    *(32767, 65535, 2**31 - 1, 2**32 - 1, -32768, -(2**31)),
    *(-999, -999.9, -999.99, -9999, -9999.9, -99999, -999999),
)


@dataclass(frozen=True)
class FileRows:
    """`site`, `der`, `wall` and `offset`, then the signals and `glitch`, or the event's cells."""

    by_channel: dict[Channel, pl.DataFrame]
    date_order: DateOrder | None
    bad_rows: Sequence[tuple[int, str]]


def read_rows(
    source: Source, channels: list[Channel], file: InputFile, order: DateOrder | None = None
) -> FileRows:
    """The rows of each channel that stands in `file`, or a `RefusedError`."""
    channels = [channel for channel in channels if source.holds(channel.place, file.source)]
    wanted = [name for channel in channels for name in channel.columns]
    if isinstance(source.site, Name) and source.site.column:
        wanted.append(source.site.column)
    table = read_table(file, None if any(c.is_wide for c in channels) else wanted)
    by_channel = {}
    for channel in channels:
        try:
            rows = _only(table, channel.where) if channel.where else table
            by_channel[channel], order = _channel_rows(source, channel, rows, file, order)
        except pl.exceptions.PolarsError as error:
            cause = str(error).splitlines()[0]
            raise RefusedError(f"its cells do not fit the fleet entry: {cause}") from error
    if not any(rows.height or channel.events for channel, rows in by_channel.items()):
        raise RefusedError("no row has both a time and a DER")
    return FileRows(by_channel, order, table.bad_rows)


def _channel_rows(
    source: Source, channel: Channel, table: Table, file: InputFile, order: DateOrder | None
) -> tuple[pl.DataFrame, DateOrder | None]:
    height, events = table.cells.height, channel.events
    stamps = _time_cells(table, channel.time.column)
    if events and events.end:
        stamps = pl.concat([stamps.cast(pl.String), _time_cells(table, events.end).cast(pl.String)])
    times, order = parse_times(stamps, channel.time.format, order)
    # A joined file need not name the site or the DER: it then holds for all of them.
    joined = channel.place.files is not None
    site = _name(source.site, table, file, optional=joined)
    keys = times.head(height).with_columns(site=pl.lit(site, pl.String))
    if channel.is_wide:
        rows = _wide_rows(channel, table, keys)
    else:
        der = _name(channel.der_id, table, file, optional=joined and not channel.place.der_id)
        rows = keys.with_columns(der=pl.lit(EVERY_DER if der is None else der))
        if events:
            rows = rows.with_columns(_event_cells(table, events, times.slice(height)))
        else:
            columns = {name: signal.column for name, signal in channel.signals.items()}
            rows = rows.with_columns(_readings(table, channel, columns))
    needed = ["wall", "der", *(["site"] if source.site and not joined else [])]
    return _with_fleet_names(source, rows.drop_nulls(needed)), order


def _time_cells(table: Table, names: tuple[str, ...]) -> pl.Series:
    return joined_stamps([table.column(name or next(iter(table.headers))) for name in names])


def _texts(table: Table, column: str) -> pl.Series:
    """A column of names or codes. A spreadsheet stores the code 60 as 60.0."""
    cells = table.column(column)
    texts = cells.cast(pl.String).str.replace_many(["\u00a0", "\0"], [" ", ""]).str.strip_chars()
    return texts.str.strip_suffix(".0") if cells.dtype.is_float() else texts


def _matching(table: Table, wanted: RowFilter) -> pl.Series:
    matches = pl.repeat(True, table.cells.height, eager=True)
    for column, values in wanted.items():
        cells = _texts(table, column).fill_null("").str.to_lowercase()
        matches &= cells.is_in([value.lower() for value in values])
    return matches


def _only(table: Table, wanted: RowFilter) -> Table:
    kept = _matching(table, wanted)
    return replace(table, cells=table.cells.filter(kept), rows=table.rows.filter(kept))


def _name(
    name: str | Name | None, table: Table, file: InputFile, optional: bool
) -> pl.Series | str | None:
    """Each row's name, or the one name of the whole file, or none."""
    if not isinstance(name, Name):
        return name
    if name.column is not None:
        if optional and table.find(name.column) is None:
            return None
        texts = _texts(table, name.column).replace("", None)
        return texts.str.extract(name.pattern) if name.pattern else texts
    pattern = name.title or name.path or ""
    for line in table.title if name.title else (file.source,):
        if found := re.search(pattern, line):
            return found[1].strip()
    if optional:
        return None
    raise RefusedError(f"'{pattern}' finds no name in its {'title rows' if name.title else 'path'}")


def _with_fleet_names(source: Source, rows: pl.DataFrame) -> pl.DataFrame:
    if not source.renames_ders:
        return rows
    pairs = rows.select("site", "der").unique()
    names = [der and source.der_name(der, site) for site, der in pairs.iter_rows()]
    pairs = pairs.with_columns(name=pl.Series(names, dtype=pl.String))
    rows = rows.join(pairs, on=["site", "der"], nulls_equal=True, maintain_order="left")
    return rows.with_columns(der="name").drop("name")


def _wide_rows(channel: Channel, table: Table, keys: pl.DataFrame) -> pl.DataFrame:
    columns = {name: _columns_by_der(table, signal) for name, signal in channel.signals.items()}
    ders = dict.fromkeys(der for by_der in columns.values() for der in by_der)
    return pl.concat(
        keys.with_columns(der=pl.lit(der)).with_columns(
            _readings(table, channel, {name: by_der.get(der) for name, by_der in columns.items()})
        )
        for der in ders
    )


def _columns_by_der(table: Table, signal: Signal) -> dict[str, str]:
    if not isinstance(signal.columns, str):
        return signal.columns or {}
    before, after = map(re.escape, signal.columns.split(DER_PLACEHOLDER))
    pattern = re.compile(f"{before}(.+?){after}", re.IGNORECASE)
    columns = {}
    for column, cells in table.headers.items():
        if found := pattern.fullmatch(column) or pattern.fullmatch(" ".join(cells)):
            columns[found[1].strip()] = column
    if not columns:
        raise RefusedError(f"no column fits '{signal.columns}'")
    return columns


def _readings(table: Table, channel: Channel, columns: dict[str, str | None]) -> list[pl.Expr]:
    """Each signal, and `glitch` for the rows with a sentinel, which is then no reading."""
    readings, glitch = [], pl.lit(False)
    for name, column in columns.items():
        if column is None:
            readings.append(pl.lit(None, pl.Float64).alias(name))
            continue
        signal = channel.signals[name]
        numbers, factor = _numbers_and_factor(name, signal, table, column)
        sentinel = numbers.is_in([float(value) for value in (*SENTINELS, *signal.sentinels)])
        if isinstance(signal, Counter):
            # A counter passes through every value, but does not leap to one.
            sound = pl.select(pl.when(~sentinel).then(numbers)).to_series()
            passing = (numbers / sound.forward_fill() - 1).abs() < 0.05
            sentinel &= ~passing.fill_null(False)
        value = pl.lit(numbers) * (factor * signal.scale)
        if signal.only_when:
            value = pl.when(_matching(table, signal.only_when)).then(value).otherwise(0.0)
        readings.append(pl.when(~sentinel).then(value).alias(name))
        glitch |= pl.lit(sentinel.fill_null(False))
    return [*readings, glitch.alias("glitch")]


def _numbers_and_factor(
    name: str, signal: Signal, table: Table, column: str
) -> tuple[pl.Series, float | pl.Series]:
    """A unit in the cell, as in `850 W` or `1.2 kW`, wins over the column's."""
    cells = table.column(column)
    numbers, written = table.figures(cells)
    if cells.dtype != pl.String or not (
        written.count() or cells.filter(numbers.is_null()).str.contains(r"\d").any()
    ):
        return numbers, _unit_factor(name, signal, table, column)
    factor = unit_factors(written, SIGNAL_UNITS[name])
    numbers = numbers.set(written.is_not_null() & factor.is_null(), None)
    if not numbers.count():
        example = cells.filter(cells.str.contains(r"\d"))[0][:40]
        raise RefusedError(f"column '{column}' holds no numbers, but text such as {example!r}")
    if (factor.is_null() & (numbers != 0)).any():
        return numbers, factor.fill_null(_unit_factor(name, signal, table, column))
    return numbers, factor.fill_null(1.0)


def _unit_factor(name: str, signal: Signal, table: Table, column: str) -> float:
    found = table.column(column).name
    header = " ".join((found, *table.headers[found]))
    among = SIGNAL_UNITS[name]
    unit = find_unit(signal.unit, among) if signal.unit else unit_in_header(header, among)
    bare, own = split_label(found, among)
    if own not in (None, unit) and signal.unit and label_key(bare) == label_key(column):
        raise RefusedError(f"column '{found}' is not in {unit}; leave {name}.unit out")
    if unit is None or (unit == PERCENT and not signal.unit):
        units = ", ".join(SIGNAL_UNITS[name])
        raise RefusedError(f"column '{column}' names no unit; set {name}.unit to one of {units}")
    return SIGNAL_UNITS[name][unit]


def _event_cells(table: Table, events: Events, ends: pl.DataFrame) -> list[pl.Expr]:
    def texts(column: str | None) -> pl.Expr:
        return pl.lit(_texts(table, column)).fill_null("") if column else pl.lit("")

    def end(part: str) -> pl.Expr:
        return pl.lit(ends[part] if events.end else None, pl.Int64)

    seconds = seconds_of(table, events.duration) if events.duration else None
    unexpected = _matching(table, events.unexpected) if events.unexpected else False
    return [
        end("wall").alias("end_wall"),
        end("offset").alias("end_offset"),
        pl.lit(seconds, pl.Int64).alias("seconds"),
        texts(events.category).alias("category"),
        texts(events.code).alias("code"),
        pl.lit(_matching(table, events.stops)).alias("counts"),
        pl.lit(unexpected).alias("unexpected"),
    ]
