import shutil
from datetime import date, timedelta
from types import SimpleNamespace

import polars as pl
import pytest

from dertrust.bundle import open_bundle
from dertrust.pipeline.scorer import Scorer
from dertrust.pipeline.standings import report_store
from dertrust.pipeline.storing.arrival import Run
from dertrust.pipeline.storing.keys import DAY, KIND, identified_keys
from dertrust.pipeline.storing.settling import store_accounts
from dertrust.report import page
from dertrust.store import Store

TODAY = date(2026, 6, 30)
SOUND = {
    "eg": 1000, "gaag": 970, "pug": 0, "mug": 0, "fug": 0, "foh": 0, "sh": 20, "ruh": 4, "eprrh": 0,
    "cexmsg": 144, "cuxmsg": 0,
}  # fmt: skip
FIGURES = {
    "sound": SOUND,
    "outage": SOUND | {"gaag": 200, "fug": 780, "foh": 16, "sh": 4},
    "weak": SOUND | {"gaag": 450},
    "partial": SOUND | {"cexmsg": None, "cuxmsg": None},
    "blank": {"sh": 20},
    "dead": SOUND | {"gaag": 0, "fug": 1000, "foh": 20, "sh": 0},
    "dusty": SOUND | {"gaag": 820},
    "output": {"gaag": 970},
}


@pytest.fixture(autouse=True)
def set_morning(monkeypatch):
    """Reports are written on the morning after `TODAY`, or so many days after it."""

    def set_to(days):
        monkeypatch.setattr(page, "date", SimpleNamespace(today=lambda: TODAY + timedelta(days)))

    set_to(1)
    return set_to


@pytest.fixture(scope="session")
def scorer():
    return Scorer(open_bundle())


@pytest.fixture(scope="session")
def records():
    """Makes one DER's records of `length` days each, the last of which ended `ago` days ago."""

    def make(der_id, *conditions, ago=0, length=1, **columns):
        end = TODAY + timedelta(1 - ago)
        return [
            {
                "der_id": der_id,
                "der_type": "wind",
                "period_start": f"{end - timedelta(length * (age + 1))}T00:00:00",
                "period_end": f"{end - timedelta(length * age)}T00:00:00",
                "period_hours": 24 * length,
                "source": f"drop/{der_id}.csv",
                "reader": "table",
                **{name: n if n is None else n * length for name, n in FIGURES[condition].items()},
                **columns,
            }
            for age, condition in enumerate(reversed(conditions))
        ]

    return make


@pytest.fixture(scope="session")
def store_of(scorer, tmp_path_factory):
    def make(*groups, store=None):
        store = store or Store(tmp_path_factory.mktemp("store"), create=True)
        if rows := [record for group in groups for record in group]:
            rows = scorer.score_records(pl.DataFrame(rows, infer_schema_length=None))
            rows = rows.with_columns(origin=pl.lit("a"), place=pl.lit("/"), received=0.0, kind=KIND)
            store_accounts(store, rows.with_columns(identified_keys(rows), day=DAY), None, Run())
        return store

    return make


@pytest.fixture(scope="session")
def fleet_store(store_of, records):
    """One DER of each status."""
    sound = ["sound"] * 20
    return store_of(
        records("healthy", *sound),
        records("tripped", *sound, "outage"),
        records("soiled", *sound, "weak", "weak"),
        records("repaired", *["outage"] * 20, "sound"),
        records("quiet", *sound, ago=1),
        records("blank", *sound, "blank"),
        records("partial", *sound, "partial"),
        records("new", "sound", "sound"),
        records("monthly", "sound", "sound", length=30, ago=10),
    )


@pytest.fixture(scope="module")
def browser():
    sync_api = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("no chromium on PATH")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_page(browser):
    """Opens a file offline. The test fails on any script error, dialog or request."""
    faults = []
    context = browser.new_context(offline=True)

    def open_file(path, address="", width=1366):
        tab = context.new_page()
        tab.set_viewport_size({"width": width, "height": 768})
        tab.on("pageerror", faults.append)
        tab.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        tab.on("console", lambda line: line.type == "error" and faults.append(line.text))
        tab.on("request", lambda sent: sent.is_navigation_request() or faults.append(sent.url))
        tab.goto(path.as_uri() + address)
        tab.wait_for_selector("body[aria-busy=false]")
        return tab

    yield open_file
    context.close()
    assert faults == []


@pytest.fixture
def report_of(scorer, tmp_path):
    def write(store, fleet=None, der_id=None):
        report_store(store, Scorer(scorer.bundle, fleet), tmp_path / "report.html", der_id)
        return tmp_path / "report.html"

    return write
