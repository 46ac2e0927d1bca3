"""A month's figures for an owner: what was expected, what was made, and where the rest went."""

import re
from dataclasses import dataclass
from datetime import date, timedelta
from typing import TYPE_CHECKING

import polars as pl

from dertrust.core.periods import ENDS, day_number, from_iso, with_typed_periods
from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.errors import UsageError
from dertrust.fleet.identity import SITE_SEPARATOR
from dertrust.fleet.spelling import plain_name
from dertrust.incidents.annotations import BOOKED_AS, stretches_in_force
from dertrust.incidents.losses import CAUSES, LONGEST_DAYS, OUTAGES, daily_losses
from dertrust.incidents.schema import Incidents, Kind
from dertrust.store import Store

if TYPE_CHECKING:
    from dertrust.fleet.file import Fleet

LOST = tuple(f"lost_{cause}_kwh" for cause in CAUSES)
# Energy with no data may well have been made, so it has no cost.
PRICED = tuple(cause for cause in CAUSES if cause != "unknown")
# The `der_id` of the last row.
TOTAL = "total"

# The days before and after the month that show what a DER's gaps are worth.
_BEFORE, _AFTER = timedelta(45), timedelta(31)
_COLUMNS = [
    *("der_id", "der_type", "site", *ENDS, "period_hours", "reader", *QUANTITY_NAMES),
    *("eg_source", "eg_low", "external_kwh", "curtailed_kwh", "down_hours", "reference_kwh"),
    *("coverage", "gap_hours", "gap_kwh", "low_resource", "doubt_code", "annotation"),
    *("verdict", "key", "day"),
]
_KWH = {"actual": "actual_kwh", **dict(zip(CAUSES, LOST, strict=True))}
_SUMMED = ("compared", "sensed", "reference", "up", "down", "read")
# Days of DERs whose figures need a remark.
_REMARKED = ("learned", "no_eg", "unvalued", "in_doubt")

q = pl.col


@dataclass(frozen=True)
class Statement:
    # Both included. `last` is before the month's end while that is yet to be reported.
    first: date
    last: date
    site: str | None
    currency: str | None
    # One for each DER, and then the totals.
    rows: pl.DataFrame
    # What each priced cause cost. Empty with no tariff.
    costs: dict[str, float]
    # As they stood on `last`, with what their DERs lost on their days of this month.
    incidents: pl.DataFrame
    annotations: pl.DataFrame
    # Counts of DER-days: `learned` (the expectation is), `no_eg`, `unvalued` (no data and nothing
    # to value it by) and `in_doubt`. `left_out` counts the records that name no DER or period.
    counts: dict[str, int]


def last_of_month(first: date) -> date:
    return (first + timedelta(31)).replace(day=1) - timedelta(1)


def monthly_statement(
    store: Store, fleet: Fleet | None, found: Incidents, first: date, last: date, site: str | None
) -> Statement:
    """`found` are the incidents as they stood on `last`."""
    episodes = found.episodes.filter(q("until").is_null() | (q("until") > first))
    records = _records(store, first, last, episodes)
    is_placed = q("der_id").is_not_null() & pl.coalesce(ENDS).is_not_null()
    everyone = _ders(records.filter(is_placed), episodes, fleet, first, last)
    site = site and plain_name(site)
    ders = everyone.filter(site=site) if site else everyone
    if not ders["opens"].count():
        raise UsageError(_why_empty(everyone, first, site))
    aliases, annotations = fleet.aliases if fleet else {}, store.annotations.read()
    stretches = stretches_in_force(annotations, aliases)
    annotations = annotations.with_columns(q("der_id").replace(aliases)).filter(
        q("withdrawn").is_null(), q("end") > first, q("start") < last + timedelta(1)
    )
    annotations = annotations.join(ders, on="der_id", how="semi")
    span = day_number(first), day_number(last) + 1
    days = daily_losses(records.filter(is_placed), ders.drop("tariff"), stretches, *span)

    sums = days.group_by("der_id").agg(q(*_KWH, *_SUMMED, *_REMARKED).sum())
    sums = ders.join(sums, on="der_id", maintain_order="left").rename(_KWH)
    sums = rounded(sums.with_columns(expected_kwh=pl.sum_horizontal(_KWH.values())), 3)
    costs = sums.drop_nulls("tariff").select(
        (q(_KWH[cause]) * q("tariff")).round(2).alias(cause) for cause in PRICED
    )
    left_out = records.filter(
        ~is_placed, q("day").is_between(first, last), q("site") == site if site else True
    )
    hide = _other_names(everyone, fleet, site)
    return Statement(
        first=first,
        last=last,
        site=site,
        currency=fleet.currency if fleet else None,
        rows=_rows(sums, span[1] - span[0]),
        costs=costs.sum().row(0, named=True) if costs.height else {},
        incidents=_without(_incidents(found, episodes, days, ders), hide, "reason"),
        annotations=_without(_grouped(annotations), hide, "note"),
        counts={name: round(sums[name].sum()) for name in _REMARKED} | {"left_out": len(left_out)},
    )


