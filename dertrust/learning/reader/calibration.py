"""Fits the reader's confidence, and when it abstains, on wording that it was not trained on."""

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


def calibrate(folder: Path, documents: pl.DataFrame, most_wrong: float) -> Calibration:
    """The lowest threshold at which at most `most_wrong` of the documents' fields are wrong."""
    _, found = Reader(folder).candidates(documents["text"], "slm")
    truth = (
        documents.select(QUANTITY_NAMES)
        .with_row_index("document")
        .unpivot(index="document", variable_name="quantity", value_name="truth")
        .cast({"quantity": QUANTITY})
    )
    found = found.filter(pl.col("flaw").is_null()).join(truth, on=("document", "quantity"))
    features = found.select(pl.col(FEATURES).cast(pl.Float64)).to_numpy()
    right = found.select(agrees(pl.col("value"), pl.col("truth"))).to_series().to_numpy()
    # Two made-up rows keep the fit defined when the reader makes no mistake, or nothing else.
    prior = np.zeros((2, len(FEATURES)))
    prior[:, FEATURES.index("logit")] = (-2.0, 12.0)
    fitted = LogisticRegression(max_iter=1000).fit(
        np.vstack([features, prior]), np.append(right, [False, True])
    )
    confidence = fitted.predict_proba(np.vstack([features, prior]))[:-2, 1]
    wrong = np.sort(confidence[~right])[::-1]
    allowed = int(most_wrong * truth.height)
    threshold = float(wrong[allowed]) + 1e-4 if len(wrong) > allowed else 0.0
    return Calibration(
        weights={
            name: round(float(w), 4) for name, w in zip(FEATURES, fitted.coef_[0], strict=True)
        },
        bias=round(float(fitted.intercept_[0]), 4),
        threshold=round(max(threshold, _LOWEST_THRESHOLD), 4),
    )
