"""Power that has gained a digit, or lost the top of a 16-bit register."""

import polars as pl

from dertrust.readers.telemetry.by_day import DAY_RUN, per_day
from dertrust.readers.telemetry.clock import next_in_der
from dertrust.readers.telemetry.frames import DER_DAY
from dertrust.readers.telemetry.quality.glitches import register_size, without
from dertrust.readers.telemetry.quality.witnesses import CONFIRMS, FAINT, MOST_OVER_PEAK, OUTVOTED

# With no witness, an overflow is taken to be where power falls, and later rises, by this share of
# the register from one reading to the next. No cloud does that, and a stop leaves nothing.
WHOLE_TURN = 0.85

POWER, METERED, LIKELY, PEAK = (pl.col(name) for name in ("power", "metered", "likely", "peak"))
BEFORE, AFTER, TOP, INDEX = (pl.col(name) for name in ("before", "after", "top", "index"))
# The day's highest reading is at the top of the register, or half of it if it has a sign.
_HELD = TOP * (1 + (POWER < 0))
_TURN = register_size(_HELD, 2**16)
_TOO_HIGH = (2 * LIKELY).fill_null(MOST_OVER_PEAK * PEAK).clip(2 * FAINT * PEAK) < POWER


def with_digits_restored(rows: pl.DataFrame) -> pl.DataFrame:
    """Mends, as `restored`, the readings that are ten times too high or a register's size too low,
    where a witness confirms it. An overflow that none confirms is left out."""
    readings = rows.select(
        *(*DER_DAY, "power", "metered", "peak"),
        # A sensor that repeats itself confirms nothing.
        likely=pl.when(LIKELY.ne_missing(next_in_der(LIKELY, -1))).then(LIKELY),
        before=next_in_der(POWER, -1),
        after=next_in_der(POWER),
        top=POWER.max().over(DAY_RUN.set_sorted()),
    ).with_row_index()
    too_low = pl.max_horizontal(LIKELY, METERED) > POWER + TOP / 2
    single = pl.when(_is_tenfold()).then(POWER / 10).when(_has_overflowed()).then(POWER + _TURN)
    mended = pl.concat(
        [
            readings.filter(_TOO_HIGH | too_low | (OUTVOTED * METERED < POWER))
            .select(INDEX, power=single)
            .drop_nulls(),
            _tenfold_stretches(readings).select(INDEX, POWER / 10),
        ]
    ).unique("index", keep="first")
    index, power = mended.sort("index")
    position = pl.int_range(pl.len(), dtype=pl.UInt32)
    rows = rows.with_columns(
        rows["power"].scatter(index, power), restored=position.is_in(index.implode())
    )
    unconfirmed = position.is_in(_overflown_stretches(readings)["index"].implode())
    return without(rows, "power", unconfirmed & ~pl.col("restored"))


def _is_tenfold() -> pl.Expr:
    """For a reading that is ten times what a witness or the adjacent readings show."""
    before, after, likely, metered = (
        (POWER / 10).is_close(each, rel_tol=2 * CONFIRMS)
        for each in (BEFORE, AFTER, LIKELY, METERED)
    )
    # Real output may climb tenfold from one reading, but not beyond its peak.
    tenfold = ((before | after) & (POWER > MOST_OVER_PEAK * PEAK)) | (before & after)
    # In faint light, shade alone can set a DER that far apart, though not for just one row.
    is_plain = (LIKELY > FAINT * PEAK) | (OUTVOTED * pl.max_horizontal(BEFORE, AFTER) < POWER)
    # Power that repeats itself is a sentinel.
    changes = POWER.ne_missing(BEFORE) & POWER.ne_missing(AFTER)
    tenfold = (tenfold | (likely & is_plain) | metered) & _TOO_HIGH
    return (tenfold | (metered & (before | after) & (POWER > 2 * FAINT * PEAK))) & changes


