"""A table as a folder of Parquet files, in which all the rows of a key lie in one file.

A key stays in the file that first took it. So even a reader that knows nothing of the manifest,
such as pandas, never sees a key in two files.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

import polars as pl

from dertrust.store.journal import Journal

MOST_ROWS_A_FILE = 50_000

KEY = pl.col("key")


@dataclass(frozen=True)
class KeyedTable:
    journal: Journal
    name: str
    schema: pl.Schema
    # Names a row's partition. Rows with the same `key` must get the same one.
    partition: pl.Expr
    # New keys join a file that is under this size, and otherwise start a new one.
    top_up_rows: int = MOST_ROWS_A_FILE
    # By file: its checksum and the hashes of its keys, so that it is searched only once.
    _indexes: dict[str, tuple[int, pl.Series]] = field(default_factory=dict)

    def partitions(self, since: int = -1) -> set[str]:
        """Those that have changed after the generation `since`."""
        return {self._partition_of(file) for file in self.journal.names(self.name, since)}

    def pieces(
        self, partitions: Collection[str] | None = None, columns: Sequence[str] | None = None
    ) -> Iterator[pl.DataFrame]:
        """The rows, a file at a time. The first piece is empty, so that there always is one."""
        yield self.schema.to_frame().select(columns or pl.all())
        for file in self._files(partitions):
            yield self.journal.read_table(file, columns)

    def read(
        self,
        partitions: Collection[str] | None = None,
        columns: Sequence[str] | None = None,
        where: pl.Expr | bool = True,
    ) -> pl.DataFrame:
        """`where` is applied to one file at a time, so what it leaves out is never all held."""
        shown = list(columns or self.schema)
        tested = where.meta.root_names() if isinstance(where, pl.Expr) else []
        pieces = self.pieces(partitions, list(dict.fromkeys([*shown, *tested])))
        return pl.concat(piece.filter(where).select(shown) for piece in pieces)

    def find(self, keys: pl.DataFrame) -> pl.DataFrame:
        """The rows for `keys`, which has the columns `key` and `partition`."""
        wanted = KEY.is_in(keys["key"].implode())
        found = (self.journal.read_table(file).filter(wanted) for file in self._holding(keys))
        return pl.concat([self.schema.to_frame(), *found])

    def keys_of(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.select(KEY, partition=self.partition)

    def replace(self, rows: pl.DataFrame, keys: pl.DataFrame | None = None) -> None:
        """Stores `rows` in place of all rows with `keys`, which by default are their own."""
        keys = self.keys_of(rows) if keys is None else keys
        rows, replaced = rows.select(*self.schema), KEY.is_in(keys["key"].implode())
        with self.journal.transaction():
            for file in self._holding(keys):
                stored = self.journal.read_table(file)
                belongs = KEY.is_in(stored["key"].implode())
                own, rows = rows.filter(belongs), rows.filter(~belongs)
                if not _same_rows(own, stored.filter(replaced)):
                    self.journal.write_table(file, pl.concat([stored.filter(~replaced), own]))
            for (partition,), new in rows.group_by(self.partition):
                self.add(str(partition), new)

    def add(self, partition: str, rows: pl.DataFrame) -> None:
        """For keys that the table does not have yet."""
        with self.journal.transaction() as manifest:
            files = self._files([partition])
            small = (file for file in files if len(self._index(file)) < self.top_up_rows)
            if file := next(small, None):
                self.journal.write_table(file, pl.concat([self.journal.read_table(file), rows]))
                return
            # A key's rows stay together, wherever the file would otherwise end.
            first_row = pl.col("piece").first().over(KEY)
            numbered = rows.with_row_index("piece").with_columns(first_row // MOST_ROWS_A_FILE)
            pieces = numbered.partition_by("piece", include_key=False) or [rows]
            for number, piece in enumerate(pieces, len(files)):
                name = f"{self.name}/{partition}_{number:05d}-{manifest.generation}.parquet"
                self.journal.write_table(name, piece)

    def _holding(self, keys: pl.DataFrame) -> list[str]:
        hashes = keys["key"].hash().implode()
        files = self._files(set(keys["partition"].unique()))
        return [file for file in files if self._index(file).is_in(hashes).any()]

    def _index(self, file: str) -> pl.Series:
        checksum = self.journal.checksum(file)
        if file not in self._indexes or self._indexes[file][0] != checksum:
            self._indexes[file] = checksum, self.journal.read_table(file, ["key"])["key"].hash()
        return self._indexes[file][1]

    def _files(self, partitions: Collection[str] | None) -> list[str]:
        files = self.journal.names(self.name)
        return [f for f in files if partitions is None or self._partition_of(f) in partitions]

    def _partition_of(self, file: str) -> str:
        return file.removeprefix(f"{self.name}/").rpartition("_")[0]


def _same_rows(one: pl.DataFrame, other: pl.DataFrame) -> bool:
    return one.sort(KEY, maintain_order=True).equals(other.sort(KEY, maintain_order=True))
