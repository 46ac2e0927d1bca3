"""What has been learned of each DER's normal output. Its size does not grow with history."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from itertools import compress
from typing import Any

import numpy as np

from dertrust.core.hourly import HOURS
from dertrust.core.tuning import SHIPPED_TUNING
from dertrust.expectation.arrays import Floats, Indices

RECENT_DAYS = 42
WEEKS = 53
# The slow baseline has a year of blocks of this many days, and one block more.
BLOCK_DAYS = 14
BLOCKS = 27
# How many days in a row must show a new level before it is believed.
SHIFT_DAYS = 7
# A DER is forgotten after this many days of absence for each day that it was seen, so that names
# which come only once cost nothing later; and in any case after three years.
REMEMBERED, LONGEST_ABSENCE = 10, 1100


def _for_each_der(*shape: int, start: float = np.nan) -> Any:
    return field(default_factory=lambda: np.empty((0, *shape)), metadata={"start": start})


@dataclass
class Baselines:
    """Each array has a row for each of `names`. Times run from the oldest to the newest."""

    names: list[str] = field(default_factory=list)
    # Not learned: these two are set from the `Tuning` of whichever model moves the baselines on.
    neighbours: int = SHIPPED_TUNING.neighbours
    memory: float = SHIPPED_TUNING.memory
    # The days that the columns of `output` and of `blocks` stand for, from 1970.
    days: Floats = field(default_factory=lambda: np.full(RECENT_DAYS, np.nan))
    block_days: Floats = field(default_factory=lambda: np.full(BLOCKS, np.nan))

    # The logarithm of a day's output had the DER been sound, and of what its sensor suggested.
    output: Floats = _for_each_der(2, RECENT_DAYS)
    # 1 for a day on which it was sound. A faulty day holds what was expected, and counts little.
    weight: Floats = _for_each_der(RECENT_DAYS, start=0.0)
    blocks: Floats = _for_each_der(2, BLOCKS)
    # The day on which a lasting loss was found, for as long as it lasts.
    lost_since: Floats = _for_each_der()
    # The logarithm of what a slow decline has taken of its output.
    decline: Floats = _for_each_der(start=0.0)
    # How far the latest days were off, for as long as they were all off in one direction.
    surprises: Floats = _for_each_der(SHIFT_DAYS)
    # The square of its usual relative error on a good day.
    scatter: Floats = _for_each_der()

    # Its best hour of each recent day, in kWh, and its hours of output on that day.
    peaks: Floats = _for_each_der(RECENT_DAYS)
    daylight: Floats = _for_each_der(RECENT_DAYS)
    # For each week of the year: the best peak that it has ever had, and the sun's height then.
    best_peaks: Floats = _for_each_der(WEEKS)
    best_suns: Floats = _for_each_der(WEEKS)
    # Its output by hour of a clear day, as a share of the peak.
    shape: Floats = _for_each_der(HOURS, start=0.0)
    # While its own history shows that its capacity has dropped: the share that is left.
    weakened_to: Floats = _for_each_der()
    days_dead: Floats = _for_each_der(start=0.0)
    # The days in a row whose level an operator has accepted. NaN if none ever was.
    days_accepted: Floats = _for_each_der()

    days_seen: Floats = _for_each_der(start=0.0)
    days_unseen: Floats = _for_each_der(start=0.0)

    def places_of(self, reporting: Sequence[str]) -> Indices:
        """The row of each DER that reports on a new day, which is added if it has none."""
        known, today = set(self.names), set(reporting)
        is_absent = np.array([name not in today for name in self.names], bool)
        self.days_unseen = np.where(is_absent, self.days_unseen + 1, 0)
        stays = self.days_unseen <= np.minimum(REMEMBERED * self.days_seen, LONGEST_ABSENCE)
        if today - known or not stays.all():
            added = sorted(today - known)
            self.names = [*compress(self.names, stays), *added]
            for each in (each for each in fields(self) if "start" in each.metadata):
                kept = getattr(self, each.name)[stays]
                new = np.full((len(added), *kept.shape[1:]), each.metadata["start"])
                setattr(self, each.name, np.concatenate([kept, new]))
        self.days_seen += self.days_unseen == 0
        rows = {name: row for row, name in enumerate(self.names)}
        return np.array([rows[name] for name in reporting], np.intp)


def pools_to_bytes(pools: dict[str, Baselines]) -> bytes:
    arrays = {
        f"{pool}.{name}": np.asarray(values, str if name == "names" else float)
        for pool, baselines in pools.items()
        for name, values in vars(baselines).items()
    }
    saved = io.BytesIO()
    np.savez(saved, allow_pickle=False, **arrays)
    return saved.getvalue()


def pools_from_bytes(data: bytes) -> dict[str, Baselines]:
    pools: dict[str, Baselines] = {}
    for key, values in np.load(io.BytesIO(data)).items():
        pool, name = key.split(".")
        setattr(
            pools.setdefault(pool, Baselines()),
            name,
            values.tolist() if name == "names" else values,
        )
    return pools


def declination(day: Floats | float) -> Floats:
    """The sun's, in radians, by Cooper's formula. `day` is counted from 1970."""
    return np.asarray(np.radians(23.45) * np.sin(2 * np.pi * (day + 285) / 365.2422))
