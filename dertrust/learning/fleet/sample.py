"""A made-up history of the sample's rooftops, to learn from while the store is empty."""

from datetime import date, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from dertrust.core.periods import LAST_DAY, with_iso_periods
from dertrust.core.records import as_records
from dertrust.files.finding import find_files
from dertrust.fleet.file import load_fleet
from dertrust.incidents.annotations import STRETCH_SCHEMA, Cause
from dertrust.learning.fleet.history import History, as_history
from dertrust.readers.telemetry.records import daily_records
from dertrust.synthetic import telemetry

# The dates are fixed, so that tomorrow's sample is no new history.
FIRST_DAY, DAYS = date(2026, 1, 1), 240
STOPPED, STOP = "ROOF2", (datetime(2026, 6, 8), datetime(2026, 6, 8) + timedelta(5))

q = pl.col


def sample_history() -> History:
    """One roof stops for five days, and an operator has annotated that."""
    readings = telemetry.rooftop_readings(np.random.default_rng(0), days=DAYS, first_day=FIRST_DAY)
    is_stopped = q("time").dt.replace_time_zone(None).is_between(*STOP) & (q("meter") == STOPPED)
    readings = readings.with_columns(q("power_kw") * ~is_stopped).filter(
        q("time").dt.minute() % 30 == 0
    )
    with TemporaryDirectory() as scratch:
        export = telemetry.write_export(readings, Path(scratch, "rooftops-sample.csv"))
        fleet = Path(scratch, "fleet.yaml")
        fleet.write_text(f"sources:\n{telemetry.ROOFTOP_SOURCE}", encoding="utf-8")
        read = daily_records(load_fleet(fleet).sources[0], find_files([str(export)])[0])
    records = with_iso_periods(as_records(read.records)).with_columns(
        day=LAST_DAY, key=pl.concat_str("der_id", "period_start")
    )
    records = records.cast({"hourly": pl.List(pl.Float32)})
    stretch = (STOPPED, Cause.FORCED.value, "", 0, *STOP)
    stretches = pl.DataFrame([stretch], STRETCH_SCHEMA, orient="row")
    return History(as_history(records).sort("day", "key"), stretches)
