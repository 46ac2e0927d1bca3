"""Each DER's verdict over its last 30 days: its records are summed to one, which is then judged.

`first` and `last` are days from 1970 on the DER's own clock, with fractions. `last` is exclusive.
"""

from datetime import date

import polars as pl

from dertrust.core.doubts import IS_PART_OF_DAY, Doubt, first_doubt
from dertrust.core.fleet_day import LEAST_OF_A_DAY, fleet_day
from dertrust.core.periods import DAY, ENDS, cut_into_pieces, day_number, last_day, with_iso_periods
from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.core.records import IS_BLANK, IS_METERED, RECORD_SCHEMA, as_records
from dertrust.core.statements import availability_cap, productivity_cap, states_trouble
from dertrust.trust.caveats import LEAST_COVERAGE, SURELY_SHORT, is_judged_by_total, lacks_hours
from dertrust.trust.impossible import is_impossible
from dertrust.trust.network import TrustNetwork
from dertrust.trust.verdict import judge, trust_of
from dertrust.trust.wording import amount, figure, phrase

STANDING_DAYS = 30
MIN_EVIDENCE_DAYS = 14
MOST_LASTING_OUTPUT = 1.2  # times the expected generation, over a whole window
MOST_OF_RATING = 1.05
MOST_DISPUTED_DAYS = 5
MOST_IMPOSSIBLE_SHARE = 0.1
# A day whose learned expectation may be this many times too low does not show that all is well.
VAGUE_EXPECTATION = 1.35
# A DER is silent once a report is overdue: a daily one by a day, a monthly one by about a week.
OVERDUE = 1.25
# A pause that keeps coming back is part of a DER's rhythm, up to the days from Friday to Monday.
LONGEST_PAUSE, LEAST_PAUSES = 3, 3

# Each group has two tuples. The first holds the quantities of one ratio, which must be summed over
# the same records. The second holds parts of its first quantity, which a record may leave out.
_GROUPS = (
    (("eg", "gaag"), ("pug", "mug", "fug")),
    (("sh", "foh", "ruh"), ("eprrh",)),
    (("cexmsg", "cuxmsg"), ()),
)

q = pl.col
LENGTH = q("last") - q("first")
COVERAGE = q("coverage").fill_null(1.0)


def standing(
    rows: pl.DataFrame,
    network: TrustNetwork,
    as_of: date | str | None = None,
    roster: pl.DataFrame | None = None,
    days: int = STANDING_DAYS,
    with_early: bool = False,
) -> pl.DataFrame:
    """One judged row for each DER of `rows` or of the `roster`, over the last `days` it reported.

    `as_of` is the last day that should have been reported, by default `latest_day`. Without it, or
    `with_early`, the next day's records count too: a log may be stamped just after midnight.

    Beside the columns of `judge` are `days` of evidence, `last_seen`, `silent`, `due` (the day on
    which it falls silent), and `idle` for a DER with no expected generation that used to generate
    and now makes nothing.
    """
    records = _reports(rows, network, roster)
    day = latest_day(records) if as_of is None else date.fromisoformat(str(as_of)[:10])
    today = pl.lit(day and day_number(day) + 1, pl.Float64)
    is_early = pl.lit(as_of is None) | ((COVERAGE >= LEAST_OF_A_DAY) & with_early)
    is_early &= ~IS_PART_OF_DAY | (q("first") == q("first").min().over("der_id"))
    records = records.filter((q("first") < today + is_early.cast(pl.Int8)).fill_null(True))
    totals = _totals(records, days)
    totals = totals.with_columns(silent=(q("due").to_physical() < today).fill_null(False))
    return _judged(_with_unheard(totals, roster), network)


def admission(
    rows: pl.DataFrame,
    network: TrustNetwork,
    roster: pl.DataFrame | None = None,
    days: int = STANDING_DAYS,
) -> pl.DataFrame:
    """Each candidate's standing at the end of its own history, and whether it is `admitted`."""
    totals = _totals(_reports(rows, network, roster), days).with_columns(silent=False)
    return _judged(totals, network).with_columns(admitted=q("verdict") == "trusted")


