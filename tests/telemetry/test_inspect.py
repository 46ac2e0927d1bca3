"""`dertrust inspect`: each draft is scored as it is printed, and must give the right energy."""

import gzip
import io
import zipfile
from datetime import date
from typing import NamedTuple

import polars as pl
import pytest
import xlsxwriter
import yaml
from pytest import approx

from dertrust.cli.main import main
from dertrust.files.finding import InputFile, find_files
from dertrust.fleet.file import load_fleet
from dertrust.readers.drafting import samples
from dertrust.readers.telemetry.records import daily_records
from dertrust.synthetic.telemetry import solar_readings, wind_readings

q = pl.col
TIME, KW, LIGHT = q("time"), q("kw"), q("poa_wm2")
KWH = KW / 6
TOTAL = KWH.cum_sum().shift(fill_value=0).over("der") + 5000
TODAY = KWH.cum_sum().shift(fill_value=0).over("der", TIME.dt.date())


class Drafted(NamedTuple):
    entries: list[dict]
    text: str
    asked: str
    # Each DER's kWh on 2 June.
    kwh: dict[str, float]
    refusals: list[str]

    @property
    def entry(self):
        (entry,) = self.entries
        return entry


@pytest.fixture
def inspect(tmp_path, capsys):
    folder = tmp_path / "drop"

    def drafted(files, *options):
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, pl.DataFrame):
                content = content.write_csv(datetime_format="%F %T")
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        assert main(["inspect", str(folder), *options]) == 0
        text, asked = capsys.readouterr()
        (tmp_path / "fleet.yaml").write_text(text)
        kwh, refusals, found = {}, [], find_files([folder])[0]
        for source in load_fleet(tmp_path / "fleet.yaml").sources:
            read = daily_records(source, [file for file in found if source.claims(file.source)])
            days = read.records.filter(q("period_start").dt.date() == date(2026, 6, 2))
            kwh |= dict(days["der_id", "gaag"].rows())
            refusals += [refusal.cause for refusal in read.refusals]
        return Drafted(yaml.safe_load(text)["sources"], text, asked, kwh, refusals)

    return drafted


@pytest.fixture
def three(rng):
    """Three inverters of different sizes, A1 to A3, from 1 to 3 June."""
    rows = solar_readings(rng, inverters=3).sort("inverter", "time")
    number = q("inverter").rank("dense")
    return rows.select(
        TIME.dt.replace_time_zone(None),
        LIGHT,
        der="A" + number.cast(pl.String),
        kw=(q("power_w").clip(0) / 1000 * (0.6 + 0.3 * number)).round(4),
    )


@pytest.fixture
def one(three):
    return three.filter(der="A1")


@pytest.fixture
def turbines(rng):
    rows = wind_readings(rng, turbines=2)
    return rows.with_columns(TIME.dt.replace_time_zone(None), der="turbine", kw="power_kw")


def made(rows, name="{}"):
    days = rows.filter(TIME.dt.day() == 2).group_by("der").agg(KWH.clip(0).sum())
    return approx({name.format(der): kwh for der, kwh in days.rows()}, rel=2e-3)


def wide(rows, **signals):
    named = (
        rows.select(TIME, value=value, name=pl.format(name, "der"))
        for name, value in signals.items()
    )
    return pl.concat(named, how="vertical_relaxed").pivot("name", index="time", values="value")


