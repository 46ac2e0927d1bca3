"""A store's recent records as they were read, and its annotations: all that a backtest needs."""

from datetime import date, timedelta
from typing import NamedTuple, Self

import polars as pl

from dertrust.core.records import MEASURED_SCHEMA, RECORD_SCHEMA, TO_LEARN_FROM

# No text of a log and no verdict is kept, so a new model does not make it another history.
_LEFT_OUT = ("source", "part", "notes", "evidence", "abstained", "layout")
HISTORY_SCHEMA = pl.Schema(
    {
        **{name: MEASURED_SCHEMA[name] for name in RECORD_SCHEMA if name not in _LEFT_OUT},
        **TO_LEARN_FROM,
        "day": pl.Date(),
        "key": pl.String(),
    }
)
# Two months go to learning each DER, and a fit needs two more to put losses into.
LEAST_FIT_DAYS = 120
# Where nothing is fitted, only the first days are left out of the judging.
_SETTLING = timedelta(14)

q = pl.col


class History(NamedTuple):
    """Of one group of DERs, which serve as each other's neighbours."""

    records: pl.DataFrame
    stretches: pl.DataFrame

    def before(self, day: date) -> Self:
        return self._replace(records=self.records.filter(q("day") < day))


class Split(NamedTuple):
    first: date
    # The days before this one are for the fit, and the rest are for judging it.
    judged_from: date
    last: date

    @property
    def can_fit(self) -> bool:
        return (self.judged_from - self.first).days >= LEAST_FIT_DAYS


def split_of(days: pl.Series) -> Split:
    """At the start of the month nearest to the middle day, if that leaves enough for a fit."""
    days = days.unique()
    first, middle, last = days.sort().gather([0, len(days) // 2, len(days) - 1])
    split = Split(first, (middle + timedelta(15)).replace(day=1), last)
    if split.can_fit and split.judged_from < last:
        return split
    return split._replace(judged_from=min(first + _SETTLING, last))


def as_history(records: pl.DataFrame) -> pl.DataFrame:
    return records.match_to_schema(HISTORY_SCHEMA, missing_columns="insert", extra_columns="ignore")
