"""A small sample drop: a week of a small fleet, in the kinds of input that dertrust reads."""

import os
import time
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from dertrust.core.quantities import QUANTITIES
from dertrust.synthetic import telemetry
from dertrust.synthetic.fleet import fleet_units
from dertrust.synthetic.logs import with_logs
from dertrust.synthetic.paper import rounded

DAYS = 7
FAULTY_DAYS = 2  # at the end of the week
ROOFTOP_DAYS = 28  # they need a history to learn from
WEAK_ROOFTOP = "ROOF4"


@dataclass(frozen=True)
class SampleUnit:
    der_id: str
    rated_kw: float
    layout: str
    fault: str = "healthy"


UNITS = (
    SampleUnit("PV-01", 250, "json"),
    SampleUnit("PV-02", 40, "json", "soiling"),
    SampleUnit("WT-01", 2000, "scada"),
    SampleUnit("WT-02", 2000, "scada", "outage"),
    SampleUnit("PV-03", 800, "csv"),
    SampleUnit("WT-03", 900, "csv", "flood"),
    SampleUnit("WT-04", 3000, "email"),
    SampleUnit("PV-04", 120, "partial"),
)

EMAIL = """\
Subject: Daily report for {der_id}, {start}

Wind turbine {der_id} generated {gaag} kWh on {start}, against an expected {eg} kWh.
It was in service for {sh} hours, with {ruh} hours of no wind and {foh} hours of forced outage.
Planned work cost {pug} kWh, maintenance {mug} kWh, and forced outages {fug} kWh.
Equivalent partial reserve reduction hours: {eprrh}.
We received {cexmsg:.0f} expected messages and {cuxmsg:.0f} unexpected messages.
"""


def write_sample(drop: Path, today: date) -> Path:
    """Fill `drop` with the week up to yesterday, and give the path of its fleet file."""
    rng = np.random.default_rng(0)
    fleet_file = telemetry.write_sample(drop, rng, DAYS, today - timedelta(days=DAYS))
    for age in range(1, DAYS + 1):
        day = today - timedelta(days=age)
        (drop / str(day)).mkdir(exist_ok=True)
        for unit in UNITS:
            name, text = _file(unit, day, age <= FAULTY_DAYS, rng)
            (drop / str(day) / name).write_text(text, encoding="utf-8")
    _write_rooftops(drop, today, rng)
    fleet_file.write_text(fleet_file.read_text() + telemetry.ROOFTOP_SOURCE)
    # The nightly run waits for a file that was written moments ago.
    an_hour_ago = time.time() - 3600
    for path in drop.rglob("*"):
        os.utime(path, (an_hour_ago, an_hour_ago))
    return fleet_file


def _write_rooftops(drop: Path, today: date, rng: np.random.Generator) -> None:
    """Meters with nothing to say what they should make. One ends at half of its output."""
    first_day = today - timedelta(days=ROOFTOP_DAYS)
    is_late = pl.col("time").dt.date() >= today - timedelta(days=FAULTY_DAYS)
    share = pl.when(is_late, meter=WEAK_ROOFTOP).then(0.5).otherwise(1.0)
    readings = telemetry.rooftop_readings(rng, days=ROOFTOP_DAYS, first_day=first_day)
    weakened = readings.with_columns(pl.col("power_kw") * share)
    telemetry.write_export(weakened, drop / f"rooftops-{first_day}.csv")


def _file(unit: SampleUnit, day: date, faulty: bool, rng: np.random.Generator) -> tuple[str, str]:
    record = _record(unit, day, unit.fault if faulty else "healthy", rng)
    match unit.layout:
        case "json":
            return f"{unit.der_id}.json", with_logs(record, "json", rng)["text"].item()
        case "partial":
            without_messages = record.drop("cexmsg", "cuxmsg")
            return f"{unit.der_id}.json", with_logs(without_messages, "json", rng)["text"].item()
        case "scada":
            return f"{unit.der_id}.log", with_logs(record, "scada", rng)["text"].item()
        case "email":
            return f"{unit.der_id}.eml", EMAIL.format(**record.row(0, named=True))
        case _:
            table = record.select("der_id", "der_type", *QUANTITIES, date="start")
            return f"{unit.der_id}.csv", table.write_csv()


def _record(unit: SampleUnit, day: date, condition: str, rng: np.random.Generator) -> pl.DataFrame:
    der_type = "solar" if unit.der_id.startswith("PV") else "wind"
    drawn = fleet_units(2000, rng).filter(der_type=der_type, condition=condition, days=1).head(1)
    energies = [name for name, quantity in QUANTITIES.items() if quantity.dimension == "energy"]
    resized = drawn.with_columns(pl.col(energies) * unit.rated_kw / pl.col("rated_kw"))
    return rounded(resized).select(
        "der_type", "days", *QUANTITIES, der_id=pl.lit(unit.der_id), start=pl.lit(day)
    )
