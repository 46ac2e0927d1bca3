"""Train the reader on varied documents, the papers' formats and the operators' corrections."""

from typing import Literal

import polars as pl
from pydantic import NonNegativeInt

from dertrust.bundle import open_bundle
from dertrust.learning.device import Accelerator
from dertrust.learning.reader.fit import ReaderSettings, train_reader
from dertrust.platform.stages.tracking import log_result, tracked_run
from dertrust.platform.stages.workspace import (
    CHECKPOINTS,
    MODELS,
    RESULTS,
    emptied,
    read_split,
    section,
    split_file,
)
from dertrust.settings import Settings
from dertrust.synthetic.documents import with_spans


class ReaderStageSettings(Settings):
    start_from: Literal["shipped", "random"]
    unit_logs: NonNegativeInt  # how many logs to take from each of `paper` and `fleet`
    fit: ReaderSettings


def run() -> None:
    settings = section("reader", ReaderStageSettings)
    data = [split_file(name, "train") for name in ("varied", "corrections", "paper", "fleet")]
    data.append(split_file("varied", "calibration"))
    start = open_bundle().reader_folder if settings.start_from == "shipped" else None
    about = (
        f"The reader, trained for {settings.fit.steps} steps from {settings.start_from} weights."
    )
    device = Accelerator.best().name
    with tracked_run("training", "reader", settings, data, description=about, device=device):
        result = train_reader(
            _training_documents(settings.unit_logs),
            read_split("varied", "calibration"),
            settings.fit,
            emptied(MODELS / "reader"),
            start_from=start,
            checkpoint=CHECKPOINTS / "reader.pt",
        )
        log_result(result, RESULTS / "reader")


def _training_documents(unit_logs: int) -> pl.DataFrame:
    documents = [read_split("varied", "train"), read_split("corrections", "train")]
    units = [read_split(name, "train") for name in ("paper", "fleet")]
    logs = [with_spans(part.sample(min(unit_logs, part.height), seed=0)) for part in units]
    return pl.concat([*documents, *logs], how="diagonal_relaxed").select(documents[0].columns)
