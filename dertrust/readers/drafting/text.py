"""A draft as the text of a fleet file, with all that is no setting in comments."""

from collections.abc import Iterator
from typing import Any

import yaml

from dertrust.core.escaping import printable
from dertrust.fleet.signals import SIGNAL_UNITS
from dertrust.readers.drafting.draft import listed
from dertrust.readers.drafting.fleet import FleetDraft
from dertrust.readers.drafting.preview import preview

_KEYS = ("files", "name", "der_type", "site", "der_id", "time", "where", "decimal", *SIGNAL_UNITS)
_LONGEST_LINE = 100


def fleet_text(fleet: FleetDraft) -> Iterator[str]:
    """The lines of the fleet file."""
    yield "sources:"
    for source in fleet.sources:
        keys = dict.fromkeys((*(key for key in _KEYS if key in source.entry), *source.entry))
        lines = [line for key in keys for line in _lines(key, source.entry[key])]
        if fleet.ignored and source is fleet.sources[0]:
            lines.append("ignore:")
            lines += [f"  - {_flow(each)}  # {why}" for each, why in fleet.ignored.items()]
        comments = [f"To decide: {question}" for question in source.undecided]
        comments += dict.fromkeys(source.notes)
        comments += preview(source, fleet.joined)
        lines += [f"# {printable(comment)}" for comment in comments]
        yield from (f"  {' ' if n else '-'} {line}" for n, line in enumerate(lines))
    if fleet.reports:
        names = [path.rpartition("/")[2] for path in fleet.reports]
        yield f"# No telemetry, and so read as logs or tables: {printable(listed(names))}"


def _lines(key: str, value: Any) -> Iterator[str]:
    line = f"{_flow(key)}: {_flow(value)}"
    if len(line) <= _LONGEST_LINE or not isinstance(value, dict):
        yield line
    else:
        yield f"{_flow(key)}:"
        yield from (f"  {each}" for pair in value.items() for each in _lines(*pair))


def _flow(value: Any) -> str:
    text = yaml.safe_dump(
        [value], default_flow_style=True, sort_keys=False, allow_unicode=True, width=2**30
    )
    return text.strip()[1:-1]