def rounded(rows: pl.DataFrame, decimals: int) -> pl.DataFrame:
    """The energies, rounded so that each row still adds up: its largest loss takes the odd rest."""
    largest = pl.concat_list(q(LOST).abs()).list.arg_max()
    rows = rows.with_columns(q("expected_kwh", "actual_kwh", *LOST).round(decimals), takes=largest)
    rest = q("expected_kwh") - pl.sum_horizontal("actual_kwh", *LOST)
    taken = ((q(name) + rest * (q("takes") == n)).round(decimals) for n, name in enumerate(LOST))
    return rows.with_columns(map(_unsigned_zero, taken)).drop("takes")


def _unsigned_zero(value: pl.Expr) -> pl.Expr:
    return value.replace(-0.0, 0.0)


def _records(store: Store, first: date, last: date, episodes: pl.DataFrame) -> pl.DataFrame:
    """The records in and around the month, and those of the weeks before each silence began.

    A DER that broke and then fell silent has only its loss as an episode.
    """
    lately = (first - _BEFORE, last)
    heard = store.scores.read(store.months([lately]), ["der_id"], q("day").is_between(*lately))
    is_silent = (q("kind") == Kind.SILENT.value) | ~q("der_id").is_in(heard["der_id"].implode())
    fell_silent = episodes.filter(is_silent)["since"].unique()
    ranges = [(first - _BEFORE, last + _AFTER), *((day - _AFTER, day) for day in fell_silent)]
    # A record is filed under its last day, which for a quarter or a year lies far ahead.
    straddles = (q("day") > last) & (from_iso(q("period_start")) < last + timedelta(1))
    wanted = pl.any_horizontal(straddles, *(q("day").is_between(*each) for each in ranges))
    months = store.months([*ranges, (last, last + timedelta(LONGEST_DAYS))])
    return with_typed_periods(store.scores.read(months, _COLUMNS, wanted))


def _ders(
    records: pl.DataFrame, episodes: pl.DataFrame, fleet: Fleet | None, first: date, last: date
) -> pl.DataFrame:
    """The DERs that should have reported in the month, from the day `opens` up to `closes`."""
    listed = fleet.ders if fleet else {}
    known = ("der_id", "site", "der_type")
    began = pl.coalesce(q("period_start").dt.date(), "day")
    heard = pl.concat(
        [
            episodes.select(*known, began="since", day=pl.lit(None, pl.Date)),
            records.sort("day", "key").select(*known, began=began, day="day"),
        ]
    )
    heard = heard.group_by("der_id").agg(
        q("site", "der_type").drop_nulls().last(),
        opens=pl.when(q("began").min() <= last).then(q("began").min()).cast(pl.Int64),
        latest=q("day").max().cast(pl.Int64),
    )
    roster = pl.DataFrame(
        [(name, _site_in(name, *der.aliases), der.retired) for name, der in listed.items()],
        {"der_id": pl.String, "named_site": pl.String, "retired": pl.Boolean},
        orient="row",
    )
    ders = heard.join(roster, on="der_id", how="full", coalesce=True).sort("der_id")
    is_due = q("opens").is_not_null() | q("retired").eq_missing(False)
    is_gone = q("retired").fill_null(False) & (q("latest") < day_number(first)).fill_null(True)
    ends = day_number(last) + 1
    ders = ders.filter(is_due & ~is_gone).select(
        "der_id",
        "der_type",
        site=pl.coalesce("site", pl.when(q("opens").is_null()).then("named_site")),
        opens="opens",
        closes=pl.when("retired").then((q("latest") + 1).clip(None, ends)).otherwise(ends),
    )
    pairs = ders.select("der_id", "site").iter_rows()
    tariffs = [fleet.tariff_of(*der) if fleet else None for der in pairs]
    return ders.with_columns(tariff=pl.Series(tariffs, dtype=pl.Float64))


def _site_in(*names: str) -> str | None:
    return next((name.split(SITE_SEPARATOR)[0] for name in names if SITE_SEPARATOR in name), None)


def _why_empty(everyone: pl.DataFrame, first: date, site: str | None) -> str:
    sites = everyone.drop_nulls("opens")["site"].drop_nulls().unique().sort()
    if not everyone["opens"].count():
        return f"the store has no record of a DER in or before {first:%Y-%m}"
    known = f"the sites are {', '.join(sites)}" if len(sites) else "no DER has a site"
    return f"the site '{site}' has no record in or before {first:%Y-%m}; {known}"


