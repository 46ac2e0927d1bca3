"""The quick sections of the benchmark, at a tiny size. No test asserts on a time."""

import json
import subprocess
import sys
import venv
from datetime import date
from pathlib import Path

import polars as pl
import pytest

from dertrust.platform.project.sample import write_sample
from dertrust.synthetic import telemetry

ROOT = Path(__file__).parents[1]
HEALTHY = {"eg": 100, "gaag": 99, "pug": 0, "mug": 0, "fug": 0, "foh": 0, "sh": 12, "ruh": 12}
HEALTHY |= {"eprrh": 0, "cexmsg": 96, "cuxmsg": 0}


def bench(*arguments):
    command = [sys.executable, "-m", "benchmarks", *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


def test_sections_print_their_tables_and_judge_labelled_documents(save):
    # Of 22 fields, one is stated otherwise than its truth and one is not stated.
    no_messages = {name: value for name, value in HEALTHY.items() if name != "cuxmsg"}
    documents = [
        {"kind": "lie", "text": json.dumps(HEALTHY), "truth": HEALTHY | {"gaag": 5}},
        {"kind": "gap", "text": json.dumps(no_messages), "truth": HEALTHY},
    ]
    labelled = save("labelled.jsonl", "\n".join(map(json.dumps, documents)))
    done = bench("accuracy", "telemetry", "--scale", 0.005, "--seed", 1, "--documents", labelled)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "| All | 22 | 90.91% | 4.55% | 4.55% |" in done.stdout
    assert "| lie | 11 | 90.91% | 9.09% | 0.00% |" in done.stdout
    assert "whose true figures are untrusted: 1 of 1." in done.stdout
    assert "| dead | wind, scada | 10 |" in done.stdout
    assert "| `dertrust score` | 40,320 |" in done.stdout
    assert "| pandas, 10 DERs for 30 days | 86,400 |" in done.stdout


def test_a_process_is_not_charged_its_parents_memory_and_a_failure_gives_no_figure(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from benchmarks.timing import timed
    from dertrust.errors import DertrustError

    small = timed(sys.executable, "-c", "pass")
    large = timed(sys.executable, "-c", "b'x' * 50_000_000")
    assert small.peak_mb < 30 < 50 < large.peak_mb
    with pytest.raises(DertrustError, match="broken"):
        timed(sys.executable, "-c", "raise SystemExit('broken')", may_refuse=True)


MICROGRID_FLEET = """\
sources:
  - files: "*PV.csv*"
    der_type: solar
    der_id: {path: '([^/]+)\\.csv'}
    time: {column: DateTime, zone: Europe/Paris}
    power: {column: RealPower, unit: kW}
"""
FAULTS = """\
der_id,first_day,last_day,label,share_of_expected
ROOF2PV,2026-08-20,2026-08-24,fault,0.0
ROOF3PV,2026-06-10,2026-06-11,unclear,
"""


@pytest.fixture
def microgrid(save, rng, monkeypatch):
    """Four meters for 150 days, of which ROOF2PV is dead for five."""
    monkeypatch.syspath_prepend(ROOT)
    readings = telemetry.rooftop_readings(rng, meters=4, days=150)
    is_late = pl.col("time").dt.date().is_between(date(2026, 8, 20), date(2026, 8, 24))
    readings = readings.with_columns(
        DateTime=pl.col("time").dt.strftime("%m/%d/%Y %H:%M"),
        RealPower=pl.when(is_late, meter="ROOF2").then(0).otherwise("power_kw"),
    )
    for (meter,), rows in readings.group_by("meter"):
        save(f"grid/{meter}PV.csv", rows.select("DateTime", "RealPower").write_csv())
    save("grid/fleet.yaml", MICROGRID_FLEET)
    return save("grid/faults.csv", FAULTS).parent


def test_expectation_says_what_data_it_needs():
    done = bench("expectation")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "It needs `--microgrid FOLDER`" in done.stdout
    assert "It needs `--export`" in done.stdout


def test_a_microgrid_is_judged_by_its_labels_and_an_absent_tool_is_named(microgrid, tmp_path):
    venv.create(tmp_path / "bare")
    options = ("--microgrid", microgrid, "--tools-python", tmp_path / "bare/bin/python")
    done = bench("expectation", "--scale", 0.1, "--seed", 1, *options)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "| Fault days `untrusted` | 100.00% (5 of 5) |" in done.stdout
    # Of 600 days, seven are labelled and four lie next to those.
    assert "| Sound days `untrusted` | 0.00% (0 of 589) |" in done.stdout
    assert "| rdtools | not run: ModuleNotFoundError" in done.stdout
    assert "| Rows of the nights, as all at once | 100.00% (12 of 12) |" in done.stdout


def test_seeded_losses_change_only_sound_days_and_lie_apart(microgrid, rng):
    from benchmarks.expectation import microgrid as meters
    from benchmarks.expectation.solar import LOSSES
    from dertrust.learning.fleet.losses import draw_losses, labelled_days

    grid = meters.read_microgrid(microgrid)
    days = labelled_days(grid.readings, grid.faults)
    assert days.filter(label="fault")["nth"].to_list() == [1, 2, 3, 4, 5]
    losses = draw_losses(days, rng, LOSSES)
    assert set(losses["share_of_expected"]) == {0.0, 0.5}
    assert losses["first_day"].min() >= date(2026, 7, 31)

    seeded = labelled_days(grid.readings, losses)
    is_seeded = seeded["label"] == "fault"
    assert is_seeded.sum() == sum({0.0: 14, 0.5: 45}[s] for s in losses["share_of_expected"])
    assert set(days.filter(is_seeded)["label"]) == {"sound"}
    before, after = (
        each.group_by("der_id", "day").agg(pl.sum("kw")).sort("der_id", "day")["kw"]
        for each in (grid.readings, meters.with_losses(grid.readings, losses))
    )
    assert list(after) == pytest.approx(list(before * seeded["share_of_expected"].fill_null(1)))


def test_a_row_that_differs_or_is_missing_is_not_the_same(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from benchmarks.expectation.solar import COMPARED, same_rows

    rows = pl.DataFrame({"der_id": [*"abcde"], "day": 1} | dict.fromkeys(COMPARED, 1.0))
    rows = rows.with_columns(verdict=pl.lit("trusted"), pug=pl.lit(None, pl.Float64))
    others = rows.head(4).with_columns(
        eg=pl.Series([1.0, 1.001, None, 1.0]), verdict=pl.Series(["trusted"] * 3 + ["untrusted"])
    )
    same = same_rows(rows, others).sort("der_id")["same"]
    assert same.to_list() == [True, False, False, False, False]


def test_a_turbine_is_judged_without_the_curve_that_shows_its_outage(tmp_path, rng):
    fleet = telemetry.write_sample(tmp_path, rng)
    done = bench("expectation", "--export", next(tmp_path.glob("wind-*")), "--fleet", fleet)
    assert "outage or more `untrusted` | 100.00% (1 of 1) |" in done.stdout, done.stderr


def test_the_sample_has_rooftops_that_are_judged_by_their_neighbours(tmp_path, score_paths):
    fleet = write_sample(tmp_path / "drop", date(2026, 6, 8))
    rows, _ = score_paths(*fleet.parent.glob("rooftops-*"), fleet=fleet)
    last = rows.filter(pl.col("period_start").str.starts_with("2026-06-07")).sort("der_id")
    assert last["verdict"].to_list() == ["trusted", "trusted", "trusted", "untrusted", "trusted"]
    assert set(last["eg_source"]) == {"neighbours"}


def test_incidents_are_held_against_the_labels(microgrid):
    done = bench("incidents", "--scale", 0.1, "--seed", 1, "--microgrid", microgrid)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "| Listed faults, dated within two days | 100.00% (1 of 1) |" in done.stdout
    assert "| Other incidents a DER-year | 0.00 (0 in 1.6) |" in done.stdout
    assert " of 4) | ≥ 92% |" in done.stdout


def test_field_texts_count_what_is_read_wrong_and_missed(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from benchmarks.field_texts import by_keywords, outcomes

    text = {"kind": "prose", "truth": {"gaag": 1.2, "eg": 2, "foh": 3}, "also_ok": {"foh": [None]}}
    counts = outcomes(text, [by_keywords('"yield_today": 1200 Wh')[0] | {"sh": 5}])
    assert (counts["stated"], counts["read"], counts["wrong"]) == (2, 1, 1)
