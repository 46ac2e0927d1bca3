"""An operator has said that a DER's level is the new normal, so its past is moved to that level."""

from copy import deepcopy

import numpy as np

from dertrust.expectation.arrays import filled, highest, median
from dertrust.expectation.baselines import Baselines
from dertrust.expectation.day import Day, Readings
from dertrust.expectation.estimate import advance
from dertrust.expectation.history import WATCHED_DAYS
from dertrust.expectation.levels import LOSS_DAYS, SURPRISE
from dertrust.expectation.neighbours import OWN


@np.errstate(all="ignore")
def accept_levels(baselines: Baselines, number: int, readings: Readings, seasonal: bool) -> None:
    """Comes before each day's `advance`. A DER that makes nothing has no level to accept."""
    accepted = readings.accepted & (readings.kwh > 0)
    baselines.days_accepted[np.isfinite(readings.kwh) & ~readings.accepted] *= 0
    if not accepted.any():
        return
    # A trial of the day shows how far off it is.
    trial = deepcopy(baselines)
    advance(trial, number, readings, seasonal)
    baselines.days_accepted[accepted] = filled(baselines.days_accepted[accepted]) + 1
    _move_own_best(Day(baselines, number, readings, seasonal), accepted)

    today, lately = trial.surprises[:, -1], trial.surprises[:, -LOSS_DAYS:]
    level = np.where(np.abs(median(lately) - today) < SURPRISE[0], median(lately), today)
    # One odd day above the level must not make all the later ones look like a loss.
    moves = accepted & ((level < 0) | np.isfinite(lately).all(1))
    baselines.output[moves, OWN] += level[moves, None]
    baselines.surprises[moves] = baselines.lost_since[moves] = np.nan
    baselines.decline[accepted] = 0
    baselines.blocks[accepted, OWN] = np.nan


def _move_own_best(day: Day, accepted: np.ndarray) -> None:
    """To the best hour of the days that are known to be at the new level."""
    baselines = day.baselines
    days_lost = (baselines.days >= baselines.lost_since[:, None]).sum(1)
    known = np.where(
        day.capacity.weakened, WATCHED_DAYS, np.fmax(baselines.days_accepted, days_lost)
    )
    peaks = np.column_stack([baselines.peaks, day.peak])[:, -WATCHED_DAYS:]
    best = highest(np.where(np.arange(WATCHED_DAYS, 0, -1) <= known[:, None], peaks, np.nan))
    moves = accepted & (best / day.capacity.peak > 0)
    baselines.best_peaks[moves] *= (best / day.capacity.peak)[moves, None]
    baselines.peaks[accepted[:, None] & (baselines.peaks > best[:, None])] = np.nan
    baselines.weakened_to[accepted] = np.nan
