import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from dertrust.platform.project.environment import airflow_environment
from dertrust.platform.project.layout import Project

CHECKOUT = Path(__file__).parents[2]
FARM = CHECKOUT.parent / "shared/real-exports/la_haute_borne"
FARM_FLEET = """
sources:
  - files: "la-haute-borne-data-*.csv"
    der_type: wind
    der_id: {column: Wind_turbine_name}
    time: {column: Date_time, zone: Europe/Paris}
    power: {column: P_avg, unit: kW}
    wind_speed: {column: Ws_avg, unit: m/s}
    power_curve: power_curve.csv
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("project")
    for folder in ("dags", "logs", "workspace/drop", "workspace/airflow"):
        (root / folder).mkdir(parents=True)
    shutil.copy(CHECKOUT / "dags/scoring.py", root / "dags")
    (root / "logs/a.csv").write_text("der_id,period,eg,gaag\n{{ 6 * 7 }},2026-06-01,100,5\n")
    (root / "logs/b.csv").write_text("der_id,period,eg,gaag\nB,2026-06-01,100,95\n")
    if FARM.is_dir():
        (root / "farm").mkdir()
        (root / "farm/fleet.yaml").write_text(FARM_FLEET)
        for name in ("la-haute-borne-data-2014-2015.csv", "power_curve.csv"):
            shutil.copy(FARM / name, root / "farm")
    return root


@pytest.fixture(scope="module")
def nights(project):
    environment = airflow_environment(Project(project))
    environment = {
        name: value
        for name, value in environment.items()
        if not name.startswith(("DERTRUST_", "MLFLOW_TRACKING"))
    }
    notifier = {"class": "__main__:FileNotifier", "summary": "{{ summary }}"}
    environment |= {
        "DERTRUST_STORE": str(project / "store"),
        "DERTRUST_NOTIFIER": json.dumps(notifier),
        "DERTRUST_RETRY_SECONDS": "0",
        "DERTRUST_SETTLE_SECONDS": "0",
        "DERTRUST_SHARD_FILES": "1",
    }
    script = Path(__file__).with_name("nights.py")
    done = subprocess.run(
        [sys.executable, script], cwd=project, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return json.loads((project / "nights.json").read_text())


def states(night, task_id):
    return [(state, tries) for task, state, tries in night["tasks"] if task == task_id]


def test_an_empty_manual_night_is_green_and_has_its_summary_and_report(nights):
    night = nights["empty"]
    assert (night["state"], night["summary"]["files"]) == ("success", 0)
    assert states(night, "report") == states(night, "conclude") == [("success", 1)]


def test_a_failed_shard_is_retried_and_fails_the_run_while_the_other_is_stored(nights):
    night = nights["shard_fails"]
    assert states(night, "score") == [("failed", 3), ("success", 2)]
    assert (night["state"], night["summary"]["records"]) == ("failed", 1)
    assert "1 of 2 shards did not finish" in night["notice"]


def test_the_notice_holds_text_from_logs_as_text(nights):
    assert "{{ 6 * 7 }} on 2026-06-01" in nights["shard_fails"]["notice"]


def test_the_headline_is_on_the_run(nights):
    assert nights["shard_fails"]["note"] == nights["shard_fails"]["notice"].splitlines()[0]
    assert nights["no_plan"]["note"] == "Nightly scoring FAILED"


def test_a_backfill_takes_only_what_is_left(nights, project):
    night = nights["backfill"]
    assert states(night, "score") == [("success", 1)]
    assert (night["summary"]["night"], night["summary"]["files"]) == ("2026-06-02", 3)
    assert len(pd.read_parquet(project / "store/scores")) == 2


def test_a_broken_feed_fails_the_run_after_the_report(nights):
    night = nights["backfill"]
    assert night["state"] == "failed"
    assert (states(night, "report"), states(night, "conclude")) == (
        [("success", 1)],
        [("failed", 1)],
    )


def test_a_night_that_cannot_be_planned_is_red_and_is_told(nights):
    assert nights["no_plan"]["state"] == "failed"
    assert "without a summary" in nights["no_plan"]["notice"]


def test_la_haute_borne(shared, nights, project):
    assert nights["farm"]["state"] == "success"
    rows = pd.read_parquet(project / "farm-store/scores")
    rows = rows.set_index(["der_id", rows["period_start"].str[:10]]).sort_index()
    expected = pd.read_csv(FARM / "expected.csv", index_col=[0, 1])
    for name in ("eg", "gaag", "fug", "foh", "sh", "ruh"):
        found = rows.loc[expected.index, name].to_numpy()
        assert found == pytest.approx(expected[name].to_numpy(), rel=0.005, abs=1e-3)
    for day in ("07", "08", "11"):
        row = rows.loc["R80790", f"2014-06-{day}"]
        assert row["verdict"] == "untrusted" and "forced outage" in row["reason"].lower()
    assert "R80790 on 2014-06-" in nights["farm"]["notice"]
