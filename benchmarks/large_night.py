"""`dertrust nightly` for five-minute meters with no sensor, after a month and after a year.

The last ten days come as files, since a night reads so many again. The days before them are those
same days' records under earlier dates. The time includes the summary and the report.
"""

from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

import polars as pl

from benchmarks.markdown_table import header, row, times
from benchmarks.options import Options
from benchmarks.timing import DERTRUST, Timing, timed
from dertrust.bundle import open_bundle
from dertrust.core.periods import ENDS
from dertrust.files.finding import find_files
from dertrust.pipeline.expecting import as_measured
from dertrust.pipeline.scorer import Scorer, open_scorer
from dertrust.pipeline.storing.arrival import Run
from dertrust.pipeline.storing.keys import DAY, KIND, identified_keys
from dertrust.pipeline.storing.settling import store_accounts
from dertrust.readers.telemetry.records import daily_records
from dertrust.store import Store
from dertrust.synthetic import telemetry

DERS, DAYS_IN_FILES = 10_000, 10
HISTORY_DAYS = {"a month": 30, "a year": 370}
FIRST_DAY = date(2026, 6, 11)
FLEET = Path("fleet.yaml")


def measure(options: Options) -> Iterator[str]:
    ders, rng = options.scaled(DERS, least=5), options.rng()
    FLEET.write_text(f"sources:\n{telemetry.ROOFTOP_SOURCE}", encoding="utf-8")
    readings = telemetry.rooftop_readings(rng, ders, DAYS_IN_FILES, FIRST_DAY, minutes=5)
    for (day,), rows in readings.group_by(day=pl.col("time").dt.date(), maintain_order=True):
        folder = "tonight" if day == FIRST_DAY + timedelta(DAYS_IN_FILES - 1) else "earlier"
        telemetry.write_export(rows, Path(folder, f"rooftops-{day}.csv"))
    del readings
    scorer = open_scorer(open_bundle(), FLEET)
    assert scorer.fleet is not None
    records = daily_records(scorer.fleet.sources[0], find_files(["earlier", "tonight"])[0]).records

    yield header("History", "DERs", "Time", "Peak memory", "To the first", "Target")
    first = None
    for name, days in HISTORY_DAYS.items():
        _store_history(Store(name, create=True), scorer, records, days)
        _night("earlier", name)
        night = _night("tonight", name)
        first = first or night
        ratio = times(night.seconds / first.seconds)
        yield row(name, f"{ders:,}", *night.cells, ratio, "≤ 60 s, 2,000 MB, 1.2×")


def _store_history(store: Store, scorer: Scorer, records: pl.DataFrame, days: int) -> None:
    for back in range(days - DAYS_IN_FILES, 0, -DAYS_IN_FILES):
        earlier = records.with_columns(pl.col(*ENDS) - timedelta(back))
        rows = as_measured(scorer.score_records(earlier))
        rows = rows.with_columns(origin=pl.lit("history"), received=0.0, kind=KIND)
        store_accounts(store, rows.with_columns(identified_keys(rows), day=DAY), None, Run())


def _night(drop: str, store: str) -> Timing:
    return timed(DERTRUST, "nightly", drop, "--out", store, "--fleet", FLEET)
