"""What a DER's own past shows, with nothing to tell the weather: its clear day, and its capacity.

A dull day is no fault. But within two weeks the sun nearly always comes out, and a solar unit's
best hour then reaches what it has reached before under a sun of that height.
"""

from dataclasses import dataclass

import numpy as np

from dertrust.core.hourly import HOURS
from dertrust.expectation.arrays import Flags, Floats, filled, highest, picked, push
from dertrust.expectation.baselines import WEEKS, Baselines, declination

# After the first of these with no bright hour a loss is suspected, and after the second it is sure.
SUSPECT_DAYS, WATCHED_DAYS = 5, 14
# Shares of its capacity: under the first it has weakened, and over the second it has recovered.
WEAK, RECOVERED = 0.68, 0.8
# Clear days all reach one ceiling, where the best days of a dull spell differ.
# A turbine's ceiling is its controller's limit, which is exact.
CEILING_DAYS, SAME_CEILING = 3, {True: 0.88, False: 0.99}
# A best hour this many times those of the two weeks before is a repair.
JUMP = 1.3
# No dull spell lasts this long.
LONGEST_DULL_DAYS = 35
# A calm one may, so a turbine must have stayed under this share on all the remembered days.
CALM_SPELL = 0.52
# A low sun shines through more air, so output falls faster than its height alone would have it.
AIR_MASS_POWER = 1.15
# Where neither the readings nor the fleet file show the length of the day, the worst is assumed.
FURTHEST_LATITUDE = np.radians(55)
# The least share of its rating that a sound array reaches with the sun overhead.
LEAST_OF_RATING = 0.7
# An hour with this share of the day's peak had light throughout.
DAWN = 0.04
# How much of a clear day's shape, and of a week's best, is left after a day.
SHAPE_MEMORY, AGEING = 0.97, 0.9985


@dataclass(frozen=True)
class Capacity:
    # The best hour of a clear day today, in kWh; for daily totals, the day. NaN while unknown.
    peak: Floats
    # The share of that which it has lately reached, and whether a loss is sure from that.
    reached: Floats
    weakened: Flags
    is_suspect: Flags
    # `peak` is the least that a sound DER reaches, and this the most. NaN while that is unknown.
    most: Floats


