"""The report as a person meets it: in Chromium, with no network."""

import json
import os
from datetime import date

import polars as pl
import pytest

from dertrust.cli.main import main
from dertrust.report import blocks, page
from dertrust.store import Store
from dertrust.store.learnt import write_noticed
from dertrust.synthetic.telemetry import write_sample

MARKUP = "</script><img src=x onerror=alert(1)><!--\"'&amp;{{7*7}}"


@pytest.fixture
def fleet_report(fleet_store, report_of):
    return report_of(fleet_store)


def listed(tab):
    return tab.locator("#fleet-table tbody th").all_inner_texts()


def field(tab, name):
    return tab.locator(f"#der [data-field={name}]").inner_text()


def wait_for_der(tab):
    tab.wait_for_selector("body[aria-busy=false] #der h1:focus")


def test_the_first_screen_says_who_what_changed_and_why(open_page, fleet_report):
    tab = open_page(fleet_report)
    assert tab.inner_text("#today h1") == "5 of 9 DERs need attention"
    named = tab.locator("#incidents tbody th, #attention th").all_inner_texts()
    assert (named[0], set(named)) == (
        "tripped",
        {"tripped", "soiled", "quiet", "repaired", "blank"},
    )
    assert "tripped\ntrusted → untrusted" in tab.locator("#changes li").first.inner_text()
    assert "last seen 2026-06-29" in tab.inner_text("#silent")
    assert tab.locator("#trend .bars .point").count() > 20


def test_the_table_sorts_and_filters_from_the_keyboard(open_page, fleet_report):
    tab = open_page(fleet_report)
    tab.get_by_role("button", name="Trust", exact=True).press("Enter")
    assert listed(tab)[0] == "blank"
    assert set(listed(tab)[-4:]) == {"new", "monthly", "healthy", "partial"}
    # The monthly report has lost the most, but over 30 days.
    tab.get_by_role("button", name="Lost, kWh a day").press("Enter")
    assert listed(tab)[:3] == ["blank", "tripped", "soiled"]
    tab.get_by_role("button", name="Lost, kWh a day").press("Enter")
    assert listed(tab)[-1] == "blank"
    tab.locator(".tiles [data-show=untrusted]").press("Enter")
    assert listed(tab) == ["soiled", "tripped"]
    tab.type("#search", "TRIP wind")
    assert listed(tab) == ["tripped"]


def test_type_site_and_status_filter_together(open_page, store_of, records, report_of):
    store = store_of(
        records("A", "weak", site="north", der_type="solar"),
        records("B", "sound", site="north", der_type="solar"),
        records("solar north", "weak", site="north"),
        records("D", "weak", site=MARKUP, der_type="solar"),
    )
    tab = open_page(report_of(store))
    for name, choice, left in (
        ("der_type", "solar", 3),
        ("site", "north", 2),
        ("show", "untrusted", 1),
    ):
        tab.select_option(f"#{name}", choice)
        assert len(listed(tab)) == left
    assert listed(tab) == ["north/A"]
    tab.select_option("#site", MARKUP)
    assert listed(tab) == [f"{MARKUP}/D"]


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
    assert "send it again" in tab.inner_text("#refused .advice")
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
    cleared = {"der_id": "A", "day": "2026-06-27", "verdict": "trusted"}
    store.add_summary(
        {"run": "r", "as_of": "2026-07-02", "model": "m", "files": 1, "records": 4}
        | {"problems": ["a <feed> is absent"], "waiting": ["half.csv"]}
        | {"drift": [{"text": "Productivity fell."}], "counts": {"waiting": 3, "cleared": 1}}
        | {"cleared": [cleared | {"source": "b.csv", "why_replaced": "sent again"}]}
        | {"newly_untrusted": [{"der_id": "A", "day": "2026-06-28", "still": False, "reason": ""}]}
    )
    html = report_of(store).read_text(encoding="utf-8")
    said = ("a &lt;feed&gt; is absent", "1 sign of drift", "Productivity fell.", "half.csv")
    said += ("And 2 more", "2026-06-27, now trusted", "sent again")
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


def test_only_a_report_is_overwritten(fleet_store, save, capsys):
    for name, text in (("fleet.yaml", "ders: [A]"), ("index.html", "<!doctype html><p>Mine")):
        path = save(name, text)
        assert main(["report", fleet_store.url, "--html", name]) == 2
        assert path.read_text() == text
        assert "is not a report" in capsys.readouterr().err
    path = save("r.html", "")
    for options in ([], ["--der", "quiet"], []):
        assert main(["report", fleet_store.url, "--html", "r.html", *options]) == 0
        assert ("tripped" in path.read_text(encoding="utf-8")) == (not options)


@pytest.mark.parametrize("reader", ["auto", "slm"])
def test_each_figure_is_marked_in_its_evidence(open_page, save, tmp_path, reader):
    save("drop/a.json", '{"der_id": "A", "note": "🌞", "EG": 1000, "GAAG": 144.5, "FOH": 2}')
    save(
        "drop/b.txt", "der_id: WT-02\n2026-06-01 EG: 1000 kWh\n2026-06-01 GAAG: 144.5 kWh\nFOH: 2 h"
    )
    save("drop/c.csv", "der_id,EG,GAAG,FOH\nC,1000,144.5,2\n")
    main(["score", "drop", "--out", "store", "--reader", reader])
    main(["report", "store", "--html", "r.html"])
    for der in ("A", "WT-02", "C"):
        tab = open_page(tmp_path / "r.html", f"#der%3D{der}")
        assert tab.locator("mark").all_inner_texts()[:2] == ["1000", "144.5"]


def test_a_ders_page_shows_the_smallest_loss_that_the_backtest_noticed(
    open_page, store_of, records, report_of
):
    store = store_of(*(records(name, "sound", "sound") for name in ("keen", "dull", "new")))
    noticed = {"der_id": ["keen", "dull"], "smallest_loss": [0.1, None], "largest_tried": 0.5}
    write_noticed(store, pl.DataFrame(noticed | {"tried_until": date(2026, 6, 28)}))
    for name, words in (("keen", "weeks: 10% of its output"), ("dull", "more than 50%")):
        said = field(open_page(report_of(store, der_id=name)), "noticed")
        assert words in said
        assert said.endswith("up to 2026-06-28.")
    assert field(open_page(report_of(store, der_id="new")), "noticed") == ""
    tab = open_page(report_of(store))
    tab.locator("#fleet-table tbody a", has_text="keen").click()
    wait_for_der(tab)
    assert "10%" in field(tab, "noticed")
