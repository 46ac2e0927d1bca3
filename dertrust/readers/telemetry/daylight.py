"""When a site has daylight, seen from its own readings so that no coordinates are needed.

Each day gets a profile of brightness by time of day, which is the most that any sensor or DER saw
at that time on that day or in the week before.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dertrust.core.periods import DAY, HOUR
from dertrust.readers.telemetry.clock import HISTORY_DAYS
from dertrust.readers.telemetry.overlap import INTERVAL_END, Floats

Indices = NDArray[np.intp]

# A profile has a value for every ten minutes.
SLOT = 600
SLOTS = DAY // SLOT
# Shares of the profile's peak.
DAYLIGHT = 0.03
BROAD_DAYLIGHT = 0.4
# If the rows stop while it is brighter than TWILIGHT, the light is taken to go on, and to fade by
# FADING an hour.
TWILIGHT = 0.15
FADING = 0.2
# The same holds where it turns dark at once from above this, even if it does so every day.
NO_SUNSET = 0.6
# Local hours that are taken for day where a whole week shows no light.
ASSUMED_DAY = (8, 16)


@dataclass(frozen=True)
class Daylight:
    days: NDArray[np.int64]
    # By day and time of day in UTC, as a share of the peak.
    profiles: Floats

    @classmethod
    def seen_in(cls, intervals: pl.DataFrame, power: pl.Expr) -> Self:
        rows = intervals.select("day", "start", "resource", "expected", end=INTERVAL_END, kw=power)
        signals = [name for name in ("resource", "expected", "kw") if rows[name].count()]
        calendar = intervals.group_by("day").agg(pl.col("offset").min()).sort("day")
        days, offsets = calendar.to_numpy().T
        day = np.searchsorted(days, rows["day"])
        first, last = rows["start"].to_numpy() // SLOT, (rows["end"].to_numpy() - 1) // SLOT
        brightest = np.full((days.size, SLOTS), np.nan)
        # Each signal is set against its own peak, so that a dark sensor or a dead unit alone does
        # not shorten the day.
        for name in signals:
            seen = _highest_by_slot(rows[name].to_numpy(), day, first, last).clip(0)
            week = seen.copy()
            for back in range(1, min(HISTORY_DAYS + 1, days.size)):
                recent = (days[back:] - days[:-back] <= HISTORY_DAYS)[:, None]
                week[back:] = np.fmax(week[back:], np.where(recent, seen[:-back], np.nan))
            peak = np.nan_to_num(week).max(axis=1, keepdims=True)
            brightest = np.fmax(brightest, week / np.where(peak > 0, peak, 1))
        return cls(days, _completed(brightest, offsets[:, None]))

    def during(self, day: pl.Series, windows: Floats) -> During:
        row = np.searchsorted(self.days, day).clip(max=self.days.size - 1)
        slots = windows / SLOT
        begun = np.floor(slots)
        whole_days = np.floor(begun / SLOTS)
        cells = (begun - whole_days * SLOTS).astype(np.intp) + row * SLOTS
        return During(self.profiles, row, whole_days[1] - whole_days[0], cells, slots - begun)


class During(NamedTuple):
    """Windows of time, laid over the profiles of their days."""

    profiles: Floats
    row: Indices
    # How often each passes midnight in UTC.
    midnights: Floats
    # For starts and for ends: the cell of `profiles`, and how much of its slot has passed.
    cells: Indices
    passed: Floats

    def hours(self, above: float = DAYLIGHT) -> pl.Series:
        """The hours of daylight in each window."""
        return self._integral((self.profiles > above).astype(np.float64))

    def light(self) -> pl.Series:
        """Brightness times hours in each window: its share of what the day would yield."""
        return self._integral(self.profiles)

    def _integral(self, values: Floats) -> pl.Series:
        totals = np.cumsum(values, axis=1)
        until = (totals - values).take(self.cells) + values.take(self.cells) * self.passed
        slots = self.midnights * totals[:, -1].take(self.row) + until[1] - until[0]
        return pl.Series(slots * (SLOT / HOUR))


def _highest_by_slot(values: Floats, day: Indices, first: Indices, last: Indices) -> Floats:
    """By day and time of day, of values that each last from a `first` slot to a `last`."""
    highest = np.full((day.max(initial=-1) + 1) * SLOTS, np.nan)
    for passed in range(SLOTS):
        lasts = first + passed <= last
        if not lasts.all():
            values, day, first, last = values[lasts], day[lasts], first[lasts], last[lasts]
        np.fmax.at(highest, day * SLOTS + (first + passed) % SLOTS, values)
    return highest.reshape(-1, SLOTS)


def _completed(seen: Floats, offset: NDArray[np.int64]) -> Floats:
    """With a value for the times of day at which no row was written, or the light was cut off."""
    profiles = np.nan_to_num(seen)
    faded = np.zeros_like(profiles)
    for direction in (1, -1):
        just_before = np.maximum(profiles, np.roll(profiles, direction, axis=1))
        cut_off = np.where(just_before > NO_SUNSET, just_before + TWILIGHT, 0)
        for light, unseen in ((profiles, np.isnan(seen)), (cut_off, seen <= DAYLIGHT)):
            carried = light - TWILIGHT
            for _ in range(round((1 - TWILIGHT) / FADING * HOUR / SLOT)):
                carried = np.roll(carried, direction, axis=1) - FADING * SLOT / HOUR
                carried = np.where(unseen, carried, 0)
                faded = np.maximum(faded, carried)
    local_hour = (np.arange(SLOTS) * SLOT + offset) % DAY / HOUR
    assumed = (local_hour >= ASSUMED_DAY[0]) & (local_hour < ASSUMED_DAY[1])
    return np.where(profiles.any(axis=1, keepdims=True), np.maximum(profiles, faded), assumed)


def light_in(daylight: Daylight | None, day: pl.Series, windows: Floats) -> pl.Series:
    """The weight of each window in its day's yield. For wind, every hour counts alike."""
    if daylight is None:
        return pl.Series(windows[1] - windows[0]) / HOUR
    return daylight.during(day, windows).light()
