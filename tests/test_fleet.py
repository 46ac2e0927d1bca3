import polars as pl
import pytest
import yaml

from dertrust.core.records import as_records
from dertrust.errors import UsageError
from dertrust.files.finding import find_files
from dertrust.fleet.file import load_fleet
from dertrust.fleet.identity import identified
from dertrust.readers.telemetry.records import daily_records
from dertrust.synthetic import telemetry

WIND, SOLAR = yaml.safe_load(telemetry.FLEET_FILE)["sources"]


@pytest.fixture
def fleet_of(tmp_path):
    def load(*sources, **rest):
        path = telemetry.write_fleet_file(tmp_path)
        path.write_text(yaml.safe_dump({"sources": list(sources), **rest}))
        return load_fleet(path)

    return load


def der_days(fleet, folder):
    files = find_files([folder])[0]
    records = pl.concat(
        daily_records(source, [f for f in files if source in fleet.sources_of(f.source)]).records
        for source in fleet.sources
    )
    return dict(records["der_id"].value_counts().iter_rows())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"powr": {"column": "p"}}, "did you mean 'power'"),
        ({"power": {"column": "p", "unit": "kWh"}}, "none of W, kW, MW"),
        ({"power": None}, "give power, energy, counter or events"),
        ({"der_id": None}, "give der_id"),
        ({"der_id": {"title": "Turbine"}}, "one group"),
        ({"time": {"column": "t", "zone": "Paris"}}, "unknown time zone"),
        ({"peers": True}, "only one of"),
        ({"wind_speed": None}, "power_curve needs wind_speed"),
        ({"power_curve": "absent.csv"}, "does not exist"),
        ({"power_curve": "fleet.yaml"}, "not a power curve"),
        ({"events": {"code": "c", "codes": {1: "broken"}}}, "events.codes.1"),
    ],
)
def test_a_wrong_entry_is_named(fleet_of, changes, message):
    with pytest.raises(UsageError, match=message):
        fleet_of(WIND | changes)


def test_wrong_labels_and_names(fleet_of):
    with pytest.raises(UsageError, match="names none of"):
        fleet_of(labels={"downtime": "outage"})
    with pytest.raises(UsageError, match="two DERs"):
        fleet_of(ders={"A": {"aliases": "X"}, "B": {"aliases": ["X"]}})
    with pytest.raises(UsageError, match="its own `name`"):
        fleet_of(WIND, WIND)


def test_the_files_of_a_fleet(fleet_of, tmp_path):
    events = {"files": "alarms/*.csv", "category": "IEC"}
    fleet = fleet_of(WIND | {"events": events}, SOLAR | {"nightly": False}, labels={"Down": "FOH"})
    for path in ("drop/wind-1.csv", "WIND-1.CSV.gz", "drop/alarms/june.csv"):
        assert fleet.sources_of(path) == [fleet.sources[0]]
    assert fleet.sources_of("wind-1/notes.csv") == []
    assert {path.name for path in fleet.own_files} == {"fleet.yaml", "power_curve.csv"}
    assert [source.nightly for source in fleet.sources] == [True, False]
    assert fleet.labels == {"Down": "foh"}


def test_one_name_at_two_sites_is_two_ders(fleet_of, tmp_path, rng):
    for site in ("north", "south"):
        telemetry.write_export(telemetry.solar_readings(rng, 1), tmp_path / site / "solar-1.csv")
    by_entry = [SOLAR | {"files": f"{site}/*.csv", "site": site} for site in ("north", "south")]
    by_path = [SOLAR | {"site": {"path": r"(\w+)/solar"}}]
    for sources in (by_entry, by_path):
        assert der_days(fleet_of(*sources), tmp_path) == {"north/INV1": 3, "south/INV1": 3}


def test_a_der_renamed_at_noon_is_one_der(fleet_of, tmp_path, rng):
    readings = telemetry.wind_readings(rng, 1)
    renamed = pl.concat([readings[:216], readings[216:].with_columns(turbine=pl.lit("WTG-01"))])
    telemetry.write_export(renamed, tmp_path / "wind-1.csv")
    assert der_days(fleet_of(WIND, ders={"T1": {"aliases": "WTG-01"}}), tmp_path) == {"T1": 3}


def test_logs_get_their_site_and_main_name(fleet_of):
    fleet = fleet_of(sites={"north": "north/*"}, ders={"north/INV1": {"aliases": ["SN-7"]}})
    logs = {"der_id": ["INV1", "INV1", "SN-7", None], "source": ["north/a", "b", "c", "north/d"]}
    named = identified(as_records(pl.DataFrame(logs)), fleet.aliases, fleet.site_of)
    assert named["der_id"].to_list() == ["north/INV1", "INV1", "north/INV1", None]
    assert identified(named, fleet.aliases, fleet.site_of, again=True).equals(named)


def test_an_alias_of_one_site_does_not_take_in_the_same_name_of_another(fleet_of):
    fleet = fleet_of(ders={"A": {"aliases": ["north/INV1"]}})
    logs = {"der_id": ["INV1", "INV1", "A"], "site": ["north", "south", "south"]}
    named = identified(as_records(pl.DataFrame(logs)), fleet.aliases)
    assert named["der_id"].to_list() == ["A", "south/INV1", "south/A"]
    assert identified(named, fleet.aliases, again=True).equals(named)


@pytest.mark.parametrize("ders", ["{010: {rated_kw: 5}, PV2: }", "[{010: {rated_kw: 5}}, PV2]"])
def test_ders_are_read_as_they_are_typed(save, ders):
    fleet = load_fleet(save("fleet.yaml", f"ders: {ders}"))
    assert ([*fleet.ders], fleet.ratings) == (["010", "PV2"], {"010": 5})


def test_a_sites_tariff_holds_however_its_name_is_encoded(fleet_of):
    fleet = fleet_of(tariff=0.1, site_tariffs={"Su\u0308d\u00a0Ost": 0.3})
    assert fleet.tariff_of("PV1", "Süd Ost") == 0.3
