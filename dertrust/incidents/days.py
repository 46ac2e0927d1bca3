"""What each record shows of its DER's health, in the few figures that detection needs."""

from collections.abc import Iterator
from datetime import time, timedelta
from typing import NamedTuple

import polars as pl

from dertrust.core.doubts import FOR_WANT_OF_EG, IS_PART_OF_DAY, Doubt
from dertrust.core.periods import ENDS, from_iso, last_day
from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.core.records import IS_BLANK, IS_GAIN, IS_SOLAR, SEVERITY
from dertrust.core.statements import STATEMENTS, availability_cap, productivity_cap
from dertrust.core.tuning import Tunings, setting_of_model
from dertrust.expectation.estimate import ERRORS
from dertrust.incidents.schema import Kind
from dertrust.trust.caveats import LEAST_COVERAGE
from dertrust.trust.impossible import is_impossible
from dertrust.trust.policy import FAULT_LIMITS
from dertrust.trust.reasons import what_is_stated

# A day under this share of its expectation made nothing to speak of.
DEAD = 0.05
# A day of which less was read, or of which less was free of planned work, shows nothing.
LEAST_SHOWN = 0.3

COLUMNS = [
    *("der_id", "der_type", "site", *ENDS, "period_hours", "reader", *QUANTITY_NAMES),
    *("eg_source", "eg_low", "eg_high", "coverage", "low_resource", "stopped_at", "annotation"),
    *("verdict", "doubt", "doubt_code", "bound_reputation", "external_kwh", "curtailed_kwh"),
    *(*STATEMENTS, "running", "model"),
]

q = pl.col

_BEST_SHOWN_FIRST = (IS_PART_OF_DAY, q("eg").is_null(), q("gaag"))


class Observed(NamedTuple):
    der_id: str
    der_type: str | None
    site: str | None
    # Days from 1970, both included.
    first: int
    last: int
    # Whether it has a time of day, and no end.
    is_stamped: bool
    made: float | None
    # The expected kWh, less planned work and maintenance.
    # Null where the record cannot show a loss of output.
    expected: float | None
    # The relative error of a learned expectation.
    error: float | None
    # Whether the expectation comes from the DER's own history. It then equals what the DER made,
    # unless that history shows a fault.
    by_history: bool
    # The share of the day that forced stops took, by energy or else by time. Null if unknown.
    stopped: float | None
    stopped_kwh: float | None
    stopped_at: float | None
    fails: bool
    # What is wrong with the data itself.
    fault: str | None
    accepted: bool
    # The kind of loss that a failing record states in words or percentages, and that statement.
    stated_kind: str | None
    statement: str | None
    # From the `Tuning` of the model that scored it.
    sought_loss: float
    raising: float


def observed_days(rows: pl.DataFrame, tunings: Tunings) -> Iterator[Observed]:
    """One for each DER and period, in order of their last days. Of several records for a period,
    an untrusted one is taken first."""
    start, end = (from_iso(q(name)) for name in ENDS)
    rows = rows.select(COLUMNS).with_columns(period_start=start, period_end=end)
    last = last_day(q("period_start"), q("period_end"))
    # Reports from 06:00 to 06:00 would otherwise overlap on each day.
    first_midnight = (q("period_start") + timedelta(1, seconds=-1)).dt.date()
    rows = rows.drop_nulls("period_start").with_columns(
        first=pl.min_horizontal(first_midnight, last).cast(pl.Int32),
        last=last.cast(pl.Int32),
        **{name: setting_of_model(name, tunings) for name in ("sought_loss", "raising")},
    )
    rows = rows.filter(~IS_BLANK | q("annotation").is_not_null()).drop_nulls("der_id")
    rows = rows.sort("last", -q("first"), "der_id", SEVERITY > 0, *_BEST_SHOWN_FIRST)
    rows = rows.unique(["der_id", "first", "last"], keep="first", maintain_order=True)
    return map(Observed._make, rows.with_columns(**_figures()).select(Observed._fields).iter_rows())


