"""A night's summary as plain text, for a terminal, a task's log or a notification."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from dertrust.core.escaping import printable
from dertrust.files.finding import Refusal

_LINES_A_SECTION = 20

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
    "problems": ("Why the run failed", str),
}


def headline(summary: Mapping[str, Any]) -> str:
    outcome = "FAILED" if summary["problems"] else "done"
    turned = summary["counts"]["newly_untrusted"]
    return f"Night of {summary['night']} {outcome}: {turned:,} turned untrusted"


def summary_text(summary: Mapping[str, Any]) -> str:
    """Text from logs is escaped, so that it cannot add a line or drive a terminal."""
    return "\n".join(map(printable, _lines(summary)))


def _lines(summary: Mapping[str, Any]) -> Iterator[str]:
    yield headline(summary)
    for name, (title, line) in _SECTIONS.items():
        count = summary["counts"].get(name, len(summary.get(name, ())))
        if count:
            yield from ("", f"{title} ({count:,})")
            yield from (f"  {line(item)}" for item in summary[name][:_LINES_A_SECTION])
        if count > _LINES_A_SECTION:
            yield f"  and {count - _LINES_A_SECTION:,} more"
    verdicts = ", ".join(f"{count:,} {name}" for name, count in summary["verdicts"].items())
    yield ""
    yield (
        f"Files read: {summary['files']:,}. Records new or changed: {summary['records']:,}"
        f"{f' ({verdicts})' if verdicts else ''}. Model: {summary['model']}."
    )
