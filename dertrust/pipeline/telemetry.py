"""Scores one telemetry source into the store: the days that its new files touch, and no others."""

import logging
from collections.abc import Iterable, Sequence
from datetime import date

import polars as pl

from dertrust.core.records import ROW_SCHEMA
from dertrust.files.finding import InputFile, Refusal
from dertrust.files.folders import lineage_of
from dertrust.files.limits import MAX_FILE_BYTES
from dertrust.fleet.source import Source
from dertrust.pipeline.arrival import Arrival, Run, take
from dertrust.pipeline.scorer import Batch, Scorer
from dertrust.readers.telemetry.load.spans import Span, days_affected, file_spans, is_needed_for
from dertrust.readers.telemetry.records import daily_records
from dertrust.store.copies import Copies, Copy
from dertrust.store.keys import START_DAY, digest, months_between
from dertrust.store.ledger import Entry, as_text
from dertrust.store.store import Store
from dertrust.store.table import Sweep

logger = logging.getLogger(__name__)

Days = tuple[date, date]


class TelemetryFeed:
    """A source's files in the store. Its days are computed by one process at a time, since each
    depends on files that another might be adding."""

    def __init__(self, store: Store, scorer: Scorer, source: Source, run: Run) -> None:
        self._store, self._scorer, self._source, self._run = store, scorer, source, run
        self._copies = Copies(store.folder)
        self.origin = origin_of(source.name)

    def add(self, files: Sequence[InputFile]) -> Batch:
        """Stores what the files change, and returns the rows of their own days."""
        with self._store.folder.lock(self.origin):
            entries, new, refusals = self._receive(files)
            rows, refused = self._take_in(new)
            for key, refusal in refused.items():
                entries[key].note(refusal)
            self._store.ledger.record(list(entries.values()))
        own_days = _within(_merged((copy.span.first, copy.span.last) for copy in new))
        own_rows = own_days | pl.col("source").is_in([copy.source for copy in new])
        return Batch(rows.filter(own_rows), [*refusals, *refused.values()])

    def recompute(self, days: Days, orphans: Sequence[Copy] = ()) -> Batch:
        """The days anew from the copies, among them `orphans` of a source since renamed."""
        with self._store.folder.lock(self.origin):
            copies, _ = _without_corrected([*orphans, *self._copies.all(self._source.name)])
            rows, failed = self._compute(copies, [days])
            former = {origin_of(copy.feed) for copy in orphans}
            rivals = self._save(rows, [days], not failed, former)
        return Batch(rows, [*failed.values(), *rivals])

    def _receive(
        self, files: Sequence[InputFile]
    ) -> tuple[dict[str, Entry], list[Copy], list[Refusal]]:
        """The files' ledger entries by origin, copies of those that are new, and the refused."""
        feed = self._source.name
        arrivals = [
            take(file, feed, previous, self._run, hold=MAX_FILE_BYTES)
            for file, previous in zip(files, self._store.ledger.entries(feed, files), strict=True)
        ]
        new, refusals = [], [arrival.refusal for arrival in arrivals if arrival.refusal]
        changed = [arrival for arrival in arrivals if arrival.needs_scoring]
        spans = file_spans(self._source, [arrival.file for arrival in changed])
        for arrival, (span, refused) in zip(changed, spans, strict=True):
            if span is None:
                refusals += refused
                arrival.entry.note(refusals[-1])
            else:
                new.append(self._copied(arrival, span))
        return {arrival.entry.origin: arrival.entry for arrival in arrivals}, new, refusals

    def _copied(self, arrival: Arrival, span: Span) -> Copy:
        file, entry = arrival.file, arrival.entry
        if span.end > span.start or span.ders:
            entry.first, entry.last = span.first, span.last
        source = as_text(file.source)
        copy = Copy(entry.origin, entry.feed, entry.path, source, file.size, entry.received, span)
        with file.open_stored() as stream:
            self._copies.save(copy, stream.read())
        return copy

    def _take_in(self, new: list[Copy]) -> tuple[pl.DataFrame, dict[str, Refusal]]:
        """Stores the days that `new` touches. Also gives, by key, the copies that are refused.

        Those that cannot be read are dropped, or they would spoil every later night as well.
        """
        if not new:
            return ROW_SCHEMA.to_frame(), {}
        known = self._copies.all(self._source.name)
        kept, corrected = _without_corrected([*known, *new])
        ranges = _merged(days_affected(copy.span) for copy in (*new, *corrected))
        rows, failed = self._compute(kept, ranges)
        # A name that still gave rows failed only in an earlier version.
        useless = set(failed) - set(rows["source"])
        spoilt = {copy.key: failed[copy.source] for copy in new if copy.source in useless}
        if spoilt:
            self._copies.update([], set(spoilt) - {copy.key for copy in known})
            rows, more = self._take_in([copy for copy in new if copy.key not in spoilt])
            return rows, spoilt | more
        for refusal in failed.values():
            logger.warning("left out the store's copy of %s", refusal)
        rivals = {each.source: each for each in self._save(rows, ranges, complete=not failed)}
        gone = {copy.key for copy in corrected}
        self._copies.update([copy for copy in new if copy.key not in gone], gone)
        return rows, {copy.key: rivals[copy.source] for copy in new if copy.source in rivals}

    def _compute(
        self, copies: Sequence[Copy], ranges: list[Days]
    ) -> tuple[pl.DataFrame, dict[str, Refusal]]:
        """The rows of those days, and the files that could not be used, by `source`."""
        # Of two readings that conflict the first is kept, so the latest file leads.
        copies = sorted(copies, key=lambda copy: (copy.received, copy.path), reverse=True)
        frames = [ROW_SCHEMA.to_frame()]
        failed: dict[str, Refusal] = {}
        for days in ranges:
            if near := [copy for copy in copies if is_needed_for(self._source, copy.span, *days)]:
                files, paths = [self._copies.file(c) for c in near], [c.path for c in near]
                read = daily_records(self._source, files, paths)
                frames.append(self._scorer.score_records(read.records).filter(_within([days])))
                # A weather file may well come before the readings that it is joined to.
                refusals = (*read.refused_files.values(), *read.refused_parts)
                failed |= {each.source: each for each in refusals}
        return pl.concat(frames), failed

    def _save(
        self, rows: pl.DataFrame, ranges: list[Days], complete: bool, origins: Iterable[str] = ()
    ) -> list[Refusal]:
        """Where every file could be read, days and DERs that they no longer give are removed."""
        partitions = self._store.scores.partitions()
        sweep = Sweep(
            frozenset().union(*(months_between(partitions, *days) for days in ranges)),
            pl.col("origin").is_in([self.origin, *origins]) & _within(ranges),
        )
        fleet = self._scorer.fleet
        assert fleet is not None
        sure = fleet.is_unmistakable() | (self._source.site is not None)
        rows = rows.with_columns(place=pl.when(~sure).then(pl.lit(self.origin)))
        # Editing a source's `files` renames it, and it is no rival of what it was.
        names = {source.name for source in fleet.sources}
        former = {
            origin_of(copy.feed)
            for copy in self._copies.all()
            if copy.feed not in names and self._source.claims(copy.path)
        }
        return self._store.add(
            rows, self.origin, self._run.name, sweep if complete else None, former
        )


def origin_of(feed: str) -> str:
    return f"telemetry-{digest(feed)}"


def _without_corrected(copies: list[Copy]) -> tuple[list[Copy], list[Copy]]:
    """The copies that count, and those that a later version of the same file has corrected."""
    versions: dict[str, list[Copy]] = {}
    corrected: list[Copy] = []
    distinct = {copy.key: copy for copy in copies}.values()
    for copy in sorted(distinct, key=lambda copy: (copy.received, copy.path)):
        lineage = lineage_of(copy.path)
        earlier = versions.get(lineage, [])
        corrected += filter(copy.corrects, earlier)
        versions[lineage] = [*(other for other in earlier if not copy.corrects(other)), copy]
    return [copy for kept in versions.values() for copy in kept], corrected


def _merged(ranges: Iterable[Days]) -> list[Days]:
    merged: list[Days] = []
    for first, last in sorted(ranges):
        if merged and first <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(last, merged[-1][1]))
        else:
            merged.append((first, last))
    return merged


def _within(ranges: list[Days]) -> pl.Expr:
    return pl.any_horizontal(pl.lit(False), *(START_DAY.is_between(*days) for days in ranges))
