"""A wind farm from its power alone, against the outages that its power curve shows."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl
import yaml

from benchmarks.expectation.days import KEY, TRUSTED, UNTRUSTED, scored, share
from benchmarks.markdown_table import header, row

OUTAGE_HOURS = 12
POWER_ALONE = ("files", "der_type", "der_id", "time", "power")


def measure(export: Path, fleet: Path) -> Iterator[str]:
    by_curve = scored(export, fleet=fleet).select(*KEY, outage=pl.col("foh") >= OUTAGE_HOURS)
    sources = yaml.safe_load(fleet.read_bytes())["sources"]
    bare = [{key: source[key] for key in POWER_ALONE if key in source} for source in sources]
    bare_fleet = Path("power-alone.yaml")
    bare_fleet.write_text(yaml.safe_dump({"sources": bare}))
    days = by_curve.join(scored(export, fleet=bare_fleet), KEY, "left")

    yield header(f"{days['der_id'].n_unique()} turbines from power alone", "Figure", "Target")
    outages = share(days.filter("outage"), UNTRUSTED)
    yield row(f"Days with {OUTAGE_HOURS} hours of outage or more `untrusted`", outages, "all")
    yield row("All days `trusted`", share(days, TRUSTED), "≥ 85%")
    yield row("All days `untrusted`", share(days, UNTRUSTED), "")
