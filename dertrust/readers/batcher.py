"""Reads logs and tables in batches: small files share the reader's cost, and large ones stream."""

from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl

from dertrust.core.records import RECORD_SCHEMA, as_records
from dertrust.files.finding import InputFile
from dertrust.files.table import Table
from dertrust.readers.batch import Batch
from dertrust.readers.pending import NO_RECORD, Pending, fill
from dertrust.readers.routing import Rows, contents, table_rows
from dertrust.readers.text.identity import with_file_identity
from dertrust.readers.text.reading import Mode, Reader


class RecordBatcher:
    """Its batches hold records in input order, not yet judged."""

    def __init__(self, reader_folder: Path, labels: Mapping[str, str], mode: Mode) -> None:
        self._reader = Reader(reader_folder, labels)
        self._labels = labels
        self._mode = mode

    def of_files(self, files: Iterable[InputFile]) -> Iterator[Batch]:
        return self._batches((file.source, contents(file, self._labels)) for file in files)

    def of_table(self, table: Table, source: str) -> Iterator[Batch]:
        return self._batches([(source, table_rows(table, self._labels))])

    def _batches(self, inputs: Iterable[tuple[str, Iterator[str | Rows]]]) -> Iterator[Batch]:
        filled = fill(inputs)
        # The next files are read while Polars, which frees the interpreter, works on these.
        with ThreadPoolExecutor(1) as pool:
            pending = next(filled, None)
            while pending:
                coming = pool.submit(next, filled, None)
                yield self._batch(pending)
                pending = coming.result()

    def _batch(self, pending: Pending) -> Batch:
        frame = pending.to_frame()
        is_document = pl.col("text").is_not_null()
        read, unsure = self._read(frame.filter(is_document))
        tabled = frame.filter(~is_document)
        tabled = with_file_identity(as_records(tabled)) if tabled.height else tabled
        records = pl.concat([read, tabled], how="diagonal_relaxed")
        for place in records["input"].unique():
            pending.inputs[place].has_record = True
        unread = unsure.filter(pl.col("abstained").is_null()).select("input", "row")
        for place, row in unread.drop_nulls().iter_rows():
            pending.inputs[place].bad_rows.append((row, NO_RECORD))
        return Batch(
            records.drop("text").sort("input", "row", maintain_order=True),
            [refusal for each in pending.finished for refusal in each.refusals()],
            unsure.drop("input"),
        )

    def _read(self, documents: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The documents' records, and the documents with no record or with an abstention."""
        given = [
            name for name in documents.columns if name.startswith(("der_", "period_", "notes"))
        ]
        if documents.is_empty():
            records = RECORD_SCHEMA.to_frame().with_columns(document=pl.lit(0, pl.UInt32))
        else:
            records = self._reader.read(documents.select("text", "source", *given), mode=self._mode)
        outcomes = records.group_by(pl.col("document").cast(pl.UInt32)).agg(
            pl.col("layout", "abstained").drop_nulls().first(), has_record=True
        )
        unsure = (
            documents.select("input", "source", "row", "text")
            .with_row_index("document")
            .join(outcomes, on="document", how="left", maintain_order="left")
            .filter(pl.col("has_record").is_null() | pl.col("abstained").is_not_null())
            .select("input", "source", "row", "layout", "abstained", "text")
        )
        return records.hstack(documents.select("input", "row")[records["document"]]), unsure