LOAD = 3 + (TIME.dt.minute() % 7)
ONE_DER = {
    "dc beside ac": {"DC Power (kW)": KW * 1.04, "AC Power (kW)": KW},
    "phases": {
        "P L1 [W]": KW * 330,
        "P L2 [W]": KW * 335,
        "P L3 [W]": KW * 335,
        "Pac [W]": KW * 1000,
    },
    "strings": {"Ppv1(W)": KW * 520, "Ppv2(W)": KW * 510, "Ppv(W)": KW * 1030, "Pac(W)": KW * 1000},
    "weather": {"Solar power (W/m2)": LIGHT, "Wind power density": LIGHT, "Output (kW)": KW},
    "home": {"Consumption (W)": LOAD, "Grid export (W)": KW * 600, "Production (W)": KW * 1000},
    "battery": {
        "AC Power (W)": KW * 500 + 900 * LOAD,
        "Battery (W)": KW,
        "PV Power (W)": KW * 1000,
    },
    "german": {"Netzbezug [kWh]": LOAD, "Einspeisung [kWh]": KWH / 2, "Erzeugung [kWh]": KWH},
    "french": {
        "Puissance réactive (kVAr)": KW / 3,
        "Puissance active (kW)": KW,
        "Tension (V)": 230,
    },
    "spanish": {
        "Radiación (W/m²)": LIGHT,
        "Energía consumida (kWh)": LOAD,
        "Energía generada (kWh)": KWH,
    },
    "italian": {"Potenza CC [kW]": KW * 1.03, "Potenza fotovoltaica CA [kW]": KW},
    "dutch": {"Verbruik (kWh)": LOAD, "Teruglevering (kWh)": KWH / 2, "Opwek (kWh)": KWH},
    "statistics": {"Power max (kW)": KW * 1.2, "Power (kW)": KW, "Power limit (kW)": 99},
    "abbreviated": {"Prod_PwrGen1 (kW)": KW / 2, "Grd_Prod_Pwr (kW)": KW},
    "lifetime counter": {"Total yield (kWh)": TOTAL, "Specific yield (kWh/kWp)": KWH / 50},
    "day counter": {"E-Today (kWh)": TODAY, "Energy yesterday (kWh)": TIME.dt.day() * 100},
    "energy under the name of power": {"Power generation (kWh)": KWH},
    "unit from the counter": {"pac": KW * 1000, "etotal_kwh": TOTAL},
    "unit in the cells": {"value": KW.cast(pl.String) + " kW"},
    "counted as negative": {"Active power (kW)": -KW},
    "blank column of the best name": {"AC power (kW)": None, "Yield (kWh)": KWH},
    "power of one part": {"Power (kW)": KW / 2, "Total yield (kWh)": TOTAL},
}


@pytest.mark.parametrize("columns", ONE_DER.values(), ids=ONE_DER)
def test_the_column_of_actual_generation_is_found(inspect, one, columns):
    drafted = inspect({"A1.csv": one.select(TIME, **columns)}, "--zone", "Europe/Paris")
    assert (drafted.kwh, drafted.asked, drafted.refusals) == (made(one), "", [])
    assert drafted.entry["der_type"] == "solar"


def test_a_dead_inverter_is_not_read_by_its_dc_side(inspect, one):
    columns = {"DC power (kW)": KW, "AC power (kW)": 0}
    assert inspect({"A1.csv": one.select(TIME, **columns)}).kwh == {"A1": 0}


@pytest.mark.parametrize(("factor", "is_taken"), [(1, True), (0.5, False)])
def test_a_counter_is_added_if_power_adds_up_to_it(inspect, one, factor, is_taken):
    rows = one.select(TIME, ac_power_kw=KW, energy_kwh=TOTAL * factor)
    drafted = inspect({"A1.csv": rows})
    assert (drafted.kwh, "counter" in drafted.entry) == (made(one), is_taken)


def test_a_unit_is_asked_for_and_never_guessed(inspect, turbines):
    files = {"scada.csv": turbines.select("turbine", TIME, P_avg=KW)}
    drafted = inspect(files)
    assert (drafted.entry["power"], drafted.kwh) == ({"column": "P_avg"}, {})
    assert "--power-unit" in drafted.asked
    assert "--zone" in drafted.asked
    drafted = inspect(files, "--power-unit", "kw")
    assert (drafted.kwh, drafted.entry["der_type"]) == (made(turbines), "wind")


def test_a_named_unit_wins_over_the_option(inspect, one):
    drafted = inspect({"A1.csv": one.select(TIME, power_kw=KW)}, "--power-unit", "W")
    assert drafted.kwh == made(one)


@pytest.mark.parametrize("option", [["--zone", "Paris"], ["--power-unit", "hp"]])
def test_a_wrong_option_is_a_wrong_call(option, capsys):
    assert main(["inspect", "export.csv", *option]) == 2
    assert option[1] in capsys.readouterr().err


