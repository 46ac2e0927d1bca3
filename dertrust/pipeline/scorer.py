"""From files to judged rows, each stamped with the model that gave it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from dertrust.bundle import Bundle
from dertrust.core.periods import with_iso_periods
from dertrust.core.records import ROW_SCHEMA, TO_LEARN_FROM, as_records
from dertrust.core.tuning import Tuning
from dertrust.errors import UsageError
from dertrust.expectation.baselines import Baselines
from dertrust.expectation.records import with_learned
from dertrust.files.finding import InputFile, Location, Refusal
from dertrust.files.frames import Frame
from dertrust.fleet.identity import identified
from dertrust.pipeline.expecting import with_expectations
from dertrust.readers.batch import Batch
from dertrust.readers.counters.days import as_history, counter_records
from dertrust.readers.counters.snapshots import without_snapshots
from dertrust.trust.network import TrustNetwork
from dertrust.trust.verdict import judge

if TYPE_CHECKING:
    from dertrust.fleet.file import Fleet
    from dertrust.pipeline.frames import Fed
    from dertrust.readers.batcher import RecordBatcher
    from dertrust.readers.text.reading import Mode

__all__ = ["Batch", "Scorer", "all_rows", "open_scorer", "split_by_source"]


class Scorer:
    def __init__(
        self,
        bundle: Bundle,
        fleet: Fleet | None = None,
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
        self.tuning = Tuning.load(bundle.fleet_folder)
        self.labels = dict(fleet.labels) if fleet else {}
        self.ratings = fleet.ratings if fleet else {}

    @cached_property
    def _batcher(self) -> RecordBatcher:
        # Imported late, since telemetry alone needs no reader.
        from dertrust.readers.batcher import RecordBatcher

        return RecordBatcher(self.bundle.reader_folder, self.labels, self.mode)

    def score_files(
        self, files: Iterable[InputFile], frames: Sequence[Frame] = ()
    ) -> Iterator[Batch]:
        """Logs and tables in the order given, each telemetry source, the other `frames`, and then
        the days of counters.

        What a DER should have made is learned from these inputs alone.
        """
        logs, telemetry = split_by_source(files, self.fleet)
        fed: dict[str, Fed] = {}
        if frames and self.fleet and self.fleet.sources:
            from dertrust.pipeline.frames import with_frames

            fed, frames = with_frames(self.fleet, frames, telemetry)
        as_read = chain(self._as_read(logs, telemetry, fed), *map(self._frame_as_read, frames))
        return with_expectations(self._folded(as_read), lambda rows: self.score_learned(rows, {}))

    def _folded(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        snapshots, history = [], []
        for batch in batches:
            history.append(as_history(batch.rows))
            snapshots += [] if batch.snapshots is None else [batch.snapshots]
            yield batch._replace(snapshots=None)
        if snapshots:
            days = counter_records(pl.concat(snapshots), pl.concat(history), self.ratings)
            yield Batch(self.score_records(days, again=True), [])

    def score_learned(self, rows: pl.DataFrame, pools: dict[str, Baselines]) -> pl.DataFrame:
        """Judged rows once more, with the expectation that `pools` give as they move on."""
        rows = with_learned(rows, pools, self.tuning)
        return with_iso_periods(judge(rows, self.network)).select(rows.columns)

    def _as_read(
        self, logs: list[InputFile], telemetry: dict[str, list[InputFile]], fed: dict[str, Fed]
    ) -> Iterator[Batch]:
        for batch in self.score_logs(logs):
            for name, members in split_by_source(batch.claimed, self.fleet)[1].items():
                telemetry.setdefault(name, []).extend(members)
            yield batch
        for source in self.fleet.sources if self.fleet else ():
            if source.name in telemetry or source.name in fed:
                # Imported late, since logs alone need none of it.
                from dertrust.readers.telemetry.records import daily_records

                reader, frames = fed.get(source.name, (source, []))
                read = daily_records(reader, [*telemetry.get(source.name, ()), *frames])
                yield Batch(self.score_records(read.records), read.refusals)

    def score_logs(self, files: Sequence[InputFile]) -> Iterator[Batch]:
        """Files that no telemetry source claims, though one may claim a member of theirs.

        The snapshots of day counters are handed on apart, and are not yet judged.
        """
        claims = self.fleet.sources_of if self.fleet else None
        return self._judged(self._batcher.of_files(files, claims) if files else ())

    def _frame_as_read(self, frame: Frame) -> Iterator[Batch]:
        return self._judged(self._batcher.of_table(frame.table(), frame.source))

    def score_documents(self, documents: pl.DataFrame) -> pl.DataFrame:
        """The rows for a `text` column. `row` is each document's place in it, from 0."""
        rows = all_rows(self.score_files([], [Frame.of(documents)]))[0]
        return rows.sort("row", maintain_order=True)

    def identified(self, records: pl.DataFrame, again: bool = False) -> pl.DataFrame:
        """With each DER's fleet-wide name. `again` is for records that have had one."""
        site_of = self.fleet.site_of if self.fleet and self.fleet.sites else None
        return identified(records, self.fleet.aliases if self.fleet else {}, site_of, again)

    def score_records(self, records: pl.DataFrame, again: bool = False) -> pl.DataFrame:
        """As they were read, with nothing learned. `again` is for records that have been scored."""
        rows = judge(self.identified(as_records(records), again), self.network)
        stated = pl.when(pl.col("eg").is_not_null()).then(pl.lit("stated"))
        rows = with_iso_periods(rows).with_columns(
            pl.col("eg_source").fill_null(stated), model=pl.lit(self.model_name)
        )
        carried = {name: dtype for name, dtype in TO_LEARN_FROM.items() if name in rows.columns}
        return rows.cast(pl.Schema(carried)).match_to_schema(
            {**ROW_SCHEMA, **carried}, missing_columns="insert", extra_columns="ignore"
        )

    def _judged(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in batches:
            records, snapshots = without_snapshots(batch.rows)
            named = self.identified(snapshots) if snapshots.height else None
            yield batch._replace(rows=self.score_records(records), snapshots=named)


def open_scorer(
    bundle: Bundle,
    fleet: Location | Mapping[str, Any] | None,
    reader: Mode = "auto",
    for_frames: bool = False,
) -> Scorer:
    if fleet is None:
        return Scorer(bundle, None, reader)
    # Checking a fleet file takes pydantic, whose import would slow every other start.
    from dertrust.fleet.file import load_fleet

    return Scorer(bundle, load_fleet(fleet, for_frames=for_frames), reader)


def split_by_source(
    files: Iterable[InputFile], fleet: Fleet | None
) -> tuple[list[InputFile], dict[str, list[InputFile]]]:
    """The logs and tables, and each telemetry source's files by its name, less the fleet's own."""
    if fleet is None:
        return list(files), {}
    logs, telemetry = [], dict[str, list[InputFile]]()
    own = fleet.own_files
    own_names = {path.name for path in own}
    for file in files:
        if not (file.name in own_names and Path(file.source).resolve() in own):
            sources = fleet.sources_of(file.source)
            logs += [] if sources else [file]
            for source in sources:
                telemetry.setdefault(source.name, []).append(file)
    return logs, telemetry


def all_rows(batches: Iterable[Batch]) -> tuple[pl.DataFrame, list[Refusal]]:
    frames, refusals = [ROW_SCHEMA.to_frame()], []
    for batch in batches:
        frames.append(batch.rows)
        refusals += batch.refusals
    return pl.concat(frames), refusals
