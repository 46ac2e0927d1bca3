"""Fits the reader's confidence, and when it abstains, on wording that it was not trained on."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression

from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.readers.text.accuracy import agrees
from dertrust.readers.text.choosing import FEATURES, QUANTITY, Calibration
from dertrust.readers.text.reading import Reader

# However good the held-out figures, a value that is nearly a toss-up is never given.
_LOWEST_THRESHOLD = 0.75


def calibrate(
    folder: Path, documents: pl.DataFrame, most_wrong: float, start: Calibration | None = None
) -> Calibration:
    """The lowest threshold at which at most `most_wrong` of the documents' fields are wrong.

    A fine-tuned reader keeps the calibration of its `start`, whose threshold can only rise. A new
    fit would spend the whole of `most_wrong`, and so misread more than the reader that it began as.
    """
    _, found = Reader(folder).candidates(documents["text"], "slm")
    truth = (
        documents.select(QUANTITY_NAMES)
        .with_row_index("document")
        .unpivot(index="document", variable_name="quantity", value_name="truth")
        .cast({"quantity": QUANTITY})
    )
    found = found.filter(pl.col("flaw").is_null()).join(truth, on=("document", "quantity"))
    found = found.with_columns(right=agrees(pl.col("value"), pl.col("truth")))
    fitted = start or _fitted(found)
    wrong = found.filter(~pl.col("right")).select(fitted.confidence()).to_series().sort()[::-1]
    allowed = int(most_wrong * truth.height)
    threshold = wrong[allowed] + 1e-4 if len(wrong) > allowed else 0.0
    return replace(fitted, threshold=round(max(threshold, fitted.threshold), 4))


def _fitted(found: pl.DataFrame) -> Calibration:
    features = found.select(pl.col(FEATURES).cast(pl.Float64)).to_numpy()
    # Two made-up rows keep the fit defined when the reader makes no mistake, or nothing else.
    prior = np.zeros((2, len(FEATURES)))
    prior[:, FEATURES.index("logit")] = (-2.0, 12.0)
    fitted = LogisticRegression(max_iter=1000).fit(
        np.vstack([features, prior]), np.append(found["right"], [False, True])
    )
    weights = dict(zip(FEATURES, fitted.coef_[0].round(4).tolist(), strict=True))
    return Calibration(weights, round(float(fitted.intercept_[0]), 4), _LOWEST_THRESHOLD)