def _rows(sums: pl.DataFrame, days: int) -> pl.DataFrame:
    cost = pl.sum_horizontal((q(_KWH[cause]) * q("tariff")).round(2) for cause in PRICED)
    sums = sums.with_columns(cost=pl.when(q("tariff").is_not_null()).then(cost), days=days)
    totals = sums.select(
        q("expected_kwh", *_KWH.values(), *_SUMMED, "days").sum(),
        der_id=pl.lit(TOTAL),
        cost=pl.when(q("cost").count() > 0).then(q("cost").sum()),
    )

    def share(part: pl.Expr, whole: pl.Expr) -> pl.Expr:
        return pl.when(whole > 0).then(part / whole).round(6)

    outages = pl.sum_horizontal(_KWH[cause] for cause in OUTAGES)
    return pl.concat([sums, totals], how="diagonal_relaxed").select(
        "der_id",
        *(_unsigned_zero(q(name).round(3)) for name in ("expected_kwh", *_KWH.values())),
        time_availability=share(q("up"), q("up") + q("down")),
        energy_availability=share(q("compared"), q("compared") + outages),
        performance_ratio=share(q("sensed"), q("reference")),
        cost=_unsigned_zero(q("cost").round(2)),
        coverage=share(q("read"), q("days")),
        site="site",
    )


def _incidents(
    found: Incidents, episodes: pl.DataFrame, days: pl.DataFrame, ders: pl.DataFrame
) -> pl.DataFrame:
    episodes = episodes.join(ders.select("der_id", "tariff"), on="der_id")
    during = days.select("der_id", "day", lost=pl.sum_horizontal(*BOOKED_AS, "low_output")).join(
        episodes.filter(q("kind").is_in([Kind.OUTAGE.value, Kind.LOW_OUTPUT.value])), on="der_id"
    )
    day = q("day").cast(pl.Date)
    during = during.filter(day >= q("since"), (day < q("until")).fill_null(True))
    # A further drop is an incident of its own, and its days are not counted for the first as well.
    during = during.sort("since", "id").unique(["der_id", "day"], keep="last")
    lost = during.group_by("id").agg(
        lost_kwh=q("lost").sum().clip(0).round(3),
        cost=pl.when(q("tariff").count() > 0).then(
            (q("lost") * q("tariff")).sum().clip(0).round(2)
        ),
    )
    return (
        episodes.group_by("id")
        .agg(der_ids=q("der_id").unique().sort())
        .join(found.incidents.select("id", "kind", "since", "until", "reason"), on="id")
        .join(lost, on="id", how="left")
        .sort(-q("lost_kwh"), "since", "id", nulls_last=True)
    )


def _grouped(annotations: pl.DataFrame) -> pl.DataFrame:
    said = ("id", "start", "end", "cause", "note", "by", "made")
    return annotations.group_by(said).agg(der_ids=q("der_id").sort()).sort("start", "made", "id")


def _other_names(everyone: pl.DataFrame, fleet: Fleet | None, site: str | None) -> set[str]:
    """The names of the other sites and their DERs, which a note for several sites may mention."""

    def names(ders: pl.DataFrame) -> set[str]:
        ids = set(ders["der_id"])
        ids |= {alias for alias, der in (fleet.aliases if fleet else {}).items() if der in ids}
        short = (name.rpartition(SITE_SEPARATOR)[2] for name in ids)
        return {name.lower() for name in (*ids, *short, *ders["site"]) if name}

    is_own = q("site").eq_missing(site)
    return names(everyone.filter(~is_own)) - names(everyone.filter(is_own)) if site else set()


def _however_typed(name: str) -> str:
    """A pattern by which `WT-5` is also `wt 05` and `WT5`."""
    runs = re.findall(r"[^\W\d_]+|\d+", name)
    parts = (f"0*{run.lstrip('0') or 0}" if run.isdecimal() else run for run in runs)
    is_distinct = len("".join(runs)) > 1 and not "".join(runs).isdecimal()
    return r"[\W_]{0,3}".join(parts) if is_distinct else re.escape(name)


def _without(rows: pl.DataFrame, names: set[str], column: str) -> pl.DataFrame:
    # A bare number or letter is more often a figure or a word than a DER.
    names = {name for name in names if len(name) > 1 and not name.isdigit()}
    if not names or rows.is_empty():
        return rows
    choices = "|".join(map(_however_typed, sorted(names, key=len, reverse=True)))
    pattern = re.compile(rf"(?<!\w)(?:{choices})(?!\w)", re.IGNORECASE)
    texts = [text and pattern.sub("[another site]", text) for text in rows[column]]
    return rows.with_columns(pl.Series(column, texts, pl.String))
