"""Each interval's hours and energy, put to the quantities of IEEE 762."""

import polars as pl

from dertrust.fleet.states import EXCUSED, OUTAGES, STOPS
from dertrust.readers.telemetry.frames import ACCOUNTED_INTERVALS, declared

HOURS = pl.col("hours")
GENERATING, HAS_RESOURCE = pl.col("generating"), pl.col("has_resource")


def accounted_intervals(intervals: pl.DataFrame) -> pl.DataFrame:
    """An interval with no power reading adds to no quantity."""
    # `free` is the share of the interval in which no logged stop holds the unit.
    due, shortfall, free = pl.col("due"), pl.col("shortfall"), pl.col("free")
    stopped = pl.sum_horizontal(f"in_{state}" for state in STOPS).clip(0, 1)
    intervals = intervals.with_columns(
        gaag=pl.col("power").clip(0) * HOURS,
        due=pl.when(pl.col("power").is_not_null()).then(pl.col("expected") * HOURS),
        free=1 - stopped,
    ).with_columns(shortfall=(due - pl.col("gaag")).clip(0))

    # A logged stop takes its share of what was expected, but no more than was really lost.
    logged_loss = pl.min_horizontal(due * (1 - free), shortfall)
    per_share = pl.when(free < 1).then(logged_loss / (1 - free)).otherwise(due * 0)
    over_limit = (due - pl.col("limit") * HOURS).clip(0) * free
    ordered = pl.when(over_limit > 0).then(over_limit).otherwise(due * pl.col("in_curtailed"))
    # The share in which the unit stands still because it was told to.
    told_to_stop = (
        pl.when(pl.col("limit") <= 0)
        .then(free)
        .when(over_limit > 0)
        .then(0.0)
        .otherwise("in_curtailed")
    )
    intervals = intervals.with_columns(
        per_share=per_share,
        curtailed_kwh=pl.min_horizontal(ordered, shortfall - logged_loss),
        told_to_stop=told_to_stop,
    )

    def loss(*states: str) -> pl.Expr:
        return pl.col("per_share") * pl.sum_horizontal(f"in_{state}" for state in states)

    cut = pl.col("curtailed_kwh")
    down = ~GENERATING & HAS_RESOURCE
    unexplained = pl.when(down).then((free - pl.col("told_to_stop")).clip(0)).otherwise(0.0)
    unexplained_loss = pl.when(unexplained > 0).then((due * free - cut).clip(0)).otherwise(0.0)
    sh = HOURS * pl.when(GENERATING).then(free).when(down).then("told_to_stop")
    calm = pl.when(~GENERATING & ~HAS_RESOURCE).then(free).otherwise(0.0)
    losses = {quantity: loss(state) for state, quantity in OUTAGES.items()}
    intervals = intervals.with_columns(
        **{**losses, "fug": losses["fug"] + unexplained_loss},
        external_kwh=loss(*EXCUSED),
        # Where nothing is known to be expected, the output counts neither for nor against.
        eg=pl.coalesce(due - loss(*EXCUSED) - cut, "gaag"),
        sh=sh,
        ruh=pl.when(GENERATING.is_not_null()).then(HOURS * (calm + pl.col("in_resource"))),
        eprrh=pl.when(cut > 0).then(pl.min_horizontal(HOURS * cut / due, sh.fill_null(0.0))),
        unexplained=HOURS * unexplained,
    )
    return declared(intervals, ACCOUNTED_INTERVALS)
