"""Scores files in batches, so that small files share the models' cost and large ones stream."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import polars as pl

from dertrust.bundle import Bundle
from dertrust.core.metrics import METRIC_NAMES
from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.core.records import RECORD_SCHEMA, as_records
from dertrust.errors import RefusedError, UsageError
from dertrust.inputs.files import InputFile, Refusal
from dertrust.inputs.table import Table
from dertrust.reader.reading import Mode, Reader, with_file_identity
from dertrust.scoring.pending import NO_RECORD, Outcome, Pending
from dertrust.scoring.routing import Rows, contents, table_rows
from dertrust.trust.network import TrustNetwork
from dertrust.trust.verdict import JUDGED_SCHEMA, judge

if TYPE_CHECKING:
    from dertrust.fleet import Fleet

_LEADING_COLUMNS = (
    *("der_id", "der_type", "period_start", "period_end", "source", "reader", "model"),
    *QUANTITY_NAMES,
    *METRIC_NAMES,
    *("trust", "verdict", "reason"),
)
_TYPES = {**JUDGED_SCHEMA, "row": pl.Int64(), **RECORD_SCHEMA, "model": pl.String()}
ROW_SCHEMA = pl.Schema({name: _TYPES[name] for name in (*_LEADING_COLUMNS, *_TYPES)})


class Batch(NamedTuple):
    rows: pl.DataFrame
    refusals: list[Refusal]
    # For review, the documents that gave no record (`abstained` is null) or an abstention:
    # source, row, layout, abstained, text.
    unsure: pl.DataFrame | None = None


class Scorer:
    def __init__(
        self,
        bundle: Bundle,
        fleet: "Fleet | None" = None,
        reader: Mode = "auto",
        model_name: str | None = None,
    ) -> None:
        if reader not in ("auto", "slm"):
            raise UsageError(f"no reader '{reader}'; choose auto or slm")
        self.bundle = bundle
        self.fleet = fleet
        self.mode = reader
        self.model_name = model_name or bundle.version
        self.network = TrustNetwork(bundle.trust_folder)
        self._labels = dict(fleet.labels) if fleet else {}

    @cached_property
    def _reader(self) -> Reader:
        return Reader(self.bundle.reader_folder, labels=self._labels)

    def score_files(self, files: Iterable[InputFile]) -> Iterator[Batch]:
        """Logs and tables in the order given, then each telemetry source of the fleet."""
        telemetry: dict[str, list[InputFile]] = {}
        plain = _unclaimed(files, self.fleet, telemetry)
        yield from self._score_contents(
            (file.source, contents(file, self._labels)) for file in plain
        )
        for source in self.fleet.sources if self.fleet else ():
            if source.name in telemetry:
                from dertrust.telemetry.daily import daily_records

                records, refusals = daily_records(source, telemetry[source.name])
                yield Batch(self.score_records(records), refusals)

    def score_frame(self, frame: pl.DataFrame, source: str = "DataFrame") -> Iterator[Batch]:
        """A table in memory, as if it were a file. Its rows are numbered from 0."""
        headers = {name: (name,) for name in frame.columns}
        table = Table(frame, pl.int_range(frame.height, eager=True), headers)
        return self._score_contents([(source, table_rows(table, self._labels))])

    def score_documents(self, documents: pl.DataFrame) -> pl.DataFrame:
        """The rows for a `text` column. `row` is each document's place in it, from 0."""
        return all_rows(self.score_frame(documents))[0]

    def score_records(self, records: pl.DataFrame) -> pl.DataFrame:
        records = as_records(records)
        rows = judge(self.fleet.identify(records) if self.fleet else records, self.network)
        rows = rows.with_columns(model=pl.lit(self.model_name))
        return rows.match_to_schema(ROW_SCHEMA, missing_columns="insert", extra_columns="ignore")

    def _score_contents(
        self, inputs: Iterable[tuple[str, Iterator[str | Rows]]]
    ) -> Iterator[Batch]:
        pending = Pending()
        for source, pieces in inputs:
            current = Outcome(source)
            pending.inputs.append(current)
            for piece in _until_refused(pieces, current):
                pending.add(piece)
                if pending.is_full:
                    yield self._score_pending(pending, finished=pending.inputs[:-1])
                    pending = Pending([current])
        if pending.inputs:
            yield self._score_pending(pending, finished=pending.inputs)

    def _score_pending(self, pending: Pending, finished: list[Outcome]) -> Batch:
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
            self.score_records(records.drop("text").sort("input", "row", maintain_order=True)),
            [refusal for each in finished for refusal in each.refusals()],
            unsure.drop("input"),
        )

    def _read(self, documents: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The documents' records, and the documents with no record or with an abstention."""
        given = [name for name in documents.columns if name.startswith(("der_", "period_"))]
        if documents.is_empty():
            records = RECORD_SCHEMA.to_frame().with_columns(document=pl.lit(0, pl.UInt32))
        else:
            records = self._reader.read(documents.select("text", "source", *given), mode=self.mode)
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


def split_by_source(
    files: Iterable[InputFile], fleet: "Fleet | None"
) -> tuple[list[InputFile], dict[str, list[InputFile]]]:
    """The logs and tables, and the files of each telemetry source by its name."""
    telemetry: dict[str, list[InputFile]] = {}
    return list(_unclaimed(files, fleet, telemetry)), telemetry


def all_rows(batches: Iterable[Batch]) -> tuple[pl.DataFrame, list[Refusal]]:
    frames, refusals = [ROW_SCHEMA.to_frame()], []
    for batch in batches:
        frames.append(batch.rows)
        refusals += batch.refusals
    return pl.concat(frames), refusals


def _unclaimed(
    files: Iterable[InputFile], fleet: "Fleet | None", telemetry: dict[str, list[InputFile]]
) -> Iterator[InputFile]:
    """The files that the fleet does not claim. Those of its sources go into `telemetry`."""
    own = fleet.own_files if fleet else frozenset()
    own_names = {path.name for path in own}
    for file in files:
        if file.name in own_names and Path(file.source).resolve() in own:
            continue
        sources = fleet.sources_of(file.source) if fleet else []
        for source in sources:
            telemetry.setdefault(source.name, []).append(file)
        if not sources:
            yield file


def _until_refused(pieces: Iterator[str | Rows], current: Outcome) -> Iterator[str | Rows]:
    try:
        yield from pieces
    except RefusedError as error:
        current.cause = str(error)
    except pl.exceptions.PolarsError as error:
        current.cause = f"not a readable table: {str(error).splitlines()[0]}"
