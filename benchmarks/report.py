"""Writing the report of a large store, and opening it in headless Chromium.

Every record has figures of its own and a log line for each, which is the hardest to compress.
"""

import shutil
import time
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl
from PIL import Image
from playwright.sync_api import Page, sync_playwright

from benchmarks.history import fill_store
from benchmarks.markdown_table import duration, header, row
from benchmarks.options import Options
from benchmarks.timing import DERTRUST, PYTHON, timed
from dertrust.store import Store
from dertrust.synthetic.telemetry import ZONE, solar_readings, write_export

DERS, DAYS = 5000, 90
OPENINGS = 3
DRAWN = "body[aria-busy=false]"
READ_STORE = "import polars; polars.read_parquet('store/scores')"

ROOFS = (
    *("Bakery", "Bus depot", "Clinic", "College", "Dairy", "Fire station", "Ice rink", "Library"),
    *("Market hall", "Mill", "Museum", "Nursery", "Pool", "Post office", "School", "Stadium"),
    *("Theatre", "Town hall", "Warehouse", "Waterworks"),
)
ROOFS_FLEET = f"""\
sources:
  - files: meters.csv
    der_type: solar
    der_id: {{column: roof}}
    time: {{column: time, zone: {ZONE}}}
    power: {{column: kw, unit: kW}}
tariff: 0.18
currency: EUR
"""

q = pl.col


def measure(options: Options) -> Iterator[str]:
    if options.picture:
        _draw_rooftops(options.picture, options.rng())
    ders, html = options.scaled(DERS), Path("report.html").resolve()
    fill_store(Store("store", create=True), ders, DAYS, options.rng())

    yield header(f"{ders:,} DERs over {DAYS} days", "Figure", "Target")
    floor = timed(PYTHON, "-c", READ_STORE)
    yield row("Polars reading the whole store", ", ".join(floor.cells), "the baseline")
    writing = timed(DERTRUST, "report", "store", "--html", html)
    yield row("`dertrust report`, finding standings and incidents", ", ".join(writing.cells), "")
    again = timed(DERTRUST, "report", "store", "--html", html)
    yield row("`dertrust report` again, as after a night", ", ".join(again.cells), "")
    yield row("The file", f"{html.stat().st_size / 1e6:.1f} MB", "≤ 15 MB")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        openings = []
        for _ in range(options.scaled(OPENINGS)):
            with browser.new_context(viewport={"width": 1320, "height": 934}) as context:
                openings.append(_open(context.new_page(), html))
    usable, drawn, der_drawn = map(median, zip(*openings, strict=True))
    yield row("Opening, until the table works", duration(usable), "≤ 3 s")
    yield row("Opening, until the chart is drawn", duration(drawn), "≤ 3 s")
    yield row("Going to one DER's page", duration(der_drawn), "")


def _open(page: Page, html: Path) -> tuple[float, float, float]:
    """Seconds until the table works, until the chart is drawn too, and for one DER's page."""
    started = time.perf_counter()
    page.goto(html.as_uri())
    usable = time.perf_counter() - started
    page.wait_for_selector(DRAWN)
    drawn = time.perf_counter() - started
    started = time.perf_counter()
    page.locator("#fleet-table a").first.click()
    page.wait_for_selector(f"{DRAWN} #history svg")
    return usable, drawn, time.perf_counter() - started


def _draw_rooftops(picture: Path, rng: np.random.Generator) -> None:
    """The first screen for rooftops that have only a meter each."""
    write_export(_rooftop_readings(rng), Path("roofs/meters.csv"))
    Path("roofs.yaml").write_text(ROOFS_FLEET)
    timed(DERTRUST, "score", "roofs", "--fleet", "roofs.yaml", "--out", "roofs-store")
    timed(DERTRUST, "report", "roofs-store", "--html", "roofs.html")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1320, "height": 934})
        page.goto(Path("roofs.html").resolve().as_uri())
        page.wait_for_selector(DRAWN)
        bottom = page.eval_on_selector(".tiles", "tiles => tiles.getBoundingClientRect().bottom")
        page.screenshot(path=picture, clip={"x": 0, "y": 0, "width": 1320, "height": bottom + 12})
    Image.open(picture).quantize(method=Image.Quantize.MAXCOVERAGE).save(picture, optimize=True)


def _rooftop_readings(rng: np.random.Generator) -> pl.DataFrame:
    """Up to yesterday, with four faults, one repair and a meter that has fallen silent."""
    today = date.today()
    readings = solar_readings(rng, len(ROOFS), DAYS, today - timedelta(DAYS))
    number = q("inverter").str.strip_prefix("INV").cast(int) - 1
    roof, ago = q("roof"), (pl.lit(today) - q("time").dt.date()).dt.total_days()
    left = (
        pl.when(roof == "Warehouse", ago <= 4).then(0.0)
        .when(roof == "School", ago <= 19).then(0.5)
        .when(roof == "Dairy", ago <= 6, q("time").dt.hour() >= 12).then(0.0)
        .when(roof == "Library", ago <= 26).then(0.86)
        .when(roof == "Pool", ago.is_between(4, 11)).then(0.0)
        .otherwise(1.0)
    )  # fmt: skip
    size = pl.lit(pl.Series(rng.uniform(0.5, 2, len(ROOFS)))).gather(number)
    clouds = pl.lit(pl.Series(rng.choice([1, 1, 0.9, 0.7, 0.45], DAYS + 1))).gather(ago)
    return (
        readings.with_columns(roof=pl.lit(pl.Series(ROOFS)).gather(number))
        .filter((roof != "Mill") | (ago > 2))
        .select("roof", "time", kw=(q("power_w") / 1000 * size * clouds * left).round(2))
    )
