"""What each DER should have made on a day, by the best evidence there is, and what the day teaches.

The estimate uses only earlier days and the other DERs' readings of this day. So days can be taken
night by night or all at once, with the same result.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from dertrust.expectation import history, levels, neighbours
from dertrust.expectation.arrays import Flags, Floats, Indices, filled, median, push
from dertrust.expectation.baselines import BLOCK_DAYS, Baselines
from dertrust.expectation.day import GROWN, Day, Readings
from dertrust.expectation.hours import hourly_shares, sensor_by_hour
from dertrust.expectation.neighbours import OWN, SENSOR, Tracking

# The bounds of an expectation lie this many usual errors from it: each holds 19 times in 20.
ERRORS = 1.65
# A whole day is learned from a part of it only if that held this much of its energy.
LEAST_SEEN = 0.6
FAULTY_DAY_WEIGHT = 0.03
# The share of its best hour under such a sun at which a DER is at full power.
FULL_POWER = 0.9
# A day that is low, though no surprise, may be the first of a small loss. Beyond this share and one
# usual error it is learned as if it were no lower, and with little weight.
LOW_DAY, LOW_DAY_WEIGHT = 0.03, 0.3
# The least that a sound unit makes: of its sensor's irradiation times its rating, and of what
# its rated neighbours make for each kW. The rest is heat, wiring, tilt and wakes.
LEAST_PERFORMANCE_RATIO, LEAST_OF_NEIGHBOURS = 0.75, 0.85
# Irradiation times the rating is scaled to the plant once the two have this many days in common.
SCALING_DAYS = 7
# A day under this share of a clear one is dead.
DEAD = 0.004
# The share of a day at full power that a usual day makes, in the sun and in the wind.
USUAL_SUN, USUAL_WIND = 0.7, 0.25
# A longer calm, in which a turbine makes nothing at all, is too rare to assume.
LONGEST_CALM_DAYS = 2


class Basis(IntEnum):
    NONE = 0
    SENSOR = 1
    NEIGHBOURS = 2
    HISTORY = 3


class Expected(NamedTuple):
    """Of the whole day, in kWh. NaN where there is no basis."""

    kwh: Floats
    low: Floats
    high: Floats
    basis: Indices

    def replaced(self, where: Flags, other: Expected) -> Expected:
        return Expected(*(np.where(where, new, old) for new, old in zip(other, self, strict=True)))


@dataclass(frozen=True)
class Estimate:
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
    # Whether it has made nothing for longer than the weather could explain.
    is_stopped: Flags

    def take(self, places: Indices) -> Estimate:
        return Estimate(**{name: values[places] for name, values in vars(self).items()})


@np.errstate(all="ignore")
def advance(baselines: Baselines, number: int, readings: Readings, seasonal: bool) -> Estimate:
    """Estimates a day, which must follow the last, and then learns from it."""
    day = Day(baselines, number, readings, seasonal)
    sensor_hours = sensor_by_hour(day)
    sensor = np.where(sensor_hours.sum(1) > 0, sensor_hours.sum(1), np.nan)
    shares, has_resource = hourly_shares(day, sensor_hours)
    # What it would have made of the whole day, going by the hours in which it was seen to run.
    seen = (shares * (day.free - day.idle * has_resource).clip(0, 1)).sum(1)
    seen = np.where(day.timed, seen, 1)
    made = np.where(day.timed, (day.kwh * (day.free > 0)).sum(1), readings.kwh) / seen
    whole = np.where(seen >= LEAST_SEEN, made, np.nan)
    output = np.where(day.generated & (whole > 0), np.log(whole), np.nan)

    tracking, by_sensor = _best_tracking(day, output, sensor)
    expected = _held_to_ratings(day, _tracked(day, tracking, by_sensor), whole, sensor)
    is_stopped = _count_dead_days(day)
    expected = _held_to_history(
        day, expected, np.where(seen >= LEAST_SEEN / 2, made, 0), is_stopped
    )

    _learn_ratios(day, tracking, by_sensor, output, sensor)
    _learn_own_history(day)
    size = np.where(day.timed, day.size, np.nan)
    return Estimate(*expected, shares, has_resource, size, sensor, is_stopped)


def _best_tracking(day: Day, output: Floats, sensor: Floats) -> tuple[Tracking, Flags]:
    """By the neighbours or the sensor, whichever errs less; and where it is by the sensor."""
    baselines, near = day.baselines, day.near
    today = np.where(day.closeness > 0, output[near], np.nan)
    best = neighbours.track(baselines, day.number, near, today, OWN, day.seasonal, ~day.grew[near])
    by_sensor = np.zeros(len(sensor), bool)
    if np.isfinite(sensor).any():
        own, suggested = np.arange(len(sensor))[:, None], np.log(sensor)[:, None]
        sensed = neighbours.track(baselines, day.number, own, suggested, SENSOR, day.seasonal)
        is_better = day.readings.rated_sensor | ~(best.error < sensed.error)
        by_sensor = np.isfinite(sensed.expected) & is_better
        best = Tracking(*(np.where(by_sensor, *pair) for pair in zip(sensed, best, strict=True)))
    # The errors that it has really had count too, where they are larger.
    lately = (best.error**2 + baselines.scatter / best.brightness) / 2
    return best._replace(error=np.sqrt(np.fmax(best.error**2, lately))), by_sensor


def _tracked(day: Day, tracking: Tracking, by_sensor: Flags) -> Expected:
    """Until it is clear whether some have gained or the rest have lost, the range spans both."""
    season = levels.seasonal_doubt(day.baselines, day.number, day.seasonal)
    margin, decline = ERRORS * tracking.error + season / 2, day.baselines.decline
    kwh = np.exp(np.fmax(tracking.expected, tracking.dissent) + decline)
    low = np.exp(tracking.expected + decline - margin)
    basis = np.select([np.isnan(kwh), by_sensor], [Basis.NONE, Basis.SENSOR], Basis.NEIGHBOURS)
    return Expected(kwh, low, kwh * np.exp(margin), basis)


def _held_to_ratings(day: Day, expected: Expected, whole: Floats, sensor: Floats) -> Expected:
    """A unit that was weak from its first day has taught nothing better, but its rating tells."""
    rated_kw = day.rated_kw
    if np.isnan(rated_kw).all():
        return expected
    per_kw = np.where(day.generated, whole, np.nan) / rated_kw
    of_near = median(np.where(day.closeness > 0, per_kw[day.near], np.nan))
    # With no neighbour of its own, a unit that has never run is set against the whole fleet.
    never_ran = (day.readings.kwh == 0) & np.isnan(expected.kwh) & ~(day.size > 0)
    never_ran &= day.readings.solar | (day.baselines.days_dead >= LONGEST_CALM_DAYS)
    of_near = np.where(never_ran & np.isnan(of_near), median(per_kw), of_near)
    by_sensor = day.readings.rated_sensor & np.isfinite(sensor * rated_kw)
    full = np.where(by_sensor, sensor, of_near * rated_kw)
    least = full * np.where(by_sensor, LEAST_PERFORMANCE_RATIO, LEAST_OF_NEIGHBOURS)
    kwh, low, high, basis = expected
    held = Expected(np.fmax(kwh, least), np.fmax(low, 0.95 * least), np.fmax(high, least), basis)
    # Until a ratio is learned, whatever lies between the least and the full figure is normal.
    first = np.where(by_sensor, full, np.clip(filled(whole, np.inf), least, full))
    compared = np.isfinite(day.baselines.output.sum(1)).sum(1)
    is_scaled = (basis == Basis.SENSOR) & (compared >= SCALING_DAYS)
    is_first = np.where(by_sensor, ~is_scaled, np.isnan(kwh) & np.isfinite(full))
    by_rating = np.where(by_sensor, Basis.SENSOR, Basis.NEIGHBOURS)
    first_low = np.fmin(first, np.fmax(low, least))
    return held.replaced(is_first, Expected(first, first_low, first, by_rating))


def _count_dead_days(day: Day) -> Flags:
    """Gives the DERs that have made nothing for longer than the weather could explain."""
    kwh, dead_days = day.readings.kwh, day.baselines.days_dead
    is_dead = kwh <= DEAD * filled(day.clear_day)
    dead_days[day.was_watched] = np.where(is_dead, dead_days + 1, 0)[day.was_watched]
    return np.asarray(is_dead & (day.readings.solar | (dead_days > LONGEST_CALM_DAYS)))


def _held_to_history(day: Day, expected: Expected, made: Floats, is_stopped: Flags) -> Expected:
    """For a lone DER, and for one whose neighbours have all stopped or weakened with it."""
    capacity = day.capacity
    usual_day = day.clear_day * np.where(day.readings.solar, USUAL_SUN, USUAL_WIND)
    at_capacity = np.fmax(made, day.readings.kwh) / np.where(capacity.weakened, capacity.reached, 1)
    kwh = np.where(is_stopped, usual_day, at_capacity)
    low = np.where(is_stopped, usual_day / 5, 0.93 * at_capacity)
    # The shape holds each hour's best, which no single day quite reaches.
    high = np.fmax(kwh, 0.9 * np.fmax(day.clear_day, day.best_day))
    overrules = (
        (expected.basis == Basis.NEIGHBOURS) & capacity.weakened & (low > GROWN * expected.high)
    )
    is_used = np.isfinite(kwh * day.clear_day) & (np.isnan(expected.kwh) | overrules)
    # Neighbours cannot vouch for it while they may all have lost as much.
    share_suspect = (day.closeness * capacity.is_suspect[day.near]).sum(1) / day.closeness.sum(1)
    is_open = (expected.basis == Basis.NEIGHBOURS) & capacity.is_suspect & (share_suspect > 0.5)
    expected = expected._replace(
        high=np.where(is_open, np.fmax(expected.high, high), expected.high)
    )
    return expected.replaced(is_used, Expected(kwh, low, high, np.full(len(kwh), Basis.HISTORY)))


def _learn_ratios(
    day: Day, tracking: Tracking, by_sensor: Flags, output: Floats, sensor: Floats
) -> None:
    baselines, capacity = day.baselines, day.capacity
    # Dissent can find a loss. Once that is known, following it would only push the past upwards.
    expected = np.fmax(tracking.expected, np.where(day.is_steady, tracking.dissent, np.nan))
    surprise = output - expected
    is_full = day.readings.sound & (day.peak > FULL_POWER * capacity.most) & ~capacity.weakened
    own_best = levels.OwnBest(
        is_reached=is_full,
        grew=day.grew,
        is_far_exceeded=np.exp(expected + baselines.decline) > GROWN * day.best_day,
    )
    error = np.where(np.isfinite(expected), tracking.error, np.nan)
    is_usual, shift = levels.follow_levels(
        baselines, day.number, surprise, error, own_best, day.seasonal
    )
    is_usual &= np.isfinite(output) & ~day.readings.abnormal
    square, scatter = surprise**2 * tracking.brightness, baselines.scatter
    followed = np.where(np.isnan(scatter), square, 0.9 * scatter + 0.1 * square)
    scatter[:] = np.where(is_usual & np.isfinite(square), followed, scatter)

    floor = expected - np.fmax(LOW_DAY, error) if day.seasonal else np.full_like(output, np.nan)
    sound_output = np.where(is_usual, np.fmax(output, floor), expected + shift)
    push(baselines.days, day.number)
    push(baselines.output, np.column_stack([sound_output, np.log(sensor)]))
    push(
        baselines.weight,
        np.where(is_usual, np.where(output < floor, LOW_DAY_WEIGHT, 1), FAULTY_DAY_WEIGHT),
    )
    if not day.number - baselines.block_days[-1] < BLOCK_DAYS:
        block = neighbours.block_output(baselines)
        block[:, OWN] += baselines.decline
        push(baselines.blocks, block)
        push(baselines.block_days, day.number)
    _learn_decline(day, by_sensor, np.isfinite(expected))


def _learn_decline(day: Day, by_sensor: Flags, is_tracked: Flags) -> None:
    baselines, own = day.baselines, np.arange(len(by_sensor))[:, None]
    witnesses = ((day.near, day.closeness > 0, OWN), (own, by_sensor[:, None], SENSOR))
    for each, is_used in zip(witnesses, (is_tracked & ~by_sensor, by_sensor), strict=True):
        if is_used.any():
            decline = neighbours.slow_decline(baselines, day.number, *each, day.seasonal)
            baselines.decline[is_used] = decline[is_used]


def _learn_own_history(day: Day) -> None:
    baselines, capacity, sound = day.baselines, day.capacity, day.readings.sound
    baselines.weakened_to[:] = np.where(capacity.weakened, capacity.reached, np.nan)
    hours = np.where(sound, history.hours_of_light(day.kwh, day.running), np.nan)
    history.learn_day(baselines, np.where(sound, day.peak, np.nan), day.kwh, hours)
    # While a DER is at a new level, its old best is what shows whether that is a gain or a loss.
    is_settled = day.is_steady & np.isnan(baselines.surprises[:, -1]) & ~day.readings.abnormal
    history.learn_best(baselines, day.number, day.readings.latitude, is_settled, capacity)
