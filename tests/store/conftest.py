import json
import subprocess
import sys

import pandas as pd
import polars as pl
import pytest

import dertrust
from dertrust.synthetic.telemetry import write_fleet_file

HEALTHY = {
    "EG": 1000,
    "GAAG": 950,
    "PUG": 0,
    "MUG": 0,
    "FUG": 0,
    "FOH": 0,
    "SH": 14,
    "RUH": 10,
    "EPRRH": 0,
    "CExMSG": 144,
    "CUnMSG": 0,
}


@pytest.fixture
def log():
    def text(der_id="PV-1", period="2026-06-01", **figures):
        named = {key: value for key, value in {"der_id": der_id, "period": period}.items() if value}
        return json.dumps(named | HEALTHY | figures)

    return text


@pytest.fixture
def table():
    """CSV text with a row for each of `count` DERs on each day."""

    def text(count, days=("2026-06-01",), first=0, **figures):
        rows = [
            {"der_id": f"PV-{number}", "period": day, **HEALTHY, **figures}
            for day in days
            for number in range(first, first + count)
        ]
        return pl.DataFrame(rows).write_csv()

    return text


@pytest.fixture
def stored():
    """The data set as an outsider reads it, with no help from the store."""

    def read(store="store"):
        rows = pl.from_pandas(pd.read_parquet(f"{store}/scores"))
        assert rows["key"].is_unique().all()
        return rows.sort("der_id", "period_start", "source", "gaag")

    return read


@pytest.fixture
def score_out(stored):
    def score(*paths, **options):
        dertrust.score(list(paths), out="store", **options)
        return stored()

    return score


@pytest.fixture
def fleet(tmp_path):
    return write_fleet_file(tmp_path / "fleet")


@pytest.fixture
def start_scoring():
    """Starts `dertrust score` as a process of its own."""
    started = []

    def start(*arguments, **options):
        command = [sys.executable, "-m", "dertrust", "score", *map(str, arguments)]
        options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True} | options
        started.append(subprocess.Popen(command, **options))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()
