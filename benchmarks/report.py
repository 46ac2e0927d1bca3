"""Builds a store of synthetic DERs, then times writing its report and opening it in Chromium.

examples:
  python benchmarks/report.py                                          5,000 DERs over 90 days
  python benchmarks/report.py --ders 240 --picture docs/report.png     the README's picture

Every record has figures of its own and a log line for each, which is the hardest to compress.
"""

import argparse
import io
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl
from PIL import Image
from playwright.sync_api import Page, sync_playwright

from dertrust.bundle import open_bundle
from dertrust.core.quantities import QUANTITIES
from dertrust.scoring.scorer import Scorer
from dertrust.store.store import Store, new_run
from dertrust.synthetic.fleet import fleet_units
from dertrust.synthetic.logs import printed_label

LAST_DAY = date(2026, 6, 30)
# Chances for one DER on one day.
BREAKS, IS_MENDED, FALLS_SILENT, OMITS_MESSAGES = 0.004, 0.25, 0.0001, 0.006
DAYS_PER_BATCH = 10
OPENINGS = 3
DRAWN = "body[aria-busy=false]"

q = pl.col


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--ders", type=int, default=5000)
    parser.add_argument("--days", type=int, default=90)
    parser.add_argument("--folder", type=Path, help="keep the store here, and use it again")
    parser.add_argument("--picture", type=Path, help="save the first screen as a PNG")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (args.folder or Path(scratch)).resolve()
        print(json.dumps(measure(folder, args.ders, args.days, args.picture), indent=2))


def measure(folder: Path, ders: int, days: int, picture: Path | None = None) -> dict[str, float]:
    store, html = folder / f"store-{ders}-{days}", folder / "report.html"
    if not store.exists():
        fill_store(Store(store, create=True), ders, days)
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", "dertrust", "report", store, "--html", html], check=True)
    writing = time.perf_counter() - started

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        openings = []
        for _ in range(OPENINGS):
            with browser.new_context(viewport={"width": 1320, "height": 900}) as context:
                openings.append(_open(context.new_page(), html, picture))
    usable, drawn, der_drawn = map(median, zip(*openings, strict=True))
    figures = {
        "write_seconds": writing,
        "megabytes": html.stat().st_size / 1e6,
        "open_seconds": usable,
        "open_with_chart_seconds": drawn,
        "der_page_seconds": der_drawn,
    }
    return {"ders": ders, "days": days} | {name: round(n, 2) for name, n in figures.items()}


def fill_store(store: Store, ders: int, days: int) -> None:
    rng = np.random.default_rng(0)
    scorer = Scorer(open_bundle())
    records = list(_daily_records(ders, days, rng))
    for first in range(0, days, DAYS_PER_BATCH):
        batch = _with_log_lines(pl.concat(records[first : first + DAYS_PER_BATCH]), rng)
        store.add(scorer.score_records(batch), "benchmark", new_run())


def _daily_records(ders: int, days: int, rng: np.random.Generator) -> Iterator[pl.DataFrame]:
    """A fleet in which faults come, last a few days and go, and a few DERs fall silent."""
    energies = [name for name, quantity in QUANTITIES.items() if quantity.dimension == "energy"]
    rated_kw = rng.choice([50.0, 250.0, 800.0, 2000.0], ders)
    names = pl.DataFrame({"der_type": np.where(rated_kw < 500, "solar", "wind")}).with_columns(
        der_id=q("der_type").replace({"solar": "PV-", "wind": "WT-"})
        + pl.int_range(1, ders + 1).cast(pl.String).str.zfill(4)
    )
    faulty, silent = np.zeros((2, ders), bool)
    for age in reversed(range(days)):
        day = LAST_DAY - timedelta(age)
        faulty = np.where(faulty, rng.random(ders) > IS_MENDED, rng.random(ders) < BREAKS)
        silent |= rng.random(ders) < FALLS_SILENT
        units = fleet_units(6 * ders + 200, rng).filter(days=1)
        units = units.sort(q("condition") != "healthy", maintain_order=True)
        units = units[np.where(faulty, units.height - 1 - np.arange(ders), np.arange(ders))]
        omits = pl.Series(rng.random(ders) < OMITS_MESSAGES)
        yield units.select(
            *names,
            (q(energies) * pl.Series(rated_kw) / q("rated_kw")).round(2),
            *("foh", "sh", "ruh", "eprrh"),
            pl.when(~omits).then(q("cexmsg", "cuxmsg")),
            period_start=pl.lit(f"{day}T00:00:00"),
            period_end=pl.lit(f"{day + timedelta(1)}T00:00:00"),
            period_hours=24.0,
            reader=pl.lit("lookup"),
            source=f"drop/{day}/" + names["der_id"] + ".log",
        ).filter(~silent)


def _with_log_lines(records: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    """Adds the evidence that the reader gives for SCADA logs, without the wait for reading them."""

    def evidence(name: str) -> pl.Expr:
        clock = pl.Series(rng.integers(0, 86_400, records.height) * 10**9).cast(pl.Time)
        excerpt = pl.format(
            f"{{}} {{}} {{}} {printed_label(name)}: {{}} {QUANTITIES[name].unit}",
            *(q("period_start").str.head(10), pl.lit(clock.dt.to_string("%T")), "der_id", name),
        )
        found = pl.struct(confidence=1.0, excerpt=excerpt).struct.json_encode()
        return pl.when(q(name).is_not_null()).then(f'"{name}":' + found)

    entries = pl.concat_str(map(evidence, QUANTITIES), separator=",", ignore_nulls=True)
    return records.with_columns(evidence="{" + entries + "}")


def _open(page: Page, html: Path, picture: Path | None) -> tuple[float, float, float]:
    """Seconds until the table works, until the chart is drawn too, and for one DER's page."""
    started = time.perf_counter()
    page.goto(html.as_uri())
    usable = time.perf_counter() - started
    page.wait_for_selector(DRAWN)
    drawn = time.perf_counter() - started
    if picture:
        Image.open(io.BytesIO(page.screenshot())).quantize(256).save(picture, optimize=True)
    started = time.perf_counter()
    page.locator("#fleet-table a").first.click()
    page.wait_for_selector(f"{DRAWN} #history svg")
    return usable, drawn, time.perf_counter() - started


if __name__ == "__main__":
    main()
