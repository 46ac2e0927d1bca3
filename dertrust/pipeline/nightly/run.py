"""The steps after the plan, as the DAG's tasks and `dertrust nightly` both take them."""

import logging
from collections.abc import Callable
from typing import Any

from dertrust.errors import DertrustError
from dertrust.pipeline.nightly.night import Night
from dertrust.pipeline.nightly.shards import score_shard
from dertrust.pipeline.nightly.summary import mark_told, summarise
from dertrust.pipeline.nightly.wording import summary_text
from dertrust.pipeline.standings import report_store
from dertrust.store import Store

logger = logging.getLogger(__name__)


def run_night(night: Night, tell: Callable[[str], object]) -> dict[str, Any]:
    """All in this process. A shard that fails keeps no other from being stored."""
    for number in range(night.shards):
        try:
            score_shard(night, number)
        except DertrustError as error:
            logger.error("shard %s failed: %s", number, error)
    summary = summarise(night)
    tell(summary_text(summary))
    write_night_report(night)
    mark_told(night)
    return summary


def write_night_report(night: Night) -> None:
    store, scorer = Store(night.store), night.scorer()
    report_store(store, scorer, store.report_url)
    logger.info("The report is at %s", store.report_url)
