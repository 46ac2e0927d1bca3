"""Gives an expected generation to the records that lack one, a day at a time."""

from dataclasses import fields

import numpy as np
import polars as pl

from dertrust.core.doubts import FOR_WANT_OF_EG, IS_PART_OF_DAY
from dertrust.core.hourly import HOURS, Hourly
from dertrust.core.periods import ENDS, LAST_DAY, from_iso
from dertrust.core.records import IS_SOLAR
from dertrust.core.statements import states_trouble
from dertrust.core.tuning import Tuning
from dertrust.expectation.acceptance import accept_levels
from dertrust.expectation.arrays import Floats
from dertrust.expectation.baselines import Baselines
from dertrust.expectation.day import Readings
from dertrust.expectation.estimate import Estimate, advance
from dertrust.expectation.quantities import with_estimates

q = pl.col

_START, _END = (from_iso(q(name)) for name in ENDS)
_HOURS = (_END - _START).dt.total_minutes().truediv(60).fill_null(q("period_hours")).fill_null(24)
_DAYS = (_HOURS / 24).round()
# Like is set against like: a month's output says nothing of a day's, nor the wind of the sun.
POOL = pl.concat_str(
    pl.when(der_type="wind").then(pl.lit("wind")).otherwise(pl.lit("solar")),
    pl.when(_HOURS.is_between(23, 25))
    .then(pl.lit("daily"))
    .when(_DAYS == 7)
    .then(pl.lit("weekly"))
    .when(_DAYS.is_between(28, 31))
    .then(pl.lit("monthly")),
    separator="-",
)
# Each hour's share of the day, and whether a DER should have run in it. Rows that come with these
# columns get them filled in.
LEARNED_HOURS = pl.Schema(
    {"shares": pl.Array(pl.Float64, HOURS), "has_resource": pl.Array(pl.Boolean, HOURS)}
)


def to_be_learned(rows: pl.DataFrame) -> pl.Series:
    """Telemetry says so by carrying `hourly`. Any other record needs only to lack `eg`."""
    has_hours = q("hourly").is_not_null() if "hourly" in rows.columns else pl.lit(False)
    lacks_eg = pl.when(reader="telemetry").then(has_hours).otherwise(q("eg").is_null())
    wanted = lacks_eg & q("gaag").is_finite() & (q("gaag") >= 0) & q("der_id").is_not_null()
    found = rows.select(wanted.fill_null(False) & ~IS_PART_OF_DAY).to_series()
    # Most logs state it, and then their periods need not be parsed.
    is_regular = POOL.is_not_null() & _START.is_not_null()
    return found & rows.select(is_regular).to_series() if found.any() else found


def with_learned(rows: pl.DataFrame, pools: dict[str, Baselines], tuning: Tuning) -> pl.DataFrame:
    """The rows, which are `to_be_learned`, in their order and with what could be learned.

    They must be of later days than the `pools` have seen, which then move on past them.
    """
    days = rows.with_row_index("position").with_columns(pool=POOL, on=LAST_DAY.cast(pl.Int32))
    # Of two accounts of a day, the one by hour teaches more, and then the lower is the safer.
    days = days.sort("on", "der_id", q("hourly").is_null(), "gaag")
    done = []
    for (name,), pool in days.group_by("pool", maintain_order=True):
        baselines = pools.setdefault(str(name), Baselines())
        baselines.neighbours, baselines.memory = tuning.neighbours, tuning.memory
        done.append(_pool_with_learned(pool, baselines, "solar" in str(name)))
    return pl.concat(done).sort("position").select(rows.columns) if done else rows


def _pool_with_learned(rows: pl.DataFrame, baselines: Baselines, seasonal: bool) -> pl.DataFrame:
    readings = _readings(rows)
    is_first = rows.select(pl.struct("on", "der_id").is_first_distinct()).to_series().to_numpy()
    names, estimates, start = rows["der_id"].to_list(), [], 0
    for count, day in rows["on"].rle().struct.unnest().iter_rows():
        today = np.arange(start, start + count)
        start += count
        places = baselines.places_of(names[today[0] : start])
        firsts = is_first[today]
        spread = readings.spread(today[firsts], places[firsts], len(baselines.names))
        accept_levels(baselines, day, spread, seasonal)
        estimates.append(advance(baselines, day, spread, seasonal).take(places))
    whole = {
        f.name: np.concatenate([getattr(e, f.name) for e in estimates]) for f in fields(Estimate)
    }
    lengths = rows.select(_DAYS).to_series().to_numpy()
    rows = rows.with_columns(pl.Series(n, whole[n]) for n in LEARNED_HOURS if n in rows.columns)
    return with_estimates(rows, readings.hourly, Estimate(**whole), lengths)


def _readings(rows: pl.DataFrame) -> Readings:
    has_losses = pl.sum_horizontal("pug", "mug", "fug", "foh", "eprrh") > 0
    is_timed = q("hourly").list.get(Hourly.READ * HOURS).is_not_nan().fill_null(False)
    # Hours show which part of a day was missed or held up. A total does not.
    is_whole = is_timed | ((q("coverage").fill_null(1.0) > 0.98) & ~has_losses)
    is_sound = q("doubt_code").is_in(FOR_WANT_OF_EG).fill_null(q("doubt").is_null()) & is_whole
    is_metered = q("annotation").ne_missing("meter")
    columns = rows.select(
        kwh=pl.when(is_metered).then(q("gaag") / _DAYS),
        sound=is_sound & is_metered & ~states_trouble(),
        abnormal=(q("annotation") != "accepted").fill_null(False),
        accepted=q("annotation").eq_missing("accepted"),
        solar=IS_SOLAR,
        rated_kw="rated_kw",
        latitude=q("latitude").radians(),
        rated_sensor=q("eg_source").eq_missing("sensor"),
    )
    return Readings(hourly=_hourly(rows["hourly"]), **{c.name: c.to_numpy() for c in columns})


def _hourly(column: pl.Series) -> Floats:
    table = np.full((len(column), len(Hourly), HOURS), np.nan, np.float32)
    if column.count():
        values = column.drop_nulls().explode().to_numpy()
        table[column.is_not_null().to_numpy()] = values.reshape(-1, len(Hourly), HOURS)
    return table  # type: ignore[return-value]
