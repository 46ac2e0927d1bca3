"""Labelled rows of metrics, on which the trust models are trained and tested."""

from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dertrust.core.metrics import DEFAULT_ALPHA, METRIC_NAMES, with_metrics
from dertrust.synthetic.paper import DER_TYPES, DerType, paper_units
from dertrust.trust.network import Floats
from dertrust.trust.policy import FAULT_LIMITS

SOUND_CONDITIONS = ("normal", "healthy")


class Examples(NamedTuple):
    metrics: Floats  # [rows, 5]
    sound: NDArray[np.bool_]

    @classmethod
    def of(cls, units: pl.DataFrame, alpha: float = DEFAULT_ALPHA) -> Self:
        """From units with the 11 quantities and a `condition`."""
        rows = with_metrics(units, alpha).drop_nulls(METRIC_NAMES)
        sound = rows["condition"].is_in(SOUND_CONDITIONS)
        return cls(rows.select(METRIC_NAMES).to_numpy(), sound.to_numpy(writable=True))

    @classmethod
    def joined(cls, *parts: Examples) -> Self:
        return cls(np.vstack([p.metrics for p in parts]), np.hstack([p.sound for p in parts]))

    def take(self, rows: NDArray[np.int64]) -> Self:
        return type(self)(self.metrics[rows], self.sound[rows])

    def sample(self, count: int, rng: np.random.Generator) -> Self:
        return self.take(rng.integers(0, len(self.sound), count))

    def split(self, share: float, rng: np.random.Generator) -> tuple[Self, Self]:
        """A random `share` of the rows, and the rest."""
        order = rng.permutation(len(self.sound))
        cut = round(share * len(order))
        return self.take(order[:cut]), self.take(order[cut:])

    def noisy(self, sigma: float | Floats, rng: np.random.Generator) -> Self:
        """With Gaussian noise on each metric, clamped to [0, 1] as metrics are."""
        noise = sigma * rng.standard_normal(self.metrics.shape)
        return type(self)((self.metrics + noise).clip(0, 1), self.sound)

    def accuracy(self, trusted: NDArray[np.bool_]) -> float:
        return float(np.mean(trusted == self.sound))


def paper_examples(
    count: int,
    rng: np.random.Generator,
    der_types: tuple[DerType, ...] = DER_TYPES,
    alpha: float = DEFAULT_ALPHA,
) -> Examples:
    """The papers' normal and anomalous units, shared evenly among `der_types`."""
    units = [paper_units(count // len(der_types), der_type, rng) for der_type in der_types]
    return Examples.of(pl.concat(units), alpha)


def single_faults(name: str, count: int, rng: np.random.Generator) -> Examples:
    """Units with one metric anywhere from 0 up to its limit, and the others perfect."""
    metrics = np.ones((count, len(METRIC_NAMES)))
    metrics[:, METRIC_NAMES.index(name)] = rng.uniform(0, FAULT_LIMITS[name], count)
    return Examples(with_stability(metrics), np.zeros(count, np.bool_))


def with_stability(metrics: Floats) -> Floats:
    """The rows with stability set to the product of its three factors."""
    availability, reliability, productivity, _, reputation = metrics.T
    stability = availability * reliability * productivity
    return np.column_stack([availability, reliability, productivity, stability, reputation])
