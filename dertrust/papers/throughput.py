"""The 2026 regressor as a whole process, to time beside `dertrust score`.

    python -m dertrust.papers.throughput logs.jsonl [--model FOLDER] > metrics.jsonl

It runs eager torch in batches of 32, in 16 bits where the hardware has them and else in float32.
"""

import argparse
import sys
import time
from pathlib import Path

import polars as pl

from dertrust.learning.gpt2 import gpt2_ranks
from dertrust.papers.regressor import Regressor
from dertrust.papers.transformer import LogTransformer


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Time the 2026 regressor on a file of logs.")
    parser.add_argument("logs", type=Path, help="JSON Lines with a `text` column")
    parser.add_argument(
        "--model", type=Path, help="a trained regressor; without it, random weights, as fast"
    )
    args = parser.parse_args(arguments)
    regressor = (
        Regressor.load(args.model)
        if args.model
        else Regressor(LogTransformer("2026"), gpt2_ranks())
    )
    logs = pl.read_ndjson(args.logs)
    started = time.perf_counter()
    metrics = regressor.answer(logs)
    speed = len(logs) / (time.perf_counter() - started)
    sys.stdout.write(metrics.write_ndjson())
    precision = regressor.accelerator.half or "torch.float32"
    print(f"{len(logs)} logs, {speed:.0f} a second once loaded, in {precision}", file=sys.stderr)


if __name__ == "__main__":
    main()
