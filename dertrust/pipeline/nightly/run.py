"""The steps after the plan, as the DAG's tasks and `dertrust nightly` both take them."""

import logging
from typing import Any

from dertrust.errors import DertrustError
from dertrust.pipeline.nightly.night import Night
from dertrust.pipeline.nightly.shards import score_shard
from dertrust.pipeline.nightly.summary import summarise
from dertrust.store.store import Store

logger = logging.getLogger(__name__)


def run_night(night: Night) -> dict[str, Any]:
    """All in this process. A shard that fails keeps no other from being stored."""
    for number in range(night.shards):
        try:
            score_shard(night, number)
        except DertrustError as error:
            logger.error("shard %s failed: %s", number, error)
    summary = summarise(night)
    write_night_report(night)
    return summary


def write_night_report(night: Night) -> None:
    from dertrust.report.page import write_report

    store, scorer = Store(night.store), night.scorer()
    write_report(store, store.report_url, scorer.network, scorer.fleet)
    logger.info("The report is at %s", store.report_url)
