"""Chooses the `Tuning` that suits a history: first the expectation's part, then the detector's.

Seasonal shapes and each DER's own neighbours are not fitted, since scoring learns them day by day.
"""

from datetime import timedelta
from itertools import product
from typing import Any, NamedTuple

import polars as pl

from dertrust.core.tuning import SHIPPED_TUNING, Tuning
from dertrust.learning.fleet.backtest import Backtest
from dertrust.learning.fleet.history import History
from dertrust.learning.fleet.losses import HISTORY_DAYS
from dertrust.learning.fleet.outcome import mean_error
from dertrust.trust.network import TrustNetwork

# The values that are tried beside the shipped ones.
EXPECTATION: dict[str, tuple[Any, ...]] = {"neighbours": (6, 20), "memory": (0.5, 2.0, 4.0)}
SOUGHT_LOSSES, RAISING = (0.1, 0.08, 0.06), (5.0, 4.0, 7.0, 9.0)
# A value takes the place of another only if it lowers the error of `eg` by this share.
LEAST_GAIN = 0.02
TRIALS = 2


class Fit(NamedTuple):
    tuning: Tuning
    # A row for each tuning that was tried, with the figures that it was judged by.
    tried: pl.DataFrame


def fit_tuning(history: History, network: TrustNetwork, false_rate: float) -> Fit:
    """`false_rate` is the most false incidents that the operators will have in a DER-year."""
    first = history.records.select(pl.col("day").min()).item() + timedelta(HISTORY_DAYS)
    backtest = Backtest(history, first, network, SHIPPED_TUNING, TRIALS)
    expecting, errors = _fit_expectation(backtest, history.records["der_id"].n_unique())
    tuning, detectors = _fit_detector(backtest, expecting, false_rate)
    return Fit(tuning, pl.DataFrame([*errors, *detectors], infer_schema_length=None))


def _fit_expectation(backtest: Backtest, ders: int) -> tuple[Tuning, list[dict[str, Any]]]:
    best = SHIPPED_TUNING
    least = mean_error(backtest.errors(best))
    if least is None:  # Every `eg` is stated, so these settings change nothing.
        return best, []
    errors = {best: least}
    for name, values in EXPECTATION.items():
        for value in values:
            tuning = best._replace(**{name: value})
            if name == "neighbours" and min(value, best.neighbours) >= ders - 1:
                continue  # Either way, each DER has all the others.
            if (error := mean_error(backtest.errors(tuning))) is not None:
                errors[tuning] = error
                best = tuning if error < (1 - LEAST_GAIN) * errors[best] else best
    return best, [{**each._asdict(), "eg_error_mean": error} for each, error in errors.items()]


def _fit_detector(
    backtest: Backtest, usual: Tuning, false_rate: float
) -> tuple[Tuning, list[dict[str, Any]]]:
    """The one that notices most within the rate. A tie goes to the earlier, so to the shipped."""
    tunings = [usual._replace(sought_loss=a, raising=b) for a, b in product(SOUGHT_LOSSES, RAISING)]
    outcomes = {tuning: backtest.run(tuning) for tuning in tunings}
    figures = {tuning: outcome.figures() for tuning, outcome in outcomes.items()}
    noticed = {tuning: each.get("noticed", 0.0) for tuning, each in figures.items()}
    # One more than was seen is allowed for, or a short history would pass any threshold.
    quiet = [t for t, o in outcomes.items() if o.false_incidents + 1 <= false_rate * o.der_years]
    if quiet:
        best = max(quiet, key=noticed.__getitem__)
    elif outcomes[usual].false_rate > false_rate:
        best = min(tunings, key=lambda tuning: (outcomes[tuning].false_incidents, -noticed[tuning]))
    else:
        best = usual
    return best, [{**tuning._asdict(), **each} for tuning, each in figures.items()]
