"""The records of each DER's last days, weighted so that no time counts twice.

`first` and `last` are days from 1970 on the DER's own clock, with fractions. `last` is exclusive.
"""

import polars as pl

from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.telemetry.clock import DAY
from dertrust.trust.caveats import LEAST_COVERAGE

q = pl.col
LENGTH = q("last") - q("first")
COVERAGE = q("coverage").fill_null(1.0)


def with_periods(records: pl.DataFrame) -> pl.DataFrame:
    """Add `first` and `last`, null for a record with no date. One with no end lasts a day."""

    def days(name: str) -> pl.Expr:
        text = q(name).str.head(19)
        moment = pl.coalesce(
            text.str.to_datetime("%Y-%m-%dT%H:%M:%S", strict=False),
            text.str.head(10).str.to_datetime("%Y-%m-%d", strict=False),
        )
        return moment.dt.epoch("s") / DAY

    first, last = days("period_start"), days("period_end")
    unstated = first + (q("period_hours") / 24).fill_null(1.0)
    return records.with_columns(
        first=first, last=pl.when(last > first).then(last).otherwise(unstated)
    )


def in_window(records: pl.DataFrame, days: int) -> pl.DataFrame:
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
    """Best first: the fullest account, then the finest, then the measured before the reported."""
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
    cuts = pl.concat(spans.select("der_id", at=edge) for edge in ("first", "last"))
    cuts = cuts.unique().sort("der_id", "at").with_row_index("cut")
    for edge in ("first", "last"):
        at_edge = cuts.rename({"at": edge, "cut": f"{edge}_cut"})
        spans = spans.join(at_edge, on=["der_id", edge], maintain_order="left")
    covers = spans.select(
        "record", "fails", cut=pl.int_ranges("first_cut", "last_cut", dtype=pl.UInt32)
    )
    pieces = (
        covers.explode("cut")
        .group_by("cut")
        .agg(q("record").first(), disputed=q("fails").any() & ~q("fails").first())
    )
    pieces = pieces.join(cuts.select("cut", days=q("at").shift(-1) - q("at")), on="cut")
    return pieces.with_columns(disputed=q("days") * q("disputed"))
