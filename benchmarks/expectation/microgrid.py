"""A microgrid's meter files, the labels of their days, and losses to put into them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.expectation.days import KEY
from dertrust.errors import UsageError

TIME, TIME_FORMAT, POWER = "DateTime", "%m/%d/%Y %H:%M", "RealPower"
# The share of output that each kind of loss leaves, and the days that it lasts. The longer is
# placed first, since it needs more room.
LOSSES = ((0.5, 45), (0.0, 14))
# The sound days that come before a loss is put in, and that lie between it and any other.
HISTORY_DAYS, APART_DAYS = 60, 14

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


def labelled_days(readings: pl.DataFrame, faults: pl.DataFrame) -> pl.DataFrame:
    """Each day with a reading is `fault`, `unclear` or `sound`, whatever any tool made of it.

    A day next to a labelled one is unclear. `nth` counts the days of a fault from 1.
    """

    def days_around(margin: int) -> pl.DataFrame:
        first, last = q("first_day") - timedelta(margin), q("last_day") + timedelta(margin)
        return faults.with_columns(day=pl.date_ranges(first, last)).explode("day")

    nth = (q("day") - q("first_day")).dt.total_days() + 1
    inside = days_around(0).select(*KEY, "label", "share_of_expected", nth=nth).unique(KEY)
    near = days_around(1).select(*KEY, near=pl.lit("unclear")).unique()
    days = readings.select(KEY).unique().join(inside, KEY, "left").join(near, KEY, "left")
    label = pl.coalesce("label", "near", pl.lit("sound"))
    return days.with_columns(label=label).drop("near").sort(KEY)


def draw_losses(
    days: pl.DataFrame, rng: np.random.Generator, kinds: Sequence[tuple[float, int]] = LOSSES
) -> pl.DataFrame:
    """One of each kind for each DER that has room among its sound days, as rows of faults."""
    losses = []
    for (der_id,), sound in days.filter(label="sound").group_by("der_id", maintain_order=True):
        free: set[date] = set(sound["day"])
        for left, length in kinds:
            around = [timedelta(n) for n in range(-APART_DAYS, length + APART_DAYS)]
            starts = [
                day for day in sound["day"][HISTORY_DAYS:] if all(day + n in free for n in around)
            ]
            if starts:
                first = starts[rng.integers(len(starts))]
                free -= {first + timedelta(n) for n in range(length)}
                losses.append((der_id, first, first + timedelta(length - 1), "fault", left))
    schema = {"der_id": str, "first_day": date, "last_day": date, "label": str}
    return pl.DataFrame(losses, schema | {"share_of_expected": float}, orient="row")


def with_losses(readings: pl.DataFrame, losses: pl.DataFrame) -> pl.DataFrame:
    left = labelled_days(readings, losses).select(*KEY, "share_of_expected")
    return (
        readings.join(left, KEY, maintain_order="left")
        .with_columns(q("kw") * q("share_of_expected").fill_null(1))
        .select(readings.columns)
    )