def latest_day(rows: pl.DataFrame) -> date | None:
    """The last day that should have been reported, going by these rows."""
    day = last_day(*(q(name) for name in ENDS))
    return fleet_day(as_records(rows).with_columns(day=day))


def _reports(
    rows: pl.DataFrame, network: TrustNetwork, roster: pl.DataFrame | None
) -> pl.DataFrame:
    """The records that name a DER and say something about it."""
    records = as_records(rows).select(*RECORD_SCHEMA)
    if roster is not None:
        ratings = roster.select("der_id", listed_kw="rated_kw")
        records = records.join(ratings, on="der_id", how="left", maintain_order="left")
        records = records.with_columns(q("rated_kw").fill_null(q("listed_kw")))
    trust = rows["trust"] if "trust" in rows.columns else pl.Series(trust_of(records, network))
    figures = [q(name) for name in QUANTITY_NAMES]
    return _with_periods(
        records.with_columns(pl.when(value.is_finite()).then(value) for value in figures)
        .with_columns(pl.when(~IS_PART_OF_DAY).then(q("eg", "gaag")))
        .with_columns(fails=(trust < network.theta).fill_null(False), impossible=is_impossible())
        .filter(q("der_id").is_not_null(), ~IS_BLANK)
    )


def _totals(records: pl.DataFrame, days: int) -> pl.DataFrame:
    steps = q("last").unique(maintain_order=True).diff().drop_nulls().tail(days)
    pause = steps.top_k(LEAST_PAUSES).min().clip(upper_bound=LONGEST_PAUSE)
    history = (
        records.sort("last")
        .group_by("der_id")
        .agg(
            cadence=pl.max_horizontal(LENGTH.last(), steps.median(), pause),
            idle=_is_idle(),
        )
    )
    is_full = pl.all_horizontal(q(*QUANTITY_NAMES).is_not_null())
    # Leaving `eg` out of a report earns no trust, though one has been learned for it.
    is_vague = q("eg_high").is_not_null() & (
        ~IS_METERED | (q("eg_high") > VAGUE_EXPECTATION * q("eg"))
    )
    is_sound = q("doubt").is_null() & ~q("impossible") & ~lacks_hours() & ~is_vague
    # A day that fails on what is stated of it, whatever its figures, is a gap in them.
    is_full = (is_full | is_judged_by_total()) & ~(states_trouble() & q("fails"))
    counted = pl.when(COVERAGE < LEAST_COVERAGE).then(COVERAGE).otherwise(1.0)
    totals = (
        _in_window(records, days)
        .sort("last")
        .group_by("der_id")
        .agg(
            *_summed_quantities(),
            q("der_type", "rated_kw", "source", "opens", "closes").drop_nulls().last(),
            days=_weighted_sum(LENGTH * counted, is_sound).fill_null(0.0).round(2),
            full_days=_weighted_sum(LENGTH, is_full).fill_null(0.0),
            gap_hours=_weighted_sum(q("gap_hours"), is_full),
            gap_kwh=_weighted_sum(q("gap_kwh"), is_full),
            stated_availability=_mean_cap(availability_cap()),
            stated_output=_mean_cap(productivity_cap()),
            disputed=q("disputed").sum(),
            impossible_share=_weighted_sum(q("gaag").abs(), q("impossible"))
            / _weighted_sum(q("gaag").abs()),
            negative=pl.any_horizontal(q(*QUANTITY_NAMES) < 0).any(),
            eg_source=pl.when(IS_METERED.all()).then(q("eg_source").drop_nulls().last()),
            mean_kw=_mean_kw(),
            is_learned=q("eg_low").count() > 0,
            last_doubt=q("doubt").drop_nulls().last(),
        )
    )
    # Days with no full record are gaps too: leaving out the bad days must not earn trust.
    absent = (q("closes") - q("opens") - q("full_days")).round(6).clip(0)
    # Where a quantity is missing altogether, that is the better reason.
    absent = pl.when(q("full_days") > 0).then(absent)
    allowed = (OVERDUE * q("cadence")).floor().clip(1)
    return totals.join(history, on="der_id").with_columns(
        due=(q("closes").ceil() - 1 + allowed)
        .clip(upper_bound=day_number(date.max))
        .cast(pl.Int32)
        .cast(pl.Date),
        gap_hours=q("gap_hours").fill_null(0.0) + 24 * absent,
        gap_kwh=q("gap_kwh").fill_null(0.0) + q("eg") * absent / q("full_days").clip(1),
    )


