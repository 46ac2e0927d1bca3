"""Every annotation that has been made, withdrawn ones too. People write them, so they are few."""

from dataclasses import dataclass

import polars as pl

from dertrust.store.journal import Journal
from dertrust.store.schema import ANNOTATION_SCHEMA

_FOLDER = "annotations"


@dataclass(frozen=True)
class Annotations:
    journal: Journal

    def read(self) -> pl.DataFrame:
        """In the order in which they were made."""
        files = map(self.journal.read_table, self.journal.names(_FOLDER))
        return pl.concat([ANNOTATION_SCHEMA.to_frame(), *files])

    def write(self, rows: pl.DataFrame) -> None:
        """Replaces all the stored annotations with `rows`."""
        self.journal.write_table(f"{_FOLDER}/all.parquet", rows.select(*ANNOTATION_SCHEMA))
