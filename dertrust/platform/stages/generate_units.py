"""Generate the `paper` and `fleet` data sets: units, their logs and their metrics."""

import numpy as np
import polars as pl
from pydantic import NonNegativeInt, PositiveInt

from dertrust.core.metrics import with_metrics
from dertrust.platform.stages.seeds import generator
from dertrust.platform.stages.workspace import section, write_split
from dertrust.settings import Settings
from dertrust.synthetic.fleet import fleet_units
from dertrust.synthetic.logs import LOG_FORMATS, with_logs
from dertrust.synthetic.paper import DER_TYPES, Condition, paper_units


class SplitSizes(Settings):
    train: PositiveInt
    test: PositiveInt


class UnitSettings(Settings):
    seed: NonNegativeInt
    paper: SplitSizes  # logs for each of solar and wind, in each format
    fleet: SplitSizes  # logs in each format


def run() -> None:
    settings = section("units", UnitSettings)
    for split, count in settings.paper:
        write_split(paper_logs(count, generator(settings.seed, "paper", split)), "paper", split)
    rng = generator(settings.seed, "paper", "methodology")
    write_split(paper_logs(settings.paper.test, rng, ("methodology",)), "paper", "methodology")
    for split, count in settings.fleet:
        write_split(fleet_logs(count, generator(settings.seed, "fleet", split)), "fleet", split)


def paper_logs(
    count: int,
    rng: np.random.Generator,
    conditions: tuple[Condition, ...] = ("normal", "anomalous"),
) -> pl.DataFrame:
    cases = (
        with_logs(paper_units(count, der_type, rng, conditions), log_format, rng)
        for der_type in DER_TYPES
        for log_format in LOG_FORMATS
    )
    return with_metrics(pl.concat(cases))


def fleet_logs(count: int, rng: np.random.Generator) -> pl.DataFrame:
    cases = (with_logs(fleet_units(count, rng), log_format, rng) for log_format in LOG_FORMATS)
    return with_metrics(pl.concat(cases))
