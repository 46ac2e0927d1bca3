"""How far a night's records differ from those before, by effect size.

An effect size does not grow with the sample as significance does, so a large fleet raises no more
alarms than a small one. The thresholds are Cohen's: 0.5 is a medium effect and 0.8 a large one.
"""

import math
from dataclasses import dataclass

import polars as pl

from dertrust.core.metrics import METRIC_NAMES

LEAST_RECORDS = 30
SHARE_EFFECT = 0.5
MEAN_EFFECT = 0.8
# Healthy units differ so little that a shift of no consequence would be many deviations.
_LEAST_DEVIATION = 0.05


@dataclass(frozen=True)
class Drift:
    subject: str
    effect: float
    before: float
    now: float
    text: str


def drift(batch: pl.DataFrame, earlier: pl.DataFrame) -> list[Drift]:
    """The effects over their thresholds, largest first."""
    reported, reported_earlier = (
        rows.filter(pl.col("kind") != "telemetry") for rows in (batch, earlier)
    )
    found = [
        _abstentions(reported_earlier["abstained"], reported["abstained"]),
        _layouts(reported_earlier["layout"].drop_nulls(), reported["layout"].drop_nulls()),
        *(_mean(earlier[name].drop_nulls(), batch[name].drop_nulls()) for name in METRIC_NAMES),
    ]
    return sorted(filter(None, found), key=lambda each: -abs(each.effect))


def _abstentions(before: pl.Series, now: pl.Series) -> Drift | None:
    if min(len(before), len(now)) < LEAST_RECORDS:
        return None
    shares = before.count() / len(before), now.count() / len(now)
    return _rise("abstentions", "the reader abstained on {now:.0%} of records", *shares)


def _layouts(before: pl.Series, now: pl.Series) -> Drift | None:
    if min(len(before), len(now)) < LEAST_RECORDS:
        return None
    # Good and Turing: a new layout is as likely as the share of those that were seen only once.
    usual = len(before.filter(before.is_unique())) / len(before)
    new = len(now.filter(~now.is_in(before.unique().implode()))) / len(now)
    return _rise("layouts", "{now:.0%} of documents have a new layout", usual, new)


def _rise(subject: str, wording: str, before: float, now: float) -> Drift | None:
    """By Cohen's h."""
    effect = 2 * (math.asin(math.sqrt(now)) - math.asin(math.sqrt(before)))
    text = f"{wording.format(now=now)}, against {before:.0%} before"
    return Drift(subject, effect, before, now, text) if effect >= SHARE_EFFECT else None


def _mean(before: pl.Series, now: pl.Series) -> Drift | None:
    """By Cohen's d."""
    if min(len(before), len(now)) < LEAST_RECORDS:
        return None
    old, new = before.to_numpy(), now.to_numpy()
    deviation = max(math.sqrt((old.var() + new.var()) / 2), _LEAST_DEVIATION)
    old_mean, new_mean = float(old.mean()), float(new.mean())
    effect = (new_mean - old_mean) / deviation
    text = f"mean {now.name} is {new_mean:.2f}, against {old_mean:.2f} before"
    return Drift(now.name, effect, old_mean, new_mean, text) if abs(effect) >= MEAN_EFFECT else None
