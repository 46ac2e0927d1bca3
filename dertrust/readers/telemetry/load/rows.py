"""One table's cells become a channel's rows. Each row is read, refused, or says nothing."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from dertrust.errors import RefusedError
from dertrust.files.header import with_data_rows
from dertrust.files.table import Table
from dertrust.fleet.layout import Events, Name
from dertrust.fleet.source import EVERY_DER, Source
from dertrust.fleet.spelling import plain_name
from dertrust.parsing.dates import DateOrder
from dertrust.parsing.numbers import is_missing
from dertrust.parsing.timestamps import joined_stamps, parse_times
from dertrust.readers.telemetry.frames import (
    EVENT_ROWS,
    READING_ROWS,
    declared,
    packed,
    with_absent_as_null,
)
from dertrust.readers.telemetry.load.channels import Channel
from dertrust.readers.telemetry.load.durations import seconds_of
from dertrust.readers.telemetry.load.readings import (
    codes,
    columns_by_der,
    plain_cells,
    readings,
    rows_matching,
    texts,
)

# A cause, and the first row that it applies to. With no row, it is about a DER's whole column.
Fault = tuple[str, int | None]

_STILL_OPEN = r"(?i)^[\s-]*(open|active|ongoing|pending)?\s*$"

q = pl.col


class ChannelRows(NamedTuple):
    rows: pl.DataFrame
    faults: list[Fault]
    date_order: DateOrder | None


def channel_rows(
    source: Source, channel: Channel, table: Table, path: str, order: DateOrder | None
) -> ChannelRows:
    """Raises a `RefusedError` if the whole table cannot be read."""
    if channel.where:
        table = table.filter(rows_matching(table, channel.where))
    height, events = table.cells.height, channel.events
    stamps = _time_cells(table, channel.time.column)
    # Starts and ends are read together, since either may show the order of day and month.
    ends = [_time_cells(table, events.end).cast(pl.String)] if events and events.end else []
    both = pl.concat([stamps.cast(pl.String), *ends]) if ends else stamps
    times, order = parse_times(both, channel.time.format, channel.time.date_order or order)
    rows = times.head(height).with_columns(row=table.rows.cast(pl.UInt32))
    if ends:
        rows = rows.hstack(times.slice(height).select(pl.all().name.prefix("end_")))

    # A joined file need not name the site or the DER: it then holds for all of them.
    site = _names(source.site, table, path, optional=channel.is_joined)
    der_id = None if channel.is_wide else channel.der_id
    der = _names(der_id, table, path, optional=channel.is_joined and not channel.entry.der_id)
    rows = rows.with_columns(
        site=pl.lit(site, pl.String), der=pl.lit(EVERY_DER if der is None else der, pl.String)
    )
    keys = {"wall": stamps}
    for key, name, found in (("der", der_id, der), ("site", source.site, site)):
        if isinstance(name, Name) and name.column and found is not None:
            keys[key] = table.column(name.column)
    faults: list[Fault] = []
    is_whole = rows.select(pl.all_horizontal(q(*keys).is_not_null())).to_series()
    if not is_whole.all():
        cells = pl.DataFrame({f"{key}_cell": texts(table, keys[key].name) for key in [*keys][1:]})
        broken = rows.with_columns(*cells, wall_cell=stamps.cast(pl.String)).filter(~is_whole)
        has_figure = _has_figure(table.filter(~is_whole), channel, keys)
        faults += _row_faults(broken.with_columns(has_figure=has_figure), channel, table.rows[-1])
        rows, table = rows.filter(is_whole), table.filter(is_whole)

    if events:
        rows = with_absent_as_null(rows.with_columns(**_event_cells(table, events)), EVENT_ROWS)
        rows = _without_unreadable_ends(rows, table, events, faults)
    elif channel.is_wide:
        rows = _wide_rows(channel, table, rows, faults)
    else:
        columns = {name: signal.column or "" for name, signal in channel.signals.items()}
        rows = _with_readings(rows, channel, table, columns)
    rows = _with_fleet_names(source, rows)
    rows = declared(rows, EVENT_ROWS if events else READING_ROWS, *channel.signals)
    return ChannelRows(packed(rows), faults, order)


def counted(cause: str, count: int, der: str | None = None) -> str:
    rows = "1 row" if count == 1 else f"{count} rows"
    return f"{cause} ({rows} of '{der}')" if der else f"{cause} ({rows})" if count > 1 else cause


def _time_cells(table: Table, names: tuple[str, ...]) -> pl.Series:
    return joined_stamps([plain_cells(table, name or next(iter(table.headers))) for name in names])


def _names(
    name: str | Name | None, table: Table, path: str, optional: bool
) -> pl.Series | str | None:
    """Each row's name, or the one name of the whole table, or none."""
    if not isinstance(name, Name):
        return name
    if name.column is not None:
        if optional and table.find(name.column) is None:
            return None
        cells = texts(table, name.column).replace("", None)
        if name.pattern is None:
            return cells
        names = {cell: _extracted(name.pattern, cell) for cell in cells.drop_nulls().unique()}
        return cells.replace_strict(names, default=None, return_dtype=pl.String)
    pattern = name.title or name.path or ""
    for line in table.title if name.title else (path,):
        if found := _extracted(pattern, line):
            return found
    if optional:
        return None
    raise RefusedError(f"'{pattern}' finds no name in its {'title rows' if name.title else 'path'}")


