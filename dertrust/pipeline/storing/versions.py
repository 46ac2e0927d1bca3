"""Which of a source's telemetry files are versions of one file, and which version is the later."""

import zlib
from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields, replace
from datetime import datetime
from typing import Any, Self

from dertrust.files.folders import revision_of, unrevised_name
from dertrust.fleet.source import Source
from dertrust.readers.telemetry.load.spans import Span
from dertrust.store.copies import Copies


@dataclass(frozen=True)
class Copy:
    """One version of one file of a source: a row of `COPY_SCHEMA`."""

    key: str
    feed: str
    path: str
    source: str
    arrived: str
    received: float
    misdated: bool
    modified: float
    dated_end: datetime
    span: Span
    file: str
    size: int
    checksum: int

    @classmethod
    def of(cls, row: dict[str, Any]) -> Self:
        span = {field.name: row.pop(field.name) for field in fields(Span)}
        span["ders"] = tuple(span["ders"])
        return cls(**row, span=Span(**span))

    @property
    def row(self) -> dict[str, Any]:
        return vars(self) | asdict(self.span) | {"ders": list(self.span.ders)}

    def corrects(self, earlier: Copy) -> bool:
        """Whether it is surely the later, and spans all that the earlier had at its date."""
        new, old = self.span, earlier.span
        return (
            not (self.arrived == earlier.arrived and (self.misdated or earlier.misdated))
            and new.start <= old.start
            and new.end >= earlier.dated_end
            and set(new.ders) >= set(old.ders)
        )


@dataclass(frozen=True)
class Versions:
    # The latest first: all the copies that are read, and those of them that nothing has corrected.
    every: list[Copy]
    current: list[Copy]

    @property
    def corrected(self) -> set[Copy]:
        return set(self.every) - set(self.current)


def versions_of(source: Source, copies: Iterable[Copy]) -> Versions:
    distinct = {copy.key: copy for copy in copies}.values()
    # Once a file has had a date that cannot be true, only the order of arrival can be believed.
    by_arrival = any(copy.misdated for copy in distinct)
    in_order = sorted(distinct, key=lambda c: (by_arrival and c.arrived, c.received, c.path))
    latest: dict[tuple[str, str], list[Copy]] = {}
    corrected: set[Copy] = set()
    for copy in in_order:
        name = _version_name(source, copy)
        corrected.update(filter(copy.corrects, latest.get(name, [])))
        latest[name] = [*(c for c in latest.get(name, []) if c not in corrected), copy]
    # A corrected file that has since been moved, say to `processed/`, is no second opinion.
    arrivals = {_as_moved(copy): copy.arrived for copy in corrected}
    every = [c for c in reversed(in_order) if c.arrived <= arrivals.get(_as_moved(c), c.arrived)]
    return Versions(every, [copy for copy in every if copy not in corrected])


def repeated_by(
    source: Source, copy: Copy, data: bytes, known: Iterable[Copy], copies: Copies
) -> Copy | None:
    """The same sender's copy that `data`, the bytes of `copy`, repeat: the longest with which they
    begin, or else one that has grown from them."""
    alike = [
        each
        for each in known
        if each.span.start == copy.span.start
        and set(copy.span.ders) & set(each.span.ders)
        and source.sender_of(each.path) == source.sender_of(copy.path)
        and revision_of(each.path) == revision_of(copy.path)
    ]
    alike.sort(key=lambda each: (each.size, each.received), reverse=True)
    for each in alike:
        if zlib.crc32(memoryview(data)[: each.size]) == each.checksum:
            return each
    for each in alike:
        if each.size > len(data) and each.dated_end < each.span.end:
            with copies.open(each.source, each.file, each.size, each.checksum).open_stored() as old:
                if old.read(len(data)) == data:
                    return each
    return None


def as_late_as(copy: Copy, repeated: Copy) -> Copy:
    """Saying something again is no correction, so old readings keep their old date."""
    dates = ("arrived", "received", "misdated", "dated_end")
    return replace(copy, **{name: getattr(repeated, name) for name in dates})


def holds_whole(source: Source, copy: Copy, repeated: Copy) -> bool:
    """Whether it is a version of the copy that it repeats, and leaves no need for that one."""
    return (
        _version_name(source, copy) == _version_name(source, repeated)
        and copy.size >= repeated.size
        and set(copy.span.ders) >= set(repeated.span.ders)
    )


def _version_name(source: Source, copy: Copy) -> tuple[str, str]:
    return source.sender_of(copy.path), unrevised_name(copy.path)


def _as_moved(copy: Copy) -> tuple[str, int, float]:
    """What stays the same when a file is moved to another folder."""
    return copy.path.rpartition("/")[2], copy.checksum, copy.modified
