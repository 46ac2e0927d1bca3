import io
import json
import shutil
import zipfile
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from pytest import approx
from python_calamine import CalamineWorkbook

from dertrust.cli.main import main
from dertrust.incidents.statement import LOST

q = pl.col

SOUND = {"eg": 1000, "gaag": 970, "pug": 0, "mug": 0, "fug": 0, "foh": 0, "sh": 20, "ruh": 4}
DEAD = SOUND | {"gaag": 0, "fug": 1000, "foh": 20, "sh": 0}
SOURCE = """\
sources:
  - files: "meters.csv"
    der_type: solar
    der_id: {column: der}
    time: {column: time, zone: UTC}
    power: {column: kw, unit: kW}
"""
EVENTS = """\
    events:
      {files: events.csv, der_id: {column: der}, time: {column: start}, end: end, category: why}
"""
EXPECTATIONS = {
    "stated": "    expected_power: {column: due, unit: kW}\n",
    "sensor": "    irradiance: {column: sun, unit: W/m2}\n    rated_kw: 100\n",
    "neighbours": "",
}


def row(der, first, days=1, figures=SOUND, **changes):
    """A line of a table, for so many days from that day of June."""
    start = date(2026, 5, 31) + timedelta(first)
    amounts = {name: value * days for name, value in figures.items()}
    period = {"period_start": f"{start}T00:00", "period_end": f"{start + timedelta(days)}T00:00"}
    return {"der_id": der, "der_type": "wind", **period, **amounts, **changes}


def daily(der, days=range(1, 31), figures=SOUND, **changes):
    return [row(der, day, 1, figures, **changes) for day in days]


def readings(rng, count=4):
    """Arrays of 100 kW that make 80% of what the sun suggests, by half hours of May and June."""
    times = pl.datetime_range(date(2026, 5, 1), date(2026, 7, 1), "30m", closed="left", eager=True)
    hour, day = np.arange(len(times)) % 48 / 2, np.arange(len(times)) // 48
    sun = 1000 * np.sin(np.pi * (hour + 0.25 - 6) / 12).clip(0) * rng.uniform(0.7, 1, 61)[day]
    return pl.concat(
        pl.DataFrame({"time": times, "der": f"PV{n}", "sun": sun, "due": 0.08 * sun}).with_columns(
            kw=q("due") * pl.Series(rng.normal(1, 0.005, len(sun)))
        )
        for n in range(count)
    ).with_columns(q(pl.Float64).round(3))


def during(day, first=0, last=24, der="PV0"):
    start = datetime(2026, 6, day)
    ends = start + timedelta(hours=first), start + timedelta(hours=last)
    return (q("der") == der) & q("time").is_between(*ends, closed="left")


def left(meters, where, share=0.0):
    return meters.with_columns(kw=q("kw") * pl.when(where).then(share).otherwise(1.0))


class Operator:
    def __init__(self, save, capfd):
        self.save, self.capfd = save, capfd

    def run(self, *words, status=0):
        self.capfd.readouterr()
        code, printed = main([*map(str, words)]), self.capfd.readouterr()
        assert code == status, printed.err
        return printed

    def score(self, *tables, fleet="{}", meters=None, events=()):
        for number, rows in enumerate(tables):
            self.save(
                f"drop/{number}.csv", pl.DataFrame(rows, infer_schema_length=None).write_csv()
            )
        if meters is not None:
            self.save("drop/meters.csv", meters.write_csv(datetime_format="%F %R"))
        if events:
            lines = (f"PV0,2026-06-{a},2026-06-{b},{why}\n" for a, b, why in events)
            self.save("drop/events.csv", "der,start,end,why\n" + "".join(lines))
        self.run("score", "drop", "--fleet", self.save("fleet.yaml", fleet), "--out", "store")
        return self

    def annotate(self, ders, start, end, cause, note="why"):
        when = ("--from", start, "--to", end)
        self.run("annotate", "store", *ders, *when, "--as", cause, f"--note={note}", "--by", "Al")

    def statement(self, *options, month="2026-06"):
        """By DER. Each row must add up, and so must each column."""
        out = self.run("statement", "store", "--month", month, "--format", "jsonl", *options).out
        *ders, totals = map(json.loads, out.splitlines())
        for each in (*ders, totals):
            lost = [round(1000 * each[name]) for name in LOST]
            assert sum(lost) == round(1000 * (each["expected_kwh"] - each["actual_kwh"]))
            assert all(each[name] >= 0 for name in ("actual_kwh", *LOST) if "low" not in name)
            for name in ("time_availability", "energy_availability", "coverage"):
                assert 0 <= (each[name] or 0) <= 1
        for name in ("expected_kwh", "actual_kwh", *LOST, "cost"):
            assert (totals[name] or 0) == approx(sum(der[name] or 0 for der in ders), abs=1e-5)
        return {each["der_id"]: each for each in (*ders, totals)}


