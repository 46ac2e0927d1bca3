"""A bundle's accuracy on each slice of the test data, so that no average hides a loss."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from dertrust.bundle import Bundle
from dertrust.readers.text.accuracy import field_accuracy
from dertrust.readers.text.reading import Reader
from dertrust.trust.examples import SOUND_CONDITIONS
from dertrust.trust.network import TrustNetwork
from dertrust.trust.verdict import trust_of

Slices = Mapping[str, pl.DataFrame]
# By slice, then by figure: fields_right, fields_wrong and, where there are classes, verdicts_right.
Figures = dict[str, dict[str, float]]

_SLICED_BY = {
    "paper": pl.concat_str("der_type", "format", separator="_"),
    "fleet": pl.when(pl.col("condition").str.contains("+", literal=True))
    .then(pl.lit("combined"))
    .otherwise("condition"),
    "varied": pl.col("kind"),
}
DATA_SETS = tuple(_SLICED_BY)


def sliced(test_splits: Mapping[str, pl.DataFrame], largest: int) -> Slices:
    """The test split of each data set, in slices of at most `largest` documents."""
    return {
        f"{data_set}/{key}": part.sample(min(largest, part.height), seed=0)
        for data_set, split in test_splits.items()
        for (key,), part in sorted(split.group_by(_SLICED_BY[data_set].alias("slice")), key=_key)
    }


def measure(bundle: Bundle, slices: Slices) -> Figures:
    """Run the reader's model on every document, with no lookup, and judge what it read."""
    reader, network = Reader(bundle.reader_folder), TrustNetwork(bundle.trust_folder)
    figures: Figures = {}
    for name, truth in slices.items():
        records = reader.read(truth.select("text", source=pl.lit(name)), mode="slm")
        fields = field_accuracy(records, truth)
        figures[name] = {"fields_right": fields["right"], "fields_wrong": fields["wrong"]}
        if "condition" in truth.columns:
            figures[name]["verdicts_right"] = _verdicts_right(records, truth, network)
    return figures


def flat(figures: Figures) -> dict[str, float]:
    return {f"{name}/{key}": value for name, row in figures.items() for key, value in row.items()}


def _verdicts_right(records: pl.DataFrame, truth: pl.DataFrame, network: TrustNetwork) -> float:
    """A log counts if it gave one record, whose trust lies on the right side of θ."""
    records = records.filter(pl.col("document").is_unique())
    sound = truth["condition"].is_in(SOUND_CONDITIONS).gather(records["document"]).to_numpy()
    trust = trust_of(records, network)
    return float(np.where(sound, trust >= network.theta, trust < network.theta).sum() / len(truth))


def _key(group: tuple[tuple[object, ...], pl.DataFrame]) -> str:
    return str(group[0])