def _has_overflowed() -> pl.Expr:
    confirms = ((POWER + _TURN).is_close(each, rel_tol=CONFIRMS) for each in (LIKELY, METERED))
    wrapped = (_HELD > 0.8 * _TURN) & ((POWER > 0) | (-FAINT * PEAK > POWER))
    wrapped &= pl.any_horizontal(confirms) & POWER.ne_missing(METERED)
    # A fault or a cloud may cost just as much, but an overflow both sets in and ends with a leap
    # of nearly the whole register.
    return wrapped & pl.all_horizontal(
        (wrapped & (beside - POWER > 0.7 * _TURN)).any().over(DER_DAY) for beside in (BEFORE, AFTER)
    )


def _stretches(readings: pl.DataFrame, begins: pl.Expr, ends: pl.Expr) -> pl.DataFrame:
    """The readings from one that `begins` to the next of that day that `ends`, by `stretch`."""
    firsts, lasts = (
        readings.select(*DER_DAY, "index").filter(readings.select(edge).to_series())
        for edge in (begins, ends)
    )
    pairs = firsts.join_asof(
        lasts.with_columns(last=INDEX),
        on="index",
        by=DER_DAY,
        strategy="forward",
        check_sortedness=False,
    )
    pairs = pairs.drop_nulls("last").unique("last", keep="last")
    members = pairs.select(stretch=INDEX, index=pl.int_ranges(INDEX, pl.col("last") + 1))
    members = members.explode("index")
    return readings[members["index"]].with_columns(members["stretch"])


def _tenfold_stretches(readings: pl.DataFrame) -> pl.DataFrame:
    """From a leap up to a leap down or a stop, and mostly more than the DER could have made."""

    def leaps(beside: pl.Expr, side: int) -> pl.Expr:
        by_weather = (LIKELY / next_in_der(LIKELY, side)).fill_nan(None).fill_null(1)
        return (beside > 0) & (3 * beside < POWER) & (POWER / beside / by_weather).is_between(4, 25)

    # Where the weather is seen, it shows that the leap up was none of its own.
    is_seen = LIKELY.is_not_null()
    rows = _stretches(readings, leaps(BEFORE, -1), leaps(AFTER, 1) | (is_seen & (AFTER <= 0)))
    # Dawn and dusk are as steep, but at a small share of the day's output.
    edges = pl.min_horizontal(POWER.first(), pl.when(~is_seen).then(POWER).last())
    is_steep = (edges > 0.15 * POWER.max()) & (POWER.min() > 0)
    is_metered = (2 * METERED.sum() > POWER.sum()) & (METERED != POWER).any()
    rows = rows.filter((is_steep & ~is_metered & (POWER.n_unique() == pl.len())).over("stretch"))
    if rows.is_empty():
        return rows
    # The stretch may have set the day's own peak and level, so the day before has the say.
    days = per_day(readings, PEAK.first(), generating=(POWER > 0).sum())
    earlier = days.select("der", day=pl.col("day") + 1, earlier="peak")
    rows = rows.join(days.drop("peak"), on=DER_DAY).join(earlier, on=DER_DAY, how="left")
    # A whole day above those before it may be the first clear one, and two readings a squall.
    is_a_part = pl.len().is_between(3, 0.6 * pl.col("generating"))
    most = pl.when(is_seen).then(2).when(is_a_part).then(3) * pl.col("earlier")
    is_beyond = _TOO_HIGH | (most < POWER)
    fits = POWER.max() < 10 * MOST_OVER_PEAK * pl.min_horizontal("earlier", PEAK).first()
    return rows.filter(((2 * (POWER * is_beyond).sum() > POWER.sum()) & fits).over("stretch"))


def _overflown_stretches(readings: pl.DataFrame) -> pl.DataFrame:
    """From a fall by nearly a whole register to a like rise, where nothing else tells."""
    falls, rises = ((beside - POWER > WHOLE_TURN * TOP) & (POWER > 0) for beside in (BEFORE, AFTER))
    rows = _stretches(readings, falls, rises)
    leap = pl.min_horizontal(BEFORE.first() - POWER.first(), AFTER.last() - POWER.last())
    is_alone = LIKELY.is_null().all() & METERED.is_null().all() & (POWER.min() > 0)
    return rows.filter(
        (is_alone & (leap > WHOLE_TURN * _TURN.first()) & (pl.len() > 2)).over("stretch")
    )
