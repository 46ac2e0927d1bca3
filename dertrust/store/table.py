"""A folder of Parquet files in which no key ever stands twice.

A key stays in the file that first took it, a change replaces one whole file at a time, and writers
take turns. So the folder is a sound data set between any two steps, and needs no log to be read.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from dertrust.store.folder import Folder

_MOST_ROWS_A_FILE = 50_000


@dataclass(frozen=True)
class Sweep:
    """Stored rows that have no successor: those of `partitions` for which `where` holds."""

    partitions: frozenset[str]
    where: pl.Expr


@dataclass(frozen=True)
class KeyedTable:
    folder: Folder
    name: str
    schema: pl.Schema
    # Names a row's partition. Rows with the same `key` must get the same one.
    partition: pl.Expr
    # Of two rows with one key the greater by these stays, and of equals the newcomer.
    precedence: Sequence[pl.Expr] = ()
    # A stored row is left alone if the newcomer differs only in these.
    incidental: Sequence[str] = ()
    # New keys join the last file while it is under this size, and start a file after that.
    top_up_rows: int = _MOST_ROWS_A_FILE

    def partitions(self) -> list[str]:
        return sorted({self._partition_of(file) for file in self.folder.names(self.name)})

    def pieces(
        self, partitions: Iterable[str] | None = None, columns: Sequence[str] | None = None
    ) -> Iterator[pl.DataFrame]:
        """The rows, a file at a time."""
        wanted = None if partitions is None else set(partitions)
        for file in self.folder.names(self.name):
            if wanted is None or self._partition_of(file) in wanted:
                yield self.folder.read_table(file, columns)

    def read(
        self,
        partitions: Iterable[str] | None = None,
        columns: Sequence[str] | None = None,
        where: pl.Expr | bool = True,
    ) -> pl.DataFrame:
        shown = list(columns or self.schema)
        tested = where.meta.root_names() if isinstance(where, pl.Expr) else []
        pieces = self.pieces(partitions, list(dict.fromkeys([*shown, *tested])))
        return pl.concat(
            [self.schema.to_frame().select(shown), *(p.filter(where).select(shown) for p in pieces)]
        )

    def find(
        self, partition: str, keys: pl.Series, columns: Sequence[str] | None = None
    ) -> pl.DataFrame:
        """The rows with these keys. Other files are read only as far as their keys."""
        wanted = pl.col("key").is_in(keys.implode())
        files = [
            file
            for file in self._files(partition, self.folder.names(self.name))
            if self.folder.read_table(file, ["key"]).select(wanted.any()).item()
        ]
        found = (self.folder.read_table(file, columns).filter(wanted) for file in files)
        return pl.concat([self.schema.to_frame().select(list(columns or self.schema)), *found])

    def start(self, partition: str) -> None:
        """Gives an empty table one file with no rows, without which some readers fail."""
        with self.folder.lock(self.name):
            if not self.folder.names(self.name):
                self.folder.write_table(self._file(partition, 0), self.schema.to_frame())

    def upsert(self, rows: pl.DataFrame, sweep: Sweep | None = None) -> None:
        """Add `rows`, each in place of a stored row with its key. Repeating this is harmless."""
        rows = self._best(rows.match_to_schema(self.schema, extra_columns="ignore"))
        groups = rows.with_columns(_partition=self.partition).partition_by(
            "_partition", as_dict=True, include_key=False
        )
        incoming = {str(name): group for (name,), group in groups.items()}
        swept = sweep.partitions if sweep else frozenset()
        if not (incoming or swept):
            return
        with self.folder.lock(self.name):
            files = self.folder.names(self.name)
            # Additions come first, so that an interruption never leaves a record out.
            for partition in [*incoming, *(swept - set(incoming))]:
                self._upsert_partition(
                    partition,
                    self._files(partition, files),
                    incoming.get(partition, rows.clear()),
                    sweep.where if sweep and partition in swept else pl.lit(False),
                )

    def _upsert_partition(
        self, partition: str, files: list[str], rows: pl.DataFrame, swept: pl.Expr
    ) -> None:
        key = pl.col("key")
        tested = list({"key", *swept.meta.root_names()})
        fresh, last_height = rows, self.top_up_rows
        changes: dict[str, pl.DataFrame] = {}
        homes: list[str] = []
        for file in files:
            index = self.folder.read_table(file, tested)
            last_height = index.height
            matched = fresh.join(index, on="key", how="semi")
            if matched.height:
                changes[file] = matched
                fresh = fresh.filter(~key.is_in(matched["key"].implode()))
            if index.filter(swept).height:
                changes[file] = matched
                if index.filter(swept).join(matched, on="key", how="anti").height:
                    homes.append(file)
        # New keys go where rows are swept, so that a renamed DER changes its name in one step.
        homes += files[-1:] if last_height < self.top_up_rows else []
        if fresh.height and homes:
            home = homes[0]
            self._merge(home, pl.concat([changes.pop(home, fresh.clear()), fresh]), swept)
        elif fresh.height:
            number = int(files[-1].removesuffix(".parquet").rpartition("_")[2]) + 1 if files else 0
            for offset, piece in enumerate(fresh.iter_slices(_MOST_ROWS_A_FILE)):
                self.folder.write_table(self._file(partition, number + offset), piece)
        for file, matched in changes.items():
            self._merge(file, matched, swept)

    def _merge(self, file: str, rows: pl.DataFrame, swept: pl.Expr) -> None:
        stored = self.folder.read_table(file)
        rivals = stored.join(rows, on="key", how="semi")
        compared = [name for name in self.schema if name not in self.incidental]
        same = rivals.select(compared).join(rows, on=compared, how="semi", nulls_equal=True)
        unchanged = pl.col("key").is_in(same["key"].implode())
        kept, rows = stored.filter(unchanged | ~swept.fill_null(False)), rows.filter(~unchanged)
        if rows.height or kept.height < stored.height:
            self.folder.write_table(file, self._best(pl.concat([kept, rows])))

    def _best(self, rows: pl.DataFrame) -> pl.DataFrame:
        if rows["key"].n_unique() == rows.height:
            return rows
        ranked = rows.with_row_index("_place").sort(*self.precedence, "_place")
        return ranked.unique("key", keep="last").sort("_place").drop("_place")

    def _file(self, partition: str, number: int) -> str:
        return f"{self.name}/{partition}_{number:05d}.parquet"

    def _files(self, partition: str, files: list[str]) -> list[str]:
        return [file for file in files if self._partition_of(file) == partition]

    def _partition_of(self, file: str) -> str:
        return file.removeprefix(f"{self.name}/").rpartition("_")[0]
