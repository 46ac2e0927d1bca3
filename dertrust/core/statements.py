"""What a text or table states in place of quantities, as caps on the metrics.

A statement fills no quantity and no metric. It can only lower the best that a metric may be.
"""

import polars as pl

STATEMENTS = ("stated_availability", "stated_output", "stated_outage_hours", "stated_fault")
# A stated share of this or more is what a sound unit has, and lowers nothing.
SOUND_SHARE = 0.9
# A shorter stop, beyond those that `foh` counts, may be only rounding.
LEAST_STOP_HOURS = 1
# Where a record gives no hours of its own, a day has so many in which an array can work.
DAYLIGHT_HOURS = 12
BUDGET_NOTE = "Its budget stands in for the expected generation, and does not follow the weather."

q = pl.col


def availability_cap() -> pl.Expr:
    """Null where nothing that is stated lowers it."""
    out_of_order = pl.when(q("stated_fault").is_not_null()).then(0.0)
    by_stops = pl.when(has_uncounted_stop()).then(1 - q("stated_outage_hours") / _working_hours())
    return pl.min_horizontal(out_of_order, _if_low(q("stated_availability")), _if_low(by_stops))


def productivity_cap() -> pl.Expr:
    return _if_low(q("stated_output"))


def has_uncounted_stop() -> pl.Expr:
    uncounted = q("stated_outage_hours").fill_nan(None) - q("foh").fill_null(0.0)
    return (uncounted >= LEAST_STOP_HOURS).fill_null(False)


def states_trouble() -> pl.Expr:
    """Whether a record states anything that a sound unit would not."""
    low = pl.coalesce(_if_low(q("stated_availability")), productivity_cap())
    return low.is_not_null() | q("stated_fault").is_not_null() | has_uncounted_stop()


def _if_low(share: pl.Expr) -> pl.Expr:
    return pl.when(share < SOUND_SHARE).then(share.clip(0.0))


def _working_hours() -> pl.Expr:
    """The hours in which the DER could have worked: all for wind, and daylight for solar.

    A DER of unknown type counts as solar, since a stop is then a larger share of its hours.
    """
    hours = q("period_hours").fill_null(24)
    own = q("sh") + q("foh").fill_null(0.0)
    daylight = pl.when(own > 0).then(own).otherwise(hours * DAYLIGHT_HOURS / 24)
    return pl.when(der_type="wind").then(hours).otherwise(daylight)
