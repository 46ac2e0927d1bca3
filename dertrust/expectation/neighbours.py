"""A day's expected output from the series that track a DER: its neighbours, or its own sensor.

Each series predicts the DER through the ratio that the two have lately had, in like weather. The
predictions are combined with the weights that would have given the least error. So a flat roof
is told mostly by other flat roofs, and nothing need be known of size, tilt or site.

All outputs here are logarithms, so a ratio is a difference and an error is relative.
"""

from typing import NamedTuple

import numpy as np

from dertrust.expectation.arrays import (
    Flags,
    Floats,
    Indices,
    Ranked,
    filled,
    highest,
    median,
    picked,
)
from dertrust.expectation.baselines import BLOCK_DAYS, Baselines, declination

# Neighbours are sought among this many DERs of like names, so that cost grows as the fleet does.
SEARCHED = 512
# The days in which the weight of a past day falls to a third: for a ratio, and for its error.
# With the sun a ratio moves from week to week, and with the wind it does not.
RATIO_FADE, ERROR_FADE = {True: 4.0, False: 20.0}, 30.0
# A day that was this much brighter or duller than today counts half.
LIKE_WEATHER = {True: 0.3, False: 1.0}
# One odd day may raise the error no more than this, and few days are taken to hide this much.
LARGEST_ERROR, UNTRIED_ERROR = 0.5, 0.12
# A series that is usually further off than this has other weather.
LOOSEST_TRACKING = 0.35
# Neighbours that are this far above the rest suggest that the rest have lost output together.
DISSENT, FEW_NEIGHBOURS = (0.2, 0.45), 5
# Shrinks correlations, which a few weeks show only roughly.
SHRINKAGE = 0.1
# The most by which the season moves a ratio, for a radian of the sun's declination. Between flat
# and tilted arrays of one campus it is twice this, but those are not each other's best neighbours.
SEASONAL_DRIFT = 0.3
# A slow loss starts to count in the expectation at this size, and in full at twice that.
DECLINE_FROM = 0.08

# The rows of `Baselines.output` and `blocks`, once each DER's two series are stacked.
OWN, SENSOR = 0, 1


class Tracking(NamedTuple):
    """For each DER. NaN where no series tracks it."""

    expected: Floats
    error: Floats
    # The level that a minority of the series shows, where that is far above the others.
    dissent: Floats
    # The series' output today, as a share of their best of late.
    brightness: Floats


