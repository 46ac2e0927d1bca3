"""Check the snapshot with Great Expectations. A failure stops the fit and the backtest."""

import logging

from dertrust.errors import DertrustError
from dertrust.learning.fleet.validation import history_failures
from dertrust.platform.stages.fleet.files import group_folders, read_history
from dertrust.platform.stages.workspace import RESULTS, write_json

logger = logging.getLogger(__name__)


def run() -> None:
    rows, failed = {}, []
    for group in group_folders():
        history = read_history(group)
        rows[group.name] = history.records.height
        failed += [f"{group}: {failure}" for failure in history_failures(history)]
    if failed:
        raise DertrustError(f"the fleet's history is not fit to learn from: {'; '.join(failed)}")
    write_json(RESULTS / "fleet" / "validation.json", rows)
    logger.info("The history meets its expectations: %s", rows)
