"""Why a record cannot be trusted, whatever its figures.

A record has the doubt twice: as a code in `doubt_code`, which logic reads, and as a clause in
`doubt`, which people read. So a clause may be reworded freely.
"""

from collections.abc import Iterable
from enum import StrEnum, auto

import polars as pl


class Doubt(StrEnum):
    # Of a day of telemetry.
    CONFLICTING_ROWS = auto()
    UNIT_SWITCH = auto()
    FALSE_CALM = auto()
    ABOVE_RATING = auto()
    ABOVE_EXPECTED = auto()
    BAD_READINGS = auto()
    FEW_PEERS = auto()
    NO_EXPECTATION = auto()
    IDLE = auto()
    UNKNOWN_EVENT = auto()
    LONG_EXCUSE = auto()
    # Of a day counter.
    PART_OF_DAY = auto()
    UNKNOWN_UNIT = auto()
    # Of a standing.
    SILENT = auto()
    IMPOSSIBLE_VALUES = auto()
    DISPUTED = auto()
    SHORT_HISTORY = auto()
    LOW_OUTPUT = auto()


# With these doubts the readings are sound and only `eg` is lacking, so a learned one ends them.
FOR_WANT_OF_EG = [Doubt.FEW_PEERS.value, Doubt.NO_EXPECTATION.value, Doubt.IDLE.value]
# Its `gaag` is only what had been made when the counter was read, and so shows no loss.
IS_PART_OF_DAY = pl.col("doubt_code").eq_missing(Doubt.PART_OF_DAY.value)


def first_doubt(doubts: Iterable[tuple[Doubt, pl.Expr]]) -> dict[str, pl.Expr]:
    """`doubt_code` and `doubt`, from clauses that are null where their doubt does not apply."""
    doubts, none = list(doubts), pl.lit(None, pl.String)
    codes = (pl.when(clause.is_not_null()).then(pl.lit(code.value)) for code, clause in doubts)
    return {
        "doubt_code": pl.coalesce(*codes, none),
        "doubt": pl.coalesce(*(clause for _, clause in doubts), none),
    }
