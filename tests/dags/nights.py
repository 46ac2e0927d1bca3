"""Runs the scoring DAG through a series of nights, in one process since Airflow is slow to start.

Run in a project by test_scoring.py, to which it leaves nights.json.
"""

import json
import os
import shutil
from datetime import UTC, datetime
from pathlib import Path

from airflow.sdk import BaseNotifier


class FileNotifier(BaseNotifier):
    template_fields = ("summary",)  # The name of our variable too.

    def __init__(self, summary):
        super().__init__()
        self.summary = summary

    def notify(self, context):
        Path("notice.txt").write_text(self.summary)


def note_of(run):
    from airflow.models.dagrun import DagRun
    from airflow.utils.session import create_session

    with create_session(scoped=False) as session:
        return session.get(DagRun, run.id).note


def main():
    from airflow.dag_processing.dagbag import DagBag
    from airflow.utils.db import initdb

    from dertrust.pipeline.nightly import shards
    from dertrust.store import Store

    initdb()
    dag = DagBag("dags").dags["dertrust_scoring"]
    outcomes = {}

    def night(name, **options):
        run = dag.test(**{"logical_date": None} | options)
        tasks = run.get_task_instances()
        outcomes[name] = {
            "state": run.state,
            "note": note_of(run),
            "tasks": sorted((task.task_id, task.state, task.try_number) for task in tasks),
            "summary": Store(os.environ["DERTRUST_STORE"]).summary(),
            "notice": Path("notice.txt").read_text(),
        }

    night("empty")

    # The first shard fails once and the second for good.
    shutil.copytree("logs", "workspace/drop", dirs_exist_ok=True)
    score_shard, failures = shards.score_shard, {0: 1, 1: 3}

    def unreliable(planned, number):
        failures[number] -= 1
        if failures[number] >= 0:
            raise OSError("the worker was lost")
        score_shard(planned, number)

    shards.score_shard = unreliable
    night("shard_fails")
    shards.score_shard = score_shard

    # What that shard left comes with two files that are refused.
    os.environ["DERTRUST_SHARD_FILES"] = "3"
    for name in ("c.json", "d.json"):
        Path("workspace/drop", name).touch()
    night("backfill", logical_date=datetime(2026, 6, 2, 4, tzinfo=UTC))

    Path("fleet.yaml").write_text("sourcse: []")
    night("no_plan")

    if Path("farm").exists():
        os.environ.update(DERTRUST_FLEET="farm/fleet.yaml", DERTRUST_DROP="farm")
        os.environ["DERTRUST_STORE"] = str(Path("farm-store").absolute())
        night("farm")
    Path("nights.json").write_text(json.dumps(outcomes))


if __name__ == "__main__":
    main()
