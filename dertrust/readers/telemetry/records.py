"""The files of one source become a record for each DER and local day."""

from collections.abc import Sequence

import polars as pl

from dertrust.core.periods import DAY, MOMENT
from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.core.records import RECORD_SCHEMA, as_records
from dertrust.errors import RefusedError
from dertrust.files.finding import InputFile, Refusal
from dertrust.fleet.source import Source
from dertrust.readers.telemetry.accounting.days import site_days
from dertrust.readers.telemetry.accounting.remarks import with_remarks
from dertrust.readers.telemetry.clock import DER_DAY
from dertrust.readers.telemetry.load.channels import Channel, channels_of
from dertrust.readers.telemetry.load.gather import Rows, by_site, check_clocks_agree, gather

NO_READINGS = "it is joined to readings that are not among the inputs"


def daily_records(
    source: Source, files: Sequence[InputFile], paths: Sequence[str] | None = None
) -> tuple[pl.DataFrame, list[Refusal]]:
    """The records, by DER and day, and the files that could not be read.

    How the rows are split over `files` makes no difference. Of two rows that conflict, that of
    the earlier file is kept. For files that are copies, `paths` says where the originals lay.
    """
    channels = channels_of(source)
    rows, refusals = gather(source, channels, files, paths or [file.source for file in files])
    records = [RECORD_SCHEMA.to_frame()]

    def refuse(unusable: Rows, error: RefusedError) -> None:
        positions = {position for frame in unusable.values() for position in frame["file"].unique()}
        refusals.extend(
            Refusal(files[position].source, str(error)) for position in sorted(positions)
        )

    for site in by_site(rows):
        try:
            if channels[0] not in site or site[channels[0]].is_empty():
                raise RefusedError(NO_READINGS)
            check_clocks_agree(source, site)
            if (days := site_days(source, site)).height:
                records.append(_as_records(days, source, _origins(site, channels[0], files)))
        except RefusedError as error:
            refuse(site, error)
    return pl.concat(records), refusals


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