def losses(line):
    return {name[5:-4]: line[name] for name in LOST if line[name]}


def sheets(path):
    book = CalamineWorkbook.from_path(path)
    return {
        name: book.get_sheet_by_name(name, load_merged_cells=False).to_python()
        for name in book.sheet_names
    }


@pytest.fixture
def operator(save, capfd):
    return Operator(save, capfd)


def test_each_figure_of_a_month_of_reports(operator):
    days = daily("T1", range(1, 29)) + daily("T1", [29], DEAD)
    days += daily("T1", [30], gaag=700, pug=200, mug=50, sh=14)
    assert operator.score(days, fleet="tariff: 0.1").statement()["T1"] == {
        "der_id": "T1",
        "expected_kwh": 30_000,
        "actual_kwh": 28 * 970 + 700,
        **dict(zip(LOST, (1000, 200, 50, 0, 0, 28 * 30 + 50, 0), strict=True)),
        "time_availability": approx(1 - (24 + 6) / 720, abs=1e-6),
        "energy_availability": approx(27_860 / (27_860 + 1250), abs=1e-6),
        "performance_ratio": None,
        "cost": 214,
        "coverage": 1,
        "site": None,
    }


@pytest.mark.parametrize("basis", EXPECTATIONS)
def test_telemetry_books_each_loss_under_its_cause(operator, rng, basis):
    sound = readings(rng)
    spans = {
        "forced": during(3, 11, 14),
        "planned": during(6),
        "maintenance": during(9, 9, 12),
        "external": during(12, 10, 16),
        "unknown": during(18) | during(21, 10, 13),
    }
    ordered = during(15, 10, 14)
    meters = left(left(sound, pl.any_horizontal(spans.values())), ordered, 0.5)
    events = [
        ("06 00:00", "07 00:00", "Scheduled Maintenance"),
        ("09 09:00", "09 12:00", "Planned Corrective Action"),
        ("12 10:00", "12 16:00", "Out of Electrical Specification"),
        ("15 10:00", "15 14:00", "Derated"),
    ]
    fleet = SOURCE + EXPECTATIONS[basis] + EVENTS
    operator.score(fleet=fleet, meters=meters.filter(~spans["unknown"]), events=events)
    line = operator.statement()["PV0"]

    def kwh(where):
        return sound.filter(where)["kw"].sum() / 2

    found = losses(line)
    assert abs(found.pop("low_output")) < 0.005 * line["expected_kwh"]
    true = {cause: kwh(where) for cause, where in spans.items()} | {"curtailed": kwh(ordered) / 2}
    assert found == approx(true, rel=0.12 if basis == "neighbours" else 0.05)
    assert line["expected_kwh"] == approx(kwh(during(1, 0, 720)), rel=0.01)
    # Of 12 hours of daylight a day, 15 have no data and 6 are excused.
    assert line["time_availability"] == approx(1 - (3 + 12 + 3) / (360 - 15 - 6), abs=0.004)
    assert line["coverage"] == approx(1 - 15 / 360, abs=0.002)
    ratio = 0.8 * line["actual_kwh"] / (kwh(during(1, 0, 720)) - true["unknown"])
    assert line["performance_ratio"] == (approx(ratio, rel=0.01) if basis == "sensor" else None)


@pytest.mark.parametrize("basis", EXPECTATIONS)
def test_a_record_says_when_the_unit_stopped(operator, rng, basis):
    meters = left(readings(rng), during(3, 11.5, 48) | during(9, 13, 15))
    events = [("09 13:10", "09 15:00", "Forced Outage")]
    operator.score(fleet=SOURCE + EXPECTATIONS[basis] + EVENTS, meters=meters, events=events)
    days = pl.read_parquet("store/scores/*").drop_nulls("stopped_at").sort("day")
    # The 4th began with the outage, and on the 9th the log leaves ten minutes unexplained.
    assert days["day"].dt.day().to_list() == [3, 9]
    assert days["stopped_at"].to_list() == approx([11.5, 13.1], abs=0.11)