def best_neighbours(baselines: Baselines, reporting: Flags) -> tuple[Indices, Floats]:
    """Of the DERs `reporting` today, those whose changes from day to day are most like each DER's,
    and a weight for each. One that only fills the row has weight 0."""
    count = len(baselines.names)
    weight = np.minimum(baselines.weight[:, 1:], baselines.weight[:, :-1])
    change = np.diff(baselines.output[:, OWN])
    weight, change = np.where(np.isfinite(change), weight, 0), filled(change)
    chosen = np.zeros((count, min(baselines.neighbours, count)), np.intp)
    variances = np.full(chosen.shape, np.inf)
    for group in np.array_split(np.argsort(baselines.names), count // SEARCHED + 1):
        w, x = weight[group], change[group]
        squares, overlap = (w * x**2) @ w.T, w @ w.T
        apart = squares + squares.T - 2 * (w * x) @ (w * x).T
        variance = (apart + UNTRIED_ERROR**2) / (overlap + 1)
        variance[(overlap == 0) | ~reporting[group] | np.eye(len(group), dtype=bool)] = np.inf
        nearest = _least(variance, chosen.shape[1])
        chosen[group], variances[group] = group[nearest], picked(variance, nearest)
    return chosen, np.where(variances < 2 * LOOSEST_TRACKING**2, 1 / variances, 0.0)


def _least(values: Floats, count: int) -> Indices:
    """The places of each row's `count` least values, in order. Of infinite ones, the first."""
    # Selecting is many times quicker than sorting whole rows, but breaks ties at will.
    keys = np.where(np.isinf(values), 1e9 + np.arange(values.shape[1]), values)
    least = np.sort(np.argpartition(keys, count - 1, axis=1)[:, :count])
    return picked(least, picked(keys, least).argsort(stable=True))


def track(
    baselines: Baselines,
    day: int,
    series: Indices,
    today: Floats,
    kind: int,
    seasonal: bool,
    may_dissent: Flags | bool = False,
) -> Tracking:
    """`series` names each DER's witnesses, and `today` has their output, NaN if it is unknown."""
    others = baselines.output[series, kind]
    ratios = baselines.output[:, OWN, None] - others
    known = np.isfinite(ratios) * baselines.weight[:, None]
    if kind == OWN:
        known *= baselines.weight[series]
    ratios = filled(ratios)

    # How bright or windy each day was, against the best of the recent ones. The square of a
    # day's relative error goes as one over that.
    best = highest(others)
    log_brightness = filled(median((others - best[..., None]).swapaxes(1, 2)))
    log_today = filled(median(today - best)).clip(max=0)
    brightness, bright_today = np.exp(log_brightness)[:, None], np.exp(log_today)
    unlike = ((log_brightness - log_today[:, None]) / LIKE_WEATHER[seasonal])[:, None]
    age = filled(_steps(baselines.days, day), 1e3)
    fade = RATIO_FADE[seasonal] * baselines.memory
    exact = known * brightness
    recent = exact * (np.exp(-age / fade) / (1 + unlike**2))
    predictions = today + np.vecdot(ratios, recent) / recent.sum(2)

    # Each past day's error is taken against the ratio of the days around it.
    around = np.exp(-np.abs(age[:, None] - age) / fade) - np.eye(len(age))
    nearby = np.tensordot(ratios * exact, around, 1) / np.tensordot(exact, around, 1)
    errors = filled(ratios - nearby)
    telling = known * (np.exp(-age / ERROR_FADE) / (1 + (unlike / 2) ** 2))
    errors = errors.clip(-LARGEST_ERROR, LARGEST_ERROR) * np.sqrt(telling * brightness)
    products = errors @ errors.swapaxes(1, 2)
    squares = np.einsum("nkk->nk", products)
    # The longer a pair has been watched, the less is assumed of it.
    watched = (known > 0).sum(2)
    untried = 1 / (1 + watched) ** 2
    spread = np.sqrt((squares + untried * UNTRIED_ERROR**2) / (telling.sum(2) + untried))
    usable = np.isfinite(predictions) & (spread < LOOSEST_TRACKING) & (watched > 1)
    predictions = np.where(usable, predictions, np.nan)
    spread /= np.sqrt(bright_today)[:, None]

    # A neighbour that is at fault today stands out from the rest.
    middle = _weighted_median(predictions, np.where(usable, 1 / spread, 0))
    off = predictions - middle[:, None]
    agrees = np.abs(off) < np.maximum(0.1, 4 * spread)
    scale = np.sqrt(squares) + 1e-9
    correlation = products / scale[:, :, None] / scale[:, None]
    correlation = (1 - SHRINKAGE) * correlation * agrees[:, :, None] * agrees[:, None]
    correlation[:, *np.diag_indices(series.shape[1])] = 1
    precision = agrees / spread
    weights = np.linalg.solve(correlation, precision[..., None])[..., 0] * precision
    total = weights.sum(1)
    off_agreeing = np.where(agrees, off, np.nan)
    shift = (weights * filled(off_agreeing)).sum(1) / total
    disagreement = np.nansum(precision**2 * (off_agreeing - shift[:, None]) ** 2, 1)
    variance = 1 / total + disagreement / (precision**2).sum(1) / agrees.sum(1)

    # Two are seldom enlarged on one day. One alone may be, unless there are hardly any others.
    is_above = (off > np.clip(6 * spread, *DISSENT)) & may_dissent
    is_heard = (is_above.sum(1) > 1) | (usable.sum(1) <= FEW_NEIGHBOURS)
    return Tracking(
        expected=middle + shift,
        error=np.sqrt(variance),
        dissent=median(np.where(is_above & is_heard[:, None], predictions, np.nan)),
        brightness=bright_today,
    )


def slow_decline(
    baselines: Baselines, day: int, series: Indices, usable: Flags, kind: int, seasonal: bool
) -> Floats:
    """How much of its output each DER has lost little by little, which the ratios have followed.

    It is the most by which the DER once stood higher against its witnesses, less what the sun's
    move since then could explain.
    """
    now = block_output(baselines)
    then = baselines.blocks[:, OWN, None] - baselines.blocks[series, kind]
    fall = then - (now[:, OWN, None] - now[series, kind])[..., None]
    falls = Ranked(np.where(usable[..., None], fall, np.nan).swapaxes(1, 2))
    # Witnesses that decline with it hide that, so a fall that is larger counts if a few show it.
    fall = np.fmax(falls.median(), falls.quantile(0.8) - 1.5 * DECLINE_FROM)
    sun_moved = np.abs(declination(baselines.block_days) - declination(day))
    # Two blocks must show it, since one may have had odd weather.
    fall = filled(highest(fall - SEASONAL_DRIFT * sun_moved * seasonal, 2))
    # Two weeks of wind from one side can put a turbine in another's wake throughout.
    least = DECLINE_FROM * (1 if seasonal else 2)
    return np.asarray(fall * (fall / least - 1).clip(0, 1))


def block_output(baselines: Baselines) -> Floats:
    """Of the latest block of days. NaN unless all are known, so that any two series compare."""
    return np.asarray(np.log(np.exp(baselines.output[..., -BLOCK_DAYS:]).sum(-1)))


def _steps(days: Floats, day: int) -> Floats:
    """How long ago each column was, in days, or in months for DERs that report monthly."""
    step = np.fmin.reduce(np.diff(days, append=day))
    return np.asarray((day - days) / np.fmax(step, 1))


def _weighted_median(values: Floats, weights: Floats) -> Floats:
    """Of two halves that weigh the same, the higher: a loss is likelier than a gain."""
    order = np.argsort(values, axis=1)
    rising = picked(weights, order).cumsum(1)
    middle = (rising > rising[:, -1:] / 2).argmax(1)[:, None]
    return picked(values, picked(order, middle))[:, 0]
