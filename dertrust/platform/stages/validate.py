"""Check every data set with Great Expectations. Each training depends on this stage's outputs."""

import json
import logging

import polars as pl

from dertrust.errors import DertrustError
from dertrust.learning.validation import document_failures, overlap_failures, unit_failures
from dertrust.platform.stages.workspace import DATA, RESULTS, emptied, read_split, split_file

logger = logging.getLogger(__name__)

SPLITS = {
    "paper": ("train", "test", "methodology"),
    "fleet": ("train", "test"),
    "varied": ("train", "calibration", "test"),
    "corrections": ("train",),
}


def run() -> None:
    rows, failed = {}, []
    for data_set, names in SPLITS.items():
        splits = {split: read_split(data_set, split) for split in names}
        rows[data_set] = {split: table.height for split, table in splits.items()}
        failed += _failures(data_set, splits)
    if failed:
        raise DertrustError(f"the data is not fit for training: {'; '.join(failed)}")
    folder = emptied(RESULTS / "validation")
    for data_set, counts in rows.items():
        (folder / f"{data_set}.json").write_text(json.dumps(counts), encoding="utf-8")
        logger.info("%s meets its expectations: %s", data_set, counts)


def _failures(data_set: str, splits: dict[str, pl.DataFrame]) -> list[str]:
    failed = [
        f"{split_file(data_set, split)}: {failure}"
        for split, table in splits.items()
        for failure in _split_failures(data_set, split, table)
    ]
    if failed or len(splits) == 1:
        return failed
    return [f"{DATA / data_set}: {failure}" for failure in overlap_failures(splits)]


def _split_failures(data_set: str, split: str, table: pl.DataFrame) -> list[str]:
    if data_set in ("paper", "fleet"):
        # The papers' methodology range is one class.
        return unit_failures(table, balanced=split != "methodology")
    return [] if data_set == "corrections" and table.is_empty() else document_failures(table)
