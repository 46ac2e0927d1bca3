"""What training has learnt of a store's fleet, kept where every command can find it."""

import polars as pl

from dertrust.core.tuning import SHIPPED_TUNING, Tuning, Tunings
from dertrust.store.store import Store

NOTICED_SCHEMA = pl.Schema(
    {
        "der_id": pl.String(),
        # As a share of its output. Null if even the largest that was tried was often missed.
        "smallest_loss": pl.Float64(),
        "largest_tried": pl.Float64(),
        # The last day of the backtest.
        "tried_until": pl.Date(),
    }
)
_NOTICED = "backtest/noticed.parquet"


def remember_tuning(store: Store, model: str, tuning: Tuning) -> None:
    """A record is followed with the thresholds of the model that scored it. So a new champion
    leaves past incidents as they were told, until their days are rescored."""
    if tuning != remembered_tunings(store).get(model, SHIPPED_TUNING):
        with store.journal.transaction() as manifest:
            manifest.facts.setdefault("tunings", {})[model] = tuning._asdict()


def remembered_tunings(store: Store) -> Tunings:
    return {model: Tuning(**kept) for model, kept in store.facts.get("tunings", {}).items()}


def write_noticed(store: Store, noticed: pl.DataFrame) -> None:
    store.journal.write_table(_NOTICED, noticed.select(*NOTICED_SCHEMA))


def read_noticed(store: Store) -> pl.DataFrame:
    """The smallest loss that the latest backtest noticed within two weeks, for each DER in it."""
    is_there = _NOTICED in store.journal.manifest.files
    return store.journal.read_table(_NOTICED) if is_there else NOTICED_SCHEMA.to_frame()