@pytest.mark.parametrize(
    ("form", "order"), [("%d/%m/%Y", "day-first"), ("%m/%d/%Y", "month-first")]
)
def test_days_that_follow_each_other_settle_the_order_of_dates(inspect, one, form, order):
    rows = one.select(TIME.dt.strftime(f"{form} %H:%M"), power_kw=KW)
    drafted = inspect({"A1.csv": rows})
    assert (drafted.kwh, drafted.entry["time"]["format"]) == (made(one), order)


def test_dates_that_could_be_either_are_asked_for(inspect, one):
    day = one.filter(TIME.dt.day() == 2).select(TIME.dt.strftime("%d/%m/%Y %H:%M"), power_kw=KW)
    drafted = inspect({"A1.csv": day})
    assert (drafted.kwh, "format" in drafted.entry["time"]) == ({}, False)
    assert "format: day-first" in drafted.asked
    later = day.with_columns(TIME.str.replace("^02", "22"))
    assert inspect({"A1 (2).csv": later}).entry["time"]["format"] == "day-first"


TIMES = {
    "apart": {"Uhrzeit": TIME.dt.strftime("%H:%M"), "Datum": TIME.dt.strftime("%F")},
    "parts": {
        n: TIME.dt.strftime(f"%-{f}")
        for n, f in {"Jahr": "Y", "Monat": "m", "Tag": "d", "Stunde": "H", "Minute": "M"}.items()
    },
    "unix": {"zeit": TIME.dt.epoch("s") - 7200},
    "spreadsheet": {"Fecha": TIME.dt.epoch("s") / 86400 + 25569},
    "end first": {"End": TIME.dt.offset_by("10m"), "Start": TIME},
    "end": {"Interval end": TIME.dt.offset_by("10m").dt.strftime("%b %d, %Y %I:%M %p")},
    "date beside timestamp": {"Day": TIME.dt.date(), "Timestamp": TIME},
    "utc": {"Time (UTC)": TIME.dt.offset_by("-2h")},
}


@pytest.mark.parametrize("columns", TIMES.values(), ids=TIMES)
def test_the_time_is_found(inspect, turbines, columns):
    rows = turbines.select("turbine", **columns, power_kw=KW)
    assert inspect({"scada.csv": rows}, "--zone", "Europe/Paris").kwh == made(turbines)


def test_a_clock_in_utc_shows_in_the_sun(inspect, one):
    rows = one.select(TIME.dt.offset_by("7h"), power_kw=KW)
    assert inspect({"A1.csv": rows}, "--zone", "America/Los_Angeles").kwh == made(one)


WIDE = {
    "numbered": {"{} Power (kW)": KW},
    "with other signals": {
        "{} DC power (kW)": KW * 1.1,
        "{} AC power (kW)": KW,
        "{} Total (kWh)": TOTAL,
    },
    "only names": {"{}": KW},
    "counters": {"Energie | {} [kWh]": TOTAL, "Energie pro kWp | {} [kWh/kWp]": KWH / 50},
}


@pytest.mark.parametrize("signals", WIDE.values(), ids=WIDE)
def test_a_column_for_each_der_even_a_dead_one(inspect, three, signals):
    rows = three.with_columns(kw=KW * (q("der") != "A2"))
    assert inspect({"plant.csv": wide(rows, **signals)}, "--power-unit", "kW").kwh == made(rows)


@pytest.mark.parametrize("total", ["Total Power (kW)", "Power (kW)", "Hill Power (kW)"])
def test_the_total_in_a_wide_file_is_no_der(inspect, three, total):
    rows = three.with_columns(q("der").replace({"A1": "Barn", "A2": "Roof east", "A3": "Carport"}))
    table = wide(rows, **{"{} Power (kW)": KW})
    table = table.with_columns(pl.sum_horizontal(pl.exclude("time")).alias(total))
    assert inspect({"plant.csv": table}).kwh == made(rows)


def test_the_plants_meter_in_a_wide_file_is_no_der(inspect, three):
    table = wide(three, **{"Inverter {}, kW": KW})
    table = table.with_columns(
        (0.97 * pl.sum_horizontal(pl.exclude("time"))).alias("Elkor meter, kW")
    )
    assert inspect({"plant.csv": table}).kwh == made(three, "Inverter {}")


