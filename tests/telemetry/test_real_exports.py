"""The eight public exports, each from its fleet file in examples/fleets."""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest
import yaml
from pytest import approx

from dertrust.cli.main import main
from dertrust.files.finding import find_files
from dertrust.fleet.file import load_fleet
from dertrust.readers.telemetry.records import daily_records
from dertrust.trust.standing import standing
from dertrust.trust.verdict import judge

FLEETS = Path(__file__).parents[2] / "examples" / "fleets"


@pytest.fixture(scope="module")
def exports(shared):
    return shared / "real-exports"


@pytest.fixture(scope="module")
def scored(exports, network, tmp_path_factory):
    folder, cache = tmp_path_factory.mktemp("fleets"), {}
    shutil.copy(exports / "la_haute_borne" / "power_curve.csv", folder)

    def rows(name):
        if name not in cache:
            fleet = load_fleet(shutil.copy(FLEETS / f"{name.split('/')[0]}.yaml", folder))
            paths = [path for path in (exports / name).iterdir() if fleet.sources_of(str(path))]
            read = daily_records(fleet.sources[0], find_files(paths)[0])
            assert read.refusals == []
            date = pl.col("period_start").dt.strftime("%F")
            cache[name] = judge(read.records, network).with_columns(date=date)
        return cache[name]

    return rows


@pytest.mark.parametrize(
    "name",
    [
        "la_haute_borne",
        "la_haute_borne/dst_spring",
        "greenbyte_status",
        "danfoss_weblogger",
        "pvops_expected",
    ],
)
def test_daily_quantities_equal_the_independent_ones(exports, scored, name):
    ours = scored(name).rows_by_key(["der_id", "date"], named=True, unique=True)
    for row in pl.read_csv(exports / name / "expected.csv", infer_schema=False).to_dicts():
        day = ours[row.pop("der_id"), row.pop("date")]
        expected = {quantity: float(value) for quantity, value in row.items() if value}
        assert {quantity: day[quantity] for quantity in expected} == approx(expected, abs=1e-3)


def test_the_turbine_that_stood_in_june_is_untrusted(scored):
    days = scored("la_haute_borne").filter(
        pl.col("date").is_in(["2014-06-07", "2014-06-08", "2014-06-11"]), der_id="R80790"
    )
    assert days["verdict"].to_list() == ["untrusted"] * 3
    assert days["reason"].str.contains("(?i)forced outage").all()


def test_dead_and_sound_inverters_on_the_full_days(scored):
    days = scored("danfoss_weblogger").filter(pl.col("coverage") > 0.8)
    assert days["date"].str.tail(2).unique().sort().to_list() == ["08", "10", "15", "17"]
    dead = pl.col("der_id").is_in(["029501N182", "101902N182"]) | (
        (pl.col("der_id") == "102502N182") & (pl.col("date") > "2019-09-10")
    )
    assert days.filter(dead)["verdict"].to_list() == ["untrusted"] * 10
    sound = days.filter(~dead, pl.col("der_id").str.starts_with("10"))
    assert sound["verdict"].to_list() == ["trusted"] * 34


@pytest.mark.parametrize(
    ("day", "verdict"),
    [(f"2018-{day}", "trusted") for day in ("06-30", "07-31", "08-31")]
    + [("2018-12-31", "untrusted"), ("2019-01-31", "untrusted")],
)
def test_the_standing_of_the_plant_that_sags_in_winter(scored, network, day, verdict):
    assert standing(scored("pvops_expected"), network, day)["verdict"].item() == verdict


def test_the_array_that_made_nothing_on_a_sunny_day(scored):
    rows = scored("nrel_pvdaq")
    assert rows["date"].to_list() == [f"2022-01-0{day}" for day in range(2, 7)]
    assert rows["verdict"][2:].to_list() == ["trusted", "trusted", "untrusted"]


def test_exports_with_no_expected_generation_add_up_to_their_own_totals(exports, scored):
    assert scored("sma_webui")["gaag"].sum() == approx((42_519_518 - 41_919_016) / 1000)
    hourly = pl.read_csv(exports / "enphase" / "9999998_custom_report.csv")
    assert scored("enphase")["gaag"].sum() == approx(hourly["Energy Produced (Wh)"].sum() / 1000)
    answer = json.loads((exports / "solaredge_json" / "solaredge_2024_10.json").read_text())
    total = sum(hour["value"] or 0 for hour in answer["energy"]["values"]) / 1000
    assert scored("solaredge_json")["gaag"].sum() == approx(total)
    for name in ("sma_webui", "enphase", "solaredge_json"):
        assert set(scored(name)["verdict"]) == {"provisional"}
        assert scored(name)["cuxmsg"].sum() == 0


@pytest.mark.parametrize(
    "name", sorted({each.stem for each in FLEETS.glob("*.yaml")} - {"greenbyte_status"})
)
def test_the_unedited_draft_gives_the_same_energy(exports, scored, name, capsys):
    (written,) = yaml.safe_load((FLEETS / f"{name}.yaml").read_text())["sources"]
    zone = written["time"].get("zone", "America/Denver")
    assert main(["inspect", str(exports / name), "--zone", zone, "--power-unit", "kW"]) == 0
    (source,) = load_fleet(yaml.safe_load(capsys.readouterr().out)).sources
    paths = [path for path in (exports / name).iterdir() if source.claims(str(path))]
    read = daily_records(source, find_files(paths)[0])
    assert (read.refusals, source.der_type) == ([], written["der_type"])
    ours, theirs = (
        rows.sort("period_start", "der_id")["gaag"] for rows in (read.records, scored(name))
    )
    # The draft adds Danfoss's counter, which shows the little that was made in a gap.
    assert ours.to_list() == approx(theirs.to_list(), abs=0.05)
