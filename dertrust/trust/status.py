"""One line for each DER: its latest verdict, its standing, what changed, and its status."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

import polars as pl

from dertrust.core.doubts import IS_PART_OF_DAY, Doubt
from dertrust.core.fleet_day import LEAST_OF_A_DAY, SPANS_DAYS
from dertrust.core.metrics import METRIC_NAMES
from dertrust.core.periods import IS_DATED, with_typed_periods
from dertrust.core.records import IS_GAIN, SEVERITY
from dertrust.core.statements import states_trouble
from dertrust.trust.caveats import (
    LEAST_COVERAGE,
    LEAST_OF_EXPECTED,
    SURELY_SHORT,
    is_judged_by_total,
    lacks_hours,
)
from dertrust.trust.impossible import LOSSES, is_impossible, known_sum
from dertrust.trust.network import TrustNetwork
from dertrust.trust.remedy import remedies
from dertrust.trust.standing import standing
from dertrust.trust.wording import joined, phrase

# Stops or gaps of this many hours are worth a look in a record that cannot be trusted.
NOTABLE_HOURS = 1

q = pl.col

# Each DER has one line, and so has each record that names no DER. This is the key of that line.
SUBJECT = pl.coalesce("der=" + q("der_id"), "record=" + q("key"))
# The days of a typed period, at least 1. Null where its length is unknown.
_HOURS = pl.coalesce("period_hours", (q("period_end") - q("period_start")).dt.total_hours())
DAYS = pl.when(_HOURS > 25).then(_HOURS / 24).when(_HOURS.is_not_null() | IS_DATED).then(1.0)

LINE_SCHEMA = pl.Schema(
    {
        **dict.fromkeys(("subject", "der_id", "der_type", "site", "status"), pl.String()),
        # Whether the status is for its standing, and not for its latest record.
        **dict.fromkeys(("needs_attention", "by_standing"), pl.Boolean()),
        # Of its latest record. `at_most` says that the trust is only a bound.
        **dict.fromkeys(("key", "source", "verdict"), pl.String()),
        "row": pl.Int64(),
        **dict.fromkeys(("day", "last_day"), pl.Date()),
        **dict.fromkeys(("trust", "lost_a_day"), pl.Float64()),
        **dict.fromkeys(("dated", "at_most"), pl.Boolean()),
        # Of its standing.
        **dict.fromkeys(("standing", "standing_reason", "standing_remedy"), pl.String()),
        **dict.fromkeys(("standing_trust", "standing_lost", "standing_lost_a_day"), pl.Float64()),
        "last_seen": pl.String(),
        "silent": pl.Boolean(),
        # The day on which it falls silent, or fell, with no further report.
        "due": pl.Date(),
        # What changed since yesterday, in words, and whether that is the verdict.
        "change": pl.String(),
        **dict.fromkeys(("new_verdict", "has_yesterday"), pl.Boolean()),
        # What the fleet file says of it.
        **dict.fromkeys(("listed", "retired"), pl.Boolean()),
        "rated_kw": pl.Float64(),
    }
)


class Standings(NamedTuple):
    # Of `LINE_SCHEMA`, worst first.
    lines: pl.DataFrame
    # The last day that should have been reported. None for an empty store.
    as_of: date | None


@dataclass(frozen=True)
class Status:
    label: str
    symbol: str
    meaning: str
    needs_attention: bool = True


# Worst first. Each has its own symbol and words, so that none rests on colour.
STATUSES = {
    "untrusted": Status("Untrusted", "✕", "Its latest record is under θ."),
    "failing": Status("Poor standing", "▼", "Its last 30 days, taken together, are under θ."),
    "silent": Status("Silent", "○", "Its next report is overdue."),
    # Only the report, which knows the incidents, gives this one.
    "incident": Status("Open incident", "!", "It has a problem that is not yet repaired."),
    "unscored": Status("Unscored", "?", "Nothing in its latest record bounds any metric."),
    "provisional": Status("Provisional", "◆", "Its figures are in doubt, or fall short."),
    "nameless": Status("No DER id", "#", "The record names no DER, so none can be followed."),
    "sound": Status(
        "Sound", "●", "It is sound on all that it reports, which is too little for trust.", False
    ),
    "unproven": Status(
        "Short history", "◐", "Nothing is amiss, but too few days are known.", False
    ),
    "trusted": Status("Trusted", "✓", "Its latest record and its standing are trusted.", False),
}


def energy_lost() -> pl.Expr:
    """The kWh expected and not made, or else the losses that were booked. Null if unknown."""
    has_losses = pl.any_horizontal(q(*LOSSES).is_not_null())
    booked = pl.when(has_losses & (known_sum(LOSSES) > 0)).then(known_sum(LOSSES))
    short = pl.when(~IS_PART_OF_DAY).then(q("eg") - q("gaag"))
    return pl.coalesce(short.clip(lower_bound=0.0), booked)


def trust_is_bound() -> pl.Expr:
    """Whether what is missing, a metric or much of the day, could lower the trust."""
    lacks = pl.any_horizontal(q(*METRIC_NAMES).is_null(), q("coverage") < LEAST_COVERAGE)
    return (q("trust").is_not_null() & (q("verdict") != "trusted") & lacks).fill_null(False)


def assess(
    rows: pl.DataFrame,
    network: TrustNetwork,
    as_of: date | None,
    roster: pl.DataFrame,
    is_new: pl.Expr,
) -> pl.DataFrame:
    """A line for each `subject` of the stored `rows`, and for each DER of the roster."""
    standings = standing(rows, network, as_of, roster, with_early=True)
    standings = standings.with_columns(remedies(standings, network))
    # A weekly or monthly report is news on the night it comes, days after its period ends.
    came_late = SPANS_DAYS & (q("day") == q("day").max().over("subject")) & is_new
    earlier = rows.filter(q("day") < pl.lit(as_of, pl.Date), ~came_late.fill_null(False))
    day_before = as_of and as_of - timedelta(1)
    was = _lines(earlier, standing(earlier, network, day_before, roster), day_before, network.theta)
    was = was.select(
        "subject", q("verdict", "standing", "silent", "needs_attention").name.prefix("was_")
    )
    lines = (
        _lines(rows, standings, as_of, network.theta)
        .join(was, on="subject", how="left")
        .join(standings.select("der_id", standing_remedy="remedy"), on="der_id", how="left")
        .join(roster.drop("subject").with_columns(listed=True), on="der_id", how="left")
    )
    lines = lines.with_columns(q("listed", "retired").fill_null(False), **_changes())
    return lines.select(*LINE_SCHEMA).cast(LINE_SCHEMA)


def _lines(
    rows: pl.DataFrame, standings: pl.DataFrame, as_of: date | None, theta: float
) -> pl.DataFrame:
    latest = with_typed_periods(_latest_records(rows, as_of)).select(
        *("subject", "der_id", "der_type", "site", "source", "row", "key", "verdict", "trust"),
        *("day", "last_day"),
        dated=IS_DATED,
        at_most=trust_is_bound(),
        lost_a_day=energy_lost() / DAYS,
        sound=_is_sound(theta),
    )
    standings = with_typed_periods(standings).select(
        *("der_id", "silent", "due", "last_seen"),
        standing="verdict",
        standing_trust="trust",
        standing_reason="reason",
        standing_lost=energy_lost(),
        standing_lost_a_day=energy_lost() / DAYS,
        standing_sound=_is_sound(theta),
        unproven=q("doubt_code").eq_missing(Doubt.SHORT_HISTORY.value),
    )
    lines = (
        latest.join(standings, on="der_id", how="full", coalesce=True)
        .with_columns(subject=SUBJECT, silent=q("silent").fill_null(False))
        .with_columns(status=_status())
    )
    urgent = [name for name, status in STATUSES.items() if status.needs_attention]
    by_standing = q("status").is_in(["failing", "silent"]) | (
        (q("status") == "provisional") & ((q("verdict") == "trusted") | q("sound"))
    )
    return lines.with_columns(needs_attention=q("status").is_in(urgent), by_standing=by_standing)


def _is_sound(theta: float) -> pl.Expr:
    """Whether a record shows nothing amiss, and is held back only by what its DER never reports
    or by weather that nothing measured."""
    due = pl.coalesce("eg_low", "eg")
    is_firm = is_judged_by_total() | q("eg_low").is_not_null()
    least = pl.when(is_firm).then(LEAST_OF_EXPECTED).otherwise(SURELY_SHORT) * due
    is_short = ((q("gaag") < least) | (q("gaag") <= 0)) & q("low_resource").ne_missing(True)
    # An idle day also lacks an expectation, but is amiss all the same.
    wants_eg = q("doubt_code").is_in([Doubt.FEW_PEERS.value, Doubt.NO_EXPECTATION.value])
    amiss = (
        q("gaag").is_null(),
        is_short,
        states_trouble(),
        q("trust") < theta,
        is_impossible() & ~IS_GAIN,
        q("doubt").is_not_null() & ~wants_eg.fill_null(False),
        q("abstained").is_not_null(),
        q("coverage") < LEAST_COVERAGE,
        lacks_hours(),
        q("gap_hours") >= NOTABLE_HOURS * DAYS.fill_null(1),
        q("foh") >= NOTABLE_HOURS * DAYS.fill_null(1),
        (q("cuxmsg") > 0) & q("cexmsg").is_null(),
    )
    return ~pl.any_horizontal(each.fill_null(False) for each in amiss)


def _changes() -> dict[str, pl.Expr]:
    def step(name: str) -> pl.Expr:
        # A lone array's verdict follows the clouds, which is no news.
        matters = q("needs_attention") | q("was_needs_attention")
        return pl.when(q(name) != q(f"was_{name}"), matters).then(
            phrase("{} → {}", f"was_{name}", name)
        )

    # Every record that names no DER is a first, so a sound one is no news.
    is_news = q("status") != "nameless"
    first = pl.when(q("was_verdict").is_null(), is_news).then(phrase("first record: {}", "verdict"))
    verdict = pl.coalesce(step("verdict"), first)
    silence = pl.when(q("silent") != q("was_silent")).then(
        pl.when("silent").then(pl.lit("fell silent")).otherwise(pl.lit("reporting again"))
    )
    # Silence moves the standing too, which is no second piece of news.
    other = pl.coalesce(silence, phrase("standing {}", step("standing")))
    return {
        "change": joined([verdict, other], "; "),
        "new_verdict": verdict.is_not_null(),
        "has_yesterday": q("was_verdict").is_not_null(),
    }


def worst_first(lines: pl.DataFrame, as_of: date | None) -> pl.DataFrame:
    # No later record can replace one that names no DER, so age must move it down.
    is_past = q("der_id").is_null() & (q("day") < pl.lit(as_of, pl.Date))
    return lines.sort(
        q("status").cast(pl.Enum(list(STATUSES))),
        q("silent") | is_past,
        -q("lost_a_day").fill_null(0.0),
        "trust",
        "subject",
    )


def _latest_records(rows: pl.DataFrame, as_of: date | None) -> pl.DataFrame:
    """Of each subject's records from its last reported day on, the worst."""
    day_due = pl.lit(as_of, pl.Date)
    is_stub = q("coverage") < LEAST_OF_A_DAY
    # Tonight's first minutes must not hide yesterday's outage.
    unfinished = (is_stub | IS_PART_OF_DAY) & (q("day") > day_due)
    # Nor does a counter's noon reading add to a report of the whole day.
    unfinished |= IS_PART_OF_DAY & (~IS_PART_OF_DAY).any().over("subject", "day")
    unfinished = (unfinished & (q("verdict") != "untrusted")).fill_null(False)
    return (
        rows.filter(~unfinished | unfinished.all().over("subject"))
        .filter(q("day") >= pl.min_horizontal(q("day").max().over("subject"), day_due))
        .sort(SEVERITY, "day", -q("trust"), "key", descending=[False, True, True, False])
        .unique("subject", keep="first")
    )


def _status() -> pl.Expr:
    verdict, standing_verdict = q("verdict"), q("standing")
    is_new = q("unproven").fill_null(True)
    doubted = (standing_verdict != "trusted") & ~is_new & ~q("standing_sound")
    applies = {
        "untrusted": verdict == "untrusted",
        "failing": standing_verdict == "untrusted",
        "silent": q("silent"),
        "unscored": (verdict == "unscored") & ~(q("sound") & is_new & q("dated")),
        "provisional": ((verdict == "provisional") & ~q("sound")) | doubted,
        "nameless": q("der_id").is_null(),
        "sound": (verdict == "provisional") | ((standing_verdict != "trusted") & ~is_new),
        # An expectation takes a few days to learn, and until then output alone is unscored.
        "unproven": is_new,
        "trusted": pl.lit(True),
    }
    return pl.coalesce(pl.when(holds).then(pl.lit(name)) for name, holds in applies.items())
