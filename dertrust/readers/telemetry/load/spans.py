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
from dertrust.readers.telemetry.load.parts import FileRows, read_files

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
    read = read_files(source, channels_of(source), files, paths, orders or {})
    return [FileSpan(_span(source, file) if file.parts else None, file.refusals) for file in read]


def _span(source: Source, file: FileRows) -> Span:
    frames = (frame for rows in file.parts.values() for frame in rows.values())
    rows = pl.concat((frame["wall", "der"] for frame in frames), how="vertical_relaxed")
    start, end = pl.from_epoch(pl.Series([rows["wall"].min() or 0, rows["wall"].max() or 0]))
    lasting = source.output_signal is None or any(
        channel.is_joined and (channel.events or "power_limit" in channel.signals)
        for channel in file.channels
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
