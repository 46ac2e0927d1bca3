"""Scores telemetry into the store: the days that a source's new files bear on, and no others."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date

import polars as pl

from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.core.records import RECORD_SCHEMA
from dertrust.files.finding import InputFile, Refusal
from dertrust.files.limits import MAX_FILE_BYTES
from dertrust.fleet.source import Source
from dertrust.parsing.dates import DateOrder
from dertrust.pipeline.expecting import as_measured
from dertrust.pipeline.scorer import Batch, Scorer
from dertrust.pipeline.storing.arrival import Arrival, Run, take_files
from dertrust.pipeline.storing.keys import DAY, KIND, identified_keys
from dertrust.pipeline.storing.settling import Withdrawal, store_accounts
from dertrust.pipeline.storing.shared_work import SharedWork
from dertrust.pipeline.storing.versions import (
    Copy,
    Versions,
    as_late_as,
    holds_whole,
    repeated_by,
    versions_of,
)
from dertrust.readers.telemetry.load.spans import days_affected, file_spans, is_needed_for
from dertrust.readers.telemetry.records import daily_records, share_records
from dertrust.readers.telemetry.shares import Share, joined_shares
from dertrust.store import Store
from dertrust.store.copies import COPY_SCHEMA
from dertrust.store.journal import OvertakenError
from dertrust.store.ledger import digest
from dertrust.store.paths import as_text

logger = logging.getLogger(__name__)

Days = tuple[date, date]

q = pl.col

_FINDING = pl.struct("key", *QUANTITY_NAMES, "coverage", "doubt_code", "verdict").hash()


@dataclass(frozen=True)
class _Computed:
    rows: pl.DataFrame
    # By key, the copies of which nothing could be used; and what was left out of the others.
    unusable: dict[str, Refusal]
    left_out: list[Refusal]
    # The days as all versions give them together, if a corrected version bears on any.
    joined: pl.DataFrame | None = None

    @property
    def refusals(self) -> list[Refusal]:
        return [*self.unusable.values(), *self.left_out]


class TelemetryFeed:
    """A source's files in the store. Its days are stored by one process at a time, since each
    depends on files that another might be adding."""

    def __init__(self, store: Store, scorer: Scorer, source: Source, run: Run) -> None:
        self._shared: SharedWork | None = None
        self._store, self._scorer, self._source, self._run = store, scorer, source, run
        self.origin = origin_of(source.name)

    def add(self, files: Sequence[InputFile]) -> Batch:
        """Stores what the files change, and gives the rows of their own days."""
        with self._store.folder.lock(self.origin):
            arrivals = take_files(self._store, self._source.name, files, self._run, MAX_FILE_BYTES)
            known = self._known()
            new, contained, refusals = self._copies_of(arrivals, known)
            batch = self._take_in(new, known, contained)
            refusals = list(dict.fromkeys([*refusals, *batch.refusals]))
            entries = {as_text(each.file.source): each.entry for each in arrivals}
            for refusal in refusals:
                entries[as_text(refusal.source)].note(refusal)
            self._store.ledger.record(list(entries.values()))
        own_days = _within(_merged((copy.span.first, copy.span.last) for copy in new))
        is_own = own_days | q("source").is_in([copy.source for copy in new])
        unreadable = [each.refusal for each in arrivals if each.refusal]
        rows = as_measured(batch.rows.filter(is_own))
        return batch._replace(rows=rows, refusals=[*unreadable, *refusals])

    def add_share(self, files: Sequence[InputFile], share: Share) -> Iterator[Batch]:
        """As `add`, for one of several tasks that are each given the same files. Each works out
        its share, and whichever finishes last stores them all."""
        if share.of == 1 or not files:
            yield self.add(files)
            return
        shared = self._shared = SharedWork(self._store, self._run.name, self._source.name, share)
        if not shared.is_done(share.number):
            self._work_ahead(files, shared)
            shared.mark_done()
        if all(map(shared.is_done, range(share.of))):
            yield self.add(files)
            shared.clear()

    def _work_ahead(self, files: Sequence[InputFile], shared: SharedWork) -> None:
        """One share of the days that `add` will need. It takes no lock, and stores no record."""
        arrivals = take_files(self._store, self._source.name, files, self._run, MAX_FILE_BYTES)
        known = self._known()
        new, contained, _ = self._copies_of(arrivals, known)
        try:
            versions, _, ranges = self._changes(new, known, contained)
            orders = _date_orders([*known, *versions.current])
            for days in ranges:
                near = self._needed(versions.current, days)
                opened = self._opened(near)
                shared.put(near, share_records(self._source, *opened, orders, shared.share))
        finally:
            for copy in new:
                self._store.folder.remove(copy.file)

    def recompute(self, days: Days) -> list[Refusal]:
        """The days anew, from the copies."""
        with self._store.folder.lock(self.origin):
            known = self._known()
            computed = self._days(versions_of(self._source, known), known, [days])
            self._save(computed, [days], known)
        return computed.refusals

    def _known(self) -> list[Copy]:
        """The source's copies. Editing its `files` renames a source, so those of one that the
        fleet file no longer has go to whichever source claims them now."""
        assert self._scorer.fleet is not None
        others = {source.name for source in self._scorer.fleet.sources} - {self._source.name}
        rows = self._store.copies.table.read(where=~q("feed").is_in(list(others)))
        copies = map(Copy.of, rows.iter_rows(named=True))
        return [c for c in copies if c.feed == self._source.name or self._source.claims(c.path)]

    def _copies_of(
        self, arrivals: list[Arrival], known: list[Copy]
    ) -> tuple[list[Copy], dict[Copy, Copy], list[Refusal]]:
        """The new copies; for some of them, an older version that it holds whole; and refusals."""
        changed = [arrival for arrival in arrivals if arrival.needs_scoring]
        spans = file_spans(self._source, [each.file for each in changed], _date_orders(known))
        new, contained = list[Copy](), dict[Copy, Copy]()
        refusals = [refusal for each in spans for refusal in each.refusals]
        in_order = sorted(zip(changed, spans, strict=True), key=lambda a: a[0].entry.received)
        for arrival, (span, _) in in_order:
            if span is None:
                continue
            entry = arrival.entry
            if span.end > span.start or span.ders:
                entry.first, entry.last = span.first, span.last
            with arrival.file.open_stored() as stream:
                data = stream.read()
            file, size, checksum = self._store.copies.save(data)
            copy = Copy(
                *(entry.origin, entry.feed, entry.path, as_text(arrival.file.source)),
                arrived=entry.arrived,
                received=entry.received,
                misdated=entry.misdated,
                modified=entry.modified,
                dated_end=span.end,
                span=span,
                file=file,
                size=size,
                checksum=checksum,
            )
            # Whoever edits a file back to what it once said means it.
            others = [] if arrival.previous and not arrival.continues else [*known, *new]
            repeated = repeated_by(self._source, copy, data, others, self._store.copies)
            if repeated and holds_whole(self._source, copy, repeated):
                contained[as_late_as(copy, repeated)] = repeated
            elif not repeated and others and entry.path.lower().endswith(".gz"):
                repeated = repeated_by(
                    self._source,
                    copy,
                    arrival.file.read(MAX_FILE_BYTES),
                    others,
                    self._store.copies,
                )
            new.append(as_late_as(copy, repeated) if repeated else copy)
        return new, contained, refusals

    def _take_in(self, new: list[Copy], known: list[Copy], contained: dict[Copy, Copy]) -> Batch:
        """Copies that cannot be used are dropped, or they would spoil every later night as well."""
        refusals, dropped = [], list[Copy]()
        while True:
            versions, corrected, ranges = self._changes(new, known, contained)
            computed = self._days(versions, known, ranges)
            spoilt = [copy for copy in new if copy.key in computed.unusable]
            if not spoilt:
                break
            refusals += [computed.unusable[copy.key] for copy in spoilt]
            new, dropped = [copy for copy in new if copy not in spoilt], [*dropped, *spoilt]
        for refusal in computed.unusable.values():
            logger.warning("left out the store's copy of %s", refusal)
        needless = self._needless(corrected, versions, known, ranges, computed)
        held_whole = (contained[copy] for copy in new if copy in contained)
        gone = {copy.file for copy in (*held_whole, *needless, *dropped)}
        added = pl.DataFrame([copy.row for copy in new if copy.file not in gone], COPY_SCHEMA)
        with self._store.journal.transaction():
            disputes = self._save(computed, ranges, known)
            self._store.copies.update(added, gone)
        sources = {copy.source for copy in new}
        refusals += [each for each in computed.left_out if each.source in sources]
        return Batch(computed.rows, refusals, disputes=disputes)

    def _changes(
        self, new: list[Copy], known: list[Copy], contained: dict[Copy, Copy]
    ) -> tuple[Versions, set[Copy], list[Days]]:
        """The versions with the `new` ones, those that these correct, and the days to compute."""
        held_whole = {contained[copy] for copy in new if copy in contained}
        versions = versions_of(self._source, (c for c in (*known, *new) if c not in held_whole))
        corrected = versions.corrected - versions_of(self._source, known).corrected
        changed = [*new, *corrected] if new else []
        return versions, corrected, _merged(days_affected(copy.span) for copy in changed)

    def _days(self, versions: Versions, known: list[Copy], ranges: list[Days]) -> _Computed:
        """From the current versions. A day that they lack, or have too little of to be judged,
        comes from all the versions together."""
        current = self._compute(versions.current, known, ranges)
        spans = [copy.span for copy in versions.corrected]
        if not any(is_needed_for(self._source, span, *days) for span in spans for days in ranges):
            return current
        joined = self._compute(versions.every, known, ranges).rows
        coverage = q("coverage").fill_null(0.0).sum()
        is_firm = q("verdict").is_in(["trusted", "untrusted"]).all()
        has = current.rows.group_by("key").agg(has=coverage, accounts=pl.len(), is_firm=is_firm)
        enough = (q("is_firm") & (q("accounts") >= q("len"))) | (q("has") >= q("coverage"))
        full = has.join(joined.group_by("key").agg(coverage, pl.len()), on="key", how="left")
        is_current = q("key").is_in(full.filter(enough.fill_null(True))["key"].implode())
        rows = pl.concat([current.rows.filter(is_current), joined.filter(~is_current)])
        rows = rows.sort("der_id", "day", maintain_order=True)
        return _Computed(rows, current.unusable, current.left_out, joined)

    def _needless(
        self,
        corrected: set[Copy],
        versions: Versions,
        known: list[Copy],
        ranges: list[Days],
        computed: _Computed,
    ) -> set[Copy]:
        """Corrected copies are deleted only if no day would be any different without them."""
        if not corrected or computed.joined is None:
            return set()
        without = self._compute([c for c in versions.every if c not in corrected], known, ranges)
        one, other = (rows.select(_FINDING.sort()) for rows in (without.rows, computed.joined))
        return corrected if one.equals(other) else set()

    def _compute(self, copies: list[Copy], known: list[Copy], ranges: list[Days]) -> _Computed:
        """Of two readings that conflict, that of the first of `copies` is kept."""
        frames, unusable, left_out = [], dict[str, Refusal](), []
        orders = _date_orders([*known, *copies])
        for days in ranges:
            if near := self._needed(copies, days):
                if shares := self._shared and self._shared.get(near):
                    read = joined_shares(shares)
                else:
                    read = daily_records(self._source, *self._opened(near), orders)
                # The days before were read only to show what is usual.
                records = read.records.filter(q("period_start").dt.date().is_between(*days))
                frames.append(self._as_accounts(records, near))
                # A weather file that comes before its readings is not among these: it can wait.
                unusable |= {near[n].key: refusal for n, refusal in read.refused_files.items()}
                left_out += read.refused_parts
        rows = pl.concat(frames or [self._as_accounts(RECORD_SCHEMA.to_frame(), [])])
        return _Computed(rows, unusable, left_out)

    def _needed(self, copies: list[Copy], days: Days) -> list[Copy]:
        return [copy for copy in copies if is_needed_for(self._source, copy.span, *days)]

    def _opened(self, copies: list[Copy]) -> tuple[list[InputFile], list[str]]:
        """The files, and the paths of their originals."""
        files = [self._store.copies.open(c.source, c.file, c.size, c.checksum) for c in copies]
        return files, [copy.path for copy in copies]

    def _as_accounts(self, records: pl.DataFrame, copies: list[Copy]) -> pl.DataFrame:
        rows = as_measured(self._scorer.score_records(records))
        files = pl.DataFrame([copy.row for copy in copies], COPY_SCHEMA).unique(
            "source", keep="first"
        )
        files = files.select("source", "received", place=q("path").str.replace(r"[^/]*$", ""))
        rows = rows.join(files, on="source", how="left", maintain_order="left")
        return rows.with_columns(
            identified_keys(rows), origin=pl.lit(self.origin), kind=KIND, day=DAY
        )

    def _save(self, computed: _Computed, ranges: list[Days], known: list[Copy]) -> pl.DataFrame:
        """Where every file could be read, days and DERs that they no longer give are removed."""
        origins = {self.origin, *(origin_of(copy.feed) for copy in known)}
        is_void = q("origin").is_in(list(origins)) & _within(ranges)
        if computed.refusals:
            is_void &= q("key").is_in(computed.rows["key"].implode())
        with self._store.journal.transaction():
            if {copy.file for copy in self._known()} != {copy.file for copy in known}:
                raise OvertakenError(self._store.url)
            withdrawal = Withdrawal(self._store.months(ranges), is_void)
            fleet = self._scorer.fleet
            return store_accounts(self._store, computed.rows, fleet, self._run, withdrawal)


def origin_of(feed: str) -> str:
    return f"telemetry-{digest(feed)}"


def _date_orders(copies: list[Copy]) -> dict[str, DateOrder]:
    return {copy.path: copy.span.date_order for copy in copies if copy.span.date_order}


def _merged(ranges: Iterable[Days]) -> list[Days]:
    merged: list[Days] = []
    for first, last in sorted(ranges):
        if merged and first <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(last, merged[-1][1]))
        else:
            merged.append((first, last))
    return merged


def _within(ranges: list[Days]) -> pl.Expr:
    return pl.any_horizontal(pl.lit(False), *(q("day").is_between(*days) for days in ranges))
