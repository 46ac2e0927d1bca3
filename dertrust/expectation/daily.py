"""One day for a whole fleet: what each DER should have made, and what the day teaches.

The estimate uses only earlier days and the other DERs' readings of this day. So days can be taken
night by night or all at once, with the same result.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from dertrust.core.hourly import HOURS, Hourly
from dertrust.expectation import history, neighbours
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

# The bounds of an expectation lie this many usual errors from it.
ERRORS = 2.0
# A day that is further off than both of these is not learned from: a share, and usual errors.
SURPRISE, SURPRISING_ERRORS = 0.1, 3.5
# A loss or a repair is believed sooner than a gain, which could as well be the neighbours' loss.
LOSS_DAYS = 3
FAULTY_DAY_WEIGHT = 0.03
# A whole day is worked out from a part of it only if that held this much of its energy.
LEAST_SEEN = 0.6
# From this share of its size an idle DER should have been running.
RESOURCE_FROM = 0.05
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


def advance(baselines: Baselines, day: int, readings: Readings) -> Estimate:
    """Estimates `day`, which must follow the last, and then learns from it."""
    with np.errstate(all="ignore"):
        return _Day(baselines, day, readings).advance()


class _Day:
    def __init__(self, baselines: Baselines, day: int, readings: Readings) -> None:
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
        self.near, self.closeness = neighbours.best_neighbours(baselines, self.witnesses)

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

        healthy = np.where(self.closeness > 0, (output - baselines.health)[self.near], np.nan)
        by_neighbours = neighbours.track(baselines, self.day, self.near, healthy, OWN)
        by_sensor = self._by_sensor(sensor)
        use_sensor = np.isfinite(by_sensor.expected) & (
            readings.rated_sensor | ~(by_neighbours.error < by_sensor.error)
        )
        usual = np.where(use_sensor, by_sensor.expected, by_neighbours.expected)
        error = np.where(use_sensor, by_sensor.error, by_neighbours.error)
        error = np.sqrt(np.fmax(error**2, (error**2 + baselines.scatter) / 2))
        basis = np.where(use_sensor, Basis.SENSOR, Basis.NEIGHBOURS)

        # One neighbour far above the rest has gained, or the rest have lost. If it is having just
        # the clear day that it always has, it is the rest.
        dissent = np.where(use_sensor, np.nan, by_neighbours.dissent)
        of_clear_day = (self.peak / self.capacity.peak)[by_neighbours.dissenter]
        dissent[(of_clear_day > 1.15) | (baselines.health[by_neighbours.dissenter] < 0)] = np.nan
        level = np.where(np.isfinite(dissent) & (of_clear_day > 0.8), dissent, usual)
        kwh = np.exp(level + baselines.decline)
        low = np.exp(usual + baselines.decline - ERRORS * error)
        high = np.exp(np.fmax(usual, dissent) + baselines.decline + ERRORS * error)

        kwh, low, high, basis = self._held_to_ratings(kwh, low, high, basis, whole, sensor)
        kwh, low, high, basis = self._held_to_history(kwh, low, high, basis, whole)
        is_unclear = np.isfinite(dissent) & (level < dissent)
        self._learn(np.where(is_unclear, np.nan, output), level, error, sensor, use_sensor)
        size = np.where(self.timed, self.size, np.nan)
        return Estimate(kwh, low, high, basis, shares, has_resource, size, sensor)

    def _sensor(self) -> tuple[Floats, Floats]:
        """The sensor's whole day, and its hours. Those that it missed are filled by the shape."""
        suggested = self.readings.hourly[:, Hourly.SENSOR]
        read = np.where(self.timed[:, None], self.readings.hourly[:, Hourly.READ].clip(0, 1), 1)
        read = read * np.isfinite(suggested)
        level = np.nansum(suggested, 1) / (self.shape * read).sum(1)
        profile = np.nan_to_num(suggested) + level[:, None] * self.shape * (1 - read)
        total = profile.sum(1)
        return np.where(total > 0, total, np.nan), profile

    def _by_sensor(self, sensor: Floats) -> Tracking:
        own = np.arange(len(sensor))[:, None]
        if np.isnan(sensor).all():
            return Tracking(sensor, sensor, sensor, own[:, 0], own[:, 0])
        return neighbours.track(self.baselines, self.day, own, np.log(sensor)[:, None], SENSOR)

    def _profile(self, by_sensor: Floats) -> tuple[Floats, Flags]:
        """Output by hour as a share of the DER's size, and the hours in which it should run."""
        near, solar = self.near, self.readings.solar[:, None]
        weight = (self.closeness * self.timed[near])[..., None]
        # Only the neighbours that ran show what there was to be had.
        of_size = np.nan_to_num(self.kwh / self.size[:, None])
        running, free = np.nan_to_num(self.running), np.nan_to_num(self.free)
        ran = (weight * running[near]).sum(1)
        share_running = ran / (weight * free[near]).sum(1)
        level = (weight * of_size[near]).sum(1) / ran * np.minimum(1, 2 * share_running)
        # An array that faces east, or is shaded at five, has hours of its own.
        their_shape = (weight * self.shape[near]).sum(1) / weight.sum(1)
        level = np.where(share_running == 0, 0, level) * (self.shape / their_shape).clip(max=2)
        alone = ~(np.nansum(level, 1) > 0)
        own_level = self.shape * (self.peak / self.size)[:, None]
        known = np.isfinite(level)
        filler = np.nansum(level, 1) / (self.shape * known).sum(1)
        level = np.where(known, level, filler[:, None] * self.shape)
        sensed = (by_sensor.sum(1) > 0) & self.timed
        level = np.where((alone & sensed)[:, None], by_sensor, level)
        # The hour of sunrise is partly dark, however bright it is on average.
        beside = np.minimum(np.roll(level, 1, 1), np.roll(level, -1, 1))
        has_resource = (level >= RESOURCE_FROM) & (~solar | (beside >= RESOURCE_FROM / 2))
        # With nothing to show the weather, a dull day may have hours too dark for any output.
        is_lit = (self.shape >= BROAD_DAYLIGHT) & ~((own_level > 0) & (own_level < 0.2))
        blind = (alone & ~sensed)[:, None]
        is_lit &= solar & self.baselines.shape.any(1)[:, None]
        return np.where(blind, self.shape, level), np.where(blind, is_lit, has_resource)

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
        overrules = (basis == Basis.NEIGHBOURS) & capacity.weakened & (own_low > high)
        use_own = np.isfinite(own * clear_day) & (np.isnan(kwh) | overrules)
        baselines.weakened[:] = capacity.weakened
        kwh = np.where(use_own, own, kwh)
        basis = np.where(use_own, Basis.HISTORY, np.where(np.isnan(kwh), Basis.NONE, basis))
        return kwh, np.where(use_own, own_low, low), np.where(use_own, own_high, high), basis

    def _learn(
        self, output: Floats, expected: Floats, error: Floats, sensor: Floats, use_sensor: Flags
    ) -> None:
        baselines, readings = self.baselines, self.readings
        surprise = output - baselines.health - expected
        tolerance = np.maximum(SURPRISE, SURPRISING_ERRORS * error)
        is_surprise = np.abs(surprise) > tolerance
        square = np.minimum(np.abs(surprise), tolerance) ** 2
        scatter = np.where(np.isnan(baselines.scatter), square, 0.9 * baselines.scatter + 0.1 * square)
        baselines.scatter[:] = np.where(np.isfinite(surprise) & ~is_surprise, scatter, baselines.scatter)
        self._follow_shifts(surprise, is_surprise, tolerance)

        # A DER with a known loss is not learned from on a day when nothing can confirm its level.
        is_usual = np.isfinite(output) & ~is_surprise
        sound_output = np.where(is_usual, output - baselines.health, expected)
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
            neighbours.slow_decline(baselines, self.day, *witnesses, readings.solar)
            for witnesses in ((own, use_sensor[:, None], SENSOR), (self.near, self.closeness > 0, OWN))
        )
        baselines.decline[:] = np.where(
            np.isfinite(expected), np.where(use_sensor, *declines), baselines.decline
        )

        peak = np.where(readings.sound, self.peak, np.nan)
        hours = np.where(readings.sound, _span_of(self.running), np.nan)
        history.learn_own_day(baselines, self.day, peak, self.kwh, hours, readings.latitude)

    def _follow_shifts(self, surprise: Floats, is_surprise: Flags, tolerance: Floats) -> None:
        """Days in a row at one new level are a lasting loss, a repair or a gain.

        A loss goes into `health`, and the ratios go on following the season beneath it. A gain
        raises the DER's whole past, as if it had always been that large.
        """
        baselines = self.baselines
        surprises, is_judged = baselines.surprises, np.isfinite(surprise)
        surprises[is_judged & ~(is_surprise & (surprise * surprises[:, -1] > 0))] = np.nan
        moved = surprises[is_surprise]
        push(moved, surprise[is_surprise])
        surprises[is_surprise] = moved

        last = surprises[:, -LOSS_DAYS:]
        shift = np.where(np.ptp(last, axis=1) < tolerance, median(last), np.nan)
        health = baselines.health + shift
        is_gain = (health > SURPRISE) & (baselines.health == 0)
        is_believed = np.isfinite(shift) & (~is_gain | np.isfinite(surprises[:, 0]))
        # After a repair, what little is left over is the error of having followed the season.
        rescale = np.where(is_believed & (health > -SURPRISE), health, 0)
        baselines.health[is_believed] = (health - rescale)[is_believed]
        baselines.output[:, OWN] += rescale[:, None]
        # A gain first makes good a slow decline, as when soiled panels are washed.
        regained = np.minimum(rescale.clip(0), baselines.decline)
        baselines.decline -= regained
        baselines.blocks[:, OWN] += (rescale - regained)[:, None]
        surprises[is_believed] = np.nan


def _span_of(running: Floats) -> Floats:
    """The hours from a day's first output to its last, whatever stops lay between."""
    has_output = running > 0
    first, last = has_output.argmax(1), HOURS - 1 - has_output[:, ::-1].argmax(1)
    rows = np.arange(len(running))
    span = last - first - 1 + running[rows, first] + running[rows, last]
    # A clock that is far from the sun's time splits the daylight at midnight.
    return np.asarray(np.where(has_output[:, 0] | (last == first), running.sum(1), span))