def _mean_cap(cap: pl.Expr) -> pl.Expr:
    """Over the days of a window, of which those with no statement count as sound."""
    days = LENGTH.fill_null(1.0) * q("weight")
    return pl.when(cap.count() > 0).then((cap.fill_null(1.0) * days).sum() / days.sum())


def _mean_kw() -> pl.Expr:
    """While it ran. A record that gives no service hours may have run throughout."""
    hours = pl.coalesce("sh", 24 * LENGTH) * q("weight")
    kwh = (q("gaag") * q("weight")).filter(hours.is_not_null())
    return (kwh.sum() / hours.filter(q("gaag").is_not_null()).sum()).fill_nan(None)


def _is_idle() -> pl.Expr:
    output = q("gaag").filter(COVERAGE > 0.5).drop_nulls()
    return (q("eg").last().is_null() & (output.last() == 0) & (output.max() > 0)).fill_null(False)


def _with_unheard(totals: pl.DataFrame, roster: pl.DataFrame | None) -> pl.DataFrame:
    """Adds the DERs of the fleet file that have never reported."""
    if roster is None:
        return totals
    unheard = roster.select("der_id").join(totals, on="der_id", how="anti")
    unheard = unheard.with_columns(silent=True, idle=False, days=0.0)
    return pl.concat([totals, unheard], how="diagonal")


def _judged(totals: pl.DataFrame, network: TrustNetwork) -> pl.DataFrame:
    def moment(days: pl.Expr) -> pl.Expr:
        return pl.from_epoch((days * DAY).round().cast(pl.Int64))

    records = totals.sort("der_id").with_columns(
        period_start=moment(q("opens")),
        period_end=moment(q("closes")),
        period_hours=((q("closes") - q("opens")) * 24).round(3),
        last_seen=moment(q("closes").ceil() - 1).dt.strftime("%Y-%m-%d"),
        reader=pl.lit("standing"),
    )
    records = as_records(records.with_columns(**first_doubt(_doubts())))
    rows = judge(
        records.select(*RECORD_SCHEMA, "days", "last_seen", "silent", "due", "idle"), network
    )
    never = q("silent") & q("last_seen").is_null()
    return with_iso_periods(rows).with_columns(
        reason=pl.when(never)
        .then(pl.lit("It is in the fleet file and has never reported."))
        .otherwise("reason")
    )


def _doubts() -> list[tuple[Doubt, pl.Expr]]:
    """The first that applies."""
    because = phrase(" (on other days {})", "last_doubt").fill_null("")
    doubts = (
        (Doubt.SILENT, q("silent"), phrase("it has not reported since {}", "last_seen")),
        (Doubt.IDLE, q("idle"), pl.lit("it now makes nothing all day, against its own history")),
        (
            Doubt.ABOVE_EXPECTED,
            q("gaag") > MOST_LASTING_OUTPUT * q("eg"),
            pl.lit(f"its output stays above {MOST_LASTING_OUTPUT} times the expected generation"),
        ),
        (
            Doubt.ABOVE_RATING,
            q("mean_kw") > MOST_OF_RATING * q("rated_kw"),
            phrase("its output stays above its rating of {} kW", figure(q("rated_kw"))),
        ),
        (
            Doubt.IMPOSSIBLE_VALUES,
            q("negative") | (q("impossible_share").fill_nan(None) > MOST_IMPOSSIBLE_SHARE),
            pl.lit("some of its records hold impossible values"),
        ),
        (
            Doubt.DISPUTED,
            q("disputed") > MOST_DISPUTED_DAYS,
            phrase(
                "a second account fails it on {} days; if two DERs share this name, give each "
                "its site",
                figure(q("disputed")),
            ),
        ),
        (
            Doubt.LOW_OUTPUT,
            q("is_learned") & (q("gaag") < SURELY_SHORT * q("eg")),
            phrase("it made only {} of the {} expected", amount("gaag"), amount("eg")),
        ),
        (
            Doubt.SHORT_HISTORY,
            q("days") < MIN_EVIDENCE_DAYS,
            phrase(
                f"there are {{}} days of sound evidence, under the {MIN_EVIDENCE_DAYS} needed{{}}",
                figure(q("days")),
                because,
            ),
        ),
    )
    return [(code, pl.when(applies).then(clause)) for code, applies, clause in doubts]


