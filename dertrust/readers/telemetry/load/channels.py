"""A channel is the signals of a source that stand in the same rows of the same files."""

from dataclasses import dataclass, field

import polars as pl

from dertrust.fleet.layout import Counter, Events, Name, Placed, RowFilter, Signal, Time
from dertrust.fleet.source import Source


@dataclass(frozen=True, eq=False)
class Channel:
    # Its first signal, or the event log, as the fleet file gives it.
    entry: Placed
    time: Time
    der_id: str | Name | None
    where: RowFilter
    decimal: str | None
    signals: dict[str, Signal] = field(default_factory=dict)

    @property
    def events(self) -> Events | None:
        return self.entry if isinstance(self.entry, Events) else None

    @property
    def is_wide(self) -> bool:
        return isinstance(self.entry, Signal) and self.entry.columns is not None

    @property
    def is_joined(self) -> bool:
        """Whether it names files of its own, as a weather station or an event log does."""
        return self.entry.files is not None

    @property
    def event_columns(self) -> list[str]:
        if not (events := self.events):
            return []
        duration = events.duration.column if events.duration else None
        names = (*(events.end or ()), duration, events.category, events.code)
        return [*filter(None, names), *events.stops, *events.unexpected]


Rows = dict[Channel, pl.DataFrame]


def channels_of(source: Source) -> list[Channel]:
    """The first is the main one: actual generation, if the source has any. Events come last."""
    channels: dict[str, Channel] = {}
    for name, signal in source.signals.items():
        # A counter is read at instants, where the other signals cover intervals.
        kind = (signal.columns is None, isinstance(signal, Counter))
        key = repr((signal.files, signal.time, signal.der_id, signal.where, kind))
        channels.setdefault(key, _channel(source, signal)).signals[name] = signal
    return [*channels.values(), *([_channel(source, source.events)] if source.events else [])]


def _channel(source: Source, entry: Placed) -> Channel:
    time = entry.time or source.time
    if time.zone is None and time.written_in is None:
        time = time.model_copy(update={"zone": source.time.zone})
    if isinstance(entry, Counter):
        time = time.model_copy(update={"marks": "start"})
    if entry is source.power_limit and entry.files and not time.interval_minutes:
        # Orders come at no regular pace, and each holds until the next.
        time = time.model_copy(update={"interval_minutes": 1})
    where = entry.where if entry.files else {**source.where, **entry.where}
    return Channel(entry, time, entry.der_id or source.der_id, where, source.decimal)
