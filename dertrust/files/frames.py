"""A DataFrame that stands in for a file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from dertrust.files.columns import plain_columns
from dertrust.files.finding import InputFile
from dertrust.files.table import Table, kept_columns

UNNAMED = "DataFrame"
# An index with no name is called as it would be in a CSV file.
INDEX = "column_1"


@dataclass(frozen=True, slots=True, eq=False)
class Frame(InputFile):
    """Its `source` is the name that the caller gave it, or UNNAMED."""

    cells: pl.DataFrame

    @classmethod
    def of(cls, cells: pl.DataFrame, name: str = UNNAMED) -> Self:
        return cls(name, 0, 0, cells)

    def table(self, columns: Sequence[str] | None = None) -> Table:
        """Its rows are numbered from 0."""
        headers = {name: (name,) for name in self.cells.columns}
        cells = plain_columns(self.cells[kept_columns(headers, columns)])
        # By way of text, 0.1 stays 0.1 and does not become 0.10000000149.
        cells = cells.with_columns(pl.col(pl.Float32).cast(pl.String).cast(pl.Float64))
        return Table(cells, pl.int_range(cells.height, eager=True), headers)

    def head(self, rows: int) -> Table:
        return replace(self, cells=self.cells.head(rows)).table()
