"""Values that no real unit can report. Each rule forgives what rounding in a log can explain."""

from collections.abc import Iterable
from functools import cache

import polars as pl

from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.trust.wording import amount, phrase

LOSSES = ("pug", "mug", "fug")
HOURS = ("sh", "foh", "ruh")

MOST_OUTPUT = 1.5  # times the expected generation
RELATIVE_ROUNDING = 1e-3
# Three figures that are each rounded to two decimals, or each to a whole hour.
ROUNDING_KWH = 0.015
ROUNDING_HOURS = 1.5
# Short periods are printed with decimals, so their allowance is this share instead.
ROUNDING_SHARE_OF_PERIOD = 0.01
# Clocks go back in these months, in one hemisphere or the other.
CLOCK_CHANGE_MONTHS = (3, 4, 10, 11)
LONGEST_MONTH_HOURS = 31 * 24


def known_sum(names: Iterable[str]) -> pl.Expr:
    """The sum of those quantities that a record holds."""
    return pl.sum_horizontal(names)


def hours_allowed() -> pl.Expr:
    """The most hours that a stated period can account for; null where none is stated."""
    period = pl.col("period_hours")
    ends_near_change = pl.any_horizontal(
        pl.col("period_start", "period_end").dt.month().is_in(CLOCK_CHANGE_MONTHS)
    )
    clocks_may_go_back = ends_near_change.fill_null(True) | (period > LONGEST_MONTH_HOURS)
    rounding = (period * ROUNDING_SHARE_OF_PERIOD).clip(upper_bound=ROUNDING_HOURS)
    return period + rounding + clocks_may_go_back.cast(pl.Float64)


@cache
def is_impossible() -> pl.Expr:
    return pl.any_horizontal(breaks for breaks, _ in impossibilities()).fill_null(False)


def impossibilities() -> list[tuple[pl.Expr, pl.Expr]]:
    """For each rule, where a record breaks it and a clause that says how."""
    q, slack = pl.col, 1 + RELATIVE_ROUNDING
    losses = known_sum(LOSSES)
    # Reduced hours are part of the service hours, so they stand in where those are missing.
    hours = pl.sum_horizontal(pl.coalesce("sh", "eprrh"), "foh", "ruh")
    return [
        *(
            (q(name) < 0, phrase(f"{name} is negative ({{}})", amount(name)))
            for name in QUANTITY_NAMES
        ),
        (
            q("eprrh") > q("sh") * slack,
            phrase("eprrh of {} is above the {} in service", amount("eprrh"), amount("sh")),
        ),
        (
            hours > hours_allowed(),
            phrase(
                "the hours add up to {} in a period of {}",
                amount("sh", hours),
                amount("sh", q("period_hours")),
            ),
        ),
        (
            (losses > q("eg") * slack + ROUNDING_KWH) & (q("eg") >= 0),
            phrase("losses of {} exceed the {} expected", amount("fug", losses), amount("eg")),
        ),
        (
            (q("gaag") > MOST_OUTPUT * q("eg") + ROUNDING_KWH)
            & (q("eg") >= 0)
            & q("low_resource").ne_missing(True),
            phrase(
                f"output of {{}} is over {MOST_OUTPUT} times the {{}} expected",
                amount("gaag"),
                amount("eg"),
            ),
        ),
    ]
