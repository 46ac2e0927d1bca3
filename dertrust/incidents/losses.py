"""Each DER's days, with every kWh that was expected either made or lost to one cause.

Time is in days from 1970 on the DER's own clock, with fractions, and `last` is exclusive.
"""

from math import pi

import polars as pl

from dertrust.core.doubts import FOR_WANT_OF_EG, IS_PART_OF_DAY, Doubt
from dertrust.core.periods import DAY, ENDS, cut_into_pieces
from dertrust.core.records import IS_GAIN, SEVERITY
from dertrust.core.statements import DAYLIGHT_HOURS
from dertrust.incidents.annotations import BOOKED_AS
from dertrust.incidents.days import DEAD
from dertrust.trust.caveats import LEAST_COVERAGE
from dertrust.trust.impossible import is_impossible

# The causes that count against availability.
OUTAGES = ("forced", "planned", "maintenance")
CAUSES = (*BOOKED_AS, "low_output", "unknown")

# A longer period is a lifetime total or a mistyped year, and says nothing of one month.
LONGEST_DAYS = 367
# With no other DER to show the weather, a missing day is like the mean of so many days before it.
_LATELY = (14, 31, 62)
# Sizes and weather are each estimated from the other, which settles within these rounds.
_ROUNDS = 5

_DER_DAY = ("der_id", "day")
_SAID = (*BOOKED_AS, "meter")
_LIKE = ("site", "der_type")

q = pl.col
_SOLAR = q("der_type").eq_missing("solar")
_EXPECTED = pl.sum_horizontal("actual", *CAUSES)


def daily_losses(
    records: pl.DataFrame, ders: pl.DataFrame, stretches: pl.DataFrame, first: int, last: int
) -> pl.DataFrame:
    """A row for each of the `ders` and each day from `first` up to `last`.

    `ders` has `site`, `der_type`, and the days `opens` and `closes` between which each should have
    reported. The `records` of other days only help to value the gaps, and the annotated
    `stretches` to explain them.
    """
    records = _with_spans(records.drop(_LIKE).join(ders, on="der_id"))
    wanted = ders.select("der_id", day=pl.int_ranges(first, last)).explode("day")
    days = (
        wanted.join(_energy(records), on=_DER_DAY, how="full", coalesce=True)
        .join(_hours(records), on=_DER_DAY, how="left")
        .join(_annotated(stretches, ders), on=_DER_DAY, how="left")
        .fill_null(0)
        .join(ders, on="der_id")
        .sort(_DER_DAY)
    )
    days = _with_gaps_explained(_with_gaps_valued(days))
    return days.filter(q("day").is_between(first, last, closed="left"))


def _in_days(moment: pl.Expr) -> pl.Expr:
    """For solar, time passes with the sun, so that a night with no record is no gap."""
    days = moment.dt.epoch("s") / DAY
    day, part = days.floor(), days - days.floor()
    sun = (1 - (pi * (2 * part - 0.5).clip(0, 1)).cos()) / 2
    # The night keeps a little length, so that a record of it is not lost.
    return pl.when(_SOLAR).then(day + 0.9999 * sun + 0.0001 * part).otherwise(days)


def _with_spans(records: pl.DataFrame) -> pl.DataFrame:
    start, end = (q(name) for name in ENDS)
    length = pl.duration(seconds=3600 * pl.when(q("period_hours") > 0).then("period_hours"))
    length = length.fill_null(pl.duration(days=1))
    start = start.fill_null(end - length)
    is_harmless = q("doubt_code").is_in([*FOR_WANT_OF_EG, Doubt.LONG_EXCUSE.value])
    is_odd = is_impossible() & ~IS_GAIN
    figures = q("eg", "gaag", *BOOKED_AS.values(), "sh", "foh", "ruh")
    return (
        records.with_columns(
            pl.when(figures.is_finite() & (figures >= 0)).then(figures),
            first=_in_days(start),
            last=_in_days(pl.when(end > start).then(end).otherwise(start + length)),
            coverage=q("coverage").fill_null(1.0),
            in_doubt=is_odd | (~is_harmless & q("annotation").ne_missing("meter")).fill_null(False),
        )
        # What a counter had yet to show is not known to be lost.
        .with_columns(pl.when(~IS_PART_OF_DAY).then("eg"), length=q("last") - q("first"))
        .filter(q("length") > 0, q("length") <= LONGEST_DAYS)
    )


