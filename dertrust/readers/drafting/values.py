"""What a column's values show: a daily shape, a counter's rise, agreement with another."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from dertrust.core.periods import DAY, HOUR
from dertrust.fleet.layout import Time
from dertrust.readers.drafting.vocabulary import RUNNING, Meaning, says
from dertrust.readers.telemetry.clock import LATE, instant

# A counter falls only when it is reset, where other readings fall about as often as they rise.
_MOST_FALLS_PER_RISE = 0.15
# Solar output has a night of at least so many hours, which together hold under this share of it.
# That is true even in a northern June.
_NIGHT_HOURS, _NIGHT_SHARE = 5, 0.005

q = pl.col


@dataclass(eq=False)
class Column:
    """A column of figures or, in a file with a row per signal, the rows of one tag."""

    name: str
    # What names it: its header, or its tag.
    label: str
    words: str
    meaning: Meaning
    # `origin` (the sample), `name` (the DER), `series` (both), `wall`, `offset` and `value`.
    # Sorted by `series` and `wall`, and only the rows with a value.
    readings: pl.DataFrame
    unit: str | None = None
    where: dict[str, str] = field(default_factory=dict)

    @cached_property
    def step(self) -> float:
        """The usual seconds between two readings."""
        seconds = self._moves["seconds"]
        return float(np.median(seconds)) if seconds.len() else HOUR

    @property
    def is_daily(self) -> bool:
        return self.step > DAY / 2

    @property
    def is_live(self) -> bool:
        return self.readings["value"].n_unique() > 2

    @cached_property
    def is_counter(self) -> bool:
        gains = self._moves["gain"]
        falls, rises = int((gains < 0).sum()), int((gains > 0).sum())
        if rises + falls < 4:
            return not self.is_daily and says(RUNNING, self.words)
        if self.is_daily:
            return falls <= rises / 20 and (rises > 6 or says(RUNNING, self.words))
        # With few rows a day, the resets alone would be too many falls.
        resets = self._moves.filter(q("gain") < 0, q("is_new_day")).height
        return bool(falls - resets < _MOST_FALLS_PER_RISE * rises)

    @cached_property
    def is_reversed(self) -> bool:
        """Whether a meter counts generation as negative."""
        values = self.readings["value"].to_numpy()
        return self.is_live and bool(-values[values < 0].sum() > 10 * values[values > 0].sum())

    @cached_property
    def amounts(self) -> pl.DataFrame:
        """`amount` is each reading above 0, or a counter's gain in the `seconds` after it."""
        amount = q("gain") if self.is_counter else q("value") * (-1 if self.is_reversed else 1)
        adjacent = self._moves.filter(q("seconds") < LATE * self.step)
        return adjacent.select("series", "wall", "offset", "seconds", amount=amount.clip(0))

    @cached_property
    def size(self) -> float:
        return float(self.amounts["amount"].sum())

    @cached_property
    def by_hour(self) -> np.ndarray:
        """The share of the amounts in each hour of the day."""
        hours, amounts = self.amounts.select(q("wall") % DAY // HOUR, "amount")
        return np.bincount(hours, amounts, 24) / (self.size or 1)

    @property
    def follows_the_sun(self) -> bool:
        """Whether it rests every night, whatever the clock's zone."""
        if self.is_daily or not self.size:
            return False
        nights = sum(np.roll(self.by_hour, hours) for hours in range(_NIGHT_HOURS))
        return bool(np.min(nights) < _NIGHT_SHARE) and self.comes_to_rest

    @property
    def comes_to_rest(self) -> bool:
        """Whether it falls to near 0 at times, which a voltage or a building's load does not."""
        low, high = np.quantile(self.amounts["amount"], [0.01, 0.99]) if self.size else (1, 0)
        return bool(low <= 0.1 * high)

    @property
    def noon(self) -> float:
        """The hour of the day around which the amounts lie."""
        turn = np.exp(2j * np.pi * (np.arange(24) + 0.5) / 24)
        return float(np.angle(self.by_hour @ turn) * 12 / np.pi % 24)

    def likeness(self, other: Self) -> int:
        """How many words their headers share."""
        return len({*self.words.split()} & {*other.words.split()})

    def timed(self, time: dict[str, Any]) -> pl.DataFrame:
        """The amounts with their instant `at`, by the entry's `time`."""
        at = instant(q("wall"), q("offset"), Time(**time), pl.lit(False))
        return self.amounts.with_columns(at=at).drop_nulls("at")

    def daily(self, is_rate: bool) -> pl.DataFrame:
        """`amount` by `series` and `day`. That of a rate is multiplied by the hours."""
        amount = q("amount") * q("seconds") / HOUR if is_rate else q("amount")
        return self.amounts.group_by("series", day=q("wall") // DAY).agg(amount.sum())

    @cached_property
    def _moves(self) -> pl.DataFrame:
        """The readings, each with what happens up to the next one of its series."""
        moves = self.readings.with_columns(
            seconds=q("wall").shift(-1) - q("wall"),
            gain=q("value").shift(-1) - q("value"),
            is_new_day=(q("wall").shift(-1) // DAY != q("wall") // DAY) | (q("wall") % DAY == 0),
        )
        return moves.filter(q("series") == q("series").shift(-1), q("seconds") > 0)


def energy_ratio(energy: Column, other: Column, is_rate: bool) -> float | None:
    """On a usual day, the figures of `energy` over those that `other` adds up to."""
    days = energy.daily(False).join(other.daily(is_rate), on=["series", "day"])
    days = days.filter(q("amount_right") > 0.1 * q("amount_right").max())
    ratio: float | None = days.select((q("amount") / q("amount_right")).median()).item()
    return ratio


def correlation(one: pl.DataFrame, other: pl.DataFrame) -> float | None:
    """The correlation between the hourly means of two columns' `timed` amounts. None if they
    share too few hours."""
    first, second = (each.group_by(q("at") // HOUR).agg(pl.mean("amount")) for each in (one, other))
    hours = first.join(second, on="at")
    found: float | None = hours.select(pl.corr("amount", "amount_right").fill_nan(None)).item()
    return found if hours.height >= 6 else None
