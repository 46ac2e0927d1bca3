from datetime import date
from pathlib import Path

import pytest

from dertrust.store import Store
from dertrust.synthetic.telemetry import (
    solar_readings,
    wind_readings,
    write_export,
    write_fleet_file,
)


@pytest.fixture
def fleet():
    return write_fleet_file(Path("fleet"))


@pytest.fixture
def export(rng):
    def write(kind, day, rows=None):
        readings = {"wind": wind_readings, "solar": solar_readings}[kind]
        return write_export(
            readings(rng, 1, 1, date(2026, 6, day))[:rows], Path(f"drop/{kind}-{day}.csv")
        )

    return write


def test_an_absent_source_fails_every_night_until_it_comes(export, fleet, night):
    export("wind", 1), export("solar", 1)
    assert night(2, fleet)["problems"] == []
    assert night(2, fleet)["problems"] == []
    export("wind", 2)
    absent = ["the source 'solar-*.csv' is absent: its readings end on 2026-06-01"]
    assert night(3, fleet)["problems"] == absent
    assert Store("store").rows().height == 3
    assert night(3, fleet)["problems"] == absent
    export("solar", 2)
    assert night(3, fleet)["problems"] == []
    assert night(1, fleet)["problems"] == []


def test_a_stale_file_or_a_bare_header_is_no_delivery(export, fleet, night):
    stale = export("wind", 1)
    export("solar", 1)
    night(2, fleet)
    stale.write_bytes(stale.read_bytes())
    export("solar", 2, rows=0)
    assert sum("is absent" in problem for problem in night(3, fleet)["problems"]) == 2


def test_a_source_need_not_be_nightly(export, fleet, night):
    fleet.write_text(fleet.read_text() + "    nightly: false\n")
    export("wind", 1)
    assert night(2, fleet)["problems"] == []


def test_most_files_refused_fails_the_night_after_the_good_one_is_stored(deliver, save, night):
    deliver("A", 1)
    save("drop/a.json", ""), save("drop/b.json", "")
    summary = night()
    assert summary["problems"] == ["2 of 3 files were refused"]
    assert (summary["records"], summary["counts"]["refused"]) == (1, 2)


@pytest.mark.parametrize(
    ("output", "expectation"), [(-950, "are not negative"), (950_000, "in the same unit")]
)
def test_a_batch_that_fails_an_expectation_is_stored_and_fails(deliver, night, output, expectation):
    deliver("A", 1), deliver("B", 1, output)
    (problem,) = night()["problems"]
    assert "expect_column_values_to_be_between" in problem and expectation in problem
    assert Store("store").rows().height == 2
