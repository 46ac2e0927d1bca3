"""Telling telemetry from reports, with no fleet file to go by."""

import pytest

from dertrust.cli.main import main
from dertrust.files.tables import read_table
from dertrust.fleet.headers import looks_like_telemetry


@pytest.mark.parametrize(
    "text",
    [
        "date,made,due,lost,up,down\n" + "".join(f"2026-06-0{n},1,2,3,4,5\n" for n in range(1, 9)),
        "time,tag,value\n" + "".join(f"2026-06-01 00:00:{n:02},Q{n},7\n" for n in range(16)),
        "name,height\nT1,80\nT2,90\n",
    ],
)
def test_reports_are_not_telemetry(farm, text):
    assert not looks_like_telemetry(read_table(farm.save("table.csv", text)))


def test_daily_totals_of_meters_and_weather_are_telemetry(farm):
    header = "Date,Irradiation (kWh/㎡),Expected (kWh),Yield (kWh),Export (kWh),Peak (kW)\n"
    file = farm.save(
        "a.csv", header + "".join(f"2026-06-0{n},5,500,480,200,70\n" for n in range(1, 9))
    )
    assert looks_like_telemetry(read_table(file))


def test_telemetry_with_no_entry_is_refused_with_the_hint(farm, wind, capsys):
    assert main(["score", farm.save("export.csv", wind).source]) == 1
    assert "dertrust inspect" in capsys.readouterr().err


def test_an_event_log_is_telemetry(farm):
    text = "From,To,Code,IEC\n" + "".join(
        f"2026-06-0{day} 08:00,2026-06-0{day} 09:00,45,Forced outage\n" for day in range(1, 6)
    )
    assert looks_like_telemetry(read_table(farm.save("log.csv", text)))
