"""What each DER should have generated, and whether the wind or sun for it was there."""

import polars as pl

from dertrust.fleet.curves import Curves, curve_of
from dertrust.fleet.source import Source
from dertrust.readers.telemetry.accounting.curves import power_on_curves
from dertrust.readers.telemetry.quality.glitches import with_recent_peak

# In m/s and W/m².
RESOURCE_FROM = {"wind": 4.5, "solar": 50.0}
RATED_IRRADIANCE = 1000.0
# With no sensor, the share of the unit's size that must be expected: 50 of 1,000 W/m².
EXPECTED_SHARE_FROM = RESOURCE_FROM["solar"] / RATED_IRRADIANCE

POWER, RESOURCE, EXPECTED = pl.col("power"), pl.col("resource"), pl.col("expected")
# The moment that the DERs of a site share, though their loggers may be seconds apart.
MOMENT = (pl.col("start") + pl.col("step") // 2) // pl.col("step") * pl.col("step")


def with_ratings(intervals: pl.DataFrame, source: Source, curves: Curves) -> pl.DataFrame:
    """Add `rated_kw`: as the fleet file gives it, else the top of a curve that it gives."""

    def rating(der: str) -> float | None:
        # A fitted curve ends wherever the weather of its reference period did.
        is_fitted = source.power_curve is not None and source.power_curve.fit is not None
        curve = None if is_fitted else curve_of(curves, der)
        return source.rating(der) or (None if curve is None else max(curve["kw"]))

    ratings = {der: rating(der) for der in intervals["der"].unique()}
    return intervals.with_columns(
        rated_kw=pl.col("der").replace_strict(ratings, default=None, return_dtype=pl.Float64)
    )


def resource_is_there(source: Source) -> pl.Expr:
    """By the sensor. Null where there is none."""
    enough = (source.resource_from or RESOURCE_FROM[source.der_type]) <= RESOURCE
    return enough & (source.cut_out > RESOURCE) if source.der_type == "wind" else enough


def with_expectation(intervals: pl.DataFrame, source: Source, curves: Curves) -> pl.DataFrame:
    """Add `expected` in kW, the DER's `size` (its rating, or else the most that was lately
    expected of it) and `has_resource`."""
    level = EXPECTED
    if source.expectation == "curve":
        on_curve = pl.lit(power_on_curves(intervals, curves))
        in_storm = (source.cut_out <= RESOURCE) & (source.der_type == "wind")
        expected = pl.when(in_storm).then(on_curve * 0).otherwise(on_curve)
    elif source.expectation == "rating":
        expected = RESOURCE * pl.col("rated_kw") / RATED_IRRADIANCE
    elif source.expectation == "peers":
        intervals, expected = _with_peers(intervals, source)
        level = pl.col("peers_kw")
    else:
        expected = pl.col("expected_power")
    intervals = intervals.with_columns(expected=expected.clip(0), size="rated_kw")
    if intervals["size"].has_nulls():
        intervals = with_recent_peak(intervals.drop("size"), level, "size")
        intervals = intervals.with_columns(size=pl.coalesce("rated_kw", "size"))

    if source.resource_signal:
        has_resource = resource_is_there(source) & (EXPECTED > 0).fill_null(True)
    else:
        least = source.resource_from or EXPECTED_SHARE_FROM * pl.col("size")
        has_resource = (level > 0) & (level >= least)
    return intervals.with_columns(has_resource=has_resource)


def _with_peers(intervals: pl.DataFrame, source: Source) -> tuple[pl.DataFrame, pl.Expr]:
    """Expected is the median of the peers that generate, per kW of rating if all have one."""
    ders = intervals["der"].unique().to_list()
    listed = source.peers if isinstance(source.peers, tuple) else None
    peers = [der for der in ders if listed is None or any(source.is_named(der, n) for n in listed)]
    is_peer = pl.col("der").is_in(peers)
    all_rated = all(source.rating(der) for der in peers)
    # A peer under an order says nothing about the weather.
    free = (pl.col("curtailed") == 0) & ~(pl.col("limit") < 1.05 * POWER).fill_null(False)

    def median(value: pl.Expr) -> pl.Expr:
        among_generating = pl.when(POWER > 0).then(value).median().fill_null(0.0)
        return pl.when(POWER.count() > 1).then(among_generating)

    moments = (
        intervals.filter(is_peer & free)
        .group_by(moment=MOMENT)
        .agg(
            peers_kw=median(POWER),
            peers_share=median(POWER / pl.col("rated_kw")),
            peers=POWER.count(),
        )
    )
    intervals = intervals.drop(moments.columns, strict=False).with_columns(moment=MOMENT)
    intervals = intervals.join(moments, on="moment", how="left", maintain_order="left")
    if all_rated:
        return intervals, pl.col("peers_share") * pl.col("rated_kw")
    # Nothing tells the size of a DER that is not among the peers.
    return intervals, pl.when(is_peer).then("peers_kw")


def with_site_share(intervals: pl.DataFrame) -> pl.DataFrame:
    """Add `site_share`, the share of their size at which the site's DERs generate if at least
    half of them do, and `site_hours`, its sum over the day in hours."""
    if intervals["der"].n_unique() < 2:
        return intervals.with_columns(site_share=0.0, site_hours=0.0)
    intervals = intervals.with_columns(moment=MOMENT)
    moments = (
        intervals.select("moment", "day", "hours", "power", share=POWER / pl.col("size"))
        .with_columns(share=pl.when(POWER > 0).then("share"))
        .group_by("moment")
        .agg(
            pl.col("day", "hours").first(),
            pl.col("share").mean(),
            running=pl.col("share").count(),
            reporting=POWER.count(),
        )
    )
    most_run = 2 * pl.col("running") >= pl.col("reporting")
    moments = moments.with_columns(site_share=pl.when(most_run).then("share").fill_null(0.0))
    moments = moments.select(
        "moment",
        "site_share",
        site_hours=(pl.col("site_share") * pl.col("hours")).sum().over("day"),
    )
    return intervals.join(moments, on="moment", how="left", maintain_order="left")
