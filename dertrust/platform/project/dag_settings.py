"""The variables that the DAG files read as Airflow imports them.

Airflow drops a DAG whose file raises an error, and runs on without it. So whatever starts Airflow
calls `check` first.
"""

import math
import os
import re
from datetime import timedelta

from croniter import CroniterError, croniter

from dertrust.errors import UsageError

_TIME_OF_DAY = re.compile(r"([01]?\d|2[0-3]):([0-5]\d)")
_MOST = 100_000


def check() -> None:
    scoring_schedule()
    retry_delay()
    history_kept()


def scoring_schedule() -> str:
    """As cron, in UTC."""
    setting = os.environ.get("DERTRUST_SCHEDULE", "").strip() or "04:00"
    if daily := _TIME_OF_DAY.fullmatch(setting):
        return f"{int(daily[2])} {int(daily[1])} * * *"
    try:
        croniter(setting).get_next()  # This fails for 30 February too.
    except CroniterError as error:
        raise UsageError(
            f"DERTRUST_SCHEDULE is {setting!r}; give a time in UTC, such as 04:00, "
            "or a cron expression, such as '0 4 * * *'"
        ) from error
    return setting


def retry_delay() -> timedelta:
    return timedelta(seconds=_number("DERTRUST_RETRY_SECONDS", default=30, least=0))


def history_kept() -> timedelta:
    # A task may wait a week for the GPU, and its run must outlast that.
    return timedelta(days=_number("DERTRUST_KEEP_DAYS", default=90, least=14))


def _number(variable: str, default: float, least: float) -> float:
    setting = os.environ.get(variable) or default
    try:
        number = float(setting)
    except ValueError:
        number = math.nan
    if not least <= number <= _MOST:
        raise UsageError(f"{variable} is {setting!r}; give a number from {least} to {_MOST}")
    return number


if __name__ == "__main__":
    try:
        check()
    except UsageError as error:
        raise SystemExit(f"dertrust: {error}") from error
