"""An incident is one problem, from its first day until its repair, with an episode for each DER."""

from enum import StrEnum, auto
from typing import NamedTuple

import polars as pl


class Kind(StrEnum):
    OUTAGE = auto()
    LOW_OUTPUT = auto()
    SILENT = auto()
    BAD_DATA = auto()


_COMMON = {
    "kind": pl.String(),
    # Its first day; the day whose data raised it; the first sound day, null while it is open.
    **dict.fromkeys(("since", "raised", "until"), pl.Date()),
    # So far. Null where the loss is unknown, as for a silent DER, and `cost` with no tariff.
    **dict.fromkeys(("lost_kwh", "cost"), pl.Float64()),
    # What its days show, in words. It names no DER, so it may go to the owner of any of them.
    "reason": pl.String(),
    # The mean over its latest days, which for a closed one are those before its end.
    **dict.fromkeys(("lost_kwh_a_day", "cost_a_day"), pl.Float64()),
    **dict.fromkeys(("site", "der_type"), pl.String()),
}
EPISODE_SCHEMA = pl.Schema({"id": pl.String(), "der_id": pl.String(), **_COMMON})
INCIDENT_SCHEMA = pl.Schema({"id": pl.String(), "der_ids": pl.List(pl.String()), **_COMMON})

IS_OPEN = pl.col("until").is_null()


class Incidents(NamedTuple):
    # The open ones and then the closed ones, each by falling daily cost and daily loss.
    incidents: pl.DataFrame
    episodes: pl.DataFrame
