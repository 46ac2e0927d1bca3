"""Scores whatever is new in the drop folder, then summarises the night and writes the report.

Every task may be repeated, and runs may overlap: the store takes each record once. A run whose
feed is broken stores the good files first and then fails, at the task `conclude`.
"""

import logging
import os
from dataclasses import asdict
from datetime import datetime
from typing import Any

from airflow.sdk import DAG, CronTriggerTimetable, Param, get_current_context, task
from airflow.sdk.exceptions import AirflowFailException

from dertrust.platform.project.dag_settings import retry_delay, scoring_schedule
from dertrust.platform.project.layout import SCORING_DAG, Project

PROJECT = Project.of_dag(__file__)
NOTIFIER = os.environ.get("DERTRUST_NOTIFIER")

Json = dict[str, Any]

logger = logging.getLogger("dertrust")
# It logs hundreds of lines about its own parts, which would bury the summary.
logging.getLogger("great_expectations").setLevel(logging.WARNING)


@task(multiple_outputs=False)
def plan(params: Json | None = None, logical_date: datetime | None = None) -> Json:
    """Chooses the model for the whole night, and deals the new files into shards."""
    from dertrust.pipeline.nightly.plan import plan_night
    from dertrust.platform.registry.resolve import resolve_model

    champion = resolve_model(None, PROJECT)
    night = plan_night(
        PROJECT.drop,
        PROJECT.store,
        champion,
        PROJECT.fleet,
        day=logical_date.date() if logical_date else None,
        retry_refused=bool(params and params["retry_refused"]),
        has_workers=True,
    )
    return asdict(night)


@task
def shards(night: Json) -> list[int]:
    """Numbers the shards, so that Airflow makes a `score` task for each."""
    return list(range(night["shards"]))


# Airflow shows the docstring of any task but a mapped one.
@task(doc_md="Scores one shard and stores its rows. A retry reads only what is left.")
def score(night: Json, shard: int) -> None:
    from dertrust.pipeline.nightly.night import Night
    from dertrust.pipeline.nightly.shards import score_shard

    score_shard(Night(**night), shard)


# It runs after an empty night too, and after a failed shard, which it lists as a problem.
@task(trigger_rule="all_done", multiple_outputs=False, show_return_value_in_logs=False)
def summarise(night: Json | None) -> Json:
    """Checks the night and follows the incidents. **Its log has the night's summary.**"""
    from dertrust.pipeline.nightly import summary
    from dertrust.pipeline.nightly.night import Night
    from dertrust.pipeline.nightly.notification import NO_SUMMARY, note_on_run
    from dertrust.pipeline.nightly.wording import headline, summary_text

    # This stays if the task fails.
    note_on_run(NO_SUMMARY["headline"], get_current_context())
    if night is None:
        raise AirflowFailException("The night could not be planned.")
    result = summary.summarise(Night(**night))
    text = summary_text(result)
    logger.info("%s", text)  # One record. Airflow would scatter printed lines among its own.
    note_on_run(headline(result), get_current_context())
    return {"headline": headline(result), "summary": text, "problems": result["problems"]}


@task
def report(night: Json) -> None:
    """Writes the morning report, `report.html` in the store."""
    from dertrust.pipeline.nightly.night import Night
    from dertrust.pipeline.nightly.run import write_night_report
    from dertrust.pipeline.nightly.summary import mark_told

    write_night_report(Night(**night))
    if not NOTIFIER:
        mark_told(Night(**night))


@task(trigger_rule="none_failed")
def conclude(outcome: Json) -> None:
    """Fails the run if the summary lists a problem. The good files are already stored."""
    if outcome["problems"]:
        raise AirflowFailException("; ".join(outcome["problems"]))


@task(trigger_rule="all_done")
def notify(night: Json | None, outcome: Json | None) -> None:
    """Sends the summary through the notifier that `DERTRUST_NOTIFIER` names."""
    from dertrust.pipeline.nightly.night import Night
    from dertrust.pipeline.nightly.notification import send
    from dertrust.pipeline.nightly.summary import mark_told

    send(NOTIFIER or "", outcome, get_current_context())
    if night and outcome:
        mark_told(Night(**night))


with DAG(
    SCORING_DAG,
    description="Scores the new files of the drop folder, and writes the summary and the report.",
    doc_md=__doc__,
    schedule=CronTriggerTimetable(scoring_schedule(), timezone="UTC"),
    max_active_runs=1,
    tags={"dertrust"},
    params={"retry_refused": Param(False, type="boolean", description="Read refused files again.")},
    default_args={"retries": 2, "retry_delay": retry_delay()},
):
    planned: Any = plan()
    scored = score.partial(night=planned).expand(shard=shards(planned))
    summarised: Any = summarise(planned)
    reported = report(planned)
    scored >> summarised >> reported
    # The only other last task is `notify`, so any failure above reaches this one and the run.
    [scored, reported] >> conclude(summarised)
    if NOTIFIER:
        reported >> notify(planned, summarised)
