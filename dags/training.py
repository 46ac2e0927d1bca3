"""Trains, evaluates and registers the models. Each task runs one stage of dvc.yaml.

DVC skips a stage whose code, data and settings are unchanged, so a run with nothing new trains
nothing and registers nothing. The store's history is data too, so each week's new records bring a
new backtest. It runs weekly, and whenever the corrections change.
"""

import shlex
from datetime import timedelta

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG, Asset, AssetOrTimeSchedule, CronTriggerTimetable, task
from airflow.sdk.exceptions import AirflowSkipException

from dertrust.platform.project.environment import task_environment, training_queue
from dertrust.platform.project.layout import CORRECTIONS_DAG, TRAINING_DAG, Project
from dertrust.platform.project.stage_graph import stages
from dertrust.platform.project.versioning import corrections_changed

PROJECT = Project.of_dag(__file__)
CORRECTIONS = Asset(name="dertrust_corrections", uri=PROJECT.corrections.as_uri())

with DAG(
    TRAINING_DAG,
    description="Retrains what is out of date. A model becomes champion only through the gate.",
    doc_md=__doc__,
    schedule=AssetOrTimeSchedule(
        timetable=CronTriggerTimetable("0 12 * * SUN", timezone="UTC"), assets=CORRECTIONS
    ),
    max_active_runs=1,
    tags={"dertrust"},
    default_args={
        "cwd": str(PROJECT.root),
        "env": task_environment(PROJECT),
        "append_env": True,
        "do_xcom_push": False,
        "retries": 1,
        "retry_delay": timedelta(seconds=5),
    },
):
    prepare = BashOperator(
        task_id="prepare",
        doc_md="Checks params.yaml, versions the corrections, and makes sure of a first champion.",
        bash_command="python -m dertrust.platform.stages prepare",
    )
    graph = stages(PROJECT)
    tasks = {
        stage.name: BashOperator(
            task_id=stage.name.replace("@", "."),
            doc_md=stage.description,
            bash_command=f"dvc --wait-for-lock repro --single-item {shlex.quote(stage.name)}",
            queue=training_queue(stage.queue),
            retries=stage.retries,
        )
        for stage in graph
    }
    for stage in graph:
        tasks[stage.name].set_upstream([tasks[name] for name in stage.upstream] or prepare)

with DAG(
    CORRECTIONS_DAG,
    description="Starts a training when the corrections folder has changed.",
    doc_md="Looks at `corrections/` every ten minutes. A skipped task means that nothing is new.",
    schedule="*/10 * * * *",
    max_active_runs=1,
    tags={"dertrust"},
):

    @task(outlets=[CORRECTIONS], retries=2, retry_delay=timedelta(seconds=30))
    def track() -> None:
        """Starts a training if a correction was added, changed or deleted, else is skipped."""
        if not corrections_changed(PROJECT):
            raise AirflowSkipException("The corrections have not changed.")

    track()
