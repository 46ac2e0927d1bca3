"""Every table and row of a file is read, refused by name, or passed over for a reason."""

import io
import json
from datetime import date

import polars as pl
import pytest
from pytest import approx
from xlsxwriter import Workbook

from dertrust.synthetic.telemetry import solar_readings, wind_readings

q = pl.col
SECOND = q("inverter") == "INV2"
BY_SHEET = {"column": "sheet"}


@pytest.fixture
def pair(rng):
    """A sound INV1 and a dead INV2, with their times as text."""
    readings = solar_readings(rng, inverters=2)
    return readings.with_columns(
        q("time").dt.strftime("%F %T"), power_w=pl.when(~SECOND).then("power_w").otherwise(0.0)
    )


def workbook(**sheets):
    buffer = io.BytesIO()
    with Workbook(buffer) as book:
        for name, frame in sheets.items():
            frame.write_excel(book, name)
    return buffer.getvalue()


def verdicts(rows):
    return dict(rows.group_by("der_id").agg(q("verdict").unique().sort().str.join(" ")).rows())


ONE_DEAD = {"INV1": "trusted", "INV2": "untrusted"}


def test_each_sheet_is_read_by_its_own_header(park, pair):
    other = pair.filter(SECOND).select("poa_wm2", "time", "inverter", power_kw="power_w")
    rows = park.score(workbook(East=pair.filter(~SECOND), West=other))
    assert verdicts(rows) == ONE_DEAD
    assert rows["part"].unique(maintain_order=True).to_list() == ["East", "West"]


def test_a_sheet_or_an_array_may_be_named_for_its_unit(park, pair):
    units = {der: rows.drop("inverter") for (der,), rows in pair.group_by("inverter")}
    arrays = json.dumps({der: rows.to_dicts() for der, rows in units.items()})
    for export in (workbook(**units), arrays):
        assert verdicts(park.score(export, der_id=BY_SHEET)) == ONE_DEAD


@pytest.mark.parametrize(
    "spoil",
    [
        lambda rows: rows.rename({"power_w": "Output"}),
        lambda rows: rows.rename({"power_w": "Leistung", "time": "Zeit", "poa_wm2": "Sonne"}),
        lambda rows: rows.drop("poa_wm2"),
        lambda rows: rows.clear(),
        lambda rows: pl.DataFrame({"Status": ["No data"]}),
    ],
)
@pytest.mark.parametrize("der_id", [BY_SHEET, {"column": "inverter"}])
def test_a_units_sheet_that_cannot_be_read_is_refused_by_name(park, pair, spoil, der_id):
    export = workbook(INV1=pair.filter(~SECOND), INV2=spoil(pair.filter(SECOND)))
    records, [refusal] = park.read(export, der_id=der_id)
    assert (set(records["der_id"]), refusal.part) == ({"INV1"}, "INV2")


@pytest.mark.parametrize("cell", [None, "offline", 0])
def test_a_dead_unit_under_other_headers_is_not_taken_for_notes(park, pair, cell):
    dead = pair.filter(SECOND).select(Zeit="time", Ausgang=pl.lit(cell))
    _, [refusal] = park.read(workbook(Roof=pair.filter(~SECOND), Barn=dead))
    assert refusal.part == "Barn"


def test_sheets_of_notes_equipment_and_weather_are_passed_over(park, pair):
    export = workbook(
        Notes=pl.DataFrame({"Date": ["2026-06-01", "2026-06-02"], "Note": ["Washed", "Mown"]}),
        Readings=pair,
        Equipment=pl.DataFrame({"inverter": ["INV1", "INV2"], "Rated power": [50, 50]}),
        Weather=pair.filter(SECOND).select("time", "poa_wm2", Temperature=21.5),
    )
    assert verdicts(park.score(export)) == ONE_DEAD


def test_a_sheet_of_other_figures_is_refused_unless_where_leaves_it_out(park, pair):
    totals = pl.DataFrame({"Day": ["2026-06-01", "2026-06-02"], "Yield": [310, 290]})
    export = workbook(Readings=pair, Totals=totals)
    assert [refusal.part for refusal in park.read(export)[1]] == ["Totals"]
    assert verdicts(park.score(export, where={"sheet": "Readings"})) == ONE_DEAD