def test_one_header_that_is_repeated_for_each_der(inspect, three):
    text = "Time,Pac,Pac,Pac\n" + wide(three, **{"{}": KW}).write_csv(include_header=False)
    drafted = inspect({"plant.csv": text}, "--power-unit", "kW")
    assert drafted.kwh == made(three.with_columns(q("der").str.tail(1)), "DER {}")


def test_solar_and_wind_in_one_file(inspect, one, turbines):
    turbine = turbines.filter(der="T1")
    rows = one.select(TIME, **{"PV (kW)": KW, "Wind (kW)": turbine["kw"], "Load (kW)": LOAD})
    named = [one.with_columns(der=pl.lit("solar")), turbine.with_columns(der=pl.lit("wind"))]
    both = pl.concat(each.select(TIME, "der", KW) for each in named)
    drafted = inspect({"hill.csv": rows})
    assert drafted.kwh == made(both, "hill {}")
    assert [entry["der_type"] for entry in drafted.entries] == ["solar", "wind"]
    drafted = inspect(
        {"hill.csv": both.select(TIME, unit_id="U" + q("der"), type="der", power_kw=KW)}
    )
    assert drafted.kwh == made(both, "U{}")
    assert [entry["where"] for entry in drafted.entries] == [
        {"type": ["solar"]},
        {"type": ["wind"]},
    ]


def test_files_whose_names_say_what_they_hold(inspect, one):
    values = {"A1_power_kw": KW, "irradiance": LIGHT, "consumption": LOAD}
    files = {f"{name}.csv": one.select(TIME, value=value) for name, value in values.items()}
    drafted = inspect(files | {"Hall.csv": one.select(TIME, real_power_kw=LOAD)})
    assert (drafted.kwh, drafted.entry["irradiance"]["files"]) == (made(one), "irradiance.csv")
    assert set(drafted.entry["ignore"]) == {"consumption.csv", "Hall.csv"}


def test_a_header_settles_the_dates_and_whole_numbers_the_mark(inspect):
    figures = ('"1,541"', '"3,274"', 949, '"2,720"', '"12,588"', '"9,187"')
    rows = "".join(f"0{day}.06.2026,{wh}\n" for day, wh in enumerate(figures, 1))
    drafted = inspect({"A1.csv": "Date [dd.MM.yyyy],Energy (Wh)\n" + rows})
    assert (drafted.kwh, drafted.entry["der_type"]) == (approx({"A1": 3.274}), "solar")


def test_a_row_for_each_signal(inspect, three):
    signals = {"ActivePower": (KW, "kW"), "GridVoltage": (KW + 230, "V"), "POA": (LIGHT, "W/m2")}
    rows = pl.concat(
        three.select(TIME, device="der", tag=pl.lit(tag), value=value, unit=pl.lit(unit))
        for tag, (value, unit) in signals.items()
    )
    drafted = inspect({"historian.csv": rows})
    assert (drafted.kwh, drafted.entry["irradiance"]["where"]) == (made(three), {"tag": "POA"})


@pytest.mark.parametrize(
    "name",
    [
        "{der}_2026-06-0{day}.csv",
        "2026060{day}_{der}.csv",
        "{der}/export_0{day}.06.2026.csv",
        "{der}/2026/06/0{day}.csv",
    ],
)
def test_many_files_of_one_layout_are_one_entry(inspect, three, name):
    days = three.with_columns(day=TIME.dt.day()).partition_by("der", "day", as_dict=True)
    files = {
        name.format(der=d, day=n): rows.select(TIME, power_kw=KW) for (d, n), rows in days.items()
    }
    drafted = inspect(files)
    assert (drafted.kwh, len(drafted.entries)) == (made(three), 1)


def test_files_that_follow_each_other_are_one_der(inspect, one):
    rows = one.select(TIME, power_kw=KW)
    files = {f"Barn-{n}.csv": part for n, part in enumerate(rows.iter_slices(200))}
    assert inspect(files).kwh == made(one, "Barn")


def test_files_with_a_column_more_share_the_entry(inspect, three):
    rows = three.select(TIME, Object="der", power_kw=KW, hz=50)
    early = TIME.dt.day() < 2
    drafted = inspect({"a.csv": rows.filter(early).drop("hz"), "b.csv": rows.filter(~early)})
    assert (drafted.kwh, len(drafted.entries)) == (made(three), 1)


