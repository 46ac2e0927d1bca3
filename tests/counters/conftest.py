import json
from datetime import date, datetime, timedelta

import polars as pl
import pytest

from dertrust.core.records import as_records
from dertrust.readers.counters.days import HISTORY_SCHEMA, counter_records
from dertrust.readers.counters.snapshots import without_snapshots
from dertrust.readers.text.reading import Reader

FIRST = date(2026, 6, 1)


def snapshot(day, hour, figure, der="A", bare=False, **more):
    """As the reader gives it. With no unit written, it takes a small fraction for kWh."""
    start = None if day is None else datetime.fromisoformat(str(FIRST + timedelta(day)))
    is_read = not bare or (figure < 100 and figure % 1)
    return {
        "der_id": der,
        "period_start": start,
        "period_end": start and start + timedelta(1),
        "reader": "slm",
        "running": True,
        "read_at": hour,
        "gaag": float(figure) if is_read else None,
        "bare_figure": float(figure) if bare else None,
        "abstained": None if is_read else '{"gaag":"it has no unit"}',
    } | more


@pytest.fixture
def days_of():
    """The records for a list of readings on each day: figures, or pairs of hour and figure."""

    def records(*days, rated_kw=None, known_kwh=None, **more):
        rows = [
            snapshot(day, *(each if isinstance(each, tuple) else (None, each)), **more)
            for day, readings in enumerate(days)
            for each in readings
        ]
        frame = as_records(pl.DataFrame(rows, infer_schema_length=None))
        _, snapshots = without_snapshots(frame.with_columns(source=pl.lit("a.log")))
        known = [("A", FIRST - timedelta(1), known_kwh)] if known_kwh else []
        history = pl.DataFrame(known, HISTORY_SCHEMA, orient="row")
        return counter_records(snapshots, history, {"A": rated_kw} if rated_kw else {})

    return records


@pytest.fixture
def payload(monkeypatch):
    """Gives a line of JSON for a snapshot. A stand-in reads these, so that the tests are of the
    folding and not of the model."""

    def read(_, documents, mode):
        rows = [
            snapshot(*found["daily_yield"], **found["more"]) | {"document": n, "source": source}
            for n, (text, source) in enumerate(documents["text", "source"].iter_rows())
            for found in map(json.loads, text.splitlines())
        ]
        return as_records(pl.DataFrame(rows, infer_schema_length=None))

    monkeypatch.setattr(Reader, "read", read)
    return lambda *reading, **more: json.dumps({"daily_yield": reading, "more": more}) + "\n"
