"""A day of telemetry by local hour, which goes with each record whose `eg` is to be learned."""

from enum import IntEnum

import polars as pl

HOURS = 24
# Under this share of a full day at rated power, the energy ratios are noise.
LOW_RESOURCE = 0.02


class Hourly(IntEnum):
    """The rows of the column `hourly`. All but the first two are in hours."""

    KWH = 0
    # What the DER's own sensor suggests that it made, in a unit of its own. NaN with no sensor.
    SENSOR = 1
    # With a reading of output. NaN all day where the rows are over an hour apart.
    READ = 2
    # With no output, and no event that explains it.
    IDLE = 3
    # In each state of the event log. Curtailment includes running at an ordered limit.
    PLANNED = 4
    MAINTENANCE = 5
    FORCED = 6
    EXCUSED = 7
    CURTAILED = 8


HOURLY = pl.Array(pl.Float32, len(Hourly) * HOURS)
