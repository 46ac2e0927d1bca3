"""Writing the report of a large store, and opening it in headless Chromium.

Every record has figures of its own and a log line for each, which is the hardest to compress.
"""

import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from PIL import Image
from playwright.sync_api import Page, sync_playwright

from benchmarks.history import fill_store
from benchmarks.markdown_table import duration, header, row
from benchmarks.options import Options
from benchmarks.timing import DERTRUST, PYTHON, timed
from dertrust.store import Store

DERS, DAYS = 5000, 90
OPENINGS = 3
DRAWN = "body[aria-busy=false]"
READ_STORE = "import polars; polars.read_parquet('store/scores')"


def measure(options: Options) -> Iterator[str]:
    ders, html = options.scaled(DERS), Path("report.html").resolve()
    fill_store(Store("store", create=True), ders, DAYS, options.rng())

    yield header(f"{ders:,} DERs over {DAYS} days", "Figure", "Target")
    floor = timed(PYTHON, "-c", READ_STORE)
    yield row("Polars reading the whole store", ", ".join(floor.cells), "the baseline")
    writing = timed(DERTRUST, "report", "store", "--html", html)
    yield row("`dertrust report`", ", ".join(writing.cells), "")
    yield row("The file", f"{html.stat().st_size / 1e6:.1f} MB", "≤ 15 MB")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        openings = []
        for _ in range(options.scaled(OPENINGS)):
            with browser.new_context(viewport={"width": 1320, "height": 934}) as context:
                openings.append(_open(context.new_page(), html, options.picture))
    usable, drawn, der_drawn = map(median, zip(*openings, strict=True))
    yield row("Opening, until the table works", duration(usable), "≤ 3 s")
    yield row("Opening, until the chart is drawn", duration(drawn), "≤ 3 s")
    yield row("Going to one DER's page", duration(der_drawn), "")


def _open(page: Page, html: Path, picture: Path | None) -> tuple[float, float, float]:
    """Seconds until the table works, until the chart is drawn too, and for one DER's page."""
    started = time.perf_counter()
    page.goto(html.as_uri())
    usable = time.perf_counter() - started
    page.wait_for_selector(DRAWN)
    drawn = time.perf_counter() - started
    if picture:
        page.screenshot(path=picture)
        Image.open(picture).quantize(method=Image.Quantize.MAXCOVERAGE).save(picture, optimize=True)
    started = time.perf_counter()
    page.locator("#fleet-table a").first.click()
    page.wait_for_selector(f"{DRAWN} #history svg")
    return usable, drawn, time.perf_counter() - started
