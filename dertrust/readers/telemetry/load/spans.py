"""Which days a file bears on, so that a night's run need not read a source's whole history."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta

import polars as pl

from dertrust.errors import RefusedError
from dertrust.files.finding import InputFile
from dertrust.fleet.source import Source
from dertrust.readers.telemetry.clock import HISTORY_DAYS
from dertrust.readers.telemetry.load.channels import channels_of
from dertrust.readers.telemetry.load.gather import Rows, read_files
from dertrust.readers.telemetry.load.rows import read_rows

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

    @property
    def first(self) -> date:
        return self.start.date()

    @property
    def last(self) -> date:
        return self.end.date()


def file_span(source: Source, file: InputFile) -> Span:
    """Raises a `RefusedError` for a file that cannot be read. An empty log bears on no day."""
    return _span(source, read_rows(source, channels_of(source), file).by_channel)


def file_spans(source: Source, files: Sequence[InputFile]) -> list[Span | RefusedError]:
    """For files that arrive together, so that one may show the order of another's dates."""
    read, failed = read_files(source, channels_of(source), files)
    return [failed.get(n) or _span(source, read[n].by_channel) for n in range(len(files))]


def _span(source: Source, by_channel: Rows) -> Span:
    rows = pl.concat(rows.select("wall", "der") for rows in by_channel.values())
    wall = pl.col("wall")
    start, end = rows.select(pl.from_epoch(pl.concat([wall.min(), wall.max()]).fill_null(0)))[
        "wall"
    ]
    lasting = source.output_signal is None or any(
        channel.place.files and (channel.events or "power_limit" in channel.signals)
        for channel in by_channel
    )
    return Span(start, end, tuple(rows["der"].unique().sort()), lasting and rows.height > 0)


def touched(span: Span) -> tuple[date, date]:
    """The first and last day whose records a new or changed file can alter."""
    return span.first - MARGIN, date.max if span.lasting else span.last + HISTORY


def needed(source: Source, span: Span, first: date, last: date) -> bool:
    """Whether the file must be read to compute the days from `first` to `last`."""
    fit = source.awaited_period
    if fit and span.first <= fit[1] + MARGIN and span.last >= fit[0]:
        return True
    return span.first - MARGIN <= last and (span.lasting or span.last + HISTORY >= first)
