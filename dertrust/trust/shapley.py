"""Exact Shapley values: how much trust each metric costs a unit, against a perfect one."""

from collections.abc import Callable
from itertools import product
from math import comb

import numpy as np

from dertrust.core.metrics import METRIC_NAMES
from dertrust.trust.network import Floats

REFERENCE = np.ones(len(METRIC_NAMES))

# [32, 5]: which metrics keep the unit's own value. The others take the reference's.
_COALITIONS = np.array(list(product((False, True), repeat=len(METRIC_NAMES))))
# A coalition's number has a bit for each of its members.
_NUMBERS, _BITS = np.arange(len(_COALITIONS)), 2 ** np.arange(len(METRIC_NAMES))[::-1]
_ROWS_PER_BLOCK = 1024


def shapley_values(trust: Callable[[Floats], Floats], metrics: Floats) -> Floats:
    """By row and metric. A row's values add up to its trust less the reference's."""
    weights = _coalition_weights()
    values = np.empty(metrics.shape)
    for start in range(0, len(metrics), _ROWS_PER_BLOCK):
        block = slice(start, start + _ROWS_PER_BLOCK)
        # A coalition scores the same without the members that are at their reference anyway.
        alike = _NUMBERS & ((metrics[block] != REFERENCE) @ _BITS)[:, None]  # [rows, 32]
        rows, coalitions = np.nonzero(alike == _NUMBERS)
        scores = np.empty(alike.shape)
        mixed = np.where(_COALITIONS[coalitions], metrics[block][rows], REFERENCE)
        scores[rows, coalitions] = trust(mixed)
        values[block] = np.take_along_axis(scores, alike, 1) @ weights
    # A metric at its reference costs exactly nothing, not the sum's rounding error.
    return np.where(metrics == REFERENCE, 0.0, values)


def _coalition_weights() -> Floats:
    """[32, 5]: what a coalition's score adds to a member's value, or takes from an outsider's."""
    players = len(REFERENCE)
    by_others = np.array([1 / (players * comb(players - 1, size)) for size in range(players)])
    others = _COALITIONS.sum(axis=1, keepdims=True) - _COALITIONS
    weights: Floats = np.where(_COALITIONS, 1.0, -1.0) * by_others[others]
    return weights
