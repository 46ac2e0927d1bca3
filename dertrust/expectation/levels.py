"""What a day may teach. The ratios follow the season, but must never follow a loss.

A day that is far from what was expected is kept out of them. Several in a row are a new level:
a loss, which freezes the DER's ratios until it is over, or a gain, which raises its whole past.
"""

from dataclasses import dataclass

import numpy as np

from dertrust.expectation.arrays import Flags, Floats, filled, median, push
from dertrust.expectation.baselines import Baselines, declination
from dertrust.expectation.neighbours import DECLINE_FROM, OWN, SEASONAL_DRIFT

# A day is a surprise if it is off by this many usual errors, kept between these two shares.
SURPRISING_ERRORS, SURPRISE = 3.5, (0.07, 0.3)
# A loss or a repair is believed sooner than a gain, which could as well be the neighbours' loss.
LOSS_DAYS = 3
# A loss is over once less than this is missing.
SMALL_SHORTFALL = 0.04


@dataclass(frozen=True)
class OwnBest:
    """How today compares with the best that each DER has done under such a sun."""

    is_reached: Flags
    grew: Flags
    # By what is expected of it.
    is_far_exceeded: Flags


def seasonal_doubt(baselines: Baselines, day: int, seasonal: bool) -> Floats:
    """How far the season may have moved each DER's ratios since a loss froze them."""
    moved = np.abs(declination(baselines.lost_since) - declination(day))
    return np.asarray(filled(SEASONAL_DRIFT * moved) * seasonal)


def is_steady(baselines: Baselines) -> Flags:
    """Whether a DER has no known loss, and so can be a measure for others."""
    return np.asarray(np.isnan(baselines.lost_since) & (baselines.decline < 2 * DECLINE_FROM))


def follow_levels(
    baselines: Baselines, day: int, surprise: Floats, error: Floats, own: OwnBest, seasonal: bool
) -> tuple[Flags, Floats]:
    """Gives the DERs whose day is to be learned from, and by how much each one's past was moved.

    `surprise` is the logarithm of output over expectation, and NaN where either is unknown.
    """
    was_lost, is_judged = np.isfinite(baselines.lost_since), np.isfinite(surprise)
    tolerance = np.clip(SURPRISING_ERRORS * error, *SURPRISE)
    is_usual = ~was_lost & ~(np.abs(surprise) > tolerance)
    surprises = baselines.surprises
    surprises[is_judged & ~was_lost & (is_usual | (surprise * surprises[:, -1] < 0))] = np.nan
    moved = surprises[is_judged & ~is_usual]
    push(moved, surprise[is_judged & ~is_usual])
    surprises[is_judged & ~is_usual] = moved
    last = surprises[:, -LOSS_DAYS:]
    level = np.where(np.isfinite(last).all(1), median(last), np.nan)

    is_plain = own.grew | (baselines.decline > level / 2)
    is_gain = ~was_lost & (level > 0) & (np.isfinite(surprises[:, 0]) | is_plain)
    # After a step up, what is still missing may be no more than the season's doing.
    step = last.min(1) - median(surprises[:, :-LOSS_DAYS])
    season = np.minimum(tolerance + seasonal_doubt(baselines, day, seasonal), step / 3)
    allowed = SMALL_SHORTFALL + np.where(step > tolerance, season, 0)
    is_repair = was_lost & is_judged & (level > -allowed) & (surprise > -allowed - tolerance)
    # It is as good as ever, and far more is asked of it: so it was the neighbours that gained.
    is_acquitted = own.is_reached & own.is_far_exceeded & is_judged
    # A few days' noise must not lift its past, or its usual days would next look like a loss.
    shifts = [median(surprises) - error / 2, np.minimum(level, 0), surprise]
    shift = np.select([is_gain, is_repair, is_acquitted & was_lost], shifts, 0.0)
    _rescale(baselines, shift)
    baselines.blocks[is_acquitted, OWN] = np.nan
    # With no sound neighbour left, only its own best hours can show that a loss is over.
    is_over = is_repair | is_acquitted | (was_lost & own.is_reached & np.isnan(error))
    baselines.lost_since[~was_lost & (level < 0)] = day
    baselines.lost_since[is_over] = np.nan
    surprises[is_gain | is_over] = np.nan
    return is_usual, shift


def _rescale(baselines: Baselines, shift: Floats) -> None:
    """Moves each DER's past by `shift`, as if it had always been at its new level."""
    baselines.output[:, OWN] += shift[:, None]
    # A gain first makes good a slow decline, as when soiled panels are washed.
    regained = np.minimum(shift.clip(0), baselines.decline)
    baselines.decline -= regained
    baselines.blocks[:, OWN] += (shift - regained)[:, None]
