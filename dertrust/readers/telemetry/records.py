"""The files of one source become a record for each DER and local day."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from dertrust.core.periods import DAY, MOMENT
from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.core.records import RECORD_SCHEMA, as_records
from dertrust.errors import RefusedError
from dertrust.files.finding import InputFile, Refusal
from dertrust.fleet.source import Source
from dertrust.parsing.dates import DateOrder
from dertrust.readers.telemetry.accounting.days import site_days
from dertrust.readers.telemetry.accounting.remarks import with_remarks
from dertrust.readers.telemetry.clock import DER_DAY
from dertrust.readers.telemetry.load.channels import Channel, channels_of
from dertrust.readers.telemetry.load.gather import Rows, by_site, check_clocks_agree, gather

_NO_READINGS = "it is joined to readings that are not among the inputs"


@dataclass(frozen=True)
class SourceRecords:
    records: pl.DataFrame
    # By position among the files given: those of which nothing could be used.
    refused_files: dict[int, Refusal]
    # Likewise the weather files and event logs that only lack the readings they are joined to.
    unjoined_files: dict[int, Refusal]
    # Rows, sheets and DERs that are left out of files which were otherwise read.
    refused_parts: list[Refusal]

    @property
    def refusals(self) -> list[Refusal]:
        return [*self.refused_files.values(), *self.unjoined_files.values(), *self.refused_parts]


def daily_records(
    source: Source,
    files: Sequence[InputFile],
    paths: Sequence[str] | None = None,
    orders: Mapping[str, DateOrder] | None = None,
) -> SourceRecords:
    """The records, by DER and day, and the files that could not be read.

    How the rows are split over `files` makes no difference. Of two rows that conflict, that of
    the earlier file is kept. For files that are copies, `paths` says where the originals lay.
    `orders` has the order of day and month of files that were read earlier, by those paths.
    """
    channels = channels_of(source)
    paths = paths or [file.source for file in files]
    rows, refused, refusals = gather(source, channels, files, paths, orders or {})
    unjoined: dict[int, Refusal] = {}
    records = [RECORD_SCHEMA.to_frame()]

    def refuse(unusable: Rows, cause: str) -> dict[int, Refusal]:
        positions = {position for frame in unusable.values() for position in frame["file"].unique()}
        return {position: Refusal(files[position].source, cause) for position in sorted(positions)}

    for site in by_site(rows):
        try:
            if channels[0] not in site or site[channels[0]].is_empty():
                unjoined |= refuse(site, _NO_READINGS)
                continue
            check_clocks_agree(source, site)
            if (days := site_days(source, site)).height:
                records.append(_as_records(days, source, _origins(site, channels[0], files)))
        except RefusedError as error:
            refused |= refuse(site, str(error))
    return SourceRecords(pl.concat(records), refused, unjoined, refusals)


def _origins(rows: Rows, main: Channel, files: Sequence[InputFile]) -> pl.DataFrame:
    """For each DER and date as written, the file that holds its first row."""
    paths = pl.Series([file.source for file in files])
    first = (
        rows[main]
        .group_by("der", day=pl.col("wall") // DAY)
        .agg(pl.col("file").get(pl.col("wall").arg_min()))
    )
    return first.select(*DER_DAY, source=paths.gather(first["file"])).sort(DER_DAY)


def _as_records(days: pl.DataFrame, source: Source, origins: pl.DataFrame) -> pl.DataFrame:
    def midnight(day: pl.Expr) -> pl.Expr:
        return pl.from_epoch(day, "d").cast(MOMENT)

    days = with_remarks(days, source).join_asof(
        origins, on="day", by="der", strategy="nearest", check_sortedness=False
    )
    days = days.with_columns(
        der_id="der",
        der_type=pl.lit(source.der_type),
        period_start=midnight(pl.col("day")),
        period_end=midnight(pl.col("day") + 1),
        reader=pl.lit("telemetry"),
    )
    # Rounding keeps the order in which floats were added out of the figures.
    figures = pl.col(*QUANTITY_NAMES, "gap_hours", "gap_kwh").round(6)
    return as_records(days).select(*RECORD_SCHEMA).with_columns(figures)