def test_the_weather_and_the_events_may_have_sheets_of_their_own(park, pair):
    export = workbook(
        Readings=pair.drop("poa_wm2"),
        Weather=pair.filter(SECOND).select("time", "poa_wm2", Albedo=0.2),
        Alarms=pl.DataFrame({"inverter": "INV2", "from": "2026-06-01 00:00", "to": ""}),
    )
    events = {"files": "export*", "time": {"column": "from"}, "end": "to", "otherwise": "planned"}
    irradiance = {"files": "export*", "column": "poa_wm2", "unit": "W/m2"}
    day = park.day(export, der="INV2", irradiance=irradiance, events=events)
    assert day["pug"] == day["eg"] == approx(park.day(pair)["eg"])


def test_one_sheet_shows_the_order_of_dates_and_the_decimal_mark_of_another(farm, rng):
    def text(first_day, power):
        rows = wind_readings(rng, 1, days=1, first_day=first_day)
        return rows.with_columns(q("time").dt.strftime("%d/%m/%Y %H:%M"), power_kw=pl.lit(power))

    export = workbook(A=text(date(2026, 6, 2), "1,250"), B=text(date(2026, 6, 13), "1,5"))
    day = farm.day(export, power_curve=None)
    assert (day["period_start"].month, day["gaag"]) == (6, approx(24 * 1.25))


@pytest.mark.parametrize(
    ("column", "cell", "changes", "cause"),
    [
        ("inverter", None, {}, "name is missing (432 rows)"),
        ("time", "1970-01-01 00:00:00", {}, "was not set (432 rows of 'INV2')"),
        ("time", "offline", {}, "'offline' is unreadable"),
        ("time", None, {}, "time is missing (432 rows of 'INV2')"),
        ("plant", " ", {"site": {"column": "plant"}}, "site is missing (432 rows of 'INV2')"),
        ("inverter", "?", {"der_id": {"column": "inverter", "pattern": r"(?<=INV)(\d)"}}, "in '?'"),
    ],
)
@pytest.mark.parametrize("blank", [False, True])
def test_rows_that_cannot_be_placed_are_refused_once(
    park, pair, put, column, cell, changes, cause, blank
):
    rows = put(pair.with_columns(plant=pl.lit("north")), SECOND, **{column: pl.lit(cell)})
    records, [refusal] = park.read(put(rows, SECOND & blank, power_w=None), **changes)
    assert records.height == 3
    assert cause in refusal.cause
    assert refusal.row == pair.select(SECOND.arg_true()).item(0, 0) + 2


@pytest.mark.parametrize(
    "footer", ["Exported by the portal,,,", ",End of report,,", "INV1,Total,123456,", ",,123456,"]
)
def test_a_remark_or_a_total_under_the_rows_is_passed_over(park, pair, footer):
    assert verdicts(park.score(f"{pair.write_csv()}{footer}\n")) == ONE_DEAD


def test_rows_that_where_leaves_out_are_passed_over(park, pair, put):
    rows = park.score(put(pair, SECOND, time=None), where={"inverter": "INV1"})
    assert verdicts(rows) == {"INV1": "trusted"}
    assert "`where`" in park.refusal(pair, where={"inverter": "INV3"})


def test_rows_of_the_wrong_length_are_counted(park, pair):
    lines = [f"{line},7" if "INV2" in line else line for line in pair.write_csv().splitlines()]
    _, [refusal] = park.read("\n".join(lines))
    assert refusal.cause.endswith("(432 rows)")


@pytest.mark.parametrize("signal", ["power", "energy", "counter"])
@pytest.mark.parametrize("cell", [None, "offline", "ERR 12", "65535", "one row"])
def test_a_der_with_no_usable_reading_is_never_trusted_or_lost(park, pair, put, signal, cell):
    made = {"power": q("power_w"), "energy": q("power_w") / 6}
    made["counter"] = made["energy"].cum_sum().over("inverter")
    rows = pair.with_columns(power_w=made[signal].round(1).cast(pl.String))
    if cell == "one row":
        rows = rows.filter(~SECOND | (q("time") == "2026-06-02 12:00:00"))
    else:
        rows = put(rows, SECOND, power_w=pl.lit(cell))
    declared = {"column": "made", "unit": "W" if signal == "power" else "Wh"}
    rows, changes = rows.rename({"power_w": "made"}), {"power": None, signal: declared}
    records, refusals = park.read(rows, **changes)
    found = verdicts(park.judge(records))
    assert found["INV1"] == "trusted"
    if refusals:
        assert [refusal.cause.split(":")[0] for refusal in refusals] == ["'INV2'"]
    else:
        assert "trusted" not in found["INV2"].split()


