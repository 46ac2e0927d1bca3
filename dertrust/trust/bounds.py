"""The best that each metric can be, given the quantities that a record does hold.

A bound ranges over the values that a missing quantity could really take: none is negative, `eg` is
at least the losses, and the hours fit a stated period. It is null where the known quantities say
nothing about the metric.
"""

import polars as pl

from dertrust.core.metrics import ratio
from dertrust.core.statements import availability_cap, has_uncounted_stop, productivity_cap
from dertrust.trust.impossible import HOURS, LOSSES, hours_allowed, known_sum

# A stated share is rounded, and may be of time where the metric is of energy.
STATED_SLACK = 0.05


def bound_steps() -> list[dict[str, pl.Expr]]:
    """Columns to add in turn to a frame that holds the metrics. A known metric is its own bound."""
    factors = {
        "bound_availability": pl.coalesce("availability", _availability_bound()),
        "bound_reliability": pl.coalesce("reliability", _reliability_bound()),
        "bound_productivity": pl.coalesce("productivity", _productivity_bound()),
    }
    availability, reliability, productivity = map(pl.col, factors)
    energy_factors = pl.coalesce(
        _energy_factors_without_eg(), availability.fill_null(1.0) * productivity.fill_null(1.0)
    )
    any_factor = pl.coalesce(availability, reliability, productivity).is_not_null()
    stability = pl.when(any_factor).then(energy_factors * reliability.fill_null(1.0))
    others = {
        "bound_stability": pl.coalesce("stability", stability),
        # Either count, if missing, can lift it to 1.
        "bound_reputation": pl.when(one_glitch()).then(1.0).otherwise("reputation"),
    }
    return [factors, others]


def capped_by_statements() -> dict[str, pl.Expr]:
    """The bounds under what is stated, and whether that `says_worse` than the figures."""
    caps = {"bound_availability": availability_cap(), "bound_productivity": productivity_cap()}
    capped = {name: pl.min_horizontal(name, cap) for name, cap in caps.items()}
    availability, productivity = (bound.fill_null(1.0) for bound in capped.values())
    product = availability * productivity * pl.col("bound_reliability").fill_null(1.0)
    stability = pl.when(pl.coalesce(caps.values()).is_not_null()).then(product)
    worse = (cap < pl.col(name).fill_null(1.0) - STATED_SLACK for name, cap in caps.items())
    return capped | {
        "bound_stability": pl.min_horizontal("bound_stability", stability),
        "says_worse": pl.any_horizontal(*worse, has_uncounted_stop()).fill_null(False),
    }


def one_glitch() -> pl.Expr:
    """Telemetry with one bad run of readings. It is not held against the unit: among a day's dozen
    hourly rows it would halve the reputation."""
    return (pl.col("reader") == "telemetry") & (pl.col("cuxmsg") == 1)


def _availability_bound() -> pl.Expr:
    """A missing loss may be 0."""
    any_loss = pl.coalesce(*LOSSES).is_not_null()
    return pl.when(any_loss & ~pl.col("low_resource")).then(
        ratio(pl.col("eg") - known_sum(LOSSES), pl.col("eg"))
    )


def _productivity_bound() -> pl.Expr:
    """A missing `eg` is at least the losses."""
    # No output is no fault where none was expected, but these hours show that some was.
    dead = (pl.col("gaag") == 0) & (known_sum(("foh", "sh")) > 0)
    return pl.when(_lacks_eg()).then(
        pl.when(dead).then(0.0).otherwise(ratio(pl.col("gaag"), known_sum(LOSSES)))
    )


def _energy_factors_without_eg() -> pl.Expr:
    """The most that availability times productivity can be for any one `eg`.

    A large `eg` helps the first and a small one the second. (1 - losses / eg) · min(1, gaag / eg)
    peaks at twice the losses, or at `gaag` if that is more.
    """
    losses = known_sum(LOSSES)
    best_eg = pl.max_horizontal(2 * losses, "gaag")
    return pl.when(_lacks_eg() & (losses > 0)).then(
        ratio(best_eg - losses, best_eg) * ratio(pl.col("gaag"), best_eg)
    )


def _reliability_bound() -> pl.Expr:
    """A missing `eprrh` may be 0. Only a stated period limits a missing `sh` or `ruh`."""
    foh, known_hours = pl.col("foh"), known_sum(HOURS)
    period = pl.when(known_hours <= hours_allowed()).then(hours_allowed())
    most_hours = pl.coalesce(pl.col("sh") + foh + pl.col("ruh"), period)
    return (
        pl.when((foh == 0) & (known_hours > 0))
        .then(1.0)
        .otherwise(1.0 - ratio(foh, most_hours - pl.col("eprrh").fill_null(0.0)))
    )


def _lacks_eg() -> pl.Expr:
    return pl.col("eg").is_null() & ~pl.col("low_resource")