def test_output_with_no_expectation_is_no_surplus(operator):
    line = operator.score(daily("T1", [29, 30], {"gaag": 900})).statement()["T1"]
    assert (line["expected_kwh"], line["actual_kwh"], losses(line)) == (1800, 1800, {})
    assert (line["energy_availability"], line["time_availability"]) == (None, None)


def test_a_day_of_nothing_is_an_outage_though_it_gives_no_hours(operator):
    days = daily("T1", range(1, 30), {"eg": 1000, "gaag": 1000})
    line = operator.score(days + daily("T1", [30], {"eg": 1000, "gaag": 0})).statement()["T1"]
    assert losses(line) == {"forced": 1000}


def test_a_missing_day_is_valued_by_the_weather_that_the_others_had(operator):
    others = daily("T2", range(1, 10)) + daily("T2", range(11, 31)) + [row("T2", 10, eg=2000)]
    own = daily("T1", [*range(1, 10), *range(11, 31)], eg=500, gaag=500)
    line = operator.score(own + others, fleet="tariff: 1").statement()["T1"]
    assert (losses(line), line["cost"]) == (approx({"unknown": 1000}), 0)
    assert (line["coverage"], line["time_availability"]) == (approx(29 / 30), 1)


@pytest.mark.parametrize(("after", "cause"), [(DEAD, "forced"), (SOUND, "unknown")])
def test_a_der_that_is_dead_on_both_sides_of_a_gap_did_not_run_in_it(operator, after, cause):
    days = daily("T1", range(1, 20), gaag=1000) + daily("T1", [20], DEAD)
    line = operator.score(days + daily("T1", [30], after)).statement()["T1"]
    assert line[f"lost_{cause}_kwh"] == (11_000 if after is DEAD else 9000)
    assert line["time_availability"] == approx(19 / 30 if after is DEAD else 20 / 21, abs=1e-6)


@pytest.mark.parametrize("reported", [30, 20, 0])
def test_a_monthly_report_adds_only_what_the_days_leave_of_it(operator, reported):
    days = daily("T1", range(1, 6), DEAD) + daily("T1", range(6, 31))
    month = row("T1", 1, 30, gaag=25 * 970, fug=5000, foh=100, sh=500)
    line = operator.score([month, *days[:reported]]).statement()["T1"]
    assert (line["expected_kwh"], losses(line)) == (30_000, {"forced": 5000, "low_output": 750})


def test_two_kinds_of_record_count_once(operator, rng):
    meters, fleet = readings(rng, 1), SOURCE + EXPECTATIONS["stated"]
    alone = operator.score(fleet=fleet, meters=meters).statement()
    table = daily("PV0", der_type="solar")
    assert operator.score(table, fleet=fleet, meters=meters).statement() == alone


def test_a_record_that_straddles_the_month_is_shared_by_time(operator):
    operator.score([*(row("T1", day, 7) for day in range(-2, 33, 7)), row("T2", 1, 122)])
    made = {m: operator.statement(month=f"2026-0{m}")["T1"]["actual_kwh"] for m in (5, 6, 7)}
    assert made == {5: 3 * 970, 6: 30 * 970, 7: 2 * 970}
    assert operator.statement()["T2"]["actual_kwh"] == 30 * 970


def test_who_is_in_the_statement(operator):
    early = [*daily("silent", range(-150, -120)), *daily("gone", range(-30, 0))]
    later = [*daily("new", range(21, 31)), *daily("sold", range(1, 11)), *daily("next", [35])]
    fleet = "ders: {listed: {}, gone: {retired: true}, sold: {retired: true}}"
    lines = operator.score(early + later + daily("T1", range(-150, 36)), fleet=fleet).statement()
    assert {
        der: (each["expected_kwh"], each["lost_unknown_kwh"]) for der, each in lines.items()
    } == {
        "T1": (30_000, 0),
        "listed": (0, 0),
        "new": (10_000, 0),
        "silent": (30_000, 30_000),
        "sold": (10_000, 0),
        "total": (80_000, 30_000),
    }
    assert "came from listed, silent." in operator.run("statement", "store", "--month=2026-06").err