def _extracted(pattern: str, text: str) -> str | None:
    found = re.search(pattern, text)
    return ((found[1] or "").strip() or None) if found else None


def _has_figure(table: Table, channel: Channel, keys: dict[str, pl.Series]) -> pl.Series:
    """Whether a row holds anything besides its time and its names."""
    known = [*filter(None, map(table.find, (*channel.time.column, *channel.where)))]
    known += [cells.name for cells in keys.values()]
    others = table.cells.select(~pl.selectors.nested()).drop(set(known), strict=False)
    filled = (
        ~is_missing(cells) if cells.dtype == pl.String else cells.is_not_null() for cells in others
    )
    return pl.select(pl.any_horizontal(table.rows.is_null(), *filled)).to_series()


def _row_faults(broken: pl.DataFrame, channel: Channel, last_row: int) -> Iterator[Fault]:
    """For the rows that lack a time, a name or a site: a fault for each cause and DER."""
    cells = dict.fromkeys(("wall_cell", "der_cell", "site_cell"), pl.String)
    broken = with_absent_as_null(broken, cells).with_columns(q(*cells).replace("", None))
    stamp, name = q("wall_cell"), q("der_cell")
    # A remark under the table stands in one cell, and once. A dead unit may write only its name.
    is_of_a_unit = name.is_not_null() & (stamp.str.contains(r"\d") | name.is_duplicated())
    is_event = q("wall").is_not_null() & bool(channel.events)
    # The word Total may stand in any of these cells, or in a column that is not loaded.
    alone = (Table(broken.select(cell), broken["row"], {cell: ()}) for cell in cells)
    is_total = q("row").is_in([row for each in alone for row in with_data_rows(each).remarks])
    is_total |= stamp.is_null() & name.is_null() & (q("row") == last_row)
    broken = broken.filter((q("has_figure") | is_of_a_unit | is_event) & ~is_total)
    lacks = pl.coalesce(pl.when(q(key).is_null()).then(pl.lit(key)) for key in ("wall", "der"))
    groups = broken.group_by("der", lacks=lacks.fill_null("site"), maintain_order=True)
    for group in groups.agg(q("row", *cells).first(), pl.len()).iter_rows(named=True):
        key, cell = group["lacks"], group[f"{group['lacks']}_cell"]
        what = {"wall": "time", "der": "DER's name", "site": "site"}[key]
        if cell is None:
            cause = f"the {what} is missing"
        elif key == "wall":
            cause = f"the time {cell[:60]!r} is unreadable, or that of a clock that was not set"
        else:
            cause = f"the pattern for the {what} finds none in {cell[:60]!r}"
        yield counted(cause, group["len"], group["der"]), group["row"]


