"""Incidents on a real microgrid: its own faults, and losses that are put into its files."""

from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.expectation import NEEDS_MICROGRID
from benchmarks.expectation.days import scored, share
from benchmarks.expectation.microgrid import (
    Microgrid,
    read_microgrid,
    with_losses,
)
from benchmarks.markdown_table import header, row
from benchmarks.options import Options
from dertrust.learning.fleet.losses import draw_losses, labelled_days, with_delays
from dertrust.pipeline.incidents import incidents_of_rows

# Each size of loss, the days within which it should be raised, and the target.
LOSSES = ((0.2, 7, "≥ 92%"), (0.1, 14, "≥ 85%"), (0.05, 14, ""))
LOSS_DAYS, ROUNDS = 30, 8
WEEKLY_DECLINE, DECLINING_AT_ONCE = 0.01, 3
NEAR = timedelta(2)

q = pl.col


def measure(options: Options) -> Iterator[str]:
    if options.microgrid is None:
        yield f"\n{NEEDS_MICROGRID}"
        return
    grid, rng = read_microgrid(options.microgrid), options.rng()
    days, rounds = labelled_days(grid.readings, grid.faults), range(options.scaled(ROUNDS))
    yield header("Incidents on the microgrid", "Figure", "Target")
    yield from _real(grid, days.height / 365.25)
    for loss, within, target in LOSSES:
        delays = []
        for number in rounds:
            put_in = draw_losses(days, rng, ((1 - loss, LOSS_DAYS),))
            found = _episodes(grid, with_losses(grid.readings, put_in), f"{loss}-{number}")
            delays.append(with_delays(put_in, found))
        raised = share(pl.concat(delays), q("delay") < within)
        yield row(f"Losses of {loss:.0%} raised within {within} days", raised, target)
    declines = pl.concat(_declines(grid, days, rng, number) for number in rounds)
    in_time = q("delay") / 7 * WEEKLY_DECLINE < 0.2
    yield row("Declines of 1% a week raised before 20%", share(declines, in_time), "all")


def _episodes(grid: Microgrid, readings: pl.DataFrame, name: str) -> pl.DataFrame:
    rows = scored(grid.write(readings, Path(name)), fleet=grid.fleet)
    return incidents_of_rows(rows, None, rows.select(q("day").max()).item(), {}).episodes


def _real(grid: Microgrid, years: float) -> Iterator[str]:
    found = _episodes(grid, grid.readings, "real")
    # One that is still open lasts until the end of the data.
    found = found.with_columns(
        last=(q("until") - timedelta(1)).fill_null(grid.readings["day"].max())
    )
    pairs = grid.faults.join(found.filter(q("kind") != "silent"), on="der_id")
    is_dated = ((q("since") - q("first_day")).abs() <= NEAR) & (
        (q("last") - q("last_day")).abs() <= NEAR
    )
    dated = pairs.filter(is_dated).select("der_id", "first_day", found=True).unique()
    faults = grid.faults.filter(label="fault").join(dated, ["der_id", "first_day"], "left")
    yield row("Listed faults, dated within two days", share(faults, q("found")), "all")
    listed = pairs.filter(q("since").is_between(q("first_day") - NEAR, q("last_day")))["id"]
    others = found.filter(~q("id").is_in(listed.implode()))
    for what, is_silent, target in (("Other incidents", False, "≤ 0.4"), ("Silences", True, "")):
        count = others.filter((q("kind") == "silent") == is_silent)["id"].n_unique()
        yield row(f"{what} a DER-year", f"{count / years:.2f} ({count} in {years:.1f})", target)
    count = others.filter(q("kind") != "silent").height
    yield row("Other incidents, counted once for each DER", f"{count / years:.2f} ({count})", "")


def _declines(
    grid: Microgrid, days: pl.DataFrame, rng: np.random.Generator, number: int
) -> pl.DataFrame:
    """Of a few DERs, each after a year of history and with half a year to run."""
    spans = days.group_by("der_id").agg(first=q("day").min(), last=q("day").max(), days=pl.len())
    long = spans.filter(q("days") > 365 + 150).sort("der_id").rows()
    starts: list[tuple[str, date]] = []
    for chosen in rng.permutation(len(long))[:DECLINING_AT_ONCE]:
        der_id, first, last, _ = long[chosen]
        starts.append(
            (der_id, first + timedelta(int(rng.integers(365, (last - first).days - 145))))
        )
    put_in = pl.DataFrame(starts, {"der_id": pl.String, "first_day": pl.Date}, orient="row")
    weeks = ((q("day") - q("first_day")).dt.total_days() / 7).fill_null(0).clip(0)
    readings = grid.readings.join(put_in, "der_id", "left", maintain_order="left")
    readings = readings.with_columns(q("kw") * (1 - WEEKLY_DECLINE * weeks))
    return with_delays(put_in, _episodes(grid, readings, f"decline-{number}"))
