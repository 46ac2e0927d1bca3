"""Copy the store's recent history to where DVC versions it, or a sample's if the store is empty.

DVC cannot see into a store, so this stage always runs. The same history gives the same bytes, and
then the stages after it are up to date.
"""

import logging

import polars as pl

from dertrust.learning.fleet.history import split_of
from dertrust.learning.fleet.sample import sample_history
from dertrust.learning.fleet.snapshot import annotated_stretches, monthly_records
from dertrust.platform.project.layout import Project
from dertrust.platform.stages.fleet.files import (
    ABOUT_FILE,
    ANNOTATIONS_FILE,
    SNAPSHOT,
    About,
    FleetSettings,
)
from dertrust.platform.stages.workspace import emptied, optional_section
from dertrust.store import Store, is_store

logger = logging.getLogger(__name__)


def run() -> None:
    settings, url = optional_section("fleet", FleetSettings), Project.current().store
    emptied(SNAPSHOT)
    days = []
    if is_store(url):
        store = Store(url)
        days = [_write(*part) for part in monthly_records(store, settings.months)]
        annotated_stretches(store).write_parquet(ANNOTATIONS_FILE)
    if is_sample := not days:
        sample = sample_history()
        days = [_write(0, "sample", sample.records)]
        sample.stretches.write_parquet(ANNOTATIONS_FILE)
    about = About(is_sample=is_sample, settings=settings, **split_of(pl.concat(days))._asdict())
    ABOUT_FILE.write_text(about.model_dump_json(indent=2), encoding="utf-8")
    count = sum(map(len, days))
    logger.info("%d records of %s, from %s to %s", count, about.subject, about.first, about.last)


def _write(group: int, month: str, records: pl.DataFrame) -> pl.Series:
    """A file for each month, so that DVC keeps an unchanged month only once. Gives the days."""
    records.rechunk().write_parquet(SNAPSHOT / f"group-{group:03}" / f"{month}.parquet", mkdir=True)
    return records["day"]
