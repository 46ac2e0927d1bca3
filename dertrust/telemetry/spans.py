"""Which days a file bears on, so that a night's run need not read a source's whole history."""

from dataclasses import dataclass
from datetime import date, timedelta

import polars as pl

from dertrust.inputs.files import InputFile
from dertrust.telemetry.channels import channels_of
from dertrust.telemetry.clock import DAY, HISTORY_DAYS, as_date
from dertrust.telemetry.rows import read_rows
from dertrust.telemetry.source import Source

# A date as written may be a day off the local one, and a counter's gain needs the next reading.
MARGIN = timedelta(1)
HISTORY = timedelta(HISTORY_DAYS) + MARGIN


@dataclass(frozen=True)
class Span:
    first: date
    last: date
    # An event log or a list of orders: what it says last holds on the days after it.
    lasting: bool


def file_span(source: Source, file: InputFile) -> Span:
    """The dates in a file, or a `RefusedError`. An empty event log bears on no day."""
    by_channel = read_rows(source, channels_of(source), file).by_channel
    lasting = any(
        channel.place.files and (channel.events or "power_limit" in channel.signals)
        for channel in by_channel
    )
    days = pl.concat(rows["wall"] // DAY for rows in by_channel.values()).unique().sort()
    if days.is_empty():
        return Span(as_date(0), as_date(0), lasting=False)
    return Span(as_date(days[0]), as_date(days[-1]), lasting or source.output_signal is None)


def touched(span: Span) -> tuple[date, date]:
    """The first and last day whose records a new or changed file can alter."""
    return span.first - MARGIN, date.max if span.lasting else span.last + HISTORY


def needed(source: Source, span: Span, first: date, last: date) -> bool:
    """Whether the file must be read to compute the days from `first` to `last`."""
    fit = source.power_curve.fit if source.power_curve else None
    unfitted = fit and source.curve_path and not source.curve_path.exists()
    if fit and unfitted and span.first <= fit[1] + MARGIN and span.last >= fit[0]:
        return True
    return span.first - MARGIN <= last and (span.lasting or span.last + HISTORY >= first)