def _energy(records: pl.DataFrame) -> pl.DataFrame:
    """`actual` and the CAUSES by day, with the shares of the day that each kind of record tells."""
    has_output, has_eg = q("gaag").is_not_null(), q("eg").is_not_null()
    # Outages cannot have taken more than was expected, whatever a report says.
    outages = pl.sum_horizontal(BOOKED_AS[cause] for cause in OUTAGES)
    scale = pl.when(outages > q("eg")).then(q("eg") / outages).otherwise(1.0)
    records = records.filter(has_output | has_eg).with_columns(
        **{
            c: q(name).fill_null(0.0) * (scale if c in OUTAGES else 1)
            for c, name in BOOKED_AS.items()
        }
    )
    rest = (q("eg") - pl.sum_horizontal("gaag", *OUTAGES)).fill_null(0.0)
    # A record with no hours names no outage, but one that shows no output was one.
    is_stopped = q("fug").is_null() & (q("gaag") <= DEAD * q("eg")) & (rest > 0)
    stopped = pl.when(is_stopped & q("low_resource").ne_missing(True)).then(rest).otherwise(0.0)
    # Scaling a sensor to the plant scales what was made under an order too, which is no surplus.
    is_scaled = q("eg_low").is_not_null() & q("eg_source").eq_missing("sensor")
    overstated = pl.when(is_scaled).then((-rest).clip(0, q("curtailed"))).otherwise(0.0)
    # `gap_kwh` is also set for suspect readings and long excuses, which are counted already.
    has_gap = (q("gap_hours") > 0).fill_null(False) & (q("coverage") < 1)
    excused = q("doubt_code").eq_missing(Doubt.LONG_EXCUSE) * (q("external") + q("curtailed"))
    gap = has_gap * (q("gap_kwh").fill_null(0.0) - excused).clip(0)
    is_sensed = (q("reference_kwh") > 0) & has_output & q("annotation").ne_missing("meter")
    records = records.with_columns(
        actual=q("gaag").fill_null(0.0),
        forced=q("forced") + stopped,
        curtailed=q("curtailed") - overstated,
        low_output=has_output * (rest - stopped + overstated),
        unknown=~has_output * rest.clip(0) + gap,
        # The output that counts towards availability, and towards the performance ratio.
        compared=(has_eg | q("fug").is_not_null()) * q("gaag").fill_null(0.0),
        sensed=pl.when(is_sensed).then("gaag").otherwise(0.0),
        reference=pl.when(is_sensed).then("reference_kwh").otherwise(0.0),
        # A few readings in the night give no value for the rest of the day.
        valued=pl.when(has_gap & (gap == 0) & (q("coverage") < 0.5)).then("coverage").otherwise(1),
        read=has_output * q("coverage"),
        no_eg=has_output & ~has_eg,
        learned=q("eg_low").is_not_null(),
        dull=q("low_resource").fill_null(False),
    )
    amounts = ("actual", *CAUSES, "compared", "sensed", "reference")
    shares = ("valued", "read", "no_eg", "learned", "dull", "in_doubt")
    best_first = (~has_output, q("coverage") < LEAST_COVERAGE, ~has_eg)
    return _by_day(records, best_first, amounts, shares)


def _hours(records: pl.DataFrame) -> pl.DataFrame:
    """`up` and `down` by day. Excused stops are in neither, nor is a solar unit's night."""
    own = pl.sum_horizontal(BOOKED_AS[cause] for cause in OUTAGES)
    # A report gives no hours of planned work, but they are what its other hours leave over.
    left_over = q("period_hours") - q("sh") - q("foh") - q("ruh") - q("gap_hours").fill_null(0.0)
    planned = pl.when(pl.sum_horizontal("pug", "mug") > 0).then(left_over.clip(0)).fill_null(0.0)
    daylight = pl.when(_SOLAR).then(DAYLIGHT_HOURS * q("length").ceil())
    stated = pl.min_horizontal(q("foh") + planned, daylight)
    # An annotation moves energy between the causes, and the hours go with it.
    own_share = own / (own + pl.sum_horizontal("external_kwh", "curtailed_kwh"))
    down = (
        pl.when(q("annotation").is_in(["external", "curtailed"]))
        .then(pl.min_horizontal((q("down_hours") * own_share).fill_nan(None), stated))
        .when(q("annotation").is_null() | ((q("annotation") != "meter") & (q("down_hours") > 0)))
        .then("down_hours")
        .fill_null(stated)
    )
    calm = pl.when(~_SOLAR).then("ruh").fill_null(0.0)
    # A turbine that is down whenever there is wind is not available in the calms between.
    is_dead = (q("sh") == 0) & (down > 0) & q("low_resource").ne_missing(True)
    records = records.drop_nulls(["sh", "foh"])
    records = records.with_columns(up=q("sh") + calm * ~is_dead, down=down + calm * is_dead)
    return _by_day(records, (q("coverage") < LEAST_COVERAGE,), ("up", "down"), ("timed",))


