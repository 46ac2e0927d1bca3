"""Joins what an operator states with what the reader already had right."""

import json
from typing import Any

from dertrust.core.quantities import QUANTITIES
from dertrust.errors import UsageError
from dertrust.learning.corrections.files import Correction, Figure
from dertrust.learning.corrections.locating import NOT_STATED, Locator


def corrected(
    text: str, source: str, statements: list[str], records: list[dict[str, Any]]
) -> Correction:
    """`records` are the reader's for `text`. Its figures stand where `statements` are silent."""
    if len(records) > 1:
        raise UsageError(f"{source} holds several records; save one in a file and correct that")
    locator = Locator(text)
    stated = dict(map(locator.figure, statements))
    record = records[0] if records else {}
    if open_names := [n for n in json.loads(record.get("abstained") or "{}") if n not in stated]:
        raise UsageError(
            f"the reader is unsure of {', '.join(open_names)} too; give each a figure, "
            f"or write {open_names[0]}={NOT_STATED} if the document does not state it"
        )
    figures: dict[str, Figure] = {name: figure for name, figure in stated.items() if figure}
    taken = {figure.start for figure in figures.values() if figure.value}
    for name, evidence in json.loads(record.get("evidence") or "{}").items():
        if name not in stated and evidence["start"] not in taken:
            found = locator.matches(QUANTITIES[name], record[name], QUANTITIES[name].unit)
            if figure := next((f for f in found if f.start == evidence["start"]), None):
                figures[name] = figure
    return Correction(source=source, text=text, figures=figures)
