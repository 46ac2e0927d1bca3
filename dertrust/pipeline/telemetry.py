"""Scores telemetry into the store: the days that a source's new files bear on, and no others."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, fields
from datetime import date
from typing import Any, Self

import polars as pl

from dertrust.core.records import ROW_SCHEMA
from dertrust.files.finding import InputFile, Refusal
from dertrust.files.folders import unrevised_name
from dertrust.files.limits import MAX_FILE_BYTES
from dertrust.fleet.source import Source
from dertrust.parsing.dates import DateOrder
from dertrust.pipeline.arrival import Arrival, Run, take_files
from dertrust.pipeline.keys import DAY, KIND, identified_keys
from dertrust.pipeline.scorer import Batch, Scorer
from dertrust.pipeline.settling import Withdrawal, store_accounts
from dertrust.readers.telemetry.load.spans import Span, days_affected, file_spans, is_needed_for
from dertrust.readers.telemetry.records import daily_records
from dertrust.store import Store
from dertrust.store.copies import COPY_SCHEMA
from dertrust.store.journal import OvertakenError
from dertrust.store.ledger import digest
from dertrust.store.paths import as_text

logger = logging.getLogger(__name__)

Days = tuple[date, date]

q = pl.col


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

    def corrects(self, earlier: "Copy") -> bool:
        """Whether it is surely the later, and tells all that the earlier version told."""
        new, old = self.span, earlier.span
        return (
            not (self.arrived == earlier.arrived and (self.misdated or earlier.misdated))
            and new.start <= old.start
            and new.end >= old.end
            and set(new.ders) >= set(old.ders)
        )


@dataclass(frozen=True)
class _Computed:
    rows: pl.DataFrame
    # By key, the copies of which nothing could be used; and what was left out of the others.
    unusable: dict[str, Refusal]
    left_out: list[Refusal]

    @property
    def refusals(self) -> list[Refusal]:
        return [*self.unusable.values(), *self.left_out]


class TelemetryFeed:
    """A source's files in the store. Its days are computed by one process at a time, since each
    depends on files that another might be adding."""

    def __init__(self, store: Store, scorer: Scorer, source: Source, run: Run) -> None:
        self._store, self._scorer, self._source, self._run = store, scorer, source, run
        self.origin = origin_of(source.name)

    def add(self, files: Sequence[InputFile]) -> Batch:
        """Stores what the files change, and gives the rows of their own days."""
        with self._store.folder.lock(self.origin):
            arrivals = take_files(self._store, self._source.name, files, self._run, MAX_FILE_BYTES)
            known = self._known()
            new, refusals = self._copies_of(arrivals, known)
            batch = self._take_in(new, known)
            refusals = list(dict.fromkeys([*refusals, *batch.refusals]))
            entries = {as_text(each.file.source): each.entry for each in arrivals}
            for refusal in refusals:
                entries[as_text(refusal.source)].note(refusal)
            self._store.ledger.record(list(entries.values()))
        own_days = _within(_merged((copy.span.first, copy.span.last) for copy in new))
        is_own = own_days | q("source").is_in([copy.source for copy in new])
        unreadable = [each.refusal for each in arrivals if each.refusal]
        rows = batch.rows.filter(is_own).select(*ROW_SCHEMA)
        return batch._replace(rows=rows, refusals=[*unreadable, *refusals])

    def recompute(self, days: Days) -> list[Refusal]:
        """The days anew, from the copies."""
        with self._store.folder.lock(self.origin):
            known = self._known()
            computed = self._compute(self._without_corrected(known)[0], known, [days])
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
    ) -> tuple[list[Copy], list[Refusal]]:
        changed = [arrival for arrival in arrivals if arrival.needs_scoring]
        spans = file_spans(self._source, [each.file for each in changed], _date_orders(known))
        new, refusals = [], []
        for arrival, (span, refused) in zip(changed, spans, strict=True):
            refusals += refused
            if span is None:
                continue
            entry = arrival.entry
            if span.end > span.start or span.ders:
                entry.first, entry.last = span.first, span.last
            with arrival.file.open_stored() as stream:
                saved = self._store.copies.save(stream.read())
            names = (entry.origin, entry.feed, entry.path, as_text(arrival.file.source))
            new.append(Copy(*names, entry.arrived, entry.received, entry.misdated, span, *saved))
        return new, refusals

    def _take_in(self, new: list[Copy], known: list[Copy]) -> Batch:
        """Copies that cannot be used are dropped, or they would spoil every later night as well."""
        refusals, dropped = [], list[Copy]()
        while True:
            kept, corrected = self._without_corrected([*known, *new])
            changed = [*new, *corrected] if new else []
            ranges = _merged(days_affected(copy.span) for copy in changed)
            computed = self._compute(kept, known, ranges)
            spoilt = [copy for copy in new if copy.key in computed.unusable]
            if not spoilt:
                break
            refusals += [computed.unusable[copy.key] for copy in spoilt]
            new, dropped = [copy for copy in new if copy not in spoilt], [*dropped, *spoilt]
        for refusal in computed.unusable.values():
            logger.warning("left out the store's copy of %s", refusal)
        sources, gone = {copy.source for copy in new}, {c.file for c in (*corrected, *dropped)}
        added = pl.DataFrame([copy.row for copy in new if copy.file not in gone], COPY_SCHEMA)
        with self._store.journal.transaction():
            disputes = self._save(computed, ranges, known)
            self._store.copies.update(added, gone)
        refusals += [each for each in computed.left_out if each.source in sources]
        return Batch(computed.rows, refusals, disputes=disputes)

    def _without_corrected(self, copies: list[Copy]) -> tuple[list[Copy], list[Copy]]:
        """The copies that count, the latest first, and those that a later version has corrected."""
        distinct = {copy.key: copy for copy in copies}.values()
        # Once a file has had a date that cannot be true, only the order of arrival can be believed.
        by_arrival = any(copy.misdated for copy in distinct)
        in_order = sorted(distinct, key=lambda c: (by_arrival and c.arrived, c.received, c.path))
        versions: dict[tuple[str, str], list[Copy]] = {}
        corrected: set[Copy] = set()
        for copy in in_order:
            name = (self._source.sender_of(copy.path), unrevised_name(copy.path))
            corrected.update(filter(copy.corrects, versions.get(name, [])))
            versions[name] = [*(c for c in versions.get(name, []) if c not in corrected), copy]
        return [copy for copy in reversed(in_order) if copy not in corrected], list(corrected)

    def _compute(self, copies: list[Copy], known: list[Copy], ranges: list[Days]) -> _Computed:
        """Of two readings that conflict, that of the first of `copies` is kept."""
        frames, unusable, left_out = [], dict[str, Refusal](), []
        orders = _date_orders([*known, *copies])
        for days in ranges:
            if near := [copy for copy in copies if is_needed_for(self._source, copy.span, *days)]:
                files = [
                    self._store.copies.open(c.source, c.file, c.size, c.checksum) for c in near
                ]
                read = daily_records(self._source, files, [copy.path for copy in near], orders)
                frames.append(self._as_accounts(read.records, near).filter(_within([days])))
                # A weather file that comes before its readings is not among these: it can wait.
                unusable |= {near[n].key: refusal for n, refusal in read.refused_files.items()}
                left_out += read.refused_parts
        rows = pl.concat(frames or [self._as_accounts(pl.DataFrame(), [])])
        return _Computed(rows, unusable, left_out)

    def _as_accounts(self, records: pl.DataFrame, copies: list[Copy]) -> pl.DataFrame:
        rows = self._scorer.score_records(records) if records.height else ROW_SCHEMA.to_frame()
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
