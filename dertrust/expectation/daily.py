"""One day for a whole fleet: what each DER should have made, and what the day teaches.

The estimate uses only earlier days and the other DERs' readings of this day. So days can be taken
night by night or all at once, with the same result.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from dertrust.core.hourly import HOURS, Hourly
from dertrust.expectation import history, levels, neighbours
from dertrust.expectation.baselines import (
    BLOCK_DAYS,
    Baselines,
    Flags,
    Floats,
    Indices,
    highest,
    median,
    push,
)
from dertrust.expectation.neighbours import OWN, SENSOR, Tracking

# The bounds of an expectation lie this many usual errors from it: each holds 19 times in 20.
ERRORS = 1.65
# Shares of the best hour that a DER has had under such a sun: at full power, and enlarged.
FULL_POWER, GROWN = 0.9, 1.15
FAULTY_DAY_WEIGHT = 0.03
# An hour with this share of the day's peak had light throughout.
DAWN = 0.04
# A whole day is worked out from a part of it only if that held this much of its energy.
LEAST_SEEN = 0.6
# From this share of its size an idle DER should have been running.
RESOURCE_FROM = 0.05
# At this share there is so much sun or wind that it cannot be gone in the next hour.
SURE_RESOURCE = 0.2
# With no neighbour, only a stop under this much of the noon sun is sure to be one.
BROAD_DAYLIGHT = 0.4
# The least that a sound unit makes: of its sensor's irradiation times its rating, and of what
# its rated neighbours make for each kW. The rest is heat, wiring, tilt and wakes.
LEAST_PERFORMANCE_RATIO, LEAST_OF_NEIGHBOURS = 0.75, 0.85
# A day under this share of a clear one is dead, and a usual day makes this share.
DEAD, USUAL_DAY = 0.004, {True: 0.7, False: 0.25}
# So long a calm that a turbine makes nothing at all is too rare to assume.
LONGEST_CALM_DAYS = 2


class Basis(IntEnum):
    NONE = 0
    SENSOR = 1
    NEIGHBOURS = 2
    HISTORY = 3


@dataclass(frozen=True)
class Readings:
    """A row for each DER of the baselines. NaN for one that has not reported."""

    kwh: Floats
    # By `Hourly` and hour.
    hourly: Floats
    # Whether the figures are beyond doubt, and so may be learned from.
    sound: Flags
    solar: Flags
    rated_kw: Floats
    latitude: Floats
    # Whether its sensor's series is irradiation times its rating, in kWh.
    rated_sensor: Flags

    def spread(self, rows: Indices, places: Indices, count: int) -> "Readings":
        """Those `rows`, put at `places` among `count` DERs."""

        def placed(values: Floats) -> Floats:
            absent = False if values.dtype == bool else np.nan
            spread = np.full((count, *values.shape[1:]), absent)
            spread[places] = values[rows]
            return spread

        return Readings(**{name: placed(values) for name, values in vars(self).items()})  # type: ignore[arg-type]


@dataclass(frozen=True)
class Estimate:
    """Of the whole day, in kWh. NaN where there is no basis."""

    kwh: Floats
    low: Floats
    high: Floats
    basis: Indices
    # Each hour's share of the day, and whether there was enough sun or wind in it to run.
    shares: Floats
    has_resource: Flags
    # The most that it makes in an hour, and what its sensor suggests for the day.
    size: Floats
    sensor: Floats

    def take(self, places: Indices) -> "Estimate":
        return Estimate(**{name: values[places] for name, values in vars(self).items()})


def advance(baselines: Baselines, day: int, readings: Readings, seasonal: bool) -> Estimate:
    """Estimates `day`, which must follow the last, and then learns from it."""
    with np.errstate(all="ignore"):
        return _Day(baselines, day, readings, seasonal).advance()


class _Day:
    def __init__(self, baselines: Baselines, day: int, readings: Readings, seasonal: bool) -> None:
        self.seasonal = seasonal
        self.baselines, self.day, self.readings = baselines, day, readings
        hourly = readings.hourly
        self.kwh, self.idle = hourly[:, Hourly.KWH], hourly[:, Hourly.IDLE]
        self.timed = np.isfinite(hourly[:, Hourly.READ, 0])
        # The hours with a reading and no event, and those of them with output.
        self.free = hourly[:, Hourly.READ] - hourly[:, Hourly.PLANNED :].sum(1)
        self.running = (self.free - self.idle).clip(0)
        self.peak = np.where(self.timed, self.kwh.max(1), readings.kwh)
        self.shape = history.clear_shape(baselines, readings.solar)
        self.capacity = history.capacity(
            baselines, day, self.peak, readings.solar, readings.latitude, readings.rated_kw
        )
        self.size = np.fmax(self.capacity.peak, np.fmax(highest(baselines.peaks), self.peak))
        self.witnesses = readings.sound & (readings.kwh > 0)
        self.grew = readings.solar & (self.peak > GROWN * self.capacity.peak)
        self.is_steady = is_steady = levels.is_steady(baselines)
        self.near, self.closeness = neighbours.best_neighbours(baselines, self.witnesses & is_steady)

    def advance(self) -> Estimate:
        baselines, readings = self.baselines, self.readings
        sensor, sensor_profile = self._sensor()
        profile, has_resource = self._profile(sensor_profile)
        shares = profile / profile.sum(1, keepdims=True)
        # What it would have made of the whole day, going by the hours in which it was seen to run.
        seen = (shares * (self.free - self.idle * has_resource).clip(0, 1)).sum(1)
        made = (self.kwh * (self.free > 0)).sum(1)
        whole = np.where(self.timed, np.where(seen >= LEAST_SEEN, made / seen, np.nan), readings.kwh)
        output = np.where(self.witnesses & (whole > 0), np.log(whole), np.nan)

        seen_near = np.where(self.closeness > 0, output[self.near], np.nan)
        by_neighbours = neighbours.track(baselines, self.day, self.near, seen_near, OWN, self.seasonal, ~self.grew[self.near])
        by_sensor = self._by_sensor(sensor)
        use_sensor = np.isfinite(by_sensor.expected) & (
            readings.rated_sensor | ~(by_neighbours.error < by_sensor.error)
        )
        usual = np.where(use_sensor, by_sensor.expected, by_neighbours.expected)
        error = np.where(use_sensor, by_sensor.error, by_neighbours.error)
        self.brightness = np.where(use_sensor, by_sensor.brightness, by_neighbours.brightness)
        error = np.sqrt(np.fmax(error**2, (error**2 + baselines.scatter / self.brightness) / 2))
        basis = np.where(use_sensor, Basis.SENSOR, Basis.NEIGHBOURS)

        # Until it is clear whether some have gained or the rest have lost, the range spans both.
        dissent = np.where(use_sensor, np.nan, by_neighbours.dissent)
        level = np.fmax(usual, dissent)
        margin = ERRORS * error + levels.seasonal_doubt(baselines, self.day, self.seasonal) / 2
        kwh = np.exp(level + baselines.decline)
        low, high = np.exp(usual + baselines.decline - margin), kwh * np.exp(margin)

        kwh, low, high, basis = self._held_to_ratings(kwh, low, high, basis, whole, sensor)
        kwh, low, high, basis = self._held_to_history(kwh, low, high, basis, np.where(seen >= LEAST_SEEN / 2, made / seen, np.nan))
        self._learn(output, np.where(self.is_steady, level, usual), error, sensor, use_sensor)
        size = np.where(self.timed, self.size, np.nan)
        return Estimate(kwh, low, high, basis, shares, has_resource, size, sensor)

    def _sensor(self) -> tuple[Floats, Floats]:
        """The sensor's whole day, and its hours. Those that it missed are filled by the shape."""
        suggested = self.readings.hourly[:, Hourly.SENSOR]
        read = np.nan_to_num(self.readings.hourly[:, Hourly.READ], nan=1).clip(0, 1)
        read = read * np.isfinite(suggested)
        level = np.nansum(suggested, 1) / (self.shape * read).sum(1) * self.timed
        profile = np.nan_to_num(suggested) + level[:, None] * self.shape * (1 - read)
        total = profile.sum(1)
        return np.where(total > 0, total, np.nan), profile

    def _by_sensor(self, sensor: Floats) -> Tracking:
        own = np.arange(len(sensor))[:, None]
        if np.isnan(sensor).all():
            return Tracking(sensor, sensor, sensor, sensor)
        return neighbours.track(self.baselines, self.day, own, np.log(sensor)[:, None], SENSOR, self.seasonal)

    def _profile(self, by_sensor: Floats) -> tuple[Floats, Flags]:
        """Output by hour as a share of the DER's size, and the hours in which it should run."""
        near, solar = self.near, self.readings.solar[:, None]
        weight = (self.closeness * self.timed[near])[..., None]
        # Only the units that ran show what there was to be had.
        of_size = np.nan_to_num(self.kwh / self.size[:, None])
        running, free = np.nan_to_num(self.running), np.nan_to_num(self.free)
        ran = (weight * running[near]).sum(1)
        share_running = ran / (weight * free[near]).sum(1)
        level = (weight * of_size[near]).sum(1) / ran * np.minimum(1, 2 * share_running)
        # An array that faces east, or is shaded at five, has hours of its own.
        their_shape = (weight * self.shape[near]).sum(1) / weight.sum(1)
        level = np.where(share_running == 0, 0, level) * (self.shape / their_shape).clip(max=2)
        alone = ~(np.nansum(level, 1) > 0)[:, None]
        own_level = np.where(free > 0, np.nan_to_num(of_size / running), np.nan)
        level = np.where(alone, own_level, level)
        is_stopped = np.where(alone, running == 0, share_running == 0) & (level == 0)
        level = self._bridged(level, is_stopped)
        known = np.isfinite(level)
        filler = np.nansum(level, 1) / (self.shape * known).sum(1)
        level = np.where(known, level, filler[:, None] * self.shape)
        sensed = ((by_sensor.sum(1) > 0) & self.timed)[:, None]
        rating = np.where(self.readings.rated_sensor, self.readings.rated_kw, 1)[:, None]
        level = np.where(alone & sensed, by_sensor / rating, level)
        # The hour of sunrise is partly dark, however bright it is on average.
        beside = np.minimum(np.roll(level, 1, 1), np.roll(level, -1, 1))
        has_resource = (level >= RESOURCE_FROM) & (~solar | (beside >= RESOURCE_FROM / 2))
        # A turbine's own minutes of output do not show that there was wind in the other minutes.
        has_resource &= solar | ~alone | sensed | (level >= SURE_RESOURCE)
        # With nothing at all to show the weather, only broad daylight is sure to be enough.
        is_lit = (self.shape >= BROAD_DAYLIGHT) & solar & self.baselines.shape.any(1)[:, None]
        blind = ~(level.sum(1) > 0)[:, None]
        return np.where(blind, self.shape, level), np.where(blind, is_lit, has_resource)

    def _bridged(self, level: Floats, is_stopped: Flags) -> Floats:
        """The weather does not go from plenty to nothing and back. So where all that could show
        it stood still, it is taken to have been like the poorer of the hours on either side."""
        solar, hours = self.readings.solar[:, None], np.arange(HOURS)
        is_lit = self.shape >= BROAD_DAYLIGHT
        shows = is_lit & (level > 0)
        weather = np.column_stack([level / self.shape, np.full(len(level), np.nan)])
        earlier = np.maximum.accumulate(np.where(shows, hours, -1), 1)
        later = np.minimum.accumulate(np.where(shows, hours, HOURS)[:, ::-1], 1)[:, ::-1]
        sides = [np.take_along_axis(weather, side, 1) for side in (earlier, later)]
        # Daylight is known to go on, so one side is enough for it.
        between = np.where(solar, np.fmin(*sides), np.minimum(*sides))
        is_bridged = is_stopped & (between >= SURE_RESOURCE) & (self.shape >= BROAD_DAYLIGHT / 2)
        return np.where(is_bridged, between * self.shape, level)

    def _held_to_ratings(
        self, kwh: Floats, low: Floats, high: Floats, basis: Indices, whole: Floats, sensor: Floats
    ) -> tuple[Floats, Floats, Floats, Indices]:
        """A unit that was weak from its first day has taught nothing better, but its rating tells."""
        readings = self.readings
        per_kw = np.where(self.witnesses, whole, np.nan) / readings.rated_kw
        of_near = median(np.where(self.closeness > 0, per_kw[self.near], np.nan))
        by_sensor = readings.rated_sensor & np.isfinite(sensor)
        full = np.where(by_sensor, sensor, of_near * readings.rated_kw)
        least = full * np.where(by_sensor, LEAST_PERFORMANCE_RATIO, LEAST_OF_NEIGHBOURS)
        # Until a ratio is learned, whatever lies between the least and the full figure is normal.
        first = np.clip(np.nan_to_num(whole, nan=np.inf), least, full)
        is_first = np.isnan(kwh) | (by_sensor & (basis != Basis.SENSOR))
        kwh, high = (np.where(is_first, first, np.fmax(each, least)) for each in (kwh, high))
        low = np.where(is_first, least, np.fmax(low, 0.95 * least))
        return kwh, low, high, np.where(by_sensor, Basis.SENSOR, basis)

    def _held_to_history(
        self, kwh: Floats, low: Floats, high: Floats, basis: Indices, whole: Floats
    ) -> tuple[Floats, Floats, Floats, Indices]:
        """For a lone DER, and for one whose neighbours have all stopped or weakened with it."""
        baselines, readings, capacity = self.baselines, self.readings, self.capacity
        solar, made = readings.solar, np.fmax(whole, readings.kwh)
        clear_day = capacity.peak * np.where(self.timed, self.shape.sum(1), 1)
        is_dead = readings.kwh <= DEAD * clear_day
        is_whole_day = ~self.timed | ((self.shape * self.free).sum(1) > self.shape.sum(1) / 2)
        counted = np.where(is_dead & is_whole_day, baselines.days_dead + 1, 0)
        baselines.days_dead[:] = np.where(is_whole_day, counted, baselines.days_dead)
        baselines.days_dead[np.isnan(readings.kwh)] = counted[np.isnan(readings.kwh)]
        is_stopped = is_dead & (solar | (baselines.days_dead > LONGEST_CALM_DAYS))

        usual_day = clear_day * np.where(solar, USUAL_DAY[True], USUAL_DAY[False])
        at_capacity = made / np.where(capacity.weakened, capacity.reached, 1)
        own = np.where(is_stopped, usual_day, at_capacity)
        own_low = np.where(is_stopped, usual_day / 5, 0.93 * at_capacity)
        # The shape holds each hour's best, which no single day quite reaches.
        own_high = np.fmax(own, 0.9 * clear_day)
        overrules = (basis == Basis.NEIGHBOURS) & capacity.weakened & (own_low > GROWN * high)
        use_own = np.isfinite(own * clear_day) & (np.isnan(kwh) | overrules)
        baselines.weakened_to[:] = np.where(capacity.weakened, capacity.reached, np.nan)
        kwh = np.where(use_own, own, kwh)
        basis = np.where(use_own, Basis.HISTORY, np.where(np.isnan(kwh), Basis.NONE, basis))
        return kwh, np.where(use_own, own_low, low), np.where(use_own, own_high, high), basis

    def _learn(
        self, output: Floats, expected: Floats, error: Floats, sensor: Floats, use_sensor: Flags
    ) -> None:
        baselines, readings = self.baselines, self.readings
        capacity = self.capacity
        surprise = output - expected
        clear_day = capacity.peak * np.where(self.timed, self.shape.sum(1), 1)
        own_best = levels.OwnBest(
            is_reached=readings.sound & (self.peak > FULL_POWER * capacity.peak) & ~capacity.weakened,
            grew=self.grew,
            is_far_exceeded=np.exp(expected + baselines.decline) > GROWN * clear_day,
            is_sure=capacity.is_sure,
        )
        error = np.where(np.isfinite(expected), error, np.nan)
        is_usual, shift = levels.follow_levels(baselines, self.day, surprise, error, own_best, self.seasonal)
        square = surprise**2 * self.brightness
        followed = np.where(np.isnan(baselines.scatter), square, 0.9 * baselines.scatter + 0.1 * square)
        baselines.scatter[:] = np.where(is_usual & np.isfinite(square), followed, baselines.scatter)
        is_usual &= np.isfinite(output)
        sound_output = np.where(is_usual, output, expected + shift)
        push(baselines.days, self.day)
        push(baselines.output, np.column_stack([sound_output, np.log(sensor)]))
        push(baselines.weight, np.where(is_usual, 1, FAULTY_DAY_WEIGHT))
        if not self.day - baselines.block_days[-1] < BLOCK_DAYS:
            block = neighbours.block_output(baselines)
            block[:, OWN] += baselines.decline
            push(baselines.blocks, block)
            push(baselines.block_days, self.day)
        own = np.arange(len(output))[:, None]
        declines = (
            neighbours.slow_decline(baselines, self.day, *witnesses, self.seasonal)
            for witnesses in ((own, use_sensor[:, None], SENSOR), (self.near, self.closeness > 0, OWN))
        )
        baselines.decline[:] = np.where(
            np.isfinite(expected), np.where(use_sensor, *declines), baselines.decline
        )

        peak = np.where(readings.sound, self.peak, np.nan)
        hours = np.where(readings.sound, _span_of(self._lit()), np.nan)
        history.learn_own_day(baselines, self.day, peak, self.kwh, hours, readings.latitude, self.is_steady & ~capacity.weakened & np.isnan(baselines.surprises[:, -1]))

    def _lit(self) -> Floats:
        """How much of each hour had daylight. Some meters read a little all through the night."""
        above_night = self.kwh - self.kwh.min(1, keepdims=True)
        return np.asarray(np.minimum(self.running, above_night / (DAWN * self.peak[:, None])) * (above_night > DAWN * self.peak[:, None] / 8))


def _span_of(running: Floats) -> Floats:
    """The hours from a day's first output to its last, whatever stops lay between."""
    has_output = running > 0
    first, last = has_output.argmax(1), HOURS - 1 - has_output[:, ::-1].argmax(1)
    rows = np.arange(len(running))
    span = last - first - 1 + running[rows, first] + running[rows, last]
    # A clock that is far from the sun's time splits the daylight at midnight.
    return np.asarray(np.where(has_output[:, 0] | (last == first), running.sum(1), span))