def _with_periods(records: pl.DataFrame) -> pl.DataFrame:
    """Add `first` and `last`, null for a record with no date. One with no end lasts a day."""

    first, last = (q(name).dt.epoch("s") / DAY for name in ENDS)
    unstated = first + (q("period_hours") / 24).fill_null(1.0)
    return records.with_columns(
        first=first, last=pl.when(last > first).then(last).otherwise(unstated)
    )


def _in_window(records: pl.DataFrame, days: int) -> pl.DataFrame:
    """The records that count, each with `weight`: the share of it that falls in the window and
    that no better record covers. `opens` and `closes` bound the window, and `disputed` is the days
    on which a record that failed gave way to one that passed."""
    closes = q("last").max().over("der_id")
    opens = pl.max_horizontal(closes - days, q("first").min().over("der_id"))
    records = records.with_columns(opens=opens, closes=closes)
    # Records with no date can be set against no others, so they count only where all are such.
    undated = records.filter(q("closes").is_null()).with_columns(weight=1.0, disputed=0.0)
    dated = records.filter(q("last") > q("opens")).sort(_preference(), maintain_order=True)
    dated = dated.with_row_index("record")
    weights = _pieces(dated).group_by("record").agg(q("days", "disputed").sum())
    dated = dated.join(weights, on="record").with_columns(weight=q("days") / LENGTH)
    return pl.concat([dated.drop("record", "days"), undated], how="diagonal")


def _preference() -> list[pl.Expr]:
    """Sort keys that put the best record first: one with enough coverage, then the one with most
    quantities, then the one with the shortest period, then telemetry before a report."""
    return [
        COVERAGE < LEAST_COVERAGE,
        pl.sum_horizontal(q(*QUANTITY_NAMES).is_null()).alias("missing"),
        LENGTH.alias("length"),
        q("reader").ne_missing("telemetry"),
        q("source"),
    ]


def _pieces(records: pl.DataFrame) -> pl.DataFrame:
    """Cuts each DER's window wherever a record begins or ends, and gives each piece to the first
    record that covers it."""
    spans = records.select("record", "der_id", "fails", "last", first=q("first").clip("opens"))
    pieces = (
        cut_into_pieces(spans)
        .group_by("cut")
        .agg(q("record", "days").first(), disputed=q("fails").any() & ~q("fails").first())
    )
    return pieces.with_columns(disputed=q("days") * q("disputed"))


def _weighted_sum(value: pl.Expr, where: pl.Expr | bool = True) -> pl.Expr:
    """Over a group of records with `weight`; null where none has the value."""
    terms = pl.when(where).then(value * q("weight"))
    return pl.when(terms.count() > 0).then(terms.sum())


def _summed_quantities() -> list[pl.Expr]:
    """Aggregations whose ratios are those of the records that hold both sides."""
    sums: dict[str, pl.Expr] = {}
    for together, parts in _GROUPS:
        sums |= {name: _sum_of_fullest(name, together) for name in together}
        whole = q(together[0])
        for name in parts:
            both = whole.is_not_null() & q(name).is_not_null()
            scaled = _weighted_sum(q(name), both) / _weighted_sum(whole, both) * sums[together[0]]
            sums[name] = pl.when(scaled.is_finite()).then(scaled).otherwise(_weighted_sum(q(name)))
    return [sums[name].alias(name) for name in QUANTITY_NAMES]


def _sum_of_fullest(name: str, together: tuple[str, ...]) -> pl.Expr:
    """From the records that hold most of a group, provided that each of them holds `name`."""
    held = pl.sum_horizontal(q(*together).is_not_null())
    fullest = (held == held.max()) & (held > 0)
    return pl.when((q(name).is_not_null() | ~fullest).all()).then(_weighted_sum(q(name), fullest))
