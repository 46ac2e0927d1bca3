import json
from datetime import date
from pathlib import Path

import pytest

from dertrust.bundle import open_bundle
from dertrust.pipeline.nightly.plan import plan_night
from dertrust.pipeline.nightly.shards import score_shard
from dertrust.pipeline.nightly.summary import mark_told, summarise


@pytest.fixture(autouse=True)
def drop(outside_any_project, monkeypatch):
    monkeypatch.setenv("DERTRUST_SETTLE_SECONDS", "0")
    Path("drop").mkdir()


@pytest.fixture
def deliver(save):
    """Drops a DER's log for a day of June."""

    def write(der_id, day, output=950):
        figures = {"EG": 1000, "GAAG": output, "PUG": 0, "MUG": 0, "FUG": 0, "FOH": 0, "SH": 14}
        figures |= {"RUH": 10, "EPRRH": 0, "CExMSG": 144, "CUnMSG": 0}
        log = {"der_id": der_id, "period": f"2026-06-{day:02d}", **figures}
        return save(f"drop/2026-06-{day:02d}/{der_id}.json", json.dumps(log))

    return write


@pytest.fixture
def plan():
    def planned(day=2, fleet=None, **options):
        return plan_night("drop", "store", open_bundle(), fleet, date(2026, 6, day), **options)

    return planned


@pytest.fixture
def night(plan):
    """Runs the night that is due on a day of June, and returns its summary."""

    def run(*arguments, **options):
        planned = plan(*arguments, **options)
        for number in range(planned.shards):
            score_shard(planned, number)
        summary = summarise(planned)
        mark_told(planned)
        return summary

    return run
