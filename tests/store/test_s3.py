"""The drop folder and the store on a local S3 server."""

import itertools
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path

import pytest
from moto.server import ThreadedMotoServer
from s3fs import S3FileSystem

from dertrust.bundle import open_bundle
from dertrust.cli.main import main
from dertrust.pipeline.nightly.plan import plan_night
from dertrust.pipeline.nightly.shards import score_shard
from dertrust.store import Store, s3
from dertrust.store.folder import StoreError
from dertrust.store.journal import OvertakenError
from dertrust.synthetic.telemetry import wind_readings, write_export

DROP, STORE = "s3://fleet/drop", "s3://fleet/store"


@pytest.fixture(scope="module")
def endpoint():
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    yield "http://{}:{}".format(*server.get_host_and_port())
    server.stop()


@pytest.fixture(autouse=True)
def bucket(endpoint, monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    settings = {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "testing",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "no_proxy": "127.0.0.1",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    S3FileSystem.clear_instance_cache()
    filesystem = S3FileSystem()
    filesystem.mkdir("fleet")
    yield filesystem
    filesystem.invalidate_cache()
    filesystem.rm("fleet", recursive=True)


def test_nights_from_a_bucket_into_a_bucket(bucket, log, rng, fleet, stored, tmp_path):
    assert plan_night(DROP, STORE, open_bundle()).problems == []
    fleet.write_text(fleet.read_text().partition('  - files: "solar')[0])
    export = write_export(wind_readings(rng, turbines=1, days=1), tmp_path / "wind-1.csv")
    bucket.pipe({"fleet/drop/wind-1.csv": export.read_bytes(), "fleet/drop/a.json": log().encode()})
    assert main(["nightly", DROP, "--out", STORE, "--fleet", str(fleet)]) == 0
    bucket.pipe_file("fleet/drop/a.json", log(GAAG=10).encode())
    night = plan_night(DROP, STORE, open_bundle(), fleet)
    assert night.shards == 1
    score_shard(night, 0)
    assert Store(STORE).summary()["files"] == 2
    bucket.invalidate_cache()
    bucket.get("fleet/store/scores", "store/scores", recursive=True)
    assert stored().select("der_id", "gaag").row(0) == ("PV-1", 10)
    assert stored().height == 2
    assert bucket.exists("fleet/store/report.html")


def test_a_mistyped_bucket_is_named(save, log, capsys):
    assert main(["score", str(save("a.json", log())), "--out", "s3://flet/store"]) == 1
    assert "s3://flet/store" in capsys.readouterr().err


def test_two_processes_at_once_store_each_record_once(save, table, start_scoring):
    days = ["2026-05-01", "2026-06-01"]
    files = [save(f"{first}.csv", table(20, days, first)) for first in (0, 10)]
    processes = [start_scoring(file, "--out", STORE) for file in files]
    assert [process.wait() for process in processes] == [0, 0]
    rows = Store(STORE).rows()
    assert rows.height == rows["key"].n_unique() == 60


def test_a_lock_is_held_as_long_as_its_holder_lives(monkeypatch):
    monkeypatch.setattr(s3, "LEASE_SECONDS", 1.0)
    steps = []

    def hold(seconds):
        with s3.S3Folder(STORE).lock("scores"):
            steps.append("in")
            time.sleep(seconds)
            steps.append("out")

    with ThreadPoolExecutor() as pool:
        first = pool.submit(hold, 1.6)
        while not (steps or first.done()):
            time.sleep(0.01)
        hold(0)
    assert steps == ["in", "out", "in", "out"]


def test_a_dead_holders_lock_runs_out_and_a_late_one_leaves_the_next_alone(bucket, monkeypatch):
    monkeypatch.setattr(s3, "LEASE_SECONDS", 0.5)
    bucket.pipe_file("fleet/store/locks/store", b"left by a killed process")
    with s3.S3Folder(STORE).lock("store"):
        bucket.pipe_file("fleet/store/locks/store", b"taken over")
    assert bucket.cat_file("fleet/store/locks/store") == b"taken over"


@pytest.mark.parametrize("kind", ["table", "telemetry"])
def test_wherever_a_writer_stalls_it_overwrites_nothing_of_the_next(
    bucket, save, table, rng, fleet, score_paths, monkeypatch, kind
):
    """The second writer runs whole in the middle of the first, whose lease has then run out."""
    if kind == "table":
        first, second = (save(f"{n}/a.csv", table(2, first=n, GAAG=n)) for n in (0, 1))
    else:
        halves = wind_readings(rng, turbines=1, days=1).iter_slices(72)
        first, second = (write_export(rows, Path(f"wind-{n}.csv")) for n, rows in enumerate(halves))
    figures = ["der_id", "gaag", "coverage"]
    score_paths(first, second, fleet=fleet, out="undisturbed")
    expected = Store("undisturbed").rows().select(figures).sort("der_id")
    monkeypatch.setattr(s3.S3Folder, "lock", lambda *_: nullcontext())

    # Both kinds commit in the same steps, so the slower need not try every one.
    for stalling in itertools.count(step=1 if kind == "table" else 3):
        url, steps = f"{STORE}{stalling}", itertools.count()
        Store(url, create=True)

        def stalling_once(step, url=url, steps=steps, stalling=stalling):
            def take(*arguments):
                if next(steps) == stalling:
                    score_paths(second, fleet=fleet, out=url)
                return step(*arguments)

            return take

        with monkeypatch.context() as patch:
            for name in ("create", "_put_if", "remove"):
                patch.setattr(s3.S3Folder, name, stalling_once(getattr(s3.S3Folder, name)))
            try:
                score_paths(first, fleet=fleet, out=url)
            except OvertakenError:
                score_paths(first, fleet=fleet, out=url)
        if next(steps) <= stalling:
            break
        assert Store(url).damage(thorough=True) == {}
        assert Store(url).rows().select(figures).sort("der_id").equals(expected)
    assert stalling >= 10


@pytest.mark.parametrize("ignored", ["IfMatch", "IfNoneMatch"])
def test_a_server_that_ignores_a_condition_is_refused(bucket, monkeypatch, ignored):
    put = S3FileSystem._pipe_file

    async def careless(self, *arguments, **options):
        options.pop(ignored, None)
        return await put(self, *arguments, **options)

    monkeypatch.setattr(S3FileSystem, "_pipe_file", careless)
    S3FileSystem.clear_instance_cache()
    with pytest.raises(StoreError, match="ignores conditional puts"):
        Store(STORE, create=True)
    assert not bucket.exists("fleet/store/store.json")


def test_the_report_of_a_store_in_a_bucket(save, log, tmp_path):
    assert main(["score", str(save("a.json", log("PV-7"))), "--out", STORE]) == 0
    assert main(["report", STORE, "--html", str(tmp_path / "report.html")]) == 0
    assert "PV-7" in (tmp_path / "report.html").read_text()
