"""The report as a person meets it: in Chromium, with no network."""

import json
import os
from datetime import date

import pytest

from dertrust.cli.main import main
from dertrust.pipeline.standings import standings_for_report
from dertrust.report import blocks, page
from dertrust.report.page import write_report
from dertrust.store import Store
from dertrust.synthetic.telemetry import write_sample

MARKUP = "</script><img src=x onerror=alert(1)><!--\"'&amp;{{7*7}}"


@pytest.fixture(scope="module")
def fleet_report(fleet_store, scorer, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    write_report(fleet_store, path, standings_for_report(fleet_store, scorer), scorer.network)
    return path


def listed(tab):
    return tab.locator("#fleet-table tbody th").all_inner_texts()


def field(tab, name):
    return tab.locator(f"#der [data-field={name}]").inner_text()


def wait_for_der(tab):
    tab.wait_for_selector("body[aria-busy=false] #der h1:focus")


def test_the_first_screen_says_who_what_changed_and_why(open_page, fleet_report):
    tab = open_page(fleet_report)
    assert tab.inner_text("#today h1") == "6 of 9 DERs need attention"
    worst, change = (tab.locator(f"#{name} li").first for name in ("attention", "changes"))
    assert worst.inner_text().split()[:6] == [
        "tripped",
        "✕Untrusted",
        "800",
        "kWh",
        "lost",
        "Forced",
    ]
    assert "tripped\ntrusted → untrusted" in change.inner_text()
    assert all(item.bounding_box()["y"] < 400 for item in (worst, change))
    assert "last seen 2026-06-29" in tab.inner_text("#silent")
    assert tab.locator("#trend .bars .point").count() > 20


def test_the_table_sorts_and_filters_from_the_keyboard(open_page, fleet_report):
    tab = open_page(fleet_report)
    tab.get_by_role("button", name="Trust", exact=True).press("Enter")
    assert listed(tab)[0] == "blank"
    assert set(listed(tab)[-3:]) == {"new", "monthly", "healthy"}
    tab.get_by_role("button", name="Energy lost").press("Enter")
    assert listed(tab)[:4] == ["blank", "monthly", "tripped", "soiled"]
    tab.get_by_role("button", name="Energy lost").press("Enter")
    assert listed(tab)[-1] == "blank"
    tab.locator(".tiles [data-show=untrusted]").press("Enter")
    assert listed(tab) == ["soiled", "tripped"]
    tab.keyboard.press("Shift+Tab")
    tab.keyboard.type("forced OUTAGE")
    assert listed(tab) == ["tripped"]


def test_a_ders_page_explains_each_of_its_records(open_page, fleet_report, fleet_store):
    stored = fleet_store.rows().filter(der_id="tripped", verdict="untrusted").row(0, named=True)
    tab = open_page(fleet_report)
    tab.locator("#fleet-table a").first.press("Enter")
    wait_for_der(tab)
    assert field(tab, "reason") == stored["reason"]
    assert field(tab, "remedy").startswith("Trust would reach 0.7 with forced outage cut")
    assert field(tab, "scores").splitlines()[0].split() == [
        "Availability",
        "0.22",
        f"−{-stored['shapley_availability']:.3f}",
        f"{round(stored['attention_availability'], 3):.2f}",
    ]
    drawn = tab.eval_on_selector("#history", "chart => chart.data.map(trace => trace.y)")
    assert [len(series) for series in drawn[:6]] == [21] * 6
    assert [series[-1] for series in drawn[1:6]] == [0.22, 0.33, 0.2, 0.01, 1]
    tab.locator("#earlier").press("Enter")
    assert "Trusted" in field(tab, "verdict")
    assert "2026-06-29" in field(tab, "origin")
    tab.go_back()
    tab.wait_for_selector("#fleet-table a:focus")


def test_text_from_logs_stays_text(open_page, save, tmp_path):
    name = "<img src=x onerror=alert(2)>"
    header = f"EG,GAAG,FOH,der_id\n100,20,{MARKUP},"
    save(f"drop/{name}.csv", header + '"' + MARKUP.replace('"', '""') + '"\n')
    save(f"drop/{name}.txt", "nothing here")
    main(["score", "drop", "--out", "store"])
    assert main(["report", "store", "--html", "all.html"]) == 0
    assert main(["report", "store", "--html", "one.html", "--der", MARKUP]) == 0

    tab = open_page(tmp_path / "all.html")
    assert listed(tab) == [MARKUP]
    assert f"{name}.txt" in tab.inner_text("#refused")
    tab.locator("#fleet-table a").first.click()
    wait_for_der(tab)
    assert "</script><img" in field(tab, "evidence")
    alone = open_page(tmp_path / "one.html")
    assert (alone.title(), field(alone, "name")) == (f"{MARKUP}: trust report", MARKUP)
    assert f"{name}.csv" in field(alone, "origin")
    assert tab.locator("img").count() == alone.locator("img").count() == 0


def test_a_night_writes_its_report_with_telemetry_beside_logs(open_page, save, rng, tmp_path):
    fleet = write_sample(tmp_path / "drop", rng, days=3, first_day=date(2026, 6, 28))
    save("drop/nameless.json", json.dumps({"EG": 100, "GAAG": 20}))
    save("drop/may.json", json.dumps({"der_id": "T2", "period": "2026-05", "EG": 90, "GAAG": 88}))
    for path in (tmp_path / "drop").iterdir():
        os.utime(path, (1.79e9, 1.79e9))
    main(["nightly", "drop", "--out", "store", "--fleet", str(fleet)])

    tab = open_page(tmp_path / "store" / "report.html")
    assert listed(tab)[:3] == ["T2", "INV3", "No DER id (nameless.json)"]
    assert Store("store").summary()["model"] in tab.inner_text("#model")
    tab.locator("#fleet-table a").first.click()
    wait_for_der(tab)
    assert "Rows stand in for messages" in field(tab, "notes")
    assert tab.locator("#record option").last.inner_text() == "period to 2026-05-31: provisional"
    tab.go_back()
    tab.locator("#fleet-table a").nth(2).click()
    wait_for_der(tab)
    assert "no period stated" in field(tab, "origin")
    assert "Productivity\t0.20" in field(tab, "scores")


def test_an_empty_store_says_so(open_page, store_of, report_of):
    tab = open_page(report_of(store_of()))
    assert tab.inner_text("#today h1") == "The store holds no records yet"


def test_a_failed_night_drift_and_late_news_are_shown(store_of, records, report_of):
    store = store_of(records("A", "sound", "weak", "sound", "sound"))
    store.add_summary(
        {"run": "r", "as_of": "2026-07-02", "model": "m", "files": 1, "records": 4}
        | {"problems": ["a <feed> is absent"], "waiting": ["half.csv"]}
        | {"drift": [{"text": "Productivity fell."}], "counts": {"waiting": 1}}
        | {"newly_untrusted": [{"der_id": "A", "day": "2026-06-28", "still": False, "reason": ""}]}
    )
    html = report_of(store).read_text(encoding="utf-8")
    said = ("a &lt;feed&gt; is absent", "1 sign of drift", "Productivity fell.", "half.csv")
    for words in (*said, "2026-06-28, recovered since", "last seen 2026-06-30"):
        assert words in html


def test_a_large_fleet_keeps_its_worst(open_page, store_of, records, report_of, monkeypatch):
    monkeypatch.setattr(page, "MOST_LINES", 110)
    monkeypatch.setattr(blocks, "MOST_RECORDS", 111)
    sound = (records(f"D{number:03d}", "sound", "sound") for number in range(120))
    tab = open_page(report_of(store_of(*sound, records("Z", "outage", "outage"))))
    assert tab.inner_text("#today h1") == "1 of 121 DERs needs attention"
    assert "the worst 110 of 121" in tab.inner_text("#fleet")
    assert (listed(tab)[0], len(listed(tab))) == ("Z", 50)
    tab.click("#next-page", click_count=2)
    assert tab.inner_text("#range") == "101 to 110 of 110"
    tab.locator("#fleet-table a").last.click()
    wait_for_der(tab)
    assert field(tab, "name") == "D108"
    assert "970 kWh" in field(tab, "evidence")
    tab.click("#earlier")
    assert "--der ID" in field(tab, "reason")
    assert not tab.is_visible("[data-field=evidence]")


def test_records_are_cut_to_their_share_of_the_file(fleet_store, scorer, monkeypatch, report_of):
    whole = report_of(fleet_store).stat().st_size
    monkeypatch.setattr(blocks, "MOST_RECORD_BYTES", 1500)
    html = report_of(fleet_store).read_text(encoding="utf-8")
    assert 0 < len(html.partition('id="records-0">')[2].partition("<")[0]) <= 1500
    assert len(html.encode()) < whole


def test_a_wrong_call_names_the_cause(fleet_store, capsys, tmp_path):
    assert main(["report", "nowhere", "--html", "r.html"]) == 2
    assert main(["report", fleet_store.url, "--html", "r.html", "--der", "triped"]) == 2
    assert main(["report", fleet_store.url, "--html", str(tmp_path)]) == 1
    no_store, no_der, no_file = capsys.readouterr().err.splitlines()
    assert "is no store" in no_store
    assert "did you mean 'tripped'" in no_der
    assert str(tmp_path) in no_file
    assert not (tmp_path / "r.html").exists()