def test_namesakes_in_two_folders_get_their_sites(inspect, three):
    rows = three.select(TIME, inverter="der", power_kw=KW)
    drafted = inspect({"north/a.csv": rows, "south/a.csv": rows.with_columns(q("power_kw") / 2)})
    assert drafted.kwh["north/A1"] == approx(2 * drafted.kwh["south/A1"])
    assert len(drafted.kwh) == 6


def test_a_name_in_a_title(inspect, three):
    files = {
        f"{n}.csv": f"Plant;Hill\nInverter;{der}\n\n"
        + rows.select(TIME, power_kw=KW).write_csv(separator=";")
        for n, ((der,), rows) in enumerate(three.partition_by("der", as_dict=True).items())
    }
    assert inspect(files).kwh == made(three)


def test_a_workbook_with_a_sheet_for_each_der_and_one_of_weather(inspect, three, one):
    sheets = {der: rows.select(TIME, power_kw=KW) for (der,), rows in three.group_by("der")}
    with xlsxwriter.Workbook(stream := io.BytesIO()) as book:
        for name, rows in (sheets | {"Weather": one.select(TIME, LIGHT)}).items():
            rows.write_excel(book, name)
    drafted = inspect({"plant.xlsx": stream.getvalue()})
    assert (drafted.kwh, drafted.refusals) == (made(three), [])
    assert drafted.entry["irradiance"]["column"] == "poa_wm2"


def test_the_decimal_mark_is_pinned_or_asked_for(inspect, one, park):
    rows = one.select(TIME, **{"Leistung [kW]": KW})
    german = rows.write_csv(separator=";", decimal_comma=True, float_precision=3)
    drafted = inspect({"A1.csv": german})
    assert (drafted.kwh, drafted.entry["decimal"]) == (made(one), ",")
    unclear = "time;Leistung [kW]\n" + "".join(f"2026-06-02 1{n}:00;1,25{n}\n" for n in range(4))
    assert "decimal: ','" in inspect({"A1.csv": unclear}).asked
    entry = {"irradiance": None, "der_id": "A1", "power": {"column": "Leistung [kW]"}}
    assert "`decimal`" in park.refusal(unclear, **entry)
    for mark, kwh in {",": 5.006, ".": 5006}.items():
        assert park.day(unclear, **entry, decimal=mark, rated_kw=None)["gaag"] == approx(kwh)


def test_every_file_of_a_folder_is_accounted_for(inspect, three, one, tmp_path, capsys):
    drafted = inspect(
        {
            "inverters.csv": three.select(TIME, inverter="der", power_kw=KW),
            "meter.csv": three.group_by(TIME).agg(energy_kwh=KWH.sum() * 0.99).sort("time"),
            "sensor.csv": one.select(TIME, LIGHT),
            "station.csv": one.select(TIME, humidity=LOAD, rain=0, solar_energy=LIGHT / 70),
            "log.csv": "Start,Duration,IEC\n2026-06-02 01:00,01:00:00,Scheduled Maintenance\n",
            "assets.csv": "name,latitude,longitude,tilt\nA1,48.1,5.5,20\nA2,48.1,5.5,20\n",
            "LICENSE.txt": "Free to use.",
        },
        *("--power-unit", "kW"),
    )
    entry = drafted.entry
    assert (entry["irradiance"]["files"], entry["events"]["duration"]) == ("sensor.csv", "Duration")
    assert set(entry["ignore"]) == {"meter.csv", "station.csv", "assets.csv", "LICENSE.txt"}
    assert (drafted.kwh, drafted.refusals) == (made(three), [])
    score = ["score", str(tmp_path / "drop"), "--fleet", str(tmp_path / "fleet.yaml")]
    assert main(score) == main([*score, "--out", str(tmp_path / "store")]) == 0
    assert capsys.readouterr().err.count("9 records") == 2


def test_a_report_or_an_unknown_column_is_never_ignored(inspect, one):
    drafted = inspect(
        {
            "A1.csv": one.select(TIME, power_kw=KW),
            "other.csv": one.select(TIME, xq=KW + 50),
            "report.csv": "der_id,date,eg,gaag\nB1,2026-06-02,90,0\n",
        }
    )
    assert "ignore" not in drafted.text
    assert "'xq'" in drafted.asked