def _by_day(
    records: pl.DataFrame,
    best_first: tuple[pl.Expr, ...],
    amounts: tuple[str, ...],
    shares: tuple[str, ...],
) -> pl.DataFrame:
    """Sums by DER and day, in which each moment counts once, from the best record that covers it.

    Records rank by `best_first`, then the shortest, telemetry and the worst verdict first. One that
    is outranked for a part of its period adds only what the others leave of its `amounts`.
    """
    order = (*best_first, q("length"), q("reader").ne_missing("telemetry"), SEVERITY, q("key"))
    records = records.sort(each.alias(str(n)) for n, each in enumerate(order))
    records = records.with_row_index("record").with_columns(timed=1.0)
    pieces = _pieces(records).join(
        records.select("record", "length", *amounts, *shares), on="record", maintain_order="left"
    )
    told = (q(amounts) * q("days") / q("length")).first().over("cut").name.prefix("told_")
    pieces = pieces.with_columns(told, wins=q("cut").is_first_distinct())
    won = (q("days") * q("wins")).sum().over("record")

    def left(name: str) -> pl.Expr:
        rest = q(name) - (q(f"told_{name}") * ~q("wins")).sum().over("record")
        return rest.clip(q(name).clip(None, 0), q(name).clip(0)) * q("days") / won

    pieces = pieces.with_columns(*map(left, amounts), q(shares) * q("days")).filter("wins")
    return pieces.group_by(_DER_DAY).agg(q(*amounts, *shares).sum())


def _pieces(records: pl.DataFrame) -> pl.DataFrame:
    """Cuts the records at midnight, and wherever one of the same DER begins or ends."""
    spans = _split_at_midnight(records.select("record", "der_id", "first", "last"))
    return cut_into_pieces(spans).select("record", *_DER_DAY, "cut", "days")


def _split_at_midnight(spans: pl.DataFrame) -> pl.DataFrame:
    days = pl.int_ranges(q("first").floor().cast(pl.Int64), q("last").ceil().cast(pl.Int64))
    spans = spans.with_columns(day=days).explode("day")
    return spans.with_columns(q("first", "last").clip(q("day"), q("day") + 1))


def _annotated(stretches: pl.DataFrame, ders: pl.DataFrame) -> pl.DataFrame:
    """The share of each day that has been given each cause."""
    spans = stretches.join(ders.drop_nulls("opens"), on="der_id").with_columns(
        first=_in_days(q("start")).clip("opens"), last=_in_days(q("end")).clip(None, "closes")
    )
    days = _split_at_midnight(spans.filter(q("last") > q("first"))).group_by(_DER_DAY)
    return days.agg(
        ((q("last") - q("first")) * (q("cause") == cause)).sum().alias(f"said_{cause}")
        for cause in _SAID
    )


