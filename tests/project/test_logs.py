import json
import os
from datetime import UTC, datetime, timedelta

from dertrust.platform.project import pruning
from dertrust.platform.project.layout import Project
from dertrust.platform.project.task_logs import filed

INFO = "2026-06-02T04:00:00.000001Z [info     ] "
RUN = "manual__2026-06-02T04:00:00+00:00"


def one_try(task, index, *lines):
    return [
        f"{INFO}[DAG TEST] starting task_id={task} map_index={index} [dag] loc=dag.py:1",
        f"{INFO}[DAG TEST] running task <TaskInstance: d.{task} {RUN} [scheduled]> [dag] loc=a:2",
        *lines,
        f"{INFO}[DAG TEST] end task task_id={task} map_index={index} [dag] loc=dag.py:3",
    ]


def test_each_try_has_its_file_and_a_summary_stays_one_record(tmp_path):
    quoted = "  [DAG TEST] starting task_id=other map_index=-1"
    lines = [
        *one_try("score", 0, f"{INFO}first [task] loc=a.py:1"),
        *one_try("score", 0, f"{INFO}second [task] loc=a.py:1"),
        *one_try("summarise", -1, f"{INFO}Night", "", f"{quoted} [dertrust] loc=a.py:1"),
    ]
    assert list(filed(lines, tmp_path)) == lines
    last = {
        str(log.relative_to(tmp_path / f"run_id={RUN}")): json.loads(
            log.read_text().splitlines()[-1]
        )
        for log in tmp_path.rglob("*.log")
    }
    assert {name: record["event"] for name, record in last.items()} == {
        "task_id=score/map_index=0/attempt=1.log": "first",
        "task_id=score/map_index=0/attempt=2.log": "second",
        "task_id=summarise/attempt=1.log": f"Night\n\n{quoted}",
    }


def test_only_our_old_logs_are_deleted(tmp_path, save):
    old = {
        "airflow/logs/dag_id=dertrust_scoring/run_id=a/task_id=plan/attempt=1.log": False,
        "logs/tasks/dag_id=dertrust_corrections/run_id=a/task_id=track/attempt=1.log": False,
        "logs/tasks/dag_processor/2026-01-01/dags-folder/scoring.py.log": False,
        "logs/tasks/dag_id=theirs/run_id=a/task_id=plan/attempt=1.log": True,
        "logs/tasks/dag_id=dertrust_scoring/run_id=b/task_id=plan/attempt=1.log": True,
    }
    for name in old:
        save(f"workspace/{name}", "")
    project = Project(tmp_path)
    for path in project.workspace.rglob("*"):
        os.utime(path, (0, 0))
    # An old run that was cleared and run again today.
    save("workspace/logs/tasks/dag_id=dertrust_scoring/run_id=b/task_id=plan/attempt=2.log", "")
    pruning.prune_logs(project, datetime.now(UTC) - timedelta(days=1))
    assert {name: (project.workspace / name).exists() for name in old} == old


def test_a_large_service_log_is_set_aside_while_its_service_writes_on(tmp_path, save, monkeypatch):
    monkeypatch.setattr(pruning, "LARGEST_SERVICE_LOG", 5)
    log = save("workspace/logs/airflow-scheduler.log", "earlier\n")
    with log.open("a") as output:
        pruning.prune_logs(Project(tmp_path), datetime.now(UTC))
        output.write("later\n")
    assert (log.with_suffix(".log.1").read_text(), log.read_text()) == ("earlier\n", "later\n")
