import os
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import dertrust  # noqa: F401  (switches off usage reports before any test imports a library)
from dertrust.bundle import open_bundle
from dertrust.pipeline.score import score_inputs
from dertrust.pipeline.scorer import all_rows, open_scorer

SOURCE = """\
sources:
  - files: "meters*.csv"
    der_type: {kind}
    der_id: {{column: der}}
    time: {{column: time, zone: UTC}}
    {signal}
"""


@pytest.fixture(autouse=True)
def outside_any_project(tmp_path, monkeypatch):
    """After `make run` the checkout is a project, whose champion and store no test may touch."""
    monkeypatch.chdir(tmp_path)
    for name in [*os.environ]:
        if name.startswith("DERTRUST_") or name == "MLFLOW_TRACKING_URI":
            monkeypatch.delenv(name)


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture(scope="session")
def shared():
    """Public and evaluation data, which is kept beside the project."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("no shared data folder beside the project")
    return folder


@pytest.fixture
def save(tmp_path):
    """Writes text or bytes to a new file, with line ends as given, and returns its path."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def score_paths():
    """The rows and the refusals of `dertrust score`, with the shipped model."""

    def score(*paths, fleet=None, reader="auto", out=None):
        return all_rows(score_inputs(paths, open_scorer(open_bundle(), fleet, reader), out))

    return score


@pytest.fixture
def solar(rng):
    """Hourly readings of arrays PV0, PV1... of unlike size and bearing, at 40° north."""

    def readings(count=6, days=90, first=date(2026, 3, 1)):
        hour, day = np.tile(np.arange(24) + 0.5, days), np.repeat(np.arange(days), 24)
        sun = np.radians(23.45) * np.sin(2 * np.pi * (first.timetuple().tm_yday + day - 81) / 365)
        north, angle = np.radians(40), np.radians(15 * (hour - 12))
        height = np.sin(north) * np.sin(sun) + np.cos(north) * np.cos(sun) * np.cos(angle)
        cloud = rng.choice([1, 1, 0.97, 0.7, 0.4, 0.2], days)[day]
        light = 1000 * height.clip(0) * cloud * rng.normal(1, 0.02, len(day))
        units = {
            f"PV{n}": (10 + 15 * n) * light / 1250 * (1 + 0.1 * (n % 3 - 1) * np.sin(angle))
            for n in range(count)
        }
        return _frame(rng, first, units, light, 0.01)

    return readings


@pytest.fixture
def wind(rng):
    """Hourly readings of turbines WT0, WT1... of 2,000 kW."""

    def readings(count=4, days=90, first=date(2026, 3, 1)):
        window = np.hanning(72) / np.linalg.norm(np.hanning(72))
        speed = 8 + 2.5 * np.convolve(rng.normal(size=24 * days + 71), window, "valid")
        units = {
            f"WT{n}": np.interp(speed * (1 - 0.03 * n), [3, 6, 12], [0, 300, 2000])
            for n in range(count)
        }
        return _frame(rng, first, units, speed, 0.04)

    return readings


def _frame(rng, first, units, resource, noise):
    hours = np.arange(len(resource))
    times = pl.datetime_range(first, first + timedelta(len(hours) // 24), "1h", eager=True)[:-1]
    shared = {"time": times, "day": hours // 24, "hour": hours % 24, "resource": resource.round(1)}
    return pl.concat(
        pl.DataFrame(shared | {"der": name, "kw": (kw * rng.normal(1, noise, len(kw))).round(3)})
        for name, kw in units.items()
    )


@pytest.fixture
def export(save):
    """Saves readings and their fleet file. `more` is further YAML for the source."""

    def write(readings, more="", name="meters.csv", folder="drop"):
        kind = "wind" if readings["der"][0].startswith("WT") else "solar"
        signal = "power: {column: kw, unit: kW}"
        if "kwh" in readings.columns:
            signal = "energy: {column: kwh, unit: kWh}"
        fleet = save("fleet.yaml", SOURCE.format(kind=kind, signal=signal) + more)
        return save(f"{folder}/{name}", readings.write_csv(datetime_format="%F %R")), fleet

    return write


@pytest.fixture
def judged(export, score_paths):
    """The rows for readings of which `share` is left. `day` counts from 0."""

    def rows(readings, share=None, more=""):
        if share is not None:
            readings = readings.with_columns(pl.col("kw") * share)
        path, fleet = export(readings, more)
        found, refusals = score_paths(path, fleet=fleet)
        assert refusals == []
        day = pl.col("period_start").str.head(10).str.to_date()
        return found.with_columns(day=(day - day.min()).dt.total_days())

    return rows
