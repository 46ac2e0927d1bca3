"""A period is a start and an exclusive end on the DER's own clock, with no offset.

Records hold both as `Datetime`. Only the rows that users get, and the store, hold them as ISO text.
"""

from datetime import date

import polars as pl

# In seconds.
HOUR, DAY = 3600, 86400

MOMENT = pl.Datetime("us")
ENDS = ("period_start", "period_end")
IS_DATED = pl.coalesce(ENDS).is_not_null()

_ISO = "%Y-%m-%dT%H:%M:%S"


def day_number(day: date) -> int:
    return (day - date(1970, 1, 1)).days


def from_iso(text: pl.Expr) -> pl.Expr:
    """An ISO date, or date and time. An offset is dropped, which leaves the local time."""
    return pl.coalesce(
        text.str.head(19).str.to_datetime(_ISO, time_unit="us", strict=False),
        text.str.head(10).str.to_datetime("%Y-%m-%d", time_unit="us", strict=False),
    )


def last_day(start: pl.Expr, end: pl.Expr) -> pl.Expr:
    """Null with no period. One with no end lasts until the end of its first day."""
    return pl.max_horizontal(start, end - pl.duration(seconds=1)).dt.date()


# Of a row whose period is ISO text.
LAST_DAY = last_day(*(from_iso(pl.col(name)) for name in ENDS))


def cut_into_pieces(spans: pl.DataFrame) -> pl.DataFrame:
    """Cuts each span, from `first` to `last`, wherever one of the same DER begins or ends.

    A span has a row for each of its pieces, with the piece's number in `cut` and its `days`.
    """
    cuts = pl.concat(spans.select("der_id", at=edge) for edge in ("first", "last"))
    cuts = cuts.unique().sort("der_id", "at").with_row_index("cut")
    for edge in ("first", "last"):
        at_edge = cuts.rename({"at": edge, "cut": f"{edge}_cut"})
        spans = spans.join(at_edge, on=["der_id", edge], maintain_order="left")
    pieces = spans.with_columns(cut=pl.int_ranges("first_cut", "last_cut", dtype=pl.UInt32))
    pieces = pieces.drop("first", "last", "first_cut", "last_cut").explode("cut")
    lengths = cuts.select("cut", days=pl.col("at").shift(-1) - pl.col("at"))
    return pieces.join(lengths, on="cut", maintain_order="left")


def with_typed_periods(frame: pl.DataFrame) -> pl.DataFrame:
    as_text = (name for name in ENDS if frame.schema.get(name) == pl.String)
    return frame.with_columns(from_iso(pl.col(name)) for name in as_text)


def with_iso_periods(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(pl.col(ENDS).dt.strftime(_ISO))
