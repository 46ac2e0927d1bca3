"""From judged rows to incidents: each DER's episodes, their cost, and which are one event."""

import hashlib
from collections.abc import Callable, Collection
from datetime import date
from typing import Any

import polars as pl

from dertrust.core.periods import day_number
from dertrust.core.tuning import Tunings
from dertrust.incidents.days import observed_days
from dertrust.incidents.detection import Episode, Watch
from dertrust.incidents.schema import EPISODE_SCHEMA, INCIDENT_SCHEMA, IS_OPEN, Incidents, Kind
from dertrust.incidents.wording import as_date, in_words, reason

Tariff = Callable[[str, str | None], float | None]

# Episodes before they are priced.
FOUND_SCHEMA = pl.Schema(
    {name: dtype for name, dtype in EPISODE_SCHEMA.items() if not name.startswith("cost")}
)
_TOGETHER = {
    Kind.OUTAGE.value: "stopped",
    Kind.SILENT.value: "fell silent",
    Kind.LOW_OUTPUT.value: "lost output",
}

q = pl.col


def follow(rows: pl.DataFrame, watches: dict[str, Watch], tunings: Tunings) -> pl.DataFrame:
    """Moves the `watches` on past `rows`, and gives the episodes that those close."""
    closed = []
    for seen in observed_days(rows, tunings):
        watch = watches.get(seen.der_id) or watches.setdefault(seen.der_id, Watch())
        closed += [_found(seen.der_id, watch, each) for each in watch.observe(seen)]
    return pl.DataFrame(closed, FOUND_SCHEMA)


def still_open(watches: dict[str, Watch], as_of: date, retired: Collection[str]) -> pl.DataFrame:
    """`as_of` is the last day that should have been reported."""
    found = [
        _found(der_id, watch, episode)
        for der_id, watch in watches.items()
        if der_id not in retired
        for episode in watch.open_episodes(day_number(as_of))
    ]
    return pl.DataFrame(found, FOUND_SCHEMA)


def as_incidents(found: pl.DataFrame, tariff_of: Tariff | None) -> Incidents:
    ders = found.select("der_id", "site").iter_rows()
    tariffs = pl.Series([tariff_of(*der) if tariff_of else None for der in ders], dtype=pl.Float64)
    episodes = found.with_columns(
        cost=(q("lost_kwh") * tariffs).round(2), cost_a_day=(q("lost_kwh_a_day") * tariffs).round(2)
    )
    episodes = episodes.select(*EPISODE_SCHEMA).sort("since", "id", "der_id")

    def total(name: str, where: pl.Expr) -> pl.Expr:
        values = q(name).filter(where)
        return pl.when(values.count() > 0).then(values.sum().round(2)).alias(name)

    # What has been repaired no longer adds to the daily loss of the rest.
    goes_on = IS_OPEN | ~IS_OPEN.any()
    incidents = episodes.group_by("id", maintain_order=True).agg(
        q("kind", "since", "site", "reason").first(),
        q("raised").min(),
        *(total(name, q(name).is_not_null()) for name in ("lost_kwh", "cost")),
        *(total(name, goes_on) for name in ("lost_kwh_a_day", "cost_a_day")),
        der_ids="der_id",
        der_type=pl.when(q("der_type").n_unique() == 1).then(q("der_type").first()),
        until=pl.when(~IS_OPEN.any()).then(q("until").max()),
        count_open=IS_OPEN.sum(),
    )
    reasons = [_common_reason(each) for each in incidents.iter_rows(named=True)]
    incidents = incidents.with_columns(reason=pl.Series(reasons, dtype=pl.String))
    worst_first = (~IS_OPEN, -q("cost_a_day"), -q("lost_kwh_a_day"), "since", "id")
    return Incidents(
        incidents.sort(worst_first, nulls_last=True).select(*INCIDENT_SCHEMA), episodes
    )


def _found(der_id: str, watch: Watch, episode: Episode) -> dict[str, Any]:
    days = {name: getattr(episode, name) for name in ("since", "raised", "until")}
    daily = sum(episode.daily) / len(episode.daily) if episode.daily else None
    kwh = {"lost_kwh": episode.lost_kwh, "lost_kwh_a_day": daily}
    return {
        "id": _id_of(der_id, watch.site, episode),
        "der_id": der_id,
        "kind": str(episode.kind),
        **{name: None if day is None else as_date(day) for name, day in days.items()},
        **{name: None if lost is None else round(max(lost, 0.0), 2) for name, lost in kwh.items()},
        "reason": reason(episode, watch.der_type),
        "site": watch.site,
        "der_type": watch.der_type,
    }


def _id_of(der_id: str, site: str | None, episode: Episode) -> str:
    """The DERs of a site that fail in one way on one day get the same id, and so are one
    incident, whichever of them is heard of first."""
    subject = f"site {site}" if episode.kind in _TOGETHER else f"DER {der_id}"
    if episode.kind == Kind.LOW_OUTPUT:
        # Small losses that show at once may be dust or haze on all. A large one is the DER's own.
        subject += f" {der_id if episode.is_large else episode.raised}"
    elif episode.began_at is not None:
        subject += f" {round(episode.began_at)}"
    digest = hashlib.sha256(f"{episode.kind} {subject}".encode(errors="replace")).hexdigest()
    return f"{as_date(episode.since):%Y%m%d}-{digest[:6]}"


def _common_reason(incident: dict[str, Any]) -> str:
    count, left = len(incident["der_ids"]), incident["count_open"]
    if count == 1:
        return str(incident["reason"])
    back = f"; {count - left:,} back since" if 0 < left < count else ""
    what, when = _TOGETHER[incident["kind"]], in_words(incident["since"])
    return f"{count:,} DERs {what} together on {when}{back}."
