"""Which days a file bears on, so that a night's run need not read a source's whole history."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import NamedTuple

import polars as pl

from dertrust.files.finding import InputFile, Refusal
from dertrust.fleet.source import Source
from dertrust.parsing.dates import DateOrder
from dertrust.readers.telemetry.clock import HISTORY_DAYS
from dertrust.readers.telemetry.load.channels import channels_of
from dertrust.readers.telemetry.load.gather import read_files
from dertrust.readers.telemetry.load.rows import FileRows

# A date as written may be a day off the local one, and a counter's gain needs the next reading.
MARGIN = timedelta(1)
HISTORY = timedelta(HISTORY_DAYS) + MARGIN


@dataclass(frozen=True)
class Span:
    """The times of a file's first and last rows as they are written, and its DERs."""

    start: datetime
    end: datetime
    ders: tuple[str, ...]
    # An event log or a list of orders: what it says last holds on the days after it.
    lasting: bool
    # The order of day and month that its dates showed, or that it was read with.
    date_order: DateOrder | None = None

    @property
    def first(self) -> date:
        return self.start.date()

    @property
    def last(self) -> date:
        return self.end.date()


class FileSpan(NamedTuple):
    # None if the whole file is refused. An empty log has a span with no DERs.
    span: Span | None
    # Why the file is refused, or else its refused rows and parts.
    refusals: list[Refusal]


def file_spans(
    source: Source, files: Sequence[InputFile], orders: Mapping[str, DateOrder] | None = None
) -> list[FileSpan]:
    """For files that arrive together, so that one may show the order of another's dates.

    `orders` has that order for files that were read earlier, by path.
    """
    paths = [file.source for file in files]
    read, failed = read_files(source, channels_of(source), files, paths, orders or {})
    return [
        FileSpan(None, [Refusal(path, str(failed[n]))])
        if n in failed
        else FileSpan(_span(source, read[n]), [Refusal(path, c, r) for r, c in read[n].bad_rows])
        for n, path in enumerate(paths)
    ]


def _span(source: Source, file: FileRows) -> Span:
    by_channel = file.by_channel
    rows = pl.concat(rows.select("wall", "der") for rows in by_channel.values())
    wall = pl.col("wall")
    start, end = rows.select(pl.from_epoch(pl.concat([wall.min(), wall.max()]).fill_null(0)))[
        "wall"
    ]
    lasting = source.output_signal is None or any(
        channel.place.files and (channel.events or "power_limit" in channel.signals)
        for channel in by_channel
    )
    ders = tuple(rows["der"].unique().sort())
    return Span(start, end, ders, lasting and rows.height > 0, file.date_order)


def days_affected(span: Span) -> tuple[date, date]:
    """The first and last day whose records a new or changed file can alter."""
    return span.first - MARGIN, date.max if span.lasting else span.last + HISTORY


def is_needed_for(source: Source, span: Span, first: date, last: date) -> bool:
    """Whether the file must be read to compute the days from `first` to `last`."""
    fit = source.awaited_period
    if fit and span.first <= fit[1] + MARGIN and span.last >= fit[0]:
        return True
    return span.first - MARGIN <= last and (span.lasting or span.last + HISTORY >= first)
