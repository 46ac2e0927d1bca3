"""The step between reading and the final verdict: expected generation, where it must be learned.

A record is first judged as it was read. What it should have made depends on other DERs and on
earlier days, so that comes once they have all been read, and the record is then judged again.
"""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from dertrust.core.records import MEASURED_SCHEMA, ROW_SCHEMA
from dertrust.expectation.records import to_be_learned
from dertrust.readers.batch import Batch

Learner = Callable[[pl.DataFrame], pl.DataFrame]

_ROWS_IN_MEMORY = 100_000


def with_expectations(
    batches: Iterable[Batch],
    learn: Learner,
    must_wait: Callable[[pl.DataFrame], pl.Series] = to_be_learned,
) -> Iterator[Batch]:
    """The batches in their order. From the first row that has to wait, all the rest do."""
    with TemporaryDirectory() as scratch:
        held: list[tuple[Batch, pl.DataFrame | Path, pl.Series]] = []
        wanting, count = [], 0
        for batch in batches:
            waits, rows = must_wait(batch.rows), batch.rows.select(*ROW_SCHEMA)
            if not (held or waits.any()):
                yield batch._replace(rows=rows)
                continue
            wanting.append(as_measured(batch.rows.filter(waits)))
            count += rows.height
            file = Path(scratch, str(len(held)))
            if count > _ROWS_IN_MEMORY:
                rows.write_ipc(file, compression="lz4")
            held.append((batch._replace(rows=rows.clear()), file if file.exists() else rows, waits))
        learned = learn(pl.concat(wanting)) if held else ROW_SCHEMA.to_frame()
        for batch, kept, waits in held:
            rows = pl.read_ipc(kept.read_bytes()) if isinstance(kept, Path) else kept
            own, learned = learned.head(int(waits.sum())), learned.slice(int(waits.sum()))
            order = pl.concat([(~waits).arg_true(), waits.arg_true()]).arg_sort()
            rows = pl.concat([rows.filter(~waits), own.select(*ROW_SCHEMA)])[order]
            yield batch._replace(rows=rows)


def as_measured(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.match_to_schema(MEASURED_SCHEMA, missing_columns="insert", extra_columns="ignore")
