"""Scores logs and tables into the store, a bounded number of files and rows at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta

import polars as pl

from dertrust.core.records import ROW_SCHEMA
from dertrust.files.finding import InputFile, Refusal
from dertrust.files.folders import sender_of
from dertrust.files.limits import MEGABYTE
from dertrust.fleet.identity import SITE_SEPARATOR
from dertrust.pipeline.scorer import Batch, Scorer, split_by_source
from dertrust.pipeline.storing.arrival import Arrival, Run, take_files
from dertrust.pipeline.storing.counters import days_with_snapshots, store_snapshots, with_keys
from dertrust.pipeline.storing.keys import (
    DAY,
    FIRST_DAY,
    IS_IDENTIFIED,
    KIND,
    KeyMaker,
    identified_keys,
)
from dertrust.pipeline.storing.replacing import DATES, PATH, SHEET
from dertrust.pipeline.storing.settling import POSITION, Withdrawal, store_accounts
from dertrust.pipeline.storing.telemetry import TelemetryFeed
from dertrust.store import Store
from dertrust.store.ledger import DOCUMENTS, Entry
from dertrust.store.paths import as_text
from dertrust.store.schema import STORED_SNAPSHOT_SCHEMA
from dertrust.store.unsure import keep_unsure, sample

GROUP_FILES = 20_000
ROWS_A_COMMIT = 30_000

_GROUP_BYTES = 64 * MEGABYTE
_HELD_BYTES = 16 * MEGABYTE
# How long a sheet is still taken for a site after it was last seen as one.
_SHEET_MEMORY = timedelta(62)
_EVERY_ROW = pl.lit(True)

q = pl.col

# The folders inside an archive tell senders apart just as those on a disk do.
_FOLDER_IN_ARCHIVE = pl.when(q("source").str.contains(r"(?i)\.zip$")).then(
    q("part").str.extract(r"^((?:[^/]+/)*?)[^/]*\.[A-Za-z]+(?:/|$)")
)
_WORKBOOK = r"(?i)\.(?:xls[xmb]?|ods)$"
_IN_FILE = ["origin", "part", "row"]
_KEY_AT_PATH = pl.struct("key", PATH).hash()
_PLACE = q("path").str.replace(r"[^/]*$", "") + _FOLDER_IN_ARCHIVE.fill_null("")


def groups(
    files: Sequence[InputFile], most_files: int = GROUP_FILES, most_bytes: int = _GROUP_BYTES
) -> Iterator[list[InputFile]]:
    """Runs of files within both limits. A file over the limit is a group by itself."""
    group: list[InputFile] = []
    size = 0
    for file in files:
        if group and (len(group) == most_files or size + file.size > most_bytes):
            yield group
            group, size = [], 0
        group.append(file)
        size += file.size
    if group:
        yield group


def store_documents(
    store: Store, scorer: Scorer, files: Sequence[InputFile], run: Run, scope: pl.Expr = _EVERY_ROW
) -> Iterator[Batch]:
    """Only the rows within `scope` are stored or replaced. All are stored when this ends."""
    for group in groups(files):
        arrivals = take_files(store, DOCUMENTS, group, run, _HELD_BYTES)
        yield from _Group(store, scorer, run, scope, arrivals).score()


class _Group:
    """Files that are scored together, and entered in the ledger once their rows are stored."""

    def __init__(
        self, store: Store, scorer: Scorer, run: Run, scope: pl.Expr, arrivals: list[Arrival]
    ) -> None:
        self._store, self._scorer, self._run = store, scorer, run
        self._scope, self._arrivals = scope, arrivals
        self._scored = {as_text(each.file.source): each for each in arrivals if each.needs_scoring}
        self._files = pl.DataFrame(
            [
                (
                    source,
                    e.path,
                    e.origin,
                    each.author,
                    e.modified,
                    e.received,
                    e.misdated,
                    e.arrived,
                )
                for source, each in self._scored.items()
                if (e := each.entry)
            ],
            schema=dict.fromkeys(("source", "path", "origin", "author"), str)
            | {"modified": float, "received": float, "misdated": bool, "arrived": str},
            orient="row",
        )
        self._key_maker = KeyMaker()
        self._positions = pl.Series(dtype=pl.UInt64)
        self._waiting: list[pl.DataFrame] = []
        self._snapshots = [STORED_SNAPSHOT_SCHEMA.to_frame()]
        self._stored_dates = self._dates_of_repeats()
        # Of the rows in known files that have a site: their days, and their keys without it.
        self._siteless = pl.DataFrame(schema={"day": pl.Date, "key": pl.UInt64})
        # The files of which more than single rows were refused.
        self._incomplete: set[str] = set()

    def score(self) -> Iterator[Batch]:
        if unreadable := [each.refusal for each in self._arrivals if each.refusal]:
            yield Batch(ROW_SCHEMA.to_frame(), unreadable)
        unsure, claimed = sample(), list[InputFile]()
        for batch in self._scorer.score_logs([each.file for each in self._scored.values()]):
            if sum(map(len, self._waiting)) >= ROWS_A_COMMIT:
                yield self._commit()
            batch = batch._replace(rows=self._with_sites_of_sheets(batch.rows))
            self._note(batch.refusals)
            self._add(batch.rows)
            if batch.unsure is not None and batch.unsure.height:
                unsure = sample(unsure, batch.unsure)
            if batch.snapshots is not None:
                batch = batch._replace(snapshots=self._add_snapshots(batch.snapshots))
            claimed += batch.claimed
            yield batch
        yield self._commit(self._withdrawal())
        yield from self._store_claimed(claimed)
        read_again = [source for source, each in self._scored.items() if each.continues]
        with self._store.journal.transaction():
            self._store_snapshots()
            keep_unsure(self._store.journal, unsure, read_again)
            self._store.ledger.record([each.entry for each in self._arrivals])

    def _store_claimed(self, members: list[InputFile]) -> Iterator[Batch]:
        """Telemetry in archives and emails. Its refusals are noted for the file that held it, so
        that trying that file again tries them too."""
        fleet, run = self._scorer.fleet, replace(self._run, again=True)
        _, by_source = split_by_source(members, fleet)
        for source in fleet.sources if fleet else ():
            if files := by_source.get(source.name):
                batch = TelemetryFeed(self._store, self._scorer, source, run).add(files)
                self._note([self._in_its_container(refusal) for refusal in batch.refusals])
                yield batch

    def _in_its_container(self, refusal: Refusal) -> Refusal:
        container = member = as_text(refusal.source)
        while container not in self._scored:
            container = container.rpartition("/")[0]
        part = "/".join(filter(None, (member.removeprefix(f"{container}/"), refusal.part)))
        return replace(refusal, source=container, part=part)

    def _commit(self, withdrawal: Withdrawal | None = None) -> Batch:
        accounts = pl.concat([ROW_SCHEMA.to_frame(), *self._waiting], how="diagonal")
        self._waiting = []
        disputed = store_accounts(self._store, accounts, self._scorer.fleet, self._run, withdrawal)
        return Batch(ROW_SCHEMA.to_frame(), [], disputes=disputed)

    def _note(self, refusals: list[Refusal]) -> None:
        for refusal in refusals:
            entry = self._scored[as_text(refusal.source)].entry
            entry.note(refusal)
            if refusal.row is None:
                self._incomplete.add(entry.key)

    def _with_sites_of_sheets(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Sheets are taken for sites only where a workbook has a name on two of them. One that its
        sender later sends alone is still that site's."""
        lacks_site = q("site").is_null() & IS_IDENTIFIED & q("source").str.contains(_WORKBOOK)
        lone = rows.with_row_index("number").filter(lacks_site)
        if lone.is_empty():
            return rows
        lone = lone.join(self._files, on="source").select(
            "number", "der_id", sheet=SHEET, place=_PLACE, day=DAY
        )
        ranges = (
            (max(day, date.min + _SHEET_MEMORY) - _SHEET_MEMORY, day)
            for day in lone["day"].unique()
        )
        columns, is_sheets = ["der_id", "site", "place"], q("site") == q("part")
        known = self._store.scores.read(self._store.months(ranges), columns, is_sheets)
        placed = rows.join(self._files, on="source").with_columns(place=_PLACE)
        unstored = (each.filter(is_sheets).select(columns) for each in (*self._waiting, placed))
        known = pl.concat([known, *unstored]).unique()
        deliveries = self._scorer.fleet.deliveries if self._scorer.fleet else ()
        places = pl.concat([known["place"], lone["place"]]).unique()
        sender = q("place").replace({place: sender_of(place, deliveries) for place in places})
        named = lone.with_columns(sender, der_id=q("sheet") + SITE_SEPARATOR + q("der_id"))
        named = named.join(known.with_columns(sender), on=["der_id", "place"], how="semi")
        if named.is_empty():
            return rows
        sheets = (rows[name].scatter(named["number"], named["sheet"]) for name in ("site", "part"))
        return self._scorer.score_records(rows.with_columns(*sheets), again=True)

    def _add(self, rows: pl.DataFrame) -> None:
        rows = rows.join(self._files, on="source", maintain_order="left")
        rows = rows.with_columns(self._key_maker.keys(rows), place=_PLACE, day=DAY, kind=KIND)
        if self._stored_dates.height:
            stored = rows.select(_IN_FILE).join(
                self._stored_dates, _IN_FILE, "left", nulls_equal=True, maintain_order="left"
            )
            rows = rows.with_columns(stored[name].fill_null(rows[name]) for name in DATES)
        self._note_siteless(rows.filter(self._scope))
        self._note_days(rows, FIRST_DAY)
        self._positions.append(rows.select(POSITION).to_series())
        self._waiting.append(rows.filter(self._scope))

    def _add_snapshots(self, snapshots: pl.DataFrame) -> pl.DataFrame:
        found = snapshots.drop("modified").join(self._files, on="source", maintain_order="left")
        found = with_keys(found).with_columns(place=_PLACE).select(*STORED_SNAPSHOT_SCHEMA)
        self._note_days(found, q("day"))
        self._snapshots.append(found)
        return found

    def _store_snapshots(self) -> None:
        """A file that has grown gives its earlier snapshots again. One that is written anew for
        each reading adds to them."""
        earlier = self._read_again()
        ranges = [(e.first, e.last) for e in earlier if e.first and e.last]
        days = days_with_snapshots(self._store, ranges)
        store_snapshots(self._store, pl.concat(self._snapshots), [e.origin for e in earlier], days)

    def _read_again(self) -> list[Entry]:
        return [
            each.previous
            for each in self._scored.values()
            if each.continues and each.previous and each.entry.key not in self._incomplete
        ]

    def _note_days(self, rows: pl.DataFrame, first_day: pl.Expr) -> None:
        spans = rows.group_by("source").agg(first=first_day.min(), last=q("day").max())
        for source, first, last in spans.iter_rows():
            entry = self._scored[source].entry
            entry.first = min(first, entry.first or first)
            entry.last = max(last, entry.last or last)

    def _dates_of_repeats(self) -> pl.DataFrame:
        """A row that only repeated older figures has their date, and keeps it under a new name."""
        same = [
            e.entry
            for e in self._scored.values()
            if e.previous and e.entry.origin == e.previous.origin
        ]
        is_repeat = q("origin").is_in([e.origin for e in same]) & (q("received") < q("modified"))
        months = self._months_of(same) if same else set()
        tables = (self._store.scores, self._store.accounts)
        found = pl.concat(table.read(months, [*_IN_FILE, *DATES], is_repeat) for table in tables)
        return found.sort("received").unique(_IN_FILE, keep="last")

    def _note_siteless(self, rows: pl.DataFrame) -> None:
        known = [source for source, each in self._scored.items() if each.previous]
        rows = rows.filter(q("site").is_not_null(), IS_IDENTIFIED, q("source").is_in(known))
        rows = rows.with_columns(q("der_id").str.strip_prefix(q("site") + SITE_SEPARATOR))
        rows = rows.with_columns(identified_keys(rows))
        self._siteless.vstack(rows.select("day", key=_KEY_AT_PATH), in_place=True)

    def _months_of(self, entries: list[Entry]) -> set[str]:
        return self._store.months((e.first or date.max, e.last or date.min) for e in entries)

    def _withdrawal(self) -> Withdrawal | None:
        """What an earlier reading of the same bytes gave and this one does not, and what any
        earlier version of a file gave under a name that now has its site in front.

        A new alias or model may change a record's key, and so may more lines in a log.
        """
        earlier = self._read_again()
        if not (earlier or self._siteless.height):
            return None
        is_old = q("origin").is_in([entry.origin for entry in earlier])
        if self._siteless.height:
            is_old |= _KEY_AT_PATH.is_in(self._siteless["key"].implode())
        days = self._siteless["day"].unique()
        return Withdrawal(
            self._months_of(earlier) | self._store.months((day, day) for day in days),
            is_old & ~POSITION.is_in(self._positions.implode()) & self._scope,
        )
