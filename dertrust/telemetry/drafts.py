"""Drafted fleet entries: how one is printed, and how those of a folder are joined."""

from dataclasses import dataclass, field
from typing import Any

import yaml

from dertrust.telemetry.signals import OUTPUT_SIGNALS, WEATHER_SIGNALS

UNDECIDED = "DECIDE"


@dataclass
class Draft:
    entry: dict[str, Any] = field(default_factory=dict)
    # What the file does not show, each as a sentence that begins with its key.
    undecided: list[str] = field(default_factory=list)

    @property
    def has_output(self) -> bool:
        signals = (self.entry[name] for name in OUTPUT_SIGNALS if name in self.entry)
        return any(signal.get("column") != UNDECIDED for signal in signals)

    def as_yaml(self) -> str:
        lines = []
        for key, value in self.entry.items():
            # None writes the innermost mappings on one line.
            flow = None if isinstance(value, dict) and key != "events" else False
            text = yaml.safe_dump(
                {key: value},
                default_flow_style=flow,
                sort_keys=False,
                allow_unicode=True,
                width=200,
            )
            lines += text.splitlines()
        return "".join(f"  {' ' if n else '-'} {line}\n" for n, line in enumerate(lines))


def joined(drafts: list[Draft]) -> list[Draft]:
    """Beside one layout of readings, a weather file or an event log becomes part of its entry."""
    readings = [draft for draft in drafts if draft.has_output]
    if len(readings) != 1:
        return drafts
    return [draft for draft in drafts if draft.has_output or not _join(readings[0], draft)]


def _join(main: Draft, other: Draft) -> bool:
    wanted = ("events", *(WEATHER_SIGNALS if "events" not in other.entry else ()))
    parts = [name for name in wanted if name in other.entry and name not in main.entry]
    for name in parts:
        place = {"files": other.entry["files"], "time": dict(other.entry["time"])}
        if name == "events" and isinstance(der_id := other.entry.get("der_id"), dict):
            place["der_id"] = der_id
        main.entry[name] = place | other.entry[name]
        main.undecided += [
            question if question.startswith(name) else f"{name}.{question}"
            for question in other.undecided
            if question.startswith((name, "time.format", "time:"))
        ]
    return bool(parts)