def _with_fleet_names(source: Source, rows: pl.DataFrame) -> pl.DataFrame:
    rows = rows.cast(dict.fromkeys(("site", "der"), pl.Categorical))
    pairs = rows["site", "der"]
    pairs = pairs.unique(None if rows["site"].count() else "der")
    names = [
        (site and plain_name(site), der and source.der_name(der, site))
        for site, der in pairs.iter_rows()
    ]
    if names == pairs.rows():
        return rows
    schema = dict.fromkeys(("plain_site", "name"), pl.Categorical)
    pairs = pairs.hstack(pl.DataFrame(names, schema, orient="row"))
    rows = rows.join(pairs, on=["site", "der"], nulls_equal=True, maintain_order="left")
    return rows.with_columns(site="plain_site", der="name").drop(*schema)


def _wide_rows(
    channel: Channel, table: Table, rows: pl.DataFrame, faults: list[Fault]
) -> pl.DataFrame:
    """The rows of each DER in turn. One whose column cannot be read is added to `faults`."""
    columns = {name: columns_by_der(table, name, each) for name, each in channel.signals.items()}
    # A pattern as loose as `{der}` fits the column of the times too.
    of_times = set(map(table.find, channel.time.column))
    for name, by_der in columns.items():
        columns[name] = {der: column for der, column in by_der.items() if column not in of_times}
        if not columns[name]:
            raise RefusedError(f"no column fits '{channel.signals[name].columns}'")
    frames, errors = [], {}
    for der in dict.fromkeys(der for by_der in columns.values() for der in by_der):
        own = {name: by_der[der] for name, by_der in columns.items() if der in by_der}
        try:
            frames.append(_with_readings(rows, channel, table, own, der))
        except RefusedError as error:
            errors[der] = error
    if not frames:
        raise next(iter(errors.values()))
    faults += [(f"'{der}': {error}", None) for der, error in errors.items()]
    absent = dict.fromkeys(channel.signals, pl.Float64)
    return pl.concat((with_absent_as_null(frame, absent) for frame in frames), how="diagonal")


def _with_readings(
    rows: pl.DataFrame, channel: Channel, table: Table, columns: dict[str, str], der: str = ""
) -> pl.DataFrame:
    rows = rows.with_columns(glitch=False, der=pl.lit(der) if der else "der")
    for name, column in columns.items():
        values, glitch = readings(table, name, channel.signals[name], column, der, channel.decimal)
        rows = rows.with_columns(values, glitch=q("glitch") | glitch)
    return rows


def _without_unreadable_ends(
    rows: pl.DataFrame, table: Table, events: Events, faults: list[Fault]
) -> pl.DataFrame:
    """Taken for one that is still open, such an event would excuse whatever follows it."""
    if not (names := events.end or (events.duration and (events.duration.column,))):
        return rows
    cells = _time_cells(table, names).cast(pl.String) if events.end else table.column(names[0])
    if cells.dtype != pl.String:
        return rows
    is_open = is_missing(cells) | cells.str.contains(_STILL_OPEN)
    unread = ~is_open & rows["end_wall"].is_null() & rows["seconds"].is_null()
    broken = rows.with_columns(cell=cells).filter(unread).group_by("der", maintain_order=True)
    for der, cell, row, count in broken.agg(q("cell", "row").first(), pl.len()).iter_rows():
        faults.append((counted(f"the event's end {cell[:60]!r} is unreadable", count, der), row))
    return rows.filter(~unread.fill_null(False))


def _event_cells(table: Table, events: Events) -> dict[str, pl.Expr]:
    def text(column: str | None) -> pl.Expr:
        return pl.lit(codes(table, column) if column else "")

    if events.duration:
        plain_cells(table, events.duration.column, of_durations=True)
    return {
        "seconds": pl.lit(events.duration and seconds_of(table, events.duration), pl.Int64),
        "category": text(events.category),
        "code": text(events.code),
        "sets_state": pl.lit(rows_matching(table, events.stops)),
        "unexpected": pl.lit(rows_matching(table, events.unexpected) & bool(events.unexpected)),
    }
