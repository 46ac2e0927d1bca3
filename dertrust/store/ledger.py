"""Which files have been read, and what came of each. An entry is written after the file's rows."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import polars as pl

from dertrust.files.finding import InputFile, Refusal
from dertrust.store.journal import Journal
from dertrust.store.paths import Paths, as_text
from dertrust.store.table import KeyedTable

# The feed of all logs and tables. Every other feed is a telemetry source, by its name.
DOCUMENTS = ""

LEDGER_SCHEMA = pl.Schema(
    {
        **dict.fromkeys(("key", "feed", "path"), pl.String()),
        "size": pl.Int64(),
        "modified": pl.Float64(),
        "digest": pl.String(),
        "received": pl.Float64(),
        "misdated": pl.Boolean(),
        "arrived": pl.String(),
        "run": pl.String(),
        **dict.fromkeys(("night", "first", "last"), pl.Date()),
        "refused": pl.Boolean(),
        "causes": pl.String(),
        "generation": pl.Int64(),
    }
)

_MOST_ROW_REFUSALS = 20
_FILES_AT_ONCE = 50_000
_CAUSES = pl.List(pl.Struct({"cause": pl.String(), "row": pl.Int64(), "part": pl.String()}))
_WHOLE_PATH = pl.concat_str("source", "part", separator="/", ignore_nulls=True)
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
    # The hash of its bytes. Empty if they could not be read, and then the next run tries again.
    digest: str
    # When this version was written. If the file has no date, or one in the future, it is
    # `misdated`, and this is when it was read.
    received: float
    misdated: bool
    # The run that first read this version, and the run that last did.
    arrived: str
    run: str
    night: date
    # The days that its records cover.
    first: date | None = None
    last: date | None = None
    # Whether the whole file was refused, and not only some of its parts or rows.
    refused: bool = False
    # JSON, since Polars is slow to build a column of lists: `cause`, `row` and `part` of each.
    causes: str | None = None
    generation: int | None = None

    @property
    def origin(self) -> str:
        """Names this version of this file."""
        return digest(self.key + self.digest)

    def note(self, refusal: Refusal) -> None:
        self.refused |= refusal.row is None and refusal.part is None
        causes = json.loads(self.causes or "[]")
        if refusal.row is None or len(causes) < _MOST_ROW_REFUSALS:
            part = refusal.part and as_text(refusal.part)
            cause = {"cause": as_text(refusal.cause), "row": refusal.row, "part": part}
            self.causes = json.dumps([*causes, cause])


class Ledger:
    def __init__(self, journal: Journal, paths: Paths) -> None:
        self.table = KeyedTable(journal, "ledger", LEDGER_SCHEMA, _PARTITION)
        self._paths = paths

    def key_of(self, feed: str, file: InputFile) -> str:
        return f"{feed}\n{self._paths.lasting(file.source)}"

    def entries(self, feed: str, files: Sequence[InputFile]) -> list[Entry | None]:
        keys = self._listing(feed, files)
        found = self.table.find(self.table.keys_of(keys))
        by_key = {row[0]: Entry(*row) for row in found.iter_rows()}
        return [by_key.get(key) for key in keys["key"]]

    def unread(
        self, feed: str, files: Sequence[InputFile], retry_before: str = ""
    ) -> list[InputFile]:
        """The files that are new or have changed, and those refused before the run named."""
        starts = range(0, len(files) + 1, _FILES_AT_ONCE)
        listed = pl.concat(self._listing(feed, files[s : s + _FILES_AT_ONCE]) for s in starts)
        retried = pl.col("causes").is_not_null() & (pl.col("run") < retry_before)
        done = (pl.col("digest") != "") & ~retried
        known = self.table.read(set(listed.select(_PARTITION).to_series()), listed.columns, done)
        new = listed.with_row_index().join(known, on=listed.columns, how="anti")
        return [files[index] for index in new["index"].sort()]

    def record(self, entries: Sequence[Entry]) -> None:
        columns = {name: [getattr(entry, name) for entry in entries] for name in LEDGER_SCHEMA}
        with self.table.journal.transaction() as manifest:
            self._paths.save(manifest.facts)
            rows = pl.DataFrame(columns, schema=LEDGER_SCHEMA)
            self.table.replace(
                rows.with_columns(pl.col("generation").fill_null(manifest.generation))
            )

    def refused(self, since: int = -1) -> pl.DataFrame:
        """`source`, `cause`, `row` and `part` of all that was refused after that generation."""
        has_causes = pl.col("causes").is_not_null() & (pl.col("generation") > since)
        refused = self.table.read(where=has_causes)
        # A file that was refused as a document may since have been given to a source.
        others = pl.col("path").is_in(refused["path"].implode())
        latest = self.table.read(columns=["path", "run"], where=others).group_by("path").max()
        refused = refused.join(latest, on=["path", "run"], how="semi")
        sources = pl.Series(
            [self._paths.current(path) for path in refused["path"]], dtype=pl.String
        )
        return (
            refused.select(source=sources, causes=pl.col("causes").str.json_decode(_CAUSES))
            .explode("causes")
            .unnest("causes")
            .sort("source", "part", "row")
            # A member of an archive stands both under its own path and as a part of the archive.
            .filter(pl.struct(_WHOLE_PATH, "row", "cause").is_first_distinct())
        )

    def forget(self, where: pl.Expr) -> None:
        with self.table.journal.transaction():
            gone = self.table.read(where=where)
            self.table.replace(gone.clear(), self.table.keys_of(gone))

    def _listing(self, feed: str, files: Sequence[InputFile]) -> pl.DataFrame:
        columns = {
            "key": [self.key_of(feed, file) for file in files],
            "feed": [feed] * len(files),
            "size": [file.size for file in files],
            "modified": [float(file.modified) for file in files],
        }
        return pl.DataFrame(columns, schema={name: LEDGER_SCHEMA[name] for name in columns})


def digest(text: str) -> str:
    """Polars' own hash may change with its version, and a stored key must not."""
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).hexdigest()
