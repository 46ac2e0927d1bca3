"""What the statement's figures are called, and what an owner must know to read them."""

from datetime import datetime, time, timedelta
from typing import Any, NamedTuple

import polars as pl

from dertrust.core.escaping import printable
from dertrust.incidents.losses import CAUSES
from dertrust.incidents.statement import LOST, Statement, last_of_month, rounded
from dertrust.incidents.wording import in_words

# By this, a file is known to be a statement that may be written again.
MARK = "dertrust statement"


class Words(NamedTuple):
    name: str
    # For the head of a narrow column.
    short: str
    meaning: str


ENERGIES = {
    "expected_kwh": Words("Expected", "Expected", "What the sun or wind would have given"),
    "actual_kwh": Words("Generated", "Generated", "What the readings show"),
    "lost_forced_kwh": Words("Breakdowns", "Break\xaddowns", "Stops that nobody planned"),
    "lost_planned_kwh": Words("Planned work", "Planned", "Scheduled service"),
    "lost_maintenance_kwh": Words("Maintenance", "Mainte\xadnance", "Repairs at a chosen time"),
    "lost_external_kwh": Words("Outside causes", "Outside", "Grid outages, storms, standby"),
    "lost_curtailed_kwh": Words("Curtailment", "Curtailed", "Output held back on an order"),
    "lost_low_output_kwh": Words(
        "Low output", "Low output", "Running, but under what was expected. A minus is a surplus"
    ),
    "lost_unknown_kwh": Words(
        "No data", "No data", "Expected while readings were missing or wrong. It may have been made"
    ),
}
SHARES = {
    "time_availability": Words(
        "Availability by time",
        "By time",
        "The share of the hours with no breakdown, planned work or maintenance. For solar, only "
        "daylight counts. Stops for outside causes are left out",
    ),
    "energy_availability": Words(
        "Availability by energy",
        "By energy",
        "What was generated, as a share of that plus what those three kinds of stop lost",
    ),
    "performance_ratio": Words(
        "Performance ratio",
        "Perf. ratio",
        "What was generated, as a share of the measured sunlight times the rating",
    ),
    "coverage": Words("Time with data", "Data", "The share of the month that has readings"),
}
COST = "The losses at the tariff, less any surplus. Energy with no data is not priced"
ANNOTATED = {cause: ENERGIES[name].name for cause, name in zip(CAUSES, LOST, strict=True)} | {
    "meter": "Wrong readings",
    "accepted": "New normal level",
}


def title(statement: Statement) -> str:
    return f"{statement.site or 'The fleet'}, {statement.first:%B %Y}"


def cost_name(statement: Statement) -> str:
    return f"Cost ({statement.currency})" if statement.currency else "Cost"


def whole_rows(statement: Statement) -> list[dict[str, Any]]:
    """In whole kWh, and still adding up both across and down."""
    ders = rounded(statement.rows.head(-1), 0)
    totals = statement.rows.tail(1).with_columns(ders.select(pl.col(*ENERGIES).sum()))
    return pl.concat([ders, totals]).to_dicts()


def remarks(statement: Statement) -> list[str]:
    """A sentence for each reason why this month's figures are incomplete or uncertain."""
    ders, counts = statement.rows.head(-1), statement.counts
    found = []
    if statement.last < last_of_month(statement.first):
        found.append(f"The month is not complete: the figures end on {in_words(statement.last)}.")
    if silent := ders.filter(coverage=0)["der_id"].to_list():
        found.append(f"No readings at all came from {', '.join(silent)}.")
    if statement.costs and (unpriced := ders.filter(pl.col("cost").is_null())["der_id"].to_list()):
        found.append(f"The cost leaves out {', '.join(unpriced)}, for want of a tariff.")
    sentences = {
        "learned": "For {}, the expected energy is an estimate, from other units, a sensor or the "
        "unit's own past. A loss or surplus of a few percent may be its error.",
        "no_eg": "For {}, nothing shows what to expect, so no low output can be seen.",
        "unvalued": "For {} with no data, nothing shows what to expect, so no energy is counted.",
        "in_doubt": "For {}, the readings are in doubt. They are counted as they came.",
    }
    for name, sentence in sentences.items():
        if count := counts[name]:
            found.append(sentence.format(f"{count:,} unit-day{'s' * (count > 1)}"))
    if count := counts["left_out"]:
        found.append(f"Records that name no unit or no period are left out: {count:,}.")
    return found


def stretch(start: datetime, end: datetime) -> str:
    """A stretch of time in words. `end` is exclusive, so whole days end on the day before it."""
    if start.time() == end.time() == time():
        days = dict.fromkeys(in_words(day.date()) for day in (start, end - timedelta(1)))
        return " to ".join(days)
    last = "" if start.date() == end.date() else f"{in_words(end.date())}, "
    return f"{in_words(start.date())}, {start:%H:%M} to {last}{end:%H:%M}"


def kwh(value: float | None) -> str:
    return "-" if value is None else f"{round(value):,}"


def money(value: float | None) -> str:
    return "-" if value is None else f"{value:,.2f}"


def percent(value: float | None) -> str:
    """Rounded down, so that a month with an outage does not read as 100%."""
    return "-" if value is None else f"{int(value * 1000 + 1e-6) / 10:.1f}%"


def plain_table(statement: Statement) -> str:
    """For a terminal. A cause with no loss, and a figure that no DER has, get no column."""
    rows = whole_rows(statement)
    columns = {"DER": [printable(row["der_id"]) for row in rows]}
    shown = {**dict.fromkeys(ENERGIES, kwh), **dict.fromkeys(SHARES, percent), "cost": money}
    for name, show in shown.items():
        if any(row[name] if name in LOST else row[name] is not None for row in rows):
            heading = name.removeprefix("lost_").replace("ability", "")
            columns[heading] = [show(row[name]) for row in rows]
    padded = []
    for heading, cells in columns.items():
        pad, width = str.ljust if heading == "DER" else str.rjust, max(map(len, [heading, *cells]))
        padded.append([pad(cell, width) for cell in (heading, *cells)])
    return "\n".join("  ".join(line) for line in zip(*padded, strict=True))
