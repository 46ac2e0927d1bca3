"""A DataFrame gives the rows that the same data gives as a CSV file."""

from datetime import timedelta, timezone
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest
import yaml

import dertrust
from dertrust.api import RefusedInputWarning
from dertrust.errors import UsageError

pytestmark = pytest.mark.filterwarnings("error::dertrust.api.RefusedInputWarning")

ZONE = "Europe/Berlin"
# The clocks go back on the second day, and B stops on the third.
TIMES = pd.date_range("2025-10-25", "2025-10-27 23:45", freq="15min", tz=ZONE)
SUN = np.sin((TIMES.hour + TIMES.minute / 60 - 6).to_numpy() / 12 * np.pi).clip(0).round(3)
WIDE = pd.DataFrame({"A": SUN * 10, "B": SUN * 9 * (TIMES.day < 27)}, TIMES).round(3)
LONG = WIDE.reset_index(names="at").melt("at", var_name="unit", value_name="kw")
WEATHER = pd.DataFrame({"at": TIMES, "poa": SUN * 1000})
LOG = pd.DataFrame({"unit": ["B"], "from": TIMES[-96], "to": TIMES[-1], "kind": "Retrofit"})

SOURCE = {
    "der_type": "solar",
    "der_id": {"column": "unit"},
    "time": {"column": "at", "zone": ZONE},
    "power": {"column": "kw", "unit": "kW"},
    "rated_kw": 10,
}
POA = {"column": "poa", "unit": "W/m2"}
EVENTS = {"time": {"column": "from"}, "end": "to", "category": "kind"}
JOINED = {"irradiance": POA | {"files": "poa.csv"}, "events": EVENTS | {"files": "log.csv"}}


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, frame in {"kw.csv": LONG, "poa.csv": WEATHER, "log.csv": LOG}.items():
        frame.to_csv(name, index=False)


def fleet(**changes):
    return {"sources": [SOURCE | changes]}


def assert_same(rows, expected):
    assert len(expected) == 6
    pd.testing.assert_frame_equal(rows.drop(columns="source"), expected.drop(columns="source"))


@pytest.mark.parametrize(
    "frame",
    [
        LONG,
        LONG.set_index("at"),
        LONG.set_index("at", drop=False),
        LONG.set_index("at").rename_axis(None),
        LONG.set_index(["unit", "at"]),
        LONG.astype({"unit": "category", "kw": "float32"}),
        LONG.astype(object),
        LONG.astype({"at": str}).set_index("at").rename_axis(None),
        LONG.assign(at=LONG["at"].dt.tz_convert("UTC")),
        LONG.assign(at=LONG["at"].dt.tz_convert(timezone(timedelta(hours=5.5)))),
        LONG.assign(at=LONG["at"].dt.tz_localize(None)),
        pl.from_pandas(LONG),
        pl.from_pandas(LONG).lazy(),
        [LONG[:100], LONG[100:]],
    ],
)
def test_a_long_frame_in_any_form(frame):
    expected = dertrust.score("kw.csv", fleet=fleet(files="kw.csv"))
    assert_same(dertrust.score(frame, fleet=fleet()), expected)


@pytest.mark.parametrize(
    ("frame", "columns"),
    [
        (WIDE, "{der}"),
        (WIDE.add_suffix(" power").rename_axis("stamp"), "{der} power"),
        (LONG.pivot(index="at", columns="unit"), "kw {der}"),
        (pl.from_pandas(WIDE.reset_index()), {"A": "A", "B": "B"}),
    ],
)
def test_a_wide_frame_needs_no_name_for_its_times(frame, columns):
    wide = fleet(der_id=None, time={"zone": ZONE}, power={"columns": columns, "unit": "kW"})
    expected = dertrust.score("kw.csv", fleet=fleet(files="kw.csv"))
    assert_same(dertrust.score(frame, fleet=wide), expected)


@pytest.mark.parametrize(
    ("inputs", "changes"),
    [
        ([LOG, WEATHER, LONG], {"irradiance": POA, "events": EVENTS}),
        ([LONG, WEATHER.set_index("at").rename_axis(None), LOG], {"files": "*", **JOINED}),
        ([LONG.merge(WEATHER), LOG], {"files": "kw.csv", **JOINED}),
        (["kw.csv", WEATHER, "log.csv"], {"files": "kw.csv", **JOINED}),
        ([{"kw.csv": LONG, "poa.csv": WEATHER}, LOG], {"files": "kw.csv", **JOINED}),
    ],
)
def test_weather_and_a_log_are_joined(inputs, changes):
    expected = dertrust.score(".", fleet=fleet(files="kw.csv", **JOINED))
    assert expected["mug"].iloc[-1] > 50
    assert_same(dertrust.score(*inputs, fleet=fleet(**changes)), expected)


