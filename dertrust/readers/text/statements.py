"""What a text states in place of quantities: percentages, the times of a stop, and a fault."""

import re

import polars as pl

from dertrust.core.quantities import FAULT

# A statement needs odds of about 7 to 1, since it can fail a unit with no figure to back it.
SURE_LOGIT = 2.0
_CLOCK = re.compile(
    r"(\d{1,2})(?:[:.h] ?([0-5]\d))?(?::\d\d)?(?:[.,]\d+)? ?(?:([ap])\.?m\b)?", re.I
)


def hour_of_day(text: str) -> float | None:
    """The clock time with which `text` starts, such as `14:40` or `2.40 pm`."""
    if not (found := _CLOCK.match(text)):
        return None
    hour = int(found[1]) % 12 + 12 * (found[3].lower() == "p") if found[3] else int(found[1])
    return hour + int(found[2] or 0) / 60 if hour <= 24 else None


def statements(mentions: pl.DataFrame) -> pl.DataFrame:
    """The `stated_` columns of each `record` that has any. Of two statements, the worse counts."""
    mark, value = pl.col("quantity"), pl.col("value")
    is_statement = mark.is_in(
        ["availability", "below", "attained", "variance", "from", "to", FAULT]
    )
    sure = mentions.filter(is_statement, pl.col("logit") > SURE_LOGIT, pl.col("flaw").is_null())
    output = pl.coalesce(
        pl.when(mark == "attained").then(value),
        pl.when(mark == "below").then(100 - value.abs()),
        pl.when(mark == "variance").then(100 + value),
    )
    is_stop = (mark == "from") & (mark.shift(-1) == "to")
    return (
        sure.sort("record", "start")
        .group_by("record")
        .agg(
            stated_availability=value.filter(mark == "availability", value.is_between(0, 100)).min()
            / 100,
            stated_output=output.filter(output >= 0).min() / 100,
            # A stop that is told twice counts once.
            stated_outage_hours=pl.struct(start=value, hours=(value.shift(-1) - value) % 24)
            .filter(is_stop)
            .unique()
            .struct["hours"]
            .sum()
            .replace(0.0, None),
            stated_fault=pl.col("note").filter(mark == FAULT).first(),
        )
    )
