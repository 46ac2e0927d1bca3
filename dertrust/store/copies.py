"""The store's copies of telemetry files.

A day is computed from every file that touches it, and by then the drop folder may have lost one:
tonight's export.csv takes the place of last night's.
"""

import io
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from typing import IO, Any

import polars as pl

from dertrust.files.finding import InputFile
from dertrust.readers.telemetry.load.spans import Span
from dertrust.store.folder import Folder
from dertrust.store.table import KeyedTable, Sweep

_SCHEMA = pl.Schema(
    {
        "key": pl.String(),
        "feed": pl.String(),
        "path": pl.String(),
        "source": pl.String(),
        "size": pl.Int64(),
        "received": pl.Float64(),
        "lasting": pl.Boolean(),
        "start": pl.Datetime(),
        "end": pl.Datetime(),
        "ders": pl.List(pl.String()),
    }
)
_PARTITION = "files"


@dataclass(frozen=True)
class Copy:
    """One version of one file of a telemetry source."""

    key: str
    feed: str
    path: str
    source: str
    size: int
    received: float
    span: Span

    def corrects(self, other: "Copy") -> bool:
        """Whether it tells all that an earlier version told. Otherwise it is the next file."""
        new, old = self.span, other.span
        return (
            new.start <= old.start
            and new.end >= old.end
            and (not old.ders or set(new.ders) >= set(old.ders))
        )


@dataclass(frozen=True, slots=True)
class _CopiedFile(InputFile):
    """Goes by the original's name, which the fleet file matches and the rows show."""

    folder: Folder
    key: str

    def open_stored(self) -> IO[bytes]:
        return io.BytesIO(self.folder.read(f"telemetry/{self.key}"))


class Copies:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._table = KeyedTable(folder, "copies", _SCHEMA, pl.lit(_PARTITION))

    def all(self, feed: str | None = None) -> list[Copy]:
        rows = self._table.read(where=True if feed is None else pl.col("feed") == feed)
        return [_as_copy(row) for row in rows.iter_rows(named=True)]

    def file(self, copy: Copy) -> InputFile:
        return _CopiedFile(copy.source, copy.size, copy.received, self._folder, copy.key)

    def save(self, copy: Copy, data: bytes) -> None:
        """The copy is not listed until `update` adds it."""
        self._folder.write(f"telemetry/{copy.key}", data)

    def update(self, added: Sequence[Copy], removed: Collection[str]) -> None:
        """Lists the copies `added`, and deletes those with the keys `removed`."""
        rows = [vars(copy) | asdict(copy.span) | {"ders": list(copy.span.ders)} for copy in added]
        gone = Sweep(frozenset([_PARTITION]), pl.col("key").is_in(list(removed)))
        self._table.upsert(
            pl.DataFrame([[row[name] for name in _SCHEMA] for row in rows], _SCHEMA, orient="row"),
            gone if removed else None,
        )
        for key in removed:
            self._folder.remove(f"telemetry/{key}")


def _as_copy(row: dict[str, Any]) -> Copy:
    span = Span(row.pop("start"), row.pop("end"), tuple(row.pop("ders")), row.pop("lasting"))
    return Copy(**row, span=span)
