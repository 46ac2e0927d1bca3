"""Reads all the files of a source, and sorts their rows by site and channel."""

from collections.abc import Iterator, Sequence

import polars as pl

from dertrust.errors import RefusedError
from dertrust.inputs.files import InputFile, Refusal
from dertrust.telemetry.channels import Channel
from dertrust.telemetry.rows import FileRows, read_rows
from dertrust.telemetry.source import Source
from dertrust.telemetry.timestamps import AmbiguousDatesError

Rows = dict[Channel, pl.DataFrame]


def gather(
    source: Source, channels: list[Channel], files: Sequence[InputFile]
) -> tuple[Rows, list[Refusal]]:
    """Each channel's rows, with `file` for the position of their file in `files`."""
    read: dict[int, FileRows] = {}
    failed: dict[int, RefusedError] = {}
    for position, file in enumerate(files):
        try:
            read[position] = read_rows(source, channels, file)
        except RefusedError as error:
            failed[position] = error

    # The 13th of a month, in any file of the same layout, shows the order of day and month.
    for position, error in list(failed.items()):
        if isinstance(error, AmbiguousDatesError):
            layout = {c for c in channels if source.holds(c.place, files[position].source)}
            orders = {f.date_order for f in read.values() if set(f.by_channel) == layout} - {None}
            try:
                if len(orders) == 1:
                    read[position] = read_rows(source, channels, files[position], orders.pop())
                    del failed[position]
            except RefusedError as other_error:
                failed[position] = other_error

    rows = {}
    for channel in channels:
        parts = [
            read[position].by_channel[channel].with_columns(file=pl.lit(position, pl.Int32))
            for position in sorted(read)
            if channel in read[position].by_channel
        ]
        if parts:
            rows[channel] = pl.concat(parts, rechunk=True)
    return rows, [Refusal(files[position].source, str(error)) for position, error in failed.items()]


def by_site(rows: Rows) -> Iterator[Rows]:
    """Each site's rows, with those that name no site. `der` becomes an enum that they share."""
    sites = {site for frame in rows.values() for site in frame["site"].drop_nulls().unique()}
    for site in sorted(sites) or [None]:
        here = pl.col("site").is_null() | pl.col("site").eq_missing(site)
        frames = {c: frame.filter(here) if site else frame for c, frame in rows.items()}
        names = pl.Enum(sorted({der for f in frames.values() for der in f["der"].unique()}))
        yield {c: frame.drop("site").cast({"der": names}) for c, frame in frames.items()}


def check_clocks_agree(source: Source, rows: Rows) -> None:
    """Times with an offset cannot be set against times without one, unless the zone is known."""
    frames = [frame["offset"] for frame in rows.values()]
    with_offset = any(offsets.count() for offsets in frames)
    if not source.time.zone and with_offset and any(offsets.has_nulls() for offsets in frames):
        raise RefusedError("some times carry an offset and others do not; set time.zone")
