"""Deals a large site's DERs into cohorts, so that few of its intervals are in memory at once.

The DERs of a cohort show each other the hours of daylight and a false calm. A hash of its name
decides a DER's cohort, so each is a fair sample of the site.
"""

import math
import zlib
from collections.abc import Iterator

import polars as pl

from dertrust.fleet.source import Source
from dertrust.readers.telemetry.frames import looked_up, unpacked
from dertrust.readers.telemetry.load.channels import Channel, Rows

# The most DERs that a cohort has on average. Their number doubles as the site outgrows that.
COHORT = 180
_EVERY_COHORT = -1
# Working out days takes about 450 bytes a row.
_MOST_ROWS_OF_A_SMALL_COHORT = 500_000


def has_small_cohorts(site: Rows) -> bool:
    """Whether two of them may be worked on at once."""
    rows = sum(frame.height for frame in site.values())
    ders = max((frame["der"].n_unique() for frame in site.values()), default=0)
    return ders > COHORT and rows * COHORT / ders <= _MOST_ROWS_OF_A_SMALL_COHORT


def cohorts(source: Source, main: Channel, site: Rows) -> Iterator[Rows]:
    """Rows under a name that has no output, such as a weather station's, go to every cohort."""
    ders = site[main]["der"].unique() if main in site else pl.Series()
    # Peers and a fitted curve are made from all the site's readings.
    if len(ders) <= COHORT or source.expectation == "peers" or source.fits_curve:
        yield {channel: unpacked(rows) for channel, rows in site.items()}
        return
    count = 2 ** math.ceil(math.log2(len(ders) / COHORT))
    dealt = {der: zlib.crc32(der.encode()) % count for der in ders}
    numbers = {}
    for channel, rows in site.items():
        names = ders if channel is main else rows["der"].unique()
        of_names = pl.Series([dealt.get(name, _EVERY_COHORT) for name in names], dtype=pl.Int16)
        numbers[channel] = looked_up(rows["der"].to_physical(), names.to_physical(), of_names)
    for number in sorted(set(dealt.values())):
        own = {c: site[c].filter((n == number) | (n == _EVERY_COHORT)) for c, n in numbers.items()}
        yield {c: unpacked(rows) for c, rows in own.items() if rows.height}
