"""Puts an estimate of the whole day into a record's quantities, as telemetry's accounting does
with an expectation that it is given: only for the hours that were read, less what is excused."""

import numpy as np
import polars as pl

from dertrust.core.doubts import FOR_WANT_OF_EG, Doubt
from dertrust.core.hourly import HOURS, LOW_RESOURCE, Hourly
from dertrust.expectation.arrays import Flags, Floats
from dertrust.expectation.estimate import Basis, Estimate

LOSSES = {"pug": Hourly.PLANNED, "mug": Hourly.MAINTENANCE, "fug": Hourly.FORCED}
EXCUSED = {"external_kwh": Hourly.EXCUSED, "curtailed_kwh": Hourly.CURTAILED}
# Peers stay the measure unless what is learned is this many times their median, and the output.
OVER_PEERS = 1.15

q = pl.col


def with_estimates(
    rows: pl.DataFrame, hourly: Floats, estimate: Estimate, days: Floats
) -> pl.DataFrame:
    """`days` is the length of each row's period. A row with no estimate stays as it is."""
    with np.errstate(all="ignore"):
        figures = _by_hour(hourly, estimate) | {
            "whole": estimate.kwh * days,
            "low": estimate.low * days,
            "high": estimate.high * days,
            "size": estimate.size,
            "stopped": estimate.is_stopped,
            "calibration": estimate.kwh / estimate.sensor,
        }
    added = pl.DataFrame({f"_{name}": each for name, each in figures.items()}, nan_to_null=True)
    sources = pl.Series([basis.name.lower() for basis in Basis]).gather(estimate.basis)
    rows = rows.hstack(added).with_columns(_source=sources)
    rows = rows.with_columns(**{f"_new_{name}": value for name, value in _quantities().items()})
    # What was not estimated, such as the energy that a counter shows for a gap, has no error.
    share = q("_due") / q("_whole")
    scale = pl.when(q("_whole") > 0).then(share).fill_null(q("_seen")).fill_null(1.0)
    eg = q("_new_eg")
    rows = rows.with_columns(
        _new_eg_low=(eg - scale * (q("_whole") - q("_low")).clip(0)).clip(0),
        _new_eg_high=eg + scale * (q("_high") - q("_whole")).clip(0),
    )
    by_peers = q("eg_source").eq_missing("neighbours") & q("doubt_code").ne_missing(Doubt.FEW_PEERS)
    shows_more = eg > OVER_PEERS * pl.max_horizontal("eg", "gaag")
    applies = q("_whole").is_not_null() & ~(by_peers & ~shows_more)
    is_answered = q("doubt_code").is_in(FOR_WANT_OF_EG) & (eg > 0)
    names = [name.removeprefix("_new_") for name in rows.columns if name.startswith("_new_")]
    new = {name: q(f"_new_{name}").round(6) for name in names} | {
        "eg_source": q("_source"),
        "low_resource": q("_new_eg_high") < (LOW_RESOURCE * 24 * q("_size")).fill_null(1e-9),
        **{name: pl.when(~is_answered).then(name) for name in ("doubt", "doubt_code")},
    }
    rows = rows.with_columns(
        pl.when(applies).then(value).otherwise(name).alias(name) for name, value in new.items()
    )
    # Nothing tells the size of a unit that has never run, but its idle hours are an outage.
    never_ran = q("_stopped") & q("eg").is_null() & q("ruh").is_null() & (q("_down") > 0)
    return rows.with_columns(
        foh=pl.when(never_ran).then(_logged_forced() + q("_down")).otherwise("foh"),
        down_hours=pl.when(never_ran).then(_down_hours()).otherwise("down_hours"),
        ruh=pl.when(never_ran).then("_calm").otherwise("ruh"),
    )


