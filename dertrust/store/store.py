"""A store's layout and format, and the questions that it answers."""

import json
import os
import time
import uuid
from collections.abc import Collection, Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Any, cast

import polars as pl

from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.core.records import ROW_SCHEMA
from dertrust.errors import UsageError
from dertrust.files.finding import Refusal, find_files
from dertrust.store import rivals
from dertrust.store.folder import open_folder
from dertrust.store.keys import DAY, KIND, PARTITION, UNDATED, identified_keys, months_between
from dertrust.store.ledger import Ledger
from dertrust.store.table import KeyedTable, Sweep
from dertrust.store.unsure import read_unsure

# Raise it with any change to the keys, the folders or the columns of a table.
STORE_FORMAT = 1
_MARKER = "store.json"

STORED_SCHEMA = pl.Schema(
    {
        **ROW_SCHEMA,
        # The last day of the period, or else the day of the file.
        "day": pl.Date(),
        # document, table or telemetry.
        "kind": pl.String(),
        "key": pl.String(),
        # The version of the file that gave the row, or its telemetry source.
        "origin": pl.String(),
        # Whence a correction may come: that file's folder less its dates, or the telemetry source.
        # Null if the fleet file leaves no doubt which DER it is.
        "place": pl.String(),
        # When that file was written, in seconds since the epoch.
        "received": pl.Float64(),
        # The run that last changed the row.
        "run": pl.String(),
    }
)

# Two telemetry sources may tell of one DER's day. The fuller account stays.
_FULLNESS = pl.when(pl.col("kind") == "telemetry").then(
    pl.sum_horizontal(pl.col(*QUANTITY_NAMES).is_not_null()) * pl.col("coverage").fill_null(1.0)
)


def new_run() -> str:
    """A name that sorts after those of the runs that began earlier."""
    return f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}-{uuid.uuid4().hex[:6]}"


def is_store(url: str) -> bool:
    return bool(find_files([f"{url.rstrip('/')}/{_MARKER}"])[0])


class Store:
    def __init__(self, url: str | os.PathLike[str], create: bool = False) -> None:
        """Opens the store in a folder or at an s3:// URL. With `create`, it need not exist yet."""
        self.folder = open_folder(os.fspath(url))
        self.url = self.folder.url
        self.ledger = Ledger(self.folder)
        self.scores = KeyedTable(
            self.folder,
            "scores",
            STORED_SCHEMA,
            PARTITION,
            precedence=(_FULLNESS, pl.col("received")),
            incidental=("source", "received", "run"),
            top_up_rows=5_000,
        )
        self._check_format(create)
        if create and not self.folder.names("scores"):
            self.scores.start(UNDATED)

    @property
    def report_url(self) -> str:
        return self.folder.url_of("report.html")

    def rows(
        self,
        first: date | None = None,
        last: date | None = None,
        columns: Sequence[str] | None = None,
        where: pl.Expr | None = None,
    ) -> pl.DataFrame:
        """The records whose `day` is in the range. Other months' files are not opened.

        `where` is applied to one file at a time, so that what it leaves out is never all held.
        """
        first, last = first or date.min, last or date.max
        months = months_between(self.scores.partitions(), first, last)
        wanted = pl.col("day").is_between(first, last) & (True if where is None else where)
        return self.scores.read({*months, UNDATED}, columns, wanted)

    def add(
        self,
        rows: pl.DataFrame,
        origin: str,
        run: str,
        sweep: Sweep | None = None,
        former_places: Collection[str] = (),
    ) -> list[Refusal]:
        """Stores scored rows that name their DER and period, as received now."""
        rows = rows.with_columns(origin=pl.lit(origin), received=time.time(), run=pl.lit(run))
        rows = rows.with_columns(identified_keys(rows), day=DAY, kind=KIND)
        return self.put(
            rows.match_to_schema(STORED_SCHEMA, missing_columns="insert", extra_columns="ignore"),
            sweep,
            former_places,
        )

    def put(
        self, rows: pl.DataFrame, sweep: Sweep | None = None, former_places: Collection[str] = ()
    ) -> list[Refusal]:
        """Stores rows, but none over a namesake's. Those of `former_places` are their own."""
        keys = rows.drop_nulls("place").select("key", partition=PARTITION)
        with self.folder.lock("rivals"):
            stored = pl.concat(
                [rows.clear().select(rivals.COLUMNS)]
                + [
                    self.scores.find(str(partition), group["key"], rivals.COLUMNS)
                    for (partition,), group in keys.group_by("partition")
                ]
            )
            stored = stored.filter(~pl.col("place").is_in(list(former_places)))
            rows, refusals = rivals.without_rivals(rows, stored)
            self.scores.upsert(rows, sweep)
        return refusals

    def last_day(self) -> date | None:
        """The latest day that a DER has reported.

        The few rows that spill past an export's last midnight do not count, and neither does a
        date in the future or that of an undated record's file, unless there is nothing else.
        """
        day = pl.col("day")
        tomorrow = datetime.now(UTC).date() + timedelta(1)
        reported = (day <= tomorrow) & (pl.col("coverage").fill_null(1.0) >= 0.5)
        for month in sorted(months_between(self.scores.partitions(), date.min, tomorrow))[::-1]:
            if (days := self.scores.read([month], ["day"], reported)).height:
                break
        else:
            days = self.scores.read(columns=["day"])
        return cast(date | None, days["day"].max())

    def refused(self) -> pl.DataFrame:
        """`source`, `row`, `cause` and `run` of each file or row that stands refused."""
        return self.ledger.refused()

    def unsure(self) -> pl.DataFrame:
        """Recent documents in which the reader abstained or found no record, with their text."""
        return read_unsure(self.folder)

    def summary(self, before: str | None = None) -> dict[str, Any] | None:
        """The summary of the latest nightly run, or of the latest that began before another."""
        names = self.folder.names("summaries")
        names = [name for name in names if before is None or name < f"summaries/{before}"]
        return json.loads(self.folder.read(names[-1])) if names else None

    def add_summary(self, summary: dict[str, Any]) -> None:
        text = json.dumps(summary, indent=1)
        self.folder.write(f"summaries/{summary['run']}.json", text.encode())

    def _check_format(self, create: bool) -> None:
        # Listed first: another process that is making the store writes the marker before scores.
        has_scores = bool(self.folder.names("scores"))
        try:
            found = json.loads(self.folder.read(_MARKER))["format"]
        except FileNotFoundError:
            if has_scores:
                raise UsageError(
                    f"{self.url} has scores/ but no {_MARKER}; restore it or choose another folder"
                ) from None
            if not create:
                raise UsageError(
                    f"{self.url} is no store; fill one with `dertrust score PATH --out STORE`"
                ) from None
            self.folder.write(_MARKER, json.dumps({"format": STORE_FORMAT}).encode())
            return
        except NotADirectoryError as error:
            raise UsageError(f"{self.url} is a file, and a store is a folder") from error
        except (ValueError, KeyError, TypeError) as error:
            raise UsageError(f"{self.url}: {_MARKER} is damaged; restore it") from error
        if found != STORE_FORMAT:
            raise UsageError(
                f"{self.url} has store format {found} and this dertrust knows format "
                f"{STORE_FORMAT}; upgrade dertrust, or score into a new store"
            )
