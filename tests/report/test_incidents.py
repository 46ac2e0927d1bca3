"""Incidents in the report: on the first screen, on a DER's page, on a phone and on paper."""

from datetime import UTC, datetime

import pytest

from dertrust.fleet.file import Fleet

SOUND = ["sound"] * 30
PRICED = Fleet(tariff=0.2, currency="EUR")
# The width of A4 within its margins.
PAPER_PIXELS = 703
# Whatever lies beyond the window's edge, or is cut off by a box that scrolls.
CUT_OFF = """(onPaper) => [...document.querySelectorAll("main *:not(svg *), .main-svg")]
    .filter((node) => node.checkVisibility())
    .filter((node) => node.getBoundingClientRect().right > innerWidth + 1
        || (onPaper && getComputedStyle(node).overflowY === "auto"))
    .map((node) => node.outerHTML.slice(0, 80))"""


@pytest.fixture(scope="module")
def store(store_of, records):
    return store_of(
        records("dusty", *SOUND, *["dusty"] * 20),
        records("dead", *SOUND, *["dead"] * 3),
        *(records(f"weak-{n}", *SOUND, *["weak"] * 9) for n in range(6)),
        records("mended", *SOUND, *["dead"] * 25, "sound", "sound"),
        records("healthy", *SOUND),
        records(None, "sound", source="who.csv"),
    )


def rows(tab, section):
    return [" ".join(text.split()) for text in tab.locator(f"{section} tbody tr").all_inner_texts()]


def test_every_open_incident_comes_by_daily_loss_and_then_the_repairs(open_page, store, report_of):
    tab = open_page(report_of(store, PRICED))
    listed = rows(tab, "#incidents")
    assert [row.split()[0][:4] for row in listed] == ["dead", *["weak"] * 6, "dust"]
    assert "since 28 June 2026" in listed[0]
    assert listed[0].endswith("970 kWh 194.00 EUR 2,910 kWh 582.00 EUR")
    (repair,) = rows(tab, "#repairs")
    assert repair.startswith("mended") and "Sound again on 29 June 2026" in repair
    assert tab.locator("#repairs tr").bounding_box()["y"] < 700
    table = tab.locator("#fleet-table tbody th").all_inner_texts()
    assert table.index("dusty") < table.index("mended")


def test_nothing_that_fails_drops_out_of_sight(open_page, store, report_of):
    tab = open_page(report_of(store))
    assert tab.inner_text("#today h1") == "10 of 11 DERs need attention"
    assert tab.locator("#attention th").all_inner_texts() == ["mended", "No DER id (who.csv)"]
    assert "Open incident" in tab.inner_text("#fleet-table tr:has-text('dusty')")


@pytest.mark.parametrize(
    ("length", "age", "is_old"), [(1, 2, False), (1, 13, True), (30, 13, False), (30, 45, True)]
)
def test_data_is_old_by_the_fleets_own_rhythm(
    open_page, store_of, records, report_of, set_morning, length, age, is_old
):
    set_morning(age)
    store = store_of(records("A", "sound", "sound", length=length))
    tab = open_page(report_of(store))
    assert (tab.inner_text("#today h1") == "No DER needs attention") != is_old
    for each in (tab, open_page(report_of(store, der_id="A"))):
        assert (f"The data is {age} days old" in each.inner_text("main")) == is_old


def test_a_ders_page_draws_its_energy_and_shades_its_incidents(open_page, store, report_of):
    tab = open_page(report_of(store, PRICED, "mended"))
    made, expected = tab.eval_on_selector("#energy", "chart => chart.data.map(trace => trace.y)")
    assert made == pytest.approx([970] * 30 + [0] * 25 + [970] * 2, abs=1)
    assert expected == pytest.approx([1000] * 57)
    (shade,) = tab.eval_on_selector("#energy", "chart => chart.layout.shapes")
    edges = [f"{datetime.fromtimestamp(shade[x] / 1000, UTC):%F %H}" for x in ("x0", "x1")]
    assert edges == ["2026-06-03 12", "2026-06-28 12"]
    (incident,) = rows(tab, "#der-incidents")
    assert incident.startswith("Ended 2026-06-29") and "4 June 2026" in incident


def test_an_excused_loss_shows_under_its_cause(open_page, store_of, records, report_of):
    store = store_of(
        records("A", "sound", ago=4, annotation="meter"),
        records("A", "sound", "sound", ago=2, external_kwh=300.0, annotation="external"),
        records("A", "sound", ago=1, curtailed_kwh=50.0),
        records("A", "sound", external_kwh=20.0),
    )
    tab = open_page(report_of(store, der_id="A"))
    assert rows(tab, "#der-causes") == [
        "Curtailed 2026-06-29: 50 kWh",
        "An outside cause, such as the grid 2026-06-27 to 2026-06-28: 600 kWh; 2026-06-30: 20 kWh",
        "Marked as wrong readings 2026-06-26",
    ]
    expected = tab.eval_on_selector("#energy", "chart => chart.data[1].y")
    assert expected == pytest.approx([1000, 1300, 1300, 1050, 1020], abs=2)


def test_a_bound_from_little_data_is_not_drawn_as_trust(open_page, store_of, records, report_of):
    days = (
        records("A", "sound", ago=ago, reader="telemetry", coverage=coverage)
        for ago, coverage in enumerate([1.0, 0.1, 1.0])
    )
    tab = open_page(report_of(store_of(*days), der_id="A"))
    traces = tab.eval_on_selector("#history", "chart => chart.data")
    assert [each["name"] for each in traces if "2026-06-29" in each["x"]] == ["At most"]


@pytest.mark.parametrize("address", ["", "#der%3Ddead"])
def test_nothing_is_cut_off_on_a_phone(open_page, store, report_of, address):
    assert open_page(report_of(store, PRICED), address, width=390).evaluate(CUT_OFF, False) == []


@pytest.mark.parametrize("address", ["", "#der%3Ddead"])
def test_it_prints_whole(open_page, store_of, records, report_of, address):
    stopped = (records(f"{'long-name-' * 3}{n}", "sound", "dead") for n in range(60))
    tab = open_page(report_of(store_of(*stopped, records("dead", "dead")), PRICED), address)
    # What the page holds is noted while Chromium prints it.
    tab.evaluate("""addEventListener("beforeprint", () => window.printed = {
        rows: document.querySelectorAll("#fleet-table tbody tr").length,
        folded: document.querySelectorAll("#overview details:not([open])").length,
    })""")
    tab.pdf(format="A4")
    assert tab.evaluate("printed") == {"rows": 61, "folded": 0}
    assert tab.locator("#fleet-table tbody tr").count() == 50

    tab.evaluate("dispatchEvent(new Event('beforeprint'))")
    tab.emulate_media(media="print")
    tab.set_viewport_size({"width": PAPER_PIXELS, "height": 1000})
    assert tab.evaluate(CUT_OFF, True) == []
    assert tab.locator("#fleet-table tbody tr:visible").count() == (0 if address else 61)
