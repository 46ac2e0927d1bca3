"""A store's tables, and the questions that it answers."""

import json
import os
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Any, cast

import polars as pl

from dertrust.core import fleet_day
from dertrust.core.periods import IS_DATED
from dertrust.core.records import TO_LEARN_FROM
from dertrust.errors import UsageError
from dertrust.files.finding import find_files, is_url
from dertrust.store.annotations import Annotations
from dertrust.store.copies import Copies
from dertrust.store.folder import Folder, LocalFolder
from dertrust.store.journal import MANIFEST, STORE_FORMAT, DamagedError, Journal
from dertrust.store.ledger import DOCUMENTS, Ledger
from dertrust.store.migration import from_format_1
from dertrust.store.paths import Paths
from dertrust.store.schema import (
    ACCOUNT_SCHEMA,
    MONTH,
    STORED_FOLDED_SCHEMA,
    STORED_MEASURED_SCHEMA,
    STORED_SCHEMA,
    STORED_SNAPSHOT_SCHEMA,
    UNDATED,
    WAS_SHOWN,
)
from dertrust.store.table import KeyedTable
from dertrust.store.unsure import read_unsure

REPORT = "report.html"
# Small, since a night rewrites the file that it adds to.
_TOP_UP_ROWS = 5_000


class Store:
    def __init__(self, url: str | os.PathLike[str], create: bool = False) -> None:
        """Opens the store in a folder or at an s3:// URL. With `create`, it need not exist yet."""
        self.folder = _open_folder(os.fspath(url))
        self.url = self.folder.url
        self.journal = Journal(self.folder)
        # Listed first: another process that is making the store commits before it has scores.
        has_scores = bool(self.folder.sizes("scores"))
        manifest = self.journal.manifest
        self.paths = Paths(self.url, dict(manifest.facts.get("anchors", {})))
        self.ledger = Ledger(self.journal, self.paths)
        self.copies = Copies(self.journal)
        self.annotations = Annotations(self.journal)
        # The account that counts for each record, and all the others.
        self.scores = KeyedTable(self.journal, "scores", STORED_SCHEMA, MONTH, _TOP_UP_ROWS)
        self.accounts = KeyedTable(self.journal, "accounts", ACCOUNT_SCHEMA, MONTH, _TOP_UP_ROWS)
        self.measured = KeyedTable(
            self.journal, "measured", STORED_MEASURED_SCHEMA, MONTH, _TOP_UP_ROWS
        )
        # The readings of day counters by day, and what each day's show together, by month.
        day = pl.col("day").cast(pl.String)
        self.snapshots = KeyedTable(self.journal, "snapshots", STORED_SNAPSHOT_SCHEMA, day)
        self.counters = KeyedTable(self.journal, "counters", STORED_FOLDED_SCHEMA, day.str.head(7))
        if manifest.format < STORE_FORMAT:
            from_format_1(self.journal, self.paths)
            self.paths.anchors |= self.facts["anchors"]
        elif not manifest.generation:
            self._start(has_scores, create)

    @property
    def facts(self) -> dict[str, Any]:
        return self.journal.manifest.facts

    @property
    def report_url(self) -> str:
        return self.folder.url_of(REPORT)

    def rows(
        self,
        first: date | None = None,
        last: date | None = None,
        columns: Sequence[str] | None = None,
        where: pl.Expr | bool = True,
    ) -> pl.DataFrame:
        """The records whose `day` is in the range. Other months' files are not opened."""
        first, last = first or date.min, last or date.max
        wanted = pl.col("day").is_between(first, last) & where
        return self.scores.read(self.months([(first, last)]), columns, wanted)

    def history(
        self, first: date | None = None, last: date | None = None, where: pl.Expr | bool = True
    ) -> pl.DataFrame:
        """Every account in the range, the latest first, with whether it `counts` as the record."""
        first, last = first or date.min, last or date.max
        wanted = pl.col("day").is_between(first, last) & where
        others = self.accounts.read(self.months([(first, last)]), where=wanted)
        # An account that users saw with learned or annotated figures is stored twice: as shown and
        # as read. Only the first is listed.
        replaced = pl.col("replaced")
        last_shown = replaced.filter(WAS_SHOWN).max().over("key", "origin", "part", "row", "gaag")
        is_twin = ~WAS_SHOWN & (replaced <= last_shown).fill_null(False)
        others = others.filter(~is_twin).drop("shown", *TO_LEARN_FROM)
        records = self.rows(first, last, where=where)
        return pl.concat(
            [records.with_columns(counts=True), others.with_columns(counts=False)], how="diagonal"
        ).sort("der_id", "day", "key", ~pl.col("counts"), -pl.col("replaced").dt.epoch())

    def months(self, ranges: Iterable[tuple[date, date]]) -> set[str]:
        """The partitions that can hold a record whose `day` is in one of the ranges."""
        stored = self.scores.partitions()
        bounds = {(first.isoformat()[:7], last.isoformat()[:7]) for first, last in ranges}
        return {UNDATED, *(m for m in stored if any(low <= m <= high for low, high in bounds))}

    def last_day(self) -> date | None:
        """The last day that the fleet should have reported, going by its records.

        The day of an undated record's file does not count, unless there is nothing else.
        """
        tomorrow = datetime.now(UTC).date() + timedelta(1)
        for month in sorted(self.months([(date.min, tomorrow)]) - {UNDATED}, reverse=True):
            if (days := self.scores.read([month], ["day"], fleet_day.is_reported())).height:
                last = cast(date, days["day"].max())
                eve = last - timedelta(1)
                return fleet_day.fleet_day(self.rows(eve, last, fleet_day.COLUMNS, IS_DATED))
        return cast(date | None, self.scores.read(columns=["day"])["day"].max())

    def refused(self) -> pl.DataFrame:
        """`source`, `cause`, `row` and `part` of all that stands refused."""
        return self.ledger.refused()

    def unsure(self) -> pl.DataFrame:
        """Recent documents in which the reader abstained or found no record, with their text."""
        return read_unsure(self.journal)

    def summary(self, run: str | None = None) -> dict[str, Any] | None:
        """The summary of a nightly run, by default the latest. None if the store has none."""
        name = f"summaries/{run or self.facts.get('latest_summary')}.json"
        return json.loads(self.journal.read(name)) if name in self.journal.manifest.files else None

    def add_summary(self, summary: dict[str, Any]) -> None:
        with self.journal.transaction() as manifest:
            text = json.dumps(summary, indent=1)
            self.journal.write(f"summaries/{summary['run']}.json", text.encode())
            manifest.facts["latest_summary"] = summary["run"]

    def damage(self, thorough: bool = False) -> dict[str, str]:
        """By name, what is wrong with each file that is missing, cut, changed or not the store's.

        It goes by sizes, which a listing shows. If `thorough`, every file is read.
        """
        with self.journal.transaction() as manifest:
            listed = {
                name: (size, checksum) for name, (size, checksum, _) in manifest.files.items()
            }
            faults = self._faults(listed, thorough)
            if not any(name.startswith("copies/") for name in faults):
                copies = self.copies.table.read(columns=["file", "size", "checksum"]).iter_rows()
                faults |= self._faults({row[0]: row[1:] for row in copies}, thorough)
            # An outside reader would take such a file's rows for records.
            strays = self.folder.sizes("scores").keys() - listed.keys()
        faults |= dict.fromkeys(strays, "is not of this store; move it away")
        return {name: f"{self.folder.url_of(name)} {fault}" for name, fault in faults.items()}

    def check(self) -> None:
        if faults := self.damage():
            raise DamagedError(*faults.values())

    def forget(self, names: Sequence[str]) -> None:
        """Gives up damaged files, so that what they held can be scored again."""
        with self.journal.transaction() as manifest:
            lost = manifest.files.keys() & names
            for name in lost:
                self.journal.remove(name)
            self._forget_inputs(lost, names)
            copies = [name for name in names if name.startswith("telemetry/")]
            self.copies.update(self.copies.table.schema.to_frame(), copies)
            manifest.facts["last_removal"] = manifest.generation

    def _forget_inputs(self, lost: set[str], names: Sequence[str]) -> None:
        """Takes the files whose rows or copies may be lost off the ledger, for a night to read."""
        folders = ("scores/", "accounts/", "measured/", "snapshots/", "counters/")
        tables = [name for name in lost if name.startswith(folders)]
        months = {name.partition("/")[2].rpartition("_")[0][: len("2026-06")] for name in tables}
        # A day of telemetry may lie a day off the dates that its file shows.
        first = (pl.col("first") - timedelta(1)).dt.strftime("%Y-%m")
        last = (pl.col("last") + timedelta(1)).dt.strftime("%Y-%m")
        is_document = pl.col("feed") == DOCUMENTS
        copied = self.copies.table.read(columns=["path"], where=pl.col("file").is_in(names))
        self.ledger.forget(
            pl.any_horizontal(
                pl.col("path").is_in(copied["path"].implode()),
                is_document & (UNDATED in months),
                ~is_document & any(name.startswith("copies/") for name in lost),
                *((first <= month) & (last >= month) for month in months - {UNDATED}),
            )
        )

    def _faults(self, listed: dict[str, tuple[int, int]], thorough: bool) -> dict[str, str]:
        folders = {name.partition("/")[0] for name in listed}
        sizes = {name: size for each in folders for name, size in self.folder.sizes(each).items()}
        return {
            name: "is damaged" if name in sizes else "is missing"
            for name, (size, checksum) in listed.items()
            if sizes.get(name) != size
            or (thorough and self.journal.read_if_intact(name, size, checksum) is None)
        }

    def _start(self, has_scores: bool, create: bool) -> None:
        if has_scores:
            raise UsageError(
                f"{self.url} has scores/ but no {MANIFEST}; restore it or choose another folder"
            )
        if not create:
            raise UsageError(
                f"{self.url} is no store; fill one with `dertrust score PATH --out STORE`"
            )
        with self.journal.transaction():
            # Some readers fail on a folder with no files.
            if not self.scores.partitions():
                self.scores.add(UNDATED, STORED_SCHEMA.to_frame())


def is_store(url: str) -> bool:
    return bool(find_files([f"{url.rstrip('/')}/{MANIFEST}"])[0])


def _open_folder(url: str) -> Folder:
    path = url.removeprefix("file://")
    if not is_url(path):
        return LocalFolder(path)
    if not url.startswith(("s3://", "s3a://")):
        raise UsageError(f"{url}: a store is a local folder or an s3:// URL")
    try:
        from dertrust.store.s3 import S3Folder
    except ImportError as error:
        raise UsageError(f"{url}: a store on S3 needs s3fs; install the extra `s3`") from error
    return S3Folder(url)
