"""Tells the night's outcome through Airflow: in a note on the run, and by a notifier."""

import json
import pkgutil
import re
from collections.abc import Mapping
from typing import Any

from dertrust.errors import UsageError

NO_SUMMARY = {
    "headline": "Nightly scoring FAILED",
    "summary": "The run ended without a summary. The cause is in the log of its failed task.",
}
_LONGEST_NOTE = 1000  # Airflow refuses a longer one.
_EARLIER_HEADLINE = re.compile(r"\A(Night of \d|Nightly scoring FAILED).*\s*")
# A note is Markdown, in which a file's name could otherwise be a link or an image.
_MARKUP = re.compile(r"[\\`*_~\[\]<>]")


def note_on_run(headline: str, context: Mapping[str, Any]) -> None:
    """Put `headline` first in the run's note. What a person wrote there stays."""
    theirs = _EARLIER_HEADLINE.sub("", context["dag_run"].note or "")
    plain = _MARKUP.sub(r"\\\g<0>", headline)
    note = f"{plain}\n\n{theirs}".strip()
    if len(note) <= _LONGEST_NOTE:
        context["ti"].update_dagrun_note(note)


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
    # Calling the notifier would put its fields over our variables, and some have a `summary`.
    fields = {name: getattr(notifier, name) for name in notifier.template_fields}
    variables = {**context, **fields, **(outcome or NO_SUMMARY)}
    notifier.render_template_fields(variables)
    notifier.notify(variables)
