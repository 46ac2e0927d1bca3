"""What a text states in place of quantities: percentages, the times of a stop, and a fault."""

import re

import polars as pl

from dertrust.core.quantities import FAULT, PERCENTAGES
from dertrust.core.records import RECORD_SCHEMA
from dertrust.core.statements import STATEMENTS
from dertrust.parsing.dates import MONTH_NAME
from dertrust.readers.text.choosing import FAR_SURER

_DAWN, _DUSK = 6, 20
# `40% below` may be only against last month, so it needs odds of 20 to 1 or one of these words.
# Beside the name of an earlier period, it needs the word.
_SURE_OF_BASIS = 3.0
_BASIS = (
    r"(?i)budget|expect|target|forecast|\bplan\b|p50|model|soll|prognose|erwart|pr[eé]v[iu]|attes"
    r"|presupuest|verwacht|begro"
)
_EARLIER = rf"(?i)\b(?:on|than|vs\.?|versus|from) (?:last|previous|the year|{MONTH_NAME})\b|\byoy\b"
_CLOCK = re.compile(
    r"(\d{1,2})(?:[:.h] ?([0-5]\d))?(?::\d\d)?(?:[.,]\d+)? ?(?:([ap])\.?m\b)?", re.I
)


def hour_of_day(text: str) -> float | None:
    """The clock time with which `text` starts, such as `14:40` or `2.40 pm`."""
    if not (found := _CLOCK.match(text)):
        return None
    hour = int(found[1]) % 12 + 12 * (found[3].lower() == "p") if found[3] else int(found[1])
    return hour + int(found[2] or 0) / 60 if hour <= 24 else None


def with_statements(records: pl.DataFrame, mentions: pl.DataFrame) -> pl.DataFrame:
    """Adds the `stated_` columns of each `record`. Of two statements, the worse counts."""
    mark, value = pl.col("quantity"), pl.col("value")
    is_statement = mark.is_in([*PERCENTAGES, "from", "to", FAULT])
    if not mentions.select(is_statement.any()).item():
        return records.with_columns(pl.lit(None, RECORD_SCHEMA[n]).alias(n) for n in STATEMENTS)
    is_of_plan = mark.is_in(["below", "attained", "variance"])
    lacks_basis = is_of_plan & ~pl.col("excerpt").str.contains(_BASIS)
    # A figure counts only as what it most likely is.
    least = pl.max_horizontal(pl.when(lacks_basis).then(_SURE_OF_BASIS), "other_logit", 0)
    is_statement &= ~(lacks_basis & pl.col("excerpt").str.contains(_EARLIER))
    sure = mentions.filter(is_statement, pl.col("logit") > least, pl.col("flaw").is_null())
    # `11% up, availability 99%` does not state two availabilities.
    is_outweighed = pl.col("logit") < pl.col("logit").max().over("record", "quantity") - FAR_SURER
    sure = sure.filter(~(is_outweighed & mark.is_in(list(PERCENTAGES))))
    sure = sure.join(records.select("record", "der_type"), on="record").sort("record", "start")
    output = pl.coalesce(
        pl.when(mark == "attained").then(value),
        pl.when(mark == "below").then(100 - value.abs()),
        pl.when(mark == "variance").then(100 + value),
    )
    stated = (
        sure.with_columns(hours=_hours_stopped().over("record"))
        .group_by("record")
        .agg(
            stated_availability=value.filter(mark == "availability", value.is_between(0, 100)).min()
            / 100,
            stated_output=output.filter(output >= 0).min() / 100,
            # A stop that is told twice counts once.
            stated_outage_hours=pl.col("hours")
            .filter(pl.struct("value", "hours").is_first_distinct())
            .sum()
            .replace(0.0, None),
            stated_fault=pl.col("note").filter(mark == FAULT).first(),
        )
    )
    return records.join(stated, on="record", how="left", maintain_order="left")


def _hours_stopped() -> pl.Expr:
    """At each `from` that a `to` follows. An array loses nothing at night."""
    mark, start = pl.col("quantity"), pl.col("value")
    end = start + (start.shift(-1) - start) % 24
    in_daylight = pl.sum_horizontal(
        end.clip(day + _DAWN, day + _DUSK) - start.clip(day + _DAWN, day + _DUSK) for day in (0, 24)
    )
    hours = pl.when(der_type="solar").then(in_daylight).otherwise(end - start)
    return pl.when((mark == "from") & (mark.shift(-1) == "to")).then(hours)
