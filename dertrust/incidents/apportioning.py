"""How much of each of a record's losses lies in a stretch that may be only a part of its period."""

import numpy as np
import polars as pl

from dertrust.core.hourly import HOURS, Hourly
from dertrust.core.periods import DAY, HOUR
from dertrust.expectation.arrays import Floats
from dertrust.incidents.annotations import IS_METER, IS_WHOLE

# The columns that hold lost energy, and the hours in which each was lost.
BOOKED = {
    "fug": Hourly.FORCED,
    "pug": Hourly.PLANNED,
    "mug": Hourly.MAINTENANCE,
    "external_kwh": Hourly.EXCUSED,
    "curtailed_kwh": Hourly.CURTAILED,
}
PARTS = (*BOOKED, "unexplained", "foh")
# Where a solar record does not show its hours, the sun is taken to rise and set at these.
SUNRISE, SUNSET = 6, 19

q = pl.col

# What was expected before anything was excused.
GROSS = q("eg") + pl.sum_horizontal("external_kwh", "curtailed_kwh")
UNEXPLAINED = (GROSS - q("gaag") - pl.sum_horizontal(*BOOKED)).clip(0).fill_null(0.0)
HAS_HOURS = (
    q("hourly").list.get(Hourly.READ * HOURS).is_not_nan() & q("shares").arr.sum().is_not_nan()
).fill_null(False)


def apportioned(pieces: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """The pieces with their rows' columns, and with `in_fug` and so on: the share of each of
    `PARTS` that lies in the piece. No more than all of it is shared among a row's pieces."""
    pieces = pieces.hstack(rows[pieces["record"]].drop("der_id"))
    pieces = pieces.with_columns(unexplained=UNEXPLAINED, gross=GROSS)
    pieces = pieces.with_columns(**_by_rule())
    timed = pieces.filter(HAS_HOURS)
    by_hour = (
        pl.Series(name, share, nan_to_null=True).fill_null(timed[name])
        for name, share in _by_hour(timed).items()
    )
    pieces = pl.concat([timed.with_columns(*by_hour), pieces.filter(~HAS_HOURS)])
    shares = {f"in_{n}": pl.when(IS_WHOLE).then(1.0).otherwise(f"in_{n}") for n in PARTS}
    return pieces.with_columns(**shares).with_columns(
        q(*shares) / q(*shares).sum().over("record").clip(1)
    )


def hours_of(rows: pl.DataFrame) -> Floats:
    """The `hourly` column as an array indexed by row, `Hourly` and hour. No row may lack it."""
    table = rows["hourly"].list.to_array(len(Hourly) * HOURS).to_numpy()
    return table.astype(np.float64).reshape(-1, len(Hourly), HOURS)


def expected_by_hour(rows: pl.DataFrame, hourly: Floats) -> Floats:
    """The kWh expected in the part of each hour that was read. NaN for a row with no `eg`."""
    weights = rows["shares"].to_numpy() * hourly[:, Hourly.READ]
    gross, made = rows.select(GROSS, "gaag").to_numpy().T
    # What a counter shows for a gap is in both `eg` and `gaag`, and in no hour.
    due = gross - (made - hourly[:, Hourly.KWH].sum(1)).clip(0)
    return np.asarray(weights * (due / weights.sum(1).clip(1e-9))[:, None])


def hours_covered(pieces: pl.DataFrame) -> Floats:
    """The share of each hour that lies in each piece. A wrong reading spoils its hour."""
    ends = (q("start", "end") - q("opens").dt.truncate("1d")).dt.total_seconds() / HOUR
    start, end = pieces.select(ends).to_numpy().T[..., None]
    covered = (end - np.arange(HOURS)).clip(0, 1) - (start - np.arange(HOURS)).clip(0, 1)
    return np.asarray(np.where(pieces.select(IS_METER).to_numpy(), np.ceil(covered), covered))


@np.errstate(all="ignore")
def _by_hour(pieces: pl.DataFrame) -> dict[str, Floats]:
    """Each loss's share in the piece, going by the record's hours, or NaN if they do not show it.
    In an hour that a piece only partly covers, the loss is taken to lie in it as far as it fits."""
    hourly, covered = hours_of(pieces), hours_covered(pieces)
    weights = pieces["shares"].to_numpy()
    stops = {name: hourly[:, state] for name, state in BOOKED.items()}
    stops["fug"] = stops["fug"] + hourly[:, Hourly.IDLE] * pieces["has_resource"].to_numpy()
    inside = {name: np.minimum(hours, covered) for name, hours in stops.items()}
    shares = {n: (inside[n] * weights).sum(1) / (stops[n] * weights).sum(1) for n in BOOKED}
    booked = sum(np.nan_to_num(shares[name] * pieces[name].to_numpy()) for name in BOOKED)

    expected = expected_by_hour(pieces, hourly)
    could_make = expected * np.nan_to_num(covered / hourly[:, Hourly.READ]).clip(0, 1)
    short = np.minimum(expected - hourly[:, Hourly.KWH], could_make) * (covered > 0)
    shares["unexplained"] = ((short.sum(1) - booked) / pieces["unexplained"].to_numpy()).clip(0, 1)
    shares["foh"] = inside["fug"].sum(1) / stops["fug"].sum(1)
    return {f"in_{name}": share for name, share in shares.items()}


def _by_rule() -> dict[str, pl.Expr]:
    """Each loss's share in the piece, where no hours show it. A forced stop lies in the piece as
    far as its hours fit. The other losses then do, up to what the piece could have made."""

    def between(first: str, last: str) -> tuple[pl.Expr, pl.Expr]:
        (light, hours), (more_light, more_hours) = _light_until(q(first)), _light_until(q(last))
        return more_light - light, more_hours - hours

    (light, hours), (all_light, _) = between("start", "end"), between("opens", "closes")
    share = (light / all_light).fill_nan(0.0)
    could_make = share * q("gross").fill_null(pl.sum_horizontal("gaag", *BOOKED))
    fits = pl.when(q("foh") > 0).then(hours / q("foh")).otherwise(could_make / q("fug"))
    forced = pl.max_horizontal(fits.fill_nan(None), share).clip(0, 1)
    room = could_make - forced * q("fug").fill_null(0.0)
    others = pl.sum_horizontal("unexplained", *(name for name in BOOKED if name != "fug"))
    rest = (room / others).fill_nan(0.0).clip(0, 1)
    return {f"in_{name}": forced if name in ("fug", "foh") else rest for name in PARTS}


def _light_until(moment: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
    """The days' worth of sun or wind since 1970, and the hours that had any."""
    seconds, length = moment.dt.epoch("s"), SUNSET - SUNRISE
    days, lit = seconds // DAY, (seconds % DAY / HOUR - SUNRISE).clip(0, length)
    is_solar = q("der_type") == "solar"
    return (
        pl.when(is_solar)
        .then(days + (1 - (np.pi * lit / length).cos()) / 2)
        .otherwise(seconds / DAY),
        pl.when(is_solar).then(days * length + lit).otherwise(seconds / HOUR),
    )
