"""The unit of a counter that is written with none, from its DER's rating and earlier days.

Each day may show a unit by itself. A failing unit's few Wh look just like a sound one's kWh, so
once a DER has shown a smaller unit, or a figure too large for kWh, none of its figures is kWh.
"""

import polars as pl

WH = 1e-3
UNIT_NAMES = {1.0: "kWh", 0.1: "tenths of a kWh", 0.01: "hundredths of a kWh", WH: "Wh"}
# The most that a day can give: in kWh for each kW of the rating, or else times the best known day.
MOST_SUN, MOST_WIND, MOST_OF_BEST = 10, 24, 2
# A figure under this share of that is too small to show that it is in kWh.
LEAST_SHARE = 0.08
# With nothing to go by, the reader takes a fraction under the first for kWh. A figure over the
# second may well be in Wh.
SMALL, LARGE = 100, 300
# After a week in kWh, so many days in a row that suggest another unit are only glitches.
WEEK, MOST_GLITCHES = 7, 2

q = pl.col

_BARE = q("bare_figure")


def with_scales(days: pl.DataFrame, history: pl.DataFrame) -> pl.DataFrame:
    """Adds `scale`, the kWh in one of the counter's units, which is null where that is unknown.

    `days` are folded, in order of `day`, and have `listed_kw`. `history` has the `kwh` that other
    records give a `der_id` on a `day`. No day depends on a later one.
    """
    as_read = (q("gaag") / _BARE).round(6)
    is_guess = (as_read == 1) & (_BARE < SMALL) & (_BARE % 1 != 0)
    days = days.with_columns(
        as_read=pl.when(_BARE > 0).then(as_read), by_key=pl.when(_BARE > 0, ~is_guess).then(as_read)
    )
    if not (days["bare_figure"] > 0).any():
        return days.with_columns(scale=pl.lit(1.0))
    days = _with_most(days, history).with_columns(shown=_shown_by_itself())
    in_kwh = q("shown").eq_missing(1.0)
    days = _with_largest_so_far(days, best_kwh=pl.when(in_kwh).then(_BARE))
    days = days.with_columns(most_kwh=pl.coalesce("most", 3 * q("best_kwh")))
    is_too_large = (pl.max_horizontal("most_kwh", LARGE) < _BARE) & q("shown").is_null()
    is_other = (is_too_large | (q("shown") < 1)).fill_null(False)
    lately = in_kwh.cast(pl.Int8).rolling_sum(WEEK, min_samples=1).shift()
    is_glitch = (lately.over("der_id", _BARE > 0) > WEEK - MOST_GLITCHES).fill_null(False)
    writes_wh = _BARE.is_null() & (q("evidence").str.json_path_match("$.gaag.unit") == "Wh")
    days = _with_largest_so_far(
        days.with_columns(is_other=is_other & ~is_glitch),
        to_a_kwh=pl.when("is_other").then(1 / q("shown")),
        rules_out_kwh=q("is_other") | writes_wh.fill_null(False),
    )
    fits_kwh = in_kwh | (q("best_kwh").is_not_null() & (q("most_kwh") >= _BARE))
    return days.with_columns(
        scale=pl.when(_BARE.is_null() | (_BARE == 0))
        .then(1.0)
        .when(q("by_key") < 1)
        .then("by_key")
        .when(q("to_a_kwh").is_not_null())
        .then(1 / q("to_a_kwh").round())
        .when(fits_kwh & ~q("rules_out_kwh"))
        .then(1.0)
        .when(q("by_key") == 1, _BARE >= LARGE)
        .then(1.0)
    )


def _with_most(days: pl.DataFrame, history: pl.DataFrame) -> pl.DataFrame:
    """Adds the `most` kWh that the DER could make in a day."""
    scale = pl.when(_BARE.is_null()).then(1.0).otherwise("by_key")
    own = days.filter(q("is_whole") | q("read_at").is_null())
    known = pl.concat([own.select("der_id", "day", kwh=q("total") * scale), history])
    best = known.filter(q("kwh") > 0).sort("day")
    best = best.select("der_id", "day", best=q("kwh").cum_max().over("der_id"))
    days = days.join_asof(best, on="day", by="der_id", check_sortedness=False)
    hours = pl.when(der_type="wind").then(MOST_WIND).otherwise(MOST_SUN)
    return days.with_columns(most=pl.coalesce(q("listed_kw") * hours, q("best") * MOST_OF_BEST))


def _shown_by_itself() -> pl.Expr:
    """A register in tenths or hundredths of a kWh looks like a weak unit's Wh, so only a maker's
    key shows those. But a register holds whole numbers."""
    most = q("most")
    least_wh = pl.when(_BARE % 1 != 0).then(10 * most).otherwise(100 * most)
    return (
        pl.when(q("by_key").is_not_null())
        .then("by_key")
        .when(_BARE.is_between(pl.max_horizontal(least_wh, LARGE), 3 * most / WH))
        .then(WH)
        .when(_BARE.is_between(LEAST_SHARE * most, most))
        .then(1.0)
        .when(~(q("listed_kw") * MOST_WIND < _BARE).fill_null(False))
        .then("as_read")
    )


def _with_largest_so_far(days: pl.DataFrame, **values: pl.Expr) -> pl.DataFrame:
    """Of each value, over a DER's days up to this one. A nameless record has only itself."""
    der = pl.coalesce("der_id", "key")
    days = days.with_columns(**values).with_columns(q(*values).cum_max().forward_fill().over(der))
    return days.with_columns(q(*values).max().over(der, "day"))