def _with_gaps_valued(days: pl.DataFrame) -> pl.DataFrame:
    """What is expected of a DER on a day is its size times the weather at its site."""
    is_due = q("day").is_between("opens", "closes", closed="left").fill_null(False)
    is_known = (q("valued") > 0.5) & (q("no_eg") * (q("actual") == 0) == 0)
    days = days.with_columns(whole=pl.when(is_known).then(_EXPECTED / q("valued")), size=1.0)

    def ratio(to: str, *over: str) -> pl.Expr:
        both = (q("whole") * q(to)).is_not_null()
        below = (q(to) * both).sum().over(over)
        return pl.when(below > 0).then((q("whole") * both).sum().over(over) / below)

    for _ in range(_ROUNDS):
        days = days.with_columns(weather=ratio("size", *_LIKE, "day"))
        days = days.with_columns(size=ratio("weather", "der_id"))
    weather = days.group_by(*_LIKE, "day").agg(q("weather").first()).sort("day")
    means = (q("weather").rolling_mean_by("day", f"{width}i").over(_LIKE) for width in _LATELY)
    weather = weather.select(*_LIKE, "day", usual=pl.coalesce(means))
    days = days.join(weather, on=[*_LIKE, "day"], nulls_equal=True, maintain_order="left")
    missing = is_due * (1 - q("valued")).round(3).clip(0)
    value = q("size") * pl.coalesce("weather", "usual")
    return days.with_columns(
        unknown=q("unknown") + missing * value.fill_null(0.0), unvalued=missing * value.is_null()
    )


def _with_gaps_explained(days: pl.DataFrame) -> pl.DataFrame:
    """Energy with no data has a cause where an annotation or the event log gives one, and where
    the DER stood still on both sides of the gap."""
    unread = (1 - q("read")).clip(0)
    read_kwh = _EXPECTED - q("unknown")
    shows = (q("read") > 0) & (read_kwh > 0) & (q("dull") < 0.5)
    stopped = pl.sum_horizontal(*BOOKED_AS)
    is_dead = (q("actual") <= DEAD * read_kwh) & (stopped > read_kwh / 2)
    largest = pl.max_horizontal(*BOOKED_AS)
    cause = pl.coalesce(pl.when(q(each) == largest).then(pl.lit(each)) for each in BOOKED_AS)
    state = pl.when(shows).then(pl.when(is_dead).then(cause).otherwise(pl.lit("ran")))
    before = state.shift().forward_fill().over("der_id")
    after = state.shift(-1).backward_fill().over("der_id")
    days = days.with_columns(
        between=pl.when(before != "ran", after != "ran", state.ne_missing("ran")).then(
            pl.when(before == after).then(before).otherwise(pl.lit("forced"))
        ),
        usual_hours=pl.when(_SOLAR)
        .then((q("up") + q("down")).filter(q("read") > 0.99, q("timed") > 0.99).median())
        .otherwise(24.0)
        .over("der_id")
        .fill_null(0.0),
    )
    # A gap is taken to lie in an annotated stretch as far as it fits beside the loss that was read.
    room = {
        c: (q(f"said_{c}") * _EXPECTED - (q(c) if c in BOOKED_AS else 0)).clip(0) for c in _SAID
    }
    days = days.with_columns(
        pl.when(q("unknown") > 0, q(f"said_{cause}") < 1)
        .then(room[cause] / q("unknown"))
        .otherwise(f"said_{cause}")
        .alias(f"said_{cause}")
        for cause in _SAID
    )
    said = pl.sum_horizontal(f"said_{cause}" for cause in _SAID)
    # A log with no readings beside it tells how much of the day was an outage.
    logged = pl.when(q("read") == 0).then(q("down") / q("usual_hours")).fill_nan(0).fill_null(0)
    told = {
        cause: pl.when(q("between") == cause)
        .then(1.0)
        .otherwise(logged.clip(0, 1) if cause == "forced" else 0.0)
        for cause in BOOKED_AS
    }
    days = days.with_columns(
        (q(f"said_{cause}") / said.clip(1) + (1 - said).clip(0) * told[cause]).alias(
            f"share_{cause}"
        )
        for cause in BOOKED_AS
    )
    outage = pl.sum_horizontal(f"share_{cause}" for cause in OUTAGES)
    # A log's own hours are counted already, and a DER that gives no hours gets none.
    untimed = pl.when(q("read") > 0).then(unread * q("timed")).otherwise(1 - q("timed"))
    has_hours = q("timed").sum().over("der_id") > 0
    return days.with_columns(
        *(q(cause) + q("unknown") * q(f"share_{cause}") for cause in BOOKED_AS),
        unknown=q("unknown") * (1 - pl.sum_horizontal(f"share_{c}" for c in BOOKED_AS)).clip(0),
        down=q("down") + has_hours * outage * untimed.clip(0) * q("usual_hours"),
    )
