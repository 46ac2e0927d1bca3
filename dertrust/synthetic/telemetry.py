"""A made-up wind farm, solar park and rooftops as 10-minute exports, with their fleet file."""

from datetime import date, datetime, time, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import polars.selectors as cs
from numpy.typing import NDArray

ZONE = "Europe/Paris"
FIRST_DAY = date(2026, 6, 1)
SOLAR_KW = 250.0
# Wind speed in m/s against power in kW.
POWER_CURVE = ((0, 0), (3, 0), (4, 40), (6, 310), (8, 860), (10, 1400), (12, 1800), (15, 2000))

FLEET_FILE = f"""\
sources:
  - files: "wind-*.csv"
    der_type: wind
    der_id: {{column: turbine}}
    time: {{column: time, zone: {ZONE}}}
    power: {{column: power_kw, unit: kW}}
    wind_speed: {{column: wind_ms, unit: m/s}}
    power_curve: power_curve.csv
  - files: "solar-*.csv"
    der_type: solar
    der_id: {{column: inverter}}
    time: {{column: time, zone: {ZONE}}}
    power: {{column: power_w, unit: W}}
    irradiance: {{column: poa_wm2, unit: W/m2}}
    rated_kw: {SOLAR_KW:g}
"""
# One more entry for that file. It has no sensor and no rating, so `eg` must be learned.
ROOFTOP_SOURCE = f"""\
  - files: "rooftops-*.csv"
    der_type: solar
    der_id: {{column: meter}}
    time: {{column: time, zone: {ZONE}}}
    power: {{column: power_kw, unit: kW}}
"""


def wind_readings(
    rng: np.random.Generator, turbines: int = 3, days: int = 3, first_day: date = FIRST_DAY
) -> pl.DataFrame:
    """Healthy turbines T1, T2...: `turbine`, `time`, `power_kw`, `wind_ms`, in order of time."""
    times = _times(first_day, days)
    site_wind = 8.5 + 2.5 * np.tanh(_weather(rng, times.len()))
    wind = (site_wind[:, None] + rng.normal(0, 0.3, (times.len(), turbines))).clip(0).ravel()
    power = np.interp(wind, *np.transpose(POWER_CURVE)) * rng.normal(0.98, 0.02, wind.size)
    return _rows(times, "turbine", "T", turbines).with_columns(
        power_kw=power.round(1),
        wind_ms=wind.round(2),
    )


def solar_readings(
    rng: np.random.Generator, inverters: int = 3, days: int = 3, first_day: date = FIRST_DAY
) -> pl.DataFrame:
    """Healthy inverters INV1, INV2...: `inverter`, `time`, `power_w`, `poa_wm2`."""
    times = _times(first_day, days)
    hour = times.dt.hour().to_numpy() + times.dt.minute().to_numpy() / 60
    clear_sky = 950 * np.sin(np.pi * (hour - 6) / 14).clip(0) * (hour >= 6)
    sunlight = np.repeat(clear_sky * (0.8 + 0.1 * _weather(rng, hour.size)).clip(0.2, 1), inverters)
    return _rows(times, "inverter", "INV", inverters).with_columns(
        power_w=(sunlight * SOLAR_KW * rng.normal(0.95, 0.01, sunlight.size)).round(),
        poa_wm2=sunlight.round(1),
    )


def rooftop_readings(
    rng: np.random.Generator,
    meters: int = 5,
    days: int = 28,
    first_day: date = FIRST_DAY,
    minutes: int = 10,
) -> pl.DataFrame:
    """Healthy meters ROOF1, ROOF2... of different sizes and tilts: `meter`, `time`, `power_kw`."""
    times = _times(first_day, days, minutes)
    hour = times.dt.hour().to_numpy() + times.dt.minute().to_numpy() / 60
    from_noon = np.pi * (hour[:, None] - 13) / 14
    # A roof that leans to the east or the west has its best hour earlier or later.
    lean, size_kw = rng.uniform(-0.5, 0.5, meters), np.geomspace(4, 120, meters)
    direct = np.cos(from_noon - lean).clip(0) * np.cos(from_noon).clip(0) ** 0.3
    diffuse = 0.2 * np.cos(from_noon).clip(0)
    day = (times.dt.date() - first_day).dt.total_days().to_numpy()
    clear = (rng.uniform(0.2, 1.3, days)[day] + 0.2 * _weather(rng, hour.size)).clip(0, 1)
    power = size_kw * (0.7 * clear[:, None] * direct + diffuse) * rng.normal(1, 0.02, direct.shape)
    return _rows(times, "meter", "ROOF", meters).with_columns(power_kw=power.ravel().round(3))


def write_fleet_file(folder: Path) -> Path:
    """The fleet file for these exports, with its power curve."""
    folder.mkdir(parents=True, exist_ok=True)
    curve = pl.DataFrame(POWER_CURVE, ["wind_speed_ms", "power_kw"], orient="row")
    curve.write_csv(folder / "power_curve.csv")
    (folder / "fleet.yaml").write_text(FLEET_FILE)
    return folder / "fleet.yaml"


def write_export(readings: pl.DataFrame, path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    zoned = cs.datetime(time_zone="*")
    readings.with_columns(zoned.dt.strftime("%Y-%m-%dT%H:%M:%S%:z")).write_csv(path)
    return path


def write_sample(
    folder: Path, rng: np.random.Generator, days: int = 16, first_day: date = FIRST_DAY
) -> Path:
    """Both exports and their fleet file, whose path is returned.

    T2 trips at 03:00 on the last day, and INV3 makes half of what it should throughout.
    """
    trip = datetime.combine(first_day + timedelta(days - 1), time(3))
    tripped = (pl.col("turbine") == "T2") & (pl.col("time").dt.replace_time_zone(None) >= trip)
    wind = wind_readings(rng, 3, days, first_day).with_columns(
        power_kw=pl.when(tripped).then(-1.5).otherwise("power_kw")
    )
    solar = solar_readings(rng, 3, days, first_day).with_columns(
        pl.col("power_w") * pl.when(pl.col("inverter") == "INV3").then(0.5).otherwise(1.0)
    )
    write_export(wind, folder / f"wind-{first_day}.csv")
    write_export(solar, folder / f"solar-{first_day}.csv")
    return write_fleet_file(folder)


def _times(first_day: date, days: int, minutes: int = 10) -> pl.Series:
    end, step = first_day + timedelta(days), timedelta(minutes=minutes)
    return pl.datetime_range(first_day, end, step, closed="left", time_zone=ZONE, eager=True)


def _weather(rng: np.random.Generator, count: int) -> NDArray[np.float64]:
    """Noise of unit variance that changes over a few hours."""
    window = np.hanning(48)
    smooth = np.convolve(rng.normal(size=count + window.size - 1), window, "valid")
    return np.asarray(smooth / np.linalg.norm(window))


def _rows(times: pl.Series, column: str, prefix: str, count: int) -> pl.DataFrame:
    names = pl.DataFrame({column: [f"{prefix}{number + 1}" for number in range(count)]})
    rows = times.to_frame("time").join(names, how="cross", maintain_order="left_right")
    return rows.select(column, "time")
