"""A night's summary as plain text, for a terminal, a task's log or a notification."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from textwrap import shorten
from typing import Any

from dertrust.core.escaping import printable
from dertrust.files.finding import Refusal
from dertrust.incidents.wording import line

_LINES_A_SECTION = 20
_LONGEST_CAUSE = 160

_INCIDENT_SECTIONS = {
    "incidents_new": "New incidents",
    "incidents_open": "Still open",
    "incidents_repaired": "Repaired",
}
_SECTIONS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "newly_untrusted": (
        "Turned untrusted",
        lambda turn: (
            f"{turn['der_id']} on {turn['day']}"
            f"{'' if turn['still'] else ' (not since)'}: {turn['reason']}"
        ),
    ),
    "standing_changes": (
        "Changes of standing",
        lambda change: "{der_id}, {before} to {after}: {reason}".format_map(change),
    ),
    "silent": (
        "Silent",
        lambda der: (
            f"{der['der_id']}, "
            + (f"last heard on {der['last_seen']}" if der["last_seen"] else "never heard")
        ),
    ),
    "disputes": (
        "Accounts that disagree, of which the worse counts",
        lambda record: "{der_id} on {day}: {dispute}".format_map(record),
    ),
    "cleared": (
        "No longer untrusted, after a later account",
        lambda record: "{der_id} on {day} ({source}) is now {verdict}: {why_replaced}".format_map(
            record
        ),
    ),
    "refused": ("Refused", lambda refusal: str(Refusal(**refusal))),
    "drift": ("Drift", lambda drift: "{text} (effect size {effect:+.1f})".format_map(drift)),
    "waiting": ("Still being written", str),
}


def headline(summary: Mapping[str, Any]) -> str:
    night, counts, problems = summary["night"], summary["counts"], summary["problems"]
    new, still_open, repaired = (counts.get(name, 0) for name in _INCIDENT_SECTIONS)
    news = f"{new:,} new {'incident' if new == 1 else 'incidents'}, {still_open:,} still open"
    news += f", {repaired:,} repaired; {counts['newly_untrusted']:,} turned untrusted"
    if not problems:
        return f"Night of {night} done: {news}"
    more = f" (and {len(problems) - 1} more)" if problems[1:] else ""
    return printable(
        f"Night of {night} FAILED: {shorten(problems[0], _LONGEST_CAUSE)}{more}; {news}"
    )


def summary_text(summary: Mapping[str, Any]) -> str:
    """Text from logs is escaped, so that it cannot add a line or drive a terminal."""
    return "\n".join(map(printable, _lines(summary)))


def _lines(summary: Mapping[str, Any]) -> Iterator[str]:
    yield headline(summary)
    of_incident = partial(line, currency=summary.get("currency"))
    sections: dict[str, tuple[str, Callable[[Any], str]]] = {
        **{name: (title, of_incident) for name, title in _INCIDENT_SECTIONS.items()},
        "problems": ("Why the run failed", str),
        **_SECTIONS,
    }
    for name, (title, worded) in sections.items():
        count = summary["counts"].get(name, len(summary.get(name, ())))
        if count:
            yield from ("", f"{title} ({count:,})")
            yield from (f"  {worded(item)}" for item in summary[name][:_LINES_A_SECTION])
        if count > _LINES_A_SECTION:
            hint = "; `dertrust incidents STORE` lists them" * (name in _INCIDENT_SECTIONS)
            yield f"  and {count - _LINES_A_SECTION:,} more{hint}"
    verdicts = ", ".join(f"{count:,} {name}" for name, count in summary["verdicts"].items())
    yield ""
    yield (
        f"Files read: {summary['files']:,}. Records new or changed: {summary['records']:,}"
        f"{f' ({verdicts})' if verdicts else ''}. Model: {summary['model']}."
    )