def test_the_days_that_are_yet_to_come_are_no_loss(operator):
    line = operator.score(daily("T1", range(1, 11))).statement()["T1"]
    assert (line["expected_kwh"], line["coverage"]) == (10_000, 1)
    assert "end on 10 June 2026" in operator.run("statement", "store", "--month=2026-06").err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--month=2026-07"], "its data ends on 2026-06-30"),
        (["--month=2026-05"], "no record of a DER in or before 2026-05"),
        (["--month=2026-06", "--site=east"], "the sites are north"),
    ],
)
def test_a_statement_of_nothing_is_refused(operator, options, message):
    operator.score(daily("T1", site="north"))
    assert message in operator.run("statement", "store", *options, status=2).err


@pytest.mark.parametrize("cause", ["planned", "maintenance", "external", "curtailed", "meter"])
def test_an_annotation_moves_the_loss_of_days_with_and_without_data(operator, rng, cause):
    meters = left(readings(rng), during(10)).filter(~during(11))
    before = operator.score(fleet=SOURCE + EXPECTATIONS["stated"], meters=meters).statement()["PV0"]
    operator.annotate(["PV0"], "2026-06-10", "2026-06-11", cause)
    after = operator.statement()["PV0"]
    name = "lost_unknown_kwh" if cause == "meter" else f"lost_{cause}_kwh"
    assert after[name] == approx(meters.filter(during(10, 0, 48, "PV1"))["due"].sum() / 2, rel=0.01)
    assert (after["lost_forced_kwh"], after["actual_kwh"]) == (0, before["actual_kwh"])
    assert after["expected_kwh"] == approx(before["expected_kwh"])
    share = 28 / 30 if cause in ("planned", "maintenance") else 1
    assert after["time_availability"] == approx(share, abs=0.005)