def test_a_frame_that_fits_no_source_is_told_what_it_lacks():
    with pytest.raises(UsageError, match=r"fits no source.*'source 1' it lacks 'kw'"):
        dertrust.score(LONG.rename(columns={"kw": "power"}), fleet=fleet())
    with pytest.raises(UsageError, match=r"DataFrame 2 fits no source.*lacks 'kind'"):
        dertrust.score(LONG, LOG.drop(columns="kind"), fleet=fleet(events=EVENTS))


def test_a_frame_that_fits_several_sources_needs_a_name():
    both = {"sources": [SOURCE | {"name": site, "site": site} for site in ("north", "south")]}
    with pytest.raises(UsageError, match=r"several sources \('north', 'south'\)"):
        dertrust.score(LONG, fleet=both)
    assert set(dertrust.score({"south": LONG}, fleet=both)["der_id"]) == {"south/A", "south/B"}


def test_sources_that_read_other_rows_share_a_frame():
    both = {"sources": [SOURCE | {"where": {"unit": unit}} for unit in "AB"]}
    assert dertrust.score(LONG, fleet=both)["der_id"].tolist() == list("AAABBB")


def test_a_der_that_is_named_by_its_path_needs_a_named_frame():
    by_path = fleet(files="*.csv", der_id={"path": r"(\w+)\.csv"})
    frames = {f"{unit}.csv": rows.drop(columns="unit") for unit, rows in LONG.groupby("unit")}
    assert dertrust.score(frames, fleet=by_path)["der_id"].tolist() == list("AAABBB")
    with pytest.raises(UsageError, match="takes names from a file's path"):
        dertrust.score(frames["A.csv"], fleet=by_path)


def test_a_bad_row_is_refused_by_its_position():
    with pytest.warns(RefusedInputWarning, match=r"DataFrame, row 40: .*time is missing"):
        dertrust.score(LONG.assign(at=LONG["at"].mask(LONG.index == 40)), fleet=fleet())


def test_quantities_and_text_are_read_beside_a_fleet():
    table = pd.DataFrame({"der_id": ["C"], "date": TIMES[:1].date, "eg": 9.0, "gaag": 8.0})
    text = pd.DataFrame({"text": ['{"der_id": "D", "EG": 9, "GAAG": 8}']})
    wide = fleet(der_id=None, time={}, power={"columns": "{der}", "unit": "kW"})
    assert dertrust.score(table, text, fleet=wide).equals(dertrust.score(table, text))


def test_a_dict_is_checked_like_a_file():
    messages = []
    for wrong in (fleet(files="*", zone=ZONE), fleet(), fleet(files="*", rated_kw=-1)):
        Path("fleet.yaml").write_text(yaml.safe_dump(wrong))
        for given in (wrong, "fleet.yaml"):
            with pytest.raises(UsageError, match=r"sources\.0") as error:
                dertrust.score("kw.csv", fleet=given)
            messages.append(str(error.value).partition(": ")[2])
    assert messages[::2] == messages[1::2]


def test_a_store_remembers_a_dict_and_its_curve(tmp_path, monkeypatch):
    Path("curve.csv").write_text("irradiance,power\n0,0\n1000,10\n")
    given = fleet(
        files=("kw.csv",),
        time={"column": "at", "zone": ZoneInfo(ZONE)},
        power_curve=Path("curve.csv"),
        rated_kw=pd.Series({"A": 10.0, "B": np.float64(9)}),
        **JOINED,
    )
    expected = dertrust.score(".", fleet=given, out="store")
    assert expected["eg"].notna().all()
    monkeypatch.chdir(tmp_path.parent)
    files = [tmp_path / name for name in ("kw.csv", "poa.csv", "log.csv")]
    assert_same(dertrust.score(files, out=tmp_path / "store"), expected)
    (tmp_path / "curve.csv").unlink()
    assert_same(dertrust.score(files, out=tmp_path / "store"), expected)