def _figures() -> dict[str, pl.Expr]:
    fails, by_history = q("verdict") == "untrusted", q("eg_source").eq_missing("history")
    fault = _fault_in_data()
    free = q("eg") - pl.sum_horizontal("pug", "mug")
    # A dead day is an outage, even where its sensor seems to have died with it.
    is_clear = (fault.is_null() | fails) & q("annotation").ne_missing("meter")
    is_clear &= (q("coverage").fill_null(1.0) >= LEAST_SHOWN) & q("low_resource").ne_missing(True)
    is_clear &= ~IS_PART_OF_DAY
    gross = pl.sum_horizontal("eg", "external_kwh", "curtailed_kwh")
    # An excuse takes in whatever else was lost in its hours, so it must not pass for a repair.
    is_free = (free > 0.9 * gross) | (q("gaag") < 0.7 * free)
    shows = is_clear & (free > LEAST_SHOWN * gross) & is_free & q("gaag").is_not_null()
    hours = pl.sum_horizontal("sh", "foh")
    by_energy = pl.when(q("gaag") <= DEAD * free).then(1.0).otherwise(q("fug") / free)
    # No day is so dull that an array makes nothing at all.
    is_dark = is_clear & q("eg").is_null() & (q("gaag") == 0) & IS_SOLAR
    is_dark = (is_dark & (q("coverage").fill_null(1.0) > LEAST_COVERAGE)).fill_null(False)
    by_time = (
        pl.when(is_dark)
        .then(1.0)
        .when(is_clear & q("eg").is_null())
        .then(
            pl.when(hours > 0, q("foh").is_not_null())
            .then(q("foh") / hours)
            .when(q("gaag") > 0)
            .then(0.0)
        )
    )
    return {
        "is_stamped": q("period_end").is_null() & (q("period_start").dt.time() > time()),
        "made": q("gaag"),
        "expected": pl.when(shows & (~by_history | (q("verdict") != "provisional"))).then(free),
        "error": (q("eg_high") - q("eg_low")) / q("eg") / (2 * ERRORS),
        "by_history": by_history,
        "stopped": pl.when(shows).then(by_energy.fill_null(0.0)).otherwise(by_time).clip(0, 1),
        "stopped_kwh": q("fug"),
        "fails": fails | is_dark,
        "fault": fault,
        "accepted": q("annotation").eq_missing("accepted"),
        "stated_kind": pl.when(fails).then(_stated_kind()),
        "statement": what_is_stated(),
    }


def _stated_kind() -> pl.Expr:
    available, output = availability_cap(), productivity_cap()
    is_work = q("annotation").is_in(["planned", "maintenance"]).fill_null(False)
    # A report's availability also falls by the planned work that its figures show.
    is_work |= (pl.sum_horizontal("pug", "mug") > (1 - available) * q("eg") / 2).fill_null(False)
    return (
        pl.when(is_work)
        .then(None)
        .when(available < output.fill_null(1.0) + 0.1)
        .then(pl.lit(Kind.OUTAGE.value))
        .when(output.is_not_null())
        .then(pl.lit(Kind.LOW_OUTPUT.value))
    )


def _fault_in_data() -> pl.Expr:
    is_harmless = q("doubt_code").is_in([*FOR_WANT_OF_EG, Doubt.LONG_EXCUSE.value])
    # A counter that never shows more than 0 must be looked at, whenever it is read.
    is_harmless |= IS_PART_OF_DAY & (q("gaag") > 0).fill_null(False)
    return pl.when(q("annotation").ne_missing("meter")).then(
        pl.coalesce(
            pl.when(~is_harmless).then("doubt"),
            pl.when(is_impossible() & ~IS_GAIN).then(pl.lit("its values are impossible")),
            pl.when(q("bound_reputation") <= FAULT_LIMITS["reputation"]).then(
                pl.lit("it sends many unexpected messages or bad readings")
            ),
        )
    )
