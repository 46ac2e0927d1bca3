"""Arrays with a row for each DER, in which NaN is a value that is unknown.

Each day calls these dozens of times on small arrays, where NumPy's general `nanmedian`,
`nan_to_num` and `take_along_axis` spend far longer on their arguments than on the work.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]


def filled(values: Floats, unknown: float = 0.0) -> Floats:
    return np.where(np.isnan(values), unknown, values)


def picked[T: np.generic](values: NDArray[T], places: Indices) -> NDArray[T]:
    """Of each row, the values at that row's `places`."""
    return values[np.arange(len(values))[:, None], places]


def push(series: Floats, newest: Floats | float) -> None:
    """Drops the oldest value along the last axis, in place."""
    series[..., :-1] = series[..., 1:]
    series[..., -1] = newest


def highest(values: Floats, rank: int = 1) -> Floats:
    """Along the last axis, passing over NaN. NaN where there are not that many."""
    if rank == 1:
        return np.asarray(np.fmax.reduce(values, -1))
    return -np.sort(-values)[..., rank - 1]


class Ranked:
    """Values in order along the last axis, passing over NaN."""

    def __init__(self, values: Floats) -> None:
        self._ordered = np.sort(values).ravel()
        self._count = np.add.reduce(np.isfinite(values), -1)
        self._first = np.arange(0, values.size, values.shape[-1]).reshape(self._count.shape)

    def median(self) -> Floats:
        lower, upper = np.maximum(self._count - 1, 0) // 2, self._count // 2
        return (self._at(lower) + self._at(upper)) / 2

    def quantile(self, share: float) -> Floats:
        """The value nearest to that place."""
        return self._at(np.rint(share * np.maximum(self._count - 1, 0)).astype(np.intp))

    def _at(self, place: Indices) -> Floats:
        return np.asarray(self._ordered[self._first + place])


def median(values: Floats) -> Floats:
    return Ranked(values).median()
