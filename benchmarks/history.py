"""A store with a made-up fleet's history, in which faults come and go."""

from collections.abc import Iterator
from datetime import date, timedelta

import numpy as np
import polars as pl

from dertrust.bundle import open_bundle
from dertrust.core.quantities import QUANTITIES
from dertrust.pipeline.scorer import Scorer
from dertrust.pipeline.storing.arrival import Run
from dertrust.pipeline.storing.keys import DAY, KIND, identified_keys
from dertrust.pipeline.storing.settling import store_accounts
from dertrust.store import Store
from dertrust.synthetic.fleet import fleet_units
from dertrust.synthetic.logs import printed_label

LAST_DAY = date(2026, 6, 30)
# Chances for one DER on one day.
BREAKS, IS_MENDED, FALLS_SILENT, OMITS_MESSAGES = 0.004, 0.25, 0.0001, 0.006
DAYS_PER_BATCH = 10

q = pl.col


def fill_store(store: Store, ders: int, days: int, rng: np.random.Generator) -> None:
    scorer = Scorer(open_bundle())
    records = list(_daily_records(ders, days, rng))
    for first in range(0, days, DAYS_PER_BATCH):
        batch = _with_log_lines(pl.concat(records[first : first + DAYS_PER_BATCH]), rng)
        rows = scorer.score_records(batch).with_columns(origin="source", received=0.0, kind=KIND)
        store_accounts(store, rows.with_columns(identified_keys(rows), day=DAY), None, Run())


def _daily_records(ders: int, days: int, rng: np.random.Generator) -> Iterator[pl.DataFrame]:
    """A fleet in which faults come, last a few days and go, and a few DERs fall silent."""
    energies = [name for name, quantity in QUANTITIES.items() if quantity.dimension == "energy"]
    rated_kw = rng.choice([50.0, 250.0, 800.0, 2000.0], ders)
    names = pl.DataFrame({"der_type": np.where(rated_kw < 500, "solar", "wind")}).with_columns(
        der_id=q("der_type").replace({"solar": "PV-", "wind": "WT-"})
        + pl.int_range(1, ders + 1).cast(pl.String).str.zfill(4)
    )
    faulty, silent = np.zeros((2, ders), bool)
    for age in reversed(range(days)):
        day = LAST_DAY - timedelta(age)
        faulty = np.where(faulty, rng.random(ders) > IS_MENDED, rng.random(ders) < BREAKS)
        silent |= rng.random(ders) < FALLS_SILENT
        units = fleet_units(6 * ders + 200, rng).filter(days=1)
        units = units.sort(q("condition") != "healthy", maintain_order=True)
        units = units[np.where(faulty, units.height - 1 - np.arange(ders), np.arange(ders))]
        omits = pl.Series(rng.random(ders) < OMITS_MESSAGES)
        yield units.select(
            *names,
            (q(energies) * pl.Series(rated_kw) / q("rated_kw")).round(2),
            *("foh", "sh", "ruh", "eprrh"),
            pl.when(~omits).then(q("cexmsg", "cuxmsg")),
            period_start=pl.lit(f"{day}T00:00:00"),
            period_end=pl.lit(f"{day + timedelta(1)}T00:00:00"),
            period_hours=24.0,
            reader=pl.lit("lookup"),
            source=f"drop/{day}/" + names["der_id"] + ".log",
        ).filter(~silent)


def _with_log_lines(records: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    """Adds the evidence that the reader gives for SCADA logs, without the wait for reading them."""

    def evidence(name: str) -> pl.Expr:
        clock = pl.Series(rng.integers(0, 86_400, records.height) * 10**9).cast(pl.Time)
        excerpt = pl.format(
            f"{{}} {{}} {{}} {printed_label(name)}: {{}} {QUANTITIES[name].unit}",
            *(q("period_start").str.head(10), pl.lit(clock.dt.to_string("%T")), "der_id", name),
        )
        found = pl.struct(confidence=1.0, excerpt=excerpt).struct.json_encode()
        return pl.when(q(name).is_not_null()).then(f'"{name}":' + found)

    entries = pl.concat_str(map(evidence, QUANTITIES), separator=",", ignore_nulls=True)
    return records.with_columns(evidence="{" + entries + "}")
