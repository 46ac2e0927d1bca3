"""Reads all the files of a source, and sorts their rows by site and channel."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import polars as pl

from dertrust.errors import RefusedError
from dertrust.files.finding import InputFile, Refusal
from dertrust.fleet.signals import WEATHER_SIGNALS
from dertrust.fleet.source import EVERY_DER, Source
from dertrust.parsing.dates import AmbiguousDatesError, DateOrder
from dertrust.readers.telemetry.load.channels import Channel
from dertrust.readers.telemetry.load.namesakes import namesake_files, namesake_logs
from dertrust.readers.telemetry.load.rows import FileRows, read_rows

Rows = dict[Channel, pl.DataFrame]


def read_files(
    source: Source,
    channels: list[Channel],
    files: Sequence[InputFile],
    paths: Sequence[str],
    orders: Mapping[str, DateOrder],
) -> tuple[dict[int, FileRows], dict[int, RefusedError]]:
    """By position in `files`: the rows of those that can be read, and why the others cannot."""
    read: dict[int, FileRows] = {}
    failed: dict[int, RefusedError] = {}

    def attempt(position: int, order: DateOrder | None = None) -> None:
        try:
            read[position] = read_rows(source, channels, files[position], order)
        except RefusedError as error:
            failed[position] = error

    for position in range(len(files)):
        attempt(position, orders.get(paths[position]))

    def layout(path: str) -> list[bool]:
        return [source.holds(channel.place, path) for channel in channels]

    # The 13th of a month, in any file of the same layout, shows the order of day and month.
    shown = [*orders.items(), *((files[p].source, f.date_order) for p, f in read.items())]
    for position in [p for p, cause in failed.items() if isinstance(cause, AmbiguousDatesError)]:
        own = layout(files[position].source)
        settled = {order for path, order in shown if order and layout(path) == own}
        if len(settled) == 1:
            del failed[position]
            attempt(position, settled.pop())
    return read, failed


def gather(
    source: Source,
    channels: list[Channel],
    files: Sequence[InputFile],
    paths: Sequence[str],
    orders: Mapping[str, DateOrder],
) -> tuple[Rows, dict[int, Refusal], list[Refusal]]:
    """Each channel's rows, with `file` for the position of their file in `files`."""
    read, failed = read_files(source, channels, files, paths, orders)
    rows = _stacked(channels, read)
    while namesakes := _namesakes(source, rows, paths):
        for position, (der, other) in namesakes.items():
            whose = f" of '{der}'" if der != EVERY_DER else ""
            told = "readings" if source.output_signal else "events"
            failed[position] = RefusedError(
                f"{files[other].source} has other {told}{whose} for the same times; if these "
                "are two sites, give the source its `site`, as in site: {path: '([^/]+)/[^/]+$'}; "
                "if one file corrects the other, put it in that file's folder"
            )
            del read[position]
        rows = _stacked(channels, read)
    whole = {n: Refusal(files[n].source, str(cause)) for n, cause in failed.items()}
    refusals = []
    for position, file_rows in read.items():
        refusals += [Refusal(files[position].source, why, row) for row, why in file_rows.bad_rows]
    return rows, whole, refusals


def _stacked(channels: list[Channel], read: dict[int, FileRows]) -> Rows:
    rows = {}
    for channel in channels:
        parts = [
            read[position].by_channel[channel].with_columns(file=pl.lit(position, pl.Int32))
            for position in sorted(read)
            if channel in read[position].by_channel
        ]
        if parts:
            rows[channel] = pl.concat(parts, rechunk=True)
    return rows


def _namesakes(source: Source, rows: Rows, paths: Sequence[str]) -> dict[int, tuple[str, int]]:
    """Merged, one site's sound readings could stand in for the other's dead unit."""
    clashes: dict[int, tuple[str, int]] = {}
    if source.site:
        return clashes
    for channel, frame in rows.items():
        if channel.signals:
            clashes |= namesake_files(frame, next(iter(channel.signals)), paths)
        elif source.output_signal is None:
            clashes |= namesake_logs(frame, paths)
    return clashes


def by_site(rows: Rows) -> Iterator[Rows]:
    """Each site's rows, with those that name no site. `der` becomes an enum that they share."""
    sites = {site for frame in rows.values() for site in frame["site"].drop_nulls().unique()}
    for site in sorted(sites) or [None]:
        here = pl.col("site").is_null() | pl.col("site").eq_missing(site)
        frames = {c: frame.filter(here) if site else frame for c, frame in rows.items()}
        names = {channel: set(frame["der"].unique()) for channel, frame in frames.items()}
        for channel in filter(partial(_is_weather_station, names), frames):
            frames[channel] = frames[channel].with_columns(der=pl.lit(EVERY_DER))
            names[channel] = {EVERY_DER}
        ders = pl.Enum(sorted(set().union(*names.values())))
        yield {c: frame.drop("site").cast({"der": ders}) for c, frame in frames.items()}


def _is_weather_station(names: dict[Channel, set[str]], channel: Channel) -> bool:
    """A joined file may have the DERs' name column, with one name in it that is no DER's."""
    others = set().union(*(ders for other, ders in names.items() if other is not channel))
    is_joined = channel.place.files is not None and channel.place.der_id is None
    is_weather = bool(channel.signals) and set(channel.signals) <= set(WEATHER_SIGNALS)
    return is_joined and is_weather and len(names[channel]) == 1 and not names[channel] & others


def check_clocks_agree(source: Source, rows: Rows) -> None:
    """Times with an offset cannot be set against times without one, unless the zone is known."""
    frames = [frame["offset"] for frame in rows.values()]
    with_offset = any(offsets.count() for offsets in frames)
    if not source.time.zone and with_offset and any(offsets.has_nulls() for offsets in frames):
        raise RefusedError("some times carry an offset and others do not; set time.zone")
