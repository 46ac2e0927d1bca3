"""Losses of known size: where there is room for them, and how soon each was raised."""

from collections.abc import Sequence
from datetime import date, timedelta

import numpy as np
import polars as pl

from dertrust.core.hourly import HOURS
from dertrust.core.periods import day_number
from dertrust.core.records import TO_LEARN_FROM

KEY = ("der_id", "day")
# A stretch of days, both ends included. Its `label` is `fault`, or `unclear` to count neither way.
FAULT_SCHEMA = pl.Schema(
    {
        "der_id": pl.String(),
        **dict.fromkeys(("first_day", "last_day"), pl.Date()),
        "label": pl.String(),
        "share_of_expected": pl.Float64(),
    }
)
# The sound days that come before a loss is put in, and that lie between it and any other.
HISTORY_DAYS, APART_DAYS = 60, 14

q = pl.col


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
    days: pl.DataFrame,
    rng: np.random.Generator,
    kinds: Sequence[tuple[float, int]],
    not_before: date = date.min,
) -> pl.DataFrame:
    """One of each kind for each DER that has room among its sound days, as rows of faults.

    A kind is the share of output that the loss leaves, and the days that it lasts.
    """
    losses = []
    for (der_id,), sound in days.filter(label="sound").group_by("der_id", maintain_order=True):
        free = sound["day"].to_physical().to_numpy()
        starts = free[HISTORY_DAYS:][free[HISTORY_DAYS:] >= day_number(not_before)]
        for left, length in kinds:
            low, high = (free.searchsorted(starts + n) for n in (-APART_DAYS, length + APART_DAYS))
            if len(roomy := starts[high - low == length + 2 * APART_DAYS]):
                first = int(roomy[rng.integers(len(roomy))])
                free = free[(free < first) | (free >= first + length)]
                losses.append((der_id, first, first + length - 1, "fault", left))
    return pl.DataFrame(losses, FAULT_SCHEMA, orient="row")


def shares_left(readings: pl.DataFrame, losses: pl.DataFrame) -> pl.Series:
    """For each row, the share of its output that the `losses` leave."""
    left = labelled_days(readings, losses).select(*KEY, "share_of_expected")
    rows = readings.select(KEY).join(left, KEY, maintain_order="left")
    return rows["share_of_expected"].fill_null(1)


def records_with_losses(records: pl.DataFrame, losses: pl.DataFrame) -> pl.DataFrame:
    """As if each meter had read that much less, in every hour and with no event to say why."""
    share, hourly = pl.lit(shares_left(records, losses)), q("hourly")
    by_hour = pl.concat_list(hourly.list.head(HOURS) * share, hourly.list.slice(HOURS))
    return records.with_columns(
        gaag=q("gaag") * share,
        hourly=pl.when(hourly.is_not_null()).then(by_hour).cast(TO_LEARN_FROM["hourly"]),
    )


def with_delays(losses: pl.DataFrame, episodes: pl.DataFrame) -> pl.DataFrame:
    """Adds the days from each loss's first until an incident was raised. Null if none was."""
    delay = (q("raised") - q("first_day")).dt.total_days()
    raised = episodes.filter(q("kind") != "silent").select("der_id", "raised")
    return (
        losses.join(raised, on="der_id", how="left", maintain_order="left")
        .group_by(losses.columns, maintain_order=True)
        .agg(delay=delay.filter(delay >= 0).min())
    )