def test_weather_alone_is_no_generator(farm, one, capsys):
    file = farm.save("site.csv", one.select(TIME, LIGHT, air_temp=20, G7=LIGHT * 2))
    assert main(["inspect", file.source, "--power-unit", "kW"]) == 1
    assert "no readings of a DER" in capsys.readouterr().err


def test_a_turbine_gets_its_wind_speed_and_curve(inspect, turbines, farm):
    (curve,) = farm.folder.glob("*curve*.csv")
    drafted = inspect({"scada.csv": turbines.drop("der", "kw"), "curve.csv": curve.read_text()})
    assert drafted.entry["power_curve"].endswith("drop/curve.csv")
    assert (drafted.kwh, drafted.entry["wind_speed"]["unit"]) == (made(turbines), "m/s")


def test_daily_totals(inspect):
    header = "Date,Irradiation (kWh/㎡),Expected (kWh),Yield (kWh),Export (kWh),Peak (kW)\n"
    rows = "".join(f"2026-06-0{n},5.{n},50{n % 3},48{n % 4},200,70\n" for n in range(1, 9))
    drafted = inspect({"A1.csv": header + rows})
    assert (drafted.kwh, drafted.entry["irradiation"]["unit"]) == ({"A1": 482}, "kWh/m2")
    assert drafted.entry["expected_energy"]["column"] == "Expected (kWh)"


def test_an_event_log(inspect):
    text = "# Turbine: North 1\nFrom,To,Code,IEC\n" + "".join(
        f"2026-06-0{day} 08:00,2026-06-0{day} 09:00,45,Forced outage\n" for day in range(1, 6)
    )
    entry = inspect({"log.csv": text}).entry
    assert entry["events"] == {"end": "To", "category": "IEC", "code": "Code"}
    assert entry["der_id"] == {"title": "Turbine: (.+)"}


def test_the_preview_shows_the_energy_of_packed_files(inspect, three, one):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        text = three.select(TIME, inverter="der", power_kw=KW).write_csv()
        archive.writestr("june/a.csv.gz", gzip.compress(text.encode()))
    text = inspect({"export.zip": stream.getvalue()}).text
    assert "Preview: 3 DERs, 3 days from 2026-06-01 to 2026-06-03" in text
    assert f" {one.filter(TIME.dt.day() == 2).select(KWH.sum()).item():,.1f} " in text


def test_a_long_file_that_is_sorted_by_der_is_sampled_throughout(inspect, three, monkeypatch):
    monkeypatch.setattr(samples, "MOST_BYTES", 20_000)
    rows = three.select(TIME, inverter="der", power_kw=KW, note=pl.lit("running normally " * 3))
    drafted = inspect({"a.csv": rows})
    assert drafted.kwh == made(three)
    assert "Preview of a sample: 3 DERs" in drafted.text


def test_of_many_files_few_are_parsed(inspect, one, monkeypatch):
    parsed, whole_tables = set(), samples.whole_tables

    def counted(file: InputFile, columns):
        parsed.add(file.source)
        return whole_tables(file, columns)

    monkeypatch.setattr(samples, "whole_tables", counted)
    rows = one.select(TIME, power_kw=KW)
    drafted = inspect(
        {f"inv{n}_2026-06-01.csv": rows.with_columns(q("power_kw") * n) for n in range(1, 61)}
    )
    assert (len(drafted.kwh), len(parsed) < 16) == (60, True)


def test_each_column_of_a_wide_file_keeps_its_own_unit(inspect, three):
    table = wide(three, **{"{} Power (kW)": KW})
    table = table.with_columns(pl.sum_horizontal(pl.exclude("time")).alias("Total Power (kW)"))
    table = table.with_columns(q("A2 Power (kW)") * 1000).rename({"A2 Power (kW)": "A2 Power (W)"})
    assert inspect({"plant.csv": table}).kwh == made(three)


def test_a_der_whose_name_holds_a_word_of_weather(inspect, three):
    rows = three.with_columns(q("der").replace({"A1": "Augusta", "A2": "Tempe", "A3": "Bristol"}))
    assert inspect({"plant.csv": wide(rows, **{"{} (kW)": KW})}).kwh == made(rows)
