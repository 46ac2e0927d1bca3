"""A bundle's accuracy on each test document, and on each slice, so that no average hides a loss."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dertrust.bundle import Bundle
from dertrust.readers.text.accuracy import judged_fields
from dertrust.readers.text.reading import Reader
from dertrust.trust.examples import SOUND_CONDITIONS
from dertrust.trust.network import TrustNetwork
from dertrust.trust.verdict import trust_of

FIGURES = ("fields_right", "fields_wrong", "verdicts_right")
# A row for each document, in the order of the slices. One with no class has no `verdicts_right`.
# Documents that were filled from one written template share their `wording`; any other has its own.
SCORE_SCHEMA = pl.Schema(
    {"slice": pl.String(), "wording": pl.String(), **dict.fromkeys(FIGURES, pl.Float64())}
)

Slices = Mapping[str, pl.DataFrame]
# By slice, then by figure.
Figures = dict[str, dict[str, float]]

_SLICED_BY = {
    "paper": pl.concat_str("der_type", "format", separator="_"),
    "fleet": pl.when(pl.col("condition").str.contains("+", literal=True))
    .then(pl.lit("combined"))
    .otherwise("condition"),
    "varied": pl.col("kind"),
}
DATA_SETS = (*_SLICED_BY, "corrections")


def sliced(test_splits: Mapping[str, pl.DataFrame], largest: int) -> Slices:
    """The test split of each data set, in slices of at most `largest` documents.

    The corrections stay whole, since a sample of many could leave out the newest one.
    """
    slices = {}
    for data_set, split in test_splits.items():
        if data_set in _SLICED_BY:
            for (key,), part in split.group_by(_SLICED_BY[data_set].alias("slice")):
                slices[f"{data_set}/{key}"] = part.sample(min(largest, part.height), seed=0)
        elif not split.is_empty():
            slices[data_set] = split
    return dict(sorted(slices.items()))


def measure(bundle: Bundle, slices: Slices) -> pl.DataFrame:
    """Run the reader's model on every document, with no lookup, and score what it read."""
    reader, network = Reader(bundle.reader_folder), TrustNetwork(bundle.trust_folder)
    scores = []
    for name, truth in slices.items():
        records = reader.read(truth.select("text", source=pl.lit(name)), mode="slm")
        outcome = pl.col("outcome")
        shares = (
            judged_fields(records, truth)
            .group_by("document")
            .agg(fields_right=(outcome == "right").mean(), fields_wrong=(outcome == "wrong").mean())
            .sort("document")
        )
        verdicts = _verdicts_right(records, truth, network) if "condition" in truth else None
        own = pl.format("{} {}", pl.lit(name), "document")
        wording = pl.coalesce(truth.get_column("wording", default=None), own)
        scores.append(
            shares.with_columns(
                slice=pl.lit(name), wording=wording, verdicts_right=pl.lit(verdicts)
            )
        )
    return pl.concat(part.select(SCORE_SCHEMA.names()).cast(SCORE_SCHEMA) for part in scores)


def figures_of(scores: pl.DataFrame) -> Figures:
    means = scores.group_by("slice", maintain_order=True).agg(pl.mean(*FIGURES))
    return {
        row["slice"]: {figure: row[figure] for figure in FIGURES if row[figure] is not None}
        for row in means.iter_rows(named=True)
    }


def flat(figures: Figures) -> dict[str, float]:
    return {f"{name}/{key}": value for name, row in figures.items() for key, value in row.items()}


def _verdicts_right(
    records: pl.DataFrame, truth: pl.DataFrame, network: TrustNetwork
) -> NDArray[np.bool_]:
    """A log counts if it gave one record, whose trust lies on the right side of θ."""
    records = records.filter(pl.col("document").is_unique())
    trust = np.full(truth.height, np.nan)
    trust[records["document"].to_numpy()] = trust_of(records, network)
    sound = truth["condition"].is_in(SOUND_CONDITIONS).to_numpy()
    return np.where(sound, trust >= network.theta, trust < network.theta)
