"""Whether a fitted tuning should replace the champion's, going by their backtests."""

from statistics import NormalDist
from typing import NamedTuple

import polars as pl

from dertrust.learning.fleet.outcome import IS_NOTICED, LARGEST_ERROR, Outcome

# To raise fewer false incidents, a tuning may miss more of the losses under this size only.
SERIOUS_LOSS = 0.2
ERROR, SMALL = "the mean error of eg", f"the share of losses under {SERIOUS_LOSS:.0%} noticed"
SERIOUS, FALSE = "the share of larger losses noticed", "false incidents"
# How often chance alone may pass for a gain, or for a loss, in any of those four.
_NOISE = NormalDist().inv_cdf(1 - 0.05 / 4)

q = pl.col


class Verdict(NamedTuple):
    gains: list[str]
    objections: list[str]


def compare_backtests(ours: Outcome, champion: Outcome, false_rate: float) -> Verdict:
    """Both must be of the same days and the same losses."""
    gains, objections = [], []
    is_too_loud = champion.false_rate > false_rate
    rates = f"{ours.false_rate:.2f} a DER-year, against the champion's {champion.false_rate:.2f}"
    for figure, value, held, deviations in _differences(ours, champion).iter_rows():
        if deviations <= _NOISE:
            continue
        line = f"{figure} is {value:.4f}, against the champion's {held:.4f}"
        if figure == FALSE:
            if is_too_loud and value < held:
                gains.append(f"{FALSE} are {rates}, where {false_rate} are allowed")
        elif (value < held) == (figure == ERROR):
            gains.append(line)
        elif not (figure == SMALL and is_too_loud and ours.false_rate < champion.false_rate):
            objections.append(line)
    if ours.false_rate > max(false_rate, champion.false_rate):
        objections.append(f"{FALSE} are {rates}, where {false_rate} are allowed")
    missed = champion.annotated.filter("found").join(ours.annotated, ours.annotated.columns, "anti")
    for der_id, day in missed.select("der_id", "day").sort("day").head(3).iter_rows():
        objections.append(f"it misses the annotated loss of {der_id} on {day}")
    if not gains:
        objections.append("it gains nothing on the champion beyond noise")
    return Verdict(gains, objections)


def _differences(ours: Outcome, champion: Outcome) -> pl.DataFrame:
    """By figure: both means, and how many standard deviations of chance lie between.

    It is the gate's paired sign-flip test. The days of a DER's month are one observation.
    """
    both = _by_month(ours).join(
        _by_month(champion), ["figure", "der_id", "month"], "full", coalesce=True
    )
    # A month with no false incident has no row, and one with no learned `eg` cannot be compared.
    both = both.filter((q("figure") == FALSE) | (q("count") * q("count_right") > 0)).fill_null(0)
    count = pl.when(figure=FALSE).then(1).otherwise("count")
    difference = (q("value") - q("value_right")) * count
    return (
        both.group_by("figure")
        .agg(
            *((q(name) * count).sum() / count.sum() for name in ("value", "value_right")),
            deviations=(difference.sum().abs() / (difference**2).sum().sqrt()).fill_nan(0),
        )
        .sort("figure")
    )


def _by_month(outcome: Outcome) -> pl.DataFrame:
    is_small = q("size") < SERIOUS_LOSS
    parts = {
        ERROR: (outcome.errors, q("error").clip(0, LARGEST_ERROR).mean()),
        SMALL: (outcome.losses.filter(is_small), IS_NOTICED.mean()),
        SERIOUS: (outcome.losses.filter(~is_small), IS_NOTICED.mean()),
        FALSE: (outcome.unexplained, q("is_false").sum()),
    }
    return pl.concat(
        rows.group_by("der_id", month=q("day").dt.month_start())
        .agg(value=value.cast(pl.Float64), count=pl.len())
        .with_columns(figure=pl.lit(figure))
        for figure, (rows, value) in parts.items()
    )
