"""Kills, a full disk and runs that overlap, with real processes where it takes one."""

import itertools
import os
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import polars as pl
import pytest

from dertrust.bundle import open_bundle
from dertrust.cli.main import main
from dertrust.files.finding import find_files
from dertrust.pipeline.scorer import open_scorer
from dertrust.pipeline.storing.intake import score_into
from dertrust.store import Store
from dertrust.store.folder import LocalFolder
from dertrust.synthetic.telemetry import wind_readings, write_export

MONTHS = [f"{year}-{month:02d}-15" for year in (2024, 2025) for month in range(1, 13)]


class KilledError(Exception):
    pass


@pytest.mark.parametrize("kind", ["documents", "telemetry"])
def test_a_failure_at_any_write_is_made_good_by_the_next_run(
    save, log, table, rng, fleet, stored, score_out, monkeypatch, kind
):
    before = score_out(save("drop/a.csv", table(2, MONTHS[:1])))
    shutil.copytree("store", "before")
    if kind == "documents":
        paths = [
            save("drop/a.csv", table(3, MONTHS[:2], GAAG=500)),
            save("b.json", log(None, None)),
        ]
    else:
        paths = [write_export(wind_readings(rng, turbines=1, days=1), Path("wind-1.csv"))]
    files, scorer = find_files(paths)[0], open_scorer(open_bundle(), fleet)

    def score():
        list(score_into(Store("store"), scorer, files))
        return stored()

    figures = ["key", "gaag", "verdict"]
    expected = score().select(figures)
    for failing in itertools.count():
        shutil.rmtree("store")
        shutil.copytree("before", "store")
        steps = itertools.count()

        def failing_once(step, steps=steps, failing=failing):
            def take(*arguments):
                if next(steps) == failing:
                    raise KilledError
                return step(*arguments)

            return take

        with monkeypatch.context() as patch:
            for name in ("create", "move", "remove"):
                patch.setattr(LocalFolder, name, failing_once(getattr(LocalFolder, name)))
            try:
                score()
                break
            except KilledError:
                pass
        assert set(before["key"]) <= set(stored()["key"])
        # The store's own readers see the commit whole, or not at all.
        assert Store("store").rows().height in (before.height, expected.height)
        assert score().select(figures).equals(expected)
        assert Store("store").damage(thorough=True) == {}
    assert failing >= 8


def test_a_write_that_the_disk_cuts_short_leaves_no_trace(
    save, table, score_out, stored, start_scoring
):
    before = score_out(save("a.csv", table(2)))
    save("b.csv", table(3000))

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    process = start_scoring("b.csv", "--out", "store", preexec_fn=little_room)
    message = process.communicate()[1]
    assert process.returncode == 1
    assert "cannot write" in message and "Traceback" not in message
    assert stored().equals(before)
    assert not list(Path("store/drafts").iterdir())


def test_a_killed_process_leaves_no_double_no_loss_and_no_lock(
    save, table, score_out, stored, start_scoring
):
    score_out(save("a.csv", table(5, MONTHS)))
    save("a.csv", table(10, MONTHS, GAAG=500))
    watched = next(Path("store/scores").glob(f"{MONTHS[2][:7]}_*"))
    inode = watched.stat().st_ino
    process = start_scoring("a.csv", "--out", "store")
    while watched.stat().st_ino == inode and process.poll() is None:
        time.sleep(0.0005)
    process.kill()
    assert process.wait() == -signal.SIGKILL
    rows = stored()
    assert rows.select("der_id", "day").is_unique().all()
    assert rows.filter(pl.col("der_id") < "PV-5").height == 5 * 24
    assert score_out("a.csv")["gaag"].to_list() == [500] * 10 * 24


def test_two_processes_at_once_store_each_record_once(
    save, table, rng, fleet, stored, start_scoring
):
    readings = wind_readings(rng, turbines=1, days=1)
    save("both/no-dates.csv", "eg,gaag\n100,90\n100,90\n")
    for half, name in enumerate(("one", "two")):
        save(f"{name}/a.csv", table(20, MONTHS, first=10 * half))
        write_export(readings.slice(72 * half, 72), Path(f"{name}/wind-{half}.csv"))
    processes = [
        start_scoring(name, "both", "--fleet", fleet, "--out", "store") for name in ("one", "two")
    ]
    assert [process.wait() for process in processes] == [0, 0]
    assert stored().height == 30 * 24 + 2 + 1
    assert stored().filter(kind="telemetry")["coverage"].to_list() == [1]


def test_all_is_stored_though_nobody_reads_the_output(save, table, stored, start_scoring):
    save("a.csv", table(500))
    process = start_scoring("a.csv", "--out", "store", "--format", "jsonl", stdout=subprocess.PIPE)
    process.stdout.close()
    process.wait()
    assert stored().height == 500


@pytest.mark.parametrize("harm", ["removed", "cut", "changed"])
@pytest.mark.parametrize("folder", ["scores", "ledger", "copies", "telemetry"])
def test_a_damaged_or_missing_file_fails_the_run_by_name(
    rng, fleet, score_out, stored, capsys, folder, harm
):
    export = write_export(wind_readings(rng, turbines=1, days=1), Path("wind-1.csv"))
    before = score_out(export, fleet=fleet)
    victim = min(Path("store", folder).iterdir())
    data = victim.read_bytes()
    victim.unlink()
    if harm != "removed":
        victim.write_bytes(
            data[: len(data) // 2] if harm == "cut" else data.replace(b"T1", b"T2")[::-1]
        )
    rescore = ["rescore", "store", "--from", "2026-06-01", "--fleet", str(fleet)]
    for command in (rescore, ["verify", "store"]):
        assert main(command) == 1
        assert victim.name in capsys.readouterr().err

    assert main(["verify", "store", "--forget"]) == 0
    assert score_out(export, fleet=fleet)["gaag"].equals(before["gaag"])


def test_the_days_that_a_baseline_is_learned_from_are_read_again_once_given_up(solar, export):
    _, fleet = export(solar(count=2, days=3))
    night = ["nightly", "drop", "--out", "store", "--fleet", str(fleet)]
    os.utime("drop/meters.csv", (0, time.time() - 3600))
    assert main(night) == 0
    measured = Store("store").measured.read().height
    shutil.rmtree("store/measured")
    assert main(["verify", "store", "--forget"]) == 0
    assert main(night) == 0
    assert Store("store").measured.read().height == measured == 6


def test_a_stray_file_among_the_scores_is_named(save, log, score_out, capsys):
    score_out(save("a.json", log()))
    shutil.copy(min(Path("store/scores").iterdir()), "store/scores/copy.parquet")
    assert main(["score", "a.json", "--out", "store"]) == 1
    assert "copy.parquet is not of this store" in capsys.readouterr().err
