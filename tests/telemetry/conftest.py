import polars as pl
import pytest
import yaml

from dertrust.bundle import SHIPPED_BUNDLE
from dertrust.files.finding import input_file
from dertrust.fleet.file import load_fleet
from dertrust.readers.telemetry.records import daily_records
from dertrust.synthetic import telemetry
from dertrust.trust.network import TrustNetwork
from dertrust.trust.verdict import judge

WIND, SOLAR = yaml.safe_load(telemetry.FLEET_FILE)["sources"]


class Site:
    """Saves exports with a fleet entry, and scores them. A key set to None is left out."""

    def __init__(self, folder, entry, network):
        self.folder, self.entry, self.network = folder, {**entry, "files": "export*"}, network
        self.fleet_file = telemetry.write_fleet_file(folder)

    def source(self, fleet=None, **changes):
        entry = {key: value for key, value in (self.entry | changes).items() if value is not None}
        self.fleet_file.write_text(yaml.safe_dump({"sources": [entry], **(fleet or {})}))
        return load_fleet(self.fleet_file).sources[0]

    def save(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, pl.DataFrame):
            telemetry.write_export(content, path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return input_file(path)

    def read(self, *exports, beside=None, **changes):
        named = {f"export{n}.csv": export for n, export in enumerate(exports)} | (beside or {})
        files = [self.save(name, content) for name, content in named.items()]
        read = daily_records(self.source(**changes), files)
        return read.records, read.refusals

    def score(self, *exports, **changes):
        records, refusals = self.read(*exports, **changes)
        assert refusals == []
        return self.judge(records)

    def judge(self, records):
        return judge(records, self.network)

    def day(self, *exports, on=2, der=None, **changes):
        """The row of the first DER, or of `der`, on that day of the month."""
        rows = self.score(*exports, **changes)
        rows = rows.filter(pl.col("period_start").dt.day() == on)
        return (rows.filter(der_id=der) if der else rows).row(0, named=True)

    def refusal(self, *exports, **changes):
        return self.read(*exports, **changes)[1][0].cause


@pytest.fixture(scope="session")
def network():
    return TrustNetwork(SHIPPED_BUNDLE / "trust")


@pytest.fixture
def farm(tmp_path, network):
    return Site(tmp_path, WIND, network)


@pytest.fixture
def park(tmp_path, network):
    return Site(tmp_path, SOLAR, network)


@pytest.fixture
def wind(rng):
    """One turbine, 1 to 3 June."""
    return telemetry.wind_readings(rng, turbines=1)


@pytest.fixture
def sun(rng):
    """One inverter, 1 to 3 June."""
    return telemetry.solar_readings(rng, inverters=1)


@pytest.fixture
def during():
    """The rows from one hour up to another on a day of the month."""

    def rows(first, last, on=2):
        time = pl.col("time").dt
        hour = time.hour() + time.minute() / 60
        return (time.day() == on) & (hour >= first) & (hour < last)

    return rows


@pytest.fixture
def put():
    """Readings with other values in some rows."""

    def changed(readings, rows, **values):
        return readings.with_columns(
            pl.when(rows).then(value).otherwise(name).alias(name) for name, value in values.items()
        )

    return changed


@pytest.fixture
def kwh(during):
    """The energy in some 10-minute rows, by default those of the 2nd."""

    def energy(readings, rows=None):
        power = pl.col("power_kw") if "power_kw" in readings.columns else pl.col("power_w") / 1000
        chosen = readings.filter(during(0, 24) if rows is None else rows)
        return chosen.select(power.clip(0).sum()).item() / 6

    return energy
