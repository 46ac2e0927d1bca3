"""The reader that dertrust serves, with the formulas, as one more extractor."""

from pathlib import Path
from typing import Literal

import polars as pl

from dertrust.core.metrics import metric_expressions
from dertrust.readers.text.reading import Reader


class ServedReader:
    def __init__(self, folder: Path, mode: Literal["auto", "slm"], parameters: int) -> None:
        self.reader = Reader(folder)
        self.mode = mode
        self.parameters = parameters

    def answer(self, logs: pl.DataFrame) -> pl.DataFrame:
        records = self.reader.read(logs.select("text", source="test_set"), self.mode)
        # Each test log is one record, so a log read as several has no answer.
        single = records.filter(pl.col("document").is_unique())
        documents = logs.select(document=pl.int_range(pl.len()))
        in_order = documents.join(single, "document", "left", maintain_order="left")
        return in_order.select(**metric_expressions())
