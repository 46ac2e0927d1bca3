"""A microgrid's meter files, the labels of their days, and losses to put into them."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from dertrust.errors import UsageError
from dertrust.learning.fleet.losses import shares_left

TIME, TIME_FORMAT, POWER = "DateTime", "%m/%d/%Y %H:%M", "RealPower"

q = pl.col


@dataclass(frozen=True)
class Microgrid:
    fleet: Path
    files: dict[str, Path]  # by `der_id`
    readings: pl.DataFrame  # `der_id`, `time` on the local clock, `day`, `kw`
    faults: pl.DataFrame  # `der_id`, `first_day`, `last_day`, `label`, `share_of_expected`

    def write(self, readings: pl.DataFrame, folder: Path) -> Path:
        """Files with the names and layout of the microgrid's own."""
        folder.mkdir(parents=True)
        for (der_id,), rows in readings.group_by("der_id"):
            as_exported = {TIME: q("time").dt.strftime(TIME_FORMAT), POWER: q("kw")}
            name = self.files[der_id].name.removesuffix(".gz")
            rows.select(**as_exported).write_csv(folder / name)
        return folder


def read_microgrid(folder: Path) -> Microgrid:
    fleet, labels = folder / "fleet.yaml", folder / "faults.csv"
    files = {path.name.split(".")[0]: path for path in sorted(folder.glob("*PV.csv*"))}
    if not (files and fleet.is_file() and labels.is_file()):
        raise UsageError(f"{folder} must hold fleet.yaml, faults.csv and files named *PV.csv")
    readings = pl.concat(
        pl.read_csv(path, infer_schema=False).select(
            der_id=pl.lit(der_id),
            time=q(TIME).str.to_datetime(TIME_FORMAT),
            kw=q(POWER).cast(float),
        )
        for der_id, path in files.items()
    )
    faults = pl.read_csv(labels, try_parse_dates=True)
    return Microgrid(fleet, files, readings.with_columns(day=q("time").dt.date()), faults)


def with_losses(readings: pl.DataFrame, losses: pl.DataFrame) -> pl.DataFrame:
    return readings.with_columns(q("kw") * shares_left(readings, losses))
