"""The hours of daylight, seen from a site's own readings, so that no coordinates are needed.

Each day gets a profile of brightness by time of day: the most that any DER saw then, on that day
or in the week before.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dertrust.telemetry.clock import DAY, HISTORY_DAYS, HOUR
from dertrust.telemetry.overlap import INTERVAL_END, Floats

SLOT = 600
SLOTS = DAY // SLOT
# Shares of the profile's peak.
DAYLIGHT = 0.03
BROAD_DAYLIGHT = 0.4
# Where the readings break off above this share, the light went on, fading so much an hour.
TWILIGHT = 0.15
FADING = 0.2
# Local hours that are taken for day where a whole week shows no light.
ASSUMED_DAY = (8, 16)


@dataclass(frozen=True)
class Daylight:
    days: NDArray[np.int64]
    # By day and time of day in UTC, as a share of the peak.
    profiles: Floats

    @classmethod
    def seen_in(cls, intervals: pl.DataFrame, brightness: pl.Expr) -> Self:
        days = intervals["day"].unique().sort().to_numpy()
        slots = (
            intervals.with_columns(brightness=brightness, end=INTERVAL_END)
            .drop_nulls("brightness")
            .group_by("day", first=pl.col("start") // SLOT, last=(pl.col("end") - 1) // SLOT)
            .agg(pl.col("brightness").max())
            .select("day", "brightness", slot=pl.int_ranges("first", pl.col("last") + 1))
            .explode("slot")
        )
        seen = np.full((days.size, SLOTS), np.nan)
        place = (np.searchsorted(days, slots["day"]), slots["slot"].to_numpy() % SLOTS)
        np.fmax.at(seen, place, slots["brightness"].to_numpy())
        week = seen.copy()
        for back in range(1, min(HISTORY_DAYS + 1, days.size)):
            recent = (days[back:] - days[:-back] <= HISTORY_DAYS)[:, None]
            week[back:] = np.fmax(week[back:], np.where(recent, seen[:-back], np.nan))
        return cls(days, _completed(week, intervals["offset"][0]))

    def hours(self, day: pl.Series, windows: Floats, above: float = DAYLIGHT) -> pl.Series:
        """The hours of daylight in each window."""
        return self._integral(self.profiles > above, day, windows)

    def light(self, day: pl.Series, windows: Floats) -> pl.Series:
        """Brightness times hours in each window: its share of what the day would yield."""
        return self._integral(self.profiles, day, windows)

    def _integral(
        self, values: Floats | NDArray[np.bool_], day: pl.Series, at: Floats
    ) -> pl.Series:
        row = np.searchsorted(self.days, day).clip(max=self.days.size - 1)
        totals = np.cumsum(values, axis=1)
        whole_days, time = np.divmod(at.astype(np.int64), DAY)
        slot, into_slot = np.divmod(time, SLOT)
        within = totals[row, slot] - values[row, slot] * (1 - into_slot / SLOT)
        slots = (whole_days[1] - whole_days[0]) * totals[row, -1] + within[1] - within[0]
        return pl.Series(slots * SLOT / HOUR)


def _completed(seen: Floats, offset: int) -> Floats:
    """Scaled to the peak, with a value for the times of day at which no row was written."""
    known = np.nan_to_num(seen).clip(0)
    peak = known.max(axis=1, keepdims=True)
    profiles = known / np.where(peak > 0, peak, 1)
    faded = np.zeros_like(profiles)
    for direction in (1, -1):
        carried = profiles - TWILIGHT
        for _ in range(round((1 - TWILIGHT) / FADING * HOUR / SLOT)):
            carried = np.roll(carried, direction, axis=1) - FADING * SLOT / HOUR
            carried = np.where(np.isnan(seen), carried, 0)
            faded = np.maximum(faded, carried)
    local_hour = (np.arange(SLOTS) * SLOT + offset) % DAY / HOUR
    assumed = (local_hour >= ASSUMED_DAY[0]) & (local_hour < ASSUMED_DAY[1])
    return np.where(peak > 0, np.maximum(profiles, faded), assumed)
