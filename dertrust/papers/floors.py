"""Two floors that any model should clear: the class mean, and a regex with the formulas."""

import polars as pl

from dertrust.core.metrics import METRIC_NAMES, metric_expressions
from dertrust.core.quantities import QUANTITIES
from dertrust.papers.cases import CASE

_CLASS = ("case", "condition")


class ClassMean:
    """Reads no number. It is told each log's case and class, and gives their training mean."""

    def __init__(self, means: pl.DataFrame) -> None:
        self.means = means
        self.parameters = len(means) * len(METRIC_NAMES)

    @staticmethod
    def means_of(train: pl.DataFrame) -> pl.DataFrame:
        return train.group_by(CASE, "condition").agg(pl.mean(*METRIC_NAMES))

    def answer(self, logs: pl.DataFrame) -> pl.DataFrame:
        known = logs.select(_CLASS).join(self.means, _CLASS, "left", maintain_order="left")
        # A log with no class gets the mean of all.
        return known.select(pl.col(m).fill_null(self.means[m].mean()) for m in METRIC_NAMES)


class RegexFormulas:
    """Takes the number after each standard label, whatever its unit, and applies the formulas."""

    parameters = 0

    def answer(self, logs: pl.DataFrame) -> pl.DataFrame:
        quantities = logs.select(
            pl.col("text").str.extract(figure_pattern(name)).cast(pl.Float64).alias(name)
            for name in QUANTITIES
        )
        return quantities.select(**metric_expressions())


def figure_pattern(name: str) -> str:
    """Matches a standard label of the quantity and, as group 1, the number after it."""
    labels = "|".join(label.replace(" ", "[ _]") for label in QUANTITIES[name].labels)
    return rf"""(?i)\b(?:{labels})["']?\s*[:=]\s*([0-9]+(?:\.[0-9]+)?)"""