def clear_shape(baselines: Baselines, solar: Flags) -> Floats:
    """Each hour as a share of the peak. It has one summit, so a daily stop leaves no notch."""
    shape = baselines.shape
    noon = np.angle(shape @ np.exp(2j * np.pi * np.arange(HOURS) / HOURS)) / (2 * np.pi) * HOURS
    from_midnight = (np.arange(HOURS) + np.rint(noon).astype(int)[:, None] + HOURS // 2) % HOURS
    day = picked(shape, from_midnight)
    rising, falling = np.maximum.accumulate(day, 1), np.maximum.accumulate(day[:, ::-1], 1)
    smooth = np.empty_like(shape)
    np.put_along_axis(smooth, from_midnight, np.minimum(rising, falling[:, ::-1]), 1)
    return np.where((solar & shape.any(1))[:, None], smooth, 1.0)


def capacity(
    baselines: Baselines, day: int, peak: Floats, solar: Flags, latitude: Floats, rated_kw: Floats
) -> Capacity:
    """`peak` is today's. `latitude` and `rated_kw` are NaN where the fleet file gives none."""
    timed = np.isfinite(highest(baselines.daylight))
    sun = _sun_height(baselines, day, latitude)
    lower = np.minimum(1, sun[:, None] / baselines.best_suns) ** AIR_MASS_POWER
    lower = np.where(np.isnan(lower), _worst_season(baselines, day), lower)
    # A day's total also shrinks with the length of the day.
    lower = lower ** np.where(timed, 1, 1.5)[:, None]
    best = highest(baselines.best_peaks * np.where(solar[:, None], lower, 1))
    # The height of the sun is known only up to the cosine of the latitude, which is taken as 60°.
    by_rating = LEAST_OF_RATING * rated_kw * (filled(np.cos(latitude), 0.5) * sun)
    best = np.where(timed & solar, np.fmax(best, by_rating.clip(max=rated_kw)), best)

    peaks = np.column_stack([baselines.peaks, peak])
    # Dead days say nothing of the weather, so they neither fill the two weeks nor end a loss.
    is_among = np.cumsum((peaks > 0)[:, ::-1], axis=1)[:, ::-1]
    lately = np.where((peaks > 0) & (is_among <= WATCHED_DAYS), peaks, np.nan)
    reached = np.where(is_among[:, 0] >= WATCHED_DAYS, highest(lately) / best, np.nan)
    same = np.where(solar, SAME_CEILING[True], SAME_CEILING[False])
    has_ceiling = highest(lately, CEILING_DAYS) >= same * highest(lately)
    least = np.where(solar, WEAK, np.where(timed, CALM_SPELL, 0)) * best
    is_long = (is_among[:, 0] >= LONGEST_DULL_DAYS) & (
        np.where(solar, highest(peaks[:, -LONGEST_DULL_DAYS:]), highest(peaks)) < least
    )
    is_new = (reached < WEAK) & (has_ceiling | is_long)
    latest = np.where(is_among <= SUSPECT_DAYS, lately, np.nan)
    is_suspect = (
        solar & (highest(latest) < WEAK * best) & np.isfinite(highest(latest, SUSPECT_DAYS))
    )
    is_suspect &= highest(latest, CEILING_DAYS) >= same * highest(latest)

    # Whether it has been seen under so high a sun, or else in the weeks ahead, a year ago.
    higher = (sun / highest(baselines.best_suns)).clip(1)
    last_year = highest(baselines.best_peaks[:, (_week(day) + np.arange(1, 4)) % WEEKS])
    is_sure = ~solar | (higher < 1.1) | (last_year > 0)
    by_sun = best * higher ** (AIR_MASS_POWER * np.where(timed, 1, 1.5))
    most = np.where(solar, np.where(np.isnan(by_sun), np.maximum(best, last_year), by_sun), best)
    # Spring alone can lift a weak array to what it made in winter, so that proves no repair.
    has_jumped = peak > JUMP * highest(lately[:, :-1])
    needed = np.where(is_sure | has_jumped, RECOVERED * best, highest(baselines.best_peaks))
    goes_on = np.isfinite(baselines.weakened_to) & ~(peak > needed)
    is_known = is_sure & (reached < RECOVERED)
    reached = np.where(goes_on & ~is_known, np.fmin(reached, baselines.weakened_to), reached)
    return Capacity(best, reached, is_new | goes_on, is_suspect, most)


def hours_of_light(kwh: Floats, running: Floats) -> Floats:
    """From a day's first output to its last, whatever stops lay between. Both are by hour."""
    # Some meters read a little all through the night.
    of_dawn = (kwh - kwh.min(1, keepdims=True)) / (DAWN * kwh.max(1, keepdims=True))
    return span(np.minimum(running, of_dawn) * (of_dawn > 1 / 8))


def span(lit: Floats) -> Floats:
    """The hours from the first to the last that is partly `lit`."""
    first, last = (lit > 0).argmax(1), HOURS - 1 - (lit > 0)[:, ::-1].argmax(1)
    rows = np.arange(len(lit))
    hours = last - first - 1 + lit[rows, first] + lit[rows, last]
    # A clock that is far from the sun's time splits the daylight at midnight.
    return np.asarray(np.where((lit[:, 0] > 0) | (last == first), lit.sum(1), hours))


def learn_day(baselines: Baselines, peak: Floats, kwh: Floats, hours: Floats) -> None:
    """`peak` and the `hours` of light are NaN for a day that is not to be learned from."""
    push(baselines.peaks, peak)
    push(baselines.daylight, np.where(hours > 0, hours, np.nan))
    # Bright days shape the clear day. A dull one may peak at any hour.
    is_bright = (peak > 0) & (peak >= 0.7 * highest(baselines.peaks[:, -WATCHED_DAYS:]))
    is_bright &= np.isfinite(hours)
    seen = np.fmax(SHAPE_MEMORY * baselines.shape, kwh / peak[:, None])
    baselines.shape[is_bright] = seen[is_bright]


def learn_best(
    baselines: Baselines, day: int, latitude: Floats, is_settled: Flags, capacity: Capacity
) -> None:
    """Two days of the week must have reached a best hour, so that no glitch is remembered."""
    week, of_week = _week(day), highest(baselines.peaks[:, -7:], 2)
    # A week that was dull, or the first of a loss, does not show what it can do under this sun.
    is_settled = is_settled & ~capacity.weakened & ~(of_week < RECOVERED * capacity.peak)
    is_best = is_settled & (of_week > 0) & ~(of_week <= AGEING * baselines.best_peaks[:, week])
    baselines.best_peaks[:, week] *= AGEING
    baselines.best_peaks[is_best, week] = of_week[is_best]
    baselines.best_suns[is_best, week] = _sun_height(baselines, day, latitude)[is_best]


def _week(day: int) -> int:
    return int(day % 365.2422 / 7) % WEEKS


def _sun_height(baselines: Baselines, day: int, latitude: Floats) -> Floats:
    """The sine of the sun's height at noon, over the cosine of the latitude.

    That is cos δ (1 - cos ω), where ω is half the length of the day as an angle. So the hours in
    which a DER generates show it, with no coordinates.
    """
    sun = declination(day)
    by_hours = np.cos(np.pi * highest(baselines.daylight[:, -WATCHED_DAYS:], 2) / HOURS)
    cos_half_day = np.where(np.isnan(latitude), by_hours, -np.tan(latitude) * np.tan(sun))
    return np.asarray(np.cos(sun) * (1 - cos_half_day).clip(0.02))


def _worst_season(baselines: Baselines, day: int) -> Floats:
    """For each DER and week of the year, the least that the noon sun may be now against then."""
    then, now = declination(7.0 * np.arange(WEEKS) + 3), declination(day)
    north, south = (
        (np.cos(side - now) / np.cos(side - then)).clip(max=1) ** AIR_MASS_POWER
        for side in (FURTHEST_LATITUDE, -FURTHEST_LATITUDE)
    )
    # A few weeks' best days show whether its output rises as the sun moves north.
    known = np.isfinite(baselines.best_peaks)
    weeks = known.sum(1, keepdims=True)
    x, y = (np.where(known, each, 0) for each in (then, baselines.best_peaks))
    x, y = (known * (each - each.sum(1, keepdims=True) / weeks) for each in (x, y))
    correlation = (x * y).sum(1) / np.sqrt((x**2).sum(1) * (y**2).sum(1))
    is_clear = (weeks >= 4) & (np.abs(correlation) > 0.8)[:, None]
    known_side = np.where(correlation[:, None] > 0, north, south)
    return np.asarray(np.where(is_clear, known_side, np.minimum(north, south)))