def test_a_der_with_every_signal_but_its_output_is_refused(farm, rng):
    long = wind_readings(rng, 2).unpivot(index=["turbine", "time"], variable_name="tag")
    signals = {
        "power": {"column": "value", "unit": "kW", "where": {"tag": "power_kw"}},
        "wind_speed": {"column": "value", "unit": "m/s", "where": {"tag": "wind_ms"}},
    }
    long = long.filter((q("turbine") == "T1") | (q("tag") == "wind_ms"))
    assert farm.refusal(long, **signals) == "'T2': it has no rows of power"


def test_an_outage_of_a_der_with_no_readings_is_refused(farm, wind):
    log = "turbine,start,end,what\nT7,2026-06-02 08:00,,Forced Outage\n"
    log += "T8,2026-05-02 08:00,2026-05-02 09:00,Forced Outage\nT9,2026-06-02 08:00,,Derated\n"
    events = {"files": "log.csv", "time": {"column": "start"}, "end": "end", "category": "what"}
    records, [refusal] = farm.read(wind, beside={"log.csv": log}, events=events)
    assert records.height == 3
    assert refusal.cause.startswith("'T7': it has an outage here")


def test_events_with_no_name_or_time_are_refused(farm):
    log = "turbine,time\nT1,2026-06-02 08:00\n,2026-06-02 09:00\nT2,1970-01-01 00:00\n"
    alone = {"power": None, "wind_speed": None, "power_curve": None}
    records, refusals = farm.read(log, events={"otherwise": "forced"}, **alone)
    assert (records["foh"].to_list(), [refusal.row for refusal in refusals]) == ([16], [3, 4])


def test_one_ders_fault_does_not_take_its_site(farm, rng, put):
    readings = wind_readings(rng, 3)
    reversed_sign = put(readings, q("turbine") != "T1", power_kw=-q("power_kw"))
    records, [refusal] = farm.read(reversed_sign)
    assert refusal.cause.startswith("'T2', 'T3': its output is mostly negative")
    assert records.equals(farm.read(readings.filter(turbine="T1"))[0])


def test_nor_does_a_weather_file_of_one_row_or_a_wide_files_bad_column(park, sun, pair):
    weather = {"files": "weather.csv", "column": "poa_wm2", "unit": "W/m2"}
    records, [refusal] = park.read(sun, beside={"weather.csv": sun[:1]}, irradiance=weather)
    assert (records.height, refusal.source[-11:]) == (3, "weather.csv")
    wide = sun.select("time", "poa_wm2", INV1_AC="power_w", INV2_AC=pl.lit("Error 12"))
    records, [refusal] = park.read(wide, der_id=None, power={"columns": "{der}_AC", "unit": "W"})
    assert (records.height, refusal.cause[:6]) == (3, "'INV2'")


@pytest.mark.parametrize(
    ("header", "power"),
    [
        ("Power [W]", {"column": "Power [kW]"}),
        ("Power [W]", {"column": "Power [kW]", "unit": "kW"}),
        ("Power (W)", {"column": "Power", "unit": "kW"}),
        ("power_w", {"column": "power_kw", "unit": "kW"}),
        ("INV1 AC (W)", {"columns": "{der} AC (kW)", "unit": "kW"}),
        # The fleet file overrules a header that it spells out.
        ("Power [kW]", {"column": "Power [kW]", "unit": "W"}),
        ("Roof 50 kW", {"column": "Roof 50 kW", "unit": "W"}),
    ],
)
def test_a_column_is_read_by_the_unit_in_its_header(park, sun, kwh, header, power):
    der_id = None if "columns" in power else {"column": "inverter"}
    day = park.day(sun.rename({"power_w": header}), power=power, der_id=der_id)
    assert (day["gaag"], day["verdict"]) == (approx(kwh(sun)), "trusted")


@pytest.mark.parametrize(("unit", "scale"), [("kWh", 1), ("W", 0.001)])
def test_a_header_that_cannot_be_reconciled_is_refused(park, sun, unit, scale):
    export = sun.write_csv().replace("\n", f"\n,,{unit},W/m2\n", 1).replace("power_w", "p")
    cause = park.refusal(export, power={"column": "p", "unit": "kW", "scale": scale})
    assert f"is headed {unit}, but power.unit is kW" in cause


def test_a_code_that_is_written_as_a_float_keeps_its_meaning(farm):
    log = "turbine,time,code,level\nT1,2026-06-02 08:00,4510.0,3.0\n"
    events = {"code": "code", "codes": {4510: "forced"}, "unexpected": {"level": 3}}
    day = farm.day(log, events=events, **dict.fromkeys(["power", "wind_speed", "power_curve"]))
    assert (day["foh"], day["cuxmsg"]) == (16, 1)
