"""All the signals of a site's DERs, set side by side on the intervals of their output."""

import polars as pl

from dertrust.core.periods import HOUR
from dertrust.fleet.curves import load_curves
from dertrust.fleet.layout import Counter
from dertrust.fleet.signals import PERCENT, RATES
from dertrust.fleet.source import Source
from dertrust.fleet.states import EXCUSED, STOPS
from dertrust.readers.telemetry.clock import next_in_der
from dertrust.readers.telemetry.expectation import fitted_curves, with_expectation, with_ratings
from dertrust.readers.telemetry.frames import DER_DAY, INTERVALS, declared, with_absent_as_null
from dertrust.readers.telemetry.load.channels import Rows
from dertrust.readers.telemetry.load.event_log import Timeline
from dertrust.readers.telemetry.load.series import as_series
from dertrust.readers.telemetry.overlap import average_over, interval_windows
from dertrust.readers.telemetry.quality import glitches, witnesses
from dertrust.readers.telemetry.quality.counters import counter_power, unseen_by_coarse_meter
from dertrust.readers.telemetry.quality.digits import with_digits_restored
from dertrust.readers.telemetry.quality.frozen import without_frozen_readings
from dertrust.readers.telemetry.quality.rest import with_rest

# An order holds until the next one. The last is taken to hold for a year.
_LAST_ORDER_HOURS = 366 * 24.0
_SIGNALS = ("power", "expected_power", "resource", "limit", "temperature", "air_temperature")
POWER = pl.col("power")


def joined_signals(source: Source, rows: Rows) -> tuple[pl.DataFrame, pl.DataFrame | None]:
    """The intervals of the first channel with the signals of all, and a counter's leaps."""
    intervals, leaps = None, None
    for channel, channel_rows in rows.items():
        series = as_series(channel_rows, channel, source.time.zone)
        if isinstance(channel.entry, Counter):
            series, leaps = counter_power(series, channel.entry)
            # The reading that closes the last day begins no new one.
            closes = next_in_der(pl.col("day")).is_null() & (pl.len().over(DER_DAY) == 1)
            series = series.filter(~closes)
        for name in channel.signals.keys() - {"counter", "power_limit"}:
            series = glitches.without_scaled_sentinels(series, name)
        series = _as_rates(series, source)
        if intervals is None:
            intervals = with_absent_as_null(series, dict.fromkeys(_SIGNALS, pl.Float64))
            metered = pl.lit(None, pl.Float64) if source.power else POWER
            intervals = intervals.with_columns(sensor_step="step", metered=metered)
        else:
            intervals = _joined(intervals, series)
    assert intervals is not None
    return intervals, leaps


def _as_rates(series: pl.DataFrame, source: Source) -> pl.DataFrame:
    """Totals over an interval become rates, under the names in `_SIGNALS`."""
    totals = {total: rate for total, rate in RATES.items() if total in series.columns}
    series = series.with_columns(
        (pl.col(total) / pl.col("hours")).alias(rate) for total, rate in totals.items()
    )
    names = {"power_limit": "limit", source.resource_signal or "resource": "resource"}
    return glitches.without_impossible_weather(series).rename(names, strict=False)


def _joined(intervals: pl.DataFrame, series: pl.DataFrame) -> pl.DataFrame:
    for name in (name for name in _SIGNALS if name in series.columns):
        readings = series
        if name == "limit":
            lasts = (next_in_der(pl.col("start")) - pl.col("start")) / HOUR
            readings = series.with_columns(hours=lasts.fill_null(_LAST_ORDER_HOURS))
        mean = average_over(readings, name, intervals)
        # Beside a power column, the counter fills in its blanks.
        intervals = intervals.with_columns(pl.col(name).fill_null(mean))
        if name == "power":
            intervals = intervals.with_columns(metered=mean)
        if name == "resource" and series.height:
            intervals = intervals.with_columns(sensor_step=average_over(series, "step", intervals))
    return intervals


def with_log_shares(intervals: pl.DataFrame, timeline: Timeline | None) -> pl.DataFrame:
    """Add the share of each interval that the log puts in each state, and `held`."""
    states = (*STOPS, "curtailed")
    if timeline is None:
        shares = {state: pl.lit(0.0) for state in states}
    else:
        windows = interval_windows(intervals)
        shares = {
            state: (pl.lit(timeline.hours(state, windows)) / pl.col("hours")).round(6)
            for state in states
        }
    intervals = intervals.with_columns(**{f"in_{state}": shares[state] for state in states})
    excused = [pl.col(f"in_{state}") for state in EXCUSED]
    stopped = pl.sum_horizontal(f"in_{state}" for state in STOPS)
    runs_regardless = ((POWER > 0) & (pl.sum_horizontal(excused) > 0.999)).fill_null(False)
    return intervals.with_columns(
        *(pl.when(~runs_regardless).then(share).fill_null(0.0) for share in excused),
        # An inverter that is off writes blanks.
        power=POWER.fill_null(pl.when(stopped > 0.999).then(0.0)),
        held=stopped + pl.col("in_curtailed") > 0,
    )


def checked_intervals(
    intervals: pl.DataFrame, leaps: pl.DataFrame | None, source: Source
) -> tuple[pl.DataFrame, pl.DataFrame | None]:
    """Adds what was expected of each interval, and leaves out the readings that are false."""
    curves = load_curves(source)
    intervals = with_ratings(intervals, source, curves)
    if source.power_limit and source.power_limit.unit == PERCENT:
        intervals = intervals.with_columns(limit=pl.col("limit") * pl.col("rated_kw"))
    if source.expectation == "column":
        intervals = glitches.with_peak(intervals, "expected_power")
        intervals = glitches.without_spikes(intervals, "expected_power")
    curves = curves or fitted_curves(intervals, source)

    intervals = with_expectation(intervals, source, curves)
    if source.output_signal == "energy":
        glitches.refuse_power_as_energy(intervals)
    intervals = glitches.without_unit_switches(intervals)
    is_coarse = bool(source.expectation and not source.power)
    intervals = intervals.with_columns(unseen=unseen_by_coarse_meter() if is_coarse else False)
    intervals = with_rest(glitches.with_peak(intervals, "power"), source.der_type == "solar")
    intervals = witnesses.with_likely_power(intervals, source)
    intervals, leaps = witnesses.with_late_energy_placed(intervals, leaps, source)
    intervals = with_digits_restored(intervals)
    glitches.refuse_reversed_sign(intervals, source.output_signal or "")
    intervals = glitches.without_spikes(intervals, "power")
    if source.expectation == "peers":
        # The peers' readings have changed since they were first compared.
        intervals = with_expectation(intervals, source, curves)
    intervals = without_frozen_readings(intervals, source.der_type == "wind")
    intervals = witnesses.without_outvoted_power(intervals)

    is_unseen = (pl.col("unseen") & pl.col("has_resource")).fill_null(False)
    generating = (pl.col("rest") < POWER) | is_unseen
    intervals = with_absent_as_null(intervals, {"peers": pl.UInt32})
    return declared(intervals.with_columns(generating=generating), INTERVALS), leaps
