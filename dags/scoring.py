"""Scores whatever is new in the drop folder, then summarises the night and writes the report.

Every task may be repeated, and runs may overlap: the store takes each record once. A run whose
feed is broken stores the good files first and then fails, at the task `conclude`.
"""

import os
from dataclasses import asdict
from datetime import datetime, timedelta
from typing import Any

from airflow.sdk import DAG, CronTriggerTimetable, Param, get_current_context, task
from airflow.sdk.exceptions import AirflowFailException

from dertrust.platform.project.layout import SCORING_DAG, Project

PROJECT = Project.of_dag(__file__)
NOTIFIER = os.environ.get("DERTRUST_NOTIFIER")

Json = dict[str, Any]


@task(multiple_outputs=False)
def plan(params: Json | None = None, logical_date: datetime | None = None) -> Json:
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
    )
    return asdict(night)


@task
def shards(night: Json) -> list[int]:
    return list(range(night["shards"]))


@task
def score(night: Json, shard: int) -> None:
    from dertrust.pipeline.nightly.night import Night
    from dertrust.pipeline.nightly.shards import score_shard

    score_shard(Night(**night), shard)


# It runs after an empty night too, and after a failed shard, which it lists as a problem.
@task(trigger_rule="all_done", multiple_outputs=False)
def summarise(night: Json | None) -> Json:
    from dertrust.pipeline.nightly import summary
    from dertrust.pipeline.nightly.night import Night
    from dertrust.pipeline.nightly.wording import headline, summary_text

    if night is None:
        raise AirflowFailException("The night could not be planned.")
    result = summary.summarise(Night(**night))
    text = summary_text(result)
    print(text)
    return {"headline": headline(result), "summary": text, "problems": result["problems"]}


@task
def report(night: Json) -> None:
    from dertrust.pipeline.nightly.night import Night
    from dertrust.pipeline.nightly.run import write_night_report
    from dertrust.pipeline.nightly.summary import mark_told

    write_night_report(Night(**night))
    if not NOTIFIER:
        mark_told(Night(**night))


@task(trigger_rule="none_failed")
def conclude(outcome: Json) -> None:
    if outcome["problems"]:
        raise AirflowFailException("; ".join(outcome["problems"]))


@task(trigger_rule="all_done")
def notify(night: Json | None, outcome: Json | None) -> None:
    from dertrust.pipeline.nightly.night import Night
    from dertrust.pipeline.nightly.notification import send
    from dertrust.pipeline.nightly.summary import mark_told

    send(NOTIFIER or "", outcome, get_current_context())
    if night and outcome:
        mark_told(Night(**night))


with DAG(
    SCORING_DAG,
    doc_md=__doc__,
    schedule=CronTriggerTimetable(os.environ.get("DERTRUST_SCHEDULE", "0 4 * * *"), timezone="UTC"),
    max_active_runs=1,
    tags={"dertrust"},
    params={"retry_refused": Param(False, type="boolean", description="Read refused files again.")},
    default_args={
        "retries": 2,
        "retry_delay": timedelta(seconds=float(os.environ.get("DERTRUST_RETRY_SECONDS", "30"))),
    },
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
