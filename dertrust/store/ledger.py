"""Which files have been read, and what came of each. An entry is written after the file's rows."""

import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date

import polars as pl

from dertrust.files.finding import InputFile, Refusal
from dertrust.files.folders import full_folder
from dertrust.store.folder import Folder
from dertrust.store.keys import digest
from dertrust.store.table import KeyedTable, Sweep

# The feed of all logs and tables. Every other feed is a telemetry source, by its name.
DOCUMENTS = ""
_MOST_REFUSALS_A_FILE = 20
_FILES_AT_ONCE = 50_000

_SCHEMA = pl.Schema(
    {
        "key": pl.String(),
        "feed": pl.String(),
        "path": pl.String(),
        "size": pl.Int64(),
        "modified": pl.Float64(),
        "digest": pl.String(),
        "received": pl.Float64(),
        "run": pl.String(),
        "night": pl.Date(),
        "first": pl.Date(),
        "last": pl.Date(),
        "refused": pl.Boolean(),
        "causes": pl.String(),
    }
)
_CAUSES = pl.List(pl.Struct({"row": pl.Int64(), "cause": pl.String()}))
_PARTITION = (
    pl.when(pl.col("feed") == DOCUMENTS).then(pl.lit("documents")).otherwise(pl.lit("telemetry"))
)


@dataclass(slots=True)
class Entry:
    """The latest version of the file at one path."""

    key: str
    feed: str
    path: str
    size: int
    modified: float
    # Of its bytes. Empty if they could not be read, which the next run tries again.
    digest: str
    received: float
    run: str
    night: date
    # The days that its records cover.
    first: date | None = None
    last: date | None = None
    # The whole file, and not only some of its rows.
    refused: bool = False
    # JSON, since polars is slow to build a column of lists: the first few of `row` and `cause`.
    causes: str | None = None

    @property
    def origin(self) -> str:
        return digest(self.key + self.digest)

    def note(self, refusal: Refusal) -> None:
        self.refused |= refusal.row is None
        causes = json.loads(self.causes or "[]")
        if refusal.row is None or len(causes) < _MOST_REFUSALS_A_FILE:
            self.causes = json.dumps(
                [*causes, {"row": refusal.row, "cause": as_text(refusal.cause)}]
            )


class Ledger:
    def __init__(self, folder: Folder) -> None:
        self.table = KeyedTable(folder, "ledger", _SCHEMA, _PARTITION)

    def entries(self, feed: str, files: Sequence[InputFile]) -> list[Entry | None]:
        keys = [entry_key(feed, path_of(file)) for file in files]
        found = self.table.find(_partition_of(feed), pl.Series(keys, dtype=pl.String))
        by_key = {row[0]: Entry(*row) for row in found.iter_rows()}
        return [by_key.get(key) for key in keys]

    def unread(
        self, feed: str, files: Sequence[InputFile], retry_before: str = ""
    ) -> list[InputFile]:
        """The files that are new or have changed, and those refused before the run named."""
        starts = range(0, len(files) + 1, _FILES_AT_ONCE)
        listed = pl.concat(
            _listing(feed, files[start : start + _FILES_AT_ONCE]) for start in starts
        )
        retried = pl.col("causes").is_not_null() & (pl.col("run") < retry_before)
        done = (pl.col("digest") != "") & ~retried
        known = self.table.read([_partition_of(feed)], listed.columns, done)
        new = listed.with_row_index().join(known, on=listed.columns, how="anti")
        return [files[index] for index in new["index"].sort()]

    def record(self, entries: Sequence[Entry]) -> None:
        columns = {name: [getattr(entry, name) for entry in entries] for name in _SCHEMA}
        self.table.upsert(pl.DataFrame(columns, schema=_SCHEMA))

    def refused(self) -> pl.DataFrame:
        refused = self.table.read(where=pl.col("causes").is_not_null())
        # A file that was refused as a document may since have been given to a source.
        others = pl.col("path").is_in(refused["path"].implode())
        latest = self.table.read(columns=["path", "run"], where=others).group_by("path").max()
        return (
            refused.join(latest, on=["path", "run"], how="semi")
            .select(
                pl.col("path").alias("source"), pl.col("causes").str.json_decode(_CAUSES), "run"
            )
            .explode("causes")
            .unnest("causes")
            .unique()
            .sort("source", "row")
        )

    def forget_refused(self, paths: Iterable[str]) -> None:
        gone = pl.col("refused") & pl.col("path").is_in(list(paths))
        self.table.upsert(_SCHEMA.to_frame(), Sweep(frozenset(self.table.partitions()), gone))


def entry_key(feed: str, path: str) -> str:
    return f"{feed}\n{path}"


def path_of(file: InputFile) -> str:
    """The same wherever the command was run, and however the path was spelt."""
    folder, slash, name = file.source.rpartition("/")
    return as_text(full_folder(folder + slash) + name)


def as_text(name: str) -> str:
    """A file's name need not be valid UTF-8, and Parquet's text must be."""
    return name if name.isascii() else os.fsencode(name).decode(errors="replace")


def _listing(feed: str, files: Sequence[InputFile]) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "key": [entry_key(feed, path_of(file)) for file in files],
            "size": [file.size for file in files],
            "modified": [float(file.modified) for file in files],
        },
        schema={name: _SCHEMA[name] for name in ("key", "size", "modified")},
    )


def _partition_of(feed: str) -> str:
    return "documents" if feed == DOCUMENTS else "telemetry"
