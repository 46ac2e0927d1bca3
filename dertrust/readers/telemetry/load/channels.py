"""A channel is the signals of a source that stand in the same rows of the same files."""

from dataclasses import dataclass, field

from dertrust.fleet.layout import Counter, Events, Name, Placed, RowFilter, Signal, Time
from dertrust.fleet.source import Source


@dataclass(frozen=True, eq=False)
class Channel:
    place: Placed
    time: Time
    der_id: str | Name | None
    where: RowFilter
    signals: dict[str, Signal] = field(default_factory=dict)

    @property
    def events(self) -> Events | None:
        return self.place if isinstance(self.place, Events) else None

    @property
    def is_wide(self) -> bool:
        return isinstance(self.place, Signal) and self.place.columns is not None

    @property
    def columns(self) -> list[str]:
        """The columns that it reads, but for those of a wide file's DERs."""
        names: list[str | None] = [*self.time.column, *self.where]
        if isinstance(self.der_id, Name):
            names.append(self.der_id.column)
        for signal in self.signals.values():
            names += [signal.column, *signal.only_when]
        if events := self.events:
            names += [*(events.end or ()), events.category, events.code]
            names.append(events.duration.column if events.duration else None)
            names += [*events.stops, *events.unexpected]
        return [name for name in names if name is not None]


def channels_of(source: Source) -> list[Channel]:
    """The first holds actual generation, if the source has any; the last its events."""
    channels: dict[str, Channel] = {}
    for name, signal in source.signals.items():
        # A counter is read at instants, where the other signals cover intervals.
        kind = (signal.columns is None, isinstance(signal, Counter))
        key = repr((signal.files, signal.time, signal.der_id, signal.where, kind))
        channels.setdefault(key, _channel(source, signal)).signals[name] = signal
    return [*channels.values(), *([_channel(source, source.events)] if source.events else [])]


def _channel(source: Source, place: Placed) -> Channel:
    time = place.time or source.time
    if time.zone is None and time.written_in is None:
        time = time.model_copy(update={"zone": source.time.zone})
    if isinstance(place, Counter):
        time = time.model_copy(update={"marks": "start"})
    if place is source.power_limit and place.files and not time.interval_minutes:
        # Orders come at no regular pace, and each holds until the next.
        time = time.model_copy(update={"interval_minutes": 1})
    where = place.where if place.files else {**source.where, **place.where}
    return Channel(place, time, place.der_id or source.der_id, where)
