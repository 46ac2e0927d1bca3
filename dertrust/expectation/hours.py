"""How the day's sun or wind fell among its hours, so that a stop's hours and losses come out."""

import numpy as np

from dertrust.core.hourly import HOURS, Hourly
from dertrust.expectation import history
from dertrust.expectation.arrays import Flags, Floats, filled, median, picked
from dertrust.expectation.day import Day

# From this share of its size an idle DER should have been running.
RESOURCE_FROM = 0.05
# At this share there is so much sun or wind that it cannot be gone in the next hour.
SURE_RESOURCE = 0.2
# With nothing to show the weather, only a stop under this much of the noon sun is sure to be one.
BROAD_DAYLIGHT = 0.4
# For an array that has never run, and has no neighbour that does: light wherever people live.
MIDDAY = (np.arange(HOURS) >= 11) & (np.arange(HOURS) < 15)


def sensor_by_hour(day: Day) -> Floats:
    """What the sensor suggests. The hours that it missed are filled by the clear day's shape."""
    suggested = day.readings.hourly[:, Hourly.SENSOR]
    if np.isnan(suggested).all():
        return suggested
    read = filled(day.readings.hourly[:, Hourly.READ], 1).clip(0, 1)
    read = read * np.isfinite(suggested)
    weather = np.nansum(suggested, 1) / (day.shape * read).sum(1) * day.timed
    whole = filled(suggested) + weather[:, None] * day.shape * (1 - read)
    # A sensor that has failed for most of the hours in which the DER reported is no witness.
    reported = (day.shape * day.readings.hourly[:, Hourly.READ].clip(0, 1)).sum(1)
    return np.where(((day.shape * read).sum(1) < reported / 2)[:, None], np.nan, whole)


def hourly_shares(day: Day, sensor: Floats) -> tuple[Floats, Flags]:
    """Each hour's share of what the DER should have made, and whether it should have run then."""
    readings, solar = day.readings, day.readings.solar[:, None]
    level, alone = _level_of_those_running(day)
    sensed = ((sensor.sum(1) > 0) & day.timed)[:, None]
    rating = np.where(readings.rated_sensor, readings.rated_kw, 1)[:, None]
    level = np.where(alone & sensed, sensor / rating, level)
    # The hour of sunrise is partly dark, however bright it is on average.
    beside = np.minimum(np.roll(level, 1, 1), np.roll(level, -1, 1))
    has_resource = (level >= RESOURCE_FROM) & (~solar | (beside >= RESOURCE_FROM / 2))
    # A turbine's own minutes of output do not show that there was wind in the other minutes.
    has_resource &= solar | ~alone | sensed | (level >= SURE_RESOURCE)
    has_resource &= ~_ran_all_day(day)[:, None] | ~(day.idle > 0)
    if (blind := ~(level.sum(1, keepdims=True) > 0)).any():
        level = np.where(blind, day.shape, level)
        has_resource = np.where(blind, _surely_had_resource(day), has_resource)
    return level / level.sum(1, keepdims=True), has_resource


def _ran_all_day(day: Day) -> Flags:
    """An array that ran without a break for as long as it usually does has not stopped. If others
    ran while it was dark, its clock or theirs has been moved."""
    hours = history.hours_of_light(day.kwh, day.running)
    usual = median(day.baselines.daylight[:, -history.WATCHED_DAYS :])
    is_unbroken = day.running.sum(1) >= history.span(day.running) - 0.1
    return np.asarray(day.readings.solar & is_unbroken & (hours > usual - 0.75))


def _level_of_those_running(day: Day) -> tuple[Floats, Flags]:
    """By hour, as a share of the DER's size; and whether it has only its own hours to go by."""
    near, weight = day.near, day.closeness * day.timed[day.near]
    running, free = filled(day.running), filled(day.free)
    # An idle meter may still read a little.
    of_size = np.where(running > 0, filled(day.kwh / day.size[:, None]), 0)
    ran = np.vecmat(weight, running[near])
    share_running = ran / np.vecmat(weight, free[near])
    level = np.vecmat(weight, of_size[near]) / ran * np.minimum(1, 2 * share_running)
    # An array that faces east, or is shaded at five, has hours of its own.
    their_shape = np.vecmat(weight, day.shape[near]) / weight.sum(1, keepdims=True)
    level = np.where(share_running == 0, 0, level) * (day.shape / their_shape).clip(max=2)

    alone = ~(np.nansum(level, 1, keepdims=True) > 0)
    level = np.where(alone, np.where(free > 0, filled(of_size / running), np.nan), level)
    is_stopped = np.where(alone, running == 0, share_running == 0) & (level == 0)
    level = _bridged(day, level, is_stopped)
    known = np.isfinite(level)
    weather = np.nansum(level, 1) / (day.shape * known).sum(1)
    return np.where(known, level, weather[:, None] * day.shape), alone


def _bridged(day: Day, level: Floats, is_stopped: Flags) -> Floats:
    """The weather does not go from plenty to nothing and back. So where all that could show it
    stood still, it is taken to have been like the poorer of the hours on either side."""
    hours, shows = np.arange(HOURS), (day.shape >= BROAD_DAYLIGHT) & (level > 0)
    weather = np.column_stack([level / day.shape, np.full(len(level), np.nan)])
    earlier = np.maximum.accumulate(np.where(shows, hours, -1), 1)
    later = np.minimum.accumulate(np.where(shows, hours, HOURS)[:, ::-1], 1)[:, ::-1]
    sides = [picked(weather, side) for side in (earlier, later)]
    # Daylight is known to go on, so one side is enough for it.
    between = np.where(day.readings.solar[:, None], np.fmin(*sides), np.minimum(*sides))
    is_bridged = is_stopped & (between >= SURE_RESOURCE) & (day.shape >= BROAD_DAYLIGHT / 2)
    return np.where(is_bridged, between * day.shape, level)


def _surely_had_resource(day: Day) -> Flags:
    """For a DER that made nothing, and that no neighbour is known to track."""
    solar, has_run = day.readings.solar[:, None], day.baselines.shape.any(1, keepdims=True)
    others = day.generated & day.timed
    fleet_level = np.nansum(day.kwh[others] / day.size[others, None], 0) / others.sum()
    unknown = fleet_level >= SURE_RESOURCE if others.any() else solar & MIDDAY
    return np.where(has_run, solar & (day.shape >= BROAD_DAYLIGHT), unknown)
