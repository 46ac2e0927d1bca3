import polars as pl
import pytest
import yaml

from dertrust.cli.main import main
from dertrust.files.tables import read_table
from dertrust.fleet.drafting import draft_entry
from dertrust.fleet.headers import looks_like_telemetry
from dertrust.synthetic.telemetry import solar_readings, wind_readings


def test_the_draft_of_a_plain_export_scores_it(park, rng, capsys):
    readings = solar_readings(rng)
    file = park.save("solar_2026-06-01.csv", readings)
    assert main(["inspect", file.source]) == 0
    printed = capsys.readouterr()
    (entry,) = yaml.safe_load(printed.out)["sources"]
    assert entry["files"] == "solar_*.csv"
    assert "rated_kw" in printed.err
    assert "time.zone" in printed.err
    assert park.score(readings, **entry | {"files": "export*"}).equals(park.score(readings))


def test_units_and_dates_that_could_be_either_are_asked_for(farm, wind):
    unclear = wind.rename({"power_kw": "P_avg"}).with_columns(
        pl.col("time").dt.strftime("%d/%m/%Y %H:%M")
    )
    draft = draft_entry(farm.save("export.csv", unclear))
    assert (draft.entry["power"], draft.entry["time"]) == ({"column": "P_avg"}, {"column": "time"})
    assert {"power.unit", "time.format"} <= {line.partition(":")[0] for line in draft.undecided}


def test_a_counter_is_told_from_interval_energy(park, rng):
    energy = solar_readings(rng).select("inverter", "time", energy_wh=pl.col("power_w") / 6)
    total = energy.with_columns(pl.col("energy_wh").cum_sum().over("inverter"))
    assert "energy" in draft_entry(park.save("a.csv", energy)).entry
    assert "counter" in draft_entry(park.save("b.csv", total)).entry


def test_a_wide_file(farm, rng):
    named = wind_readings(rng).with_columns(pl.col("turbine") + " Power (kW)")
    wide = named.pivot("turbine", index="time", values="power_kw")
    entry = draft_entry(farm.save("export.csv", wide)).entry
    assert entry["power"] == {"columns": "{der} Power (kW)", "unit": "kW"}


def test_a_folder_of_readings_weather_and_events_is_one_entry(park, rng, capsys):
    readings = solar_readings(rng, inverters=1)
    park.save("export.csv", readings.drop("poa_wm2"))
    park.save("weather.csv", readings.select("time", "poa_wm2"))
    park.save("log.csv", "Start,Duration,IEC\n2026-06-02 01:00,01:00:00,Scheduled Maintenance\n")
    assert main(["inspect", "export.csv", "weather.csv", "log.csv"]) == 0
    (entry,) = yaml.safe_load(capsys.readouterr().out)["sources"]
    assert (entry["irradiance"]["files"], entry["events"]["duration"]) == (
        "weather.csv",
        "Duration",
    )
    assert main(["score", "log.csv"]) == 1
    assert "dertrust inspect" in capsys.readouterr().err


def test_it_is_not_misled_by_the_columns_around_the_right_ones(farm, rng):
    power = pl.col("power_kw")
    columns = {
        "Site name": pl.lit("Hill"),
        "Object": "INV-01-" + pl.col("turbine").str.tail(1),
        "Interval end": pl.col("time").dt.strftime("%b %d, %Y %I:%M %p"),
        "Available capacity (kW)": 2000,
        "Input power (kW)": power * 1.02,
        "Power (kW)": power,
        "Theoretical power curve (kWh)": power * 1.01,
    }
    entry = draft_entry(farm.save("export.csv", wind_readings(rng).select(**columns))).entry
    assert (entry["der_id"]["column"], entry["power"]["column"]) == ("Object", "Power (kW)")
    assert entry["time"]["marks"] == "end"
    assert entry["expected_power"] == {"column": "Theoretical power curve (kWh)"}


def test_a_column_for_each_part_of_the_time(farm, wind, kwh):
    parts = ["year", "month", "day", "hour", "minute"]
    split = wind.with_columns(**{part: getattr(pl.col("time").dt, part)() for part in parts})
    time = draft_entry(farm.save("export.csv", split.drop("time"))).entry["time"]
    assert farm.day(split.drop("time"), time=time)["gaag"] == pytest.approx(kwh(wind))


def test_an_event_log(farm):
    text = "# Turbine: North 1\nFrom,To,Code,IEC\n" + "".join(
        f"2026-06-0{day} 08:00,2026-06-0{day} 09:00,45,Forced outage\n" for day in range(1, 6)
    )
    file = farm.save("log.csv", text)
    entry = draft_entry(file).entry
    assert entry["events"] == {"end": "To", "category": "IEC", "code": "Code"}
    assert entry["der_id"] == {"title": "Turbine: (.+)"}
    assert looks_like_telemetry(read_table(file))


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
    assert draft_entry(file).entry["irradiation"]["unit"] == "kWh/m2"


def test_telemetry_with_no_entry_is_refused_with_the_hint(farm, wind, capsys):
    assert main(["score", farm.save("export.csv", wind).source]) == 1
    assert "dertrust inspect" in capsys.readouterr().err
