"""Sends the summary through one of Airflow's notifiers, chosen by a setting."""

import json
import pkgutil
from collections.abc import Mapping
from typing import Any

from dertrust.errors import UsageError

_NO_SUMMARY = {
    "headline": "Nightly scoring FAILED",
    "summary": "The run ended without a summary. The cause is in the log of its failed task.",
}


def send(setting: str, outcome: Mapping[str, Any] | None, context: Mapping[str, Any]) -> None:
    """`setting` is JSON: the notifier's `class`, and its arguments, which are templates.

    The text goes in as the variables `headline` and `summary`, so that nothing in a log is ever
    run as a template.
    """
    try:
        arguments = json.loads(setting)
        notifier = pkgutil.resolve_name(arguments.pop("class"))(**arguments)
    except (ValueError, KeyError, TypeError, AttributeError, ImportError) as error:
        raise UsageError(
            f"DERTRUST_NOTIFIER must be JSON with a notifier's `class` and its arguments: {error!r}"
        ) from error
    notifier({**context, **(outcome or _NO_SUMMARY)})