def _by_hour(hourly: Floats, estimate: Estimate) -> dict[str, Floats]:
    """Each day's sums. They are NaN for a record that is not by hour."""
    read, idle = hourly[:, Hourly.READ], hourly[:, Hourly.IDLE]
    expected = estimate.kwh[:, None] * estimate.shares
    shortfall = (expected * read - hourly[:, Hourly.KWH]).clip(0)
    down = idle * estimate.has_resource
    stops = {name: hourly[:, state] for name, state in (LOSSES | EXCUSED).items()}
    logged_outage = sum(stops[name] for name in LOSSES)
    stops["fug"] = stops["fug"] + down
    # A stop takes its share of what was expected, but no more than was really lost.
    stopped = sum(stops.values())
    lost_an_hour = np.where(stopped > 0, np.minimum(expected, shortfall / stopped), 0 * read)
    losses = {name: hours * lost_an_hour for name, hours in stops.items()}
    excused = losses["external_kwh"] + losses["curtailed_kwh"]
    sums = losses | {
        "excused": excused,
        "logged_outage": logged_outage * (expected > 0),
        "due": expected * read,
        "seen": estimate.shares * read,
        "unseen": expected * (1 - read).clip(0),
        "read_kwh": hourly[:, Hourly.KWH],
        "down": down,
        "calm": idle - down,
        "forced": hourly[:, Hourly.FORCED],
        "reduced": np.where(expected > 0, excused / expected, 0 * read),
    }
    days = {name: each.sum(1, dtype=np.float64) for name, each in sums.items()}
    return days | {"stopped_at": _first_stop(down, read > idle + logged_outage)}


def _first_stop(down: Floats, ran: Flags) -> Floats:
    """When it first stood still with no reason given, after it had run that day."""
    is_stop = (down > 0) & (ran.cumsum(1) > ran)
    hour, rows = is_stop.argmax(1), np.arange(len(down))
    # A stop that goes on took the end of its first hour. A shorter one may lie anywhere in it.
    goes_on = down[rows, np.minimum(hour + 1, HOURS - 1)] > 0
    before = (1 - down[rows, hour]).clip(0) / np.where(goes_on, 1, 2)
    return np.where(is_stop.any(1), hour + before, np.nan)


def _quantities() -> dict[str, pl.Expr]:
    is_timed = q("_due").is_not_null()
    unread = (q("gaag") - q("_read_kwh")).clip(0)
    # A sensor has already told, interval by interval, which stops were for want of sun or wind.
    has_hours = q("ruh").is_not_null() & q("eg_source").ne_missing("neighbours")
    is_forced = _logged_forced() + q("_down") > 0
    stopped_at = pl.when(is_forced).then(pl.min_horizontal("stopped_at", "_stopped_at"))
    by_hour = {
        "eg": q("_due") - q("_excused") + unread,
        **{name: q(f"_{name}") for name in (*LOSSES, *EXCUSED)},
        "down_hours": pl.when(has_hours).then("down_hours").otherwise(_down_hours()),
        "stopped_at": pl.when(has_hours).then("stopped_at").otherwise(stopped_at),
        "foh": pl.when(has_hours).then("foh").otherwise(_logged_forced() + q("_down")),
        "ruh": pl.when(has_hours).then("ruh").otherwise("_calm"),
        "eprrh": q("eprrh").fill_null(pl.min_horizontal("_reduced", "sh")),
        # A sensor that has failed leaves no gap once the neighbours stand in for it.
        "coverage": pl.when(q("eg_source") == "sensor")
        .then(pl.max_horizontal("coverage", q("_seen").clip(0, 1)))
        .otherwise("coverage"),
        "gap_kwh": pl.when(q("gap_hours") > 0).then((q("_unseen") - unread).clip(0)).fill_null(0.0),
    }
    # A report's own losses were expected too, whatever the estimate.
    stated = pl.sum_horizontal(*LOSSES)
    of_total = pl.max_horizontal(
        q("_whole") * q("coverage").fill_null(1.0), pl.when(stated > 0).then(stated + q("gaag"))
    )
    totals = {name: q(name) for name in by_hour} | {"eg": of_total}
    # Nothing is taken out of such an `eg`, so nothing may be counted beside it.
    totals |= {name: pl.when(q(name) == 0).then(0.0) for name in EXCUSED}
    # Irradiance times the rating has been accounted for by interval, and needs only its scale.
    is_scaled = q("eg_source").eq_missing("sensor") & (q("_source") == "sensor")
    scaled = {name: q(name) for name in by_hour} | {
        "eg": (q("eg") - unread).clip(0) * q("_calibration") + unread,
        **{name: q(name) * q("_calibration") for name in (*LOSSES, *EXCUSED, "gap_kwh")},
    }
    return {
        name: pl.when(is_scaled)
        .then(scaled[name])
        .when(is_timed)
        .then(by_hour[name])
        .otherwise(totals[name])
        for name in by_hour
    }


def _down_hours() -> pl.Expr:
    logged = pl.when(q("eg_source").is_null()).then("down_hours").fill_null(q("_logged_outage"))
    return logged + q("_down")


def _logged_forced() -> pl.Expr:
    """The log also tells of hours with no readings. With peers, `foh` holds other stops too."""
    return pl.when(q("eg_source").is_null()).then("foh").fill_null(q("_forced"))
