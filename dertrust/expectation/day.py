"""One day's readings of a whole fleet, and what follows from them before anything is estimated."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dertrust.core.hourly import Hourly
from dertrust.expectation import history, levels, neighbours
from dertrust.expectation.arrays import Flags, Floats, Indices, highest
from dertrust.expectation.baselines import Baselines

# A DER whose best hour is this many times its best under such a sun has been enlarged or mended.
GROWN = 1.15


@dataclass(frozen=True)
class Readings:
    """A row for each DER. NaN for one that has not reported, or whose meter is wrong."""

    # For a week or a month, the mean of its days.
    kwh: Floats
    # By `Hourly` and hour.
    hourly: Floats
    # Whether the figures are beyond doubt, and so may be learned from.
    sound: Flags
    # Whether an operator has given the day a cause of loss, or has accepted its level as normal.
    abnormal: Flags
    accepted: Flags
    solar: Flags
    rated_kw: Floats
    latitude: Floats
    # Whether its sensor's series is irradiation times its rating, in kWh.
    rated_sensor: Flags

    def spread(self, rows: Indices, places: Indices, count: int) -> Readings:
        """Those `rows`, put at `places` among `count` DERs."""

        def placed(values: Any) -> Any:
            spread = np.full((count, *values.shape[1:]), False if values.dtype == bool else np.nan)
            spread[places] = values[rows]
            return spread

        return Readings(**{name: placed(values) for name, values in vars(self).items()})


class Day:
    """`number` counts from 1970. The ratios of a `seasonal` fleet move with the sun."""

    def __init__(
        self, baselines: Baselines, number: int, readings: Readings, seasonal: bool
    ) -> None:
        self.baselines, self.number = baselines, number
        self.readings, self.seasonal = readings, seasonal
        hourly = readings.hourly
        self.timed = np.isfinite(hourly[:, Hourly.READ, 0])
        # By hour: the output, the share with a reading and no event, and how that was spent.
        self.kwh = np.where(np.isnan(readings.kwh)[:, None], np.nan, hourly[:, Hourly.KWH])
        self.idle = hourly[:, Hourly.IDLE]
        self.free = hourly[:, Hourly.READ] - hourly[:, Hourly.PLANNED :].sum(1)
        self.running = (self.free - self.idle).clip(0)

        self.shape = history.clear_shape(baselines, readings.solar)
        # With its best hours missing, a day would look dull, and many such days like a loss.
        watched = (self.shape * self.free).sum(1) / self.shape.sum(1)
        self.was_watched = np.where(self.timed, watched > 0.5, np.isfinite(readings.kwh))
        peak = np.where(self.timed, self.kwh.max(1), readings.kwh)
        self.peak = np.where(self.was_watched | ~baselines.shape.any(1), peak, np.nan)
        # A level that has been accepted takes the place of the rating.
        self.rated_kw = np.where(np.isnan(baselines.days_accepted), readings.rated_kw, np.nan)
        self.capacity = history.capacity(
            baselines, number, self.peak, readings.solar, readings.latitude, self.rated_kw
        )
        # The least and the most that it would make of a clear day, if it is sound.
        hours = np.where(self.timed, self.shape.sum(1), 1)
        self.clear_day, self.best_day = self.capacity.peak * hours, self.capacity.most * hours
        self.size = np.fmax(self.capacity.peak, np.fmax(highest(baselines.peaks), peak))
        self.grew = readings.solar & (self.peak > GROWN * self.capacity.most)

        self.generated = readings.sound & (readings.kwh > 0)
        self.is_steady = levels.is_steady(baselines)
        self.near, self.closeness = neighbours.best_neighbours(
            baselines, self.generated & self.is_steady
        )