@pytest.mark.parametrize("seed", range(4))
def test_every_statement_adds_up_before_and_after_annotations(operator, seed):
    rng = np.random.default_rng(seed)
    basis = [*EXPECTATIONS][min(seed, 2)]
    # Alone, a DER has only its own history.
    meters = readings(rng, 1 if seed == 3 else 4)
    ders = [*meters["der"].unique().sort(), "T1", "T2"]

    def some_time():
        start = datetime(2026, 5, 28) + timedelta(hours=int(rng.integers(33 * 24)))
        return start, start + timedelta(minutes=int(rng.choice([90, 300, 1440, 6000])))

    for _ in range(12):
        where = (q("der") == rng.choice(ders[:-2])) & q("time").is_between(*some_time())
        meters = (
            meters.filter(~where)
            if rng.random() < 0.4
            else left(meters, where, rng.random() // 0.5 / 2)
        )
    kinds = (SOUND, DEAD, {"gaag": 800}, {"eg": 900}, SOUND | {"gaag": 1100, "pug": 70})
    table = {
        (der, day, days): row(der, day, days, kinds[rng.integers(5)])
        for der in ("T1", "T2")
        for day, days in zip(rng.integers(-9, 31, 25).tolist(), [1] * 22 + [7, 7, 30], strict=True)
    }
    events = [("05 09:00", "05 15:00", "Requested Shutdown"), ("07 11:00", "08 12:00", "Derated")]
    fleet = SOURCE + EXPECTATIONS[basis] + EVENTS + "tariff: 0.13\nders: [listed]"
    operator.score([*table.values()], fleet=fleet, meters=meters, events=events)
    before = operator.statement()

    causes = ["forced", "planned", "maintenance", "external", "curtailed", "accepted"]
    for cause in (*np.roll(causes, 2 * seed)[:3], "meter"):
        start, end = (moment.isoformat() for moment in some_time())
        operator.annotate(rng.choice(ders, 2, replace=False), start, end, cause)
        after = operator.statement()
        for der in ders[:-2] if cause != "meter" else ():
            assert after[der]["actual_kwh"] == approx(before[der]["actual_kwh"])
    assert after != before


def test_a_site_gets_its_own_tariff_and_nothing_of_another_site(operator, tmp_path):
    def site(name, der):
        return daily(der, range(1, 21), site=name) + daily(der, range(21, 31), DEAD, site=name)

    fleet = "{tariff: 0.1, site_tariffs: {north: 0.2}, currency: EUR, ders: [south/WT9]}"
    operator.score(site("north", "T1") + site("south", "WT5"), fleet=fleet)
    operator.annotate(["north/T1", "south/WT5"], "2026-06-21", "2026-06-22", "external", "As wt-05")
    operator.annotate(["south/WT5"], "2026-06-01", "2026-06-02", "planned", "secret")
    lines = operator.statement("--site=north", "--html=a.html", "--xlsx=a.xlsx")
    assert ([*lines], lines["total"]["cost"]) == (["north/T1", "total"], 0.2 * 10_600)
    assert lines["north/T1"] == operator.statement()["north/T1"]
    book = sheets("a.xlsx")
    assert book["Statement"][-1][:3] == ["Total", 30_000, 19_400]
    assert [(each[0], each[4]) for each in book["Incidents"][2:]] == [("north/T1", 8000)]
    for text in (str(book), (tmp_path / "a.html").read_text()):
        assert "As [another site]" in text and "Cost (EUR)" in text
        assert not [
            word for word in ("south", "wt5", "wt-05", "wt9", "secret") if word in text.lower()
        ]


@pytest.mark.parametrize("text", ["=1+1", "{=A1}", "<r><b>x</r>", "<img src=x>", "https://a.test"])
def test_the_text_of_users_stays_text(operator, tmp_path, text):
    operator.score(daily("=T1") + daily("<i>T2"), fleet=f"{{tariff: 1, currency: '{text}'}}")
    operator.annotate(["=T1"], "2026-06-01", "2026-06-02", "planned", text)
    operator.statement("--html=a.html", "--xlsx=a.xlsx")
    book, parts = sheets("a.xlsx"), zipfile.ZipFile("a.xlsx")
    assert [book["Annotations"][2][n].strip() for n in (0, 3)] == ["=T1", text]
    cells = b"".join(parts.read(name) for name in parts.namelist() if "worksheets" in name)
    assert b"<f" not in cells and b"hyperlink" not in cells
    page = (tmp_path / "a.html").read_text()
    assert "&lt;i&gt;T2" in page and not [tag for tag in ("<i>", "<r>", "<img") if tag in page]


@pytest.mark.parametrize(("option", "other"), [("--html", "--xlsx"), ("--xlsx", "--html")])
def test_only_a_statement_is_overwritten(operator, save, tmp_path, option, other):
    operator.score(daily("T1"))
    for _ in range(2):
        operator.statement(option, "out/june")
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as book:
        book.writestr("docProps/core.xml", "<title>Budget</title>")
    for content in (b"<html>dertrust statement</html>", archive.getvalue()):
        path = save("mine", content)
        words = ("statement", "store", "--month=2026-06", option, path, other, "new")
        assert "is no such statement" in operator.run(*words, status=2).err
        assert (path.read_bytes(), (tmp_path / "new").exists()) == (content, False)


def test_the_page_fits_a_phone_and_a4(operator, tmp_path):
    sync_api = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("no chromium on PATH")
    large = {name: value * 1000 for name, value in SOUND.items() if name.endswith("g")}
    days = daily("a_long_name_" * 3, range(2, 31), **large | {"gaag": 6e5, "fug": 1e5, "pug": 1e5})
    operator.score(days + daily("T1"), fleet="{tariff: 0.1, currency: EUR}")
    operator.statement("--html=a.html")
    with sync_api.sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(offline=True)
        page.goto((tmp_path / "a.html").as_uri())
        # A4 less the margins.
        for media, width in (("screen", 390), ("print", 688)):
            page.emulate_media(media=media)
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") == width
        bars = [bar.bounding_box() for bar in page.locator(".bar").all()]
    lost = sum(bar["width"] for bar in bars[1:-1] if bar["width"] > 1)
    assert bars[0]["width"] - bars[-1]["width"] == approx(lost, abs=1)


def test_a_der_that_broke_and_fell_silent_months_ago_is_still_valued(operator):
    spring = daily("T1", range(-110, -90)) + daily("T1", range(-90, -85), DEAD)
    june = operator.score(spring + daily("T2", range(-110, 31))).statement()
    assert (june["T1"]["expected_kwh"], june["T1"]["actual_kwh"]) == (approx(30_000), 0)
