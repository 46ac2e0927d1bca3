"""One JSON Lines file of SCADA logs, then one with the same logs from ten times the DERs."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from benchmarks.generated import as_jsonl, paper_logs
from benchmarks.markdown_table import header, row, times
from benchmarks.options import Options
from benchmarks.timing import SCORE, timed

LOGS, COPIES = 100_000, 10


def measure(options: Options) -> Iterator[str]:
    logs = paper_logs(options.scaled(LOGS), "scada", options.rng())
    small, large = as_jsonl(logs, "small.jsonl"), Path("large.jsonl")
    with large.open("wb") as file:
        for copy in range(COPIES):
            renamed = pl.col("text").str.replace_all(r"(SOLAR|WIND)-\d+", f"${{0}}{copy}")
            logs.select(renamed).write_ndjson(file)

    yield header("Command", "Logs", "Time", "Peak memory", "Time to the smaller", "Target")
    for what, stores in (("`dertrust score`", False), ("`dertrust score --out`", True)):
        first = timed(*SCORE, small, *(("--out", "small-store") if stores else ()))
        yield row(what, f"{len(logs):,}", *first.cells, "", "the baseline")
        tenfold = timed(*SCORE, large, *(("--out", "large-store") if stores else ()))
        ratio = times(tenfold.seconds / first.seconds)
        yield row(what, f"{COPIES * len(logs):,}", *tenfold.cells, ratio, "≤ 12×, ≤ 1,000 MB")
