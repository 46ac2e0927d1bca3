"""The store's copies of telemetry files.

A day is computed from every file that touches it, and by then the drop folder may have lost one:
tonight's export.csv takes the place of last night's.
"""

import io
import uuid
import zlib
from collections.abc import Collection
from dataclasses import dataclass
from typing import IO

import polars as pl

from dertrust.files.finding import InputFile
from dertrust.store.journal import DamagedError, Journal
from dertrust.store.table import KeyedTable

COPY_SCHEMA = pl.Schema(
    {
        # As in the ledger. The key is the entry's origin.
        **dict.fromkeys(("key", "feed", "path", "source", "arrived"), pl.String()),
        "received": pl.Float64(),
        "misdated": pl.Boolean(),
        "modified": pl.Float64(),
        # A file that has only grown keeps its date. This is where it ended at that date.
        "dated_end": pl.Datetime(),
        # The times of its first and last rows, and what else was learned by reading it.
        "start": pl.Datetime(),
        "end": pl.Datetime(),
        "ders": pl.List(pl.String()),
        "lasting": pl.Boolean(),
        "date_order": pl.String(),
        # The file with its bytes. Copies are too many for the manifest, so they are checked here.
        "file": pl.String(),
        "size": pl.Int64(),
        "checksum": pl.Int64(),
    }
)


@dataclass(frozen=True, slots=True)
class _CopiedFile(InputFile):
    """Goes by the original's name, which the fleet file matches and the rows show."""

    journal: Journal
    file: str
    checksum: int

    def open_stored(self) -> IO[bytes]:
        data = self.journal.read_if_intact(self.file, self.size, self.checksum)
        if data is None:
            url = self.journal.folder.url_of(self.file)
            raise DamagedError(f"{url}, the copy of {self.source}, is damaged or missing")
        return io.BytesIO(data)


class Copies:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self.table = KeyedTable(journal, "copies", COPY_SCHEMA, pl.lit("files"))

    def save(self, data: bytes) -> tuple[str, int, int]:
        """Gives `file`, `size` and `checksum`. The copy does not count until `update` lists it."""
        name = f"telemetry/{uuid.uuid4().hex}"
        self._journal.folder.create(name, data)
        return name, len(data), zlib.crc32(data)

    def open(self, source: str, file: str, size: int, checksum: int) -> InputFile:
        return _CopiedFile(source, size, 0.0, self._journal, file, checksum)

    def update(self, added: pl.DataFrame, removed: Collection[str]) -> None:
        """Lists the copies `added`, and deletes those whose `file` is among `removed`."""
        is_replaced = pl.col("key").is_in(added["key"].implode())
        with self._journal.transaction():
            gone = self.table.read(where=is_replaced | pl.col("file").is_in(list(removed)))
            self.table.replace(added, self.table.keys_of(pl.concat([added, gone])))
            for name in {*removed, *gone["file"]}:
                self._journal.remove(name)
